"""The discount in readers of objects, and continuing tasks as environments."""

import gymnasium
import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq

FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_R = np.array([[0, 0], [0, 1], [4, 2]])


def test_forest_has_values_that_pymdptoolbox_documents():
    mdp = hq.from_arrays(FOREST_P, FOREST_R, discount=0.9)
    assert hq.decompose(mdp).values() == pytest.approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize("loop_reward", [0, 2, -2])
def test_absorbing_state_earns_its_reward_forever(loop_reward):
    graph = nx.DiGraph([(0, 1, {"action": 0, "reward": 1}), (1, 1, {"action": 0, "reward": loop_reward})])
    for mdp in (
        hq.from_arrays([[[0, 1], [0, 1]]], np.array([1, loop_reward]), discount=0.75),
        hq.from_networkx(graph, discount=0.75),
        hq.read(f"s,a,s',r\n0,0,1,1\n1,0,1,{loop_reward}\n", discount=0.75),
    ):
        assert hq.decompose(mdp).values() == pytest.approx([1 + 3 * loop_reward, 4 * loop_reward])


def test_gymnasium_table_takes_discount():
    mdp = hq.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False), discount=0.9)
    assert hq.decompose(mdp).value({"row": 0, "col": 0}) == pytest.approx(0.9**5)


def test_continuing_task_is_truncated_and_keeps_discount_through_wrappers():
    env = hq.to_gymnasium(hq.from_arrays(FOREST_P, FOREST_R, discount=0.9), max_episode_steps=3)
    for _ in range(2):
        env.reset(seed=0)
        assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]
    doubled = hq.from_gymnasium(gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward))
    assert hq.decompose(doubled).values()[0] == pytest.approx(2 * 26.244)
