"""Write a homework: each student's sheet, and the key."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from hexq_graph.homework.class_list import ClassList, load_students
from hexq_graph.homework.generation import add_students, create_key, solve_problem
from hexq_graph.homework.parallel import map_students
from hexq_graph.homework.schema import KEY_FORMAT, Key, Sheet, decode_file
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit
from hexq_viz.exporting.manifest import check_overwrite_allowed, write_tracked_files
from hexq_viz.homework.figure import draw_problem
from hexq_viz.homework.pages import render_sheet_page, render_solution_page
from hexq_viz.homework.sheet_pdf import render_sheet_pdf

STUDENT_DIRECTORY, KEY_DIRECTORY, KEY_FILE = "students", "key", "key.json"
_MAX_KEY_BYTES, _MAX_TITLE_LENGTH = 500_000_000, 200


def create_homework(
    students: ClassList,
    output_directory: str | os.PathLike[str] = "homework",
    *,
    topics: str | Sequence[str] | None = None,
    difficulty: str | None = None,
    seed: int | str | None = None,
    title: str | None = None,
) -> Key:
    """Write a PDF and a page for each student to `students/`, and the key and worked solutions to `key/`.

    If `output_directory` already has a key, its students keep their problems, and its settings are the defaults.

    Parameters
    ----------
    students
        A count, the path of a class list in CSV or xlsx format, or a list of names.
    output_directory
        The parent of both directories.
    topics
        Any of "exits", "regions", "sub-mdps", "values" and "order". Each gives one problem. By default, all.
    difficulty
        "easy", "medium" (the default) or "hard".
    seed
        Any number or text. By default, 128 random bits. It is stored only in the key.
    title
        The heading of every sheet.

    Returns
    -------
    Key
        Its `sheets` have each student's problems and the `stem` of their file names.

    Raises
    ------
    ModelError
        If the class list or a setting is invalid, or differs from the settings of the existing key.
    FileExistsError
        If a file that hexq did not write would be replaced. Nothing is written then.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     key = create_homework(["Ada Lovelace"], directory, topics="order")
    ...     sorted(path.name for path in Path(directory, "students").glob("ada*"))
    ['ada-lovelace.html', 'ada-lovelace.pdf']
    """
    student_directory, key_directory = Path(output_directory, STUDENT_DIRECTORY), Path(output_directory, KEY_DIRECTORY)
    check_limit(len(title or ""), _MAX_TITLE_LENGTH, "characters in title", "shorten it")
    previous = load_key(key_directory) if (key_directory / KEY_FILE).exists() else None
    key = create_key(title, topics, difficulty, seed, previous)
    add_students(key, load_students(students))

    student_files, key_files = dict[str, bytes](), {KEY_FILE: msgspec.json.encode(key)}
    for sheet_files, solution_files in map_students(partial(_render_files, key.title), key.sheets, "Writing sheets"):
        student_files |= sheet_files
        key_files |= solution_files
    check_overwrite_allowed(student_directory, student_files)
    write_tracked_files(key_directory, key_files)  # first, so that no sheet exists without its key
    write_tracked_files(student_directory, student_files)
    return key


def _render_files(title: str, sheet: Sheet) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """Return the student's files and the lecturer's files for `sheet`, by name."""
    hierarchies = list(map(solve_problem, sheet.problems))
    figures = list(map(draw_problem, sheet.problems, hierarchies))
    student_files = {
        f"{sheet.stem}.pdf": render_sheet_pdf(title, sheet, figures),
        f"{sheet.stem}.html": render_sheet_page(title, sheet, figures),
    }
    return student_files, {f"{sheet.stem}.solutions.html": render_solution_page(title, sheet, figures, hierarchies)}


def load_key(path: str | os.PathLike[str]) -> Key:
    """Read a key, given its file, its directory or the directory of the homework."""
    candidates = (Path(path), Path(path, KEY_FILE), Path(path, KEY_DIRECTORY, KEY_FILE))
    if (key_path := next(filter(Path.is_file, candidates), None)) is None:
        raise FileNotFoundError(
            f"{os.fspath(path)} has no {KEY_FILE}; give the directory that the homework was written to"
        )
    check_limit(key_path.stat().st_size, _MAX_KEY_BYTES, f"bytes in {key_path}", "give the key of a homework")
    try:
        return decode_file(key_path.read_bytes(), KEY_FORMAT, Key)
    except ModelError as error:
        raise ModelError(f"cannot read {key_path}: {error}") from None
