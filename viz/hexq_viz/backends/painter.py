"""Paints a canvas with matplotlib's PDF and Agg renderers. Text is set from font files, not from font names."""

# matplotlib's renderers have no type annotations.
# mypy: allow-untyped-calls

import os
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from io import BytesIO
from itertools import groupby
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from PIL import Image

from hexq_viz.scene import outlines
from hexq_viz.scene.canvas import Canvas, Line, Shape, Stroke
from hexq_viz.scene.fonts import get_advance_width, get_font_directory, measure_text
from hexq_viz.scene.geometry import Box, make_polyline_curve
from hexq_viz.theme import SANS, Theme
lazy from hexq_viz.backends.pdf_renderer import PdfDocument, PdfRenderer

# Latin text and symbols need no shaping, so they are painted from cached glyph outlines, which is faster.
_UNSHAPED_TEXT_PATTERN = re.compile(r"[ -~\u00ae-\u024f\u2010-\u2027\u2070-\u209f\u2190-\u25ff]+")
_RENDERER_SETTINGS: Any = {
    "pdf.fonttype": 42,  # TrueType: many publishers reject Type 3 fonts
    "pdf.use14corefonts": False,
    "pdf.compression": 6,
    "text.hinting": "no_hinting",
    "path.sketch": None,
}


class PdfPage(NamedTuple):
    """A page: its `size` in scene units, the points per unit, and a function that paints it at 72 units per inch."""

    size: complex
    scale: float
    paint: Callable[[RendererBase], None]


def make_pdf_page(canvas: Canvas, page_box: Box) -> PdfPage:
    """Return the page that shows the area `page_box` of `canvas`."""
    return PdfPage(page_box.size, canvas.theme.scale, partial(paint_canvas, canvas, page_box))


def to_pdf(pages: Iterable[PdfPage], title: str = "") -> bytes:
    """Return one PDF document of all `pages`. Each font is embedded once, and there is no creation date."""
    buffer = BytesIO()
    with _use_renderer_settings():
        document = PdfDocument(buffer, metadata={"CreationDate": None} | ({"Title": title} if title else {}))
        for size, scale, paint in pages:
            document.newPage(size.real / 72 * scale, size.imag / 72 * scale)
            document.write(f"{scale:.6f} 0 0 {scale:.6f} 0 0 cm\n".encode())
            renderer = PdfRenderer(document, size)
            paint(renderer)
            renderer.finalize()
        document.finalize()
        document.close()
    return buffer.getvalue()


def to_image(canvas: Canvas, page_box: Box, dpi: float) -> Image.Image:
    """Return the area `page_box` of `canvas` as an RGBA image."""
    unit_dpi = dpi * canvas.theme.scale
    width, height = (max(1, round(side * unit_dpi / 72)) for side in (page_box.size.real, page_box.size.imag))
    renderer: Any = RendererAgg(width, height, unit_dpi)
    with _use_renderer_settings():
        paint_canvas(canvas, page_box, renderer)
    return Image.fromarray(np.asarray(renderer.buffer_rgba()))


def to_png(canvas: Canvas, page_box: Box, dpi: float) -> bytes:
    """Return the area `page_box` of `canvas` as a PNG file that records its `dpi`."""
    return encode_png(to_image(canvas, page_box, dpi), dpi, canvas.theme.transparent)


