"""Grade a homework, and write the grade table, the feedback pages and the report."""

import os
from pathlib import Path

from hexq_graph.homework.results import ClassResults, grade_class
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.progress import track_progress
from hexq_viz.exporting.manifest import check_overwrite_allowed, write_tracked_files
from hexq_viz.homework.create import load_key
from hexq_viz.homework.grade_table import build_grade_rows, render_csv, render_xlsx
from hexq_viz.homework.pages import render_feedback_page, render_report_page

REPORT_FILE, _FEEDBACK_GROUP = "report.html", "feedback"


def grade_homework(
    submissions: str | os.PathLike[str],
    key: str | os.PathLike[str] = "homework",
    output_directory: str | os.PathLike[str] = "grades",
) -> ClassResults:
    """Grade answer files, and write `grades.csv`, `grades.xlsx`, `report.html` and a page per student in `feedback/`.

    Parameters
    ----------
    submissions
        A directory, which is searched recursively, or a zip file. An invalid file in it is reported, not raised.
    key
        The directory that `create_homework` wrote, its `key` directory, or the file `key.json`.
    output_directory
        The directory to write to.

    Returns
    -------
    ClassResults
        The `grades`, the `issues` with files, and the `common_mistakes`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hexq_viz.homework.create import create_homework
    >>> with TemporaryDirectory() as directory, TemporaryDirectory() as submissions:
    ...     _ = create_homework(1, directory, topics="order")
    ...     grade_homework(submissions, directory, Path(directory, "grades"))
    Graded 0 of 1 student.
      Missing: Student 1: no valid file.
    """
    output_directory = Path(output_directory)
    if output_directory.resolve() == Path(submissions).resolve():
        raise ModelError(f"{output_directory} holds the submissions; choose another output directory")
    results = grade_class(load_key(key), Path(submissions), output_directory.absolute())
    rows = build_grade_rows(results)
    files = {"grades.csv": render_csv(rows), "grades.xlsx": render_xlsx(rows), REPORT_FILE: render_report_page(results)}
    check_overwrite_allowed(output_directory, files)
    feedback_files = {
        f"{grade.sheet.stem}.html": render_feedback_page(results.key.title, grade)
        for grade in track_progress(results.grades, "Writing feedback", "students")
    }
    write_tracked_files(
        output_directory / "feedback", feedback_files, _FEEDBACK_GROUP, lambda _, group: group == _FEEDBACK_GROUP
    )
    write_tracked_files(output_directory, files)
    return results
