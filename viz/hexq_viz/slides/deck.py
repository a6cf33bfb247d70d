"""Write a hierarchy's slides as PowerPoint, Beamer or PDF."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

lazy from pptx import Presentation
lazy from pptx.dml.color import RGBColor
lazy from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
lazy from pptx.util import Pt

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_bytes
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice
from hexq_viz.backends.tex import escape_tex
from hexq_viz.backends.tikz import TIKZ_PREAMBLE, to_tikz
from hexq_viz.scene.fonts import escape_control_characters
from hexq_viz.scene.geometry import Box
from hexq_viz.slides.content import iter_slides
from hexq_viz.slides.page import (
    CAPTION_FONT_SIZE,
    PAGE_BOX,
    TITLE_BOX,
    Page,
    add_page_text,
    is_summarized,
    lay_out_slides,
)
from hexq_viz.theme import Theme, get_theme
lazy from hexq_viz.backends.painter import encode_png, make_pdf_page, to_image, to_pdf

_BELOW_TITLE_BOX = PAGE_BOX._replace(top=TITLE_BOX.bottom)
_POWERPOINT_DPI, _TITLE_ONLY_LAYOUT, _MAX_PENDING_IMAGES = 192, 5, 4
_IMAGE_MARGIN, _PIXEL_ALIGNMENT = 8, 3  # in points; 3 points are a whole number of pixels
_BEAMER_PREAMBLE = r"""\documentclass[aspectratio=169,t]{beamer}
\geometry{papersize={960bp,540bp}}
\setbeamersize{text margin left=0pt, text margin right=0pt}
\setbeamertemplate{navigation symbols}{}
\setbeamertemplate{footline}{}
\setbeamertemplate{frametitle}{\vskip20bp\hskip28bp\strut\insertframetitle}
\setbeamerfont{frametitle}{size=\fontsize{24bp}{28bp}\selectfont, series=\bfseries}
\setbeamercolor{frametitle}{fg=black}
% Add \setbeameroption{show notes} for the speaker notes.
"""


def export_slides(hierarchy: Hierarchy, path: str | os.PathLike[str], *, theme: str | Theme = "default") -> Path:
    """Write 16:9 slides that show the whole construction of a hierarchy, with no text under 14 pt.

    Parameters
    ----------
    hierarchy
        The result of `decompose`.
    path
        The output file: ``.pptx`` for PowerPoint, ``.tex`` for Beamer with TikZ, or ``.pdf``. The first two have
        speaker notes.
    theme
        "default", the black-and-white "thesis", or a `Theme`.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import tempfile
    >>> import hexq_graph as hq
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     export_slides(hq.decompose(hq.domains.hanoi(2)), f"{directory}/hanoi.tex").name
    'hanoi.tex'
    """
    return write_bytes(path, render_slides(hierarchy, Path(path).suffix, theme))


def render_slides(hierarchy: Hierarchy, suffix: str, theme: str | Theme = "default") -> bytes:
    """Return the contents of a file with this `suffix`."""
    check_choice("suffix for slides", suffix.lower(), _WRITERS)
    return _WRITERS[suffix.lower()](build_pages(hierarchy, get_theme(theme)))


def build_pages(hierarchy: Hierarchy, theme: Theme) -> list[Page]:
    """Lay out all slides, each sequence together."""
    if not isinstance(hierarchy, Hierarchy):
        raise ModelError(f"hierarchy must be the result of hq.decompose, not {hierarchy!r}")
    slides = list(iter_slides(hierarchy, partial(is_summarized, theme=theme)))
    sequences: dict[str | int, list[int]] = {}
    for index, slide in enumerate(slides):
        sequences.setdefault(slide.sequence or index, []).append(index)
    pages: dict[int, list[Page]] = {}
    for indices in track_progress(sequences.values(), "Laying out slides", "diagrams"):
        pages.update(zip(indices, lay_out_slides([slides[index] for index in indices], theme)))
    return [page for index in range(len(slides)) for page in pages[index]]


def _write_pdf(pages: Sequence[Page]) -> bytes:
    return to_pdf([make_pdf_page(add_page_text(page, has_title=True), PAGE_BOX) for page in pages], pages[0].title)


def _write_beamer(pages: Sequence[Page]) -> bytes:
    lines = [_BEAMER_PREAMBLE + TIKZ_PREAMBLE + r"\begin{document}"]
    for page in pages:
        size = rf"\fontsize{{{page.title_font_size}bp}}{{28bp}}\selectfont"
        picture = to_tikz(add_page_text(page, has_title=False), _BELOW_TITLE_BOX)
        lines += [
            r"\begin{frame}",
            rf"\frametitle{{{size} {escape_tex(page.title)}}}",
            r"\vbox to 0pt{\vskip-12bp\hbox{%",  # the picture extends below the text area of the frame
            picture[picture.index(r"\begingroup") :] + r"}\vss}",
            r"\note{" + r"\par ".join(map(escape_tex, page.notes.split("\n"))) + "}",
            r"\end{frame}" + "\n",
        ]
    return "\n".join([*lines, r"\end{document}", ""]).encode()


def _compute_image_box(page: Page) -> Box:
    """Return the area of the diagram and its legend, on one pixel grid for all pages."""
    return Box(
        *(_PIXEL_ALIGNMENT * round(side / _PIXEL_ALIGNMENT) for side in page.canvas.box.add_margin(_IMAGE_MARGIN))
    )


def _iter_images(pages: Sequence[Page]) -> Iterator[bytes]:
    """Yield a PNG of each page's diagram. Compression takes most of the time, so it runs in other threads."""
    images = (to_image(page.canvas, _compute_image_box(page), _POWERPOINT_DPI) for page in pages)
    with ThreadPoolExecutor() as executor:
        encode_image = partial(encode_png, dpi=_POWERPOINT_DPI, has_alpha=pages[0].canvas.theme.transparent)
        yield from executor.map(encode_image, images, buffersize=_MAX_PENDING_IMAGES)


