"""Every accepted argument of a learner has an effect."""

import gymnasium
import pytest

import hexq_graph as hq
from hexq_graph.domains import rooms


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 1}, "rate=1 has no effect on hexq: it applies only to hexq-random"),
        ({"exploration": "random", "trace": 0.5}, "trace=0.5 has no effect on hexq-random"),
        ({"exploration": "random", "decay": 0.5}, "epsilon is 0"),
    ],
)
def test_learn_rejects_setting_without_effect(settings, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.learn(rooms(), steps=10, **settings)


@pytest.mark.parametrize(
    ("learners", "settings", "message"),
    [
        (["hexq", "q-learning"], {"trace": 0.5}, "trace=0.5 has no effect on hexq, q-learning"),
        ({"hexq": {"rate": 1}, "q-learning": {}}, {}, "rate=1 has no effect on hexq"),
        ({"q-learning": {"rate": 1}}, {"rate": 0.5}, "has its own rate"),
        (["r-max"], {"order": ["room", "position"]}, "order=.* has no effect on r-max"),
    ],
)
def test_trials_reject_setting_that_affects_no_learner(learners, settings, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.run_trials(rooms(), learners, trials=1, episodes=1, jobs=1, **settings)


def test_steps_to_solve_rejects_setting_without_effect():
    with pytest.raises(hq.ModelError, match="rate=1 has no effect on sweeping"):
        hq.steps_to_solve(rooms(), "sweeping", rate=1)


def test_actions_are_named():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    run = hq.learn(env, steps=600, actions=iter("WSEN"))
    assert (run.hierarchy.action({"row": 3, "col": 2}), run.action(14)) == ("E", 2)


def test_notes_name_a_truncation_by_the_environment_itself():
    class TruncatingWrapper(gymnasium.Wrapper):
        step_count = 0

        def reset(self, **options):
            self.step_count = 0
            return super().reset(**options)

        def step(self, action):
            self.step_count += 1
            observation, reward, done, _, info = super().step(action)
            return observation, reward, done, self.step_count == 3, info

    [note] = hq.learn(TruncatingWrapper(hq.to_gymnasium(rooms())), steps=50).hierarchy.mdp.notes
    assert "truncated an episode after 3 steps" in note
