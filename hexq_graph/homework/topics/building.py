"""The topic "regions": a map of rooms with one-way doors, in which both join rules apply and one join is blocked."""

from itertools import permutations
from random import Random

import networkx as nx

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.schema import Problem, Question
from hexq_graph.homework.stored_model import store_model
from hexq_graph.model.cases import Outcome
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_list

_MAP_SIZES = ((3, 4), (4, 4), (4, 5))
# The doors between rooms, by role. Room 0 has no other exit and room 2 no other entry, so both join room 1. Room 3
# stays apart, because stairs lead to it. Difficulty 1 adds room 4, which joins room 3. Difficulty 2 adds room 5,
# which has doors to two regions and so joins neither.
_DOORS = ((0, 1), (1, 2), (1, 3), (3, 4), (5, 1), (5, 3))
_STAIRS = {1: 3, 2: 1, 3: 1, 4: 3}
_START_ROOMS = (0, 5)


def sample_problem(rng: Random, difficulty: int) -> Problem:
    """Sample a floor plan with 4 + `difficulty` rooms."""
    row_count, column_count = _MAP_SIZES[difficulty]
    grid: nx.Graph[Cell] = nx.grid_2d_graph(row_count, column_count)
    position = {cell: index for index, cell in enumerate(sorted(grid))}
    room_pairs = [pair for pair in _DOORS if max(pair) < 4 + difficulty]
    rooms = _sample_rooms(rng, grid, 4 + difficulty, room_pairs)
    doors = [rng.choice(sorted(nx.edge_boundary(grid, rooms[a], rooms[b]))) for a, b in room_pairs]
    moves = {*doors, *(edge for room in rooms for edge in grid.subgraph(room).to_directed().edges)}
    door_sources, door_targets = zip(*doors)
    stairs_cells = [rng.choice([cell for cell in room if cell not in door_sources] or room) for room in rooms]
    landing_cells = [rng.choice([cell for cell in room if cell not in door_targets] or room) for room in rooms]
    stairs = {
        position[stairs_cells[source]]: position[landing_cells[target]]
        for source, target in _STAIRS.items()
        if source < len(rooms)
    }
    starts = sorted(position[rng.choice(rooms[room])] for room in _START_ROOMS if room < len(rooms))
    cells = list(position)

    def step(state: State, action: str) -> Outcome:
        if action == "down":
            if state["cell"] not in stairs:
                return Outcome({}, -1)
            if state["floor"] == 0:
                return Outcome({}, -1, done=True)
            return Outcome({"cell": stairs[state["cell"]], "floor": state["floor"] - 1}, -1)
        cell = cells[state["cell"]]
        neighbour = cell[0] + DIRECTIONS[action][0], cell[1] + DIRECTIONS[action][1]
        return Outcome({"cell": position[neighbour]} if (cell, neighbour) in moves else {}, -1)

    hints = Hints(
        cells={"cell": dict(enumerate(cells))},
        walls=[(a, b) for a, b in grid.edges if (a, b) not in moves and (b, a) not in moves],
        marks={cells[cell]: "S" for cell in starts} | {cells[cell]: "D" for cell in sorted(stairs)},
    )
    actions = [*DIRECTIONS, "down"]
    mdp = MDP({"cell": range(len(cells)), "floor": range(3)}, actions, step, name="Building", hints=hints)
    landings = format_list([f"from cell {a} to cell {b}" for a, b in sorted(stairs.items())])
    paragraphs = [
        "Floors 0, 1 and 2 of a building all have this plan. Level 1 is cell, and its context is floor. "
        f"An episode starts in cell {format_list(starts, conjunction='or')} (S) of any floor. "
        "Every step gives reward −1.",
        "North, south, east and west move by one cell, unless a wall is in the way. An arrow is a one-way door. "
        f"Down does nothing except on stairs (D), which lead to the floor below: {landings}. "
        "On floor 0, taking any stairs ends the episode.",
    ]
    columns, instruction = list(map(str, range(len(cells)))), "Give each a letter, and write it under all its cells."
    questions = [
        Question(
            "components",
            f"Find the strongly connected components (SCCs) of level 1 without its exits. {instruction}",
            ["SCC"],
            columns,
        ),
        Question(
            "regions",
            f"Apply both join rules to find the Markov equivalent regions (MERs). {instruction}",
            ["MER"],
            columns,
        ),
        Question("exits", "Tick every exit of level 1 that remains after the joins.", actions, columns),
    ]
    model = store_model(mdp, {"cell": starts})
    return Problem("regions", "Regions", paragraphs, [], model, ["cell", "floor"], questions)


def has_concept(hierarchy: BaseHierarchy, problem: Problem) -> bool:
    """Return whether both join rules apply, and a cut remains."""
    level = hierarchy.levels[0]
    return len({step.rule for step in level.trace if step.rule}) == 2 and any(pair.is_cut for pair in level.exits)


def _sample_rooms(
    rng: Random, grid: nx.Graph[Cell], room_count: int, room_pairs: list[tuple[int, int]]
) -> list[list[Cell]]:
    """Partition `grid` into connected rooms of at least two cells, such that each of `room_pairs` is adjacent."""
    while True:
        room_by_cell = {cell: room for room, cell in enumerate(rng.sample(sorted(grid), room_count))}
        while frontier := sorted(nx.edge_boundary(grid, room_by_cell)):
            cell, neighbour = rng.choice(frontier)
            room_by_cell[neighbour] = room_by_cell[cell]
        rooms = [sorted(cell for cell in grid if room_by_cell[cell] == room) for room in range(room_count)]
        if min(map(len, rooms)) < 2:
            continue
        adjacent = {frozenset(map(room_by_cell.get, edge)) for edge in grid.edges}
        if assignments := [
            assignment
            for assignment in permutations(range(room_count))
            if all({assignment[a], assignment[b]} in adjacent for a, b in room_pairs)
        ]:
            return [rooms[room] for room in rng.choice(assignments)]
