"""Writes a matplotlib figure as a ``pgfpicture`` in the font of the document. It needs no TeX installation."""

from cmath import rect
from io import StringIO
from math import radians
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pgf import RendererPgf
from matplotlib.figure import Figure

from hexq_viz.backends.tex import escape_tex


class _LiteralTextRenderer(RendererPgf):
    """Escapes all text, and measures it with FreeType. The base class passes it to LaTeX for both."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        return RendererBase.get_text_width_height_descent(self, s, prop, False)

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, ismath: Any = False, mtext: Any = None
    ) -> None:
        # Anchor the text on its aligned side, because its width in the document's font is unknown.
        alignment = mtext.get_horizontalalignment() if mtext else "left"
        fraction, side = {"left": (0, "left,"), "center": (0.5, ""), "right": (1, "right,")}[alignment]
        width = self.get_text_width_height_descent(s, prop, False)[0]
        anchor = complex(x, y) + rect(fraction * width, radians(angle))
        size, colour = prop.get_size_in_points(), ",".join(f"{channel:.3f}" for channel in gc.get_rgb()[:3])
        font = rf"\fontsize{{{size:g}}}{{{size:g}}}\selectfont" + r"\bfseries" * (prop.get_weight() in ("bold", 700))
        self.fh.write(
            rf"\pgftext[x={anchor.real:.2f}bp,y={anchor.imag:.2f}bp,{side}base,rotate={angle:g}]"
            rf"{{\color[rgb]{{{colour}}}{font}{{}}{escape_tex(s)}}}%" + "\n"
        )


def to_pgf(figure: Figure, scale: float) -> str:
    """Return `figure`, which must have 72 dots per inch, as a ``pgfpicture`` that is scaled by `scale`."""
    width, height = figure.get_size_inches() * scale
    body = StringIO()
    figure.draw(_LiteralTextRenderer(figure, body))  # type: ignore[no-untyped-call]
    lines = [
        r"% Preamble: \usepackage[T1]{fontenc} \usepackage{pgf}",
        r"\begingroup\makeatletter",
        r"\begin{pgfpicture}%",
        rf"\pgfpathrectangle{{\pgfpointorigin}}{{\pgfqpoint{{{width:.5f}in}}{{{height:.5f}in}}}}%",
        r"\pgfusepath{use as bounding box}%",
        rf"\pgflowlevel{{\pgftransformscale{{{scale:.5f}}}}}%",
        body.getvalue() + r"\end{pgfpicture}%",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"
