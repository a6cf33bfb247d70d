"""The exits and the sub-MDP that a discount g < 1 adds.

A sub-MDP returns R, the expected discounted reward before its exit, and D, the expectation of g ** steps. Its caller's
value is R + D * E, so the best route to an exit could depend on E. Two more exit reasons ensure that it does not:

7. The pair may change the prefix at a reward other than the *step reward* c ("step_reward"). Every remaining
   route then has R = c * (1 - D) / (1 - g), and the value c / (1 - g) + D * (E - c / (1 - g)).
8. The pair may change the prefix, and from its source the agent cannot earn c at every step forever ("delay").
   Everywhere else, an exit with E < c / (1 - g) is worse than staying, and for any other the largest D is best.

Staying in a region forever is the task of its *non-terminating sub-MDP*, which has D = 0.
"""

import numpy as np
lazy from scipy.special import stdtrit

from hexq_graph.decomposition.exits import Witnesses
from hexq_graph.decomposition.projection import CycleSummary, ProjectedLevel
from hexq_graph.decomposition.regions import RegionPartition, find_regions
from hexq_graph.solver.graph import can_continue_forever
from hexq_graph.utils.arrays import BoolArray, FloatArray, indices_to_mask, offsets_to_segment_ids

_REWARD_RTOL = 1e-14  # the rounding error of an expected reward
_REWARD_NOISE_RTOL = 1e-9  # a sample mean with a smaller error has no noise
_REWARD_ERROR_RATE = 0.001  # per level, of the t-tests that compare sample means with the step reward


def find_discounted_regions(
    level: ProjectedLevel, is_exit: BoolArray
) -> tuple[RegionPartition, Witnesses, CycleSummary]:
    """Find the regions of `level` and the witnesses of reasons 7 and 8, given the exits for reasons 1 to 5."""
    model, below = level.model, level.cycles_below
    changes_prefix = model.may_change_state()
    is_move = changes_prefix & ~is_exit
    reward, step_reward = _estimate_rewards(level, is_move)
    reward_tolerance = _REWARD_RTOL * abs(step_reward)
    has_other_reward = is_move & (np.abs(reward - step_reward) > reward_tolerance)
    is_move &= ~has_other_reward

    self_loop_reward = model.max_per_state(np.where(is_exit | changes_prefix, -np.inf, reward))[:-1]
    cycle_reward = np.maximum(self_loop_reward, below.cycle_reward[level.prefix_key // level.value_count])
    is_on_cycle = cycle_reward >= step_reward - reward_tolerance

    # A cut can remove the path to a cycle, and a new exit can split a region, so repeat until neither happens.
    may_delay = np.zeros(len(level), dtype=bool)
    while True:
        regions = find_regions(level, is_exit | has_other_reward | may_delay)
        is_internal_move = is_move & ~may_delay & ~regions.leaves
        can_stay = can_continue_forever(model, is_internal_move, is_on_cycle)
        is_new_exit = is_internal_move & ~can_stay[level.prefix]
        if not is_new_exit.any():
            break
        may_delay |= is_new_exit

    witnesses: Witnesses = {
        "step_reward": (np.where(has_other_reward, level.reference_link, -1),),
        "delay": (np.where(may_delay, level.reference_link, -1),),
    }
    summary = CycleSummary(
        step_reward if is_move.any() else below.step_reward,
        np.where(can_stay, np.maximum(cycle_reward, step_reward), cycle_reward),
        _find_regions_with_cycles(level, regions, is_internal_move | ~(is_exit | changes_prefix)),
    )
    return regions, witnesses, summary


def _estimate_rewards(level: ProjectedLevel, is_move: BoolArray) -> tuple[FloatArray, float]:
    """Return each pair's reward, and the step reward. A sample mean within its error of the step reward equals it."""
    cases, links, reward = level.mdp.cases, level.links, level.model.reward
    step_reward = level.cycles_below.step_reward
    if cases.samples is None or cases.is_deterministic:
        return reward, _find_most_common(reward[is_move]) if step_reward is None else step_reward
    samples = np.bincount(links.pair, cases.samples[links.case], len(level))
    link_ids = offsets_to_segment_ids(links.outcome_offsets)
    pair_ids, counts = links.pair[link_ids], cases.probability[links.outcome] * cases.samples[links.case[link_ids]]
    squares = np.bincount(pair_ids, counts * (cases.reward[links.outcome] - reward[pair_ids]) ** 2, len(level))
    degrees = np.maximum(samples - 1, 1)
    error = -stdtrit(degrees, _REWARD_ERROR_RATE / len(level) / 2) * np.sqrt(squares / degrees / samples)
    if step_reward is None:
        is_exact = error[is_move] <= _REWARD_NOISE_RTOL * np.abs(reward[is_move])
        step_reward = _find_most_common(reward[is_move][is_exact])
        if 2 * is_exact.sum() < len(is_exact):
            step_reward = float(np.quantile(reward[is_move], 0.5, weights=samples[is_move], method="inverted_cdf"))
    return np.where(np.abs(reward - step_reward) <= error, step_reward, reward), step_reward


def _find_most_common(rewards: FloatArray) -> float:
    """Return the most common of `rewards` up to rounding error: the lowest of several, and 0 if there is none."""
    if not len(rewards):
        return 0.0
    values, counts = np.unique(rewards, return_counts=True)
    cluster = np.cumsum(np.diff(values, prepend=-np.inf) > _REWARD_RTOL * np.abs(values))
    value = values[np.where(cluster == np.bincount(cluster, counts).argmax(), counts, 0).argmax()]
    return float(f"{value:.15g}") + 0.0


def _find_regions_with_cycles(level: ProjectedLevel, regions: RegionPartition, is_non_exit: BoolArray) -> BoolArray:
    """Per region, whether the agent can stay in it forever, at any reward, on this level or below."""
    has_cycle_below = level.cycles_below.has_cycle[level.state_key // level.value_count]
    can_stay = can_continue_forever(level.project_to_states(level.model), is_non_exit, has_cycle_below)
    return indices_to_mask(regions.region[can_stay], int(regions.region.max()) + 1)
