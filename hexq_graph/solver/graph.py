"""Reachability, shortest paths and components in the transition graph of a `SparseMDP`."""

import numpy as np
lazy from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra

from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    GroupIndex,
    IntArray,
    SparseMatrix,
    build_csr_matrix,
    find_first_index_per_group,
    indices_to_mask,
)

_MAX_SORTED_EDGE_COUNT = 20_000  # above it, SciPy's transposition is faster than sorting


def build_reverse_graph(source: IntArray, target: IntArray, weight: FloatArray, node_count: int) -> SparseMatrix:
    """Build the adjacency matrix with an edge from each `target` to its `source`. Parallel edges stay separate."""
    if len(target) < _MAX_SORTED_EDGE_COUNT:
        edges = GroupIndex(target, node_count)
        return build_csr_matrix(weight[edges.order], source[edges.order], edges.offsets, node_count)
    by_target = build_csr_matrix(weight, target, np.arange(len(target) + 1, dtype=np.int32), node_count).tocsc()
    return build_csr_matrix(
        by_target.data, source.astype(np.int32).take(by_target.indices), by_target.indptr, node_count
    )


def compute_distances(source: IntArray, target: IntArray, weight: FloatArray, terminal_index: int) -> FloatArray:
    """Compute per state the weight of the shortest path to the terminal state, along the given edges."""
    graph = build_reverse_graph(source, target, weight, terminal_index + 1)
    distances: FloatArray = dijkstra(graph, indices=[terminal_index], min_only=True)
    return distances


def find_shortest_paths(
    source: IntArray, target: IntArray, weight: FloatArray, terminal_index: int
) -> tuple[FloatArray, IntArray]:
    """Return `compute_distances`, and each state's first edge that starts a shortest path, or -1."""
    distance = compute_distances(source, target, weight, terminal_index)
    edge_distance = distance.take(target) + weight
    is_on_path = (edge_distance <= distance[source]) & (edge_distance < np.inf)
    return distance, find_first_index_per_group(source, terminal_index, is_on_path)


def can_reach_terminal(problem: SparseMDP) -> BoolArray:
    """Return per state whether some path leads to the terminal state."""
    size = problem.terminal_index + 1
    graph = build_reverse_graph(problem.entry_state, problem.successor, problem.probability, size)
    return indices_to_mask(breadth_first_order(graph, problem.terminal_index, return_predecessors=False), size)


def find_components(problem: SparseMDP) -> tuple[IntArray, BoolArray]:
    """Find each state's strongly connected component, and whether each row may leave its component."""
    source, target = problem.entry_state, problem.successor
    graph = build_reverse_graph(source, target, problem.probability, problem.terminal_index + 1)
    graph.sum_duplicates()
    _, component = connected_components(graph, connection="strong")
    return component, problem.any_per_row(component[source] != component[target])


def find_recurrent_classes(chain: SparseMDP) -> IntArray:
    """Label each state of a policy's Markov chain with its recurrent class, or -1 if it is transient."""
    if can_reach_terminal(chain).all():
        return np.full(chain.terminal_index, -1)
    component, is_crossing = find_components(chain)
    is_transient = indices_to_mask(component[:-1][is_crossing], len(component))[component[:-1]]
    return np.where(is_transient, -1, component[:-1])


def compute_almost_sure_row_mask(problem: SparseMDP) -> BoolArray:
    """Return per row whether some policy terminates with probability 1 after it. Pure self-loops are excluded."""
    row_mask = problem.may_change_state()
    while True:
        is_dead_end = ~can_reach_terminal(problem.select_rows(row_mask))
        is_unsafe = row_mask & problem.any_per_row(is_dead_end[problem.successor])
        if not is_unsafe.any():
            return row_mask
        row_mask = prune_dead_end_rows(problem, row_mask & ~is_unsafe)


def can_continue_forever(problem: SparseMDP, row_mask: BoolArray, is_absorbing: BoolArray) -> BoolArray:
    """Return per state whether some policy over `row_mask` always has a row, until it reaches an absorbing state."""
    row_mask = prune_dead_end_rows(problem, row_mask, is_absorbing)
    return is_absorbing | indices_to_mask(problem.state_index[row_mask], len(is_absorbing))


def prune_dead_end_rows(problem: SparseMDP, row_mask: BoolArray, is_absorbing: BoolArray | bool = False) -> BoolArray:
    """Repeatedly clear from `row_mask` the rows that may lead to a state with no remaining row.

    The terminal state and the absorbing states need no row.
    A worklist makes this linear in the number of entries, even for a long chain of dead ends.
    """
    state_index = problem.state_index
    row_counts = np.bincount(state_index[row_mask], minlength=problem.terminal_index + 1)
    row_counts[-1] += 1
    row_counts[:-1] += is_absorbing
    if row_counts.all():
        return row_mask
    is_entered = indices_to_mask(problem.successor[problem.repeat_per_entry(row_mask)], len(row_counts))
    dead_ends = (is_entered & (row_counts == 0)).nonzero()[0].tolist()
    if not dead_ends:
        return row_mask
    row_mask, by_successor = row_mask.copy(), problem.transition_matrix.tocsc()
    for state in dead_ends:  # the list grows during the loop
        for row in by_successor.indices[by_successor.indptr[state] : by_successor.indptr[state + 1]].tolist():
            if row_mask[row]:
                row_mask[row] = False
                row_counts[state_index[row]] -= 1
                if not row_counts[state_index[row]]:
                    dead_ends.append(state_index[row])
    return row_mask
