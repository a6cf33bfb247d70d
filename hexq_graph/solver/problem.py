"""The solver's input, and its comparison tolerances. The package docstring defines the notation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    build_csr_matrix,
    find_first_index_per_group,
    gather_segments,
    indices_to_mask,
    offsets_to_segment_ids,
    select_segments,
    to_indices,
)

FINEST_RESOLUTION = 1e-29  # the sum of two floats has about 32 digits


@dataclass(frozen=True, eq=False)
class SparseMDP:
    """An MDP in state-action form, with one row per available action of each state.

    Attributes
    ----------
    state_index
        Per row, its state.
    reward
        Per row, the expected reward.
    steps
        Per row, the expected number of primitive steps.
    entry_offsets
        Row i has the entries from `entry_offsets[i]` up to `entry_offsets[i + 1]`, and at least one.
    successor, probability
        Per entry, a next state and its probability.
    terminal_index
        The index of the terminal state, which equals the number of other states.
    stop_probability
        Per row, a probability of termination that the entries omit. It represents a discount.
    """

    state_index: IntArray
    reward: FloatArray
    steps: FloatArray
    entry_offsets: IntArray
    successor: IntArray
    probability: FloatArray
    terminal_index: int
    stop_probability: FloatArray | None = None

    @staticmethod
    def from_matrix(state_index: IntArray, reward: FloatArray, steps: FloatArray, matrix: SparseMatrix) -> SparseMDP:
        """Build a problem from each row's successor distribution. The last column is the terminal state."""
        return SparseMDP(state_index, reward, steps, matrix.indptr, matrix.indices, matrix.data, matrix.shape[1] - 1)

    @cached_property
    def transition_matrix(self) -> SparseMatrix:
        """Per row, the successor distribution. The last column is the terminal state."""
        return build_csr_matrix(self.probability, self.successor, self.entry_offsets, self.terminal_index + 1)

    @property
    def is_deterministic(self) -> bool:
        """Whether every row has one successor."""
        return len(self.successor) == len(self.state_index)

    @cached_property
    def entry_row(self) -> IntArray:
        """Per entry, its row."""
        return offsets_to_segment_ids(self.entry_offsets)

    @cached_property
    def entry_state(self) -> IntArray:
        """Per entry, the state of its row."""
        return self.repeat_per_entry(self.state_index)

    def repeat_per_entry[T: np.generic](self, row_values: NDArray[T]) -> NDArray[T]:
        """Return per entry the element of `row_values` for its row."""
        return row_values if self.is_deterministic else row_values[self.entry_row]

    def any_per_row(self, entry_mask: BoolArray) -> BoolArray:
        """Return per row whether `entry_mask` is true for any of its entries."""
        row_count = len(self.state_index)
        return entry_mask if self.is_deterministic else indices_to_mask(self.entry_row[entry_mask], row_count)

    def may_change_state(self) -> BoolArray:
        """Return per row whether it has a successor other than its own state."""
        if self.is_deterministic:
            return np.not_equal(self.successor, self.state_index)
        changes_state: BoolArray = self.successor[self.entry_offsets[:-1]] != self.state_index
        rows = (~changes_state).nonzero()[0]  # the first entry decides most rows
        index, entries = gather_segments(self.entry_offsets, rows)
        changes_state[rows[index[self.successor[entries] != self.state_index[rows][index]]]] = True
        return changes_state

    def select_rows(self, rows: BoolArray | IntArray) -> SparseMDP:
        """Return the problem restricted to `rows`, a mask or an array of indices."""
        if rows.dtype == bool and rows.all():
            return self
        rows = to_indices(rows)
        offsets, entries = (
            (np.arange(len(rows) + 1), rows) if self.is_deterministic else select_segments(self.entry_offsets, rows)
        )
        return SparseMDP(
            self.state_index[rows], self.reward[rows], self.steps[rows], offsets,
            self.successor[entries], self.probability[entries], self.terminal_index,
            None if self.stop_probability is None else self.stop_probability[rows],
        )  # fmt: skip

    def append_rows(
        self, state_index: IntArray, reward: FloatArray, steps: FloatArray, successor: IntArray
    ) -> SparseMDP:
        """Return the undiscounted problem with more rows, which are deterministic."""
        entry_count = len(self.successor)
        return SparseMDP(
            np.concatenate([self.state_index, state_index]),
            np.concatenate([self.reward, reward]),
            np.concatenate([self.steps, steps]),
            np.concatenate([self.entry_offsets, np.arange(entry_count + 1, entry_count + len(successor) + 1)]),
            np.concatenate([self.successor, successor]),
            np.concatenate([self.probability, np.ones(len(successor))]),
            self.terminal_index,
        )

    def renumber_states(self, new_index: IntArray, terminal_index: int) -> SparseMDP:
        """Return the problem in which state s has the index `new_index[s]`. Several states may get the same."""
        return SparseMDP(
            new_index[self.state_index], self.reward, self.steps, self.entry_offsets,
            new_index.take(self.successor), self.probability, terminal_index, self.stop_probability,
        )  # fmt: skip

    def compute_backup(self, value: FloatArray) -> FloatArray:
        """Return per row the Bellman backup r + P v of `value`."""
        result: FloatArray = self.transition_matrix @ value
        result += self.reward
        return result

    def max_per_state(self, row_values: FloatArray) -> FloatArray:
        """Return per state the maximum of `row_values` over its rows, and 0 for the terminal state."""
        result = np.full(self.terminal_index + 1, -np.inf)
        np.maximum.at(result, self.state_index, row_values)
        result[-1] = 0
        return result

    def find_first_row_per_state(self, rows: BoolArray | IntArray) -> IntArray:
        """Return per state its first row among `rows`, a mask or an array of indices, or -1."""
        return find_first_index_per_group(self.state_index, self.terminal_index, rows)

    def find_best_row_per_state(self, row_values: FloatArray) -> IntArray:
        """Return per state its first row with the maximum of `row_values`, or -1."""
        return self.find_first_row_per_state(row_values == self.max_per_state(row_values)[self.state_index])


