"""The differences between two versions of a map.

An edit may renumber the rooms and rename the positions, so states are matched by cell, not by name.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from hexq_graph.analysis.cells import CellTable
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.hints import Cell
from hexq_graph.utils.arrays import IntArray, factorize_keys
from hexq_graph.utils.formatting import format_count, format_list, format_truncated_list, format_value

type CellExit = tuple[Cell, Hashable]
"""A cell, and an action that is an exit there."""

_MAX_LISTED_GROUPS = 3


class RegionGroup(NamedTuple):
    """The indices of regions of the two versions that are connected by common cells."""

    before: list[int]
    after: list[int]

    @property
    def is_unchanged(self) -> bool:
        return len(self.before) == len(self.after) == 1


@dataclass(frozen=True)
class MapChange:
    """The differences between level 1 of two versions of a map. Cells are counted as in `locate_cell`.

    Attributes
    ----------
    edited_cells
        The cells that are a state in only one version, or whose mark differs.
    lost_exits, new_exits
        The (cell, action) pairs that are an exit only before, and only after.
    region_groups
        The correspondence between the regions of the two versions.
    reason
        One sentence that gives the edit and its effect.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> before = hq.decompose(hq.from_maze("S..#...\\n.......\\n...#..G"))
    >>> after = hq.decompose(hq.from_maze("S..#...\\n.......\\n...#G.."))
    >>> hq.compare(before, after).map.edited_cells
    [(2, 4), (2, 6)]
    """

    edited_cells: list[Cell]
    lost_exits: list[CellExit]
    new_exits: list[CellExit]
    region_groups: list[RegionGroup]
    reason: str


class CellMatching:
    """The cells that two maps have in common.

    Attributes
    ----------
    tables
        The cell table of each map.
    shared_rows
        For each table, the rows of the common cells, in the same order.
    is_one_to_one
        Whether no two states of one map have the same cell.
    """

    def __init__(self, before: CellTable, after: CellTable) -> None:
        self.tables = before, after
        cells = np.vstack([before.cells, after.cells])
        cells -= cells.min(axis=0)
        keys = np.split(cells[:, 0] * (cells[:, 1].max() + 1) + cells[:, 1], [len(before.cells)])
        self.is_one_to_one = all(len(factorize_keys(side)[0]) == len(side) for side in keys)
        _, old_rows, new_rows = np.intersect1d(keys[0], keys[1], return_indices=True)
        self.shared_rows: tuple[IntArray, IntArray] = old_rows, new_rows

    def find_changed_exits(self, levels: tuple[Level, Level], side: int) -> dict[Pair, list[Cell]]:
        """Return the exits of `levels[side]` with the cells at which the other version lacks them.

        A cell that only this version has counts only if the exit has no counterpart anywhere: one more copy of a room
        does not change the exits of its region.
        """
        table, rows, level = self.tables[side], self.shared_rows[side], levels[side]
        changed: dict[int, list[Cell]] = {}
        for action in level.mdp.actions:
            pairs = table.find_exits(level, action)
            other_pairs = self.tables[1 - side].find_exits(levels[1 - side], action)[self.shared_rows[1 - side]]
            is_changed = ~np.isin(pairs, pairs[rows[other_pairs >= 0]])
            is_changed[rows] = other_pairs < 0
            for row in np.flatnonzero(is_changed & (pairs >= 0)).tolist():
                changed.setdefault(int(pairs[row]), []).append(table.get_cell(row))
        return {level.pairs[index]: changed[index] for index in sorted(changed)}

    def group_regions(self, levels: tuple[Level, Level]) -> list[RegionGroup]:
        """Return the connected components of the graph that links two regions if they have a common cell."""
        graph: nx.Graph[tuple[int, int]] = nx.Graph()
        graph.add_nodes_from((side, index) for side, level in enumerate(levels) for index in range(len(level.regions)))
        old, new = (
            table.find_regions(level)[rows].tolist()
            for table, level, rows in zip(self.tables, levels, self.shared_rows)
        )
        graph.add_edges_from(((0, old_index), (1, new_index)) for old_index, new_index in set(zip(old, new)))
        return [
            RegionGroup(*(sorted(index for node_side, index in nodes if node_side == side) for side in (0, 1)))
            for nodes in nx.connected_components(graph)
        ]

    def build_change(self, levels: tuple[Level, Level]) -> MapChange:
        """Return the differences between the two `levels`."""
        lost_exits, new_exits = (
            [(cell, pair.action) for pair, cells in exits.items() for cell in cells]
            for exits in (self.find_changed_exits(levels, side) for side in (0, 1))
        )
        edits, groups = self._classify_edits(), self.group_regions(levels)
        effects = list(self.describe_regions(levels, groups)) or ["the regions stay the same"]
        for exits, verb in ((new_exits, "appear"), (lost_exits, "disappear")):
            if cell_count := len({cell for cell, _ in exits}):
                effects.append(f"exits {verb} at {format_count(cell_count, 'cell')}")
        if not new_exits and not lost_exits:
            effects.append("no exit changes")
        causes = " and ".join(_describe_edit(cells, participle) for participle, cells in edits.items())
        effect = f"{', '.join(effects[:-1])}, and {effects[-1]}"
        reason = f"{causes}, so {effect}." if causes else f"the cells are the same, {effect}."
        edited_cells = sorted(cell for cells in edits.values() for cell in cells)
        return MapChange(edited_cells, lost_exits, new_exits, groups, reason[0].upper() + reason[1:])

    def describe_regions(self, levels: tuple[Level, Level], groups: Sequence[RegionGroup]) -> Iterator[str]:
        """Yield a clause for each of the first changed `groups`, and one that counts the rest."""
        changed_groups = [group for group in groups if not group.is_unchanged]
        for group in changed_groups[:_MAX_LISTED_GROUPS]:
            old, new = (self._format_regions(levels[side], side, group[side]) for side in (0, 1))
            if not old or not new:
                yield f"{old} disappears" if old else f"{new} is new"
            elif len(group.before) == 1:
                yield f"{old} splits into {new}"
            else:
                yield f"{old} {'merge into' if len(group.after) == 1 else 'become'} {new}"
        if omitted_groups := changed_groups[_MAX_LISTED_GROUPS:]:
            count = sum(max(map(len, group)) for group in omitted_groups)
            yield f"{format_count(count, 'more region')} change{'s' * (count == 1)}"

    def _format_regions(self, level: Level, side: int, indices: Sequence[int]) -> str:
        """Format regions of one version, each with its rooms if the level has one context variable."""
        table = self.tables[side]
        if not 0 < len(indices) <= 2:
            return format_count(len(indices), "region") if indices else ""
        labels = [f"region {index}" for index in indices]
        if len(level.context) == 1:
            (name,), regions = level.context, table.find_regions(level)
            for position, index in enumerate(indices):
                codes = np.unique(table.codes[regions == index, level.mdp.space.get_column(name)]).tolist()
                rooms = [format_value(level.mdp.variables[name][code]) for code in codes]
                labels[position] += f" ({name}{'s' * (len(rooms) > 1)} {format_truncated_list(rooms, 4, ', ')})"
        return " and ".join(labels)

    def _classify_edits(self) -> dict[str, list[Cell]]:
        """Return the edited cells, grouped by a description of the edit."""
        old_only, new_only = (
            {(row, column) for row, column in np.delete(table.cells, rows, axis=0).tolist()}
            for table, rows in zip(self.tables, self.shared_rows)
        )
        old_marks, new_marks = (table.get_marks() for table in self.tables)
        edits: dict[str, list[Cell]] = {}
        for cell in sorted(old_only | new_only | {cell for cell, _ in old_marks.items() ^ new_marks.items()}):
            if cell in new_marks:
                participle = f"marked {new_marks[cell]}"
            elif cell in old_only:
                participle = "blocked"
            else:
                participle = f"no longer marked {old_marks[cell]}" if cell in old_marks else "opened"
            edits.setdefault(participle, []).append(cell)
        return edits if len(edits) <= 3 else {"edited": [cell for cells in edits.values() for cell in cells]}


def format_cell_exit(pair: Pair, cells: Sequence[Cell]) -> str:
    """Format an exit by the first of the `cells` at which it changed."""
    return f"{format_value(pair.action)} from {cells[0]}" + f" (at {len(cells):,} equivalent cells)" * (len(cells) > 1)


def _describe_edit(cells: Sequence[Cell], participle: str) -> str:
    if len(cells) == 1:
        return f"cell {cells[0]} is {participle}"
    subject = f"cells {format_list(cells, str, 3)}" if len(cells) <= 3 else format_count(len(cells), "cell")
    return f"{subject} are {participle}"
