"""A sequential test of whether a pair's transitions or rewards depend on its context: exit conditions 3 and 4.

An agent samples adaptively and repeats the test at every rebuild. Both invalidate a chi-squared or Fisher test.

Take a pair, and an *event* that occurred in k of its n samples, such as a transition to a given prefix. Group its
contexts by the value of one variable, or of all variables, and compare two likelihoods::

    marginal = the likelihood if each group has its own probability, averaged over Jeffreys' prior
               (second alternative: one group has its own, and the others share one)
    null     = p**k * (1 - p)**(n - k), if all contexts share the probability p

Under the null hypothesis, marginal / null is a martingale with mean 1 for any sampling rule. So is its average over the
events, each weighted by its own p. By Ville's inequality, the probability that it ever reaches 1 / a is at most a.
Since p is unknown, the test uses the value that minimizes the statistic::

    statistic = marginal / max over p of  p**(k - 1) * (1 - p)**(n - k)

A Bonferroni correction divides the error rate among all sets of variables that could be a prefix, pairs, event types
and alternatives. The error rate thus bounds the probability that the test *ever* marks *any* context-independent pair
as an exit, for any final variable order.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import betaln, xlogy

from hexq_graph.decomposition.exits import ContextTest, ExitReasonKind, Witnesses, compare_contexts_exactly
from hexq_graph.decomposition.ordering import Order, resolve_level_columns
from hexq_graph.decomposition.projection import ProjectedLevel
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    GroupIndex,
    IntArray,
    factorize_keys,
    indices_to_mask,
    offsets_to_segment_ids,
)

type RejectedHypotheses = dict[tuple[ExitReasonKind, frozenset[int]], IntArray]
"""By reason and prefix columns, the two witness cases of each rejection of the null hypothesis, as 2 rows."""

DEFAULT_ERROR_RATE = 0.01
_EVENT_TYPE_COUNT, _ALTERNATIVE_COUNT = 3, 2


class _ContextGrouping(NamedTuple):
    """The group of each link, the number of possible groups, and the log statistic that rejects the null."""

    group_ids: IntArray
    group_count: int
    log_threshold: float


@dataclass(frozen=True)
class SequentialContextTest:
    """The `compare` argument of `decompose` for a sampled model, for one variable order.

    A rejection is permanent: the test keeps those in `rejections` and adds the new ones to it.
    """

    level_columns: list[tuple[int, ...]]
    error_rate: float
    rejections: RejectedHypotheses

    def __call__(self, level: ProjectedLevel) -> Witnesses:
        cases, links = level.mdp.cases, level.links
        assert cases.samples is not None
        level_number = self.level_columns.index(level.columns) + 1
        prefix = [column for columns in self.level_columns[:level_number] for column in columns]
        groupings = list(self._iter_groupings(level, prefix))
        link_ids = offsets_to_segment_ids(links.outcome_offsets)
        counts = np.rint(cases.probability[links.outcome] * cases.samples[links.case][link_ids])
        rewards, pair_ids = cases.reward[links.outcome], links.pair[link_ids]

        # A pair that may terminate is already an exit, and a terminal outcome has no next prefix to compare.
        never_terminates = ~indices_to_mask(pair_ids[cases.done[links.outcome]], len(level))[pair_ids]
        # Continuous rewards need a threshold. The pair's first reward is fixed before all its other samples.
        first_rewards = cases.reward[links.outcome[links.outcome_offsets[level.reference_link]]]
        event_types_by_reason: dict[ExitReasonKind, list[tuple[IntArray, BoolArray]]] = {
            "transition": [(links.next_prefix, never_terminates)],
            "reward": [
                (np.unique(rewards, return_inverse=True)[1], np.ones(len(link_ids), dtype=bool)),
                (np.zeros_like(link_ids), rewards >= first_rewards[pair_ids]),
            ],
        }
        witnesses: Witnesses = {}
        for reason, event_types in event_types_by_reason.items():
            key = (reason, frozenset(prefix))
            witness_links = restore_rejections(level, self.rejections.get(key, np.zeros((2, 0), dtype=int)))
            for event_ids, mask in event_types:
                rows = mask & (witness_links[1] < 0)[pair_ids]
                for pair, new_links in _iter_rejections(
                    level, link_ids[rows], event_ids[rows], counts[rows], groupings
                ):
                    witness_links[:, pair] = new_links
            self.rejections[key] = links.case[witness_links[:, witness_links[1] >= 0]]
            witnesses[reason] = (witness_links[0], witness_links[1])
        return witnesses

    def _iter_groupings(self, level: ProjectedLevel, prefix: list[int]) -> Iterator[_ContextGrouping]:
        space, conditions = level.mdp.space, level.mdp.cases.conditions[level.links.case]
        context = [column for column in range(len(space.names)) if column not in prefix]
        partitions = [(conditions[:, column].astype(np.intp), space.shape[column]) for column in context]
        if len(context) > 1:
            context_ids = partitions[0][0]
            for codes, size in partitions[1:]:
                context_ids = factorize_keys(context_ids * size + codes)[1]
            partitions.append((context_ids, math.prod(space.get_sizes(context))))
        variable_set_count = (len(space.names) - 1) * math.comb(len(space.names), len(prefix))
        pair_count = variable_set_count * math.prod(space.get_sizes(prefix)) * len(space.actions)
        test_count = pair_count * _EVENT_TYPE_COUNT * _ALTERNATIVE_COUNT * len(partitions)
        for group_ids, group_count in partitions:
            yield _ContextGrouping(group_ids, group_count, math.log(test_count) - math.log(self.error_rate))


def select_context_test(mdp: MDP, order: Order) -> ContextTest:
    """Return the exact test for a known model, and the sequential test for one that was estimated from samples."""
    if mdp.cases.samples is None:
        return compare_contexts_exactly
    return SequentialContextTest(resolve_level_columns(mdp, order), DEFAULT_ERROR_RATE, {})


def compute_log_marginal_likelihood(successes: FloatArray, samples: FloatArray) -> FloatArray:
    """Return the log likelihood of a Bernoulli sequence, averaged over Jeffreys' prior.

    Examples
    --------
    >>> np.exp(compute_log_marginal_likelihood(np.array([1.0, 2.0]), np.array([1.0, 2.0]))).round(3).tolist()
    [0.5, 0.375]
    """
    return betaln(successes + 0.5, samples - successes + 0.5) - math.log(math.pi)


def compute_null_log_likelihood(successes: FloatArray, samples: FloatArray) -> FloatArray:
    """Return the log of the maximum over p of ``p**(successes - 1) * (1 - p)**(samples - successes)``."""
    failures = samples - successes
    return xlogy(successes - 1, (successes - 1) / (samples - 1)) + xlogy(failures, failures / (samples - 1))


def restore_rejections(level: ProjectedLevel, witness_cases: IntArray) -> IntArray:
    """Return each pair's two witness links, or -1. Cases are only appended, so their indices are stable."""
    link_by_case = np.full(len(level.mdp.cases), -1)
    link_by_case[level.links.case] = np.arange(len(level.links.case))
    links = link_by_case[witness_cases[:, link_by_case[witness_cases[0]] >= 0]]
    witness_links = np.full((2, len(level)), -1)
    witness_links[:, level.links.pair[links[0]]] = links
    return witness_links


