"""The case table: the representation in which every model reaches the algorithm.

A *case* is a condition on some variables, an action, and the outcomes of that action in every state that meets the
condition. For each action, the conditions partition the states that exist. A case with no outcomes means that the
action is not available. Only a table of sampled experience may leave states uncovered.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY, ConditionIndex
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    counts_to_offsets,
    indices_to_mask,
    offsets_to_segment_ids,
    repeat_per_element,
)
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_error_location

PROBABILITY_TOLERANCE = 2e-6
"""The largest accepted difference between 1 and the sum of a case's probabilities. It accepts 3 * 0.333333."""


class Outcome(NamedTuple):
    """One possible result of an action.

    Attributes
    ----------
    changes
        New values by variable name. The other variables keep their values.
    reward
        The reward of the step.
    probability
        The probability of this outcome.
    done
        Whether the step ends the episode.

    Examples
    --------
    >>> Outcome({"cell": 3}, reward=-1, probability=0.8)
    Outcome(changes={'cell': 3}, reward=-1, probability=0.8, done=False)
    """

    changes: Mapping[str, Hashable]
    reward: float = 0.0
    probability: float = 1.0
    done: bool = False


@dataclass(frozen=True, eq=False)
class CaseTable:
    """Cases and their outcomes, as columns of integer codes.

    Attributes
    ----------
    conditions
        Per case, a code or `ANY` for each variable.
    action
        Per case, the code of its action.
    outcome_offsets
        Case i has the outcomes from `outcome_offsets[i]` up to `outcome_offsets[i + 1]`.
    effects
        Per outcome, the new code of each variable, or `ANY` if it is unchanged.
    probability, reward, done
        Per outcome, the fields of `Outcome`.
    samples
        Per case, its sample count if the table holds experience. None for a known model.
    """

    conditions: IntArray
    action: IntArray
    outcome_offsets: IntArray
    effects: IntArray
    probability: FloatArray
    reward: FloatArray
    done: BoolArray
    samples: IntArray | None = None

    def __len__(self) -> int:
        return len(self.action)

    @staticmethod
    def concatenate(tables: Sequence[CaseTable]) -> CaseTable:
        """Concatenate the parts of a known model's table."""
        names = [field.name for field in fields(CaseTable) if field.name not in ("outcome_offsets", "samples")]
        columns = {name: np.concatenate([getattr(table, name) for table in tables]) for name in names}
        return CaseTable(
            outcome_offsets=counts_to_offsets(np.concatenate([np.diff(table.outcome_offsets) for table in tables])),
            **columns,
        )

    @cached_property
    def outcome_case(self) -> IntArray:
        """Per outcome, the index of its case."""
        return offsets_to_segment_ids(self.outcome_offsets)

    @cached_property
    def available(self) -> BoolArray:
        """Per case, whether the action can be taken."""
        return self.outcome_offsets[1:] > self.outcome_offsets[:-1]

    @cached_property
    def is_deterministic(self) -> bool:
        """Whether no case has several outcomes."""
        return len(self.done) == np.count_nonzero(self.available)

    @cached_property
    def may_terminate(self) -> BoolArray:
        """Per case, whether it may end the episode."""
        return indices_to_mask(self.outcome_case[self.done], len(self))

    @cached_property
    def expected_reward(self) -> FloatArray:
        """Per case. Terms that nearly cancel are summed exactly, and a sum within rounding error becomes 0."""
        terms = self.probability * self.reward
        if self.is_deterministic:
            return self.sum_per_case(terms)
        expected, magnitude = self.sum_per_case(terms), self.sum_per_case(np.abs(terms))
        for case in np.flatnonzero(np.abs(expected) < 1e-4 * magnitude).tolist():
            case_terms = terms[self.outcome_offsets[case] : self.outcome_offsets[case + 1]].tolist()
            total, smallest = math.fsum(case_terms), min(abs(term) for term in case_terms if term)
            is_rounding_error = abs(total) <= min(4e-16 * magnitude[case], 1e-6 * smallest)
            expected[case] = 0 if is_rounding_error else total
        return expected

    def sum_per_case(self, outcome_values: FloatArray) -> FloatArray:
        """Sum `outcome_values` over the outcomes of each case."""
        if self.is_deterministic and len(outcome_values) == len(self):
            return outcome_values + 0.0  # a sum is never a negative zero
        return np.bincount(self.outcome_case, outcome_values, len(self)).astype(float, copy=False)

    @cached_property
    def may_change(self) -> BoolArray:
        """Per outcome and variable, whether the episode may continue with another value of the variable."""
        conditions = repeat_per_element(self.conditions.T, self.outcome_offsets).T
        changes: BoolArray = (self.effects != ANY) & (self.effects != conditions) & ~self.done[:, None]
        return changes

    def find_case(self, codes: Sequence[int], action: int) -> int | None:
        """Return the index of the case that covers an encoded state and action, or None."""
        return self._condition_index.find_row([*codes, action])

    def decode_outcomes(self, case: int, space: Space) -> list[Outcome]:
        """Return the outcomes of one case, with the model's variable names and values."""
        rows = slice(self.outcome_offsets[case], self.outcome_offsets[case + 1])
        columns = (column[rows].tolist() for column in (self.effects, self.reward, self.probability, self.done))
        return [Outcome(space.decode_state(effects), *other_fields) for effects, *other_fields in zip(*columns)]

    def compute_successor_indices(self, outcomes: IntArray, state_indices: IntArray, space: Space) -> IntArray:
        """Apply each outcome's effects to the corresponding state. States are flat indices in C order."""
        successors, offsets = state_indices.copy(), np.zeros(len(self.done), dtype=state_indices.dtype)
        for column, size in enumerate(space.shape):
            effects, stride = self.effects[:, column].astype(np.intp), math.prod(space.shape[column + 1 :])
            conditions = self.conditions[:, column][self.outcome_case]
            # If the condition fixes the variable, the index changes by the same offset in every state.
            offsets += np.where((effects != ANY) & (conditions != ANY), (effects - conditions) * stride, 0)
            if (sets_wildcard := (effects != ANY) & (conditions == ANY)).any():
                rows = np.flatnonzero(sets_wildcard[outcomes])
                successors[rows] += (effects[outcomes[rows]] - state_indices[rows] // stride % size) * stride
        successors += offsets[outcomes]
        return successors

    def validate_probabilities(self, space: Space) -> CaseTable:
        """Check the outcomes, and return the table with normalized probabilities and no outcome of probability 0."""

        def make_error(rows: IntArray, message: str) -> ModelError:
            case = self.outcome_case[rows[0]]
            location = format_error_location(
                space.decode_state(self.conditions[case]), space.actions[self.action[case]]
            )
            return ModelError(f"{location}: {message}")

        totals = check_outcomes(self.outcome_case, self.probability, self.reward, make_error)
        effects = np.array(self.effects, order="F")  # the algorithm reads one variable at a time
        effects[:, np.array(space.shape) == 1] = ANY
        conditions, probability = np.asfortranarray(self.conditions), self.probability / totals
        cases = replace(self, conditions=conditions, effects=effects, probability=probability)
        return cases.select_outcomes(self.probability > 0)

    def select_outcomes(self, mask: BoolArray) -> CaseTable:
        """Return the table with only the outcomes in `mask`."""
        if mask.all():
            return self
        return replace(
            self,
            outcome_offsets=counts_to_offsets(mask)[self.outcome_offsets],
            effects=np.asfortranarray(self.effects[mask]),
            probability=self.probability[mask],
            reward=self.reward[mask],
            done=self.done[mask],
        )

    @cached_property
    def _condition_index(self) -> ConditionIndex:
        return ConditionIndex(np.column_stack([self.conditions, self.action]))


def check_outcomes(
    case_index: IntArray,
    probability: FloatArray,
    reward: FloatArray,
    make_error: Callable[[IntArray, str], ModelError],
) -> FloatArray:
    """Check that rewards are finite and that each case's probabilities form a distribution.

    The arrays have one row per outcome. `make_error` receives the invalid rows and a message, and adds their
    location. The result is the sum of the probabilities of each row's case.
    """
    if len(rows := np.flatnonzero(~np.isfinite(reward))):
        raise make_error(rows[:1], f"the reward is {reward[rows[0]]}, not a finite number")
    if len(rows := np.flatnonzero(~((probability >= 0) & (probability <= 1 + PROBABILITY_TOLERANCE)))):
        raise make_error(rows[:1], f"the probability is {probability[rows[0]]:g}, not a number from 0 to 1")
    if (probability == 1).all() and (case_index[1:] > case_index[:-1]).all():
        return probability
    totals: FloatArray = np.bincount(case_index, probability)[case_index].astype(float, copy=False)
    if len(rows := np.flatnonzero(np.abs(totals - 1) > PROBABILITY_TOLERANCE)):
        case_rows = np.flatnonzero(case_index == case_index[rows[0]])
        raise make_error(case_rows, f"the probabilities sum to {totals[rows[0]]:.10g}, not 1")
    return totals
