"""Why a pair is or is not an exit."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from hexq_graph.decomposition.exits import ExitReasonKind
from hexq_graph.decomposition.region_merging import Join
from hexq_graph.explain.base import Explanation
from hexq_graph.explain.behaviour import Behaviour, PairCases, build_common_behaviour
from hexq_graph.explain.regions import describe_blocked_join
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import format_level_state, format_pair, format_prefix_action
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair, Reason
from hexq_graph.utils.formatting import (
    format_distinct_numbers,
    format_list,
    format_number,
    format_state_compact,
    format_value,
)

type Verdict = Literal["exit", "no exit", "no exit below", "unavailable"]

_CONTEXT_FREE_SUFFIXES = {  # the reasons that apply to a pair that is the same in every context
    "leaves": ", and so may leave its region",
    "step_reward": ", which is not the step reward",
    "delay": ", where a delay may be optimal",
}


@dataclass(frozen=True, eq=False, repr=False)
class PairExplanation(Explanation):
    """Why a prefix and an action are or are not an exit of a level.

    Attributes
    ----------
    level, prefix, action
        The subject of the question.
    verdict
        "exit" or "no exit" for a pair of `level`. Otherwise "no exit below" or "unavailable".
    pair
        The pair. For "no exit below", the pair of the lower level at which it is not an exit. For "unavailable", None.
    witnesses
        For an exit, its behaviour in a context that proves it, and in a context with other outcomes if there is one.
        Otherwise, its behaviour in every context.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> explanation = hq.decompose(hq.domains.taxi()).explain({"taxi": 0}, "pickup")
    >>> explanation.verdict, [witness.condition for witness in explanation.witnesses]
    ('exit', [{'passenger': 0}, {'passenger': 4}])
    """

    level: Level
    prefix: dict[str, Any]
    action: Hashable
    verdict: Verdict
    pair: Pair | None
    witnesses: tuple[Behaviour, ...]

    @property
    def is_exit(self) -> bool:
        """Whether `verdict` is "exit"."""
        return self.verdict == "exit"

    @property
    def reasons(self) -> list[Reason]:
        """Every exit condition that the pair meets."""
        return self.pair.reasons if self.pair else []


def explain_pair(level: Level, prefix: dict[str, Any], action: Hashable) -> PairExplanation:
    """Explain `prefix` and `action` at `level`, or at the lower level where they stop being an exit."""
    pair, pair_level = level.pair(prefix, action), level
    while pair is None and (below := pair_level.below):
        if (lower_pair := below.pair(prefix, action)) and lower_pair.is_exit:
            break
        pair, pair_level = lower_pair, below
    return _build_explanation(level, prefix, action, pair, pair_level)


def explain_known_pair(pair: Pair) -> PairExplanation:
    """Explain a pair at its own level."""
    return _build_explanation(pair.level, pair.state, pair.action, pair, pair.level)


def explain_exit_reason(pair: Pair, kind: ExitReasonKind) -> PairExplanation:
    """Explain an exit with the witnesses of its reason of this `kind`, which is also the first of the details."""
    return _build_explanation(pair.level, pair.state, pair.action, pair, pair.level, kind)


def _build_explanation(
    level: Level,
    prefix: dict[str, Any],
    action: Hashable,
    pair: Pair | None,
    pair_level: Level,
    first_kind: ExitReasonKind | None = None,
) -> PairExplanation:
    verdict: Verdict
    witnesses: tuple[Behaviour, ...] = ()
    details: list[str] = []
    if pair is None:
        verdict, predicate = "unavailable", "is not a pair, so it is not an exit"
        status = "is never available" if level.mdp.cases.samples is None else "was never taken"
        location = format_state_compact({name: prefix[name] for name in pair_level.prefix})
        cause = f"{format_value(action)} {status} at {location}"
    elif pair.is_exit:
        verdict, predicate, cases = "exit", "is an exit", PairCases(pair)
        reasons = sorted(pair.reasons, key=lambda reason: reason.kind != first_kind)
        behaviours = [[cases.build_behaviour(context) for context in reason.contexts] for reason in reasons]
        witnesses = _select_witnesses(cases, behaviours)
        cause = "; ".join(map(str, witnesses)) + _CONTEXT_FREE_SUFFIXES.get(reasons[0].kind, "")
        for reason, reason_behaviours in zip(reasons, behaviours):
            details += _describe_exit_reason(reason, *reason_behaviours)
        details += _describe_subtask_call(pair)
    elif pair_level is level:
        verdict, predicate, witnesses = "no exit", "is not an exit", (build_common_behaviour(pair),)
        cause, details = str(witnesses[0]), [*_describe_non_exit(pair), *_describe_subtask_call(pair)]
    else:
        verdict, predicate = "no exit below", f"is not a pair of level {level.number}, so it is not an exit"
        witnesses = (build_common_behaviour(pair),)
        cause = f"{format_pair(pair)} is not an exit of level {pair_level.number}, since {witnesses[0]}"
        details = [f"It is internal to level {pair_level.number}. Only a level's exits become actions of the next."]
    subject = format_pair(pair) if pair and pair_level is level else format_prefix_action(level, prefix, action)
    title = f"{subject} {predicate}"
    return PairExplanation(title, cause, tuple(details), level, prefix, action, verdict, pair, witnesses)


def _select_witnesses(cases: PairCases, behaviours_by_reason: list[list[Behaviour]]) -> tuple[Behaviour, ...]:
    """Return the witnesses of the first reason. If it has only one, add a contrasting behaviour if there is one."""
    if cases.pair.reasons[0].kind in _CONTEXT_FREE_SUFFIXES:
        return (build_common_behaviour(cases.pair),)
    first, *candidates = (behaviour for behaviours in behaviours_by_reason for behaviour in behaviours)
    if len(behaviours_by_reason[0]) == 2:
        return first, candidates[0]
    if context := cases.find_contrasting_context(first.context):
        # In a learned model the contrast may be sampling noise, so it has the lowest priority.
        candidates.insert(0 if first.samples is None else len(candidates), cases.build_behaviour(context))
    return first, *[other for other in candidates if other.describe_outcomes() != first.describe_outcomes()][:1]


def _describe_exit_reason(reason: Reason, first: Behaviour, second: Behaviour | None = None) -> Iterator[str]:
    """Yield the sentences for `reason`, given the behaviour in each of its witness contexts."""
    pair, level, context = first.pair, first.pair.level, first.context
    if reason.kind == "context":
        name, value = next(item for outcome in first.outcomes for item in outcome.changes.items() if item[0] in context)
        yield f"It may change the context: {name} goes from {format_value(context[name])} to {format_value(value)}."
    elif reason.kind == "ends":
        yield f"It may end the episode, {first.condition_text}."
    elif reason.kind == "step_reward":
        reward, step_reward = format_distinct_numbers(pair.reward, level.step_reward or 0.0)
        yield f"It may change the prefix at reward {reward}, but the other steps inside a region give {step_reward}."
        yield "With a discount, the best route through unequal rewards depends on the value after the exit."
    elif reason.kind == "delay":
        step_reward = format_number(level.step_reward or 0.0)
        yield (
            f"It may change the prefix, and from {format_state_compact(pair.state)} no cycle of non-exit pairs at "
            f"reward {step_reward} can be reached with probability 1."
        )
        yield "With a discount, a longer route is better if a loss must follow, so the route depends on the context."
    elif second is None:
        region = level.region_of(pair.source)
        target = next(state for state in pair.targets if level.region_of(state) != region)
        yield (
            f"It starts from {format_level_state(level, pair.source)} in region {region.index}, "
            f"and may lead to {format_level_state(level, target)} in region {level.region_of(target).index}."
        )
        yield from describe_blocked_join(region, level.region_of(target))[0]
    elif reason.kind == "availability":
        yield f"It is available {first.condition_text}, but not {second.condition_text}."
    else:
        if reason.kind == "reward":
            subject, (a, b) = "reward", format_distinct_numbers(first.reward, second.reward)
        else:
            subject, (a, b) = "transition", _describe_transition_difference(first, second)
        conditions = first.condition_text, second.condition_text
        yield f"Its {subject} depends on the context: {a} {conditions[0]}, but {b} {conditions[1]}."


def _describe_transition_difference(first: Behaviour, second: Behaviour) -> tuple[str, str]:
    """Return a phrase per behaviour: its successor if both are deterministic, else the most different probability."""
    prefix, p, q = first.pair.state, first.change_distribution, second.change_distribution
    if len(p) == len(q) == 1:
        a, b = (format_state_compact(dict(change) or prefix) for change in (*p, *q))
        return f"to {a}", f"to {b}"
    change = max(p | q, key=lambda key: round(abs(p.get(key, 0) - q.get(key, 0)), 14))
    a, b = format_distinct_numbers(p.get(change, 0), q.get(change, 0))
    event = f"{'moving to' if change else 'staying at'} {format_state_compact(dict(change) or prefix)}"
    if any(outcome.done for outcome in first.outcomes + second.outcomes):
        event += ", if the episode does not end,"
    return f"the probability of {event} is {a}", b


def _describe_non_exit(pair: Pair) -> Iterator[str]:
    level = pair.level
    if level.is_top:
        yield f"Level {level.number} is the top: it has no context, and so no exits."
        return
    context = format_list(level.context, conjunction="or")
    if level.mdp.cases.samples is None:
        yield f"It neither changes nor depends on {context}, never ends the episode, and stays in its region."
    else:
        yield f"So far it has not changed {context}, ended the episode or left its region."
        yield "No difference between its contexts is statistically significant. More samples may show one."
    for index in _index_joins(level).get(pair.index, ()):
        yield f"It was cut for leading to another component, and a join restored it: {level.trace[index]}"


@cache_per_level
def _index_joins(level: Level) -> dict[int, list[int]]:
    """Return, by pair index, the trace indices of the joins that restored the pair."""
    joins = defaultdict(list)
    for index, event in enumerate(level.solution.regions.events):
        for pair_index in event.restored if isinstance(event, Join) else ():
            joins[pair_index].append(index)
    return joins


def _describe_subtask_call(pair: Pair) -> Iterator[str]:
    if (sub_mdp := pair.calls) is not None and sub_mdp.target is not None:
        target = format_state_compact(sub_mdp.target)
        yield f"As an abstract action, it first calls level {sub_mdp.level.number} to reach {target}."
