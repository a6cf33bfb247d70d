"""Why two states are in one region or in two: the paths between them, and the exits that separate them."""

from copy import replace
from itertools import pairwise

from hexq_graph.explain.regions import RegionExplanation
from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.explanation_panel import ExplanationPanel
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.components.level_graph import LevelGraphBuilder, list_graph_transitions, list_pair_transitions
from hexq_viz.components.line_styles import get_cut_stroke, get_transition_stroke
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.layout.select import compute_layout
from hexq_viz.scene.canvas import DEFAULT_FONT_SIZE, SMALL_FONT_SIZE, Canvas, Stroke, make_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

MAX_STATES = 150


def build_region_panel(explanation: RegionExplanation, theme: Theme) -> ExplanationPanel:
    """Build a panel of the whole level, or of the two states alone if the level exceeds the layout limits."""
    try:
        return _build_level_panel(explanation, theme)
    except LayoutLimitError:
        return ExplanationPanel(
            _draw_outline(explanation, theme), explanation.details, (), ["The other states are too many to show."]
        )


def _get_path_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.foreground, 2.2, head="normal", arrow_size=0.65)


def _build_level_panel(explanation: RegionExplanation, theme: Theme) -> ExplanationPanel:
    level = explanation.level
    if len(level.states) > MAX_STATES:
        raise LayoutLimitError
    builder, endpoints = LevelGraphBuilder(level, theme), (explanation.a, explanation.b)
    builder.add_states()
    fill, stroke = theme.foreground, Stroke(theme.foreground, 1.7)
    endpoint_ids = {builder.node_ids[state] for state in endpoints}
    nodes = builder.graph_spec.nodes
    nodes[:] = [replace(node, fill=fill, stroke=stroke) if node.tag.id in endpoint_ids else node for node in nodes]
    builder.legend_entries["asked"] = make_shape_entry(theme, "ellipse", fill, stroke, "the two states")

    path_edges = {*pairwise(explanation.forward_path), *pairwise(explanation.return_path)}
    transitions = list_graph_transitions(level.graph)
    on_path = [edge for edge in transitions if edge[:2] in path_edges]
    off_path = [edge for edge in transitions if edge[:2] not in path_edges]
    builder.add_transitions(off_path, get_transition_stroke(theme), "other transition", loops=False)
    builder.add_transitions(on_path, _get_path_stroke(theme), "path between them", "way")
    cuts = [pair for pair in level.exits if pair.is_cut]
    builder.add_transitions(list_pair_transitions(cuts), get_cut_stroke(theme), "cut", "cut", loops=False)
    builder.add_exits(pair for pair in (explanation.pairs or level.exits) if not pair.is_cut)
    for region in level.regions:
        builder.add_region_box(region, min_scc_count=2)
    canvas, notes = compute_layout(builder.graph_spec)
    return ExplanationPanel(canvas, explanation.details, builder.build_legend(canvas), notes)


def _draw_outline(explanation: RegionExplanation, theme: Theme) -> Canvas:
    """Draw only the two states in their regions, with the path length in each direction."""
    level, canvas = explanation.level, Canvas(theme)
    states, boxes = (explanation.a, explanation.b), list[Box]()
    half_gap = min(90, theme.max_width / 6)
    for side, state in zip((-1, 1), states):
        name = wrap_to_width(theme, format_level_state(level, state), DEFAULT_FONT_SIZE, theme.max_width / 3 - 46)
        size = canvas.measure_text(name) + 24 + 22j
        boxes.append(canvas.add_shape("rounded", side * (half_gap + size.real / 2), size, name, fill=theme.foreground))
    bounds = Box.from_points(corner for box in boxes for corner in (box.top_left, box.top_left + box.size))
    for state, box in zip(states, [bounds] if explanation.is_same_region else boxes):
        region, frame = level.region_of(state), box.add_margin(22)
        colour = theme.get_region_colour(region.index)
        canvas.add_panel(frame, theme.blend_with_background(colour, 0.22), Stroke(colour, 1.1))
        label = f"region {region.index}: {format_count(len(region), 'state')}"
        caption = make_text(
            theme, wrap_to_width(theme, label, SMALL_FONT_SIZE, frame.size.real - 2), SMALL_FONT_SIZE, theme.muted
        )
        canvas.add_canvas(caption, frame.top_left + 2 - (4.6 + caption.box.size.imag) * 1j)
    for side, path in ((-1, explanation.forward_path), (1, explanation.return_path)):
        stroke = _get_path_stroke(theme) if explanation.is_same_region else get_cut_stroke(theme)
        if path:
            canvas.add_line([side * (half_gap - 2 + 7j), side * (2 - half_gap + 7j)], stroke)
            canvas.add_text(side * 18j, format_count(len(path) - 1, "step"), SMALL_FONT_SIZE)
    return canvas
