"""Read a directory or zip of answer files, and assign at most one to each student. Nothing is extracted or run."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Literal, NamedTuple

from hexq_graph.homework.generation import make_slug
from hexq_graph.homework.schema import ANSWER_FORMAT, AnswerFile, Key, Sheet, decode_file
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit

type IssueKind = Literal["missing", "duplicate", "corrupt", "oversized", "someone else's", "unknown sheet"]
type _Opener = Callable[[], IO[bytes]]

MAX_FILE_BYTES, MAX_FILE_COUNT = 100_000, 50_000
ANSWER_SUFFIX = ".answers.json"
_MAX_NAME_WORDS, _MIN_ID_LENGTH = 8, 5  # a shorter ID may equal a course site's own numbers


class Issue(NamedTuple):
    """A file that was not graded, or a student without one. `sheet` is that of the student concerned, if known."""

    kind: IssueKind
    file_name: str
    sheet: Sheet | None
    message: str

    def __str__(self) -> str:
        subjects = filter(None, [self.sheet.student.label if self.sheet else "", self.file_name])
        text = f"{self.kind.capitalize()}: {', '.join(subjects)}: {self.message}."
        return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)


class Submission(NamedTuple):
    """A valid answer file, and its path within the directory or zip."""

    file_name: str
    content: AnswerFile


def collect_submissions(
    path: Path, key: Key, excluded_directory: Path | None
) -> tuple[dict[str, Submission], list[Issue]]:
    """Return the submission to grade for each sheet ID, and the issues. Of several files, the last saved is graded."""
    sheets, name_index = {sheet.id: sheet for sheet in key.sheets}, _NameIndex(key.sheets)
    candidates, issues = defaultdict[str, list[Submission]](list), []
    for file_name, open_file in _iter_files(path, excluded_directory):
        result = _read_submission(file_name, open_file, sheets, name_index)
        if isinstance(result, Issue):
            issues.append(result)
        else:
            candidates[result.content.sheet].append(result)
    submissions = {}
    for sheet_id, files in candidates.items():
        submissions[sheet_id] = latest = max(files, key=lambda file: file.content.saved)
        for file in files:
            if file is not latest:
                relation = "has the same answers" if file.content.answers == latest.content.answers else "is newer"
                message = f"{latest.file_name} {relation}, and was graded"
                issues.append(Issue("duplicate", file.file_name, sheets[sheet_id], message))
    issues += [Issue("missing", "", sheet, "no valid file") for sheet in key.sheets if sheet.id not in submissions]
    return submissions, issues


class _NameIndex:
    """Finds the students whose name or ID a course site has put into a path."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self._sheets_by_name = defaultdict[str, list[Sheet]](list)
        self._sheets_by_id = defaultdict[str, list[Sheet]](list)
        for sheet in sheets:
            words = make_slug(sheet.student.name).split("-")
            for name in {"".join(words[index:] + words[:index]) for index in range(len(words))}:  # surname first, too
                self._sheets_by_name[name].append(sheet)
            if len(student_id := make_slug(sheet.student.id).replace("-", "")) >= _MIN_ID_LENGTH:
                self._sheets_by_id[student_id].append(sheet)

    def find_sheets(self, text: str) -> list[Sheet]:
        """Return the sheets with the longest name in `text` or, if it has no name, with the longest ID."""
        words = make_slug(text[-1000:]).split("-")
        lengths = range(1, _MAX_NAME_WORDS + 1)
        runs = ["".join(words[start : start + length]) for start in range(len(words)) for length in lengths]
        for index in (self._sheets_by_name, self._sheets_by_id):
            if match := max((run for run in runs if run in index), key=len, default=""):
                return index[match]
        return []


def _read_submission(
    file_name: str, open_file: _Opener, sheets: dict[str, Sheet], name_index: _NameIndex
) -> Submission | Issue:
    def make_issue(kind: IssueKind, message: str, path_text: str = file_name) -> Issue:
        named = name_index.find_sheets(path_text)
        return Issue(kind, file_name, named[0] if len(named) == 1 else None, message)

    try:
        with open_file() as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except Exception as error:  # each compression method of zipfile raises its own types
        return make_issue("corrupt", f"it cannot be read ({error})")
    if len(data) > MAX_FILE_BYTES:
        return make_issue("oversized", f"an answer file has at most {MAX_FILE_BYTES:,} bytes")
    try:
        content = decode_file(data, ANSWER_FORMAT, AnswerFile)
    except ModelError as error:
        return make_issue("corrupt", str(error))
    if (sheet := sheets.get(content.sheet)) is None:
        return make_issue("unknown sheet", f"its sheet {content.sheet!r} is not in this key")
    # The page puts its own student into the file name, so only the rest of the path identifies the uploader.
    uploader_text = "".join(make_slug(file_name).rsplit(f"{sheet.stem}-answers", 1))
    uploaders = name_index.find_sheets(uploader_text)
    if (uploaders and sheet not in uploaders) or content.student.casefold() != sheet.student.id.casefold():
        return make_issue("someone else's", f"it answers the sheet of {sheet.student.label}", uploader_text)
    for problem in sheet.problems:
        for index, question in enumerate(problem.questions):
            cells = content.answers.get(question_id := problem.get_question_id(index))
            if cells is None or len(cells) != question.cell_count:
                return Issue("corrupt", file_name, sheet, f"{question_id} must have {question.cell_count} cells")
    return Submission(file_name, content)


def _iter_files(path: Path, excluded_directory: Path | None) -> Iterator[tuple[str, _Opener]]:
    """Yield the name and an opener of each file in a directory or zip, by name. A zip in a directory is read too."""
    if not path.exists():
        raise FileNotFoundError(f"there is no directory or zip file {path}")
    paths = list(islice(path.rglob("*"), MAX_FILE_COUNT + 1)) if path.is_dir() else [path]
    check_limit(len(paths), MAX_FILE_COUNT, f"files in {path}", "give the directory of the submissions")
    for file in sorted(paths):
        name = file.relative_to(path if path.is_dir() else path.parent).as_posix()
        name = name.encode(errors="replace").decode()  # a name that is not UTF-8 contains surrogates
        is_excluded = (
            excluded_directory in file.absolute().parents and excluded_directory not in path.absolute().parents
        )
        if file.is_dir() or is_excluded or _is_system_file(name):
            continue
        if file.suffix.lower() == ".zip" and file.is_file():
            try:
                yield from _iter_zip_members(file, "" if file == path else f"{name}/")
            except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError) as error:
                if file == path:
                    raise ModelError(f"cannot read {path} as a zip file: {error}") from None
                yield name, partial(_open_file, file)
        else:
            yield name, partial(_open_file, file)


def _iter_zip_members(path: Path, name_prefix: str) -> Iterator[tuple[str, _Opener]]:
    with zipfile.ZipFile(path) as archive:
        check_limit(len(archive.infolist()), MAX_FILE_COUNT, f"files in {path}", "split it")
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if not member.is_dir() and not _is_system_file(member.filename):
                yield name_prefix + member.filename, partial(archive.open, member)


def _open_file(path: Path) -> IO[bytes]:
    if not path.is_file():  # opening a named pipe would block
        raise OSError("not a regular file")
    return path.open("rb")


def _is_system_file(name: str) -> bool:
    """Return whether `name` is metadata that macOS or Windows adds to a directory."""
    base_name = name.rpartition("/")[2]
    return base_name.startswith("._") or base_name in (".DS_Store", "Thumbs.db", "desktop.ini")
