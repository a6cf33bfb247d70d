"""The subgoals of several methods: one panel per method, and a table of counts and overlap."""

from collections import defaultdict
from copy import replace

import numpy as np

from hexq_graph.experiments.subgoals.comparison import SubgoalComparison
from hexq_graph.experiments.subgoals.state_graph import StateGraph
from hexq_graph.utils.arrays import FloatArray, IntArray
from hexq_graph.utils.formatting import format_count, format_state, format_truncated_list
from hexq_viz.backends.graphviz import render_dot
from hexq_viz.components.environment.grid import GridRenderer
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.embedding import embed_in_grid
from hexq_viz.layout.graph_spec import Edge, GraphSpec, Node
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text, stack_vertically
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.scene.table import make_table
from hexq_viz.theme import Theme

_HEADINGS = {
    "hexq": ("HEXQ exits", "regions"),
    "betweenness": ("Betweenness peaks", "betweenness"),
    "louvain": ("Louvain boundaries", "communities"),
    "eigenoptions": ("Eigenoptions", "first eigenvector"),
}
"""Per method, the heading of its panel and what the panel's shading shows."""
_MIN_PANEL_WIDTH, _MAX_PANEL_WIDTH, _PANEL_GAP = 112, 200, 12
_MIN_MARKER_SIZE, _MAX_MARKER_SIZE = 4, 15
_MAX_NEATO_NODES, _MAX_DRAWN_EDGES = 1_000, 5_000


def draw_subgoal_panels(comparison: SubgoalComparison, theme: Theme) -> Diagram:
    """Draw each method's subgoals on the map, or else on one layout of the state graph."""
    graph, method_count = comparison.graph, len(comparison.results)
    widths = {count: (theme.max_width + _PANEL_GAP) / count - _PANEL_GAP - 0.01 for count in (method_count, 2, 1)}
    column_count = next((count for count, width in widths.items() if width >= _MIN_PANEL_WIDTH), 1)
    width = min(max(widths[column_count], _MIN_PANEL_WIDTH), _MAX_PANEL_WIDTH)
    has_map = all(graph.mdp.hints.get_cell(state) is not None for state in graph.states)
    background = _MapBackground(graph, theme, width) if has_map else _GraphBackground(graph, theme, width)

    panels = [_draw_panel(comparison, method, background, theme, width) for method in comparison.results]
    body, row_height = Canvas(theme), max(panel.box.size.imag for panel in panels) + _PANEL_GAP
    for index, (method, panel) in enumerate(zip(comparison.results, panels)):
        row, column = divmod(index, column_count)
        body.add_canvas(panel, complex(column * (width + _PANEL_GAP), row * row_height), f"{method}-")

    option_text = format_count(comparison.option_count, "option")
    descriptions = {True: f"subgoal of the method's first {option_text}", False: "other subgoal"}
    legend = [
        make_shape_entry(theme, "ellipse", *_get_marker_style(theme, is_used, _MAX_MARKER_SIZE), description)
        for is_used, description in descriptions.items()
    ]
    note = "Each cell merges several states, and a filled marker takes precedence."
    note += " A number counts the cell's subgoals." * _has_counts(background)
    notes = [note] if background.shares_positions else []
    if not has_map and graph.undirected.number_of_edges() > _MAX_DRAWN_EDGES:
        notes.append("The edges are too many to draw.")
    subtitle = f"Each method receives the same graph of {format_count(len(graph.states), 'state')}."
    return build_diagram(body, f"Subgoals of {graph.mdp.name}", subtitle, legend, notes)


def draw_subgoal_table(comparison: SubgoalComparison, theme: Theme) -> Diagram:
    """Draw the table of counts and overlap."""
    header, rows, caption = comparison.format_table()
    title = f"Subgoals of {comparison.graph.mdp.name}: counts and overlap"
    return build_diagram(make_table(theme, header, rows), title, notes=[caption.replace("\n", " ")])


class _MapBackground:
    """The map of `Hints.cells`. `positions` has the centre of each node's cell, and `spacing` is the cell size."""

    def __init__(self, graph: StateGraph, theme: Theme, width: float) -> None:
        self.renderer = GridRenderer(graph.mdp, replace(theme, max_width=width, max_height=2 * width))
        self.renderer.shows_cell_numbers = False
        self.positions = [self.renderer.get_position(state) for state in graph.states]
        self.spacing = self.renderer.cell_size
        self.shares_positions = len(set(self.positions)) < len(self.positions)

    def draw_nodes(self, canvas: Canvas, fills: list[str]) -> None:
        self.renderer.draw_background(canvas)
        for position, fill in () if self.shares_positions else zip(self.positions, fills):
            canvas.add_panel(Box.from_centre(position, self.spacing * (1 + 1j)), fill, rounded=False)


