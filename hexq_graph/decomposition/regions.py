"""Find the Markov equivalent regions: cut a level into strongly connected components, then join components.

The invariant: from every entry of a region, each of its exit states can be reached with probability 1
without taking an exit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
lazy import networkx as nx
lazy from networkx.utils import UnionFind
lazy from scipy.sparse.csgraph import connected_components

from hexq_graph.decomposition.projection import ProjectedLevel
from hexq_graph.decomposition.region_merging import Join, RegionMerger
from hexq_graph.solver.graph import prune_dead_end_rows
from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import (
    BoolArray,
    GroupIndex,
    IntArray,
    build_csr_matrix,
    counts_to_offsets,
    factorize_keys,
    find_first_index_per_group,
    indices_to_mask,
    split_keys,
)

_CUT_PROPAGATION_THRESHOLD = 500  # a pass over more states also makes the cuts that its own cuts imply


class ComponentPass(NamedTuple):
    """One search for strongly connected components: the states searched, and the component of each."""

    states: IntArray
    component: IntArray


class Cut(NamedTuple):
    """The pairs that a pass found to lead from one component to another."""

    pairs: IntArray


type Event = ComponentPass | Cut | Join


@dataclass(frozen=True, eq=False)
class RegionPartition:
    """A level's regions, and the log of events that produced them."""

    component: IntArray  # per state, the first state of its component after all cuts
    region: IntArray  # per state
    leaves: BoolArray  # per pair, whether it was cut and not restored
    events: list[Event]

    @staticmethod
    def from_single_region(level: ProjectedLevel) -> RegionPartition:
        """Put all the states of `level` into one region."""
        zeros = np.zeros(len(level.state_key), dtype=int)
        return RegionPartition(zeros, zeros, np.zeros(len(level), dtype=bool), [])

    def replay_events(self, event_count: int) -> tuple[IntArray, set[int]]:
        """Return each state's group, and the cut pairs, after the first `event_count` events."""
        component, cut_pairs = np.arange(len(self.region)), set[int]()
        for event in self.events[:event_count]:
            match event:
                case ComponentPass():
                    component[event.states] = event.component
                case Cut():
                    cut_pairs.update(event.pairs.tolist())
                case Join():
                    cut_pairs.difference_update(event.restored)
        merged = next(islice(self._replay_joins(), event_count, None))
        return np.array([merged[label] for label in component.tolist()]), cut_pairs

    def find_join_index(self, state_a: int, state_b: int) -> int:
        """Return the index of the event that joins two states of one region and of different components."""
        a, b = self.component[[state_a, state_b]].tolist()
        return next(count - 1 for count, merged in enumerate(self._replay_joins()) if merged[a] == merged[b])

    def _replay_joins(self) -> Iterator[UnionFind[int]]:
        """Yield the union-find of the components before the first event and after each one."""
        merged: UnionFind[int] = UnionFind()
        yield merged
        for event in self.events:
            if isinstance(event, Join):
                merged.union(event.a, event.b)
            yield merged


def find_regions(level: ProjectedLevel, is_exit: BoolArray) -> RegionPartition:
    """Partition the states of `level` into regions, given the exits that `exits` found."""
    graph, row_pair = _build_state_graph(level, is_exit)
    component, is_cut, events = _cut_components(graph, row_pair)
    leaves, region = indices_to_mask(row_pair[is_cut], len(level)), component
    if is_cut.any():
        cut = graph.select_rows(is_cut)
        sources, targets = component[cut.state_index].tolist(), component[cut.successor].tolist()
        edges = zip(sources, (targets[start:stop] for start, stop in pairwise(cut.entry_offsets.tolist())))
        merger = RegionMerger(
            dict(zip(row_pair[is_cut].tolist(), edges)),
            has_exit=set(component[level.source[is_exit]].tolist()),
            has_entry=set(component[level.compute_entry_mask(is_exit)].tolist()),
        )
        joins = list(merger.apply_joins())
        leaves[[pair for join in joins for pair in join.restored]] = False
        labels, label_index = factorize_keys(component)
        region = np.array(list(map(merger.find_region, labels.tolist())))[label_index]
        events += joins
    return RegionPartition(component, relabel_by_first_occurrence(region), leaves, events)


