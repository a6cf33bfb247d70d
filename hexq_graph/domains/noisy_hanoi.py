"""The stochastic Tower of Hanoi of the HEXQ paper."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer, check_limit, check_probability

MAX_DISCS = 40


@record_recipe(n=(1, 8), success=(0.0, 1.0))
def noisy_hanoi(n: int = 4, *, success: float = 0.8, discount: float = 1.0) -> MDP:
    """Move `n` discs to peg 2 with moves that may fail.

    The variables are ``disc1`` (the smallest) to ``disc<n>``, each on peg 0, 1 or 2. There is an action for
    each disc and peg, such as "disc3 to 2". A move is legal if the disc is on another peg, with no smaller
    disc on either. If a legal move fails, the disc goes to the third peg, or stays if a smaller disc is there.
    An illegal move leaves the state unchanged. Every move gives reward -1, and the one that completes peg 2 ends
    the episode. Episodes start in any state.

    Parameters
    ----------
    n
        The number of discs, at most 40.
    success
        The probability that a legal move succeeds.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> noisy_hanoi(3).outcomes({"disc1": 0, "disc2": 0, "disc3": 0}, "disc1 to 2")[0]
    Outcome(changes={'disc1': 2}, reward=-1.0, probability=0.8, done=False)
    """
    n = check_integer("n", n)
    check_probability("success", success)
    check_limit(n, MAX_DISCS, "n (number of discs)", "each disc doubles the number of moves")
    discs = [f"disc{size}" for size in range(1, n + 1)]
    moves = {f"{disc} to {peg}": (disc_index, peg) for disc_index, disc in enumerate(discs) for peg in range(3)}

    def move_disc(state: State, disc: str, peg: int, probability: float) -> Outcome:
        done = peg == 2 and all(state[other] == 2 for other in discs if other != disc)
        return Outcome({disc: peg}, -1, probability, done)

    def step(state: State, action: str) -> Outcome | list[Outcome]:
        disc_index, target = moves[action]
        disc, source = discs[disc_index], state[discs[disc_index]]
        if source == target or any(state[other] in (source, target) for other in discs[:disc_index]):
            return Outcome({}, -1)
        # A legal move has all the smaller discs on the third peg, so only the smallest can move there.
        third_peg = 3 - source - target
        failure = Outcome({}, -1, 1 - success) if disc_index else move_disc(state, disc, third_peg, 1 - success)
        return [move_disc(state, disc, target, success), failure]

    return MDP(
        dict.fromkeys(discs, range(3)),
        moves,
        step,
        discount=discount,
        name=f"Noisy Hanoi {n}",
        hints=Hints(stacks=discs),
    )
