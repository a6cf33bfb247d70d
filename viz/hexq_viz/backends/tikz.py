"""Writes a canvas as a ``tikzpicture`` with named colours, styles and nodes, in the font of the document."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields

from hexq_graph.utils.validation import check_limit
from hexq_viz.backends.tex import escape_tex
from hexq_viz.scene import outlines
from hexq_viz.scene.canvas import Canvas, Line, Shape, Stroke, Tag
from hexq_viz.scene.fonts import LINE_HEIGHT
from hexq_viz.scene.geometry import Box
from hexq_viz.theme import Theme, split_opacity

TIKZ_PREAMBLE = r"""\usepackage[T1]{fontenc}
\usepackage{lmodern} % or any other scalable font
\usepackage{tikz}
\usetikzlibrary{arrows.meta,backgrounds,shapes.geometric}
"""
MAX_SIDE_POINTS = 16_000  # TeX's largest dimension is 16,384 pt
_NODE_ANCHORS = {"left": "west", "centre": "center", "right": "east"}
_UNSAFE_NAME_PATTERN = re.compile(r"[^A-Za-z0-9-]")


def to_tikz(canvas: Canvas, page_box: Box) -> str:
    """Return a ``tikzpicture`` of the size of `page_box`. The document needs `TIKZ_PREAMBLE`.

    The name of a node is its SVG id. The ends of a line are relative to the nodes that it connects.
    """
    size = page_box.size * canvas.theme.scale
    check_limit(round(max(size.real, size.imag)), MAX_SIDE_POINTS, "points along one side", "save it as PDF or SVG")
    writer = _TikzWriter(canvas, page_box)
    foreground: list[str] = []
    background: list[str] = []
    for element in outlines.sort_by_z_order(canvas):
        if isinstance(element, Line):
            background.append(writer.format_line(element))
        else:
            (background if element.kind in outlines.PANEL_KINDS else foreground).append(writer.format_shape(element))
    page = f"(0,0) rectangle {writer.format_point(page_box.top_left + page_box.size)};"
    if not canvas.theme.transparent:
        background.insert(0, rf"\fill[{writer.register_colour(canvas.theme.background)}] {page}")
    lines = [
        "% Preamble:",
        *(f"%   {line}" for line in TIKZ_PREAMBLE.splitlines()),
        r"\begingroup",
        *(rf"\definecolor{{{name}}}{{HTML}}{{{colour[1:].upper()}}}%" for colour, name in writer.colour_names.items()),
        r"\begin{tikzpicture}[x=1bp, y=-1bp, inner sep=0pt, outer sep=0pt,",
        *(f"  {name}/.style={{{options}}}," for (_, options), name in writer.style_names.items()),
        "]",
        rf"\useasboundingbox {page}",
        *filter(None, foreground),
        r"\begin{scope}[on background layer, overlay]",
        *filter(None, background),
        r"\end{scope}",
        r"\end{tikzpicture}%",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


class _TikzWriter:
    """Formats elements, and collects the colours and styles that they use."""

    def __init__(self, canvas: Canvas, page_box: Box) -> None:
        self._theme, self._origin = canvas.theme, page_box.top_left
        self._node_centres = {
            shape.tag.id: shape.centre for shape in canvas.shapes if shape.kind not in outlines.PANEL_KINDS
        }
        self._theme_colour_names = _name_theme_colours(canvas.theme)
        self._style_counts: Counter[str] = Counter()
        self.colour_names: dict[str, str] = {}
        self.style_names: dict[tuple[str, str], str] = {}

    def register_colour(self, colour: str) -> str:
        """Return the name of `colour`, without its opacity."""
        colour, _ = split_opacity(colour)
        return self.colour_names.setdefault(colour, "hexq-" + self._theme_colour_names.get(colour, colour[1:]))

    def format_point(self, point: complex, node_id: str = "") -> str:
        """Return a coordinate, relative to the centre of the node `node_id` if there is one."""
        if node_id and node_id in self._node_centres:
            offset = point - self._node_centres[node_id]
            return f"([shift={{{self.format_point(self._origin + offset)}}}]{_format_name(node_id)}.center)"
        position = (point - self._origin) * self._theme.scale
        return f"({position.real:z.2f},{position.imag:z.2f})"

    def format_line(self, line: Line) -> str:
        stroke, curve = line.stroke, line.curve
        options = self._list_paint_options(None, stroke)
        if stroke.head or stroke.tail:
            options.append(
                f"arrows={{{self._format_tip(stroke.tail, stroke)}-{self._format_tip(stroke.head, stroke)}}}"
            )
        path = self.format_point(curve[0], line.ends[0])
        for index in range(3, len(curve), 3):
            start, first, second, end = curve[index - 3 : index + 1]
            if abs(first - (2 * start + end) / 3) + abs(second - (start + 2 * end) / 3) < 0.01:
                path += " -- "
            else:
                path += f" .. controls {self.format_point(first)} and {self.format_point(second)} .. "
            path += self.format_point(end, line.ends[1] if index == len(curve) - 1 else "")
        style = self._register_style(_get_role(line.tag, "line"), options)
        return rf"\path[{style}] {path};" + (f" % {_format_name(line.tag.id)}" if line.tag.id else "")

    def format_shape(self, shape: Shape) -> str:
        """Return the commands of `shape`, or an empty string if it is invisible and has no id."""
        name = f" ({_format_name(shape.tag.id)})" if shape.tag.id else ""
        if not (name or shape.fill or shape.stroke or shape.label):
            return ""
        if shape.kind == "text" and not shape.fill:
            anchor = shape.centre + (outlines.ALIGNMENT_FRACTIONS[shape.align] - 0.5) * shape.size.real
            style = self._register_text_style(shape)
            return rf"\node[{style}]{name} at {self.format_point(anchor)} {_format_label(shape)};"
        role, options = _get_role(shape.tag, shape.kind), self._list_paint_options(shape.fill, shape.stroke)
        polygon = ""
        if shape.kind in outlines.ELLIPSE_KINDS:
            options.append("ellipse")
        elif shape.kind in outlines.ROUNDED_KINDS:
            options.append(f"rounded corners={self._format_length(outlines.get_corner_radius(shape))}")
        elif shape.kind not in ("box", "tile", "text"):
            vertices = " -- ".join(map(self.format_point, outlines.get_vertices(shape)))
            polygon = rf"\path[{self._register_style(role, options)}] {vertices} -- cycle;" + "\n"
        node_options = [] if polygon else [self._register_style(role, options)]
        node_options.append(f"minimum width={self._format_length(shape.size.real)}")
        node_options.append(f"minimum height={self._format_length(shape.size.imag)}")
        if shape.label.strip():  # as a TikZ label, the text cannot enlarge the shape
            style = self._register_text_style(shape)
            position = (
                f", xshift={self._format_length((outlines.ALIGNMENT_FRACTIONS[shape.align] - 0.5) * shape.size.real)}"
            )
            node_options.append(
                f"label={{[{style}{position * (shape.align != 'centre')}]center:{_format_label(shape)}}}"
            )
        return rf"{polygon}\node[{', '.join(node_options)}]{name} at {self.format_point(shape.centre)} {{}};"

    def _format_length(self, length: float) -> str:
        return f"{round(length * self._theme.scale, 2):g}bp"

    def _format_tip(self, name: str, stroke: Stroke) -> str:
        length = outlines.get_arrowhead_length(stroke)
        if name == "tee":
            return f"{{Bar[width={self._format_length(length + stroke.width)}]}}"
        outer_length = length + 2 * stroke.width  # TikZ includes the outline in the size
        size = f"length={self._format_length(outer_length)}, width={self._format_length(0.7 * outer_length)}"
        return name and f"{{Triangle[{size}{', open' * (name == 'onormal')}]}}"

    def _list_paint_options(self, fill: str | None, stroke: Stroke | None) -> list[str]:
        options = [f"fill={self.register_colour(fill)}"] if fill else []
        for operation, colour in (("fill", fill), ("draw", stroke and stroke.colour)):
            if colour and (opacity := split_opacity(colour)[1]) < 1:
                options.append(f"{operation} opacity={opacity}")
        if stroke:
            options += [
                f"draw={self.register_colour(stroke.colour)}",
                f"line width={self._format_length(stroke.width)}",
            ]
            if dashes := outlines.DASH_PATTERNS[stroke.style]:
                options.append("dash pattern=on {} off {}".format(*map(self._format_length, dashes)))
        return options

    def _register_text_style(self, shape: Shape) -> str:
        size = shape.font_size * self._theme.scale
        font = rf"\fontsize{{{size:.2f}}}{{{LINE_HEIGHT * size:.2f}}}\selectfont" + r"\bfseries" * shape.bold
        options = [
            f"text={self.register_colour(shape.colour or self._theme.foreground)}",
            f"font={font}",
            f"align={shape.align.replace('centre', 'center')}",
            f"anchor={_NODE_ANCHORS[shape.align]}",
            f"yshift={self._format_length(-0.1 * shape.font_size)}",  # a strut's centre is below that of the capitals
        ]
        return self._register_style("text", options)

    def _register_style(self, role: str, options: Sequence[str]) -> str:
        """Return the name of the style with `options`: "hexq ROLE", with a number from the second of that role on."""
        key = role, ", ".join(options)
        if key not in self.style_names:
            self._style_counts[role] += 1
            count = self._style_counts[role]
            self.style_names[key] = f"hexq {role}" + f" {count}" * (count > 1)
        return self.style_names[key]


def _format_label(shape: Shape) -> str:
    return "{" + r"\\".join(rf"\strut {escape_tex(line)}" for line in shape.label.split("\n")) + "}"


def _format_name(element_id: str) -> str:
    return _UNSAFE_NAME_PATTERN.sub("-", element_id)


def _get_role(tag: Tag, default: str) -> str:
    return " ".join(map(_format_name, tag.classes.split())) or default


def _name_theme_colours(theme: Theme) -> dict[str, str]:
    """Return a name for each colour of `theme`, such as "exit" or "levels-1"."""
    names: dict[str, str] = {}
    for field in fields(theme):
        value = getattr(theme, field.name)
        if isinstance(value, str):
            names.setdefault(value, field.name)
        elif isinstance(value, tuple):
            for number, colour in enumerate(value, 1):
                names.setdefault(colour, f"{field.name}-{number}")
    return names
