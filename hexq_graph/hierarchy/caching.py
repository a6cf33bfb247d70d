"""A cache whose entries live as long as the level that they were computed for."""

from collections.abc import Callable
from functools import wraps
from typing import Any

lazy from hexq_graph.hierarchy.level import Level


def cache_per_level[Function: Callable[..., Any]](function: Function) -> Function:
    """Cache `function`, whose arguments are positional and hashable, in the level that is its first argument.

    Unlike `functools.cache`, it does not keep the hierarchy alive. The entries are not pickled.

    >>> import hexq_graph as hq
    >>> list_states = cache_per_level(lambda level: list(level.states))
    >>> level = hq.decompose(hq.domains.taxi()).levels[0]
    >>> list_states(level) is list_states(level)
    True
    """

    @wraps(function)
    def get_result(level: Level, *args: Any) -> Any:
        results, key = level.derived_data, (function, args)
        if key not in results:
            results[key] = function(level, *args)
        return results[key]

    return get_result  # type: ignore[return-value]
