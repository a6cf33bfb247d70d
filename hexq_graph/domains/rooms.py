"""Identical rooms joined by doors: the introductory example of HEXQ."""

from itertools import product

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS, build_slip_distribution
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer, check_limit

MAX_ROOMS, MAX_SIZE = 1_000_000, 1000


@record_recipe(rows=(1, 10), cols=(1, 10), size=(1, 11), slip=(0.0, 1.0))
def rooms(
    rows: int | None = None, cols: int | None = None, *, size: int = 5, slip: float = 0.0, discount: float = 1.0
) -> MDP:
    """Navigate square rooms to the goal.

    The variables are `position` within a room and `room`, both numbered row by row from the top left.
    Adjacent rooms have a door in the middle of their wall. The actions are north, south, east and
    west. The step that reaches the goal gives reward 0 and ends the episode; every other step gives -1.

    Without `rows` there are three rooms, and the goal is where the fourth would be::

        0 - 1
        |   |
        2 - goal

    With `rows`, there are `rows` x `cols` rooms, and the goal is beyond the last room's east door.

    Parameters
    ----------
    rows
        The number of rows of rooms.
    cols
        The number of columns of rooms; by default, `rows`.
    size
        The number of cells along a room's side.
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> rooms(), rooms(5).states.count
    (<Three rooms: 75 states of (position, room), 4 actions>, 625)
    """
    size = check_integer("size", size)
    check_limit(size, MAX_SIZE, "size", "use smaller rooms")
    middle = size // 2
    if rows is None and cols is None:
        name, room_cells, goal = "Three rooms", [(0, 0), (0, 1), (1, 0)], (1, 1)
    else:
        rows = 1 if rows is None else check_integer("rows", rows)
        cols = rows if cols is None else check_integer("cols", cols)
        check_limit(rows * cols, MAX_ROOMS, "rows * cols", "use fewer rooms")
        name, room_cells, goal = f"{rows * cols} rooms", list(product(range(rows), range(cols))), (rows - 1, cols)
    room_by_cell = {cell: room for room, cell in enumerate(room_cells)}
    slip_distribution = build_slip_distribution(slip)

    def compute_move(state: State, direction: Cell, probability: float) -> Outcome:
        row, col = state["position"] // size + direction[0], state["position"] % size + direction[1]
        position = row % size * size + col % size
        if 0 <= row < size and 0 <= col < size:
            return Outcome({"position": position}, -1, probability)
        if (col if direction[0] else row) == middle:
            neighbour = (room_cells[state["room"]][0] + direction[0], room_cells[state["room"]][1] + direction[1])
            if neighbour == goal:
                return Outcome({}, 0, probability, done=True)
            if neighbour in room_by_cell:
                return Outcome({"position": position, "room": room_by_cell[neighbour]}, -1, probability)
        return Outcome({}, -1, probability)

    def step(state: State, action: str) -> list[Outcome]:
        return [compute_move(state, direction, probability) for direction, probability in slip_distribution[action]]

    variables = {"position": range(size * size), "room": range(len(room_cells))}
    return MDP(variables, DIRECTIONS, step, discount=discount, name=name, hints=_build_hints(room_cells, goal, size))


def _build_hints(room_cells: list[Cell], goal: Cell, size: int) -> Hints:
    walls, marks, occupied_cells = [], {}, {*room_cells, goal}
    for (room_row, room_col), (row_step, col_step) in product(room_cells, [(1, 0), (0, 1)]):
        neighbour = (room_row + row_step, room_col + col_step)
        for offset in range(size if neighbour in occupied_cells else 0):
            row = room_row * size + (size - 1 if row_step else offset)
            col = room_col * size + (offset if row_step else size - 1)
            if offset != size // 2:
                walls.append(((row, col), (row + row_step, col + col_step)))
            elif neighbour == goal:
                marks[row + row_step, col + col_step] = "goal"
    cells = {
        "position": {position: divmod(position, size) for position in range(size * size)},
        "room": {room: (row * size, col * size) for room, (row, col) in enumerate(room_cells)},
    }
    return Hints(cells=cells, walls=walls, marks=marks, arrows=DIRECTIONS)
