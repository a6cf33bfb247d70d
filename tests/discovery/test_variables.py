"""`discover_variables` gives an equivalent model, and finds the structure that a model was generated from."""

import pickle
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph import domains
from hexq_graph.model.space import Space
from hexq_graph.model.transition_table import TransitionTable
from support.flat_models import (
    build_clusters,
    build_deterministic_model,
    build_random_graph,
    convert_to_arrays,
    flatten_model,
)


def count_outcomes(mdp, state, action, decode_state=dict):
    distribution = Counter()
    for outcome in mdp.outcomes(state, action):
        next_state = None if outcome.done else tuple(decode_state(state | outcome.changes).items())
        distribution[next_state, outcome.reward] += outcome.probability
    return distribution


def assert_equivalent(original, factored):
    assert (factored.states.count, factored.discount) == (original.states.count, original.discount)
    for state in original.states:
        encoded = factored.encode_state(state)
        assert factored.decode_state(encoded) == state
        assert (encoded in factored.starts) == (state in original.starts)
        for action in original.actions:
            expected = count_outcomes(original, state, action)
            assert count_outcomes(factored, encoded, action, factored.decode_state) == pytest.approx(expected)


def group_original_states(factored, variable):
    groups = {}
    for state in factored.states:
        groups.setdefault(state[variable], set()).add(tuple(factored.decode_state(state).values()))
    return groups


def build_repeated_blocks(seed):
    """Copies of a random block, with random actions missing, random links between the copies and random starts."""
    rng = np.random.default_rng(seed)
    size, copy_count, action_count = rng.integers(1, 7, size=3).tolist()
    successors = rng.integers(size, size=(size, action_count, 1 + seed % 2))
    is_available, is_link = rng.random((2, size, action_count)) < [[[0.9]], [[0.15]]]

    def step(state, action):
        block, position = divmod(state["s"], size)
        block_rng = np.random.default_rng([seed, state["s"], action])
        block = int(block_rng.integers(copy_count)) if is_link[position, action] else block
        targets, done = successors[position, action].tolist(), bool(block_rng.random() < 0.04)
        outcomes = [hq.Outcome({"s": block * size + target}, -1, 1 / len(targets), done) for target in targets]
        return outcomes if is_available[position, action] else []

    start = {"s": rng.integers(size * copy_count, size=3).tolist()}
    return hq.MDP({"s": range(size * copy_count)}, range(action_count), step, start, discount=0.9 if seed % 3 else 1)


