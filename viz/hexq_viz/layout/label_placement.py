"""Greedy, collision-free placement of labels, self-loops, badges and outward edges."""

from cmath import rect
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, product
from math import copysign, inf, radians, sqrt

from hexq_viz.layout.graph_spec import Edge, GraphSpec, Group, NodeShape
from hexq_viz.layout.groups import NodeGeometry
from hexq_viz.layout.spatial_index import SpatialIndex
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Tag
from hexq_viz.scene.geometry import (
    Box,
    compute_boundary_distance,
    evaluate_curve,
    make_polyline_curve,
    normalize_vector,
)

_DIAGONAL_DIRECTIONS = [normalize_vector(direction) for direction in (1 - 1j, -1 - 1j, 1 + 1j, -1 + 1j)]
_AXIS_DIRECTIONS = [-1j, 1j, -1, 1]
_INTERMEDIATE_DIRECTIONS = [rect(1, radians(22.5 - angle)) for angle in range(45, 405, 45)]
_ROTATIONS = {
    sign: [rect(1, radians(side * angle)) for angle in range(0, 181, 15) for side in (sign, -sign)][1:-1]
    for sign in (1.0, -1.0)
}
"""By the sign of the first turn, the rotations by 0, 15, -15, 30, ..., 180 degrees."""
_LABEL_CLEARANCE = 11
"""The distance from other edges at which a label is read as belonging to its own."""


class OmissionLimitError(Exception):
    """A layout omits more than `max_omitted_count` labels, so it is abandoned."""


