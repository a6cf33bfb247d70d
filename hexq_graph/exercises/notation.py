"""Parse pairs, level states and numbers as students type them.

Text is split into tokens, and brackets, quotes and commas are dropped. The spellings of the model's names and values
are tokenized in the same way, so a value may itself contain these characters. Text is accepted if it has exactly one
interpretation.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import inf, isnan
from numbers import Real
from typing import Any

from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.lookup import find_prefix, find_state
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_list, format_value

type Tokens = tuple[str, ...]
type _Interpretation = tuple[dict[str, Any], list[Any]]
"""Values by variable name, and a list that holds the action if there is one."""

_TOKEN_PATTERN = re.compile(r"""\.\.\.|[=:]|[^\s=:,;()\[\]{}'"`‘’“”]+""")
_REGION_BELOW_PATTERN = re.compile(r"(.+?)\s*(?:\(over|in) region (\d+)(?: of level \d+\))?", re.IGNORECASE)
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?|[+-]?\d+/0*[1-9]\d*")
_MAX_TEXT_LENGTH, _MAX_QUOTED_LENGTH = 4000, 60


class Vocabulary:
    """Looks up the values of one variable, or the actions, by their spellings.

    The exact spelling has priority. Next come another letter case or spacing, and then `aliases`.

    >>> Vocabulary(["pickup", "putdown"]).find_values(("Pick", "up"))
    ['pickup']
    """

    def __init__(self, values: Iterable[Hashable], aliases: Iterable[tuple[str, Hashable]] = ()) -> None:
        spellings = [(tokenize_text(format_value(value)), value) for value in values]
        alias_spellings = [(tokenize_text(alias), value) for alias, value in aliases]
        self.max_token_count = 1 + max(len(tokens) for tokens, _ in spellings + alias_spellings)
        self._values: dict[tuple[int, Hashable], dict[Hashable, None]] = {}
        for priority, entries in enumerate((spellings, spellings, alias_spellings)):
            for tokens, value in entries:
                self._values.setdefault((priority, _fold_tokens(tokens) if priority else tokens), {})[value] = None

    def find_values(self, tokens: Tokens) -> list[Any]:
        """Return the values that `tokens` may spell."""
        keys = enumerate((tokens, _fold_tokens(tokens), _fold_tokens(tokens)))
        return next((list(self._values[key]) for key in keys if key in self._values), [])

    def match_start(self, tokens: Tokens) -> Iterator[tuple[Any, Tokens]]:
        """Yield each value whose spelling starts `tokens`, with the remaining tokens."""
        for count in range(1, min(len(tokens), self.max_token_count) + 1):
            for value in self.find_values(tokens[:count]):
                yield value, tokens[count:]


class AnswerParser:
    """Parses the pairs and states of one level. Each method raises `ModelError` with a message of one line.

    >>> import hexq_graph as hq
    >>> parser = AnswerParser(hq.decompose(hq.domains.taxi()).levels[0])
    >>> parser.parse_pair("(taxi=4, pickup)") == parser.parse_pair("G Pick up") == ({"taxi": 4}, "pickup")
    True
    """

    def __init__(self, level: Level) -> None:
        self.level, self._mdp = level, level.mdp
        self._names = Vocabulary(level.prefix)
        self._vocabularies: dict[str, Vocabulary] = {}

    def parse_pair(self, item: Any) -> tuple[dict[str, Any], Hashable]:
        """Return the prefix and the action of a `Pair`, a tuple or a text."""
        item = (item.state, item.action) if isinstance(item, Pair) else item
        if isinstance(item, tuple | list) and len(item) == 2:
            with suppress(ModelError):
                return find_prefix(self.level, item[0]), self._mdp.actions[self._mdp.space.encode_action(item[1])]
        text, names = _convert_to_text(item), self.level.prefix
        # Nested notation lists the top level first; a flat list starts at the bottom.
        is_nested = re.search(r"\([^()]*\)\s*\)\s*$", text) is not None
        for order in (names[::-1], names) if is_nested else (names, names[::-1]):
            if interpretation := self._interpret_text(text, order, action_count=1):
                return find_prefix(self.level, interpretation[0]), interpretation[1][0]
        actions = format_list(self._mdp.actions, max_items=8, conjunction="or")
        raise ModelError(f"expected {self._describe_values(names)}, and an action ({actions})")

    def parse_state(self, item: Any) -> Hashable:
        """Return the level state for a state, its own values, a prefix, or a text of any of these."""
        level = self.level
        with suppress(ModelError):
            return find_state(level, item)
        text = _convert_to_text(item)
        match = _REGION_BELOW_PATTERN.fullmatch(text[:_MAX_TEXT_LENGTH].strip()) if level.below else None
        if (
            level.below
            and (state_match := re.fullmatch(r"\((\d{1,9}), *([^=]+)\)", text))
            and len(level.variables) == 1
        ):
            return self.parse_state(f"{state_match[2]} in region {state_match[1]}")
        # A whole prefix needs its names: without them, "0 4" is a list of two states.
        for names in (level.variables, level.prefix) if "=" in text else (level.variables,):
            if interpretation := self._interpret_text(match[1] if match else text, names, action_count=0):
                if not match:
                    return find_state(level, interpretation[0])
                values = tuple(interpretation[0][name] for name in level.variables)
                return level.states[level.find_state_index((int(match[2]), values if values[1:] else values[0]))]
        raise ModelError(f"expected {self._describe_values(level.variables)}")

    def _interpret_text(self, text: str, names: tuple[str, ...], action_count: int) -> _Interpretation | None:
        """Return the only interpretation of `text`, or None. Values without a name are assigned in `names` order."""
        tokens = tokenize_text(text) if len(text) <= _MAX_TEXT_LENGTH else ()
        results: list[_Interpretation] = []
        for result in islice(self._iter_interpretations(tokens, names, action_count), 50):
            if result not in results:
                results.append(result)
        if len(results) > 1:
            raise ModelError("it is ambiguous; write each value in full, as name=value")
        return results[0] if results else None

    def _iter_interpretations(
        self, tokens: Tokens, names: tuple[str, ...], action_count: int, is_first: bool = True
    ) -> Iterator[_Interpretation]:
        """Yield each way to read `tokens` as one value for each of `names`, with the action first or last."""
        if not tokens and not names and not action_count:
            yield {}, []
        if action_count and (is_first or not names):
            for action, rest in self._actions.match_start(tokens[1:] if tokens[:1] == ("=",) else tokens):
                for values, _ in self._iter_interpretations(rest, names, 0, False):
                    yield values, [action]
        for assigned, value_tokens in self._match_names(tokens, names):
            remaining = tuple(name for name in names if name not in assigned)
            for value, rest in self._get_vocabulary(assigned[0]).match_start(value_tokens):
                for values, actions in self._iter_interpretations(rest, remaining, action_count, False):
                    yield dict.fromkeys(assigned, value) | values, actions

    def _match_names(self, tokens: Tokens, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Tokens]]:
        """Yield the variables that the next value may belong to, and the tokens that start with that value."""
        if names:
            yield names[:1], tokens
        for name, rest in self._names.match_start(tokens):
            if name in names and rest[:3] == ("=", "...", "="):  # the abbreviation disc1=...=disc6=0
                prefix = self.level.prefix
                for last, after in self._names.match_start(rest[3:]):
                    if run := prefix[prefix.index(name) : prefix.index(last) + 1]:
                        yield run, after[1:]
            elif name in names:
                yield (name,), rest[1:] if rest[:1] == ("=",) else rest

    def _get_vocabulary(self, name: str) -> Vocabulary:
        """Return the values of a variable. The labels and cell marks of the diagrams are aliases."""
        if name not in self._vocabularies:
            hints = self._mdp.hints
            aliases = [(label, value) for value, label in hints.labels.get(name, {}).items()]
            cells = hints.cells[name] if list(hints.cells) == [name] else hints.tokens.get(name, {})
            aliases += [(hints.marks[cell], value) for value, cell in cells.items() if cell in hints.marks]
            self._vocabularies[name] = Vocabulary(self._mdp.variables[name], aliases)
        return self._vocabularies[name]

    @cached_property
    def _actions(self) -> Vocabulary:
        """The actions. An action that is one word may be abbreviated, as north is to N."""
        words = [(format_value(action), action) for action in self._mdp.actions if format_value(action).isalpha()]
        abbreviations = [(word[:length], action) for word, action in words for length in range(1, len(word))]
        return Vocabulary(self._mdp.actions, abbreviations)

    def _describe_values(self, names: tuple[str, ...]) -> str:
        def describe_variable(name: str) -> str:
            values = self._mdp.variables[name]
            listed = values if len(values) <= 6 else (*values[:2], "...", values[-1])
            return f"{name} ({', '.join(map(format_value, listed))})"

        return f"a value of {format_list(names, describe_variable)}"


