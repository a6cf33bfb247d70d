"""A bar chart is the same as a scene and as a matplotlib figure."""

from io import BytesIO

import pytest
from PIL import Image

import hexq_graph as hq
import hexq_viz as viz
from support import rendering
from support.svg_document import SvgDocument, get_hierarchy


@pytest.fixture(params=["ranking", "storage", "timeline"])
def plot(request):
    if request.param == "timeline":  # its actions are rotated
        return viz.draw(hq.decompose(hq.domains.hanoi(5)).run())
    return viz.draw(get_hierarchy("taxi"), request.param)


def render_image(plot):
    return Image.open(BytesIO(plot.render("png", rendering.DPI)))


def test_figure_matches_the_scene(plot):
    size, image, texts = plot.size, render_image(plot), SvgDocument(plot).get_texts()
    assert plot.figure.axes
    assert plot.size == pytest.approx(size)
    assert sorted(SvgDocument(plot).get_texts()) == sorted(texts)
    assert rendering.measure_mismatch(render_image(plot), image) < 0.02


def test_change_to_the_figure_applies_to_later_output(plot):
    plot.figure.axes[0].set_xlabel("a new label")
    assert SvgDocument(plot).contains_text("a new label")


def test_writing_tex_does_not_change_later_output(plot):
    svg = plot.svg()
    assert b"pgfpicture" in plot.render("tex")
    assert plot.svg() == svg