@pytest.mark.parametrize(
    ("build_model", "max_storage"),
    [
        (domains.taxi, 776),
        (lambda: domains.taxi(slip=0.2), 776),
        (lambda: domains.rooms(5), 500),
        (lambda: domains.rooms(5, slip=0.2), 700),
        (lambda: domains.hanoi(6), 492),
        (domains.key_and_door, 693),
        (domains.noisy_hanoi, 534),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_storage_is_at_most_that_of_the_published_variables(build_model, max_storage, seed):
    factored = hq.discover_variables(flatten_model(build_model(), seed))
    hierarchy = hq.decompose(factored)
    assert hierarchy.storage <= max_storage
    assert hierarchy.order == list(factored.variables)
    assert f"store {hierarchy.storage:,} values" in factored.notes[-1]


@pytest.mark.parametrize("seed", range(60))
def test_random_models_keep_their_transitions_starts_discount_and_values(seed):
    original = build_repeated_blocks(seed)
    factored = hq.discover_variables(original)
    assert_equivalent(original, factored)
    solution, expected = (hq.solve_flat(factored) if seed % 2 else hq.decompose(factored)), hq.solve_flat(original)
    for state in original.states:
        assert solution.value(factored.encode_state(state)) == pytest.approx(expected.value(state))


def test_taxi_with_slip_and_a_discount_is_equivalent():
    original = flatten_model(domains.taxi(slip=0.2, discount=0.95))
    assert_equivalent(original, hq.discover_variables(original))


def test_variables_of_hanoi_are_its_discs():
    hanoi = domains.hanoi(5)
    for seed in range(3):
        number = np.random.default_rng(seed).permutation(243)  # as in `flatten_model`
        factored = hq.discover_variables(flatten_model(hanoi, seed))
        pairs = [(discs, factored.encode_state({"state": int(index)})) for discs, index in zip(hanoi.states, number)]
        for disc, name in [("disc1", "position"), ("disc2", "block"), ("disc3", "block2")]:
            assert len({(discs[disc], state[name]) for discs, state in pairs}) == 3


def test_absorbing_state_does_not_hide_the_structure():
    assert hq.decompose(hq.discover_variables(convert_to_arrays(flatten_model(domains.hanoi(5))))).storage <= 384


@pytest.mark.parametrize("slip", [0, 0.2, 2 / 3])
def test_four_rooms_are_found_on_their_grid(slip):
    published = domains.four_rooms(slip=slip)
    factored = hq.discover_variables(flatten_model(published))
    assert [len(states) for _, states in sorted(group_original_states(factored, "room").items())] == [
        25, 30, 25, 19, 1, 1, 1, 1
    ]  # fmt: skip
    assert {factored.hints.get_cell(state) for state in factored.states} == set(
        map(published.hints.get_cell, published.states)
    )
    assert sorted(map(len, hq.decompose(factored).levels[0].regions)) == [1, 19, 25, 30]


def test_grid_is_found_with_unnamed_actions_in_any_order():
    table = TransitionTable.from_mdp(flatten_model(domains.four_rooms()))
    space = Space(table.space.variables, range(4))
    factored = hq.discover_variables(
        replace(table, space=space, action=np.array([3, 1, 2, 0])[table.action]).to_mdp("M")
    )
    assert factored.notes[-1].startswith("The states form a grid with 4 rooms")


def test_row_and_column_are_replaced_by_rooms():
    rooms = domains.rooms(2)
    table = TransitionTable.from_mdp(rooms)
    state, next_state = (
        np.array([rooms.hints.get_cell(rooms.space.decode_state(codes)) for codes in column])
        for column in (table.state, table.next_state)
    )
    space = Space({"row": range(10), "col": range(10)}, rooms.actions)
    original = replace(table, space=space, state=state, next_state=next_state).to_mdp("Rooms")
    factored = hq.discover_variables(original)
    assert_equivalent(original, factored)
    rooms = group_original_states(factored, "room")
    quadrants = [{(row // 5, col // 5) for row, col in rooms[room]} for room in sorted(rooms)]
    assert quadrants == [{(0, 0)}, {(0, 1)}, {(1, 0)}, {(1, 1)}]


def test_planted_communities_are_recovered():
    graph = nx.planted_partition_graph(4, 25, 0.4, 0.025, seed=1)
    successors = np.array([np.resize(sorted(graph[node]), 25) for node in graph])
    groups = group_original_states(hq.discover_variables(build_deterministic_model(successors)), "block")
    assert sorted(sorted({state // 25 for (state,) in states}) for states in groups.values()) == [[0], [1], [2], [3]]


def test_symmetric_blocks_are_numbered_consistently():
    def step(state, action):  # floors that are tori, and a lift that runs from any cell
        if action == "lift":
            return hq.Outcome({"floor": (state["floor"] + 1) % 5}, -1, done=state["floor"] == 4)
        return hq.Outcome({action: (state[action] + 1) % 3}, -1)

    published = hq.MDP({"x": range(3), "y": range(3), "floor": range(5)}, ["x", "y", "lift"], step)
    assert hq.decompose(hq.discover_variables(flatten_model(published))).storage <= hq.decompose(published).storage


def test_noise_in_every_step_becomes_part_of_the_position():
    rooms = domains.rooms(4)

    def step(state, action):
        return [
            hq.Outcome({**outcome.changes, "rain": rain}, -1 - state["rain"], probability, outcome.done)
            for outcome in rooms.outcomes({name: state[name] for name in rooms.variables}, action)
            for rain, probability in [(state["rain"], 0.9), (1 - state["rain"], 0.1)]
        ]

    factored = hq.discover_variables(flatten_model(hq.MDP({**rooms.variables, "rain": range(2)}, rooms.actions, step)))
    assert factored.space.shape == (50, 16)


def test_unequal_clusters_are_found_although_they_save_no_storage():
    factored = hq.discover_variables(build_clusters(4, 20))
    clusters = sorted(map(sorted, group_original_states(factored, "block").values()))
    assert clusters == [[(state,) for state in range(first, first + 20)] for first in range(0, 80, 20)]
    assert factored.notes[-1].endswith("they save no storage.")


@pytest.mark.parametrize(
    "build_model",
    [
        lambda: build_random_graph(1000),
        lambda: build_random_graph(1000, action_count=2),
        lambda: flatten_model(domains.rooms(1, size=20, slip=0.2)),
        lambda: build_deterministic_model(np.clip(np.arange(200)[:, None] + [-1, 1], 0, 199)),
        lambda: build_random_graph(1),
    ],
)
def test_model_without_structure_keeps_its_variable(build_model):
    original = build_model()
    factored = hq.discover_variables(original)
    assert factored.notes[-1].startswith("No structure found")
    assert (factored.variables, original.notes) == (original.variables, [])
    assert factored.encode_state({"state": 0}) == {"state": 0}


def test_better_original_variables_are_kept():
    taxi = domains.taxi(row_col=True)
    assert hq.discover_variables(taxi).variables == taxi.variables


def test_new_variables_never_reuse_an_original_name():
    assert list(hq.discover_variables(domains.four_rooms()).variables) == ["new_position", "new_room"]


def test_estimated_model_keeps_its_sample_counts():
    flat = flatten_model(domains.rooms(2, slip=0.2))
    samples = 50 + np.arange(len(flat.cases))
    factored = hq.discover_variables(hq.MDP.from_cases(flat.states, replace(flat.cases, samples=samples)))
    case = factored.cases.find_case(factored.get_codes(factored.encode_state({"state": 7})), 2)
    assert factored.cases.samples[case] == samples[flat.cases.find_case([7], 2)]
    assert (factored.space.shape, hq.decompose(factored).optimality) == ((25, 4), "estimated")


def test_result_is_deterministic_and_can_be_pickled():
    first, second = (hq.discover_variables(build_clusters()) for _ in range(2))
    assert np.array_equal(first.state_mapping.codes, second.state_mapping.codes)
    assert pickle.loads(pickle.dumps(first)).encode_state({"state": 33}) == first.encode_state({"state": 33})


def test_explanations_name_the_original_states():
    factored = hq.discover_variables(flatten_model(domains.four_rooms()))
    hierarchy, state = hq.decompose(factored), factored.encode_state({"state": 42})
    assert hierarchy.explain_value(state).details[-1].endswith(" is state=42.")
    assert "state=42" in hierarchy.explain({"position": state["position"]}, "east").details[-1]


def test_invalid_arguments_are_refused():
    with pytest.raises(hq.LimitError, match="the limit is 500,000"):
        hq.discover_variables(domains.hanoi(40))
    with pytest.raises(hq.ModelError, match="mdp must be an MDP"):
        hq.discover_variables("taxi")
    factored = hq.discover_variables(flatten_model(domains.four_rooms()))
    with pytest.raises(hq.ModelError, match="does not exist"):
        factored.decode_state({"position": 0, "room": 7})
    with pytest.raises(hq.ModelError, match="unknown state value 103"):
        factored.encode_state({"state": 103})
