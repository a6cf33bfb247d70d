"""The default order joins a level that would be far larger than the flat table with those above it."""

import pytest

import hexq_graph as hq


def build_toll_ring(size):
    """A ring with a toll at every cell that depends on the day, so that every cell needs a sub-MDP."""

    def step(state, action):
        if action == "pay":
            return hq.Outcome({}, -1 - (state["cell"] + state["day"]) % 7, done=True)
        next_cell = (state["cell"] + (1 if action == "right" else -1)) % size
        return [hq.Outcome({"cell": next_cell}, -1, 0.5), hq.Outcome({}, -1, 0.5)]

    return hq.MDP({"cell": range(size), "day": range(2)}, ["left", "right", "pay"], step)


def test_oversized_level_is_joined_and_has_the_optimal_values():
    hierarchy = hq.decompose(build_toll_ring(700))
    assert (hierarchy.order, hierarchy.optimality) == ([("cell", "day")], "global")
    # A move costs 2 on average, and the cheapest toll is 1.
    assert hierarchy.values()[7:14, 0] == pytest.approx([-1, -2, -3, -4, -5, -5, -3])
    assert f"{700 * 700 * 3:,}" in hierarchy.summary().diagnosis


def test_small_level_is_kept_at_any_ratio():
    hierarchy = hq.decompose(build_toll_ring(70))
    assert hierarchy.order == ["cell", "day"]
    assert hierarchy.storage > 20 * hierarchy.flat_storage


def test_explicit_order_is_followed():
    with pytest.raises(hq.LimitError, match="values in one level's sub-MDPs"):
        hq.decompose(build_toll_ring(7000), ["cell", "day"])


def test_levels_below_the_oversized_one_are_kept():
    mdp = hq.domains.fuel_taxi(140)
    hierarchy = hq.decompose(mdp)
    assert hierarchy.order == ["fuel", ("taxi", "passenger", "destination")]
    assert (hierarchy.values() == hq.solve_flat(mdp).values()).all()
