"""The structure of each level before it is solved: its exits, regions and sub-MDP targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hexq_graph.decomposition.context_test import select_context_test
from hexq_graph.decomposition.discounting import find_discounted_regions
from hexq_graph.decomposition.evaluation import convert_steps
from hexq_graph.decomposition.exits import (
    ContextTest,
    Witnesses,
    compare_contexts_exactly,
    compute_exit_mask,
    find_exits,
)
from hexq_graph.decomposition.ordering import MAX_LEVEL_VALUES, Order, resolve_level_columns
from hexq_graph.decomposition.projection import CycleSummary, LevelAbstraction, ProjectedLevel, project_level
from hexq_graph.decomposition.regions import RegionPartition, find_regions
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.arrays import BoolArray, FloatArray, GroupIndex, IntArray, counts_to_offsets, indices_to_mask

ROOT, NON_TERMINATING = -1, -2  # the targets of the sub-MDPs that have no exit
_OVERSIZED_STORAGE_RATIO = 20  # relative to the flat table
_OVERSIZED_DETERMINISTIC_STORAGE, _OVERSIZED_STOCHASTIC_STORAGE = 5_000_000, 500_000  # about a second's work


@dataclass(frozen=True, eq=False)
class LevelStructure:
    """One unsolved level. Its sub-MDPs are sorted by region, and a non-terminating one is last in its region."""

    projection: ProjectedLevel
    context: tuple[int, ...]  # the columns of the variables of the levels above
    witnesses: Witnesses
    is_exit: BoolArray  # per pair
    regions: RegionPartition
    prefixes_by_region: GroupIndex
    target: IntArray  # per sub-MDP, the prefix of its exits, ROOT or NON_TERMINATING
    sub_mdp_offsets: IntArray  # each region's segment of the sub-MDPs
    cycles: CycleSummary
    avoided_storage: int = 0  # if the level joins several variables by default, the storage of its first one alone

    @property
    def storage(self) -> int:
        """The number of E values: each sub-MDP has one for each pair of its region."""
        return int(np.diff(self.sub_mdp_offsets)[self.regions.region[self.projection.source]].sum())

    @property
    def discount(self) -> float:
        """The model's discount factor."""
        return self.projection.mdp.discount

    def convert_steps[Value: (float, FloatArray)](self, steps: Value) -> tuple[Value, Value]:
        """Return R and D of a route of `steps` within a region, for a discount below 1."""
        return convert_steps(steps, self.cycles.step_reward or 0.0, self.discount)

    def build_abstraction(self) -> LevelAbstraction:
        """Build the input of the next level."""
        level, prefix_region = self.projection, self.prefixes_by_region.group_ids
        existing = level.existing.group_by_region(self.regions.region)
        starting = existing if level.starting is level.existing else level.starting.group_by_region(self.regions.region)
        return LevelAbstraction(
            level.links,
            self.is_exit,
            level.prefix,
            prefix_region,
            self.target[self.target != NON_TERMINATING],
            self.sub_mdp_offsets - counts_to_offsets(self.cycles.has_cycle),
            existing,
            starting,
            self.cycles,
        )


def iter_level_structures(
    mdp: MDP, order: Order, context_test: ContextTest = compare_contexts_exactly, *, join_oversized: bool = False
) -> Iterator[LevelStructure]:
    """Yield the unsolved levels of `mdp` for a variable order, bottom first.

    With `join_oversized`, a level that would be far larger than the flat table becomes the top level, together
    with all the variables above it.
    """
    level_columns = resolve_level_columns(mdp, order)
    level: LevelStructure | None = None
    for number, columns in enumerate(level_columns, 1):
        below = level.build_abstraction() if level else LevelAbstraction.from_primitive_actions(mdp)
        context = [column for columns_above in level_columns[number:] for column in columns_above]
        level = find_structure(project_level(mdp, below, columns), context, context_test)
        if join_oversized and _is_oversized(level):
            top_level = find_structure(project_level(mdp, below, (*columns, *context)), (), context_test)
            yield replace(top_level, avoided_storage=level.storage)
            return
        yield level


def _is_oversized(level: LevelStructure) -> bool:
    """Return whether the level's sub-MDPs would take long to solve, and far longer than the flat model."""
    mdp = level.projection.mdp
    if len(level.target) <= _OVERSIZED_STORAGE_RATIO or mdp.space.size > MAX_LEVEL_VALUES:
        return False
    limit = _OVERSIZED_DETERMINISTIC_STORAGE if mdp.cases.is_deterministic else _OVERSIZED_STOCHASTIC_STORAGE
    return level.storage > max(limit, _OVERSIZED_STORAGE_RATIO * mdp.states.count * len(mdp.actions))


def compute_storage(mdp: MDP, order: Order) -> int:
    """Count the E values of the hierarchy for a variable order, without solving it.

    >>> from hexq_graph.domains import taxi
    >>> compute_storage(taxi(), ["taxi", "passenger", "destination"])
    776
    """
    return sum(level.storage for level in iter_level_structures(mdp, order, select_context_test(mdp, order)))


def find_structure(level: ProjectedLevel, context: Sequence[int], context_test: ContextTest) -> LevelStructure:
    """Find the exits, then the regions, then one sub-MDP for each distinct prefix among a region's exits."""
    if not context:  # the top level has no exits, one region and one sub-MDP
        regions = RegionPartition.from_single_region(level)
        prefixes = GroupIndex(np.zeros_like(level.prefix_state), 1)
        target, cycles = np.array([ROOT]), CycleSummary.create_empty(len(level.prefix_key), 1)
        return LevelStructure(level, (), {}, regions.leaves, regions, prefixes, target, np.array([0, 1]), cycles)

    witnesses = find_exits(level, context, context_test)
    is_exit = compute_exit_mask(witnesses, len(level))
    if level.mdp.discount < 1:
        regions, discount_witnesses, cycles = find_discounted_regions(level, is_exit)
        witnesses |= discount_witnesses
        is_exit |= compute_exit_mask(discount_witnesses, len(level))
    else:
        regions = find_regions(level, is_exit)
        cycles = CycleSummary.create_empty(len(level.prefix_key), int(regions.region.max()) + 1)
    is_exit |= regions.leaves

    prefixes = GroupIndex(regions.region[level.prefix_state], int(regions.region.max()) + 1)
    targets = indices_to_mask(level.prefix[is_exit], len(level.prefix_key)).nonzero()[0]
    cyclic_regions = cycles.has_cycle.nonzero()[0]
    sub_mdps = GroupIndex(np.concatenate([prefixes.group_ids[targets], cyclic_regions]), len(prefixes.counts))
    targets = np.concatenate([targets, np.full(len(cyclic_regions), NON_TERMINATING)])[sub_mdps.order]
    return LevelStructure(
        level, tuple(context), witnesses, is_exit, regions, prefixes, targets, sub_mdps.offsets, cycles
    )
