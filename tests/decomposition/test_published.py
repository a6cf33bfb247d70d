"""The published hierarchies: Hengst (2002) and Kalli (2015)."""

import itertools

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.structure import compute_storage
from hexq_graph.domains import hanoi, rooms, taxi

STANDS = [0, 4, 20, 23]


def list_exits(level):
    return [(*pair.state.values(), pair.action) for pair in level.exits]


@pytest.mark.parametrize("slip", [0, 0.2])
def test_taxi_has_the_published_exits_regions_and_storage(slip):
    hierarchy = hq.decompose(taxi(slip=slip))
    assert len(hierarchy.mdp.cases) == 4 * 25 + (21 + 4 * 5) + (21 + 4 * (4 + 4))  # moves, pickups, putdowns
    assert hierarchy.order == ["taxi", "passenger", "destination"]
    counts = [
        [len(part) for part in (level.states, level.sccs, level.regions, level.exits, level.sub_mdps)]
        for level in hierarchy.levels
    ]
    assert counts[:2] == [[25, 1, 1, 8, 4], [5, 5, 1, 4, 4]]
    assert (counts[2][0], *counts[2][3:]) == (4, 0, 1)
    assert [level.storage for level in hierarchy.levels] == [600, 160, 16]
    assert (hierarchy.storage, hierarchy.flat_storage) == (776, 3000)
    assert list_exits(hierarchy.levels[0]) == list(itertools.product(STANDS, ["pickup", "putdown"]))
    assert list_exits(hierarchy.levels[1]) == [(stand, "taxi", "putdown") for stand in STANDS]
    assert str(hierarchy.levels[1].exits[1]) == "(passenger=taxi, (taxi=4, putdown))"
    assert [value for _, value in hierarchy.levels[1].starts] == STANDS
    assert [value for _, value in hierarchy.levels[1].entries] == [*STANDS, "taxi"]
    assert [step.rule for step in hierarchy.levels[1].trace if step.kind == "join"] == ["no other exit"] * 4


@pytest.mark.parametrize(
    ("slip", "value", "mean", "optimality"), [(0, 7, 9.555, "global"), (0.2, 3.117937, 6.148522, "hierarchical")]
)
def test_taxi_has_the_published_values(slip, value, mean, optimality):
    hierarchy = hq.decompose(taxi(slip=slip))
    assert hierarchy.value({"taxi": 12, "passenger": 0, "destination": 4}) == pytest.approx(value, abs=1e-6)
    assert hierarchy.mdp.starts.count == 400
    assert hierarchy.values()[hierarchy.mdp.starts.to_mask()].mean() == pytest.approx(mean, abs=1e-6)
    assert hierarchy.optimality == optimality


def test_taxi_by_row_and_column_has_equal_values_and_less_storage():
    hierarchy = hq.decompose(taxi(row_col=True))
    assert ([len(level.exits) for level in hierarchy.levels], hierarchy.storage) == ([14, 8, 4, 0], 606)
    assert np.array_equal(hierarchy.values().reshape(25, 5, 4), hq.decompose(taxi()).values())
    merged = hq.decompose(hierarchy.mdp, [("row", "col"), "passenger", "destination"])
    assert (merged.order[0], merged.storage) == (("row", "col"), 776)


def test_suboptimal_order_has_equal_values_and_more_storage():
    hierarchy = hq.decompose(taxi(), ["passenger", "taxi", "destination"])
    assert np.array_equal(hierarchy.values(), hq.decompose(taxi()).values())
    assert hierarchy.storage == pytest.approx(2500, rel=0.1)
    assert compute_storage(hierarchy.mdp, hierarchy.order) == hierarchy.storage