@dataclass(frozen=True)
class Tolerance:
    """The thresholds below which two values count as equal.

    Attributes
    ----------
    rtol
        The relative tolerance of a tie. It is 0 if all sums are exact.
    unit
        The magnitude added to a value before a relative tolerance is applied, so that 0 has a tolerance too.
    resolution
        The smallest gain per step for which policy iteration changes a row, relative to the value.
    """

    rtol: float = 2.0**-37  # about 7e-12; not a power of ten, which round rewards would hit exactly
    unit: float = 1e-16
    resolution: float = 1e-13

    @staticmethod
    def from_outcomes(reward: FloatArray, probability: FloatArray) -> Tolerance:
        """Return the tolerance for a model with these outcome rewards and probabilities."""
        if (probability == 1).all() and (reward == np.rint(reward)).all():
            return Tolerance(0.0, 0.0, 0.0)
        # A rare transition makes a long episode, over which a small gain per step adds up.
        rarity_factor = min(1.0, 100 * float(probability.min(initial=1.0)))
        return Tolerance(
            unit=Tolerance.unit * float(np.abs(reward[reward != 0]).min(initial=1.0)),
            resolution=max(Tolerance.resolution * rarity_factor**3, FINEST_RESOLUTION),
        )

    def compute_min_gain(self, value: FloatArray) -> FloatArray:
        """Compute the smallest gain per step that counts at each value."""
        return self.resolution * (np.abs(value) + self.unit)

    def compute_tolerance[T: (float, FloatArray)](self, value: T) -> T:
        """Compute the largest difference from `value` that counts as a tie."""
        return self.rtol * (abs(value) + self.unit)
