"""Sample one outcome of an action."""

from collections.abc import Sequence
from typing import Protocol


class HasProbability(Protocol):
    """An `Outcome`, or any other record of one possible result of an action."""

    @property
    def probability(self) -> float: ...


def sample_outcome[T: HasProbability](outcomes: Sequence[T], uniform_sample: float) -> T:
    """Return the first outcome whose cumulative probability exceeds `uniform_sample`, a number in [0, 1).

    >>> from hexq_graph import Outcome
    >>> sample_outcome([Outcome({}, -1, 0.8), Outcome({}, -5, 0.2)], 0.9).reward
    -5
    """
    for outcome in outcomes:
        uniform_sample -= outcome.probability
        if uniform_sample < 0:
            return outcome
    return outcomes[-1]  # the rounded sum of the probabilities may be below 1
