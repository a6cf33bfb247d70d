"""Line charts for the learning views: numeric axes with a legend below them."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from hexq_graph.utils.formatting import format_short_number
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.figure.plot import Plot, compute_plot_frame, create_axes
from hexq_viz.scene.canvas import SMALL_FONT_SIZE
from hexq_viz.scene.fonts import escape_control_characters, measure_text
from hexq_viz.theme import Theme

_AXES_SIZE = 440 + 230j
_LEFT_MARGIN, _RIGHT_MARGIN, _LEGEND_HANDLE_WIDTH = 56, 12, 48
_DASH_PATTERNS = ("solid", (0, (5, 2)), (0, (1, 1.5)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)))


def get_axes_size(axes: Axes) -> complex:
    """Return the size of `axes` in scene units."""
    return complex(*axes.bbox.size) * 72 / axes.figure.dpi


def create_chart(
    theme: Theme, title: str, subtitle: str, x_label: str, y_label: str, line_labels: Sequence[str]
) -> tuple[Plot, Axes]:
    """Create a chart with space for a legend of `line_labels`. Call it inside `use_theme_style`."""
    labels = _wrap_legend_labels(theme, line_labels)
    legend_row_count = -(-len(labels) // _count_legend_columns(theme, labels)) if theme.legends else 0
    row_height = 4 + 11 * max((len(label.splitlines()) for label in labels), default=1)
    width = min(_AXES_SIZE.real, _get_max_axes_width(theme))
    frame = compute_plot_frame(
        theme,
        title,
        subtitle,
        complex(width, min(_AXES_SIZE.imag, 0.7 * width)),
        left=_LEFT_MARGIN,
        right=_RIGHT_MARGIN,
        bottom=34 + row_height * legend_row_count + 8 * bool(legend_row_count),
    )
    figure, axes = create_axes(frame)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(axis="y", color=theme.faint, linewidth=0.6)
    axes.tick_params(axis="y", which="both", labelsize=SMALL_FONT_SIZE, labelcolor=theme.muted, pad=4, length=0)
    axes.spines["left"].set_visible(False)
    return Plot(title, lambda: figure, theme), axes


def finalize_chart(theme: Theme, axes: Axes, line_labels: Sequence[str]) -> None:
    """Format the tick labels, and add the legend. `line_labels` is in the order in which the lines were drawn."""
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: format_short_number(value)))
    if (bin_count := int(get_axes_size(axes).real // 54)) < 8:
        axes.locator_params("x", nbins=max(bin_count, 2))
    if theme.legends:
        labels = _wrap_legend_labels(theme, line_labels)
        axes.legend(
            axes.get_lines(),
            labels,
            loc="upper left",
            bbox_to_anchor=(0, -42 / get_axes_size(axes).imag),
            ncols=_count_legend_columns(theme, labels),
            borderaxespad=0,
            borderpad=0,
            handlelength=2.6,
        )


def get_line_style(colours: Sequence[str], index: int) -> dict[str, Any]:
    """Return the matplotlib style of line `index`. A repeated colour gets a different dash pattern."""
    colour = colours[index % len(colours)]
    repeat_count = sum(_are_indistinguishable(colours[earlier % len(colours)], colour) for earlier in range(index))
    return {"color": colour, "linestyle": _DASH_PATTERNS[repeat_count % len(_DASH_PATTERNS)], "linewidth": 1.6}


def _are_indistinguishable(first: str, second: str) -> bool:
    """Return whether two colours are equal, or both grey and therefore hard to distinguish in print."""
    return first == second or all(len(set(bytes.fromhex(colour[1:]))) == 1 for colour in (first, second))


def _get_max_axes_width(theme: Theme) -> float:
    return theme.max_width - _LEFT_MARGIN - _RIGHT_MARGIN


def _wrap_legend_labels(theme: Theme, line_labels: Sequence[str]) -> list[str]:
    width = min(_AXES_SIZE.real, _get_max_axes_width(theme)) - _LEGEND_HANDLE_WIDTH
    return [wrap_to_width(theme, escape_control_characters(label), SMALL_FONT_SIZE, width) for label in line_labels]


def _count_legend_columns(theme: Theme, line_labels: Sequence[str]) -> int:
    max_width = max((measure_text(label, theme.font, SMALL_FONT_SIZE).real for label in line_labels), default=0)
    return max(1, int(min(_AXES_SIZE.real, _get_max_axes_width(theme)) // (max_width + _LEGEND_HANDLE_WIDTH)))