def _iter_rejections(
    level: ProjectedLevel, link_ids: IntArray, events: IntArray, counts: FloatArray, groupings: list[_ContextGrouping]
) -> Iterator[tuple[int, IntArray]]:
    """Yield each pair for which the probability of an event depends on the context, with two witness links.

    Event ``events[i]`` occurred ``counts[i]`` times on link ``link_ids[i]``.
    """
    links, case_samples = level.links, level.mdp.cases.samples
    assert case_samples is not None
    samples, event_count = case_samples[links.case].astype(float), int(events.max(initial=0)) + 1
    keys, events = factorize_keys(links.pair[link_ids] * event_count + events)  # Each event now has one pair.
    pair_ids, totals = keys // event_count, _sum_by_group(events, counts, len(keys))
    testable = np.flatnonzero((totals > 1) & (totals < _sum_by_group(links.pair, samples, len(level))[pair_ids]))
    if not len(testable):
        return
    # Build a contingency table with one row for each testable event and each link of its pair.
    row_events, row_links = level.links_by_pair.gather_rows(pair_ids[testable])
    cell_keys = np.concatenate([events * len(samples) + link_ids, testable[row_events] * len(samples) + row_links])
    cell_ids, row_samples = factorize_keys(cell_keys)[1], samples[row_links]
    successes = _sum_by_group(cell_ids[: len(link_ids)], counts, len(cell_keys))[cell_ids[len(link_ids) :]]
    is_rejected = np.zeros(len(testable), dtype=bool)
    for group_ids, group_count, log_threshold in groupings:
        statistic = _compute_log_statistic(row_events, group_ids[row_links], successes, row_samples, group_count)
        is_rejected |= statistic >= log_threshold
    rows_by_event = GroupIndex(row_events, len(testable))
    for event in np.flatnonzero(is_rejected).tolist():
        rows = rows_by_event[event]
        residuals = successes[rows] - row_samples[rows] * successes[rows].sum() / row_samples[rows].sum()
        yield int(pair_ids[testable[event]]), np.sort(row_links[rows[[residuals.argmin(), residuals.argmax()]]])


def _compute_log_statistic(
    events: IntArray, group_ids: IntArray, successes: FloatArray, samples: FloatArray, group_count: int
) -> FloatArray:
    """Return each event's larger log statistic of the two alternatives. A single group has weight 1 / `group_count`."""
    stride = int(group_ids.max()) + 1
    keys, cell_ids = factorize_keys(events * stride + group_ids)
    events, successes, samples = keys // stride, _sum_by_group(cell_ids, successes), _sum_by_group(cell_ids, samples)
    total_successes, total_samples = _sum_by_group(events, successes), _sum_by_group(events, samples)
    log_group = compute_log_marginal_likelihood(successes, samples)
    log_others = compute_log_marginal_likelihood(total_successes[events] - successes, total_samples[events] - samples)
    log_marginal = _sum_by_group(events, log_group)
    np.maximum.at(log_marginal, events, log_group + log_others - math.log(group_count))
    return log_marginal - compute_null_log_likelihood(total_successes, total_samples)


def _sum_by_group(group_ids: IntArray, values: FloatArray, group_count: int = 0) -> FloatArray:
    return np.bincount(group_ids, values, group_count).astype(float, copy=False)
