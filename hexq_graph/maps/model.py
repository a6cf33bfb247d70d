"""Build the MDP of a grid map, with the variables `position` and `room`."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from hexq_graph.maps.dialects import Legend
from hexq_graph.maps.grid_map import CELL_TYPE_NAMES, GOAL, HOLE, ONE_WAY, START, WALL, GridMap, check_cell
from hexq_graph.maps.parser import Cells, parse_map
from hexq_graph.maps.rooms import find_rooms
from hexq_graph.model.grid import DIRECTIONS, build_slip_distribution
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY
from hexq_graph.model.transition_table import TransitionTable
from hexq_graph.utils.arrays import BoolArray, IntArray, factorize_keys
from hexq_graph.utils.exceptions import ModelError

type Tile = int | tuple[int, int]
_MARKS = {START: "S", GOAL: "G", HOLE: "H", "^": "↑", "v": "↓", ">": "→", "<": "←"}


class MapMDP(MDP):
    """The MDP of a grid map. `build_map_mdp` builds it again from `grid_map`, `tile` and `discount`.

    Attributes
    ----------
    grid_map
        The parsed map.
    tile
        The tile size that was given, or None if the rooms were detected.
    cell_states
        For each row and column of `grid_map`, the codes of `position` and `room`, or -1 where it is not a state.
        A code is an index into the variable's values.
    """

    grid_map: GridMap
    tile: Tile | None
    cell_states: IntArray


def from_maze(
    text: str,
    tile: Tile | None = None,
    *,
    goal: Cells | None = None,
    start: Cells | None = None,
    slip: float | None = None,
    discount: float = 1.0,
    legend: Legend | None = None,
    name: str = "Maze",
) -> MapMDP:
    """Build the MDP of a map written as text. Its variables are the `position` in a room and the `room`.

    In the standard dialect, ``#`` is a wall, ``.`` or a space is floor, ``S`` a start and ``G`` a goal. The cells
    ``^ v < >`` can be left only along their arrow, and not entered against it. A number is the reward for
    entering its cell. The actions are north, south, east and west. Every other step gives reward -1, and a step
    onto a goal ends the episode. Other dialects are recognised by their signs.

    Parameters
    ----------
    text
        The map.
    tile
        Cut the map into equal tiles with this side, or these (rows, columns), counting one wall between
        rooms. By default, the rooms are detected.
    goal, start
        A (row, column), or a list of them, to replace the map's own. They count from 0 at the top left of
        the grid, outer walls included. With no goal, the last floor cell is the goal. With no start,
        episodes start anywhere.
    slip
        The probability that a move goes sideways, half of it to each side. By default 0, or 2/3 on a
        FrozenLake map.
    discount
        The discount factor.
    legend
        The meaning of further signs: "wall", "floor", "start", "goal", the direction of a one-way cell
        such as "north", or the reward for entering the cell.
    name
        A title for summaries and diagrams.

    Returns
    -------
    MapMDP
        The model. Its `notes` list the assumptions that were made.

    Examples
    --------
    >>> from_maze('''
    ...     S..#...
    ...     .......
    ...     ...#..G
    ... ''')
    <Maze: 18 states of (position, room), 4 actions>
    """
    grid_map = parse_map(text, goal=goal, start=start, slip=slip, legend=legend)
    return build_map_mdp(grid_map, tile, discount=discount, name=name)


def locate_cell(mdp: MDP, row: int, col: int) -> dict[str, Hashable]:
    """Return the state in which the agent is at a cell of a map.

    Parameters
    ----------
    mdp
        A model that was read from a map.
    row, col
        The cell, counted from 0 at the top left of the grid, outer walls included.

    Returns
    -------
    dict
        The values of ``position`` and ``room``.

    Raises
    ------
    ModelError
        A `ValueError`, if the cell is a wall, ends the episode or is outside the map.

    Examples
    --------
    >>> locate_cell(from_maze("S.#..\\n....G"), 0, 4)
    {'position': 'A:r0c1', 'room': 1}
    """
    if not isinstance(mdp, MapMDP):
        raise ModelError(f"mdp must be a model that was read from a map, not {mdp!r}")
    cell = check_cell("the cell", (row, col), mdp.grid_map.cell_types.shape)
    position, room = mdp.cell_states[cell].tolist()
    if room < 0:
        raise ModelError(f"the cell {cell} is a {CELL_TYPE_NAMES[mdp.grid_map.cell_types[cell]]}, so it is not a state")
    return {"position": mdp.variables["position"][position], "room": mdp.variables["room"][room]}


def build_map_mdp(grid_map: GridMap, tile: Tile | None = None, *, discount: float = 1.0, name: str = "Maze") -> MapMDP:
    """Build the MDP of a parsed map. The other parameters are as in `from_maze`.

    Examples
    --------
    >>> build_map_mdp(parse_map("S.G"))
    <Maze: 2 states of (position, room), 4 actions>
    """
    if not grid_map.is_state.any():
        raise ModelError("the maze has no floor besides its goals")
    # Tiles and diagrams start at the first row and column that are not all wall.
    rows, columns = np.nonzero(grid_map.cell_types != WALL)
    bounds = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    cropped = replace(grid_map, cell_types=grid_map.cell_types[bounds], entry_rewards=grid_map.entry_rewards[bounds])
    is_state = cropped.is_state

    notes = list(grid_map.notes)
    if tile is None:
        states, hints, note = _partition_into_rooms(cropped.cell_types != WALL, is_state)
        notes += [f"{note[0].upper()}{note[1:]}."] if note else []
    else:
        states, hints = _partition_into_tiles(is_state, tile)
    hints = replace(hints, marks=_collect_marks(cropped), arrows=DIRECTIONS)

    space = Space({variable: list(cells) for variable, cells in hints.cells.items()}, DIRECTIONS)
    states = np.column_stack([factorize_keys(indices)[1] for indices in states.T])
    model = _list_transitions(cropped, space, states).to_mdp(name)
    mdp = MapMDP.from_cases(model.states, model.cases, model.starts, discount=discount, name=name, hints=hints)
    assert isinstance(mdp, MapMDP)
    mdp.grid_map, mdp.tile, mdp.notes = grid_map, tile, notes
    mdp.cell_states = np.full((*grid_map.cell_types.shape, 2), -1, dtype=np.int32)
    mdp.cell_states[grid_map.is_state] = states
    return mdp


def _partition_into_rooms(is_open: BoolArray, is_state: BoolArray) -> tuple[IntArray, Hints, str | None]:
    """Return each state cell's position and room indices, hints that list the values in index order, and a note."""
    partition = find_rooms(is_open)
    states = np.column_stack([partition.position[is_state], partition.room[is_state]])
    positions, rooms = (np.unique(column).tolist() for column in states.T)
    hints = Hints(
        cells={
            "position": {partition.position_labels[index]: partition.position_offsets[index] for index in positions},
            "room": {room: partition.room_origins[room] for room in rooms},
        },
        labels={"room": {room: partition.room_labels[room] for room in rooms}},
    )
    return states, hints, partition.note


