"""Why two states are or are not in one region."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import breadth_first_order

from hexq_graph.decomposition.exits import compute_exit_mask
from hexq_graph.decomposition.regions import Cut
from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair, list_transitions
from hexq_graph.hierarchy.region import Region
from hexq_graph.hierarchy.trace import TraceStep
from hexq_graph.utils.arrays import BoolArray, IntArray, SparseMatrix, indices_to_mask
from hexq_graph.utils.formatting import format_count

type Verdict = Literal["top", "component", "joined", "apart"]


@dataclass(frozen=True, eq=False, repr=False)
class RegionExplanation(Explanation):
    """Why two states of a level are or are not in one region.

    Attributes
    ----------
    level, a, b
        The level, and two of its states.
    verdict
        "top" if the level is the top level, "component" if the states share a strongly connected component, "joined"
        if their components were joined, and "apart" if they are in different regions.
    forward_path, return_path
        The states on a shortest path from `a` to `b`, and from `b` to `a`, that uses no exits other than cut pairs.
        Empty if there is no such path.
    join
        For "joined", the trace step that joined the components.
    pairs
        For "apart", the exits that prevent a join.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> explanation = hq.decompose(hq.domains.taxi()).explain_regions(1, 2)
    >>> explanation.verdict, explanation.forward_path
    ('component', [1, 6, 11, 12, 7, 2])
    """

    level: Level
    a: Hashable
    b: Hashable
    verdict: Verdict
    forward_path: list[Hashable]
    return_path: list[Hashable]
    join: TraceStep | None = None
    pairs: tuple[Pair, ...] = ()

    @property
    def is_same_region(self) -> bool:
        """Whether `a` and `b` are in one region."""
        return self.verdict != "apart"


def explain_regions(level: Level, a: Hashable, b: Hashable) -> RegionExplanation:
    """Explain how the component search and the joins assigned regions to the states `a` and `b`."""
    solution, index_a, index_b = level.solution, level.find_state_index(a), level.find_state_index(b)
    label_a, label_b = format_level_state(level, a), format_level_state(level, b)
    region_a, region_b = level.region_of(a), level.region_of(b)
    title = f"{label_a} and {label_b} are in {'one region' if region_a == region_b else 'different regions'}"
    if level.is_top or index_a == index_b:
        top_cause = f"level {level.number} is the top, which is never divided"
        cause = "they are the same state" if index_a == index_b else top_cause
        return RegionExplanation(title, cause, (), level, a, b, "top" if level.is_top else "component", [], [])

    forward_path, forward_pairs = _find_shortest_path(level, region_a != region_b, index_a, index_b)
    return_path, return_pairs = _find_shortest_path(level, region_a != region_b, index_b, index_a)
    paths = forward_path, return_path
    details = [_describe_path(level, path) for path in paths if path]
    if solution.regions.component[index_a] == solution.regions.component[index_b]:
        cause = "each can reach the other without an exit"
        return RegionExplanation(title, cause, tuple(details), level, a, b, "component", *paths)
    if region_a == region_b:
        join = level.trace[solution.regions.find_join_index(index_a, index_b)]
        cause = "they are in different strongly connected components, which were joined"
        details = [str(join), *details, "From each entry of the joined region, each of its exits can still be reached."]
        return RegionExplanation(title, cause, tuple(details), level, a, b, "joined", *paths, join)

    pairs: list[Pair] = []
    if forward_path and return_path:
        pairs.append(_find_first_cut_pair(level, forward_pairs + return_pairs))
        cause = f"the cycle through both needs {format_pair(pairs[0])}, which may also lead elsewhere and so was cut"
    elif forward_path or return_path:
        source, target = (label_a, label_b) if forward_path else (label_b, label_a)
        cause = f"{source} can reach {target}, but there is no path back without an exit"
    else:
        cause = "neither can reach the other without an exit"
    details = [f"{label_a} is in region {region_a.index}, and {label_b} in region {region_b.index}."]
    for sentences, exits in (
        describe_blocked_join(region_a, region_b),
        describe_blocked_join(region_b, region_a),
    ):
        details += sentences
        pairs += exits
    if len(details) == 1:
        details.append("No cut pair leads directly from one to the other, so no join applies.")
    return RegionExplanation(title, cause, tuple(details), level, a, b, "apart", *paths, None, (*dict.fromkeys(pairs),))


def describe_blocked_join(source: Region, target: Region) -> tuple[list[str], list[Pair]]:
    """Return sentences on why neither join rule applies from `source` to `target`, and the exits that they cite.

    Both lists are empty if no cut pair leads from `source` to `target`.
    """
    if (source.index, target.index) not in _find_first_cut_pairs(source.level):
        return [], []
    return _describe_blocked_join(source.level, source, target)


@cache_per_level
def _find_first_cut_pairs(level: Level) -> dict[tuple[int, int], int]:
    """Map each source region and target region to the first cut pair that leads from one to the other."""
    edge_pairs, edge_targets = _list_exit_edges(level)
    is_cut, region = ~_compute_exits_before_cuts(level)[edge_pairs], level.solution.regions.region
    pairs, targets = edge_pairs[is_cut][::-1], edge_targets[is_cut][::-1]
    return dict(
        zip(zip(region[level.solution.projection.source[pairs]].tolist(), region[targets].tolist()), pairs.tolist())
    )


@cache_per_level
def _describe_blocked_join(level: Level, source: Region, target: Region) -> tuple[list[str], list[Pair]]:
    solution, region = level.solution, level.solution.regions.region
    was_exit_before_cuts = _compute_exits_before_cuts(level)
    edge_pairs, edge_targets = _list_exit_edges(level)
    is_from_source, target_regions = region[solution.projection.source] == source.index, region[edge_targets]
    is_into_target = target_regions == target.index
    third_region_pairs = edge_pairs[~is_into_target & (target_regions != source.index)]
    remains_exit = was_exit_before_cuts | indices_to_mask(third_region_pairs, len(level.pairs))
    cut_pair = level.pairs[_find_first_cut_pairs(level)[source.index, target.index]]
    other_exit = level.pairs[int((is_from_source & remains_exit).argmax())]
    pairs, exit_clause = [cut_pair, other_exit], f"region {source.index} has another exit, {format_pair(other_exit)}"
    if other_exit == cut_pair:
        exit_clause = "that pair may also lead to a third region"
    if len(starts := np.flatnonzero(solution.is_start & (region == target.index))):
        entry_clause = f"an episode may start at {format_level_state(level, level.states[starts[0]])}"
    else:
        edge_index = int((is_into_target & (remains_exit | ~is_from_source)[edge_pairs]).argmax())
        pairs.append(entering := level.pairs[int(edge_pairs[edge_index])])
        subject = "that pair would stay an exit, and" if entering == cut_pair else f"the exit {format_pair(entering)}"
        entry_clause = f"{subject} may lead to {format_level_state(level, level.states[edge_targets[edge_index]])}"
    return [
        f"{format_pair(cut_pair)} leads from region {source.index} to region {target.index} and was cut. "
        "Neither rule joins the two:",
        f'Not "no other exit": {exit_clause}.',
        f'Not "no other entry": {entry_clause} in region {target.index}.',
    ], pairs


@cache_per_level
def _compute_exits_before_cuts(level: Level) -> BoolArray:
    return compute_exit_mask(level.solution.witnesses, len(level.pairs))


@cache_per_level
def _list_exit_edges(level: Level) -> tuple[IntArray, IntArray]:
    """Return the part of `list_transitions` whose pairs are exits."""
    pair_indices, targets = list_transitions(level)
    is_exit = level.solution.is_exit[pair_indices]
    return pair_indices[is_exit], targets[is_exit]


@cache_per_level
def _build_path_graph(level: Level, includes_cuts: bool) -> tuple[SparseMatrix, IntArray, IntArray, IntArray]:
    """Return the adjacency matrix of the non-exit pairs, and the pair, source and target of each of their edges."""
    solution, (pair_indices, targets) = level.solution, list_transitions(level)
    is_usable = ~(_compute_exits_before_cuts(level) if includes_cuts else solution.is_exit)[pair_indices]
    pair_indices, targets = pair_indices[is_usable], targets[is_usable]
    sources, state_count = solution.projection.source[pair_indices], len(level.states)
    matrix = csr_array((np.ones(len(targets)), (sources, targets)), shape=(state_count, state_count))
    return matrix, pair_indices, sources, targets


def _find_shortest_path(level: Level, includes_cuts: bool, start: int, end: int) -> tuple[list[Hashable], list[int]]:
    """Return the states and pair indices of a shortest path without exits, or empty lists if there is none."""
    matrix, pair_indices, sources, targets = _build_path_graph(level, includes_cuts)
    _, predecessors = breadth_first_order(matrix, start)
    if predecessors[end] < 0:
        return [], []
    path = [end]
    while path[-1] != start:
        path.append(int(predecessors[path[-1]]))
    is_on_path = indices_to_mask(np.array(path), len(level.states))[targets] & (predecessors[targets] == sources)
    return [level.states[index] for index in reversed(path)], pair_indices[is_on_path].tolist()


def _describe_path(level: Level, path: list[Hashable]) -> str:
    states = path if len(path) <= 9 else [*path[:4], ..., *path[-3:]]
    labels = " -> ".join("..." if state is ... else level.format_state(state) for state in states)
    return f"From {format_level_state(level, path[0])}: {labels} ({format_count(len(path) - 1, 'step')})."


def _find_first_cut_pair(level: Level, cycle_pairs: list[int]) -> Pair:
    """Return the pair of a cycle that was cut first. The cycle was then intact, so another outcome caused the cut."""
    cuts = (event.pairs for event in level.solution.regions.events if isinstance(event, Cut))
    return level.pairs[next(int(index) for cut in cuts for index in np.intersect1d(cut, cycle_pairs))]
