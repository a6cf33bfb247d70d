"""Sub-MDPs, with their policies as arrows and their values as colour."""

from collections.abc import Hashable, Sequence
from copy import replace
from itertools import accumulate
from math import ceil, inf, isclose, sqrt
from typing import NamedTuple

from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.utils.formatting import format_count, format_short_number
from hexq_viz.components.labels import format_level_title, format_sub_mdp_label
from hexq_viz.components.level_graph import (
    LevelGraphBuilder,
    drop_unused_action_entries,
    is_drawable,
    sort_legend_entries,
)
from hexq_viz.components.policy_arrows import add_policy_edges, add_policy_spokes, has_directional_actions
from hexq_viz.components.region_summary import draw_region_summary
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.compaction import EDGE_LABELS_NOTE, define_abbreviations
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.layout.layout import MAX_BOUNDED_HEIGHT
from hexq_viz.layout.select import select_layout
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, make_text, stack_horizontally, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_legend_entry, make_shape_entry
from hexq_viz.theme import Theme
from hexq_viz.views.level.graph import list_terminal_pairs

MAX_PANELS, MAX_PANEL_STATES, MAX_AREA = 24, 3_000, 2_400**2
_MIN_PANEL_WIDTH, _MAX_GRID_HEIGHT = 120, 760


class _StateValue(NamedTuple):
    """The expected reward R and the expected discount D of a state's best action. R is minus infinity at a dead end."""

    reward: float
    discount: float


def draw_sub_mdp(sub_mdp: SubMDP, theme: Theme) -> Diagram:
    """Draw the policy, values and exits of one sub-MDP."""
    level = sub_mdp.level
    title = "The top sub-MDP" if level.is_top else f"Sub-MDP {format_sub_mdp_label(sub_mdp)}"
    if sub_mdp.is_non_terminating:
        title = f"The non-terminating sub-MDP: {format_sub_mdp_label(sub_mdp)}"
    sizes = f"{format_count(len(sub_mdp.region), 'state')}, {format_count(sub_mdp.storage, 'E value')}"
    subtitle = f"{format_level_title(level)}. {sizes}"
    try:
        (canvas,), legend, notes = _draw_panels([sub_mdp], theme, theme.max_width)
    except LayoutLimitError:
        return draw_region_summary(level, [sub_mdp.region], theme, title, subtitle, lambda: sub_mdp.graph)
    return build_diagram(canvas, title, subtitle, legend, notes, lambda: sub_mdp.graph)


def draw_sub_mdps(level: Level, theme: Theme) -> Diagram:
    """Draw the sub-MDPs of `level` as a grid of panels with one colour scale."""
    title = f"Sub-MDPs of level {level.number}: {level.name}"
    subtitle = f"{format_count(len(level.sub_mdps), 'sub-MDP')}, {format_count(level.storage, 'E value')}"
    candidates = level.sub_mdps[:MAX_PANELS]
    totals = accumulate(len(sub_mdp.region) for sub_mdp in candidates)
    shown = [sub_mdp for sub_mdp, total in zip(candidates, totals) if total <= MAX_PANEL_STATES] or candidates[:1]
    if not shown:
        return build_diagram(make_text(theme, "No region has an exit, so there is no sub-MDP."), title, subtitle)
    try:
        canvases, legend, notes = _draw_panels(
            shown, theme, _select_panel_width(shown, theme), force_compact=theme.max_width < inf and len(shown) > 1
        )
    except LayoutLimitError:
        return draw_region_summary(level, level.regions, theme, title, subtitle, lambda: level.graph)
    grid, panel_count = _arrange_panels(shown[: len(canvases)], canvases, theme)
    if panel_count < len(level.sub_mdps):
        notes.append(f"Only the first {panel_count} of {len(level.sub_mdps):,} sub-MDPs are shown.")
    return build_diagram(grid, title, subtitle, legend, notes)


def _get_panel_padding(theme: Theme) -> float:
    """Return the distance between a panel's frame and its content, which is also that between two frames."""
    return 12 if theme.max_width == inf else 4


def _select_panel_width(sub_mdps: Sequence[SubMDP], theme: Theme) -> float:
    """Return the content width of the widest panels whose grid is at most `MAX_BOUNDED_HEIGHT` high."""
    if theme.max_width == inf:
        return inf
    padding, largest = _get_panel_padding(theme), max(sub_mdps, key=lambda sub_mdp: len(sub_mdp.region))
    selected_width = theme.max_width - 2 * padding
    for column_count in range(1, len(sub_mdps) + 1):
        width = (theme.max_width + padding) / column_count - 3 * padding - 0.01
        if column_count > 1 and width < _MIN_PANEL_WIDTH:
            break
        try:
            (canvas,), _, notes = _draw_panels([largest], theme, width, force_compact=True)
        except LayoutLimitError:
            break
        if EDGE_LABELS_NOTE in notes:  # without labels, the policy does not name its actions
            break
        selected_width = width
        if ceil(len(sub_mdps) / column_count) * (canvas.box.size.imag + 32) <= MAX_BOUNDED_HEIGHT:
            break
    return selected_width


