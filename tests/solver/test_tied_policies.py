"""Policy iteration terminates when exponentially many policies have equal values."""

import numpy as np
import pytest

import hexq_graph as hq


@pytest.mark.parametrize("discount", [0.9, 0.99, 0.9999])
@pytest.mark.parametrize("side", [8, 11, 14])
def test_slippery_taxi_has_the_flat_optimum(side, discount):
    """Every policy of the non-terminating sub-MDP earns -1 at each step."""
    mdp = hq.domains.taxi(side, stands=2, slip=0.2, walls=[]).with_discount(discount)
    hierarchy = hq.decompose(mdp)
    assert hierarchy.values() == pytest.approx(hq.solve_flat(mdp).values(), abs=1e-6)


@pytest.mark.parametrize("discount", [0.9, 0.99, 0.9999])
@pytest.mark.parametrize("state_count", [64, 140, 400])
def test_constant_reward_gives_the_geometric_series(state_count, discount):
    rng = np.random.default_rng(0)
    transitions = np.zeros((4, state_count, state_count))
    actions, states = np.indices(transitions.shape[:2])
    for probability in (0.8, 0.1, 0.1):
        transitions[actions, states, (states + rng.integers(-8, 9, states.shape)) % state_count] += probability
    solution = hq.solve_flat(hq.from_arrays(transitions, np.full(state_count, -1.0)), discount)
    assert solution.values() == pytest.approx(-1 / (1 - discount), rel=1e-10)
