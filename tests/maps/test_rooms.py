"""Room detection, on maps whose rooms are known by construction."""

import numpy as np
import pytest

from hexq_graph.maps.rooms import find_rooms


def parse_floor(text):
    return np.array([[sign != "#" for sign in row] for row in text.split()])


def build_room_grid(rooms_per_side, room_size, door_width=1):
    """The floor of a square grid of square rooms, with a door in the middle of each shared wall."""
    stride = room_size + 1
    floor = np.ones((rooms_per_side * stride + 1,) * 2, dtype=bool)
    floor[::stride] = floor[:, ::stride] = False
    for offset in 1 + (room_size - door_width) // 2 + np.arange(door_width):
        floor[stride:-1:stride, offset::stride] = floor[offset::stride, stride:-1:stride] = True
    return floor


@pytest.mark.parametrize("rooms_per_side", [2, 3, 8])
@pytest.mark.parametrize(("room_size", "door_width"), [(3, 1), (4, 2), (5, 1), (5, 3), (7, 2), (9, 4)])
def test_equal_rooms_are_numbered_in_reading_order_and_share_positions(rooms_per_side, room_size, door_width):
    partition = find_rooms(build_room_grid(rooms_per_side, room_size, door_width))
    corners = range(1, rooms_per_side * (room_size + 1), room_size + 1)
    assert partition.room_count == rooms_per_side**2
    assert partition.room_origins[: partition.room_count] == tuple((row, col) for row in corners for col in corners)
    assert len(partition.room_origins) - partition.room_count == 2 * rooms_per_side * (rooms_per_side - 1)
    in_room = (partition.room >= 0) & (partition.room < partition.room_count)
    assert np.bincount(partition.position[in_room]).tolist() == [rooms_per_side**2] * room_size**2


@pytest.mark.parametrize("seed", range(30))
def test_cell_equals_room_origin_plus_position_offset(seed):
    rng = np.random.default_rng(seed)
    floor = build_room_grid(3, 5, 1 + seed % 3)
    floor ^= rng.random(floor.shape) < seed / 150
    partition = find_rooms(floor)
    origins = np.array(partition.room_origins)[partition.room[floor]]
    offsets = np.array(partition.position_offsets)[partition.position[floor]]
    np.testing.assert_array_equal(origins + offsets, np.argwhere(floor))
    np.testing.assert_array_equal(partition.room >= 0, floor)
    assert len(set(partition.position_labels)) == len(partition.position_offsets)


def test_alcoves_are_merged_into_rooms_but_passages_are_not():
    partition = find_rooms(parse_floor("...##...## .......... ...##...##"))
    assert partition.room[1].tolist() == [0, 0, 0, 2, 2, 1, 1, 1, 1, 1]
    assert partition.room_labels == ("shape A", "shape B", "passage")
    labels = [partition.position_labels[index] for index in partition.position[1, 2:6]]
    assert labels == ["A:r1c2", "door1:r0c0", "door1:r0c1", "B:r1c0"]


def test_labels_stay_unique_beyond_26_shapes():
    floor = np.zeros((32, 30 * 4), dtype=bool)
    for index in range(30):
        floor[: index + 3, 4 * index : 4 * index + 3] = True
    assert find_rooms(floor).room_labels[25:28] == ("shape Z", "shape AA", "shape AB")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_obstacles_do_not_split_the_rooms_that_contain_them(seed):
    floor, rng = build_room_grid(2, 9), np.random.default_rng(seed)
    expected = find_rooms(floor).room
    for origin in [(0, 0), (0, 10), (10, 0), (10, 10)]:
        floor[tuple((origin + rng.integers(2, 9, (3, 2))).T)] = False
    np.testing.assert_array_equal(find_rooms(floor).room[floor], expected[floor])


@pytest.mark.parametrize("size", [15, 32, 64])
@pytest.mark.parametrize("density", [0.05, 0.1, 0.2, 0.3, 0.4])
@pytest.mark.slow
def test_scattered_obstacles_are_not_partitioned(size, density):
    for seed in range(5):
        partition = find_rooms(np.random.default_rng(seed).random((size, size)) > density)
        assert partition.room.max() == 0
        assert partition.note


@pytest.mark.parametrize("density", [0.1, 0.15, 0.2, 0.3])
def test_gaps_between_obstacles_on_a_small_map_are_not_rooms(density):
    floors = (np.random.default_rng(seed).random((10, 10)) > density for seed in range(50))
    assert max(find_rooms(floor).room_count for floor in floors) <= 1


@pytest.mark.parametrize(
    ("text", "room_count", "reason"),
    [("..... ####. ..... .#### .....", 0, "corridors"), (".", 0, "corridors"), (".... .... ....", 1, "single room")],
)
def test_unpartitioned_map_note_gives_reason(text, room_count, reason):
    partition = find_rooms(parse_floor(text))
    assert (partition.room_count, partition.room.max(), partition.position_labels[0]) == (room_count, 0, "r0c0")
    assert reason in partition.note


@pytest.mark.slow
def test_large_map_is_partitioned():
    assert find_rooms(build_room_grid(50, 9)).room_count == 2500


@pytest.mark.parametrize("floor", [np.zeros((3, 3)), np.ones(3)])
def test_invalid_floor_is_rejected(floor):
    with pytest.raises(ValueError, match="2-dimensional array with a true element"):
        find_rooms(floor)
