"""Wrapped environments, against closed forms and the tables of the unwrapped ones."""

import itertools
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import hexq_graph as hq

TAXI_SHAPE = (5, 5, 5, 4)


def make_lake(**options):
    return gymnasium.make("FrozenLake-v1", is_slippery=False, **options)


def compute_start_value(env):
    mdp = hq.from_gymnasium(env)
    return hq.decompose(mdp).values()[mdp.starts.to_mask()].mean()


def wrap_in_dict(env, **sizes):
    def split_observation(observation):
        return dict(zip(sizes, np.unravel_index(observation, tuple(sizes.values()))))

    space = spaces.Dict({name: spaces.Discrete(size) for name, size in sizes.items()})
    return wrappers.TransformObservation(env, split_observation, space)


def wrap_in_box_actions(env):
    return wrappers.TransformAction(env, lambda action: int(action[0]), spaces.Box(0, 4, (1,)))


class StepCost(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward - 0.125


class CachedStepCost(gymnasium.RewardWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.cache = {}

    def reward(self, reward):
        return self.cache.setdefault(reward, reward - 0.125)


class Coordinates(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = spaces.MultiDiscrete([4, 4])

    def observation(self, observation):
        return np.array(divmod(observation, self.unwrapped.ncol)[::-1])


class ShapedReward(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward - (getattr(self.unwrapped, "s", 0) == 62)


class LatePenalty(gymnasium.RewardWrapper):
    call_count = 0

    def reward(self, reward):
        self.call_count += 1
        return reward - (self.call_count > 10**6)


class RareSlip(gymnasium.ActionWrapper):
    def action(self, action):
        return 0 if self.np_random.random() < 1e-9 else action


class GoalPenalty(wrappers.TimeLimit):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, -reward, *rest


class OtherStart(gymnasium.Wrapper):
    def reset(self, **options):
        return super().reset(**options)


@pytest.mark.parametrize(
    ("make_env", "expected"),
    [
        (lambda: wrappers.TransformReward(gymnasium.make("FrozenLake8x8-v1"), lambda reward: -reward), 0),
        (lambda: wrappers.ClipReward(gymnasium.make("Taxi-v4"), -10, 5), 7.93 - 15),
        (lambda: StepCost(make_lake()), 0.25),
        (lambda: CachedStepCost(make_lake()), 0.25),
        (lambda: wrappers.TransformReward(StepCost(make_lake()), lambda reward: 2 * reward), 0.5),
        (lambda: StepCost(wrappers.TransformReward(make_lake(), lambda reward: 2 * reward)), 1.25),
        (lambda: wrappers.TransformAction(make_lake(), lambda action: action, spaces.Discrete(2)), 0),
        (lambda: wrappers.TransformAction(make_lake(), lambda action: action % 4, spaces.Discrete(8, start=-1)), 1),
        (lambda: wrappers.TransformObservation(StepCost(make_lake()), lambda cell: 15 - cell, None), 0.25),
        (lambda: wrappers.FlattenObservation(StepCost(make_lake())), 0.25),
        (lambda: wrappers.DtypeObservation(make_lake(), np.float32), 1),
        (lambda: wrappers.ReshapeObservation(wrappers.FlattenObservation(make_lake()), (4, 4)), 1),
        (lambda: wrappers.RescaleObservation(wrappers.DtypeObservation(make_lake(), np.float32), 0, 1), 1),
        (lambda: wrappers.DiscretizeObservation(wrappers.DtypeObservation(make_lake(), np.float64), 16), 1),
        (lambda: wrappers.FilterObservation(wrap_in_dict(make_lake(), row=4, col=4), ["row", "col"]), 1),
        (lambda: wrappers.Autoreset(wrappers.RecordEpisodeStatistics(StepCost(make_lake()))), 0.25),
        (lambda: StepCost(wrappers.RenderCollection(make_lake(render_mode="ansi"))), 0.25),
        (lambda: gymnasium.Wrapper(make_lake()), 1),
        (lambda: wrappers.DiscretizeAction(wrap_in_box_actions(StepCost(make_lake())), 4), 0.25),
        (lambda: wrappers.TransformReward(hq.to_gymnasium(hq.domains.taxi()), lambda reward: 2 * reward), 19.11),
    ],
)
@pytest.mark.slow
def test_table_passes_through_stateless_wrappers(make_env, expected):
    assert compute_start_value(make_env()) == pytest.approx(expected)


@pytest.mark.slow
def test_decoded_taxi_has_the_same_variables_and_values():
    env = gymnasium.make("Taxi-v4")
    decoded = wrappers.TransformObservation(env, env.unwrapped.decode, spaces.MultiDiscrete(TAXI_SHAPE))
    actual, expected = hq.from_gymnasium(decoded), hq.from_gymnasium(env)
    assert (actual.variables, actual.hints) == (expected.variables, expected.hints)
    assert np.array_equal(hq.decompose(actual).values(), hq.decompose(expected).values())
    assert np.array_equal(actual.starts.to_mask(), expected.starts.to_mask())


@pytest.mark.parametrize(
    "wrap", [Coordinates, wrappers.FlattenObservation, lambda env: wrap_in_dict(env, row=4, col=4)]
)
@pytest.mark.slow
def test_variable_names_follow_their_values(wrap):
    env = wrap(make_lake())
    description = hq.describe_env(env)
    assert description.state(env.observation(14)) == {"row": 3, "col": 2}
    assert description.hints.get_cell({"row": 3, "col": 2}) == (3, 2)
    for hierarchy in hq.decompose(hq.from_gymnasium(env)), hq.learn(env, steps=600).hierarchy:
        assert hierarchy.value({"row": 3, "col": 2}) == 1


@pytest.mark.slow
def test_dict_keys_name_the_variables_and_keep_the_hints():
    env = wrap_in_dict(gymnasium.make("Taxi-v4"), y=5, x=5, passenger=5, goal=4)
    description = hq.describe_env(env)
    state = description.state(env.observation(328))
    assert state == {"y": 3, "x": 1, "passenger": 2, "goal": 0}
    assert description.hints.get_cell(state) == (3, 1)


def test_names_that_cannot_be_matched_to_dict_keys_are_rejected():
    with pytest.raises(hq.ModelError, match="must use the keys"):
        hq.describe_env(wrap_in_dict(make_lake(), row=4, col=4), ["r", "c"])


def test_renumbered_observations_lose_the_built_in_names():
    env = wrappers.TransformObservation(make_lake(), lambda cell: 15 - cell, None)
    assert list(hq.from_gymnasium(env).starts) == [{"state": 15}]


def test_action_names_follow_a_permutation():
    env = wrappers.TransformAction(make_lake(), lambda action: 3 - action, None)
    mdp = hq.from_gymnasium(env)
    assert mdp.actions == ("up", "right", "down", "left")
    assert mdp.outcomes({"row": 0, "col": 0}, "right")[0].changes == {"col": 1}


def test_equivalent_states_may_share_an_observation():
    def step(state, action):
        return hq.Outcome({"cell": min(state["cell"] + 1, 2)}, -1, done=state["cell"] == 2)

    env = hq.to_gymnasium(hq.MDP({"colour": range(2), "cell": range(3)}, ["go"], step))
    mdp = hq.from_gymnasium(wrappers.TransformObservation(env, lambda codes: codes[1], spaces.Discrete(3)))
    assert hq.decompose(mdp).values().tolist() == [-3, -2, -1]


def add_closure_over_state(env):
    return wrappers.TransformReward(env, lambda reward: reward - (env.unwrapped.s == 62))


def add_closure_over_generator(env):
    generator = np.random.default_rng(0)
    return wrappers.TransformReward(env, lambda reward: reward - (generator.random() < 1e-9))


def add_closure_over_counter(env):
    counter = itertools.count()
    return wrappers.TransformReward(env, lambda reward: reward - next(counter))


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda env: wrappers.StickyAction(env, 1e-9), "overrides reset"),
        (lambda env: wrappers.RepeatAction(env, 2), "overrides step"),
        (lambda env: wrappers.DelayObservation(env, 1), "overrides reset"),
        (lambda env: wrappers.FrameStackObservation(env, 2), "overrides step"),
        (wrappers.TimeAwareObservation, "overrides step"),
        (wrappers.NormalizeReward, "overrides step"),
        (lambda env: wrappers.NormalizeObservation(wrappers.FlattenObservation(env)), "not a function"),
        (lambda env: wrappers.MaxAndSkipObservation(wrappers.FlattenObservation(env)), "overrides step"),
        (lambda env: wrappers.ClipAction(wrap_in_box_actions(env)), "must be Discrete"),
        (lambda env: GoalPenalty(env, 50), "overrides step"),
        (OtherStart, "overrides reset"),
        (ShapedReward, "uses 's'"),
        (LatePenalty, "keeps state"),
        (RareSlip, "uses '_np_random'"),
        (add_closure_over_state, "uses 's'"),
        (add_closure_over_generator, "random numbers"),
        (add_closure_over_counter, "keeps state"),
        (lambda env: wrappers.TransformReward(env, lambda reward: reward - (random.random() < 1e-9)), "random numbers"),
        (lambda env: wrappers.TransformReward(env, lambda reward: reward - (env._elapsed_steps > 150)), "_elapsed"),
        (lambda env: wrappers.TransformReward(env, lambda reward: 1 / reward), "ZeroDivisionError"),
        (lambda env: wrappers.TransformReward(env, lambda reward: None), "must return a number"),
        (lambda env: wrappers.TransformAction(env, lambda action: action + 1, None), "not in the action space"),
        (lambda env: wrappers.TransformObservation(env, lambda cell: cell + 1, None), "not in the observation space"),
        (lambda env: wrappers.TransformObservation(env, lambda cell: min(cell, 62), None), "not an MDP"),
    ],
)
@pytest.mark.slow
def test_other_wrappers_are_rejected_by_name(wrap, cause):
    env = wrap(gymnasium.make("FrozenLake8x8-v1"))
    unwrapped_class = type(env.unwrapped)
    with pytest.raises(hq.ModelError, match=cause) as error:
        hq.from_gymnasium(wrappers.RecordEpisodeStatistics(env))
    assert type(env).__name__ in str(error.value)
    assert type(env.unwrapped) is unwrapped_class


def test_learn_rejects_box_observations_of_several_steps():
    with pytest.raises(hq.ModelError, match="HEXQ needs discrete variables"):
        hq.learn(wrappers.MaxAndSkipObservation(wrappers.FlattenObservation(make_lake())), steps=10)


def test_reading_preserves_the_current_episode():
    env = StepCost(gymnasium.make("FrozenLake-v1"))
    env.reset(seed=1)
    env.step(1)
    expected = env.unwrapped.s, env.np_random.bit_generator.state, env.env._elapsed_steps
    hq.from_gymnasium(env)
    assert (env.unwrapped.s, env.np_random.bit_generator.state, env.env._elapsed_steps) == expected


def test_notes_name_the_smallest_time_limit():
    env = wrappers.TimeLimit(make_lake(), 500)
    expected = ["FrozenLake-v1 has a time limit of 100 steps. The values are for the task without a time limit."]
    assert hq.from_gymnasium(env).notes == hq.learn(env, steps=50).hierarchy.mdp.notes == expected
    assert hq.from_gymnasium(env.unwrapped).notes == []
