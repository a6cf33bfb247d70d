"""A model with one row per outcome: the common input format of tables, mazes, graphs and environments."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.model.cases import CaseTable, check_outcomes
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY, StateSet, expand_wildcards
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    counts_to_offsets,
    factorize_keys,
    find_first_index_per_group,
    gather_segments,
    indices_to_mask,
)
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_error_location, format_state
from hexq_graph.utils.validation import check_limit

MAX_TRANSITIONS = 20_000_000
NO_ACTION = -1
MISSING_STATE_MESSAGE = "a state with no rows of its own; add rows for it, or mark this step as done"


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """One row per outcome, in any order, as columns of codes. A state exists if it has a row.

    Attributes
    ----------
    space
        The variables and actions.
    state
        A code for each variable.
    action
        The code of an action, or `NO_ACTION` in a row that only declares its state.
    next_state
        A code for each variable. A row that is `done` may have `ANY`.
    probability, reward, done
        The fields of `Outcome`.
    start
        Whether the row's state is a start state. None if all states are.
    source
        Formats the origin of some rows for error messages, such as "lines 4, 7".
    """

    space: Space
    state: IntArray
    action: IntArray
    next_state: IntArray
    probability: FloatArray
    reward: FloatArray
    done: BoolArray
    start: BoolArray | None = None
    source: Callable[[Sequence[int]], str] | None = field(default=None, repr=False)

    @staticmethod
    def from_mdp(mdp: MDP) -> TransitionTable:
        """List every outcome of a model, sorted by state and then by action."""
        space, cases = mdp.space, mdp.cases
        advice = "this model is too large to list state by state"
        check_limit(mdp.states.count, MAX_TRANSITIONS, "states", advice)
        state_counts = np.where(cases.conditions == ANY, np.array(space.shape, dtype=float), 1).prod(axis=1)
        check_limit(state_counts @ np.diff(cases.outcome_offsets), MAX_TRANSITIONS, "transitions", advice)

        available = np.flatnonzero(cases.available)
        repeated_index, state = _list_matching_states(cases.conditions[available], space)
        row, outcome = gather_segments(cases.outcome_offsets, available[repeated_index])
        existing = _list_matching_states(mdp.states.conditions, space)[1]
        starts = _list_matching_states(mdp.starts.conditions, space)[1]
        for column, allowed in mdp.starts.allowed.items():
            starts = starts[allowed[starts[:, column]]]
        state_count, (existing_key, key, start_key) = factorize_states([existing, state, starts], space.shape)

        # A state without actions gets a row too. Its outcome, -1, selects the default appended to each column.
        has_no_action = ~indices_to_mask(key, state_count)[existing_key]
        missing = np.full(has_no_action.sum(), -1)
        key, outcome = np.append(key[row], existing_key[has_no_action]), np.append(outcome, missing)
        action = np.append(cases.action[available[repeated_index[row]]], missing)
        order = np.lexsort((action, key))
        state, outcome = np.concatenate([state[row], existing[has_no_action]])[order], outcome[order]
        effects = np.concatenate([cases.effects, np.full((1, len(space.names)), ANY, dtype=np.int32)])[outcome]
        return TransitionTable(
            space,
            state,
            action[order],
            np.where(effects == ANY, state, effects),
            np.append(cases.probability, 1)[outcome],
            np.append(cases.reward, 0)[outcome],
            np.append(cases.done, False)[outcome],
            None if mdp.starts.count == mdp.states.count else indices_to_mask(start_key, state_count)[key[order]],
        )

    @cached_property
    def state_indices(self) -> tuple[int, list[IntArray]]:
        """The number of distinct states, and per row the indices of its state and next state."""
        next_state = np.where(self.next_state == ANY, self.state, self.next_state)
        return factorize_states([self.state, next_state], self.space.shape)

    @cached_property
    def is_absorbing(self) -> BoolArray:
        """Per state index, whether the state is absorbing. A terminal step does not count as a self-loop."""
        state_count, (source, target) = self.state_indices
        rows = (self.action != NO_ACTION) & (self.probability > 0)
        target = np.where(self.done, -1, target)
        return compute_absorbing_mask(source[rows], target[rows], self.reward[rows], state_count)

    def terminate_at_absorbing_states(self) -> TransitionTable:
        """Return the table in which every step into an absorbing state ends the episode."""
        if not self.is_absorbing.any():
            return self
        return replace(self, done=self.done | self.is_absorbing[self.state_indices[1][1]])

    def to_mdp(self, name: str, hints: Hints | None = None, *, discount: float = 1.0) -> MDP:
        """Build the MDP, with one case per state and action. The probabilities of repeated outcomes are summed."""
        state_count, (state_index, next_state_index) = self.state_indices
        exists, action_count = indices_to_mask(state_index, state_count), len(self.space.actions)
        advice = "let states share the names of their actions, or use a step function"
        check_limit(int(exists.sum()) * action_count, MAX_TRANSITIONS, "states times actions", advice)
        first_rows = find_first_index_per_group(state_index, state_count, np.ones(len(state_index), dtype=bool))
        states = self.state[first_rows[exists]].astype(np.int32)
        rank = (np.cumsum(exists) - 1)[state_index]
        case = rank * action_count + self.action
        self._check_rows(case, exists[next_state_index])

        rows = np.flatnonzero((self.action != NO_ACTION) & (self.probability > 0))
        outcome = (case[rows] * state_count + next_state_index[rows]) * 2 + self.done[rows]
        order = np.argsort(outcome, kind="stable")
        rows, outcome = rows[order], outcome[order]
        is_new = (np.diff(outcome, prepend=-1) != 0) | (np.diff(self.reward[rows], prepend=0) != 0)
        probability = np.bincount(np.cumsum(is_new) - 1, self.probability[rows]).astype(float)
        rows = rows[is_new]
        next_state = self.next_state[rows].astype(np.int32)
        cases = CaseTable(
            conditions=np.repeat(states, action_count, axis=0),
            action=np.tile(np.arange(action_count), len(states)),
            outcome_offsets=counts_to_offsets(np.bincount(case[rows], minlength=len(states) * action_count)),
            effects=np.where(next_state == self.state[rows], np.int32(ANY), next_state),
            probability=probability,
            reward=self.reward[rows],
            done=self.done[rows],
        )
        start = None
        if self.start is not None:
            start = StateSet(self.space, states[indices_to_mask(rank[self.start], len(states))])
        state_set = StateSet(self.space, None if len(states) == self.space.size else states)
        return MDP.from_cases(state_set, cases, start, discount=discount, name=name, hints=hints)

    def _check_rows(self, case_index: IntArray, has_next_state: BoolArray) -> None:
        """Raise `ModelError` for an invalid reward or probability, or a next state that does not exist."""
        rows = np.flatnonzero(self.action != NO_ACTION)
        probability = self.probability[rows]

        def make_error(indices: IntArray, message: str) -> ModelError:
            is_contradiction = len(indices) > 1 and probability[indices].sum() > 1
            cause = "the rows contradict each other: " if is_contradiction else ""
            return self.make_row_error(rows[indices].tolist(), cause + message)

        check_outcomes(case_index[rows], probability, self.reward[rows], make_error)
        if len(invalid_rows := rows[~has_next_state[rows] & ~self.done[rows] & (probability > 0)]):
            next_state = format_state(self.space.decode_state(self.next_state[invalid_rows[0]]))
            raise self.make_row_error([invalid_rows[0]], f"it leads to ({next_state}), {MISSING_STATE_MESSAGE}")

    def make_row_error(self, rows: Sequence[int | np.intp], message: str) -> ModelError:
        """Return the error for some rows of one state and action."""
        space, row = self.space, rows[0]
        location = format_error_location(space.decode_state(self.state[row]), space.actions[self.action[row]])
        source = f"{self.source([int(row) for row in rows])}: " if self.source else ""
        return ModelError(f"{source}{location}: {message}")


def compute_absorbing_mask(source: IntArray, target: IntArray, reward: FloatArray, state_count: int) -> BoolArray:
    """Return which states are absorbing: they have transitions, and each is a self-loop with reward 0.

    The arrays have one row per transition of positive probability. `source` and `target` are state indices.

    >>> compute_absorbing_mask(np.array([0, 1]), np.array([1, 1]), np.array([-1.0, 0.0]), 3).tolist()
    [False, True, False]
    """
    has_effect = (source != target) | (reward != 0)
    return indices_to_mask(source, state_count) & ~indices_to_mask(source[has_effect], state_count)


def factorize_states(tables: Sequence[IntArray], shape: Sequence[int]) -> tuple[int, list[IntArray]]:
    """Return the number of distinct rows of codes in `tables`, and each row's index among them, in C order.

    >>> state_count, (indices,) = factorize_states([np.array([[1, 0], [0, 2], [1, 0]])], (2, 3))
    >>> state_count, indices.tolist()
    (2, [1, 0, 1])
    """
    table_ends = np.cumsum([len(table) for table in tables])
    key: IntArray = np.zeros(table_ends[-1], dtype=np.int64)
    for column, size in enumerate(shape):
        if int(key.max(initial=0)) * size >= 2**62:
            key = factorize_keys(key)[1]
        key = key * size + np.concatenate([table[:, column] for table in tables])
    distinct, key = factorize_keys(key)
    return len(distinct), np.split(key, table_ends[:-1])


def sort_distinct_values(values: Iterable[Any]) -> list[Hashable]:
    """Return the distinct values: sorted if all are numbers, otherwise in order of first occurrence.

    >>> sort_distinct_values([2, 1.0, 2]), sort_distinct_values(["up", 1, "down"])
    ([1, 2], ['up', 1, 'down'])
    """
    distinct = list(dict.fromkeys(values))
    if not all(isinstance(value, int | float) for value in distinct):
        return distinct
    if all(isinstance(value, int) or value.is_integer() for value in distinct):
        distinct = [value if isinstance(value, int) else int(value) for value in distinct]
    return sorted(distinct)


def _list_matching_states(conditions: IntArray, space: Space) -> tuple[IntArray, IntArray]:
    """For every state that matches a condition, return the condition's index and the state's codes."""
    condition_index, states = np.arange(len(conditions)), conditions.astype(np.int32)
    for column in np.flatnonzero((conditions == ANY).any(axis=0)).tolist():
        repeated_index, code = expand_wildcards(states, np.arange(len(states)), [column], space)
        condition_index, states = condition_index[repeated_index], states[repeated_index]
        states[:, column] = code
    return condition_index, states
