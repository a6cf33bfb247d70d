"""Execute a hierarchy's policy.

*Committed* execution is the published one: a called sub-MDP runs until its own exit, and the expected return
is exactly V. In *greedy* execution every level chooses again at each step, which is never worse.
"""

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hexq_graph.decomposition.policy import AbstractActionChoice, build_call_stack, get_active_index
from hexq_graph.decomposition.sub_mdps import CALL_SUBTASK, STOP
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.cases import Outcome
from hexq_graph.model.sampling import sample_outcome
from hexq_graph.model.space import State
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import make_dead_end_error
from hexq_graph.utils.formatting import format_count, format_state
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice, check_limit
lazy from hexq_graph.hierarchy.base import BaseHierarchy

type ExecutionMode = Literal["committed", "greedy"]
type CallStack = tuple[AbstractActionChoice, ...]

MAX_STEPS = 1_000_000


@dataclass(frozen=True)
class Term:
    """One level's term of a state's value: the E value of the pair that its running sub-MDP chooses.

    With the terms bottom first, the value is R1 + D1 * (R2 + D2 * (...)), where R is `value` and D is `discount`.
    Without a discount, every D is 1.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> term = hq.decompose(hq.domains.rooms()).terms({"position": 3, "room": 0})[0]
    >>> term.sub_mdp.label, term.value
    ('to position=14', -3.0)
    """

    sub_mdp: SubMDP
    pair: Pair | None
    """None if the sub-MDP calls the non-terminating sub-MDP below. Its `value` and `weight` are then 0."""
    value: float
    """E: the expected discounted reward from the pair's primitive action until the sub-MDP terminates."""
    discount: float = 1.0
    """D over the same steps. With a discount it is 0 for the root and for a non-terminating sub-MDP."""
    weight: float = 1.0
    """The product of `discount` over the terms below."""

    @property
    def contribution(self) -> float:
        """Its share of the state's value, `weight * value`."""
        return self.weight * self.value + 0.0


class Choice:
    """The decision of a hierarchy in one state, as `Hierarchy.choose` returns it.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> choice = hq.decompose(hq.domains.taxi()).choose({"taxi": 0, "passenger": 0, "destination": 4})
    >>> choice.pair, choice.steps
    ((passenger=0, (taxi=0, pickup)), 10.0)
    """

    stack: tuple[SubMDP, ...]
    """The running sub-MDPs, from the root down to level 1."""
    pair: Pair
    """The pair that is taken. The sub-MDPs below its level take it as their exit, and return."""
    open_calls: CallStack
    """The calls that are still open after the step. Pass them to the next `choose` for committed execution."""
    steps: float
    """The expected number of steps until the episode ends, or infinity if it may never end. With a discount g, a
    stochastic subtask counts as the k steps for which g ** k is its D."""

    def __init__(self, hierarchy: BaseHierarchy, state: State, open_calls: CallStack = ()) -> None:
        decisions = hierarchy.policy.compute_decisions(hierarchy.mdp.get_codes(state))
        self._state = state
        self._calls = calls = build_call_stack(decisions, open_calls)
        if not calls:
            raise make_dead_end_error(format_state(state), hierarchy.discount)
        active_index, levels = get_active_index(calls), hierarchy.levels[::-1]
        self.stack = tuple(level.sub_mdps[call.sub_mdp] for level, call in zip(levels, calls))
        self.pair = levels[active_index].pairs[calls[active_index].pair]
        self.open_calls = tuple(calls[:active_index])
        self.steps = sum(call.steps for call in calls)

    @property
    def outcomes(self) -> list[Outcome]:
        """The possible outcomes of the step. A learned model pools all the contexts in which the pair was sampled."""
        pair = self.pair
        if pair.level.mdp.cases.samples is None:
            return pair.level.mdp.outcomes(self._state, pair.action)
        return [
            Outcome(prefix or {}, pair.reward, probability, done=prefix is None)
            for prefix, _, probability in pair.landings
        ]

    @property
    def terms(self) -> list[Term]:
        """The expected return as one E value per level, bottom first."""
        pairs: list[Pair | None] = []
        for sub_mdp, call in zip(self.stack, self._calls):
            if call.pair == STOP:  # a sub-MDP that stops takes the exit that its caller chose
                pairs.append(pairs[-1] and pairs[-1].below)
            else:
                pairs.append(None if call.pair == CALL_SUBTASK else sub_mdp.level.pairs[call.pair])
        terms, weight = [], 1.0
        for sub_mdp, call, pair in reversed(list(zip(self.stack, self._calls, pairs))):
            value, discount = sub_mdp.level.solution.sub_mdps.convert_value(sub_mdp.index, call.value)
            terms.append(Term(sub_mdp, pair, value, discount, weight))
            weight *= discount
        return terms

    def apply_outcome(self, outcome: Outcome) -> Step:
        """Return the step in which this choice has one of its `outcomes`."""
        state, (changes, reward, _, done) = dict(self._state), outcome
        return Step(state, self.pair.action, reward, {**state, **changes}, done, self.stack, self.pair)


