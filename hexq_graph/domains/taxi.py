"""Dietterich's Taxi, at any size."""

import operator
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS, build_slip_distribution
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_integer, check_limit

MAX_CELLS = 1_000_000
ABOARD = "taxi"
STANDS = (0, 4, 20, 23)
WALLS = ((1, 2), (6, 7), (15, 16), (20, 21), (17, 18), (22, 23))


@record_recipe(
    rows=(1, 20),
    cols=(1, 20),
    slip=(0.0, 1.0),
    move=(-10.0, 0.0),
    wall_hit=(-10.0, 0.0),
    wrong_pickup=(-20.0, 0.0),
    wrong_putdown=(-20.0, 0.0),
    delivery=(0.0, 50.0),
)
def taxi(
    rows: int = 5,
    cols: int | None = None,
    *,
    stands: Sequence[int] | int | None = None,
    destinations: Sequence[int] | None = None,
    walls: Iterable[tuple[int, int]] | None = None,
    slip: float = 0.0,
    row_col: bool = False,
    move: float = -1,
    wall_hit: float | None = None,
    wrong_pickup: float = -10,
    wrong_putdown: float = -10,
    delivery: float = 20,
    discount: float = 1.0,
) -> MDP:
    """Pick up a passenger at one stand and put them down at the destination (Dietterich, 2000).

    Cells are numbered row by row from the top left. The default map::

        R . | . . G      R = 0, G = 4
        . . | . . .
        . .   . . .
        . | . . | . .
        Y | . . | B .    Y = 20, B = 23

    The variables are `taxi` (a cell), `passenger` (a stand's cell, or "taxi" when aboard) and
    `destination` (a stand's cell). The actions are north, south, east, west, pickup and putdown.
    Putting the passenger down at the destination ends the episode. An illegal pickup or putdown leaves the state
    unchanged. Episodes start with the passenger at any stand.

    Parameters
    ----------
    rows
        The height of the map.
    cols
        The width of the map; by default, `rows`.
    stands
        The stands' cells, or the number of stands to space evenly. Sizes other than 5 x 5 have one in each
        corner by default.
    destinations
        The possible destination cells; by default, the stands.
    walls
        Pairs of adjacent cells. Sizes other than 5 x 5 have none by default.
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
        It also applies if the intended direction is blocked.
    row_col
        Use the variables `row` and `col` instead of `taxi`.
    move
        The reward of a move, and of a legal pickup.
    wall_hit
        The reward of a blocked move; by default, `move`.
    wrong_pickup
        The reward of a pickup where the passenger is not waiting.
    wrong_putdown
        The reward of any putdown other than the delivery.
    delivery
        The reward of the delivery.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> taxi()
    <Taxi: 500 states of (taxi, passenger, destination), 6 actions>
    """
    rows = check_integer("rows", rows)
    cols = rows if cols is None else check_integer("cols", cols)
    check_limit(rows * cols, MAX_CELLS, "rows * cols", "use a smaller map")
    is_default_size = (rows, cols) == (5, 5)
    stand_cells = _select_stands(STANDS if is_default_size and stands is None else stands, rows, cols)
    destination_cells = stand_cells if destinations is None else check_cells(destinations, rows, cols)
    walls = check_walls((WALLS if is_default_size else ()) if walls is None else walls, rows, cols)
    blocked_moves = {*walls, *((b, a) for a, b in walls)}
    slip_distribution = build_slip_distribution(slip)
    wall_hit_reward = move if wall_hit is None else wall_hit

    def compute_move(cell: int, direction: Cell, probability: float) -> Outcome:
        row, col = cell // cols + direction[0], cell % cols + direction[1]
        next_cell = row * cols + col
        if not (0 <= row < rows and 0 <= col < cols) or (cell, next_cell) in blocked_moves:
            return Outcome({}, wall_hit_reward, probability)
        return Outcome({"row": row, "col": col} if row_col else {"taxi": next_cell}, move, probability)

    def step(state: State, action: str) -> Outcome | list[Outcome]:
        cell = state["row"] * cols + state["col"] if row_col else state["taxi"]
        if action == "pickup":
            if cell in stand_cells and state["passenger"] == cell:
                return Outcome({"passenger": ABOARD}, move)
            return Outcome({}, wrong_pickup)
        if action == "putdown":
            if cell in destination_cells and state["passenger"] == ABOARD and state["destination"] == cell:
                return Outcome({"passenger": cell} if cell in stand_cells else {}, delivery, done=True)
            return Outcome({}, wrong_putdown)
        return [compute_move(cell, direction, probability) for direction, probability in slip_distribution[action]]

    position = {"row": range(rows), "col": range(cols)} if row_col else {"taxi": range(rows * cols)}
    return MDP(
        {**position, "passenger": [*stand_cells, ABOARD], "destination": destination_cells},
        [*DIRECTIONS, "pickup", "putdown"],
        step,
        start={"passenger": stand_cells},
        discount=discount,
        name="Taxi",
        hints=_build_hints(rows, cols, stand_cells, destination_cells, walls, row_col),
    )


