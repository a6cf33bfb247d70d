"""Computes positions for a graph that has none and is too large for `dot`."""

from cmath import rect, tau
from functools import lru_cache
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import dijkstra

from hexq_graph.utils.arrays import FloatArray, SparseMatrix
from hexq_viz.layout.graph_spec import GraphSpec

_PIVOT_COUNT = 24
_MAX_ALL_PAIRS_NODES = 120  # up to here, one call for all nodes costs less than a call for each pivot


def arrange_in_circle(graph_spec: GraphSpec) -> dict[str, complex]:
    """Return positions on a circle, ordered by group. It is intended for dense graphs."""
    grouped_ids = [member for group in graph_spec.groups for member in group.members]
    node_ids = list(dict.fromkeys([*grouped_ids, *(node.tag.id for node in graph_spec.nodes)]))
    return {
        node_id: rect(1.3 * len(node_ids) / tau + 1, tau * (index / len(node_ids) - 0.25))
        for index, node_id in enumerate(node_ids)
    }


def embed_in_grid(graph_spec: GraphSpec) -> dict[str, complex]:
    """Return a distinct grid cell for each node, such that adjacent nodes are close together."""
    edges = dict.fromkeys(
        (edge.source, edge.target) for edge in graph_spec.edges if edge.target not in ("", edge.source)
    )
    return embed_graph(tuple(node.tag.id for node in graph_spec.nodes), tuple(edges))


@lru_cache(maxsize=8)  # several views of a level have the same graph
def embed_graph(nodes: tuple[str, ...], edges: tuple[tuple[str, str], ...]) -> dict[str, complex]:
    """Do the work of `embed_in_grid`, for a graph without self-loops. The result is shared, and must not be changed."""
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    order = {node_id: index for index, node_id in enumerate(graph)}
    cells: dict[str, complex] = {}
    corner, bottom, width = 0j, 0.0, 1.5 * len(graph) ** 0.5
    for component in nx.connected_components(graph):
        node_ids = sorted(component, key=order.__getitem__)
        component_cells = _embed_component(graph, node_ids, width)
        if corner.real + component_cells.real.max() > width:
            corner = bottom * 1j
        cells.update(zip(node_ids, (corner + component_cells).tolist()))
        bottom = max(bottom, corner.imag + component_cells.imag.max() + 1)
        corner += component_cells.real.max() + 1
    return cells


def _embed_component(graph: nx.Graph[str], node_ids: list[str], width: float) -> NDArray[np.complex128]:
    if len(node_ids) == 1:
        return np.zeros(1, complex)
    index_by_id = {node_id: index for index, node_id in enumerate(node_ids)}
    if all(len(graph[node_id]) <= 2 for node_id in node_ids):
        # A path or a cycle fills the rows in alternating directions.
        start = min(node_ids, key=lambda node_id: len(graph[node_id]))
        steps = {node_id: step for step, node_id in enumerate(nx.dfs_preorder_nodes(graph, start))}
        rows, columns = np.divmod([steps[node_id] for node_id in node_ids], int(width))
        serpentine: NDArray[Any] = np.where(rows % 2, int(width) - 1 - columns, columns) + 1j * rows
        return serpentine
    sources, targets = np.array(
        [(index_by_id[node_id], index_by_id[neighbour]) for node_id in node_ids for neighbour in graph[node_id]]
    ).T
    points = _compute_pivot_mds(csr_array((np.ones(len(sources)), (sources, targets))))
    points /= np.median(abs(points[targets] - points[sources])) or 1
    points *= np.exp(-0.25j * np.angle(((points[targets] - points[sources]) ** 4).sum()))  # align edges with the axes
    cells = _snap_to_grid(points * 1.4)
    return cells - complex(cells.real.min(), cells.imag.min())


def _compute_pivot_mds(adjacency: SparseMatrix) -> NDArray[np.complex128]:
    """Return 2D coordinates by Pivot MDS (Brandes and Pich), with pivots chosen by farthest-point sampling."""

    def compute_distances(pivot: int) -> FloatArray:
        return dijkstra(adjacency, indices=pivot) if all_distances is None else all_distances[pivot]

    all_distances = dijkstra(adjacency) if adjacency.shape[0] <= _MAX_ALL_PAIRS_NODES else None
    distances = [compute_distances(0)]
    nearest_pivot_distances = distances[0]
    while len(distances) < min(_PIVOT_COUNT, adjacency.shape[0]):
        distances.append(compute_distances(int(nearest_pivot_distances.argmax())))
        nearest_pivot_distances = np.minimum(nearest_pivot_distances, distances[-1])
    squares = np.array(distances).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, singular_values, _ = np.linalg.svd(squares, full_matrices=False)
    x, y = (axes[:, :2] * np.sqrt(singular_values[:2]) * np.where(axes[0, :2] > 0, -1, 1)).T
    return np.asarray(x + 1j * y)


@lru_cache(maxsize=64)
def _list_offsets(radius: int) -> list[complex]:
    """Return the integer offsets of at most `radius` along each axis, shortest first."""
    span = range(-radius, radius + 1)
    return sorted((complex(*offset) for offset in product(span, span)), key=abs)


def _snap_to_grid(points: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Assign each point, in order, to the nearest unoccupied cell."""
    offsets_by_distance = _list_offsets(int(len(points) ** 0.5) + 1)
    occupied: dict[complex, None] = {}
    for point in np.round(points).tolist():
        occupied[next(point + offset for offset in offsets_by_distance if point + offset not in occupied)] = None
    return np.array(list(occupied))
