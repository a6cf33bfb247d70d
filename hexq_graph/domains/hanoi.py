"""The Tower of Hanoi: 3**n states, and a hierarchy whose size is linear in n."""

from itertools import permutations

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.cases import Outcome
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_integer, check_limit

MAX_DISCS = 200


@record_recipe(n=(1, 10))
def hanoi(n: int = 4, *, discount: float = 1.0) -> MDP:
    """Move `n` discs to peg 2, never a larger disc onto a smaller one.

    The variables are ``disc1`` (the smallest) to ``disc<n>``, each on peg 0, 1 or 2. The action "0 to 2" moves
    the top disc of peg 0 to peg 2, and likewise for all six. An illegal move leaves the state unchanged. Every move
    gives reward -1, and the one that completes peg 2 ends the episode. Episodes start in any state.

    Parameters
    ----------
    n
        The number of discs, at most 200. Values can be computed for up to 53.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> hanoi(40).states.count, len(hanoi(40).cases)
    (12157665459056928801, 642)
    """
    n = check_integer("n", n)
    check_limit(n, MAX_DISCS, "n (number of discs)", "state values are exact in float64 only for n <= 53")
    discs = [f"disc{size}" for size in range(1, n + 1)]
    moves = {f"{source} to {target}": (source, target) for source, target in permutations(range(3), 2)}

    def step(state: State, action: str) -> Outcome:
        source, target = moves[action]
        top_disc = next((disc for disc in discs if state[disc] in (source, target)), None)
        if top_disc is None or state[top_disc] == target:
            return Outcome({}, -1)
        done = target == 2 and all(state[disc] == 2 for disc in discs if disc != top_disc)
        return Outcome({top_disc: target}, -1, done=done)

    return MDP(
        dict.fromkeys(discs, range(3)), moves, step, discount=discount, name=f"Hanoi {n}", hints=Hints(stacks=discs)
    )
