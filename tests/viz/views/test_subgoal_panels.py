"""The panels and the table of a subgoal comparison."""

from functools import cache

import pytest

import hexq_graph as hq
import hexq_viz as viz
from support.svg_document import SvgDocument


@cache
def compare_built_in(name):
    return hq.compare_subgoals(hq.domains.BUILT_IN[name]())


def list_markers(diagram, method):
    return [shape for shape in diagram.canvas.shapes if shape.tag.id.startswith(f"{method}-subgoal-")]


@pytest.mark.parametrize("name", ["four_rooms", "key_and_door", "hanoi"])
@pytest.mark.parametrize(
    ("view", "width", "font_size"), [("panels", 6.9, 8), ("panels", 3.3, 7), ("panels", 2, 7), ("table", 6.9, 8)]
)
def test_view_fits_width(name, view, width, font_size):
    diagram = viz.draw(compare_built_in(name), view, width=f"{width}in", font_size=font_size)
    assert diagram.size[0] == pytest.approx(72 * width, abs=0.01)
    assert diagram.min_font_size >= font_size - 1e-6
    assert SvgDocument(diagram).find_layout_violations() == []


def test_panels_are_in_one_row_at_page_width():
    diagram = viz.draw(compare_built_in("four_rooms"), width="6.9in", font_size=8)
    hexq, betweenness = (
        {shape.tag.tooltip: shape.centre for shape in list_markers(diagram, method) if "used" in shape.tag.classes}
        for method in ("hexq", "betweenness")
    )
    offsets = [betweenness[state] - centre for state, centre in hexq.items()]
    assert offsets == pytest.approx([offsets[0].real] * 8)


@pytest.mark.parametrize("name", ["four_rooms", "key_and_door", "hanoi"])
def test_markers_account_for_every_subgoal(name):
    comparison = compare_built_in(name)
    diagram = viz.draw(comparison)
    for method in comparison.results:
        marker_counts = [int(shape.label or 1) for shape in list_markers(diagram, method)]
        assert sum(marker_counts) == len(comparison.get_subgoals(method))


def test_large_graph_without_map_has_distinct_marker_positions(monkeypatch):
    monkeypatch.setattr("hexq_viz.views.subgoals._MAX_NEATO_NODES", 10)
    diagram = viz.draw(compare_built_in("hanoi"), width="6.9in", font_size=8)
    assert len({shape.centre for shape in list_markers(diagram, "hexq")}) == 3**4
