"""HEXQ with directed exploration, the default learner.

A non-exit pair behaves identically in all contexts, so the agent can plan a path through a known region in a new
context. It navigates directly to the states and actions that it needs to sample, by the first rule that applies:

1. Sample a pair that has no samples. The first sample of a known pair in a new state *tests* the pooled prediction.
   While more than 1 test in 20 has failed, the model does not decompose well, so sample every action in every state.
   Do so too while finding those pairs takes large searches for short paths, which keeps the time per step bounded.
2. Follow the hierarchy's greedy policy. Each such step that repeats a sample adds 1 to the *exploration budget* of the
   next episode. While the budget is positive, sample instead: an exit candidate; an action that has had no effect so
   far; a pair with a new context value; a pair with few samples, if the environment is stochastic; the least sampled
   action. The cost of a step grows with the time since the last *discovery*: an exit, or 10% more pairs.
3. If the hierarchy has no action, navigate to a terminal transition of the pooled model.
4. If that fails, an exit is missing. Sample the current context: first the states of known exits, then the actions that
   are exits elsewhere, then the rest. If none remains, the state is a dead end, and the agent abandons the episode.

With a discount, the hierarchy can always wander forever. If that is its best policy, and earns no more than the most
common reward at each step, rule 4 first samples each reachable state and action once.

Pooling can hide an exit, which only a sample in the right context reveals. So after each discovery the agent
*verifies* its model: an exploration step costs less than 1, and the agent first catches up with the coverage of a flat
learner. Later the fraction of exploration steps falls to 4%, and every reachable state and action is eventually
sampled. If all observations are deterministic, the fraction continues to fall towards 0.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from statistics import mode
from typing import ClassVar

from hexq_graph.api.decompose import decompose
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.context_test import RejectedHypotheses
from hexq_graph.decomposition.exits import compare_contexts_exactly
from hexq_graph.decomposition.ordering import Order, resolve_level_columns, sort_by_change_rate
from hexq_graph.learning.hexq.base import GreedyChoice, HexqAgent, compute_greedy_choice
from hexq_graph.learning.runner import EncodedState, EpisodeRunner, StepResult
from hexq_graph.learning.settings import Settings
from hexq_graph.learning.transition_model import PooledTransitionModel, TransitionPrediction
from hexq_graph.utils.exceptions import ModelError

type TargetActionSelector = Callable[[EncodedState], list[int]]
"""A function from a state to the actions to sample in it."""

_TESTS_PER_FAILED_PREDICTION = 20
_LONG_PATH_LENGTH, _NEARBY_DIVISOR = 40, 32  # A nearby state is within the longest path length / _NEARBY_DIVISOR.
_MIN_EXPLORATION_COST, _VERIFICATION_STEPS = 0.2, 500  # The minimum applies for these steps after a discovery.
_MAX_EXPLORATION_COST = 25  # Per step, except for repeating a sample in a deterministic environment.
_DISCOVERY_GROWTH_FACTOR = 1.1  # This growth in the number of sampled pairs counts as a discovery.
_MIN_DISCOVERY_STEP = 50  # Before this step, no discovery counts as stale.
_DEAD_END_VISIT_THRESHOLD = 4  # Samples of every reachable state and action before the first episode is abandoned.
_CONTINUING_SEGMENT_STEPS = 20  # A policy that never terminates earns its exploration budget at this interval.
_REBUILD_GROWTH_FACTOR = 1.25  # Of the step count, between two sorts, or two rebuilds without a model change.
_SEARCH_STATES_PER_STEP = 8  # The allowance, in addition to the square of each path's length, as on a grid.
_MIN_UPDATE_INTERVAL = 10  # Steps between two rebuilds, or two sorts.
_OUTCOMES_PER_REBUILD_STEP = 8  # After a model change, the rebuild interval is the number of outcomes over this.
_CONTEXT_TEST_INTERVAL = 8  # Repeat the test after this many samples of an exit candidate in one state.


class DirectedExplorationAgent(HexqAgent):
    """The HEXQ agent that explores by the four rules in the module docstring."""

    setting_names: ClassVar[tuple[str, ...]] = ("error_rate", "discount", "reuse")

    def __init__(self, runner: EpisodeRunner, settings: Settings, order: Order | None = None) -> None:
        super().__init__(runner, settings, order)
        self.model = PooledTransitionModel(self.experience, [tuple(range(len(runner.space.names)))])
        self._flat_order: Order = [runner.space.names]
        self._model_order: Order = self._flat_order
        self._hierarchy: Hierarchy | None = None
        self._is_hierarchy_stale = False
        self._choice_cache: dict[EncodedState, GreedyChoice | None] = {}
        self._last_rebuild_step = self._last_discovery_step = 0
        self._pair_count = self._discovery_pair_count = 0  # The sampled pairs, now and at the last discovery.
        self._next_sort_step: float = 0 if settings.reuse else _MIN_UPDATE_INTERVAL
        self._backoff_end_step = 0  # After a plan fails, rules 2 and 3 are disabled until this step.
        self._abandoned_episode_count = 0
        self._search_debt = 0  # The states that path searches have visited beyond their allowance.
        self._longest_path_length = 0.0
        self._test_credit = 0  # The number of pooled predictions to test before the agent relies on the others.
        self._wandering_value = -math.inf
        self._exploration_budget = self._greedy_step_count = 0.0

    def run_episode(self, state: EncodedState) -> None:
        self.start_episode(state)
        self._collect_budget()
        start_step = self.runner.step_count
        while self.state is not None:
            self._sort_variables_if_due()
            if not (
                ((self._test_credit > 0 or self._search_debt > 0) and self._sample_least_visited(1))
                or self._complete_lower_levels()
                or self._sample_nearest("unknown", self.model.get_unknown_actions)
                or self._follow_hierarchy()
                or self._navigate_to_terminal()
                or self._search_for_missing_exit()
            ):
                if self.runner.step_count > start_step:
                    self._abandoned_episode_count += 1
                    return
                self.step(self.rng.choice(self.actions))

    def step(self, action: int) -> StepResult:
        state, experience = self.state, self.experience
        assert state is not None
        prediction = self.model.predict_transitions(state)[action]
        result = super().step(action)
        self._search_debt -= _SEARCH_STATES_PER_STEP
        sample_count = experience.action_counts[state][action]
        if sample_count == 1 or experience.is_stochastic or prediction.has_exit_candidate or experience.prior:
            self._update_model(state, action, result, prediction)  # Any other step repeats a known transition.
        return result

    def may_have_new_exit(self, since_step: int) -> bool:
        return self._last_discovery_step > since_step

    def build_planning_hierarchy(self, rejections: RejectedHypotheses) -> Hierarchy:
        """Return the best hierarchy to act on, without waiting for the context test.

        While pooled predictions often fail, it has one level and does not pool. While all observations are
        deterministic, every difference between contexts is an exit. In a stochastic environment, the best hierarchical
        policy may be suboptimal, so once the steps outnumber the pooled predictions, those are solved on one level.
        """
        experience, discount = self.experience, self.settings.discount
        order = self._flat_order if self._test_credit > 0 and not experience.prior else self._model_order
        with suppress(ModelError):  # A positive-reward cycle needs the step penalty of `build_stage`.
            if not experience.is_stochastic:
                return decompose(experience.estimate_mdp(discount), order, compare=compare_contexts_exactly)
            if len(order) > 1 and self.runner.step_count >= math.prod(self.runner.space.shape) * len(self.actions):
                mdp = experience.build_mdp(self.model.copy_without_cache().predict_all_outcomes(), discount)
                return decompose(mdp, self._flat_order, compare=compare_contexts_exactly)
        return self.build_stage(rejections, order).hierarchy

    def _make_policy_model(self, hierarchy: Hierarchy) -> PooledTransitionModel:
        if self._is_flattened(hierarchy):
            return super()._make_policy_model(hierarchy)
        return self.model.copy_without_cache()

    def _is_flattened(self, hierarchy: Hierarchy) -> bool:
        return len(hierarchy.levels) < len(self.model.level_columns)

    def _update_model(
        self, state: EncodedState, action: int, result: StepResult, prediction: TransitionPrediction
    ) -> None:
        experience, pair = self.experience, prediction.statistics
        sample_count = experience.action_counts[state][action]
        is_new_pair, was_exit = not pair.sample_count, pair.is_exit
        if experience.prior and experience.prior.add_transition(state, action, result):
            self.model = PooledTransitionModel(experience, self.model.level_columns)
            self._hierarchy, self._last_discovery_step = None, self.runner.step_count
        elif self.model.add_transition(state, action, result):
            self._is_hierarchy_stale = True
        is_new_exit = pair.is_exit != was_exit or (pair.is_exit_candidate and not experience.is_stochastic)
        if sample_count == 1 and not is_new_pair:
            self._test_credit += _TESTS_PER_FAILED_PREDICTION if is_new_exit else -1
        self._pair_count += is_new_pair
        if is_new_exit or self._pair_count > self._discovery_pair_count * _DISCOVERY_GROWTH_FACTOR:
            self._last_discovery_step, self._discovery_pair_count = self.runner.step_count, self._pair_count
        if experience.is_stochastic and prediction.has_exit_candidate and sample_count % _CONTEXT_TEST_INTERVAL == 0:
            self._is_hierarchy_stale = True

    def _sort_variables_if_due(self) -> None:
        if (step_count := self.runner.step_count) < self._next_sort_step:
            return
        self._next_sort_step = max(step_count * _REBUILD_GROWTH_FACTOR, step_count + _MIN_UPDATE_INTERVAL)
        order = self.order or sort_by_change_rate(dict(zip(self.runner.space.names, self.experience.change_counts)))
        if order != self._model_order:
            level_columns = resolve_level_columns(self.experience.estimate_mdp(), order)
            self.model = PooledTransitionModel(self.experience, level_columns)
            self._model_order, self._is_hierarchy_stale = order, True

    def _rebuild_if_due(self) -> None:
        """Rebuild at intervals proportional to the model size, so that the amortized time per step is constant."""
        step_count, last_step, experience = self.runner.step_count, self._last_rebuild_step, self.experience
        if self._is_hierarchy_stale:
            due_step = last_step + experience.distinct_outcome_count / _OUTCOMES_PER_REBUILD_STEP
        elif experience.is_stochastic or (self._hierarchy is not None and self._is_flattened(self._hierarchy)):
            due_step = last_step * _REBUILD_GROWTH_FACTOR
        else:
            due_step = math.inf  # New samples have only confirmed the hierarchy.
        has_new_prior = self._hierarchy is None and self.settings.reuse is not None
        if step_count < max(due_step, last_step + _MIN_UPDATE_INTERVAL) and not has_new_prior:
            return
        self._hierarchy = hierarchy = self.build_planning_hierarchy(self.rejections)
        self._last_rebuild_step, self._is_hierarchy_stale, self._choice_cache = step_count, False, {}
        if (discount := self.settings.discount) < 1:
            value = mode(hierarchy.mdp.cases.reward.tolist()) / (1 - discount)
            self._wandering_value = value + 1e-9 * abs(value)
        if experience.is_stochastic and self.model.import_exits(hierarchy):
            self._last_discovery_step = step_count

    def _follow_hierarchy(self) -> bool:
        """Apply rule 2 until the episode terminates, the model changes or the step limit is reached."""
        self._rebuild_if_due()
        choice = self._get_greedy_choice()
        if choice is None or self.runner.step_count < self._backoff_end_step:
            return False
        is_continuing = choice.expected_steps == math.inf and self.settings.discount < 1
        if is_continuing and choice.value <= self._wandering_value and self._sample_context():
            return True
        if self._exploration_budget > 0 and self._explore_within_budget():
            return True
        step_limit = _CONTINUING_SEGMENT_STEPS if is_continuing else _compute_step_limit(choice.expected_steps)
        for _ in range(step_limit):
            was_stale = self._is_hierarchy_stale
            assert self.state is not None
            self._greedy_step_count += self.experience.action_counts[self.state][choice.action] > 0
            self.step(choice.action)
            if (choice := self._get_greedy_choice()) is None or self._is_hierarchy_stale != was_stale:
                return True
        if is_continuing:
            self._collect_budget()
        else:
            self._is_hierarchy_stale, self._backoff_end_step = True, self.runner.step_count + step_limit
        return True

    def _collect_budget(self) -> None:
        self._exploration_budget += self._greedy_step_count
        self._greedy_step_count = 0

    def _explore_within_budget(self) -> bool:
        """Run the first strategy that has a reachable target, and subtract the cost of its steps from the budget."""
        start_step, discovery_step = self.runner.step_count, self._last_discovery_step
        staleness_ratio = start_step / max(discovery_step, _MIN_DISCOVERY_STEP)
        max_cost = _MIN_EXPLORATION_COST * max(start_step / (discovery_step + _VERIFICATION_STEPS), 1) ** 4
        low_cost = min(math.sqrt(staleness_ratio) / 2, max_cost, _MAX_EXPLORATION_COST)
        high_cost = min(2 * staleness_ratio, max_cost, _MAX_EXPLORATION_COST)
        repeat_cost = high_cost if self.experience.is_stochastic else 2 * staleness_ratio
        strategies: list[tuple[float, Callable[[], bool]]] = [
            (low_cost, self._match_flat_coverage if max_cost < 1 else self._sample_exit_candidate),
            (low_cost, self._sample_ineffective_action),
            (low_cost, self._sample_new_context),
            (low_cost, self._sample_undersampled_pair),
            (high_cost, partial(self._sample_least_visited, 1)),
            (repeat_cost, self._sample_exit_candidate),
            (repeat_cost, self._sample_least_visited),
        ]
        for cost_per_step, run_strategy in strategies:
            try:
                if run_strategy():
                    return True
            finally:  # A truncation interrupts the strategy, but its steps still count.
                self._exploration_budget -= cost_per_step * (self.runner.step_count - start_step)
        return False

    def _complete_lower_levels(self) -> bool:
        """Once paths are long, and while the hierarchy has no action, sample nearby pairs with new context values.

        A missing exit of a lower level lengthens every path, and is cheap to find.
        """
        if self._longest_path_length < _LONG_PATH_LENGTH or self._get_greedy_choice():
            return False
        return self._sample_new_context(self._longest_path_length / _NEARBY_DIVISOR)

    def _match_flat_coverage(self) -> bool:
        """Sample an action that has fewer samples than it would if the steps were spread over the visited states."""
        mean_count = self.runner.step_count / (len(self.experience.action_counts) * len(self.actions))
        return self._sample_least_visited(mean_count if self.experience.is_stochastic else min(mean_count, 1))

    def _sample_new_context(self, max_length: float = math.inf) -> bool:
        return self._sample_nearest("new context", self.model.get_undersampled_actions, max_length)

    def _sample_undersampled_pair(self) -> bool:
        """In a stochastic environment, sample a pair with fewer than 2, 4, 8, ... samples, up to 2 ln(steps)."""
        return self.experience.is_stochastic and any(
            self._sample_nearest(("pair", limit), partial(self.model.get_undersampled_actions, min_samples=limit))
            for limit in _iter_powers_of_two(2, 2 * int(math.log(self.runner.step_count)))
        )

    def _sample_exit_candidate(self) -> bool:
        return self._sample_nearest("exit candidate", self.model.get_candidate_actions)

    def _sample_ineffective_action(self) -> bool:
        """Sample, in a new state, an action that has had no effect in any state so far. It may be an unknown exit."""
        if not (actions := [action for action in self.actions if action not in self.model.effective_actions]):
            return False
        return self._sample_nearest(
            "ineffective", lambda state: [action for action in actions if not self._get_action_counts(state)[action]]
        )

    def _navigate_to_terminal(self) -> bool:
        """Apply rule 3. Return False if the model has no path to a terminal transition."""
        start_step = self.runner.step_count
        if start_step < self._backoff_end_step:
            return False
        has_path = self._sample_nearest("terminal", self.model.get_possible_terminal_actions)
        if has_path and self.state is not None:
            self._backoff_end_step = 2 * self.runner.step_count - start_step
        return has_path

    def _search_for_missing_exit(self) -> bool:
        """Apply rule 4. Return False in a presumed dead end. Each abandoned episode raises the threshold by 1."""
        assert self.state is not None
        if self._sample_context():
            return True
        path = self.model.find_path(self.state, self.model.get_possible_terminal_actions, "terminal")
        return self._sample_least_visited(
            math.inf if path else _DEAD_END_VISIT_THRESHOLD + self._abandoned_episode_count
        )

    def _sample_context(self) -> bool:
        """Sample a new action: in the state of a known exit, or else one that is an exit elsewhere, or else any."""
        return (
            self._sample_nearest("exit state", self._get_exit_state_actions)
            or self._sample_nearest("exit action", self._get_unsampled_exit_actions)
            or self._sample_least_visited(1)
        )

    def _sample_least_visited(self, max_threshold: float = math.inf) -> bool:
        """Sample the nearest action with fewer than 1, 2, 4, ... samples, for the lowest threshold that has one."""
        return any(
            self._sample_nearest(limit, partial(self._get_actions_below_count, limit))
            for limit in _iter_powers_of_two(1, max_threshold)
        )

    def _sample_nearest(
        self, cache_key: Hashable, select_targets: TargetActionSelector, max_length: float = math.inf
    ) -> bool:
        """Navigate to the nearest state with a target action and execute it. Return False if none is reachable.

        `cache_key` identifies `select_targets` in the cache of failed searches.
        """
        assert self.state is not None
        path = self.model.find_path(self.state, select_targets, cache_key, max_length)
        if path is None:
            return False
        self._search_debt += max(path.searched_state_count - len(path.actions) ** 2, 0)
        self._longest_path_length = max(self._longest_path_length, path.length)
        for _ in range(_compute_step_limit(path.length)):
            if (state := self.state) is None:
                break
            if targets := select_targets(state):
                # Predicted self-loops come first, because the agent need not return after them.
                predictions = self.model.predict_transitions(state)
                self_loops = [action for action in targets if predictions[action].successors == [(state, 1)]]
                self.step(self.rng.choice(self_loops or targets))
                break
            if state not in path.actions:  # An unexpected transition left the path.
                return_path = self.model.find_path(state, lambda other: other in path.actions or other == path.goal)
                if return_path is None or not return_path.actions:
                    break
                path.actions.update(return_path.actions)
            self.step(path.actions[state])
        return True

    def _get_exit_state_actions(self, state: EncodedState) -> list[int]:
        return self.model.get_undersampled_actions(state) if self.model.is_exit_state(state) else []

    def _get_unsampled_exit_actions(self, state: EncodedState) -> list[int]:
        return [action for action in self._get_actions_below_count(1, state) if action in self.model.exit_actions]

    def _get_actions_below_count(self, threshold: int, state: EncodedState) -> list[int]:
        return [action for action, samples in enumerate(self._get_action_counts(state)) if samples < threshold]

    def _get_action_counts(self, state: EncodedState) -> list[int]:
        return self.experience.action_counts.get(state) or [0] * len(self.actions)

    def _get_greedy_choice(self) -> GreedyChoice | None:
        if self.state is None or self._hierarchy is None:
            return None
        if self.state not in self._choice_cache:
            self._choice_cache[self.state] = compute_greedy_choice(self._hierarchy, self.state)
        return self._choice_cache[self.state]


class RMax(DirectedExplorationAgent):
    """R-max: directed exploration with all variables on one level. It isolates the effect of the hierarchy."""

    setting_names = ("discount",)

    def __init__(self, runner: EpisodeRunner, settings: Settings, order: Order | None = None) -> None:
        super().__init__(runner, settings, [runner.space.names])


def _iter_powers_of_two(power: int, maximum: float) -> Iterator[int]:
    while power <= maximum:
        yield power
        power *= 2


def _compute_step_limit(expected_steps: float) -> int:
    """Return the number of steps after which a plan is abandoned."""
    return int(3 * min(expected_steps, 10_000)) + 10
