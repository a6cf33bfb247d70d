import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq


def make_graph(**goal):
    graph = nx.MultiDiGraph()
    graph.add_node("goal", **goal)
    graph.add_edge("a", "b", action="walk", reward=-3)
    graph.add_edge("a", "b", action="jump", reward=-1, probability=0.5)
    graph.add_edge("a", "a", action="jump", reward=-1, probability=0.5)
    graph.add_edge("b", "goal", action="walk", reward=10)
    return graph


def compute_values(graph):
    return hq.decompose(hq.from_networkx(graph)).values().tolist()


def test_terminal_nodes_terminal_edges_absorbing_states_and_dead_ends():
    assert compute_values(make_graph(done=True)) == pytest.approx([8, 10])
    by_edge, by_loop = make_graph(), make_graph()
    by_edge.edges["b", "goal", 0]["done"] = True
    by_loop.add_edge("goal", "goal", action="walk", reward=0)
    assert compute_values(by_edge) == pytest.approx([8, 10])
    assert compute_values(by_loop) == pytest.approx([0, 8, 10])
    assert compute_values(make_graph(done=False)) == [-np.inf] * 3


def test_variables_come_from_attributes_or_tuples():
    graph = make_graph(done=True)
    nx.set_node_attributes(graph, {"a": {"x": 0, "y": "low"}, "b": {"x": 1, "y": "high"}})
    mdp = hq.from_networkx(graph, {"y": ["high", "low"], "x": range(2)}, start=["a"])
    assert (mdp.variables["y"], list(mdp.starts)) == (("high", "low"), [{"y": "low", "x": 0}])
    tuples = nx.relabel_nodes(make_graph(done=True), {"a": (1, 5), "b": (0, 5)})
    assert hq.from_networkx(tuples).variables == {"x0": (0, 1), "x1": (5,)}


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        ({"reward": 1}, "edge 'b' -> 'a': it has no 'action'"),
        ({"action": "jump", "cost": 1}, "no 'reward'"),
        ({"action": "jump", "reward": "1"}, "must be numbers"),
        ({"action": "jump", "reward": -1, "done": "false"}, "not True or False"),
        ({"action": "walk", "reward": -1}, r"state \(state=b\), action 'walk': .* sum to 2"),
    ],
)
def test_invalid_edge_error_names_edge(edge, message):
    graph = make_graph(done=True)
    graph.add_edge("b", "a", **edge)
    with pytest.raises(hq.ModelError, match=message):
        hq.from_networkx(graph)


def test_invalid_graph_is_rejected():
    for graph, options, message in [
        (make_graph(), {}, "no edge leaves 'goal'"),
        (nx.Graph(make_graph()), {}, "DiGraph"),
        (nx.DiGraph(), {}, "no edges"),
        (make_graph(done=True), {"variables": ["x", "y"]}, "node 'a' is not a tuple"),
        (make_graph(done=True), {"start": ["c"]}, "unknown start node"),
    ]:
        with pytest.raises(hq.ModelError, match=message):
            hq.from_networkx(graph, **options)
