"""The storage of each level, compared with a flat Q table."""

from itertools import accumulate
from math import log10

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.utils.formatting import format_large_count
from hexq_viz.components.labels import format_level_title
from hexq_viz.figure.bar_chart import Bar, BarChart, BarLabel
from hexq_viz.figure.plot import Plot, compute_plot_frame
from hexq_viz.scene.fonts import measure_text
from hexq_viz.theme import Theme

MAX_BARS = 12


def draw_storage(hierarchy: Hierarchy, theme: Theme) -> Plot:
    """Draw bars for each level, their sum and the flat table, on a log scale if the ratio exceeds 200."""
    total, flat, levels = hierarchy.storage, hierarchy.flat_storage, hierarchy.levels
    shown_levels = levels if len(levels) <= MAX_BARS else levels[: MAX_BARS - 1]
    bars = [(format_level_title(level), level.storage, theme.get_level_colour(level.number)) for level in shown_levels]
    if len(shown_levels) < len(levels):
        bars.append((f"Levels {MAX_BARS} to {len(levels)}", total - sum(size for _, size, _ in bars), theme.muted))
    names, sizes, colours = (list(column) for column in zip(*bars))
    is_logarithmic = flat > 200 * total

    def compute_bar_length(size: int) -> float:
        return log10(max(size, 1)) if is_logarithmic else size

    rows = [*names, "Hierarchy", "Flat table"]
    right_margin = measure_text(format_large_count(max(flat, total)), theme.font, 10, True).real + 8
    subtitle = f"{hierarchy.mdp.name}. {_describe_saving(total, flat)}{' The scale is logarithmic.' * is_logarithmic}"
    frame = compute_plot_frame(theme, "Stored values", subtitle, complex(300, 25 * len(rows)), rows, right=right_margin)
    chart = BarChart(frame, compute_bar_length(max(total, flat)) or 1, range(len(rows)), dividers=[len(bars) - 0.5])
    for row, (size, colour) in enumerate(zip([*sizes, total, flat], [*colours, theme.foreground, theme.faint])):
        length, is_total = compute_bar_length(size), row >= len(bars)
        chart.labels.append(
            BarLabel(row, length, format_large_count(size), theme.foreground, 10 if is_total else 9, bold=is_total)
        )
        if row == len(bars) and not is_logarithmic:  # the levels are stacked
            chart.bars += [Bar(row, *part) for part in zip(accumulate(sizes, initial=0), sizes, colours)]
        else:
            chart.bars.append(Bar(row, 0, length, colour))
    return chart.build_plot()


def _describe_saving(total: int, flat: int) -> str:
    if total >= flat:
        return "The hierarchy saves no storage here: its sub-MDPs are not reused often enough."
    ratio = f"{flat / total:.1f}" if flat < 100 * total else format_large_count(flat // max(total, 1))
    return f"The flat table is {ratio} times as large."
