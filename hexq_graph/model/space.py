"""Named variables and actions, and their integer codes."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from functools import cached_property
from itertools import islice
from typing import Any

from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.formatting import format_state, format_value
from hexq_graph.utils.validation import check_limit

type State = Mapping[str, Any]
"""Values by variable name."""

MAX_VALUES = 5_000_000


class Space:
    """The variables and actions of a model. A value's code is its index in the declared order.

    >>> space = Space({"cell": range(4), "light": ["off", "on"]}, ["go"])
    >>> space.shape, space.encode_state({"cell": 2, "light": "on"}), space.decode_state([2, -1])
    ((4, 2), [2, 1], {'cell': 2})
    """

    def __init__(self, variables: Mapping[str, Iterable[Hashable]], actions: Iterable[Hashable]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise ModelError("variables must map at least one name to its values, as in {'cell': range(4)}")
        for name in variables:
            if not isinstance(name, str):
                raise ModelError(f"a variable's name must be a string, not {name!r}")
        self.variables = {name: _check_values(values, f"the values of {name!r}") for name, values in variables.items()}
        self.actions = _check_values(actions, "the actions")
        self.action_codes = _assign_codes(self.actions)
        self.names = tuple(self.variables)
        self.shape = tuple(map(len, self.variables.values()))
        self.size = math.prod(self.shape)

    @cached_property
    def codes(self) -> dict[str, dict[Hashable, int]]:
        """Per variable, the code of each value."""
        return {name: _assign_codes(values) for name, values in self.variables.items()}

    def get_column(self, name: str) -> int:
        """Return a variable's index in the declared order."""
        if name not in self.names:
            raise make_invalid_choice_error("variable", name, self.names)
        return self.names.index(name)

    def encode_value(self, name: str, value: Hashable) -> int:
        """Return the code of one value of a variable."""
        try:
            return self.codes[name][value]
        except KeyError, TypeError:
            self.get_column(name)
            raise make_invalid_choice_error(f"{name} value", value, self.variables[name]) from None

    def encode_action(self, action: Hashable) -> int:
        """Return the code of an action."""
        try:
            return self.action_codes[action]
        except KeyError, TypeError:
            raise make_invalid_choice_error("action", action, self.actions) from None

    def encode_state(self, state: State) -> list[int]:
        """Return the codes of a complete state, in declared order."""
        if not isinstance(state, Mapping):
            raise ModelError(f"a state is a mapping with the keys {', '.join(self.names)}, not {state!r}")
        codes = {name: self.encode_value(name, value) for name, value in state.items()}
        if len(codes) < len(self.names):
            missing = ", ".join(name for name in self.names if name not in codes)
            raise ModelError(f"the state ({format_state(state)}) gives no value for {missing}")
        return [codes[name] for name in self.names]

    def decode_state(self, codes: Iterable[int]) -> dict[str, Any]:
        """Return the state with these codes. A variable with a negative code is omitted."""
        variable_codes = zip(self.variables.items(), codes)
        return {name: values[code] for (name, values), code in variable_codes if code >= 0}

    def get_sizes(self, columns: Sequence[int]) -> tuple[int, ...]:
        """Return the number of values of each given variable."""
        return tuple(self.shape[column] for column in columns)


def _assign_codes(values: Sequence[Hashable]) -> dict[Hashable, int]:
    return dict(zip(values, range(len(values))))


def _check_values(values: Iterable[Hashable], description: str) -> tuple[Hashable, ...]:
    """Return `values` as a tuple. Raise `ModelError` unless they are distinct and hashable."""
    if not isinstance(values, Iterable):
        raise ModelError(f"{description} must be a list or a range, not {values!r}")
    if isinstance(values, set | frozenset):  # a set's iteration order depends on the hash seed
        values = sorted(
            values,
            key=lambda value: (0, value, "") if isinstance(value, int | float) else (1, 0, repr(format_value(value))),
        )
    if hasattr(values, "tolist"):
        values = values.tolist()
    sized_values = values if isinstance(values, Sized) else list(islice(values, MAX_VALUES + 1))
    check_limit(len(sized_values), MAX_VALUES, description, "split a large variable into several")
    if not (result := tuple(sized_values)):
        raise ModelError(f"{description} are empty")
    try:
        has_duplicate = not isinstance(values, range) and len(set(result)) < len(result)
    except TypeError as error:
        raise ModelError(f"{description} must be hashable: {error}") from None
    if has_duplicate:
        codes = _assign_codes(result)
        duplicate = next(value for code, value in enumerate(result) if codes[value] != code)
        raise ModelError(f"{description} list {duplicate!r} twice")
    return result
