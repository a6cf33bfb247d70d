"""Split a file in Cassandra's format into statements, such as ``T: run : good : worn 0.25``."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hexq_graph.io.table.values import parse_number
from hexq_graph.utils.exceptions import ModelError

_KEYWORDS = r"discount|values|states|actions|observations|start(?:\s+(?:include|exclude))?|[TOR]"
# A keyword's match includes its fields, and the second alternative consumes any other field, so that a state named R
# is not taken for a keyword.
_KEYWORD_PATTERN = re.compile(
    rf"(?<!\S)({_KEYWORDS})[ \t]*(?=:)((?:[ \t]*:[ \t]*[^\s:]+)*)|:[ \t]*[^\s:]+", re.IGNORECASE
)
_FIELDS_PATTERN = re.compile(r"(?:\s*:\s*[^\s:]+)+")


class Statement(NamedTuple):
    """A lower-case keyword, the line on which it stands, and the text from its colon to the next keyword."""

    keyword: str
    line: int
    text: str

    @property
    def words(self) -> list[str]:
        """The words after the colon."""
        return self.text[1:].split()

    def split_fields(self) -> tuple[list[str], list[str]]:
        """Return the fields, each of which follows a colon, and the words after them."""
        if not (match := _FIELDS_PATTERN.match(self.text)):
            raise ModelError(f"{self.keyword.upper()}: must be followed by an action")
        return match[0].replace(":", " ").split(), self.text[match.end() :].split()


def iter_statements(text: str) -> Iterator[Statement]:
    """Yield the statements of `text`, in which ``#`` starts a comment.

    >>> list(iter_statements("states: R G # two\\nT: go : R : G 1"))
    [Statement(keyword='states', line=1, text=': R G'), Statement(keyword='t', line=2, text=': go : R : G 1')]
    """
    text = "\n".join(line.partition("#")[0] for line in text.splitlines())
    matches = [match for match in _KEYWORD_PATTERN.finditer(text) if match[1]]
    if unexpected := re.search(r"\S+", text[: matches[0].start()] if matches else text):
        line = text.count("\n", 0, unexpected.start()) + 1
        raise ModelError(f"line {line}: expected a statement such as 'states:' or a # comment, not {unexpected[0]!r}")
    line, offset = 1, 0
    for match, end in zip(matches, [*(match.start() for match in matches[1:]), len(text)]):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        yield Statement(" ".join(match[1].lower().split()), line, text[match.start(2) : end].rstrip())


def parse_numbers(words: list[str], shape: tuple[int, ...]) -> list[float]:
    """Return `words` as numbers. Their count must be the size of an array with the given shape."""
    numbers = list(map(_parse_word, words))
    if len(numbers) != math.prod(shape):
        expected = " x ".join(map(str, shape)) + " numbers" if shape else "1 number"
        raise ModelError(f"expected {expected}, but there are {len(numbers)}")
    return numbers


@lru_cache(maxsize=4096)
def _parse_word(word: str) -> float:
    return parse_number(word, None if "," in word else ".")


def resembles_cassandra_file(text: str) -> bool:
    """Return whether lines of `text` start with at least three different keywords."""
    keywords = re.findall(rf"(?im)^[ \t]*({_KEYWORDS})[ \t]*:", text.replace("\r", "\n"))
    return len({keyword.lower() for keyword in keywords}) >= 3
