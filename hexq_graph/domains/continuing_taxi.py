"""A Taxi that never ends: the next passenger appears after each delivery."""

from itertools import product

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.domains.taxi import STANDS, taxi
from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State


@record_recipe(slip=(0.0, 1.0))
def continuing_taxi(*, slip: float = 0.0, discount: float = 0.95) -> MDP:
    """The default Taxi, in which a delivery does not end the episode.

    The delivery gives reward +20, and the taxi stays where it is. The next passenger's stand and destination are
    then drawn uniformly and independently. No step ends the episode, so the model needs a discount below 1.

    Parameters
    ----------
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> continuing_taxi()
    <Continuing Taxi: 500 states of (taxi, passenger, destination), 6 actions, discount 0.95>
    """
    base_mdp = taxi(slip=slip)
    requests = [{"passenger": stand, "destination": destination} for stand, destination in product(STANDS, STANDS)]

    def step(state: State, action: str) -> list[Outcome]:
        outcomes = base_mdp.list_step_outcomes(state, action)
        if outcomes[0].done:
            return [Outcome(request, outcomes[0].reward, 1 / len(requests)) for request in requests]
        return outcomes

    return MDP(
        base_mdp.variables,
        base_mdp.actions,
        step,
        start={"passenger": STANDS},
        discount=discount,
        name="Continuing Taxi",
        hints=base_mdp.hints,
    )
