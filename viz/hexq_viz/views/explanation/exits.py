"""Why a pair is an exit: its outcomes in two contexts, side by side, with the difference highlighted."""

from collections.abc import Collection, Sequence
from copy import replace
from math import isclose
from typing import NamedTuple

from hexq_graph.decomposition.exits import ExitReasonKind
from hexq_graph.explain.behaviour import Behaviour, build_common_behaviour
from hexq_graph.explain.exits import PairExplanation
from hexq_graph.hierarchy.execution import Step
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.cases import Outcome
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import (
    format_count,
    format_distinct_numbers,
    format_short_number,
    format_state_compact,
    format_value,
)
from hexq_viz.components.explanation_panel import (
    TEXT_FONT_SIZE,
    ExplanationPanel,
    get_highlight_style,
    get_thumbnail_world,
    make_world_thumbnail,
)
from hexq_viz.components.fitting import stack_to_fit
from hexq_viz.components.line_styles import get_exit_stroke, get_transition_stroke
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, make_text, stack_horizontally, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

_MAX_OUTCOMES, _MAX_CELL_WIDTH, _MAX_ROW_CELL_WIDTH, _PADDING = 4, 110, 165, 12
_CARD_GAP, _CELL_PADDING, _ROW_PADDING = 14, 16, 6
_MAX_HEIGHT_RATIO = 1.1  # `Theme.max_height` assumes a longer caption and legend than those of a witness
_SEARCH_RADIUS = 200


class _Cell(NamedTuple):
    """One part of a state's box: its prefix, its context or the end of the episode."""

    text: str
    kind: str
    is_highlighted: bool = False


class _Card(NamedTuple):
    """A witness, the witness to compare it with, the context variables to show and the reasons to highlight."""

    title: str
    behaviour: Behaviour
    other: Behaviour | None
    variables: list[str]
    reason_kinds: Collection[ExitReasonKind]


def build_pair_panel(
    explanation: PairExplanation, theme: Theme, reason_kind: ExitReasonKind | None = None
) -> ExplanationPanel:
    """Build a panel with one card for each witness. It highlights `reason_kind`, or by default every reason."""
    witnesses = explanation.witnesses
    if not witnesses:
        return ExplanationPanel(None, explanation.details)
    variables = _select_context_variables(witnesses)
    kinds = [reason_kind] if reason_kind else [reason.kind for reason in explanation.reasons]
    others: Sequence[Behaviour | None] = witnesses[::-1] if len(witnesses) == 2 else [None]
    cards = [
        _Card(_format_heading(behaviour), behaviour, other, variables, kinds)
        for behaviour, other in zip(witnesses, others)
    ]
    if len(cards) == 1 and "step_reward" in kinds and (ordinary_step := _find_ordinary_step(witnesses[0].pair)):
        cards = [
            cards[0]._replace(title="this pair"),
            _Card("a step inside a region", ordinary_step, None, variables, ()),
        ]
    body, has_thumbnails = _draw_columns(cards, theme)
    for outcome_count in range(_MAX_OUTCOMES, 1, -1):
        if body.box.size.imag <= _MAX_HEIGHT_RATIO * theme.max_height:
            break
        body, has_thumbnails = _draw_rows(cards, outcome_count, theme)
    level = witnesses[0].pair.level.number
    legend = [make_shape_entry(theme, "box", *_get_cell_style(theme, "prefix", level), "prefix")]
    if variables:
        legend.append(make_shape_entry(theme, "box", *_get_cell_style(theme, "context", level), "context"))
    if explanation.is_exit:
        legend.append(make_shape_entry(theme, "box", *get_highlight_style(theme), "what makes it an exit"))
    if has_thumbnails and explanation.level.mdp.hints.tokens:
        legend += get_thumbnail_world(explanation.level, theme).build_legend()
    return ExplanationPanel(body, explanation.details, legend)


def _draw_columns(cards: Sequence[_Card], theme: Theme) -> tuple[Canvas, bool]:
    """Draw `cards` side by side, with their parts aligned. Also return whether they have thumbnails."""
    transitions = []
    for card in cards:
        transition, _ = _draw_transition(card, _MAX_OUTCOMES, theme)
        transitions.append(stack_vertically([transition, *_draw_remarks(card, _MAX_OUTCOMES, theme)], 8, 0.5))
    width = max(min(200, theme.max_width - 2 * _PADDING), *(canvas.box.size.real for canvas in transitions))
    thumbnails = [thumbnail for card in cards if (thumbnail := _draw_thumbnail(card, width + 160j, theme))]
    columns, top = [Canvas(theme) for _ in cards], 0.0
    for row in ([_draw_heading(card, width, theme) for card in cards], thumbnails, transitions):
        height = max((part.box.size.imag for part in row), default=0)
        for index, (column, part) in enumerate(zip(columns, row)):
            column.add_canvas(part, top * 1j + (complex(width, height) - part.box.size) / 2, f"witness-{index}-")
        top += height + 12 * bool(row)
    for column in columns:
        column.add_panel(Box(0, 0, width, top - 12).add_margin(_PADDING), None, Stroke(theme.faint, 0.9))
    return stack_to_fit(theme, columns, _CARD_GAP * (1 + 1j)), bool(thumbnails)


