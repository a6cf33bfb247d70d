import random

import gymnasium
import pytest
import simpleoptions
from gymnasium.utils.env_checker import check_env

import hexq_graph as hq

START = {"taxi": 10, "passenger": 0, "destination": 4}
TO_CELL_0 = 6


def make_taxi(time_limit=100, **settings):
    mdp = hq.domains.taxi()
    env = gymnasium.wrappers.TimeLimit(hq.to_gymnasium(mdp), time_limit)
    env = hq.OptionWrapper(env, hq.decompose(mdp).get_options(), **settings)
    env.reset(options={"state": START})
    return env


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("env_id", ["Taxi-v4", "FrozenLake-v1"])
def test_wrapper_passes_check_env(env_id):
    env = gymnasium.make(env_id)
    options = hq.decompose(hq.from_gymnasium(env)).get_options()
    wrapped = hq.OptionWrapper(env, options)
    check_env(wrapped, skip_render_check=True)
    assert wrapped.action_space.n == env.action_space.n + len(options)


def test_info_has_duration_discounted_reward_and_mask():
    observation, reward, _, _, info = make_taxi(discount=0.9).step(TO_CELL_0)
    assert (observation[0], reward, info["duration"]) == (0, -2, 2)
    assert (info["discounted_reward"], info["discount"]) == pytest.approx((-1.9, 0.81))
    assert info["action_mask"].tolist() == [1] * 6 + [0, 1, 1, 1]


def test_masked_option_leaves_the_environment_unchanged():
    env = make_taxi()
    expected = env.step(TO_CELL_0)[0].tolist()
    observation, reward, _, _, info = env.step(TO_CELL_0)
    assert (observation.tolist(), reward, info["duration"]) == (expected, -1, 0)


@pytest.mark.parametrize(("settings", "expected"), [({"time_limit": 1}, True), ({"max_duration": 1}, False)])
def test_limits_interrupt_an_option(settings, expected):
    *_, truncated, info = make_taxi(**settings).step(TO_CELL_0)
    assert (truncated, info["duration"]) == (expected, 1)


def test_action_outside_the_space_is_an_error():
    with pytest.raises(hq.ModelError, match="not 10"):
        make_taxi().step(10)


class LibraryOption(simpleoptions.BaseOption):
    """A hexq option in the interface of simpleoptions, whose states must be hashable."""

    def __init__(self, option):
        self.option = option

    def initiation(self, state):
        return self.option.can_initiate(dict(state))

    def policy(self, state, test=False):
        return self.option.select_action(dict(state))

    def termination(self, state):
        return float(self.option.is_terminal(dict(state)))

    def __hash__(self):
        return hash(self.option)


class LibraryEnvironment(simpleoptions.BaseEnvironment):
    """A deterministic model in the interface of simpleoptions. The empty state is terminal."""

    def __init__(self, mdp, start):
        super().__init__()
        self.mdp, self.start = mdp, tuple(start.items())

    def reset(self, state=None):
        self.current_state = state or self.start
        return self.current_state

    def step(self, action, state=None):
        state = dict(state or self.current_state)
        [outcome] = self.mdp.outcomes(state, action)
        self.current_state = () if outcome.done else tuple((state | outcome.changes).items())
        return self.current_state, outcome.reward, outcome.done, {}

    def get_state_space(self):
        return {tuple(state.items()) for state in self.mdp.states}

    def get_action_space(self):
        return set(self.mdp.actions)

    def get_available_actions(self, state=None):
        return [] if self.is_state_terminal(state) else list(self.mdp.actions)

    def is_state_terminal(self, state=None):
        return (self.current_state if state is None else state) == ()

    def get_initial_states(self):
        return [self.start]

    get_successors = render = close = seed = None  # abstract, and unused by the agent


@pytest.mark.slow
def test_simpleoptions_agent_learns_with_the_options():
    random.seed(0)
    mdp = hq.domains.four_rooms()
    env = LibraryEnvironment(mdp, hq.locate_cell(mdp, 1, 1))
    options = [LibraryOption(option) for option in hq.decompose(mdp).get_options()]
    env.set_options(options + [simpleoptions.PrimitiveOption(action, env) for action in mdp.actions])
    agent = simpleoptions.OptionAgent(
        env, epsilon=1.0, macro_alpha=1.0, intra_option_alpha=1.0, gamma=1.0, default_action_value=-1000.0
    )
    agent.run_agent(num_epochs=1, epoch_length=15_000, verbose_logging=False)
    best_value = max(agent.q_table[hash(env.start), hash(option)] for option in options if option.initiation(env.start))
    assert best_value == hq.solve_flat(mdp).value(dict(env.start)) == -20
