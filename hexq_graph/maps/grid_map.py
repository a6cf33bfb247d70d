"""A parsed map, independent of the dialect in which it was written."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hexq_graph.model.hints import Cell
from hexq_graph.utils.arrays import BoolArray, FloatArray
from hexq_graph.utils.exceptions import ModelError

WALL, FLOOR, START, GOAL, HOLE = "#", ".", "S", "G", "H"
ONE_WAY = {"^": "north", "v": "south", ">": "east", "<": "west"}
CELL_TYPE_NAMES = {WALL: "wall", FLOOR: "floor", START: "start", GOAL: "goal", HOLE: "hole", **ONE_WAY}


@dataclass(frozen=True, eq=False)
class GridMap:
    """A rectangular grid of cells and its dynamics. Everything outside the grid is wall.

    Attributes
    ----------
    cell_types
        A key of `CELL_TYPE_NAMES` for each row and column, outer walls included.
    entry_rewards
        The reward for entering each cell.
    step_reward
        The reward for a step that stays in its cell, and for entering ordinary floor.
    slip
        The probability that a move goes sideways, half of it to each side.
    notes
        The assumptions that the parser made, as sentences.
    """

    cell_types: NDArray[np.str_]
    entry_rewards: FloatArray
    step_reward: float = -1.0
    slip: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def is_state(self) -> BoolArray:
        """Whether the agent can be in each cell. Entering a goal or a hole ends the episode, so neither is a state."""
        return ~np.isin(self.cell_types, [WALL, GOAL, HOLE])


def check_cell(parameter: str, cell: object, shape: tuple[int, ...]) -> Cell:
    """Return `cell` as (row, column), or raise a `ModelError` that names `parameter` if it is not in the grid."""
    indices = list(cell) if isinstance(cell, tuple | list | np.ndarray) else []
    if len(indices) != 2 or not all(isinstance(index, int | np.integer) for index in indices):
        raise ModelError(f"{parameter} must be (row, column), two integers counted from 0, not {cell!r}")
    row, column = map(int, indices)
    if not (0 <= row < shape[0] and 0 <= column < shape[1]):
        raise ModelError(
            f"{parameter} ({row}, {column}) is outside the map, "
            f"which has rows 0 to {shape[0] - 1} and columns 0 to {shape[1] - 1}"
        )
    return row, column
