"""Copy the solutions of the sub-MDPs that a change of the model did not affect.

Two sub-MDPs match if the solver would get the same rows for both, with the prefixes numbered within their regions.
The rows contain the values of the child sub-MDPs, so a change propagates to every caller that it affects.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from hexq_graph.decomposition.level_solution import LevelSolution
from hexq_graph.decomposition.structure import LevelStructure
from hexq_graph.decomposition.sub_mdps import SubMDPSolutions, add_non_terminating_rows, build_shared_problem
from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import GroupIndex, IntArray


class Match(NamedTuple):
    """The previous sub-MDP that equals a new one, and the sorted pairs of both, which correspond by index."""

    previous_sub_mdp: int
    previous_pairs: IntArray
    pairs: IntArray


def find_matches(structure: LevelStructure, below: SubMDPSolutions | None, previous: LevelSolution) -> dict[int, Match]:
    """Map each sub-MDP of `structure` that equals a sub-MDP of the `previous` level to its match."""
    previous_below = previous.below.sub_mdps if previous.below else None
    known = {key: (index, pairs) for index, (key, pairs) in enumerate(_iter_keys(previous.structure, previous_below))}
    return {
        index: Match(*known[key], pairs)
        for index, (key, pairs) in enumerate(_iter_keys(structure, below))
        if key in known
    }


def copy_solutions(matches: dict[int, Match], previous: SubMDPSolutions, solutions: SubMDPSolutions) -> None:
    """Fill the matched sub-MDPs of `solutions`, which `solve_sub_mdps` skipped."""
    for sub_mdp, match in matches.items():
        source, target = previous.get_states(match.previous_sub_mdp), solutions.get_states(sub_mdp)
        for name in ("value", "steps", "value_low", "steps_low", "tolerance"):
            getattr(solutions, name)[target] = getattr(previous, name)[source]
        choice, successor = previous.choice[source], previous.successor[source]
        choice[choice >= 0] = match.pairs[match.previous_pairs.searchsorted(choice[choice >= 0])]
        successor[successor >= 0] += (target - source)[successor >= 0]
        solutions.choice[target], solutions.successor[target] = choice, successor


def _iter_keys(structure: LevelStructure, below: SubMDPSolutions | None) -> Iterator[tuple[Hashable, IntArray]]:
    """Yield for each sub-MDP a key that determines its solution, and the pairs that it may choose."""
    shared = build_shared_problem(structure, below)
    is_discounted, prefixes = structure.discount < 1, structure.prefixes_by_region
    # With a discount, a sub-MDP that has a target counts steps, so rewards do not affect it.
    targeted_keys = untargeted_keys = _list_region_keys(prefixes, *shared, has_rewards=not is_discounted)
    if is_discounted:
        untargeted_keys = _list_region_keys(prefixes, *add_non_terminating_rows(structure, *shared, below))
    prefix_rank = prefixes.compute_ranks()
    for region in range(len(prefixes.counts)):
        for target in structure.target[slice(*structure.sub_mdp_offsets[region : region + 2])].tolist():
            key, pairs = (targeted_keys if target >= 0 else untargeted_keys)[region]
            yield (structure.discount, int(prefix_rank[target]) if target >= 0 else target, key), pairs


def _list_region_keys(
    prefixes: GroupIndex, problem: SparseMDP, row_choice: IntArray, has_rewards: bool = True
) -> list[tuple[Hashable, IntArray]]:
    """Return for each region its rows of `problem` as bytes, and their sorted pairs."""
    prefix_rank = np.append(prefixes.compute_ranks(), -1)
    rows_by_region = GroupIndex(prefixes.group_ids[problem.state_index], len(prefixes.counts))
    problem, row_choice = problem.select_rows(rows_by_region.order), row_choice[rows_by_region.order]
    offsets, keys = problem.entry_offsets, list[tuple[Hashable, IntArray]]()
    row_columns = [
        prefix_rank[problem.state_index],
        problem.reward * has_rewards + 0.0,
        problem.steps,
        np.diff(offsets),
    ]
    rows, entries = np.column_stack(row_columns), np.column_stack([prefix_rank[problem.successor], problem.probability])
    for region, size in enumerate(prefixes.counts.tolist()):
        start, stop = rows_by_region.offsets[region : region + 2]
        choices, region_entries = row_choice[start:stop], entries[offsets[start] : offsets[stop]]
        pairs = np.unique(choices[choices >= 0])
        local_choices = np.where(choices >= 0, pairs.searchsorted(choices), choices)
        keys.append(((size, rows[start:stop].tobytes(), region_entries.tobytes(), local_choices.tobytes()), pairs))
    return keys
