"""The figure of a problem's model. It shows nothing that HEXQ derives."""

from dataclasses import replace

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.schema import Problem
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.mdp import MDP
from hexq_viz.components.environment.grid import GridRenderer
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import Canvas, Stroke
from hexq_viz.theme import Theme
from hexq_viz.views.level.construction import list_construction_steps

THEME = Theme()
FIGURE_THEME = replace(THEME, titles=False, legends=False, max_width=450)
_MAX_GRAPH_NODES = 6  # a larger graph fills a page


def draw_problem(problem: Problem, hierarchy: BaseHierarchy) -> Diagram | None:
    """Draw the map or the graph of a problem, or return None if it has only a table."""
    if not (mdp := hierarchy.mdp).hints.cells:
        if problem.topic == "exits" and len(hierarchy.levels[0].states) <= _MAX_GRAPH_NODES:
            return list_construction_steps(hierarchy.levels[0], FIGURE_THEME, last="projection")[-1].draw()
        return None
    canvas, grid = Canvas(FIGURE_THEME), GridRenderer(mdp, FIGURE_THEME)
    grid.shows_cell_numbers = False  # every answer refers to the numbers, so they are drawn larger
    grid.draw_background(canvas)
    for cell, label in grid.floor.items():
        canvas.add_text((cell - 0.5 - 0.5j) * grid.cell_size + 4 + 9j, label, 9.5, align="left")
    _draw_one_way_doors(canvas, grid, mdp)
    return Diagram(f"The map of {mdp.name}", canvas, canvas.box.add_margin(4))


def _draw_one_way_doors(canvas: Canvas, grid: GridRenderer, mdp: MDP) -> None:
    """Draw an arrow across each side of a cell that can be crossed in only one direction."""
    [name], context = mdp.hints.cells, {name: values[0] for name, values in mdp.variables.items()}
    moves = dict.fromkeys(
        (value, outcome.changes.get(name, value))
        for value in mdp.variables[name]
        for action in DIRECTIONS
        for outcome in mdp.outcomes(context | {name: value}, action)
    )
    for source, target in moves:
        if (target, source) not in moves:
            start, end = (grid.get_position({name: value}) for value in (source, target))
            middle, step = (start + end) / 2, end - start
            canvas.add_line([middle - 0.5j * step, middle + 0.5j * step], Stroke(THEME.foreground, 1.2, "dashed"))
            arrow = Stroke(THEME.foreground, 1.8, head="normal", arrow_size=0.7)
            canvas.add_line([middle - 0.2 * step, middle + 0.24 * step], arrow)
