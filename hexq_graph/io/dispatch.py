"""Detect the format of a file and call its reader. To support another format, add it to `FORMATS`."""

import inspect
import io
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any, NamedTuple

from hexq_graph.io.cassandra.parser import parse_cassandra_file
from hexq_graph.io.cassandra.statements import resembles_cassandra_file
from hexq_graph.io.files import ENCODING_MESSAGE, USE_STEP_FUNCTION, SourceFile
from hexq_graph.io.model_file import parse_model_file, resembles_model_file
from hexq_graph.io.storm import loading as storm
from hexq_graph.io.storm.conversion import StormOptions
from hexq_graph.io.table.csv import MAX_PREAMBLE_LINES, has_header, parse_csv
from hexq_graph.io.table.dataframe import parse_dataframe
from hexq_graph.io.table.options import TableOptions
from hexq_graph.io.table.workbook import WORKBOOK_SUFFIXES, parse_workbook
from hexq_graph.io.taxi_file import parse_taxi_file, resembles_taxi_file
from hexq_graph.maps.model import from_maze
from hexq_graph.maps.parser import resembles_map
from hexq_graph.model.mdp import MDP
from hexq_graph.model.transition_table import MAX_TRANSITIONS
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_list
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice, check_limit

type Options = Mapping[str, Any]

MAX_TEXT_BYTES = 20_000_000
MAX_CASSANDRA_BYTES = 100_000_000
_CSV_SUFFIXES = (".csv", ".tsv")
_ONE_ROW_MAP_PATTERN = re.compile(r"(?=.*G)[#.\sSG^v<>]+", re.IGNORECASE)
_FILE_NAME_PATTERN = re.compile(r"[a-z]+(\.[a-z]{2,})*", re.IGNORECASE)
_TABLE_OPTIONS = {"columns", "log"}


class Format(NamedTuple):
    """A file format that `read` supports.

    Attributes
    ----------
    name
        The name and the distinguishing feature, for the error that lists the supported formats.
    suffixes
        Lower-case file suffixes. A file with a listed suffix is read only in a format that lists it.
    detect
        Return whether a file's content is in this format. `SourceFile.sample` raises for a binary file, so a
        binary format must precede the text formats.
    read
        Build the MDP from a file and the options given to `read`.
    """

    name: str
    suffixes: tuple[str, ...]
    detect: Callable[[SourceFile], bool]
    read: Callable[[SourceFile, Options], MDP]


def read(path: Any, **options: Any) -> MDP:
    """Read a model from a file, whose format is detected from its content, or from a data frame.

    The formats are a transition table or a log of steps (CSV or a workbook), a map, a Taxi file, the editor's model
    file, Cassandra's MDP and POMDP files, and PRISM, DRN and ``.tra`` files, which require the extra ``storm``.

    Parameters
    ----------
    path
        The file, the text of a map or a table, or a data frame.
    **options
        For every format, ``discount``. For a table, those of `from_dataframe`, and ``sheet`` in a workbook.
        For a map, those of `from_maze`. For a Taxi file, ``slip`` and ``row_col``. For Storm's formats, ``goal``,
        ``reward`` and ``maximize``; also ``constants`` for a PRISM program, and the paths ``labels``,
        ``state_rewards``, ``transition_rewards`` and ``choice_labels`` for a ``.tra`` file.

    Returns
    -------
    MDP

    Raises
    ------
    ModelError
        If the content or an option is invalid. The message names the file and the line.

    Examples
    --------
    >>> read("S.#\\n..G", tile=2)
    <Maze: 4 states of (position, room), 4 actions>
    """
    if options.get("discount", 1) is None:
        del options["discount"]
    if not isinstance(path, str | os.PathLike):
        return from_dataframe(path, **options)
    is_table = not _TABLE_OPTIONS.isdisjoint(options)
    if isinstance(path, str) and _is_model_text(path):
        if resembles_model_file(path):
            return _call_checked(partial(parse_model_file, path), options)
        if is_table or has_header(path):
            return parse_csv(io.StringIO(path, newline=""), _call_checked(TableOptions, options))
        return _call_checked(
            partial(parse_cassandra_file if resembles_cassandra_file(path) else from_maze, path), options
        )
    source = SourceFile(Path(path))
    try:
        suffix = source.path.suffix.lower()
        if suffix == ".numbers":
            raise ModelError("export the sheet as CSV or .xlsx first")
        if is_table and suffix not in WORKBOOK_SUFFIXES:
            return _read_table(source, options)
        return _select_format(source, ".maze" if "legend" in options else suffix).read(source, options)
    except UnicodeError:
        raise ModelError(f"{source.path.name}: {ENCODING_MESSAGE}") from None
    except ModelError as error:
        raise type(error)(f"{source.path.name}: {error}") from None


