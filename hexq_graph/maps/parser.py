"""Parse text to a `GridMap`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy import ndimage

from hexq_graph.maps.dialects import MOVING_AI, STANDARD, Dialect, Legend
from hexq_graph.maps.grid_map import FLOOR, GOAL, HOLE, START, WALL, GridMap, check_cell
from hexq_graph.maps.layout import (
    OUTSIDE,
    arrange_signs,
    check_cell_count,
    split_moving_ai_header,
    split_size_header,
)
from hexq_graph.maps.lines import check_signs, detect_dialect, select_rows, split_lines
from hexq_graph.model.hints import Cell
from hexq_graph.utils.arrays import BoolArray, FloatArray
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_probability

type Cells = Cell | Sequence[Cell]


def parse_map(
    text: str,
    *,
    goal: Cells | None = None,
    start: Cells | None = None,
    slip: float | None = None,
    legend: Legend | None = None,
) -> GridMap:
    """Parse a map in any dialect. The parameters are those of `from_maze`.

    Examples
    --------
    >>> parse_map("a-w\\n--g").cell_types.tolist()
    [['S', '.', '#'], ['.', '.', 'G']]
    """
    signs, dialect, notes = _read_signs(text, legend)
    slip = dialect.slip if slip is None else slip
    check_probability("slip", slip)

    distinct_signs, sign_index = np.unique(signs, return_inverse=True)
    cells = [(WALL, dialect.step_reward) if sign == OUTSIDE else dialect.get_cell(sign) for sign in distinct_signs]
    cell_types = np.array([cell_type for cell_type, _ in cells])[sign_index]
    rewards = np.array([reward for _, reward in cells])[sign_index]
    has_own_reward = np.array(
        [dialect.is_reward(sign) or isinstance(dialect.signs.get(sign), float) for sign in distinct_signs]
    )[sign_index]
    if (cell_types == HOLE).any() and dialect.goal_reward <= dialect.step_reward:
        raise ModelError(
            "legend defines a 'hole', which would be as good as a goal here, since both end the episode at the "
            "same reward; give that sign a negative reward instead"
        )
    if any(map(dialect.is_reward, distinct_signs)):
        notes.append("A number is the reward for entering its cell.")

    _override_cells(cell_types, {START: start, GOAL: goal})
    cell_types[_find_exterior(cell_types, (signs == " ") & (cell_types == FLOOR))] = WALL
    if not (cell_types == GOAL).any():
        notes.append(_add_default_goal(cell_types, rewards, has_own_reward))
    rewards = np.where(has_own_reward, rewards, np.where(cell_types == GOAL, dialect.goal_reward, dialect.step_reward))

    cell_types.flags.writeable = rewards.flags.writeable = False
    return GridMap(cell_types, rewards, dialect.step_reward, float(slip), tuple(notes))


def resembles_map(text: str, *, is_strict: bool = False) -> bool:
    """Whether `text` has a row of a map or is rectangular. If `is_strict`, most lines must be valid rows.

    Examples
    --------
    >>> resembles_map("A title\\nS.?\\n..G"), resembles_map("A title"), resembles_map("0,1,-1", is_strict=True)
    (True, False, False)
    """
    lines = split_lines(text)
    if split_moving_ai_header(lines):
        return True
    dialect = detect_dialect(lines)
    rows = [line for line in lines if line.is_row(dialect)]
    if is_strict:
        return 2 * sum(not row.find_unknown_signs(dialect) for row in rows) > len(lines)
    return bool(rows) or (len(lines) > 2 and len({line.width for line in lines}) == 1)


def _read_signs(text: str, legend: Legend | None) -> tuple[NDArray[np.str_], Dialect, list[str]]:
    """Return the array of signs, its dialect, and notes on how the text was read."""
    lines = split_lines(text)
    check_cell_count(len(lines))
    notes: list[str] = []
    if (header := split_moving_ai_header(lines)) and header[1]:
        (sizes, rows), dialect = header, MOVING_AI.apply_legend(legend)
        for row in rows:
            check_signs(row, dialect)
    else:
        sizes, lines = split_size_header(lines)
        dialect = detect_dialect(lines, legend)
        rows, notes = select_rows(lines, dialect)
    signs, is_separated = arrange_signs(rows, dialect)

    is_standard = dialect.name == STANDARD.name
    if sizes and sizes not in (list(signs.shape[: len(sizes)]), list(signs.shape[::-1][: len(sizes)])):
        mismatch = (
            f"header gives the size {' x '.join(map(str, sizes))}, but lines {rows[0].number} to {rows[-1].number} "
            f"hold {signs.shape[0]} x {signs.shape[1]} cells"
        )
        if not is_standard:
            raise ModelError(f"the {mismatch}")
        notes.append(f"The {mismatch}.")  # the standard dialect has no header, so this may be a title
    if not is_standard:
        meanings = dialect.describe_signs(set(np.unique(signs).tolist()))
        notes.insert(0, f"The map was read in the {dialect.name} dialect: {meanings}. {dialect.rules}".rstrip())
    if is_separated:
        notes.append("Spaces were read as separators between cells.")
    return signs, dialect, notes


def _override_cells(cell_types: NDArray[np.str_], overrides: dict[str, Cells | None]) -> None:
    """Replace the map's own starts or goals with the given cells, in place."""
    given = {cell_type: cells for cell_type, cells in overrides.items() if cells is not None}
    cell_types[np.isin(cell_types, list(given))] = FLOOR
    had_start = (cell_types == START).any() or START in given
    for cell_type, cells in given.items():
        parameter = "start" if cell_type == START else "goal"
        is_list = isinstance(cells, list | tuple) and len(cells) > 0 and isinstance(cells[0], list | tuple)
        for value in cells if is_list else [cells]:
            cell = check_cell(parameter, value, cell_types.shape)
            if cell_types[cell] == WALL:
                raise ModelError(f"{parameter} {cell} is a wall; rows and columns count from 0, outer walls included")
            if cell_type == START and cell_types[cell] in (GOAL, HOLE):
                raise ModelError(f"start {cell} is a cell that ends the episode")
            cell_types[cell] = cell_type
    if had_start and not (cell_types == START).any():
        raise ModelError(f"goal {overrides[GOAL]} is the only start cell; give another with start=")


