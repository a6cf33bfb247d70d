"""Three strongly connected components that make one region, by both join rules."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer

ROWS, COLS = 2, 6
LOBBY, DOORS, ARRIVAL_CELL, STAIRS, CHUTE = (0, 1, 6, 7), (1, 9), 2, 3, 10


@record_recipe(floors=(1, 20))
def one_way_doors(floors: int = 4, *, discount: float = 1.0) -> MDP:
    """Leave a building whose doors open only eastwards. Every floor has this plan::

        lobby     hall      store
        0   1  >  2   3  |  4   5      3: stairs, one floor down
        6   7  |  8   9  > 10  11     10: chute, three floors down

    The variables are `position` and `floor`, counted from 0. The actions are north, south, east, west and
    down, which works only at the stairs and the chute. Both lead to position 2, and going below floor 0
    ends the episode. Every step gives reward -1. Episodes start in the lobby of any floor.

    Each room is a strongly connected component. The lobby joins the hall because it has *no other exit*, and
    the store joins them because it has *no other entry*. Both rules are needed, because the hall
    has an entry of its own (position 2) and an exit of its own (the stairs).

    Parameters
    ----------
    floors
        The number of floors.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> one_way_doors()
    <One-way doors: 48 states of (position, floor), 5 actions>
    """
    floors = check_integer("floors", floors)
    floors_descended = {STAIRS: 1, CHUTE: 3}

    def step(state: State, action: str) -> Outcome:
        position = state["position"]
        if action == "down":
            if position not in floors_descended:
                return Outcome({}, -1)
            floor = state["floor"] - floors_descended[position]
            return Outcome({"position": ARRIVAL_CELL, "floor": floor}, -1) if floor >= 0 else Outcome({}, -1, done=True)
        row, col = position // COLS + DIRECTIONS[action][0], position % COLS + DIRECTIONS[action][1]
        is_same_room = 0 <= row < ROWS and col // 2 == position % COLS // 2
        is_open = is_same_room or (action == "east" and position in DOORS)
        return Outcome({"position": row * COLS + col} if is_open else {}, -1)

    variables = {"position": range(ROWS * COLS), "floor": range(floors)}
    return MDP(
        variables,
        [*DIRECTIONS, "down"],
        step,
        {"position": LOBBY},
        discount=discount,
        name="One-way doors",
        hints=_build_hints(),
    )


def _build_hints() -> Hints:
    cells = {position: divmod(position, COLS) for position in range(ROWS * COLS)}
    return Hints(
        cells={"position": cells},
        walls=[(cells[3], cells[4]), (cells[7], cells[8])],
        marks={cells[STAIRS]: "stairs", cells[CHUTE]: "chute", **{cells[door]: "→" for door in DOORS}},
        arrows=DIRECTIONS,
    )
