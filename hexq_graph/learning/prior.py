"""Transfer: the pairs of an earlier hierarchy, as assumptions about a changed task.

A non-exit pair behaves identically in all contexts, so one case describes it. The learner treats that case as samples,
until it has as many real samples of the pair. An observation can contradict it in two ways:

- Another reward. All assumptions with that level, action and reward get the new reward.
- Another transition, or two new rewards for one old reward. All assumptions with that level and action are discarded,
  so the learner samples those pairs again.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.learning.runner import EncodedState, StepResult
from hexq_graph.model.space import Space
from hexq_graph.utils.exceptions import ModelError

type OutcomeCounts = dict[tuple[EncodedState, int], dict[StepResult, int]]
"""For each (state, action), the count of each (next state, reward)."""

_MAX_ASSUMED_SAMPLES = 20  # Per stochastic pair. A deterministic pair has one.


@dataclass
class _Assumption:
    """The outcomes of one pair in a representative state, and the number of real samples that will replace them."""

    state: EncodedState
    counts: Counter[StepResult]
    remaining_samples: int


class Prior:
    """The assumptions that no observation has yet replaced. Values and actions are matched by name."""

    def __init__(self, hierarchy: Hierarchy, space: Space) -> None:
        old_space = hierarchy.mdp.space
        if set(old_space.names) != set(space.names):
            old_names, names = ", ".join(old_space.names), ", ".join(space.names)
            raise ModelError(f"reuse has the variables {old_names}, but the environment has {names}")
        self._prefix_columns = [[space.get_column(name) for name in level.prefix] for level in hierarchy.levels]
        # By level index and action, then by prefix.
        self._assumptions: dict[tuple[int, int], dict[tuple[int, ...], _Assumption]] = {}
        # By level index, action, whether the transition is a self-loop, and old reward.
        self._new_rewards: dict[tuple[int, int, bool, float], float] = {}
        for index, level in enumerate(hierarchy.levels):
            for pair in level.pairs:
                if not pair.is_exit and pair.action in space.action_codes and (item := _make_assumption(pair, space)):
                    group = self._assumptions.setdefault((index, space.encode_action(pair.action)), {})
                    group[self._get_prefix(index, item.state)] = item
        if not self._assumptions:
            raise ModelError(f"reuse={hierarchy!r} has no pair whose values and action the environment has")

    def __len__(self) -> int:
        return sum(map(len, self._assumptions.values()))

    def get_outcome_counts(self) -> OutcomeCounts:
        """Return the assumed samples, with the rewards that were observed in place of the old ones."""
        result: OutcomeCounts = {}
        for (index, action), group in self._assumptions.items():
            for assumption in group.values():
                result[assumption.state, action] = counts = Counter[StepResult]()
                for (next_state, reward), count in assumption.counts.items():
                    key = index, action, next_state == assumption.state, reward
                    counts[next_state, self._new_rewards.get(key, reward)] += count
        return result

    def add_transition(self, state: EncodedState, action: int, result: StepResult) -> bool:
        """Compare a real step with the assumption about its pair. Return whether it contradicts the assumptions."""
        for index in range(len(self._prefix_columns)):
            group, prefix = self._assumptions.get((index, action), {}), self._get_prefix(index, state)
            if assumption := group.get(prefix):
                break
        else:
            return False
        changes, reward = _list_changes(state, result[0]), result[1]
        old_rewards = [old for after, old in assumption.counts if _list_changes(assumption.state, after) == changes]
        assumption.remaining_samples -= 1
        if not assumption.remaining_samples:
            del group[prefix]
        if old_rewards:
            key = index, action, result[0] == state, reward if reward in old_rewards else old_rewards[0]
            is_first_observation = key not in self._new_rewards
            if self._new_rewards.setdefault(key, reward) == reward:
                return is_first_observation and reward not in old_rewards
        group.clear()
        return True

    def _get_prefix(self, level_index: int, state: EncodedState) -> tuple[int, ...]:
        return tuple([state[column] for column in self._prefix_columns[level_index]])


def _list_changes(state: EncodedState, next_state: EncodedState | None) -> list[tuple[int, int]] | None:
    """Return the column and new code of each variable that changes, or None for a termination."""
    return None if next_state is None else [item for item in enumerate(next_state) if item[1] != state[item[0]]]


def _make_assumption(pair: Pair, space: Space) -> _Assumption | None:
    """Pool the cases of `pair` in one of its states. Return None if `space` lacks a value that they need."""
    mdp, projection = pair.level.mdp, pair.level.solution.projection
    cases = projection.links.case[projection.links_by_pair[pair.index]].tolist()
    samples, counts = mdp.cases.samples, Counter[StepResult]()
    state = next(_iter_shared_states(pair, cases, space), None)
    if state is None:
        return None
    weights = {cases[0]: _MAX_ASSUMED_SAMPLES} if samples is None else {case: int(samples[case]) for case in cases}
    for case, weight in weights.items():
        for outcome in mdp.cases.decode_outcomes(case, mdp.space):
            changes = {name: value for name, value in outcome.changes.items() if name in pair.state}
            if not outcome.done and any(value not in space.codes[name] for name, value in changes.items()):
                return None
            next_state = None if outcome.done else tuple(space.encode_state(state | changes))
            counts[next_state, outcome.reward] += max(round(outcome.probability * weight), 1)
    scale = min((1 if len(counts) == 1 else _MAX_ASSUMED_SAMPLES) / max(counts.total(), 1), 1)
    counts = Counter({result: max(round(count * scale), 1) for result, count in counts.items()})
    return _Assumption(tuple(space.encode_state(state)), counts, counts.total()) if counts else None


def _iter_shared_states(pair: Pair, cases: list[int], space: Space) -> Iterator[dict[str, object]]:
    """For each of `cases`, yield a state with the prefix of `pair` whose values are all in `space`, if it has one."""
    mdp = pair.level.mdp
    default_state = {name: values[0] for name, values in space.variables.items()}
    for case in cases:
        state = default_state | mdp.space.decode_state(mdp.cases.conditions[case]) | pair.state
        if all(value in space.codes[name] for name, value in state.items()):
            yield state
