"""Independent renderers for picture files (pdfLaTeX, Poppler and librsvg), and an image comparison."""

import subprocess
from io import BytesIO
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy import ndimage

from hexq_viz.backends.tikz import TIKZ_PREAMBLE

DPI = 100


class PdfText(NamedTuple):
    """The size of a page and its words, each as (text, left, top, right, bottom), in points."""

    size: tuple[float, float]
    words: list[tuple[str, float, float, float, float]]


def run_program(*command, data=b"", directory=None):
    result = subprocess.run(command, input=data, capture_output=True, cwd=directory, timeout=300, check=False)
    assert result.returncode == 0, (result.stdout + result.stderr)[-2000:].decode(errors="replace")
    return result.stdout


def compile_pictures(sources, directory, *, preamble=TIKZ_PREAMBLE, hide_text=False):
    """Return a PDF with one page for each TeX source, of the size of its picture. Hidden text is still extractable."""
    pages = ""
    for index, source in enumerate(sources):
        (directory / f"picture{index}.tex").write_bytes(source)
        content = r"\pdfliteral page{3 Tr}" * hide_text + rf"\input{{picture{index}}}\unskip"
        pages += rf"\setbox0\hbox{{{content}}}\pdfpagewidth\wd0 \pdfpageheight\ht0 \shipout\box0" + "\n"
    document = rf"\documentclass{{article}}{preamble}\hoffset-1in\voffset-1in\begin{{document}}{pages}\end{{document}}"
    (directory / "main.tex").write_text(document)
    run_program("pdflatex", "-halt-on-error", "-no-shell-escape", "main.tex", directory=directory)
    return (directory / "main.pdf").read_bytes()


def extract_pdf_text(pdf):
    """Return a `PdfText` for each page."""
    output = run_program("pdftotext", "-bbox", "-", "-", data=pdf)
    root = ElementTree.fromstring(bytes(byte for byte in output if byte >= 32))
    return [
        PdfText(
            (float(page.get("width")), float(page.get("height"))),
            [(word.text or "", *(float(word.get(key)) for key in ("xMin", "yMin", "xMax", "yMax"))) for word in page],
        )
        for page in root.iterfind(".//{*}page")
    ]


def rasterize_pdf(pdf, page_index=0):
    page = str(page_index + 1)
    options = ["-png", "-singlefile", "-r", str(DPI), "-f", page, "-l", page]
    return Image.open(BytesIO(run_program("pdftocairo", *options, "-", "-", data=pdf)))


def rasterize_svg(svg):
    return Image.open(BytesIO(run_program("rsvg-convert", "-d", str(DPI), "-p", str(DPI), data=svg)))


def measure_mismatch(first, second):
    """Return the fraction of the edge pixels of either image whose luma occurs nowhere within 2 pixels in the other.

    Poppler widens a hairline to one pixel, so a pixel may be 4 times as dark as its counterpart.
    """
    assert np.allclose(first.size, second.size, atol=1.01)
    width, height = np.minimum(first.size, second.size) - 1
    lumas = [np.asarray(image.convert("L"), int)[:height, :width] for image in (first, second)]
    mismatch_count = edge_count = 0
    for luma, other in (lumas, lumas[::-1]):
        low, high = ndimage.minimum_filter(other, 5), ndimage.maximum_filter(other, 5)
        mismatch_count += np.count_nonzero((255 - luma > 4 * (255 - low) + 40) | (luma > high + 70))
        edge_count += np.count_nonzero(high - low > 20)
    return mismatch_count / edge_count
