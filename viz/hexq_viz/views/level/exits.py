"""A level's exits and entries, as tables."""

from math import inf

from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.utils.formatting import format_count, format_truncated_list
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import Tag, make_text, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.table import make_table
from hexq_viz.theme import Theme

MAX_EXITS, MAX_REGIONS, MAX_ENTRIES = 40, 20, 60


def draw_exit_table(level: Level, theme: Theme) -> Diagram:
    """Draw a table of the exits with their reasons, and a table of each region's entries."""

    is_bounded = theme.max_width < inf  # `make_table` then wraps the cells

    def wrap_cell(text: str, width: float = 400) -> str:
        return text if is_bounded else wrap_text(text, theme.font, 10, width)

    has_several_regions = len(level.regions) > 1
    shown_exits = level.exits[:MAX_EXITS]
    rows = [
        [
            f"a{number}",
            format_pair(pair),
            *[str(level.region_of(pair.source).index)] * has_several_regions,
            format_truncated_list([wrap_cell("• " * is_bounded + str(reason)) for reason in pair.reasons], 4),
        ]
        for number, pair in enumerate(shown_exits, 1)
    ]
    tags = [Tag(f"exit-{pair.index}", "exit") for pair in shown_exits]
    empty_message = "The top level has no exits." if level.is_top else "This level has no exits."
    exit_table = (
        make_table(theme, ["", "Exit", *["Region"] * has_several_regions, "An exit because it"], rows, tags)
        if rows
        else make_text(theme, empty_message, 10)
    )

    rows = []
    for region in level.regions[:MAX_REGIONS]:
        names = [level.format_state(state) for state in region.entries[:MAX_ENTRIES]]
        separator = "; " if any("," in name for name in names) else ", "
        entry_list = format_truncated_list(names + [""] * (len(region.entries) - len(names)), MAX_ENTRIES, separator)
        entry_cell = wrap_cell(entry_list or "none", max(280, exit_table.box.size.real - 140))
        rows.append([str(region.index), f"{len(region):,}", entry_cell])
    entry_table = make_table(theme, ["Region", "States", "Entries"], rows, width=exit_table.box.size.real)

    sizes = ((len(level.exits), MAX_EXITS, "exits"), (len(level.regions), MAX_REGIONS, "regions"))
    notes = [f"Only the first {limit} of {size:,} {noun} are listed." for size, limit, noun in sizes if size > limit]
    subtitle = f"{format_count(len(level.exits), 'exit')}, {format_count(len(level.entries), 'entry')}"
    title = f"Exits and entries of level {level.number}: {level.name}"
    return build_diagram(stack_vertically([exit_table, entry_table], 22), title, subtitle, notes=notes)