def tokenize_text(text: str) -> Tokens:
    """Split `text` into words and equals signs. A colon counts as an equals sign."""
    return tuple("=" if token == ":" else token for token in _TOKEN_PATTERN.findall(normalize_text(text)))


def normalize_text(text: str) -> str:
    """Replace typographic minus signs and Unicode compatibility characters."""
    return re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).strip()


def parse_number(item: Any) -> float:
    """Return a number, or the number in a text: a decimal with a point or a comma, a fraction, or minus infinity.

    >>> parse_number("-3,5"), parse_number("1/4"), parse_number("-inf")
    (-3.5, 0.25, -inf)
    """
    if isinstance(item, Real):
        with suppress(OverflowError):
            if not isnan(item):
                return float(item)
    text = re.sub(r"^([+-]) +| *(/) *", r"\1\2", normalize_text(str(item)).lower())
    if re.fullmatch(r"(-|minus )(inf|infinity|∞)", text):
        return -inf
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ModelError("the comma may separate thousands or decimals; use a decimal point")
    text = text.replace(",", "." if text.count(",") == 1 and "." not in text else ",")
    if len(text) > _MAX_QUOTED_LENGTH or not _NUMBER_PATTERN.fullmatch(text):
        raise ModelError("expected a number")
    return float(Fraction(text))


def quote_item(item: Any) -> str:
    """Return a short, single-line quotation of part of an answer."""
    text = "..." if item is ... else " ".join(repr(item).split())
    return text if len(text) <= _MAX_QUOTED_LENGTH else text[: _MAX_QUOTED_LENGTH - 3] + "..."


def _convert_to_text(item: Any) -> str:
    if isinstance(item, Mapping):
        return ", ".join(f"{name}={_convert_to_text(value)}" for name, value in item.items())
    return f"({', '.join(map(_convert_to_text, item))})" if isinstance(item, tuple | list) else format_value(item)


def _fold_tokens(tokens: Tokens) -> str:
    """Return a key that ignores letter case, separators between letters, and the format of an integer."""
    words = [re.sub(r"^\+?0*(\d+)(\.0*)?$", r"\1", token) for token in tokens]
    return re.sub(r"(?<=[^\W\d])[ _-](?=[^\W\d])", "", " ".join(words).casefold().removesuffix("."))
