"""A small drawing of a region, for use as the inset of a node."""

from cmath import rect, tau

from hexq_graph.hierarchy.region import Region
from hexq_viz.components.level_graph import LevelGraphBuilder, list_graph_transitions
from hexq_viz.scene.canvas import Canvas, Stroke
from hexq_viz.scene.geometry import Box, normalize_vector
from hexq_viz.theme import Theme


def make_region_thumbnail(region: Region, theme: Theme) -> Canvas:
    """Draw the states of `region` on their grid, or else on a circle. States with an exit are squares."""
    level, canvas = region.level, Canvas(theme)
    cells = LevelGraphBuilder(level, theme, region.states).cells
    size = Box.from_points(cells.values()).size
    pitch = min(11, 90 / max(size.real, size.imag, 1))
    radius = min(34, 4 * len(region) + 4) * (len(region) > 1)
    points = {
        state: cells[state] * pitch if cells else rect(radius, tau * (index / len(region) - 0.25))
        for index, state in enumerate(region)
    }
    dot_size = min(5, pitch / 2) * (1 + 1j)
    undirected_edges = {
        frozenset(transition[:2]): transition[:2]
        for transition in list_graph_transitions(level.graph)
        if transition.source in points
    }
    for source, target in undirected_edges.values():
        if source != target:
            offset = normalize_vector(points[target] - points[source]) * dot_size.real / 2
            canvas.add_line([points[source] + offset, points[target] - offset], Stroke(theme.muted, 0.5))
    exit_states = {pair.source for pair in region.exits}
    for state, point in points.items():
        if state in exit_states:
            canvas.add_shape("box", point, dot_size * 1.25, fill=theme.exit)
        else:
            canvas.add_shape(
                "ellipse", point, dot_size, fill=theme.blend_with_background(theme.get_level_colour(level.number), 0.6)
            )
    return canvas
