"""The outcomes of a pair in one context, or in all of its contexts."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.cases import Outcome
from hexq_graph.model.space import State
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    build_csr_matrix,
    counts_to_offsets,
    factorize_keys,
    repeat_per_element,
)
from hexq_graph.utils.formatting import format_count, format_list, format_number, format_state_compact, format_value

type PrefixChange = tuple[tuple[str, Hashable], ...]

_PROBABILITY_RTOL = 1e-12


@dataclass(frozen=True, repr=False)
class Behaviour:
    """The outcomes of a pair in every context that satisfies a condition.

    Attributes
    ----------
    pair
        The pair that is described.
    condition
        The values of the relevant context variables. Empty if the outcomes are the same in every context.
    context
        One complete context that satisfies `condition`.
    outcomes
        In order of decreasing probability, each with only the variables that it changes. Empty if the action is not
        available.
    is_averaged
        Whether `reward` is the mean of several distinct rewards.
    samples
        The number of observed transitions, or None if the model is not learned.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.decompose(hq.domains.taxi()).explain({"taxi": 0}, "pickup").witnesses[1]
    with passenger=4 it changes nothing and gives reward -10
    """

    pair: Pair
    condition: dict[str, Any]
    context: dict[str, Any]
    outcomes: tuple[Outcome, ...]
    is_averaged: bool = False
    samples: int | None = None

    @property
    def reward(self) -> float:
        """The expected reward."""
        return sum(outcome.probability * outcome.reward for outcome in self.outcomes)

    @cached_property
    def change_distribution(self) -> dict[PrefixChange, float]:
        """The probability of each change of the prefix, given that the episode does not end."""
        nonterminal = [outcome for outcome in self.outcomes if not outcome.done]
        total_probability = sum(outcome.probability for outcome in nonterminal)
        distribution = defaultdict[PrefixChange, float](float)
        for outcome in nonterminal:
            distribution[self.get_prefix_change(outcome)] += outcome.probability / total_probability
        return dict(distribution)

    def get_prefix_change(self, outcome: Outcome) -> PrefixChange:
        """Return the (variable, new value) items of `outcome` that belong to the prefix."""
        return tuple((name, value) for name, value in outcome.changes.items() if name not in self.context)

    @property
    def condition_text(self) -> str:
        """The condition as a phrase, such as "with passenger=4"."""
        if self.condition:
            return f"with {format_state_compact(self.condition)}"
        return "in every context" if self.samples is None else "in every sampled context"

    def describe_outcomes(self) -> str:
        """Return the outcomes and the reward as a phrase, such as "changes nothing and gives reward -10"."""
        return self._outcome_text

    @cached_property
    def _outcome_text(self) -> str:
        if not self.outcomes:
            return "is not available"
        outcome_effects = list(map(self._describe_effects, self.outcomes))
        probabilities: defaultdict[str, float] = defaultdict(float)
        for outcome, effects in zip(self.outcomes, outcome_effects):
            probabilities[" and ".join(effects)] += outcome.probability
        reward = f"gives reward {format_number(self.reward)}{' on average' if self.is_averaged else ''}"
        if self.samples is not None:
            reward += f" ({format_count(self.samples, 'sample')})"
        if len(probabilities) == 1:
            return format_list([*outcome_effects[0], reward])
        effects = [f"{effect} (probability {format_number(value, 3)})" for effect, value in probabilities.items()]
        return f"{format_list(effects, conjunction='or')}, and {reward}"

    def _describe_effects(self, outcome: Outcome) -> list[str]:
        if outcome.done:
            return ["ends the episode"]
        prefix_change = dict(self.get_prefix_change(outcome))
        effects = [f"moves to {format_state_compact(prefix_change)}"] if prefix_change else []
        if changed_names := [name for name in outcome.changes if name in self.condition]:
            effects.append(f"changes {format_list(changed_names)}")
        # A variable outside the condition may already have its new value, so it is "set", not "changed".
        if assignments := [
            f"{name} to {format_value(value)}"
            for name, value in outcome.changes.items()
            if name in self.context and name not in self.condition
        ]:
            effects.append(f"sets {format_list(assignments)}")
        return effects or ["changes nothing"]

    def __repr__(self) -> str:
        clause = f"it {self.describe_outcomes()}"
        return f"{self.condition_text} {clause}" if self.context else clause


class PairCases:
    """The cases of one pair as arrays, so that comparing its contexts is vectorized.

    A `case_index` is an index into `link_indices`, `case_rows` and `conditions`.
    """

    def __init__(self, pair: Pair) -> None:
        projection = pair.level.solution.projection
        self.pair, self.level = pair, pair.level
        self.space, self.cases = pair.level.mdp.space, pair.level.mdp.cases
        self.link_indices = projection.links_by_pair[pair.index]
        self.case_rows = projection.links.case[self.link_indices]
        self.context_columns = list(pair.level.solution.context)
        self.conditions = self.cases.conditions[self.case_rows[:, None], self.context_columns]
        self._is_fixed: BoolArray = self.conditions != ANY

    def get_context(self, case_index: int) -> dict[str, Any]:
        """Return a complete context that satisfies the condition of a case."""
        codes = np.maximum(self.conditions[case_index], 0).tolist()
        return {name: self.space.variables[name][code] for name, code in zip(self.level.context, codes)}

    def build_behaviour(self, context: State) -> Behaviour:
        """Return the behaviour in `context`, with the irrelevant variables removed from its condition."""
        cases, state, codes = self.cases, {**self.pair.state, **context}, self._encode_context(context)
        case_index = self._find_case_index(codes)
        row, is_fixed = self.case_rows.item(case_index), self._is_fixed[case_index].tolist()
        outcomes = cases.decode_outcomes(row, self.space)
        is_relevant = self._compute_relevant_mask(case_index) if cases.samples is None else is_fixed
        # Assigning a variable its current value changes nothing in this context, but changes it in the others.
        reassigned = {name for outcome in outcomes for name, value in outcome.changes.items() if value == state[name]}
        condition = {
            name: context[name]
            for name, relevant, fixed in zip(self.level.context, is_relevant, is_fixed)
            if relevant or (name in reassigned and not fixed)
        }
        outcomes = [
            Outcome({} if done else _diff_states(state, changes), reward, probability, done)
            for changes, reward, probability, done in outcomes
        ]
        is_averaged = len({outcome.reward for outcome in outcomes}) > 1
        sample_count = None if cases.samples is None else int(cases.samples[row])
        return Behaviour(self.pair, condition, dict(context), _merge_outcomes(outcomes), is_averaged, sample_count)

    def find_contrasting_context(self, context: State) -> dict[str, Any] | None:
        """Return the context with different outcomes that is nearest to `context` by Hamming distance, if any."""
        codes = self._encode_context(context)
        candidates = self._find_different_cases(self._find_case_index(codes))
        if not len(candidates):
            return None
        case_index = candidates.item(self._compute_mismatch_mask(codes)[candidates].sum(axis=1).argmin())
        values = zip(self.get_context(case_index).items(), self._is_fixed[case_index].tolist())
        return {**context, **{name: value for (name, value), is_fixed in values if is_fixed}}

    def _encode_context(self, context: State) -> list[int]:
        return [self.space.encode_value(name, context[name]) for name in self.level.context]

    def _compute_mismatch_mask(self, codes: list[int] | IntArray) -> BoolArray:
        """Return, per case and context variable, whether the condition requires a value other than `codes`."""
        mask: BoolArray = self._is_fixed & (self.conditions != codes)
        return mask

    def _find_case_index(self, codes: list[int]) -> int:
        return int(self._compute_mismatch_mask(codes).any(axis=1).argmin()) if len(self.case_rows) > 1 else 0

    def _compute_relevant_mask(self, case_index: int) -> list[bool]:
        """Return a minimal set of context variables that separates a case from all cases with other outcomes."""
        is_relevant: list[bool] = self._is_fixed[case_index].tolist()
        if not any(is_relevant) or not len(others := self._find_different_cases(case_index)):
            return [False] * len(is_relevant)
        mismatches = self._compute_mismatch_mask(self.conditions[case_index])[others] & self._is_fixed[case_index]
        mismatch_counts = mismatches.sum(axis=1)
        for column in reversed(range(len(is_relevant))):
            if is_relevant[column] and np.count_nonzero(counts := mismatch_counts - mismatches[:, column]) == len(
                others
            ):
                mismatch_counts, is_relevant[column] = counts, False
        return is_relevant

    def _find_different_cases(self, case_index: int) -> IntArray:
        """Return the indices of the cases whose outcomes differ from those of the case at `case_index`."""
        hashes = _hash_link_outcomes(self.level)[self.link_indices]
        different_cases: IntArray = (hashes != hashes[case_index]).nonzero()[0]
        return different_cases


def build_common_behaviour(pair: Pair) -> Behaviour:
    """Return the behaviour of a pair whose outcomes do not depend on the context."""
    level, cases, variables = pair.level, pair.level.mdp.cases, pair.level.mdp.variables
    projection, reward = level.solution.projection, pair.reward
    outcomes = [
        Outcome(_diff_states(pair.state, prefix or {}), reward, probability, prefix is None)
        for prefix, _, probability in pair.landings
    ]
    rows = projection.links.case[projection.links_by_pair[pair.index]]
    codes = cases.conditions[rows[0]].tolist()
    context = {
        name: variables[name][max(codes[column], 0)] for name, column in zip(level.context, level.solution.context)
    }
    sample_count = None if cases.samples is None else int(cases.samples[rows].sum())
    is_averaged = _compute_reward_spread(level).item(pair.index) > 0
    return Behaviour(pair, {}, context, _merge_outcomes(outcomes), is_averaged, sample_count)


@cache_per_level
def _compute_reward_spread(level: Level) -> FloatArray:
    """Return, per pair, the difference between the largest and the smallest reward of its outcomes in any context."""
    links = level.solution.projection.links
    pairs, rewards = repeat_per_element(links.pair, links.outcome_offsets), level.mdp.cases.reward[links.outcome]
    largest, smallest = np.full(len(level.pairs), -np.inf), np.full(len(level.pairs), np.inf)
    np.maximum.at(largest, pairs, rewards)
    np.minimum.at(smallest, pairs, rewards)
    return np.asarray(largest - smallest)


@cache_per_level
def _hash_link_outcomes(level: Level) -> NDArray[np.uint64]:
    """Return, per link, a hash of its availability and its distribution over (reward, next prefix, context change)."""
    cases, links = level.mdp.cases, level.solution.projection.links
    outcomes, rows = links.outcome, repeat_per_element(links.case, links.outcome_offsets)
    keys = np.unique(cases.reward[outcomes], return_inverse=True)[1]
    key_parts = [links.next_prefix, cases.available[rows].astype(int)]
    for column in level.solution.context:
        effects = cases.effects[outcomes, column]
        is_unchanged = cases.done[outcomes] | (effects == cases.conditions[rows, column])
        key_parts.append(np.where(is_unchanged, ANY, effects) + 1)
    for part in key_parts:
        keys = factorize_keys(keys * (int(part.max()) + 1) + part)[1]
    matrix = build_csr_matrix(cases.probability[outcomes], keys, links.outcome_offsets.copy(), int(keys.max()) + 1)
    matrix.sum_duplicates()

    # Probabilities that differ only by rounding error share a class.
    probabilities, indices = np.unique(matrix.data, return_inverse=True)
    classes = counts_to_offsets(np.diff(probabilities) > _PROBABILITY_RTOL * probabilities[1:])[indices]
    unique_entries, entries = factorize_keys(classes * matrix.shape[1] + matrix.indices)
    entry_hashes = np.random.default_rng(0).integers(2**64, size=len(unique_entries), dtype=np.uint64)
    return np.diff(np.cumulative_sum(entry_hashes[entries], include_initial=True)[matrix.indptr])


def _diff_states(before: State, after: State) -> dict[str, Hashable]:
    return {name: value for name, value in after.items() if value != before[name]}


def _merge_outcomes(outcomes: list[Outcome]) -> tuple[Outcome, ...]:
    """Merge outcomes that differ only in reward into one with the mean reward, and sort by decreasing probability."""
    if len(outcomes) == 1:
        return tuple(outcomes)
    groups = defaultdict[Hashable, list[Outcome]](list)
    for outcome in outcomes:
        groups[tuple(outcome.changes.items()), outcome.done].append(outcome)
    merged = []
    for first, *others in groups.values():
        probability = first.probability + sum(other.probability for other in others)
        reward = first.reward + sum(other.probability * (other.reward - first.reward) for other in others) / probability
        merged.append(first._replace(reward=reward, probability=probability))
    return tuple(sorted(merged, key=lambda outcome: -outcome.probability))
