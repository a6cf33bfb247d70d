"""Two hierarchies side by side: a table of their levels, and the map or the lowest level that changed."""

from collections.abc import Sequence
from copy import replace

from hexq_graph.analysis.comparison import Comparison
from hexq_graph.analysis.map_comparison import MapChange
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region
from hexq_graph.utils.formatting import format_short_number
from hexq_viz.components.explanation_panel import TEXT_FONT_SIZE, ExplanationPanel, make_world_thumbnail
from hexq_viz.components.fitting import has_width_limit, stack_to_fit, wrap_to_width
from hexq_viz.components.labels import format_level_title
from hexq_viz.components.level_graph import (
    LevelGraphBuilder,
    drop_unused_action_entries,
    list_graph_transitions,
    list_pair_transitions,
    sort_legend_entries,
)
from hexq_viz.components.line_styles import get_cut_stroke, get_exit_stroke, get_transition_stroke
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.layout.select import compute_layout
from hexq_viz.scene.canvas import Canvas, Stroke, make_text, stack_vertically, wrap_rows
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.scene.table import make_table
from hexq_viz.theme import Theme
from hexq_viz.views.hierarchy.room_map import MapDrawing, MapHighlights

MAX_STATES, MAX_EXITS = 150, 60
_MAX_TABLE_LEVELS, _COLUMN_GAP, _MIN_COLUMN_WIDTH = 7, 24, 250


def build_comparison_panel(comparison: Comparison, theme: Theme) -> ExplanationPanel:
    """Build the panel of `comparison`, with a column for each hierarchy."""
    hierarchies, legend_entries = (comparison.before, comparison.after), dict[str, Canvas]()
    column_width = (theme.max_width - _COLUMN_GAP) / 2 if has_width_limit(theme) else theme.max_width
    column_theme = replace(theme, max_width=column_width) if column_width >= _MIN_COLUMN_WIDTH else theme
    try:
        if comparison.map:
            drawings, notes = _draw_maps(comparison, comparison.map, column_theme, legend_entries)
        else:
            drawings, notes = _draw_changed_level(comparison, column_theme, legend_entries)
            if any(drawing.box.size.real > column_theme.max_width for drawing in drawings):
                drawings, notes = _draw_changed_level(comparison, theme, legend_entries)
    except LayoutLimitError:
        drawings, notes, legend_entries = [], ["The level that changed is too large to draw."], {}
    drawings = drawings or _draw_changed_value(comparison, column_theme)
    sides = []
    for side, (name, hierarchy) in enumerate(zip(comparison.names, hierarchies)):
        heading = make_text(theme, wrap_to_width(theme, name, 12, column_theme.max_width, bold=True), 12, bold=True)
        parts = [heading, _draw_level_table(hierarchy, column_theme), *drawings[side : side + 1]]
        sides.append(stack_vertically(parts, 12).copy_with_prefix(f"side-{side}-"))
    body = stack_to_fit(theme, sides, _COLUMN_GAP + 20j)
    return ExplanationPanel(body, comparison.details, sort_legend_entries(legend_entries), notes)


def _draw_maps(
    comparison: Comparison, change: MapChange, theme: Theme, legend_entries: dict[str, Canvas]
) -> tuple[list[Canvas], list[str]]:
    """Draw both maps with their regions, and highlight the edited cells and the exits that only one version has."""
    canvases, notes = [], []
    for side, hierarchy in enumerate((comparison.before, comparison.after)):
        drawing = MapDrawing(hierarchy.levels[0], theme, MapHighlights.from_change(change, side))
        regions = [wrap_rows(drawing.list_regions(), drawing.canvas.box.size.real, 14 + 7j)] if theme.legends else []
        canvases.append(stack_vertically([drawing.canvas, *regions], 10))
        legend_entries |= drawing.legend_entries
        notes += drawing.notes
    return canvases, list(dict.fromkeys(notes))


def _draw_level_table(hierarchy: BaseHierarchy, theme: Theme) -> Canvas:
    def format_row(level: Level) -> list[str]:
        sizes = (len(level.exits), len(level.regions), level.storage)
        return [f"{level.number} {level.name}", *(f"{size:,}" for size in sizes)]

    levels = hierarchy.levels
    if len(levels) > _MAX_TABLE_LEVELS:
        rows = [*map(format_row, levels[:3]), ["…"] * 4, *map(format_row, levels[-3:])]
    else:
        rows = list(map(format_row, levels))
    exits = sum(len(level.exits) for level in levels)
    total = ["total", f"{exits:,}", "–", f"{hierarchy.storage:,}"]
    return make_table(theme, ["level", "exits", "regions", "E values"], [*rows, total])


