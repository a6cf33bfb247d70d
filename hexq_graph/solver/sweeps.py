"""Modified policy iteration (Puterman, 1994, section 6.5), which gives exact policy iteration a good start.

It alternates greedy improvement with evaluation sweeps, which propagate a gain more cheaply than linear solves.
The sweeps are block Gauss-Seidel. A state's likely successor is in the previous block, so one sweep carries a value
as many steps as there are blocks.
"""

import math
from itertools import pairwise

import numpy as np

from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.utils.arrays import FloatArray, GroupIndex, IntArray, SparseMatrix, build_csr_matrix
from hexq_graph.utils.progress import track_progress

_MAX_ROUND_COUNT = 100
_MAX_BLOCK_COUNT = 8
_SWEEPS_PER_BATCH = 6  # twice as many with one block
_MAX_BATCHES_PER_ROUND = 10
_STABLE_FRACTION = 0.01  # of the states: a round that changes fewer rows runs several batches of sweeps
_SWITCH_FRACTION = 1e-2  # of the tie tolerance: the smallest gain for which a round changes a row
_CONVERGENCE_FRACTION = 5e-4  # of the tie tolerance: the residual at which the sweeps stop
_MAX_RATIO = 0.9999  # of consecutive changes; a larger one may be a rounding error

type _Block = tuple[slice, SparseMatrix, FloatArray]
"""A range of states, with the transition matrix and the rewards of their rows in a policy."""


def run_modified_policy_iteration(
    problem: SparseMDP, policy: IntArray, value: FloatArray, tolerance: Tolerance
) -> tuple[IntArray, FloatArray]:
    """Return an improved `policy`, which may not be proper, and an improved estimate `value`."""
    partition = _partition_states(problem.select_rows(policy))
    order, new_index = partition.order, np.arange(len(value), dtype=np.int32)
    new_index[order] = np.arange(len(order))
    problem = problem.renumber_states(new_index, problem.terminal_index)
    policy, value, blocks = policy[order], np.append(value[order], 0), None
    round_count = min(_MAX_ROUND_COUNT, math.isqrt(problem.terminal_index) // 2)
    for _ in track_progress(range(round_count), "improving the policy", "rounds"):
        backup = problem.compute_backup(value)
        policy_backup = backup[policy]
        tie_tolerance = tolerance.compute_tolerance(np.abs(value[:-1]) + np.abs(problem.reward[policy]))
        rows = (backup > (policy_backup + _SWITCH_FRACTION * tie_tolerance).take(problem.state_index)).nonzero()[0]
        max_residual = _CONVERGENCE_FRACTION * tie_tolerance
        if not len(rows) and (np.abs(policy_backup - value[:-1]) <= max_residual).all():
            break
        if len(rows) or blocks is None:
            switch_to_best_rows(policy, problem.state_index[rows], rows, backup[rows])
            blocks = _split_policy(problem, policy, np.unique(partition.offsets).tolist())
        # An improvement costs as much as a batch of sweeps, so it is repeated less often once it changes few rows.
        for _ in range(1 if len(rows) > _STABLE_FRACTION * len(policy) else 2 if len(rows) else _MAX_BATCHES_PER_ROUND):
            if (np.abs(_run_sweeps(blocks, value)[:-1]) <= max_residual).all():
                break
    return policy[new_index[:-1]], value[new_index]


def switch_to_best_rows(policy: IntArray, states: IntArray, rows: IntArray, scores: FloatArray) -> None:
    """Set `policy` in each of `states` to the first of its `rows` with the highest score."""
    best_score = np.full(len(policy), -np.inf)
    np.maximum.at(best_score, states, scores)
    is_best = scores == best_score[states]
    policy[states] = np.iinfo(policy.dtype).max
    np.minimum.at(policy, states[is_best], rows[is_best])


def _partition_states(chain: SparseMDP) -> GroupIndex:
    """Group a policy's states by the length of their path of likely successors, modulo the number of blocks."""
    terminal = chain.terminal_index
    block_count = min(_MAX_BLOCK_COUNT, math.isqrt(terminal) // 40 + 1)  # small blocks cost more calls than they save
    entries = (chain.probability > 0.5).nonzero()[0]
    ancestor, depth = np.full(terminal + 1, terminal), np.ones(terminal + 1, dtype=np.int32)
    ancestor[chain.entry_row[entries]], depth[-1] = chain.successor[entries], 0
    for _ in range(math.isqrt(terminal).bit_length() + 1):  # pointer jumping; a longer path is probably a cycle
        depth += depth[ancestor]
        if (ancestor := ancestor[ancestor]).min() == terminal:
            break
    return GroupIndex(depth[:-1] % block_count, block_count)


def _split_policy(problem: SparseMDP, policy: IntArray, bounds: list[int]) -> list[_Block]:
    matrix, reward, blocks = problem.transition_matrix[policy], problem.reward[policy], []
    for start, stop in pairwise(bounds):
        offsets = matrix.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        block = build_csr_matrix(matrix.data[entries], matrix.indices[entries], offsets - offsets[0], matrix.shape[1])
        blocks.append((slice(start, stop), block, reward[start:stop]))
    return blocks


def _run_sweeps(blocks: list[_Block], value: FloatArray) -> FloatArray:
    """Update `value` with one batch of sweeps, and return its change in the last sweep."""
    history = []
    for remaining_count in range(_SWEEPS_PER_BATCH * (2 if len(blocks) == 1 else 1), 0, -1):
        if remaining_count <= 2:
            history.append(value.copy())
        for states, matrix, reward in blocks:
            np.add(matrix @ value, reward, out=value[states])
    change = value - history[1]
    value += _compute_min_remainder(history[1] - history[0], change) * change
    return change


def _compute_min_remainder(previous_change: FloatArray, change: FloatArray) -> float:
    """Return a lower bound on the sum of all later changes, as a multiple of the last `change`.

    If all changes have one sign, they shrink no faster than at their smallest ratio so far. On a well-mixed graph
    that bound is tight. An estimate could overshoot, which on a plateau of equal values would attract the policy.
    """
    if not (previous_change.min() < 0) ^ (previous_change.max() > 0):
        return 0.0
    is_changing = previous_change != 0
    with np.errstate(over="ignore"):
        ratio = float((change[is_changing] / previous_change[is_changing]).min())
    return ratio / (1 - ratio) if 0 < ratio < _MAX_RATIO else 0.0
