"""A gridworld with a key and a door. The door may be locked, so it splits a level into two regions."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State

ROWS, COLS, WEST_COLS = 4, 7, 4
HOOKS, DOOR_CELL, GOAL, HELD = (0, 3, 21), 10, 27, "held"


@record_recipe()
def key_and_door(*, discount: float = 1.0) -> MDP:
    """Two rooms with a locked door between them::

         0  1  2  3 |  4  5  6      the key starts at 0, 3 or 21
         7  8  9 10 D 11 12 13      D: the door
        14 15 16 17 | 18 19 20
        21 22 23 24 | 25 26 27      27: the goal

    The variables are `position`, `key` (a hook's cell, or "held") and `door` ("locked" or "open"). The actions
    are north, south, east, west, take and unlock. Take works at the key's hook. Unlock works at cell 10 with
    the key, and only an open door can be passed. An action that fails leaves the state unchanged. The
    step onto the goal gives reward +20 and ends the episode; every other step gives -1. Episodes start in the
    west room, with the key on a hook and the door locked.

    Parameters
    ----------
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> key_and_door()
    <Key and door: 216 states of (position, key, door), 6 actions>
    """
    cells = {position: divmod(position, COLS) for position in range(ROWS * COLS) if position != GOAL}
    west_room = [position for position, (_, col) in cells.items() if col < WEST_COLS]

    def step(state: State, action: str) -> Outcome:
        position = state["position"]
        if action == "take":
            return Outcome({"key": HELD} if position in HOOKS and state["key"] == position else {}, -1)
        if action == "unlock":
            return Outcome({"door": "open"} if position == DOOR_CELL and state["key"] == HELD else {}, -1)
        row, col = cells[position][0] + DIRECTIONS[action][0], cells[position][1] + DIRECTIONS[action][1]
        next_position = row * COLS + col
        if not (0 <= row < ROWS and 0 <= col < COLS):
            return Outcome({}, -1)
        changes_room = (position in west_room) != (next_position in west_room)
        if changes_room and not (DOOR_CELL in (position, next_position) and state["door"] == "open"):
            return Outcome({}, -1)
        return Outcome({}, 20, done=True) if next_position == GOAL else Outcome({"position": next_position}, -1)

    hints = Hints(
        cells={"position": cells},
        walls=[((row, WEST_COLS - 1), (row, WEST_COLS)) for row in range(ROWS) if row != cells[DOOR_CELL][0]],
        marks={**{cells[hook]: "hook" for hook in HOOKS}, cells[DOOR_CELL]: "door", divmod(GOAL, COLS): "goal"},
        tokens={"key": {hook: cells[hook] for hook in HOOKS}},
        arrows=DIRECTIONS,
    )
    variables = {"position": cells, "key": [*HOOKS, HELD], "door": ["locked", "open"]}
    start = {"position": west_room, "key": HOOKS, "door": ["locked"]}
    return MDP(
        variables, [*DIRECTIONS, "take", "unlock"], step, start, discount=discount, name="Key and door", hints=hints
    )
