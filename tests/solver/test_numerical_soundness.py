"""Rewards and probabilities of very different magnitudes, against exact fractions and closed forms."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hexq_graph as hq
from hexq_graph import Outcome
from hexq_graph.utils.exceptions import PositiveRewardCycleError
from support.exact_oracle import check_model, generate_model, solve_exactly
from support.oracle import Model


def build_model(rows):
    """Build a model of one variable from `rows[x][action]`, a list of (probability, successor or None, reward)."""

    def step(state, action):
        outcomes = rows[state["x"]].get(action, [])
        return [Outcome({} if x is None else {"x": x}, reward, p, x is None) for p, x, reward in outcomes]

    return Model({"x": range(len(rows))}, sorted({action for row in rows for action in row}), step)


def build_slippery_grid(size, seed, pit_reward=-1e9, step_reward=-1):
    rng = random.Random(seed)
    cells = [(row, col) for row in range(size) for col in range(size)]
    pits, slip = set(rng.sample(cells[1:-1], size)), rng.choice([0.1, 0.2, 1 / 3])
    pits_end_episode = seed % 2 == 1

    def compute_move(state, row_step, col_step, probability):
        row, col = min(max(state["row"] + row_step, 0), size - 1), min(max(state["col"] + col_step, 0), size - 1)
        is_pit = (row, col) in pits
        done = (row, col) == cells[-1] or (is_pit and pits_end_episode)
        return Outcome({"row": row, "col": col}, pit_reward if is_pit else step_reward, probability, done)

    def step(state, action):
        a, b = action
        return [
            compute_move(state, a, b, 1 - slip),
            compute_move(state, b, a, slip / 2),
            compute_move(state, -b, -a, slip / 2),
        ]

    return Model({"row": range(size), "col": range(size)}, [(0, 1), (1, 0), (0, -1), (-1, 0)], step)


def test_oracle_matches_a_closed_form():
    model = build_model([{"retry": [(0.75, 0, -1), (0.25, None, -1)], "quit": [(1, None, -5)], "wait": [(1, 0, 0)]}])
    assert solve_exactly(model.table) == ({(0,): -4}, {(0,): 4})


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_random_models_match_the_exact_oracle(rng):
    check_model(generate_model(rng))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[(0.1, 1, -1), (0.9, 0, -1e6)]], [-1000001.539683]),
        ([[(1, 0, -1e6)], [(0.3, 2, -1), (0.7, 0, -1)]], [-1000001.428571, -2.857143]),
    ],
)
def test_large_penalty_does_not_disturb_other_states(rows, expected):
    model = build_model([{"go": outcomes} for outcomes in [[(0.3, 0, -1), (0.7, None, -1)], *rows]])
    for solve in (hq.decompose, hq.solve_flat):
        assert solve(model.to_mdp()).values() == pytest.approx([-1.428571, *expected], abs=1e-6, rel=0)


def test_large_final_reward_does_not_round_the_costs_of_other_terminal_steps():
    check_model(build_model([{"a": [(1, None, 1e12)]}, {"a": [(1, None, -1e-6)]}, {"a": [(1, 1, -1e-6)]}]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_slippery_grids_with_large_penalties_match_the_exact_oracle(seed):
    check_model(build_slippery_grid(4, seed, step_reward=[-1, -0.001, 0][seed % 3]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_sparse_and_dense_solvers_agree_on_grids_with_large_penalties(seed, monkeypatch):
    mdp = build_slippery_grid(13, seed, step_reward=-0.001).to_mdp()
    actual = hq.solve_flat(mdp).values()
    for module in ("evaluation", "policy_iteration"):
        monkeypatch.setattr(f"hexq_graph.solver.{module}.DENSE_STATE_COUNT", 200)
    assert actual == pytest.approx(hq.solve_flat(mdp).values(), rel=1e-6, abs=0)


@pytest.mark.parametrize("state_count", [1, 2, 200])
@pytest.mark.parametrize("probability", [1e-9, 1e-17])
def test_rare_termination_has_the_geometric_value(state_count, probability):
    rows = [{"go": [(1 - probability, (x + 1) % state_count, -1), (probability, None, -1)]} for x in range(state_count)]
    for solve in (hq.decompose, hq.solve_flat):
        assert solve(build_model(rows).to_mdp()).values() == pytest.approx(-1 / probability)


def test_termination_too_rare_for_floats_is_rejected():
    model = build_model([{"go": [(1, 1 - x, -1), (1e-40, None, -1)]} for x in range(2)])
    for solve in (hq.decompose, hq.solve_flat):
        with pytest.raises(hq.LimitError, match="episode"):
            solve(model.to_mdp())


def test_gain_of_one_part_in_1e18_per_step_is_found():
    retry = {"quit": [(1, None, -1e12)], "retry": [(1 - 1e-9, 0, 0), (1e-9, 1, 0)]}
    check_model(build_model([retry, {"retry": [(1 - 1e-9, 0, 0), (1e-9, None, -1)]}]))


def test_small_gain_is_found_between_large_rewards_that_cancel():
    check_model(build_model([{"quit": [(1, None, -1e-6)], "invest": [(1, 1, -1e6)]}, {"quit": [(1, None, 1e6)]}]))
    for seed in (6302, 11357, 17811):
        check_model(generate_model(random.Random(seed)))


def test_small_positive_cycle_is_found_beside_a_large_reward():
    model = build_model([{"loop": [(1, 0, 1e-6)], "quit": [(1, None, 1e12)]}])
    with pytest.raises(PositiveRewardCycleError):
        hq.solve_flat(model.to_mdp())


@pytest.mark.parametrize("rewards", [(0.1, 0.2, -0.3), (1e12 / 3, 0, -1e12 / 3)])
def test_rounding_does_not_make_a_cycle_positive(rewards):
    rows = [{"loop": [(1, (x + 1) % 3, reward)], "quit": [(1, None, 0)]} for x, reward in enumerate(rewards)]
    flat = hq.solve_flat(build_model(rows).to_mdp())
    assert flat.value({"x": 0}) == pytest.approx(rewards[0] + rewards[1])


@pytest.mark.parametrize(
    ("contexts", "expected_kinds"),
    [
        ([[(1, 1, -1e12)], [(1, 1, -1e12 - 1e-3)]], ["reward"]),
        ([[(0.25, 1, 1e12), (0.5, 1, -cost), (0.25, 1, -1e12)] for cost in (1e-6, 2e-6)], ["reward"]),
        ([[(1, 1, 0), (1e-9, 1, -cost)] for cost in (1e-6, 2e-6)], ["reward"]),
        ([[(1, 1, -1), (p, 0, -1)] for p in (1e-17, 2e-17)], ["transition"]),
        ([[(1, 1, -1), (p, 0, -1)] for p in (0, 1e-17)], ["transition"]),
        ([[(0.1, 1, -7), (0.7, 1, 1), (0.2, 1, 0)], [(1, 1, 0)]], []),
        ([[(1, 1, -0.1 - 0.2)], [(1, 1, -0.3)]], []),
    ],
)
def test_exit_test_separates_small_differences_from_rounding(contexts, expected_kinds):
    def step(state, action):
        if state["x"] == 1:
            return Outcome({"x": 0}, -1, done=action == "quit")
        return [Outcome({"x": x}, reward, p) for p, x, reward in contexts[state["y"]]]

    level = hq.decompose(hq.MDP({"x": range(2), "y": range(2)}, ["go", "quit"], step), ["x", "y"]).levels[0]
    [pair] = [pair for pair in level.pairs if pair.state == {"x": 0} and pair.action == "go"]
    assert [reason.kind for reason in pair.reasons] == expected_kinds


def test_discount_near_one_has_the_geometric_value():
    model = build_model([{"go": [(1, 1 - x, -1)]} for x in range(2)])
    assert hq.solve_flat(model.to_mdp(), discount=1 - 2**-40).values() == pytest.approx(np.full(2, -(2**40)))
