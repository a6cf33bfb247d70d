"""Layout of a graph whose nodes have grid cells. Edges are routed around the nodes."""

from cmath import rect
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from math import copysign, hypot, inf, radians

from hexq_viz.layout.graph_spec import Edge, GraphSpec
from hexq_viz.layout.groups import NodeGeometry, iter_cell_runs
from hexq_viz.layout.label_placement import LabelPlacer, OmissionLimitError
from hexq_viz.layout.layout import Layout
from hexq_viz.layout.spatial_index import BUCKET_SIZE, list_buckets
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag
from hexq_viz.scene.geometry import Box, iter_curve_points, make_rounded_polyline_curve, normalize_vector
from hexq_viz.theme import Theme

SIDES = (1, -1, 1j, -1j)
_MIN_GAP, _COMPACT_GAP, _NODE_CLEARANCE = 8.5, 30, 3
_MAX_FULLY_SEARCHED_NODES, _MAX_LONG_LABELLED_EDGES = 100, 20


def layout_on_grid(
    graph_spec: GraphSpec,
    cells: Mapping[str, complex],
    gap: float,
    max_diagonal: float = inf,
    max_omitted_count: float = inf,
) -> Layout | None:
    """Return the layout with the fewest omitted labels, or None if none fits in `Theme.max_width`.

    `gap` is the initial distance between nodes. For a small graph, it is increased until all labels fit.
    A gap at which the nodes span more than `max_diagonal` is not tried, and a layout that omits more than
    `max_omitted_count` labels is rejected.
    """
    is_small = len(cells) <= 150 and len(graph_spec.edges) <= 500
    max_width, node_width = graph_spec.theme.max_width, graph_spec.compute_node_shape().size.real
    extent = Box.from_points(cells.values()).size
    span = extent.real

    def get_max_gap(side_margin: float) -> float:
        return (max_width - 2 * side_margin - node_width) / span - node_width if span else inf

    accepts_first_fit = False
    if graph_spec.is_compact:  # trade the gaps between the nodes against the margins beside them
        has_side_arrows = any(not edge.target and edge.direction.real for edge in graph_spec.edges)
        side_margins = [16, 28, 44] + [7 if graph_spec.groups else 0] * (not has_side_arrows)
        min_gap = _MIN_GAP + 4 * (len(graph_spec.groups) > 1)
        min_gap += 9 * any(edge.spoke_length for edge in graph_spec.edges)
        max_gaps = [max_gap for max_gap in map(get_max_gap, side_margins) if max_gap >= min_gap]
        gaps = [(min(gap, _COMPACT_GAP), max_gap) for max_gap in max_gaps]
        gaps += [(60, max_gap) for max_gap in max_gaps[:2] if max_gap > _COMPACT_GAP]
    else:
        gap += 26 * (len(graph_spec.groups) > 1)
        gaps = [(gap + extra_gap, inf) for extra_gap in (0, 22, 50, 90) if gap + extra_gap <= get_max_gap(0)]
        if len(cells) > _MAX_FULLY_SEARCHED_NODES:
            del gaps[1:-1]
            if is_small and _count_long_labelled_edges(graph_spec, cells) > _MAX_LONG_LABELLED_EDGES:
                gaps.reverse()  # such labels collide more often at the narrow gap, so it is only a fallback
                accepts_first_fit = True
    best_layout = None
    for min_gap, max_gap in dict.fromkeys(gaps) if is_small else gaps[:1]:
        pitch = _compute_pitch(graph_spec, cells, min_gap, max_gap)
        if hypot(extent.real * pitch.real, extent.imag * pitch.imag) > max_diagonal:
            continue
        try:
            grid = _GridLayout(graph_spec, cells, pitch, max_gap, max_omitted_count)
        except OmissionLimitError:
            continue
        layout = Layout(grid.canvas, grid.geometry, grid.placer.omitted_count)
        if layout.fits_width() and not (best_layout and graph_spec.is_compact and layout.exceeds_max_height()):
            best_layout, max_omitted_count = layout, layout.omitted_count - 1
            if accepts_first_fit or not layout.omitted_count:
                break
    return best_layout


def get_wall_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.faint, 3)


def _count_long_labelled_edges(graph_spec: GraphSpec, cells: Mapping[str, complex]) -> int:
    labelled_edges = (edge for edge in graph_spec.edges if edge.label and edge.target)
    return sum(abs(cells[edge.target] - cells[edge.source]) > 1.5 for edge in labelled_edges)


