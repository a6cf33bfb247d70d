"""Partition the floor of a map into rooms and passages.

A room is a connected set of placements of a k x k square on the floor, for the smallest k that gives the most rooms.
Each remaining component of the floor is a passage, or an alcove if it touches one room only. Rooms of equal shape
share their positions, which lets HEXQ represent them by one Markov equivalent region. The gaps between scattered
obstacles also hold squares, so a partition is rejected if its boundaries are long or, on a map with many separate
walls, if it is irregular or its rooms touch without a doorway.
"""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray
lazy from scipy import ndimage

from hexq_graph.model.hints import Cell

type Mask = NDArray[np.bool_]
type Labels = NDArray[np.intp]

SQUARE_SIDES = range(2, 6)
MAX_OBSTACLE_SIDE = 3
MAX_OPEN_FRACTION = 0.6
"""The largest fraction of the rooms' perimeter that may border on other floor instead of a wall."""
MAX_CONTACT_FRACTION, MIN_OBSTACLE_COUNT = 0.2, 5
"""On a map with that many separate walls, the largest fraction of the open perimeter that may touch another room."""
MIN_COVERAGE, MIN_RECTANGULARITY, MAX_ROOM_FRACTION = 0.85, 0.88, 0.8
"""The thresholds of `_is_regular`."""


@dataclass(frozen=True, eq=False)
class RoomPartition:
    """The `room` and `position` of every floor cell. A cell is its room's origin plus its position's offset.

    Attributes
    ----------
    room
        Per cell, the room index, or -1 on a wall. Rooms come first, in reading order, then passages.
    position
        Per cell, the position index, or -1 on a wall. A position is a shape and an offset in it.
    room_origins
        Per room index, the top left corner of the bounding box.
    position_offsets
        Per position index, the (row, column) relative to the room's origin.
    position_labels
        Per position index, a unique name. `B:r2c3` is row 2, column 3 in a room of shape B, `door` is a passage of
        one cell, and `door1:r0c1` is in a larger passage. An unpartitioned map has no shape prefix: `r2c3`.
    room_labels
        Per room index, `shape B` for a room and `doorway` or `passage` for a passage.
    room_count
        The number of rooms, passages excluded.
    note
        Why the map is not partitioned, or None if it is. If it is not, every floor cell has room index 0.
    """

    room: Labels
    position: Labels
    room_origins: tuple[Cell, ...]
    position_offsets: tuple[Cell, ...]
    position_labels: tuple[str, ...]
    room_labels: tuple[str, ...]
    room_count: int
    note: str | None = None


def find_rooms(floor: Mask) -> RoomPartition:
    """Detect the rooms of a map.

    Parameters
    ----------
    floor
        A boolean array of rows x columns: true on every cell that is not a wall, goal cells included.

    Returns
    -------
    RoomPartition

    Examples
    --------
    >>> floor = np.array([[sign == "." for sign in row] for row in ["..#..", "....."]])
    >>> partition = find_rooms(floor)
    >>> partition.room.tolist()
    [[0, 0, -1, 1, 1], [0, 0, 2, 1, 1]]
    >>> partition.position_labels
    ('A:r0c0', 'A:r0c1', 'A:r1c0', 'A:r1c1', 'door')
    """
    floor = np.asarray(floor, dtype=bool)
    if floor.ndim != 2 or not floor.any():
        raise ValueError(f"floor must be a 2-dimensional array with a true element; its shape is {floor.shape}")
    cleared = _remove_obstacles(floor)
    candidates = [_label_rooms(floor, cleared, side) for side in SQUARE_SIDES]
    divided = [rooms for rooms in candidates if rooms.max() > 1]
    accepted = [
        rooms
        for rooms in divided
        if _is_enclosed(rooms, cleared)
        and _has_doorways(rooms, floor)
        and (_is_regular(rooms, cleared) or not _has_scattered_walls(rooms, floor))
    ]
    if accepted:
        rooms = max(accepted, key=np.max)
        return _build_partition(_label_passages(rooms * floor, floor), int(rooms.max()))
    if divided:
        room_count, note = 0, "the map has no rooms: its walls are scattered obstacles that enclose no distinct areas"
    elif 2 * np.count_nonzero(candidates[0]) > np.count_nonzero(floor):
        room_count, note = 1, "the map is a single room: no wall with a doorway divides it"
    else:
        room_count, note = 0, "the map has no rooms to separate: it consists of corridors one cell wide"
    return _build_partition(floor.astype(np.intp), room_count, note)


def _remove_obstacles(floor: Mask) -> Mask:
    """Add to `floor` the small free-standing walls, so that a pillar does not split the room that contains it."""
    walls, _ = ndimage.label(np.pad(~floor, 1, constant_values=True), np.ones((3, 3)))
    areas = np.bincount(walls.ravel())[1:]
    extents = np.array([[axis.stop - axis.start for axis in box] for box in ndimage.find_objects(walls) if box])
    # A 3 x 3 component that is not solid can be the junction of the walls between four small rooms.
    max_side = np.where(areas == extents.prod(axis=1), MAX_OBSTACLE_SIDE, MAX_OBSTACLE_SIDE - 1)
    is_floor = np.concatenate([[True], extents.max(axis=1) <= max_side])
    is_floor[walls[0, 0]] = False
    cleared: Mask = is_floor[walls[1:-1, 1:-1]]
    return cleared


def _label_rooms(floor: Mask, cleared: Mask, side: int) -> Labels:
    """Label from 1, in reading order, the connected placements of a `side` x `side` square on `cleared`."""
    square = np.ones((side, side), dtype=bool)
    placements, _ = ndimage.label(ndimage.binary_erosion(cleared, square))
    rooms = ndimage.grey_dilation(placements, footprint=square, mode="constant")
    # A loop of corridors around an obstacle is no room: a room contains a 2 x 2 square of `floor`.
    is_room = np.isin(rooms, rooms[ndimage.binary_erosion(floor, square[:2, :2])])
    return _renumber_labels((rooms * is_room).astype(np.intp))


