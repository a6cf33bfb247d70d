"""Hierarchies and their graphs can be copied, pickled and written by networkx."""

import copy
import json
import math
import pickle
from io import BytesIO

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.hierarchy.plain_graph import to_plain_graph


def build_ambiguous_mdp():
    """States 1 and "1" are equal as text, and the third is a dead end whose name XML forbids."""

    def step(state, action):
        return {1: hq.Outcome({"x": "1"}, -1), "1": hq.Outcome({}, 5, done=True)}.get(state["x"], hq.Outcome({}, -1))

    return hq.MDP(variables={"x": [1, "1", "dead end\x00"]}, actions=["go"], step=step)


HIERARCHY_FACTORIES = {
    "built-in": lambda: hq.decompose(hq.domains.taxi()),
    "read": lambda: hq.decompose(hq.from_maze("S..\n.#.\n..G")),
    "learned": lambda: hq.learn(hq.domains.rooms(), steps=5_000, seed=0).hierarchy,
    "ambiguous": lambda: hq.decompose(build_ambiguous_mdp()),
}


@pytest.fixture(params=["built-in", "read", pytest.param("learned", marks=pytest.mark.slow), "ambiguous"])
def hierarchy(request):
    return HIERARCHY_FACTORIES[request.param]()


def list_graphs(hierarchy):
    parts = [part for level in hierarchy.levels for part in (level, level.regions[0], level.sub_mdps[0])]
    return [hierarchy.dag, *(part.graph for part in parts)]


def serialize_graph(graph):
    return json.dumps(nx.node_link_data(to_plain_graph(graph)), allow_nan=False)


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("is_displayed", [False, True])
def test_copied_hierarchy_has_the_same_values_and_graphs(hierarchy, is_displayed):
    if is_displayed:
        str(hierarchy)
        list_graphs(hierarchy)
        hierarchy.levels[0]._repr_mimebundle_()
    duplicates = [duplicate(hierarchy) for duplicate in (copy.copy, copy.deepcopy, copy_by_pickle)]
    expected = list(map(serialize_graph, list_graphs(hierarchy)))
    for duplicate in duplicates:
        np.testing.assert_array_equal(duplicate.values(), hierarchy.values())
        assert list(map(serialize_graph, list_graphs(duplicate))) == expected
    for duplicate in duplicates[1:]:
        assert all(sub_mdp.level.hierarchy is duplicate for _, sub_mdp in duplicate.dag.nodes("sub_mdp") if sub_mdp)


def test_graphs_can_be_reversed_copied_and_pickled(hierarchy):
    for graph in list_graphs(hierarchy):
        assert nx.utils.graphs_equal(graph.reverse().reverse(), graph)
        assert nx.utils.graphs_equal(copy.deepcopy(graph), graph)
        assert set(map(frozenset, graph.to_undirected().edges)) == set(map(frozenset, graph.edges))
        assert serialize_graph(copy_by_pickle(graph)) == serialize_graph(graph)


@pytest.mark.parametrize(("write", "read"), [(nx.write_graphml, nx.read_graphml), (nx.write_gexf, nx.read_gexf)])
def test_plain_graph_keeps_its_nodes_and_edges_in_a_file(hierarchy, write, read):
    for graph in list_graphs(hierarchy):
        file = BytesIO()
        write(to_plain_graph(graph), file)
        restored = read(BytesIO(file.getvalue()))
        assert (len(restored), restored.size()) == (len(graph), graph.size())


@pytest.mark.parametrize(("format", "expected"), [("portable", "omitted"), ("graphml", -math.inf), ("json", None)])
def test_minus_infinity_is_converted_for_the_format(format, expected):
    graph = hq.decompose(build_ambiguous_mdp()).levels[0].sub_mdps[0].graph
    assert [value for _, value in to_plain_graph(graph, format).nodes("value", "omitted")] == [4, 5, expected]
