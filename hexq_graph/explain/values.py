"""The decomposition of a state's value into one E value per level."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.execution import Term
from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_number, format_state_compact

_MAX_TERMS = 8


@dataclass(frozen=True, eq=False, repr=False)
class ValueExplanation(Explanation):
    """A state's value as one E value per level: their sum, or with a discount R + D * E.

    Attributes
    ----------
    hierarchy, state, value
        The hierarchy, the state and its value.
    terms
        The E values, bottom level first. Empty at a dead end, where `value` is minus infinity.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> explanation = hq.decompose(hq.domains.rooms()).explain_value({"position": 3, "room": 0})
    >>> explanation.value, [term.value for term in explanation.terms]
    (-8.0, [-3.0, -5.0])
    """

    hierarchy: BaseHierarchy
    state: dict[str, Any]
    value: float
    terms: list[Term]


def explain_value(hierarchy: BaseHierarchy, state: State) -> ValueExplanation:
    """Explain which part of the episode's return each level's term accounts for."""
    value, space = hierarchy.value(state), hierarchy.mdp.space
    state = space.decode_state(space.encode_state(state))
    label, optimality = f"V({format_state_compact(state)})", hierarchy.optimality.description
    if value == -inf:
        subject = "no policy" if hierarchy.optimality == "global" else "no policy of this hierarchy"
        cause = f"{subject} ends the episode with probability 1 from there"
        if hierarchy.discount < 1:
            cause = f"{subject} avoids the states with no available action from there"
        return ValueExplanation(f"{label} is minus infinity", cause, (optimality,), hierarchy, state, value, [])
    terms = hierarchy.terms(state)
    expression = " + ".join(_format_terms(terms, lambda term: format_number(term.value, 7), "..."))
    if hierarchy.discount < 1:
        expression = _format_discounted_sum(terms)
    title = f"{label} = {expression}" + (f" = {format_number(value, 7)}" if " " in expression else "")
    details = _format_terms(terms, _describe_term, f"... and {len(terms) - _MAX_TERMS + 2} more levels ...")
    return ValueExplanation(title, "", (*details, optimality), hierarchy, state, value, terms)


def _format_discounted_sum(terms: list[Term]) -> str:
    """Format R1 + D1 * (R2 + D2 * R3), up to the first term after which nothing counts."""
    *inner, last = [term for term in terms if term.pair is not None]
    is_long = len(inner) >= _MAX_TERMS
    expression = "..." if is_long else format_number(last.value, 7)
    for term in reversed(inner[: _MAX_TERMS // 2] if is_long else inner):
        operand = f"({expression})" if " " in expression else expression
        expression = f"{format_number(term.value, 7)} + {format_number(term.discount, 7)} * {operand}"
    return expression


def _format_terms(terms: list[Term], format_term: Callable[[Term], str], placeholder: str) -> list[str]:
    """Format each term. If there are more than `_MAX_TERMS`, `placeholder` replaces the middle ones."""
    if len(terms) <= _MAX_TERMS:
        return [format_term(term) for term in terms]
    return [*map(format_term, terms[: _MAX_TERMS - 4]), placeholder, *map(format_term, terms[-2:])]


def _describe_term(term: Term) -> str:
    level, target = term.sub_mdp.level, term.sub_mdp.target
    heading = f"Level {level.number} ({level.name}) adds {format_number(term.value, 7)}"
    if term.pair is None:
        return f"{heading}: it calls the sub-MDP of level {level.number - 1} that stays in its region forever."
    pair_label = format_pair(term.pair)
    if term.pair.is_exit:
        return f"{heading}: its exit {pair_label} is next, and an exit's reward is counted at a higher level."
    termination = "the episode ends" if target is None else f"it reaches {format_state_compact(target)}"
    step = pair_label if level.number == 1 else f"the last step of {pair_label}"
    if level.mdp.discount == 1:
        return f"{heading}: the reward of {step}, and of all later steps until {termination}."
    if term.weight != 1:
        heading += f", with weight {format_number(term.weight, 7)}"
    description = f"{heading}: the discounted reward of {step}, and of all later steps"
    if target is None:
        return f"{description}{', which stay in its region forever' if term.sub_mdp.is_non_terminating else ''}."
    return f"{description} until {termination}. They discount the rest by D = {format_number(term.discount, 7)}."
