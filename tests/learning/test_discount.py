"""The learners with a discount, against the flat optimum of the true model."""

from math import inf

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

import hexq_graph as hq
from hexq_graph.domains import continuing_taxi, hanoi, patrol, rooms, taxi
from hexq_graph.experiments.evaluation import PolicyEvaluator


def make_ring(discount):
    """Return a continuing task: walk around a ring, and earn 5 for each switch of the lamp in cell 2."""

    def step(state, action):
        if action == "switch":
            return hq.Outcome({"lamp": 1 - state["lamp"], "cell": 0}, 5) if state["cell"] == 2 else hq.Outcome({}, -1)
        return hq.Outcome({"cell": (state["cell"] + action) % 4}, -1)

    return hq.MDP({"cell": range(4), "lamp": [0, 1]}, [1, -1, "switch"], step, discount=discount)


@pytest.mark.slow
@pytest.mark.parametrize("mdp", [taxi(discount=0.95), patrol(3)], ids=repr)
def test_learned_values_equal_discounted_optimum(mdp):
    learned, starts = hq.learn(mdp, steps=2000).hierarchy, mdp.starts.to_mask()
    assert learned.discount == 0.95
    assert learned.values()[starts] == pytest.approx(hq.solve_flat(mdp).values()[starts])


@pytest.mark.slow
def test_hexq_solves_continuing_taxi():
    assert hq.steps_to_solve(continuing_taxi(), limit=2000) < inf


@pytest.mark.slow
def test_reward_noise_creates_no_step_reward_exit():
    mdp, rng = rooms(discount=0.95), np.random.default_rng(0)
    env = TransformReward(hq.to_gymnasium(mdp), lambda reward: reward + rng.normal(0, 0.5))
    learned, expected = hq.learn(env, steps=2000).hierarchy, hq.decompose(mdp)
    assert {pair.key for pair in learned.levels[0].exits} == {pair.key for pair in expected.levels[0].exits}
    assert learned.values().mean() == pytest.approx(expected.values().mean(), abs=0.3)


def test_discount_argument_overrides_model_and_applies_to_environment():
    assert hq.learn(hanoi(2, discount=0.9), 200, discount=0.5).hierarchy.value({"disc1": 0, "disc2": 0}) == -1.75
    assert hq.learn(hanoi(2, discount=0.9), 200, discount=1).hierarchy.value({"disc1": 0, "disc2": 0}) == -3
    run = hq.learn(gymnasium.make("FrozenLake-v1", is_slippery=False), 600, discount=0.9)
    assert run.hierarchy.value({"row": 0, "col": 0}) == pytest.approx(0.9**5)


@pytest.mark.parametrize("name", [name for name in hq.LEARNERS if name != "maxq"])
def test_learner_solves_continuing_task(name):
    settings = {"initial": 20} if name in ("sarsa", "sweeping", "hexq-random") else {}
    assert hq.steps_to_solve(make_ring(0.9), name, limit=30_000, **settings) < inf


@pytest.mark.parametrize(("discount", "expected"), [(0.5, "stay"), (0.99, "leave")])
@pytest.mark.parametrize("name", ["hexq", "hexq-random", "q-learning", "sweeping"])
def test_discount_decides_between_near_and_distant_reward(name, discount, expected):
    def step(state, action):
        if action == "stay":
            return hq.Outcome({}, 0.1)
        return hq.Outcome({"x": min(state["x"] + 1, 9)}, 20 * (state["x"] == 9), done=state["x"] == 9)

    mdp = hq.MDP({"x": range(10), "unused": [0, 1]}, ["stay", "leave"], step, start={"x": [0]})
    assert hq.solve_flat(mdp, discount).action({"x": 0, "unused": 0}) == expected
    settings = {} if name == "hexq" else {"initial": 25}
    assert hq.steps_to_solve(mdp, name, discount=discount, tolerance=0.01, limit=30_000, **settings) < inf


@pytest.mark.slow
def test_maxq_solves_discounted_taxi():
    assert hq.steps_to_solve(taxi(discount=0.95), "maxq", rate=1, epsilon=0.1, limit=100_000) < inf


def test_evaluator_discounts_policy_that_never_terminates():
    assert PolicyEvaluator(taxi(discount=0.9)).compute_mean_return(lambda codes: 0) == pytest.approx(-10)


def test_trials_truncate_continuing_task_at_horizon():
    results = hq.run_trials(make_ring(0.5), ["hexq", "q-learning"], trials=1, episodes=3, jobs=1, discount=0.95)
    assert results.table("hexq").tolist() == results.table("q-learning").tolist() == [[200] * 3]
    assert results.table("hexq", "reward")[0, -1] > 0.8 * 200  # The optimum earns 3 in every 3 steps.


@pytest.mark.parametrize("discount", [0, 1.5, "0.9"])
@pytest.mark.parametrize("function", [hq.learn, hq.run_trials, hq.steps_to_solve])
def test_invalid_discount_is_rejected(function, discount):
    with pytest.raises(hq.ModelError, match="discount must be"):
        function(rooms(), discount=discount)