def _draw_rows(cards: Sequence[_Card], outcome_count: int, theme: Theme) -> tuple[Canvas, bool]:
    """Draw `cards` as rows, for a limited height. Also return whether they have thumbnails."""
    rows = []
    for card in cards:
        row, start = _draw_transition(card, outcome_count, theme, is_row=True)
        heading = _draw_heading(card, row.box.size.real, theme)
        remarks = stack_horizontally(_draw_remarks(card, outcome_count, theme) or [Canvas(theme)], 4)
        heading_bottom = start.top if heading.box.size.real < start.size.real + 2 * _PADDING else row.box.top
        row.add_canvas(heading, complex(start.left, heading_bottom - 5 - heading.box.size.imag))
        row.add_canvas(remarks, complex(min(start.left, start.right - remarks.box.size.real), start.bottom + 5))
        rows.append(row)
    left, right = min(row.box.left for row in rows), max(row.box.right for row in rows)
    free_width = theme.max_width - (right - left) - 2 * _ROW_PADDING - _PADDING
    max_size = complex(min(free_width, 200), max(row.box.size.imag for row in rows))
    thumbnails = [thumbnail for card in cards if (thumbnail := _draw_thumbnail(card, max_size, theme))]
    left -= max((thumbnail.box.size.real + _PADDING for thumbnail in thumbnails), default=0)
    for row, thumbnail in zip(rows, thumbnails):
        row.add_canvas(thumbnail, complex(left, row.box.centre.imag - thumbnail.box.size.imag / 2))
    for row in rows:
        row.add_panel(row.box._replace(left=left, right=right).add_margin(_ROW_PADDING), None, Stroke(theme.faint, 0.9))
    rows = [row.copy_with_prefix(f"witness-{index}-") for index, row in enumerate(rows)]
    return stack_vertically(rows, _ROW_PADDING), bool(thumbnails)


def _draw_heading(card: _Card, width: float, theme: Theme) -> Canvas:
    return make_text(theme, wrap_text(card.title, theme.font, 11, width, True), 11, bold=True)


def _find_ordinary_step(exit_pair: Pair) -> Behaviour | None:
    """Return the behaviour of a non-exit pair near `exit_pair` that changes the prefix, and so has the step reward."""
    pairs = exit_pair.level.pairs
    indices = range(max(0, exit_pair.index - _SEARCH_RADIUS), min(len(pairs), exit_pair.index + _SEARCH_RADIUS))
    for index in sorted(indices, key=lambda index: abs(index - exit_pair.index)):
        pair = pairs[index]
        if not pair.is_exit and any(successor.prefix != pair.state for successor in pair.landings):
            return build_common_behaviour(pair)
    return None


def _select_context_variables(witnesses: Sequence[Behaviour]) -> list[str]:
    """Return the context variables that a witness depends on or changes, or all of them if there are none."""
    relevant = {name for witness in witnesses for name in witness.condition}
    relevant |= {name for witness in witnesses for outcome in witness.outcomes for name in outcome.changes}
    return [name for name in witnesses[0].context if name in relevant] or list(witnesses[0].context)


def _format_heading(behaviour: Behaviour) -> str:
    heading = behaviour.condition_text if behaviour.context else "at the top level"
    return heading if behaviour.samples is None else f"{heading} ({format_count(behaviour.samples, 'sample')})"


def _sort_outcomes(card: _Card) -> list[Outcome]:
    """Return the outcomes, with those that make the pair an exit first. The sort is stable."""
    return sorted(
        card.behaviour.outcomes,
        key=lambda outcome: not any(cell.is_highlighted for cell in _make_successor_cells(card, outcome)),
    )


def _draw_thumbnail(card: _Card, max_size: complex, theme: Theme) -> Canvas | None:
    pair = card.behaviour.pair
    state = {**pair.state, **card.behaviour.context}
    outcomes = _sort_outcomes(card)
    if outcomes and (first := outcomes[0]).done:  # a behaviour omits the final state, which the model may give
        endings = [outcome for outcome in pair.level.mdp.outcomes(state, pair.action) if outcome.done]
        outcomes = sorted(endings, key=lambda outcome: abs(outcome.reward - first.reward))
    steps = (
        Step(state, pair.action, outcome.reward, {**state, **outcome.changes}, outcome.done, (), pair)
        for outcome in outcomes
    )
    return make_world_thumbnail(pair.level, state, theme, max_size, next(steps, None))


