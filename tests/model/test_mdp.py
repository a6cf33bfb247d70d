import enum
import itertools
import random

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph import Outcome
from hexq_graph.utils.exceptions import PositiveRewardCycleError


def step_right(state, action):
    return Outcome({"x": min(state["x"] + 1, 2)}, -1, done=state["x"] == 2)


def build_mdp(step=step_right, **options):
    return hq.MDP({"x": range(3), "y": "ab"}, ["go"], step, **options)


def override_step(result):
    """Return a step function that returns `result(state)` where x is 1, and is valid elsewhere."""
    return lambda state, action: result(state) if state["x"] == 1 else step_right(state, action)


def mutate_state(state):
    state["x"] = 2


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (lambda s: [Outcome({}, -1, 0.5), Outcome({"x": 2}, -1, 0.4)], "sum to 0.9, not 1"),
        (lambda s: [Outcome({}, -1, 1.5), Outcome({"x": 2}, -1, -0.5)], "probability is 1.5"),
        (lambda s: [Outcome({}, -1, -0.5), Outcome({"x": 2}, -1, 1.5)], "probability is -0.5"),
        (lambda s: Outcome({}, -1, float("nan")), "nan"),
        (lambda s: Outcome({"z": 0}), "unknown variable 'z'; choose from 'x', 'y'"),
        (lambda s: Outcome({"x": 7}), "unknown x value 7; choose from 0, 1, 2"),
        (lambda s: Outcome({"x": [1]}), r"unknown x value \[1\]"),
        (lambda s: Outcome({}, float("nan")), "reward is nan"),
        (lambda s: Outcome({}, float("-inf")), "reward is -inf"),
        (lambda s: Outcome({}, "-1"), "not a number"),
        (lambda s: 1 / 0, "ZeroDivisionError"),
        (lambda s: s["z"], "KeyError: 'z' .the variables are x, y"),
        (mutate_state, "read-only"),
        (lambda s: None, "must return an Outcome"),
        (lambda s: ({"x": 2}, -1), "must return an Outcome"),
        (lambda s: Outcome({"x": random.choice([0, 2])}), "not a pure function"),
        (lambda s: Outcome({"x": 0 if random.random() < 1e-9 else 2}), "not a pure function"),
        (lambda s: Outcome({"x": 0 if np.random.rand() < 1e-9 else 2}), "not a pure function"),
        (lambda s, calls=itertools.count(): Outcome({}, -next(calls)), "not a pure function"),  # noqa: B008
    ],
)
def test_invalid_step_error_names_state_and_action(result, cause):
    with pytest.raises(hq.ModelError, match=rf"state \(x=1\), action 'go': .*{cause}"):
        build_mdp(override_step(result))


@pytest.mark.parametrize("rng", [random.Random(0), np.random.default_rng(0), np.random.RandomState(0)])
def test_private_random_generator_is_detected(rng):
    with pytest.raises(hq.ModelError, match="not a pure function"):
        build_mdp(lambda state, action: Outcome({}, -1, done=rng.random() > 1e-12))


def test_probability_rounding_error_is_accepted():
    mdp = build_mdp(lambda s, a: [Outcome({}, -1, 0.5), Outcome({}, -1, 0.5000000000000002, True), Outcome({}, 9, 0)])
    assert hq.decompose(mdp).values() == pytest.approx(np.full((3, 2), -2))


@pytest.mark.parametrize("solve", [hq.decompose, hq.solve_flat])
def test_positive_cycle_error_lists_its_pairs(solve):
    def step(state, action):
        if action == "stop":
            return Outcome({}, done=True)
        return Outcome({"x": [1, 2, 1][state["x"]]}, [0, 2, -1][state["x"]])

    with pytest.raises(PositiveRewardCycleError, match=r"cycle .*: \(x=1.*go\), \(x=2.*go\)\."):
        solve(hq.MDP({"x": range(3), "y": "ab"}, ["go", "stop"], step))


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (["x"], "leaves out 'y'"),
        (["x", ("x", "y")], "repeats 'x'"),
        (["x", "z"], "unknown variable 'z'"),
        ("xy", "must be a list"),
        (["x", (), "y"], "no variables"),
    ],
)
def test_invalid_order_is_rejected(order, cause):
    with pytest.raises(hq.ModelError, match=f"order.*{cause}"):
        hq.decompose(build_mdp(), order)


@pytest.mark.parametrize(
    ("variables", "actions", "cause"),
    [
        ({}, "a", "at least one"),
        ({"x": []}, "a", "empty"),
        ({"x": 3}, "a", "list or a range"),
        ({"x": [1, True]}, "a", "1 twice"),
        ({"x": [[1]]}, "a", "hashable"),
        ({1: [1]}, "a", "string"),
        ({"x": [1]}, "aa", "'a' twice"),
        ({"x": range(10**12)}, "a", "limit"),
    ],
)
def test_invalid_declarations_are_rejected(variables, actions, cause):
    with pytest.raises(hq.ModelError, match=cause):
        hq.MDP(variables, actions, step_right)


