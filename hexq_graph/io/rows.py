"""Read the cells of a CSV file or a workbook, with no assumption about its columns."""

import os
from pathlib import Path

from hexq_graph.io.files import SourceFile
from hexq_graph.io.table.csv import DELIMITERS, MAX_PREAMBLE_LINES, iter_rows, split_record
from hexq_graph.io.table.values import normalize_cell
from hexq_graph.io.table.workbook import WORKBOOK_SUFFIXES, iter_worksheets
from hexq_graph.utils.exceptions import ModelError


def read_rows(path: str | os.PathLike[str]) -> list[list[str]]:
    """Return the stripped text of each cell of a CSV or TSV file, or of a workbook's first sheet that has any.

    Titles and empty rows are included, so a row's index plus 1 is its number in a spreadsheet. The delimiter is the
    one that splits the most lines; a comma loses a tie, since it also occurs in names and numbers.
    """
    source = SourceFile(Path(path))
    try:
        if source.path.suffix.lower() in WORKBOOK_SUFFIXES:
            rows = next((rows for _, rows in iter_worksheets(source.path) if any(map(any, rows))), [])
        else:
            lines = source.sample.splitlines()[:MAX_PREAMBLE_LINES]
            delimiter = max(DELIMITERS[::-1], key=lambda each: sum(len(split_record(line, each)) > 1 for line in lines))
            rows = [list(cells) for _, cells in iter_rows(source.open_text(), delimiter, 1)][:-1]
    except ModelError as error:
        raise type(error)(f"{source.path.name}: {error}") from None
    return [list(map(normalize_cell, row)) for row in rows]
