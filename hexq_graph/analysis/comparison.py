"""The differences between two hierarchies, such as those of two variable orders or of two variants of a model.

Two levels correspond if their prefixes have the same variables, because their pairs are then comparable. The
states of two maps are matched by cell, and those of other models by name.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hexq_graph.analysis.cells import CellTable, has_cells
from hexq_graph.analysis.map_comparison import CellMatching, MapChange, format_cell_exit
from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.labels import format_order, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region
from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, factorize_keys
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_distinct_numbers, format_list, format_state_compact
from hexq_graph.utils.lazy_sequence import LazySequence

MAX_VALUES_COMPARED = 2_000_000
_MAX_LISTED_LEVELS = 4


@dataclass(frozen=True, eq=False)
class LevelChange:
    """The differences between two corresponding levels.

    Attributes
    ----------
    before, after
        The levels. If one hierarchy has no corresponding level, that attribute is None and the rest are empty.
    lost_exits, new_exits
        The exits that only `before` has, and those that only `after` has. On a map, an exit is listed if the
        other version lacks it at one of its cells.
    lost_regions, new_regions
        The same for regions, which are equal if their states are. None if the states cannot be matched, because the
        levels have different variables or different regions below.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> change = hq.compare(hq.decompose(hq.domains.rooms()), hq.decompose(hq.domains.rooms(slip=0.2))).levels[0]
    >>> len(change.new_exits), change.new_exits[0], change.new_regions
    (8, (position=2, east), [])
    """

    before: Level | None
    after: Level | None
    lost_exits: Sequence[Pair] = ()
    new_exits: Sequence[Pair] = ()
    lost_regions: list[Region] | None = None
    new_regions: list[Region] | None = None

    @property
    def changed(self) -> bool:
        """Whether the exits or regions differ, or cannot be matched."""
        return self.lost_regions is None or any((self.lost_exits, self.new_exits, self.lost_regions, self.new_regions))


class ValueChange(NamedTuple):
    """How many states of both models have different values, and the state with the largest difference.

    `state` has the names of the first model. On a map, the second model may name the same cell differently.
    """

    changed_count: int
    state_count: int
    state: dict[str, Hashable]
    before: float
    after: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Explanation):
    """The differences between two hierarchies.

    Attributes
    ----------
    before, after, names
        The hierarchies, and their labels in the text and the diagram.
    levels
        The change of each level, bottom first.
    values
        The change of the values. None if the models share no state, or one has more than two million states.
    map
        The change of level 1 by cell, if both models are maps and have that level. Otherwise None.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> comparison = hq.compare(hq.decompose(hq.domains.taxi()), hq.decompose(hq.domains.taxi(walls=[(1, 2)])))
    >>> comparison.same_structure
    True
    """

    before: BaseHierarchy
    after: BaseHierarchy
    names: tuple[str, str]
    levels: list[LevelChange]
    values: ValueChange | None
    map: MapChange | None = None

    @property
    def same_structure(self) -> bool:
        """Whether the hierarchies have the same levels, exits and regions."""
        return not any(level.changed for level in self.levels)


def compare(before: BaseHierarchy, after: BaseHierarchy, *, names: tuple[str, str] = ("before", "after")) -> Comparison:
    """Find the exits, regions and values that differ between two hierarchies.

    Parameters
    ----------
    before, after
        Results of `decompose`. Their models and variable orders may differ.
    names
        Their labels in the text and the diagram.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.compare(hq.decompose(hq.domains.rooms()), hq.decompose(hq.domains.rooms(slip=0.2))).headline
    '8 new exits, the same regions: storage goes from 412 to 436 E values.'
    """
    for parameter, argument in (("before", before), ("after", after)):
        if not isinstance(argument, BaseHierarchy):
            raise ModelError(f"{parameter} must be a hierarchy, as returned by decompose, not {argument!r}")
    if isinstance(names, str) or len(names) != 2:
        raise ModelError(f"names must be two strings, not {names!r}")
    matching = _match_cells(before, after)
    levels, values = _compare_levels(before, after, matching), _compare_values(before, after, matching)
    map_change, bottom = None, levels[0]
    if matching and bottom.before and bottom.after:
        map_change = matching.build_change((bottom.before, bottom.after))

    has_reason = bool(map_change and map_change.edited_cells)
    details = [map_change.reason] if map_change and has_reason else []
    if before.order == after.order:
        title = _summarize_level_changes(levels, map_change)
    else:
        title, orders = "The levels differ", [format_order(side.order, before.order) for side in (before, after)]
        details.append(f"Order: {orders[0]} ({names[0]}); {orders[1]} ({names[1]}).")
    trend = "stays at" if before.storage == after.storage else f"goes from {before.storage:,} to"
    cause = f"storage {trend} {format_count(after.storage, 'E value')}"
    changed_levels = [level for level in levels if level.changed]
    for change in changed_levels[:_MAX_LISTED_LEVELS]:
        details += _describe_level_change(change, names, matching, has_reason and change is bottom)
    if len(changed_levels) > _MAX_LISTED_LEVELS:
        details.append(f"And changes on {format_count(len(changed_levels) - _MAX_LISTED_LEVELS, 'more level')}.")
    details.append(_describe_value_change(values, names, matching))
    if before.discount != after.discount:
        details.append(
            "The discount goes from {} to {}.".format(*format_distinct_numbers(before.discount, after.discount))
        )
    if before.optimality != after.optimality:
        details.append(f"Optimality goes from {before.optimality} to {after.optimality}.")
    return Comparison(title, cause, tuple(details), before, after, names, levels, values, map_change)


def _match_cells(before: BaseHierarchy, after: BaseHierarchy) -> CellMatching | None:
    """Return the matching of the cells if both models are maps with one state per cell, and otherwise None."""
    if not all(has_cells(side.mdp) and side.mdp.states.count <= MAX_VALUES_COMPARED for side in (before, after)):
        return None
    matching = CellMatching(CellTable(before.mdp), CellTable(after.mdp))
    return matching if matching.is_one_to_one else None


def _compare_levels(before: BaseHierarchy, after: BaseHierarchy, matching: CellMatching | None) -> list[LevelChange]:
    old_levels, new_levels = ({frozenset(level.prefix): level for level in side.levels} for side in (before, after))
    changes: list[LevelChange] = []
    region_map: dict[int, int] | None = {0: 0}  # old to new region index on the level below; None if unmatched
    for prefix in sorted(old_levels | new_levels, key=len):
        old, new = old_levels.get(prefix), new_levels.get(prefix)
        if old is None or new is None:
            changes.append(LevelChange(old, new))
            region_map = None
            continue
        if matching and old.variables == new.variables:
            changes.append(_compare_map_levels((old, new), matching))
        elif region_map is None or old.variables != new.variables:
            changes.append(LevelChange(old, new, *_compare_exits(old, new)))
            region_map = None
        else:
            region_map = _match_regions(old, new, region_map)
            matched_indices = set(region_map.values())
            lost_regions = [region for region in old.regions if region.index not in region_map]
            new_regions = [region for region in new.regions if region.index not in matched_indices]
            changes.append(LevelChange(old, new, *_compare_exits(old, new), lost_regions, new_regions))
        if len(old.regions) == len(new.regions) == 1:
            region_map = {0: 0}
    return changes


def _compare_map_levels(levels: tuple[Level, Level], matching: CellMatching) -> LevelChange:
    lost_exits, new_exits = (list(matching.find_changed_exits(levels, side)) for side in (0, 1))
    groups = [group for group in matching.group_regions(levels) if not group.is_unchanged]
    lost_regions, new_regions = (
        [levels[side].regions[index] for group in groups for index in group[side]] for side in (0, 1)
    )
    return LevelChange(*levels, lost_exits, new_exits, lost_regions, new_regions)


def _compare_exits(old: Level, new: Level) -> tuple[Sequence[Pair], Sequence[Pair]]:
    """Return the exits that only `old` has, and those that only `new` has, without building a `Pair` for each."""
    old_codes, new_codes, spaces = _encode_exits(old), _encode_exits(new), (old.mdp.space, new.mdp.space)
    keys = np.zeros(len(old.exits) + len(new.exits), dtype=int)
    for name in old_codes:
        old_table, new_table = (space.action_codes if name is None else space.codes[name] for space in spaces)
        # A value that only the new model has gets a code above all the old codes.
        new_to_old = np.array([old_table.get(value, len(old_table) + code) for value, code in new_table.items()])
        codes = np.concatenate([old_codes[name], new_to_old[new_codes[name]]])
        keys = factorize_keys(keys * (len(old_table) + len(new_table)) + codes)[1]
    old_keys, new_keys = np.split(keys, [len(old.exits)])
    return _select_exits(old, ~np.isin(old_keys, new_keys)), _select_exits(new, ~np.isin(new_keys, old_keys))


def _encode_exits(level: Level) -> dict[str | None, IntArray]:
    """Return, per exit, the code of each prefix variable, and under the key None the code of the action."""
    solution = level.solution
    codes: dict[str | None, IntArray] = {None: solution.projection.action[solution.is_exit]}
    prefixes = solution.projection.prefix[solution.is_exit]
    for lower_level in reversed(level.hierarchy.levels[: level.number]):
        projection = lower_level.solution.projection
        prefixes, values = np.divmod(projection.prefix_key[prefixes], projection.value_count)
        sizes = level.mdp.space.get_sizes(projection.columns)
        codes.update(zip(lower_level.variables, np.unravel_index(values, sizes)))
    return codes


def _select_exits(level: Level, mask: BoolArray) -> Sequence[Pair]:
    indices = np.flatnonzero(mask)
    return LazySequence(len(indices), lambda index: level.exits[int(indices[index])])


def _match_regions(old: Level, new: Level, lower_map: dict[int, int]) -> dict[int, int]:
    """Map the index of each region of `old` to that of the equal region of `new`, given the map of the level below."""

    def iter_state_keys(region: Region) -> Iterator[tuple[int, Hashable]]:
        for state in region:
            below = region.level.get_region_below(state)
            yield 0 if below is None else below.index, tuple(region.level.get_state_values(state).values())

    new_indices = {frozenset(iter_state_keys(region)): region.index for region in new.regions}
    old_keys = (
        frozenset((lower_map.get(below, -1), value) for below, value in iter_state_keys(region))
        for region in old.regions
    )
    return {index: new_indices[key] for index, key in enumerate(old_keys) if key in new_indices}


def _compare_values(before: BaseHierarchy, after: BaseHierarchy, matching: CellMatching | None) -> ValueChange | None:
    old_space, new_space = before.mdp.space, after.mdp.space
    if matching:
        old, new = (
            _compute_cell_values(hierarchy, table, rows)
            for hierarchy, table, rows in zip((before, after), matching.tables, matching.shared_rows)
        )
        return _summarize_value_change(old, new, lambda row: matching.tables[0].get_state(matching.shared_rows[0][row]))
    if set(old_space.names) != set(new_space.names) or max(old_space.size, new_space.size) > MAX_VALUES_COMPARED:
        return None
    shared = {
        name: [value for value in old_space.codes[name] if value in new_space.codes[name]] for name in old_space.names
    }
    tables = []
    for hierarchy, space in ((before, old_space), (after, new_space)):
        table = np.where(hierarchy.mdp.states.to_mask(), hierarchy.values(), np.nan)
        codes = [[space.codes[name][value] for value in values] for name, values in shared.items()]
        tables.append(table.transpose([space.get_column(name) for name in shared])[np.ix_(*codes)])
    old, new = tables

    def decode_state(index: int) -> dict[str, Hashable]:
        return {name: values[code] for (name, values), code in zip(shared.items(), np.unravel_index(index, old.shape))}

    return _summarize_value_change(old.ravel(), new.ravel(), decode_state)


def _compute_cell_values(hierarchy: BaseHierarchy, table: CellTable, rows: IntArray) -> FloatArray:
    """Return the values of `rows` of `table`, or NaN if the table of all values would exceed the limit."""
    if hierarchy.mdp.space.size > MAX_VALUES_COMPARED:
        return np.full(len(rows), np.nan)
    return np.asarray(hierarchy.values()[tuple(table.codes[rows].T)])


def _summarize_value_change(
    old: FloatArray, new: FloatArray, decode_state: Callable[[int], dict[str, Hashable]]
) -> ValueChange | None:
    """Compare two arrays of values, in which NaN denotes a missing state."""
    is_shared = ~np.isnan(old) & ~np.isnan(new)
    if not is_shared.any():
        return None
    is_changed = is_shared & ~np.isclose(old, new, rtol=1e-9, atol=0)
    # Adding `is_shared` makes argmax select a shared state even if no value changed.
    scores = np.abs(np.subtract(old, new, where=is_changed, out=np.zeros(old.shape))) + is_shared
    index = int(scores.argmax())
    state = decode_state(index)
    return ValueChange(int(is_changed.sum()), int(is_shared.sum()), state, float(old[index]), float(new[index]))


def _summarize_level_changes(changes: list[LevelChange], map_change: MapChange | None) -> str:
    new_count = sum(len(change.new_exits) for change in changes)
    lost_count = sum(len(change.lost_exits) for change in changes)
    exits = [format_count(count, noun) for count, noun in ((new_count, "new exit"), (lost_count, "lost exit")) if count]
    count_change = sum(
        len(change.after.exits) - len(change.before.exits) for change in changes if change.before and change.after
    )
    if map_change and exits and count_change != new_count - lost_count:
        # An exit that rooms shared has changed in only some of them, so a count of exits would be misleading.
        cell_count = len({cell for cell, _ in (*map_change.new_exits, *map_change.lost_exits)})
        exits = [f"Exits change at {format_count(cell_count, 'cell')}"]
    regions_changed = any(change.lost_regions or change.new_regions for change in changes)
    return f"{', '.join(exits) or 'The same exits'}, {'regions changed' if regions_changed else 'the same regions'}"


def _describe_level_change(
    change: LevelChange, names: tuple[str, str], matching: CellMatching | None, has_reason: bool
) -> Iterator[str]:
    """Yield the sentences on one level. `has_reason` is true if `MapChange.reason` already describes its regions."""
    old, new = change.before, change.after
    if old is None or new is None:
        [(level, name)] = [(level, name) for level, name in zip((old, new), names) if level is not None]
        counts = f"{format_count(len(level.exits), 'exit')} and {format_count(len(level.regions), 'region')}"
        yield f'Level {level.number} ({level.name}) of "{name}" has no counterpart. It has {counts}.'
        return
    heading = f"Level {old.number} ({old.name})"
    if (old.number, old.name) != (new.number, new.name):
        heading += f' of "{names[0]}" against level {new.number} ({new.name}) of "{names[1]}"'
    exits = f"from {len(old.exits):,} to {format_count(len(new.exits), 'exit')}"
    if not change.lost_exits and not change.new_exits:
        exits = f"the same {format_count(len(old.exits), 'exit')}" if old.exits else "no exits"
    elif len(old.exits) == len(new.exits):
        exits = f"{format_count(len(new.exits), 'exit')} in both"
    count = format_count(len(new.regions), "region")
    count = f"{count} in both" if len(old.regions) == len(new.regions) else f"from {len(old.regions):,} to {count}"
    yield f"{heading}: {exits}, {count}."
    if matching and old.mdp.hints.cells != new.mdp.hints.cells:  # equal names may denote different cells
        for label, side in (("New", 1), ("Lost", 0)):
            if cell_exits := list(matching.find_changed_exits((old, new), side).items()):
                yield f"{label} exits, by cell: {format_list(cell_exits, lambda item: format_cell_exit(*item), 3)}."
    else:
        yield from _describe_exit_changes(change)
    if not matching:
        yield from _describe_region_changes(change)
    elif not has_reason:
        for clause in matching.describe_regions((old, new), matching.group_regions((old, new))):
            yield f"{clause[0].upper()}{clause[1:]}."


def _describe_exit_changes(change: LevelChange) -> Iterator[str]:
    for label, pairs in (("New", change.new_exits), ("Lost", change.lost_exits)):
        if pairs:
            yield f"{label} exits: {format_list(pairs, format_pair, 3)}."


def _describe_region_changes(change: LevelChange) -> Iterator[str]:
    for label, regions in (("New", change.new_regions), ("Lost", change.lost_regions)):
        # With several regions below, the state labels are too long to list.
        if regions and all(
            len(level.below.regions) == 1 for level in (change.before, change.after) if level and level.below
        ):
            yield f"{label} regions: {format_list(regions, _format_region, 3)}."


def _format_region(region: Region) -> str:
    """Format the first states of `region`. Its size distinguishes it from a region that has the same first states."""
    states = "{" + format_list(region.states, region.level.format_state, 5) + "}"
    return states + f" (region {region.index}, {format_count(len(region), 'state')})" * (len(region) > 5)


def _describe_value_change(change: ValueChange | None, names: tuple[str, str], matching: CellMatching | None) -> str:
    if change is None:
        return f"Values are not compared: that needs shared states, and at most {MAX_VALUES_COMPARED:,} of them."
    if not change.changed_count:
        return f"The values are the same in all {format_count(change.state_count, 'state')}."
    before, after = format_distinct_numbers(change.before, change.after)
    location = f"({format_state_compact(change.state)})"
    if matching:
        location = f"cell {matching.tables[0].locate_state(change.state)}"
    return (
        f"The values differ in {change.changed_count:,} of {format_count(change.state_count, 'state')}, most at "
        f"{location}: {before} ({names[0]}), {after} ({names[1]})."
    )
