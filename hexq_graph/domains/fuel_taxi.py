"""Taxi with a fuel variable, which prevents most of the decomposition."""

from dataclasses import replace

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.domains.taxi import STANDS, taxi
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer

STATION_CELL = 17


@record_recipe(tank=(1, 30), slip=(0.0, 1.0))
def fuel_taxi(tank: int = 14, *, slip: float = 0.0, discount: float = 1.0) -> MDP:
    """The default Taxi, in which every move consumes fuel.

    The extra variable `fuel` ranges from 0 to `tank`. Each move, blocked or not, uses one unit; a move with
    an empty tank gives reward -20 and ends the episode. The extra action `refuel` fills the tank with reward -1 at
    the station, cell 17; elsewhere it gives reward -10 and leaves the state unchanged. Episodes start with the
    passenger at any stand, and with at least a third of a tank.

    Fuel has the highest change rate, and every move both changes it and depends on it. Whichever of
    `fuel` and `taxi` is the lower level, the moves are its exits.

    Parameters
    ----------
    tank
        The capacity of the tank.
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> fuel_taxi()
    <Taxi with fuel: 7,500 states of (taxi, fuel, passenger, destination), 7 actions>
    """
    tank = check_integer("tank", tank)
    base_mdp = taxi(slip=slip)

    def step(state: State, action: str) -> Outcome | list[Outcome]:
        if action == "refuel":
            return Outcome({"fuel": tank}, -1) if state["taxi"] == STATION_CELL else Outcome({}, -10)
        if action not in DIRECTIONS:
            return base_mdp.list_step_outcomes(state, action)
        if state["fuel"] == 0:
            return Outcome({}, -20, done=True)
        fuel, moves = state["fuel"] - 1, base_mdp.list_step_outcomes(state, action)
        return [move._replace(changes={**move.changes, "fuel": fuel}) for move in moves]

    return MDP(
        {"taxi": base_mdp.variables["taxi"], "fuel": range(tank + 1), **base_mdp.variables},
        [*base_mdp.actions, "refuel"],
        step,
        start={"passenger": STANDS, "fuel": range(-(-tank // 3), tank + 1)},
        discount=discount,
        name="Taxi with fuel",
        hints=replace(base_mdp.hints, marks={**base_mdp.hints.marks, divmod(STATION_CELL, 5): "F"}),
    )
