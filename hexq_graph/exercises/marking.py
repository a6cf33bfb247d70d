"""The result of grading an answer: its mistakes, its score and its hints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hexq_graph.explain.base import Explanation
from hexq_graph.explain.entries import EntryExplanation
from hexq_graph.explain.exits import PairExplanation
from hexq_graph.explain.values import ValueExplanation
from hexq_graph.hierarchy.level import Level
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.lazy_sequence import LazySequence

type MistakeKind = Literal["wrong", "missed", "merged", "split", "invalid"]
type Topic = Literal["exit", "entry", "region", "component", "shared sub-MDP", "value", "change rate", "order"]
type LazyMistake = tuple[MistakeKind, Callable[[], Explanation]]

_MAX_LISTED_MISTAKES = 4
_REASON_CLAUSES = {
    "context": "may change the context",
    "ends": "may end the episode",
    "transition": "moves differently in two contexts",
    "reward": "gives different rewards in two contexts",
    "availability": "is available in only some contexts",
    "leaves": "may leave its region",
    "step_reward": "moves at a reward other than the level's usual one",
    "delay": "moves from a state in which delaying could be optimal",
}


class Mistake(NamedTuple):
    """One mistake in an answer.

    Attributes
    ----------
    kind
        "wrong" or "missed" for an item. "merged" or "split" for two states of a partition into regions.
        "invalid" for an item that could not be parsed.
    explanation
        The explanation of the correct answer.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> mistake = hq.decompose(hq.domains.taxi()).check_exits([(12, "north")]).mistakes[0]
    >>> mistake.kind, mistake.explanation.title
    ('wrong', '(taxi=12, north) is not an exit')
    """

    kind: MistakeKind
    explanation: Explanation

    @property
    def description(self) -> str:
        """`kind` and the headline of `explanation`, as one line."""
        return f"{self.kind.capitalize()}: {self.explanation.headline}"


@dataclass(frozen=True, eq=False, repr=False)
class Marking(Explanation):
    """The result of grading an answer. It is truthy if the answer is correct, and its title is "Right" or "Not yet".

    Attributes
    ----------
    level
        The level that the question is about.
    topic
        The subject of the question, such as "exit", "entry", "region" or "value".
    mistakes
        All mistakes. `details` describes only the first four.
    score
        The partial credit, from 0 to 1. It is 1 only if there are no mistakes.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> marking = hq.decompose(hq.domains.taxi()).check_entries([0, 4, 20, 23], level=2)
    >>> marking.correct, marking.score, [mistake.kind for mistake in marking.mistakes]
    (False, 0.8, ['missed'])
    """

    level: Level
    topic: Topic
    mistakes: Sequence[Mistake]
    score: float

    @property
    def correct(self) -> bool:
        """Whether there are no mistakes."""
        return not self.mistakes

    @property
    def hint(self) -> Explanation:
        """The first mistake alone, as text that names no missed item and no expected value.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.taxi()).check_exits("R pickup").hint)
        Not yet: an exit is missing. Look for a pair that may end the episode.
        """
        cause = self.cause
        if self.mistakes:
            kind, explanation = self.mistakes[0]
            if kind == "missed" and isinstance(explanation, PairExplanation):
                cause = f"an exit is missing. Look for a pair that {describe_exit_reason(explanation)}"
            elif kind == "missed" and isinstance(explanation, EntryExplanation):
                cause = f"an entry is missing. Look for a state {describe_entry_reason(explanation)}"
            elif not isinstance(explanation, ValueExplanation):
                cause = explanation.headline.removesuffix(".")
        return Explanation(self.title, cause, ())

    @property
    def remaining_details(self) -> tuple[str, ...]:
        """The lines of `details` about the mistakes after the first."""
        return self.details[1:]

    def __bool__(self) -> bool:
        return self.correct


def build_marking(cause: str, level: Level, topic: Topic, pending: list[LazyMistake], score: float) -> Marking:
    """Build a marking. Each mistake in `pending` is explained when it is first read."""
    mistakes = LazySequence(len(pending), lambda index: Mistake(pending[index][0], pending[index][1]()))
    details = [mistake.description for mistake in mistakes[:_MAX_LISTED_MISTAKES]]
    if len(mistakes) > _MAX_LISTED_MISTAKES:
        details.append(f"And {format_count(len(mistakes) - _MAX_LISTED_MISTAKES, 'more mistake')}.")
    return Marking("Not yet" if mistakes else "Right", cause, tuple(details), level, topic, mistakes, score)


def make_mistake(kind: MistakeKind, explanation: Explanation) -> LazyMistake:
    """Return a pending mistake for an explanation that is already built."""
    return kind, lambda: explanation


def describe_exit_reason(explanation: PairExplanation) -> str:
    """Return the first reason of an exit as a predicate that names no state, action or context."""
    return _REASON_CLAUSES[explanation.reasons[0].kind]


def describe_entry_reason(explanation: EntryExplanation) -> str:
    """Return the first reason of an entry as a relative clause that names no state."""
    return "in which an episode may start" if explanation.is_start else "to which an exit may lead"
