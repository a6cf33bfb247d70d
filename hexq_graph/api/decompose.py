"""HEXQ, from a model to its solved hierarchy."""

import numpy as np

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.context_test import select_context_test
from hexq_graph.decomposition.exits import ContextTest
from hexq_graph.decomposition.level_solution import LevelSolution, PrefixCodec
from hexq_graph.decomposition.ordering import Order, compute_change_rates, sort_by_change_rate
from hexq_graph.decomposition.reuse import copy_solutions, find_matches
from hexq_graph.decomposition.structure import iter_level_structures
from hexq_graph.decomposition.sub_mdps import build_shared_problem, solve_sub_mdps
from hexq_graph.model.mdp import MDP
from hexq_graph.solver.positive_cycles import find_positive_cycle
from hexq_graph.solver.problem import Tolerance
from hexq_graph.utils.arrays import indices_to_mask
from hexq_graph.utils.exceptions import ModelError, make_positive_cycle_error
from hexq_graph.utils.formatting import format_nested_pair


def decompose(
    mdp: MDP,
    order: Order | None = None,
    *,
    discount: float | None = None,
    reuse: Hierarchy | None = None,
    compare: ContextTest | None = None,
) -> Hierarchy:
    """Find and solve the HEXQ hierarchy of a model.

    Parameters
    ----------
    mdp
        The model.
    order
        The variables, bottom level first. A tuple of names makes one level of several variables. By default,
        the more often a variable changes, the lower its level, and a large level that would store over 20 times
        the flat table is joined with those above it.
    discount
        The discount factor, in (0, 1]. By default, the model's.
    reuse
        The hierarchy of an earlier version of the model. Its sub-MDPs that did not change are not solved again.
    compare
        The test of whether a pair behaves identically in all its contexts. By default it is exact, or
        statistical for a model that was estimated from samples.

    Returns
    -------
    Hierarchy
        The levels, with their exits, regions and solved sub-MDPs.

    Raises
    ------
    ModelError
        If `order` or `discount` is invalid, or if the discount is 1 and a cycle has positive mean reward.
    LimitError
        If a level is too large, or its values cannot be computed in floating point.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hierarchy = hq.decompose(hq.domains.taxi())
    >>> hierarchy.order, [len(level.exits) for level in hierarchy.levels], hierarchy.storage
    (['taxi', 'passenger', 'destination'], [8, 4, 0], 776)
    >>> hierarchy.value({"taxi": 12, "passenger": 0, "destination": 4})
    7.0
    """
    if not isinstance(mdp, MDP):
        raise ModelError(f"mdp must be an MDP, not {mdp!r}")
    if not (reuse is None or isinstance(reuse, Hierarchy)):
        raise ModelError(f"reuse must be a Hierarchy, not {reuse!r}")
    previous_levels = iter(reuse.policy.levels if reuse else ())
    mdp = mdp.with_discount(discount)
    is_default_order = order is None
    if order is None:
        order = sort_by_change_rate(compute_change_rates(mdp))
    context_test, tolerance = compare or select_context_test(mdp, order), _compute_tolerance(mdp)

    # Each structure holds a level's exits and regions. Its sub-MDPs call the solved sub-MDPs of the level below.
    levels: list[LevelSolution] = []
    for structure in iter_level_structures(mdp, order, context_test, join_oversized=is_default_order):
        below = levels[-1] if levels else None
        codec = PrefixCodec(structure.projection, below.codec if below else None)
        children = below.sub_mdps if below else None
        problem, row_choice = build_shared_problem(structure, children)
        if mdp.discount == 1 and (cycle := find_positive_cycle(problem, tolerance)) is not None:
            raise make_positive_cycle_error(_format_pair(codec, pair) for pair in row_choice[cycle] if pair >= 0)
        previous = next(previous_levels, None)
        matches = find_matches(structure, children, previous) if previous else {}
        is_reused = indices_to_mask(np.fromiter(matches, int), len(structure.target))
        solutions = solve_sub_mdps(structure, problem, row_choice, tolerance, children, is_reused)
        if previous:
            copy_solutions(matches, previous.sub_mdps, solutions)
        levels.append(LevelSolution(solutions, codec, below))
    return Hierarchy(mdp, levels, tolerance)


def _compute_tolerance(mdp: MDP) -> Tolerance:
    probability = mdp.cases.probability
    if mdp.cases.samples is not None:  # pooling deterministic samples can give a probability as small as one sample
        probability = np.append(probability, 1 / (mdp.cases.samples.sum() + 1))
    # With a discount, this is the tolerance of the sub-MDPs that have a target, whose values count steps.
    return Tolerance.from_outcomes(mdp.cases.reward if mdp.discount == 1 else np.ones(1), probability)


def _format_pair(codec: PrefixCodec, pair: int) -> str:
    """Format a pair of an unsolved level, for which no `Pair` exists."""
    level = codec.level
    return format_nested_pair(codec.decode_by_level(level.prefix[pair]), level.mdp.actions[level.action[pair]])
