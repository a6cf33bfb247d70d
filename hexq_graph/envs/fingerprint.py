"""Hash the mutable state that is reachable from an object, to detect side effects.

Unlike `model.hidden_state.HiddenState`, a hash cannot restore anything, so it can include the state of library objects.
"""

import hashlib
import io
import pickle
import sys
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from hexq_graph.model.hidden_state import read_function_variables


class _StatePickler(pickle.Pickler):
    """Serialise a function as the variables that it refers to, and an opaque object as its identity."""

    def __init__(self, file: io.BytesIO, opaque_types: tuple[type, ...]) -> None:
        super().__init__(file)
        self._opaque_types = (type, ModuleType, *opaque_types)

    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        if isinstance(value, FunctionType):  # the variables follow as items, so recursive references are memoised
            is_opaque = (value.__module__ or "").partition(".")[0] in ("numpy", *sys.stdlib_module_names)
            return list, (), None, iter([id(value)] if is_opaque else read_function_variables(value))
        if not isinstance(value, self._opaque_types):
            with suppress(TypeError, NotImplementedError, RuntimeError, pickle.PicklingError):
                if not isinstance(reduced := value.__reduce_ex__(4), str):
                    constructor, arguments, *state = reduced
                    iterators = [list(each or ()) for each in state[1:3]]
                    name = getattr(constructor, "__qualname__", "")
                    return list, (), None, iter([name, arguments, state[:1], iterators])
        return list, ([id(value)],)


def compute_fingerprint(value: object, *opaque_types: type) -> bytes:
    """Return a hash of `value` and all that it refers to, except the contents of instances of `opaque_types`.

    Examples
    --------
    >>> calls = []
    >>> def record_call(history=calls):
    ...     history.append(1)
    >>> before = compute_fingerprint(record_call)
    >>> record_call()
    >>> compute_fingerprint(record_call) == before
    False
    """
    buffer = io.BytesIO()
    _StatePickler(buffer, opaque_types).dump(value)
    return hashlib.blake2b(buffer.getbuffer()).digest()
