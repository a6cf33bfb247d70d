"""Evaluate a function on every state without listing the states, by branching only on the variables it reads."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from hexq_graph.model.space import Space


class RecordingState(Mapping[str, Any]):
    """A read-only state that records in `condition` each variable that is read.

    A variable that is not yet in `condition` takes its first value.
    """

    __slots__ = ("condition", "variables")

    def __init__(self, variables: Mapping[str, tuple[Hashable, ...]], condition: dict[str, Any]) -> None:
        self.variables = variables
        self.condition = condition

    def __getitem__(self, name: str) -> Any:
        condition = self.condition
        if name not in condition:
            condition[name] = self.variables[name][0]
        return condition[name]

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return repr(self.copy())  # the text depends on every variable, so it must record all of them

    def __or__(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **changes}

    def copy(self) -> dict[str, Any]:
        """Return the state as a dict, which reads every variable."""
        return dict(self)


def enumerate_read_paths[T](
    function: Callable[[RecordingState], T], space: Space, fixed_values: Mapping[str, Any]
) -> Iterator[tuple[dict[str, Any], T]]:
    """Partition the states that match `fixed_values` by what `function` reads. Yield each condition and result.

    >>> space = Space({"x": [0, 1], "y": [0, 1]}, ["go"])
    >>> list(enumerate_read_paths(lambda state: state["x"] and state["y"], space, {}))
    [({'x': 0}, 0), ({'x': 1, 'y': 0}, 0), ({'x': 1, 'y': 1}, 1)]
    """
    condition = dict(fixed_values)
    state = RecordingState(space.variables, condition)
    while True:
        result = function(state)
        yield condition.copy(), result
        while True:  # depth-first search: backtrack to the most recently read variable that has another value
            if len(condition) == len(fixed_values):
                return
            name, value = condition.popitem()
            values, next_code = space.variables[name], space.codes[name][value] + 1
            if next_code < len(values):
                condition[name] = values[next_code]
                break
