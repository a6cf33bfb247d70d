"""Action noise for a model that has no `slip` parameter of its own."""

from collections.abc import Hashable

from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.validation import check_probability


def add_slip(mdp: MDP, slip: float) -> MDP:
    """Return a model in which, with probability `slip`, another available action replaces the chosen one.

    If `mdp.hints.arrows` lists moves, a move is replaced with a perpendicular move, and other actions are exact.
    Otherwise every other action is a candidate. The replacement is chosen uniformly.

    Examples
    --------
    >>> from hexq_graph.domains import one_way_doors
    >>> outcomes = add_slip(one_way_doors(), 0.2).outcomes({"position": 0, "floor": 0}, "east")
    >>> sorted((outcome.changes.get("position", 0), outcome.probability) for outcome in outcomes)
    [(0, 0.1), (1, 0.8), (6, 0.1)]
    """
    check_probability("slip", slip)
    if not slip:
        return mdp
    candidates = {action: _list_replacements(mdp, action) for action in mdp.actions}

    def step(state: State, action: Hashable) -> list[Outcome]:
        if not (intended := mdp.list_step_outcomes(state, action)):
            return []
        others = [outcomes for other in candidates[action] if (outcomes := mdp.list_step_outcomes(state, other))]
        branches = [(intended, 1 - slip if others else 1), *((outcomes, slip / len(others)) for outcomes in others)]
        return [
            outcome._replace(probability=outcome.probability * weight)
            for outcomes, weight in branches
            for outcome in outcomes
        ]

    exists = None if mdp.states.count == mdp.space.size else mdp.states.__contains__
    return MDP(
        mdp.variables, mdp.actions, step, mdp.starts, exists, discount=mdp.discount, name=mdp.name, hints=mdp.hints
    )


def _list_replacements(mdp: MDP, action: Hashable) -> list[Hashable]:
    arrows = {move: direction for move, direction in mdp.hints.arrows.items() if move in mdp.actions}
    if not arrows:
        return [other for other in mdp.actions if other != action]
    if action not in arrows:
        return []
    down, right = arrows[action]
    return [move for move, (rows, columns) in arrows.items() if rows * down + columns * right == 0 and move != action]
