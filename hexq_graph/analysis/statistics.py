"""The start value, dead ends, reachable states and optimality gap of a hierarchy.

A hierarchy can solve a model that is too large to list. Each statistic therefore has a size limit, above which it is
None or a seeded estimate. No limit depends on a clock, so the result is the same on every machine.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hexq_graph.model.reachability import count_transitions, find_reachable_states, list_state_indices
from hexq_graph.utils.arrays import FloatArray
from hexq_graph.utils.exceptions import ModelError
lazy from hexq_graph.hierarchy.base import BaseHierarchy

MAX_VALUE_OPERATIONS = 50_000_000
MAX_SEARCH_TRANSITIONS = 20_000_000
MAX_GAP_TRANSITIONS = 600_000
MAX_GAP_TABLE_SIZE = 1_000_000
START_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class Statistics:
    """Statistics of the states of a solved model. A field is None if the model is too large to compute it.

    Attributes
    ----------
    start_values
        The value of each start state, or of a seeded sample of `START_SAMPLE_SIZE` if the model is too large.
    dead_end_count, reachable_dead_end_count
        The number of states whose value is minus infinity: all of them, and the reachable ones.
    reachable_count
        The number of states that some policy visits from a start state.
    can_terminate
        Whether a reachable state has an outcome that ends the episode.
    gap
        The result of `Hierarchy.gap`.
    """

    start_values: FloatArray
    dead_end_count: int | None
    reachable_dead_end_count: int | None
    reachable_count: int | None
    can_terminate: bool | None
    gap: float | None


def compute_statistics(hierarchy: BaseHierarchy) -> Statistics:
    """Compute each statistic whose cost is within this module's limits."""
    mdp = hierarchy.mdp
    transition_count = count_transitions(mdp)
    values = hierarchy.values().ravel() if _estimate_values_cost(hierarchy) <= MAX_VALUE_OPERATIONS else None

    reachable = reachable_count = can_terminate = None
    if mdp.starts.count == mdp.states.count:
        reachable_count, can_terminate = mdp.states.count, bool(mdp.cases.done.any())
    elif max(transition_count, mdp.states.count) <= MAX_SEARCH_TRANSITIONS and mdp.space.size < 2**63:
        reachable, can_terminate = find_reachable_states(mdp)
        reachable_count = len(reachable)

    dead_end_count = reachable_dead_end_count = None
    if values is not None:
        dead_end_count = mdp.states.count - int(np.isfinite(values).sum())
        if reachable is not None:
            reachable_dead_end_count = int(np.isneginf(values[reachable]).sum())
    elif _are_sub_mdps_proper(hierarchy):
        dead_end_count = 0
    if reachable_count == mdp.states.count:
        reachable_dead_end_count = dead_end_count

    gap = None
    is_small = transition_count <= MAX_GAP_TRANSITIONS and mdp.space.size <= MAX_GAP_TABLE_SIZE and values is not None
    if hierarchy.optimality == "global" or (hierarchy.optimality == "hierarchical" and is_small):
        with suppress(ModelError):  # the flat solver may refuse a model that the hierarchy solves
            gap = hierarchy.gap()

    start_values = _sample_start_values(hierarchy) if values is None else values[list_state_indices(mdp.starts)]
    return Statistics(start_values, dead_end_count, reachable_dead_end_count, reachable_count, can_terminate, gap)


def _sample_start_values(hierarchy: BaseHierarchy) -> FloatArray:
    """Evaluate every start state or, if there are more than `START_SAMPLE_SIZE`, a seeded sample of that size."""
    starts, rng = hierarchy.mdp.starts, np.random.default_rng(0)
    states = (
        starts if starts.count <= START_SAMPLE_SIZE else [starts.sample_state(rng) for _ in range(START_SAMPLE_SIZE)]
    )
    return np.array([hierarchy.value(state) for state in states])


def _estimate_values_cost(hierarchy: BaseHierarchy) -> float:
    """Return the number of array elements that `Hierarchy.values` writes."""
    cost, region_sizes = float(hierarchy.mdp.space.size), np.ones(1)
    for level in hierarchy.policy.levels:
        prefix_counts = region_sizes[level.projection.state_key // level.projection.value_count]
        cost += prefix_counts[level.projection.prefix_state[level.sub_mdps.prefix[level.candidates]]].sum()
        region_sizes = np.bincount(level.regions.region, prefix_counts).astype(float)
        cost += region_sizes[level.sub_mdps.region].sum()
    return cost


def _are_sub_mdps_proper(hierarchy: BaseHierarchy) -> bool:
    """Whether every sub-MDP has a finite value in every state of its region. If so, the model has no dead end."""
    for level in hierarchy.policy.levels:
        candidates = level.candidates[np.isfinite(level.sub_mdps.value[level.candidates])]
        callers = np.flatnonzero(level.non_terminating_child >= 0)
        states = np.append(level.projection.prefix_state[level.sub_mdps.prefix[candidates]], callers)
        last_sub_mdps = level.structure.sub_mdp_offsets[level.regions.region[callers] + 1] - 1
        sub_mdps = np.append(level.sub_mdps.sub_mdp[candidates], last_sub_mdps)
        solved = np.unique(sub_mdps.astype(np.int64) * len(level.projection.state_key) + states)
        if len(solved) < np.bincount(level.regions.region)[level.sub_mdps.region].sum():
            return False
    return True