def _partition_into_tiles(is_state: BoolArray, tile: Tile) -> tuple[IntArray, Hints]:
    """Return each state cell's position and tile, both numbered row by row, and their hints."""
    sides = tuple(tile) if isinstance(tile, tuple | list) else (tile, tile)
    if len(sides) != 2 or not all(isinstance(side, int | np.integer) and side > 0 for side in sides):
        raise ModelError(f"tile must be a positive integer, or (rows, columns), not {tile!r}")
    height, width = (min(int(side), size) for side, size in zip(sides, is_state.shape, strict=True))
    tiles_per_row = -(-is_state.shape[1] // width)
    row, column = np.nonzero(is_state)
    states = np.column_stack([row % height * width + column % width, row // height * tiles_per_row + column // width])
    positions, rooms = (np.unique(values).tolist() for values in states.T)
    cells = {
        "position": {position: divmod(position, width) for position in positions},
        "room": {room: (room // tiles_per_row * height, room % tiles_per_row * width) for room in rooms},
    }
    return states, Hints(cells=cells)


def _collect_marks(grid_map: GridMap) -> dict[Cell, str]:
    cell_types, rewards = grid_map.cell_types, grid_map.entry_rewards
    is_marked = np.isin(cell_types, list(_MARKS)) | ((rewards != grid_map.step_reward) & (cell_types != WALL))
    return {
        (row, column): _MARKS.get(cell_types[row, column]) or f"{rewards[row, column]:+g}"
        for row, column in np.argwhere(is_marked).tolist()
    }


def _list_transitions(grid_map: GridMap, space: Space, states: IntArray) -> TransitionTable:
    """List one outcome for each state, action and direction in which that action can move the agent."""
    codes = np.vstack([states, [ANY, ANY]]).astype(np.int32)  # index -1 is the terminal state
    cell_types = np.pad(grid_map.cell_types, 1, constant_values=WALL)
    entry_rewards = np.pad(grid_map.entry_rewards, 1)
    row, column = np.argwhere(grid_map.is_state).T + 1
    state_index = np.full(cell_types.shape, -1)
    state_index[row, column] = np.arange(len(row))

    successors, rewards = {}, {}
    for action, (down, right) in DIRECTIONS.items():
        target = row + down, column + right
        other_arrows = [sign for sign, direction in ONE_WAY.items() if direction != action]
        opposing_arrows = [sign for sign, direction in ONE_WAY.items() if DIRECTIONS[direction] == (-down, -right)]
        is_blocked = np.isin(cell_types[row, column], other_arrows)
        is_blocked |= np.isin(cell_types[target], [WALL, *opposing_arrows])
        successors[down, right] = np.where(is_blocked, state_index[row, column], state_index[target])
        rewards[down, right] = np.where(is_blocked, grid_map.step_reward, entry_rewards[target])

    outcomes = [
        (action_index, direction, probability)
        for action_index, directions in enumerate(build_slip_distribution(grid_map.slip).values())
        for direction, probability in directions
    ]
    action_indices, directions, probabilities = zip(*outcomes, strict=True)
    source = np.repeat(np.arange(len(row)), len(outcomes))
    successor = np.column_stack([successors[direction] for direction in directions]).ravel()
    is_start = cell_types[row, column] == START
    return TransitionTable(
        space,
        codes[source],
        np.tile(action_indices, len(row)),
        codes[successor],
        np.tile(np.array(probabilities, dtype=float), len(row)),
        np.column_stack([rewards[direction] for direction in directions]).ravel(),
        successor < 0,
        is_start[source] if is_start.any() else None,
    )
