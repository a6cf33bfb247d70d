"""The boxes around groups of nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from copy import replace
from dataclasses import dataclass

from hexq_viz.layout.graph_spec import Group
from hexq_viz.scene.canvas import Canvas, Tag
from hexq_viz.scene.geometry import Box


def iter_cell_runs(cells: Collection[complex], step: complex = 1) -> Iterator[tuple[complex, complex]]:
    """Yield the first and last cell of each maximal run of `cells` that are `step` apart.

    >>> list(iter_cell_runs([0, 1, 2, 4]))
    [(0, 2), (4, 4)]
    """
    members = set(cells)
    for first in cells:
        if first - step not in members:
            last = first
            while last + step in members:
                last += step
            yield first, last


def merge_cells(points: Collection[complex]) -> Iterator[Box]:
    """Cover `points` with disjoint rectangles, in cell units, by stacking equal horizontal runs."""
    starts = defaultdict(list)
    for first, last in iter_cell_runs(points):
        starts[last - first].append(first)
    for width, run_starts in starts.items():
        for top, bottom in iter_cell_runs(run_starts, 1j):
            yield Box.from_points([top, bottom + width]).add_margin(0.5)


@dataclass(frozen=True)
class NodeGeometry:
    """The positions of a graph's nodes, from which the box of any group follows.

    Attributes
    ----------
    cells
        The position of each node, in units of `pitch`.
    pitch
        The distance between columns + the distance between rows * 1j.
    node_size
        The size of every node.
    group_margin
        The default distance between a group's nodes and its outline.
    """

    cells: Mapping[str, complex]
    pitch: complex
    node_size: complex
    group_margin: float

    def get_point(self, cell: complex) -> complex:
        return complex(cell.real * self.pitch.real, cell.imag * self.pitch.imag)

    def draw_group(self, canvas: Canvas, group: Group, margin: float = 0, content_box: Box | None = None) -> list[Box]:
        """Draw `group` as one box if that contains no other node, or else as a union of boxes. Return the boxes.

        The single box encloses `content_box` instead of the nodes, if it is given.
        """
        cells, margin = [self.cells[member] for member in group.members], margin or self.group_margin
        members, bounds = set(cells), Box.from_points(cells)

        def make_box(first: complex, last: complex) -> Box:
            first, last = self.get_point(first), self.get_point(last)
            return Box.from_centre((first + last) / 2, last - first + self.node_size).add_margin(margin)

        box = make_box(bounds.top_left, bounds.top_left + bounds.size)
        other_boxes = (
            Box.from_centre(self.get_point(cell), self.node_size) for cell in self.cells.values() if cell not in members
        )
        if len(cells) == 1 or not any(map(box.has_overlap, other_boxes)):
            box = content_box.add_margin(margin) if content_box else box
            canvas.add_panel(box, group.fill, group.stroke, tag=group.tag)
            return [box]
        boxes = [make_box(*run) for run in iter_cell_runs(cells)]
        upper_cells = [cell for cell in cells if cell + 1j in members]
        boxes += [make_box(first, last + 1j) for first, last in iter_cell_runs(upper_cells)]
        part_tag, outline = Tag(classes=group.tag.classes), replace(group.stroke, width=2 * group.stroke.width)
        for part_box in boxes:  # the fills then cover the inner half of every outline
            canvas.add_panel(part_box, None, outline, tag=part_tag)
        for part_box in boxes:
            canvas.add_panel(part_box, group.fill, tag=group.tag if part_box is boxes[0] else part_tag)
        return boxes
