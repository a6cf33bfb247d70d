"""Solve discounted problems. A row of k steps multiplies the values of its successors by `discount ** k`."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hexq_graph.solver.evaluation import DENSE_STATE_COUNT, Values, evaluate_policy
from hexq_graph.solver.graph import find_shortest_paths, prune_dead_end_rows
from hexq_graph.solver.policy_iteration import make_proper, solve_by_policy_iteration
from hexq_graph.solver.problem import FINEST_RESOLUTION, SparseMDP, Tolerance
from hexq_graph.solver.shortest_path import (
    MAX_ACCUMULATED_ERROR,
    Solution,
    find_proper_policy,
    remove_dead_ends,
    solve_shortest_path,
)
from hexq_graph.utils.arrays import FloatArray, IntArray
from hexq_graph.utils.exceptions import LimitError

_SMALLEST_UNIT = 1e-270  # a tolerance of this unit stays above the subnormal floats
_RELATIVE_ERROR = 2e-10  # the bound on a value's error in a large problem
_REWARD_SAMPLE_SIZE = 1000
_MIN_PATH_PROBABILITY = 0.15  # less likely successors would only slow down the initial estimate


def apply_discount(problem: SparseMDP, discount: float) -> SparseMDP:
    """Return the equivalent undiscounted problem, in which each step terminates with probability `1 - discount`."""
    factor: FloatArray | float
    if (problem.steps == 1).all():
        factor, stop_probability = discount, np.broadcast_to(1 - discount, len(problem.steps))
    else:
        exponent = problem.steps * math.log(discount)
        factor, stop_probability = problem.repeat_per_entry(np.exp(exponent)), -np.expm1(exponent)
    return replace(problem, probability=problem.probability * factor, stop_probability=stop_probability)


def compute_tie_rtol(discount: float) -> float:
    """Return the relative tolerance of a tie, whose error is repeated for `1 / (1 - discount)` steps."""
    return min(Tolerance.rtol, MAX_ACCUMULATED_ERROR * (1 - discount) / 16)


def maximize_discounted_return(problem: SparseMDP, discount: float) -> tuple[FloatArray, IntArray]:
    """Return each state's optimal value and row. A dead end, where every policy may run out of rows, has -inf and -1.

    Examples
    --------
    One state can terminate with reward 5, or earn 1 at every step:

    >>> from scipy.sparse import csr_array
    >>> matrix = csr_array([[0.0, 1.0], [1.0, 0.0]])
    >>> problem = SparseMDP.from_matrix(np.array([0, 0]), np.array([5.0, 1.0]), np.ones(2), matrix)
    >>> [maximize_discounted_return(problem, discount)[1].tolist() for discount in (0.5, 0.9)]
    [[0], [1]]
    """
    value, row = np.full(problem.terminal_index, -np.inf), np.full(problem.terminal_index, -1)
    is_usable = prune_dead_end_rows(problem, np.ones(len(problem.reward), bool))
    problem, is_solvable = remove_dead_ends(problem, is_usable)
    if problem.terminal_index:
        problem = apply_discount(problem, discount)
        unit = Tolerance.unit * float(np.abs(problem.reward).min(where=problem.reward != 0, initial=1.0))
        tolerance = _build_tolerance(problem, discount, unit)
        result = solve_by_policy_iteration(problem, *_estimate_solution(problem, discount), tolerance)
        value[is_solvable[:-1]] = result.values.high[:-1]
        row[is_solvable[:-1]] = np.flatnonzero(is_usable)[result.policy]
    return value, row


def solve_discounted(problem: SparseMDP, discount: float) -> Solution:
    """Maximize the discounted return, then minimize the steps. They are infinite if no optimal policy terminates.

    Far from a reward, all values are equal in floating point. The second criterion still leads to the goal.
    """
    value, row = maximize_discounted_return(problem, discount)
    is_solvable, steps, zeros = row >= 0, np.full(len(row), np.inf), np.zeros(len(row))
    tie_thresholds = compute_tie_rtol(discount) * np.abs(np.where(is_solvable, value, 0))
    is_candidate = np.isfinite(problem.steps)
    if (problem.any_per_row(problem.successor == problem.terminal_index) & is_candidate).any():
        with np.errstate(invalid="ignore"):  # a discount that underflows to 0, times a dead end's value
            backup = apply_discount(problem, discount).compute_backup(np.append(value, 0))
        is_optimal = (backup > -np.inf) & (backup >= (value - tie_thresholds)[problem.state_index])
        is_optimal[row[is_solvable]] = True
        rows = np.flatnonzero(is_optimal & is_candidate)
        optimal_problem = problem.select_rows(rows)
        tolerance = Tolerance.from_outcomes(optimal_problem.steps, optimal_problem.probability)
        with suppress(LimitError):  # an episode that is too long to count is treated as infinite
            shortest = solve_shortest_path(replace(optimal_problem, reward=-optimal_problem.steps), tolerance)
            steps, row = shortest.steps, np.where(shortest.row >= 0, np.append(rows, -1)[shortest.row], row)
    return Solution(value, steps, row, zeros, zeros, tie_thresholds)


def maximize_terminal_discount(problem: SparseMDP, discount: float, tolerance: Tolerance) -> Solution:
    """Among the proper policies, maximize D, the expectation of `discount ** steps` at termination.

    The result's `steps` is k with `D = discount ** k`, and its `value` is -k. In a deterministic problem k is
    the length of the shortest path. Rewards are ignored, and a terminating row must have no other successor.
    """
    problem = replace(problem, reward=-problem.steps)
    if problem.is_deterministic:
        return solve_shortest_path(problem, tolerance)
    steps, row = np.full(problem.terminal_index, np.inf), np.full(problem.terminal_index, -1)
    problem, is_usable, is_solvable, policy, estimate = find_proper_policy(problem)
    steps[is_solvable[:-1]], policy = _maximize_stochastic_discount(problem, policy, estimate, discount)
    row[is_solvable[:-1]] = np.flatnonzero(is_usable)[policy]
    zeros = np.zeros(len(row))
    return Solution(0 - steps, steps, row, zeros, zeros, zeros)


def _maximize_stochastic_discount(
    problem: SparseMDP, proper_policy: IntArray, negated_steps: FloatArray, discount: float
) -> tuple[FloatArray, IntArray]:
    """Return k and the policy of `maximize_terminal_discount`, given the results of `find_proper_policy`."""
    # D is the value of the problem that has reward 1 at termination, and 0 elsewhere.
    discounted = apply_discount(problem, discount)
    is_terminal = np.append(np.zeros(problem.terminal_index), 1)
    discounted = replace(discounted, reward=discounted.transition_matrix @ is_terminal)
    tolerance, estimate = _build_tolerance(problem, discount, _SMALLEST_UNIT), discount**-negated_steps - is_terminal
    result = solve_by_policy_iteration(discounted, proper_policy, estimate, tolerance)
    values = result.values
    is_optimal = result.advantage >= -compute_tie_rtol(discount) * values.high[problem.state_index]
    is_optimal[result.policy] = True
    policy = problem.find_first_row_per_state(is_optimal)
    if values.high[:-1].min() < _SMALLEST_UNIT:  # D underflows, so it does not show that the policy is proper
        policy = make_proper(problem, result.policy, proper_policy)
        values = evaluate_policy(discounted.select_rows(policy), Values.from_floats(values.high), tolerance)
    high = np.maximum(values.high[:-1], _SMALLEST_UNIT)
    steps = np.maximum((np.log(high) + values.low[:-1] / high) / math.log(discount), 0)
    return np.where(high > _SMALLEST_UNIT, steps, steps - negated_steps[:-1]), policy


def _build_tolerance(problem: SparseMDP, discount: float, unit: float) -> Tolerance:
    """Return the tolerance of policy iteration. A small problem gets the finest, which costs it little."""
    if problem.terminal_index <= DENSE_STATE_COUNT:
        return Tolerance(unit=_SMALLEST_UNIT, resolution=FINEST_RESOLUTION)
    resolution = _RELATIVE_ERROR * (1 - discount)  # an error per step is repeated for 1 / (1 - discount) steps
    return Tolerance(rtol=max(Tolerance.rtol, 100 * resolution), unit=unit, resolution=resolution)


def _estimate_solution(problem: SparseMDP, discount: float) -> tuple[IntArray, FloatArray]:
    """Return an initial policy and values for a result of `apply_discount`, from shortest paths.

    The baseline is the value of earning the typical reward at every step. A row that gains over it is a goal, and
    its gain shrinks by `discount` per step of distance. Sweeps would need one pass per step to propagate it.
    """
    assert problem.stop_probability is not None
    terminal = problem.terminal_index
    sample = problem.select_rows(np.random.default_rng(0).integers(len(problem.reward), size=_REWARD_SAMPLE_SIZE))
    assert sample.stop_probability is not None
    row_values = (sample.reward / sample.stop_probability)[sample.may_change_state()]
    baseline = float(np.quantile(row_values, 0.5, method="lower")) if len(row_values) else 0.0
    estimate = np.append(np.full(terminal, baseline), 0)
    gain = problem.compute_backup(estimate) - baseline
    gain[np.abs(gain) <= 1e-14 * abs(baseline)] = 0
    policy = problem.find_best_row_per_state(gain)
    if terminal <= DENSE_STATE_COUNT or not (max_gain := gain.max()) > 0:
        return policy, estimate

    rows, successor, weight = _build_path_edges(problem, gain / max_gain, -math.log(discount))
    distance, edge = find_shortest_paths(problem.state_index[rows], successor, weight, terminal)
    estimate[:-1] += max_gain * np.exp((distance[:-1] - 1) * math.log(discount))
    return np.where(edge >= 0, rows[edge], policy), estimate


def _build_path_edges(problem: SparseMDP, gain: FloatArray, decay_rate: float) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the row, the successor and the weight of each edge of a graph whose weights are steps.

    A row with a positive `gain`, which is at most 1, leads to the terminal state. Any other has an edge to each of
    its likely successors, and its loss makes the edge longer.
    """
    assert problem.stop_probability is not None
    terminal, successor = problem.terminal_index, problem.successor
    is_edge = (
        (problem.probability >= _MIN_PATH_PROBABILITY) & (successor != terminal) & (successor != problem.entry_state)
    )
    entries, goals = is_edge.nonzero()[0], (gain > 0).nonzero()[0]
    rows = problem.entry_row[entries]
    weight = (problem.steps[rows] - np.minimum(gain[rows], 0) / decay_rate) * (1 - problem.stop_probability[rows])
    weight = np.append(weight / problem.probability[entries], 1 - np.log(gain[goals]) / decay_rate)
    return np.append(rows, goals), np.append(successor[entries], np.full_like(goals, terminal)), weight
