"""Select, concatenate and compare the rows of transition matrices, for `compression`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, counts_to_offsets, gather_segments, select_segments

_SHIFT_SAMPLE_SIZE = 9


class MatrixRows(NamedTuple):
    """Rows of transition matrices. Row i has the entries from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: IntArray
    successor: IntArray
    done: BoolArray
    probability: FloatArray
    reward: FloatArray | None  # None if it does not depend on the successor

    def select_rows(self, rows: IntArray) -> MatrixRows:
        """Return a copy of the given rows."""
        offsets, entries = select_segments(self.offsets, rows)
        reward = None if self.reward is None else self.reward[entries]
        return MatrixRows(offsets, self.successor[entries], self.done[entries], self.probability[entries], reward)

    def find_rows(self, entry_mask: BoolArray) -> IntArray:
        """Return the row of each entry in `entry_mask`."""
        return self.offsets[1:].searchsorted(entry_mask.nonzero()[0].astype(self.offsets.dtype), side="right")

    def find_unequal_rows(self, row_stride: int, state_stride: int) -> IntArray:
        """Return the rows that differ from the row `row_stride` later, whose successors are `state_stride` higher."""
        entry_count = int(self.offsets[-1])
        may_terminate = self.done[:entry_count].any()

        def compare_entries(first: IntArray | slice, second: IntArray | slice) -> BoolArray:
            differs: BoolArray = self.successor[second] - self.successor[first] != state_stride
            if may_terminate:  # the successor of a step that ends the episode is irrelevant
                differs &= ~self.done[first]
            for column in (self.done if may_terminate else None, self.probability, self.reward):
                if column is not None:
                    differs |= column[first] != column[second]
            return differs

        # An entry's counterpart is `shift` entries later. Most rows have one shift, and are compared as two slices.
        shift = self.offsets[row_stride:] - self.offsets[:-row_stride]
        sample = sorted(shift[:: len(shift) // _SHIFT_SAMPLE_SIZE + 1].tolist())
        common_shift = sample[len(sample) // 2]
        differs = compare_entries(slice(entry_count - common_shift), slice(common_shift, entry_count))
        if not (is_irregular := shift != common_shift).any():
            return self.find_rows(differs)
        has_equal_count = shift[1:] == shift[:-1]
        irregular_rows = (is_irregular[:-1] & has_equal_count).nonzero()[0]
        row_index, entries = gather_segments(self.offsets, irregular_rows)
        differs = np.append(differs, np.zeros(common_shift, dtype=bool))
        differs[entries] = compare_entries(entries, entries + shift[irregular_rows][row_index])
        return np.append(self.find_rows(differs), (~has_equal_count).nonzero()[0])


def concatenate_blocks(blocks: Sequence[MatrixRows]) -> MatrixRows:
    """Concatenate results of `select_rows`."""
    if len(blocks) == 1:
        return blocks[0]
    offsets, successor, done, probability, reward = zip(*blocks)
    starts = counts_to_offsets(np.array(list(map(len, done))))
    return MatrixRows(
        np.concatenate([starts[:1], *(each[1:] + start for each, start in zip(offsets, starts))]),
        np.concatenate(successor),
        np.concatenate(done),
        np.concatenate(probability),
        None if reward[0] is None else np.concatenate(reward),
    )


def select_block_rows(blocks: Sequence[MatrixRows], rows: IntArray) -> MatrixRows:
    """Select sorted `rows` of the concatenation of `blocks`, which have equally many, without building it."""
    row_count = len(blocks[0].offsets) - 1
    bounds = rows.searchsorted(np.arange(len(blocks) + 1) * row_count).tolist()
    return concatenate_blocks(
        [block.select_rows(rows[bounds[i] : bounds[i + 1]] - i * row_count) for i, block in enumerate(blocks)]
    )
