"""Exception classes, and factories for the messages that several packages share."""

from collections.abc import Collection, Iterable
from itertools import islice

_MAX_LISTED_CHOICES = 30
_MAX_LISTED_PAIRS = 12


class ModelError(ValueError):
    """A model, a file or an argument is invalid. The message names the cause.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.domains.taxi(slip=2)
    Traceback (most recent call last):
    hexq_graph.utils.exceptions.ModelError: slip must be from 0 to 1, not 2
    """


class LimitError(ModelError):
    """The input exceeds a documented limit. The message names the limit.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.domains.rooms(size=5000)
    Traceback (most recent call last):
    hexq_graph.utils.exceptions.LimitError: size: 5,000, and the limit is 1,000; use smaller rooms
    """


class PositiveRewardCycleError(ModelError):
    """A cycle has positive mean reward, so the undiscounted values are unbounded."""


def make_invalid_choice_error(name: str, value: object, choices: Collection[object]) -> ModelError:
    """Return the error for a `value` that is not in `choices`.

    >>> print(make_invalid_choice_error("action", "nort", ["north", "south"]))
    unknown action 'nort'; choose from 'north', 'south'
    """
    listed = ", ".join(map(repr, islice(choices, _MAX_LISTED_CHOICES)))
    suffix = f" and {len(choices) - _MAX_LISTED_CHOICES:,} more" if len(choices) > _MAX_LISTED_CHOICES else ""
    return ModelError(f"unknown {name} {value!r}; choose from {listed}{suffix}")


def make_positive_cycle_error(pair_labels: Iterable[str]) -> PositiveRewardCycleError:
    """Return the error for a cycle with positive mean reward, given the labels of its pairs."""
    labels = list(islice(pair_labels, _MAX_LISTED_PAIRS + 1))
    cycle = ", ".join(labels[:_MAX_LISTED_PAIRS]) + (" and more" if len(labels) > _MAX_LISTED_PAIRS else "")
    return PositiveRewardCycleError(
        f"a cycle has positive mean reward, so the values are unbounded: {cycle}. "
        "Set a discount below 1, such as discount=0.95 (--discount 0.95), reduce the cycle's total reward to 0 "
        "or less, or make one of its steps terminal"
    )


def make_dead_end_error(state_label: str, discount: float = 1.0) -> ModelError:
    """Return the error for a request for the action at a dead end."""
    if discount < 1:
        return ModelError(
            f"every policy may reach a state with no available action from ({state_label}): its value is minus infinity"
        )
    return ModelError(
        f"no policy terminates with probability 1 from ({state_label}): its value is minus infinity. "
        "For a task that need not end, set a discount below 1, such as discount=0.95"
    )
