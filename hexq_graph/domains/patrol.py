"""A guard's patrol that never ends. Whether it is worth walking depends on the discount."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS, build_slip_distribution
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer

SIZE = 5
CHECKPOINTS = (0, 4, 24, 20)
FLOOR_REWARD, FINAL_FLOOR_REWARD = 40, 100


@record_recipe(floors=(1, 20), slip=(0.0, 1.0))
def patrol(floors: int = 6, *, slip: float = 0.0, discount: float = 0.95) -> MDP:
    """Scan the four corners of each floor in clockwise order, floor after floor, forever::

        A . . . B      A = 0, B = 4
        . . . . .
        . . . . .
        . . . . .
        D . . . C      D = 20, C = 24

    The variables are `position` (a cell), `checkpoint` (the cell to scan next) and `floor`. The actions are north,
    south, east, west, scan and wait. A scan works only at `checkpoint`. The scan at D gives reward +40 and takes the
    guard to cell D of the next floor. On the last floor it gives +100, and the next floor is floor 0.
    Waiting gives 0, and every other step gives -1. The patrol starts at D on floor 0, with A as the checkpoint.

    At a discount of 0.9, the start is too far from the reward, and waiting forever is optimal there.

    Parameters
    ----------
    floors
        The number of floors.
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> patrol()
    <Patrol: 600 states of (position, checkpoint, floor), 6 actions, discount 0.95>
    """
    floors = check_integer("floors", floors)
    cells = {position: divmod(position, SIZE) for position in range(SIZE * SIZE)}
    slip_distribution = build_slip_distribution(slip)

    def compute_move(position: int, direction: Cell, probability: float) -> Outcome:
        row, col = cells[position][0] + direction[0], cells[position][1] + direction[1]
        return Outcome({"position": row * SIZE + col} if 0 <= row < SIZE and 0 <= col < SIZE else {}, -1, probability)

    def step(state: State, action: str) -> Outcome | list[Outcome]:
        if action == "wait":
            return Outcome({}, 0)
        position = state["position"]
        if action in DIRECTIONS:
            return [compute_move(position, *move) for move in slip_distribution[action]]
        if position not in CHECKPOINTS or position != state["checkpoint"]:
            return Outcome({}, -1)
        if position != CHECKPOINTS[-1]:
            return Outcome({"checkpoint": CHECKPOINTS[CHECKPOINTS.index(position) + 1]}, -1)
        next_floor = (state["floor"] + 1) % floors
        reward = FLOOR_REWARD if next_floor else FINAL_FLOOR_REWARD
        return Outcome({"checkpoint": CHECKPOINTS[0], "floor": next_floor}, reward)

    names = dict(zip(CHECKPOINTS, "ABCD"))
    hints = Hints(
        cells={"position": cells},
        marks={cells[cell]: name for cell, name in names.items()},
        tokens={"checkpoint": {cell: cells[cell] for cell in CHECKPOINTS}},
        arrows=DIRECTIONS,
        labels={"checkpoint": names},
    )
    variables = {"position": cells, "checkpoint": CHECKPOINTS, "floor": range(floors)}
    start = [{"position": CHECKPOINTS[-1], "checkpoint": CHECKPOINTS[0], "floor": 0}]
    return MDP(variables, [*DIRECTIONS, "scan", "wait"], step, start, discount=discount, name="Patrol", hints=hints)
