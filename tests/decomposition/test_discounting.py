"""Discounted hierarchies against closed forms and the flat solver."""

import math
from dataclasses import replace

import numpy as np
import pytest

import hexq_graph as hq

TAXI_STATE = {"taxi": 12, "passenger": 0, "destination": 4}


def build_graph_model(edges, discount):
    """`edges[node]` lists (next node or None, reward). The variable `copy` is a context that never changes."""

    def step(state, action):
        if action >= len(choices := edges[state["node"]]):
            return []
        node, reward = choices[action]
        return hq.Outcome({}, reward, done=True) if node is None else hq.Outcome({"node": node}, reward)

    return hq.MDP({"node": list(edges), "copy": [0, 1]}, range(3), step, discount=discount)


@pytest.mark.parametrize("discount", [0, -0.5, 1.01, math.nan, "0.9", True])
@pytest.mark.parametrize("function", [hq.decompose, hq.solve_flat, hq.rank_orders])
def test_discount_outside_its_range_is_an_error(function, discount):
    with pytest.raises(hq.ModelError, match="discount must be a number above 0 and at most 1"):
        function(hq.domains.hanoi(1), discount=discount)


def test_argument_overrides_the_model_without_changing_it():
    mdp = hq.domains.taxi(discount=0.5)
    assert hq.decompose(mdp, discount=1).value(TAXI_STATE) == hq.solve_flat(mdp, discount=1).value(TAXI_STATE) == 7
    assert (mdp.discount, hq.solve_flat(mdp).discount, hq.decompose(mdp).summary().discount) == (0.5, 0.5, 0.5)


def test_taxi_keeps_its_hierarchy():
    hierarchy = hq.decompose(hq.domains.taxi(), discount=0.95)
    assert ([len(level.exits) for level in hierarchy.levels], hierarchy.storage) == ([8, 4, 0], 966)
    assert hq.rank_orders(hq.domains.taxi(), discount=0.95).best.storage == 966
    terms = hierarchy.terms(TAXI_STATE)
    assert [term.discount for term in terms] == pytest.approx([0.95**4, 0.95**9, 0])
    assert [term.value for term in terms] == pytest.approx([-20 * (1 - 0.95**4), -20 * (1 - 0.95**9), 20])
    episode = hierarchy.run(TAXI_STATE)
    assert (episode.done, episode.total_reward) == (True, 7)
    assert [episode.discounted_return, hierarchy.value(TAXI_STATE)] == pytest.approx([0.533683] * 2, abs=1e-6)


def test_sub_mdp_tables_hold_reward_and_discount():
    level = hq.decompose(hq.domains.taxi(), discount=0.5).levels[0]
    sub_mdp = level.sub_mdps[0]
    north, illegal_pickup = level.pair({"taxi": 10}, "north"), level.pair({"taxi": 10}, "pickup")
    assert (sub_mdp.value({"taxi": 10}), sub_mdp.discount({"taxi": 10})) == pytest.approx((-1.5, 0.25))
    assert (sub_mdp.e_values[north], sub_mdp.e_discounts[north]) == pytest.approx((-1.5, 0.25))
    assert (sub_mdp.e_values[illegal_pickup], sub_mdp.e_discounts[illegal_pickup]) == pytest.approx((-10.75, 0.125))
    assert level.regions[0].non_terminating_sub_mdp.e_values[illegal_pickup] == pytest.approx(-11)


def test_slippery_taxi_has_a_measured_gap():
    hierarchy = hq.decompose(hq.domains.taxi(slip=0.2), discount=0.95)
    assert hq.solve_flat(hierarchy.mdp).value(TAXI_STATE) == pytest.approx(-2.959532, abs=1e-6)
    assert (hierarchy.optimality, hierarchy.summary().gap) == ("hierarchical", pytest.approx(0, abs=1e-9))


def test_four_rooms_with_a_sparse_reward_keeps_its_regions():
    base = hq.domains.four_rooms()
    mdp = hq.MDP.from_cases(base.states, replace(base.cases, reward=base.cases.done * 1.0), discount=0.9)
    hierarchy, undiscounted = hq.decompose(mdp), hq.decompose(base)
    assert [region.states for region in hierarchy.levels[0].regions] == [
        region.states for region in undiscounted.levels[0].regions
    ]
    exists = base.states.to_mask()
    np.testing.assert_allclose(hierarchy.values()[exists], 0.9 ** (-undiscounted.values()[exists] - 1))