def _select_stands(stands: Sequence[int] | int | None, rows: int, cols: int) -> list[int]:
    cell_count = rows * cols
    if stands is None:
        return sorted({0, cols - 1, cell_count - cols, cell_count - 1})
    if isinstance(stands, int):
        if not 1 <= stands <= cell_count:
            raise ModelError(f"stands must be from 1 to {cell_count} on a {rows} x {cols} map, not {stands}")
        return [index * (cell_count - 1) // max(stands - 1, 1) for index in range(stands)]
    return check_cells(stands, rows, cols)


def check_cells(cells: Sequence[int], rows: int, cols: int) -> list[int]:
    """Return `cells` as a list. Raise `ModelError` if it is empty, or a cell is repeated or outside the map."""
    seen = set()
    for cell in cells:
        if cell not in range(rows * cols):
            raise ModelError(f"the stand {cell!r} is not a cell of the map: cells go from 0 to {rows * cols - 1}")
        if cell in seen:
            raise ModelError(f"the stand {cell} is listed twice")
        seen.add(cell)
    if not seen:
        raise ModelError("there must be at least one stand")
    return list(cells)


def check_walls(walls: Iterable[tuple[int, int]], rows: int, cols: int) -> list[tuple[int, int]]:
    """Return `walls` as sorted pairs. Raise `ModelError` if the cells of a wall are not adjacent."""
    try:
        pairs = [(operator.index(a), operator.index(b)) for a, b in walls]
    except TypeError, ValueError:
        raise ModelError(f"walls must be a list of pairs of cells, such as [(1, 2), (6, 7)], not {walls!r}") from None
    result = [(min(pair), max(pair)) for pair in pairs]
    for a, b in result:
        if not (a >= 0 and b < rows * cols and (b - a == cols or (b - a == 1 and b % cols))):
            raise ModelError(f"the wall {a}-{b} is not between neighbouring cells of a {rows} x {cols} map")
    return result


def _build_hints(
    rows: int,
    cols: int,
    stand_cells: list[int],
    destination_cells: list[int],
    walls: list[tuple[int, int]],
    row_col: bool,
) -> Hints:
    stands = list(dict.fromkeys(stand_cells + destination_cells))
    letters = "RGYB" if len(stands) <= 4 else ascii_uppercase
    names = {cell: letters[i] if i < len(letters) else str(cell) for i, cell in enumerate(stands)}
    coordinates = {cell: divmod(cell, cols) for cell in stands}
    if row_col:
        cells = {"row": {row: (row, 0) for row in range(rows)}, "col": {col: (0, col) for col in range(cols)}}
    else:
        cells = {"taxi": {cell: divmod(cell, cols) for cell in range(rows * cols)}}
    return Hints(
        cells=cells,
        walls=[(divmod(a, cols), divmod(b, cols)) for a, b in walls],
        marks={coordinates[cell]: name for cell, name in names.items()},
        tokens={
            "passenger": {cell: coordinates[cell] for cell in stand_cells},
            "destination": {cell: coordinates[cell] for cell in destination_cells},
        },
        arrows=DIRECTIONS,
        labels={
            "passenger": {cell: names[cell] for cell in stand_cells} | {ABOARD: "aboard"},
            "destination": {cell: names[cell] for cell in destination_cells},
        },
    )
