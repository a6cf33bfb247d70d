"""Diagram labels. They extend those of `hexq_graph.hierarchy.labels` with the value names in the hints."""

from collections.abc import Hashable, Mapping

from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.formatting import format_large_count, format_state_compact, format_truncated_list, format_value

_MAX_TARGET_LINES = 3


def format_value_label(mdp: MDP, name: str, value: Hashable) -> str:
    """Format `value`, followed by its name in `Hints.labels`, or else by the mark of its cell."""
    hints = mdp.hints
    hint_label = hints.labels.get(name, {}).get(value)
    if hint_label is None and list(hints.cells) == [name] and (cell := hints.get_cell({name: value})):
        hint_label = hints.marks.get(cell)
    return format_value(value) if hint_label in (None, format_value(value)) else f"{format_value(value)} ({hint_label})"


def format_state_label(mdp: MDP, state: Mapping[str, Hashable], limit: int = 8) -> str:
    """Format `state` with the value names in the hints or, if it determines one, with its original state."""
    mapping = mdp.hints.state_mapping
    if mapping and len(rows := mapping.find_rows(state)) == 1:
        return f"{format_state_compact(state)} [{mapping.format_row(rows[0])}]"
    return format_truncated_list(
        [f"{name}={format_value_label(mdp, name, value)}" for name, value in state.items()], limit, ", "
    )


def format_state_count(mdp: MDP) -> str:
    return f"{format_large_count(mdp.states.count)} state{'s' * (mdp.states.count != 1)}"


def format_level_title(level: Level) -> str:
    return f"Level {level.number}: {level.name}"


def format_action_label(pair: Pair) -> str:
    """Format the action of `pair`: a primitive action, or an exit of the level below."""
    below = pair.below
    return format_value(pair.action) if below is None else format_pair(below)


def format_target_lines(sub_mdp: SubMDP) -> list[str]:
    """Format the target of `sub_mdp` as one line per level, highest level first.

    A long target is shortened to its two highest levels and those that distinguish it from the level's other targets.

    >>> import hexq_graph as hq
    >>> format_target_lines(hq.decompose(hq.domains.hanoi(8)).levels[5].sub_mdps[1])[1:]
    ['disc5=2, …', 'disc1=0']
    """
    if (target := sub_mdp.target) is None:
        is_ambiguous = sub_mdp.is_non_terminating and len(sub_mdp.level.regions) > 1
        return [sub_mdp.label + f" in region {sub_mdp.region.index}" * is_ambiguous]

    def format_line(level: Level) -> str:
        return format_state_label(level.mdp, {name: target[name] for name in level.variables})

    levels = sub_mdp.level.hierarchy.levels[: sub_mdp.level.number][::-1]
    if len(levels) <= _MAX_TARGET_LINES:
        return [format_line(level) for level in levels]
    lines = [format_line(levels[0]), f"{format_line(levels[1])}, …"]
    similar_targets = [other.target for other in sub_mdp.level.sub_mdps if other.target is not None]
    for depth, level in enumerate(levels):
        matches = [other for other in similar_targets if all(other[name] == target[name] for name in level.variables)]
        if depth >= 2 and len(matches) < len(similar_targets):
            lines.append(format_line(level))
        similar_targets = matches
    return lines


def format_sub_mdp_label(sub_mdp: SubMDP) -> str:
    """Format `sub_mdp` on one line, with the value names in the hints."""
    return "to " * (sub_mdp.target is not None) + ", ".join(format_target_lines(sub_mdp))
