"""Narrower versions of a graph, for a layout that exceeds `Theme.max_width`."""

from collections.abc import Iterable, Iterator, Mapping
from copy import replace

from hexq_viz.layout.graph_spec import Edge, GraphSpec
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas
from hexq_viz.scene.fonts import wrap_text

EDGE_LABELS_NOTE = "The labels between states are omitted at this width."
_MAX_LABEL_WIDTH, _MAX_DEFINITIONS = 96, 24


def iter_compact_graphs(graph_spec: GraphSpec, has_cells: bool) -> Iterator[tuple[GraphSpec, list[str]]]:
    """Yield versions with ever less text, each with the notes that list its omissions.

    Node labels are omitted only if `has_cells`, because a node's position then identifies it.
    """

    def wrap_label(label: str) -> str:
        font = graph_spec.theme.font
        return "\n".join(wrap_text(line, font, SMALL_FONT_SIZE, _MAX_LABEL_WIDTH) for line in label.split("\n"))

    def compact_edge(edge: Edge) -> Edge:
        label = edge.label if edge.compact_label is None else edge.compact_label
        stroke = replace(edge.stroke, width=0.8 * edge.stroke.width, arrow_size=0.7 * edge.stroke.arrow_size)
        return replace(edge, label=wrap_label(label), stroke=stroke)

    nodes = [replace(node, label=wrap_label(node.label)) for node in graph_spec.nodes]
    edges = [compact_edge(edge) for edge in graph_spec.edges]
    graph_spec = replace(graph_spec, nodes=nodes, edges=edges, font_size=SMALL_FONT_SIZE, is_compact=True)
    yield graph_spec, []

    notes: list[str] = []
    if any(edge.tag.classes == "edge loop" for edge in edges):
        edges = [edge for edge in edges if edge.tag.classes != "edge loop"]
        notes, graph_spec = ["Self-loops are omitted at this width."], replace(graph_spec, edges=edges)
        yield graph_spec, notes
    if any(edge.target and edge.label for edge in edges):
        edges = [replace(edge, label="") if edge.target else edge for edge in edges]
        notes = [*notes, EDGE_LABELS_NOTE]
        graph_spec = replace(graph_spec, edges=edges)
        yield graph_spec, notes
    if not has_cells:
        return
    if any(node.compact_label for node in nodes):
        nodes = [replace(node, label=node.compact_label) for node in nodes]
        yield replace(graph_spec, nodes=nodes), [*notes, "State names are omitted at this width."]
    nodes = [replace(node, label="", inset=None) for node in nodes]
    yield replace(graph_spec, nodes=nodes), [*notes, "State labels are omitted at this width."]


def collect_label_words(canvases: Iterable[Canvas]) -> set[str]:
    """Return the words in the edge labels of `canvases`."""
    labels = (shape.label for canvas in canvases for shape in canvas.shapes if shape.tag.classes == "label")
    return {word.strip(",:") for label in labels for word in label.split()}


def define_abbreviations(abbreviations: Mapping[str, str], canvases: Iterable[Canvas]) -> list[str]:
    """Return a note that defines the `abbreviations` in the edge labels of `canvases`, or no note if there are none."""
    keys = sorted(collect_label_words(canvases).intersection(abbreviations), key=lambda key: (len(key), key))
    parts = [f"{key}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{abbreviations[key]}" for key in keys[:_MAX_DEFINITIONS]]
    parts += ["further numbers follow the order of the exits of the level below"] * (len(keys) > len(parts))
    return ["; ".join(parts) + "."] if parts else []
