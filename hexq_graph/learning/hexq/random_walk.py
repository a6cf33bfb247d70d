"""HEXQ as published by Hengst (2002): random exploration level by level, then online learning of E values.

1. A random walk sorts the variables by how often they change.
2. On each level below the top, random abstract actions search for exits. An abstract action runs a solved sub-MDP of
   the level below and takes one of its exits.
3. `HierarchicalTDLearner` learns the E values.

The paper leaves the length of step 2 to the user. Here it runs in rounds, until two consecutive rounds leave the exits
unchanged. The paper also does not handle a missed exit. Here a random walk finishes an episode that the hierarchy
cannot terminate, and the hierarchy is rebuilt.
"""

from collections import Counter
from math import inf

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.ordering import Order, sort_by_change_rate
from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from hexq_graph.decomposition.sub_mdps import CALL_SUBTASK, STOP
from hexq_graph.learning.agent import Policy
from hexq_graph.learning.hexq.base import HexqAgent, compute_greedy_choice
from hexq_graph.learning.hexq.td_learning import HierarchicalTDLearner
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings

_RANDOM_WALK_STEPS = _MAX_ABSTRACT_ACTION_STEPS = 2000
_EPISODES_PER_ROUND, _ROUND_ACTIONS_PER_PAIR = 4, 50  # A round ends at whichever limit it reaches first.
_UNCHANGED_ROUNDS_PER_LEVEL = 2


class RandomExplorationAgent(HexqAgent):
    """The HEXQ agent of Hengst (2002).

    Attributes
    ----------
    level_number : int
        The level whose exits the agent is searching for, or 0 during the initial random walk.
    """

    setting_names = (*HexqAgent.setting_names, "error_rate")

    def __init__(self, runner: EpisodeRunner, settings: Settings, order: Order | None = None) -> None:
        super().__init__(runner, settings, order)
        self.level_number = 0
        self._hierarchy: Hierarchy | None = None
        self._is_hierarchy_stale = False
        self._td_learner = HierarchicalTDLearner(self)
        self._remaining_actions, self._round_end_episode = _RANDOM_WALK_STEPS, inf
        self._level_exit_keys: object = []
        self._unchanged_round_count = 0

    def run_episode(self, state: EncodedState) -> None:
        self.start_episode(state)
        if self._is_hierarchy_stale:
            self._rebuild_hierarchy()
        while self.state is not None:
            if self._hierarchy is None or self.level_number < len(self._hierarchy.levels):
                self._take_exploration_action()
            elif compute_greedy_choice(self._hierarchy, self.state) and not self._is_hierarchy_stale:
                self._td_learner.run_root()
            else:
                self._is_hierarchy_stale = True
                self.step(self.rng.choice(self.actions))

    def build_greedy_policy(self) -> Policy:
        """Return the policy of the online E values, which keep their initial value until exploration ends."""
        return self._td_learner.select_greedy_action

    def _rebuild_hierarchy(self) -> Hierarchy:
        self._hierarchy, self._is_hierarchy_stale = self.build_planning_hierarchy(self.rejections), False
        self._td_learner.set_hierarchy(self._hierarchy)
        return self._hierarchy

    def _take_exploration_action(self) -> None:
        self._remaining_actions -= 1
        if self.level_number < 2 or not self._take_random_exit():
            self.step(self.rng.choice(self.actions))
        if self._remaining_actions <= 0 or len(self.runner.episodes) >= self._round_end_episode:
            self._start_next_round()

    def _start_next_round(self) -> None:
        self.order = self.order or self._sort_by_change_count()
        levels = self._rebuild_hierarchy().levels
        is_unchanged = [pair.key for pair in levels[self.level_number - 1].exits] == self._level_exit_keys
        self._unchanged_round_count = self._unchanged_round_count + 1 if is_unchanged else 0
        if not self.level_number or self._unchanged_round_count == _UNCHANGED_ROUNDS_PER_LEVEL:
            self.level_number, self._unchanged_round_count = self.level_number + 1, 0
        level = levels[self.level_number - 1]
        self._level_exit_keys = [pair.key for pair in level.exits]
        self._remaining_actions = _ROUND_ACTIONS_PER_PAIR * len(level.pairs)
        self._round_end_episode = len(self.runner.episodes) + _EPISODES_PER_ROUND

    def _sort_by_change_count(self) -> list[str]:
        """Return the variables, sorted by their number of changes during the random walk."""
        names, change_counts = self.runner.space.names, Counter[str]()
        for (state, _), outcome_counts in self.experience.outcome_counts.items():
            for (next_state, _), count in outcome_counts.items():
                change_counts.update(
                    {name: count for name, old, new in zip(names, state, next_state or state) if old != new}
                )
        return sort_by_change_rate({name: change_counts[name] for name in names})

    def _take_random_exit(self) -> bool:
        """Execute a random abstract action of the level being explored. Return False if none is available."""
        assert self._hierarchy is not None and self.state is not None
        child_level_number = self.level_number - 1
        exits = self._td_learner.get_region_exits(self.state)[child_level_number - 1]
        if not (terminating := [pair for pair in exits if pair[1] != CALL_SUBTASK]):
            return False
        subgoal, action = self.rng.choice(terminating)
        sub_mdp_index = list(dict.fromkeys(prefix for prefix, _ in exits)).index(subgoal)
        for _ in range(_MAX_ABSTRACT_ACTION_STEPS):
            if self.state is None or self._td_learner.get_region_exits(self.state)[child_level_number - 1] is not exits:
                break  # The agent took an unknown exit.
            decisions = self._hierarchy.policy.compute_decisions(self.state, child_level_number)
            if (top_choice := decisions[-1][sub_mdp_index][2]) is None:
                return False
            stack = build_call_stack(decisions, [top_choice])
            if all(choice.pair == STOP for choice in stack):
                self.step(action)
                break
            self.step(stack[get_active_index(stack)].action)
        return True
