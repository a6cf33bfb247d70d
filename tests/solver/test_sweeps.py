import pytest

import hexq_graph as hq
from hexq_graph.solver.flat import build_flat_problem
from hexq_graph.solver.problem import Tolerance
from hexq_graph.solver.shortest_path import find_proper_policy
from hexq_graph.solver.sweeps import run_modified_policy_iteration


@pytest.mark.parametrize("slip", [0.1, 0.2, 0.6])
def test_sweeps_from_below_never_exceed_the_probability_of_success(slip):
    """Every value is 1. An estimate above it would attract the policy away from the goal."""
    mdp = hq.domains.taxi(30, stands=1, slip=slip, move=0, wrong_pickup=0, wrong_putdown=0, delivery=1)
    start = find_proper_policy(build_flat_problem(mdp)[0])
    _, value = run_modified_policy_iteration(start.problem, start.policy, start.estimate, Tolerance())
    assert value.max() <= 1 + 1e-12
    assert value[:-1].min() > 0.9
