"""The baseline agents, and the exact policy evaluation that measures them."""

from math import inf

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

import hexq_graph as hq
from hexq_graph.domains import hanoi, rooms, taxi
from hexq_graph.experiments.evaluation import PolicyEvaluator
from hexq_graph.learning.registry import make_agent, select_settings
from hexq_graph.learning.runner import EpisodeRunner


def train_agent(env, name, steps, **settings):
    runner = EpisodeRunner(env)
    agent = make_agent(name, runner, settings)
    runner.run_episodes(agent.run_episode, max_steps=steps)
    return agent


def make_chain(length):
    def step(state, action):
        return hq.Outcome({"x": min(state["x"] + 1, length - 1)}, -1, done=state["x"] == length - 1)

    return hq.MDP({"x": range(length)}, ["go"], step, start={"x": [0]})


def test_evaluator_matches_published_mean_and_detects_improper_policy():
    mdp = taxi(slip=0.2)
    evaluator, flat = PolicyEvaluator(mdp), hq.solve_flat(mdp)
    mean = evaluator.compute_mean_return(lambda codes: mdp.actions.index(flat.action(mdp.space.decode_state(codes))))
    assert mean == pytest.approx(6.148522) == evaluator.optimal_return
    assert evaluator.compute_mean_return(lambda codes: 0) == -inf


@pytest.mark.parametrize("name", [name for name in hq.LEARNERS if name != "maxq"])
def test_learner_solves_two_disc_hanoi(name):
    assert hq.steps_to_solve(hanoi(2), name, limit=50_000, episode_limit=50) < inf


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("q-learning", {"rate": 0.5}, [-0.5, -0.5, -0.5]),
        ("sarsa", {"rate": 1, "trace": 0.5}, [-1.75, -1.5, -1]),
        ("monte-carlo", {"rate": 1, "discount": 0.5}, [-1.75, -1.5, -1]),
        ("sweeping", {}, [-3, -2, -1]),
    ],
)
def test_updates_match_hand_computed_values(name, settings, expected):
    assert [values[0] for _, values in sorted(train_agent(make_chain(3), name, 3, **settings).q.items())] == expected


@pytest.mark.parametrize("name", ["q-learning", "sarsa", "monte-carlo", "phc", "wolf-phc", "sweeping"])
def test_truncated_step_bootstraps_from_next_state(name):
    settings = select_settings(name, {"rate": 1, "discount": 1, "initial": 10})
    agent = train_agent(TimeLimit(hq.to_gymnasium(make_chain(3)), 1), name, 1, **settings)
    assert agent.q[0,] == [9]


def test_wolf_phc_doubles_step_size_when_losing():
    agent = train_agent(rooms(), "wolf-phc", 0, climb=0.1)
    agent.q[0, 0], agent.q[1, 0] = [1, 0, 0, 0], [-1, 0, 0, 0]
    for state in agent.q:
        agent.policy[state] = [1, 0, 0, 0]
        agent.compute_step_size(state)
        agent.policy[state] = [0, 1, 0, 0]
    assert (agent.compute_step_size((0, 0)), agent.compute_step_size((1, 0))) == (0.2, 0.1)


@pytest.mark.slow
def test_maxq_solves_taxi_with_published_table_size():
    agent = train_agent(taxi(), "maxq", 25_000, rate=1, epsilon=0.1)
    assert PolicyEvaluator(taxi()).compute_mean_return(agent.build_greedy_policy()) == pytest.approx(9.555, abs=0.2)
    for codes in np.ndindex(25, 5, 4):
        agent.build_greedy_policy()(codes)
    assert len(agent.values) == 632 - 16  # The published count includes the moves at each navigation target.


def test_maxq_rejects_other_domains():
    with pytest.raises(hq.ModelError, match="cannot learn Three rooms"):
        hq.steps_to_solve(rooms(), "maxq")


@pytest.mark.slow
def test_hexq_solves_taxi_in_fewer_steps_than_flat_learners():
    hexq_steps = hq.steps_to_solve(taxi())
    assert hexq_steps < 1500
    assert hq.steps_to_solve(taxi(), "r-max", limit=int(2 * hexq_steps)) == inf
    assert hq.steps_to_solve(taxi(), "q-learning", rate=1, limit=int(10 * hexq_steps)) == inf


@pytest.mark.slow
def test_policy_evaluation_does_not_affect_learning():
    def collect_action_counts(evaluate_agent):
        runner, evaluator = EpisodeRunner(rooms(slip=0.2)), PolicyEvaluator(rooms(slip=0.2))
        agent = make_agent("hexq", runner, {})

        def evaluate_policy():
            evaluator.compute_mean_return(agent.build_greedy_policy() if evaluate_agent else lambda codes: 0)
            return runner.step_count + 50

        runner.run_episodes(agent.run_episode, max_steps=600, callback=evaluate_policy)
        return agent.experience.action_counts

    assert collect_action_counts(True) == collect_action_counts(False)
