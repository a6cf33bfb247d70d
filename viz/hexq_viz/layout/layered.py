"""Layered layout of a small graph without grid cells, computed by Graphviz's `dot`."""

import json
from functools import lru_cache
from itertools import batched, pairwise
from math import inf
from typing import Any

from hexq_viz.backends.dot import format_attributes
from hexq_viz.backends.graphviz import render_dot
from hexq_viz.layout.graph_spec import GraphSpec, Group
from hexq_viz.layout.groups import NodeGeometry
from hexq_viz.layout.label_placement import LabelPlacer
from hexq_viz.layout.layout import Layout
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas
from hexq_viz.scene.geometry import Box

_MAX_HORIZONTAL_EXTENT, _MAX_TOTAL_EDGE_SPAN = 820, 300
_WIDTH_TOLERANCE = 40  # the bounding box that `dot` reports may exceed that of the drawing by this much


def layout_with_dot(graph_spec: GraphSpec) -> Layout | None:
    """Return a horizontal or a vertical layout, or None if neither fits in `Theme.max_width`.

    `dot` lays out empty boxes; only its positions are used.
    """
    max_width = graph_spec.theme.max_width
    outputs = {} if _has_too_many_layers(graph_spec) else {"LR": _run_dot(graph_spec, "LR")}
    extent = _compute_extent(outputs["LR"]) if outputs else inf
    if extent > min(_MAX_HORIZONTAL_EXTENT, max_width - 60):  # labels and self-loops add to the width
        outputs["TB"] = _run_dot(graph_spec, "TB")
    prefers_vertical = extent > _MAX_HORIZONTAL_EXTENT and _compute_extent(outputs["TB"]) < extent
    layouts = (
        _draw_dot_output(graph_spec, direction, outputs[direction])
        for direction in sorted(outputs, reverse=prefers_vertical)
        if float(outputs[direction]["bb"].split(",")[2]) <= max_width + _WIDTH_TOLERANCE
    )
    tall_layout = None
    for layout in filter(Layout.fits_width, layouts):
        if layout.fits_height():
            return layout
        tall_layout = tall_layout or layout
    return tall_layout


def has_short_edges(graph_spec: GraphSpec) -> bool:
    """Return whether the edges cross few enough layers in total. Otherwise `dot` takes seconds, and draws a tangle."""
    edges = [edge for edge in graph_spec.edges if edge.target not in ("", edge.source)]
    if len(edges) * len(graph_spec.nodes) <= 2 * _MAX_TOTAL_EDGE_SPAN:  # the mean span is below half the node count
        return True
    layers = _assign_layers(graph_spec)
    return sum(abs(layers[edge.source] - layers[edge.target]) for edge in edges) <= _MAX_TOTAL_EDGE_SPAN


def _has_too_many_layers(graph_spec: GraphSpec) -> bool:
    """Return whether the layers and the last outward labels alone make a horizontal layout too wide."""
    pitch = graph_spec.compute_node_shape().size.real + 2 + 72 * _get_gaps(graph_spec)[1]
    max_width, canvas = graph_spec.theme.max_width + _WIDTH_TOLERANCE, Canvas(graph_spec.theme)
    if (len(graph_spec.nodes) + 2) * pitch <= max_width:
        return False
    layers = _assign_layers(graph_spec)
    layer_numbers = sorted(set(layers.values()))
    final_edges = (edge for edge in graph_spec.edges if not edge.target and layers[edge.source] == layer_numbers[-1])
    label_width = max((canvas.measure_text(edge.label, SMALL_FONT_SIZE).real + 8 for edge in final_edges), default=0)
    return len(layer_numbers) * pitch + label_width > max_width


def _assign_layers(graph_spec: GraphSpec) -> dict[str, int]:
    """Return the layer of each node id. This first phase of `dot` takes a small part of its time."""
    names = _name_nodes(graph_spec)
    statements = [f'"{name}"' for name in names.values()]
    statements += [
        f'"{names[edge.source]}" -> "{names[edge.target]}"'
        for edge in graph_spec.edges
        if edge.target not in ("", edge.source)
    ]
    output = _lay_out_source(f'digraph {{phase=1 node [label=""] {" ".join(statements)}}}')
    layers = {item["name"]: int(item["rank"]) for item in output["objects"]}
    return {node_id: layers[name] for node_id, name in names.items()}


