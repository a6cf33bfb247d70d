"""Recognise a model whose states are the cells of a grid, and find its rooms.

A cell is the complex number `row + column * 1j`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array, csgraph

from hexq_graph.discovery.factored_mdp import FlatModel
from hexq_graph.discovery.node_graph import NodeGraph, label_components
from hexq_graph.maps.rooms import find_rooms
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.utils.arrays import BoolArray, IntArray, factorize_keys, indices_to_mask

type CellArray = NDArray[np.complex128]

_MAX_AREA = 4_000_000
_NORTH, _SOUTH, _EAST, _WEST = DIRECTIONS.values()
_DIRECTIONS_BY_NAME = DIRECTIONS | dict(
    zip(["up", "down", "right", "left", *"nsew", *"udrl"], 3 * [*DIRECTIONS.values()])
)
_OPPOSITE_PAIRINGS = [(_NORTH, _SOUTH, _EAST, _WEST), (_NORTH, _EAST, _SOUTH, _WEST), (_NORTH, _EAST, _WEST, _SOUTH)]


@dataclass(frozen=True, eq=False)
class GridEmbedding:
    """A distinct cell for each state.

    Attributes
    ----------
    cells
        Per state, its cell.
    is_floor
        Per state, whether a move leads to it. A dummy state for a wall or for termination is not floor.
    terminal_steps
        The two cells of each move that ends the episode outside the floor, as two rows.
    hints
        The walls, marks and arrows.
    """

    cells: CellArray
    is_floor: BoolArray
    terminal_steps: CellArray
    hints: Hints

    def label_rooms(self, graph: NodeGraph) -> tuple[IntArray, int] | None:
        """Return each state's room, rooms before passages, and the number of rooms; or None if there is at most one."""
        cells, source, target = self.cells, graph.source, graph.target
        points, scale = np.append(cells[self.is_floor], self.terminal_steps[1]), 1
        if self.hints.walls:  # at twice the scale, a wall between two cells is a cell itself
            is_step = self.is_floor[source] & (abs(cells[source] - cells[target]) == 1)
            sides = [(cells[source] + cells[target])[is_step], self.terminal_steps.sum(axis=0)]
            points, scale = np.concatenate([2 * points, *sides]), 2
        origin = _get_top_left(points)
        rows, columns = _to_indices(points - origin)
        if (rows.max() + 1) * (columns.max() + 1) > _MAX_AREA:
            return None
        floor = np.zeros((rows.max() + 1, columns.max() + 1), dtype=bool)
        floor[rows, columns] = True
        if scale == 2:
            floor[1::2, 1::2] = floor[:-1:2, 1::2] & floor[2::2, 1::2] & floor[1::2, :-1:2] & floor[1::2, 2::2]
        partition = find_rooms(floor)
        if partition.room_count < 2:
            return None
        room = np.full(len(cells), len(partition.room_labels))
        room[self.is_floor] = partition.room[_to_indices(scale * cells[self.is_floor] - origin)]
        component = graph.label_components((room[source] == room[target]) & self.is_floor[source])
        return factorize_keys(room * len(room) + component)[1], partition.room_count

    def build_hints(self, names: Sequence[str], columns: Sequence[IntArray]) -> Hints:
        """Return hints in which a state's cell is the sum of one offset per variable, or none if no offsets fit."""
        remainder, cells = self.cells, {}
        for level, (name, column) in enumerate(zip(names[:-1], columns)):
            block = np.unique(columns[level + 1 :], axis=1, return_inverse=True)[1] + column.max() + 1
            solution = _solve_differences(block, column, remainder, int(block.max()) + 1)
            if solution is None:
                return Hints(arrows=self.hints.arrows)
            potential, group = solution[0][: column.max() + 1], solution[1][: column.max() + 1]
            minimum = np.full((group.max() + 1, 2), np.inf)
            np.minimum.at(minimum, group, np.column_stack([potential.real, potential.imag]))
            offsets = potential - (minimum @ [1, 1j])[group]
            cells[name], remainder = dict(enumerate(_to_cells(offsets))), remainder - offsets[column]
        cells[names[-1]] = dict(sorted(zip(columns[-1].tolist(), _to_cells(remainder))))
        return replace(self.hints, cells=cells)


def embed_states(model: FlatModel, graph: NodeGraph) -> GridEmbedding | None:
    """Take the cells from the model's hints, or infer them from four actions that move as on a grid."""
    hints, is_floor = model.original.hints, indices_to_mask(graph.target, graph.node_count)
    cells, arrows = _get_hinted_cells(model), dict(hints.arrows)
    is_inferred = cells is None
    if cells is None:
        solutions = ((arrows, _infer_cells(model, graph, arrows)) for arrows in _iter_action_directions(model, graph))
        arrows, cells = next((solution for solution in solutions if solution[1] is not None), ({}, None))
    if cells is None or not is_floor.any():
        return None

    cases = model.cases
    state, direction = cases.conditions[:, 0], _list_directions(model, arrows)[cases.action]
    ends = (cases.sum_per_case(cases.probability * cases.done) >= 0.5) & is_floor[state] & (direction != 0)
    steps = np.array([cells[state[ends]], cells[state[ends]] + direction[ends]])
    steps = steps[:, ~np.isin(steps[1], cells[is_floor])]
    end_cells, marks = np.unique(steps[1]), dict(hints.marks)
    if is_inferred:
        marks = dict.fromkeys(_to_cells(end_cells), "end")
        _assign_isolated_cells(cells, np.flatnonzero(np.diff(graph.adjacency.indptr) == 0), end_cells)

    open_sides = (cells[graph.source] + cells[graph.target])[abs(cells[graph.source] - cells[graph.target]) == 1]
    walls: list[tuple[Cell, Cell]] = []
    for step in (1, 1j):
        first = cells[is_floor]
        first = first[np.isin(first + step, first) & ~np.isin(2 * first + step, open_sides)]
        walls += zip(_to_cells(first), _to_cells(first + step))
    return GridEmbedding(cells, is_floor, steps, Hints(walls=walls, marks=marks, arrows=arrows))