def test_hanoi_with_20_discs_has_the_closed_form():
    hierarchy, discount = hq.decompose(hq.domains.hanoi(20), discount=0.999999), 0.999999
    expected = math.expm1((2**20 - 1) * math.log(discount)) / (1 - discount)
    assert hierarchy.value(dict.fromkeys(hierarchy.mdp.variables, 0)) == pytest.approx(expected, rel=1e-9)
    assert hierarchy.summary().dead_ends == 0


def test_goal_is_reached_where_the_values_are_equal_in_floating_point():
    hierarchy = hq.decompose(hq.domains.hanoi(8), discount=0.5)
    episode = hierarchy.run(dict.fromkeys(hierarchy.mdp.variables, 0))
    assert (episode.done, len(episode)) == (True, 255)


@pytest.mark.parametrize("discount", [0.5, 0.99, 0.999999])
@pytest.mark.parametrize("slip", [0, 0.2])
def test_long_corridor_matches_a_dense_solve(discount, slip):
    size = 1200

    def step(state, action):
        moves = [(state["x"] + action, 1 - slip), (state["x"] - action, slip)]
        return [hq.Outcome({"x": min(max(x, 0), size - 1)}, float(x == size), p, x == size) for x, p in moves]

    mdp = hq.MDP({"x": range(size), "copy": [0, 1]}, [-1, 1], step, discount=discount)
    matrix = (1 - slip) * np.eye(size, k=1) + slip * np.eye(size, k=-1)
    matrix[0, 0] = slip
    expected = np.linalg.solve(np.eye(size) - discount * matrix, (1 - slip) * (np.arange(size) == size - 1))
    hierarchy = hq.decompose(mdp)
    for solution in (hierarchy, hq.solve_flat(mdp)):
        np.testing.assert_allclose(solution.values()[:, 0], expected, rtol=1e-8, atol=1e-22)
    assert hierarchy.run({"x": 0, "copy": 0}).done


def test_delay_before_a_forced_loss_is_an_exit():
    hierarchy = hq.decompose(build_graph_model({0: [(2, 0), (1, 0)], 1: [(2, 0)], 2: [(None, -10)]}, 0.5))
    assert hierarchy.value({"node": 0, "copy": 0}) == pytest.approx(-2.5)
    assert "delay" in {reason.kind for pair in hierarchy.levels[0].exits for reason in pair.reasons}


def test_move_at_another_reward_is_an_exit():
    edges = {0: [(1, -1), (2, -3)], 1: [(2, -1), (0, -1)], 2: [(None, 10), (1, -1)]}
    hierarchy = hq.decompose(build_graph_model(edges, 0.9))
    explanation = hierarchy.explain({"node": 0}, 1)
    assert [reason.kind for reason in explanation.reasons] == ["step_reward"]
    assert (explanation.witnesses[0].reward, hierarchy.levels[0].step_reward) == (-3, -1)
    assert not hq.decompose(hierarchy.mdp, discount=1).explain({"node": 0}, 1).is_exit


def test_state_without_actions_is_a_dead_end():
    hierarchy = hq.decompose(build_graph_model({0: [(1, 5), (0, -1)], 1: []}, 0.5))
    assert hierarchy.values()[:, 0].tolist() == pytest.approx([-2, -math.inf])
    with pytest.raises(hq.ModelError, match="no available action"):
        hierarchy.action({"node": 1, "copy": 0})


def test_patrol_waits_forever_at_a_low_discount():
    hierarchy = hq.decompose(hq.domains.patrol(discount=0.9))
    episode = hierarchy.run()
    assert (len(episode), episode.done, {step.action for step in episode}) == (hierarchy.horizon, False, {"wait"})
    assert [sub_mdp.label for sub_mdp in episode[0].stack] == ["root", "stay forever", "stay forever"]
    nodes = [(sub_mdp.level.number, sub_mdp.index) for sub_mdp in episode[0].stack]
    assert hierarchy.dag.has_edge(*nodes[:2])
    assert hierarchy.dag.has_edge(*nodes[1:])


def test_errors_suggest_a_discount():
    with pytest.raises(hq.ModelError, match=r"positive mean reward.*discount=0\.95"):
        hq.decompose(hq.domains.patrol(discount=1))
    assert "discount=0.95" in hq.decompose(build_graph_model({0: [(0, -1)]}, 1)).summary().warning


def test_model_estimated_from_samples_decomposes_with_a_discount():
    estimated = hq.learn(hq.domains.taxi(), steps=30_000, seed=0).hierarchy.mdp
    hierarchy = hq.decompose(estimated, discount=0.95)
    assert (hierarchy.optimality, [len(level.exits) for level in hierarchy.levels]) == ("estimated", [8, 4, 0])
    assert hierarchy.value(TAXI_STATE) == pytest.approx(0.533683, abs=1e-6)
