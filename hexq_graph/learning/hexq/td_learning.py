"""The procedure Execute of Hengst (2002): run the hierarchy and learn its E values by temporal differences.

After sub-MDP m has executed abstract action a in level state s, with reward r on the last primitive step::

    E[m, s, a] += rate * (r + V[m](next state) - E[m, s, a])
    V[m](x) = max over a of  V[sub-MDP of a](x) + E[m, s(x), a]

A sub-MDP is identified by its *subgoal*, the prefix of its exits, so the E values remain valid after a rebuild.
The root's subgoal is (), as is that of the empty sub-MDP that precedes a primitive action.

With a discount g, the root and the non-terminating sub-MDPs learn r + g * V, and maximize R + D * E. A sub-MDP with a
subgoal maximizes D instead: its V and E are expected discounts, which the levels multiply.
"""

from math import inf

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.evaluation import combine_values
from hexq_graph.decomposition.ordering import resolve_level_columns
from hexq_graph.decomposition.sub_mdps import CALL_SUBTASK, STOP
from hexq_graph.learning.agent import argmax
from hexq_graph.learning.hexq.base import HexqAgent
from hexq_graph.learning.runner import EncodedState
from hexq_graph.learning.transition_model import LevelColumns, Prefix

type EncodedPair = tuple[Prefix, int]
"""A prefix and a primitive action. As an abstract action: reach the prefix, then execute the action."""

_NON_TERMINATING: Prefix = (-1,)  # The subgoal of a non-terminating sub-MDP.