class _GraphBackground:
    """A layout of the state graph. `spacing` is the median length of an edge."""

    shares_positions = False

    def __init__(self, graph: StateGraph, theme: Theme, width: float) -> None:
        self.theme, self.edges = theme, list(graph.undirected.edges)
        points = _compute_layout(graph, theme)
        extent = Box.from_points(points.values()).size
        scale = (width - _MAX_MARKER_SIZE) / (max(extent.real, extent.imag) or 1)
        self.positions = [scale * points[str(node)] for node in graph.undirected]
        lengths = [abs(self.positions[source] - self.positions[target]) for source, target in self.edges]
        self.spacing = float(np.median(lengths or [width]))

    def draw_nodes(self, canvas: Canvas, fills: list[str]) -> None:
        stroke = Stroke(self.theme.blend_with_background(self.theme.muted, 0.6), min(0.6, self.spacing / 12))
        canvas.add_panel(Box.from_points(self.positions).add_margin(_MAX_MARKER_SIZE / 2), None, rounded=False)
        for source, target in self.edges if len(self.edges) <= _MAX_DRAWN_EDGES else ():
            canvas.add_line([self.positions[source], self.positions[target]], stroke)
        size = min(max(0.55 * self.spacing, 1.5), 10) * (1 + 1j)
        for position, fill in zip(self.positions, fills):
            canvas.add_shape("ellipse", position, size, fill=fill, stroke=replace(stroke, width=stroke.width / 2))


type _Background = _MapBackground | _GraphBackground


def _compute_layout(graph: StateGraph, theme: Theme) -> dict[str, complex]:
    """Return a position for each node number as text. neato takes quadratic time, so a large graph is put on a grid."""
    nodes, edges = list(map(str, graph.undirected)), [(str(tail), str(head)) for tail, head in graph.undirected.edges]
    if len(nodes) > _MAX_NEATO_NODES:
        stroke = Stroke(theme.muted)
        node_specs = [Node(Tag(node), "", theme.background, stroke) for node in nodes]
        return embed_in_grid(GraphSpec(theme, node_specs, [Edge(*edge, "", stroke, Tag()) for edge in edges]))
    statements = "; ".join([*nodes, *map(" -- ".join, edges)])
    source = f"graph {{pack=true; splines=none; node [shape=point]; {statements}}}"
    records = (line.split() for line in render_dot(source, "plain", "neato").decode().splitlines())
    return {row[1]: complex(float(row[2]), -float(row[3])) for row in records if row[0] == "node"}


def _draw_panel(
    comparison: SubgoalComparison, method: str, background: _Background, theme: Theme, width: float
) -> Canvas:
    result, canvas = comparison.results[method], Canvas(theme)
    background.draw_nodes(canvas, _compute_fills(result.node_values, theme))
    _draw_markers(canvas, comparison, method, background)
    heading, shading = _HEADINGS[method]
    caption = format_count(len(result.subgoal_nodes), "subgoal")
    caption += "" if background.shares_positions else f"\nshaded: {shading}"
    parts = [
        make_text(theme, heading, 9.5 if width < _MAX_PANEL_WIDTH else 12, bold=True),
        canvas,
        make_text(theme, wrap_to_width(theme, caption, SMALL_FONT_SIZE, width), SMALL_FONT_SIZE, theme.muted),
    ]
    return stack_vertically(parts, 5)


def _draw_markers(canvas: Canvas, comparison: SubgoalComparison, method: str, background: _Background) -> None:
    """Draw one marker at each position that has a subgoal."""
    nodes_by_position: defaultdict[complex, list[int]] = defaultdict(list)
    for node in comparison.results[method].subgoal_nodes:
        nodes_by_position[background.positions[node]].append(node)
    used_nodes = {node for option in comparison.get_options(method) for node in option.subgoal_nodes}
    size = min(max(0.74 * background.spacing, _MIN_MARKER_SIZE), _MAX_MARKER_SIZE)
    # A marker hides the label of a marked cell, whose colour remains.
    canvas.shapes = [shape for shape in canvas.shapes if shape.kind != "text" or shape.centre not in nodes_by_position]
    for position, nodes in nodes_by_position.items():
        is_used = not used_nodes.isdisjoint(nodes)
        fill, stroke = _get_marker_style(canvas.theme, is_used, size)
        tooltip = format_truncated_list([format_state(comparison.graph.states[node]) for node in nodes], 5)
        tag = Tag(f"subgoal-{nodes[0]}", "subgoal" + " used" * is_used, tooltip)
        label = str(len(nodes)) * _has_counts(background)
        marker_size = complex(max(size, canvas.measure_text(label, SMALL_FONT_SIZE).real + 6) if label else size, size)
        canvas.add_shape(
            "ellipse", position, marker_size, label, fill=fill, stroke=stroke, font_size=SMALL_FONT_SIZE, tag=tag
        )


def _has_counts(background: _Background) -> bool:
    """Return whether markers may stand for several subgoals, and are large enough to show their number."""
    return background.shares_positions and background.spacing >= _MAX_MARKER_SIZE + 5


def _get_marker_style(theme: Theme, is_used: bool, size: float) -> tuple[str, Stroke]:
    """Return the fill and the outline of a marker."""
    if is_used:
        return theme.exit, Stroke(theme.background, min(0.7, size / 10))
    return theme.background, Stroke(theme.exit, min(1.1, size / 7))


def _compute_fills(values: IntArray | FloatArray, theme: Theme) -> list[str]:
    """Return a colour per node: by category for integer labels, and from the theme's ramp for float scores."""
    if values.dtype.kind == "i":
        colour_count, strengths = len(theme.regions), (0.4, 0.15, 0.65, 0.28, 0.52)
        return [
            theme.blend_with_background(theme.get_region_colour(label), strengths[label // colour_count % 5])
            for label in values.tolist()
        ]
    fractions = (values - values.min()) / (np.ptp(values) or 1)
    return [theme.get_value_colour(0.7 * fraction) for fraction in fractions.tolist()]
