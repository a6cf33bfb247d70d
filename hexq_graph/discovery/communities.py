"""Communities of a graph, and a test of whether bottlenecks separate them.

The Louvain method (Blondel et al., 2008) here moves many nodes at once, so that a sweep is a few array operations.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from hexq_graph.utils.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    build_csr_matrix,
    factorize_keys,
    find_first_index_per_group,
    offsets_to_segment_ids,
)

_RESOLUTIONS = (1.0, 0.25)
_MAX_SWEEPS = 16
_MIN_MODULARITY = 0.3
_MAX_BOUNDARY_RATIO, _MAX_DENSE_BOUNDARY_RATIO = 0.25, 0.5
_MIN_DENSE_WIDTH = 0.4  # as a fraction of the sum of all degrees


def iter_communities(adjacency: SparseMatrix) -> Iterator[IntArray]:
    """Yield each node's community after each aggregation, from fine to coarse. `adjacency` is symmetric."""
    rng, community = np.random.default_rng(0), np.arange(adjacency.shape[0])
    for resolution in _RESOLUTIONS:
        while adjacency.nnz:
            labels, merged = factorize_keys(_move_nodes(adjacency, resolution, rng))
            if len(labels) == len(merged):
                break
            edges = adjacency.tocoo()
            adjacency = coo_array((edges.data, (merged[edges.row], merged[edges.col])), (len(labels),) * 2).tocsr()
            yield (community := merged[community])


def _move_nodes(adjacency: SparseMatrix, resolution: float, rng: np.random.Generator) -> IntArray:
    """Move nodes to the adjacent community that most increases modularity, a random half of them in each sweep."""
    node_count = adjacency.shape[0]
    degree: FloatArray = adjacency.sum(axis=1)
    community, scale = np.arange(node_count), resolution * degree / degree.sum()
    # The diagonal keeps a negligible weight, so that each node's own community is a candidate and wins ties.
    edges = adjacency.tocoo()
    weights = np.append(edges.data * (edges.row != edges.col), np.full(node_count, 1e-9))
    links = coo_array((weights, (np.append(edges.row, community), np.append(edges.col, community)))).tocsr()
    for _ in range(_MAX_SWEEPS):
        membership = build_csr_matrix(np.ones(node_count), community, np.arange(node_count + 1), node_count)
        weight = links @ membership
        node, candidate = offsets_to_segment_ids(weight.indptr), weight.indices
        volume = np.bincount(community, degree)[candidate] - degree[node] * (candidate == community[node])
        gain = weight.data - scale[node] * volume
        is_best = gain == np.maximum.reduceat(gain, weight.indptr[:-1])[node]
        best = candidate[find_first_index_per_group(node, node_count, is_best)]
        if (best == community).all():
            break
        community = np.where(rng.random(node_count) < 0.5, best, community)
    return community


def score_bottlenecks(adjacency: SparseMatrix, block: IntArray) -> float:
    """Return the modularity of a partition whose blocks are separated by bottlenecks, and 0 for any other.

    An open grid also has partitions of high modularity. So the edges that leave the blocks must be few compared with
    the blocks' widths, where a width is the largest sum of degrees in one breadth-first layer. Blocks that have much of
    their edges in one layer are no pieces of a grid or a chain, and may have more edges between them.
    """
    edges, degree = adjacency.tocoo(), np.diff(adjacency.indptr)
    is_internal, volume = block[edges.row] == block[edges.col], np.bincount(block, degree)
    modularity = float(is_internal.mean() - ((volume / volume.sum()) ** 2).sum()) if adjacency.nnz else 0.0
    if modularity < _MIN_MODULARITY:
        return 0.0
    internal = coo_array((edges.data[is_internal], (edges.row[is_internal], edges.col[is_internal])), edges.shape)
    depth = csgraph.dijkstra(internal.tocsr(), indices=np.unique(block, return_index=True)[1], min_only=True)
    layers = coo_array((degree, (block, np.nan_to_num(depth, posinf=0).astype(int)))).tocsr()
    total_width = layers.max(axis=1).sum()
    is_dense = total_width >= _MIN_DENSE_WIDTH * volume.sum()
    max_ratio = _MAX_DENSE_BOUNDARY_RATIO if is_dense else _MAX_BOUNDARY_RATIO
    return modularity if (~is_internal).sum() < max_ratio * total_width else 0.0
