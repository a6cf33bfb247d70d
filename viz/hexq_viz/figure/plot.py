"""A matplotlib figure with the same title, fonts and margins as a diagram."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from io import BytesIO
from math import inf
from typing import NamedTuple

lazy from matplotlib import font_manager, style
lazy from matplotlib.axes import Axes
lazy from matplotlib.backend_bases import RendererBase
lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Text

from hexq_viz.figure.picture import IMAGE_FORMATS, Diagram, Picture
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, get_title_font_size
from hexq_viz.scene.fonts import escape_control_characters, get_font_directory, measure_text, wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.theme import FONTS, SANS, Font, Theme
lazy from hexq_viz.backends.painter import PdfPage, to_pdf
lazy from hexq_viz.backends.pgf import to_pgf

ROW_FONT_SIZE, ROW_LABEL_PADDING = 10, 8
MIN_AXES_WIDTH = 110
_SVG_SIZE_PATTERN = re.compile(r'width="[^"]*" height="[^"]*"')


class Plot(Picture):
    """A picture that has a matplotlib figure.

    If `preview` is given, it is rendered in place of the figure until `figure` is accessed, except as TeX.
    That avoids importing matplotlib's axes, which takes longer than drawing all the diagrams of a small model.
    """

    def __init__(
        self, title: str, create_figure: Callable[[], Figure], theme: Theme, preview: Diagram | None = None
    ) -> None:
        self.title, self._create_figure, self._theme, self._preview = title, create_figure, theme, preview

    @cached_property
    def figure(self) -> Figure:
        """Changes to it apply to later output. It is measured in scene units, which `save` scales to `size`."""
        self._preview = None
        return self._create_figure()

    @property
    def formats(self) -> tuple[str, ...]:
        return (*IMAGE_FORMATS, "pgf")

    @property
    def size(self) -> tuple[float, float]:
        if self._preview:
            return self._preview.size
        width, height = self.figure.get_size_inches() * 72 * self._theme.scale
        return float(width), float(height)

    @property
    def min_font_size(self) -> float:
        if self._preview:
            return self._preview.min_font_size
        sizes = (float(text.get_fontsize()) for text in self.figure.findobj(Text) if text.get_text())
        return min(sizes, default=inf) * self._theme.scale

    def make_pdf_page(self) -> PdfPage:
        """Return the plot as a page for `painter.to_pdf`."""
        if self._preview:
            return self._preview.make_pdf_page()

        def paint_figure(renderer: RendererBase) -> None:
            with use_theme_style(self._theme):
                self.figure.set_dpi(72)
                self.figure.draw(renderer)

        return PdfPage(complex(*self.size) / self._theme.scale, self._theme.scale, paint_figure)

    def _prepare_format(self, format: str, dpi: float) -> Callable[[], bytes]:
        if self._preview and format in ("svg", "png"):
            return self._preview.prepare_output(format, dpi)
        return super()._prepare_format(format, dpi)

    def _render_format(self, format: str, dpi: float) -> bytes:
        if format == "pdf":
            return to_pdf([self.make_pdf_page()])
        figure, buffer = self._create_figure() if self._preview else self.figure, BytesIO()
        with use_theme_style(self._theme):
            if format in ("tex", "pgf"):
                figure.set_dpi(72)
                return to_pgf(figure, self._theme.scale).encode()
            if format == "png":  # matplotlib truncates the size in pixels, so choose the dpi that rounds the width
                figure_dpi = (max(1, round(self.size[0] / 72 * dpi)) + 0.01) / figure.get_figwidth()
                figure.savefig(buffer, format="png", dpi=figure_dpi, pil_kwargs={"dpi": (dpi, dpi)})
                return buffer.getvalue()
            figure.savefig(buffer, format="svg", metadata={"Date": None})
        family, *fallbacks = self._theme.font.families
        size = 'width="{:.3f}pt" height="{:.3f}pt"'.format(*self.size)
        document = _SVG_SIZE_PATTERN.sub(size, buffer.getvalue().decode(), count=1)
        return document.replace(f"font-family: '{family}'", f"font-family: '{family}', {', '.join(fallbacks)}").encode()


@cache
def _register_font(font: Font) -> list[str]:
    """Make `font` known to matplotlib, and return its family, followed by the fallback for missing glyphs."""
    if font not in FONTS.values():
        for path in {font.regular, font.bold}:
            font_manager.fontManager.addfont(get_font_directory() / path)
    return list(dict.fromkeys([font.families[0], SANS.families[0]]))


@contextmanager
def use_theme_style(theme: Theme) -> Iterator[None]:
    """Apply `theme` in place of the user's matplotlib settings, and disable mathtext parsing."""
    settings = {
        "font.family": _register_font(theme.font),
        "font.size": ROW_FONT_SIZE,
        "text.parse_math": False,
        "text.hinting": "no_hinting",
        "text.color": theme.foreground,
        "figure.facecolor": "none" if theme.transparent else theme.background,
        "axes.facecolor": "none" if theme.transparent else theme.background,
        "axes.edgecolor": theme.muted,
        "axes.labelcolor": theme.muted,
        "axes.labelsize": SMALL_FONT_SIZE,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "xtick.color": theme.muted,
        "xtick.labelsize": SMALL_FONT_SIZE,
        "ytick.color": theme.foreground,
        "ytick.major.size": 0,
        "ytick.major.pad": ROW_LABEL_PADDING,
        "legend.frameon": False,
        "legend.fontsize": SMALL_FONT_SIZE,
        "svg.fonttype": "none",
        "svg.hashsalt": "hexq",
        "pdf.fonttype": 42,  # as in `painter.to_pdf`, which embeds the fonts that the text is encoded for
    }
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class PlotFrame(NamedTuple):
    """The page of a plot with one set of axes, in scene units. `headings` holds the title and the subtitle."""

    title: str
    headings: Canvas
    page_box: Box
    axes_box: Box
    row_labels: list[str]