def _draw_panels(
    sub_mdps: Sequence[SubMDP], theme: Theme, max_width: float, force_compact: bool = False
) -> tuple[list[Canvas], list[Canvas], list[str]]:
    """Return the panels of as many of `sub_mdps` as fit in `MAX_AREA`, their legend entries and their notes."""
    level = sub_mdps[0].level
    if not is_drawable(level):
        raise LayoutLimitError
    values = [_get_state_values(sub_mdp) for sub_mdp in sub_mdps]
    # If moves are free, every R is 0, and only D distinguishes the states.
    colours_discount = level.step_reward == 0 and any(sub_mdp.target is not None for sub_mdp in sub_mdps)
    quantities = [
        value.discount if colours_discount else value.reward
        for state_values in values
        for value in state_values.values()
        if value.reward > -inf
    ]
    low, high = min(quantities, default=0.0), max(quantities, default=0.0)
    if isclose(low, high):  # rounding errors must not span the colour scale
        high = low
    legend_entries = {"scale": _make_colour_scale(theme, low, high, _describe_scale(level, theme, colours_discount))}
    canvases, notes = [], []
    abbreviations: dict[str, str] = {}
    for sub_mdp, state_values in zip(sub_mdps, values):
        builder = LevelGraphBuilder(level, theme, sub_mdp.region.states)
        builder.graph_spec.theme, builder.graph_spec.font_size = replace(theme, max_width=max_width), SMALL_FONT_SIZE
        for state, value in state_values.items():
            quantity = value.discount if colours_discount else value.reward
            fill = theme.get_value_colour(
                (quantity - low) / (high - low) if high > low and value.reward > -inf else 0.5
            )
            _add_state(builder, sub_mdp, state, value, fill, format_short_number(quantity))
        layout, layout_notes = select_layout(
            builder.graph_spec, _add_policy(builder, sub_mdp), force_compact=force_compact
        )
        canvases.append(layout.canvas)
        abbreviations |= builder.graph_spec.abbreviations
        notes += layout_notes
        legend_entries |= builder.legend_entries
        if (len(canvases) + 1) * max(panel.box.size.real * panel.box.size.imag for panel in canvases) > MAX_AREA:
            break
    notes = [*define_abbreviations(abbreviations, canvases), *dict.fromkeys(notes)]
    return canvases, sort_legend_entries(drop_unused_action_entries(legend_entries, canvases)), notes


def _get_state_values(sub_mdp: SubMDP) -> dict[Hashable, _StateValue]:
    values = {}
    for state, pairs in sub_mdp.policy.items():
        if pairs:
            values[state] = _StateValue(sub_mdp.e_values[pairs[0]], sub_mdp.e_discounts[pairs[0]])
        else:  # a call that never returns adds no reward on this level
            region = sub_mdp.level.get_region_below(state)
            values[state] = _StateValue(0 if region and region.non_terminating_sub_mdp else -inf, 0)
    return values


def _describe_scale(level: Level, theme: Theme, colours_discount: bool) -> str:
    if colours_discount:
        return "D"
    description = "E value of the best action" if level.below else "value"
    return f"{description}, under each state's name" if theme.max_width == inf else description


def _add_state(
    builder: LevelGraphBuilder, sub_mdp: SubMDP, state: Hashable, value: _StateValue, fill: str, compact_label: str
) -> None:
    """Add the node of `state`, labelled with its name, its R and, in a discounted sub-MDP with a target, its D."""
    theme, legend = builder.theme, builder.legend_entries
    lines = [builder.format_node_label(state), format_short_number(value.reward)]
    stroke, classes = Stroke(theme.muted, 0.6), ""
    if value.reward == -inf:
        fill, stroke, classes = theme.background, Stroke(theme.muted, 0.8, "dashed"), "dead-end"
        legend["dead"] = make_shape_entry(theme, "ellipse", fill, stroke, "dead end")
    elif not sub_mdp.policy[state]:
        stroke, classes = Stroke(theme.foreground, 2.2), "stays-below"
        legend["stays"] = make_shape_entry(theme, "ellipse", None, stroke, "calls the non-terminating sub-MDP below")
    if sub_mdp.level.mdp.discount < 1 and sub_mdp.target is not None and value.reward > -inf:
        lines.append(f"D {format_short_number(value.discount, 2)}")
        if "discount" not in legend:
            sample = make_text(theme, "D", SMALL_FONT_SIZE)
            legend["discount"] = make_legend_entry(sample, "expected discount until the target")
    builder.add_state(state, "\n".join(lines), fill, stroke, classes, compact_label=compact_label)