def _draw_dot_output(graph_spec: GraphSpec, direction: str, layout: Any) -> Layout:
    names = _name_nodes(graph_spec)
    y_by_name = {item["name"]: _parse_point(item["pos"]).imag for item in layout["objects"] if "pos" in item}
    is_upward = [y_by_name[b] - y_by_name[a] < -20 for a, b in pairwise(names.values())]
    flip = direction == "LR" and 2 * sum(is_upward) > len(is_upward)  # order the nodes from top to bottom
    if flip and graph_spec.groups:
        layout = _run_dot(graph_spec, direction, label_location="b")
    objects_by_name = {item["name"]: item for item in layout["objects"]}

    def to_canvas_point(text: str) -> complex:
        return _parse_point(text).conjugate() if flip else _parse_point(text)

    centres = {node_id: to_canvas_point(objects_by_name[name]["pos"]) for node_id, name in names.items()}
    placer = LabelPlacer(graph_spec, graph_spec.compute_node_shape(), centres)
    canvas = placer.canvas
    geometry = NodeGeometry(centres, 1 + 1j, placer.node_shape.size, 6 if graph_spec.is_compact else 9)
    boxes = {}
    for outer in graph_spec.groups:
        if graph_spec.has_tight_groups:
            boxes[outer.tag.id] = placer.draw_group(geometry, outer)
            continue
        for group in (outer, *outer.inner):
            corners = objects_by_name[f"cluster-{group.tag.id}"]["bb"].split(",")
            box = Box.from_points(to_canvas_point(f"{x},{y}") for x, y in batched(corners, 2, strict=True))
            boxes[group.tag.id] = [Box(box.left + 6, box.top + 19, box.right - 6, box.top + 5), box]
            canvas.add_panel(box, group.fill, group.stroke, tag=group.tag)
            placer.add_border(box)
    labels = []
    for dot_edge in sorted(layout.get("edges", ()), key=lambda item: int(item["id"])):
        edge, curve = graph_spec.edges[int(dot_edge["id"])], [to_canvas_point(item) for item in dot_edge["pos"].split()]
        placer.add_edge(edge, curve, 1.5)
        if edge.label:
            centre = to_canvas_point(dot_edge["lp"] if edge.target else objects_by_name[f"tip-{dot_edge['id']}"]["pos"])
            labels.append((edge, curve, Box.from_centre(centre, canvas.measure_text(edge.label, SMALL_FONT_SIZE))))
    ambiguous_labels, colliding_labels = [], []
    for edge, curve, box in labels:
        if edge.target and placer.is_near_other_edge(edge, box):
            ambiguous_labels.append((edge, curve, box))
        elif placer.try_reserve(box.add_margin(-1)):
            graph_spec.draw_edge_label(canvas, edge, box.centre)
        else:  # `dot` does not prevent edges from crossing labels
            colliding_labels.append((edge, curve, box))
    for edge, curve, box in ambiguous_labels:
        if placer.place_edge_label(edge, curve, requires_clearance=True):
            continue
        if placer.try_reserve(box.add_margin(-1)):
            graph_spec.draw_edge_label(canvas, edge, box.centre)
        else:
            colliding_labels.append((edge, curve, box))
    for edge, curve, box in colliding_labels:
        if not (edge.target and placer.place_edge_label(edge, curve)):
            if any(box.has_overlap(shape.box) for shape in canvas.shapes if shape.tag.classes == "label"):
                placer.omit_label()
                continue
            graph_spec.draw_edge_label(canvas, edge, box.centre, opaque=True)
            placer.occupied.add_box(box)
    for group in graph_spec.groups:
        if group.label:
            placer.place_group_label(group.label, boxes[group.tag.id])
    for edge in graph_spec.edges:
        if edge.source == edge.target:
            placer.place_self_loop(edge, show_label=True)
    return Layout(canvas, geometry, placer.omitted_count)


