"""Find the exits: the pairs that change their context or depend on it (Hengst, 2002).

A pair is an exit if, among the contexts in which its state exists, it

1. may change a context variable ("context"), or
2. may end the episode ("ends"), or
3. has different distributions over the next prefix in two contexts ("transition"), or
4. has different expected rewards in two contexts ("reward"), or
5. is available in only some contexts ("availability"), or
6. may leave its region ("leaves"), which `regions` decides.

With a discount, `discounting` adds two reasons.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from hexq_graph.decomposition.projection import ProjectedLevel
from hexq_graph.utils.arrays import BoolArray, IntArray, concatenate_ranges, find_first_index_per_group, indices_to_mask

type ExitReasonKind = Literal[
    "context", "ends", "transition", "reward", "availability", "leaves", "step_reward", "delay"
]

type Witnesses = dict[ExitReasonKind, tuple[IntArray, ...]]
"""For each kind of reason, the one or two links that prove it, per pair. The last is -1 if it does not apply."""

type ContextTest = Callable[[ProjectedLevel], Witnesses]
"""A test of whether each pair behaves identically in all its contexts: reasons 3 to 5."""

_RELATIVE_TOLERANCE = 1e-12
_MAX_REWARD_TOLERANCE = 1e-7


def find_exits(level: ProjectedLevel, context: Sequence[int], context_test: ContextTest) -> Witnesses:
    """Return the witnesses of reasons 1 to 5. `context` holds the columns of the context variables."""
    cases, links = level.mdp.cases, level.links
    changes_context = indices_to_mask(cases.outcome_case[cases.may_change[:, context].any(axis=1)], len(cases))
    return {
        "context": (_find_first_link(level, changes_context[links.case]),),
        "ends": (_find_first_link(level, cases.may_terminate[links.case]),),
        **context_test(level),
    }


def compute_exit_mask(witnesses: Witnesses, pair_count: int) -> BoolArray:
    """Per pair, whether any reason in `witnesses` applies."""
    is_exit = np.zeros(pair_count, dtype=bool)
    for links in witnesses.values():
        is_exit |= links[-1] >= 0
    return is_exit


def compare_contexts_exactly(level: ProjectedLevel) -> Witnesses:
    """The `ContextTest` for a known model: two contexts are equivalent if they agree up to rounding error."""
    cases, links = level.mdp.cases, level.links
    is_available, reward = cases.available[links.case], cases.expected_reward[links.case]
    reference_reward = reward[level.reference_link][links.pair]
    reward_differs = is_available & (reward != reference_reward)
    if reward_differs.any():
        # The cap keeps a large reward from hiding a real difference: above it, only the last bits may differ.
        scale = np.abs(reward) + np.abs(reference_reward)
        tolerance = np.maximum(np.minimum(_RELATIVE_TOLERANCE * scale, _MAX_REWARD_TOLERANCE), math.ulp(1.0) * scale)
        reward_differs &= np.abs(reward - reference_reward) > tolerance
    return {
        "transition": _find_transition_witnesses(level),
        "reward": (level.reference_link, _find_first_link(level, reward_differs)),
        "availability": (level.reference_link, _find_first_link(level, ~is_available)),
    }


def _find_transition_witnesses(level: ProjectedLevel) -> tuple[IntArray, IntArray]:
    """Per pair, two links whose distributions over the next prefix differ, given that the episode continues."""
    (offsets, successor, probability), links = level.link_distributions, level.links
    successor_count = offsets[1:] - offsets[:-1] - level.mdp.cases.may_terminate[links.case]
    continues = successor_count > 0
    pair_reference = _find_first_link(level, continues)
    if not continues.any():
        return pair_reference, pair_reference
    reference = pair_reference[links.pair]

    # The first successor and the number of successors decide most pairs.
    first_successor = successor.take(offsets[:-1], mode="clip")
    differs = continues & (first_successor != first_successor[reference])
    if level.mdp.cases.is_deterministic:
        return pair_reference, _find_first_link(level, differs)
    differs |= continues & (successor_count != successor_count[reference])

    # Compare the stochastic links of the remaining pairs entry by entry.
    is_undecided = ~indices_to_mask(links.pair[differs], len(level))[links.pair]
    candidates = (is_undecided & (successor_count > 1) & (reference != np.arange(len(reference)))).nonzero()[0]
    candidate, entry = concatenate_ranges(offsets[candidates], successor_count[candidates])
    link = candidates[candidate]
    reference_entry = entry + (offsets[reference[link]] - offsets[link])
    own, other = (
        each / np.bincount(candidate, each)[candidate] for each in (probability[entry], probability[reference_entry])
    )
    successor_differs = successor[entry] != successor[reference_entry]
    differs[link[successor_differs | (np.abs(own - other) > _RELATIVE_TOLERANCE * own)]] = True
    return pair_reference, _find_first_link(level, differs)


def _find_first_link(level: ProjectedLevel, link_mask: BoolArray) -> IntArray:
    """Per pair, its first link in `link_mask`, or -1."""
    return find_first_index_per_group(level.links.pair, len(level), link_mask)