def _draw_changed_level(
    comparison: Comparison, theme: Theme, legend_entries: dict[str, Canvas]
) -> tuple[list[Canvas], list[str]]:
    """Draw both versions of the lowest level that changed, if both hierarchies have that level."""
    change = next((change for change in comparison.levels if change.changed), None)
    if change is None or change.before is None or change.after is None:
        return [], []
    before, before_notes = _draw_level_difference(
        change.before, change.lost_exits, change.lost_regions or [], theme, legend_entries
    )
    after, after_notes = _draw_level_difference(
        change.after, change.new_exits, change.new_regions or [], theme, legend_entries
    )
    return [before, after], list(dict.fromkeys(before_notes + after_notes))


def _draw_level_difference(
    level: Level, exits: Sequence[Pair], regions: Sequence[Region], theme: Theme, legend_entries: dict[str, Canvas]
) -> tuple[Canvas, list[str]]:
    """Draw `level` and highlight `exits` and `regions`, which the other hierarchy lacks."""
    if len(level.states) > MAX_STATES or len(level.exits) > MAX_EXITS:
        raise LayoutLimitError
    builder = LevelGraphBuilder(level, theme)
    builder.add_states()
    light_stroke = replace(get_transition_stroke(theme), colour=theme.blend_with_background(theme.muted, 0.6))
    stroke = light_stroke if builder.cells else get_transition_stroke(theme)
    builder.add_transitions(list_graph_transitions(level.graph), stroke, "transition", loops=False)
    edges = builder.graph_spec.edges
    edges[:] = [replace(edge, label="") if builder.cells else edge for edge in edges]
    shared_exits = [pair for pair in level.exits if pair not in exits]
    for pairs, colour, width, kind in ((shared_exits, theme.muted, 0.9, "both"), (exits, theme.exit, 2.0, "only")):
        cut_stroke, stroke = (
            replace(stroke, colour=colour, width=width) for stroke in (get_cut_stroke(theme), get_exit_stroke(theme))
        )
        builder.add_transitions(
            list_pair_transitions(pair for pair in pairs if pair.is_cut), cut_stroke, "cut", f"cut-{kind}", loops=False
        )
        first_edge = len(edges)
        builder.add_exits(pair for pair in pairs if not pair.is_cut)
        edges[first_edge:] = [replace(edge, stroke=stroke) for edge in edges[first_edge:]]
        if pairs:
            legend_entries[kind] = make_line_entry(
                theme, stroke, "exit on both sides" if kind == "both" else "exit on this side only"
            )
    if any(pair.is_cut for pair in level.exits):
        legend_entries["cut"] = make_line_entry(
            theme, replace(get_cut_stroke(theme), colour=theme.muted), "dashed: a cut exit"
        )
    groups, highlight_stroke = builder.graph_spec.groups, Stroke(theme.exit, 2)
    for region in level.regions if regions or len(level.regions) > 1 else ():
        builder.add_region_box(region)
        if region in regions:
            groups[-1] = replace(groups[-1], stroke=highlight_stroke)
            legend_entries["region"] = make_shape_entry(
                theme, "rounded", None, highlight_stroke, "region on this side only"
            )
    canvas, notes = compute_layout(builder.graph_spec)
    used_entries = drop_unused_action_entries(builder.legend_entries, [canvas])
    legend_entries |= {key: entry for key, entry in used_entries.items() if key.startswith("~")}  # the definitions
    heading = make_text(theme, format_level_title(level), TEXT_FONT_SIZE, theme.muted)
    return stack_vertically([heading, canvas], 8), notes


def _draw_changed_value(comparison: Comparison, theme: Theme) -> list[Canvas]:
    """Draw both environments in the state whose value changed most."""
    change = comparison.values
    if change is None or not change.changed_count:
        return []
    drawings = []
    for hierarchy, value in ((comparison.before, change.before), (comparison.after, change.after)):
        world = make_world_thumbnail(hierarchy.levels[0], change.state, theme, min(260, theme.max_width) + 200j)
        if world is None:
            return []
        drawings.append(stack_vertically([world, make_text(theme, f"V = {format_short_number(value, 5)}", 11)], 8, 0.5))
    return drawings
