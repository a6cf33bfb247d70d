"""The description of a graph before layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag
from hexq_viz.scene.geometry import Box, compute_boundary_distance
from hexq_viz.theme import Theme


class LayoutLimitError(Exception):
    """The graph exceeds the layout limits. The view should draw a summary instead."""


class Node(Struct, frozen=True):
    """A node. `badge` is text beside it, and `inset` is a drawing inside it, below the label.

    `cell` is its optional grid position, as column + row * 1j. `compact_label` replaces `label` if that does not fit.
    """

    tag: Tag
    label: str
    fill: str
    stroke: Stroke
    cell: complex | None = None
    badge: str = ""
    inset: Canvas | None = None
    compact_label: str = ""


class Edge(Struct, frozen=True):
    """An arrow between the nodes with the ids `source` and `target`.

    If `target` is empty, the arrow points out of the graph, along `direction` if that is nonzero. A self-loop in a
    grid layout shows `short_label` in place of `label`. `compact_label`, unless it is None, replaces `label` in a
    compact layout. A nonzero `spoke_length` is the length of an outward arrow in a grid layout, as a fraction of the
    distance to the boundary of its node's cell.
    """

    source: str
    target: str
    label: str
    stroke: Stroke
    tag: Tag
    direction: complex = 0
    short_label: str = ""
    compact_label: str | None = None
    spoke_length: float = 0


class Group(Struct, frozen=True):
    """A box around the nodes with the ids `members`. `inner` holds nested groups."""

    members: Sequence[str]
    label: str
    fill: str
    stroke: Stroke
    tag: Tag
    inner: Sequence[Group] = ()


@dataclass
class GraphSpec:
    """Nodes, edges and groups.

    Attributes
    ----------
    walls
        The midpoints between cells that a wall separates, in a grid layout.
    abbreviations
        The full text of each abbreviation in the edges' compact labels.
    is_compact
        Whether nodes, margins and outward edges have their minimum size.
    has_tight_groups
        Whether the box of every group, nested or not, depends only on the positions of its nodes.
    """

    theme: Theme
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    walls: list[complex] = field(default_factory=list)
    font_size: float = 11
    abbreviations: dict[str, str] = field(default_factory=dict)
    is_compact: bool = False
    has_tight_groups: bool = False

    def compute_node_shape(self) -> NodeShape:
        """Return the common shape of all nodes: a circle, or a rounded box if a label or an inset requires it."""
        canvas = Canvas(self.theme)
        max_text_size = Box.from_points(canvas.measure_text(node.label, self.font_size) for node in self.nodes)
        if inset_sizes := [node.inset.box.size for node in self.nodes if node.inset]:
            inset = Box.from_points(inset_sizes)
            return NodeShape(
                "rounded", complex(max(max_text_size.right, inset.right) + 18, max_text_size.bottom + inset.bottom + 18)
            )
        if self.is_compact:
            width, height = max_text_size.right, max_text_size.bottom
            if width > 14 or height > 14:
                return NodeShape("rounded", complex(width + 6, height + 4))
            return NodeShape("ellipse", (1 + 1j) * (18 if width else 9))
        if max_text_size.right > 30:
            return NodeShape("rounded", complex(max_text_size.right + 18, max(28, max_text_size.bottom + 10)))
        return NodeShape(
            "ellipse", (1 + 1j) * max(28, abs(complex(max_text_size.right, 0.8 * max_text_size.bottom)) + 8)
        )

    def draw_node(self, canvas: Canvas, node: Node, centre: complex, node_shape: NodeShape) -> None:
        label, fill = ("", None) if node.inset else (node.label, node.fill)
        box = canvas.add_shape(
            node_shape.kind,
            centre,
            node_shape.size,
            label,
            fill=fill,
            stroke=node.stroke,
            font_size=self.font_size,
            tag=node.tag,
        )
        if node.inset:
            canvas.add_panel(box, node.fill)  # a node's own fill would hide the inset's lines
            height = canvas.measure_text(node.label, self.font_size).imag
            canvas.add_text(complex(centre.real, box.top + 5 + height / 2), node.label, self.font_size)
            canvas.add_canvas(node.inset, centre + height * 0.5j - node.inset.box.size / 2)

    def draw_edge_label(self, canvas: Canvas, edge: Edge, centre: complex, opaque: bool = False) -> None:
        """Draw the label of `edge`. If `opaque`, its background hides the lines behind it."""
        tag = Tag(f"{edge.tag.id}-label", "label")
        canvas.add_text(
            centre,
            edge.label,
            SMALL_FONT_SIZE,
            edge.stroke.colour,
            fill=self.theme.background if opaque else None,
            tag=tag,
        )


class NodeShape(Struct, frozen=True):
    """The shape and size of the nodes of a graph."""

    kind: str
    size: complex

    def get_boundary_offset(self, direction: complex) -> complex:
        """Return the vector from a node's centre to 1 point outside its boundary, along the unit vector `direction`."""
        return direction * (
            1 + (self.size.real / 2 if self.kind == "ellipse" else compute_boundary_distance(self.size, direction))
        )