def _name_nodes(graph_spec: GraphSpec) -> dict[str, str]:
    """Return the DOT name of each node id. Graphs that differ only in their ids then share one cached layout."""
    return {node.tag.id: f"node-{index}" for index, node in enumerate(graph_spec.nodes)}


def _run_dot(graph_spec: GraphSpec, direction: str, label_location: str = "t") -> Any:
    return _lay_out_source(_build_dot_source(graph_spec, direction, label_location))


@lru_cache(maxsize=256)
def _lay_out_source(source: str) -> Any:
    """Return the JSON output of `dot`. The versions of a view for several widths often have the same `source`."""
    return json.loads(render_dot(source, "json0", engine="dot"))


def _compute_extent(layout: Any) -> float:
    *_, width, height = map(float, layout["bb"].split(","))
    return max(width, 1.2 * height)


def _get_gaps(graph_spec: GraphSpec) -> tuple[float, float]:
    """Return the gaps between nodes and between layers, in inches."""
    node_gap, rank_gap = (0.12, 0.22) if graph_spec.is_compact else (0.26, 0.42)
    if graph_spec.has_tight_groups:  # a single node has no cluster, so its box must fit in the gaps
        return node_gap + 0.14, rank_gap + 0.06
    return node_gap, rank_gap


def _build_dot_source(graph_spec: GraphSpec, direction: str, label_location: str) -> str:
    canvas, node_shape, names = Canvas(graph_spec.theme), graph_spec.compute_node_shape(), _name_nodes(graph_spec)
    has_loops = any(edge.source == edge.target for edge in graph_spec.edges)
    node_gap, rank_gap = _get_gaps(graph_spec)
    lines = [
        f"rankdir={direction} nodesep={0.5 if has_loops else node_gap} ranksep={rank_gap} nslimit=8",
        'node [label="" fixedsize=true shape=box] edge [dir=none]',
    ]

    def format_node(name: str, size: complex, shape: str = "") -> str:
        return f'"{name}" [{format_attributes({"width": size.real / 72, "height": size.imag / 72, "shape": shape})}]'

    def format_cluster(group: Group) -> str:
        if graph_spec.has_tight_groups and len(group.members) == 1:
            return ""
        label_size = canvas.measure_text(group.label, SMALL_FONT_SIZE, True) + 8
        title = _make_placeholder_label(label_size) if group.label else '""'
        body = " ".join([*(f'"{names[member]}"' for member in group.members), *map(format_cluster, group.inner)])
        style = f"label={title} labelloc={label_location} margin={20 if has_loops else 11}"
        return f'subgraph "cluster-{group.tag.id}" {{{style} {body}}}'

    lines += [
        format_node(name, node_shape.size + 2 + 2j, node_shape.kind.removeprefix("rounded")) for name in names.values()
    ]
    lines += map(format_cluster, graph_spec.groups)
    for index, edge in enumerate(graph_spec.edges):
        if edge.source == edge.target:
            continue
        size = canvas.measure_text(edge.label, SMALL_FONT_SIZE) + 8 + 2j
        edge_attributes: dict[str, Any] = {"id": index}
        target = names[edge.target] if edge.target else f"tip-{index}"
        if not edge.target:
            lines.append(format_node(target, size))
            edge_attributes["headport"] = "w" if direction == "LR" else "n"
        elif edge.label:
            edge_attributes["label"] = _make_placeholder_label(size)
        lines.append(f'"{names[edge.source]}" -> "{target}" [{format_attributes(edge_attributes)}]')
    return "digraph {" + "\n".join(lines) + "}"


def _make_placeholder_label(size: complex) -> str:
    return f'<<table border="0"><tr><td width="{min(size.real, 9999):.0f}" height="{size.imag:.0f}"></td></tr></table>>'


def _parse_point(text: str) -> complex:
    x, y = map(float, text.split(","))
    return complex(x, -y)