def encode_png(image: Image.Image, dpi: float, has_alpha: bool) -> bytes:
    """Return the RGBA `image` as a PNG file. It releases the GIL, and may run on any thread."""
    buffer = BytesIO()
    (image if has_alpha else image.convert("RGB")).save(buffer, "png", dpi=(dpi, dpi), compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def paint_canvas(canvas: Canvas, page_box: Box, renderer: RendererBase) -> None:
    """Paint the area `page_box` of `canvas`. A scene unit is one point of `renderer`."""
    painter = _Painter(renderer, page_box, canvas.theme)
    if not canvas.theme.transparent:
        painter.paint_shape(Shape("tile", page_box.centre, page_box.size * 1.5, canvas.theme.background))
    for element in outlines.sort_by_z_order(canvas):
        if isinstance(element, Line):
            painter.paint_line(element)
        else:
            painter.paint_shape(element)


@contextmanager
def _use_renderer_settings() -> Iterator[None]:
    with mpl.rc_context(_RENDERER_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class _Painter:
    def __init__(self, renderer: Any, page_box: Box, theme: Theme) -> None:
        self._renderer, self._page_box, self._theme = renderer, page_box, theme
        self._pixels_per_unit = scale = renderer.points_to_pixels(1.0)
        self._transform = Affine2D().translate(-page_box.left, -page_box.bottom).scale(scale, -scale)
        self._is_pdf = hasattr(renderer, "draw_curve")
        self._get_context = cache(self._create_context)

    def paint_line(self, line: Line) -> None:
        stroke, (curve, arrowheads) = line.stroke, outlines.split_arrowheads(line)
        self._paint_curve(curve, None, stroke, is_closed=False)
        for vertices, is_filled in arrowheads:
            outline = make_polyline_curve([*vertices, vertices[0]])
            self._paint_curve(outline, stroke.colour if is_filled else None, Stroke(stroke.colour, stroke.width))

    def paint_shape(self, shape: Shape) -> None:
        if shape.fill or shape.stroke:
            self._paint_curve(outlines.compute_outline(shape), shape.fill, shape.stroke)
        if shape.label:
            for line, anchor in outlines.iter_text_lines(shape):
                self._paint_text(shape, line, anchor)

    def _create_context(self, stroke: Stroke | None) -> Any:
        context = self._renderer.new_gc()
        context.set_snap(False)
        context.set_joinstyle("miter")
        context.set_linewidth(stroke.width if stroke else 0)
        if stroke:
            context.set_foreground(stroke.colour)
            context.set_dashes(0, outlines.DASH_PATTERNS[stroke.style] or None)
        return context

    def _paint_curve(
        self, curve: Sequence[complex], fill: str | None, stroke: Stroke | None, *, is_closed: bool = True
    ) -> None:
        if self._is_pdf:
            origin = complex(self._page_box.left, self._page_box.bottom)
            self._renderer.draw_curve([(point - origin).conjugate() for point in curve], fill, stroke, is_closed)
            return
        vertices = np.array([*curve, *curve[: int(is_closed)]], complex).view(float).reshape(-1, 2)
        codes = np.full(len(vertices), Path.CURVE4)
        codes[0], codes[-1] = Path.MOVETO, Path.CLOSEPOLY if is_closed else Path.CURVE4
        fill_colour = mpl.colors.to_rgba(fill) if fill else None
        self._renderer.draw_path(self._get_context(stroke), Path(vertices, codes), self._transform, fill_colour)

    def _paint_text(self, shape: Shape, line: str, anchor: complex) -> None:
        renderer, font, scale = self._renderer, self._theme.font, self._pixels_per_unit
        context = self._get_context(Stroke(shape.colour or self._theme.foreground))
        width = measure_text(line, font, shape.font_size, shape.bold).real
        direction = -1j if shape.is_rotated else 1
        start = shape.centre + (anchor - outlines.ALIGNMENT_FRACTIONS[shape.align] * width - shape.centre) * direction
        filenames = (font.bold, SANS.bold) if shape.bold else (font.regular, SANS.regular)
        for path, characters in groupby(line, partial(_select_font_file, filenames)):
            run = "".join(characters)
            x, y = (start.real - self._page_box.left) * scale, (self._page_box.bottom - start.imag) * scale
            if isinstance(renderer, RendererAgg) and _UNSHAPED_TEXT_PATTERN.fullmatch(run):
                axis, colour = shape.font_size * scale * direction, context.get_rgb()
                transform = Affine2D.from_values(axis.real, -axis.imag, axis.imag, axis.real, x, y)
                renderer.draw_path(self._get_context(None), _make_text_path(path, run), transform, colour)
            else:
                baseline = renderer.height - y if renderer.flipy() else y
                properties = _get_font_properties(path, shape.font_size)
                renderer.draw_text(context, x, baseline, run, properties, 90 * shape.is_rotated)
            if run != line:
                start += measure_text(run, font, shape.font_size, shape.bold).real * direction


@lru_cache(maxsize=4096)
def _make_text_path(font_path: str, text: str) -> Path:
    """Return the outline of `text` at font size 1, without kerning, as `measure_text` assumes."""
    vertices, codes, x = [], [], 0.0
    for character in text:
        glyph = _make_glyph_path(font_path, character)
        vertices.append(np.add(glyph.vertices, (x, 0)))
        codes.append(np.asarray(glyph.codes))
        x += get_advance_width(font_path, character)
    return Path(np.concatenate(vertices), np.concatenate(codes))


@cache
def _make_glyph_path(font_path: str, character: str) -> Path:
    vertices, codes = text_to_path.get_text_path(_get_font_properties(font_path, 1), character)
    return Path(np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, np.uint8))


@cache
def _get_font_properties(path: str, size: float) -> font_manager.FontProperties:
    return font_manager.FontProperties(fname=path, size=size)


@cache
def _select_font_file(filenames: tuple[str, ...], character: str) -> str:
    """Return the first of `filenames` that has `character`. Only if none has it, search the installed fonts."""
    paths = [str(get_font_directory() / filename) for filename in filenames]

    def has_character(path: str) -> bool:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))

    return next(filter(has_character, paths), "") or next(filter(has_character, _list_installed_fonts()), paths[0])


@cache
def _list_installed_fonts() -> list[str]:
    """Return the paths of the scalable system fonts, those of regular weight first."""
    entries = sorted(font_manager.fontManager.ttflist, key=lambda entry: (entry.weight != 400, entry.fname))
    paths = dict.fromkeys(entry.fname for entry in entries if entry.style == "normal")
    return [path for path in paths if not path.startswith(str(get_font_directory())) and os.path.exists(path)]
