"""What the last edit changed: one sentence, and the exits, regions and cells to highlight."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from hexq_graph.analysis.comparison import Comparison, compare
from hexq_graph.hierarchy.labels import format_order, format_pair
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.hints import Cell
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_viz.widget.edits import describe_edit
from hexq_viz.widget.grid import Data, Grid
from hexq_viz.widget.session import Solution

_MAX_HIGHLIGHTED_EXITS = 2_000


def get_change_data(before: Solution, after: Solution) -> Data:
    """Compare two solutions. `subMdps` lists, for each level, the sub-MDPs with a new exit or in a changed region."""
    comparison = compare(before.hierarchy, after.hierarchy)
    sub_mdps: list[list[int]] = [[] for _ in after.hierarchy.levels]
    regions = [
        index
        for group in (comparison.map.region_groups if comparison.map else ())
        if not group.is_unchanged
        for index in group.after
    ]
    new_exits: Sequence[Pair] = ()
    lost_exits: Sequence[Pair] = ()
    for change in comparison.levels:
        if (level := change.after) is None:
            continue
        solution, pairs = level.solution, change.new_exits[:_MAX_HIGHLIGHTED_EXITS]
        is_new = np.isin(solution.structure.target, solution.projection.prefix[[pair.index for pair in pairs]])
        if level.number == 1:
            is_new |= np.isin(solution.sub_mdps.region, regions)
            new_exits, lost_exits = pairs, change.lost_exits[:_MAX_HIGHLIGHTED_EXITS]
        sub_mdps[level.number - 1] = np.flatnonzero(is_new).tolist()
    sentence = _describe_change(before, after, comparison)
    data: Data = {
        "sentence": sentence,
        "details": [detail for detail in comparison.details if not sentence.startswith(detail)],
        "subMdps": sub_mdps,
        "regions": regions,
    }
    for key, grid, pairs, cell_exits in (
        ("newExits", after.grid, new_exits, comparison.map.new_exits if comparison.map else None),
        ("lostExits", before.grid, lost_exits, comparison.map.lost_exits if comparison.map else None),
    ):
        data[key] = (
            _encode_exits(grid, _locate_exits(grid, pairs) if cell_exits is None else cell_exits) if grid else []
        )
    return data


def _locate_exits(grid: Grid, pairs: Sequence[Pair]) -> list[tuple[Cell, Hashable]]:
    return [(cell, pair.action) for pair in pairs for cell in grid.find_cells(pair.state)] if grid.shows_level else []


def _encode_exits(grid: Grid, exits: Iterable[tuple[Cell, Hashable]]) -> list[list[int]]:
    return [[*cell, grid.get_direction_index(action)] for cell, action in exits]


def _describe_change(before: Solution, after: Solution, comparison: Comparison) -> str:
    edit, old, new = describe_edit(before.document, after.document), before.hierarchy, after.hierarchy
    if comparison.map and comparison.map.edited_cells and not edit:
        return _describe_map_change(before, after, comparison.map.reason)
    if old.order != new.order and set(old.mdp.variables) == set(new.mdp.variables):
        edit = " and ".join(filter(None, [edit, f"the order is now {format_order(new.order, new.order)}"]))
        bottom = new.levels[0]
        trend = "stays at" if old.storage == new.storage else f"goes from {old.storage:,} to"
        cause = f"{len(bottom.exits):,} of the {format_count(len(bottom.pairs), 'pair')} of level 1 are exits"
        sentence = f"{edit}, so {'there is only one level' if bottom.is_top else cause}"
        sentence += f", and storage {trend} {format_count(new.storage, 'value')}."
    else:
        sentence = f"{edit or 'the model is edited'}{_describe_effect(comparison)}"
    # The name of a parameter keeps its case.
    return sentence[0].upper() + sentence[1:] if sentence.startswith(("the ", "a ", "slip ", "discount ")) else sentence


def _describe_map_change(before: Solution, after: Solution, reason: str) -> str:
    """Return `reason`, amended if its cause is a change in the number of rooms, or in which rooms have equal shapes."""
    old_shapes, shapes = (
        [label for label in side.hierarchy.mdp.hints.labels.get("room", {}).values() if label.startswith("shape")]
        for side in (before, after)
    )
    if old_shapes and shapes and len(old_shapes) != len(shapes):
        level, edit = after.hierarchy.levels[0], reason.partition(", so ")[0]
        counts = f"{format_count(len(level.regions), 'region')} and {format_count(len(level.exits), 'exit')}"
        return f"{edit}, so the map has {len(shapes)} rooms instead of {len(old_shapes)}, and level 1 has {counts}."
    has_other_sharing = len(old_shapes) == len(shapes) and len(set(old_shapes)) != len(set(shapes))
    return reason + " Only rooms of the same shape share a region." * has_other_sharing


def _describe_effect(comparison: Comparison) -> str:
    """Return the end of the sentence: the most significant effect, and an example of its cause."""
    changes, after = comparison.levels, comparison.after
    new_count = sum(len(change.new_exits) for change in changes)
    lost_count = sum(len(change.lost_exits) for change in changes)
    effects = [
        f"{format_count(count, 'exit')} {verb}{'s' * (count == 1)}"
        for count, verb in ((new_count, "appear"), (lost_count, "disappear"))
        if count
    ]
    if len(after.levels) != len(comparison.before.levels):
        counts = f"{format_count(len(after.levels), 'level')} instead of {len(comparison.before.levels)}"
        return f", so the hierarchy has {counts}: one for each variable."
    if new_count:
        pair = next(change.new_exits[0] for change in changes if change.new_exits)
        return f", so {' and '.join(effects)}: {format_pair(pair)} {pair.reasons[0]}."
    if lost_count:
        pair = next(change.lost_exits[0] for change in changes if change.lost_exits)
        try:
            exists = comparison.map is None and bool(after.levels[pair.level.number - 1].pair(pair.state, pair.action))
        except ModelError:
            exists = False
        example = f"it is no longer true that {format_pair(pair)} {pair.reasons[0]}"
        return f", so {effects[0]}{f': {example}' if exists else f', such as {format_pair(pair)}'}."
    for change in changes:
        if change.before and change.after and len(change.before.regions) != len(change.after.regions):
            counts = f"{format_count(len(change.after.regions), 'region')} instead of {len(change.before.regions)}"
            return f", which changes the states that can reach each other, so level {change.after.number} has {counts}."
    if (comparison.before.mdp.discount < 1) != (after.mdp.discount < 1):
        old_count, count = (sum(len(level.sub_mdps) for level in side.levels) for side in (comparison.before, after))
        if count != old_count:
            effect = f"{format_count(abs(count - old_count), 'sub-MDP')} {'more' if count > old_count else 'fewer'}"
            return f", so the hierarchy has {effect}: with a discount, staying in a region forever is a task too."
    values = comparison.values
    if values is None:
        return f": the exits stay the same, and {comparison.cause}."
    if not values.changed_count:
        return ": the exits stay the same, and so does the value of every state."
    counts = f"{values.changed_count:,} of {format_count(values.state_count, 'state')}"
    return f", so the value changes in {counts}, but the exits do not: the same pairs interact with their context."
