"""Policy iteration over proper policies.

It starts from a proper policy and changes a row only for a strictly better one, so it cannot enter a cycle with
zero reward. With a discount every policy is proper. Every state must have a row.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hexq_graph.solver.evaluation import DENSE_STATE_COUNT, Values, compute_advantages, evaluate_policy
from hexq_graph.solver.graph import find_recurrent_classes
from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.solver.sweeps import run_modified_policy_iteration, switch_to_best_rows
from hexq_graph.utils.arrays import FloatArray, IntArray

_MAX_STALL_COUNT = 4  # iterations whose gains are within the tie tolerance, and which do not raise the values
_SINGLE_FLOAT_RESOLUTION = 1e-13  # plain backups resolve gains above this fraction of a value


class Iteration(NamedTuple):
    """A proposed policy, the proper policy made from it, its values, and each row's advantage."""

    proposal: IntArray
    policy: IntArray
    values: Values
    advantage: FloatArray


def solve_by_policy_iteration(
    problem: SparseMDP, policy: IntArray, estimate: FloatArray, tolerance: Tolerance
) -> Iteration:
    """Return the last iteration of `run_policy_iteration`, whose policy is optimal."""
    return deque(run_policy_iteration(problem, policy, estimate, tolerance), maxlen=1).pop()


def run_policy_iteration(
    problem: SparseMDP, policy: IntArray, estimate: FloatArray, tolerance: Tolerance
) -> Iterator[Iteration]:
    """Improve the proper `policy` until it is optimal, and yield each iteration. `estimate` holds initial values."""
    proposal, values = policy, Values.from_floats(estimate)
    use_sweeps = problem.terminal_index > DENSE_STATE_COUNT
    relative_rounding_error = 2 * math.ulp(1.0) if tolerance.rtol else 0.0
    if problem.stop_probability is not None:  # the discount bounds the sum of such errors
        relative_rounding_error = max(relative_rounding_error, tolerance.resolution)
    visited_policies: set[int] = set()
    stall_count = 0
    while True:
        previous_values = values
        if use_sweeps:
            proposal, estimate = run_modified_policy_iteration(problem, proposal, values.high, tolerance)
            values = Values.from_floats(estimate)
        policy = make_proper(problem, proposal, policy) if problem.stop_probability is None else proposal
        values = evaluate_policy(problem.select_rows(policy), values, tolerance)
        advantage: FloatArray
        if problem.stop_probability is not None and tolerance.resolution > _SINGLE_FLOAT_RESOLUTION:
            advantage = problem.compute_backup(values.high) - values.high[problem.state_index]
            magnitude = np.abs(problem.reward)
        else:
            advantage, magnitude = compute_advantages(problem, values)
        yield Iteration(proposal, policy, values, advantage)
        gain = advantage - advantage[policy][problem.state_index]
        error = relative_rounding_error * magnitude + tolerance.compute_min_gain(values.high)[problem.state_index]
        is_better = gain > error
        if not is_better.any():
            return
        # An exact improvement raises the values. Among many tied rows, rounding errors keep selecting new policies.
        if not use_sweeps and (gain <= error + tolerance.rtol * magnitude).all():
            stall_count += bool(((values.high - previous_values.high) + (values.low - previous_values.low)).sum() <= 0)
            if stall_count == _MAX_STALL_COUNT:
                return
        if (key := hash(policy.tobytes())) in visited_policies:
            if not use_sweeps:
                return  # only rounding errors can lead back to a policy
            use_sweeps = False
            visited_policies.clear()
        visited_policies.add(key)
        # Sweeps use single floats, so they only help with gains that those resolve.
        tie_tolerance = tolerance.compute_tolerance(values.high)[problem.state_index]
        use_sweeps = use_sweeps and bool((gain > error + tie_tolerance).any())
        proposal, rows = policy.copy(), np.flatnonzero(is_better)
        switch_to_best_rows(proposal, problem.state_index[rows], rows, gain[rows])


def make_proper(problem: SparseMDP, proposal: IntArray, fallback: IntArray) -> IntArray:
    """Return `proposal`, with the rows of the proper policy `fallback` in each of its recurrent classes."""
    while (proposal != fallback).any():
        is_recurrent = find_recurrent_classes(problem.select_rows(proposal)) >= 0
        if not is_recurrent.any():
            break
        proposal = np.where(is_recurrent, fallback, proposal)
    return proposal
