"""Write an MDP as a transition table that reads back as the same MDP."""

import csv
import io
import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hexq_graph.io.table.schema import (
    ACTIONS_DIRECTIVE,
    DISCOUNT_DIRECTIVE,
    KEEP_LOOPS_DIRECTIVE,
    VALUES_DIRECTIVE,
    format_headings,
)
from hexq_graph.io.table.typo_detection import find_suspected_typo
from hexq_graph.io.table.values import casefold_name, format_cell, parse_value
from hexq_graph.model.mdp import MDP
from hexq_graph.model.transition_table import NO_ACTION, TransitionTable, sort_distinct_values
from hexq_graph.utils.arrays import FloatArray, IntArray
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_atomically
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_BATCH_SIZE = 50_000


def write_table(mdp: MDP, path: str | os.PathLike[str]) -> None:
    """Write every transition of a model to a CSV or TSV file, for a spreadsheet or for `read`.

    Reading the file restores the variables, values, actions, start states and discount, but not the name or the hints.

    Parameters
    ----------
    mdp
        The model.
    path
        A file name that ends in ``.csv`` or ``.tsv``. If writing fails, an existing file is unchanged.

    Examples
    --------
    >>> import tempfile
    >>> from hexq_graph.domains import hanoi
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_table(hanoi(1), f"{directory}/hanoi.csv")
    ...     Path(directory, "hanoi.csv").read_text().splitlines()[:2]
    ['disc1,action,next_disc1,probability,reward,done', '0,0 to 1,1,1,-1,false']
    """
    path = Path(path)
    if not isinstance(mdp, MDP):
        raise ModelError(f"mdp must be an MDP, not {mdp!r}")
    check_choice("table suffix", path.suffix.lower(), _DELIMITERS)
    table = TransitionTable.from_mdp(mdp)
    headings = format_headings(mdp.space.names)
    quote = find_suspected_typo(table) is not None  # the parser does not report quoted names as typos
    value_cells = [_format_cells(values, quote) for values in mdp.variables.values()]
    action_cells = _format_cells(mdp.actions, quote)

    preamble = [[KEEP_LOOPS_DIRECTIVE]] if table.is_absorbing.any() else []
    if mdp.discount < 1:
        preamble.append([DISCOUNT_DIRECTIVE, repr(mdp.discount)])
    directives = [*(VALUES_DIRECTIVE + heading for heading in headings), ACTIONS_DIRECTIVE]
    for directive, cells, codes in zip(directives, [*value_cells, action_cells], [*table.state.T, table.action]):
        if not _is_order_implied(cells, codes[codes != NO_ACTION]):
            preamble.append([directive, *cells])
    header = [*headings, "action", *(f"next_{heading}" for heading in headings), "probability", "reward", "done"]

    is_ascii = all(cell.isascii() for cells in (headings, action_cells, *value_cells) for cell in cells)
    encoding = "ascii" if is_ascii else "utf-8-sig"  # Excel recognizes UTF-8 only by its byte order mark
    delimiter = _DELIMITERS[path.suffix.lower()]
    with write_atomically(path) as temporary_path, temporary_path.open("x", encoding=encoding, newline="") as file:
        for row in [*preamble, header if table.start is None else [*header, "start"]]:
            file.write(delimiter.join(_escape_cells(row, delimiter)) + "\n")
        escaped_cells = [_escape_cells(cells, delimiter) for cells in value_cells]
        for rows in _iter_row_batches(table, escaped_cells, _escape_cells(action_cells, delimiter)):
            file.write("\n".join(map(delimiter.join, rows)) + "\n")


def _escape_cells(cells: Sequence[str], delimiter: str) -> list[str]:
    """Apply CSV quoting to each of `cells`, which have no newline. Doing so once per value is faster than per row."""
    csv.writer(stream := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(zip(cells))
    return stream.getvalue().split("\n")[:-1]


def _format_cells(values: Sequence[Hashable], quote: bool) -> list[str]:
    """Return the text of each value. Names that differ only in case are always quoted."""
    counts = Counter(casefold_name(value) for value in values if isinstance(value, str))
    return [
        format_cell(value, quote or (isinstance(value, str) and counts[casefold_name(value)] > 1)) for value in values
    ]


def _is_order_implied(cells: list[str], codes: IntArray) -> bool:
    """Return whether the parser infers exactly the values of `cells`, in that order, from the column `codes`."""
    values = [parse_value(cell) for cell in cells]
    first_rows = np.sort(np.unique(codes, return_index=True)[1])
    return repr(sort_distinct_values(values[code] for code in codes[first_rows])) == repr(values)


def _iter_row_batches(
    table: TransitionTable, value_cells: list[list[str]], action_cells: list[str]
) -> Iterator[Iterator[Sequence[str]]]:
    values = [np.array(cells, dtype=object) for cells in value_cells]
    actions = np.array([*action_cells, ""], dtype=object)  # NO_ACTION indexes the last element
    booleans = np.array(["false", "true"], dtype=object)
    for offset in track_progress(range(0, len(table.action), _BATCH_SIZE), "writing", "batches"):
        rows = slice(offset, offset + _BATCH_SIZE)
        outcome_columns = [
            *(cells[codes] for cells, codes in zip(values, table.next_state[rows].T)),
            _format_numbers(table.probability[rows]),
            _format_numbers(table.reward[rows]),
            booleans[table.done[rows].astype(int)],
        ]
        columns = [
            *(cells[codes] for cells, codes in zip(values, table.state[rows].T)),
            actions[table.action[rows]],
            *(np.where(table.action[rows] == NO_ACTION, "", column) for column in outcome_columns),
            *([] if table.start is None else [booleans[table.start[rows].astype(int)]]),
        ]
        yield zip(*(column.tolist() for column in columns))


def _format_numbers(numbers: FloatArray) -> NDArray[np.object_]:
    distinct, inverse = np.unique(numbers, return_inverse=True)
    return np.array([repr(number).removesuffix(".0") for number in distinct.tolist()], dtype=object)[inverse]
