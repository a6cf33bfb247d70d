"""Layout hints for the diagrams of a model. They do not affect the decomposition."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hexq_graph.utils.formatting import format_state
lazy from hexq_graph.model.state_mapping import StateMapping

type Cell = tuple[int, int]
"""(row, column), counted from the top left."""


@dataclass(frozen=True)
class Hints:
    """Layout hints, all optional.

    Attributes
    ----------
    cells
        For each variable that locates the agent, the (row, column) offset of each value. The agent's cell is the sum
        of the offsets: a position plus the corner of its room, or a row plus a column.
    walls
        Pairs of adjacent cells with a wall between them.
    marks
        Short labels for cells, such as a taxi stand or the goal.
    tokens
        For each variable that locates an object, the cell of each value. At an omitted value, the agent carries it.
    stacks
        Variables to draw as discs, smallest first. Their values are the pegs.
    arrows
        For each action that is a move, its direction as (rows down, columns right).
    labels
        For any variable, a label to show beside each value.
    state_mapping
        Set by `discover_variables`: the original state to show beside each state.

    Examples
    --------
    >>> hints = Hints(cells={"row": {1: (1, 0)}, "col": {2: (0, 2)}})
    >>> hints.get_cell({"row": 1, "col": 2})
    (1, 2)
    """

    cells: Mapping[str, Mapping[Any, Cell]] = field(default_factory=dict)
    walls: Collection[tuple[Cell, Cell]] = ()
    marks: Mapping[Cell, str] = field(default_factory=dict)
    tokens: Mapping[str, Mapping[Any, Cell]] = field(default_factory=dict)
    stacks: Sequence[str] = ()
    arrows: Mapping[Any, Cell] = field(default_factory=dict)
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    state_mapping: StateMapping | None = None

    def get_cell(self, state: Mapping[str, Hashable]) -> Cell | None:
        """Return the agent's cell in a complete or partial state, or None if the hints do not determine it."""
        offsets = [cells.get(state[name]) for name, cells in self.cells.items() if name in state]
        known_offsets = [offset for offset in offsets if offset is not None]
        if not known_offsets or len(known_offsets) < len(offsets):
            return None
        return sum(row for row, _ in known_offsets), sum(column for _, column in known_offsets)

    def describe_original_states(self, state: Mapping[str, Hashable]) -> list[str]:
        """Return a sentence that names the original states of a complete or partial state, if there is a mapping."""
        names = self.state_mapping.format_original_states(state) if self.state_mapping and state else ""
        return [f"In the original model, {format_state(state)} is {names}."] if names else []
