"""Solve a stochastic shortest path problem: maximize the values, then minimize the steps among the optimal rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hexq_graph.solver.evaluation import DENSE_STATE_COUNT, Values
from hexq_graph.solver.graph import compute_almost_sure_row_mask, compute_distances, find_shortest_paths
from hexq_graph.solver.policy_iteration import solve_by_policy_iteration
from hexq_graph.solver.problem import FINEST_RESOLUTION, SparseMDP, Tolerance
from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, counts_to_offsets, indices_to_mask
from hexq_graph.utils.exceptions import LimitError

MAX_EXACT_INTEGER = 2**53
MAX_STOCHASTIC_STEPS = 2**70
MAX_ACCUMULATED_ERROR = 1e-7  # the relative error that a tolerance per step may add up to over an episode
_STEP_TOLERANCE = 1e-9
_LIKELY_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values and policy, with one element per non-terminal state.

    Attributes
    ----------
    value
        The optimal value.
    steps
        The expected number of steps to termination.
    row
        The policy's row, or -1 at a dead end.
    value_low, steps_low
        The rounding errors of `value` and `steps`.
    tolerance
        The largest regret that counted as a tie.
    """

    value: FloatArray
    steps: FloatArray
    row: IntArray
    value_low: FloatArray
    steps_low: FloatArray
    tolerance: FloatArray


def solve_shortest_path(problem: SparseMDP, tolerance: Tolerance) -> Solution:
    """Solve a problem that has no cycle with positive mean reward. The package docstring states the guarantee.

    Examples
    --------
    One state can terminate with reward -5, or with probability 0.25 per step at reward -1:

    >>> from scipy.sparse import csr_array
    >>> matrix = csr_array([[0, 1], [0.75, 0.25]])
    >>> problem = SparseMDP.from_matrix(np.array([0, 0]), np.array([-5.0, -1.0]), np.ones(2), matrix)
    >>> solution = solve_shortest_path(problem, Tolerance())
    >>> solution.value.tolist(), solution.row.tolist()
    ([-4.0], [1])
    """
    if tolerance.rtol and problem.terminal_index <= DENSE_STATE_COUNT:
        tolerance = replace(tolerance, resolution=FINEST_RESOLUTION)
    values, regret = _compute_optimum(problem, tolerance)
    magnitude = np.abs(values.high)
    magnitude[magnitude == np.inf] = 0
    if not tolerance.rtol:
        _check_magnitude(magnitude.max(), MAX_EXACT_INTEGER, "a value")
    tie_rtol = tolerance.rtol
    while True:
        tie_thresholds = tie_rtol * (magnitude + tolerance.unit)
        is_optimal = regret <= (tie_thresholds[problem.state_index] if tie_rtol else 0)
        negated_steps, row = _minimize_steps(problem, is_optimal.nonzero()[0], values, regret, tolerance)
        max_steps = -float(negated_steps.high[negated_steps.high != -np.inf].min())
        if problem.is_deterministic or tie_rtol * max_steps <= MAX_ACCUMULATED_ERROR:
            break
        tie_rtol = MAX_ACCUMULATED_ERROR / max_steps / 16
    step_limit = MAX_EXACT_INTEGER if problem.is_deterministic else MAX_STOCHASTIC_STEPS
    _check_magnitude(max_steps, step_limit, "an episode's length")
    if not problem.is_deterministic and tolerance.resolution * max_steps > MAX_ACCUMULATED_ERROR:
        return solve_shortest_path(problem, replace(tolerance, resolution=FINEST_RESOLUTION))
    steps, steps_low = 0 - negated_steps.high[:-1], -negated_steps.low[:-1]  # 0 - x avoids a negative zero
    return Solution(values.high[:-1], steps, row, values.low[:-1], steps_low, tie_thresholds[:-1])


def _minimize_steps(
    problem: SparseMDP, rows: IntArray, values: Values, regret: FloatArray, tolerance: Tolerance
) -> tuple[Values, IntArray]:
    """Return the negated minimum expected steps over the optimal `rows`, and each state's first row that attains it."""
    surplus, terminal_surplus = problem.reward[rows] + problem.steps[rows], 0.0
    is_exact = problem.is_deterministic and not tolerance.rtol
    if is_exact and surplus.any():  # every path has one terminal step
        is_terminal = problem.successor[rows] == problem.terminal_index
        terminal_surplus = surplus[is_terminal].max(initial=0.0)
        surplus[is_terminal] -= terminal_surplus
    if surplus.any():
        optimal_problem = problem.select_rows(rows)
        step_problem = replace(optimal_problem, reward=-optimal_problem.steps)
        policy = problem.find_first_row_per_state(rows)
        if not problem.is_deterministic and len(rows) == len(policy) and (policy >= 0).all():  # no tie and no dead end
            start = rows.searchsorted(policy), np.zeros(len(values.high))
            return solve_by_policy_iteration(step_problem, *start, tolerance).values, policy
        negated_steps, extra_steps = _compute_optimum(step_problem, tolerance)
        return negated_steps, problem.find_first_row_per_state(rows[extra_steps <= _STEP_TOLERANCE])
    # Each step has reward -1, so the values already count the steps.
    negated_steps = Values(values.high - terminal_surplus, values.low)
    negated_steps.high[-1] = 0
    return negated_steps, problem.find_first_row_per_state(rows if is_exact else rows[regret[rows] <= _STEP_TOLERANCE])


