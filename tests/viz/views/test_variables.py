"""The view "variables": the flat graph, coloured by each variable."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.scene.geometry import iter_curve_points
from hexq_viz.views.variables import MAX_STATES
from support.flat_models import build_clusters, build_random_graph, flatten_model


def get_nodes(picture):
    return [shape for shape in picture.canvas.shapes if shape.tag.classes == "state"]


def test_cluster_has_one_colour_and_shows_its_original_names():
    nodes = get_nodes(viz.draw(hq.discover_variables(build_clusters(4, 20)), "variables", variable="block"))
    assert sorted(int(node.label) for node in nodes) == list(range(80))
    assert len({(int(node.label) // 20, node.fill) for node in nodes}) == len({node.fill for node in nodes}) == 4


def test_four_rooms_are_drawn_on_their_grid():
    factored = hq.discover_variables(flatten_model(hq.domains.four_rooms()))
    nodes = get_nodes(viz.draw(factored, "variables", variable="room"))
    cells = [factored.hints.get_cell(factored.encode_state({"state": int(node.label)})) for node in nodes]
    points, expected = np.array([node.centre for node in nodes]), np.array(cells) @ [1j, 1]
    assert (points[1:] - points[0]) / (expected[1:] - expected[0]) == pytest.approx(np.ptp(points.real) / 10)


@pytest.mark.parametrize("build_model", [hq.domains.taxi, hq.domains.hanoi, lambda: build_random_graph(200)])
def test_nodes_fit_the_width_without_overlap(build_model):
    factored = hq.discover_variables(flatten_model(build_model()))
    picture = viz.draw(factored, "variables", variable=factored.space.names[0], width="3.3in", font_size=7)
    nodes = get_nodes(picture)
    assert len(nodes) == factored.states.count
    assert pdist([(node.centre.real, node.centre.imag) for node in nodes]).min() >= nodes[0].size.real


def test_large_model_is_truncated():
    assert len(get_nodes(viz.draw(hq.domains.hanoi(12), "variables", variable="disc2"))) == MAX_STATES


def test_unknown_variable_is_refused():
    with pytest.raises(hq.ModelError, match="unknown variable 'room'"):
        viz.draw(hq.domains.taxi(), "variables", variable="room")


@pytest.mark.parametrize("is_cyclic", [False, True])
def test_chain_of_chains_is_compact_and_no_edge_passes_behind_a_node(is_cyclic):
    def step(state, action):
        if action == "next" and state["aisle"] == 5 * (state["stage"] % 2):
            return hq.Outcome({"stage": (state["stage"] + 1) % 6 if is_cyclic else min(state["stage"] + 1, 5)})
        return hq.Outcome({"aisle": min(max(state["aisle"] + {"left": -1, "right": 1, "next": 0}[action], 0), 5)})

    mdp = hq.MDP({"aisle": range(6), "stage": range(6)}, ["left", "right", "next"], step, discount=0.9)
    picture = viz.draw(mdp, "variables", variable="stage", legend=False)
    nodes = get_nodes(picture)
    centres = np.array([node.centre for node in nodes])
    assert 1 / 3 < np.ptp(centres.real) / np.ptp(centres.imag) < 3
    for line in picture.canvas.lines:
        distances = abs(np.array(list(iter_curve_points(line.curve, 1)))[:, None] - centres).min(axis=0)
        assert (distances < nodes[0].size.real / 2).sum() == 2
