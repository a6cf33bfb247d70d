"""A map's geometry: the size that its header declares, and the division of its rows into cells."""

import math
import re
import textwrap

import numpy as np
from numpy.typing import NDArray

from hexq_graph.maps.dialects import Dialect
from hexq_graph.maps.grid_map import FLOOR, WALL
from hexq_graph.maps.lines import AMBIGUOUS_NUMBER, Line
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit

MAX_CELLS = 1_100_000
OUTSIDE = ""
"""The sign of a cell past the end of a short row."""
_SIZE_LINE = re.compile(r"([1-9]\d{0,3})(?:[\s,;x]+([1-9]\d{0,3}))?[,;]*")
_MOVING_AI_FIELD = re.compile(r"(type|height|width)\s+(\w+)", re.IGNORECASE)


def check_cell_count(cell_count: int) -> None:
    """Raise a `LimitError` for a map of more than `MAX_CELLS`."""
    check_limit(cell_count, MAX_CELLS, "cells in the maze", "domains.rooms builds larger models")


def split_moving_ai_header(lines: list[Line]) -> tuple[list[int], list[Line]] | None:
    """Return the declared size and the rows of a Moving AI map, or None if `lines` lack its header."""
    fields = {}
    for index, line in enumerate(lines[:20]):
        if match := _MOVING_AI_FIELD.fullmatch(line.text.strip()):
            fields[match[1].lower()] = match[2]
        elif line.text.strip().lower() == "map" and "type" in fields:
            sizes = [fields.get(name, "") for name in ("height", "width")]
            return [int(size) for size in sizes if size.isdecimal()], lines[index + 1 :]
    return None


def split_size_header(lines: list[Line]) -> tuple[list[int], list[Line]]:
    """Return the one or two integers above the grid, if there are any, and the other lines."""
    first = 0
    while first < len(lines) and re.search(r"[^\W\d]{2}", lines[first].text) and len(lines[first].sign_counts) > 4:
        first += 1  # a title
    sizes: list[int] = []
    end = first
    while end < len(lines) - 1 and len(sizes) < 2 and (match := _SIZE_LINE.fullmatch(lines[end].text.strip())):
        sizes += [int(size) for size in match.groups() if size]
        end += 1
    if not sizes or len(sizes) > 2:
        return [], lines
    # The first rows of a narrow binary map are integers too, but they have the format of the rows below.
    if len({(line.width, line.tokens is None) for line in lines[first : end + 1]}) == 1:
        return [], lines
    return sizes, lines[:first] + lines[end:]


def arrange_signs(rows: list[Line], dialect: Dialect) -> tuple[NDArray[np.str_], bool]:
    """Return the rectangular array of signs, and whether spaces were read as separators where they could be floor."""
    signs = {sign for row in rows for sign in row.sign_counts}
    has_floor_sign = any(dialect.signs.get(sign) == FLOOR for sign in signs)
    allows_spaces = " " in dialect.signs
    has_long_number = any(len(sign) > 1 for sign in signs)
    delimiter = next((row.delimiter for row in rows if row.delimiter), None)
    texts = textwrap.dedent("\n".join(_expand_indent(row.text) for row in rows)).split("\n")
    check_cell_count(sum(row.sign_counts.total() for row in rows))

    spaced_count = sum(row.tokens is not None for row in rows)
    are_all_spaced = spaced_count > 0 and all(row.tokens or row.width == 1 for row in rows)
    stride = 1
    if are_all_spaced and not has_long_number:
        stride = math.gcd(*{match.start() for text in texts for match in re.finditer(r"\S", text)})

    is_separated = False
    if delimiter and not (delimiter == "\t" and has_floor_sign):
        cells = [_split_row(row, delimiter) for row in rows]
    elif delimiter or (are_all_spaced and (has_floor_sign or not allows_spaces or _has_spaced_rewards(rows, dialect))):
        is_separated = allows_spaces and not delimiter
        if is_separated and stride > 1 and len({row.width for row in rows}) > 1:
            cells = [list(text[::stride]) for text in texts]
        else:
            cells = [_split_row(row, None) for row in rows]
            _check_rectangular(rows, cells)
    elif stride > 1 and _has_spaced_border(rows, dialect):
        is_separated, cells = True, [list(text[::stride]) for text in texts]
    else:
        _check_compact(rows, dialect, has_floor_sign)
        cells = [list(text) for text in texts]

    if not allows_spaces:
        _check_rectangular(rows, cells)
    return _pad_rows(rows, cells, dialect, allows_spaces and not has_floor_sign), is_separated


