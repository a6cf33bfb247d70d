"""Segment, factorization and group-by operations on NumPy arrays.

A segmented array is described by `offsets`, like the rows of a CSR matrix: segment i is
`array[offsets[i] : offsets[i + 1]]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

type IntArray = NDArray[np.signedinteger[Any]]
type FloatArray = NDArray[np.floating[Any]]
type BoolArray = NDArray[np.bool_]
type SparseMatrix = csr_array[np.float64, tuple[int, int]]


def counts_to_offsets(counts: IntArray | BoolArray) -> IntArray:
    """Return the offsets of consecutive segments with the given lengths.

    >>> counts_to_offsets(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(counts) + 1, dtype=np.intp)
    offsets[1:] = counts  # summing in place is several times faster than converting while summing
    offsets.cumsum(out=offsets)
    return offsets


def concatenate_ranges(starts: IntArray, counts: IntArray) -> tuple[IntArray, IntArray]:
    """Concatenate each `range(start, start + count)`. Return each element's range index, and the elements.

    >>> [column.tolist() for column in concatenate_ranges(np.array([10, 20]), np.array([1, 2]))]
    [[0, 1, 1], [10, 20, 21]]
    """
    if len(counts) == 1:
        return np.zeros(counts[0], dtype=np.intp), np.arange(starts[0], starts[0] + counts[0], dtype=np.intp)
    if (counts == 1).all():  # the common case in a deterministic model
        return np.arange(len(counts)), starts.astype(np.intp, copy=False)
    range_index = np.arange(len(counts)).repeat(counts)
    elements = (starts - counts_to_offsets(counts)[:-1])[range_index]
    elements += np.arange(len(elements))
    return range_index, elements


def gather_segments(offsets: IntArray, segment_ids: IntArray) -> tuple[IntArray, IntArray]:
    """For each element of the given segments, return its segment's index in `segment_ids`, and its own index."""
    starts = offsets[segment_ids]
    return concatenate_ranges(starts, offsets[1:][segment_ids] - starts)


def select_segments(offsets: IntArray, segment_ids: IntArray) -> tuple[IntArray, IntArray]:
    """Return the offsets of the given segments once they are concatenated, and the index of each of their elements.

    >>> [column.tolist() for column in select_segments(np.array([0, 2, 3]), np.array([1, 0]))]
    [[0, 1, 3], [2, 0, 1]]
    """
    starts = offsets[segment_ids]
    counts = offsets[1:][segment_ids] - starts
    if (counts == 1).all():
        return np.arange(len(counts) + 1), starts.astype(np.intp, copy=False)
    new_offsets = counts_to_offsets(counts)
    elements = (starts - new_offsets[:-1]).repeat(counts)
    elements += np.arange(len(elements))
    return new_offsets, elements


def repeat_per_element[T: np.generic](segment_values: NDArray[T], offsets: IntArray) -> NDArray[T]:
    """Return per element the value of its segment. The segments are on the last axis."""
    counts = offsets[1:] - offsets[:-1]
    return segment_values if (counts == 1).all() else segment_values.repeat(counts, axis=-1)


def offsets_to_segment_ids(offsets: IntArray) -> IntArray:
    """Return the segment of each element."""
    return repeat_per_element(np.arange(len(offsets) - 1), offsets)


