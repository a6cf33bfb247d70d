import pickle
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils.env_checker import check_env

import hexq_graph as hq


@pytest.mark.parametrize(
    ("name", "options", "mean"),
    [
        ("Taxi-v4", {}, 7.93),
        ("Taxi-v4", {"is_rainy": True}, 3.954575),
        ("CliffWalking-v1", {}, -13),
        ("CliffWalking-v1", {"is_slippery": True}, -64.709176),
        ("FrozenLake-v1", {}, 0.823529),
    ],
)
@pytest.mark.slow
def test_mean_value_over_the_start_distribution(name, options, mean):
    env = gymnasium.make(name, **options)
    hierarchy = hq.decompose(hq.from_gymnasium(env))
    assert hierarchy.values().ravel() @ env.unwrapped.initial_state_distrib == pytest.approx(mean, abs=1e-6)
    assert (hierarchy.mdp.starts.to_mask().ravel() == (env.unwrapped.initial_state_distrib > 0)).all()


@pytest.mark.parametrize(
    ("name", "options", "mean"),
    [("Taxi-v4", {}, 7.93), ("CliffWalking-v1", {}, -13), ("FrozenLake-v1", {"is_slippery": False}, 1)],
)
@pytest.mark.slow
def test_policy_return_in_environment_equals_value(name, options, mean):
    env = gymnasium.make(name, **options)
    hierarchy, description, returns = hq.decompose(hq.from_gymnasium(env)), hq.describe_env(env), []
    for observation in np.flatnonzero(env.unwrapped.initial_state_distrib):
        env.reset(seed=0)
        env.unwrapped.s, done = observation, False
        returns.append(0)
        for _ in range(30):
            observation, reward, done, _, _ = env.step(
                description.action(hierarchy.action(description.state(observation)))
            )
            returns[-1] += reward
            if done:
                break
        assert done
    assert np.mean(returns) == pytest.approx(mean)


def test_taxi_has_the_published_hierarchy():
    hierarchy = hq.decompose(hq.from_gymnasium("Taxi-v4"), order=[("row", "col"), "passenger", "destination"])
    assert ([len(level.exits) for level in hierarchy.levels], hierarchy.storage) == ([8, 4, 0], 776)
    assert {*hierarchy.mdp.hints.walls} == {*hq.domains.taxi().hints.walls}


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1", "FrozenLake-v1"])
@pytest.mark.slow
def test_arrow_hints_match_action_directions(name):
    mdp = hq.from_gymnasium(gymnasium.make(name, **({"is_slippery": False} if "Lake" in name else {})))
    state = next(iter(mdp.starts)) | {"row": 1, "col": 2 if "Taxi" not in name else 3}
    for action, (down, right) in mdp.hints.arrows.items():
        [outcome] = mdp.outcomes(state, action)
        assert mdp.hints.get_cell(state | outcome.changes) == (state["row"] + down, state["col"] + right)