def _is_enclosed(rooms: Labels, cleared: Mask) -> bool:
    """Whether walls make up enough of the perimeter of `rooms`."""
    inside, outside = _list_boundary_edges(np.where(cleared, rooms, -1))
    return bool(np.mean(outside[inside > 0] >= 0) <= MAX_OPEN_FRACTION)


def _has_doorways(rooms: Labels, floor: Mask) -> bool:
    """Whether `rooms` meet through passages, as where a wall has a door. Gaps between obstacles touch directly."""
    inside, outside = _list_boundary_edges(np.where(floor, rooms, -1))
    is_contact = outside[(inside > 0) & (outside >= 0)] > 0
    return bool(
        is_contact.sum() <= MAX_CONTACT_FRACTION * len(is_contact) or ndimage.label(~floor)[1] < MIN_OBSTACLE_COUNT
    )


def _has_scattered_walls(rooms: Labels, floor: Mask) -> bool:
    """Whether there are more wall components than `rooms` account for: a grid of rooms has fewer than one per room."""
    _, component_count = ndimage.label(np.pad(~floor, 1, constant_values=True))
    return bool(component_count > rooms.max() + 2)


def _is_regular(rooms: Labels, cleared: Mask) -> bool:
    """Whether `rooms` cover most of `cleared`, nearly fill their bounding boxes, and are not dominated by one room."""
    areas = np.bincount(rooms.ravel())[1:]
    box_area = sum(rooms[box].size for box in ndimage.find_objects(rooms))
    return bool(
        areas.sum() >= MIN_COVERAGE * cleared.sum()
        and areas.sum() >= MIN_RECTANGULARITY * box_area
        and areas.max() <= MAX_ROOM_FRACTION * areas.sum()
    )


def _label_passages(rooms: Labels, floor: Mask) -> Labels:
    """Extend `rooms` to all of `floor`: an alcove gets its room's label, and a passage a new one."""
    room_count = int(rooms.max())
    components, component_count = ndimage.label(floor & (rooms == 0))
    labels = np.where(components > 0, components + room_count, rooms)
    inside, outside = _list_boundary_edges(labels)
    touching = (inside > room_count) & (outside > 0)
    component, room = np.unique([inside[touching], outside[touching]], axis=1)
    is_alcove = np.bincount(component)[component] == 1
    merged = np.arange(room_count + component_count + 1)
    merged[component[is_alcove]] = room[is_alcove]
    return _renumber_labels(merged[labels])


def _list_boundary_edges(labels: Labels) -> tuple[Labels, Labels]:
    """The two labels of each ordered pair of adjacent cells that differ. Beyond the array, the label is -1."""
    padded = np.pad(labels, 1, constant_values=-1)
    neighbours = np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
    differs = neighbours != labels
    return np.broadcast_to(labels, neighbours.shape)[differs], neighbours[differs]


def _renumber_labels(labels: Labels) -> Labels:
    """Make the positive labels consecutive, in their order. 0 stays 0."""
    is_used = np.bincount(labels.ravel()) > 0
    is_used[0] = False
    return np.cumsum(is_used)[labels]


def _build_partition(labels: Labels, room_count: int, note: str | None = None) -> RoomPartition:
    """Assign the positions. `labels` is 0 on walls, 1 to `room_count` in rooms and greater in passages."""
    cells = np.argwhere(labels)[np.argsort(labels[labels > 0], kind="stable")]
    sizes = np.bincount(labels.ravel())[1:]
    starts = np.cumsum(sizes) - sizes
    origins = np.zeros((1, 2), dtype=np.intp) if note else np.minimum.reduceat(cells, starts)
    offsets = cells - np.repeat(origins, sizes, axis=0)

    shapes: dict[tuple[bool, bytes], tuple[int, str]] = {}  # the first position index and the room label of each
    position_offsets: list[Cell] = []
    position_labels: list[str] = []
    room_shapes = []
    passage_shape_count = 0
    for room, shape in enumerate(np.split(offsets, starts[1:])):
        key = (room < room_count, shape.tobytes())
        if key not in shapes:
            if note:
                prefix, room_label = "", "whole map"
            elif room < room_count:
                letters = _format_letters(len(shapes))
                prefix, room_label = f"{letters}:", f"shape {letters}"
            else:
                passage_shape_count += len(shape) > 1
                prefix, room_label = f"door{passage_shape_count}:", "passage" if len(shape) > 1 else "doorway"
            shapes[key] = len(position_labels), room_label
            position_offsets += [(row, col) for row, col in shape.tolist()]
            names = [f"{prefix}r{row}c{col}" for row, col in shape.tolist()]
            position_labels += ["door"] if room_label == "doorway" else names
        room_shapes.append(shapes[key])

    first_positions, room_labels = zip(*room_shapes)
    position = np.full(labels.shape, -1)
    position[tuple(cells.T)] = np.arange(len(cells)) + np.repeat(first_positions - starts, sizes)
    room_origins = tuple((row, col) for row, col in origins.tolist())
    return RoomPartition(
        labels - 1,
        position,
        room_origins,
        tuple(position_offsets),
        tuple(position_labels),
        room_labels,
        room_count,
        note,
    )


def _format_letters(index: int) -> str:
    """A, B, ..., Z, AA, AB, ... for `index` 0, 1, ..."""
    quotient, remainder = divmod(index, len(ascii_uppercase))
    return (_format_letters(quotient - 1) if quotient else "") + ascii_uppercase[remainder]