def compute_plot_frame(
    theme: Theme,
    title: str,
    subtitle: str,
    size: complex,
    rows: Sequence[str] = (),
    left: float = 0,
    right: float = 0,
    bottom: float = 0,
) -> PlotFrame:
    """Lay out the page of a plot.

    `size` is the size of the axes, and `left`, `right` and `bottom` are additional margins, all in scene units.
    `rows` are the tick labels of the y axis, from top to bottom. If `theme.max_width` is finite, the axes take the
    remaining width, but at least `MIN_AXES_WIDTH`, and the labels wrap.
    """
    row_labels = [escape_control_characters(name) for name in rows]
    if theme.max_width < inf:
        row_labels = [wrap_text(name, theme.font, ROW_FONT_SIZE, 0.4 * theme.max_width - 10) for name in row_labels]
    label_sizes = [measure_text(name, theme.font, ROW_FONT_SIZE) for name in row_labels]
    left += max((label_size.real + 10 for label_size in label_sizes), default=0)
    if theme.max_width < inf:
        label_height = max((label_size.imag + 2 for label_size in label_sizes), default=0)
        size = complex(max(theme.max_width - left - right, MIN_AXES_WIDTH), max(size.imag, label_height * len(rows)))
    margin, width, headings = theme.margin, left + size.real + right, Canvas(theme)

    def add_heading(top: float, text: str, font_size: float, colour: str, bold: bool) -> float:
        lines = wrap_text(escape_control_characters(text), theme.font, font_size, width, bold)
        anchor = complex(margin, top + measure_text(lines, theme.font, font_size).imag / 2)
        return headings.add_text(anchor, lines, font_size, colour, bold=bold, align="left").bottom

    top = max(margin, 6)
    if theme.titles:
        top = add_heading(margin, title, get_title_font_size(theme), theme.foreground, True) + 5
        top = add_heading(top, subtitle, 10, theme.muted, False) + 14
    axes_box = Box(margin + left, top, margin + left + size.real, top + size.imag)
    page_box = Box(0, 0, width + 2 * margin, axes_box.bottom + bottom + margin)
    return PlotFrame(title, headings, page_box, axes_box, row_labels)


def create_axes(frame: PlotFrame) -> tuple[Figure, Axes]:
    """Create the figure of `frame`, with its headings and empty axes. Call it inside `use_theme_style`."""
    _, _, width, height = frame.page_box
    figure, box = Figure((width / 72, height / 72)), frame.axes_box
    for text in frame.headings.shapes:
        x, y, weight = text.box.left / width, 1 - (text.box.top + 2) / height, "bold" if text.bold else "normal"
        figure.text(x, y, text.label, size=text.font_size, color=text.colour, weight=weight, va="top")
    bounds = box.left / width, 1 - box.bottom / height, box.size.real / width, box.size.imag / height
    return figure, figure.add_axes(bounds)