class LabelPlacer:
    """Draws the nodes of a graph at `centres`, and places further elements in the free space around them.

    If `is_bounded`, the free space is limited to `Theme.max_width`, centred on the nodes.

    Attributes
    ----------
    occupied
        All elements drawn so far, except the edges between nodes.
    borders
        The outlines of groups. Lines may cross them, but text may not.
    edges
        The edges between nodes, each with its id as the owner.
    omitted_count
        The number of labels and self-loops for which there was no free space.
    """

    def __init__(
        self,
        graph_spec: GraphSpec,
        node_shape: NodeShape,
        centres: Mapping[str, complex],
        is_bounded: bool = False,
        max_omitted_count: float = inf,
    ) -> None:
        self.graph_spec, self.node_shape, self.centres = graph_spec, node_shape, centres
        self.canvas, self.occupied, self.borders = Canvas(graph_spec.theme), SpatialIndex(), SpatialIndex()
        self.edges, self.omitted_count = SpatialIndex(), 0
        self._max_omitted_count = max_omitted_count
        self._centre_x = Box.from_points(centres.values()).centre.real
        self._max_offset = graph_spec.theme.max_width / 2 if is_bounded else inf
        margin = -2 if node_shape.kind == "ellipse" else 0
        for node in graph_spec.nodes:
            graph_spec.draw_node(self.canvas, node, centres[node.tag.id], node_shape)
            self.occupied.add_box(Box.from_centre(centres[node.tag.id], node_shape.size).add_margin(margin))

    def omit_label(self) -> None:
        """Count a label or a self-loop for which there is no space."""
        self.omitted_count += 1
        if self.omitted_count > self._max_omitted_count:
            raise OmissionLimitError

    def try_reserve(self, text_box: Box | None, *line_boxes: Box) -> bool:
        """Reserve `text_box` and `line_boxes` if all of them are free, and return whether they were."""
        boxes = (text_box, *line_boxes) if text_box else line_boxes
        if not all(map(self._is_free, boxes)) or (text_box and self.borders.has_overlap(text_box)):
            return False
        for box in boxes:
            self.occupied.add_box(box)
        return True

    def _is_free(self, box: Box) -> bool:
        return (
            box.right - self._centre_x <= self._max_offset >= self._centre_x - box.left
            and not self.occupied.has_overlap(box)
            and not self.edges.has_overlap(box)
        )

    def add_border(self, box: Box) -> None:
        """Keep text off the outline of `box`."""
        for side in box.sides:
            self.borders.add_box(side)

    def draw_group(
        self, geometry: NodeGeometry, group: Group, margin: float = 0, content_box: Box | None = None
    ) -> list[Box]:
        """Draw `group` and its nested groups, keep text off their outlines, and return the boxes of `group`."""
        boxes = geometry.draw_group(self.canvas, group, margin, content_box)
        if len(boxes) == 1:
            self.add_border(boxes[0])
        for inner in group.inner:
            self.draw_group(geometry, inner, margin and 0.46 * margin, content_box)
        return boxes

    def add_edge(self, edge: Edge, curve: Sequence[complex], margin: float, is_short: bool = False) -> None:
        """Draw `edge` along `curve`. Reserve a `margin` around it or, if `is_short`, around its bounding box."""
        self.canvas.add_curve(curve, edge.stroke, edge.tag, (edge.source, edge.target))
        if is_short:
            self.edges.add_box(Box.from_points(curve).add_margin(margin), edge.tag.id)
        else:
            self.edges.add_curve(curve, margin, edge.tag.id)

    def is_near_other_edge(self, edge: Edge, box: Box, distance: float = _LABEL_CLEARANCE / 2) -> bool:
        """Return whether an edge other than `edge` passes within `distance` of `box`."""
        return self.edges.has_overlap(box.add_margin(distance), edge.tag.id)

    def place_edge_label(self, edge: Edge, curve: Sequence[complex], requires_clearance: bool = False) -> bool:
        """Draw the label of `edge` beside `curve`, preferably on its left and clear of other edges.

        Return False if there is no free space or, with `requires_clearance`, none that is clear of other edges.
        """
        size = self.canvas.measure_text(edge.label, SMALL_FONT_SIZE)
        styles = ((False, _LABEL_CLEARANCE), (False, _LABEL_CLEARANCE / 2), (False, 0), (True, 0))

        @cache
        def get_label_box(side: complex, fraction: float) -> Box:
            tangent = evaluate_curve(curve, fraction + 0.01) - evaluate_curve(curve, fraction - 0.01)
            normal = side * normalize_vector(tangent)
            clearance = (abs(normal.real) * size.real + abs(normal.imag) * size.imag) / 2 + 4
            return Box.from_centre(evaluate_curve(curve, fraction) + normal * clearance, size)

        for (opaque, margin), side, fraction in product(
            styles[: 2 if requires_clearance else None], (-1j, 1j), (0.5, 0.35, 0.65, 0.2, 0.8, 0.12, 0.88)
        ):
            box = get_label_box(side, fraction)
            if margin and self.is_near_other_edge(edge, box, margin):
                continue
            if self.try_reserve(None, box) if opaque else self.try_reserve(box):
                self.graph_spec.draw_edge_label(self.canvas, edge, box.centre, opaque)
                return True
        return False

    def place_outward_edge(self, edge: Edge, preferred: complex, outward: complex) -> None:
        """Draw an edge without a target, in the free direction that is closest to `preferred`."""
        centre, size = self.centres[edge.source], self.canvas.measure_text(edge.label, SMALL_FONT_SIZE)
        turn_sign = copysign(1, (outward / preferred).imag)
        directions = [preferred * rotation for rotation in _ROTATIONS[turn_sign]]
        is_compact = self.graph_spec.is_compact
        lengths, unlabelled_length = ((16, 26, 36), 14) if is_compact else ((32, 22, 46), 22)
        candidates = [(style, length) for style in ("plain", "opaque") for length in lengths] * bool(edge.label)
        candidates.append(("none", unlabelled_length))
        # An edge with an explicit direction is lengthened, to cross a group border, before it is rotated.
        straight_lengths = (lengths if is_compact else (32, 46, 62)) if edge.direction and edge.label else ()
        unrotated = [(("plain", length), preferred) for length in straight_lengths]
        if edge.direction and not edge.label:  # only its direction identifies it, so it is never rotated
            self.place_spoke(edge, unlabelled_length, self._find_side_offset(edge, unlabelled_length))
            return
        blocked_distances: dict[complex, int] = {}  # by direction, where an earlier candidate met an obstacle
        for (style, length), direction in chain(unrotated, product(candidates, directions)):
            if blocked_distances.get(direction, inf) < length:
                continue
            start, shaft_boxes = centre + self.node_shape.get_boundary_offset(direction), []
            label_centre = _compute_label_centre(start + direction * length, direction, size)
            text_box = Box.from_centre(label_centre, size + 6 + 2j)
            if style != "none" and not self._is_free(text_box):
                continue
            for distance in range(8, length, 4):
                shaft_boxes.append(Box.from_centre(start + direction * distance, 5 + 5j))
                if not self._is_free(shaft_boxes[-1]):
                    blocked_distances[direction] = distance
                    break
            line_boxes = [*shaft_boxes, text_box] if style == "opaque" else shaft_boxes
            if self.try_reserve(text_box if style == "plain" else None, *line_boxes):
                self._draw_arrow(edge, start, direction * length)
                if style != "none":
                    self.graph_spec.draw_edge_label(self.canvas, edge, label_centre, opaque=style == "opaque")
                elif edge.label:
                    self.omit_label()
                return
        self._draw_arrow(edge, centre + self.node_shape.get_boundary_offset(preferred), preferred * 16)
        self.omit_label()

    def _find_side_offset(self, edge: Edge, length: float) -> complex:
        """Return the smallest sideways offset at which an outward `edge` covers no edge between nodes, or else 0."""
        start = self.centres[edge.source] + self.node_shape.get_boundary_offset(edge.direction)
        max_distance = compute_boundary_distance(self.node_shape.size, edge.direction * 1j)
        preferred_distance = min(0.55 * max_distance, 8)
        for distance in (0, preferred_distance, -preferred_distance, 8, -8, 11, -11):
            offset = distance * 1j * edge.direction
            box = Box.from_points([start + offset, start + offset + edge.direction * length]).add_margin(2.5)
            if abs(distance) < max_distance and not self.edges.has_overlap(box):
                inset = max_distance - sqrt(max_distance**2 - distance**2) if self.node_shape.kind == "ellipse" else 0
                return offset - inset * edge.direction
        return 0

    def place_spoke(self, edge: Edge, length: float, offset: complex = 0) -> None:
        """Draw an edge without a target along its direction, shifted by `offset`, whether or not that space is free."""
        start = self.centres[edge.source] + self.node_shape.get_boundary_offset(edge.direction) + offset
        self.occupied.add_box(Box.from_points([start, start + edge.direction * length]).add_margin(2.5))
        self._draw_arrow(edge, start, edge.direction * length)

    def _draw_arrow(self, edge: Edge, start: complex, vector: complex) -> None:
        self.canvas.add_curve(make_polyline_curve([start, start + vector]), edge.stroke, edge.tag, (edge.source, ""))

    def place_self_loop(self, edge: Edge, show_label: bool) -> None:
        """Draw a self-loop, with its label beside it if `show_label` and it fits, or else `short_label` inside."""
        centre, size = self.centres[edge.source], self.canvas.measure_text(edge.label, SMALL_FONT_SIZE)
        directions = _AXIS_DIRECTIONS + _DIAGONAL_DIRECTIONS
        if self.node_shape.kind == "ellipse" and not show_label:
            directions = _DIAGONAL_DIRECTIONS + _AXIS_DIRECTIONS
        candidates = [(True, 15)] * bool(show_label and edge.label) + [(False, 15)] * show_label + [(False, 10)]
        for (labelled, loop_size), direction in product(candidates, directions + _INTERMEDIATE_DIRECTIONS):
            base = centre + self.node_shape.get_boundary_offset(direction)
            label_centre = _compute_label_centre(base + direction * 16, direction, size)
            side_boxes = [Box.from_centre(base + direction * offset, 3 + 3j) for offset in (8 - 7j, 8 + 7j)]
            if self.try_reserve(
                Box.from_centre(label_centre, size) if labelled else None,
                Box.from_centre(base + direction * 11, loop_size * (1 + 1j)),
                *side_boxes,
            ):
                break
        else:
            self.omit_label()
            return
        self.canvas.add_curve(make_loop_curve(base, direction), edge.stroke, edge.tag, (edge.source, edge.source))
        if labelled:
            self.graph_spec.draw_edge_label(self.canvas, edge, label_centre)
        elif edge.short_label:
            self.canvas.add_text(
                base + direction * 9,
                edge.short_label,
                SMALL_FONT_SIZE,
                edge.stroke.colour,
                tag=Tag(f"{edge.tag.id}-label", "label"),
            )

    def place_badge(self, node_id: str, badge: str) -> None:
        """Draw the text `badge` beside a node."""
        size = self.canvas.measure_text(badge, 10, True)
        spacings = ((2, 3), (2, 1), (8, 1), (15, 1), (22, 1))
        # An axis direction comes last, because it may put the badge midway between two nodes.
        for (distance, margin), direction in chain(
            product(spacings[:4], [*reversed(_DIAGONAL_DIRECTIONS), *_INTERMEDIATE_DIRECTIONS]),
            product(spacings, [*_AXIS_DIRECTIONS, *_DIAGONAL_DIRECTIONS]),
        ):
            base = self.centres[node_id] + self.node_shape.get_boundary_offset(direction)
            centre = base + direction * (compute_boundary_distance(size, direction) + distance)
            if self.try_reserve(Box.from_centre(centre, size + margin * (2 + 1j))):
                self.canvas.add_text(centre, badge, 10, bold=True)
                return
        self.omit_label()

    def place_group_label(self, label: str, boxes: Sequence[Box]) -> None:
        """Draw the label of a group next to one of its `boxes`."""
        size = self.canvas.measure_text(label, SMALL_FONT_SIZE, True)
        for padding, box in product((12, 0), boxes[:20]):
            xs = [box.left + 4 + size.real / 2, box.right - 4 - size.real / 2, box.centre.real]
            xs += (box.centre.real - 8 - size.real / 2, box.centre.real + 8 + size.real / 2)
            positions = [complex(x, y) for y in (box.top - 7, box.bottom + 7) for x in xs]
            if box.size.real < size.real:  # an offset label would seem to belong to another group
                ys = (box.top - 7, box.bottom + 7, box.top - 19, box.bottom + 19)
                positions = [complex(box.centre.real, y) for y in ys]
            side_xs = (box.left - 7 - size.real / 2, box.right + 7 + size.real / 2)
            for position in positions + [complex(x, y) for x in side_xs for y in (box.top + 4, box.bottom - 4)]:
                if self.try_reserve(Box.from_centre(position, size + padding)):
                    self.canvas.add_text(position, label, SMALL_FONT_SIZE, bold=True, tag=Tag(classes="group-label"))
                    return
        self.omit_label()


def make_loop_curve(base: complex, direction: complex) -> list[complex]:
    """Return a self-loop that is attached at `base` and extends along `direction`."""
    points = [-0.8 - 4.5j, 6 - 9j, 16 - 8.5j, 16, 16 + 5.5j, 10.5 + 8j, 5.5 + 6.7j, 4 + 6.3j, 1 + 5.2j, -0.8 + 4.5j]
    return [base + direction * point for point in points]


def _compute_label_centre(tip: complex, direction: complex, size: complex) -> complex:
    """Return the centre of a label that starts at the `tip` of an arrow."""
    x_sign = copysign(abs(direction.real) > 0.3, direction.real)
    y_sign = copysign(abs(direction.imag) > 0.6, direction.imag)
    return tip + 3 * direction + complex(x_sign * size.real, y_sign * size.imag) / 2
