"""Flat, model-free agents with a table of Q values. They differ in `select_action` and `update_values`."""

from abc import abstractmethod
from collections import Counter, defaultdict

from hexq_graph.learning.agent import Agent, Policy, argmax
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings

_MIN_TRACE = 0.01


class TabularAgent(Agent):
    """An agent that acts epsilon-greedily on the table `q`."""

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self.initial_values = [float(settings.initial)] * len(self.actions)
        self.q: defaultdict[EncodedState, list[float]] = defaultdict(self.initial_values.copy)

    def run_episode(self, state: EncodedState) -> None:
        epsilon = self.epsilon
        while True:
            action = self.select_action(state, epsilon)
            next_state, reward = self.runner.step(action)
            self.update_values(state, action, reward, next_state)
            if next_state is None:
                return
            state = next_state

    def select_action(self, state: EncodedState, epsilon: float) -> int:
        return self.select_epsilon_greedy(self.q[state], epsilon)

    @abstractmethod
    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        """Learn from one step. `next_state` is None if the episode terminated."""

    def build_greedy_policy(self) -> Policy:
        return lambda state: argmax(self.q.get(state, self.initial_values))


class QLearning(TabularAgent):
    """Q-learning: the target of Q(s, a) is r + discount * max Q(s', .)."""

    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        if next_state is not None:
            reward += self.settings.discount * max(self.q[next_state])
        values = self.q[state]
        values[action] += self.settings.rate * (reward - values[action])


class Sarsa(TabularAgent):
    """SARSA(lambda) with replacing traces: the target of Q(s, a) is r + discount * Q(s', a')."""

    setting_names = (*TabularAgent.setting_names, "trace")

    def run_episode(self, state: EncodedState) -> None:
        self._traces: dict[EncodedState, tuple[int, float]] = {}
        self._next_action = super().select_action(state, self.epsilon)
        super().run_episode(state)

    def select_action(self, state: EncodedState, epsilon: float) -> int:
        return self._next_action

    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        settings = self.settings
        if next_state is not None:
            self._next_action = super().select_action(next_state, self.epsilon)
            reward += settings.discount * self.q[next_state][self._next_action]
        change, trace_decay = settings.rate * (reward - self.q[state][action]), settings.discount * settings.trace
        self._traces[state] = (action, 1.0)
        for past_state, (past_action, trace) in self._traces.items():
            self.q[past_state][past_action] += change * trace
        self._traces = {key: (a, trace * trace_decay) for key, (a, trace) in self._traces.items() if trace > _MIN_TRACE}


class MonteCarlo(TabularAgent):
    """First-visit Monte Carlo control: Q(s, a) is the mean of the returns that followed it.

    The weight of the newest return is at least `rate`, so the returns of early policies decay. The return of a
    truncated episode is bootstrapped from Q.
    """

    default_settings = Settings(rate=0.05, epsilon=0.3, decay=0.9995, discount=0.9)

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self._return_counts = Counter[tuple[EncodedState, int]]()

    def run_episode(self, state: EncodedState) -> None:
        self._trajectory: list[tuple[EncodedState, int, float]] = []
        self._last_state: EncodedState | None = state
        try:
            super().run_episode(state)
        finally:
            episode_return, returns = 0.0 if self._last_state is None else max(self.q[self._last_state]), {}
            for past_state, action, reward in reversed(self._trajectory):
                returns[past_state, action] = episode_return = reward + self.settings.discount * episode_return
            for (past_state, action), episode_return in returns.items():
                self._return_counts[past_state, action] += 1
                weight = max(self.settings.rate, 1 / self._return_counts[past_state, action])
                self.q[past_state][action] += weight * (episode_return - self.q[past_state][action])

    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        self._trajectory.append((state, action, reward))
        self._last_state = next_state


class PolicyHillClimbing(QLearning):
    """PHC: Q-learning with a mixed policy, which shifts probability to the greedy action after each step."""

    setting_names = (*TabularAgent.setting_names, "climb")

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self.uniform_policy = [1 / len(self.actions)] * len(self.actions)
        self.policy: defaultdict[EncodedState, list[float]] = defaultdict(self.uniform_policy.copy)

    def select_action(self, state: EncodedState, epsilon: float) -> int:
        weights = self.uniform_policy if self.rng.random() < epsilon else self.policy[state]
        return self.rng.choices(self.actions, weights)[0]

    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        super().update_values(state, action, reward, next_state)
        decrement = self.compute_step_size(state) / max(len(self.actions) - 1, 1)
        policy = self.policy[state] = [max(probability - decrement, 0.0) for probability in self.policy[state]]
        policy[self.select_epsilon_greedy(self.q[state], 0)] += 1 - sum(policy)

    def compute_step_size(self, state: EncodedState) -> float:
        """Return the probability to shift to the greedy action."""
        return self.settings.climb


class WinOrLearnFast(PolicyHillClimbing):
    """WoLF-PHC: double the step size in states where the policy is no better than its running average."""

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self._average_policies: dict[EncodedState, tuple[int, list[float]]] = {}

    def compute_step_size(self, state: EncodedState) -> float:
        policy, (visit_count, average) = self.policy[state], self._average_policies.get(state, (0, self.uniform_policy))
        average = [mean + (probability - mean) / (visit_count + 1) for probability, mean in zip(policy, average)]
        self._average_policies[state] = (visit_count + 1, average)
        advantage = sum((p - mean) * value for p, mean, value in zip(policy, average, self.q[state]))
        return self.settings.climb * (1 if advantage > 0 else 2)
