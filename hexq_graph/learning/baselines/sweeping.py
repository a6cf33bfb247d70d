"""Prioritised sweeping: a flat, model-based baseline that separates the effect of a model from that of a hierarchy."""

from collections import defaultdict
from heapq import heappop, heappush

from hexq_graph.learning.agent import Policy
from hexq_graph.learning.baselines.tabular import TabularAgent
from hexq_graph.learning.experience import Experience
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings
from hexq_graph.solver.flat import solve_flat
from hexq_graph.utils.exceptions import ModelError

_MAX_BACKUPS_PER_STEP, _PRIORITY_THRESHOLD = 50, 0.01
_MAX_QUEUE_DUPLICATES = 2_000_000


class PrioritisedSweeping(TabularAgent):
    """After each step, propagate the largest value changes backwards through the estimated model, for up to 50 states.

    An unsampled action has the value `initial`. As in R-max, this optimism drives the exploration.
    """

    setting_names = ("epsilon", "decay", "initial", "discount")

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        self._experience = Experience(runner)
        self._predecessor_counts: defaultdict[EncodedState, dict[tuple[EncodedState, int], int]] = defaultdict(dict)
        self._propagated_values: defaultdict[EncodedState, float] = defaultdict(lambda: settings.initial)
        self._queue: list[tuple[float, EncodedState]] = []

    def run_episode(self, state: EncodedState) -> None:
        self._experience.add_start_state(state)
        super().run_episode(state)

    def update_values(self, state: EncodedState, action: int, reward: float, next_state: EncodedState | None) -> None:
        """Keep Q equal to the backup of the propagated values, so that each value change updates one term."""
        q, values, discount = self.q, self._propagated_values, self.settings.discount
        action_counts = self._experience.action_counts
        self._experience.add_transition(state, action, (next_state, reward))
        if next_state is not None:
            predecessor_counts = self._predecessor_counts[next_state]
            predecessor_counts[state, action] = predecessor_counts.get((state, action), 0) + 1
            reward += discount * values[next_state]
        q[state][action] += (reward - q[state][action]) / action_counts[state][action]
        self._enqueue_state(state)
        if len(self._queue) > _MAX_QUEUE_DUPLICATES + len(q):  # Remove the duplicate entries.
            self._queue = []
            for known_state in q:
                self._enqueue_state(known_state)
        backup_count = 0
        while self._queue and backup_count < _MAX_BACKUPS_PER_STEP:
            _, changed_state = heappop(self._queue)
            change = max(q[changed_state]) - values[changed_state]
            if abs(change) > _PRIORITY_THRESHOLD:
                backup_count += 1
                values[changed_state] += change
                for (source, source_action), count in self._predecessor_counts[changed_state].items():
                    q[source][source_action] += discount * change * count / action_counts[source][source_action]
                    self._enqueue_state(source)

    def build_greedy_policy(self) -> Policy:
        """Return the optimal policy of the estimated model, without optimism, as the HEXQ agents do."""
        space, optimistic_policy = self.runner.space, super().build_greedy_policy()
        try:
            solution = solve_flat(self._experience.estimate_mdp(self.runner.discount))
        except ModelError:  # The estimated model has a positive-reward cycle.
            return optimistic_policy

        def select_action(state: EncodedState) -> int:
            try:
                return space.encode_action(solution.action(space.decode_state(state)))
            except ModelError:  # No known policy terminates from this state.
                return optimistic_policy(state)

        return select_action

    def _enqueue_state(self, state: EncodedState) -> None:
        change = abs(max(self.q[state]) - self._propagated_values[state])
        if change > _PRIORITY_THRESHOLD:
            heappush(self._queue, (-change, state))
