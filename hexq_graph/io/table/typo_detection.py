"""Detect a misspelled name in a table that is otherwise valid.

One "dsek" for "desk" creates a new state, and removes a row from the intended one. The table is still an MDP, so
validation accepts it. The evidence is two similar names whose sets of actions are complementary. In a log, it
is a rare name whose correction makes its steps repeat other steps, or closes a gap in a trajectory.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from hexq_graph.model.transition_table import NO_ACTION, TransitionTable
from hexq_graph.utils.arrays import BoolArray, IntArray, indices_to_mask

_MAX_INCOMPLETE_STATES = 20  # if more states lack a common action, that is taken to be intentional
_MAX_PAIRS_PER_ROW = 8  # in a sparser table, most states lack most actions
_MAX_TYPO_CELLS = 4  # a name in more cells of a log is intended
_MAX_RARE_NAMES, _MAX_CORRECTIONS = 20, 1000  # per variable of a log


class SuspectedTypo(NamedTuple):
    """A row index, the variable that it misspells (None for the action), and the probable correct value."""

    row: int
    variable: str | None
    correction: Hashable
    is_next_value: bool = False


def find_suspected_typo(table: TransitionTable) -> SuspectedTypo | None:
    """Return the first probable misspelling of a state or an action, or None."""
    space, (state_count, (states, next_states)) = table.space, table.state_indices
    action_count = len(space.actions)
    if state_count * action_count > _MAX_PAIRS_PER_ROW * len(states):
        return None
    pairs = (states * action_count + table.action)[table.action != NO_ACTION]
    is_available = indices_to_mask(pairs, state_count * action_count).reshape(state_count, action_count)
    states_per_action, has_actions = is_available.sum(axis=0), is_available.any(axis=1)
    is_common = 2 * states_per_action > has_actions.sum()
    incomplete_states = np.flatnonzero(has_actions & ~is_available[:, is_common].all(axis=1))
    if len(incomplete_states) > _MAX_INCOMPLETE_STATES:
        return None
    first_rows = {state: int((states == state).argmax()) for state in incomplete_states.tolist()}
    for state, row in first_rows.items():
        for rare_action in np.flatnonzero(is_available[state] & ~is_common & (states_per_action == 1)):
            for missing_action in np.flatnonzero(is_common & ~is_available[state]):
                if _is_misspelling(space.actions[rare_action], space.actions[missing_action]):
                    typo_row = int(((states == state) & (table.action == rare_action)).argmax())
                    return SuspectedTypo(typo_row, None, space.actions[missing_action])
        if (next_states[states != state] == state).any():  # another state leads to it, so its name is intended
            continue
        for other_state, other_row in first_rows.items():
            columns = np.flatnonzero(table.state[row] != table.state[other_row])
            if len(columns) == 1 and (is_available[state] ^ is_available[other_state])[is_common].all():
                name = space.names[columns[0]]
                actual, expected = (space.variables[name][code] for code in table.state[[row, other_row], columns[0]])
                if _is_corruption(actual, expected):
                    return SuspectedTypo(row, name, expected)
    return None


def iter_logged_typos(table: TransitionTable, has_successor: BoolArray) -> Iterator[SuspectedTypo]:
    """Yield the probable misspellings in a log. `has_successor` marks the rows whose next state is in the next row."""
    space, rows = table.space, np.flatnonzero(table.action != NO_ACTION)
    rewards = np.unique(table.reward[rows], return_inverse=True)[1]
    steps = np.column_stack([table.state[rows], table.next_state[rows], table.action[rows], rewards, table.done[rows]])
    for column, (name, values) in enumerate(space.variables.items()):
        columns = [column, len(space.names) + column]
        for actual, expected in _iter_similar_codes(steps[:, columns], values):
            is_state, is_next = (steps[:, index] == actual for index in columns)
            next_codes, codes = table.next_state[:-1, column], table.state[1:, column]
            has_gap = (next_codes == actual) & (codes == expected) | (next_codes == expected) & (codes == actual)
            if (has_gap & has_successor[:-1]).any() or _are_corrected_steps_known(steps, columns, actual, expected):
                row = rows[(is_state if is_state.any() else is_next).argmax()]
                yield SuspectedTypo(int(row), name, values[expected], is_next_value=not is_state.any())
    columns = [2 * len(space.names)]
    for actual, expected in _iter_similar_codes(steps[:, columns], space.actions):
        if _are_corrected_steps_known(steps, columns, actual, expected):
            yield SuspectedTypo(int((table.action == actual).argmax()), None, space.actions[expected])


def _iter_similar_codes(codes: IntArray, values: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Yield the code of each name that is rare in `codes`, with that of each similar and more frequent name."""
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    rare_codes = np.flatnonzero((counts > 0) & (counts <= _MAX_TYPO_CELLS)).tolist()
    frequent_codes = np.argsort(-counts, kind="stable")[:_MAX_CORRECTIONS].tolist()
    for actual, expected in product(rare_codes if len(rare_codes) <= _MAX_RARE_NAMES else (), frequent_codes):
        if counts[expected] > counts[actual] and _is_corruption(values[actual], values[expected]):
            yield actual, expected


def _are_corrected_steps_known(steps: IntArray, columns: list[int], actual: int, expected: int) -> bool:
    """Return whether replacing `actual` with `expected` in `columns` turns each such row into another of `steps`."""
    corrected, known = (steps[(steps[:, columns] == code).any(axis=1)] for code in (actual, expected))
    corrected[:, columns] = np.where(corrected[:, columns] == actual, expected, corrected[:, columns])
    return all((known == step).all(axis=1).any() for step in corrected)


def _is_misspelling(actual: Hashable, expected: Hashable) -> bool:
    """Return whether letters are transposed, or one is deleted or inserted. A substitution is a different name."""
    if not (isinstance(actual, str) and isinstance(expected, str) and len(expected) > 2):
        return False
    if re.findall(r"\d", actual) != re.findall(r"\d", expected):
        return False
    actual_counts, expected_counts = (Counter(filter(str.isalnum, text)) for text in (actual, expected))
    return (actual_counts - expected_counts).total() + (expected_counts - actual_counts).total() <= 1


def _is_corruption(actual: Hashable, expected: Hashable) -> bool:
    """Return whether `actual` is `expected` misspelled, or with HTML, Markdown or a second line."""
    has_markup = isinstance(actual, str) and str(expected) in actual and bool(re.search(r"[<*\x00-\x1f]", actual))
    return has_markup or _is_misspelling(actual, expected)
