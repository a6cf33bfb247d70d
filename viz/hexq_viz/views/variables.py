"""Draws the flat state graph once for each variable, coloured by that variable's value."""

from dataclasses import dataclass
from itertools import batched
from math import inf

import numpy as np

from hexq_graph.decomposition.ordering import compute_change_rates, sort_by_change_rate
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.arrays import IntArray
from hexq_graph.utils.formatting import format_count, format_list, format_state, format_value
from hexq_viz.components.labels import format_state_count, format_state_label
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.nested import Points, compute_nested_positions
from hexq_viz.scene.canvas import (
    SMALL_FONT_SIZE,
    Canvas,
    Stroke,
    Tag,
    make_text,
    stack_horizontally,
    stack_vertically,
    wrap_rows,
)
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme

MAX_STATES, MAX_EDGES, MAX_PANELS = 1_000, 4_000, 4
_PANEL_WIDTH, _MAX_LABELLED_WIDTH, _ROW_WIDTH, _MAX_SPACING = 440, 640, 1_100, 44
_GAP, _MAX_LEGEND_VALUES = 32, 12
_MAX_ROUTED_STATES, _MAX_ROUTED_EDGES, _NODE_CLEARANCE = 200, 600, 0.42


@dataclass(frozen=True, eq=False)
class _FlatGraph:
    """The drawn part of a model's state graph."""

    mdp: MDP
    order: list[str]  # the variables, bottom level first
    codes: IntArray  # per state, a code for each variable of `order`
    edges: IntArray
    points: Points
    curves: Points  # per edge, its four Bézier control points
    names: list[str]  # per state, its original name, or ""
    tooltips: list[str]


def draw_variables(mdp: MDP, theme: Theme, *, variable: str | None = None) -> Diagram:
    """Draw the state graph coloured by `variable`; by default, one panel for each of the top four variables."""
    if variable is not None:
        mdp.space.get_column(variable)
    graph, notes = _build_flat_graph(mdp)
    shown = graph.order[::-1][:MAX_PANELS] if variable is None else [variable]
    if variable is None and (omitted := graph.order[:-MAX_PANELS]):
        notes.append(f"Not shown: {format_list(omitted)}. The option `variable` selects one.")
    panels = [_draw_panel(graph, theme, name) for name in shown]
    legend = [
        make_line_entry(theme, _get_edge_stroke(theme, False), "transition"),
        make_line_entry(theme, _get_edge_stroke(theme, True), "transition between two blocks of the panel's variable"),
    ]
    subtitle = f"{format_state_count(mdp)}."
    if mapping := mdp.hints.state_mapping:
        subtitle += f" The original variables: {format_list(mapping.original_space.names)}."
    row_width, panel_width = min(theme.max_width, _ROW_WIDTH), max(panel.box.size.real for panel in panels)
    rows = batched(panels, 2 if 2 * panel_width + _GAP <= row_width else 1, strict=False)
    body = stack_vertically([stack_horizontally(row, _GAP, align=0) for row in rows], _GAP)
    return build_diagram(body, f"The variables of {mdp.name}", subtitle, legend, notes)


def _build_flat_graph(mdp: MDP) -> tuple[_FlatGraph, list[str]]:
    """Collect up to `MAX_STATES` states by breadth-first search, and lay them out."""
    index_by_codes: dict[tuple[int, ...], int] = {}
    probabilities: dict[tuple[int, int], float] = {}
    for seed in mdp.states:
        if len(index_by_codes) == MAX_STATES:
            break
        queue = [] if (key := tuple(mdp.space.encode_state(seed))) in index_by_codes else [(seed, len(index_by_codes))]
        index_by_codes.setdefault(key, len(index_by_codes))
        for state, source in queue:
            for outcome in (item for action in mdp.actions for item in mdp.outcomes(state, action) if not item.done):
                key = tuple(mdp.space.encode_state(next_state := {**state, **outcome.changes}))
                if key not in index_by_codes and len(index_by_codes) < MAX_STATES:
                    queue.append((next_state, index_by_codes.setdefault(key, len(index_by_codes))))
                if (target := index_by_codes.get(key, source)) != source:
                    edge = min(source, target), max(source, target)
                    probabilities[edge] = max(probabilities.get(edge, 0), outcome.probability)

    notes = [f"Only {MAX_STATES:,} states are drawn."] * (mdp.states.count > MAX_STATES)
    notes += [f"Only the {MAX_EDGES:,} most probable transitions are drawn."] * (len(probabilities) > MAX_EDGES)
    edges = np.array(sorted(probabilities, key=lambda edge: -probabilities[edge])[:MAX_EDGES], dtype=int).reshape(-1, 2)
    order, states = sort_by_change_rate(compute_change_rates(mdp)), list(map(mdp.space.decode_state, index_by_codes))
    codes = np.array(list(index_by_codes))[:, [mdp.space.get_column(name) for name in order]]
    cells = [cell for state in states if (cell := mdp.hints.get_cell(state))]
    if len(set(cells)) == len(states):
        points = np.array([complex(column, row) for row, column in cells])
    else:
        points = compute_nested_positions(codes, edges)
    if mapping := mdp.hints.state_mapping:
        names = [", ".join(map(format_value, mapping.decode_state(state).values())) for state in states]
    else:
        names = [format_value(state[order[0]]) if len(order) == 1 else "" for state in states]
    tooltips = [format_state_label(mdp, state) for state in states]
    return _FlatGraph(mdp, order, codes, edges, points, _route_edges(points, edges), names, tooltips), notes


