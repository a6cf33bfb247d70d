"""A state's value as one term per level, with the steps that each term covers."""

from collections.abc import Sequence
from copy import replace
from functools import partial, reduce
from itertools import accumulate
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.execution import Episode, Step, Term
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_number, format_short_number, format_value
from hexq_viz.components.environment.grid import GridRenderer
from hexq_viz.components.environment.world import World
from hexq_viz.components.fitting import clamp_font_size, wrap_to_width
from hexq_viz.components.labels import format_level_title, format_state_label, format_target_lines
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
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
from hexq_viz.scene.geometry import Box, normalize_vector
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme

MAX_TERMS, MAX_STEPS, MAX_STEP_BOXES = 8, 400, 40
CONTINUING_STEPS = 20
"""The number of steps shown of an episode that may never end."""
_GAP = 20
_DISCOUNT_NOTE = (
    "The discount is {discount}. R is the discounted reward of a level's own steps, D is the discount that accumulates "
    "over them, and E is all that follows the ×."
)


def select_example_start(hierarchy: BaseHierarchy) -> dict[str, Any] | None:
    """Return the lowest-valued of 12 start states sampled with a fixed seed, or None if all are dead ends."""
    rng = np.random.default_rng(0)
    starts = [hierarchy.mdp.starts.sample_state(rng) for _ in range(12)]
    solvable = [(value, index) for index, start in enumerate(starts) if (value := hierarchy.value(start)) > -inf]
    return starts[min(solvable)[1]] if solvable else None


def draw_value_decomposition(hierarchy: BaseHierarchy, theme: Theme, *, state: State | None = None) -> Diagram:
    """Draw the terms of the value of `state` above an episode. Each step has the colour of its term."""
    state = select_example_start(hierarchy) if state is None else state
    if state is None:
        raise ModelError("the sampled start states are all dead ends: pass state= to select another state")
    is_continuing = hierarchy.choose(state).steps == inf
    terms = hierarchy.terms(state)
    episode = hierarchy.run(state, max_steps=CONTINUING_STEPS if is_continuing else MAX_STEPS)
    # A level's term covers the steps from the exit of the level below up to its own exit.
    term_levels = list(accumulate((step.pair.level.number for step in episode), max))
    draw_sum = partial(_draw_sum, terms=terms, total=hierarchy.value(state), is_discounted=hierarchy.discount < 1)

    def draw_scene(max_height: float) -> tuple[World, Canvas]:
        world = World(hierarchy.mdp, replace(theme, max_height=max_height))
        if world.grid and any(len(label) > 3 for label in world.grid.floor.values()):
            world.grid.shows_cell_numbers = False  # the path would cross long labels
        if world.grid and max_height < inf:
            del world.parts[1:]  # the variables without a layout hint would take the height that the path needs
        scene = world.build_canvas(state)
        if world.grid:
            _add_path(scene, world.grid, episode.steps, term_levels)
        return world, scene

    world, scene = draw_scene(0.8 * theme.max_height)
    is_side_by_side = theme.max_height < inf and scene.box.size.real < theme.max_width / 2
    column_theme = replace(theme, max_width=theme.max_width - (scene.box.size.real + _GAP) * is_side_by_side)
    column = [draw_sum(column_theme)]
    free_height = theme.max_height - column[0].box.size.imag - _GAP
    has_scene = is_side_by_side or world.grid is not None or scene.box.size.imag <= free_height
    if has_scene and not is_side_by_side:
        if world.grid and theme.max_height / 3 < free_height < scene.box.size.imag:
            world, scene = draw_scene(free_height)
        column.append(scene)
        free_height -= scene.box.size.imag + _GAP
    width = max(column[0].box.size.real, scene.box.size.real, 400)
    step_rows = _draw_step_rows(column_theme, episode, term_levels, width)
    has_step_rows = step_rows.box.size.imag <= free_height
    body = stack_vertically(column + [step_rows] * has_step_rows, _GAP, 0.5)
    if is_side_by_side:
        body = stack_horizontally([scene, body], _GAP)

    arrow_ids = {line.tag.id for line in scene.lines}
    shown_levels = {level for index, level in enumerate(term_levels) if has_step_rows or f"step-{index}" in arrow_ids}
    legend = [
        _make_term_legend_entry(theme, term_level, world.grid is not None)
        for term_level in sorted(shown_levels)[:MAX_TERMS]
    ]
    notes = [f"The path is truncated after {len(episode)} steps."] * (not episode.done and world.grid is not None)
    if any(len(hierarchy.choose(step.state).outcomes) > 1 for step in episode):
        notes.append("The terms are expected values, and the steps are one sampled episode.")
    title = "A value as a sum over the levels"
    if hierarchy.discount < 1:
        title = "A value as R + D × E"
        notes.insert(0, _DISCOUNT_NOTE.format(discount=format_number(hierarchy.discount, 9)))
    subtitle = f"{hierarchy.mdp.name}, from {format_state_label(hierarchy.mdp, state)}"
    return build_diagram(body, title, subtitle, legend + world.build_legend() * has_scene, notes)


