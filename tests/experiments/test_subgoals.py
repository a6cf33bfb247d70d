"""`compare_subgoals`, against graphs whose subgoals are known."""

import pickle
from functools import cache

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.experiments.subgoals import methods
from hexq_graph.experiments.subgoals.state_graph import StateGraph

METHODS = ["hexq", "betweenness", "louvain", "eigenoptions"]
DOORWAYS = {(3, 6), (6, 2), (7, 9), (10, 6)}
DOORWAY_NEIGHBOURS = {(3, 5), (3, 7), (5, 2), (7, 2), (6, 9), (8, 9), (10, 5), (10, 7)}


@cache
def compare_four_rooms(slip=0.0):
    return hq.compare_subgoals(hq.domains.four_rooms(slip=slip))


def build_walk_graph(graph):
    """Return the state graph of a walk on `graph`, whose nodes are 0, 1, ... An action names the next node."""

    def step(state, action):
        return hq.Outcome({"node": action}, -1) if graph.has_edge(state["node"], action) else []

    return StateGraph(hq.MDP({"node": range(len(graph))}, range(len(graph)), step, discount=0.9))


def get_cells(graph, nodes):
    return {tuple(np.add(graph.mdp.hints.get_cell(graph.states[node]), 1).tolist()) for node in nodes}


def run_option(mdp, option, state):
    """Return the states that `option` visits in a deterministic model, after `state`."""
    states = []
    while not option.is_terminal(state):
        [outcome] = mdp.outcomes(state, option.select_action(state))
        states.append(state := state | outcome.changes)
        assert len(states) < 200
        if outcome.done:
            break
    return states


@pytest.mark.parametrize("slip", [0.0, 0.2])
def test_first_hexq_options_and_betweenness_peaks_are_the_cells_beside_doorways(slip):
    comparison = compare_four_rooms(slip)
    assert comparison.option_count == 8
    for method in ("hexq", "betweenness"):
        nodes = [node for option in comparison.get_options(method) for node in option.subgoal_nodes]
        assert get_cells(comparison.graph, nodes) == DOORWAY_NEIGHBOURS


def test_louvain_cuts_four_rooms_at_doorways():
    comparison = compare_four_rooms()
    cells = get_cells(comparison.graph, comparison.results["louvain"].subgoal_nodes)
    assert len(cells) == 8
    assert DOORWAYS < cells < DOORWAYS | DOORWAY_NEIGHBOURS


def test_barbell_has_one_peak_and_one_boundary():
    assert methods.find_betweenness_subgoals(build_walk_graph(nx.barbell_graph(5, 1))).subgoal_nodes == [5]
    assert methods.find_louvain_subgoals(build_walk_graph(nx.barbell_graph(5, 0)), 2, 0).subgoal_nodes == [4, 5]


def test_betweenness_equals_that_of_networkx():
    graph = build_walk_graph(nx.gnp_random_graph(30, 0.1, seed=0, directed=True))
    expected = list(nx.betweenness_centrality(graph.directed).values())
    assert methods.find_betweenness_subgoals(graph).node_values == pytest.approx(expected, abs=1e-12)


def test_cycle_has_no_betweenness_peak():
    assert methods.find_betweenness_subgoals(build_walk_graph(nx.cycle_graph(9))).options == []


@pytest.mark.parametrize("max_dense_size", [1000, 0])
def test_eigenoptions_of_path_follow_cosine_to_its_ends(monkeypatch, max_dense_size):
    monkeypatch.setattr(methods, "_MAX_DENSE_SIZE", max_dense_size)
    graph = build_walk_graph(nx.path_graph(12))
    result = methods.find_eigenoption_subgoals(graph, 2)
    assert result.node_values / result.node_values[0] == pytest.approx(np.cos(np.pi * np.arange(12) / 11))
    assert [run_option(graph.mdp, option, {"node": 5})[-1]["node"] for option in result.options] == [0, 11]