@pytest.mark.slow
def test_case_limit_is_detected_before_tracing_finishes():
    calls = itertools.count()

    def step(state, action):
        next(calls)
        return Outcome({}, -sum(state.values()))

    with pytest.raises(hq.LimitError, match="cases of step"):
        hq.MDP({f"x{i}": range(100) for i in range(5)}, ["go"], step)
    assert next(calls) < 100_000


def test_step_sees_only_states_that_exist_and_must_stay_among_them():
    def exists(state):
        return (state["x"], state["y"]) != (0, "b")

    def step(state, action):
        assert exists(state)
        return step_right(state, action)

    hierarchy = hq.decompose(build_mdp(step, exists=exists))
    assert hierarchy.values().tolist() == [[-3, -np.inf], [-2, -2], [-1, -1]]
    with pytest.raises(hq.ModelError, match="does not exist"):
        hierarchy.value({"x": 0, "y": "b"})
    with pytest.raises(hq.ModelError, match=r"\(x=0, y=b\), action 'go': it leads to \(x=1, y=b\)"):
        build_mdp(exists=lambda state: (state["x"], state["y"]) != (1, "b"))


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (None, "0a 0b 1a 1b 2a 2b"),
        ({"x": [0, 2]}, "0a 0b 2a 2b"),
        ({"x": 1, "y": "b"}, "1b"),
        ([{"x": 2, "y": "a"}, {"y": "b", "x": 0}, {"x": 2, "y": "a"}], "0b 2a"),
    ],
)
def test_start_argument_selects_start_states(start, expected):
    starts, rng = build_mdp(start=start).starts, np.random.default_rng(0)
    assert ["{x}{y}".format(**state) for state in starts] == expected.split()
    assert {"{x}{y}".format(**starts.sample_state(rng)) for _ in range(100)} == set(expected.split())
    assert starts.count == starts.to_mask().sum() == len(expected.split())


@pytest.mark.parametrize(("start", "cause"), [([], "no state"), ({"x": [5]}, "value 5"), ([{"x": 0}], "for y")])
def test_invalid_start_is_rejected(start, cause):
    with pytest.raises(hq.ModelError, match=cause):
        build_mdp(start=start)


def test_values_and_actions_may_be_any_hashable():
    values = [None, 1, "1", (0, 1), frozenset("ab"), enum.Enum("Colour", "red").red, 2.5]

    def step(state, action):
        index = values.index(state["x"])
        return Outcome({"x": values[(index + 1) % 7]}, -1, done=index == 6)

    hierarchy = hq.decompose(hq.MDP({"x": values, "y": [(), None]}, [None], step))
    assert [hierarchy.value({"x": value, "y": None}) for value in values] == list(range(-7, 0))
    assert hierarchy.action({"x": "1", "y": ()}) is None
    assert [len(level.graph) for level in hierarchy.levels] == [7, 2]
    assert len(hierarchy.dag) == 3
    assert "(x=2.5, None)" in str(hierarchy)


def test_single_variable_hierarchy_equals_flat_solution():
    hierarchy = hq.decompose(hq.MDP({"x": range(3)}, ["go"], step_right))
    assert (hierarchy.values().tolist(), hierarchy.storage, hierarchy.optimality, hierarchy.levels[0].exits) == (
        [-3, -2, -1],
        3,
        "global",
        [],
    )


def test_step_may_copy_state_or_reuse_changes_dict():
    changes = {}

    def step(state, action):
        changes.update(state.copy() | step_right(state, action).changes)
        yield Outcome(changes, -1, done=state["x"] == 2)

    hierarchy = hq.decompose(build_mdp(step))
    assert hierarchy.values().tolist() == [[-3, -3], [-2, -2], [-1, -1]]
    assert len(hierarchy.levels[0].exits) == 1


def test_model_without_available_actions_has_only_dead_ends():
    hierarchy = hq.decompose(build_mdp(lambda state, action: []))
    assert np.isneginf(hierarchy.values()).all()
    assert np.isneginf(hq.solve_flat(hierarchy.mdp).values()).all()
    assert hierarchy.storage == 0
    assert str(hierarchy)


def test_change_rates_are_exact():
    def step(state, action):
        return [Outcome({"x": 0}, -1, 0.5), Outcome({"y": "b" if state["y"] == "a" else "a"}, -1, 0.5)]

    hierarchy = hq.decompose(build_mdp(step))
    assert hierarchy.change_rates == pytest.approx({"x": 1 / 3, "y": 1 / 2})
    assert hierarchy.order == ["y", "x"]
    tied_mdp = hq.MDP({"b": [0, 1], "a": [0, 1]}, "x", lambda s, a: Outcome({"a": 0, "b": 1}))
    assert hq.decompose(tied_mdp).order == ["b", "a"]
