"""Find, snapshot and restore the mutable data that a function can reach, other than its arguments."""

import gc
import operator
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

type Location = tuple[Any, str | None]  # (owner, name) of a variable, or (container, None)

MAX_ITEM_COUNT = 100_000
_MISSING = object()
_CONTAINER_TYPES = (dict, list, set, deque, bytearray)
_GENERATOR_TYPES = (random.Random, np.random.Generator, np.random.RandomState)
_WRAPPER_TYPES = (tuple, partial, MethodType, staticmethod, classmethod, property)


class HiddenState:
    """The globals, closure variables, defaults, attributes, containers and random generators that a function can reach.

    The search is breadth-first and stops at `MAX_ITEM_COUNT` items. It does not enter libraries, whose
    internal state is not safe to restore.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._package = str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]
        self._locations: list[Location] = []
        self._generators: list[Any] = []
        self._items: list[Any] = [function]
        visited_ids = set()
        for item in self._items:  # the list grows during the loop
            if id(item) not in visited_ids and type(item) not in (int, float, str):
                visited_ids.add(id(item))
                self._visit_item(item)
        self.initial_snapshot = self.take_snapshot()
        self._random_state = get_random_state(self._generators)

    def poll_random_generators(self) -> bool:
        """Return whether a global or reachable random generator has advanced since the previous poll."""
        previous_state, self._random_state = self._random_state, get_random_state(self._generators)
        return self._random_state != previous_state

    @contextmanager
    def restore_on_error(self) -> Iterator[None]:
        """Restore `initial_snapshot` if the block raises, so that a second attempt fails in the same way."""
        try:
            yield
        except Exception:
            self.restore_snapshot(self.initial_snapshot)
            raise

    def take_snapshot(self) -> list[list[Any]]:
        """Return a shallow copy of the contents of every location."""
        return [_read_location(*location) for location in self._locations]

    def restore_snapshot(self, snapshot: list[list[Any]]) -> bool:
        """Write `snapshot` back in place, and return whether any location differed from it."""
        is_modified = False
        for location, saved in zip(self._locations, snapshot, strict=True):
            current = _read_location(*location)
            is_same = operator.eq if type(location[0]) is np.ndarray else operator.is_
            if len(current) != len(saved) or not all(map(is_same, current, saved, strict=True)):
                _write_location(*location, saved)
                is_modified = True
        return is_modified

    def _visit_item(self, item: Any) -> None:
        item_type, remaining_count = type(item), MAX_ITEM_COUNT - len(self._items)
        if item_type is FunctionType and self._is_user_module(item.__globals__.get("__name__")):
            for location in _list_variable_locations(item, self._is_user_module):
                self._add_location(*location)
        elif issubclass(item_type, _GENERATOR_TYPES) and item_type is not random.SystemRandom:
            self._generators.append(item)
        elif issubclass(item_type, type):
            if self._is_user_module(item.__module__):
                self._items += item.__bases__
                for name in vars(item):
                    self._add_location(item, name)
        elif issubclass(item_type, _CONTAINER_TYPES):
            if len(item) <= remaining_count:
                self._add_location(item, None)
        elif item_type is np.ndarray:
            if item.size <= remaining_count and item.flags.writeable and not item.dtype.hasobject:
                self._add_location(item, None)
        elif issubclass(item_type, _WRAPPER_TYPES):
            self._items += gc.get_referents(item)[: max(remaining_count, 0)]
        elif item_type is SimpleNamespace or self._is_user_module(item_type.__module__):
            self._items += [item_type, getattr(item, "__dict__", None)]
            if "__setattr__" not in vars(item_type):  # the slots of a frozen class cannot be restored
                for name in getattr(item_type, "__slots__", ()):
                    self._add_location(item, name)

    def _add_location(self, owner: Any, name: str | None) -> None:
        self._locations.append((owner, name))
        self._items += _read_location(owner, name)

    def _is_user_module(self, module_name: str | None) -> bool:
        package = str(module_name).partition(".")[0]
        return package != "hexq_graph" and (package == self._package or not is_library_module(module_name))


def is_library_module(module_name: str | None) -> bool:
    """Return whether a module belongs to the standard library or to an installed package."""
    package = str(module_name).partition(".")[0]
    path = str(getattr(sys.modules.get(package), "__file__", ""))
    return "site-packages" in path or "dist-packages" in path or package in sys.stdlib_module_names


def read_function_variables(function: FunctionType) -> list[Any]:
    """Return the values of a function's defaults, attributes, closure variables and global variables."""
    return [value for location in _list_variable_locations(function) for value in _read_location(*location)]


def get_random_state(generators: Iterable[Any] = ()) -> list[object]:
    """Return comparable states of `generators` and of the global generators of `random` and `numpy.random`."""
    return [_get_generator_state(generator) for generator in (random, np.random, *generators)]


def _get_generator_state(generator: Any) -> object:
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return pickle.dumps(generator.get_state() if hasattr(generator, "get_state") else generator.bit_generator.state)


def _list_variable_locations(
    function: FunctionType, include_module: Callable[[str], bool] = lambda _: False
) -> list[Location]:
    """List the variables that `function` refers to, also in the modules that `include_module` selects."""
    names = dict.fromkeys(_iterate_names(function.__code__))
    modules = [value for value in map(function.__globals__.get, names) if type(value) is ModuleType]
    namespaces = [function.__globals__, *(vars(module) for module in modules if include_module(module.__name__))]
    return [
        *((function, name) for name in ("__defaults__", "__kwdefaults__", "__dict__")),
        *((cell, "cell_contents") for cell in function.__closure__ or ()),
        *product(namespaces, names),
    ]


def _iterate_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that `code` and its nested functions use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


def _read_location(owner: Any, name: str | None) -> list[Any]:
    if name is None:
        if isinstance(owner, np.ndarray):
            return [owner.tobytes()]
        return [*owner, *owner.values()] if isinstance(owner, dict) else list(owner)
    if isinstance(owner, dict | type):
        return [(owner if isinstance(owner, dict) else vars(owner)).get(name, _MISSING)]
    try:
        return [getattr(owner, name, _MISSING)]
    except ValueError:  # an empty closure cell
        return [_MISSING]


def _write_location(owner: Any, name: str | None, contents: list[Any]) -> None:
    if name is not None and contents[0] is _MISSING:
        (operator.delitem if isinstance(owner, dict) else delattr)(owner, name)
    elif name is not None:
        (operator.setitem if isinstance(owner, dict) else setattr)(owner, name, contents[0])
    elif isinstance(owner, np.ndarray):
        owner[...] = np.frombuffer(contents[0], owner.dtype).reshape(owner.shape)
    elif isinstance(owner, dict):
        owner.clear()
        for key, value in zip(contents, contents[len(contents) // 2 :]):
            owner[key] = value
    else:
        owner.clear()
        (owner.update if isinstance(owner, set) else owner.extend)(contents)
