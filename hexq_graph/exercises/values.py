"""Grade a state's value, or its decomposition into one term per level."""

import re
from collections.abc import Iterator, Sequence
from math import isclose, isnan, nan
from typing import Any

from hexq_graph.exercises.marking import Marking, build_marking, make_mistake
from hexq_graph.exercises.notation import parse_number
from hexq_graph.exercises.splitting import convert_to_list, explain_invalid_item
from hexq_graph.explain.values import ValueExplanation, explain_value
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_number

VALUE_TOLERANCE = 0.0051  # accepts rounding to two decimals


def check_value(hierarchy: BaseHierarchy, state: State, answer: Any, terms: bool = False) -> Marking:
    """Grade the value of `state`, or its list of terms, to two decimals. If `terms` is true, a sum is not accepted."""
    explanation, top_level = explain_value(hierarchy, state), hierarchy.levels[-1]
    items = _split_terms(answer) if isinstance(answer, str) else convert_to_list(answer)
    is_total = len(items) == 1 and not (terms and len(explanation.terms) > 1)
    if not is_total and len(items) != top_level.number:
        expected = f"{'' if terms else 'a number or '}{format_count(top_level.number, 'term')}"
        error = explain_invalid_item(answer, f"expected {expected}, bottom level first")
        return build_marking("1 mistake", top_level, "value", [make_mistake("invalid", error)], 0)

    values, mistakes = [], []
    for item in items:
        try:
            values.append(parse_number(item))
        except ModelError as cause:
            values.append(nan)
            mistakes.append(make_mistake("invalid", explain_invalid_item(item, str(cause))))
    is_correct = [_is_close(values[0], explanation.value)] if is_total else _compare_terms(explanation, values)
    if all(is_correct):
        return build_marking(explanation.headline.removesuffix("."), top_level, "value", [], 1)
    if is_correct.count(False) > len(mistakes):  # one explanation covers all the wrong terms
        mistakes.append(make_mistake("wrong", explanation))
    index = is_correct.index(False)
    subject = "the value" if is_total else f"the term of level {index + 1}"
    summary = f"{subject} is not {'a number' if isnan(values[index]) else format_number(values[index])}"
    return build_marking(summary, top_level, "value", mistakes, sum(is_correct) / len(items))


def _compare_terms(explanation: ValueExplanation, values: Sequence[float]) -> list[bool]:
    """Return whether each term is correct. With a discount, the terms are all E values or all weighted E values."""
    if not (terms := explanation.terms):
        return [value == explanation.value for value in values]
    conventions = [term.value for term in terms], [term.contribution for term in terms]
    is_correct = max((list(map(_is_close, values, expected)) for expected in conventions), key=sum)
    if not all(is_correct):  # the policy's choice may tie with one that splits the value differently
        totals = _iter_totals(terms[-1].sub_mdp, explanation.state, values)
        if any(isclose(total, explanation.value, rel_tol=1e-9, abs_tol=1e-12) for total, _ in totals):
            return [True] * len(values)
    return is_correct


def _iter_totals(sub_mdp: SubMDP, state: State, values: Sequence[float]) -> Iterator[tuple[float, float]]:
    """Yield the reward R and the discount D of each chain of calls from `sub_mdp` whose E values match `values`."""
    source = sub_mdp.level.locate(state)
    for pair, e_value in sub_mdp.e_values.items():
        if _is_close(values[-1], e_value) and pair.source == source:
            for reward, discount in set(_iter_totals(pair.calls, state, values[:-1])) if pair.calls else [(0.0, 1.0)]:
                yield reward + discount * e_value, discount * sub_mdp.e_discounts[pair]


def _is_close(actual: float, expected: float) -> bool:
    return isclose(actual, expected, rel_tol=0, abs_tol=VALUE_TOLERANCE)


def _split_terms(text: str) -> list[str]:
    """Split `-3 + -5`, `-3, -5` or `-3 -5` into terms. A lone comma between digits is a decimal comma."""
    text = re.sub(r"(?i)minus\s+|[-−–]\s+", "-", re.sub(r"(?<=\d)\s*[-−–](?=\s*\d)", " -", text).strip().strip("[]()"))
    separator = r"[\s;]*,?[\s;]+\+?\s*|,(?=\D)|(?<=\d)\+" + ("|," if text.count(",") > 1 and " " not in text else "")
    return [term for term in re.split(separator, " ".join(text.split())) if term]
