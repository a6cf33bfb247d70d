"""Lays out the flat graph of a factored model as blocks within blocks, one layer for each variable."""

from cmath import phase, rect
from collections import Counter
from math import sqrt

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from hexq_graph.model.transition_table import factorize_states
from hexq_graph.utils.arrays import GroupIndex, IntArray
from hexq_viz.layout.embedding import embed_graph

type Points = NDArray[np.complex128]

_MAX_STRESS_NODES, _MAX_ROTATED_NODES, _SEPARATION_STEPS = 150, 4, 60
_MAX_STRAIGHT_PATH_NODES, _MIN_STRIP_ASPECT_RATIO = 16, 2


def compute_nested_positions(codes: IntArray, edges: IntArray) -> Points:
    """Return a point for each state, about 1 from the nearest other one.

    `codes` has a row for each state and a column for each variable, bottom level first. `edges` has two columns of
    state indices. Blocks with the same values and edges get the same layout.
    """
    offsets_by_level, layouts, diameter = [], dict[bytes, Points](), 0.0
    extent, fixed_level_count = 0j, 0
    for level in range(codes.shape[1]):
        is_stacked = extent.real > max(_MIN_STRIP_ASPECT_RATIO * extent.imag, 2.5)
        fixed_level_count = level + 1 if is_stacked else fixed_level_count
        padded = np.column_stack([codes[:, level + 1 :], np.zeros(len(codes), dtype=int)])
        block_count, (block,) = factorize_states([padded], padded.max(axis=0) + 1)
        members, offsets = GroupIndex(block, block_count), np.zeros(len(codes), dtype=complex)
        value_edges = codes[edges, level]
        is_internal = (block[edges[:, 0]] == block[edges[:, 1]]) & (value_edges[:, 0] != value_edges[:, 1])
        for index in range(block_count):
            values, node = np.unique(codes[members[index], level], return_inverse=True)
            block_edges = np.unique(
                values.searchsorted(value_edges[is_internal & (block[edges[:, 0]] == index)]), axis=0
            )
            if (key := values.tobytes() + b"|" + block_edges.tobytes()) not in layouts:
                layouts[key] = _lay_out_graph(len(values), block_edges)
            scale = 1.1 * diameter + 1.2 if level else 1
            offsets[members[index]] = (_stack_strips(layouts[key], extent) if is_stacked else layouts[key] * scale)[
                node
            ]
        offsets_by_level.append((members, offsets))
        block_points = np.sum([offsets for _, offsets in offsets_by_level], axis=0)
        diameter = 2 * np.abs(block_points).max() * (0.87 if level else 1)
        extent = complex(np.ptp(block_points.real), np.ptp(block_points.imag))

    points = np.zeros(len(codes), dtype=complex)
    for level, (members, offsets) in reversed(list(enumerate(offsets_by_level))):
        points += offsets if level < fixed_level_count else _rotate_blocks(members, offsets, points, edges)
    return points


def _stack_strips(layout: Points, extent: complex) -> Points:
    """Return the centres of horizontal strips of size `extent`, with the longer side of `layout` across the strips."""
    if np.ptp(layout.real) > np.ptp(layout.imag):
        layout = 1j * layout.conj()
    x = layout.real * (1.15 * extent.real + 1.5)
    row_pitch = 1.3 * extent.imag + 2
    if width := np.ptp(x):  # diagonal neighbours must not overlap, and several columns must not form a flat strip
        row_pitch = max(2 * extent.imag + 2, 0.6 * width / max(np.ptp(layout.imag), 1))
    return np.asarray(x + 1j * layout.imag * row_pitch)


def _rotate_blocks(members: GroupIndex, offsets: Points, centres: Points, edges: IntArray) -> Points:
    """Rotate or reflect blocks so that their nodes face their neighbours. Large equal blocks stay equal."""
    pull, rotated = np.zeros_like(offsets), offsets.copy()
    np.add.at(pull, edges, centres[edges[:, ::-1]] - centres[edges])
    layouts = [np.unique(offsets[members[index]]) for index in range(len(members.counts))]
    usage = Counter(layout.tobytes() for layout in layouts)
    for index, layout in enumerate(layouts):
        if len(layout) <= _MAX_ROTATED_NODES or usage[layout.tobytes()] == 1:
            states = members[index]
            best = max(offsets[states], offsets[states].conj(), key=lambda shape: abs(np.vdot(shape, pull[states])))
            rotated[states] = best * rect(1, phase(np.vdot(best, pull[states])))
    return rotated


def _lay_out_graph(node_count: int, edges: IntArray) -> Points:
    """Lay out each connected component, and arrange the components in rows around the origin."""
    graph: nx.Graph[int] = nx.empty_graph(node_count)
    graph.add_edges_from(map(tuple, edges.tolist()))
    components = [sorted(component) for component in nx.connected_components(graph)]
    parts = [_lay_out_component(graph.subgraph(nodes), nodes) for nodes in components]
    width = 1.2 * sqrt(sum((np.ptp(part.real) + 1) * (np.ptp(part.imag) + 1) for part in parts))
    points, corner, bottom = np.zeros(node_count, dtype=complex), 0j, 0.0
    for nodes, part in zip(components, parts):
        corner = bottom * 1j if corner.real + np.ptp(part.real) > width else corner
        points[nodes] = corner + part - complex(part.real.min(), part.imag.min())
        corner, bottom = corner + np.ptp(part.real) + 1, max(bottom, corner.imag + np.ptp(part.imag) + 1)
    return np.asarray(points - points.mean())


def _lay_out_component(graph: nx.Graph[int], nodes: list[int]) -> Points:
    if len(nodes) <= 2:
        return np.arange(len(nodes), dtype=complex)
    is_path = graph.number_of_edges() < len(nodes) and all(len(graph[node]) <= 2 for node in nodes)
    if is_path and len(nodes) <= _MAX_STRAIGHT_PATH_NODES:
        distances = nx.shortest_path_length(graph, next(node for node in nodes if len(graph[node]) == 1))
        return np.array([distances[node] for node in nodes], dtype=complex)
    if is_path or len(nodes) > _MAX_STRESS_NODES:
        cells = embed_graph(tuple(map(str, nodes)), tuple((str(source), str(target)) for source, target in graph.edges))
        return np.array([cells[str(node)] for node in nodes])
    positions = {node: complex(*point) for node, point in nx.kamada_kawai_layout(graph).items()}
    steps = np.array([positions[target] - positions[source] for source, target in graph.edges])
    points = np.array([positions[node] for node in nodes]) / np.median(abs(steps))
    points *= np.exp(-0.25j * np.angle((steps**4).sum()))  # align the edges with the axes
    for _ in range(_SEPARATION_STEPS):  # move apart the nodes that are closer than 1
        difference = points[:, None] - points
        distance = np.maximum(abs(difference), 1e-9)
        points += 0.4 * (difference / distance * np.maximum(1 - distance, 0)).sum(axis=1)
    return np.asarray(points)
