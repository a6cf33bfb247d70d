"""Detect a cycle with positive mean reward, which makes the undiscounted values unbounded."""

from dataclasses import replace

import numpy as np

from hexq_graph.solver.evaluation import Values, evaluate_policy
from hexq_graph.solver.graph import find_components, find_recurrent_classes
from hexq_graph.solver.policy_iteration import run_policy_iteration
from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.utils.arrays import IntArray


def find_positive_cycle(problem: SparseMDP, tolerance: Tolerance) -> IntArray | None:
    """Return the rows of one cycle with positive mean reward, or None.

    Every state gets an extra row that terminates with reward 0. Policy iteration leaves that row only for a strict
    gain, so a proposed policy that never terminates contains such a cycle.
    """
    if not (is_positive := problem.reward > 0).any():
        return None
    continues = ~problem.any_per_row(problem.successor == problem.terminal_index)
    if not (continues & is_positive).any():
        return None
    rows = np.flatnonzero(continues)
    rows = rows[~find_components(problem.select_rows(rows))[1]]
    cyclic_problem, state_count = problem.select_rows(rows), problem.terminal_index
    if not (cyclic_problem.reward > 0).any():
        return None
    states, zeros = np.arange(state_count), np.zeros(state_count)
    stopping_problem = cyclic_problem.append_rows(states, zeros, zeros, np.full(state_count, state_count))
    for iteration in run_policy_iteration(stopping_problem, len(rows) + states, np.zeros(state_count + 1), tolerance):
        chain = stopping_problem.select_rows(iteration.proposal)
        labels = find_recurrent_classes(chain)
        for label in dict.fromkeys(labels[labels >= 0].tolist()):
            members = np.flatnonzero(labels == label)
            if _has_positive_gain(chain, members, tolerance):
                cycle_rows: IntArray = rows[iteration.proposal[members]]
                return cycle_rows
    return None


def _has_positive_gain(chain: SparseMDP, members: IntArray, tolerance: Tolerance) -> bool:
    """Test whether the expected reward between two visits to a recurrent class's first state exceeds rounding error."""
    cycle, size = chain.select_rows(members), len(members)
    successor = members.searchsorted(cycle.successor)
    successor[successor == 0] = size  # a return to the first state terminates the excursion
    reward = cycle.reward - tolerance.rtol * np.abs(cycle.reward)
    excursion = replace(cycle, state_index=np.arange(size), reward=reward, successor=successor, terminal_index=size)
    return bool(evaluate_policy(excursion, Values.from_floats(np.zeros(size + 1)), tolerance).high[0] > 0)
