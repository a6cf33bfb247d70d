"""Notebook display of result objects, through the entry point group `hexq_graph.renderers`."""

from collections.abc import Collection
from functools import cache
from typing import Any
lazy from importlib.metadata import entry_points


class Displayable:
    """A result that a notebook shows as a diagram."""

    def _repr_mimebundle_(self, include: Collection[str] | None = None, exclude: Collection[str] | None = None) -> Any:
        return _load_renderer()(self)._repr_mimebundle_(include, exclude)


@cache
def _load_renderer() -> Any:
    return entry_points(group="hexq_graph.renderers")["default"].load()