def from_dataframe(frame: Any, **options: Any) -> MDP:
    """Build an MDP from a transition table in a data frame, with the rules and messages of a CSV file.

    A null is an empty cell, and a named pandas index is a column. In messages, the first row is line 2.

    Parameters
    ----------
    frame
        A pandas or Polars data frame, or any other that narwhals supports.
    **options
        ``columns`` maps headings to standard ones, or to None to ignore them. ``decimal`` is the decimal mark of
        text cells. ``log`` tells whether the rows are logged steps, which is detected by default. ``discount`` and
        ``name`` are as for `MDP`.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import polars
    >>> frame = polars.DataFrame({"s": [0, 1], "move": ["go", "go"], "next_s": [1, 0], "reward": [0, 1]})
    >>> from_dataframe(frame, columns={"move": "action"}, discount=0.9)
    <Table: 2 states of (s), 1 action, discount 0.9>
    """
    return parse_dataframe(frame, _call_checked(TableOptions, options))


def from_transition_log(frame_or_path: Any, **options: Any) -> MDP:
    """Estimate an MDP from logged experience, with one row per step, by counting the outcomes of each action.

    `decompose` compares the contexts of such a model with a statistical test, and calls its values "estimated".

    Parameters
    ----------
    frame_or_path
        A data frame, a CSV file or a workbook, with the columns of a transition table except ``probability``. It may
        also have ``episode``, ``step`` and ``truncated``. Without ``next_`` columns, the next state is the next row's.
    **options
        As for `read`.

    Returns
    -------
    MDP

    Examples
    --------
    >>> log = "state,action,next_state,reward,done\\n" + "a,go,a,-1,no\\n" * 3 + "a,go,b,-1,yes\\n"
    >>> [outcome.probability for outcome in from_transition_log(log).outcomes({"state": "a"}, "go")]
    [0.75, 0.25]
    """
    return read(frame_or_path, **options | {"log": True})


def _is_model_text(text: str) -> bool:
    """Return whether `text` is a model and not a path. A single line is a model only if it is a map with a goal."""
    if "\n" in text:
        return True
    return bool(_ONE_ROW_MAP_PATTERN.fullmatch(text)) and not (
        _FILE_NAME_PATTERN.fullmatch(text) or os.path.exists(text)
    )


def _select_format(source: SourceFile, suffix: str) -> Format:
    """Return the first eligible format that detects `source`, or else the first that lists `suffix`."""
    by_suffix = [candidate for candidate in FORMATS if suffix in candidate.suffixes]
    for candidate in by_suffix or FORMATS:
        if candidate.detect(source):
            return candidate
    if by_suffix:
        return by_suffix[0]
    raise ModelError(f"this is not {format_list([candidate.name for candidate in FORMATS], str, len(FORMATS), 'or')}")


def _call_checked[Result](function: Callable[..., Result], options: Options) -> Result:
    """Return `function(**options)`, or raise `ModelError` for an option that `function` does not have."""
    for name in options:
        check_choice("option", name, list(inspect.signature(function).parameters))
    return function(**options)


def _add_name(source: SourceFile, options: Options) -> dict[str, Any]:
    return {"name": source.path.stem, **options}


