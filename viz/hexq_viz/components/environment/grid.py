"""Draws a grid world: cells, walls, marks, the agent and tokens."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import cycle, pairwise, product

import numpy as np

from hexq_graph.hierarchy.execution import Step
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_value
from hexq_viz.components.environment.marks import abbreviate_marks, list_abbreviations
from hexq_viz.components.fitting import clamp_font_size, has_width_limit
from hexq_viz.layout.grid import SIDES
from hexq_viz.layout.groups import iter_cell_runs, merge_cells
from hexq_viz.scene.canvas import Canvas, Stroke, Tag
from hexq_viz.scene.geometry import Box, cell_to_point
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

_TOKEN_STYLES = [("ellipse", -1 + 1j), ("diamond", 1 + 1j), ("triangle", 1 - 1j), ("box", 1j), ("invtriangle", -1j)]
_MAX_NUMBERED_CELLS, _MAX_LABELLED_MARKS = 150, 500
_WALL_WIDTH, _MIN_NUMBERED_CELL_SIZE = 2.6, 44


def get_mark_colours(hints: Hints, theme: Theme) -> dict[str, str]:
    return {name: theme.get_mark_colour(index) for index, name in enumerate(dict.fromkeys(hints.marks.values()))}


class GridRenderer:
    """Draws cell (row, column) with its centre at ``cell_size * (column + row * 1j)``.

    Attributes
    ----------
    floor
        For each cell of a valid state, the formatted value of the first variable in `Hints.cells`.
    """

    def __init__(self, mdp: MDP, theme: Theme) -> None:
        self.hints, self.theme = mdp.hints, theme
        names, states = list(mdp.hints.cells), mdp.states
        columns = [mdp.space.get_column(name) for name in names]
        _, rows = np.unique(states.conditions[:, columns], axis=0, return_index=True)
        codes = np.unravel_index(np.unique(states.expand_wildcards(rows, columns)[1]), mdp.space.get_sizes(columns))
        self.floor: dict[complex, str] = {}
        for row in np.transpose(codes).tolist():
            values = {name: mdp.variables[name][code] for name, code in zip(names, row)}
            if cell := mdp.hints.get_cell(values):
                self.floor[cell_to_point(cell)] = format_value(values[names[0]])
        first_variable_cells = mdp.hints.cells[names[0]].values()
        self.shows_cell_numbers = len(self.floor) <= _MAX_NUMBERED_CELLS and (
            len(names) == 1 or all(len(set(axis)) > 1 for axis in zip(*first_variable_cells))
        )
        extent = Box.from_points(self.floor).size
        self.cell_size = float(max(14, min(52, 620 // (max(extent.real, extent.imag) + 5))))
        column_count = Box.from_points([*self.floor, *map(cell_to_point, self.hints.marks)]).size.real + 1
        if any(value not in self.hints.cells[name] for name in names for value in mdp.variables[name]):
            column_count += 1.2  # a state without a cell is drawn left of the grid
        self.cell_size = min(
            self.cell_size, (theme.max_width - _WALL_WIDTH) / column_count, theme.max_height / (extent.imag + 1.1)
        )
        self.shows_cell_numbers &= not has_width_limit(theme) or self.cell_size >= _MIN_NUMBERED_CELL_SIZE
        self._mark_labels = abbreviate_marks(self.hints.marks.values(), theme, self.cell_size)
        self._tokens = list(zip(self.hints.tokens, cycle(_TOKEN_STYLES)))

    def get_position(self, state: State) -> complex:
        """Return the centre of the agent's cell, or a point left of the grid if `state` has no hinted cell."""
        cell = self.hints.get_cell(state)
        return self.cell_size * (Box.from_points(self.floor).top_left - 1.2 if cell is None else cell_to_point(cell))

    def get_position_after(self, step: Step) -> complex:
        """Return the agent's position after `step`."""
        goal_position = self.find_goal_position(step.state, step.action) if step.done else None
        next_position = self.get_position(step.next_state)
        has_moved = next_position != self.get_position(step.state)
        return next_position if has_moved or goal_position is None else goal_position

    def find_goal_position(self, state: State, action: Hashable) -> complex | None:
        """Return the centre of an adjacent mark that is not a state, on which the move `action` may end the episode."""
        cell, direction = self.hints.get_cell(state), self.hints.arrows.get(action)
        if cell is None or direction is None:
            return None
        point, move = cell_to_point(cell), cell_to_point(direction)
        for goal in (point + move, point + move * 1j, point - move * 1j):  # the intended direction, then slips
            if (int(goal.imag), int(goal.real)) in self.hints.marks and goal not in self.floor:
                return self.cell_size * goal
        return None

    def get_piece_positions(self, state: State) -> dict[str, complex]:
        positions = {"agent": self.get_position(state)}
        for index, (name, (_, corner)) in enumerate(self._tokens):
            cell = self.hints.tokens[name].get(state[name])
            carried_position = positions["agent"] + 0.08 * index * corner * self.cell_size
            positions[f"token-{index}"] = (
                carried_position if cell is None else self.cell_size * (cell_to_point(cell) + 0.31 * corner)
            )
        return positions

    def list_carried_tokens(self, state: State) -> list[str]:
        """Return the SVG ids of the tokens that the agent carries in `state`."""
        tokens = enumerate(self.hints.tokens.items())
        return [f"token-{index}" for index, (name, cells) in tokens if state[name] not in cells]

    def draw_background(self, canvas: Canvas) -> None:
        theme, cell_size = self.theme, self.cell_size
        marks = {cell_to_point(cell): name for cell, name in self.hints.marks.items()}
        cells, colours = self.floor | marks, get_mark_colours(self.hints, theme)
        wall_cells = dict.fromkeys(gap for gap in _find_enclosed_gaps(self.floor) if gap not in marks)
        for box in merge_cells(self.floor):
            canvas.add_panel(self._scale_box(box), theme.blend_with_background(theme.muted, 0.04), rounded=False)
        wall_fill = theme.blend_with_background(theme.foreground, 0.55)
        for box in merge_cells(wall_cells):
            canvas.add_panel(self._scale_box(box).add_margin(0.2), wall_fill, rounded=False)
        token_cells = {cell_to_point(cell) for positions in self.hints.tokens.values() for cell in positions.values()}
        for cell, name in marks.items():
            canvas.add_panel(
                self._scale_box(Box.from_centre(cell, 1 + 1j)), colours[name], rounded=False, tag=Tag(classes="mark")
            )
            if (label := self._mark_labels[name]) and len(marks) <= _MAX_LABELLED_MARKS:
                size = min(0.36 * cell_size + 2, 0.76 * cell_size / canvas.measure_text(label, 1, True).real)
                label_position = cell
                if (
                    len(label) > 2 and cell in self.floor
                ):  # keep the text clear of the agent and, if it is enlarged, of the wall
                    size = min(size, 0.18 * cell_size)
                    free = 1 + 1j - canvas.measure_text(label, clamp_font_size(theme, size), True) / cell_size
                    x, y = max(0, min(0.14, free.real / 2 - 0.04)), min(0.38, free.imag / 2)
                    label_position = cell + (complex(x, -min(y, 0.36)) if cell in token_cells else y * 1j)
                canvas.add_text(label_position * cell_size, label, clamp_font_size(theme, round(size, 1)), bold=True)
        if self.shows_cell_numbers:
            size = clamp_font_size(theme, 7)
            for cell, label in self.floor.items():
                if canvas.measure_text(label, size).real < cell_size - 6:
                    colour = theme.foreground if cell in marks else theme.muted
                    canvas.add_text((cell - 0.5 - 0.5j) * cell_size + 3.5 + 7.5j, label, size, colour, align="left")
        self._draw_lines(canvas, cells, wall_cells)

    def _draw_lines(self, canvas: Canvas, cells: Collection[complex], wall_cells: Collection[complex]) -> None:
        """Draw grid lines between cells, and walls at the hinted positions and at the boundary."""
        walls = {
            (cell_to_point(a) + cell_to_point(b)) / 2 for a, b in self.hints.walls
        }  # keyed by the midpoint of the side
        grid_line = Stroke(self.theme.faint, 0.7)
        wall = Stroke(self.theme.foreground, min(_WALL_WIDTH, self.cell_size / 8))
        midpoints_by_style: defaultdict[tuple[bool, complex], dict[complex, None]] = defaultdict(dict)
        for cell, direction in product([*cells, *wall_cells], SIDES):
            midpoint, other = cell + direction / 2, cell + direction
            if cell in cells or other not in wall_cells:
                is_wall = cell not in cells or other not in cells or midpoint in walls
                midpoints_by_style[is_wall, 1j if direction.real else 1][midpoint] = None
        for (is_wall, axis), midpoints in sorted(midpoints_by_style.items(), key=lambda item: item[0][0]):
            stroke = wall if is_wall else grid_line
            cap = axis * (0.5 + stroke.width / 2 / self.cell_size)
            for first, last in iter_cell_runs(midpoints, axis):
                ends = [(first - cap) * self.cell_size, (last + cap) * self.cell_size]
                canvas.add_line(ends, stroke, Tag(classes="wall" * is_wall))

    def draw_pieces(self, canvas: Canvas, state: State) -> None:
        theme, positions, unit = self.theme, self.get_piece_positions(state), self.cell_size * (1 + 1j)
        agent_stroke = Stroke(theme.background, 1.2)
        canvas.add_shape(
            "ellipse",
            positions["agent"],
            0.56 * unit,
            fill=theme.get_level_colour(1),
            stroke=agent_stroke,
            tag=Tag("agent", "piece"),
        )
        for index, (_, (kind, _)) in enumerate(self._tokens):
            name, size = f"token-{index}", (0.22 if kind in ("ellipse", "box") else 0.28) * unit
            canvas.add_shape(
                kind,
                positions[name],
                size,
                fill=theme.background,
                stroke=Stroke(theme.foreground, 1.2),
                tag=Tag(name, "piece"),
            )

    def build_legend(self) -> list[Canvas]:
        theme = self.theme
        tokens = [
            make_shape_entry(theme, kind, theme.background, Stroke(theme.foreground, 1.2), name)
            for name, (kind, _) in self._tokens
        ]
        return [
            make_shape_entry(
                theme, "ellipse", theme.get_level_colour(1), None, f"agent: {', '.join(self.hints.cells)}"
            ),
            *tokens,
            *list_abbreviations(self._mark_labels, theme),
        ]

    def _scale_box(self, box: Box) -> Box:
        """Convert `box` from cells to scene units."""
        return Box.from_centre(box.centre * self.cell_size, box.size * self.cell_size)


def _find_enclosed_gaps(cells: Iterable[complex]) -> list[complex]:
    """Return the missing cells that lie between two of `cells` in a row or a column. They are drawn as walls."""
    cell_list, gaps = list(cells), {}
    for step in (1, 1j):
        ends = sorted(((cell / step).imag, (cell / step).real) for cell in cell_list)
        for (line, first), (other, last) in pairwise(ends):
            if line == other and last - first <= 200:
                gaps.update(
                    dict.fromkeys(complex(coordinate, line) * step for coordinate in range(int(first) + 1, int(last)))
                )
    return list(gaps)
