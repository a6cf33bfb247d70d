"""The abstract model of a level: one node for each region of the level below."""

from collections import defaultdict

from hexq_graph.hierarchy.level import Level
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.environment.world import World
from hexq_viz.components.level_graph import LevelGraphBuilder, list_graph_transitions
from hexq_viz.components.region_summary import draw_region_summary
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.layout.select import compute_layout
from hexq_viz.scene.canvas import Canvas, Stroke, stack_horizontally, stack_vertically
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme
from hexq_viz.views.level.graph import add_level_exits

_MAX_FLOOR_PLAN_STATES = 100


def draw_abstract_model(level: Level, theme: Theme) -> Diagram:
    """Draw the abstract states and actions of `level`, beside the floor plan if the model has one."""
    if level.below is None:
        raise ModelError("the view 'abstract' requires level >= 2: level 1 has no level below it")
    title = f"The abstract model at level {level.number}: {level.name}"
    subtitle = f"{format_count(len(level.states), 'abstract state')}, each a region of level {level.number - 1}"
    colour = theme.get_level_colour(level.number)
    try:
        builder = LevelGraphBuilder(level, theme)
        for state in level.states:
            builder.add_state(state, builder.format_node_label(state), colour, Stroke(colour))
        builder.legend_entries["dot"] = make_shape_entry(theme, "ellipse", colour, None, "abstract state")
        builder.add_inner_transitions(list_graph_transitions(level.graph), loops=False)
        add_level_exits(builder)
        canvas, notes = compute_layout(builder.graph_spec)
    except LayoutLimitError:
        return draw_region_summary(level, level.regions, theme, title, subtitle, lambda: level.graph)
    if builder.cells and (floor_plan := _draw_floor_plan(builder)):
        is_side_by_side = floor_plan.box.size.real + canvas.box.size.real + 74 <= theme.max_width
        arrow = Canvas(theme)
        arrow.add_line([0, 34 if is_side_by_side else 26j], Stroke(theme.faint, 5, head="normal", arrow_size=0.9))
        parts = [floor_plan, arrow, canvas]
        canvas = stack_horizontally(parts, 20) if is_side_by_side else stack_vertically(parts, 12, 0.5)
    return build_diagram(canvas, title, subtitle, builder.build_legend(canvas), notes, lambda: level.graph)


def _draw_floor_plan(builder: LevelGraphBuilder) -> Canvas | None:
    """Draw the grid with each abstract state at the centroid of its cells.

    Return None unless levels 1 and 2 determine the agent's cell and the markers fit.
    """
    level, theme, hints = builder.level, builder.theme, builder.level.mdp.hints
    assert level.below
    if set(level.prefix) != set(hints.cells) or level.number > 2 or len(level.states) > _MAX_FLOOR_PLAN_STATES:
        return None
    grid, canvas = World(level.mdp, theme).grid, Canvas(theme)
    if grid is None:
        return None
    grid.cell_size, grid.shows_cell_numbers = max(grid.cell_size * 0.6, 14), False
    grid.draw_background(canvas)
    positions_by_state = defaultdict(list)
    for state in level.states:
        for child_state in level.get_region_below(state) or ():
            positions_by_state[state].append(
                grid.get_position(level.get_state_values(state) | level.below.get_state_values(child_state))
            )
    if max(map(len, positions_by_state.values())) < 9:  # the state markers would cover the cells
        return None
    colour = theme.get_level_colour(level.number)
    for state, points in positions_by_state.items():
        centre, name = sum(points) / len(points), builder.format_node_label(state)
        size = (1 + 1j) * (abs(canvas.measure_text(name, 9)) + 5)
        canvas.add_shape("ellipse", centre, size, name, fill=colour, font_size=9)
    return canvas if canvas.box.size.real <= theme.max_width else None
