"""Committed and greedy execution."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.domains import rooms, taxi


def test_call_stack_follows_the_subtasks():
    episode = hq.decompose(taxi()).run({"taxi": 12, "passenger": 0, "destination": 4})
    assert (len(episode), episode.total_reward, episode.done) == (14, 7, True)
    deliver = "to taxi=4, passenger=taxi"
    stacks = [[sub_mdp.label for sub_mdp in step.stack] for step in episode]
    assert stacks == [["root", deliver, "to taxi=0"]] * 5 + [["root", deliver, "to taxi=4"]] * 9
    assert [step.pair.level.number for step in episode] == [1] * 4 + [2] + [1] * 8 + [3]


def test_committed_returns_average_to_the_value():
    hierarchy, start = hq.decompose(rooms(slip=0.2)), {"position": 3, "room": 0}
    returns = [hierarchy.run(start, seed).total_reward for seed in range(400)]
    assert np.mean(returns) == pytest.approx(hierarchy.value(start), abs=4 * np.std(returns) / 20)


def test_committed_sub_mdps_run_to_their_exit_and_greedy_ones_need_not():
    hierarchy = hq.decompose(rooms(slip=0.4))

    def interrupts_sub_mdp(mode):
        episodes = (hierarchy.run({"position": 0, "room": 0}, seed, mode=mode) for seed in range(30))
        return any(
            a.stack != b.stack and a.pair.level.number == 1 for episode in episodes for a, b in pairwise(episode)
        )

    assert not interrupts_sub_mdp("committed")
    assert interrupts_sub_mdp("greedy")


def test_equal_seeds_give_equal_episodes():
    hierarchy = hq.decompose(taxi(slip=0.2))
    assert hierarchy.run(seed=3).steps == hierarchy.run(seed=3).steps != hierarchy.run(seed=4).steps


def test_dead_end_has_no_action():
    hierarchy = hq.decompose(hq.MDP({"x": [0, 1]}, ["go"], lambda state, _: hq.Outcome({}, -1, done=state["x"] == 1)))
    assert hierarchy.values().tolist() == [-np.inf, -1]
    for query in (hierarchy.action, hierarchy.run, hierarchy.terms, hq.solve_flat(hierarchy.mdp).action):
        with pytest.raises(hq.ModelError, match=r"from \(x=0\).*minus infinity"):
            query({"x": 0})


@pytest.mark.slow
def test_results_do_not_depend_on_the_hash_seed():
    program = """
import hexq_graph as hq
def step(state, action):
    return hq.Outcome({"x": max(state["x"], action)}, -1, done=state["x"] == action == state["y"])
hierarchy = hq.decompose(hq.MDP({"x": set("abcdef"), "y": set("ace")}, set("abcdef"), step))
level = hierarchy.levels[0]
print(hierarchy, [region.states for region in level.regions], list(map(str, level.trace)), hierarchy.dag.edges)
"""
    environments = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    assert len({subprocess.check_output([sys.executable, "-c", program], env=env) for env in environments}) == 1


@pytest.mark.slow
def test_learned_hierarchy_runs_from_unvisited_states():
    hierarchy = hq.learn(hq.to_gymnasium(taxi()), steps=600, seed=0).hierarchy
    solvable_states = [state for state in hierarchy.mdp.states if hierarchy.value(state) > -np.inf]
    assert any(not hierarchy.mdp.outcomes(state, hierarchy.action(state)) for state in solvable_states)
    assert [hierarchy.run(state).total_reward for state in solvable_states] == pytest.approx(
        [hierarchy.value(state) for state in solvable_states]
    )