def _add_policy(builder: LevelGraphBuilder, sub_mdp: SubMDP) -> float:
    """Add the policy and the exits of `sub_mdp`, and return the gap between nodes that they require."""
    level = sub_mdp.level
    pairs = [pair for choices in sub_mdp.policy.values() for pair in choices if not pair.is_exit]
    terminal_pairs = set(list_terminal_pairs(level, sub_mdp.region)) if level.is_top else set()
    if has_directional_actions(builder, pairs):
        add_policy_spokes(builder, pairs, terminal_pairs)
        builder.add_exits(sub_mdp.exits)
        return 44
    add_policy_edges(builder, pairs)
    builder.add_exits([*sub_mdp.exits, *(pair for pair in pairs if pair in terminal_pairs)])
    return 20


def _make_colour_scale(theme: Theme, low: float, high: float, description: str) -> Canvas:
    bar, step_count = Canvas(theme), 24 if high > low else 6
    for step in range(step_count):
        colour = theme.get_value_colour(step / (step_count - 1) if high > low else 0.5)
        bar.add_panel(Box(3 * step, 0, min(3 * step + 4, 3 * step_count), 10), colour, rounded=False)
    bar.add_panel(Box(0, 0, 3 * step_count, 10), None, Stroke(theme.muted, 0.5), rounded=False)
    labels = [make_text(theme, format_short_number(bound), SMALL_FONT_SIZE, theme.muted) for bound in (low, high)]
    return make_legend_entry(
        stack_horizontally([labels[0], bar, labels[1]] if high > low else [bar], 4),
        description,
    )


def _arrange_panels(sub_mdps: Sequence[SubMDP], canvases: Sequence[Canvas], theme: Theme) -> tuple[Canvas, int]:
    """Arrange framed panels of equal size in a grid. Panels of one region use the same state positions.

    Return the grid and its panel count. At a finite `Theme.max_width`, it has only the rows that fit on a page.
    """
    grid, padding, max_width = Canvas(theme), _get_panel_padding(theme), canvases[0].theme.max_width
    font_size = 10.5 if max_width == inf else SMALL_FONT_SIZE
    extents = {}
    for sub_mdp in sub_mdps:
        boxes = [canvas.box for other, canvas in zip(sub_mdps, canvases) if other.region == sub_mdp.region]
        extents[sub_mdp] = Box.from_points(
            corner for box in boxes for corner in (box.top_left, box.top_left + box.size)
        )
    panels = []
    for sub_mdp, canvas in zip(sub_mdps, canvases):
        if extents[sub_mdp].size.real <= max_width:
            canvas.add_panel(extents[sub_mdp], None, rounded=False)
        label = wrap_text(format_sub_mdp_label(sub_mdp), theme.font, font_size, max_width, True)
        name = make_text(theme, label, font_size, theme.get_level_colour(sub_mdp.level.number), bold=True)
        panels.append(stack_vertically([name, canvas.copy_with_prefix(f"sub-{sub_mdp.index}-")], 8))
    largest = Box.from_points(panel.box.size for panel in panels)
    size = complex(largest.right + 2 * padding, largest.bottom + 2 * padding - 2)
    max_columns = max(1, int(min(len(panels), (theme.max_width + padding) / (size.real + padding))))
    if max_width == inf or max_columns == len(panels):
        column_count = min(range(1, max_columns + 1), key=lambda count: _compute_grid_cost(len(panels), count, size))
    else:
        column_count = ceil(len(panels) / ceil(len(panels) / max_columns))
    if max_width < inf:
        panels = panels[: column_count * max(1, int(_MAX_GRID_HEIGHT / (size.imag + padding)))]
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        corner = complex(column * (size.real + padding), row * (size.imag + padding))
        grid.add_panel(Box.from_centre(corner + size / 2, size), None, Stroke(theme.faint, 0.9))
        grid.add_canvas(panel, corner + complex(padding, padding - 2))
    return grid, len(panels)


def _compute_grid_cost(panel_count: int, column_count: int, size: complex) -> float:
    """Return a cost that is lowest for a grid with no empty cell and an aspect ratio of 1.3."""
    row_count = ceil(panel_count / column_count)
    aspect_ratio = column_count * size.real / (row_count * size.imag) / 1.3
    return sqrt(max(aspect_ratio, 1 / aspect_ratio)) * column_count * row_count / panel_count
