"""Resolve a user's argument to a level, a prefix or a level state."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.model.space import State
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.formatting import format_list, format_state_compact
from hexq_graph.utils.validation import check_choice
lazy from hexq_graph.hierarchy.base import BaseHierarchy
lazy from hexq_graph.hierarchy.level import Level


def find_level(hierarchy: BaseHierarchy, number: int | None, query: object = None) -> Level:
    """Return level `number`. If it is None, return the level of the highest variable in `query`, or level 1."""
    levels = hierarchy.levels
    if number is not None:
        check_choice("level", number, range(1, len(levels) + 1))
        return levels[int(number) - 1]
    columns = set(map(hierarchy.mdp.space.get_column, query)) if isinstance(query, Mapping) else set()
    return next((level for level in reversed(levels) if columns & set(level.solution.projection.columns)), levels[0])


def find_prefix(level: Level, query: Any) -> dict[str, Any]:
    """Return the prefix of an existing state. `query` is a mapping, or the prefix's values, bottom first."""
    if not isinstance(query, Mapping):
        values = [query] if len(level.prefix) == 1 else query
        if not isinstance(values, tuple | list) or len(values) != len(level.prefix):
            names = format_list(level.prefix)
            raise ModelError(f"level {level.number} needs a value for each of {names}, not {query!r}")
        query = dict(zip(level.prefix, values))
    codes, conditions = level.encode_prefix(query), level.mdp.states.conditions
    if not ((conditions == codes) | (conditions == ANY) | [code == ANY for code in codes]).all(axis=1).any():
        raise ModelError(f"no state exists with {format_state_compact(query)}")
    state = level.mdp.space.decode_state(codes)
    return {name: state[name] for name in level.prefix}


def find_state(level: Level, query: Any) -> Hashable:
    """Return a level state. `query` is that state, a prefix, or the level's own values if they are unambiguous."""
    if not isinstance(query, Mapping):
        try:
            return level.states[level.find_state_index(query)]
        except ModelError, TypeError:
            values = query if len(level.variables) > 1 and isinstance(query, tuple | list) else [query]
            if values is query and len(values) != len(level.variables):
                raise make_invalid_choice_error(f"state of level {level.number}", query, level.states) from None
            query = dict(zip(level.variables, values))
    if all(name in query for name in level.prefix) or not all(name in query for name in level.variables):
        return level.locate(find_prefix(level, query))
    return _find_state_by_values(level, query)


def _find_state_by_values(level: Level, values: State) -> Hashable:
    """Return the only level state in which the level's own variables have these `values`."""
    space, projection = level.mdp.space, level.solution.projection
    codes = {name: space.encode_value(name, value) for name, value in values.items()}
    encoded_value = level.solution.codec.encode_value([codes.get(name, ANY) for name in space.names])
    indices: list[int] = np.flatnonzero(projection.state_key % projection.value_count == encoded_value)[:2].tolist()
    if not indices:
        raise ModelError(f"no state exists with {format_state_compact(values)}")
    if len(indices) > 1:
        missing = format_list([name for name in level.prefix if name not in values])
        candidates = " or ".join(format_level_state(level, level.states[index]) for index in indices)
        raise ModelError(f"{format_state_compact(values)} may mean {candidates}: also give {missing}")
    return level.states[indices[0]]
