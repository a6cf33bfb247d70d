"""Exhaustive and local search for the variable order with the least storage.

A level's storage depends only on its pairs, exits and regions, so no sub-MDP is solved. Consecutive orders with a
common prefix share their lower levels.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from hexq_graph.decomposition.exits import compare_contexts_exactly
from hexq_graph.decomposition.ordering import compute_change_rates, sort_by_change_rate
from hexq_graph.decomposition.projection import LevelAbstraction, project_level
from hexq_graph.decomposition.structure import find_structure
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import LimitError
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_limit

MAX_ORDERS = math.factorial(8)
_MAX_MOVE_DISTANCE = 6

type _Order = tuple[str, ...]
type _Candidate = tuple[_Order, _PruningBound]


@dataclass(frozen=True)
class RankedOrder:
    """One order of the variables, with its storage.

    Attributes
    ----------
    order
        The variables, bottom level first.
    levels
        The number of E values of each level.
    refusal
        The message of the `LimitError` if the order exceeds a size limit, otherwise None.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> best = hq.rank_orders(hq.domains.taxi()).best
    >>> best.order, best.levels, best.storage
    (['taxi', 'passenger', 'destination'], [600, 160, 16], 776)
    """

    order: list[str]
    levels: list[int]
    refusal: str | None = None

    @property
    def storage(self) -> int | None:
        """The total number of E values, or None if the order exceeds a size limit."""
        return None if self.refusal else sum(self.levels)


class _PruningBound(NamedTuple):
    """Prune a candidate if its lowest `level_count` levels store at least `storage` values."""

    level_count: int = 0
    storage: int = 0


class _CachedLevel(NamedTuple):
    """One evaluated level. `abstraction` is the input of the next level, or the `LimitError` of the projection."""

    variable: str
    storage: int
    abstraction: LevelAbstraction | LimitError


def search_orders(mdp: MDP, exhaustive: bool) -> tuple[list[RankedOrder], RankedOrder, int]:
    """Evaluate every order of the variables if `exhaustive`, and otherwise search locally from the default order.

    Returns
    -------
    orders
        The orders that were not pruned, by increasing storage. The default order is first among equals.
    default
        The item of `orders` that sorts the variables by change rate.
    candidate_count
        The number of orders considered, including the pruned ones.
    """
    evaluator, default = _OrderEvaluator(mdp), tuple(sort_by_change_rate(compute_change_rates(mdp)))
    if exhaustive:
        check_limit(math.factorial(len(default)), MAX_ORDERS, "orders to rank", "pass exhaustive=False to search")
        candidates: Iterable[_Candidate] = [(order, _PruningBound()) for order in permutations(default)]
    else:
        candidates = _iter_local_candidates(evaluator.results, default)
    for order, bound in track_progress(candidates, "ranking", "orders"):
        evaluator.evaluate_order(order, bound)
    return sorted(evaluator.results.values(), key=_get_cost), evaluator.results[default], len(evaluator.visited)


def _iter_local_candidates(results: dict[_Order, RankedOrder], order: _Order) -> Iterator[_Candidate]:
    """Yield the candidates of a hill climb that moves one variable at a time, until no move reduces storage.

    The caller adds each candidate to `results`, unless it is pruned, before requesting the next. A swap of adjacent
    variables is never pruned, so that the ranking includes the nearest alternatives.
    """
    yield order, _PruningBound()
    has_improved = True
    while has_improved:
        has_improved = False
        for low in range(len(order) - 1):
            for high in range(low + 1, min(low + _MAX_MOVE_DISTANCE + 1, len(order))):
                window, current = order[low : high + 1], results[order]
                level_count = 0 if high == low + 1 or current.refusal else high + 2
                for rotated in ((*window[1:], window[0]), (window[-1], *window[:-1])):
                    candidate = order[:low] + rotated + order[high + 1 :]
                    yield candidate, _PruningBound(level_count, sum(current.levels[:level_count]))
                    if _get_cost(results.get(candidate)) < _get_cost(current):
                        order, has_improved = candidate, True
                        break


class _OrderEvaluator:
    """Computes the storage of orders, and caches the levels of the most recent one."""

    def __init__(self, mdp: MDP) -> None:
        self.results: dict[_Order, RankedOrder] = {}
        self.visited: set[_Order] = set()
        self._mdp = mdp
        self._cache: list[_CachedLevel] = []

    def evaluate_order(self, order: _Order, bound: _PruningBound) -> None:
        """Add `order` to `results`, unless it was already visited or `bound` prunes it."""
        if order in self.visited:
            return
        self.visited.add(order)
        abstraction: LevelAbstraction | LimitError = LevelAbstraction.from_primitive_actions(self._mdp)
        level_storages: list[int] = []
        for depth, variable in enumerate(order):
            if isinstance(abstraction, LimitError):
                break
            if depth == len(self._cache) or self._cache[depth].variable != variable:
                self._cache[depth:] = [_evaluate_level(self._mdp, abstraction, variable, order[depth + 1 :])]
            _, storage, abstraction = self._cache[depth]
            level_storages.append(storage)
            if depth < bound.level_count and sum(level_storages) >= bound.storage:
                return
        if isinstance(abstraction, LimitError):
            self.results[order] = RankedOrder(list(order), level_storages[:-1], str(abstraction))
        else:
            self.results[order] = RankedOrder(list(order), level_storages)


def _evaluate_level(mdp: MDP, below: LevelAbstraction, variable: str, context: Sequence[str]) -> _CachedLevel:
    """Find the exits and regions of one level without solving its sub-MDPs."""
    try:
        projection = project_level(mdp, below, (mdp.space.get_column(variable),))
    except LimitError as error:
        return _CachedLevel(variable, 0, error)
    structure = find_structure(projection, [mdp.space.get_column(name) for name in context], compare_contexts_exactly)
    return _CachedLevel(variable, structure.storage, structure.build_abstraction())


def _get_cost(result: RankedOrder | None) -> float:
    return math.inf if result is None or result.storage is None else result.storage