class Corridor(gymnasium.Env):
    """Six cells. A step advances with `success_probability`; the table lists it as 0.4 + 0.4."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(1)

    def __init__(self, success_probability=0.8):
        self.success_probability = success_probability
        self.P = [[[(0.4, s + 1, -1, False), (0.2, s, -1, False), (0.4, s + 1, -1, False)]] for s in range(5)]
        self.P.append([[(1, 5, 0, False)]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return 0, {}

    def step(self, action):
        reward = -(self.s < 5)
        self.s = min(self.s + (self.np_random.random() < self.success_probability), 5)
        return self.s, reward, False, False, {}


def test_custom_environment_accepts_variables():
    env = Corridor()
    env.reset(seed=1)
    before = env.np_random.bit_generator.state
    mdp = hq.from_gymnasium(env, {"lap": ["a", "b"], "cell": 3}, ["go"])
    assert hq.decompose(mdp).values() == pytest.approx(np.array([[5, 4, 3], [2, 1, 0]]) / -0.8)
    assert [each.probability for each in mdp.outcomes({"lap": "a", "cell": 0}, "go")] == pytest.approx([0.2, 0.8])
    assert (env.s, env.np_random.bit_generator.state) == (0, before)


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: gymnasium.make("Taxi-v4", fickle_passenger=True),
        lambda: gymnasium.make("Taxi-v4", fickle_passenger=True, fickle_probability=0.001),
        lambda: Corridor(success_probability=0.4),
    ],
)
def test_steps_that_contradict_table_are_rejected(make_env):
    with pytest.raises(hq.ModelError, match=r"disagree with its table.*hq\.learn"):
        hq.from_gymnasium(make_env())


def test_invalid_environments_are_rejected():
    broken = Corridor()
    broken.P[2][0] = [(1, 3, -1)]
    for env, variables, message in [
        ("Blackjack-v1", None, r"no table.*hq\.learn"),
        ("CartPole-v1", None, "discrete variables"),
        ("Nowhere-v0", None, "Nowhere"),
        (Corridor(), {"x": 4}, "the variables have 4 values, but the observations of Corridor have 6"),
        (broken, None, r"P\[2\]\[0\] is not of the form"),
    ]:
        with pytest.raises(hq.ModelError, match=message):
            hq.from_gymnasium(env, variables)


@pytest.mark.parametrize(
    ("space", "variables", "observation", "state"),
    [
        (spaces.Discrete(3, start=5), None, 6, {"state": 6}),
        (spaces.Discrete(6, start=1), {"a": "xy", "b": 3}, 5, {"a": "y", "b": 1}),
        (spaces.MultiDiscrete([2, 3]), ["a", "b"], np.array([1, 2]), {"a": 1, "b": 2}),
        (spaces.MultiDiscrete([2, 3], start=[-1, 1]), None, np.array([-1, 3]), {"x0": -1, "x1": 3}),
        (spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1)]), None, (1, [0]), {"x0": 1, "x1_0": 0}),
        (
            spaces.Dict(b=spaces.Discrete(2), a=spaces.Discrete(2)),
            {"a": "pq", "b": "rs"},
            {"a": 0, "b": 1},
            {"a": "p", "b": "s"},
        ),
    ],
)
def test_observations_become_states(space, variables, observation, state):
    env = Corridor()
    env.observation_space = space
    description = pickle.loads(pickle.dumps(hq.describe_env(env, variables)))
    assert description.state(observation) == state
    with pytest.raises(hq.ModelError, match="not in the observation space"):
        description.state(99)


@pytest.mark.slow
def test_mdp_env_samples_outcome_probabilities_and_preserves_names():
    mdp = hq.domains.taxi(slip=0.2)
    env = wrappers.TimeLimit(
        pickle.loads(pickle.dumps(hq.to_gymnasium(hq.from_gymnasium(wrappers.TimeLimit(hq.to_gymnasium(mdp), 50))))), 9
    )
    description, frequencies = hq.describe_env(env), Counter()
    assert (description.space.variables, description.hints) == (mdp.variables, mdp.hints)
    env.reset(seed=0)
    for _ in range(4000):
        env.reset(options={"state": {"taxi": 12, "passenger": 0, "destination": 4}})
        frequencies[description.state(env.step(description.action("north"))[0])["taxi"]] += 1 / 4000
    assert frequencies == pytest.approx({7: 0.8, 11: 0.1, 13: 0.1}, abs=0.02)


def test_unavailable_action_is_self_loop_with_minimum_reward():
    env = hq.to_gymnasium(
        hq.MDP({"x": [7]}, "ab", lambda _, action: hq.Outcome({}, -5, done=True) if action == "a" else [])
    )
    check_env(env, skip_render_check=True)
    assert env.reset()[1]["action_mask"].tolist() == [1, 0]
    assert env.step(1)[:4] == ([0], -5, False, False)
    with pytest.raises(hq.ModelError, match="from 0 to 1"):
        env.step(2)
