"""The one-to-one mapping between the states of a model and those of its factored form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.model.space import Space, State
from hexq_graph.model.state_set import ConditionIndex
from hexq_graph.utils.arrays import IntArray
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_list, format_state, format_value


@dataclass(frozen=True, eq=False)
class StateMapping:
    """Two encodings of the same states. Row i of `original_codes` and row i of `codes` are one state.

    Attributes
    ----------
    original_space, original_codes
        The original variables, and per state a code for each.
    space, codes
        The discovered variables, and per state a code for each.

    Examples
    --------
    >>> original, factored = Space({"state": "abc"}, ["go"]), Space({"x": range(2), "y": range(2)}, ["go"])
    >>> mapping = StateMapping(original, np.array([[0], [1], [2]]), factored, np.array([[0, 0], [1, 0], [0, 1]]))
    >>> mapping.encode_state({"state": "c"}), mapping.format_original_states({"x": 0})
    ({'x': 0, 'y': 1}, 'state=a and state=c')
    """

    original_space: Space
    original_codes: IntArray
    space: Space
    codes: IntArray

    def encode_state(self, original_state: State) -> dict[str, Any]:
        """Return the discovered variables' values for a complete state of the original model."""
        row = _find_state_row(self._original_index, self.original_space, original_state)
        return self.space.decode_state(self.codes[row])

    def decode_state(self, state: State) -> dict[str, Any]:
        """Return the original variables' values for a complete state of the factored model."""
        return self.original_space.decode_state(self.original_codes[_find_state_row(self._index, self.space, state)])

    def find_rows(self, partial_state: State) -> IntArray:
        """Return the rows of the states that have the given values of some discovered variables."""
        columns = [self.space.get_column(name) for name in partial_state]
        codes = [self.space.encode_value(name, value) for name, value in partial_state.items()]
        return np.flatnonzero((self.codes[:, columns] == codes).all(axis=1))

    def format_row(self, row: int, *, with_names: bool = True) -> str:
        """Format the original state in `row` as `state=a` or `(row=1, col=2)`; without names, `a` or `(1, 2)`."""
        state = self.original_space.decode_state(self.original_codes[row])
        text = format_state(state) if with_names else ", ".join(map(format_value, state.values()))
        return text if len(state) == 1 else f"({text})"

    def format_original_states(self, partial_state: State, max_items: int = 4) -> str:
        """List up to `max_items` of the original states that match `partial_state`, and count the others."""
        return format_list(self.find_rows(partial_state).tolist(), self.format_row, max_items)

    @cached_property
    def _original_index(self) -> ConditionIndex:
        return ConditionIndex(self.original_codes)

    @cached_property
    def _index(self) -> ConditionIndex:
        return ConditionIndex(self.codes)


def _find_state_row(index: ConditionIndex, space: Space, state: State) -> int:
    row = index.find_row(space.encode_state(state))
    if row is None:
        raise ModelError(f"the state ({format_state(state)}) does not exist")
    return row