def _draw_transition(card: _Card, outcome_count: int, theme: Theme, *, is_row: bool = False) -> tuple[Canvas, Box]:
    """Draw the state and arrows to at most `outcome_count` successors. Also return the box of the state.

    If `is_row`, the cells of each successor are side by side.
    """
    behaviour, variables = card.behaviour, card.variables
    pair, canvas = behaviour.pair, Canvas(theme)
    state, level = {**pair.state, **behaviour.context}, pair.level.number
    shown = sorted(_sort_outcomes(card)[:outcome_count], key=lambda outcome: -outcome.probability)
    successors = [_make_successor_cells(card, outcome) for outcome in shown]
    successors = successors or [[_Cell("not available", "end", "availability" in card.reason_kinds)]]

    action = wrap_text(format_value(pair.action), theme.font, TEXT_FONT_SIZE, min(110, theme.max_width / 5))
    labels = [format_short_number(outcome.probability) if len(shown) > 1 else "" for outcome in shown] or [""]
    branch_x = canvas.measure_text(action, TEXT_FONT_SIZE).real + 14
    successor_x = branch_x + (
        max(canvas.measure_text(label, SMALL_FONT_SIZE).real for label in labels) + 34 if len(successors) > 1 else 12
    )
    text_width = (theme.max_width - 2 * _PADDING - successor_x) / 2 - _CELL_PADDING
    text_width = min(_MAX_ROW_CELL_WIDTH if is_row else _MAX_CELL_WIDTH, text_width)
    (start,) = _draw_state_boxes(theme, [_make_state_cells(behaviour, state, variables)], level, text_width)
    successor_boxes = _draw_state_boxes(theme, successors, level, text_width, is_row)
    start_box = canvas.add_canvas(start, -start.box.size.real - 0.5j * start.box.size.imag)
    canvas.add_text(
        complex(branch_x / 2 + 2, -3 - canvas.measure_text(action, TEXT_FONT_SIZE).imag / 2), action, TEXT_FONT_SIZE
    )
    stroke = get_exit_stroke(theme) if pair.is_exit else get_transition_stroke(theme)
    stroke = stroke if behaviour.outcomes else replace(stroke, style="dashed", head="tee")
    y = -(sum(box.box.size.imag + 8 for box in successor_boxes) - 8) / 2
    for box, label in zip(successor_boxes, labels):
        placed = canvas.add_canvas(box, complex(successor_x, y))
        middle, y = placed.centre.imag * 1j, placed.bottom + 8
        canvas.add_line(
            [1, branch_x, branch_x + middle, successor_x + middle - 1] if abs(middle) > 0.1 else [1, successor_x - 1],
            stroke,
        )
        if label:
            canvas.add_text(branch_x + 8 + middle - 8j, label, SMALL_FONT_SIZE, theme.muted, align="left")
    return canvas, start_box


def _draw_remarks(card: _Card, outcome_count: int, theme: Theme) -> list[Canvas]:
    """Draw the number of outcomes beyond `outcome_count`, the reward, and the reason for a delay."""
    behaviour, level, parts = card.behaviour, card.behaviour.pair.level, []
    if (omitted_count := len(behaviour.outcomes) - outcome_count) > 0:
        parts.append(
            make_text(theme, f"and {format_count(omitted_count, 'more outcome')}", SMALL_FONT_SIZE, theme.muted)
        )
    if behaviour.outcomes:
        parts.append(_draw_reward(card, theme))
    if "delay" in card.reason_kinds:
        step_reward = format_short_number(level.step_reward or 0.0, 4)
        cell = _Cell(f"no cycle at reward {step_reward} can be reached from here", "reward", is_highlighted=True)
        parts += _draw_state_boxes(theme, [[cell]], level.number, 150)
    return parts


def _make_state_cells(behaviour: Behaviour, state: State, variables: list[str]) -> list[_Cell]:
    """Return the prefix and context cells of `state`. A context that is neither read nor changed has no values."""
    prefix = _Cell(format_state_compact({name: state[name] for name in behaviour.pair.state}), "prefix")
    if not variables:
        return [prefix]
    changes_context = any(name in outcome.changes for outcome in behaviour.outcomes for name in variables)
    is_any_context = not behaviour.condition and not changes_context
    text = "any context" if is_any_context else format_state_compact({name: state[name] for name in variables})
    return [prefix, _Cell(text, "context")]


