"""Build an MDP from a header and rows of cells, with one row per outcome of each state and action."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hexq_graph.io.case_merging import merge_cases
from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.schema import ACTIONS_DIRECTIVE, DISCOUNT_DIRECTIVE, KEEP_LOOPS_DIRECTIVE, VALUES_DIRECTIVE
from hexq_graph.io.table.sheet import EMPTY_CELL, Header, Row, Sheet
from hexq_graph.io.table.transition_log import (
    LOG_ADVICE,
    add_next_columns,
    detect_log,
    estimate_mdp,
    find_steps_with_successor,
)
from hexq_graph.io.table.typo_detection import SuspectedTypo, find_suspected_typo, iter_logged_typos
from hexq_graph.io.table.values import (
    casefold_name,
    detect_decimal_mark,
    is_quoted,
    parse_boolean,
    parse_number,
    parse_value,
)
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY
from hexq_graph.model.transition_table import MISSING_STATE_MESSAGE, NO_ACTION, TransitionTable, sort_distinct_values
from hexq_graph.utils.arrays import BoolArray, IntArray, indices_to_mask
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_state
from hexq_graph.utils.validation import check_discount

_DISCOUNT_PATTERN = re.compile(rf"{DISCOUNT_DIRECTIVE}(?: factor)?[\s,:=]+([-\d.]\S*)", re.IGNORECASE)
_AMBIGUITY_ADVICE = "use one spelling if they are one value, or put each in single quotes"


def parse_table(header: Header, rows: Iterable[Row], options: TableOptions | None = None) -> MDP:
    """Build the MDP of a transition table, independently of its file format.

    Parameters
    ----------
    header
        The headings, and the rows above them.
    rows
        The line number and the cell texts of each row below the header.
    options
        How to interpret them.

    Examples
    --------
    >>> header = Header(["cell", "action", "next_cell", "reward", "done"])
    >>> parse_table(header, enumerate([["a", "go", "b", "-1", "no"], ["b", "go", "", "5", "yes"]], start=2))
    <Table: 2 states of (cell), 1 action>
    """
    options = options or TableOptions()
    return parse_sheet(Sheet.from_rows(header, header.parse_schema(options), rows), options)


def parse_sheet(sheet: Sheet, options: TableOptions) -> MDP:
    """Build the MDP of a transition table, or estimate that of a log."""
    discount = _parse_discount(sheet.header) if options.discount is None else options.discount
    sheet = sheet if sheet.schema.has_next_columns else add_next_columns(sheet)
    options = replace(options, log=detect_log(sheet, options.log))
    mdp = _resolve_decimals(sheet, options)
    return (mdp if options.log else merge_cases(mdp)).with_discount(discount)


def _parse_discount(header: Header) -> float | None:
    """Return the number in the row `discount,0.95` above the header, or None if there is no such row."""
    for line, row in enumerate(header.preamble, 1):
        if match := _DISCOUNT_PATTERN.fullmatch(",".join(filter(None, row))):
            try:
                return check_discount(parse_number(match[1]))
            except ModelError as error:
                raise ModelError(f"line {line}: {error}") from None
    return None


def _resolve_decimals(sheet: Sheet, options: TableOptions) -> MDP:
    """Build the MDP. 1.1 and 1.10 are one number, unless the table is valid only with two labels."""
    number_columns = (column for role, column in sheet.schema.roles.items() if role in ("reward", "probability"))
    numbers = (text for column in number_columns for text in sheet.factorize_column(column)[0])
    decimal_mark = options.decimal or detect_decimal_mark(numbers, sheet.header.delimiter)
    collisions = _find_decimal_collisions(sheet, decimal_mark)
    if not collisions:
        return _build_mdp(sheet, decimal_mark, options)
    try:
        as_labels = _build_mdp(sheet, decimal_mark, options, label_columns=collisions)
    except ModelError:
        return _build_mdp(sheet, decimal_mark, options)
    try:
        as_numbers = _build_mdp(sheet, decimal_mark, options)
    except ModelError:
        return as_labels
    for mdp in (as_labels, as_numbers):
        if mdp.cases.available.all():  # every state has rows for every action
            return mdp
    column, (first, second) = next(iter(collisions.items()))
    raise sheet.make_text_error(second, column, f"{second} and {first} are the same number; {_AMBIGUITY_ADVICE}")


def _allows_decimal_comma(sheet: Sheet, decimal_mark: str | None) -> bool:
    """Return whether a state or action such as 1,5 is a number."""
    return decimal_mark == "," and sheet.header.delimiter != ","


def _find_decimal_collisions(sheet: Sheet, decimal_mark: str | None) -> dict[int, tuple[str, str]]:
    """Return, by state or action column, two spellings of one non-integer, such as 1.1 and 1.10."""
    collisions = {}
    for column in (*(column for column, _ in sheet.schema.variables.values()), sheet.schema.roles["action"]):
        spellings: defaultdict[float, list[str]] = defaultdict(list)
        for index in np.flatnonzero(np.bincount(sheet.cells[:, column])).tolist():
            if "." in (text := sheet.texts[index]) or "," in text:
                value = parse_value(text, _allows_decimal_comma(sheet, decimal_mark))
                if isinstance(value, float) and not value.is_integer():
                    spellings[value].append(text)
        for first, *others in spellings.values():
            if others := [text for text in others if text.replace(",", ".") != first.replace(",", ".")]:
                collisions[column] = first, others[0]
                break
    return collisions


def _build_mdp(
    sheet: Sheet, decimal_mark: str | None, options: TableOptions, label_columns: Container[int] = ()
) -> MDP:
    """Build the MDP. "Hall" and "hall" are one value, unless the table is valid only with two."""
    case_insensitive = _TableParser(sheet, decimal_mark, label_columns, options, ignore_case=True)
    case_sensitive = _TableParser(sheet, decimal_mark, label_columns, options, ignore_case=False)
    try:
        mdp = case_insensitive.build_mdp()
    except ModelError:
        if case_insensitive.has_merged_spellings and (fallback := case_sensitive.try_build_mdp()):
            return fallback
        raise
    if case_insensitive.ambiguity_error and case_sensitive.try_build_mdp():
        raise case_insensitive.ambiguity_error
    return mdp


class _TableParser:
    """One interpretation of a sheet's cells.

    Attributes
    ----------
    label_columns
        The state and action columns whose decimals are parsed as text.
    has_merged_spellings
        Whether any texts that differ only in case were parsed as one value.
    ambiguity_error
        The error to raise if the table is also valid with those texts as distinct values.
    """

    def __init__(
        self,
        sheet: Sheet,
        decimal_mark: str | None,
        label_columns: Container[int],
        options: TableOptions,
        *,
        ignore_case: bool,
    ) -> None:
        self.sheet, self.variables, self.roles = sheet, sheet.schema.variables, sheet.schema.roles
        self.decimal_mark, self.label_columns, self.ignore_case = decimal_mark, label_columns, ignore_case
        self.directives = {row[0]: [cell for cell in row[1:] if cell] for row in sheet.header.preamble if row}
        self.name, self.is_log = options.name, bool(options.log)
        self.has_merged_spellings = False
        self.ambiguity_error: ModelError | None = None

    def build_mdp(self) -> MDP:
        """Return the MDP, or raise `ModelError` if the table is invalid or has a suspected typo."""
        if self.is_log:
            table = self._parse_transitions()
            for logged_typo in iter_logged_typos(table, find_steps_with_successor(self.sheet)):
                self._check_typo(logged_typo)
            return estimate_mdp(self.sheet, table, self.name)
        table = _disable_duplicate_rows(self._parse_transitions())
        try:
            is_terminating = KEEP_LOOPS_DIRECTIVE not in self.directives
            mdp = (table.terminate_at_absorbing_states() if is_terminating else table).to_mdp(self.name)
        except ModelError as error:
            if "probability" in self.roles or "contradict" not in str(error):
                raise
            raise ModelError(f"{error}; {LOG_ADVICE}") from None
        if typo := find_suspected_typo(table):
            self._check_typo(typo)
        return mdp

    def try_build_mdp(self) -> MDP | None:
        """Return the result of `build_mdp`, or None if it raises `ModelError`."""
        try:
            return self.build_mdp()
        except ModelError:
            return None

    def _check_typo(self, typo: SuspectedTypo) -> None:
        """Raise `ModelError` for `typo`, unless its cell is quoted."""
        column = self.roles["action"] if typo.variable is None else self.variables[typo.variable][typo.is_next_value]
        if not is_quoted(text := self.sheet.get_text(typo.row, column)):
            message = f"{text!r} is probably a typo for {typo.correction!r}; if it is not, put it in single quotes"
            raise self.sheet.make_cell_error(typo.row, column, message)

    def _parse_transitions(self) -> TransitionTable:
        header = self.sheet.header
        has_action = self.sheet.cells[:, self.roles["action"]] != EMPTY_CELL
        done = self.sheet.parse_column("done", parse_boolean)
        self._check_empty_cells(has_action, done)
        if not self.sheet.schema.has_next_columns:  # the outcome of an episode's last row may be unknown
            has_action &= done | (self.sheet.cells[:, -1] != EMPTY_CELL)
        probability = self._parse_numbers("probability", default=1.0)
        values, state_codes, next_state_codes = {}, [], []
        for name, (column, next_column) in self.variables.items():
            directive = VALUES_DIRECTIVE + header.headings[column]
            values[name], (codes, next_codes) = self._encode_columns(directive, column, next_column)
            state_codes.append(codes)
            next_state_codes.append(next_codes)
            if (is_undefined := has_action & ~done & (probability > 0) & (next_codes == ANY)).any():
                raise self._make_next_state_error(int(is_undefined.argmax()), next_column)
        actions, (action_codes,) = self._encode_columns(ACTIONS_DIRECTIVE, self.roles["action"])
        start = self.sheet.parse_column("start", parse_boolean) if "start" in self.roles else None
        if start is not None and not start.any():
            raise ModelError(f"line {header.line}: the column 'start' marks no state; mark some, or remove it")
        return TransitionTable(
            Space(values, actions),
            np.column_stack(state_codes),
            np.where(has_action, action_codes, NO_ACTION),
            np.column_stack(next_state_codes),
            probability,
            self._parse_numbers("reward", default=0.0),
            done,
            start,
            self.sheet.format_lines,
        )

    def _check_empty_cells(self, has_action: BoolArray, done: BoolArray) -> None:
        """Require a state in every row, and an action and a reward in every row that does not declare a dead end."""
        headings, is_filled = self.sheet.header.headings, self.sheet.cells != EMPTY_CELL
        outcome_columns = [self.roles["reward"], *(next_column for _, next_column in self.variables.values())]
        required_rows = {column: np.True_ for column, _ in self.variables.values()} | {
            self.roles["action"]: is_filled[:, outcome_columns].any(axis=1) | done | ~has_action.any(),
            self.roles["reward"]: has_action,
        }
        for column, is_required in required_rows.items():
            if (is_missing := is_required & ~is_filled[:, column]).any():
                raise self.sheet.make_cell_error(int(is_missing.argmax()), column, "the cell is empty")
        for column in range(1, len(headings)):  # column 0 may hold row numbers
            if not headings[column] and is_filled[:, column].any():
                raise self.sheet.make_cell_error(
                    int(is_filled[:, column].argmax()), column, "the column has no heading"
                )

    def _encode_columns(self, directive: str, *columns: int) -> tuple[list[Hashable], list[IntArray]]:
        """Return the values of `directive` and `columns[0]`, and each column's codes. Any other value is `ANY`."""
        decimal_comma = _allows_decimal_comma(self.sheet, self.decimal_mark)
        declared_texts = self.directives.get(directive, [])
        factorized = [self.sheet.factorize_column(column) for column in columns]
        all_texts = (text for texts in (declared_texts, *(texts for texts, _ in factorized)) for text in texts)
        parsed = {text: parse_value(text, decimal_comma) for text in all_texts if text}
        if columns[0] in self.label_columns:
            parsed |= {text: text for text, value in parsed.items() if isinstance(value, float)}
        if self.ignore_case:
            self._merge_spellings(parsed, factorized, columns[0])
        observed_texts = factorized[0][0]
        if self.is_log:  # a log may stop in a state that has no row
            (texts, inverse), done = factorized[-1], self.sheet.parse_column("done", parse_boolean)
            observed_texts = [*observed_texts, *(texts[index] for index in np.unique(inverse[~done]))]
        observed_values = sort_distinct_values([parsed[text] for text in observed_texts if text])
        values = list(dict.fromkeys([*(parsed[text] for text in declared_texts), *observed_values]))
        codes = {value: code for code, value in enumerate(values)}
        return values, [
            np.array([codes.get(parsed.get(text, ...), ANY) for text in texts], dtype=np.int32)[inverse]
            for texts, inverse in factorized
        ]

    def _merge_spellings(
        self, parsed: dict[str, Hashable], factorized: list[tuple[list[str], IntArray]], column: int
    ) -> None:
        """Update `parsed` so that texts that differ only in case have the value of the most frequent one."""
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for text, value in parsed.items():
            if isinstance(value, str) and not is_quoted(text):
                spellings[casefold_name(value)].append(text)
        if not (groups := [group for group in spellings.values() if len(group) > 1]):
            return
        self.has_merged_spellings = True
        (texts, inverse), (next_texts, next_inverse) = factorized[0], factorized[-1]
        row_counts = dict(zip(texts, np.bincount(inverse).tolist()))
        is_changed = np.array(texts, dtype=object)[inverse] != np.array(next_texts, dtype=object)[next_inverse]
        entered_texts = {next_texts[index] for index in np.unique(next_inverse[is_changed])}
        for group in groups:
            parsed.update(dict.fromkeys(group, parsed[max(group, key=lambda text: row_counts.get(text, 0))]))
            if len(ambiguous := [text for text in group if text in row_counts and text in entered_texts]) > 1:
                message = f"{ambiguous[1]} and {ambiguous[0]} differ only in case; {_AMBIGUITY_ADVICE}"
                self.ambiguity_error = self.sheet.make_text_error(ambiguous[1], column, message)

    def _parse_numbers(self, role: str, default: float) -> NDArray[Any]:
        return self.sheet.parse_column(role, lambda text: parse_number(text, self.decimal_mark) if text else default)

    def _make_next_state_error(self, row: int, column: int) -> ModelError:
        if not self.sheet.get_text(row, column):
            return self.sheet.make_cell_error(row, column, "the cell is empty, and the step is not done")
        state = format_state({name: self.sheet.get_text(row, pair[1]) for name, pair in self.variables.items()})
        return self.sheet.make_cell_error(row, column, f"the step leads to ({state}), {MISSING_STATE_MESSAGE}")


def _disable_duplicate_rows(table: TransitionTable) -> TransitionTable:
    """Set the probability of each repetition of a deterministic transition to 0."""
    state, next_state = table.state_indices[1]
    rows = np.flatnonzero(table.probability == 1)
    rows = rows[np.argsort(state[rows] * (len(table.space.actions) + 1) + table.action[rows], kind="stable")]
    columns: Sequence[NDArray[Any]] = (next_state, table.reward, table.done, table.action, state)
    is_duplicate = np.logical_and.reduce([column[rows[1:]] == column[rows[:-1]] for column in columns])
    if not is_duplicate.any():
        return table
    probability = np.where(indices_to_mask(rows[1:][is_duplicate], len(state)), 0, table.probability)
    return replace(table, probability=probability)