def _get_hinted_cells(model: FlatModel) -> CellArray | None:
    """Return the cells that the original hints give, if each state has its own."""
    mdp, cells = model.original, np.zeros(model.state_count, dtype=complex)
    for name, offsets in mdp.hints.cells.items():
        table = np.array([complex(*offsets.get(value, (np.nan, 0))) for value in mdp.variables[name]])
        cells += table[model.original_codes[:, mdp.space.get_column(name)]]
    return cells if np.isfinite(cells).all() and len(np.unique(cells)) == len(cells) else None


def _iter_action_directions(model: FlatModel, graph: NodeGraph) -> Iterator[dict[Any, Cell]]:
    """If four actions change the state, yield their directions: by hints, by name, then by each way to pair them."""
    mdp = model.original
    actions = [
        mdp.actions[code] for code in np.unique(model.cases.action[model.cases.outcome_case[graph.move_outcome]])
    ]
    if len(actions) == len(DIRECTIONS):
        named = [
            mdp.hints.arrows.get(action) or _DIRECTIONS_BY_NAME.get(str(action).lower(), (0, 0)) for action in actions
        ]
        for directions in (named, *_OPPOSITE_PAIRINGS):
            if set(directions) == set(DIRECTIONS.values()):
                yield dict(zip(actions, directions))


def _infer_cells(model: FlatModel, graph: NodeGraph, arrows: dict[Any, Cell]) -> CellArray | None:
    """Return cells on which each edge is a unit step, or None. Slips to both sides cancel in an edge's direction."""
    cases, total = model.cases, np.zeros(len(graph.source), dtype=complex)
    direction = _list_directions(model, arrows)[cases.action[cases.outcome_case[graph.move_outcome]]]
    np.add.at(total, graph.move_edge, cases.probability[graph.move_outcome] * direction)
    step = np.where(abs(total.real) > abs(total.imag), np.sign(total.real), 1j * np.sign(total.imag))
    if (solution := _solve_differences(graph.source, graph.target, step, graph.node_count)) is None:
        return None
    cells, component = solution
    is_connected = np.diff(graph.adjacency.indptr) > 0
    if np.ptp(component[is_connected]) or len(np.unique(cells[is_connected])) < is_connected.sum():
        return None
    return np.where(is_connected, cells - _get_top_left(cells[is_connected]), 0)


def _assign_isolated_cells(cells: CellArray, isolated: IntArray, end_cells: CellArray) -> None:
    """Put a single isolated state on a single terminal cell, and otherwise all of them in rows below the map."""
    if len(isolated) == len(end_cells) == 1:
        cells[isolated] = end_cells
    else:
        row, column = np.divmod(np.arange(len(isolated)), cells.imag.max() + 1)
        cells[isolated] = cells.real.max() + 3 + row + 1j * column


def _solve_differences(
    source: IntArray, target: IntArray, difference: CellArray, node_count: int
) -> tuple[CellArray, IntArray] | None:
    """Solve `x[target] - x[source] == difference`. Return x and each node's component, or None if it is unsolvable."""
    component = label_components(source, target, node_count)
    roots = np.unique(component, return_index=True)[1]
    tail = np.concatenate([source, target, np.full(len(roots), node_count)])  # an extra node joins the components
    head = np.concatenate([target, source, roots])
    matrix = coo_array((np.ones(len(tail)), (tail, head)), (node_count + 1,) * 2).tocsr()
    parent = csgraph.breadth_first_order(matrix, node_count)[1]
    is_tree_edge, solution = parent[head] == tail, np.zeros(node_count + 1, dtype=complex)
    solution[head[is_tree_edge]] = np.concatenate([difference, -difference, np.zeros(len(roots))])[is_tree_edge]
    parent[node_count] = node_count
    while (parent != node_count).any():  # sum along each path to the root by pointer doubling
        solution, parent = solution + solution[parent], parent[parent]
    return (solution[:-1], component) if (solution[target] - solution[source] == difference).all() else None


def _list_directions(model: FlatModel, arrows: dict[Any, Cell]) -> CellArray:
    return np.array([complex(*arrows.get(action, (0, 0))) for action in model.original.actions])


def _get_top_left(cells: CellArray) -> complex:
    return complex(cells.real.min(), cells.imag.min())


def _to_indices(cells: CellArray) -> tuple[IntArray, IntArray]:
    return cells.real.astype(np.intp), cells.imag.astype(np.intp)


def _to_cells(cells: CellArray) -> list[Cell]:
    return list(zip(*(axis.tolist() for axis in _to_indices(cells))))