def _draw_step_rows(theme: Theme, episode: Episode, term_levels: Sequence[int], width: float) -> Canvas:
    """Draw a box for each of the first steps, in rows of about equal length and about `width` wide."""
    step_boxes = [
        _draw_step_box(theme, step, term_level) for step, term_level in zip(episode.steps[:MAX_STEP_BOXES], term_levels)
    ]
    if len(episode) > MAX_STEP_BOXES or not episode.done:
        step_boxes.append(make_text(theme, "more steps follow", SMALL_FONT_SIZE, theme.muted))
    total_width = sum(step_box.box.size.real + 4 for step_box in step_boxes)
    row_count = ceil(total_width / (1.15 * width))
    return wrap_rows(step_boxes, min(total_width / row_count + 30, theme.max_width), 4 + 5j)


def _get_level_stroke(theme: Theme, level: int) -> Stroke:
    style = theme.level_styles[(level - 1) % len(theme.level_styles)]
    return Stroke(theme.get_level_colour(level), 2, style, head="normal", arrow_size=0.55)


def _make_term_legend_entry(theme: Theme, level: int, has_arrows: bool) -> Canvas:
    stroke, description = _get_level_stroke(theme, level), f"reward counted at level {level}"
    if has_arrows:
        return make_line_entry(theme, stroke, description)
    fill = theme.blend_with_background(stroke.colour, 0.1)
    return make_shape_entry(theme, "box", fill, Stroke(stroke.colour, 1, stroke.style), description)


class _Operand(NamedTuple):
    """A number in the formula, with the signs before and after it."""

    prefix: str
    card: Canvas
    stroke: Stroke
    suffix: str = ""
    is_filled: bool = True


def _draw_sum(theme: Theme, terms: Sequence[Term], total: float, is_discounted: bool) -> Canvas:
    """Draw R1 + D1 * (R2 + D2 * R3) = V. Without a discount, each D is 1 and is omitted, as are the parentheses."""
    terms = [term for term in terms if term.pair is not None]  # the other terms have weight 0
    shown_terms = terms if len(terms) <= MAX_TERMS else terms[: MAX_TERMS - 1]
    operands: list[_Operand] = []
    sign, parenthesis_count = "", 0
    for index, term in enumerate(shown_terms):
        level, is_last = term.sub_mdp.level, index == len(terms) - 1
        title, stroke = format_level_title(level), _get_level_stroke(theme, level.number)
        if is_discounted and index and not is_last:
            sign, parenthesis_count = sign + " (", parenthesis_count + 1
        name = "R = " * is_discounted
        card = _draw_card(theme, name, term.value, title, _format_termination(term), stroke, f"term-{level.number}")
        operands.append(_Operand(sign, card, stroke))
        sign = "+"
        if is_discounted and not is_last:
            card = _draw_card(
                theme,
                "D = ",
                term.discount,
                f"Level {level.number}",
                "until its exit",
                stroke,
                f"discount-{level.number}",
            )
            operands.append(_Operand(sign, card, stroke, is_filled=False))
            sign = "×"
    if omitted_terms := terms[len(shown_terms) :]:
        value = reduce(lambda rest, term: term.value + term.discount * rest, reversed(omitted_terms), 0.0)
        levels, stroke = f"Levels {MAX_TERMS} to {len(terms)}", Stroke(theme.muted)
        operands.append(_Operand(sign, _draw_card(theme, "", value, levels, "combined", stroke, "rest"), stroke))
    operands[-1] = operands[-1]._replace(suffix=")" * parenthesis_count)
    stroke = Stroke(theme.foreground)
    operands.append(_Operand("=", _draw_card(theme, "", total, "Value", "of the state", stroke, "total"), stroke))

    height, parts = max(operand.card.box.size.imag for operand in operands), []
    for prefix, card, stroke, suffix, is_filled in operands:
        box = card.box._replace(bottom=card.box.top + height)
        fill = theme.blend_with_background(stroke.colour, 0.07) if is_filled else None
        card.add_panel(Box.from_centre(box.centre, box.size + 22 + 14j), fill, Stroke(stroke.colour, 1.3, stroke.style))
        before, after = ([make_text(theme, text, 18)] if text else [] for text in (prefix, suffix))
        parts.append(stack_horizontally([*before, card, *after], 9))
    return wrap_rows(parts, min(720, theme.max_width), 9 + 10j)


