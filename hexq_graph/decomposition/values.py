"""The values of all states: the recursion of `evaluation`, vectorized over the prefixes of each region."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hexq_graph.decomposition.evaluation import combine_values
from hexq_graph.decomposition.level_solution import LevelSolution
from hexq_graph.model.state_set import MAX_ROWS
from hexq_graph.utils.arrays import (
    FloatArray,
    GroupIndex,
    IntArray,
    counts_to_offsets,
    factorize_keys,
    split_keys,
)
from hexq_graph.utils.validation import check_limit

_LIMIT_ADVICE = "ask for single states with value(state)"


class _LevelValues(NamedTuple):
    """V of each sub-MDP of a level, at every prefix of its region."""

    region_offsets: IntArray  # each region's segment of `flat_indices`
    flat_indices: IntArray  # per prefix, its term of the index into the flattened array of all states
    first_sub_mdp: IntArray  # per region
    sub_mdp_offsets: IntArray  # each sub-MDP's segment of `values`
    values: FloatArray


def compute_all_values(levels: Sequence[LevelSolution]) -> FloatArray:
    """Return V of the root sub-MDP, with one axis per variable."""
    mdp = levels[0].projection.mdp
    check_limit(mdp.space.size, MAX_ROWS, "states in a table of all values", _LIMIT_ADVICE)
    level_values = _LevelValues(np.arange(2), np.arange(1), np.arange(2), np.arange(2), np.zeros(1))  # level 0
    for level in levels:
        level_values = _compute_level_values(level, level_values)
    values = np.empty(mdp.space.shape)
    values.ravel()[level_values.flat_indices] = level_values.values
    if mdp.states.count < mdp.space.size:
        values[~mdp.states.to_mask()] = -np.inf
    return values


def _compute_level_values(level: LevelSolution, below: _LevelValues) -> _LevelValues:
    """Compute the values of `level`. Each level state is a block, with one element per prefix of its region below."""
    projection, solutions, states = level.projection, level.sub_mdps, level.states_by_region
    region_below, state_value = split_keys(projection.state_key, projection.value_count)
    block_size = (below.region_offsets[1:] - below.region_offsets[:-1])[region_below]
    block_offsets = counts_to_offsets(block_size[states.order])
    region_offsets, block_start = block_offsets[states.offsets], np.empty_like(block_size)
    block_start[states.order] = block_offsets[:-1]
    sub_mdp_offsets = counts_to_offsets((region_offsets[1:] - region_offsets[:-1])[solutions.region])
    check_limit(sub_mdp_offsets[-1], 8 * MAX_ROWS, "values of one level's sub-MDPs at all states", _LIMIT_ADVICE)

    # A prefix's flat index is that of its prefix below, plus the term of this level's value.
    shape, index_term = projection.mdp.space.shape, np.zeros_like(state_value)
    for column in reversed(projection.columns):
        state_value, code = split_keys(state_value, shape[column])
        index_term += code * math.prod(shape[column + 1 :])
    flat_indices = np.empty(block_offsets[-1], dtype=np.intp)
    for batch, size in _iter_batches(block_size, block_size):
        indices = _read_blocks(below.flat_indices, below.region_offsets[region_below[batch]], size)
        _view_blocks(flat_indices, size)[block_start[batch]] = indices + index_term[batch, None]

    # Each candidate choice gives a block of Q values. V is their maximum.
    sub_mdp, prefix = solutions.sub_mdp[level.candidates], solutions.prefix[level.candidates]
    state, child = projection.prefix_state[prefix], level.child_by_prefix[prefix]
    e_values, e_errors = solutions.value[level.candidates, None], solutions.value_low[level.candidates, None]
    sub_mdp_start = sub_mdp_offsets[:-1] - region_offsets[solutions.region]
    start, child_start = sub_mdp_start[sub_mdp] + block_start[state], below.sub_mdp_offsets[child]
    values, has_rounding_error = np.full(sub_mdp_offsets[-1], -np.inf), e_errors.any()
    # The candidates of one block have different children, so those with equal child ranks write distinct blocks.
    child_rank, is_discounted = child - below.first_sub_mdp[region_below][state], level.structure.discount < 1
    needs_discount = (level.structure.target[sub_mdp] < 0) & is_discounted
    batch_keys = (child_rank * (block_size.max() + 1) + block_size[state]) * 2 + needs_discount
    for batch, size in _iter_batches(batch_keys, block_size[state]):
        child_values = _read_blocks(below.values, child_start[batch], size)
        if needs_discount[batch][0] and level.below:
            child_rewards, child_discounts = level.below.structure.convert_steps(-child_values)
            child_rewards[child_values == -np.inf] = -np.inf
            q_values = combine_values(child_rewards, e_values[batch], child_discounts)
        else:
            q_values = combine_values(child_values, e_values[batch])
        if has_rounding_error:  # added last, because it matters where the other terms cancel
            q_values += e_errors[batch]
        _maximize_blocks(values, start[batch], q_values, is_first=not child_rank[batch][0])

    if is_discounted:  # a call of the non-terminating sub-MDP below has D = 0, so its Q is the child's V
        state = (level.non_terminating_child >= 0).nonzero()[0]
        child_start = below.sub_mdp_offsets[level.non_terminating_child[state]]
        start = sub_mdp_start[level.structure.sub_mdp_offsets[level.regions.region[state] + 1] - 1] + block_start[state]
        for batch, size in _iter_batches(block_size[state], block_size[state]):
            _maximize_blocks(values, start[batch], _view_blocks(below.values, size)[child_start[batch]], is_first=False)
    return _LevelValues(region_offsets, flat_indices, level.structure.sub_mdp_offsets, sub_mdp_offsets, values)


def _maximize_blocks(values: FloatArray, start: IntArray, q_values: FloatArray, is_first: bool) -> None:
    """Raise the block of `values` at each `start` to its row of `q_values`. The first write needs no comparison."""
    blocks = _view_blocks(values, q_values.shape[1])
    blocks[start] = q_values if is_first else np.maximum(q_values, blocks[start], out=q_values)


def _read_blocks[T: np.generic](array: NDArray[T], start: IntArray, size: int) -> NDArray[T]:
    """Return the block at each `start` as a row, or a single row to broadcast if all are the same block."""
    return _view_blocks(array, size)[start[:1] if (start == start[0]).all() else start]


def _view_blocks[T: np.generic](array: NDArray[T], size: int) -> NDArray[T]:
    """Return a writeable view whose row i is `array[i : i + size]`. `sliding_window_view` is slower to call."""
    return np.ndarray((len(array) - size + 1, size), array.dtype, array, strides=array.strides * 2)


def _iter_batches(keys: IntArray, block_size: IntArray) -> Iterator[tuple[IntArray | slice, int]]:
    """Yield the indices of the blocks of each key, in order of the keys, and their common size."""
    if len(keys) and (keys == keys[0]).all():
        yield slice(None), int(block_size[0])
        return
    distinct_keys, batch_ids = factorize_keys(keys)
    batches = GroupIndex(batch_ids, len(distinct_keys))
    for index in range(len(distinct_keys)):
        yield batches[index], int(block_size[batches[index][0]])
