"""Format values, states, numbers and lists as text."""

# ruff: noqa: RUF002

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from itertools import groupby
from math import inf

_MAX_ASSIGNMENT_COUNT, _MAX_RUN_LENGTH = 8, 3
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_value(value: object) -> str:
    """Format a variable's value or an action, without quotes and independently of the hash seed.

    >>> format_value(("a", 1)), format_value(frozenset("ba"))
    ('(a, 1)', '{a, b}')
    """
    if type(value) in (int, str):
        return str(value)
    if isinstance(value, Enum):
        return str(value.name)
    if isinstance(value, tuple):
        return f"({', '.join(map(format_value, value))})"
    if isinstance(value, frozenset):
        return "{" + ", ".join(sorted(map(format_value, value))) + "}"
    return str(value)


def format_state(state: Mapping[str, Hashable]) -> str:
    """Format a complete or partial state as assignments.

    >>> format_state({"taxi": 4, "passenger": "taxi"})
    'taxi=4, passenger=taxi'
    """
    return ", ".join([f"{name}={format_value(value)}" for name, value in state.items()])


def format_state_compact(state: Mapping[str, Hashable]) -> str:
    """Format a state like `format_state`, but abbreviate runs of equal values and long lists of assignments.

    >>> format_state_compact({"a": 0, "b": 2, "c": 2, "d": 2, "e": 2})
    'a=0, b=...=e=2'
    """
    if len(state) <= _MAX_RUN_LENGTH:
        return format_state(state)
    parts = []
    for _, group in groupby(state, lambda name: repr(state[name])):
        names = list(group)
        assignments = [format_state({name: state[name]}) for name in names]
        parts += [f"{names[0]}=...={assignments[-1]}"] if len(names) > _MAX_RUN_LENGTH else assignments
    return ", ".join(parts if len(parts) <= _MAX_ASSIGNMENT_COUNT else [*parts[:4], "...", *parts[-3:]])


def format_nested_pair(level_states: Sequence[Mapping[str, Hashable]], action: Hashable) -> str:
    """Format a pair in HEXQ's nested notation, given its state at each level, lowest level first.

    >>> format_nested_pair([{"taxi": 4}, {"passenger": "taxi"}], "putdown")
    '(passenger=taxi, (taxi=4, putdown))'
    """
    result = format_value(action)
    for state in level_states:
        result = f"({format_state(state)}, {result})"
    return result


def format_error_location(state: Mapping[str, Hashable], action: Hashable) -> str:
    """Format the partial state and the action to which an error message refers."""
    return f"{f'state ({format_state(state)})' if state else 'any state'}, action {action!r}"


def format_count(count: int, noun: str) -> str:
    """Format a count followed by the singular or plural of `noun`.

    >>> format_count(1, "exit"), format_count(1200, "entry")
    ('1 exit', '1,200 entries')
    """
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def format_large_count(count: int) -> str:
    """Format a count for a diagram, in scientific notation from 10**12.

    >>> format_large_count(3000), format_large_count(3**50)
    ('3,000', '7.2 × 10²³')
    """
    if count < 10**12:
        return f"{count:,}"
    exponent = len(str(count)) - 1
    return f"{count / 10**exponent:.1f} × 10{str(exponent).translate(_SUPERSCRIPT_DIGITS)}"


def format_number(value: float, digits: int = 6) -> str:
    """Format a number for a sentence: an integer exactly, any other number with `digits` significant digits.

    >>> format_number(-1.0), format_number(1 / 3), format_number(1.0 - 2**50), format_number(-inf)
    ('-1', '0.333333', '-1125899906842623', 'minus infinity')
    """
    if value == -inf:
        return "minus infinity"
    return str(int(value)) if abs(value) <= 2**53 and value == int(value) else f"{value:.{digits}g}"


def format_short_number(value: float, digits: int = 3) -> str:
    """Format a number for a diagram, with a typographic minus sign.

    >>> [format_short_number(value) for value in (-3.0, 0.8, -12.3456, -inf, 1234567.0)]
    ['−3', '0.8', '−12.3', '−∞', '1,234,567']
    """
    specification = ",.0f" if 10 ** (digits - 1) <= abs(value) < 2**63 else f".{digits}g"
    return ("−" if value < 0 else "") + ("∞" if abs(value) == inf else format(abs(value), specification))


def format_distinct_numbers(a: float, b: float) -> tuple[str, str]:
    """Format two numbers with enough digits to distinguish them.

    >>> format_distinct_numbers(0.25, 0.250000001)
    ('0.25', '0.250000001')
    """
    digits = next((digits for digits in range(6, 17) if format_number(a, digits) != format_number(b, digits)), 6)
    return format_number(a, digits), format_number(b, digits)


def format_list[T](
    items: Sequence[T], format_item: Callable[[T], str] = format_value, max_items: int = 4, conjunction: str = "and"
) -> str:
    """Format up to `max_items` items for a sentence, with a conjunction before the final one.

    >>> format_list("abc"), format_list(range(9), max_items=2)
    ('a, b and c', '0, 1 and 7 more')
    """
    parts = [format_item(item) for item in items[:max_items]]
    if len(items) > max_items:
        parts.append(f"{len(items) - max_items:,} more")
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def format_truncated_list(lines: Sequence[str], limit: int, separator: str = "\n") -> str:
    """Join at most `limit` lines for a diagram. If some are omitted, the final line gives their count.

    >>> format_truncated_list("abcde", 3, ", ")
    'a, b, and 3 more'
    """
    if len(lines) > limit:
        lines = [*lines[: limit - 1], f"and {len(lines) - limit + 1:,} more"]
    return separator.join(lines)
