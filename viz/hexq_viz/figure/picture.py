"""`Picture`, the base class of everything that `draw` returns, and `Diagram`."""

import os
import re
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from html import escape
from io import BytesIO
from math import inf, sqrt
from pathlib import Path
from typing import Any, NamedTuple

lazy import graphviz
lazy from PIL import Image

from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_bytes
from hexq_graph.utils.validation import check_choice, check_limit
from hexq_viz.backends.graph_files import GRAPH_FORMATS, serialize_graph
from hexq_viz.backends.svg import to_svg
from hexq_viz.scene.canvas import Canvas
from hexq_viz.scene.geometry import Box
lazy from hexq_graph.hierarchy.graphs import Graph
lazy from hexq_viz.backends.dot import to_graphviz
lazy from hexq_viz.backends.graphviz import render_dot
lazy from hexq_viz.backends.painter import PdfPage, encode_png, make_pdf_page, to_image, to_pdf
lazy from hexq_viz.backends.tikz import to_tikz

type GraphSource = Callable[[], Graph] | None
"""Returns the networkx graph of a diagram. It is called only for GraphML or JSON output."""

IMAGE_FORMATS = ("svg", "pdf", "png", "tex")
DIAGRAM_FORMATS = (*IMAGE_FORMATS, "dot")
MAX_PIXELS, MAX_SIDE_PIXELS = 250_000_000, 32_000
_MAX_NOTEBOOK_WIDTH = 525  # in points: 700 pixels, the width of an output in a small window
_SVG_SIZE_PATTERN = re.compile(r'width="[^"]*"\s+height="[^"]*"')


class Picture(ABC):
    """A diagram, a plot or an animation. It can be saved, and it displays itself in a notebook.

    Attributes
    ----------
    title : str
        The title, even if it is not drawn.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> import hexq_viz as viz
    >>> picture = viz.draw(hq.domains.taxi())
    >>> picture.formats
    ('svg', 'pdf', 'png', 'tex', 'dot')
    >>> picture.svg().startswith("<svg")
    True
    """

    title: str
    default_dpi = 150
    default_pixels = 16_000_000

    @property
    @abstractmethod
    def formats(self) -> tuple[str, ...]:
        """The supported file suffixes."""

    @property
    @abstractmethod
    def size(self) -> tuple[float, float]:
        """The width and height in points."""

    @property
    def min_font_size(self) -> float:
        """The size of the smallest text in points, or infinity if it is unknown or there is no text."""
        return inf

    @abstractmethod
    def _render_format(self, format: str, dpi: float) -> bytes: ...

    def render(self, format: str, dpi: float | None = None) -> bytes:
        """Return the contents of a file.

        Parameters
        ----------
        format
            One of `formats`.
        dpi
            The resolution of a PNG or GIF. The default for a PNG is 150, reduced if the image would exceed
            16 megapixels.
        """
        return self.prepare_output(format, dpi)()

    def prepare_output(self, format: str, dpi: float | None = None) -> Callable[[], bytes]:
        """Do the part of `render` that is not thread-safe, and return a function that does the rest.

        :meta private:
        """
        check_choice("format for this picture", format, self.formats)
        width, height = (side / 72 for side in self.size)
        if dpi is None:
            dpi = self._limit_dpi(self.default_dpi, self.default_pixels)
        elif not 1 <= dpi < inf:
            raise ModelError(f"dpi must be a finite number >= 1, not {dpi!r}")
        elif format in ("png", "gif"):
            check_limit(width * height * dpi**2, MAX_PIXELS, "pixels in this picture", "lower the dpi")
            check_limit(max(width, height) * dpi, MAX_SIDE_PIXELS, "pixels along one side", "lower the dpi")
        return self._prepare_format(format, dpi)

    def _prepare_format(self, format: str, dpi: float) -> Callable[[], bytes]:
        data = self._render_format(format, dpi)
        return lambda: data

    def save(self, path: str | os.PathLike[str], dpi: float | None = None) -> Path:
        """Write the format given by the suffix of `path`, and return the path. See `render` for `dpi`."""
        return write_bytes(path, self.render(Path(path).suffix.lower().removeprefix("."), dpi))

    def svg(self) -> str:
        """Return an ``<svg>`` element for embedding in HTML."""
        document = self.render("svg").decode()
        return document[document.index("<svg") :]

    def _limit_dpi(self, dpi: float, max_pixels: int) -> float:
        width, height = (side / 72 for side in self.size)
        return min(dpi, sqrt(max_pixels / (width * height)), MAX_SIDE_PIXELS / max(width, height))

    def _repr_mimebundle_(self, include: Collection[str] | None = None, exclude: Collection[str] | None = None) -> Any:
        """Return an SVG or an animation, and a PNG for untrusted notebooks and for conversion to PDF."""
        dpi = self._limit_dpi(96, 1_500_000)
        if "gif" in self.formats:
            gif, first_frame = self.render("gif", dpi), BytesIO()
            Image.open(BytesIO(gif)).save(first_frame, "png")
            source = f"data:image/gif;base64,{b64encode(gif).decode()}"  # in HTML, because nbconvert drops image/gif
            renderers: dict[str, Callable[[], str]] = {
                "text/html": lambda: f'<img src="{source}" alt="{escape(self.title)}" style="max-width:100%">',
                "image/png": lambda: b64encode(first_frame.getvalue()).decode(),
            }
        else:
            renderers = {
                "image/svg+xml": self._render_notebook_svg,
                "image/png": lambda: b64encode(self.render("png", dpi)).decode(),
            }
        return {
            mime_type: render()
            for mime_type, render in renderers.items()
            if (not include or mime_type in include) and mime_type not in (exclude or ())
        }

    def _render_notebook_svg(self) -> str:
        """Return the SVG. A wide one takes the width of its container, because Jupyter does not shrink an SVG."""
        if (width := self.size[0]) <= _MAX_NOTEBOOK_WIDTH:
            return self.svg()
        return _SVG_SIZE_PATTERN.sub(f'width="100%" style="max-width:{width:.0f}pt"', self.svg(), count=1)

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()}: {self.title}>"


