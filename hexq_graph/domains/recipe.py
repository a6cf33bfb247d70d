"""The function and the arguments that built a model, so that it can be built again with other arguments."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from typing import Any

from hexq_graph.model.mdp import MDP

type Range = tuple[float, float]


@dataclass(frozen=True)
class Recipe:
    """The call that built a model.

    Attributes
    ----------
    function
        The function.
    arguments
        The value of each parameter, defaults included. `discount` is omitted, because `MDP.discount` holds it.
    ranges
        The range of a slider for each numeric parameter. Two `int` bounds denote an integer parameter.

    Examples
    --------
    >>> from hexq_graph.domains import noisy_hanoi
    >>> recipe = get_recipe(noisy_hanoi(3))
    >>> recipe.function.__name__, recipe.arguments
    ('noisy_hanoi', {'n': 3, 'success': 0.8})
    """

    function: Callable[..., MDP]
    arguments: Mapping[str, Any]
    ranges: Mapping[str, Range]


def get_recipe(mdp: MDP) -> Recipe | None:
    """Return the call that built `mdp`, or None if its function is not decorated with `record_recipe`."""
    return vars(mdp).get("recipe")


def record_recipe[**P](**ranges: Range) -> Callable[[Callable[P, MDP]], Callable[P, MDP]]:
    """Return a decorator that attaches a `Recipe` with `ranges` to each model that the function returns."""

    def wrap_domain(function: Callable[P, MDP]) -> Callable[P, MDP]:
        @wraps(function)
        def build_model(*args: P.args, **kwargs: P.kwargs) -> MDP:
            call = signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            for name, value in call.arguments.items():
                # An iterator can be read only once, and the caller may later change a list.
                call.arguments[name] = list(value) if isinstance(value, Iterator) else copy(value)
            mdp = function(*call.args, **call.kwargs)
            arguments = {name: value for name, value in call.arguments.items() if name != "discount"}
            vars(mdp)["recipe"] = Recipe(build_model, arguments, ranges)
            return mdp

        return build_model

    return wrap_domain
