"""The two file formats of a homework: the lecturer's key and a student's answer file. Both are versioned JSON."""

from datetime import datetime
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from hexq_graph.homework.stored_model import StoredModel, Value
from hexq_graph.utils.exceptions import ModelError

KEY_FORMAT: Final = "hexq-homework-key"
ANSWER_FORMAT: Final = "hexq-homework-answers"
FORMAT_VERSION = 1
MAX_CELL_LENGTH = 40

type QuestionKind = Literal[
    "exits", "entries", "components", "regions", "shared sub-MDPs", "sub-MDP value", "terms", "change rates", "order"
]
type Cells = list[str]
"""The contents of a question's answer grid, row by row. A ticked checkbox is any non-empty text."""


class Student(Struct, frozen=True):
    """A student. `id` is the name if the class list has no column of IDs."""

    id: str
    name: str

    @property
    def label(self) -> str:
        """The name, followed by the ID unless the name ends with it."""
        return self.name if self.name.endswith(self.id) else f"{self.name} ({self.id})"


class Question(Struct, omit_defaults=True):
    """A question about level 1, unless its kind is about all levels. Its answer is a grid of `rows` by `columns`."""

    kind: QuestionKind
    prompt: str
    rows: list[str]
    columns: list[str]
    state: dict[str, Value] = {}
    target: dict[str, Value] = {}

    @property
    def has_checkboxes(self) -> bool:
        """Whether its cells are ticked. Otherwise they are typed in."""
        return self.kind in ("exits", "entries", "shared sub-MDPs")

    @property
    def cell_count(self) -> int:
        """The number of cells in its answer grid."""
        return len(self.rows) * len(self.columns)


class Problem(Struct):
    """A model, its description for the student, and the questions. It holds no answers.

    `table` is a table to print, with its header first. `order` is the order of the levels, bottom first.
    """

    topic: str
    title: str
    paragraphs: list[str]
    table: list[list[str]]
    model: StoredModel
    order: list[str]
    questions: list[Question]

    def get_question_id(self, index: int) -> str:
        """Return the key of a question in an answer file."""
        return f"{self.topic}-{index + 1}"


class Sheet(Struct):
    """One student's problems. `id` is a hash of what the student sees, and `stem` names the student's files."""

    student: Student
    id: str
    stem: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    problems: list[Problem]


class FileHeader(Struct):
    """The fields that every version of both formats has."""

    format: str
    version: int


class Key(FileHeader):
    """All that grading needs. Only this file holds the seed."""

    title: str
    seed: str
    topics: list[str]
    difficulty: str
    sheets: list[Sheet]


class AnswerFile(FileHeader):
    """What a student's page saves."""

    sheet: Annotated[str, Meta(max_length=64)]
    student: Annotated[str, Meta(max_length=500)]
    saved: Annotated[datetime, Meta(tz=True)]
    answers: dict[str, list[Annotated[str, Meta(max_length=MAX_CELL_LENGTH)]]]


def decode_file[T: FileHeader](data: bytes, file_format: str, file_type: type[T]) -> T:
    """Decode and validate a key or an answer file. Raise `ModelError` with the cause if it is invalid."""
    try:
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=FileHeader)
        if header.format == file_format and header.version == FORMAT_VERSION:
            return msgspec.json.decode(text, type=file_type)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(f"it is not a valid {file_format} file ({error})") from None
    if header.format != file_format:
        raise ModelError(f"its format is {header.format[:40]!r}, not {file_format!r}")
    raise ModelError(f"it has format version {header.version}, and this hexq reads {FORMAT_VERSION}; upgrade hexq")
