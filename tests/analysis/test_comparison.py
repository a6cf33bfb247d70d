from itertools import product

import numpy as np
import pytest

import hexq_graph as hq
from support.oracle import generate_random_model


def collect_keys(pairs):
    return {pair.key for pair in pairs}


def test_slip_adds_lateral_exits_at_each_door():
    comparison = hq.compare(hq.decompose(hq.domains.rooms()), hq.decompose(hq.domains.rooms(slip=0.2)))
    change = comparison.levels[0]
    lateral_actions = {2: ("east", "west"), 22: ("east", "west"), 10: ("north", "south"), 14: ("north", "south")}
    assert collect_keys(change.new_exits) == {
        ((("position", door),), action) for door in lateral_actions for action in lateral_actions[door]
    }
    assert not change.lost_exits
    assert comparison.title == "8 new exits, the same regions"
    assert "global to hierarchical" in comparison.details[-1]


def test_isolated_corner_splits_region():
    before = hq.decompose(hq.domains.taxi())
    comparison = hq.compare(before, hq.decompose(hq.domains.taxi(walls=[(19, 24), (23, 24)]), before.order))
    assert [region.states for region in comparison.levels[0].new_regions] == [list(range(24)), [24]]
    assert comparison.values.after == -float("inf")


def test_moved_wall_changes_only_values():
    models = hq.domains.taxi(), hq.domains.taxi(walls=[(1, 2)])
    comparison = hq.compare(*map(hq.decompose, models))
    before, after = (hq.solve_flat(model).values() for model in models)
    assert comparison.same_structure
    assert comparison.values.changed_count == (before != after).sum()
    assert comparison.values.after - comparison.values.before == (after - before).max()


def test_levels_of_different_orders_are_matched_by_prefix():
    taxi = hq.domains.taxi()
    comparison = hq.compare(hq.decompose(taxi), hq.decompose(taxi, ["passenger", "taxi", "destination"]))
    matched = [tuple(level and level.name for level in (change.before, change.after)) for change in comparison.levels]
    assert matched == [("taxi", None), (None, "passenger"), ("passenger", "taxi"), ("destination", "destination")]
    assert (comparison.values.changed_count, comparison.values.state_count) == (0, 500)


def test_declaration_order_is_ignored():
    mdp = hq.domains.hanoi(3)
    reversed_mdp = hq.MDP(dict.fromkeys(reversed(mdp.variables), (2, 1, 0)), mdp.actions[::-1], mdp.step)
    comparison = hq.compare(hq.decompose(mdp), hq.decompose(reversed_mdp))
    assert comparison.same_structure
    assert comparison.values.changed_count == 0


@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 30))])
def test_exit_changes_equal_set_differences(seed):
    models = [generate_random_model(seed + offset, stochastic=True) for offset in (0, 100)]
    comparison = hq.compare(*(hq.decompose(model.to_mdp(), list(model.variables)) for model in models))
    for change in comparison.levels:
        if change.before and change.after:
            old_keys, new_keys = collect_keys(change.before.exits), collect_keys(change.after.exits)
            assert collect_keys(change.lost_exits) == old_keys - new_keys
            assert collect_keys(change.new_exits) == new_keys - old_keys


THREE_ROOMS = ["S..#...#...", "...........", "...#...#..G"]


def decompose_map(rows):
    return hq.decompose(hq.from_maze("\n".join(rows)))


def collect_cell_exits(hierarchy):
    """Return the (cell, action) pairs that are exits, and the state of each cell, by one lookup per cell."""
    cells = map(tuple, np.argwhere(hierarchy.mdp.grid_map.is_state).tolist())
    states = {cell: hq.locate_cell(hierarchy.mdp, *cell) for cell in cells}
    pairs = product(states, hierarchy.mdp.actions)
    return {(cell, action) for cell, action in pairs if hierarchy.levels[0].pair(states[cell], action).is_exit}, states


@pytest.mark.parametrize("cell", [(0, 1), (0, 3), (1, 3), (1, 5), (2, 0), (2, 7), (1, 7), (0, 10)])
def test_maps_are_matched_by_cell(cell):
    rows = [list(row) for row in THREE_ROOMS]
    rows[cell[0]][cell[1]] = "." if rows[cell[0]][cell[1]] == "#" else "#"
    before, after = decompose_map(THREE_ROOMS), decompose_map(map("".join, rows))
    comparison = hq.compare(before, after)
    (old_exits, old_states), (new_exits, new_states) = map(collect_cell_exits, (before, after))
    shared_cells = old_states.keys() & new_states.keys()
    assert comparison.map.edited_cells == [cell]
    for listed, expected in (
        (comparison.map.lost_exits, old_exits - new_exits),
        (comparison.map.new_exits, new_exits - old_exits),
    ):
        assert {item for item in expected if item[0] in shared_cells} <= set(listed) <= expected
    changed_count = sum(before.value(old_states[cell]) != after.value(new_states[cell]) for cell in shared_cells)
    assert comparison.values[:2] == (changed_count, len(shared_cells))


def test_reshaped_room_splits_its_region():
    comparison = hq.compare(decompose_map(THREE_ROOMS), decompose_map([*THREE_ROOMS[:2], "#..#...#..G"]))
    assert comparison.title == "Exits change at 3 cells, regions changed"
    assert comparison.map.reason.startswith("Cell (2, 0) is blocked, so region 0 (rooms 0, 1, 2) splits into ")
    assert (len(comparison.levels[0].lost_regions), len(comparison.levels[0].new_regions)) == (1, 2)


def test_mdp_argument_is_rejected():
    with pytest.raises(hq.ModelError, match="before must be a hierarchy"):
        hq.compare(hq.domains.rooms(), hq.domains.rooms())
