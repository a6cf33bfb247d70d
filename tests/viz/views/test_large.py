"""Pictures of large models have a bounded file size, and are summarised beyond the layout limits."""

import pytest

import hexq_graph as hq
import hexq_viz as viz
from support.svg_document import SvgDocument

pytestmark = pytest.mark.slow


def test_level_of_2500_states_is_drawn_in_full(capfd):
    picture = viz.draw(hq.decompose(hq.domains.taxi(50)).levels[0])
    assert len(SvgDocument(picture).get_ids("state")) == 2500
    assert len(picture.render("svg")) < 5e6
    assert capfd.readouterr() == ("", "")


def test_hierarchy_of_fifty_levels_is_drawn_in_full():
    h = hq.decompose(hq.domains.hanoi(50))
    document = SvgDocument(viz.draw(h))
    assert len(document.get_ids("level")) == 51
    assert len(document.get_ids("sub-mdp")) == sum(len(level.sub_mdps) for level in h.levels)
    assert len(viz.draw(h).render("svg")) < 5e6
    assert len(SvgDocument(viz.draw(h.mdp)).get_ids("piece")) == 50
    assert max(map(len, SvgDocument(viz.draw(h.levels[48])).get_texts())) < 80
    assert SvgDocument(viz.draw(h, "storage")).contains_text("logarithmic")


def build_ring_level(size, strides):
    def step(state, stride):
        return hq.Outcome({"x": (state["x"] * stride + 1) % size}, -1, done=state["x"] == 0 and state["y"] == 0)

    return hq.decompose(hq.MDP({"x": range(size), "y": [0, 1]}, strides, step)).levels[0]


@pytest.mark.parametrize(("size", "strides"), [(10_000, [1]), (997, [1, 2, 3, 5, 7]), (101, range(1, 100))])
def test_level_beyond_layout_limits_is_summarised_by_region(size, strides):
    level = build_ring_level(size, strides)
    for picture in (viz.draw(level), viz.draw(level, "regions"), viz.draw(level.regions[0]), viz.draw(level.trace[0])):
        document = SvgDocument(picture)
        assert document.contains_text("Summarised by region")
        assert document.get_ids("region") and not document.get_ids("state")


def test_long_chain_without_hints_is_drawn_in_full():
    picture = viz.draw(build_ring_level(150, [1]))
    assert len(SvgDocument(picture).get_ids("state")) == 150
    assert max(picture.size) < 2500


def test_long_dag_row_reports_the_omitted_count():
    document = SvgDocument(viz.draw(hq.decompose(hq.domains.taxi(6, stands=25))))
    assert document.get_texts("rest-1") == ["6 more"]
    assert document.contains_text("Summarised")
