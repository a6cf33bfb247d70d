"""Read and write the state of a MiniGrid environment as variables for the agent and for each object."""

import sys
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.space import Space
from hexq_graph.utils.exceptions import ModelError

type Values = tuple[Any, ...]
"""The value of each variable, in the order of `MiniGridLayout.names`."""

DIRECTIONS = ("east", "south", "west", "north")  # indexed by `agent_dir`
CARRIED, HIDDEN = "carried", "hidden"
DOOR_STATES = ("locked", "closed", "open")
_MARKS = {"goal": "G", "lava": "lava", "door": "door"}


def is_minigrid_env(env: object) -> bool:
    """Return whether `env` is a MiniGrid environment, without importing MiniGrid."""
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(getattr(env, "unwrapped", None), module.MiniGridEnv)


class MiniGridLayout:
    """The variables of the layout that a MiniGrid environment has after a reset. The next reset invalidates it.

    ``position`` is the agent's (row, column) and ``direction`` a compass point. A door is "locked", "closed" or
    "open". A key, ball or box is at a (row, column), "carried" or "hidden": inside a box, or an opened box itself.

    Parameters
    ----------
    env
        The environment, which may be wrapped.

    Attributes
    ----------
    names : tuple of str
        The variables. An object is named by its type, and also by its colour if several have that type.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("minigrid:MiniGrid-DoorKey-5x5-v0")
    >>> _ = env.reset(seed=0)
    >>> MiniGridLayout(env).get_state()
    {'direction': 'west', 'position': (3, 1), 'key': (2, 1), 'door': 'locked'}
    """

    def __init__(self, env: Any) -> None:
        if not is_minigrid_env(env) or env.unwrapped.agent_pos is None:
            raise ModelError(f"env must be a MiniGrid environment that has been reset, not {env!r}")
        self._env = env = env.unwrapped
        objects = [each for each in (*env.grid.grid, env.carrying) if each is not None]
        for each in objects:  # the loop also visits the appended contents of boxes
            if each.contains is not None:
                objects.append(each.contains)
        self._portables = [each for each in objects if each.can_pickup()]
        self._doors = [each for each in objects if each.type == "door"]
        self._static_cells = [None if each in self._portables else each for each in env.grid.grid]
        self.names = ("direction", "position", *_name_objects([*self._portables, *self._doors]))
        self._locations: Values = ()
        self._located_cells: list[Any] = []  # the cells and the carried object from which `_locations` was computed

    def get_state(self) -> dict[str, Any]:
        """Return the environment's current state, for `Hierarchy.action` or `Hierarchy.value`."""
        return dict(zip(self.names, self.get_values()))

    def get_values(self) -> Values:
        """Return the current value of each variable."""
        env = self._env
        if (cells := [*env.grid.grid, env.carrying]) != self._located_cells:
            self._locations, self._located_cells = tuple(map(self._locate_object, self._portables)), cells
            if self._build_cells(self._locations) != cells:
                raise ModelError("a step creates an object, or changes a cell that is not a key, ball, box or door")
        col, row = env.agent_pos
        doors = ["open" if door.is_open else "locked" if door.is_locked else "closed" for door in self._doors]
        return DIRECTIONS[env.agent_dir], (int(row), int(col)), *self._locations, *doors

    def set_values(self, values: Values) -> None:
        """Put the environment in the state `values`. It must be unchanged since the last `get_values`."""
        env, locations = self._env, values[2 : 2 + len(self._portables)]
        env.agent_dir, env.agent_pos = DIRECTIONS.index(values[0]), values[1][::-1]
        if locations != self._locations:
            self._locations, self._located_cells = locations, self._build_cells(locations)
            *env.grid.grid, env.carrying = self._located_cells
            for portable, location in zip(self._portables, locations):
                portable.cur_pos = np.array(location[::-1] if isinstance(location, tuple) else (-1, -1))
        for door, value in zip(self._doors, values[2 + len(locations) :]):
            door.is_open, door.is_locked = value == "open", value == "locked"

    def count_objects(self) -> tuple[int, int, int]:
        """Return the number of cells without a fixed object, of doors, and of portable objects."""
        return self._static_cells.count(None), len(self._doors), len(self._portables)

    def build_hints(self, space: Space) -> Hints:
        """Return the hints that draw the grid, for the values in `space`."""
        cells = {
            name: {value: value for value in space.variables[name] if isinstance(value, tuple)} for name in self.names
        }
        marks = {
            self._get_cell(index): _MARKS[each.type]
            for index, each in enumerate(self._static_cells)
            if each is not None and each.type in _MARKS
        }
        # A token without a cell is drawn as carried, so an object that can be hidden is listed instead.
        portable_names = self.names[2 : 2 + len(self._portables)]
        tokens = {name: cells[name] for name in portable_names if HIDDEN not in space.variables[name]}
        return Hints(cells={"position": cells["position"]}, marks=marks, tokens=tokens)

    def _get_cell(self, index: int) -> Cell:
        return divmod(index, int(self._env.grid.width))

    def _locate_object(self, portable: Any) -> Hashable:
        if portable is self._env.carrying:
            return CARRIED
        cells = self._env.grid.grid
        return self._get_cell(cells.index(portable)) if portable in cells else HIDDEN

    def _build_cells(self, locations: Values) -> list[Any]:
        """Return the content of each cell, followed by the carried object."""
        cells = [*self._static_cells, None]
        for portable, location in zip(self._portables, locations):
            if location != HIDDEN:
                cells[-1 if location == CARRIED else location[0] * self._env.grid.width + location[1]] = portable
        return cells


def _name_objects(objects: list[Any]) -> list[str]:
    type_counts = Counter(each.type for each in objects)
    names = [each.type if type_counts[each.type] == 1 else f"{each.color}_{each.type}" for each in objects]
    return [
        name if names.count(name) == 1 else f"{name}{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]
