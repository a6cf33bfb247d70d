"""Edge cases of the solver, through `solve_flat`, against closed forms."""

import random

import numpy as np
import pytest
from scipy import sparse

import hexq_graph as hq
from hexq_graph import Outcome
from support.oracle import Model, compute_optimal_values


def solve_model(size, actions, step, **options):
    return hq.solve_flat(hq.MDP({"x": range(size)}, actions, lambda s, a: step(s["x"], a)), **options)


def test_zero_reward_cycle_is_not_preferred_to_costly_termination():
    flat = solve_model(
        2, ["wait", "quit"], lambda x, a: Outcome({"x": 1 - x}) if a == "wait" else Outcome({}, -5, done=True)
    )
    assert flat.values().tolist() == [-5, -5]
    assert flat.action({"x": 0}) == "quit"


def test_cycle_with_zero_total_reward_is_accepted():
    flat = solve_model(2, "lq", lambda x, a: Outcome({"x": 1 - x}, [1, -1][x]) if a == "l" else Outcome({}, done=True))
    assert flat.values().tolist() == [1, 0]


def test_positive_cycle_that_may_terminate_has_finite_value():
    assert solve_model(1, "a", lambda x, a: [Outcome({}, 1, 0.9), Outcome({}, 1, 0.1, True)]).values() == pytest.approx(
        [10]
    )


def test_any_probability_of_dead_end_gives_minus_infinity():
    def step(x, action):
        return [Outcome({"x": x - 1}, -1, 1e-9), Outcome({}, -1, 1 - 1e-9, True)] if x else Outcome({}, -1)

    assert np.isneginf(solve_model(500, "a", step).values()).all()


def test_action_that_rarely_reaches_goal_is_avoided():
    def step(x, action):
        advance = Outcome({"x": min(x + 1, 999)}, -1, 0.5 if action == "risky" else 0.4, done=x == 999)
        return [advance, Outcome({"x": 0} if action == "risky" else {}, -1, 1 - advance.probability)]

    values = solve_model(1000, ["risky", "safe"], step).values()
    assert values[1:] == pytest.approx(-2.5 * np.arange(999, 0, -1))


def test_discounted_problem_needs_no_terminal_state():
    assert solve_model(
        300, "a", lambda x, a: Outcome({"x": (x + 1) % 300}, 1), discount=0.99
    ).values() == pytest.approx(100)
    assert solve_model(2, "a", lambda x, a: Outcome({"x": 1}, x + 1), discount=0.5).values() == pytest.approx([3, 4])
    with pytest.raises(hq.ModelError, match="discount"):
        solve_model(1, "a", lambda x, a: [], discount=1.5)


def test_large_terminal_reward_does_not_hide_small_costs():
    def step(x, action):
        return Outcome({}, 10**14, done=True) if x == 2 else Outcome({"x": min(x + action, 2)}, -(action**3))

    flat = solve_model(3, [1, 2], step)
    assert (flat.value({"x": 0}), flat.action({"x": 0})) == (10**14 - 2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_sparse_solver_matches_linear_program(seed):
    rng, size = random.Random(seed), 260
    max_offset, rewards = [size, 3][seed % 2], [[-1], [0, 0, -1], [0]][seed % 3]

    def generate_outcome(x, probability):
        if rng.random() < 0.01:
            return Outcome({}, rng.choice([0, 1, 5]), probability, done=True)
        return Outcome({"x": (x + rng.randint(-max_offset, max_offset)) % size}, rng.choice(rewards), probability)

    table = {(x, a): [generate_outcome(x, p) for p in (0.6, 0.3, 0.1)] for x in range(size) for a in "abc"}
    model = Model({"x": range(size)}, "abc", lambda state, action: table[state["x"], action])
    assert hq.solve_flat(model.to_mdp()).values() == pytest.approx(
        list(compute_optimal_values(model.table).values()), abs=1e-5
    )


def iterate_values(P, R, discount):
    value = np.zeros(len(R))
    for _ in range(2000):
        value = np.max([R[:, action] + discount * (matrix @ value) for action, matrix in enumerate(P)], axis=0)
    return value[:-1]


@pytest.mark.parametrize("discount", [1, 0.95])
@pytest.mark.parametrize("max_jump", [3, 5000])
def test_sweeps_in_blocks_match_value_iteration(max_jump, discount):
    """Short jumps give long paths, and long ones a well-mixed graph."""
    rng, size = np.random.default_rng(max_jump), 5000
    states = np.arange(size + 1)
    P = []
    for _ in range(3):
        successors = (states + rng.integers(-1, max_jump, size=(3, size + 1))) % size
        successors = np.where((successors % 100 == 0) | (states == size), size, successors)
        P.append(sparse.csr_array((np.repeat([0.7, 0.2, 0.1], size + 1), (np.tile(states, 3), successors.ravel()))))
    R = np.where(states[:, None] < size, -1 - rng.random((size + 1, 3)), 0)
    mdp = hq.from_arrays(P, R, {"state": size}, discount=discount)
    np.testing.assert_allclose(hq.decompose(mdp).values(), iterate_values(P, R, discount), rtol=1e-9)
