"""Find a map's rows among the lines of a text, and the dialect that explains them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from hexq_graph.maps.dialects import DIALECTS, NUMBER, STANDARD, Dialect, Legend, normalize_text
from hexq_graph.maps.grid_map import FLOOR, GOAL, WALL
from hexq_graph.utils.exceptions import ModelError

AMBIGUOUS_NUMBER = (
    "may be one cell or several; put a space between the cells of every row, "
    "or write the reward as one sign and define it with legend="
)
_LIST_LITERAL = re.compile(r"\s*\[+([^\[\]]+)\]+,?\s*")


@dataclass(frozen=True)
class Line:
    """A non-blank line of the text. `number` counts from 1."""

    number: int
    text: str

    def split_cells(self, delimiter: str | None) -> list[str] | None:
        """Split at `delimiter`, or at whitespace for None. Return None unless each field is a sign, number or empty."""
        fields = [field.strip(" '\"") for field in self.text.split(delimiter)]
        if delimiter is None and "" in fields:
            return None
        return fields if all(len(field) <= 1 or NUMBER.fullmatch(field) for field in set(fields)) else None

    @cached_property
    def delimiter(self) -> str | None:
        """The semicolon, comma or tab that separates this line's cells, if one does."""
        return next((each for each in ";,\t" if each in self.text.strip() and self.split_cells(each)), None)

    @cached_property
    def tokens(self) -> list[str] | None:
        """The non-empty cells, if the line has a separator between every two of them."""
        fields = self.split_cells(self.delimiter)
        return [field for field in fields if field] if fields and len(fields) > 1 else None

    @cached_property
    def sign_counts(self) -> Counter[str]:
        """How often each sign occurs, spaces excluded."""
        return Counter(self.text.strip().replace(" ", "") if self.tokens is None else self.tokens)

    @property
    def width(self) -> int:
        """The number of cells, if all the spaces are separators or none is."""
        return len(self.text.strip() if self.tokens is None else self.tokens)

    def find_unknown_signs(self, dialect: Dialect) -> list[str]:
        """Return the distinct signs that `dialect` does not define, in order of appearance."""
        return [sign for sign in self.sign_counts if not dialect.is_known(sign)]

    def is_row(self, dialect: Dialect) -> bool:
        """Whether at least half of the line is signs of `dialect`. Numbers do not count, since titles have them too."""
        other_count = sum(len(sign) * count for sign, count in self.sign_counts.items() if sign not in dialect.signs)
        sign_count = sum(count for sign, count in self.sign_counts.items() if sign in dialect.signs)
        return sign_count > 0 and other_count <= sign_count

    def has_rewards_only(self, dialect: Dialect) -> bool:
        """Whether the line is numbers and known signs, and is not a ruler that numbers the columns."""
        cells = self.tokens or list(self.text.strip())
        is_ruler = any(
            cells == [str((first + index) % modulus) for index in range(len(cells))]
            for first in (0, 1)
            for modulus in (10, len(cells) + 1)
        )
        has_cells = self.tokens is not None or any(sign in dialect.signs for sign in self.sign_counts)
        return has_cells and not is_ruler and not self.find_unknown_signs(dialect)


def split_lines(text: str) -> list[Line]:
    """Return the lines that hold more than separators. A row written as a list literal loses its brackets."""
    lines = []
    for number, line in enumerate(normalize_text(text).splitlines(), 1):
        literal = _LIST_LITERAL.fullmatch(line)
        if literal and Line(number, literal[1]).tokens:
            line = literal[1]
        if line.strip().strip(",;[] \t"):
            lines.append(Line(number, line.rstrip()))
    return lines


def detect_dialect(lines: list[Line], legend: Legend | None = None) -> Dialect:
    """Return the dialect that explains the most cells, with `legend` applied."""
    beginnings = {line.text.lstrip()[:2] for line in lines}
    candidates = [dialect for dialect in DIALECTS if not dialect.corners or beginnings & {*dialect.corners}]
    best = max((dialect.apply_legend(legend) for dialect in candidates), key=lambda each: _score_dialect(lines, each))
    # A title may resemble another dialect. It must not invalidate a complete map in the standard one.
    standard = STANDARD.apply_legend(legend)
    signs = {sign for line in lines if line.is_row(standard) for sign in line.sign_counts}
    is_complete = all(map(standard.is_known, signs)) and any(standard.signs.get(sign) == GOAL for sign in signs)
    is_invalid = _has_unknown_signs(lines, best) or not all(map(best.is_known, signs))
    return standard if is_complete and is_invalid else best


