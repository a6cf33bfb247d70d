"""Read a transition table from a data frame of any library that narwhals supports, such as pandas or Polars."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
lazy import narwhals as nw

from hexq_graph.io.files import USE_STEP_FUNCTION
from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.parser import parse_sheet
from hexq_graph.io.table.sheet import Header, Sheet
from hexq_graph.io.table.values import convert_to_text, normalize_cell
from hexq_graph.model.mdp import MDP
from hexq_graph.model.transition_table import MAX_TRANSITIONS
from hexq_graph.utils.arrays import IntArray
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit


def parse_dataframe(native_frame: Any, options: TableOptions) -> MDP:
    """Build the MDP of a data frame. Errors give the lines that it would have as CSV: its first row is line 2."""
    frame = _convert_frame(native_frame)
    check_limit(len(frame), MAX_TRANSITIONS, "rows", USE_STEP_FUNCTION)
    header = Header([normalize_cell(str(name)) for name in frame.columns])
    schema = header.parse_schema(options)
    indices: defaultdict[str, int] = defaultdict(count().__next__)
    cells = np.empty((len(frame), len(frame.columns)), dtype=np.int32)
    for column, series in enumerate(frame.iter_columns()):
        texts, inverse = _convert_column(series)
        cells[:, column] = np.fromiter(map(indices.__getitem__, texts), np.int32)[inverse]
    return parse_sheet(Sheet.from_cells(header, schema, indices, cells, np.arange(len(frame)) + 2), options)


def _convert_column(series: nw.Series[Any]) -> tuple[Iterable[str], IntArray | slice]:
    """Return texts, and an index into them for the rows. Numbers are converted once for each distinct value."""
    if isinstance(series.dtype, nw.Boolean | nw.dtypes.IntegerType | nw.dtypes.FloatType) and not series.null_count():
        distinct, inverse = np.unique(series.to_numpy(), return_inverse=True)
        return map(convert_to_text, distinct.tolist() if distinct.dtype == float else distinct), inverse
    values = series.to_list()
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        values[row] = ""
    return values if set(map(type, values)) == {str} else map(convert_to_text, values), slice(None)


def _convert_frame(native_frame: Any) -> nw.DataFrame[Any]:
    if nw.dependencies.is_pandas_like_dataframe(native_frame) and any(native_frame.index.names):
        is_column = set(native_frame.index.names) <= set(native_frame.columns)
        native_frame = native_frame.reset_index(drop=is_column, allow_duplicates=True)
    try:
        frame = nw.from_native(native_frame, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ModelError(f"line 1: a column is duplicated. {error}") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise ModelError(f"expected a path or a pandas or Polars data frame, not {type(native_frame).__name__}")
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame
