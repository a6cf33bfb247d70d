"""Writes a canvas as SVG, in the coordinates of the canvas.

Each element is a ``<g>`` with the class "cluster" (a panel), "edge" (a line) or "node", as in Graphviz's SVG.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from html import escape

from hexq_viz.scene import outlines
from hexq_viz.scene.canvas import Canvas, Line, Shape, Stroke, Tag
from hexq_viz.scene.fonts import escape_control_characters
from hexq_viz.scene.geometry import Box
from hexq_viz.theme import Theme, split_opacity

_TEXT_ANCHORS = {"left": "start", "centre": "middle", "right": "end"}
_GENERATED_ID_PREFIXES = {"cluster": "clust", "edge": "edge", "node": "node"}


def to_svg(canvas: Canvas, page_box: Box) -> str:
    """Return an SVG document that shows the area `page_box` of `canvas`."""
    theme, width, height = canvas.theme, page_box.size.real, page_box.size.imag
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<svg width="{round(width * theme.scale, 3)}pt" height="{round(height * theme.scale, 3)}pt" '
        f'viewBox="0 0 {width:.2f} {height:.2f}" '
        'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">\n'
        f'<g id="graph0" class="graph" transform="translate({-page_box.left:.2f} {-page_box.top:.2f})">\n'
        f"{_SvgWriter(theme, str, is_fragment=False).format_page(canvas, page_box)}\n</g>\n</svg>\n"
    )


def to_svg_fragment(canvas: Canvas, page_box: Box, format_colour: Callable[[str], str]) -> str:
    """Return the elements of `to_svg`, for a document with several pictures.

    Each id becomes a `data-id`, because ids repeat between pictures. `format_colour` maps ``#rrggbb`` to a CSS value.
    """
    return _SvgWriter(canvas.theme, format_colour, is_fragment=True).format_page(canvas, page_box)


class _SvgWriter:
    def __init__(self, theme: Theme, format_colour: Callable[[str], str], *, is_fragment: bool) -> None:
        self._theme, self._format_opaque_colour, self._is_fragment = theme, format_colour, is_fragment
        self._get_paint, self._get_text_style = cache(self._format_paint), cache(self._format_text_style)

    def format_page(self, canvas: Canvas, page_box: Box) -> str:
        background = None if self._theme.transparent else self._theme.background
        parts = [self._format_outline(Shape("tile", page_box.centre, page_box.size, background))]
        for index, element in enumerate(outlines.sort_by_z_order(canvas)):
            if isinstance(element, Line):
                role, content = "edge", self._format_line(element)
            else:
                role = "cluster" if element.kind in outlines.PANEL_KINDS else "node"
                content = self._format_outline(element) + self._format_label(element)
            parts.append(self._format_group(element.tag, role, index, content))
        return "\n".join(parts)

    def _format_group(self, tag: Tag, role: str, index: int, content: str) -> str:
        if self._is_fragment:
            id_attribute, link_id_attribute = tag.id and f' data-id="{_escape_text(tag.id)}"', ""
        else:
            group_id = _escape_text(tag.id) or f"{_GENERATED_ID_PREFIXES[role]}{index}"
            id_attribute, link_id_attribute = f' id="{group_id}"', f' id="a_{group_id}"'
        if tag.tooltip:
            content = f'<g{link_id_attribute}><a xlink:title="{_escape_text(tag.tooltip)}">{content}</a></g>'
        return f'<g{id_attribute} class="{_escape_text(f"{role} {tag.classes}".strip())}">{content}</g>'

    def _format_colour(self, attribute: str, colour: str | None) -> str:
        if not colour:
            return f'{attribute}="none"'
        opaque_colour, opacity = split_opacity(colour)
        opacity_attribute = f' {attribute}-opacity="{opacity}"' if opacity < 1 else ""
        return f'{attribute}="{self._format_opaque_colour(opaque_colour)}"{opacity_attribute}'

    def _format_paint(self, fill: str | None, stroke: Stroke | None, is_solid: bool = False) -> str:
        outline_colour = stroke.colour if stroke else None
        paint = f"{self._format_colour('fill', fill)} {self._format_colour('stroke', outline_colour)}"
        if stroke is None:
            return paint
        dashes = () if is_solid else outlines.DASH_PATTERNS[stroke.style]
        paint += f' stroke-width="{stroke.width:g}"'
        return f'{paint} stroke-dasharray="{dashes[0]},{dashes[1]}"' if dashes else paint

    def _format_line(self, line: Line) -> str:
        stroke, (curve, arrowheads) = line.stroke, outlines.split_arrowheads(line)
        content = f'<path {self._get_paint(None, stroke)} d="{_format_path(curve)}"/>'
        for vertices, is_filled in arrowheads:
            paint = self._get_paint(stroke.colour if is_filled else None, stroke, True)
            content += f'<polygon {paint} points="{_format_points(vertices)}"/>'
        return content

    def _format_outline(self, shape: Shape) -> str:
        if shape.kind == "text" and not shape.fill:
            return ""
        paint = self._get_paint(shape.fill, shape.stroke)
        if shape.kind in outlines.ELLIPSE_KINDS:
            centre, radii = shape.centre, shape.size / 2
            return (
                f'<ellipse {paint} cx="{centre.real:.2f}" cy="{centre.imag:.2f}" '
                f'rx="{radii.real:.2f}" ry="{radii.imag:.2f}"/>'
            )
        if shape.kind in outlines.ROUNDED_KINDS:
            (left, top, *_), size = shape.box, shape.size
            return (
                f'<rect {paint} x="{left:.2f}" y="{top:.2f}" width="{size.real:.2f}" height="{size.imag:.2f}" '
                f'rx="{outlines.get_corner_radius(shape):.2f}"/>'
            )
        return f'<polygon {paint} points="{_format_points(outlines.get_vertices(shape))}"/>'

    def _format_text_style(self, font_size: float, colour: str, bold: bool) -> str:
        weight = ' font-weight="bold"' * bold
        return (
            f'font-family="{escape(",".join(self._theme.font.families))}"{weight} font-size="{font_size:g}" '
            f"{self._format_colour('fill', colour or self._theme.foreground)}"
        )

    def _format_label(self, shape: Shape) -> str:
        if not shape.label:
            return ""
        style, content = self._get_text_style(shape.font_size, shape.colour, shape.bold), ""
        if shape.is_rotated:
            style += f' transform="rotate(-90 {shape.centre.real:.2f} {shape.centre.imag:.2f})"'
        for line, anchor in outlines.iter_text_lines(shape):
            content += (
                f'<text xml:space="preserve" text-anchor="{_TEXT_ANCHORS[shape.align]}" '
                f'x="{anchor.real:.2f}" y="{anchor.imag:.2f}" {style}>{_escape_text(line)}</text>'
            )
        return content


@lru_cache(maxsize=4096)
def _escape_text(text: str) -> str:
    return escape(escape_control_characters(text)).replace("\n", "&#10;")


def _format_points(points: Sequence[complex]) -> str:
    return " ".join([f"{point.real:.2f},{point.imag:.2f}" for point in points])


def _format_path(curve: Sequence[complex]) -> str:
    return f"M{_format_points(curve[:1])}C{_format_points(curve[1:])}"
