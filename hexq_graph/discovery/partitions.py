"""Propose partitions of a graph's nodes into connected blocks."""

from collections.abc import Iterator

import numpy as np

from hexq_graph.decomposition.regions import relabel_by_first_occurrence
from hexq_graph.discovery.communities import iter_communities, score_bottlenecks
from hexq_graph.discovery.node_graph import NodeGraph, label_components
from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, factorize_keys
from hexq_graph.utils.progress import track_progress

_MAX_LABEL_SETS = 6  # of each kind
_MAX_PATH_COUNT = 30_000_000  # in the search for short cycles


def propose_partitions(graph: NodeGraph) -> list[IntArray]:
    """Return distinct partitions, as each node's block. None is a single block, or has blocks of one node only."""
    partitions = {}
    for block in track_progress(_iter_partitions(graph), "partitioning the states", "partitions"):
        if 0 < block.max() < graph.node_count - 1:
            relabelled = relabel_by_first_occurrence(block)
            partitions[relabelled.tobytes()] = relabelled
    return list(partitions.values())


def _iter_partitions(graph: NodeGraph) -> Iterator[IntArray]:
    source, target, node_count = graph.source, graph.target, graph.node_count
    yield label_components(source, target, node_count)
    if not len(source):
        return
    yield label_components(source, target, node_count, strong=True)
    yield graph.label_components(_find_two_way_edges(graph))
    yield graph.label_components(graph.move_edge[graph.is_likeliest])
    for is_selected in _iter_label_sets(graph):
        yield graph.label_components(graph.move_edge[is_selected])
    for is_on_cycle in _iter_short_cycle_masks(graph):
        yield _group_isolated_nodes(graph, graph.label_components(is_on_cycle))
    for community in iter_communities(graph.adjacency):
        block = graph.label_components(community[source] == community[target])
        if score_bottlenecks(graph.adjacency, block):  # an open grid has communities too, but they mean nothing
            yield block


def _find_two_way_edges(graph: NodeGraph) -> BoolArray:
    keys = graph.source * graph.node_count + graph.target  # sorted
    reversed_keys = graph.target * graph.node_count + graph.source
    is_two_way: BoolArray = keys.take(keys.searchsorted(reversed_keys), mode="clip") == reversed_keys
    return is_two_way


def _iter_label_sets(graph: NodeGraph) -> Iterator[BoolArray]:
    """Yield the moves of the most frequent labels, cut off at the largest drops in frequency; then of single labels."""
    move_label = graph.pair_label[graph.move_pair]
    frequency = np.bincount(graph.pair_label[factorize_keys(graph.move_pair)[0]])
    counts = np.unique(frequency[frequency > 0])
    for index in np.argsort(counts[:-1] / counts[1:], kind="stable")[:_MAX_LABEL_SETS]:
        yield frequency[move_label] > counts[index]
    for label in np.argsort(-frequency, kind="stable")[:_MAX_LABEL_SETS]:
        yield move_label == label


def _iter_short_cycle_masks(graph: NodeGraph) -> Iterator[BoolArray]:
    """Yield which edges lie on a triangle, then on a cycle of at most 4 edges. The others are local bridges."""
    adjacency, source, target = graph.adjacency, graph.source, graph.target
    degree = np.diff(adjacency.indptr)
    if (adjacency @ degree)[source].sum() > _MAX_PATH_COUNT:
        return
    two_step_walks = adjacency @ adjacency
    is_on_triangle = two_step_walks[source, target] > 0
    yield is_on_triangle
    three_step_walks: FloatArray = two_step_walks[source].multiply(adjacency[target]).sum(axis=1)
    yield is_on_triangle | (three_step_walks >= degree[source] + degree[target])  # all but one of these backtrack


def _group_isolated_nodes(graph: NodeGraph, block: IntArray) -> IntArray:
    """Group adjacent one-node blocks into passages, and join each passage that touches only one block to it."""
    source, target = graph.source, graph.target
    is_isolated = np.bincount(block)[block] == 1
    is_internal = (block[source] == block[target]) | (is_isolated[source] & is_isolated[target])
    block = graph.label_components(is_internal)
    ends = block[source[~is_internal]], block[target[~is_internal]]
    contacts = np.unique(np.append(ends[0] * len(block) + ends[1], ends[1] * len(block) + ends[0]))
    is_alcove = is_isolated & (np.bincount(contacts // len(block), minlength=len(block))[block] == 1)
    return graph.label_components(is_internal | is_alcove[source] | is_alcove[target])