def _route_edges(points: Points, edges: IntArray) -> Points:
    """Return a cubic curve for each edge. In a small graph, it has the smallest bend that avoids the other nodes."""
    starts, steps = points[edges[:, :1]], points[edges[:, 1:]] - points[edges[:, :1]]
    curves = starts + steps * np.linspace(0, 1, 4)
    if len(points) > _MAX_ROUTED_STATES or len(edges) > _MAX_ROUTED_EDGES:
        return np.asarray(curves)
    bends = np.array([0, 0.7, -0.7, 1, -1, 1.4, -1.4])[:, None]
    for curve, ends, (step,) in zip(curves, edges, steps):
        # In the frame of the edge, the curve is x + 3 t (1 - t) * bend * 1j, where t = x / its length.
        others = (np.delete(points, ends) - curve[0]) * abs(step) / step
        others = others[(others.real > 0) & (others.real < abs(step))]
        t = others.real / abs(step)
        collision_counts = (abs(others.imag - 3 * t * (1 - t) * bends) < _NODE_CLEARANCE).sum(axis=1)
        curve[1:3] += bends[collision_counts.argmin()] * 1j * step / abs(step)
    return np.asarray(curves)


def _draw_panel(graph: _FlatGraph, theme: Theme, name: str) -> Canvas:
    """Draw the graph in the colours of the variable `name`. The nodes show the original names if these fit."""
    canvas, level, values = Canvas(theme), graph.order.index(name), graph.mdp.variables[name]
    extent = Box.from_points(graph.points.tolist()).add_margin(0.5).size
    text_size = max(canvas.measure_text(text, SMALL_FONT_SIZE).real for text in graph.names)
    spacing = min(_MAX_SPACING, min(_PANEL_WIDTH, theme.max_width) / extent.real, 2 * _PANEL_WIDTH / extent.imag)
    labelled_spacing = (text_size + 4) / 0.72
    is_labelled = any(graph.names) and labelled_spacing * extent.real <= min(_MAX_LABELLED_WIDTH, theme.max_width)
    spacing = max(spacing, labelled_spacing) if is_labelled else spacing
    points, column = (graph.points * spacing).tolist(), graph.codes[:, level]

    is_changed = graph.codes[graph.edges[:, 0]] != graph.codes[graph.edges[:, 1]]
    is_highlighted = is_changed[:, level] & ~is_changed[:, level + 1 :].any(axis=1)
    curves = (graph.curves * spacing).tolist()
    for curve, highlight in sorted(zip(curves, is_highlighted.tolist()), key=lambda item: item[1]):
        canvas.add_curve(curve, _get_edge_stroke(theme, highlight and level > 0, spacing))
    colours = _assign_colours(graph, theme, level)
    size, outline = (1 + 1j) * max(0.72 * spacing, 2), Stroke(theme.muted, min(0.6, spacing / 30))
    for point, code, label, tooltip in zip(points, column.tolist(), graph.names, graph.tooltips):
        canvas.add_shape(
            "ellipse",
            point,
            size,
            label * is_labelled,
            fill=colours[code],
            stroke=outline,
            font_size=SMALL_FONT_SIZE,
            tag=Tag(classes="state", tooltip=tooltip),
        )

    width = min(max(canvas.box.size.real, 200), theme.max_width)
    heading = wrap_text(f"{name}: {format_count(len(values), 'value')}", theme.font, 11, width, True)
    parts = [make_text(theme, heading, 11, bold=True), canvas]
    if theme.legends:
        listed = list(colours) if len(colours) <= _MAX_LEGEND_VALUES else [*colours][:: -(-len(colours) // 5)]
        entries = [
            make_shape_entry(theme, "ellipse", colours[code], outline, format_state({name: values[code]}))
            for code in listed
        ]
        if omitted_count := len(colours) - len(listed):
            entries.append(make_text(theme, f"and {omitted_count:,} more", SMALL_FONT_SIZE, theme.muted))
        parts.append(wrap_rows(entries, width, 12 + 4j))
    return stack_vertically(parts, 10)


def _assign_colours(graph: _FlatGraph, theme: Theme, level: int) -> dict[int, str]:
    """Give each code its own colour: from the palette, from its tints, or from the colour map if there are many."""
    codes, palette_size = np.unique(graph.codes[:, level]).tolist(), len(theme.regions)
    if len(codes) <= 2 * palette_size or (level > 0 and palette_size > 1):
        strengths = (0.8, 0.3, 1.0, 0.5)
        return {
            code: theme.blend_with_background(theme.get_region_colour(rank), strengths[rank // palette_size % 4])
            for rank, code in enumerate(codes)
        }
    return {code: theme.get_value_colour(rank / (len(codes) - 1)) for rank, code in enumerate(codes)}


def _get_edge_stroke(theme: Theme, is_highlighted: bool, spacing: float = inf) -> Stroke:
    if is_highlighted:
        return Stroke(theme.exit, min(2.0, max(0.6, spacing / 10)))
    return Stroke(theme.blend_with_background(theme.muted, 0.45), min(0.8, max(0.3, spacing / 20)))
