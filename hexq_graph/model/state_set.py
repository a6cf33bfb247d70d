"""Sets of states, stored as conditions so that the states are never listed.

A *condition* is a row of codes, one per variable. The wildcard `ANY` matches every value.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hexq_graph.model.space import Space, State
from hexq_graph.utils.arrays import BoolArray, IntArray, concatenate_ranges
from hexq_graph.utils.validation import check_limit

ANY = -1
MAX_ROWS = 50_000_000


def expand_wildcards(
    conditions: IntArray, rows: IntArray, columns: Sequence[int], space: Space
) -> tuple[IntArray, IntArray]:
    """Repeat each of `rows` once for every combination of values that its condition matches in `columns`.

    Return each repetition's index in `rows`, and its combination as a flat index in C order.
    """
    row_index, code = np.arange(len(rows)), np.zeros(len(rows), dtype=np.intp)
    for column in columns:
        size, value = space.shape[column], conditions[:, column][rows]
        is_wildcard = value == ANY
        if is_wildcard.any():
            counts = np.where(is_wildcard, size, 1)
            advice = "try another order of the variables, or a smaller model"
            check_limit(counts.sum(), MAX_ROWS, f"rows needed to list {space.names[column]!r}", advice)
            repeated_index, value = concatenate_ranges(np.maximum(value, 0), counts)
            row_index, code, rows = row_index[repeated_index], code[repeated_index], rows[repeated_index]
        code = code * size + value
    return row_index, code


class ConditionIndex:
    """A binary-search index of disjoint conditions, with one lookup per distinct wildcard pattern."""

    def __init__(self, conditions: IntArray) -> None:
        is_wildcard = conditions == ANY
        _, pattern_rows = np.unique(_pack_rows(np.packbits(is_wildcard, axis=1)), return_index=True)
        self._patterns = np.where(is_wildcard[pattern_rows], ANY, 0).astype(np.int32)
        keys = _pack_rows(conditions.astype(np.int32))
        self._order = np.argsort(keys)
        self._sorted_keys = keys[self._order]

    def find_row(self, codes: Sequence[int]) -> int | None:
        """Return the index of the condition that matches `codes`, or None."""
        query_keys = _pack_rows(self._patterns | np.array(codes, dtype=np.int32))  # ANY has every bit set
        indices = self._sorted_keys.searchsorted(query_keys)
        matches = indices[self._sorted_keys.take(indices, mode="clip") == query_keys]
        return int(self._order[matches[0]]) if len(matches) else None


def _pack_rows(rows: NDArray[Any]) -> NDArray[np.bytes_]:
    """View each row as one byte string, so that rows can be sorted and compared."""
    return np.ascontiguousarray(rows).view(f"S{rows.itemsize * rows.shape[1]}").ravel()


class StateSet:
    """The states that match one of several disjoint conditions, and use only `allowed` values.

    Parameters
    ----------
    space
        The variables.
    conditions
        One row of codes per condition. By default, one condition that matches every state.
    allowed
        For some columns, a mask of the allowed codes.

    Examples
    --------
    >>> space = Space({"x": range(3), "y": "ab"}, ["go"])
    >>> states = StateSet(space, np.array([[0, ANY], [2, 1]]))
    >>> states.count, {"x": 1, "y": "a"} in states, list(states)[-1]
    (3, False, {'x': 2, 'y': 'b'})
    """

    def __init__(
        self, space: Space, conditions: IntArray | None = None, allowed: dict[int, BoolArray] | None = None
    ) -> None:
        self.space = space
        self.allowed = allowed or {}
        if conditions is None:
            conditions = np.full((1, len(space.names)), ANY)
        for column, mask in self.allowed.items():
            conditions = conditions[np.append(mask, mask.any())[conditions[:, column]]]
        self.conditions: IntArray = conditions

    @cached_property
    def count(self) -> int:
        """The exact number of states."""
        return int(self._condition_sizes.sum())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for condition in self.conditions:
            codes = [self._allowed_codes[column] if code == ANY else [code] for column, code in enumerate(condition)]
            yield from map(self.space.decode_state, product(*codes))

    def __contains__(self, state: State) -> bool:
        return self.contains_codes(self.space.encode_state(state))

    def __repr__(self) -> str:
        return f"<{self.count:,} states>"

    def contains_codes(self, codes: Sequence[int]) -> bool:
        """Return whether the state with these codes is in the set."""
        if self.count == self.space.size:
            return True
        is_allowed = all(mask[codes[column]] for column, mask in self.allowed.items())
        return is_allowed and self._condition_index.find_row(codes) is not None

    def expand_wildcards(self, rows: IntArray, columns: Sequence[int]) -> tuple[IntArray, IntArray]:
        """Apply the function `expand_wildcards` to the set's conditions, and keep only allowed values."""
        row_index, code = expand_wildcards(self.conditions, rows, columns, self.space)
        for index, column in enumerate(columns):
            if column in self.allowed:
                stride = math.prod(self.space.get_sizes(columns[index + 1 :]))
                keep = self.allowed[column][code // stride % self.space.shape[column]]
                row_index, code = row_index[keep], code[keep]
        return row_index, code

    def to_mask(self) -> BoolArray:
        """Return a membership mask with one axis per variable."""
        check_limit(self.space.size, MAX_ROWS, "states in the table", "query individual states")
        mask = np.full(self.space.shape, self.count == self.space.size)
        if self.count < self.space.size:
            mask.flat[self.expand_wildcards(np.arange(len(self.conditions)), range(len(self.space.names)))[1]] = True
        return mask

    def sample_state(self, rng: np.random.Generator) -> dict[str, Any]:
        """Return a uniformly random state of the set."""
        bounds = self._cumulative_sizes
        row = self.conditions[bounds.searchsorted(rng.random() * bounds[-1], side="right")]
        return self.space.decode_state(
            codes[rng.integers(len(codes))] if code == ANY else code for code, codes in zip(row, self._allowed_codes)
        )

    @cached_property
    def _allowed_codes(self) -> list[IntArray]:
        """Per column, the codes that `ANY` matches."""
        return [
            np.flatnonzero(self.allowed[column]) if column in self.allowed else np.arange(size)
            for column, size in enumerate(self.space.shape)
        ]

    @cached_property
    def _condition_sizes(self) -> NDArray[Any]:
        dtype = np.int64 if self.space.size < 2**63 else object
        value_counts = np.array([len(codes) for codes in self._allowed_codes], dtype=dtype)
        sizes: NDArray[Any] = np.where(self.conditions == ANY, value_counts, 1).prod(axis=1)
        return sizes

    @cached_property
    def _cumulative_sizes(self) -> NDArray[np.float64]:
        return np.cumsum(self._condition_sizes.astype(float))

    @cached_property
    def _condition_index(self) -> ConditionIndex:
        return ConditionIndex(self.conditions)
