"""Assign variables to levels: the more often a variable changes, the lower its level."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit

MAX_LEVEL_VALUES = 2**31

type Order = Sequence[str | Sequence[str]]
"""Variable names, bottom level first. A tuple of names makes one level of several variables."""


def compute_change_rates(mdp: MDP) -> dict[str, float]:
    """Return each variable's exact probability of changing, when state and action are drawn uniformly.

    A step that ends the episode has no next state, so it changes nothing. In a model estimated from samples,
    the draw is among the sampled states and actions.

    >>> from hexq_graph.domains import hanoi
    >>> {name: round(rate * 54) for name, rate in compute_change_rates(hanoi(2)).items()}
    {'disc1': 16, 'disc2': 6}
    """
    space, cases = mdp.space, mdp.cases
    weight = np.where(cases.conditions == ANY, 1, 1 / np.array(space.shape)).prod(axis=1)
    weight /= weight.sum() or 1
    rates = {}
    for column, (name, size) in enumerate(zip(space.names, space.shape)):
        # If a case matches every value of the variable, one of those values already equals the assigned one.
        fraction = np.where(cases.conditions[:, column] == ANY, 1 - 1 / size, 1)
        rates[name] = float(cases.sum_per_case(cases.probability * cases.may_change[:, column]) @ (weight * fraction))
    return rates


def sort_by_change_rate(rates: Mapping[str, float]) -> list[str]:
    """Return the variables by descending rate. Ties, up to rounding, keep the declared order."""
    return sorted(rates, key=lambda name: -float(f"{rates[name]:.9e}"))


def resolve_level_columns(mdp: MDP, order: Order) -> list[tuple[int, ...]]:
    """Return each level's variables as columns of the case table. `order` must list each variable once."""
    space = mdp.space
    if isinstance(order, str) or not isinstance(order, Sequence):
        raise ModelError(f"order must be a list of the variables {', '.join(space.names)}, not {order!r}")
    groups: list[list[Any]] = [list(item) if isinstance(item, tuple | list) else [item] for item in order]
    try:
        levels = [tuple(map(space.get_column, group)) for group in groups]
    except ModelError as error:
        raise ModelError(f"order: {error}") from None
    if () in levels:
        raise ModelError("order has a level with no variables")
    listed_names = [name for group in groups for name in group]
    for name in space.names:
        if listed_names.count(name) != 1:
            problem = "leaves out" if name not in listed_names else "repeats"
            raise ModelError(f"order {problem} {name!r}: it must list each of {', '.join(space.names)} once")
    for columns in levels:
        size = np.prod(space.get_sizes(columns), dtype=float)
        check_limit(size, MAX_LEVEL_VALUES, "values of one level", "give some of its variables a level of their own")
    return levels