class DiagramParts(NamedTuple):
    """The contents of a diagram before they are framed, for pages that arrange them differently."""

    body: Canvas
    subtitle: str
    legend: Sequence[Canvas]
    notes: Sequence[str]


class Diagram(Picture):
    """A picture that is stored as a scene. `draw` creates it.

    Attributes
    ----------
    canvas : Canvas
        The backend-neutral scene, including the title, legend and notes.
    page_box : Box
        The area of `canvas` that is rendered.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> import hexq_viz as viz
    >>> diagram = viz.draw(hq.decompose(hq.domains.taxi()))
    >>> diagram.graphviz.node("sub-1-0", fillcolor="gold")
    >>> 'fill="gold"' in diagram.svg()
    True
    """

    def __init__(
        self,
        title: str,
        canvas: Canvas,
        page_box: Box,
        get_graph: GraphSource = None,
        parts: DiagramParts | None = None,
    ) -> None:
        self.parts = parts or DiagramParts(canvas, "", (), ())
        self.title, self.canvas, self.page_box, self._get_graph = title, canvas, page_box, get_graph

    @cached_property
    def graphviz(self) -> graphviz.Digraph:
        """The scene as a graph with fixed positions, created on first access. Changes to it apply to later output."""
        return to_graphviz(self.canvas, self.page_box)

    @property
    def formats(self) -> tuple[str, ...]:
        """The supported file suffixes. They include GraphML and JSON if the diagram shows a networkx graph."""
        return DIAGRAM_FORMATS + GRAPH_FORMATS if self._get_graph else DIAGRAM_FORMATS

    @property
    def size(self) -> tuple[float, float]:
        """The width and height in points."""
        size = self.page_box.size * self.canvas.theme.scale
        return size.real, size.imag

    @property
    def min_font_size(self) -> float:
        """The size of the smallest text in points, or infinity if there is no text."""
        sizes = (shape.font_size for shape in self.canvas.shapes if shape.label.strip())
        return min(sizes, default=inf) * self.canvas.theme.scale

    def make_pdf_page(self) -> PdfPage:
        """Return the scene as a page for `painter.to_pdf`."""
        return make_pdf_page(self.canvas, self.page_box)

    def _prepare_format(self, format: str, dpi: float) -> Callable[[], bytes]:
        if format == "png" and not self._is_graphviz_edited():
            return partial(encode_png, to_image(self.canvas, self.page_box, dpi), dpi, self.canvas.theme.transparent)
        return super()._prepare_format(format, dpi)

    def _render_format(self, format: str, dpi: float) -> bytes:
        if format in IMAGE_FORMATS and self._is_graphviz_edited():
            if format == "tex":
                raise ModelError("cannot write 'tex' after changes to diagram.graphviz; edit the TikZ file instead")
            return render_dot(
                self.graphviz.source, format, dpi=dpi * self.canvas.theme.scale if format == "png" else None
            )
        match format:
            case "svg":
                return to_svg(self.canvas, self.page_box).encode()
            case "pdf":
                return to_pdf([self.make_pdf_page()])
            case "tex":
                return to_tikz(self.canvas, self.page_box).encode()
            case "dot":
                return str(self.graphviz.source).encode()
        assert self._get_graph is not None
        return serialize_graph(self._get_graph(), format)

    def _is_graphviz_edited(self) -> bool:
        return "graphviz" in vars(self) and self.graphviz.source != to_graphviz(self.canvas, self.page_box).source
