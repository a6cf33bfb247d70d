"""Adds the title, legend, notes and margin to a canvas."""

from collections.abc import Sequence
from math import inf

from hexq_viz.figure.picture import Diagram, DiagramParts, GraphSource
from hexq_viz.scene.canvas import (
    SMALL_FONT_SIZE,
    Canvas,
    Stroke,
    get_title_font_size,
    make_text,
    stack_vertically,
    wrap_rows,
)
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import MIN_FRAME_WIDTH


def build_diagram(
    body: Canvas,
    title: str,
    subtitle: str = "",
    legend: Sequence[Canvas] = (),
    notes: Sequence[str] = (),
    graph: GraphSource = None,
) -> Diagram:
    """Return `body` as a `Diagram`. `notes` report omissions, so they are drawn even without titles and legends."""
    canvas = add_frame(body, title, subtitle, legend, notes)
    return Diagram(title, canvas, canvas.shapes[-1].box, graph, DiagramParts(body, subtitle, legend, notes))


def add_frame(body: Canvas, title: str, subtitle: str, legend: Sequence[Canvas], notes: Sequence[str]) -> Canvas:
    """Return the whole page as a canvas. Its last shape is an invisible rectangle of the size of the page."""
    theme, box = body.theme, body.box
    min_width = MIN_FRAME_WIDTH if theme.titles or notes or (legend and theme.legends) else 0
    width = max(box.size.real, min_width if theme.max_width == inf else theme.max_width)
    left = box.centre.real - width / 2
    canvas = Canvas(theme, list(body.shapes), list(body.lines))

    def make_paragraph(text: str, size: float, colour: str, bold: bool = False) -> Canvas:
        return make_text(theme, wrap_text(text, theme.font, size, width, bold), size, colour, bold=bold)

    if theme.titles:
        lines = [make_paragraph(title, get_title_font_size(theme), theme.foreground, bold=True)]
        if subtitle:
            lines.append(make_paragraph(subtitle, 10, theme.muted))
        header = stack_vertically(lines, 4)
        canvas.add_canvas(header, complex(left, box.top - 18 - header.box.size.imag))
    footer = [wrap_rows(legend, width, 18 + 6j)] if legend and theme.legends else []
    footer += [make_paragraph(note, SMALL_FONT_SIZE, theme.muted) for note in notes]
    if footer:
        canvas.add_line([complex(x, box.bottom + 16) for x in (left, left + width)], Stroke(theme.faint, 0.75))
        canvas.add_canvas(stack_vertically(footer, 7), complex(left, box.bottom + 25))
    content_box = canvas.box
    page_box = Box(
        min(left, content_box.left), content_box.top, max(left + width, content_box.right), content_box.bottom
    )
    canvas.add_panel(page_box.add_margin(theme.margin), None, rounded=False)
    return canvas
