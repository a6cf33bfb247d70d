"""The hierarchies of detected rooms, against the geometry of their maps."""

import networkx as nx
import pytest

import hexq_graph as hq
from hexq_graph.domains.four_rooms import MAP
from hexq_graph.maps.model import locate_cell


@pytest.fixture(scope="module")
def hierarchy():
    return hq.decompose(hq.domains.four_rooms())


def test_equal_rooms_share_a_region_and_so_do_the_doorways(hierarchy):
    level, regions = hierarchy.levels[0], {}
    for state in hierarchy.mdp.states:
        regions.setdefault(level.region_of(level.locate(state)), set()).add(state["room"])
    rooms_by_size = {len(region): rooms for region, rooms in regions.items()}
    assert rooms_by_size == {25: {0, 2}, 30: {1}, 19: {3}, 1: {4, 5, 6, 7}}


def test_exits_into_doorways_are_the_eight_hallway_options(hierarchy):
    mdp = hierarchy.mdp
    moves_into_doorways = {
        (state["position"], action)
        for state in mdp.states
        for action in mdp.actions
        if state["position"] != "door" and mdp.outcomes(state, action)[0].changes.get("position") == "door"
    }
    exits = hierarchy.levels[0].exits
    entering = [str(pair) for pair in exits if (pair.state["position"], pair.action) in moves_into_doorways]
    assert entering == [
        "(position=A:r0c1, north)",
        "(position=A:r2c4, east)",
        "(position=A:r3c4, east)",
        "(position=A:r4c1, south)",
        "(position=B:r2c0, west)",
        "(position=B:r5c2, south)",
        "(position=C:r0c2, north)",
        "(position=C:r2c0, west)",
    ]
    assert hierarchy.storage > hierarchy.flat_storage


def test_values_are_shortest_path_lengths(hierarchy):
    rows, graph = MAP.split(), nx.grid_2d_graph(13, 13)
    graph.remove_nodes_from([(row, col) for row, col in graph if rows[row][col] == "#"])
    distances = nx.shortest_path_length(graph, (11, 11))
    assert len(distances) == 104
    del distances[11, 11]
    assert {cell: -hierarchy.value(locate_cell(hierarchy.mdp, *cell)) for cell in distances} == distances


def test_slip_goes_half_to_each_side():
    outcomes = hq.domains.four_rooms(slip=0.2).outcomes({"position": "A:r2c2", "room": 0}, "north")
    probabilities = {outcome.changes["position"]: outcome.probability for outcome in outcomes}
    assert probabilities == pytest.approx({"A:r1c2": 0.8, "A:r2c1": 0.1, "A:r2c3": 0.1})


@pytest.mark.slow
def test_block_of_100_equal_rooms_stores_less_than_the_flat_table():
    wall, door_wall = "#" * 81, "#" + "###.####" * 10
    closed_row, open_row = "#" + ".......#" * 10, "#" + "." * 79 + "#"
    room_rows = [closed_row] * 3 + [open_row] + [closed_row] * 3
    hierarchy = hq.decompose(hq.from_maze("\n".join([wall, *[*room_rows, door_wall] * 9, *room_rows, wall])))
    room_exit_count, action_count, doorway_count = 4 + 2, 4, 180  # 4 doors, and the 2 moves onto the goal
    level_1_storage = (room_exit_count * 49 + 1) * action_count
    level_2_storage = 100 * room_exit_count + doorway_count * action_count
    assert (hierarchy.storage, hierarchy.flat_storage) == (level_1_storage + level_2_storage, 20_316)
