"""A chart of horizontal bars, which is drawn as a scene and, on demand, as a matplotlib figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from math import floor, log10
from typing import Any, Literal, NamedTuple

lazy from matplotlib.figure import Figure

from hexq_viz.figure.picture import Diagram
from hexq_viz.figure.plot import ROW_FONT_SIZE, ROW_LABEL_PADDING, Plot, PlotFrame, create_axes, use_theme_style
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag
from hexq_viz.scene.geometry import Box

BAR_HEIGHT = 0.62
_AXIS_WIDTH, _TICK_LENGTH, _LABEL_PADDING = 0.8, 3.5, 5  # the first two are matplotlib's defaults


class Bar(NamedTuple):
    """A bar from `start` to `start + length` on the x axis. `row` is its centre on the y axis, which points down."""

    row: float
    start: float
    length: float
    fill: str
    height: float = BAR_HEIGHT
    stroke: Stroke | None = None


class BarLabel(NamedTuple):
    """A text that is centred on `x`, or that starts just right of it. A rotated one reads upwards."""

    row: float
    x: float
    text: str
    colour: str
    font_size: float = SMALL_FONT_SIZE
    align: Literal["left", "centre"] = "left"
    bold: bool = False
    is_rotated: bool = False


@dataclass
class BarChart:
    """The contents of a chart, in data coordinates.

    Attributes
    ----------
    x_limit
        The end of the x axis, which starts at 0.
    rows
        The y coordinate of each of `frame.row_labels`. The axis extends 0.5 beyond the first and the last.
    x_ticks
        The label of each tick. Without ticks, the x axis is hidden.
    dividers
        The y coordinates of horizontal rules.
    """

    frame: PlotFrame
    x_limit: float
    rows: Sequence[float]
    x_ticks: dict[float, str] = field(default_factory=dict)
    x_label: str = ""
    has_y_axis: bool = True
    bars: list[Bar] = field(default_factory=list)
    labels: list[BarLabel] = field(default_factory=list)
    dividers: list[float] = field(default_factory=list)

    def build_plot(self) -> Plot:
        preview = Diagram(self.frame.title, self._draw_scene(), self.frame.page_box)
        return Plot(self.frame.title, self._create_figure, preview.canvas.theme, preview)

    def _draw_scene(self) -> Canvas:
        box, theme = self.frame.axes_box, self.frame.headings.theme
        canvas, axis_stroke = Canvas(theme, list(self.frame.headings.shapes)), Stroke(theme.muted, _AXIS_WIDTH)

        def to_point(x: float, row: float) -> complex:
            y_fraction = (row + 0.5) / (self.rows[-1] + 1)
            return box.top_left + complex(box.size.real * (x / self.x_limit), box.size.imag * y_fraction)

        for row, start, length, fill, height, stroke in self.bars:
            corners = to_point(start, row - height / 2), to_point(start + length, row + height / 2)
            canvas.add_panel(Box.from_points(corners), fill, stroke, rounded=False, tag=Tag(classes="bar"))
        for row, x, text, colour, size, align, bold, is_rotated in self.labels:
            anchor = to_point(x, row) + _LABEL_PADDING * (align == "left")
            canvas.add_text(anchor, text, size, colour, bold=bold, align=align, is_rotated=is_rotated)
        for row, text in zip(self.rows, self.frame.row_labels):
            canvas.add_text(to_point(0, row) - ROW_LABEL_PADDING, text, ROW_FONT_SIZE, align="right")
        for row in self.dividers:
            canvas.add_line([to_point(0, row), to_point(self.x_limit, row)], Stroke(theme.faint, _AXIS_WIDTH))
        origin = complex(box.left, box.bottom)
        if self.has_y_axis:
            canvas.add_line([box.top_left, origin], axis_stroke)
        if self.x_ticks:
            canvas.add_line([origin - _AXIS_WIDTH / 2, origin + box.size.real], axis_stroke)
            for x, text in self.x_ticks.items():
                point = to_point(x, self.rows[-1] + 0.5)
                canvas.add_line([point, point + _TICK_LENGTH * 1j], axis_stroke)
                canvas.add_text(point + 11j, text, SMALL_FONT_SIZE, theme.muted)
            y = box.bottom + 19 + canvas.measure_text(self.x_label, SMALL_FONT_SIZE).imag / 2
            canvas.add_text(complex(box.centre.real, y), self.x_label, SMALL_FONT_SIZE, theme.muted)
        return canvas

    def _create_figure(self) -> Figure:
        theme = self.frame.headings.theme
        with use_theme_style(theme):
            figure, axes = create_axes(self.frame)
            for row, start, length, fill, height, stroke in self.bars:
                outline: dict[str, Any] = {"edgecolor": stroke.colour, "linewidth": stroke.width} if stroke else {}
                axes.barh(row, length, height, start, color=fill, **outline)
            for row, x, text, colour, size, align, bold, is_rotated in self.labels:
                style: dict[str, Any] = {
                    "color": colour,
                    "size": size,
                    "weight": "bold" if bold else "normal",
                    "rotation": 90 * is_rotated,
                }
                offset, ha = (_LABEL_PADDING, "left") if align == "left" else (0, "center")
                axes.annotate(text, (x, row), (offset, 0), textcoords="offset points", ha=ha, va="center", **style)
            for row in self.dividers:
                axes.axhline(row, color=theme.faint, linewidth=_AXIS_WIDTH)
            axes.set_xticks(list(self.x_ticks), list(self.x_ticks.values()))
            axes.set_yticks(self.rows, self.frame.row_labels)
            axes.set(xlim=(0, self.x_limit), ylim=(self.rows[-1] + 0.5, -0.5), xlabel=self.x_label)
            axes.spines["left"].set_visible(self.has_y_axis)
            axes.spines["bottom"].set_visible(bool(self.x_ticks))
        return figure


def select_ticks(limit: float, max_interval_count: int, min_step: float = 0) -> list[float]:
    """Return the multiples, from 0 to `limit`, of the smallest suitable step that is 1, 2 or 5 times a power of ten.

    >>> select_ticks(14, 10), select_ticks(3, 10, min_step=1)
    ([0, 2, 4, 6, 8, 10, 12, 14], [0, 1, 2, 3])
    """
    min_step = max(min_step, limit / max_interval_count)
    steps = (factor * 10**exponent for exponent in count(floor(log10(min_step))) for factor in (1, 2, 5))
    step = next(step for step in steps if step >= min_step)
    return [index * step for index in range(int(limit / step + 1e-9) + 1)]
