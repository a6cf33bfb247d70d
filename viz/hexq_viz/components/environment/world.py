"""Draws the environment in one state, as a grid, as pegs, or as a list of variables.

Each movable element (a *piece*) has its own SVG id, so an episode can be animated by translating the pieces.
"""

from copy import replace
from math import prod

import numpy as np

from hexq_graph.hierarchy.execution import Step
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_count, format_truncated_list, format_value
from hexq_viz.components.environment.gauges import GaugeRenderer
from hexq_viz.components.environment.grid import GridRenderer
from hexq_viz.components.environment.pegs import PegRenderer
from hexq_viz.components.labels import format_state_count, format_state_label
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import Canvas
from hexq_viz.theme import Theme, get_theme

MAX_CELLS, MAX_PEGS = 40_000, 12


def draw_world(mdp: MDP, theme: Theme, *, state: State | None = None) -> Diagram:
    """Draw the environment in `state`. The default is the start state that `Hierarchy.run` samples with seed 0."""
    state = mdp.starts.sample_state(np.random.default_rng(0)) if state is None else state
    mdp.get_codes(state)
    world = World(mdp, theme)
    return _build_world_diagram(world, world.build_canvas(state), state)


def draw_world_after(mdp: MDP, theme: Theme, step: Step) -> Diagram:
    """Draw the environment after `step`, which may have moved the agent onto a goal cell that is not a state."""
    world = World(mdp, theme)
    canvas = world.build_canvas()
    world.draw_pieces_after(canvas, step)
    return _build_world_diagram(world, canvas, step.next_state)


def _build_world_diagram(world: World, canvas: Canvas, state: State) -> Diagram:
    mdp = world.mdp
    sizes = f"{format_state_count(mdp)}, {format_count(len(mdp.actions), 'action')}"
    subtitle = f"{sizes}. State: {format_state_label(mdp, state)}"
    actions = format_truncated_list([format_value(action) for action in mdp.actions], 12, ", ")
    notes = [f"Actions: {actions}"] if world.theme.legends else []
    return build_diagram(canvas, mdp.name, subtitle, world.build_legend(), notes)


class World:
    """The layout of the picture of an environment. Variables without a layout hint are listed at the bottom.

    Parameters
    ----------
    mdp
        The model, whose hints define the layout.
    theme
        The name of a built-in theme, or a `Theme`.

    Examples
    --------
    >>> from hexq_graph.domains import rooms
    >>> world = World(rooms())
    >>> left, right = (world.pieces({"position": position, "room": 0})["agent"] for position in (0, 1))
    >>> right - left == world.grid.cell_size
    True
    """

    def __init__(self, mdp: MDP, theme: str | Theme = "default") -> None:
        self.mdp, self.theme, hints = mdp, get_theme(theme), mdp.hints
        self._backgrounds: dict[object, Canvas] = {}
        cell_count = min(prod(len(mdp.variables[name]) for name in hints.cells), mdp.states.count)
        has_grid = hints.cells and cell_count <= MAX_CELLS
        self.grid = GridRenderer(mdp, self.theme) if has_grid else None
        self.parts: list[GridRenderer | PegRenderer | GaugeRenderer] = (
            [self.grid] if self.grid and self.grid.floor else []
        )
        self.grid = self.grid if self.parts else None
        drawn_variables = {*hints.cells, *hints.tokens} if self.grid else set()
        # The other parts start at x = 0, which is the centre of the first column of the grid.
        part_theme = replace(
            self.theme, max_width=self.theme.max_width - (self.grid.cell_size / 2 + 2 if self.grid else 0)
        )
        if hints.stacks and len(mdp.variables[hints.stacks[0]]) <= MAX_PEGS:
            self.parts.append(PegRenderer(mdp, part_theme, self._compute_next_top()))
            drawn_variables.update(hints.stacks)
        if other_variables := [name for name in mdp.variables if name not in drawn_variables]:
            self.parts.append(GaugeRenderer(mdp, part_theme, other_variables, self._compute_next_top()))

    def pieces(self, state: State) -> dict[str, complex]:
        """Return the centre of each movable element in `state`, by SVG id, as x + yj in SVG user units."""
        return {name: position for part in self.parts for name, position in part.get_piece_positions(state).items()}

    def get_pieces_after(self, step: Step) -> dict[str, complex]:
        """Return `pieces` after `step`. A terminal step may move the agent onto a goal cell, which is not a state."""
        positions = self.pieces(step.next_state)
        if self.grid is None:
            return positions
        shift = self.grid.get_position_after(step) - positions["agent"]
        moved_ids = ["agent", *self.grid.list_carried_tokens(step.next_state)]
        return positions | {name: positions[name] + shift for name in moved_ids}

    def build_canvas(self, state: State | None = None) -> Canvas:
        """Return the drawing of `state`, or only the static background if `state` is None."""
        canvas = Canvas(self.theme)
        for part in self.parts:
            if part not in self._backgrounds:
                part.draw_background(self._backgrounds.setdefault(part, Canvas(self.theme)))
            canvas.shapes += self._backgrounds[part].shapes
            canvas.lines += self._backgrounds[part].lines
        if state is not None:
            self.draw_pieces(canvas, state)
        return canvas

    def draw_pieces(self, canvas: Canvas, state: State) -> None:
        """Add the movable elements of `state` to `canvas`."""
        for part in self.parts:
            part.draw_pieces(canvas, state)

    def draw_pieces_after(self, canvas: Canvas, step: Step) -> None:
        """Add the movable elements to `canvas`, at the positions of `get_pieces_after`."""
        self.draw_pieces(canvas, step.next_state)
        for piece_id, position in self.get_pieces_after(step).items():
            canvas.move_shape(piece_id, position)

    def build_legend(self) -> list[Canvas]:
        """Return the legend entries of the movable elements."""
        return [entry for part in self.parts for entry in part.build_legend()]

    def _compute_next_top(self) -> float:
        return self.build_canvas().box.bottom + 20 if self.parts else 0
