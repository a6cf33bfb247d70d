"""Split an answer, which is a collection or one text, into items, and parse each item on its own."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hexq_graph.exercises.notation import normalize_text, quote_item
from hexq_graph.explain.base import Explanation
from hexq_graph.utils.exceptions import ModelError

_RANGE_PATTERN = re.compile(r"(\d{1,5}) *(?:-|\.{2,3}|to) *(\d{1,5})")


class ParsedAnswer[T](NamedTuple):
    """The items that were parsed, and one explanation for each that was not."""

    items: list[T]
    errors: list[Explanation]


def parse_items[T](answer: Any, parse_item: Callable[[Any], T], *, pair_length: int = 0) -> ParsedAnswer[T]:
    """Parse the items of `answer`. An answer that is a single item needs no enclosing list.

    In a text, line breaks, semicolons and commas separate the items. States may also be separated by spaces, and
    given as a range such as 0-4. For pairs, `pair_length` is the number of values plus one for the action: a pair
    without brackets spans up to that many commas.

    >>> from hexq_graph.exercises.notation import parse_number
    >>> parse_items("7 9; 1-3", parse_number).items
    [7.0, 9.0, 1.0, 2.0, 3.0]
    """

    def is_valid(item: Any) -> bool:
        try:
            parse_item(item)
        except ModelError:
            return False
        return True

    if isinstance(answer, str):
        lines = re.split(r"[\n;]", answer)
        items: list[Any] = [item for line in lines for item in _split_line(line.strip(), is_valid, pair_length)]
    else:
        items = convert_to_list(answer)
        if pair_length and items and not is_valid(items[0]) and is_valid(items):
            items = [items]
    result = ParsedAnswer[T]([], [])
    for item in items:
        try:
            result.items.append(parse_item(item))
        except ModelError as error:
            result.errors.append(explain_invalid_item(item, str(error)))
    return result


def split_groups(answer: Any) -> list[Any]:
    """Return the groups of a partition. In a text, brackets, line breaks, semicolons or bars delimit them.

    >>> split_groups("{0, 1}, {2}"), split_groups("0 1 | 2")
    (['{0, 1}', '{2}'], ['0 1', '2'])
    """
    if not isinstance(answer, str):
        return convert_to_list(answer)
    groups = []
    for line in filter(None, map(str.strip, re.split(r"[\n;|]", answer))):
        pieces = _split_outside_brackets(_strip_brackets(line))
        groups += pieces if all(piece[0] in "[{(" for piece in pieces) else [line]
    return groups


def convert_to_list(answer: Any) -> list[Any]:
    """Return the items of `answer`. A set is sorted, so that the order of the mistakes is deterministic."""
    if not isinstance(answer, Iterable) or isinstance(answer, Mapping | str):
        return [answer]
    return sorted(answer, key=repr) if isinstance(answer, set | frozenset) else list(answer)


def explain_invalid_item(item: Any, cause: str) -> Explanation:
    """Return the one-line explanation for an item that could not be parsed."""
    return Explanation(f"cannot read {quote_item(item)}", cause, ())


def _split_line(line: str, is_valid: Callable[[str], bool], pair_length: int) -> list[str]:
    if is_valid(line):
        return [line]
    pieces = _split_outside_brackets(_strip_brackets(line))
    if pair_length:
        items = _join_pair_pieces(pieces, is_valid, pair_length)
        return [pair for item in items for pair in _split_pair_words(item, is_valid, pair_length)]
    return [item for piece in pieces for item in ([piece] if is_valid(piece) else _split_states(piece, is_valid))]


def _join_pair_pieces(pieces: list[str], is_valid: Callable[[str], bool], pair_length: int) -> Iterator[str]:
    """Rejoin pairs such as `0, pickup`, whose commas have no enclosing brackets."""
    pending: list[str] = []
    for piece in pieces:
        if piece[0] in "[{(" or len(re.sub(" *= *", "=", piece).split()) > 1:  # a whole pair, valid or not
            if pending and is_valid(joined := ", ".join([*pending, piece])):
                yield joined
            else:
                yield from filter(None, [", ".join(pending), piece])
            pending = []
            continue
        pending.append(piece)
        starts = range(max(len(pending) - pair_length, 0), len(pending))
        if (start := next((i for i in starts if is_valid(", ".join(pending[i:]))), None)) is not None:
            if start and is_valid(", ".join(reversed(pending[start:]))) and not piece.isalpha():
                continue  # the action of an invalid pair, followed by the state of the next
            yield from filter(None, [", ".join(pending[:start]), ", ".join(pending[start:])])
            pending = []
    if pending:
        yield ", ".join(pending)


def _split_pair_words(item: str, is_valid: Callable[[str], bool], pair_length: int) -> list[str]:
    """Split an invalid item such as `0 pickup and putdown at 4` into pairs, if all of them are then valid."""
    if is_valid(item):
        return [item]
    words = [word for word in item.split() if word.lower() not in ("and", "at", "in", "-", "->", "→")]
    pairs = [" ".join(words[start : start + pair_length]) for start in range(0, len(words), pair_length)]
    return pairs if pairs and all(map(is_valid, pairs)) else [item]


def _split_states(piece: str, is_valid: Callable[[str], bool]) -> list[str]:
    if (match := _RANGE_PATTERN.fullmatch(normalize_text(piece))) and is_valid(match[1]) and is_valid(match[2]):
        return [str(number) for number in range(int(match[1]), int(match[2]) + 1)] or [piece]
    words = [word for word in re.sub(" *= *", "=", piece).split() if word.lower() != "and"]
    if words == [piece]:
        return words
    items = [item for word in words for item in ([word] if is_valid(word) else _split_states(word, is_valid))]
    return items if any(map(is_valid, items)) else [piece]


def _strip_brackets(text: str) -> str:
    """Remove the square or curly brackets that enclose the whole of `text`."""
    is_enclosed = text[:1] + text[-1:] in ("[]", "{}") and len(_split_outside_brackets(text)) == 1
    return text[1:-1] if is_enclosed else text


def _split_outside_brackets(text: str) -> list[str]:
    """Split `text` at each comma that is outside all brackets, and between adjacent bracketed pieces."""
    pieces, depth = [""], 0
    for character in text:
        if depth <= 0 and (character == "," or (character in "([{" and pieces[-1].rstrip().endswith(tuple(")]}")))):
            pieces.append("")
        if depth > 0 or character != ",":
            pieces[-1] += character
        depth += (character in "([{") - (character in ")]}")
    return [piece.strip() for piece in pieces if piece.strip()]
