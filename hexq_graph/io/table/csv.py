"""Split delimited text into a header and rows of cells.

The delimiter is the one that yields a header. `csv.Sniffer` is not used, because it fails on a title row.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.parser import parse_table
from hexq_graph.io.table.schema import COLUMNS_ADVICE, REQUIRED_COLUMNS, VALUES_DIRECTIVE, Columns, score_header
from hexq_graph.io.table.sheet import Header, Row
from hexq_graph.io.table.values import normalize_cell
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError

MAX_PREAMBLE_LINES = 1000
_MAX_HEADER_LINES = 100  # a quoted heading may contain newlines
DELIMITERS = ",;\t|"


def parse_csv(lines: Iterable[str], options: TableOptions | None = None) -> MDP:
    """Build an MDP from the `lines` of a CSV or TSV file.

    Examples
    --------
    >>> parse_csv(["cell,action,next_cell,reward,done", "a,go,b,-1,no", "b,go,,5,yes"])
    <Table: 2 states of (cell), 1 action>
    """
    lines, options = iter(lines), options or TableOptions()
    first_lines = list(islice(lines, MAX_PREAMBLE_LINES + _MAX_HEADER_LINES))
    if (location := _locate_header(first_lines, options.columns)) is None:
        raise ModelError(f"line 1: no header was found; a table needs {REQUIRED_COLUMNS}; {COLUMNS_ADVICE}")
    start, stop, delimiter = location
    preamble = [split_record(line, delimiter) for line in first_lines[:start]]
    header = Header(split_record("".join(first_lines[start:stop]), delimiter), start + 1, preamble, delimiter)
    rows = iter_rows(chain(first_lines[stop:], lines), delimiter, stop + 1)
    return parse_table(header, rows, options)


def has_header(text: str, columns: Columns = None) -> bool:
    """Return whether `text` contains the header of a table within its first `MAX_PREAMBLE_LINES` lines."""
    return _locate_header(text.splitlines(keepends=True), columns) is not None


def iter_rows(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[Row]:
    """Yield the line number and the cells of each record, and then one empty row."""
    # The appended line is an empty last row, unless an unclosed quote makes it part of a cell.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    line = next_line = first_line
    try:
        for cells in reader:
            line, next_line = next_line, first_line + reader.line_num
            yield line, cells
    except csv.Error as error:
        raise ModelError(f"line {next_line}: {error}") from None
    if any(cells):
        raise ModelError(f"line {line}: a double quote opens here and is never closed")


def _locate_header(lines: Sequence[str], columns: Columns) -> tuple[int, int, str] | None:
    """Return the start index, stop index and delimiter of the first CSV record that is a header."""
    for start, line in enumerate(lines[:MAX_PREAMBLE_LINES]):
        for candidate in DELIMITERS if '"' in line else "":
            stop = start + _count_record_lines(lines[start : start + _MAX_HEADER_LINES], candidate)
            if stop > start + 1 and _detect_delimiter("".join(lines[start:stop]), columns) == candidate:
                return start, stop, candidate
        if delimiter := _detect_delimiter(line, columns):
            return start, start + 1, delimiter
    return None


def _detect_delimiter(record: str, columns: Columns) -> str | None:
    """Return the delimiter that splits `record` into the most known headings, or None if it is not a header."""
    text = record.lstrip('" ')
    if text.startswith(VALUES_DIRECTIVE) or (text.startswith("# ") and not re.search(r"(?i)next[\s_-]+# ", text)):
        return None
    counts = {
        delimiter: score_header(split_record(record, delimiter), columns)
        for delimiter in DELIMITERS
        if delimiter in record
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _count_record_lines(lines: Sequence[str], delimiter: str) -> int:
    """Return the line count of the first CSV record, or 1 if it is malformed, like a title with an unclosed quote."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return 1
    return reader.line_num


def split_record(record: str, delimiter: str) -> list[str]:
    """Return the normalized cells of one record, or none if it is malformed."""
    try:
        return list(map(normalize_cell, next(csv.reader([record], delimiter=delimiter, skipinitialspace=True), [])))
    except csv.Error:
        return []