def test_eigenoptions_cover_every_component():
    graph = build_walk_graph(nx.disjoint_union(nx.path_graph(5), nx.path_graph(5)))
    assert sorted(methods.find_eigenoption_subgoals(graph, 4).subgoal_nodes) == [0, 4, 5, 9]


@pytest.mark.parametrize("method", ["hexq", "betweenness"])
def test_options_take_shortest_paths_to_subgoals(method):
    comparison = compare_four_rooms()
    graph = comparison.graph
    for option in comparison.get_options(method):
        [target] = option.subgoal_nodes
        for state in filter(option.can_initiate, graph.states):
            path = run_option(graph.mdp, option, state)
            assert path[-1] == graph.states[target]
            assert len(path) == nx.shortest_path_length(graph.directed, graph.find_node(state), target)


def test_louvain_options_join_each_pair_of_adjacent_communities():
    comparison = compare_four_rooms()
    graph, labels = comparison.graph, comparison.results["louvain"].node_values
    pairs = [
        {
            (labels[graph.find_node(state)], labels[graph.find_node(run_option(graph.mdp, option, state)[-1])])
            for state in filter(option.can_initiate, graph.states)
        }
        for option in comparison.get_options("louvain")
    ]
    assert [len(pair) for pair in pairs] == [1] * 8
    assert nx.is_isomorphic(nx.DiGraph(list(set.union(*pairs))), nx.cycle_graph(4).to_directed())


def test_taxi_exits_count_once_per_context():
    graph = StateGraph(mdp := hq.domains.taxi())
    result = methods.find_exit_subgoals(graph, hq.decompose(mdp).levels[0])
    assert len(result.options) == 4 * 5 * 4
    assert {graph.states[node]["taxi"] for node in result.subgoal_nodes} == {0, 4, 20, 23}


def test_overlap_counts_subgoals_within_distance():
    comparison = compare_four_rooms()
    assert [comparison.count_overlap("betweenness", "louvain", distance) for distance in (0, 1)] == [4, 8]
    assert comparison.format_table()[1][1][:6] == ["betweenness", "8", "8", "8 (8)", "", "4 (8)"]


def test_trials_use_equal_option_counts():
    comparison = hq.compare_subgoals(hq.domains.rooms(size=3), option_count=1)
    assert [len(comparison.get_options(method)) for method in METHODS] == [1] * 4
    arguments = {"trials": 2, "episodes": 3, "jobs": 1}
    trials = comparison.run_trials(**arguments)
    assert list(trials.scores) == [*METHODS, "no options"]
    options = pickle.loads(pickle.dumps(comparison.get_options("hexq")))
    expected = hq.run_trials(comparison.graph.mdp, "smdp-q-learning", options=options, **arguments)
    assert trials.table("hexq").tolist() == expected.table("smdp-q-learning").tolist()


def test_method_without_options_is_omitted_from_trials():
    comparison = hq.compare_subgoals(hq.domains.noisy_hanoi(3))
    assert comparison.get_options("hexq") == []
    assert list(comparison.run_trials(trials=1, episodes=1, jobs=1).scores) == [*METHODS[1:], "no options"]


def test_graph_without_edges_has_no_options():
    mdp = hq.MDP({"a": [0, 1], "b": [0, 1]}, ["stop"], lambda state, action: hq.Outcome({}, done=True))
    comparison = hq.compare_subgoals(mdp)
    assert comparison.option_count == 0
    assert comparison.count_overlap("hexq", "louvain", 1) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"option_count": 9}, "option_count=9 exceeds .* betweenness 8"),
        ({"option_count": 0}, "option_count must be an integer >= 1"),
        ({"level": 2}, "level=2 is the top level"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.compare_subgoals(hq.domains.four_rooms(), **arguments)


def test_large_model_is_refused():
    with pytest.raises(hq.LimitError, match="more than 10,000 reachable states"):
        hq.compare_subgoals(hq.domains.hanoi(20))
