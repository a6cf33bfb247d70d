"""Selects the layout algorithm. The size limits bound its running time, because Ctrl-C cannot interrupt Graphviz."""

from collections.abc import Iterator, Mapping
from copy import replace
from math import inf

from hexq_graph.utils.formatting import format_count
from hexq_viz.layout.compaction import define_abbreviations, iter_compact_graphs
from hexq_viz.layout.embedding import arrange_in_circle, embed_in_grid
from hexq_viz.layout.graph_spec import GraphSpec, LayoutLimitError
from hexq_viz.layout.grid import layout_on_grid
from hexq_viz.layout.layered import has_short_edges, layout_with_dot
from hexq_viz.layout.layout import Layout
from hexq_viz.scene.canvas import Canvas

MAX_LAYERED_NODES, MAX_LAYERED_EDGES = 60, 160
MAX_CIRCULAR_NODES, MAX_CIRCULAR_EDGES = 40, 450
MAX_EDGES, MAX_ROUTED_LENGTH, MAX_DIAGONAL = 11_000, 6_000, 8_000
MAX_LABELS, MAX_LOOPS, MAX_OUTWARD_EDGES = 320, 400, 600


def compute_layout(graph_spec: GraphSpec) -> tuple[Canvas, list[str]]:
    """Return the drawing, and notes that define its abbreviations and list its omissions. See `select_layout`."""
    layout, notes = select_layout(graph_spec)
    return layout.canvas, define_abbreviations(graph_spec.abbreviations, [layout.canvas]) + notes


def select_layout(graph_spec: GraphSpec, gap: float = 40, *, force_compact: bool = False) -> tuple[Layout, list[str]]:
    """Return the most detailed layout that fits in `Theme.max_width`, and notes that list its omissions.

    `force_compact` skips the full-size layout, so that the panels of one diagram have the same style.
    Raise `LayoutLimitError` if the graph exceeds the size limits, or if no layout fits.
    """
    nodes, edges = graph_spec.nodes, graph_spec.edges
    cells = {node.tag.id: node.cell for node in nodes if node.cell is not None}
    has_cells = len(set(cells.values())) == len(nodes)

    def iter_versions(graph_spec: GraphSpec) -> Iterator[tuple[GraphSpec, list[str]]]:
        if not force_compact:
            yield graph_spec, []
        yield from iter_compact_graphs(graph_spec, has_cells)

    is_small = len(nodes) <= MAX_LAYERED_NODES and len(edges) <= MAX_LAYERED_EDGES
    if not has_cells and is_small and has_short_edges(graph_spec):
        tall_result = None
        for version, notes in iter_versions(graph_spec):
            if tall_result and not any(edge.label and edge.target for edge in version.edges):
                break  # a tall drawing is better than no labels
            if layout := layout_with_dot(version):
                tall_result = _add_omission_note(layout, notes)
                if layout.fits_height():
                    return tall_result
        if tall_result:
            return tall_result
    graph_spec, notes = _drop_excess_details(graph_spec)
    if (
        len(graph_spec.edges) > MAX_EDGES
        or sum(not (edge.target or edge.spoke_length) for edge in edges) > MAX_OUTWARD_EDGES
    ):
        raise LayoutLimitError
    if not has_cells:
        cells = embed_in_grid(graph_spec)
        mean_routed_length = _compute_routed_length(graph_spec, cells) / len(nodes)
        fits_circle = is_small or (len(nodes) <= MAX_CIRCULAR_NODES and len(edges) <= MAX_CIRCULAR_EDGES)
        if mean_routed_length > 3 and fits_circle:
            cells = arrange_in_circle(graph_spec)
        elif mean_routed_length > 5 and len(nodes) > MAX_CIRCULAR_NODES:
            raise LayoutLimitError
    if _compute_routed_length(graph_spec, cells) > MAX_ROUTED_LENGTH:
        raise LayoutLimitError
    tall_result = None
    for version, width_notes in iter_versions(graph_spec):
        layout = layout_on_grid(version, cells, gap, inf if has_cells else MAX_DIAGONAL, _get_omission_limit(version))
        if not layout:
            if tall_result or graph_spec.theme.max_width == inf:  # a compact version is only for a limited width
                break
            continue
        if not has_cells and abs(layout.canvas.box.size) > MAX_DIAGONAL:
            break
        result = _add_omission_note(layout, notes + width_notes)
        if version.is_compact or not layout.exceeds_max_height():
            return result
        tall_result = result  # only the first compact version, which has all labels, may replace it
    if tall_result:
        return tall_result
    raise LayoutLimitError


def _get_omission_limit(graph_spec: GraphSpec) -> float:
    """Return the number of omitted labels above which a compact version yields to the next one, with less text."""
    if not graph_spec.is_compact:
        return inf
    if any(edge.tag.classes == "edge loop" for edge in graph_spec.edges):
        return 0
    return sum(bool(edge.label and edge.target) for edge in graph_spec.edges) / 4 or inf


def _add_omission_note(layout: Layout, notes: list[str]) -> tuple[Layout, list[str]]:
    count = layout.omitted_count
    note = f"Omitted for lack of space: {format_count(count, 'label')} or self-loop{'s' * (count > 1)}."
    return layout, [*notes, note] if count else notes


def _drop_excess_details(graph_spec: GraphSpec) -> tuple[GraphSpec, list[str]]:
    edges, notes = graph_spec.edges, []
    if sum(edge.source == edge.target for edge in edges) > MAX_LOOPS:
        edges = [edge for edge in edges if edge.source != edge.target]
        notes.append("Self-loops are omitted at this size.")
    if sum(bool(edge.label) and edge.target not in ("", edge.source) for edge in edges) > MAX_LABELS:
        edges = [replace(edge, label="") if edge.target else edge for edge in edges]
        notes.append("The labels between states are omitted at this size.")
    return replace(graph_spec, edges=edges), notes


def _compute_routed_length(graph_spec: GraphSpec, cells: Mapping[str, complex]) -> float:
    """Return the total length, in cells, of the edges that may have to be routed around other nodes."""
    lengths = (abs(cells[edge.target] - cells[edge.source]) for edge in graph_spec.edges if edge.target)
    return sum(length for length in lengths if length > 1.5)
