"""A transition model that pools the samples of each pair over its contexts.

HEXQ assumes that a non-exit pair behaves identically in all contexts, so the model also predicts actions in states
where they were never sampled. The prediction comes from the lowest level whose pair is not an exit.

The model is updated after every step, between two rebuilds of the hierarchy. It detects the exits that one step proves,
a context change or a termination, as `decomposition.exits` does for a whole model. It imports the exits that need a
statistical test from the hierarchy.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import accumulate, count, product
from math import inf, log
from typing import NamedTuple

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.learning.experience import Experience, OutcomeWeights
from hexq_graph.learning.runner import EncodedState, StepResult

type LevelColumns = list[tuple[int, ...]]
"""A variable order: the columns of each level, lowest level first."""

type Prefix = tuple[int, ...]
"""The codes of the variables of one level and all levels below it, lowest level first."""

type _Edge = tuple[EncodedState, int] | None
type _Predecessors = dict[EncodedState, _Edge]
type _GoalTest = Callable[[EncodedState], object]

# A state is predicted from its own samples once they contradict the pooled ones by this log-likelihood ratio. The
# threshold falls linearly to 0 at _MIN_UNPOOLED_SAMPLES samples in the state.
_MAX_LOG_LIKELIHOOD_RATIO, _MIN_UNPOOLED_SAMPLES = 3, 12
_EXIT_CANDIDATE_SAMPLES = 24  # Per outcome. This suffices for the context test if the pair is deterministic.
_CERTAIN_TERMINATION_SAMPLES = 4
_MAX_SEARCH_STATES = 100_000
_UNSAMPLED_COST_FACTOR = 0.5  # Paths prefer actions that are new in their state, since each tests a prediction.
_MIN_DETERMINISTIC_SAMPLES = 4  # In a stochastic environment, for a pair that has had only one outcome.


@dataclass(eq=False, slots=True)
class PairStatistics:
    """The samples of one pair, pooled over its contexts.

    Attributes
    ----------
    next_prefix_counts : dict
        The number of transitions to each prefix. None stands for termination.
    context_value_counts : dict
        The number of samples with each context value, by (column, code).
    max_state_counts : dict
        For each observed next prefix and reward, its largest number of samples in one state.
    is_stochastic : bool
        Whether two samples from the same state differ.
    """

    sample_count: int = 0
    reward_sum: float = 0.0
    next_prefix_counts: dict[Prefix | None, int] = field(default_factory=dict)
    context_value_counts: dict[tuple[int, int], int] = field(default_factory=dict)
    max_state_counts: dict[StepResult, int] = field(default_factory=dict)
    is_stochastic: bool = False
    is_exit: bool = False

    def add_samples(self, next_prefix: Prefix | None, reward: float, sample_count: int) -> None:
        """Count `sample_count` transitions to `next_prefix` with `reward`."""
        self.reward_sum += reward * sample_count
        self.sample_count += sample_count
        self.next_prefix_counts[next_prefix] = self.next_prefix_counts.get(next_prefix, 0) + sample_count

    @property
    def is_exit_candidate(self) -> bool:
        """Whether the outcomes differ between contexts only, and the context test has not yet confirmed it."""
        return len(self.max_state_counts) > 1 and not self.is_stochastic and not self.is_exit

    def get_status(self) -> tuple[int, bool, bool]:
        """Return what the predictions depend on, apart from the probabilities."""
        return len(self.next_prefix_counts), self.is_exit, self.is_exit_candidate


_UNSAMPLED = PairStatistics()


class TransitionPrediction(NamedTuple):
    """The prediction for one state and action.

    Attributes
    ----------
    statistics : PairStatistics
        Those of the lowest pair that is neither an exit nor an exit candidate.
    has_exit_candidate : bool
        Whether a pair below that one is an exit candidate.
    may_terminate : bool
        Whether the highest sampled pair, up to that one, has terminated an episode.
    successors : list of tuple
        Each next state, or None for termination, with the reciprocal of its estimated probability.
    """

    statistics: PairStatistics
    has_exit_candidate: bool
    may_terminate: bool
    successors: list[tuple[EncodedState | None, float]]


class Path(NamedTuple):
    """The action in each state of a path, its last state, its cost in steps, and the size of its search."""

    actions: dict[EncodedState, int]
    goal: EncodedState
    length: float
    searched_state_count: int


class PooledTransitionModel:
    """The statistics of all pairs of all levels, for one variable order."""

    def __init__(self, experience: Experience, level_columns: LevelColumns) -> None:
        self.experience, self.level_columns = experience, level_columns
        self.statistics: defaultdict[tuple[Prefix, int], PairStatistics] = defaultdict(PairStatistics)
        self.exit_actions: set[int] = set()
        self.effective_actions: set[int] = set()  # Those that have changed a state or ended an episode.
        self._exit_prefixes: set[Prefix] = set()
        self._columns = tuple(column for level in level_columns for column in level)
        self._inverse_columns = [self._columns.index(column) for column in range(len(self._columns))]
        self._actions = range(len(experience.runner.space.actions))
        self._prefix_lengths = list(accumulate(map(len, level_columns)))
        self._reset_cache()
        for (state, action), counts in experience.outcome_counts.items():
            for result, sample_count in counts.items():
                self.add_transition(state, action, result, sample_count)
        for (state, action), counts in (experience.prior.get_outcome_counts() if experience.prior else {}).items():
            for result, sample_count in counts.items():
                self._add_assumed_transition(state, action, result, sample_count)

    def add_transition(self, state: EncodedState, action: int, result: StepResult, sample_count: int = 1) -> bool:
        """Add a step that `experience` already contains.

        Return whether the model changed: a pair that predicts the step got a new successor or exit status.
        """
        next_state, reward = result
        codes, next_codes = self._sort_by_level(state), next_state and self._sort_by_level(next_state)
        state_counts = self.experience.outcome_counts[state, action]
        outcome_count, values = state_counts[result], list(zip(self._columns, codes))
        model_changed, affects_prediction = False, True
        if next_state != state:
            self.effective_actions.add(action)
        for length in self._prefix_lengths:
            prefix, next_prefix = codes[:length], next_codes and next_codes[:length]
            pair = self.statistics[prefix, action]
            old_status = affects_prediction and pair.get_status()
            pair.add_samples(next_prefix, reward, sample_count)
            if outcome_count > pair.max_state_counts.get((next_prefix, reward), 0):
                pair.max_state_counts[next_prefix, reward] = outcome_count
            pair.is_stochastic |= len(state_counts) > 1
            if length < len(codes):
                for value in values[length:]:
                    pair.context_value_counts[value] = pair.context_value_counts.get(value, 0) + sample_count
                if next_codes is None or next_codes[length:] != codes[length:]:
                    self._add_exit(prefix, action)
            if affects_prediction:
                has_changed = old_status != pair.get_status()
                # The probabilities of a stochastic pair are refreshed each time that its sample count doubles.
                if has_changed or (pair.is_stochastic and pair.sample_count.bit_count() == 1):
                    self._invalidate_predictions(prefix, action, has_changed)
                model_changed |= has_changed
                affects_prediction = pair.is_exit or pair.is_exit_candidate
        if outcome_count > 1 and state in self._cache:
            self._stale_actions[state].add(action)
        return model_changed

    def import_exits(self, hierarchy: Hierarchy) -> bool:
        """Add the exits that the context test found in `hierarchy`. Return whether any was new."""
        has_new_exit = False
        for level, length in zip(hierarchy.levels[:-1], self._prefix_lengths):
            witnesses = level.solution.witnesses
            for index in ((witnesses["transition"][1] >= 0) | (witnesses["reward"][1] >= 0)).nonzero()[0].tolist():
                pair = level.pairs[index]
                action = hierarchy.mdp.space.encode_action(pair.action)
                prefix = self._sort_by_level(level.encode_prefix(pair.state))[:length]
                has_new_exit |= not self.statistics[prefix, action].is_exit
                self._add_exit(prefix, action)
        if has_new_exit:
            self._reset_cache()
        return has_new_exit

    def copy_without_cache(self) -> PooledTransitionModel:
        """Return a model that shares the statistics and has a separate, empty cache."""
        model = copy(self)
        model._reset_cache()
        return model

    def predict_transitions(self, state: EncodedState) -> list[TransitionPrediction]:
        """Return the prediction for each action in `state`."""
        if (predictions := self._cache.get(state)) is None:
            codes = self._sort_by_level(state)
            predictions = self._cache[state] = [self._predict_action(state, codes, action) for action in self._actions]
            for length in self._prefix_lengths:
                self._cached_states[codes[:length]].append(state)
        elif state in self._stale_actions:
            codes = self._sort_by_level(state)
            for action in self._stale_actions.pop(state):
                predictions[action] = self._predict_action(state, codes, action)
        return predictions

    def predict_all_outcomes(self) -> OutcomeWeights:
        """Return the predicted outcome probabilities of every state and action that has a prediction."""
        outcomes = {}
        for state in product(*map(range, self.experience.runner.space.shape)):
            codes = self._sort_by_level(state)
            for action, prediction in enumerate(self.predict_transitions(state)):
                if prediction.successors:
                    pair = self.statistics.get((codes, action), prediction.statistics)
                    reward = pair.reward_sum / pair.sample_count
                    outcomes[state, action] = {(after, reward): 1 / cost for after, cost in prediction.successors}
        return outcomes

    def find_path(
        self, start: EncodedState, is_goal: _GoalTest, cache_key: Hashable = None, max_length: float = inf
    ) -> Path | None:
        """Return the shortest path to a state that satisfies `is_goal`, or None if none is within `max_length`.

        If `cache_key` identifies `is_goal`, the search skips the states from which an earlier one reached no goal.
        """
        excluded_states = set() if cache_key is None else self._update_failed_search(cache_key, is_goal)
        if start in excluded_states:
            return None
        predecessors: _Predecessors = {}
        for state, distance in self._iter_by_distance([start], predecessors, excluded_states):
            if distance > max_length:
                return None
            if is_goal(state):
                actions, edge = {}, predecessors[state]
                while edge:
                    actions[edge[0]], edge = edge[1], predecessors[edge[0]]
                return Path(actions, state, distance, len(predecessors))
        excluded_states.update(predecessors)
        return None

    def is_exit_state(self, state: EncodedState) -> bool:
        """Return whether the level 1 prefix of `state` has a known exit."""
        return self._sort_by_level(state)[: self._prefix_lengths[0]] in self._exit_prefixes

    def get_undersampled_actions(self, state: EncodedState, min_samples: int = 0) -> list[int]:
        """Return the actions whose pair lacks a context value of `state`, or has fewer than `min_samples`.

        Exits often share a prefix, so the pairs are those of the lowest level whose prefix has no exit. An exit can
        fail in a stochastic environment, so above level 1 an action that is an exit elsewhere needs more samples.
        """
        codes = self._sort_by_level(state)
        length = next(length for length in self._prefix_lengths if codes[:length] not in self._exit_prefixes)
        prefix, context, actions = codes[:length], list(zip(self._columns[length:], codes[length:])), []
        exit_may_fail = length > self._prefix_lengths[0] and self.experience.is_stochastic
        min_exit_samples = max(min_samples // 5, 1) if exit_may_fail else 1
        for action, prediction in enumerate(self.predict_transitions(state)):
            pair = self.statistics.get((prefix, action), _UNSAMPLED)
            min_value_count = min_exit_samples if action in self.exit_actions else 1
            is_stochastic = prediction.statistics.is_stochastic
            min_count = min_samples if is_stochastic else min(min_samples, _MIN_DETERMINISTIC_SAMPLES)
            if pair.sample_count < max(min_count, min_value_count) or any(
                pair.context_value_counts.get(value, 0) < min_value_count for value in context
            ):
                actions.append(action)
        return actions

    def get_unknown_actions(self, state: EncodedState) -> list[int]:
        """Return the actions whose pair has no samples, except those that have terminated in every other context."""
        predictions = self.predict_transitions(state)
        return [
            action
            for action, prediction in enumerate(predictions)
            if not prediction.statistics.sample_count
            and not (prediction.may_terminate and self._always_terminates(state, action))
        ]

    def get_candidate_actions(self, state: EncodedState) -> list[int]:
        """Return the actions whose outcome in `state` the context test needs more often, for an exit candidate."""
        actions = []
        for action, prediction in enumerate(self.predict_transitions(state)):
            if prediction.has_exit_candidate and (counts := self.experience.outcome_counts.get((state, action))):
                next_state, reward = next(iter(counts))
                codes, next_codes = self._sort_by_level(state), next_state and self._sort_by_level(next_state)
                for length in self._prefix_lengths:
                    pair, outcome = (
                        self.statistics[codes[:length], action],
                        (next_codes and next_codes[:length], reward),
                    )
                    if pair.is_exit_candidate and pair.max_state_counts[outcome] < _EXIT_CANDIDATE_SAMPLES:
                        actions.append(action)
                        break
        return actions

    def get_terminal_actions(self, state: EncodedState) -> list[int]:
        """Return the actions that have terminated an episode in `state`."""
        predictions = enumerate(self.predict_transitions(state))
        return [action for action, prediction in predictions if None in prediction.statistics.next_prefix_counts]

    def get_possible_terminal_actions(self, state: EncodedState) -> list[int]:
        """Return the terminal actions, and the unsampled ones that have terminated an episode in another context."""
        return [action for action, prediction in enumerate(self.predict_transitions(state)) if prediction.may_terminate]

    def _reset_cache(self) -> None:
        self._cache: dict[EncodedState, list[TransitionPrediction]] = {}
        self._cached_states: defaultdict[Prefix, list[EncodedState]] = defaultdict(list)  # By each of their prefixes.
        self._stale_actions: defaultdict[EncodedState, set[int]] = defaultdict(set)
        # By cache key: the states that reach no goal, and those of them whose predictions have changed since.
        self._failed_searches = defaultdict[Hashable, tuple[set[EncodedState], set[EncodedState]]](
            lambda: (set(), set())
        )

    def _invalidate_predictions(self, prefix: Prefix, action: int, has_new_status: bool) -> None:
        states = self._cached_states.get(prefix, ())
        for state in states:
            self._stale_actions[state].add(action)
        if has_new_status:
            for failed_states, changed_states in self._failed_searches.values():
                changed_states |= failed_states.intersection(states)

    def _update_failed_search(self, cache_key: Hashable, is_goal: _GoalTest) -> set[EncodedState]:
        """Return the states known to reach no goal. Only those whose predictions changed are searched again."""
        failed_states, changed_states = self._failed_searches[cache_key]
        if changed_states:
            failed_states -= changed_states
            visited: _Predecessors = {}
            if any(is_goal(state) for state, _ in self._iter_by_distance(changed_states, visited, failed_states)):
                failed_states.clear()
            else:
                failed_states.update(visited)
            changed_states.clear()
        return failed_states

    def _always_terminates(self, state: EncodedState, action: int) -> bool:
        pair = self.statistics.get((self._sort_by_level(state)[: self._prefix_lengths[0]], action), _UNSAMPLED)
        return pair.next_prefix_counts.get(None, 0) == pair.sample_count >= _CERTAIN_TERMINATION_SAMPLES

    def _add_assumed_transition(self, state: EncodedState, action: int, result: StepResult, sample_count: int) -> None:
        """Add a transition of the prior. It predicts, but covers no context and creates no exit candidate."""
        next_state, reward = result
        codes, next_codes = self._sort_by_level(state), next_state and self._sort_by_level(next_state)
        if next_state != state:
            self.effective_actions.add(action)
        for length in self._prefix_lengths:
            self.statistics[codes[:length], action].add_samples(
                next_codes and next_codes[:length], reward, sample_count
            )
            if length < len(codes) and (next_codes is None or next_codes[length:] != codes[length:]):
                self._add_exit(codes[:length], action)

    def _iter_by_distance(
        self, starts: Iterable[EncodedState], predecessors: _Predecessors, excluded_states: Collection[EncodedState]
    ) -> Iterator[tuple[EncodedState, float]]:
        """Run Dijkstra's algorithm. The graph is implicit, and too large to build for networkx."""
        tie_breaker = count()
        queue: list[tuple[float, int, EncodedState, _Edge]] = [(0, next(tie_breaker), state, None) for state in starts]
        while queue and len(predecessors) < _MAX_SEARCH_STATES:
            distance, _, state, edge = heappop(queue)
            if state not in predecessors and state not in excluded_states:
                predecessors[state] = edge
                yield state, distance
                counts = self.experience.action_counts.get(state)
                for action, prediction in enumerate(self.predict_transitions(state)):
                    factor = 1 if counts and counts[action] else _UNSAMPLED_COST_FACTOR
                    for next_state, cost in prediction.successors:
                        if next_state is not None and next_state not in predecessors:
                            heappush(queue, (distance + factor * cost, next(tie_breaker), next_state, (state, action)))

    def _predict_action(self, state: EncodedState, codes: Prefix, action: int) -> TransitionPrediction:
        has_exit_candidate = may_terminate = False
        for length in self._prefix_lengths:
            pair = self.statistics.get((codes[:length], action), _UNSAMPLED)
            may_terminate = None in pair.next_prefix_counts if pair.sample_count else may_terminate
            if not (pair.is_exit or pair.is_exit_candidate):
                break
            has_exit_candidate |= pair.is_exit_candidate
        unpooled = self.statistics.get((codes, action), _UNSAMPLED)
        source = unpooled if unpooled.sample_count > 1 and _contradicts_pooled_counts(unpooled, pair, length) else pair
        successors = [
            (self._replace_prefix(state, codes, prefix), source.sample_count / prefix_count)
            for prefix, prefix_count in source.next_prefix_counts.items()
        ]
        return TransitionPrediction(pair, has_exit_candidate, may_terminate, successors)

    def _sort_by_level(self, state: EncodedState | list[int]) -> Prefix:
        """Return the codes of `state`, lowest level first, so that each prefix is a slice."""
        return tuple([state[column] for column in self._columns])

    def _replace_prefix(self, state: EncodedState, codes: Prefix, prefix: Prefix | None) -> EncodedState | None:
        """Return the state with `prefix` and the context of `state`. `codes` is `state` sorted by level."""
        if prefix is None:
            return None
        next_codes = prefix + codes[len(prefix) :]
        return state if next_codes == codes else tuple([next_codes[index] for index in self._inverse_columns])

    def _add_exit(self, prefix: Prefix, action: int) -> None:
        self.statistics[prefix, action].is_exit = True
        self._exit_prefixes.add(prefix)
        if action not in self.exit_actions:  # Goal tests read `exit_actions` in every state.
            self.exit_actions.add(action)
            self._failed_searches.clear()


def _contradicts_pooled_counts(unpooled: PairStatistics, pooled: PairStatistics, prefix_length: int) -> bool:
    """Return whether the successors of one state are much more likely under their own frequencies than the pooled."""
    log_ratio = 0.0
    for codes, successor_count in unpooled.next_prefix_counts.items():
        pooled_count = pooled.next_prefix_counts[codes and codes[:prefix_length]]
        log_ratio += successor_count * log(successor_count / unpooled.sample_count * pooled.sample_count / pooled_count)
    return log_ratio > _MAX_LOG_LIKELIHOOD_RATIO * (1 - unpooled.sample_count / _MIN_UNPOOLED_SAMPLES)
