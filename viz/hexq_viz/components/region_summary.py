"""The fallback for a level that exceeds the layout limits: one node per region."""

from collections import Counter
from collections.abc import Sequence
from math import inf

from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import Region
from hexq_graph.utils.formatting import format_count, format_truncated_list
from hexq_viz.components.line_styles import get_cut_stroke, get_exit_stroke
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram, GraphSource
from hexq_viz.layout.graph_spec import Edge, GraphSpec, LayoutLimitError, Node
from hexq_viz.layout.select import compute_layout
from hexq_viz.scene.canvas import Canvas, Stroke, Tag, wrap_rows
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme

_MAX_REGIONS, _MAX_BOUNDED_REGIONS, _MAX_CUT_EDGES, _MAX_SCANNED_EXITS = 10, 5, 40, 2_000


def draw_region_summary(
    level: Level, regions: Sequence[Region], theme: Theme, title: str, subtitle: str, graph: GraphSource = None
) -> Diagram:
    """Draw the first few of `regions`, the cuts between them, and their other exits."""
    max_regions = _MAX_REGIONS if theme.max_width == inf else _MAX_BOUNDED_REGIONS
    graph_spec = GraphSpec(theme, font_size=10)
    node_ids = {region: f"region-{region.index}" for region in regions[:max_regions]}
    cut_counts: Counter[tuple[str, str]] = Counter()
    for region, node_id in node_ids.items():
        colour, exits = theme.get_region_colour(region.index), region.exits
        sizes = [
            format_count(len(region), "state"),
            format_count(len(region.entries), "entry"),
            format_count(len(exits), "exit"),
        ]
        label = "\n".join([f"region {region.index}", *sizes])
        graph_spec.nodes.append(
            Node(Tag(node_id, "region"), label, theme.blend_with_background(colour, 0.22), Stroke(colour, 1.1))
        )
        other_exits = []
        for pair in exits:
            is_cut = len(node_ids) > 1 and len(exits) * len(node_ids) <= _MAX_SCANNED_EXITS and pair.is_cut
            target_regions = dict.fromkeys(map(level.region_of, pair.targets)) if is_cut else {}
            ends = [(node_id, node_ids[other]) for other in target_regions if other in node_ids and other != region]
            cut_counts.update(ends)
            if not ends:
                other_exits.append(pair)
        if other_exits:
            labels = [format_pair(pair) for pair in other_exits[:4]] + [""] * (len(other_exits) - 4)
            tag = Tag(f"exit-{other_exits[0].index}", "exit")
            graph_spec.edges.append(Edge(node_id, "", format_truncated_list(labels, 4), get_exit_stroke(theme), tag))
    legend = [make_shape_entry(theme, "rounded", graph_spec.nodes[0].fill, graph_spec.nodes[0].stroke, "region")]
    legend += [make_line_entry(theme, get_exit_stroke(theme), "exits")] * bool(graph_spec.edges)
    legend += [make_line_entry(theme, get_cut_stroke(theme), "cuts")] * bool(cut_counts)
    for (source, target), pair_count in cut_counts.most_common(_MAX_CUT_EDGES):
        graph_spec.edges.append(
            Edge(
                source,
                target,
                format_count(pair_count, "pair"),
                get_cut_stroke(theme),
                Tag(f"{source}-{target}", "cut"),
            )
        )
    note = "Summarised by region: the graph is too large to draw each state."
    if len(regions) > len(node_ids):
        note += f" These are the first {len(node_ids)} of {len(regions):,} regions."
    if len(cut_counts) > _MAX_CUT_EDGES:
        note += f" {format_count(len(cut_counts) - _MAX_CUT_EDGES, 'arrow')} between them are omitted."
    try:
        canvas, notes = compute_layout(graph_spec)
    except LayoutLimitError:
        canvas, notes, legend = _draw_nodes_in_rows(graph_spec), ["Arrows are omitted at this width."], legend[:1]
    return build_diagram(canvas, title, subtitle, legend, [note, *notes], graph)


def _draw_nodes_in_rows(graph_spec: GraphSpec) -> Canvas:
    canvases, node_shape = [Canvas(graph_spec.theme) for _ in graph_spec.nodes], graph_spec.compute_node_shape()
    for canvas, node in zip(canvases, graph_spec.nodes):
        graph_spec.draw_node(canvas, node, 0, node_shape)
    return wrap_rows(canvases, graph_spec.theme.max_width, 8 + 8j)