@dataclass(frozen=True)
class Step:
    """One primitive step of an episode. `stack` and `pair` are those of its `Choice`.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> step = hq.decompose(hq.domains.taxi()).run({"taxi": 0, "passenger": 0, "destination": 4})[0]
    >>> step.action, step.reward, step.next_state["passenger"]
    ('pickup', -1.0, 'taxi')
    """

    state: dict[str, Any]
    action: Hashable
    reward: float
    next_state: dict[str, Any]
    done: bool
    stack: tuple[SubMDP, ...]
    pair: Pair


@dataclass(frozen=True, repr=False)
class Episode(Displayable):
    """The sequence of steps that `Hierarchy.run` returns.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.decompose(hq.domains.taxi()).run({"taxi": 12, "passenger": 0, "destination": 4})
    <episode: 14 steps, return 7>
    """

    hierarchy: BaseHierarchy
    mode: ExecutionMode
    steps: list[Step]

    @property
    def total_reward(self) -> float:
        """The sum of the rewards."""
        return sum(step.reward for step in self.steps)

    @property
    def discounted_return(self) -> float:
        """The sum of the rewards, each weighted by the discount to the power of its step's index."""
        return sum(self.hierarchy.discount**index * step.reward for index, step in enumerate(self.steps))

    @property
    def done(self) -> bool:
        """Whether the episode terminated. False if `max_steps` truncated it."""
        return bool(self.steps) and self.steps[-1].done

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __getitem__(self, index: int) -> Step:
        return self.steps[index]

    def __repr__(self) -> str:
        suffix = "" if self.done else ", truncated"
        label = "discounted return" if self.hierarchy.discount < 1 else "return"
        return f"<episode: {format_count(len(self), 'step')}, {label} {self.discounted_return:g}{suffix}>"


def run_episode(
    hierarchy: BaseHierarchy, start: State, rng: np.random.Generator, mode: ExecutionMode, max_steps: int | None
) -> Episode:
    """Follow the policy of `hierarchy` from `start`, for at most `max_steps` steps."""
    check_choice("mode", mode, ("committed", "greedy"))
    state = hierarchy.mdp.space.decode_state(hierarchy.mdp.get_codes(start))
    if max_steps is None:
        expected_steps = Choice(hierarchy, state).steps
        if expected_steps == math.inf:
            max_steps = hierarchy.horizon
        else:
            check_limit(expected_steps, MAX_STEPS, "steps in this episode", "pass max_steps to truncate it")
    steps: list[Step] = []
    open_calls: CallStack = ()
    for _ in track_progress(itertools.count() if max_steps is None else range(max_steps), "simulating", "steps"):
        choice = Choice(hierarchy, state, open_calls)
        steps.append(step := choice.apply_outcome(sample_outcome(choice.outcomes, rng.random())))
        if step.done:
            break
        state, open_calls = step.next_state, choice.open_calls if mode == "committed" else ()
    return Episode(hierarchy, mode, steps)
