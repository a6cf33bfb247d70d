"""Policy evaluation: solve (I - P) v = r, with each state's error relative to its own terms.

An error in one Bellman backup is repeated at every step, and an episode may have 1e18 steps. So values
are stored as the sum of two floats, and backups are computed from differences between values.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import lu_solve
lazy from scipy.sparse import diags_array
lazy from scipy.sparse.linalg import bicgstab, splu

from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.utils.arrays import FloatArray, SparseMatrix
from hexq_graph.utils.exceptions import LimitError

DENSE_STATE_COUNT = 150  # up to this size, dense elimination is the first method tried
MAX_DENSE_STATE_COUNT = 1500  # up to this size, it is the last
_RESIDUAL_FRACTION = 0.01  # of the tie tolerance, so that a residual does not break a tie

type LinearSolver = Callable[[FloatArray], FloatArray]


class Values(NamedTuple):
    """Per state, and 0 at the terminal state: the value `high + low`, where `low` is the rounding error of `high`."""

    high: FloatArray
    low: FloatArray

    @staticmethod
    def from_floats(values: FloatArray) -> Values:
        """Wrap values whose rounding error is unknown."""
        return Values(values, np.zeros_like(values))

    def add_correction(self, correction: FloatArray) -> Values:
        """Add one number per state, and keep the rounding error (Knuth's two-sum)."""
        addend = self.low + np.append(correction, 0)
        high = self.high + addend
        rounded_addend = high - self.high
        return Values(high, (self.high - (high - rounded_addend)) + (addend - rounded_addend))


def compute_advantages(problem: SparseMDP, values: Values) -> tuple[FloatArray, FloatArray]:
    """Compute per row the advantage r + sum of p * (v(successor) - v(state)), and the magnitude of its terms."""
    source, target = problem.entry_state, problem.successor
    terms = values.high.take(target) - values.high[source]
    if values.low.any():
        terms += values.low[target] - values.low[source]
    terms *= problem.probability
    advantage = problem.reward + np.bincount(problem.entry_row, terms, len(problem.state_index))
    magnitude = np.abs(problem.reward) + np.bincount(problem.entry_row, np.abs(terms), len(problem.state_index))
    if problem.stop_probability is not None:
        loss = problem.stop_probability * values.high[problem.state_index]
        advantage -= loss
        magnitude += np.abs(loss)
    return advantage, magnitude


def evaluate_policy(chain: SparseMDP, initial_values: Values, tolerance: Tolerance) -> Values:
    """Compute the values of a proper policy, given as a problem whose row i belongs to state i.

    Each linear solver is tried with iterative refinement, until every residual is within its error bound.
    """
    zeros = Values.from_floats(np.zeros(chain.terminal_index + 1))
    with np.errstate(all="ignore"):  # a solver that overflows fails the residual test
        for solve_system, is_iterative in _iter_linear_solvers(chain):
            values = initial_values if is_iterative else zeros
            for _ in range(8):
                residual, magnitude = compute_advantages(chain, values)
                if not np.isfinite(magnitude).all():
                    break
                error_bound = _RESIDUAL_FRACTION * tolerance.rtol * magnitude
                if (np.abs(residual) <= error_bound + tolerance.compute_min_gain(values.high[:-1]) / 10).all():
                    return values
                correction = solve_system(residual)
                values = values.add_correction(correction if tolerance.rtol else np.rint(correction))
    raise LimitError(
        "a policy's values cannot be computed in floating point: its expected episode length or return is too "
        f"large (the smallest probability is {chain.probability.min():.3g}). "
        "Increase the probability of termination"
    )


def _iter_linear_solvers(chain: SparseMDP) -> Iterator[tuple[LinearSolver, bool]]:
    """Yield solvers of (I - P) x = b, fastest first, and whether each needs a good initial guess."""
    if chain.terminal_index > DENSE_STATE_COUNT:
        get_matrix = cache(partial(_build_system_matrix, chain))  # good initial values need no matrix

        def solve_krylov(residual: FloatArray) -> FloatArray:
            scale = np.abs(residual).max()
            solution, status = bicgstab(get_matrix(), residual / scale, rtol=1e-7, maxiter=100)
            return np.asarray(solution * (np.nan if status > 0 else scale))

        # LU factorization suits grids and chains, but fills in on a well-mixed graph, where BiCGSTAB converges fast.
        yield solve_krylov, True
        try:  # diagonal pivots keep a state's rounding error out of the states that cannot reach it
            factors = splu(get_matrix().tocsc(), diag_pivot_thresh=0)
        except RuntimeError:  # singular in floating point
            pass
        else:
            yield factors.solve, False
    if chain.terminal_index <= MAX_DENSE_STATE_COUNT:
        yield _factorize_dense(chain), False


def _build_system_matrix(chain: SparseMDP) -> SparseMatrix:
    """Build I - P. The diagonal is the probability of leaving a state: 1 - p would cancel where p is near 1."""
    transitions = chain.transition_matrix.copy()
    transitions.data[transitions.indices == chain.entry_row] = 0
    diagonal = transitions.sum(axis=1) + (0 if chain.stop_probability is None else chain.stop_probability)
    return (diags_array(diagonal) - transitions[:, :-1]).tocsr()


def _factorize_dense(chain: SparseMDP) -> LinearSolver:
    """Factorize I - P without subtraction (Grassmann, Taksar and Heyman, 1985), so that nothing cancels."""
    matrix, pivots = chain.transition_matrix.toarray(), np.empty(chain.terminal_index)
    if chain.stop_probability is not None:
        matrix[:, -1] += chain.stop_probability
    for state in range(chain.terminal_index):
        outflow, inflow = matrix[state, state + 1 :], matrix[state + 1 :, state]
        pivots[state] = outflow.sum()
        inflow /= pivots[state]
        matrix[state + 1 :, state + 1 :] += inflow[:, None] * outflow
    factors = -matrix[:, :-1]
    np.fill_diagonal(factors, pivots)
    return lambda residual: lu_solve((factors, np.arange(chain.terminal_index)), residual, check_finite=False)
