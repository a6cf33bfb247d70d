"""SMDP Q-learning over primitive actions and options (Sutton, Precup and Singh, 1999)."""

from hexq_graph.api.decompose import decompose
from hexq_graph.envs.observation_option import StateOption
from hexq_graph.io.gymnasium import from_gymnasium
from hexq_graph.learning.agent import Agent, Policy, argmax
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings

_MAX_OPTION_DURATION = 10_000


class SMDPQLearning(Agent):
    """After an option has run for k steps from s to s', the target of Q(s, o) is R + discount ** k * max Q(s', .).

    R is the discounted sum of the k rewards. A primitive action is an option of one step. Without the setting
    `options`, the agent gets those of level 1 of the true model's hierarchy, at no cost in steps.
    """

    setting_names = (*Agent.setting_names, "options")

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self.options = _build_hexq_options(runner) if settings.options is None else settings.options
        self._entries: dict[EncodedState, tuple[list[float], list[StateOption]]] = {}

    def run_episode(self, state: EncodedState) -> None:
        epsilon = self.epsilon
        while True:
            values, options = self._get_entry(state)
            index = self.select_epsilon_greedy(values, epsilon)
            if index in self.actions:
                (next_state, target), discount = self.runner.step(index), self.settings.discount
            else:
                next_state, target, discount = self._run_option(options[index - len(self.actions)], state)
            if next_state is not None:
                target += discount * max(self._get_entry(next_state)[0])
            values[index] += self.settings.rate * (target - values[index])
            if next_state is None:
                return
            state = next_state

    def build_greedy_policy(self) -> Policy:
        """Return the policy that takes the first action of the greedy option, and selects again at each step."""

        def select_action(state: EncodedState) -> int:
            values, options = self._get_entry(state)
            index, space = argmax(values), self.runner.space
            if index in self.actions:
                return index
            return space.encode_action(options[index - len(self.actions)].select_action(space.decode_state(state)))

        return select_action

    def _run_option(self, option: StateOption, state: EncodedState) -> tuple[EncodedState | None, float, float]:
        """Return the state in which `option` terminates, R, and discount ** k."""
        space, total_reward, discount = self.runner.space, 0.0, 1.0
        decoded = space.decode_state(state)
        for _ in range(_MAX_OPTION_DURATION):
            next_state, reward = self.runner.step(space.encode_action(option.select_action(decoded)))
            total_reward += discount * reward
            discount *= self.settings.discount
            if next_state is None or option.is_terminal(decoded := space.decode_state(next_state)):
                break
        return next_state, total_reward, discount

    def _get_entry(self, state: EncodedState) -> tuple[list[float], list[StateOption]]:
        """Return the Q values in `state`, primitive actions first, and the options that can be initiated there."""
        if state not in self._entries:
            decoded = self.runner.space.decode_state(state)
            options = [option for option in self.options if option.can_initiate(decoded)]
            self._entries[state] = [float(self.settings.initial)] * (len(self.actions) + len(options)), options
        return self._entries[state]


def _build_hexq_options(runner: EpisodeRunner) -> list[StateOption]:
    """Return the options that reach an exit on level 1 of the true model's hierarchy."""
    mdp = runner.mdp or from_gymnasium(runner.env, variables=runner.space.variables, actions=runner.space.actions)
    options = decompose(mdp, discount=runner.discount).get_options(level=1)
    return [option for option in options if option.sub_mdp.exits]
