"""The solution of each kind of question, and the marking of its answer grid."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from hexq_graph.exercises.grading import (
    check_entries,
    check_exits,
    check_partition,
    check_regions,
    check_states,
)
from hexq_graph.exercises.marking import LazyMistake, Marking, Topic, build_marking, make_mistake
from hexq_graph.exercises.notation import Vocabulary, parse_number, tokenize_text
from hexq_graph.exercises.splitting import explain_invalid_item
from hexq_graph.exercises.values import VALUE_TOLERANCE, check_value
from hexq_graph.explain.base import Explanation
from hexq_graph.explain.entries import explain_entry
from hexq_graph.explain.exits import explain_pair
from hexq_graph.explain.regions import describe_blocked_join, explain_regions
from hexq_graph.explain.values import explain_value
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.hierarchy.level import Level
from hexq_graph.homework.schema import Cells, Question
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_list, format_number, format_state

_PERCENT_TOLERANCE = 0.051  # accepts rounding to one decimal


class Solution(NamedTuple):
    """The correct answer grid, and the sentences that derive it. Those are built when they are read."""

    cells: Cells
    sentences: Iterable[str]


def solve_question(hierarchy: BaseHierarchy, question: Question) -> Solution:
    """Return the worked solution of `question`."""
    level = hierarchy.levels[0]
    explanations: Iterable[Explanation]
    match question.kind:
        case "exits":
            exits = {(pair.action, pair.source) for pair in level.exits}
            cells = ["x" * (pair in exits) for pair in product(question.rows, level.states)]
            explanations = (explain_pair(level, pair.state, pair.action) for pair in level.exits)
        case "entries":
            cells = ["x" * (state in level.entries) for state in level.states]
            explanations = (explain_entry(level, state) for state in level.states)
        case "components" | "regions":
            return _solve_partition(level, question)
        case "shared sub-MDPs":
            cells = ["x" * (state in _list_shared_targets(level)) for state in level.states]
            explanations = [_explain_sharing(level, sub_mdp.exits[0].source) for sub_mdp in level.sub_mdps]
        case "terms":
            explanation = explain_value(hierarchy, question.state)
            cells = [format_number(term.value) for term in explanation.terms]
            return Solution(cells, [explanation.headline, *explanation.details[: len(cells)]])
        case "sub-MDP value" | "change rates":
            values, explanations = _solve_numbers(hierarchy, question)
            cells = [f"{value:.1f}".removesuffix(".0") for value in values]
        case "order":
            cells, explanations = [level.name for level in hierarchy.levels], _explain_order(hierarchy)
    return Solution(cells, (explanation.headline for explanation in explanations))


def mark_question(hierarchy: BaseHierarchy, question: Question, cells: Cells) -> Marking:
    """Grade the answer grid `cells`.

    Checkboxes score right / (right + mistakes), where right counts the correctly ticked cells or the correctly empty
    ones, whichever are fewer. So ticking every cell scores 0, as ticking none does.
    """
    marking = _check_cells(hierarchy, question, cells)
    if not question.has_checkboxes or marking.correct:
        return marking
    outcomes = Counter(zip(map(bool, cells), map(bool, solve_question(hierarchy, question).cells)))
    right_count = min(outcomes[True, True], outcomes[False, False])
    return replace(marking, score=right_count / (right_count + len(marking.mistakes)))


def _check_cells(hierarchy: BaseHierarchy, question: Question, cells: Cells) -> Marking:
    level = hierarchy.levels[0]
    ticked_states = [state for state, cell in zip(level.states, cells) if cell]
    match question.kind:
        case "exits":
            pairs = product(question.rows, level.states)
            return check_exits(level, [(state, action) for (action, state), cell in zip(pairs, cells) if cell], True)
        case "entries":
            return check_entries(level, ticked_states)
        case "components":
            explain = partial(_explain_components, level)
            return check_partition(level, _group_states(level, cells), "component", level.sccs, explain)
        case "regions":
            return check_regions(level, _group_states(level, cells))
        case "shared sub-MDPs":
            expected = _list_shared_targets(level)
            return check_states(level, ticked_states, "shared sub-MDP", expected, partial(_explain_sharing, level))
        case "terms":
            return check_value(hierarchy, question.state, cells, terms=True)
        case "sub-MDP value" | "change rates":
            return _mark_numbers(hierarchy, question, cells)
        case "order":
            return _mark_order(hierarchy, cells)


def _group_states(level: Level, cells: Cells) -> list[list[Hashable]]:
    """Group the states by the label in their cell, in any letter case. A state with no label is in no group."""
    groups: dict[str, list[Hashable]] = {}
    for state, cell in zip(level.states, cells):
        if label := cell.strip().casefold():
            groups.setdefault(label, []).append(state)
    return list(groups.values())


def _solve_partition(level: Level, question: Question) -> Solution:
    if question.kind == "components":
        labels = {state: chr(ord("A") + index) for index, states in enumerate(level.sccs) for state in states}
        sentences = [str(step) for step in level.trace if step.kind != "join"][:2]
        sentences += [f"SCC {labels[states[0]]} is {{{', '.join(map(str, states))}}}." for states in level.sccs]
    else:  # numbered as in the explanations
        labels = {state: str(level.region_of(state).index) for state in level.states}
        sentences = [str(step) for step in level.trace if step.kind == "join"]
        for source, target in product(level.regions, repeat=2):
            if source != target and (blocked_join := describe_blocked_join(source, target)[0]):
                sentences.append(" ".join(blocked_join))
    return Solution([labels[state] for state in level.states], sentences)


def _explain_components(level: Level, a: Hashable, b: Hashable) -> Explanation:
    explanation = explain_regions(level, a, b)
    subject = f"{format_level_state(level, a)} and {format_level_state(level, b)}"
    if explanation.verdict == "component":
        return Explanation(f"{subject} are in one SCC", explanation.cause, explanation.details)
    source, target = (b, a) if explanation.forward_path else (a, b)
    cause = f"no path leads from {format_level_state(level, source)} to {format_level_state(level, target)}"
    return Explanation(f"{subject} are in different SCCs", f"{cause} without an exit", ())


def _list_shared_targets(level: Level) -> list[Hashable]:
    return [sub_mdp.exits[0].source for sub_mdp in level.sub_mdps if len(sub_mdp.exits) > 1]


def _explain_sharing(level: Level, state: Hashable) -> Explanation:
    exits, label = [pair for pair in level.exits if pair.source == state], format_level_state(level, state)
    if not exits:
        return Explanation(f"{label} has no sub-MDP", "no exit is taken there", ())
    title = f"The sub-MDP to {label} is {'shared' if len(exits) > 1 else 'not shared'}"
    return Explanation(title, f"it serves {format_count(len(exits), 'exit')}, {format_list(exits)}", ())


def _solve_numbers(hierarchy: BaseHierarchy, question: Question) -> tuple[list[float], list[Explanation]]:
    """Return the number in each cell, and its explanation."""
    if question.kind == "change rates":
        percents = [_get_change_percent(hierarchy, name) for name in question.columns]
        return percents, [_explain_change_rate(hierarchy, name) for name in question.columns]
    level = hierarchy.levels[0]
    sub_mdp = next(sub_mdp for sub_mdp in level.sub_mdps if sub_mdp.target == question.target)
    value, path = sub_mdp.value(question.state), [level.locate(question.state)]
    while not (pair := sub_mdp.policy[path[-1]][0]).is_exit:
        path.append(pair.targets[0])
    title = f"In the sub-MDP {sub_mdp.label}, V({format_state(question.state)}) = {format_number(value)}"
    cause = f"a best route is {' -> '.join(map(str, path))}, which takes {format_count(len(path) - 1, 'step')}"
    return [value], [Explanation(title, cause, ())]


def _get_change_percent(hierarchy: BaseHierarchy, name: str) -> float:
    """Return a change rate in percent, without the rounding error that would decide how 23.75 is displayed."""
    return round(100 * hierarchy.change_rates[name], 9)


def _explain_change_rate(hierarchy: BaseHierarchy, name: str) -> Explanation:
    """Explain a change rate by counting. It assumes one action and one probability with which `name` changes."""
    mdp, rate = hierarchy.mdp, hierarchy.change_rates[name]
    cases, state_count = mdp.cases, mdp.states.count
    probabilities = cases.sum_per_case(cases.probability * cases.may_change[:, mdp.space.get_column(name)])
    probability, action = probabilities.max(), mdp.actions[int(cases.action[probabilities.argmax()])]
    count = round(rate * len(mdp.actions) * state_count / probability)
    cause = (
        f"only {action} changes it, in {count} of the {state_count} states and with probability {probability:g}, "
        f"so the rate is 1/{len(mdp.actions)} × {count}/{state_count} × {probability:g}"
    )
    return Explanation(f"The change rate of {name} is {_get_change_percent(hierarchy, name):.1f}%", cause, ())


def _explain_order(hierarchy: BaseHierarchy) -> list[Explanation]:
    rates = ", ".join(f"{level.name} {_get_change_percent(hierarchy, level.name):.1f}%" for level in hierarchy.levels)
    cause = f"levels go by descending change rate ({rates})"
    return [Explanation(f"Level {level.number} is {level.name}", cause, ()) for level in hierarchy.levels]


def _mark_numbers(hierarchy: BaseHierarchy, question: Question, cells: Cells) -> Marking:
    is_percent, mistakes = question.kind == "change rates", []
    tolerance = _PERCENT_TOLERANCE if is_percent else VALUE_TOLERANCE
    for cell, expected, explanation in zip(cells, *_solve_numbers(hierarchy, question)):
        try:
            if not cell.strip() or abs(parse_number(cell.rstrip("% ")) - expected) > tolerance:
                mistakes.append(make_mistake("wrong" if cell.strip() else "missed", explanation))
        except ModelError as error:
            mistakes.append(make_mistake("invalid", explain_invalid_item(cell, str(error))))
    return _mark_cells(hierarchy, "change rate" if is_percent else "value", mistakes, len(cells))


def _mark_order(hierarchy: BaseHierarchy, cells: Cells) -> Marking:
    names = [level.name for level in hierarchy.levels]
    vocabulary = Vocabulary(names, [(name[:length], name) for name in names for length in range(1, len(name))])
    mistakes = [
        make_mistake("wrong" if cell.strip() else "missed", explanation)
        for cell, name, explanation in zip(cells, names, _explain_order(hierarchy))
        if vocabulary.find_values(tokenize_text(cell)) != [name]
    ]
    return _mark_cells(hierarchy, "order", mistakes, len(cells))


def _mark_cells(hierarchy: BaseHierarchy, topic: Topic, mistakes: list[LazyMistake], cell_count: int) -> Marking:
    """Build a marking whose score is the fraction of the cells that are correct."""
    cause = f"{cell_count - len(mistakes)} of {cell_count} correct"
    return build_marking(cause, hierarchy.levels[0], topic, mistakes, 1 - len(mistakes) / cell_count)
