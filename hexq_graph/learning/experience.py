"""Counts of the observed transitions, and their conversion to an `MDP` that `decompose` can read."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hexq_graph.learning.prior import OutcomeCounts, Prior
from hexq_graph.learning.runner import EncodedState, EpisodeRunner, StepResult
from hexq_graph.model.cases import CaseTable
from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import ANY, StateSet
from hexq_graph.utils.arrays import counts_to_offsets, indices_to_mask
from hexq_graph.utils.formatting import format_count

type OutcomeWeights = Mapping[tuple[EncodedState, int], Mapping[StepResult, float]]
"""For each (state, action), the count or probability of each (next state, reward)."""

_MAX_UNVISITED_STATES = 100_000


class Experience:
    """Counts of the outcomes of each action in each state. Resets and truncations are not recorded.

    Attributes
    ----------
    outcome_counts : dict
        For each sampled (state, action), the count of each (next state, reward).
    action_counts : dict
        For each visited state, the number of samples of each action.
    start_states : dict
        The observed start states, as an ordered set.
    distinct_outcome_count : int
        The total number of entries in the counters of `outcome_counts`.
    is_stochastic : bool
        Whether some action has had two different outcomes in one state.
    change_counts : list of int
        For each variable, the number of (state, action) whose first sample changed it.
    prior : Prior or None
        Assumed samples from an earlier task. Only the estimated model includes them.
    """

    def __init__(self, runner: EpisodeRunner, prior: Prior | None = None) -> None:
        self.runner, self.prior = runner, prior
        self.outcome_counts: OutcomeCounts = {}
        self.action_counts: dict[EncodedState, list[int]] = {}
        self.start_states: dict[EncodedState, None] = {}
        self.distinct_outcome_count = 0
        self.is_stochastic = False
        self.change_counts = [0] * len(runner.space.names)

    def add_start_state(self, state: EncodedState) -> None:
        """Record the start of an episode."""
        self.start_states[state] = None
        self._add_state(state)

    def add_transition(self, state: EncodedState, action: int, result: StepResult) -> None:
        """Record one step."""
        self.action_counts[state][action] += 1
        if (counts := self.outcome_counts.get((state, action))) is None:
            counts = self.outcome_counts[state, action] = {}
            for column, code in enumerate(result[0] or ()):
                self.change_counts[column] += code != state[column]
        if result in counts:
            counts[result] += 1
            return
        counts[result] = 1
        self.distinct_outcome_count += 1
        self.is_stochastic |= len(counts) > 1
        if result[0] is not None:
            self._add_state(result[0])

    def estimate_mdp(self, discount: float = 1.0, step_penalty: float = 0.0) -> MDP:
        """Return the maximum-likelihood model, with one case for each sampled (state, action).

        Cases and outcomes are in order of first occurrence. `step_penalty` is subtracted from the reward of each
        non-terminal outcome.
        """
        assumed = self.prior.get_outcome_counts() if self.prior else {}
        merged = {key: Counter(counts) + Counter(self.outcome_counts.get(key)) for key, counts in assumed.items()}
        mdp = self.build_mdp(self.outcome_counts | merged, discount, step_penalty)
        if assumed:
            count = format_count(len(assumed), "pair")
            mdp.notes.append(f"The samples of {count} are assumed from a reused hierarchy, and not yet confirmed.")
        return mdp

    def build_mdp(self, outcome_counts: OutcomeWeights, discount: float, step_penalty: float = 0.0) -> MDP:
        """Return the model whose probabilities are proportional to `outcome_counts`, with the observed starts."""
        runner, variable_count = self.runner, len(self.runner.space.names)
        counters = list(outcome_counts.values())
        outcomes = [outcome for counts in counters for outcome in counts]
        conditions = _stack_states((state for state, _ in outcome_counts), variable_count)
        sizes = np.array([len(counts) for counts in counters], dtype=int)
        samples = np.array([sum(counts.values()) for counts in counters], dtype=float)
        done = np.array([next_state is None for next_state, _ in outcomes], dtype=bool)
        unchanged = (ANY,) * variable_count
        effects = _stack_states((state or unchanged for state, _ in outcomes), variable_count)
        states = self._build_state_set(
            np.vstack([conditions, effects[~done], np.array(list(self.start_states), np.int32)])
        )
        effects[effects == conditions.repeat(sizes, axis=0)] = ANY
        cases = CaseTable(
            conditions=conditions,
            action=np.array([action for _, action in outcome_counts], dtype=int),
            outcome_offsets=counts_to_offsets(sizes),
            effects=effects,
            probability=np.array([count for counts in counters for count in counts.values()]) / samples.repeat(sizes),
            reward=np.array([reward for _, reward in outcomes], dtype=float) - step_penalty * ~done,
            done=done,
            samples=samples.round().astype(int),
        )
        starts = StateSet(runner.space, np.array(list(self.start_states), dtype=np.int32))
        mdp = MDP.from_cases(states, cases, starts, discount=discount, name=runner.name, hints=runner.hints)
        mdp.notes += runner.list_notes()
        return mdp

    def _add_state(self, state: EncodedState) -> None:
        if state not in self.action_counts:
            self.action_counts[state] = [0] * len(self.runner.space.actions)

    def _build_state_set(self, visited: NDArray[np.int32]) -> StateSet:
        """Return every combination of the observed values, so that the hierarchy generalizes to unvisited states.

        Each unvisited state may become a separate region. If there are more than `_MAX_UNVISITED_STATES`, only the
        visited states are returned.
        """
        space = self.runner.space
        value_masks = [indices_to_mask(codes, size) for codes, size in zip(visited.T, space.shape)]
        if math.prod(int(mask.sum()) for mask in value_masks) > len(self.action_counts) + _MAX_UNVISITED_STATES:
            return StateSet(space, np.unique(visited, axis=0))
        return StateSet(space, allowed={column: mask for column, mask in enumerate(value_masks) if not mask.all()})


def _stack_states(states: Iterable[EncodedState], variable_count: int) -> NDArray[np.int32]:
    return np.fromiter(chain.from_iterable(states), np.int32).reshape(-1, variable_count)
