"""The cells of a model on a grid, and the regions, exits and policies of its hierarchy by cell."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import count
from math import prod
from typing import Any, Self

import numpy as np

from hexq_graph.analysis.cells import CellTable, has_cells
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.maps.grid_map import FLOOR, WALL
from hexq_graph.maps.model import MapMDP
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Cell
from hexq_graph.utils.arrays import FloatArray, IntArray
from hexq_graph.utils.formatting import format_short_number, format_value
from hexq_viz.widget.edits import MAX_SIDE

type Data = dict[str, Any]

DIRECTION_INDICES = {direction: index for index, direction in enumerate(DIRECTIONS.values())}
NOT_A_MOVE = len(DIRECTION_INDICES)
"""The direction index of an action that has no arrow in the hints."""
_MIN_LABELLED_ROOM_SIZE, _MAX_ROOT_ARROWS, _MAX_VALUE_LABELS = 4, 3_000, 900


class Grid(CellTable):
    """One row for each cell that the agent can occupy. In `codes`, a variable that does not locate it has code 0."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy, self.level, mdp = hierarchy, hierarchy.levels[0], hierarchy.mdp
        if isinstance(mdp, MapMDP):
            super().__init__(mdp)
            self.shape: tuple[int, ...] = mdp.grid_map.cell_types.shape
            return
        self.mdp, space, hints = mdp, mdp.space, mdp.hints
        columns = [space.get_column(name) for name in hints.cells]
        _, keys = mdp.states.expand_wildcards(np.arange(len(mdp.states.conditions)), columns)
        keys = np.unique(keys)
        self.codes, cells = np.zeros((len(keys), len(space.names)), dtype=int), np.zeros((len(keys), 2), dtype=int)
        for name, column, codes in zip(hints.cells, columns, np.unravel_index(keys, space.get_sizes(columns))):
            self.codes[:, column] = codes
            cells += np.array([hints.cells[name][value] for value in mdp.variables[name]], dtype=int)[codes]
        extent = np.vstack([cells, *hints.marks, (0, 0)])
        top, left = (-extent.min(axis=0)).tolist()
        self.origin, self.cells = (top, left), cells + np.array([top, left])
        self.shape = tuple((np.ptp(extent, axis=0) + 1).tolist())

    @classmethod
    def from_hierarchy(cls, hierarchy: Hierarchy) -> Self | None:
        """Return the grid, or None if the hints do not define one, or it is too large to draw."""
        mdp, cells = hierarchy.mdp, hierarchy.mdp.hints.cells
        if not isinstance(mdp, MapMDP):
            if not cells or not all(value in cells[name] for name in cells for value in mdp.variables[name]):
                return None
            if min(prod(len(mdp.variables[name]) for name in cells), mdp.states.count) > MAX_SIDE**2:
                return None
        grid = cls(hierarchy)
        return grid if max(grid.shape) <= MAX_SIDE else None

    @property
    def shows_level(self) -> bool:
        """Whether a cell determines the state of level 1."""
        return set(self.level.variables) <= set(self.mdp.hints.cells)

    @cached_property
    def row_by_cell(self) -> IntArray:
        """For each cell, its row in the table, or -1."""
        return self.fill_cells(np.arange(len(self.cells)), -1)

    @cached_property
    def regions(self) -> IntArray:
        """For each cell, the index of its region on level 1, or -1."""
        return self.fill_cells(self.find_regions(self.level) if self.shows_level else -1, -1)

    def fill_cells(self, values: Any, default: int) -> IntArray:
        """Return an array of `shape` with one of `values` at each row's cell, and `default` elsewhere."""
        array = np.full(self.shape, default)
        array[*self.cells.T] = values
        return array

    def get_direction_index(self, action: Hashable) -> int:
        """Return the index of the direction in which `action` moves the agent."""
        down, right = self.mdp.hints.arrows.get(action, (0, 0))
        return DIRECTION_INDICES.get((down, right), NOT_A_MOVE)

    def find_cells(self, values: dict[str, Any]) -> list[Cell]:
        """Return the cells that agree with those of `values` that locate the agent, or none if none does."""
        space, names = self.mdp.space, [name for name in self.mdp.hints.cells if name in values]
        codes = [space.encode_value(name, values[name]) for name in names]
        is_match = (self.codes[:, [space.get_column(name) for name in names]] == codes).all(axis=1)
        return [(row, column) for row, column in self.cells[is_match].tolist()] if names else []

    def get_board_data(self) -> Data:
        """Return the floor, the walls between cells and the marks, in the form of a map's document."""
        signs, (top, left) = np.where(self.row_by_cell >= 0, FLOOR, WALL), self.origin
        marks = self.get_marks()
        for cell in marks:
            signs[cell] = FLOOR
        return {
            "rows": ["".join(row) for row in signs.tolist()],
            "walls": [[(row + top, column + left) for row, column in sorted(wall)] for wall in self.mdp.hints.walls],
            "marks": [[*cell, str(label)] for cell, label in marks.items()],
        }

    def get_overlay_data(self) -> Data:
        """Return the region of each cell, the exits as (row, column, direction index), and the labels of the rooms.

        `crossings` are the exits that point into another room or region, or at a cell that is not a state.
        """
        context = [self.mdp.space.get_column(name) for name in self.level.context if name in self.mdp.hints.cells]
        rooms = self.codes[:, context[0]] if len(context) == 1 else np.zeros(len(self.codes), dtype=int)
        zones = self.fill_cells(rooms * len(self.level.regions), -1) + self.regions
        for cell in self.get_marks():
            zones[cell] = zones[cell] if self.row_by_cell[cell] >= 0 else zones.max() + 1
        zones = np.pad(zones, 1, constant_values=-1)
        exits: dict[str, list[list[int]]] = {"crossings": [], "exits": []}
        for action in self.mdp.actions if self.shows_level else ():
            cells, index = self.cells[self.find_exits(self.level, action) >= 0], self.get_direction_index(action)
            step = np.array([*DIRECTION_INDICES, (0, 0)][index])
            neighbours = zones[*(cells + 1 + step).T]
            is_crossing = (neighbours >= 0) & (neighbours != zones[*(cells + 1).T])
            items = np.column_stack([cells, np.full(len(cells), index)])
            exits["crossings"] += items[is_crossing].tolist()
            exits["exits"] += items[~is_crossing].tolist()
        labels = self._list_room_labels(context[0], rooms) if rooms.any() else []
        return {"regions": self.regions.ravel().tolist(), "roomLabels": labels, **exits}

    def _list_room_labels(self, column: int, rooms: IntArray) -> list[list[Any]]:
        sizes, values = np.bincount(rooms), self.mdp.variables[self.mdp.space.names[column]]
        centres = np.column_stack([np.bincount(rooms, axis) for axis in self.cells.T]) / np.maximum(sizes, 1)[:, None]
        # The centroid of a concave room may be outside it, so each label goes to the room's nearest cell.
        order = np.lexsort([np.abs(self.cells - centres[rooms]).sum(axis=1), rooms])
        nearest = order[rooms[order].searchsorted(np.flatnonzero(sizes >= _MIN_LABELLED_ROOM_SIZE))]
        return [[*self.get_cell(row), format_value(values[rooms[row]])] for row in nearest.tolist()]

    def get_policy_data(self, sub_mdp: SubMDP) -> Data | None:
        """Return the value and the action of `sub_mdp` in each cell, or None if a cell does not determine them."""
        if sub_mdp.level is self.level and self.shows_level:
            values, directions = np.full(len(self.level.states), np.nan), np.full(len(self.level.states), -1)
            for state, pairs in sub_mdp.policy.items():
                index = self.level.find_state_index(state)
                values[index] = sub_mdp.e_values[pairs[0]] if pairs else -np.inf
                directions[index] = self.get_direction_index(pairs[0].action) if len(pairs) == 1 else -1
            states = self.level.solution.projection.state_key.searchsorted(self._encode_values(self.level))
            return self._format_policy(values[states], directions[states])
        if not (sub_mdp.level.is_top and has_cells(self.mdp)):
            return None
        values, directions = self.hierarchy.values()[*self.codes.T], np.full(len(self.codes), -1)
        for row in np.flatnonzero(values > -np.inf).tolist() if len(values) <= _MAX_ROOT_ARROWS else ():
            directions[row] = self.get_direction_index(self.hierarchy.action(self.get_state(row)))
        return self._format_policy(values, directions)

    def _format_policy(self, values: FloatArray, directions: IntArray) -> Data:
        """List (row, column, direction index, fraction of the value range, label). A dead end's fraction is None."""
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        has_labels = prod(self.shape) <= _MAX_VALUE_LABELS
        cells = [
            [
                *cell,
                direction,
                None if value == -np.inf else round((value - low) / (high - low or 1), 3),
                format_short_number(value + 0.0) if has_labels else "",
            ]
            for cell, direction, value in zip(self.cells.tolist(), directions.tolist(), values.tolist())
            if not np.isnan(value)
        ]
        return {"cells": cells, "low": format_short_number(low + 0.0), "high": format_short_number(high + 0.0)}


def assign_colours(grid: Grid, previous: Grid, previous_colours: list[int]) -> list[int]:
    """Return a colour index for each region of `grid`: if it is free, that of the old region that it overlaps most."""
    common = tuple(slice(min(sizes)) for sizes in zip(grid.shape, previous.shape))
    new, old = grid.regions[common], previous.regions[common]
    keys, overlaps = np.unique((new * len(previous_colours) + old)[(new >= 0) & (old >= 0)], return_counts=True)
    colours: dict[int, int] = {}
    used: set[int] = set()
    for key in keys[np.argsort(-overlaps, kind="stable")].tolist():
        region, old_region = divmod(key, len(previous_colours))
        if region not in colours and previous_colours[old_region] not in used:
            colours[region] = previous_colours[old_region]
            used.add(colours[region])
    free_colours: Iterable[int] = (colour for colour in count() if colour not in used)
    colours |= zip((region for region in range(len(grid.level.regions)) if region not in colours), free_colours)
    return [colours[region] for region in range(len(colours))]
