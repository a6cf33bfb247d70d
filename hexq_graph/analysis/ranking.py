"""A report that ranks the orders of a model's variables by storage."""

from dataclasses import dataclass

lazy from tabulate import tabulate

from hexq_graph.discovery.variable_order import RankedOrder, search_orders
from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.labels import format_order
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count

_MAX_EXHAUSTIVE_VARIABLES = 6
_TOP_ROW_COUNT = 9


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Explanation):
    """The orders of a model's variables, ranked by storage.

    Attributes
    ----------
    mdp, flat_storage
        The model, and the size of its flat Q table.
    orders
        By increasing storage, with the orders that exceed a size limit last. A local search omits pruned orders.
    default
        The order by change rate. It is first among orders of equal storage.
    exhaustive
        Whether `orders` contains every order.
    candidate_count
        The number of orders considered, including the pruned ones.
    table_rows
        The (rank, order) rows of the table: the first nine orders, the default and the last.
    notes
        The sentences of `details` that follow the table.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> ranking = hq.rank_orders(hq.domains.taxi())
    >>> len(ranking.orders), ranking.best is ranking.default
    (6, True)
    """

    mdp: MDP
    flat_storage: int
    orders: list[RankedOrder]
    default: RankedOrder
    exhaustive: bool
    candidate_count: int
    table_rows: list[tuple[int, RankedOrder]]
    notes: tuple[str, ...]

    @property
    def best(self) -> RankedOrder:
        """The order with the least storage."""
        return self.orders[0]


def rank_orders(mdp: MDP, *, exhaustive: bool | None = None, discount: float | None = None) -> Ranking:
    """Rank the orders of a model's variables, one variable per level, by the storage of their hierarchies.

    Parameters
    ----------
    mdp
        The model.
    exhaustive
        Whether to evaluate every order. By default, True for up to 6 variables. If False, start from the default
        order and move one variable at a time, by up to 6 levels, while that reduces storage. This local search may
        miss the best order.
    discount
        The discount factor, which affects the exits and sub-MDPs. By default, the model's.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.rank_orders(hq.domains.taxi()).headline
    'Of all 6 orders, the default needs the least storage: 776 E values, against 3,000 flat.'
    """
    if not isinstance(mdp, MDP):
        raise ModelError(f"mdp must be an MDP, not {mdp!r}")
    mdp = mdp.with_discount(discount)
    if exhaustive is None:
        exhaustive = len(mdp.variables) <= _MAX_EXHAUSTIVE_VARIABLES
    orders, default, count = search_orders(mdp, exhaustive)
    best, flat_storage = orders[0], mdp.states.count * len(mdp.actions)

    determiner = "all" if exhaustive and count > 1 else "the"
    scope = f"{determiner} {format_count(count, 'order')}{'' if exhaustive else ' searched'}"
    title, cause = f"Of {scope}, none is within the size limits", ""
    if best.storage is not None:
        label = "the default" if best is default else f"({format_order(best.order, default.order)})"
        title = f"Of {scope}, {label} needs the least storage"
        cause = f"{format_count(best.storage, 'E value')}, against {flat_storage:,} flat"
    notes = []
    if errors := [result.refusal for result in orders if result.refusal]:
        notes.append(f"{format_count(len(errors), 'order')} exceeded a size limit, such as: {errors[0]}.")
    if not exhaustive:
        notes.append("The search moved one variable at a time, so it may have missed a better order.")

    indices = {*range(min(len(orders), _TOP_ROW_COUNT)), orders.index(default), len(orders) - 1}
    rows = [(index + 1, orders[index]) for index in sorted(indices)]
    details = (*_format_table(rows, default).splitlines(), *notes)
    return Ranking(title, cause, details, mdp, flat_storage, orders, default, exhaustive, count, rows, tuple(notes))


def _format_table(rows: list[tuple[int, RankedOrder]], default: RankedOrder) -> str:
    cells = [
        (
            f"{rank:,}.",
            "limit exceeded" if result.storage is None else f"{result.storage:,}",
            format_order(result.order, default.order) + (" (default)" if result is default else ""),
        )
        for rank, result in rows
    ]
    return tabulate(cells, tablefmt="plain", colalign=("right", "right", "left"), disable_numparse=True)
