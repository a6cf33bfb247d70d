"""Compress transition matrices to a case table with wildcards.

A *line* is the states that differ only in one variable. An action's rows on a line merge into one case, with a
wildcard, if they leave the variable unchanged and have the same effect at all its values. In C order this is one
comparison of each row with the row one stride later: the probabilities and rewards must be equal, and the successors
one stride apart. The first row of each line then represents it, and the next variable is tested on those rows alone.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from hexq_graph.model.cases import CaseTable
from hexq_graph.model.matrix_rows import MatrixRows, concatenate_blocks, select_block_rows
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    gather_segments,
    repeat_per_element,
    split_keys,
)
from hexq_graph.utils.threads import map_in_threads

_MIN_THREADED_ENTRY_COUNT = 200_000  # per action
_SAMPLE_SIZE = 200
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples spread evenly over every variable, whatever the strides


class _Axis(NamedTuple):
    """One variable of the remaining rows, which are in C order."""

    length: int
    row_stride: int  # the distance between the rows of a line
    stride: int  # the distance between their states

    def locate_rows(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return each row's line, and its index on that line."""
        slab = rows // self.row_stride
        outer_index, index = split_keys(slab, self.length)
        return rows + (outer_index - slab) * self.row_stride, index

    def find_first_rows(self, lines: IntArray) -> IntArray:
        """Return the first row of each line."""
        if self.row_stride == 1:
            return lines * self.length
        return lines + lines // self.row_stride * (self.row_stride * (self.length - 1))

    def mark_lines(self, line_mask: BoolArray, unequal_rows: IntArray) -> None:
        """Set `line_mask` for each row that differs from the next on its line. The last row has no such neighbour."""
        line, index = self.locate_rows(unequal_rows)
        line_mask[line[index < self.length - 1]] = True


