"""Read the cells of a workbook (.xlsx, .xlsm, .xlsb, .xls or .ods) as text, and find its transition table."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

lazy import python_calamine

from hexq_graph.io.table.csv import MAX_PREAMBLE_LINES
from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.parser import parse_table
from hexq_graph.io.table.schema import COLUMNS_ADVICE, REQUIRED_COLUMNS, VALUES_DIRECTIVE, score_header
from hexq_graph.io.table.sheet import Header
from hexq_graph.io.table.values import convert_to_text, normalize_cell
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice, check_limit

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 100_000_000
MAX_SHEET_CELLS = 50_000_000
_SIZE_ADVICE = "save the sheet as CSV"
_convert_value = lru_cache(maxsize=2**16, typed=True)(convert_to_text)


def iter_worksheets(path: Path, sheet: str | None = None) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield the name and the rows, from cell A1, of each visible worksheet, or only of the one named `sheet`."""
    check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes in a workbook", _SIZE_ADVICE)
    has_merged_cells = path.suffix.lower() != ".ods"  # calamine cannot list those of an ODS file
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [each.name for each in workbook.sheets_metadata if each.visible == visible]
            if sheet is not None:
                check_choice("sheet", str(sheet), workbook.sheet_names)
            for name in names if sheet is None else [str(sheet)]:
                worksheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
                last_row, last_column = worksheet.end or (0, 0)
                check_limit((last_row + 1) * (last_column + 1), MAX_SHEET_CELLS, "cells in a sheet", _SIZE_ADVICE)
                rows: list[list[Any]] = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
                for (top, column), (bottom, _) in worksheet.merged_cell_ranges if has_merged_cells else ():
                    for row in rows[top + 1 : bottom + 1] if column <= last_column else ():
                        row[column] = rows[top][column]  # a cell that is merged over rows applies to each
                yield name, list(map(_convert_row, rows))
    except python_calamine.CalamineError as error:
        raise ModelError(f"the file is not a readable workbook: {error}") from None


def parse_workbook(path: Path, options: TableOptions, sheet: str | None = None) -> MDP:
    """Build the MDP of the only worksheet that has the header of a table, or of the one named `sheet`."""
    tables = {
        name: (header, rows) for name, rows in iter_worksheets(path, sheet) if (header := _find_header(rows, options))
    }
    if not tables:
        raise ModelError(f"no header was found; a table needs {REQUIRED_COLUMNS}; {COLUMNS_ADVICE}")
    if len(tables) > 1:
        raise ModelError(f"the sheets {', '.join(map(repr, tables))} each have a table; choose with the option sheet")
    [(name, (header, rows))] = tables.items()
    try:
        return parse_table(header, enumerate(rows[header.line :], header.line + 1), options)
    except ModelError as error:
        raise type(error)(f"sheet {name!r}, {error}") from None


def _find_header(rows: list[list[str]], options: TableOptions) -> Header | None:
    preamble: list[list[str]] = []
    for row in rows[:MAX_PREAMBLE_LINES]:
        cells = list(map(normalize_cell, row))
        filled_cells = [cell for cell in cells if cell]
        if score_header(filled_cells, options.columns) and not filled_cells[0].startswith(VALUES_DIRECTIVE):
            return Header(cells, len(preamble) + 1, preamble)
        preamble.append(filled_cells)
    return None


def _convert_row(row: list[Any]) -> list[str]:
    """Keep an error such as #DIV/0! visible: as an empty cell, it would be read as a probability of 1."""
    error_type = python_calamine.CellError
    return [cell.value if type(cell) is error_type else _convert_value(cell) for cell in row]