def _compute_optimum(problem: SparseMDP, tolerance: Tolerance) -> tuple[Values, FloatArray]:
    """Compute each state's optimal value and each row's regret.

    The rows of one proper policy have a regret of exactly 0, and a row that may lead to a dead end has infinity.
    """
    if problem.is_deterministic:
        # Every path has one terminal step, so adding a constant to those steps makes their costs non-negative.
        terminal_rows = (problem.successor == problem.terminal_index).nonzero()[0]
        terminal_rewards = problem.reward[terminal_rows]
        offset, cost = terminal_rewards.max(initial=0.0), 0 - problem.reward
        cost[terminal_rows] += offset
        offset_rounds_costs = tolerance.rtol and offset and (terminal_rewards != offset).any()
        if cost.min(initial=0.0) >= 0 and not offset_rounds_costs:
            distance = compute_distances(problem.state_index, problem.successor, cost, problem.terminal_index)
            value, regret = offset - distance, cost
            regret += distance.take(problem.successor)
            value[-1] = distance[distance == np.inf] = 0
            regret -= distance[problem.state_index]
            return Values.from_floats(value), regret
    regret = np.full(len(problem.state_index), np.inf)
    problem, is_usable, is_solvable, policy, estimate = find_proper_policy(problem)
    values = Values.from_floats(np.where(is_solvable, 0.0, -np.inf))
    if len(problem.state_index):
        final_iteration = solve_by_policy_iteration(problem, policy, estimate, tolerance)
        values.high[is_solvable], values.low[is_solvable] = final_iteration.values
        usable_regret = np.maximum(-final_iteration.advantage, 0)
        usable_regret[final_iteration.policy] = 0
        regret[is_usable] = usable_regret
    return values, regret


class ProperStart(NamedTuple):
    """A problem without its dead ends, the masks of the rows and states that it kept, and a start for its solution."""

    problem: SparseMDP
    is_usable: BoolArray
    is_solvable: BoolArray
    policy: IntArray  # proper
    estimate: FloatArray


def find_proper_policy(problem: SparseMDP) -> ProperStart:
    """Remove the dead ends and the pure self-loops, and find a proper policy.

    Usually the likely transitions alone lead from every state to the terminal state, so there is no dead end.
    """
    is_usable = problem.may_change_state()
    reduced_problem = problem.select_rows(is_usable)
    policy, estimate = _follow_shortest_paths(reduced_problem, _LIKELY_PROBABILITY)
    if (policy >= 0).all():
        return ProperStart(reduced_problem, is_usable, np.ones(len(estimate), dtype=bool), policy, estimate)
    is_usable = compute_almost_sure_row_mask(problem)
    reduced_problem, is_solvable = remove_dead_ends(problem, is_usable)
    return ProperStart(reduced_problem, is_usable, is_solvable, *_follow_shortest_paths(reduced_problem, 0))


def remove_dead_ends(problem: SparseMDP, is_usable: BoolArray) -> tuple[SparseMDP, BoolArray]:
    """Keep the usable rows, which lead to no dead end, and renumber their states. Also return the mask of those."""
    problem = problem.select_rows(is_usable)
    is_solvable = indices_to_mask(problem.state_index, problem.terminal_index + 1)
    is_solvable[-1] = True
    if is_solvable.all():
        return problem, is_solvable
    new_index = counts_to_offsets(is_solvable[:-1])
    return problem.renumber_states(new_index, int(new_index[-1])), is_solvable


def _follow_shortest_paths(problem: SparseMDP, min_probability: float) -> tuple[IntArray, FloatArray]:
    """Return a policy and estimated values, from the entries above `min_probability`, weighted cost / probability.

    A state with no path to the terminal state has the row -1.
    """
    entries = (problem.probability > min_probability).nonzero()[0]
    rows, successor = problem.entry_row[entries], problem.successor[entries]
    if not len(rows):
        return np.full(problem.terminal_index, -1), np.zeros(problem.terminal_index + 1)
    reward, is_terminal = problem.reward[rows], successor == problem.terminal_index
    cost, terminal_reward = np.maximum(-reward, 0), np.maximum(reward[is_terminal], 0)
    weight = np.maximum(cost, 1e-3 * (cost.mean() or 1)) / np.maximum(problem.probability[entries], 1e-9)
    weight[is_terminal] += (offset := terminal_reward.max(initial=0)) - terminal_reward
    weight = np.maximum(weight, 1e-9 * weight.max())  # a weight lost to rounding could make a path cyclic
    distance, edge = find_shortest_paths(problem.state_index[rows], successor, weight, problem.terminal_index)
    estimate = np.append(offset - distance[:-1], 0) if cost.any() else np.zeros_like(distance)
    return np.where(edge >= 0, rows[edge], -1), estimate


def _check_magnitude(largest: float, limit: int, quantity: str) -> None:
    if not largest < limit:
        raise LimitError(
            f"{quantity} reaches {largest:.3g}, and the limit is 2**{limit.bit_length() - 1}: above it, one step "
            "is lost to floating-point rounding and a policy could cycle. "
            "Use a smaller model, smaller rewards or a higher probability of termination"
        )
