"""SMDP Q-learning, planning with options, and linear SARSA."""

from dataclasses import replace

import gymnasium
import pytest

import hexq_graph as hq
from hexq_graph.domains.four_rooms import MAP
from hexq_graph.experiments.planning import count_planning_sweeps
from hexq_graph.learning.registry import make_agent
from hexq_graph.learning.runner import EpisodeRunner


class WalkOption:
    """An option that is not part of a hierarchy: take `action` until x reaches `target`."""

    def __init__(self, target, action="go"):
        self.target, self.action = target, action

    def can_initiate(self, state):
        return state["x"] < self.target

    def select_action(self, state):
        return self.action

    def is_terminal(self, state):
        return state["x"] >= self.target


def make_chain(length, actions=("go",)):
    def step(state, action):
        is_last = state["x"] == length - 1
        return hq.Outcome({"x": state["x"] + (not is_last)}, -1, done=is_last) if action == "go" else hq.Outcome({}, -1)

    return hq.MDP({"x": range(length)}, actions, step, start={"x": [0]})


def make_sparse_four_rooms():
    """Return four rooms with reward 1 at a goal near a doorway, and only the options that lead to a doorway."""
    rooms = hq.from_maze(MAP, goal=(9, 9), start=(1, 1))
    cases = replace(rooms.cases, reward=rooms.cases.done * 1.0)
    mdp = hq.MDP.from_cases(rooms.states, cases, rooms.starts, discount=0.9)

    def leads_to_doorway(option):
        reason_kinds = {reason.kind for pair in option.sub_mdp.exits for reason in pair.reasons}
        return "context" in reason_kinds and "ends" not in reason_kinds

    return mdp, list(filter(leads_to_doorway, hq.decompose(mdp).get_options(level=1)))


def test_hallway_options_learn_four_rooms_faster_than_primitive_actions():
    mdp, options = make_sparse_four_rooms()
    learners = {"hallways": {"learner": "smdp-q-learning", "options": options}, "q-learning": {}}
    results = hq.run_trials(mdp, learners, trials=10, episodes=30, rate=1 / 8, epsilon=0.1, jobs=1)
    assert results.table("hallways").sum() < 0.7 * results.table("q-learning").sum()


def test_hallway_options_plan_four_rooms_in_fewer_sweeps():
    mdp, options = make_sparse_four_rooms()
    assert count_planning_sweeps(mdp, options) < 0.6 * count_planning_sweeps(mdp)


@pytest.mark.parametrize(("targets", "expected"), [((), 10), ((9,), 2), ((5, 9), 2), ((5,), 6), ((10,), 1)])
def test_sweep_count_equals_number_of_decisions_on_chain(targets, expected):
    chain = make_chain(10)
    mdp = hq.MDP.from_cases(chain.states, replace(chain.cases, reward=chain.cases.done * 1.0), discount=0.9)
    assert count_planning_sweeps(mdp, [WalkOption(target) for target in targets]) == expected


def test_planning_rejects_undiscounted_option_that_never_terminates():
    with pytest.raises(hq.ModelError, match="may never terminate"):
        count_planning_sweeps(make_chain(3, ["go", "wait"]), [WalkOption(2, "wait")])


def test_smdp_update_discounts_rewards_and_next_value_by_duration():
    runner = EpisodeRunner(make_chain(4), discount=0.5)
    agent = make_agent("smdp-q-learning", runner, {"options": [WalkOption(3)], "rate": 1, "initial": 16})
    values, _ = agent._get_entry((0,))
    values[0] = 0
    runner.run_episodes(agent.run_episode, max_steps=3)
    assert values == [0, -1 - 0.5 - 0.25 + 16 / 8]


def test_smdp_q_learning_without_options_is_q_learning():
    learners = {"smdp-q-learning": {"options": []}, "q-learning": {}}
    results = hq.run_trials(hq.domains.hanoi(3), learners, trials=2, episodes=20, epsilon=0.1, jobs=1)
    assert (results.table("smdp-q-learning") == results.table("q-learning")).all()


def test_options_over_states_and_observations_give_same_trials():
    env = gymnasium.make("Taxi-v4")
    hierarchy = hq.decompose(hq.from_gymnasium(env))
    option_lists = {"default": None, "states": hierarchy.get_options(), "observations": hierarchy.get_options(env=env)}
    learners = {label: {"learner": "smdp-q-learning", "options": options} for label, options in option_lists.items()}
    results = hq.run_trials(env, learners, trials=1, episodes=3, jobs=1)
    assert len({results.table(label, "reward").sum() for label in learners}) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": [object()]}, r"options\[0\] must have the methods can_initiate"),
        ({"options": WalkOption(1)}, "options must be a list"),
        ({"options": [WalkOption(2, "fly")]}, "unknown action 'fly'"),
        ({"degree": 0}, "degree must be"),
    ],
)
def test_invalid_setting_is_rejected(settings, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.run_trials(make_chain(3), ["smdp-q-learning", "linear-sarsa"], trials=1, episodes=9, jobs=1, **settings)


@pytest.mark.parametrize(("degree", "expected"), [(1, -0.25), (2, -1 / 6)])
def test_linear_sarsa_generalizes_to_states_that_share_a_feature(degree, expected):
    variables = {"x": [0, 1], "y": [0, 1]}
    runner = EpisodeRunner(hq.MDP(variables, ["go"], lambda *_: hq.Outcome({}, -1, done=True), [{"x": 0, "y": 0}]))
    agent = make_agent("linear-sarsa", runner, {"rate": 0.5, "degree": degree})
    runner.run_episodes(agent.run_episode, max_steps=1)
    assert [agent.compute_values(state)[0] for state in [(0, 0), (0, 1), (1, 1)]] == pytest.approx([-0.5, expected, 0])