def _detect_map(source: SourceFile) -> bool:
    text = "\n".join(source.sample.splitlines()[:MAX_PREAMBLE_LINES])
    return resembles_map(text, is_strict=source.path.suffix.lower() in _CSV_SUFFIXES)


def _read_table(source: SourceFile, options: Options) -> MDP:
    check_limit((source.data.count(b"\n") or source.data.count(b"\r")) - 1, MAX_TRANSITIONS, "rows", USE_STEP_FUNCTION)
    batches = track_progress(batched(source.open_text(), 10_000, strict=False), source.path.name, "batches")
    return parse_csv(chain.from_iterable(batches), _call_checked(TableOptions, _add_name(source, options)))


def _read_workbook(source: SourceFile, options: Options) -> MDP:
    options = _add_name(source, options)
    sheet = options.pop("sheet", None)
    return parse_workbook(source.path, _call_checked(TableOptions, options), sheet)


def _read_cassandra_file(source: SourceFile, options: Options) -> MDP:
    check_limit(len(source.data), MAX_CASSANDRA_BYTES, "bytes in the file", USE_STEP_FUNCTION)
    return _call_checked(partial(parse_cassandra_file, source.open_text().read()), _add_name(source, options))


def _create_storm_reader[T](
    read_file: Callable[[SourceFile, T], MDP], options_class: type[T]
) -> Callable[[SourceFile, Options], MDP]:
    return lambda source, options: read_file(source, _call_checked(options_class, _add_name(source, options)))


def _read_map(source: SourceFile, options: Options) -> MDP:
    check_limit(len(source.data), MAX_TEXT_BYTES, "bytes in a map", USE_STEP_FUNCTION)
    return _call_checked(partial(from_maze, source.open_text().read()), _add_name(source, options))


def _read_model_file(source: SourceFile, options: Options) -> MDP:
    check_limit(len(source.data), MAX_TEXT_BYTES, "bytes in a model file", USE_STEP_FUNCTION)
    return _call_checked(partial(parse_model_file, source.open_text().read()), options)


def _read_taxi_file(source: SourceFile, options: Options) -> MDP:
    check_limit(len(source.data), MAX_TEXT_BYTES, "bytes in a Taxi file", USE_STEP_FUNCTION)
    return _call_checked(partial(parse_taxi_file, source.open_text()), options)


FORMATS = (
    Format("a workbook", WORKBOOK_SUFFIXES, lambda file: file.path.suffix.lower() in WORKBOOK_SUFFIXES, _read_workbook),
    Format(
        "a model file (JSON from the editor)",
        (".json",),
        lambda file: resembles_model_file(file.sample),
        _read_model_file,
    ),
    Format(
        "a table (a header with action and reward)", _CSV_SUFFIXES, lambda file: has_header(file.sample), _read_table
    ),
    Format(
        "Cassandra's format (states:, T:, R:)",
        (".pomdp",),
        lambda file: resembles_cassandra_file(file.sample),
        _read_cassandra_file,
    ),
    Format(
        "a PRISM program",
        (".prism", ".nm", ".pm", ".sm", ".pomdp"),
        lambda file: storm.resembles_prism_program(file.sample),
        _create_storm_reader(storm.read_prism_program, storm.PrismOptions),
    ),
    Format(
        "a DRN file",
        (".drn",),
        lambda file: storm.resembles_drn_file(file.sample),
        _create_storm_reader(storm.read_drn_file, StormOptions),
    ),
    Format(
        "a .tra file",
        (".tra",),
        lambda file: storm.resembles_explicit_file(file.sample),
        _create_storm_reader(storm.read_explicit_files, storm.ExplicitOptions),
    ),
    Format("a Taxi file (13 name=value lines)", (), lambda file: resembles_taxi_file(file.sample), _read_taxi_file),
    Format("a map (rows of # . S G, or of signs in legend=)", (".maze", *_CSV_SUFFIXES), _detect_map, _read_map),
)
"""The supported formats, in order of detection."""
