"""Build an MDP from the statements of a file in Cassandra's format. A later statement overrides an earlier one."""

import math
import re
from bisect import bisect_left
from collections.abc import Hashable
from itertools import product

import numpy as np

from hexq_graph.io.cassandra.statements import Statement, iter_statements, parse_numbers
from hexq_graph.io.files import USE_STEP_FUNCTION
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.transition_table import MAX_TRANSITIONS, TransitionTable
from hexq_graph.utils.arrays import BoolArray, FloatArray, GroupIndex, IntArray, counts_to_offsets, indices_to_mask
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.validation import check_choice, check_discount, check_limit

MAX_PAIRS = 2_000_000
_PROBABILITY_TOLERANCE = 1e-4  # files in this format often round to five decimals

type _Row = dict[int, float]
"""The positive probabilities of one action and state, by next state."""


class _Axis:
    """The states, actions or observations, each of which a statement may give by name or by index."""

    def __init__(self, name: str, words: list[str]) -> None:
        is_count = len(words) == 1 and words[0].isdecimal()
        self.name, self.size = name, int(words[0]) if is_count else len(words)
        check_limit(self.size, MAX_PAIRS, f"{name}s", USE_STEP_FUNCTION)
        self.values: list[Hashable] = list(range(self.size) if is_count else words)
        self._indices = {str(index): index for index in range(self.size)}
        self._indices |= {str(value): index for index, value in enumerate(self.values)}
        if not self.size or len(set(self.values)) < self.size:
            raise ModelError(f"the {name}s must be a positive count, or a list of distinct names")

    def select_indices(self, word: str) -> range:
        """Return the indices that a name, an index or ``*`` denotes."""
        if word == "*":
            return range(self.size)
        if word not in self._indices:
            raise make_invalid_choice_error(self.name, word, self.values)
        return range(self._indices[word], self._indices[word] + 1)


class _Entries:
    """The transitions of positive probability, sorted by action and state, as arrays with one row for each."""

    def __init__(self, rows: list[_Row], state_count: int) -> None:
        counts = np.array([len(row) for row in rows])
        self.pair_index: IntArray = np.repeat(np.arange(len(rows)), counts)
        self.action, self.state = np.divmod(self.pair_index, state_count)
        self.next_state: IntArray = np.array([index for row in rows for index in row], dtype=int)
        self.probability: FloatArray = np.array([value for row in rows for value in row.values()])
        self._state_count, self._offsets = state_count, counts_to_offsets(counts).tolist()
        groups = GroupIndex(self.next_state, state_count)
        self._rows_by_next_state = [groups[state].tolist() for state in range(state_count)]

    def select_rows(self, action: int, states: range, next_states: range) -> slice | list[int]:
        """Return an index for the rows of `action`, `states` and `next_states`, which has one state or all."""
        first_pair = action * self._state_count
        start, stop = self._offsets[first_pair + states.start], self._offsets[first_pair + states.stop]
        if len(next_states) > 1:
            return slice(start, stop)
        rows: list[int] = self._rows_by_next_state[next_states.start]
        rows = rows[bisect_left(rows, start) : bisect_left(rows, stop)]
        return slice(rows[0], rows[0] + 1) if len(rows) == 1 else rows  # NumPy assigns to a slice faster


def parse_cassandra_file(text: str, *, discount: float | None = None, name: str = "MDP") -> MDP:
    """Build the MDP of `text`, or the underlying MDP if it is a POMDP. `discount` overrides the file's.

    Examples
    --------
    >>> parse_cassandra_file("discount: 0.5 states: off on actions: wait T: wait uniform R: wait : on : * 1")
    <MDP: 2 states of (state), 1 action, discount 0.5>
    """
    parser = _Parser(list(iter_statements(text)))
    discount = parser.parse_discount() if discount is None else discount
    entries = parser.parse_transitions()
    table = TransitionTable(
        Space({"state": parser.states.values}, parser.actions.values),
        entries.state[:, None],
        entries.action,
        entries.next_state[:, None],
        entries.probability,
        parser.parse_rewards(entries) * (-1 if parser.has_costs else 1) + 0.0,
        np.zeros(len(entries.state), dtype=bool),
        parser.start[entries.state] > 0,
    )
    mdp = table.terminate_at_absorbing_states().to_mdp(name, discount=discount)
    if parser.observations:
        mdp.notes.append("The file is a POMDP. This is its underlying MDP, in which the agent observes the state.")
    if parser.has_costs:
        mdp.notes.append("The file gives costs, so each reward is the negative of a cost.")
    if np.ptp(parser.start[parser.start > 0]) > _PROBABILITY_TOLERANCE:
        mdp.notes.append("The start states are equally likely here, unlike in the file.")
    return mdp


class _ErrorLocator:
    """A context manager that prefixes a `ModelError` with the line of `statement`. A generator would be slower."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ModelError):
            raise type(error)(f"line {self.statement.line}: {error}") from None


class _Parser:
    """The declarations of a file, and the methods that interpret its other statements."""

    def __init__(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.declarations: dict[str, Statement] = {}
        for statement in statements:
            key = statement.keyword.split()[0]
            if len(key) > 1 and self.declarations.setdefault(key, statement)[::2] != statement[::2]:
                raise ModelError(f"line {statement.line}: '{key}:' contradicts line {self.declarations[key].line}")
        self.states, self.actions = self._parse_axis("state"), self._parse_axis("action")
        self.observations = self._parse_axis("observation") if "observations" in self.declarations else None
        check_limit(self.states.size * self.actions.size, MAX_PAIRS, "states times actions", USE_STEP_FUNCTION)
        with _ErrorLocator(values := self.declarations.get("values", Statement("values", 1, ": reward"))):
            check_choice("kind of values", kind := " ".join(values.words).lower().removesuffix("s"), ("reward", "cost"))
        self.has_costs = kind == "cost"
        with _ErrorLocator(start := self.declarations.get("start", Statement("start", 1, ": uniform"))):
            self.start = self._parse_start(start)

    def parse_discount(self) -> float:
        """Return the file's discount factor."""
        with _ErrorLocator(statement := self._get_declaration("discount")):
            return check_discount(parse_numbers(statement.words, ())[0])

    def parse_transitions(self) -> _Entries:
        """Apply the ``T:`` statements, and check that each action and state has a distribution."""
        state_count = self.states.size
        rows: list[_Row] = [{} for _ in range(self.actions.size * state_count)]
        lines, assignment_count = np.zeros(len(rows), dtype=int), 0
        for statement in self._select_statements("t"):
            with _ErrorLocator(statement):
                fields, words = statement.split_fields()
                actions, states, next_states = _select_indices(fields, [self.actions, self.states, self.states])
                if is_update := len(fields) == 3 and fields[2] != "*":
                    new_rows = [{next_states[0]: _parse_probabilities(words, ())[0]}]
                else:
                    new_rows = self._parse_rows(words, len(fields))
                assignment_count += len(actions) * len(states) * sum(map(len, new_rows)) // len(new_rows)
                check_limit(assignment_count, MAX_TRANSITIONS, "transitions", USE_STEP_FUNCTION)
                for action, state in product(actions, states):
                    pair, new_row = action * state_count + state, new_rows[state % len(new_rows)]
                    if not is_update:
                        rows[pair].clear()
                    rows[pair] |= new_row
                    lines[pair] = statement.line
        entries = _Entries(rows, state_count)
        self._check_totals("T", totals := np.bincount(entries.pair_index, entries.probability, len(rows)), lines)
        entries.probability /= totals[entries.pair_index]
        return entries

    def parse_rewards(self, entries: _Entries) -> FloatArray:
        """Return the reward of each entry, averaged over the observations. It is 0 unless an ``R:`` gives it."""
        observations = self.observations or _Axis("observation", ["1"])
        rewards = np.zeros((len(entries.state), 1))  # one column, until a reward depends on the observation
        axes = [self.actions, self.states, self.states, observations]
        for statement in self._select_statements("r"):
            with _ErrorLocator(statement):
                fields, words = statement.split_fields()
                actions, states, next_states, observed = _select_indices(fields, axes)
                shape = [axis.size for axis in axes[len(fields) :]]
                numbers = parse_numbers(words, tuple(shape if self.observations else shape[:-1]))
                matrix = np.reshape(numbers, [1] * len(fields) + shape)[0] if len(numbers) > 1 else None
                if rewards.shape[1] < observations.size and (
                    len(observed) == 1 or (matrix is not None and np.ptp(matrix, axis=-1).any())
                ):
                    check_limit(rewards.size * observations.size, MAX_TRANSITIONS, "rewards", USE_STEP_FUNCTION)
                    rewards = rewards.repeat(observations.size, axis=1)
                for action in actions:
                    rows, columns = (
                        entries.select_rows(action, states, next_states),
                        slice(observed.start, observed.stop),
                    )
                    if matrix is None:
                        rewards[rows, columns] = numbers[0]
                    else:
                        selected = matrix[entries.state[rows] % len(matrix), entries.next_state[rows] % matrix.shape[1]]
                        rewards[rows, columns] = selected[:, : rewards.shape[1]]
        if rewards.shape[1] == 1:
            return rewards[:, 0]
        weights = self._parse_observations(observations)[entries.action, entries.next_state]
        is_constant: BoolArray = np.ptp(rewards, axis=1) == 0
        return np.where(is_constant, rewards[:, 0], (rewards * weights).sum(axis=1))

    def _parse_observations(self, observations: _Axis) -> FloatArray:
        """Return the probability of each observation, by action and next state."""
        axes = [self.actions, self.states, observations]
        shape = tuple(axis.size for axis in axes)
        probability, lines = np.zeros(shape), np.zeros(shape[:2], dtype=int)
        for statement in self._select_statements("o"):
            with _ErrorLocator(statement):
                fields, words = statement.split_fields()
                index = tuple(slice(each.start, each.stop) for each in _select_indices(fields, axes))
                if (mnemonic := " ".join(words).lower()) in ("uniform", "identity"):
                    probability[index] = (
                        1 / shape[2] if mnemonic == "uniform" else np.eye(shape[1], shape[2])[index[1:]]
                    )
                else:
                    probability[index] = _parse_probability_array(words, shape[len(fields) :])
                lines[index[:2]] = statement.line
        self._check_totals("O", probability.sum(axis=2).ravel(), lines.ravel())
        normalized: FloatArray = probability / probability.sum(axis=2, keepdims=True)
        return normalized

    def _parse_rows(self, words: list[str], field_count: int) -> list[_Row]:
        """Return one row for each state, or one for all."""
        size, mnemonic = self.states.size, " ".join(words).lower()
        if mnemonic == "identity":
            return [{state: 1.0} for state in range(size)]
        if mnemonic in ("uniform", "reset"):
            matrix = np.full(size, 1 / size) if mnemonic == "uniform" else self.start
        elif not (matrix := _parse_probability_array(words, (size,) * (3 - field_count))).any():
            return [{}]
        rows = np.atleast_2d(matrix if matrix.ndim else np.full(size, matrix))
        return [dict(zip(np.flatnonzero(row).tolist(), row[row > 0].tolist())) for row in rows]

    def _parse_start(self, statement: Statement) -> FloatArray:
        words, size = statement.words, self.states.size
        if [word.lower() for word in words] == ["uniform"]:
            weights: FloatArray = np.ones(size)
        elif statement.keyword == "start" and len(words) == size > 1 and words[0] not in self._get_state_names():
            weights = _parse_probability_array(words, (size,))
        elif size == 1 and statement.keyword == "start":
            weights = np.ones(1)
        else:
            indices = np.array([index for word in words for index in self.states.select_indices(word)], dtype=int)
            weights = (indices_to_mask(indices, size) ^ (statement.keyword == "start exclude")).astype(float)
        if not weights.any():
            raise ModelError("no state is a start state")
        return weights / math.fsum(weights)

    def _get_state_names(self) -> list[str]:
        return [value for value in self.states.values if isinstance(value, str) and not value[0].isdecimal()]

    def _check_totals(self, keyword: str, totals: FloatArray, lines: IntArray) -> None:
        for pair in np.flatnonzero(np.abs(totals - 1) > _PROBABILITY_TOLERANCE).tolist():
            action, state = divmod(pair, self.states.size)
            row = f"{keyword}: {self.actions.values[action]} : {self.states.values[state]}"
            if not lines[pair]:
                raise ModelError(f"line {self.statements[-1].line}: the file ends, and no statement gives '{row}'")
            raise ModelError(f"line {lines[pair]}: the probabilities of '{row}' sum to {totals[pair]:.10g}, not 1")

    def _select_statements(self, keyword: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.keyword == keyword]

    def _get_declaration(self, keyword: str) -> Statement:
        if keyword not in self.declarations:
            raise ModelError(f"line 1: the file has no '{keyword}:' statement")
        return self.declarations[keyword]

    def _parse_axis(self, name: str) -> _Axis:
        with _ErrorLocator(statement := self._get_declaration(f"{name}s")):
            if keyword := re.search(r"(?<!\S)[^\s:]*\s*:", statement.text[1:]):
                raise ModelError(f"the {name}s are followed by an unknown keyword, {keyword[0]!r}")
            return _Axis(name, statement.text[1:].replace(",", " ").split())


def _select_indices(fields: list[str], axes: list[_Axis]) -> list[range]:
    """Return the selected indices on each axis. An omitted field selects all."""
    if len(fields) > len(axes):
        raise ModelError(f"the statement has {len(fields)} fields, but takes at most {len(axes)}")
    return list(map(_Axis.select_indices, axes, fields + ["*"] * len(axes)))


def _parse_probabilities(words: list[str], shape: tuple[int, ...]) -> list[float]:
    numbers = parse_numbers(words, shape)
    for word, number in zip(words, numbers):
        if not 0 <= number <= 1 + _PROBABILITY_TOLERANCE:
            raise ModelError(f"the probability {word} is not from 0 to 1")
    return numbers


def _parse_probability_array(words: list[str], shape: tuple[int, ...]) -> FloatArray:
    return np.reshape(_parse_probabilities(words, shape), shape)