def find_top_components(level: ProjectedLevel) -> IntArray:
    """Return each state's strongly connected component on the top level, where no pair is cut."""
    model, component = level.model, np.arange(len(level.state_key))
    next_prefix = model.successor
    continues = next_prefix != model.terminal_index
    _label_components(component, level.source[model.entry_row[continues]], level.prefix_state[next_prefix[continues]])
    return component


def relabel_by_first_occurrence(labels: IntArray) -> IntArray:
    """Renumber groups from 0, in the order of their first members.

    >>> relabel_by_first_occurrence(np.array([2, 0, 2])).tolist()
    [0, 1, 0]
    """
    return factorize_keys(find_first_index_per_group(labels, len(labels), np.arange(len(labels)))[labels])[1]


def _build_state_graph(level: ProjectedLevel, is_exit: BoolArray) -> tuple[SparseMDP, IntArray]:
    """Return the non-exit pairs that may change the level state, as rows over the states, and each row's pair."""
    graph = level.project_to_states(level.model.select_rows(pairs := (~is_exit).nonzero()[0]))
    changes_state = graph.may_change_state()
    return graph.select_rows(changes_state), pairs[changes_state]


def _cut_components(graph: SparseMDP, row_pair: IntArray) -> tuple[IntArray, BoolArray, list[Event]]:
    """Cut each row that may lead from one component to another, until there is none.

    A cut removes all of a row's outcomes, so it can split the row's own component. The next pass searches
    only such components. Return each state's component, the mask of cut rows, and the events.
    """
    component, is_cut = np.arange(graph.terminal_index), np.zeros(len(row_pair), dtype=bool)
    states, rows, subgraph, events = component.copy(), np.arange(len(row_pair)), graph, list[Event]()
    rows_by_state: GroupIndex | None = None
    while True:
        source, target = subgraph.entry_state, subgraph.successor
        component[states] = states
        _label_components(component, source, target)
        events.append(ComponentPass(states, component[states]))

        is_internal = component[source] == component[target]
        if is_internal.all():
            break
        must_cut = subgraph.any_per_row(~is_internal)
        if len(states) > _CUT_PROPAGATION_THRESHOLD and not subgraph.is_deterministic:
            must_cut = ~prune_dead_end_rows(subgraph, ~must_cut)
        is_cut[rows[must_cut]] = True
        events.append(Cut(row_pair[np.sort(rows[must_cut])]))

        changed_components = component[source[subgraph.repeat_per_entry(must_cut) & is_internal & (source != target)]]
        if not len(changed_components):
            break
        states = states[np.isin(component[states], changed_components)]
        rows_by_state = rows_by_state or GroupIndex(graph.state_index, graph.terminal_index)
        rows = rows_by_state.gather_rows(states)[1]
        subgraph = graph.select_rows(rows := rows[~is_cut[rows]])
    return component, is_cut, events


def _label_components(component: IntArray, source: IntArray, target: IntArray) -> None:
    """Set `component` of each state to the first state of its strongly connected component under these edges."""
    states, nodes = factorize_keys(np.concatenate([source, target]))
    source, target = nodes[: len(source)], nodes[len(source) :]
    group = _contract_two_way_edges(source, target, len(states))
    source, target, label = group[source], group[target], np.arange(len(states))
    edge_keys, _ = factorize_keys((source * len(states) + target)[source != target])
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_edges_from(zip(*(groups.tolist() for groups in split_keys(edge_keys, len(states)))))
    for members in nx.strongly_connected_components(graph):
        if len(members) > 1:
            label[list(members)] = min(members)
    component[states] = states[label[group]]


def _contract_two_way_edges(source: IntArray, target: IntArray, node_count: int) -> IntArray:
    """Return for each node the first node that two-way edges connect it to. Both are in one component.

    >>> _contract_two_way_edges(np.array([0, 1, 2]), np.array([1, 2, 1]), 3).tolist()
    [0, 1, 1]
    """
    # The two directions of an edge have keys that differ only in the lowest bit, so sorting makes them adjacent.
    keys = np.sort((np.minimum(source, target) * node_count + np.maximum(source, target)) * 2 + (source > target))
    low, high = split_keys(keys[1:][keys[1:] ^ keys[:-1] == 1] // 2, node_count)
    if not len(low):
        return np.arange(node_count)
    offsets = counts_to_offsets(np.bincount(low, minlength=node_count))
    count, labels = connected_components(build_csr_matrix(np.ones(len(low)), high, offsets, node_count), directed=False)
    return find_first_index_per_group(labels, count, np.arange(node_count))[labels]
