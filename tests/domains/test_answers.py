"""Each domain against an independently computed answer."""

import networkx as nx
import pytest

import hexq_graph as hq
from hexq_graph.domains import fickle_taxi, fuel_taxi, key_and_door, noisy_hanoi, one_way_doors, taxi
from hexq_graph.domains.taxi import STANDS, WALLS


@pytest.fixture(scope="module")
def distance():
    graph = nx.relabel_nodes(nx.grid_2d_graph(5, 5), lambda cell: 5 * cell[0] + cell[1])
    graph.remove_edges_from(WALLS)
    return dict(nx.all_pairs_shortest_path_length(graph))


@pytest.mark.slow
def test_fuel_taxi_detours_only_when_fuel_is_insufficient(distance):
    hierarchy, state = hq.decompose(fuel_taxi()), {"taxi": 20, "passenger": 20, "destination": 23}
    assert hierarchy.value(state | {"fuel": 7}) == 20 - 1 - distance[20][23]
    assert hierarchy.value(state | {"fuel": 6}) == 20 - 2 - distance[20][17] - distance[17][23]
    assert hierarchy.value(state | {"fuel": 0}) == -20


@pytest.mark.slow
@pytest.mark.parametrize("order", [None, ["taxi", "fuel", "passenger", "destination"]])
def test_summary_identifies_fuel_as_cause_of_exits(order):
    diagnosis = hq.decompose(fuel_taxi(), order).summary().diagnosis
    assert "does not decompose well" in diagnosis
    assert "fuel" in diagnosis


def test_fickle_destination_changes_after_first_move(distance):
    hierarchy = hq.decompose(fickle_taxi())
    for destination in STANDS:
        ride_length = min(
            sum((0.7 if stand == destination else 0.1) * distance[cell][stand] for stand in STANDS) for cell in (1, 5)
        )
        expected = 19 if destination == 0 else 20 - 2 - ride_length
        assert hierarchy.value(
            {"taxi": 0, "passenger": 0, "destination": destination, "mind": "open"}
        ) == pytest.approx(expected)


def test_noisy_hanoi_matches_closed_forms():
    assert hq.decompose(noisy_hanoi(1)).value({"disc1": 0}) == pytest.approx(-1 / 0.8)
    deterministic_mdp = noisy_hanoi(6, success=1)
    assert hq.decompose(deterministic_mdp).value(dict.fromkeys(deterministic_mdp.variables, 0)) == -63
    outcomes = noisy_hanoi(2).outcomes({"disc1": 1, "disc2": 0}, "disc2 to 2")
    assert [(each.changes, round(each.probability, 9)) for each in outcomes] == [({"disc2": 2}, 0.8), ({}, 0.2)]


def test_one_way_doors_need_both_join_rules():
    hierarchy = hq.decompose(one_way_doors())
    level = hierarchy.levels[0]
    assert (len(level.sccs), len(level.regions), len(level.exits)) == (3, 1, 2)
    assert {step.rule for step in level.trace if step.kind == "join"} == {"no other exit", "no other entry"}
    assert [hierarchy.value({"position": 0, "floor": floor}) for floor in range(4)] == [-4, -6, -6, -8]


def test_locked_door_splits_level_into_two_regions():
    hierarchy = hq.decompose(key_and_door())
    assert (hierarchy.order, len(hierarchy.levels[0].regions)) == (["position", "key", "door"], 2)
    assert hierarchy.value({"position": 0, "key": 21, "door": "locked"}) == 20 - (3 + 1 + 5 + 1 + 4)


@pytest.mark.parametrize(
    ("build_domain", "arguments"),
    [
        (taxi, {"rows": 0}),
        (taxi, {"slip": "lots"}),
        (taxi, {"stands": [0, 25]}),
        (taxi, {"walls": [(4, 5)]}),
        (taxi, {"rows": 10**5}),
        (hq.domains.rooms, {"rows": 10**5}),
        (hq.domains.rooms, {"size": 10**5}),
        (fuel_taxi, {"tank": 2.5}),
        (fickle_taxi, {"change": 2}),
        (noisy_hanoi, {"n": 1000}),
        (one_way_doors, {"floors": 0}),
    ],
)
def test_invalid_arguments_are_rejected(build_domain, arguments):
    with pytest.raises(hq.ModelError):
        build_domain(**arguments)