def compress_transitions(
    space: Space,
    matrices: list[SparseMatrix],
    state_rewards: FloatArray,
    entry_rewards: list[FloatArray] | None,
    is_terminal: BoolArray,
) -> CaseTable:
    """Return the case table. Variables become wildcards in order of increasing change rate, until one fails the test.

    Parameters
    ----------
    space
        The variables and actions.
    matrices
        Per action, the transition matrix.
    state_rewards
        The reward of each state and action; minus infinity where the action is not available.
    entry_rewards
        Per action, the reward of each matrix entry, if rewards depend on the successor.
    is_terminal
        Per state, whether a step into it ends the episode.
    """
    size, has_terminal_in_space = space.size, is_terminal[: space.size].any()
    map_tasks = map_in_threads if matrices[0].nnz > _MIN_THREADED_ENTRY_COUNT else map

    def build_block(action: int) -> MatrixRows:
        matrix, reward = matrices[action], entry_rewards[action] if entry_rewards else None
        done = is_terminal.take(matrix.indices) if has_terminal_in_space else matrix.indices >= size
        return MatrixRows(matrix.indptr[: size + 1], matrix.indices, done, matrix.data, reward)

    blocks = list(map_tasks(build_block, range(len(matrices))))  # after the first variable, one block for all actions
    axes = _sort_axes_by_sampled_change_rate(space, blocks)

    # The remaining rows are in C order over the action and the variables. A pair is `action * size + state`.
    rewards = state_rewards[:size].reshape(*space.shape, -1)
    pairs: IntArray | None = None  # at first, each row's pair is its index
    unmerged_rows = np.arange(0)  # the rows that represent a line of the previous axis that was not merged
    case_pairs, case_rows = [], []
    for index in axes:
        axis = _Axis(space.shape[index], math.prod(rewards.shape[index + 1 : -1]), math.prod(space.shape[index + 1 :]))
        is_unmerged = _compare_rewards(rewards, axis)
        is_unmerged[axis.locate_rows(unmerged_rows)[0]] = True
        tasks = list(zip(blocks, is_unmerged.reshape(len(blocks), -1)))
        lines = concatenate_blocks(list(map_tasks(partial(_merge_lines, axis), tasks)))
        next_code = split_keys(lines.successor // axis.stride, axis.length)[1]  # a first row's own code is 0
        is_unmerged[lines.find_rows((next_code != 0) & ~lines.done)] = True

        # Each row of an unmerged line is a case, unless it represents rows that are cases already.
        unmerged_lines = is_unmerged.nonzero()[0]
        rows = np.add.outer(axis.find_first_rows(unmerged_lines), np.arange(axis.length) * axis.row_stride).ravel()
        rows.sort(kind="stable")
        rows = np.delete(rows, rows.searchsorted(unmerged_rows))
        case_rows.append(select_block_rows(blocks, rows))
        first_rows = axis.find_first_rows(np.arange(len(is_unmerged)))
        case_pairs.append(rows if pairs is None else pairs[rows])
        pairs = first_rows if pairs is None else pairs[first_rows]
        blocks, unmerged_rows, rewards = [lines], unmerged_lines, rewards[(slice(None),) * index + (slice(1),)]
    assert pairs is not None
    rows = (~is_unmerged).nonzero()[0]
    case_rows.append(lines.select_rows(rows))
    return _build_cases(space, axes, [*case_pairs, pairs[rows]], concatenate_blocks(case_rows), state_rewards)


def _sort_axes_by_sampled_change_rate(space: Space, blocks: list[MatrixRows]) -> list[int]:
    """Sort the variables by how many entries change them in a sample of rows. The order affects only the size."""
    states = (np.arange(_SAMPLE_SIZE) * _GOLDEN_RATIO % 1 * space.size).astype(np.intp)
    sources, successors = [], []
    for block in blocks:
        row, entry = gather_segments(block.offsets, states)
        continues = ~block.done[entry]
        sources.append(states[row[continues]])
        successors.append(block.successor[entry[continues]])
    codes = _unravel_states(np.concatenate(sources + successors), space.shape)
    changes = (codes[: len(codes) // 2] != codes[len(codes) // 2 :]).sum(axis=0).tolist()
    return sorted(range(len(changes)), key=lambda axis: (changes[axis], -axis))


def _compare_rewards(rewards: FloatArray, axis: _Axis) -> BoolArray:
    """Per action and line, whether the rewards differ. In `rewards` the action is the last axis."""
    flat, action_count = rewards.ravel(), rewards.shape[-1]
    differs, stride = np.zeros(len(flat) // axis.length, dtype=bool), axis.row_stride * action_count
    axis._replace(row_stride=stride).mark_lines(differs, (flat[stride:] != flat[:-stride]).nonzero()[0])
    return differs.reshape(-1, action_count).T.ravel()


def _merge_lines(axis: _Axis, task: tuple[MatrixRows, BoolArray]) -> MatrixRows:
    """Given rows and a mask of their lines, mark the lines whose rows differ. Return the first row of each line."""
    rows, is_unmerged = task
    if not is_unmerged.all():
        axis.mark_lines(is_unmerged, rows.find_unequal_rows(axis.row_stride, axis.stride))
    return rows.select_rows(axis.find_first_rows(np.arange(len(is_unmerged))))


def _build_cases(
    space: Space, axes: list[int], pairs_by_depth: list[IntArray], rows: MatrixRows, state_rewards: FloatArray
) -> CaseTable:
    """Build the table with one case per row. The cases of `pairs_by_depth[i]` have wildcards in `axes[:i]`."""
    pairs = np.concatenate(pairs_by_depth)
    action, states = split_keys(pairs, space.size)
    conditions, start = _unravel_states(states, space.shape), 0
    for axis, depth_pairs in zip(axes, pairs_by_depth):
        start += len(depth_pairs)
        conditions[start:, axis] = ANY

    effects = _unravel_states(rows.successor, space.shape)
    np.putmask(effects.T, (repeat_per_element(np.maximum(conditions.T, 0), rows.offsets) == effects.T) | rows.done, ANY)
    pair_reward = repeat_per_element(state_rewards[states, action], rows.offsets)
    reward = pair_reward if rows.reward is None else rows.reward
    cases = CaseTable(conditions, action, rows.offsets, effects, rows.probability, reward, rows.done)
    return cases.select_outcomes((pair_reward != -np.inf) & (rows.probability != 0))


def _unravel_states(states: IntArray, shape: tuple[int, ...]) -> IntArray:
    """Return the codes of each state index, in column-major order. `np.unravel_index` is several times slower."""
    codes, states = np.empty((len(shape), len(states)), dtype=np.int32), states.astype(np.int32)
    for axis in range(len(shape) - 1, 0, -1):
        states, codes[axis] = split_keys(states, shape[axis])
    codes[0] = states
    return codes.T
