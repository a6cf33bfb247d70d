"""The scene: shapes and lines at fixed positions, and functions that arrange scenes in rows and columns.

The elements are frozen structs, which are several times cheaper to create than dataclasses. Use `copy.replace` on them.
"""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from msgspec import Struct

from hexq_viz.scene.fonts import measure_text
from hexq_viz.scene.geometry import Box, make_polyline_curve
from hexq_viz.theme import LineStyle, Theme

DEFAULT_FONT_SIZE, SMALL_FONT_SIZE, LARGE_FONT_SIZE = 11.0, 9.0, 15.0
"""Font sizes, in scene units."""


def get_title_font_size(theme: Theme) -> float:
    """Return the font size of a title. It is smaller on a page of fixed width, which has a caption beside it."""
    return LARGE_FONT_SIZE if theme.max_width == inf else 12.0


class Stroke(Struct, frozen=True):
    """The style of a line or an outline. `head` and `tail` are "normal", "onormal" (hollow) or "tee"."""

    colour: str
    width: float = 1.0
    style: LineStyle = "solid"
    head: str = ""
    tail: str = ""
    arrow_size: float = 0.6


class Tag(Struct, frozen=True):
    """The SVG id, the space-separated classes and the tooltip of an element."""

    id: str = ""
    classes: str = ""
    tooltip: str = ""


NO_TAG = Tag()


class Shape(Struct, frozen=True):
    """A shape with a label.

    `kind` is "text", "rounded", "ellipse", a polygon such as "box" or "diamond" (see `outlines.UNIT_POLYGONS`), or a
    background rectangle that is drawn below the lines: "panel" (rounded corners) or "tile" (square corners).
    If `is_rotated`, the label is turned about `centre` to read upwards. Only SVG, PDF and PNG output supports that.
    """

    kind: str
    centre: complex
    size: complex
    fill: str | None = None
    stroke: Stroke | None = None
    label: str = ""
    font_size: float = DEFAULT_FONT_SIZE
    colour: str = ""
    bold: bool = False
    align: str = "centre"
    tag: Tag = NO_TAG
    is_rotated: bool = False

    @property
    def box(self) -> Box:
        return Box.from_centre(self.centre, self.size)


class Line(Struct, frozen=True):
    """A piecewise cubic Bézier curve. `ends` holds the ids of the shapes that it connects, or empty strings."""

    curve: Sequence[complex]
    stroke: Stroke
    tag: Tag = NO_TAG
    ends: tuple[str, str] = ("", "")


