"""Store a table's cells as indices into its distinct texts, so that each text is parsed once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hexq_graph.io.table.comments import find_comment_rows, has_comment_prefix
from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.schema import Schema, parse_schema, rename_headings
from hexq_graph.io.table.values import normalize_cell
from hexq_graph.utils.arrays import IntArray, factorize_keys, find_first_index_per_group
from hexq_graph.utils.exceptions import ModelError

type Row = tuple[int, Sequence[str]]
"""A row's line number, for error messages, and the text of its cells."""

EMPTY_CELL = 0
_MAX_LISTED_LINES = 8


@dataclass(frozen=True)
class Header:
    """The row that names a table's columns. Its texts must have passed through `normalize_cell`.

    Attributes
    ----------
    headings
        The text of each cell.
    line
        The line number, from 1.
    preamble
        The rows above the header, which may hold directives.
    delimiter
        The delimiter, if the source is delimited text. It determines the default decimal mark.
    """

    headings: Sequence[str]
    line: int = 1
    preamble: Sequence[Sequence[str]] = ()
    delimiter: str | None = None

    def parse_schema(self, options: TableOptions) -> Schema:
        """Return the roles of the columns, after renaming them as `options` specifies."""
        try:
            return parse_schema(rename_headings(self.headings, options.columns), options.log)
        except ModelError as error:
            raise ModelError(f"line {self.line}: {error}") from None


@dataclass(frozen=True, eq=False)
class Sheet:
    """The data rows of a table, as text.

    Attributes
    ----------
    texts
        The distinct cell texts. The one at index `EMPTY_CELL` is empty.
    cells
        Per row and column, an index into `texts`.
    lines
        Per row, its line number.
    """

    header: Header
    schema: Schema
    texts: list[str]
    cells: IntArray
    lines: IntArray

    @staticmethod
    def from_rows(header: Header, schema: Schema, rows: Iterable[Row]) -> Sheet:
        """Collect `rows`, except empty rows, comments and repetitions of the header."""
        width = len(header.headings)
        width_errors: dict[int, str] = {}  # by row index; raised unless the row is a comment
        raw_indices: defaultdict[str, int] = defaultdict(count().__next__)
        raw_cells, lines = array("i"), array("i")
        for line, row in rows:
            if len(row) != width:
                if any(map(normalize_cell, row[width:])):
                    width_errors[len(lines)] = f"line {line}: the row has {len(row)} cells, but the header has {width}"
                    if not has_comment_prefix(row[0]):
                        raise ModelError(width_errors[len(lines)])
                row = [*row, *[""] * width][:width]
            raw_cells.fromlist([*itemgetter(*row)(raw_indices)])  # a header has several columns, so this is a tuple
            lines.append(line)
        cells = np.asarray(raw_cells).reshape(-1, width)
        return Sheet.from_cells(header, schema, raw_indices, cells, np.asarray(lines), width_errors)

    @staticmethod
    def from_cells(
        header: Header,
        schema: Schema,
        raw_texts: Iterable[str],
        raw_cells: IntArray,
        lines: IntArray,
        row_errors: Mapping[int, str] | None = None,
    ) -> Sheet:
        """Like `from_rows`, for indices into `raw_texts`. `row_errors` are raised, except in comments."""
        indices = {"": EMPTY_CELL}
        normalized = np.array([indices.setdefault(normalize_cell(text), len(indices)) for text in raw_texts], np.int32)
        cells, texts = np.asfortranarray(normalized.take(raw_cells)), list(indices)  # each later step reads columns
        is_skipped = find_comment_rows(schema, texts, cells)
        for index, message in (row_errors or {}).items():
            if not is_skipped[index]:
                raise ModelError(message)
        is_skipped |= ~cells.any(axis=1) | (cells == [indices.get(text, -1) for text in header.headings]).all(axis=1)
        if is_skipped.all():
            raise ModelError(f"line {header.line}: there are no rows under the header")
        if is_skipped.any():
            cells, lines = cells.T.compress(~is_skipped, axis=1).T, lines[~is_skipped]
        return Sheet(header, schema, texts, cells, lines)

    def get_text(self, row: int, column: int) -> str:
        """Return the text of one cell."""
        return self.texts[int(self.cells[row, column])]

    def factorize_column(self, column: int) -> tuple[list[str], IntArray]:
        """Return the distinct texts of `column` in order of appearance, and each row's index into them."""
        keys, inverse = factorize_keys(self.cells[:, column])
        order = np.argsort(find_first_index_per_group(inverse, len(keys), np.ones(len(inverse), dtype=bool)))
        return [self.texts[key] for key in keys[order].tolist()], np.argsort(order)[inverse]

    def parse_column(self, role: str, parse_cell: Callable[[str], float]) -> NDArray[Any]:
        """Return `parse_cell` of each row's text in the column of `role`. The cells of an absent column are empty."""
        if role not in self.schema.roles:
            return np.full(len(self.lines), parse_cell(""))
        texts, inverse = self.factorize_column(self.schema.roles[role])
        values = []
        for text in texts:
            try:
                values.append(parse_cell(text))
            except ModelError as error:
                raise self.make_text_error(text, self.schema.roles[role], str(error)) from None
        return np.array(values)[inverse]

    def format_lines(self, rows: Sequence[int]) -> str:
        """Return the line numbers of `rows` for an error message, such as "lines 4, 7"."""
        numbers = ", ".join(str(self.lines[row]) for row in rows[:_MAX_LISTED_LINES])
        return f"line{'s' * (len(rows) > 1)} {numbers}{' and more' * (len(rows) > _MAX_LISTED_LINES)}"

    def make_cell_error(self, row: int, column: int, message: str) -> ModelError:
        """Return a `ModelError` that prefixes `message` with the line and heading of a cell."""
        return ModelError(f"line {self.lines[row]}, column {self.header.headings[column] or column + 1!r}: {message}")

    def make_text_error(self, text: str, column: int, message: str) -> ModelError:
        """Return the error for the first cell of `column` that contains `text`."""
        return self.make_cell_error(int((self.cells[:, column] == self.texts.index(text)).argmax()), column, message)