class HierarchicalTDLearner:
    """The E values of one agent. A `level_index` is 0 for the lowest level.

    Attributes
    ----------
    e_values : dict
        The E value of each (subgoal of the sub-MDP, prefix of the pair, action of the pair).
    """

    def __init__(self, agent: HexqAgent) -> None:
        self.agent = agent
        self.e_values: dict[tuple[Prefix, Prefix, int], float] = {}
        self._level_columns: LevelColumns = []

    def set_hierarchy(self, hierarchy: Hierarchy) -> None:
        """Use the regions and exits of `hierarchy`, but none of its values."""
        self._hierarchy, space = hierarchy, hierarchy.mdp.space
        self._level_columns = resolve_level_columns(hierarchy.mdp, hierarchy.order)
        self._exits_by_state: dict[EncodedState, list[list[EncodedPair]]] = {}
        self._exits_by_region = {
            region: [
                (
                    tuple(space.encode_value(name, pair.state[name]) for name in level.prefix),
                    space.encode_action(pair.action),
                )
                for pair in region.exits
            ]
            for level in hierarchy.levels
            for region in level.regions
        }
        for region, exits in self._exits_by_region.items():
            if any(sub_mdp.is_non_terminating for sub_mdp in region.sub_mdps):
                exits.append((_NON_TERMINATING, CALL_SUBTASK))
        self._step_rewards = [level.solution.structure.cycles.step_reward or 0.0 for level in hierarchy.levels]
        self._all_exits = {pair for exits in self._exits_by_region.values() for pair in exits}

    def get_region_exits(self, state: EncodedState) -> list[list[EncodedPair]]:
        """Return the exits of the region of `state` on each level. Each region has one list object.

        The call of a region's non-terminating sub-MDP is last, with the action `CALL_SUBTASK`.
        """
        if state not in self._exits_by_state:
            mdp, levels = self._hierarchy.mdp, self._hierarchy.levels
            decoded, is_known = mdp.space.decode_state(state), mdp.states.contains_codes(state)
            self._exits_by_state[state] = [
                self._exits_by_region[level.region_of(level.locate(decoded))] if is_known else [] for level in levels
            ]
        return self._exits_by_state[state]

    def run_root(self) -> None:
        """Run the root sub-MDP until the episode terminates or a transition contradicts the hierarchy."""
        self._run_sub_mdp(len(self._level_columns) - 1, ())

    def select_greedy_action(self, state: EncodedState) -> int:
        """Return the greedy primitive action in `state`."""
        action, subgoal = 0, tuple[int, ...]()
        for level_index in reversed(range(len(self._level_columns))):
            if not (values := self._compute_action_values(level_index, subgoal, state)):
                break
            subgoal, level_action = list(values)[argmax(list(values.values()))]
            action = action if level_action in (STOP, CALL_SUBTASK) else level_action
        return action

    def _run_sub_mdp(self, level_index: int, subgoal: Prefix) -> bool:
        """Run a sub-MDP and return whether it reached `subgoal`. The caller then executes the exit action.

        A non-terminating sub-MDP returns after one abstract action, so that the root selects again.
        """
        agent = self.agent
        context = [column for columns in self._level_columns[level_index + 1 :] for column in columns]
        while (state := agent.state) is not None:
            if not (values := self._compute_action_values(level_index, subgoal, state)):
                agent.step(agent.rng.choice(agent.actions))
                return False
            child_subgoal, action = list(values)[agent.select_epsilon_greedy(list(values.values()), agent.epsilon)]
            if level_index and not self._run_sub_mdp(level_index - 1, child_subgoal):
                return False
            if action == STOP:
                return True
            next_state, reward = agent.step(action)
            target = 0.0 if self._maximizes_discount(subgoal) else reward
            if next_state is not None:
                exits, next_exits = self.get_region_exits(state), self.get_region_exits(next_state)
                left_region = next_exits[level_index] is not exits[level_index]
                if left_region or any(next_state[column] != state[column] for column in context):
                    return False
                next_values = self._compute_action_values(level_index, subgoal, next_state)
                target += agent.settings.discount * max(next_values.values(), default=-inf)
            elif context:
                return False
            if target == -inf:
                return False
            key = (subgoal, child_subgoal + self._get_level_codes(level_index, state), action)
            e_value = self._get_e_value(*key)
            self.e_values[key] = e_value + agent.settings.rate * (target - e_value)
            if subgoal == _NON_TERMINATING:
                break
        return False

    def _compute_action_values(
        self, level_index: int, subgoal: Prefix, state: EncodedState
    ) -> dict[EncodedPair, float]:
        """Return V + E for each abstract action of a sub-MDP in `state`, computing V from the lowest level upwards."""
        child_values: dict[Prefix, float] = {(): 0.0 if self.agent.settings.discount == 1 else 1.0}
        for index, exits in enumerate(self.get_region_exits(state)[:level_index]):
            child_values = {
                prefix: max(self._add_e_values(index, prefix, state, child_values).values(), default=-inf)
                for prefix in dict.fromkeys(prefix for prefix, _ in exits)
            }
        return self._add_e_values(level_index, subgoal, state, child_values)

    def _add_e_values(
        self, level_index: int, subgoal: Prefix, state: EncodedState, child_values: dict[Prefix, float]
    ) -> dict[EncodedPair, float]:
        """Return V + E for each abstract action of a sub-MDP, given V of its children in `child_values`."""
        level_codes, values = self._get_level_codes(level_index, state), {}
        abstract_actions = (
            self.get_region_exits(state)[level_index - 1] if level_index else [((), a) for a in self.agent.actions]
        )
        for child_subgoal, action in abstract_actions:
            prefix, child_value = child_subgoal + level_codes, child_values[child_subgoal]
            if child_value == -inf:
                continue
            if action == CALL_SUBTASK:
                if not self._maximizes_discount(subgoal):
                    values[child_subgoal, action] = child_value
            elif prefix == subgoal:
                values[child_subgoal, STOP] = child_value
            elif (prefix, action) not in self._all_exits:
                values[child_subgoal, action] = self._compute_q(level_index, (subgoal, prefix, action), child_value)
        return values

    def _compute_q(self, level_index: int, key: tuple[Prefix, Prefix, int], child_value: float) -> float:
        """Combine the E value of `key` with V of the child sub-MDP, which with a discount is the child's D."""
        discount, e_value = self.agent.settings.discount, self._get_e_value(*key)
        if discount == 1:
            return combine_values(child_value, e_value)
        step_reward = self._step_rewards[level_index - 1] if level_index and not self._maximizes_discount(key[0]) else 0
        return combine_values(step_reward * (1 - child_value) / (1 - discount), e_value, child_value)

    def _get_e_value(self, subgoal: Prefix, prefix: Prefix, action: int) -> float:
        initial = 1.0 if self._maximizes_discount(subgoal) else self.agent.settings.initial
        return self.e_values.get((subgoal, prefix, action), initial)

    def _maximizes_discount(self, subgoal: Prefix) -> bool:
        return self.agent.settings.discount < 1 and subgoal not in ((), _NON_TERMINATING)

    def _get_level_codes(self, level_index: int, state: EncodedState) -> tuple[int, ...]:
        return tuple([state[column] for column in self._level_columns[level_index]])