def factorize_keys(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the sorted unique values of non-negative `keys`, and each key's index among them.

    >>> [column.tolist() for column in factorize_keys(np.array([7, 3, 7]))]
    [[3, 7], [1, 0, 1]]
    """
    bound = int(keys.max(initial=0)) + 1
    if not _is_dense(bound, len(keys)):
        return np.unique(keys, return_inverse=True)
    unique_keys = indices_to_mask(keys, bound).nonzero()[0]  # dense keys need no sort
    return unique_keys, find_key_indices(keys, unique_keys)


def find_key_indices(keys: IntArray, unique_keys: IntArray) -> IntArray:
    """Return each key's index in `unique_keys`, which is sorted, non-negative and contains all of `keys`.

    >>> find_key_indices(np.array([7, 3, 7]), np.array([3, 5, 7])).tolist()
    [2, 0, 2]
    """
    bound = int(unique_keys[-1]) + 1 if len(unique_keys) else 0
    if bound == len(unique_keys):
        return keys.astype(np.intp, copy=False)
    if not _is_dense(bound, len(keys)):
        return unique_keys.searchsorted(keys)
    index_by_key = np.empty(bound, dtype=np.intp)
    index_by_key[unique_keys] = np.arange(len(unique_keys))
    return index_by_key[keys]


def _is_dense(bound: int, key_count: int) -> bool:
    """Return whether a table of length `bound` is cheaper than sorting or searching `key_count` keys."""
    return bound <= 8 * key_count + 16_384


def indices_to_mask(indices: IntArray, size: int) -> BoolArray:
    """Return a mask of length `size` that is true at `indices`."""
    mask = np.zeros(size, dtype=bool)
    mask[indices] = True
    return mask


def find_first_index_per_group(group_ids: IntArray, group_count: int, among: BoolArray | IntArray) -> IntArray:
    """For each group, return its first index `among` those in a mask or an array of indices, or -1.

    >>> find_first_index_per_group(np.array([0, 0, 1]), 2, np.array([False, True, False])).tolist()
    [1, -1]
    """
    indices, result = to_indices(among), np.full(group_count, -1, dtype=np.intp)
    if len(indices):  # as an unsigned integer, -1 is the largest
        np.minimum.at(result.view(np.uintp), group_ids[indices], indices.view(np.uintp))
    return result


def to_indices(selection: BoolArray | IntArray) -> IntArray:
    """Convert a mask or an array of indices to indices of the type that NumPy gathers fastest."""
    return selection.nonzero()[0] if selection.dtype == bool else selection.astype(np.intp, copy=False)


def split_keys(keys: IntArray, radix: int) -> tuple[IntArray, IntArray]:
    """Return `np.divmod(keys, radix)`, which itself is several times slower."""
    quotient = keys // radix
    return quotient, keys - quotient * radix


def find_sorted_index(key: int, keys: IntArray) -> int | None:
    """Return the index of `key` in the sorted array `keys`, or None if it is absent."""
    index = int(keys.searchsorted(key))
    return index if index < len(keys) and keys[index] == key else None


def build_csr_matrix(data: FloatArray, columns: IntArray, offsets: IntArray, column_count: int) -> SparseMatrix:
    """Build a sparse matrix whose row i is segment i of `data` and `columns`. SciPy does not check `columns`."""
    parts = (np.asarray(data, np.float64), np.asarray(columns, np.int32), np.asarray(offsets, np.int32))
    return csr_array(parts, shape=(len(offsets) - 1, column_count))


class GroupIndex:
    """An index from each group ID to the rows that have it.

    >>> groups = GroupIndex(np.array([1, 0, 1]), 2)
    >>> groups[1].tolist(), groups.counts.tolist(), groups.compute_ranks().tolist()
    ([0, 2], [1, 2], [0, 0, 1])
    """

    def __init__(self, group_ids: IntArray, group_count: int) -> None:
        self.group_ids = group_ids
        self.order: IntArray
        self.counts: IntArray
        if group_count == 1:
            self.order, self.counts = np.arange(len(group_ids)), np.array([len(group_ids)])
        else:  # NumPy sorts 8-bit and 16-bit integers in linear time
            self.order = group_ids.astype(np.min_scalar_type(group_count)).argsort(kind="stable")
            self.counts = np.bincount(group_ids, minlength=group_count)
        self.offsets = counts_to_offsets(self.counts)

    def __getitem__(self, group_id: int) -> IntArray:
        return self.order[self.offsets[group_id] : self.offsets[group_id + 1]]

    def gather_rows(self, group_ids: IntArray) -> tuple[IntArray, IntArray]:
        """For each row of the given groups, return its group's index in `group_ids`, and the row."""
        group_index, sorted_index = gather_segments(self.offsets, group_ids)
        return group_index, self.order[sorted_index]

    def compute_ranks(self) -> IntArray:
        """Return each row's index within its group."""
        ranks = np.empty(len(self.order), dtype=np.intp)
        ranks[self.order] = np.arange(len(self.order))
        return ranks - self.offsets[self.group_ids]
