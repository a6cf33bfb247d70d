"""One check for each kind of argument. Messages name the parameter and its value."""

import operator
from collections.abc import Collection
from numbers import Real
from typing import SupportsIndex

from hexq_graph.utils.exceptions import LimitError, ModelError, make_invalid_choice_error


def check_integer(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an `int`. Raise `ModelError` if it is not integral or is below `minimum`.

    >>> check_integer("steps", 1e5)
    100000
    """
    integer = int(value) if isinstance(value, float) and value.is_integer() else value
    if not isinstance(integer, SupportsIndex) or operator.index(integer) < minimum:
        raise ModelError(f"{name} must be an integer >= {minimum}, not {value!r}")
    return operator.index(integer)


def check_probability(name: str, value: object) -> None:
    """Raise `ModelError` unless `value` is a real number from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ModelError(f"{name} must be from 0 to 1, not {value!r}")


def check_discount(value: object) -> float:
    """Return `value` as a `float`. Raise `ModelError` unless it is a real number in (0, 1].

    >>> check_discount(1)
    1.0
    """
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise ModelError(f"discount must be a number above 0 and at most 1, such as 0.95, not {value!r}")
    return float(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise `ModelError` unless `value`, which may be unhashable, is in `choices`."""
    if value not in iter(choices):
        raise make_invalid_choice_error(name, value, choices)


def check_limit(count: float, limit: int, quantity: str, advice: str) -> None:
    """Raise `LimitError` if `count` exceeds `limit`. The message names the `quantity` and ends with `advice`."""
    if count > limit:
        formatted_count = f"{int(count):,}" if count < 10**15 else f"about 10**{len(str(int(count))) - 1}"
        raise LimitError(f"{quantity}: {formatted_count}, and the limit is {limit:,}; {advice}")