def _write_powerpoint(pages: Sequence[Page]) -> bytes:
    def to_lengths(box: Box) -> list[Pt]:
        return [Pt(length) for length in (box.left, box.top, box.size.real, box.size.imag)]

    deck = Presentation()
    _, _, deck.slide_width, deck.slide_height = to_lengths(PAGE_BOX)
    properties = deck.core_properties
    properties.title = escape_control_characters(pages[0].title)
    properties.last_modified_by = properties.comments = ""
    for page, image in zip(track_progress(pages, "Drawing slides", "slides"), _iter_images(pages), strict=True):
        slide, theme = deck.slides.add_slide(deck.slide_layouts[_TITLE_ONLY_LAYOUT]), page.canvas.theme
        slide.background.fill.solid()
        slide.background.fill.fore_color.rgb = RGBColor.from_string(theme.background[1:])
        slide.shapes.add_picture(BytesIO(image), *to_lengths(_compute_image_box(page))).name = "Diagram"
        title, caption = slide.shapes.title, slide.shapes.add_textbox(*to_lengths(page.caption_box))
        title.left, title.top, title.width, title.height = to_lengths(TITLE_BOX)
        for shape, text, size, anchor in (
            (title, page.title, page.title_font_size, MSO_ANCHOR.MIDDLE),
            (caption, page.caption, CAPTION_FONT_SIZE, MSO_ANCHOR.TOP),
        ):
            frame = shape.text_frame
            frame.text, frame.word_wrap, frame.vertical_anchor = escape_control_characters(text), True, anchor
            frame.margin_left = frame.margin_right = frame.margin_top = 0
            for paragraph in frame.paragraphs:
                paragraph.alignment = PP_ALIGN.LEFT
                for run in paragraph.runs:
                    run.font.size, run.font.bold = Pt(size), shape is title
                    run.font.color.rgb = RGBColor.from_string(theme.foreground[1:])
        slide.notes_slide.notes_text_frame.text = escape_control_characters(page.notes)
    deck.save(buffer := BytesIO())
    return buffer.getvalue()


_WRITERS: dict[str, Callable[[Sequence[Page]], bytes]] = {
    ".pptx": _write_powerpoint,
    ".tex": _write_beamer,
    ".pdf": _write_pdf,
}