def _compute_pitch(graph_spec: GraphSpec, cells: Mapping[str, complex], gap: float, max_gap: float) -> complex:
    """Return the distance between cell centres that fits the labels of edges between adjacent cells."""
    size, horizontal_gap, vertical_gap = graph_spec.compute_node_shape().size, gap, min(gap, max(max_gap, 12))
    canvas, connected_pairs = Canvas(graph_spec.theme), {(edge.source, edge.target) for edge in graph_spec.edges}
    for edge in graph_spec.edges:
        if edge.label and edge.target and abs(step := cells[edge.target] - cells[edge.source]) == 1:
            label_size = canvas.measure_text(edge.label, SMALL_FONT_SIZE)
            label_count = 1 + ((edge.target, edge.source) in connected_pairs)
            width = label_size.real + 30 if step.real else label_count * (label_size.real + 8) - size.real
            horizontal_gap = max(horizontal_gap, width)
            vertical_gap = max(vertical_gap, label_count * label_size.imag + (26 if label_count > 1 else 34))
    horizontal_gap = min(horizontal_gap, max_gap)
    return size + complex(horizontal_gap, max(vertical_gap, min(horizontal_gap, 64)))


class _GridLayout:
    """One layout with `pitch` between cell centres, and at most `max_gap` between columns.

    The constructor draws it on `canvas`.
    """

    def __init__(
        self,
        graph_spec: GraphSpec,
        cells: Mapping[str, complex],
        pitch: complex,
        max_gap: float,
        max_omitted_count: float,
    ) -> None:
        self.cells, self.occupied_cells, self.node_shape = cells, set(cells.values()), graph_spec.compute_node_shape()
        self.connected_pairs = {(edge.source, edge.target) for edge in graph_spec.edges}
        self.route_counts: defaultdict[frozenset[str], int] = defaultdict(int)
        inner_edges = [edge for edge in graph_spec.edges if edge.target not in ("", edge.source)]
        group_margin = min(6, max_gap / 2 - 1) if graph_spec.is_compact else 11
        if not (graph_spec.is_compact or graph_spec.has_tight_groups) and any(e.short_label for e in graph_spec.edges):
            group_margin = 21  # the outline passes outside the self-loops
        self.geometry = NodeGeometry(cells, pitch, self.node_shape.size, group_margin)
        self.centres = {node_id: self.geometry.get_point(cell) for node_id, cell in cells.items()}
        self.placer = LabelPlacer(graph_spec, self.node_shape, self.centres, graph_spec.is_compact, max_omitted_count)
        self.canvas = self.placer.canvas

        if not graph_spec.groups:
            self._draw_walls(graph_spec.walls)
        is_tight = graph_spec.has_tight_groups or graph_spec.is_compact
        is_single_group = not is_tight and len(graph_spec.groups) == 1 and len(graph_spec.groups[0].inner) <= 1
        group_boxes = [
            self.placer.draw_group(
                self.geometry,
                group,
                0 if graph_spec.has_tight_groups else group_margin + 2 * (bool(group.inner) and not is_tight),
            )
            for group in ([] if is_single_group else graph_spec.groups)
        ]
        for edge, curve in [(edge, self._route_edge(edge)) for edge in inner_edges]:
            if edge.label and not self.placer.place_edge_label(edge, curve):
                self.placer.omit_label()
        if is_single_group:  # the only group can enclose the labels too
            group_boxes = [self.placer.draw_group(self.geometry, graph_spec.groups[0], 13, self.canvas.box)]
        outward_edges, gaps = defaultdict(list), pitch - self.node_shape.size
        max_spoke_length = min(gaps.real, gaps.imag) / 2 - 1.5
        for edge in graph_spec.edges:
            if edge.spoke_length:
                self.placer.place_spoke(edge, edge.spoke_length * max_spoke_length)
            elif not edge.target:
                outward_edges[edge.source].append(edge)
        for node_id, edges in outward_edges.items():
            self._draw_outward_edges(node_id, edges)
        for node in graph_spec.nodes:
            if node.badge:
                self.placer.place_badge(node.tag.id, node.badge)
        for group, boxes in zip(graph_spec.groups, group_boxes):
            if group.label:
                self.placer.place_group_label(group.label, boxes)
        for edge in graph_spec.edges:
            if edge.target == edge.source:
                self.placer.place_self_loop(edge, show_label=edge.tag.classes == "policy loop")

    @cached_property
    def _centres_by_bucket(self) -> dict[tuple[float, float], list[complex]]:
        """For each bucket of a uniform grid, the centres of the nodes that come within `_NODE_CLEARANCE` of it."""
        centres = defaultdict(list)
        for centre in self.centres.values():
            for bucket in list_buckets(Box.from_centre(centre, self.node_shape.size).add_margin(_NODE_CLEARANCE)):
                centres[bucket].append(centre)
        return centres

    def _draw_walls(self, walls: Collection[complex]) -> None:
        for step in (1, 1j):
            for first, last in iter_cell_runs([wall for wall in walls if not (wall / step).real % 1], step):
                ends = [self.geometry.get_point(first - 0.38 * step), self.geometry.get_point(last + 0.38 * step)]
                self.canvas.add_line(ends, get_wall_stroke(self.canvas.theme), Tag(classes="wall"))
                self.placer.occupied.add_box(Box.from_points(ends).add_margin(1))

    def _route_edge(self, edge: Edge) -> list[complex]:
        """Draw `edge` with the smallest bend that avoids the other nodes, and return its curve."""
        start, end = self.centres[edge.source], self.centres[edge.target]
        direction = normalize_vector(end - start)
        ends = frozenset((edge.source, edge.target))
        has_opposite = (edge.target, edge.source) in self.connected_pairs and not edge.stroke.tail
        initial_bend = 0.16 * (has_opposite + 2 * (self.route_counts[ends] // (1 + has_opposite)))
        self.route_counts[ends] += 2 if edge.stroke.tail else 1
        are_adjacent = abs(self.cells[edge.target] - self.cells[edge.source]) == 1
        for bend in (initial_bend, 0.35, -0.35, 0.55, -0.55, 0.8, -0.8):
            start_tangent, end_tangent = direction * rect(1, -bend), -direction * rect(1, bend)
            first = start + self.node_shape.get_boundary_offset(start_tangent * rect(1, -bend))
            last = end + self.node_shape.get_boundary_offset(end_tangent * rect(1, bend))
            control_distance = abs(last - first) / 3
            curve = [first, first + start_tangent * control_distance, last + end_tangent * control_distance, last]
            if are_adjacent or self._avoids_other_nodes(curve, start, end):
                break
        else:
            curve = self._route_between_cells(start, end)
        self.placer.add_edge(edge, curve, 1.5 if are_adjacent else 2.5, is_short=are_adjacent)
        return curve

    def _avoids_other_nodes(self, curve: Sequence[complex], start: complex, end: complex) -> bool:
        """Return whether `curve` keeps `_NODE_CLEARANCE` from every node, except near the nodes at its ends."""

        def is_near(offset: complex, distance: float) -> bool:
            return abs(offset.real) < half_size.real + distance and abs(offset.imag) < half_size.imag + distance

        half_size, centres_by_bucket = self.node_shape.size / 2, self._centres_by_bucket
        for point in iter_curve_points(curve, 7):
            for centre in centres_by_bucket.get((point.real // BUCKET_SIZE, point.imag // BUCKET_SIZE), ()):
                if is_near(point - centre, _NODE_CLEARANCE) and not (
                    is_near(point - start, 2 * _NODE_CLEARANCE) or is_near(point - end, 2 * _NODE_CLEARANCE)
                ):
                    return False
        return True

    def _route_between_cells(self, start: complex, end: complex) -> list[complex]:
        """Return an orthogonal route along the cell boundaries, which contain no nodes."""
        half_step = self.geometry.get_point(
            complex(copysign(0.5, (end - start).real), copysign(0.5, (end - start).imag))
        )
        first, last = start + half_step, end - half_step
        if start.imag == end.imag:
            last = complex(last.real, first.imag)
        elif start.real == end.real:
            last = complex(first.real, last.imag)
        start += self.node_shape.get_boundary_offset(normalize_vector(half_step))
        end += self.node_shape.get_boundary_offset(normalize_vector(last - end))
        points = dict.fromkeys([start, first, complex(last.real, first.imag), last])
        return make_rounded_polyline_curve([*points, end], 12)

    def _draw_outward_edges(self, node_id: str, edges: Sequence[Edge]) -> None:
        """Draw the outward edges of a node. Those without a direction are spread over its sides without neighbours."""
        free_sides = [side for side in SIDES if self.cells[node_id] + side not in self.occupied_cells]
        outward = normalize_vector(sum(free_sides) or (free_sides[0] if free_sides else 1 - 1j))
        for index, edge in enumerate(edges):
            angle = radians(44) * (index - (len(edges) - 1) / 2) * copysign(1, outward.real - 0.1)
            self.placer.place_outward_edge(edge, edge.direction or outward * rect(1, angle), outward)