def _expand_indent(text: str) -> str:
    content = text.lstrip()
    return text[: len(text) - len(content)].expandtabs() + content


def _split_row(row: Line, delimiter: str | None) -> list[str]:
    fields = row.split_cells(delimiter)
    if fields is None:
        raise ModelError(f"line {row.number}: a separator is missing; other rows have one between every two cells")
    while not fields[-1]:
        fields.pop()
    return [field or " " for field in fields]


def _has_spaced_rewards(rows: list[Line], dialect: Dialect) -> bool:
    return any(dialect.is_reward(sign) for row in rows for sign in row.sign_counts)


def _has_spaced_border(rows: list[Line], dialect: Dialect) -> bool:
    """Whether the rows are enclosed by walls that have a gap after each, which no map with space as floor has."""
    width = max(row.width for row in rows)
    border = [sign for row in rows for sign in (row.text.strip()[0], row.text[-1])]
    is_closed = all(dialect.signs.get(sign) == WALL for sign in border)
    return is_closed and len(rows) >= 3 and rows[0].width == rows[-1].width == width >= 3


def _check_compact(rows: list[Line], dialect: Dialect, has_floor_sign: bool) -> None:
    """Reject rows that would be misread at one character per cell."""
    spaced_count = sum(row.tokens is not None and row.width >= 3 for row in rows)
    if has_floor_sign and spaced_count >= max(2, len(rows) * 2 / 3):
        for row in rows:
            _split_row(row, None)
    for row in rows:
        number = re.search(r"[+-]\.?\d+|\d\d+", row.text) if dialect.has_numeric_rewards else None
        if number and not all(sign in dialect.signs for sign in number[0]):
            raise ModelError(f"line {row.number}: {number[0]!r} {AMBIGUOUS_NUMBER}")
        if " " not in dialect.signs and " " in row.text.strip():
            raise ModelError(
                f"line {row.number}: ' ' is not a sign of the {dialect.name} dialect; "
                "remove it, or define it with legend={' ': 'floor'}"
            )


def _check_rectangular(rows: list[Line], cells: list[list[str]]) -> None:
    for row, row_cells in zip(rows, cells, strict=True):
        if len(row_cells) != len(cells[0]):
            raise ModelError(
                f"line {row.number} has {len(row_cells)} cells, but line {rows[0].number} has {len(cells[0])}"
            )
        if " " in row_cells:
            raise ModelError(f"line {row.number}: cell {row_cells.index(' ') + 1} is empty")


def _pad_rows(rows: list[Line], cells: list[list[str]], dialect: Dialect, is_floor_blank: bool) -> NDArray[np.str_]:
    width = max(map(len, cells))
    # Where floor is blank and no wall closes the right side, an editor may have trimmed floor away.
    is_open = is_floor_blank and any(dialect.signs.get(row[-1]) != WALL for row in cells if len(row) == width)
    indices = [row.number - rows[0].number for row in rows] if is_open else list(range(len(rows)))
    check_cell_count((indices[-1] + 1) * width)
    sign_length = max(len(sign) for row in rows for sign in row.sign_counts)
    grid = np.full((indices[-1] + 1, width), " " if is_open else OUTSIDE, dtype=f"U{sign_length}")
    for index, row_cells in zip(indices, cells, strict=True):
        grid[index, : len(row_cells)] = row_cells
    return grid
