"""Read the students from a class list, or number them."""

import os
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path

from hexq_graph.homework.generation import make_slug
from hexq_graph.homework.schema import Student
from hexq_graph.io.rows import read_rows
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_integer, check_limit

type ClassList = int | str | os.PathLike[str] | Iterable[str | Student]

MAX_STUDENTS, MAX_NAME_LENGTH, _MAX_BYTES = 5000, 200, 20_000_000
# The headings of each field, best first, without case or separators.
_HEADINGS = {
    "name": ("fullname", "name", "studentname", "student", "names", "students"),
    "first": ("firstname", "firstnames", "givenname", "givennames", "forename", "forenames", "first"),
    "last": ("lastname", "surname", "familyname", "last"),
    "id": (
        *("studentid", "studentnumber", "studentno", "idnumber", "id", "sisuserid", "matriculationnumber"),
        *("orgdefinedid", "userid", "username", "login", "email", "emailaddress"),
    ),
}
_NON_STUDENT_NAMES = ("pointspossible", "total")  # rows of a gradebook export


def load_students(source: ClassList) -> list[Student]:
    """Return the students of a count, a CSV or xlsx file, or a list of names.

    >>> load_students(2)
    [Student(id='1', name='Student 1'), Student(id='2', name='Student 2')]
    """
    if isinstance(source, Real):
        count = check_integer("the number of students", source)
        check_limit(count, MAX_STUDENTS, "students", "split the class")
        return [Student(str(number), f"Student {number}") for number in range(1, count + 1)]
    if isinstance(source, str | os.PathLike):
        check_limit(Path(source).stat().st_size, _MAX_BYTES, "bytes in the class list", "keep only names and IDs")
        try:
            return _check_students(_parse_rows(read_rows(Path(source))), "line")
        except ModelError as error:
            raise type(error)(f"{os.fspath(source)}: {error}") from None
    if not isinstance(source, Iterable):
        raise ModelError(f"students must be a count, a path or a list of names, not {source!r}")
    students = (item if isinstance(item, Student) else Student(str(item), str(item)) for item in source)
    return _check_students(dict(enumerate(students, 1)), "item")


def _parse_rows(rows: Iterable[Sequence[str]]) -> dict[int, Student]:
    """Return the students by line number. A list of one column needs no header."""
    cleaned_rows = ([re.sub(r"[\s\x00-\x1f]+", " ", cell).strip() for cell in row] for row in rows)
    lines = {line: row for line, row in enumerate(cleaned_rows, 1) if any(map(make_slug, row))}
    # A title such as "Students" may precede the header, so the row with the most headings is the header.
    header_line = max(lines, key=lambda line: len(_find_columns(lines[line])), default=0)
    header = lines.get(header_line, [])
    if not (columns := _find_columns(header)):
        if any(any(row[1:]) for row in lines.values()):
            raise ModelError("no header was found; add a row with Name, or First name and Last name, and optionally ID")
        return {line: Student(row[0], row[0]) for line, row in lines.items() if not row[0].startswith("#")}

    records = {}
    for line, row in lines.items():
        if line > header_line and row != header and not row[0].startswith("#"):
            if any(row[len(header) :]):
                raise ModelError(f"line {line} has more cells than the header; quote a name that contains a comma")
            records[line] = [*row, *[""] * len(header)]

    def get_field(row: list[str], field: str) -> str:
        return next((row[column] for column in columns.get(field, ()) if row[column]), "")

    students, lines_by_has_id = {}, {}
    for line, row in records.items():
        first, last, name, student_id = (get_field(row, field) for field in ("first", "last", "name", "id"))
        if (first and last) or not (first in name and last in name):  # beside a surname, "Name" is the first name
            name = f"{first or name} {last or (name if first else '')}".strip()
        name = name or student_id
        if name and _normalize_heading(name) not in _NON_STUDENT_NAMES:
            students[line] = Student(student_id or name, name)
            lines_by_has_id[bool(student_id)] = line
    if len(lines_by_has_id) == 2:
        line = lines_by_has_id[False]
        raise ModelError(f"line {line} ({students[line].name!r}) has no ID, unlike others; add one or delete the line")
    return students


def _find_columns(row: Sequence[str]) -> dict[str, list[int]]:
    """Return the columns of each field that `row` has a heading for, best first."""
    texts = list(map(_normalize_heading, row))
    columns = {field: [texts.index(name) for name in names if name in texts] for field, names in _HEADINGS.items()}
    return {field: indices for field, indices in columns.items() if indices}


def _normalize_heading(text: str) -> str:
    return make_slug(text).replace("-", "")


def _check_students(students: dict[int, Student], unit: str) -> list[Student]:
    """Return the students, given by line or item number. Raise `ModelError` if there are none, or two have one ID."""
    if not students:
        raise ModelError("the class list has no students")
    check_limit(len(students), MAX_STUDENTS, "students", "split the class")
    numbers: dict[str, int] = {}
    for number, student in students.items():
        length = max(len(student.name), len(student.id))
        check_limit(length, MAX_NAME_LENGTH, f"characters in the name or ID in {unit} {number}", "shorten it")
        if (first := numbers.setdefault(student.id.casefold(), number)) != number:
            raise ModelError(f"{unit}s {first} and {number} are both {student.id!r}; give each student a distinct ID")
    return list(students.values())