def test_taxi_graphs_match_the_grid_and_the_published_dag():
    hierarchy = hq.decompose(taxi())
    grid = hierarchy.levels[0].graph
    assert nx.shortest_path_length(grid, 0, 4) == 8
    # Both directions between adjacent cells without a wall, and self-loops.
    assert grid.number_of_edges() == 2 * (40 - 6) + 25
    assert grid.edges[0, 0]["actions"] == ["north", "west"]
    assert grid.nodes[0]["exits"] == hierarchy.levels[0].exits[:2]
    assert nx.number_strongly_connected_components(hierarchy.levels[1].graph) == 5

    assert nx.is_directed_acyclic_graph(hierarchy.dag)
    assert [len(row) for row in nx.topological_generations(hierarchy.dag)] == [1, 4, 4, 6]
    assert hierarchy.dag.number_of_edges() == 4 + 4 * 4 + 4 * 6
    assert hierarchy.dag.edges[(2, 1), (1, 1)]["actions"] == hierarchy.levels[0].exits[2:4]

    to_green = hierarchy.levels[0].sub_mdps[1]
    distance = nx.shortest_path_length(grid, target=4)
    assert dict(to_green.graph.nodes(data="value")) == {cell: -steps for cell, steps in distance.items()}
    assert [cell for cell, exits in to_green.graph.nodes(data="exits") if exits] == [4]
    assert to_green.value({"taxi": 0}) == -8
    assert sorted(to_green.e_values[pair] for pair in hierarchy.levels[0].exits) == [-np.inf] * 6 + [0] * 2


def test_three_rooms_has_the_published_exits_and_value():
    hierarchy = hq.decompose(rooms())
    level, state = hierarchy.levels[0], {"position": 3, "room": 0}
    assert (len(level.regions), len(level.sub_mdps), hierarchy.storage, hierarchy.flat_storage) == (1, 4, 412, 300)
    assert list_exits(level) == [(2, "north"), (10, "west"), (14, "east"), (22, "south")]
    assert ([term.value for term in hierarchy.terms(state)], hierarchy.value(state)) == ([-3, -5], -8)
    assert "saves no storage" in hierarchy.summary().as_dict()["diagnosis"]


def test_stochastic_rooms_have_an_optimality_gap():
    hierarchy = hq.decompose(rooms(slip=0.2))
    assert (len(hierarchy.levels[0].exits), len(hierarchy.levels[0].sub_mdps), hierarchy.optimality) == (
        12,
        4,
        "hierarchical",
    )
    assert hierarchy.gap() == pytest.approx(0.311147, abs=1e-6)


@pytest.mark.parametrize("discs", [1, 2, 7, 50, 53])
def test_hanoi_has_the_closed_form_value_and_first_move(discs):
    hierarchy = hq.decompose(hanoi(discs))
    assert hierarchy.order == list(hierarchy.mdp.variables)
    assert hierarchy.value(dict.fromkeys(hierarchy.mdp.variables, 0)) == -(2**discs - 1)
    assert hierarchy.action(dict.fromkeys(hierarchy.mdp.variables, 0)) == ("0 to 2" if discs % 2 else "0 to 1")


def test_seven_discs_need_600_values():
    hierarchy = hq.decompose(hanoi(7))
    assert (hierarchy.storage, hierarchy.flat_storage) == (600, 13_122)
    assert len(hierarchy.run(dict.fromkeys(hierarchy.mdp.variables, 0))) == 127


@pytest.mark.slow
def test_enumerating_a_huge_model_raises_limit_error():
    hierarchy = hq.decompose(hanoi(50))
    for operation in (
        hierarchy.values,
        hierarchy.run,
        lambda: hq.solve_flat(hierarchy.mdp),
        lambda: hq.decompose(hanoi(54)),
    ):
        with pytest.raises(hq.LimitError, match="limit"):
            operation()
    episode = hierarchy.run(max_steps=3)
    assert (len(episode), episode.done) == (3, False)


@pytest.mark.slow
def test_million_state_taxi_has_the_closed_form_values():
    hierarchy = hq.decompose(taxi(50, stands=20))
    stands = np.array(hierarchy.mdp.variables["destination"])
    cells = np.arange(2500)[:, None]
    distance = abs(cells // 50 - stands // 50) + abs(cells % 50 - stands % 50)
    assert np.array_equal(hierarchy.values()[:, :20], 19 - distance[:, :, None] - distance[stands][None])
    assert np.array_equal(hierarchy.values()[:, 20], 20 - distance)