def _make_successor_cells(card: _Card, outcome: Outcome) -> list[_Cell]:
    """Return the cells of the successor of `outcome`, highlighting those that make the pair an exit."""
    cells = _make_outcome_cells(card, outcome)
    if "reward" not in card.reason_kinds or len({other.reward for other in card.behaviour.outcomes}) == 1:
        return cells
    is_distinct = not card.other or all(outcome.reward != other.reward for other in card.other.outcomes)
    return [*cells, _Cell(f"reward {format_short_number(outcome.reward, 4)}", "reward", is_distinct)]


def _make_outcome_cells(card: _Card, outcome: Outcome) -> list[_Cell]:
    """Return the cells of the next state of `outcome`, or one cell for the end of the episode."""
    _, behaviour, other, variables, reason_kinds = card
    pair = behaviour.pair
    if outcome.done:
        return [_Cell("the episode ends", "end", "ends" in reason_kinds)]
    next_state = {**pair.state, **behaviour.context, **outcome.changes}
    prefix, *context = _make_state_cells(behaviour, next_state, variables)
    if "leaves" in reason_kinds:
        source_region, region = (pair.level.region_of(state) for state in (pair.source, pair.level.locate(next_state)))
        prefix = _Cell(f"{prefix.text} in region {region.index}", "prefix", region != source_region)
    elif other and "transition" in reason_kinds:
        change = behaviour.get_prefix_change(outcome)
        probabilities = (witness.change_distribution.get(change, 0) for witness in (behaviour, other))
        prefix = prefix._replace(is_highlighted=not isclose(*probabilities, rel_tol=1e-12))
    changes_context = "context" in reason_kinds and any(name in behaviour.context for name in outcome.changes)
    return [prefix, *(cell._replace(is_highlighted=changes_context) for cell in context)]


def _draw_reward(card: _Card, theme: Theme) -> Canvas:
    behaviour, other, is_exit_reason = card.behaviour, card.other, "reward" in card.reason_kinds
    other_reward = other.reward if other and other.outcomes else behaviour.reward
    if "step_reward" in card.reason_kinds:
        other_reward, is_exit_reason = behaviour.pair.level.step_reward or 0.0, True
    reward_text, other_text = (
        format_distinct_numbers(behaviour.reward, other_reward)
        if is_exit_reason
        else (format_short_number(behaviour.reward, 4),) * 2
    )
    label = f"{'mean ' * behaviour.is_averaged}reward {reward_text.replace('-', '−', 1)}"
    return _draw_state_boxes(theme, [[_Cell(label, "reward", reward_text != other_text)]], 0)[0]


def _get_cell_style(theme: Theme, kind: str, level: int) -> tuple[str | None, Stroke | None]:
    if kind == "reward":
        return None, None
    fill = theme.blend_with_background(theme.get_level_colour(level), 0.16) if kind == "prefix" else theme.background
    return fill, Stroke(theme.muted, 0.7)


def _draw_state_boxes(
    theme: Theme,
    states: Sequence[Sequence[_Cell]],
    level: int,
    text_width: float = _MAX_CELL_WIDTH,
    is_row: bool = False,
) -> list[Canvas]:
    """Draw each of `states` as a column of cells or, if `is_row`, as a row. The columns have equal widths."""
    labels = {cell: wrap_text(cell.text, theme.font, TEXT_FONT_SIZE, text_width) for cells in states for cell in cells}
    sizes = {
        cell: Canvas(theme).measure_text(label, TEXT_FONT_SIZE) + _CELL_PADDING + 9j for cell, label in labels.items()
    }
    width, boxes = max(size.real for size in sizes.values()), []
    for cells in states:
        canvas, corner = Canvas(theme), 0j
        for cell in cells:
            fill, stroke = (
                get_highlight_style(theme) if cell.is_highlighted else _get_cell_style(theme, cell.kind, level)
            )
            size = complex(width, sizes[cell].imag)
            if is_row:
                column_width = max(other_size.real for other, other_size in sizes.items() if other.kind == cell.kind)
                size = complex(column_width, max(sizes[other].imag for other in cells))
            canvas.add_shape(
                "box", corner + size / 2, size, labels[cell], fill=fill, stroke=stroke, font_size=TEXT_FONT_SIZE
            )
            corner += size.real if is_row else size.imag * 1j
        # Highlighted cells are drawn last, so that their neighbours do not cover their outlines.
        canvas.shapes.sort(key=lambda shape: shape.stroke == get_highlight_style(theme)[1])
        boxes.append(canvas)
    return boxes
