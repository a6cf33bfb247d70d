"""The same model gives the same hierarchy and values, in every source format."""

import itertools

import gymnasium
import networkx as nx
import numpy as np
import pytest
from gymnasium import spaces
from scipy.sparse import csr_array

import hexq_graph as hq

TAXI_FILE = (5, 5, 6, 5, "-1,0,4,20,23", 4, "0,4,20,23", "1-2,6-7,15-16,20-21,17-18,22-23", -1, -1, -10, -10, 20)


def iter_outcomes(mdp):
    """Yield each outcome, with states as tuples of values."""
    for state, action in itertools.product(mdp.states, mdp.actions):
        for changes, reward, probability, done in mdp.outcomes(state, action):
            yield tuple(state.values()), action, tuple((state | changes).values()), probability, reward, done


def index_states(mdp):
    return {state: index for index, state in enumerate(itertools.product(*mdp.variables.values()))}


def convert_via_table(mdp, path):
    hq.write_table(mdp, path / "model.tsv")
    return hq.read(path / "model.tsv")


def convert_via_graph(mdp, _):
    graph = nx.MultiDiGraph()
    for state, action, next_state, probability, reward, done in iter_outcomes(mdp):
        graph.add_edge(state, next_state, action=action, probability=probability, reward=reward, done=done)
    return hq.from_networkx(graph, mdp.variables, start=[tuple(state.values()) for state in mdp.starts])


def convert_via_arrays(mdp, _):
    state_index, terminal = index_states(mdp), mdp.space.size
    P, R = np.zeros((len(mdp.actions), terminal + 1, terminal + 1)), np.zeros((terminal + 1, len(mdp.actions)))
    P[:, terminal, terminal] = 1
    for state, action, next_state, probability, reward, done in iter_outcomes(mdp):
        P[mdp.actions.index(action), state_index[state], terminal if done else state_index[next_state]] += probability
        R[state_index[state], mdp.actions.index(action)] += probability * reward
    return hq.from_arrays([csr_array(matrix) for matrix in P], R, mdp.variables, mdp.actions, start=list(mdp.starts))


def convert_via_env(mdp, _):
    state_index, inner = index_states(mdp), hq.to_gymnasium(mdp)
    table = {}
    for state, action, next_state, *rest in iter_outcomes(mdp):
        rows = table.setdefault(state_index[state], {}).setdefault(mdp.actions.index(action), [])
        rows.append((rest[0], state_index[next_state], *rest[1:]))

    class Tabular(gymnasium.Env):
        observation_space, action_space = spaces.Discrete(mdp.space.size), inner.action_space
        P, initial_state_distrib = table, mdp.starts.to_mask() / mdp.starts.count

        def reset(self, *, seed=None, options=None):
            return np.ravel_multi_index(inner.reset(seed=seed)[0], mdp.space.shape), {}

        def step(self, action):
            codes, *rest = inner.step(action)
            return np.ravel_multi_index(codes, mdp.space.shape), *rest

    return hq.from_gymnasium(Tabular(), mdp.variables, mdp.actions)


def assert_same_hierarchy(mdp, other):
    original, converted = hq.decompose(mdp), hq.decompose(other)
    assert (converted.order, converted.storage, converted.optimality) == (
        original.order,
        original.storage,
        original.optimality,
    )
    for expected, actual in zip(original.levels, converted.levels):
        assert {pair.key for pair in actual.exits} == {pair.key for pair in expected.exits}
        assert (len(actual.regions), len(actual.entries)) == (len(expected.regions), len(expected.entries))
    np.testing.assert_allclose(converted.values(), original.values())


@pytest.mark.slow
@pytest.mark.parametrize("convert", [convert_via_table, convert_via_graph, convert_via_arrays, convert_via_env])
@pytest.mark.parametrize(
    "make_mdp", [lambda: hq.domains.taxi(slip=0.2), hq.domains.rooms, hq.domains.one_way_doors, hq.domains.noisy_hanoi]
)
def test_domain_hierarchy_is_independent_of_source(make_mdp, convert, tmp_path):
    assert_same_hierarchy(make_mdp(), convert(make_mdp(), tmp_path))


@pytest.mark.parametrize("convert", [convert_via_table, convert_via_graph, convert_via_env])
@pytest.mark.slow
def test_missing_states_are_preserved(convert, tmp_path):
    maze = hq.from_maze("S..#...\n...>...\n#.###.#\n...#...\n..##..G", tile=(3, 4))
    assert_same_hierarchy(maze, convert(maze, tmp_path))


def test_taxi_file_matches_built_in_domain(tmp_path):
    (tmp_path / "taxi.txt").write_text("".join(f"setting={value}\n" for value in TAXI_FILE))
    assert_same_hierarchy(hq.domains.taxi(), hq.read(tmp_path / "taxi.txt"))
