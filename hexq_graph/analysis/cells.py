"""The states of a map as a table with one row per cell."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from hexq_graph.hierarchy.level import Level
from hexq_graph.maps.model import MapMDP
from hexq_graph.model.hints import Cell
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.arrays import IntArray


def has_cells(mdp: MDP) -> bool:
    """Return whether `mdp.hints.cells` assigns a cell to every state.

    >>> from hexq_graph import domains
    >>> has_cells(domains.rooms()), has_cells(domains.taxi())
    (True, False)
    """
    cells = mdp.hints.cells
    return all(name in cells and set(values) <= set(cells[name]) for name, values in mdp.variables.items())


class CellTable:
    """One row for each state of a model for which `has_cells` is true.

    Attributes
    ----------
    codes
        The code of each variable.
    cells
        The row and column, as `locate_cell` counts them.
    origin
        The cell that the hints call (0, 0). The hints of a map omit its outer walls.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> CellTable(hq.from_maze("#####\\n#S.G#\\n#####")).cells.tolist()
    [[1, 1], [1, 2]]
    """

    def __init__(self, mdp: MDP) -> None:
        self.mdp, space = mdp, mdp.space
        if isinstance(mdp, MapMDP):
            is_state = mdp.grid_map.is_state
            self.codes: IntArray = mdp.cell_states[is_state].astype(int)
            self.cells: IntArray = np.argwhere(is_state)
        else:
            columns = list(range(len(space.names)))
            _, keys = mdp.states.expand_wildcards(np.arange(len(mdp.states.conditions)), columns)
            self.codes = np.column_stack(np.unravel_index(np.unique(keys), space.get_sizes(columns)))
            self.cells = sum(
                (
                    np.array([mdp.hints.cells[name][value] for value in mdp.variables[name]])[codes]
                    for name, codes in zip(space.names, self.codes.T)
                ),
                np.zeros((len(self.codes), 2), dtype=int),
            )
        (row, column), (hint_row, hint_column) = self.get_cell(0), mdp.hints.get_cell(self.get_state(0)) or (0, 0)
        self.origin: Cell = row - hint_row, column - hint_column

    def get_cell(self, index: int) -> Cell:
        row, column = self.cells[index].tolist()
        return row, column

    def get_state(self, index: int) -> dict[str, Any]:
        return self.mdp.space.decode_state(self.codes[index].tolist())

    def locate_state(self, state: State) -> Cell:
        """Return the cell of `state`."""
        row, column = self.mdp.hints.get_cell(state) or (0, 0)
        return self.origin[0] + row, self.origin[1] + column

    def get_marks(self) -> dict[Cell, str]:
        """Return the marks of the hints, by cell."""
        top, left = self.origin
        return {(top + row, left + column): name for (row, column), name in self.mdp.hints.marks.items()}

    def find_regions(self, level: Level) -> IntArray:
        """Return the index of each row's region on `level`."""
        regions_below = self.find_regions(level.below) if level.below else 0
        projection = level.solution.projection
        states = projection.state_key.searchsorted(regions_below * projection.value_count + self._encode_values(level))
        return level.solution.regions.region[states]

    def find_exits(self, level: Level, action: Hashable) -> IntArray:
        """Return the index in `level.pairs` of each row's exit with `action`, or -1 if that pair is not an exit."""
        projection, action_code = level.solution.projection, self.mdp.space.action_codes.get(action, -1)
        pairs = np.flatnonzero(level.solution.is_exit & (projection.action == action_code))
        pair_by_prefix = np.full(len(projection.prefix_key) + 1, -1)  # the last entry is for the prefix -1
        pair_by_prefix[projection.prefix[pairs]] = pairs
        return pair_by_prefix[self._find_prefixes(level)]

    def _find_prefixes(self, level: Level) -> IntArray:
        """Return the index of each row's prefix on `level`, or -1 if the level has no such prefix."""
        prefixes_below = self._find_prefixes(level.below) if level.below else 0
        projection = level.solution.projection
        keys = prefixes_below * projection.value_count + self._encode_values(level)
        return np.where(np.isin(keys, projection.prefix_key), projection.prefix_key.searchsorted(keys), -1)

    def _encode_values(self, level: Level) -> IntArray:
        """Return one code per row for the values of the variables of `level`."""
        columns = list(level.solution.projection.columns)
        return np.asarray(np.ravel_multi_index(tuple(self.codes[:, columns].T), self.mdp.space.get_sizes(columns)))
