"""Project the case table onto one level: its states, prefixes and pairs.

On level e:

- A *prefix* is the values of the variables of levels 1 to e. The *context* is the values of the others.
- A *state* is a region of level e - 1, with a value of level e.
- A *pair* is a prefix and a primitive action: an exit of level e - 1, with a value of level e.
- A *subgoal* is a prefix at which a sub-MDP of level e - 1 terminates.
- A *link* joins a pair to one of the cases that cover it, and so to some of its contexts.

Level 0 has one state and one empty prefix, and its exits are the primitive actions.
An `offsets` array divides another array into segments: segment i is `offsets[i]:offsets[i + 1]`.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import ANY, StateSet, expand_wildcards
from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    GroupIndex,
    IntArray,
    build_csr_matrix,
    factorize_keys,
    find_first_index_per_group,
    find_key_indices,
    indices_to_mask,
    repeat_per_element,
    select_segments,
    split_keys,
)


@dataclass(frozen=True, eq=False)
class PairCaseTable:
    """The join table between pairs and cases. Each row is a link."""

    pair: IntArray  # per link
    case: IntArray  # per link
    outcome_offsets: IntArray  # each link's segment of the two arrays below
    outcome: IntArray  # per link outcome, its index in the case table
    next_prefix: IntArray  # per link outcome; the number of prefixes stands for termination


@dataclass(frozen=True, eq=False)
class StateSetProjection:
    """A state set on one level: condition `condition[i]` has states in the level state or region `group[i]`."""

    states: StateSet
    condition: IntArray
    group: IntArray

    @staticmethod
    def from_states(states: StateSet) -> StateSetProjection:
        """Project `states` onto level 0."""
        conditions = np.arange(len(states.conditions))
        return StateSetProjection(states, conditions, np.zeros_like(conditions))

    def group_by_region(self, state_region: IntArray) -> StateSetProjection:
        """Replace each level state with its region."""
        region = state_region[self.group]
        if len(self.condition) == len(self.states.conditions):  # one row per condition, so no duplicates
            return StateSetProjection(self.states, self.condition, region)
        keys, _ = factorize_keys(self.condition * len(state_region) + region)
        return StateSetProjection(self.states, *split_keys(keys, len(state_region)))

    def compute_parent_keys(self, columns: tuple[int, ...], value_count: int) -> tuple[IntArray, IntArray]:
        """Return the conditions and state keys on the next level, which has these `columns`."""
        row, value = self.states.expand_wildcards(self.condition, columns)
        return self.condition[row], self.group[row] * value_count + value


class CycleSummary(NamedTuple):
    """Where the agent can stay forever without an exit, on one level or below. Only a discount makes it matter."""

    step_reward: float | None  # the reward of every non-exit pair that may change the prefix; None if there is none
    cycle_reward: FloatArray  # per prefix, a reward that the agent can earn at every step, or minus infinity
    has_cycle: BoolArray  # per region, whether it has a non-terminating sub-MDP

    @staticmethod
    def create_empty(prefix_count: int, region_count: int) -> CycleSummary:
        """Return the summary of level 0, or of a level whose cycles do not matter."""
        return CycleSummary(None, np.full(prefix_count, -np.inf), np.zeros(region_count, dtype=bool))


@dataclass(frozen=True, eq=False)
class LevelAbstraction:
    """The regions, exits and sub-MDP targets that one level passes to the next."""

    links: PairCaseTable
    is_exit: BoolArray  # per pair
    pair_prefix: IntArray
    prefix_region: IntArray
    target: IntArray  # per sub-MDP that terminates, the prefix of its exits
    sub_mdp_offsets: IntArray  # each region's segment of those sub-MDPs
    existing: StateSetProjection  # the model's states, by region
    starting: StateSetProjection  # the model's start states, by region
    cycles: CycleSummary

    @staticmethod
    def from_primitive_actions(mdp: MDP) -> LevelAbstraction:
        """Build level 0, which has one region and one sub-MDP."""
        cases, outcomes = mdp.cases, np.arange(len(mdp.cases.done))
        return LevelAbstraction(
            PairCaseTable(cases.action, np.arange(len(cases)), cases.outcome_offsets, outcomes, cases.done.astype(int)),
            is_exit=np.ones(len(mdp.actions), dtype=bool),
            pair_prefix=np.zeros(len(mdp.actions), dtype=int),
            prefix_region=np.array([0]),
            target=np.array([0]),
            sub_mdp_offsets=np.array([0, 1]),
            existing=StateSetProjection.from_states(mdp.states),
            starting=StateSetProjection.from_states(mdp.starts),
            cycles=CycleSummary.create_empty(1, 1),
        )


@dataclass(frozen=True, eq=False)
class ProjectedLevel:
    """One level's states, prefixes and pairs. Its length is the number of pairs.

    A *key* is `index on the level below * number of values + value`. Key arrays are sorted.
    """

    mdp: MDP
    columns: tuple[int, ...]  # the level's variables
    value_count: int  # the number of combinations of their values
    state_key: IntArray  # per state, from its region below and its value
    prefix_key: IntArray  # per prefix, from its prefix below and its value; only subgoals and successors are listed
    prefix_state: IntArray  # per prefix
    subgoals: IntArray  # for each state, one prefix per sub-MDP of its region below
    subgoal_offsets: IntArray  # each state's segment of the subgoals
    prefix: IntArray  # per pair
    action: IntArray  # per pair
    links: PairCaseTable
    existing: StateSetProjection  # the model's states, by level state
    starting: StateSetProjection  # the model's start states, by level state
    cycles_below: CycleSummary

    def __len__(self) -> int:
        return len(self.prefix)

    @cached_property
    def source(self) -> IntArray:
        """Per pair, its state."""
        return self.prefix_state[self.prefix]

    @cached_property
    def is_start(self) -> BoolArray:
        """Per state, whether an episode may start there."""
        return indices_to_mask(self.starting.group, len(self.state_key))

    @cached_property
    def links_by_pair(self) -> GroupIndex:
        """Each pair's links."""
        return GroupIndex(self.links.pair, len(self))

    @cached_property
    def link_distributions(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Per link, the distribution over the next prefix: offsets, sorted distinct prefixes, and probabilities."""
        links, probability = self.links, self.mdp.cases.probability[self.links.outcome]
        if self.mdp.cases.is_deterministic:
            return links.outcome_offsets, links.next_prefix, probability
        matrix = build_csr_matrix(
            probability, links.next_prefix, links.outcome_offsets.copy(), len(self.prefix_key) + 1
        )
        matrix.sum_duplicates()
        return matrix.indptr, matrix.indices, matrix.data

    @cached_property
    def reference_link(self) -> IntArray:
        """Per pair, its first link on which the action is available."""
        return find_first_index_per_group(self.links.pair, len(self), self.mdp.cases.available[self.links.case])

    @cached_property
    def model(self) -> SparseMDP:
        """The MDP over prefixes, with one row per pair: its reference link, or its samples pooled over all links."""
        cases, links, steps, prefix_count = self.mdp.cases, self.links, np.ones(len(self)), len(self.prefix_key)
        offsets, successor, probability = self.link_distributions
        if cases.samples is None:
            offsets, entries = select_segments(offsets, self.reference_link)
            reward = cases.expected_reward[links.case[self.reference_link]]
            return SparseMDP(
                self.prefix, reward, steps, offsets, successor[entries], probability[entries], prefix_count
            )
        order, samples = self.links_by_pair.order, cases.samples[links.case] * cases.available[links.case]
        weights = build_csr_matrix(samples[order].astype(float), order, self.links_by_pair.offsets, len(order))
        matrix = (weights @ build_csr_matrix(probability, successor, offsets, prefix_count + 1)).tocsr()
        matrix.sort_indices()
        totals = np.bincount(links.pair, samples, len(self))
        matrix.data /= repeat_per_element(totals, matrix.indptr)
        return SparseMDP.from_matrix(self.prefix, weights @ cases.expected_reward[links.case] / totals, steps, matrix)

    def project_to_states(self, model: SparseMDP) -> SparseMDP:
        """Replace each prefix in some rows of `model` with its state."""
        return model.renumber_states(np.concatenate([self.prefix_state, [len(self.state_key)]]), len(self.state_key))

    def compute_entry_mask(self, is_exit: BoolArray) -> BoolArray:
        """Per state, whether it is a start state, or a successor of an exit in any context."""
        is_exit_outcome = repeat_per_element(is_exit[self.links.pair], self.links.outcome_offsets)
        is_successor = indices_to_mask(self.links.next_prefix[is_exit_outcome], len(self.prefix_key) + 1)[:-1]
        return self.is_start | indices_to_mask(self.prefix_state[is_successor], len(self.state_key))


def project_level(mdp: MDP, below: LevelAbstraction, columns: tuple[int, ...]) -> ProjectedLevel:
    """Combine the regions and exits of the level `below` with each value of the variables in `columns`."""
    value_count = math.prod(mdp.space.get_sizes(columns))

    # States: each region below, with each value that occurs in it.
    condition, keys = below.existing.compute_parent_keys(columns, value_count)
    state_key, state = factorize_keys(keys)
    existing = starting = StateSetProjection(mdp.states, condition, state)
    if mdp.starts is not mdp.states:
        condition, keys = below.starting.compute_parent_keys(columns, value_count)
        starting = StateSetProjection(mdp.starts, condition, state_key.searchsorted(keys))

    # Links: each link of an exit below, with each value that its case covers. Their outcomes give the next prefixes.
    link_below = below.is_exit[below.links.pair].nonzero()[0]
    row, link_value = expand_wildcards(mdp.cases.conditions, below.links.case[link_below], columns, mdp.space)
    link_below = link_below[row]
    link_case, link_key = below.links.case[link_below], (below.pair_prefix * value_count)[below.links.pair[link_below]]
    link_key += link_value
    outcome_offsets, outcome_below = select_segments(below.links.outcome_offsets, link_below)
    outcome, next_key = below.links.outcome[outcome_below], below.links.next_prefix[outcome_below] * value_count
    next_key += _compute_next_values(mdp, columns, repeat_per_element(link_value, outcome_offsets), outcome)
    terminal_key = len(below.prefix_region) * value_count
    np.minimum(next_key, terminal_key, out=next_key)

    # Prefixes: the subgoals and the next prefixes.
    region_below, state_value = split_keys(state_key, value_count)
    subgoal_offsets, sub_mdp_below = select_segments(below.sub_mdp_offsets, region_below)
    subgoal_key = below.target[sub_mdp_below] * value_count + repeat_per_element(state_value, subgoal_offsets)
    prefix_key, prefix_indices = factorize_keys(np.concatenate([subgoal_key, next_key, [terminal_key]]))
    prefix_key = prefix_key[:-1]
    subgoals, next_prefix = prefix_indices[: len(subgoal_key)], prefix_indices[len(subgoal_key) : -1]
    prefix_below, prefix_value = split_keys(prefix_key, value_count)
    prefix_state = find_key_indices(below.prefix_region[prefix_below] * value_count + prefix_value, state_key)

    # Pairs, numbered by prefix and then by action. One that is available in no context is omitted.
    if not mdp.cases.available.all():
        pair_keys, link_pair = factorize_keys(link_key * len(mdp.actions) + mdp.cases.action[link_case])
        is_kept = indices_to_mask(link_pair[mdp.cases.available[link_case]], len(pair_keys))[link_pair]
        link_case, link_key = link_case[is_kept], link_key[is_kept]
        outcome_offsets = outcome_offsets[np.append(is_kept, True)]  # the omitted links have no outcomes
    link_prefix = find_key_indices(link_key, prefix_key)
    pair_keys, link_pair = factorize_keys(link_prefix * len(mdp.actions) + mdp.cases.action[link_case])
    links = PairCaseTable(link_pair, link_case, outcome_offsets, outcome, next_prefix)
    return ProjectedLevel(
        mdp, columns, value_count, state_key, prefix_key, prefix_state, subgoals, subgoal_offsets,
        *split_keys(pair_keys, len(mdp.actions)), links, existing, starting, below.cycles,
    )  # fmt: skip


def _compute_next_values(mdp: MDP, columns: tuple[int, ...], value: IntArray, outcome: IntArray) -> IntArray:
    """Return the level's value after each `outcome`, given its `value` before."""
    if len(columns) == 1:
        effect = mdp.cases.effects[:, columns[0]][outcome]
        return np.where(effect == ANY, value, effect)
    size = mdp.space.shape[columns[-1]]
    leading_value, last_value = split_keys(value, size)
    next_value = _compute_next_values(mdp, columns[:-1], leading_value, outcome) * size
    return next_value + _compute_next_values(mdp, columns[-1:], last_value, outcome)
