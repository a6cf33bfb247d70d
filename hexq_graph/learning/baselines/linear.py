"""SARSA with linear function approximation over features of the state variables."""

from collections import defaultdict
from itertools import combinations

from hexq_graph.learning.agent import Agent, Policy, argmax
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings


class LinearSarsa(Agent):
    """Semi-gradient SARSA(0): Q(s, a) is the sum of one weight for each active binary feature.

    There is one feature for each combination of the values of at most `degree` variables. The learning rate is
    divided among the active features, so an update moves Q(s, a) by `rate` times its error.
    """

    default_settings = Settings(rate=0.5, epsilon=0.1, decay=0.99)  # Shared weights soon lose their optimism.
    setting_names = (*Agent.setting_names, "degree")

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        columns = range(len(runner.space.names))
        degrees = range(1, min(settings.degree, len(columns)) + 1)
        self._column_sets = [subset for degree in degrees for subset in combinations(columns, degree)]
        initial_weights = [settings.initial / len(self._column_sets)] * len(self.actions)
        self.weights: defaultdict[tuple[tuple[int, int], ...], list[float]] = defaultdict(initial_weights.copy)
        self._active_weights: dict[EncodedState, list[list[float]]] = {}

    def run_episode(self, state: EncodedState) -> None:
        epsilon, step_size = self.epsilon, self.settings.rate / len(self._column_sets)
        action = self.select_epsilon_greedy(self.compute_values(state), epsilon)
        while True:
            (next_state, target), next_action = self.runner.step(action), 0
            if next_state is not None:
                next_values = self.compute_values(next_state)
                next_action = self.select_epsilon_greedy(next_values, epsilon)
                target += self.settings.discount * next_values[next_action]
            active_weights = self._get_active_weights(state)
            change = step_size * (target - sum([weights[action] for weights in active_weights]))
            for weights in active_weights:
                weights[action] += change
            if next_state is None:
                return
            state, action = next_state, next_action

    def build_greedy_policy(self) -> Policy:
        return lambda state: argmax(self.compute_values(state))

    def compute_values(self, state: EncodedState) -> list[float]:
        """Return Q of each action in `state`."""
        return list(map(sum, zip(*self._get_active_weights(state))))

    def _get_active_weights(self, state: EncodedState) -> list[list[float]]:
        """Return the weights of each feature that is 1 in `state`, with one weight per action."""
        if state not in self._active_weights:
            features = [tuple((column, state[column]) for column in columns) for columns in self._column_sets]
            self._active_weights[state] = [self.weights[feature] for feature in features]
        return self._active_weights[state]
