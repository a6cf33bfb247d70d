"""Grid positions of a level's states, taken from the hints or inferred from the transitions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import permutations
from math import ceil, gcd, sqrt
from typing import NamedTuple

from networkx.utils import UnionFind

from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import Region
from hexq_graph.model.hints import Cell
from hexq_viz.scene.geometry import Box, normalize_vector

DIRECTION_NAMES = {-1j: "up", 1j: "down", 1 + 0j: "right", -1 + 0j: "left"}
_MIN_STATES_FOR_INFERENCE, _MAX_SCANNED_STATES = 12, 300_000
_MAX_STRIP_LENGTH, _MAX_ASPECT_RATIO = 20, 8


class StatePositions(NamedTuple):
    """The cell of each state, as column + row * 1j, and the direction of each action. `cells` may be empty."""

    cells: dict[Hashable, complex]
    action_directions: dict[Hashable, complex]
    is_inferred: bool = False


def compute_state_positions(level: Level, states: Sequence[Hashable]) -> StatePositions:
    """Return the hinted positions if each of `states` has a distinct cell, or else try to infer a grid.

    >>> import hexq_graph as hq
    >>> taxi = hq.domains.taxi()
    >>> level = hq.decompose(hq.MDP(taxi.variables, taxi.actions, taxi.step)).levels[0]
    >>> cells = compute_state_positions(level, level.states).cells
    >>> cells[23] - cells[0]
    (3+4j)
    """
    action_directions = {
        action: normalize_vector(complex(column_step, row_step))
        for action, (row_step, column_step) in level.mdp.hints.arrows.items()
    }
    hinted_cells = {state: cell for state in states if (cell := _get_hinted_cell(level, state)) is not None}
    if level.number == 1 and len(set(hinted_cells.values())) < len(hinted_cells) == len(states):
        hinted_cells = _separate_shapes(level, hinted_cells)
    if len(set(hinted_cells.values())) == len(states):
        if level.below and len(level.below.regions) > 1:
            hinted_cells = _align_cells(hinted_cells)
        rows, columns = (
            _compact_coordinates(coordinates, remove_all_gaps=level.number > 1)
            for coordinates in zip(*hinted_cells.values())
        )
        return StatePositions(
            {state: complex(columns[column], rows[row]) for state, (row, column) in hinted_cells.items()},
            action_directions,
        )
    inferred = _infer_grid(level, states) if level.number == 1 and len(states) >= _MIN_STATES_FOR_INFERENCE else None
    return inferred or StatePositions({}, action_directions)


def wrap_strip(cells: dict[Hashable, complex]) -> dict[Hashable, complex]:
    """Wrap a long, thin grid into bands, as text is wrapped into lines. Return any other grid unchanged.

    >>> wrapped = wrap_strip({column: complex(column) for column in range(40)})
    >>> wrapped[7], wrapped[8], wrapped[39]
    ((7+0j), 1j, (7+4j))
    """
    box = Box.from_points(cells.values())
    size = box.size + 1 + 1j
    length, thickness = max(size.real, size.imag), min(size.real, size.imag)
    if length <= max(_MAX_STRIP_LENGTH, _MAX_ASPECT_RATIO * thickness):
        return cells
    is_horizontal, band_pitch = size.real > size.imag, thickness + (thickness > 1)
    band_length = ceil(sqrt(length * band_pitch * (1.5 if is_horizontal else 1 / 1.5)))
    along, across = (1, 1j) if is_horizontal else (1j, 1)
    band_offset = across * band_pitch - along * band_length
    return {
        state: cell + band_offset * (((cell - box.top_left) / along).real // band_length)
        for state, cell in cells.items()
    }


def _get_hinted_cell(level: Level, state: Hashable) -> Cell | None:
    """Return the hinted cell of `state`. If there are several regions below, add the central cell of its region."""
    cell, below = level.mdp.hints.get_cell(level.get_state_values(state)), level.below
    if cell and below and len(below.regions) > 1 and (region := level.get_region_below(state)):
        inner_cell = _find_central_cell(region)
        return inner_cell and (cell[0] + inner_cell[0], cell[1] + inner_cell[1])
    return cell


def _find_central_cell(region: Region) -> Cell | None:
    """Return the hinted cell of `region` that is nearest to the mean of its cells, or None if it has none."""
    cells = [cell for state in region if (cell := _get_hinted_cell(region.level, state)) is not None]
    mean = sum(complex(*cell) for cell in cells) / max(len(cells), 1)
    return min(cells, key=lambda cell: abs(complex(*cell) - mean), default=None)


@cache_per_level
def _find_shapes(level: Level) -> dict[Hashable, Hashable]:
    """Return the room shape of each value tuple of `level`. Values that exist in one context share a shape."""
    shapes: UnionFind[Hashable] = UnionFind()
    keys: set[Hashable] = set()
    for values in level.mdp.states:
        key = tuple(values[name] for name in level.variables)
        keys.add(key)
        shapes.union(key, frozenset((name, values[name]) for name in level.context))
    return {key: shapes[key] for key in keys}


def _separate_shapes(level: Level, offsets: Mapping[Hashable, Cell]) -> dict[Hashable, Cell]:
    """Lay out side by side the room shapes whose positions have equal `offsets`."""
    mdp = level.mdp
    if not level.context or set(mdp.hints.cells) != set(mdp.variables) or mdp.states.count > _MAX_SCANNED_STATES:
        return dict(offsets)
    shapes = _find_shapes(level)
    groups: defaultdict[Hashable, dict[Hashable, Cell]] = defaultdict(dict)
    for state, offset in offsets.items():
        key = tuple(level.get_state_values(state).values())
        groups[shapes.get(key, key)][state] = offset
    max_width = 1.7 * sqrt(len(offsets) + 3 * len(groups))
    cells, top, left, bottom = {}, 0, 0, 0
    for group in groups.values():
        rows, columns = zip(*group.values())
        if left and left + max(columns) - min(columns) >= max_width:
            top, left = bottom + 2, 0
        for state, (row, column) in group.items():
            cells[state] = top + row - min(rows), left + column - min(columns)
        bottom, left = max(bottom, top + max(rows) - min(rows)), left + max(columns) - min(columns) + 2
    return cells


def _align_cells(cells: Mapping[Hashable, Cell]) -> dict[Hashable, Cell]:
    """Merge nearby rows, and nearby columns, so that unequal rooms line up with their doorways. Cells stay distinct."""
    for tolerance in (2, 1):
        rows, columns = (_merge_coordinates(axis, tolerance) for axis in zip(*cells.values()))
        aligned = {state: (rows[row], columns[column]) for state, (row, column) in cells.items()}
        if len(set(aligned.values())) == len(cells):
            return aligned
    return dict(cells)


def _merge_coordinates(coordinates: Sequence[int], tolerance: int) -> dict[int, int]:
    """Map each coordinate to the least of its group. A group spans at most `tolerance`."""
    merged, first = {}, min(coordinates)
    for coordinate in sorted(set(coordinates)):
        if coordinate - first > tolerance:
            first = coordinate
        merged[coordinate] = first
    return merged


def _compact_coordinates(coordinates: Sequence[int], remove_all_gaps: bool) -> dict[int, int]:
    """Renumber rows or columns: by rank if `remove_all_gaps`, or else divided by their common spacing."""
    step = gcd(*(int(coordinate - coordinates[0]) for coordinate in coordinates)) or 1
    return {
        coordinate: rank if remove_all_gaps else coordinate // step
        for rank, coordinate in enumerate(sorted(set(coordinates)))
    }


def _infer_grid(level: Level, states: Sequence[Hashable]) -> StatePositions | None:
    """Return a grid on which the four actions that change the most states are unit steps, or None if none exists."""
    neighbours: defaultdict[Hashable, list[tuple[Hashable, Hashable, int]]] = defaultdict(list)
    move_counts: Counter[Hashable] = Counter()
    for source, target, data in level.graph.out_edges(states, data=True):
        for action, probability in zip(data["actions"], data["probabilities"]):
            if source != target and probability > 0.5:
                neighbours[source].append((action, target, 1))
                neighbours[target].append((action, source, -1))
                move_counts[action] += 1
    most_frequent = dict(move_counts.most_common(len(DIRECTION_NAMES)))
    actions = [action for action in level.mdp.actions if action in most_frequent]
    for directions in permutations(DIRECTION_NAMES) if len(actions) == len(DIRECTION_NAMES) else ():
        action_directions = dict(zip(actions, directions))
        cells = _propagate_cells(states[0], neighbours, action_directions)
        if len(set(cells.values())) == len(states):
            return StatePositions(cells, action_directions, True)
    return None


def _propagate_cells(
    start: Hashable,
    neighbours: Mapping[Hashable, list[tuple[Hashable, Hashable, int]]],
    action_directions: Mapping[Hashable, complex],
) -> dict[Hashable, complex]:
    """Assign cells by breadth-first search from `start`. Return an empty dict if two paths give different cells."""
    cells, queue = {start: 0j}, [start]
    for state in queue:
        for action, other, sign in neighbours.get(state, ()):
            if action in action_directions:
                if other not in cells:
                    queue.append(other)
                if cells.setdefault(other, cell := cells[state] + sign * action_directions[action]) != cell:
                    return {}
    return cells