def _format_termination(term: Term) -> str:
    sub_mdp = term.sub_mdp
    if sub_mdp.is_root:
        return "to termination" if sub_mdp.level.mdp.discount == 1 else "all later steps"
    return "to " * (not sub_mdp.is_non_terminating) + "\n".join(format_target_lines(sub_mdp))


def _draw_card(
    theme: Theme, symbol: str, value: float, name: str, detail: str, stroke: Stroke, element_id: str
) -> Canvas:
    card, tag = Canvas(theme), Tag(element_id, "term")
    y = card.add_text(
        0, symbol + format_short_number(value, 4), 14 if symbol else 19, stroke.colour, bold=True, tag=tag
    ).bottom
    for line, size, colour in ((name, 10, theme.foreground), (detail, SMALL_FONT_SIZE, theme.muted)):
        text = wrap_to_width(theme, line, size, max(theme.max_width / 2 - 52, 85))  # two cards per row
        y = card.add_text(1j * (y + 2 + card.measure_text(text, size).imag / 2), text, size, colour).bottom
    return card


def _draw_step_box(theme: Theme, step: Step, term_level: int) -> Canvas:
    canvas, stroke = Canvas(theme), _get_level_stroke(theme, term_level)
    font_size = clamp_font_size(theme, 8)
    label = f"{format_value(step.action)}\n{format_short_number(step.reward)}"
    label = wrap_to_width(theme, label, font_size, theme.max_width - 12)
    size, outline = canvas.measure_text(label, font_size) + 12 + 8j, Stroke(stroke.colour, 1, stroke.style)
    canvas.add_shape(
        "box", 0, size, label, fill=theme.blend_with_background(stroke.colour, 0.1), stroke=outline, font_size=font_size
    )
    return canvas


def _add_path(canvas: Canvas, grid: GridRenderer, steps: Sequence[Step], term_levels: Sequence[int]) -> None:
    """Add an arrow for each move, offset to its right so that opposite moves do not overlap."""
    # The distance, in cells, that a vertical arrow keeps from the centre of a cell. Long marks are written at its edge.
    clearances = {grid.get_position(steps[0].state): 0.3} | {
        grid.cell_size * complex(column, row): 0.48 if len(name) > 2 else 0.3
        for (row, column), name in grid.hints.marks.items()
    }
    for step_index, (step, term_level) in enumerate(zip(steps, term_levels)):
        start, end = grid.get_position(step.state), grid.get_position_after(step)
        if start != end:
            direction = normalize_vector(end - start) * grid.cell_size
            start_gap, end_gap = (
                (0.42 if direction.real else clearances[point]) if point in clearances else 0.12
                for point in (start, end)
            )
            points = [start + direction * (start_gap + 0.09j), end - direction * (end_gap - 0.09j)]
            stroke = _get_level_stroke(canvas.theme, term_level)
            if grid.cell_size < 30:
                stroke = Stroke(stroke.colour, 1.3, stroke.style, stroke.head, arrow_size=0.3)
            canvas.add_line(points, stroke, Tag(f"step-{step_index}", "step"))
