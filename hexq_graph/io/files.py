"""Load and decode a model file, with a size limit."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

lazy import chardet

from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit

MAX_BYTES = 1_000_000_000
USE_STEP_FUNCTION = "define a model of this size with a step function"
ENCODING_MESSAGE = 'the file is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8 ("CSV UTF-8" in Excel)'
_SAMPLE_LENGTH = 100_000
# A short table has too little text to distinguish single-byte code pages, so only one is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True)
class SourceFile:
    """A file that is loaded and decoded on first use, so that a binary format can use `path` alone."""

    path: Path

    @cached_property
    def data(self) -> bytes:
        """The content of the file."""
        check_limit(self.path.stat().st_size, MAX_BYTES, "bytes in the file", USE_STEP_FUNCTION)
        return self.path.read_bytes()

    @cached_property
    def encoding(self) -> str:
        """The text encoding. Raises `ModelError` unless it is UTF-8, UTF-16 or Windows-1252."""
        encoding = chardet.detect(self.data, max_bytes=len(self.data) + 1, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise ModelError(ENCODING_MESSAGE)
        return encoding

    @cached_property
    def sample(self) -> str:
        """The start of the text, for format detection."""
        return self.open_text().read(_SAMPLE_LENGTH)

    def open_text(self) -> TextIO:
        """Return an in-memory stream of the text, with its line endings unchanged."""
        return io.TextIOWrapper(io.BytesIO(self.data), encoding=self.encoding, newline="")