def select_rows(lines: list[Line], dialect: Dialect) -> tuple[list[Line], list[str]]:
    """Return the map's rows without the captions above and below, and a note on each caption that resembles a row."""
    indices = [index for index, line in enumerate(lines) if line.is_row(dialect)]
    indices = indices or [
        index
        for index, line in enumerate(lines)
        if line.has_rewards_only(dialect) and any(sign in dialect.signs for sign in line.sign_counts)
    ]
    if not indices:
        if lines:
            check_signs(lines[0], dialect, "there is no maze: ")
        raise ModelError("line 1: there is no maze; write rows of # for wall, . for floor, S for start and G for goal")

    bounds, notes = {-1: indices[0], 1: indices[-1]}, []
    for direction in bounds:
        while 0 <= bounds[direction] + direction < len(lines):
            edge, line = lines[bounds[direction]], lines[bounds[direction] + direction]
            is_aligned = len(line.text) == len(edge.text) and edge.tokens is None and line.delimiter is None
            has_row_width = line.width == edge.width and (line.tokens is None) == (edge.tokens is None)
            has_row_format = is_aligned or bool(line.tokens and edge.tokens and line.delimiter == edge.delimiter)
            is_adjacent = abs(line.number - edge.number) == 1
            if (has_row_width or (is_adjacent and has_row_format)) and line.has_rewards_only(dialect):
                bounds[direction] += direction
                continue
            if is_adjacent and (is_aligned or has_row_width):
                # A word has many distinct letters, and an underline has no letter or sign. Anything else is a row.
                unknown_signs = line.find_unknown_signs(dialect)
                is_underline = len(unknown_signs) == len(line.sign_counts) and not any(map(str.isalpha, line.text))
                if len(unknown_signs) <= 2 and not is_underline and not any(map(str.isdigit, line.sign_counts)):
                    check_signs(line, dialect)
                notes.append(f"Line {line.number} is as wide as the map, but was read as a caption.")
            break

    rows = lines[bounds[-1] : bounds[1] + 1]
    for line in rows:
        check_signs(line, dialect, "" if line.is_row(dialect) else "this is not a row of the map: ")
    return rows, notes


def check_signs(line: Line, dialect: Dialect, context: str = "") -> None:
    """Raise a `ModelError` for the first sign of `line` that `dialect` does not define."""
    if unknown_signs := line.find_unknown_signs(dialect):
        sign = unknown_signs[0]
        if sign in "+-" and not context and (number := re.search(r"[+-]\.?\d+", line.text)):
            raise ModelError(f"line {line.number}: {number[0]!r} {AMBIGUOUS_NUMBER}")
        indent = len(line.text) - len(line.text.lstrip())
        column = "" if context else f", column {line.text.index(sign, indent) + 1}"
        known_signs = {*dialect.wall[:1], *dialect.floor, *dialect.start, *dialect.goal, *dialect.hole, *dialect.legend}
        raise ModelError(
            f"line {line.number}{column}: {context}{sign!r} is not a sign of the {dialect.name} dialect "
            f"({dialect.describe_signs(known_signs)}); define it with legend={{{sign!r}: 'floor'}}, "
            "or as 'wall', 'start', 'goal' or the reward for entering it"
        )


def _has_unknown_signs(lines: list[Line], dialect: Dialect) -> bool:
    return any(line.is_row(dialect) and line.find_unknown_signs(dialect) for line in lines)


def _score_dialect(lines: list[Line], dialect: Dialect) -> tuple[float, float]:
    """Count known minus unknown cells. Lines of one repeated sign may be underlines, so they only break ties."""
    rows = [line for line in lines if line.is_row(dialect) or not line.find_unknown_signs(dialect)]
    has_terrain = any(dialect.signs.get(sign) in (WALL, FLOOR) for line in rows for sign in line.sign_counts)
    reward_weight = 0.9 if has_terrain else 0.0  # below 1, so that a dialect that defines the number wins
    scores = [0.0, 0.0]
    for line in rows:
        for sign, count in line.sign_counts.items():
            weight = 1 if sign in dialect.signs else reward_weight if dialect.is_reward(sign) else -1
            scores[len(line.sign_counts) == 1] += weight * count
    return scores[0], scores[1]