@dataclass
class Canvas:
    """A backend-neutral drawing. The z-order is panels, then lines, then the other shapes and text.

    >>> canvas = Canvas(Theme())
    >>> _ = canvas.add_shape("ellipse", 50 + 20j, 30 + 30j, "a", stroke=Stroke("#000000"))
    >>> stack_horizontally([canvas, canvas], gap=10).box.size
    (70+30j)
    """

    theme: Theme
    shapes: list[Shape] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    @property
    def box(self) -> Box:
        """The bounding box of all shapes and lines."""
        corners = [shape.centre + side * shape.size for shape in self.shapes for side in (-0.5, 0.5)]
        return Box.from_points(corners + [point for line in self.lines for point in line.curve])

    def measure_text(self, text: str, size: float = DEFAULT_FONT_SIZE, bold: bool = False) -> complex:
        return measure_text(text, self.theme.font, size, bold)

    def add_panel(
        self, box: Box, fill: str | None, stroke: Stroke | None = None, *, rounded: bool = True, tag: Tag = NO_TAG
    ) -> None:
        """Add a background rectangle."""
        self.shapes.append(Shape("panel" if rounded else "tile", box.centre, box.size, fill, stroke, tag=tag))

    def add_shape(
        self,
        kind: str,
        centre: complex,
        size: complex,
        label: str = "",
        *,
        fill: str | None = None,
        stroke: Stroke | None = None,
        font_size: float = DEFAULT_FONT_SIZE,
        tag: Tag = NO_TAG,
    ) -> Box:
        """Add a shape and return its box. See `Shape` for `kind`."""
        colour = self.theme.get_text_colour(fill or self.theme.background) if label else ""
        self.shapes.append(Shape(kind, centre, size, fill, stroke, label, font_size, colour, tag=tag))
        return Box.from_centre(centre, size)

    def add_text(
        self,
        anchor: complex,
        text: str,
        size: float = DEFAULT_FONT_SIZE,
        colour: str = "",
        *,
        bold: bool = False,
        align: Literal["left", "centre", "right"] = "centre",
        fill: str | None = None,
        tag: Tag = NO_TAG,
        is_rotated: bool = False,
    ) -> Box:
        """Add literal text and return its box. It is centred vertically on `anchor`, and aligned to it by `align`."""
        extent = self.measure_text(text, size, bold)
        centre = anchor + {"left": 0.5, "centre": 0, "right": -0.5}[align] * extent.real
        colour = colour or self.theme.foreground
        self.shapes.append(Shape("text", centre, extent, fill, None, text, size, colour, bold, align, tag, is_rotated))
        return Box.from_centre(centre, extent)

    def add_line(self, points: Sequence[complex], stroke: Stroke, tag: Tag = NO_TAG) -> None:
        """Add a polyline through `points`."""
        self.add_curve(make_polyline_curve(points), stroke, tag)

    def add_curve(
        self, curve: Sequence[complex], stroke: Stroke, tag: Tag = NO_TAG, ends: tuple[str, str] = ("", "")
    ) -> None:
        self.lines.append(Line(curve, stroke, tag, ends))

    def add_canvas(self, other: Canvas, corner: complex, prefix: str = "") -> Box:
        """Copy `other` with its top left at `corner`, prepend `prefix` to its ids, and return its box."""
        box = other.box
        shift = corner - box.top_left

        def add_prefix(tag: Tag) -> Tag:
            return Tag(prefix + tag.id, tag.classes, tag.tooltip) if prefix and tag.id else tag

        self.shapes += [
            replace(shape, centre=shape.centre + shift, tag=add_prefix(shape.tag)) for shape in other.shapes
        ]
        for line in other.lines:
            tail, head = line.ends
            ends = tail and prefix + tail, head and prefix + head
            self.lines.append(Line([point + shift for point in line.curve], line.stroke, add_prefix(line.tag), ends))
        return Box.from_centre(box.centre + shift, box.size)

    def move_shape(self, shape_id: str, centre: complex) -> None:
        self.shapes = [replace(shape, centre=centre) if shape.tag.id == shape_id else shape for shape in self.shapes]

    def copy_with_prefix(self, prefix: str) -> Canvas:
        """Return a copy at the origin, with `prefix` prepended to each id."""
        copy = Canvas(self.theme)
        copy.add_canvas(self, 0, prefix)
        return copy


def make_text(
    theme: Theme, text: str, size: float = DEFAULT_FONT_SIZE, colour: str = "", *, bold: bool = False
) -> Canvas:
    """Return a canvas that contains one left-aligned text."""
    canvas = Canvas(theme)
    canvas.add_text(0, text, size, colour, bold=bold, align="left")
    return canvas


def stack_horizontally(parts: Sequence[Canvas], gap: float = 24, align: float = 0.5) -> Canvas:
    """Arrange `parts` from left to right. `align` is 0 for top, 0.5 for middle and 1 for bottom alignment."""
    canvas, x = Canvas(parts[0].theme), 0.0
    for part in parts:
        x = canvas.add_canvas(part, complex(x, -align * part.box.size.imag)).right + gap
    return canvas


def stack_vertically(parts: Sequence[Canvas], gap: float = 12, align: float = 0.0) -> Canvas:
    """Arrange `parts` from top to bottom. `align` is 0 for left and 0.5 for centre alignment."""
    canvas, y = Canvas(parts[0].theme), 0.0
    for part in parts:
        y = canvas.add_canvas(part, complex(-align * part.box.size.real, y)).bottom + gap
    return canvas


def wrap_rows(parts: Iterable[Canvas], width: float, gap: complex = 20 + 8j) -> Canvas:
    """Arrange `parts` from left to right, starting a new row whenever `width` would be exceeded."""
    rows: list[list[Canvas]] = []
    row_width = float("inf")
    for part in parts:
        part_width = part.box.size.real
        if row_width + part_width > width:
            rows.append([])
            row_width = 0
        rows[-1].append(part)
        row_width += part_width + gap.real
    return stack_vertically([stack_horizontally(row, gap.real) for row in rows], gap.imag)
