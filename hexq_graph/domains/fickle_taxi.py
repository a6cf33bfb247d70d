"""Taxi with a passenger who may change the destination, with an extra variable that keeps the model Markov."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.domains.taxi import ABOARD, STANDS, taxi
from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_probability


@record_recipe(change=(0.0, 1.0), slip=(0.0, 1.0))
def fickle_taxi(change: float = 0.3, *, slip: float = 0.0, discount: float = 1.0) -> MDP:
    """The default Taxi, in which the destination may change at the start of the ride.

    The extra variable `mind` starts as "open". On the first move that takes the taxi to another cell with
    the passenger aboard, it becomes "made up", and the destination may change. Gymnasium's fickle Taxi hides this
    variable, so its transition table does not describe its behaviour.

    Any move may be that first one, so every move that is not blocked is an exit of the `taxi` level.

    Parameters
    ----------
    change
        The probability that the destination changes, to one of the other three stands chosen uniformly.
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> fickle_taxi()
    <Fickle Taxi: 1,000 states of (taxi, passenger, destination, mind), 6 actions>
    """
    check_probability("change", change)
    base_mdp = taxi(slip=slip)

    def apply_destination_change(state: State, move: Outcome) -> list[Outcome]:
        if "taxi" not in move.changes or state["passenger"] != ABOARD or state["mind"] != "open":
            return [move]
        probabilities = {stand: 1 - change if stand == state["destination"] else change / 3 for stand in STANDS}
        changes = {**move.changes, "mind": "made up"}
        return [
            Outcome(changes | {"destination": stand}, move.reward, move.probability * probability)
            for stand, probability in probabilities.items()
        ]

    def step(state: State, action: str) -> list[Outcome]:
        moves = base_mdp.list_step_outcomes(state, action)
        return [outcome for move in moves for outcome in apply_destination_change(state, move)]

    return MDP(
        {**base_mdp.variables, "mind": ["open", "made up"]},
        base_mdp.actions,
        step,
        start={"passenger": STANDS, "mind": ["open"]},
        discount=discount,
        name="Fickle Taxi",
        hints=base_mdp.hints,
    )