def _find_exterior(cell_types: NDArray[np.str_], is_blank: BoolArray) -> BoolArray:
    """Find the margins: areas of spaces that reach the edge of the grid and hold no other sign."""
    area, _ = ndimage.label(cell_types != WALL)
    edge_areas = np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]])
    interior_areas = np.unique(area[~is_blank])
    if area.any() and not interior_areas.any():  # all the floor is spaces, so the largest area is the map
        interior_areas = np.bincount(area[area > 0]).argmax(keepdims=True).astype(np.int32)
    return np.isin(area, np.setdiff1d(edge_areas, interior_areas))


def _add_default_goal(cell_types: NDArray[np.str_], rewards: FloatArray, has_own_reward: BoolArray) -> str:
    """Mark the goal of a map that has none, in place, and return the note that says which it is."""
    is_floor = cell_types == FLOOR
    if (is_positive := is_floor & has_own_reward & (rewards > 0)).any():
        cell_types[is_positive] = GOAL
        return "The map has no goal, so each cell with a positive reward is one. Override with goal=(row, column)."
    candidates = np.argwhere(is_floor)
    if not len(candidates):
        raise ModelError("the maze has no goal, and no floor cell that could be one")
    row, column = candidates[-1].tolist()
    cell_types[row, column] = GOAL
    return (
        f"The map has no goal, so its last floor cell, ({row}, {column}), is the goal. "
        "Choose another with goal=(row, column)."
    )
