"""The geometry that all backends share: outlines, arrowheads, dash patterns, text baselines and z-order."""

from cmath import rect, tau
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hexq_viz.scene.canvas import Canvas, Line, Shape, Stroke
from hexq_viz.scene.fonts import LINE_HEIGHT, escape_control_characters
from hexq_viz.scene.geometry import make_polyline_curve, normalize_vector

PANEL_KINDS, ROUNDED_KINDS, ELLIPSE_KINDS = ("panel", "tile"), ("panel", "rounded"), ("ellipse", "circle")
DASH_PATTERNS = {"solid": (), "dashed": (5, 2), "dotted": (1, 3)}
"""The lengths of a dash and a gap for each line style, in scene units."""
ALIGNMENT_FRACTIONS = {"left": 0.0, "centre": 0.5, "right": 1.0}
"""The position of the anchor of a text, as a fraction of its width."""

_CIRCLE_CONTROL_RATIO = 0.5523  # the distance of a quarter circle's Bézier control points from its ends, per radius
_BASELINE_OFFSET = 0.35  # from the centre of a line of text, per font size
_UNIT_SQUARE = (1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j)
#: The vertices of each polygonal shape, in the square from -1 - 1j to 1 + 1j.
UNIT_POLYGONS: dict[str, Sequence[complex]] = {
    **dict.fromkeys(("box", "tile", "text"), _UNIT_SQUARE),
    "diamond": (-1j, 1, 1j, -1),
    "triangle": (-1j, 1 + 1j, -1 + 1j),
    "invtriangle": (1j, -1 - 1j, 1 - 1j),
    "hexagon": (1, 0.5 + 1j, -0.5 + 1j, -1, -0.5 - 1j, 0.5 - 1j),
    "star": [rect(0.45 if index % 2 else 1, tau * (index / 10 - 0.25)) for index in range(10)],
}
#: The vertices of each arrowhead of length 1 that points along the x axis and has its tip at 0.
_UNIT_ARROWHEADS: dict[str, Sequence[complex]] = {
    **dict.fromkeys(("normal", "onormal"), (-1 - 0.35j, 0, -1 + 0.35j)),
    "tee": (-0.5j, 0.5j, -0.15 + 0.5j, -0.15 - 0.5j),
}


class Arrowhead(NamedTuple):
    """A polygon that is outlined with the stroke of its line."""

    vertices: list[complex]
    is_filled: bool


def sort_by_z_order(canvas: Canvas) -> list[Shape | Line]:
    """Return the panels, then the lines, then the other shapes. Raise ValueError if a line ends at an unknown id."""
    known_ids = {"", *(shape.tag.id for shape in canvas.shapes)}
    if missing := [end for line in canvas.lines for end in line.ends if end not in known_ids]:
        raise ValueError(f"Line.ends contains {missing[0]!r}, which is not the id of a shape")
    return [
        *(shape for shape in canvas.shapes if shape.kind in PANEL_KINDS),
        *canvas.lines,
        *(shape for shape in canvas.shapes if shape.kind not in PANEL_KINDS),
    ]


def get_corner_radius(shape: Shape) -> float:
    return min(10, 0.28 * shape.size.real, 0.28 * shape.size.imag)


def get_vertices(shape: Shape) -> list[complex]:
    """Return the vertices of a shape whose kind is in `UNIT_POLYGONS`."""
    half_width, half_height = shape.size.real / 2, shape.size.imag / 2
    return [
        shape.centre + complex(unit.real * half_width, unit.imag * half_height) for unit in UNIT_POLYGONS[shape.kind]
    ]


def compute_outline(shape: Shape) -> list[complex]:
    """Return the outline of `shape` as a closed, piecewise cubic Bézier curve."""
    if shape.kind not in ROUNDED_KINDS + ELLIPSE_KINDS:
        vertices = get_vertices(shape)
        return make_polyline_curve([*vertices, vertices[0]])
    half_size = shape.size / 2
    radii = half_size if shape.kind in ELLIPSE_KINDS else get_corner_radius(shape) * (1 + 1j)
    curve: list[complex] = []
    for unit in _UNIT_SQUARE:  # clockwise: a quarter ellipse at each corner, and a straight segment between them
        corner = shape.centre + complex(unit.real * half_size.real, unit.imag * half_size.imag)
        start, end = complex(-unit.real * radii.real), -unit.imag * radii.imag * 1j
        if unit.real == unit.imag:
            start, end = end, start
        curve += [curve[-1], corner + start] if curve else []
        curve += [corner + offset for offset in (start, *((1 - _CIRCLE_CONTROL_RATIO) * z for z in (start, end)), end)]
    return [*curve, curve[-1], curve[0], curve[0]]


def get_arrowhead_length(stroke: Stroke) -> float:
    return 10 * stroke.arrow_size


def split_arrowheads(line: Line) -> tuple[list[complex], list[Arrowhead]]:
    """Return the curve of `line`, shortened to the bases of its arrowheads, and the arrowheads."""
    stroke, curve, arrowheads = line.stroke, list(line.curve), []
    for name, end, control in ((stroke.tail, 0, 1), (stroke.head, -1, -2)):
        if name:
            length, direction = get_arrowhead_length(stroke), normalize_vector(curve[end] - curve[control])
            tip = curve[end] - direction * stroke.width * (0.5 if name == "tee" else 1.5)  # the outline's mitre
            vertices = [tip + direction * length * unit for unit in _UNIT_ARROWHEADS[name]]
            arrowheads.append(Arrowhead(vertices, name != "onormal"))
            offset = direction * (stroke.width + (0 if name == "tee" else length))
            curve[end] -= offset
            curve[control] -= offset / 2
    return curve, arrowheads


def iter_text_lines(shape: Shape) -> Iterator[tuple[str, complex]]:
    """Yield each non-blank line of the label of `shape`, with its anchor on the baseline."""
    lines = escape_control_characters(shape.label).split("\n")
    x = shape.centre.real + (ALIGNMENT_FRACTIONS[shape.align] - 0.5) * shape.size.real
    for index, line in enumerate(lines):
        if line.strip():
            offset = (index - (len(lines) - 1) / 2) * LINE_HEIGHT + _BASELINE_OFFSET
            yield line, complex(x, shape.centre.imag + offset * shape.font_size)
