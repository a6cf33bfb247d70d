"""The labels of pairs, level states, sub-MDPs and variable orders, for all text and diagrams."""

from collections.abc import Hashable, Sequence
from itertools import groupby

from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_nested_pair, format_state, format_state_compact, format_value
lazy from hexq_graph.hierarchy.level import Level
lazy from hexq_graph.hierarchy.pair import Pair
lazy from hexq_graph.hierarchy.region import SubMDP

MAX_UNABBREVIATED_LEVEL = 4
_MAX_UNABBREVIATED_ORDER_LENGTH = 7


def format_prefix_action(level: Level, prefix: State, action: Hashable, *, abbreviate: bool = True) -> str:
    """Format a prefix and an action in nested notation. Above level 4, `abbreviate` gives a flat, short form."""
    if abbreviate and level.number > MAX_UNABBREVIATED_LEVEL:
        return f"({format_state_compact({name: prefix[name] for name in level.prefix})}, {format_value(action)})"
    levels = level.hierarchy.levels[: level.number]
    return format_nested_pair([{name: prefix[name] for name in lower.variables} for lower in levels], action)


def format_pair(pair: Pair, *, abbreviate: bool = True) -> str:
    """Format a pair, as `str(pair)` does: `(passenger=taxi, (taxi=4, putdown))`."""
    return str(pair) if abbreviate else format_prefix_action(pair.level, pair.state, pair.action, abbreviate=False)


def format_sub_mdp(sub_mdp: SubMDP) -> str:
    """Format a sub-MDP as `root`, as `stay forever`, or by its target: `to taxi=4, passenger=taxi`."""
    if sub_mdp.target is None:
        return "root" if sub_mdp.is_root else "stay forever"
    format_target = format_state_compact if sub_mdp.level.number > MAX_UNABBREVIATED_LEVEL else format_state
    return f"to {format_target(sub_mdp.target)}"


def format_level_state(level: Level, state: Hashable, *, with_names: bool = True) -> str:
    """Format a level state as `cell=3`, or as `3` without names. Add its region below if there are several."""
    return _format_level_state(level, level.find_state_index(state), with_names)


@cache_per_level
def _format_level_state(level: Level, index: int, with_names: bool) -> str:
    state = level.states[index]
    values = level.get_state_values(state)
    region = level.get_region_below(state) if level.below and len(level.below.regions) > 1 else None
    if not with_names:
        label = ", ".join(map(format_value, values.values()))
        return label if region is None else f"{label} in region {region.index}"
    label = format_state(values) if len(values) == 1 else f"({format_state(values)})"
    return label if region is None else f"{label} (over region {region.index} of level {region.level.number})"


def format_order(order: Sequence[str | tuple[str, ...]], reference: Sequence[str | tuple[str, ...]]) -> str:
    """Format a variable order. In a long one, abbreviate each run of levels that is also a run in `reference`.

    >>> format_order("abcdefhg", "abcdefgh")
    'a ... f, h, g'
    """
    ranks = {level: rank for rank, level in enumerate(reference)}
    is_long, parts = len(order) > _MAX_UNABBREVIATED_ORDER_LENGTH, []
    for _, run in groupby(enumerate(order), lambda item: ranks[item[1]] - item[0] if item[1] in ranks else object()):
        names = [level if isinstance(level, str) else "+".join(level) for _, level in run]
        parts += [f"{names[0]} ... {names[-1]}"] if is_long and len(names) > 2 else names
    return ", ".join(parts)
