"""Pure functions that convert one object of a hierarchy to its payload. None of them applies a size budget."""

from collections.abc import Hashable
from functools import partial

import numpy as np

from hexq_graph.explain.base import Explanation
from hexq_graph.explain.entries import EntryExplanation
from hexq_graph.explain.exits import PairExplanation, explain_known_pair
from hexq_graph.explain.regions import RegionExplanation
from hexq_graph.explain.values import ValueExplanation
from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region, SubMDP
from hexq_graph.utils.formatting import format_count, format_short_number
from hexq_viz.components.labels import format_action_label, format_sub_mdp_label
from hexq_viz.explorer.pictures import THEME, draw_with_variants, get_picture_data
from hexq_viz.explorer.schema import (
    ExplanationData,
    PairData,
    PairExplanationData,
    PictureData,
    SolutionData,
    StateData,
    SubMDPData,
)
from hexq_viz.registry import draw
from hexq_viz.views.level.sub_mdps import draw_sub_mdp


def get_explanation_data(explanation: Explanation) -> ExplanationData:
    """Return the text of an explanation, with the original names of its states if the variables were discovered."""
    match explanation:
        case PairExplanation(level=level, prefix=prefix):
            names = level.mdp.hints.describe_original_states(prefix)
        case EntryExplanation(level=level, state=state):
            names = _describe_original_states(level, state)
        case RegionExplanation(level=level, a=a, b=b):
            names = _describe_original_states(level, a) + _describe_original_states(level, b)
        case ValueExplanation():
            names = explanation.hierarchy.mdp.hints.describe_original_states(explanation.state)
        case _:
            names = []
    details = [*explanation.details, *(name for name in dict.fromkeys(names) if name not in explanation.details)]
    return {"title": explanation.title, "cause": explanation.cause, "details": details}


def _describe_original_states(level: Level, state: Hashable) -> list[str]:
    hints = level.mdp.hints
    return hints.describe_original_states(level.get_state_values(state)) if hints.state_mapping else []


def get_state_data(level: Level, state: Hashable) -> StateData:
    """Return a level state without its explanation."""
    return {
        "name": format_level_state(level, state),
        "region": level.region_of(state).index,
        "originalNames": _describe_original_states(level, state),
    }


def get_pair_data(pair: Pair) -> PairData:
    """Return a pair without its explanation."""
    level, callee = pair.level, pair.calls
    return {
        "name": format_pair(pair),
        "action": format_action_label(pair),
        "primitiveAction": level.mdp.space.encode_action(pair.action),
        "source": level.find_state_index(pair.source),
        "targets": [level.find_state_index(target) for target in pair.targets],
        "kind": "move" if not pair.is_exit else "cut" if pair.is_cut else "exit",
        "region": level.region_of(pair.source).index,
        "calls": None if callee is None else callee.index,
    }


def get_pair_explanation(pair: Pair) -> PairExplanationData:
    """Return why a pair is or is not an exit, without the picture."""
    explanation = explain_known_pair(pair)
    return {"text": get_explanation_data(explanation), "hints": list(map(str, explanation.witnesses))}


def get_witness_picture(pair: Pair) -> PictureData:
    """Return the picture of a pair's explanation."""
    return get_picture_data(draw(explain_known_pair(pair), theme=THEME, legend=False))


def describe_region(region: Region) -> str:
    """Return a sentence with the region's numbers of states, entries and exits."""
    entries, exits = format_count(len(region.entries), "entry"), format_count(len(region.exits), "exit")
    return f"It has {format_count(len(region), 'state')}, {entries} and {exits}."


def get_sub_mdp_data(sub_mdp: SubMDP) -> SubMDPData:
    """Return a sub-MDP without its solution."""
    name, region_index = format_sub_mdp_label(sub_mdp), sub_mdp.region.index
    scope = f" within region {region_index}" if len(sub_mdp.level.regions) > 1 else ""
    if sub_mdp.is_root:
        can_terminate = sub_mdp.level.mdp.cases.done.any()
        task = (
            "The whole task: it ends when the episode does." if can_terminate else "The whole task, which never ends."
        )
    elif sub_mdp.is_non_terminating:
        task = f"Its task is to take no exit, and to collect the most discounted reward{scope}."
    else:
        objective = "with the most reward" if sub_mdp.level.mdp.discount == 1 else "as soon as possible"
        task = f"Its task is to get {name}{scope} {objective}, and to take the exit there that its caller chose."
    description = f"{task} It stores {format_count(sub_mdp.storage, 'E value')}."
    exits = [pair.index for pair in sub_mdp.exits]
    return {
        "name": name,
        "region": region_index,
        "description": description,
        "exits": exits,
        "calls": _list_callees(sub_mdp),
    }


def _list_callees(sub_mdp: SubMDP) -> list[int]:
    """Return the indices of the sub-MDPs of the level below that `sub_mdp` may call."""
    level, solution = sub_mdp.level, sub_mdp.level.solution
    if level.below is None:
        return []
    pairs = solution.pairs_by_region[sub_mdp.region.index]
    pairs = np.concatenate([pairs[~solution.is_exit[pairs]], np.array([pair.index for pair in sub_mdp.exits], int)])
    callees = set(solution.child_by_prefix[solution.projection.prefix[pairs]].tolist())
    if level.mdp.discount < 1 and sub_mdp.target is None:
        callees.update(
            callee.index for state in sub_mdp.region if (callee := _get_non_terminating_callee(level, state))
        )
    return sorted(callees)


def _get_non_terminating_callee(level: Level, state: Hashable) -> SubMDP | None:
    region = level.get_region_below(state)
    return None if region is None else region.non_terminating_sub_mdp


def get_solution_data(sub_mdp: SubMDP) -> SolutionData:
    """Return a sub-MDP's picture, E values and policy."""
    level = sub_mdp.level
    discounts = sub_mdp.e_discounts if level.mdp.discount < 1 and sub_mdp.target is not None else {}
    return {
        "picture": draw_with_variants(partial(draw_sub_mdp, sub_mdp)),
        "eDiscounts": {pair.index: format_short_number(value, 5) for pair, value in discounts.items()},
        "staysBelow": [
            level.find_state_index(state)
            for state, pairs in sub_mdp.policy.items()
            if not pairs and _get_non_terminating_callee(level, state)
        ],
        "eValues": {pair.index: format_short_number(value, 5) for pair, value in sub_mdp.e_values.items()},
        "policy": {
            level.find_state_index(state): [pair.index for pair in pairs] for state, pairs in sub_mdp.policy.items()
        },
    }
