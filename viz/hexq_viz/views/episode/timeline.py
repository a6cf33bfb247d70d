"""An episode as nested calls: a row for each level, and a bar for each call of a sub-MDP."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil, inf

from hexq_graph.hierarchy.execution import Episode, Step
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.utils.formatting import format_count, format_short_number, format_value
from hexq_graph.utils.validation import check_integer
from hexq_viz.components.fitting import clamp_font_size, has_width_limit
from hexq_viz.components.labels import (
    format_level_title,
    format_state_label,
    format_sub_mdp_label,
    format_target_lines,
    format_value_label,
)
from hexq_viz.figure.bar_chart import Bar, BarChart, BarLabel, select_ticks
from hexq_viz.figure.plot import Plot, compute_plot_frame
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Stroke
from hexq_viz.scene.fonts import escape_control_characters, measure_text
from hexq_viz.theme import Theme

MAX_STEPS, CONTINUING_STEPS, MAX_LEVELS, MAX_BANDS = 300, 30, 12, 5
_MAX_WIDTH, _MIN_LABELLED_STEP_WIDTH, _WRAPPED_STEP_WIDTH, _ROW_HEIGHT = 900, 11, 15, 28
_STEP_NUMBER_INTERVAL = 5
_ROW_GAP = 0.18  # in units of one row


def draw_timeline(episode: Episode, theme: Theme, *, horizon: int | None = None) -> Plot:
    """Draw rows for the root, the calls of each level, the actions and the rewards of the first `horizon` steps.

    The default `horizon` is `MAX_STEPS`, or `CONTINUING_STEPS` if the episode may never end. Steps that would be
    too narrow for their labels wrap into at most `MAX_BANDS` bands of these rows.
    """
    if horizon is None:
        is_continuing = not episode.done and episode.steps and episode.hierarchy.choose(episode[0].state).steps == inf
        horizon = CONTINUING_STEPS if is_continuing else MAX_STEPS
    horizon = check_integer("horizon", horizon)
    hierarchy, steps = episode.hierarchy, episode.steps[:horizon]
    levels, step_count = hierarchy.levels[:MAX_LEVELS][::-1], max(len(steps), 1)
    actions = {escape_control_characters(format_value(step.action)) for step in steps}
    label_width = max((measure_text(action, theme.font, SMALL_FONT_SIZE).real for action in actions), default=0)
    row_labels = [*map(format_level_title, levels), "Action", "Reward"]
    width = max(min((label_width + 7) * step_count, _MAX_WIDTH), 340)
    if has_width_limit(theme):
        row_label_width = max(measure_text(label, theme.font, 10).real for label in row_labels) + 10
        width = theme.max_width - min(row_label_width, 0.4 * theme.max_width) - 8
    band_length = _select_band_length(step_count, width)
    band_starts, step_width = range(0, step_count, band_length), width / band_length
    is_rotated = label_width + 4 > step_width >= _MIN_LABELLED_STEP_WIDTH
    action_height = max(1, (label_width + 12) / _ROW_HEIGHT) if is_rotated else 1  # in units of one row
    rows = [*range(len(levels)), len(levels) + (action_height - 1) / 2, len(levels) + action_height]
    is_wrapped = len(band_starts) > 1
    if is_wrapped:  # each band numbers its own steps, in place of the x axis
        row_labels, rows = ["Step", *row_labels], [0, *(row + 0.8 for row in rows)]
    band_height = rows[-1] + 1.4
    all_rows = [index * band_height + row for index in range(len(band_starts)) for row in rows]

    title, subtitle = f"An episode of {hierarchy.mdp.name}", _format_subtitle(episode, horizon)
    size, row_labels = complex(width, _ROW_HEIGHT * (all_rows[-1] + 1)), row_labels * len(band_starts)
    frame = compute_plot_frame(theme, title, subtitle, size, row_labels, right=8, bottom=0 if is_wrapped else 32)
    ticks = select_ticks(band_length, min(10, int(frame.axes_box.size.real // 30)), min_step=1)
    chart = BarChart(frame, band_length, all_rows, has_y_axis=False)
    if not is_wrapped:
        chart.x_ticks, chart.x_label = {tick: f"{tick:,}" for tick in ticks}, "steps taken"
    if step_width < _MIN_LABELLED_STEP_WIDTH:
        frame.row_labels[-1] = ""
    for band_index, start in enumerate(band_starts):
        band, top = steps[start : start + band_length], band_index * band_height
        *level_rows, action_row, reward_row = (top + row for row in rows[is_wrapped:])
        for row, level in zip(level_rows, levels):
            _add_calls(chart, row, band, level, step_width)
        _add_actions(chart, action_row, band, action_height, step_width, is_rotated=is_rotated)
        _add_rewards(chart, reward_row, band, step_width)
        for index in range(_STEP_NUMBER_INTERVAL - 1, len(band), _STEP_NUMBER_INTERVAL) if is_wrapped else ():
            chart.labels.append(BarLabel(top, index + 0.5, f"{start + index + 1:,}", theme.muted, align="centre"))
        chart.dividers += [top - 0.7] * (band_index > 0)
    return chart.build_plot()


def _select_band_length(step_count: int, width: float) -> int:
    """Return the number of steps per band. It is `step_count` if they are legible in one band, or need too many."""
    max_length = _STEP_NUMBER_INTERVAL * int(width / _WRAPPED_STEP_WIDTH / _STEP_NUMBER_INTERVAL)
    if width / step_count >= _MIN_LABELLED_STEP_WIDTH or step_count > MAX_BANDS * max_length:
        return step_count
    return _STEP_NUMBER_INTERVAL * ceil(step_count / ceil(step_count / max_length) / _STEP_NUMBER_INTERVAL)


def _compute_bar_gap(step_width: float) -> float:
    return min(1.2 / step_width, 0.2)


def _add_calls(chart: BarChart, row: float, steps: Sequence[Step], level: Level, step_width: float) -> None:
    """Add a bar for each call on `level`. A bar that is too narrow for a label has its target values, rotated."""
    theme, gap = chart.frame.headings.theme, _compute_bar_gap(step_width)
    colour = theme.get_level_colour(level.number)
    fill, stroke = theme.blend_with_background(colour, 0.16), Stroke(colour, min(1, step_width / 8))
    select_label = cache(_select_call_label)
    for sub_mdp, start, length in _iter_calls(steps, level):
        chart.bars.append(Bar(row, start + gap, length - 2 * gap, fill, 1 - _ROW_GAP, stroke))
        name, is_rotated = select_label(sub_mdp, theme, length * step_width - 8), False
        if not name and length * step_width >= _MIN_LABELLED_STEP_WIDTH:
            name, is_rotated = select_label(sub_mdp, theme, _ROW_HEIGHT * (1 - _ROW_GAP) - 4), True
        if name:
            x = start + length / 2
            chart.labels.append(BarLabel(row, x, name, theme.foreground, align="centre", is_rotated=is_rotated))


def _add_actions(
    chart: BarChart, row: float, steps: Sequence[Step], height: float, step_width: float, *, is_rotated: bool
) -> None:
    theme, gap = chart.frame.headings.theme, _compute_bar_gap(step_width)
    fill = theme.blend_with_background(theme.muted, 0.13)
    for index, step in enumerate(steps):
        chart.bars.append(Bar(row, index + gap, 1 - 2 * gap, fill, height - _ROW_GAP))
        if step_width >= _MIN_LABELLED_STEP_WIDTH:
            name = escape_control_characters(format_value(step.action))
            chart.labels.append(
                BarLabel(row, index + 0.5, name, theme.foreground, align="centre", is_rotated=is_rotated)
            )


def _add_rewards(chart: BarChart, row: float, steps: Sequence[Step], step_width: float) -> None:
    theme = chart.frame.headings.theme
    size = clamp_font_size(theme, 8)
    for index, step in enumerate(steps if step_width >= _MIN_LABELLED_STEP_WIDTH else ()):
        width = measure_text(text := format_short_number(step.reward), theme.font, size).real
        if width < step_width or (width < _ROW_HEIGHT and len(text) > 2):  # a rotated -1 reads as one symbol
            chart.labels.append(
                BarLabel(row, index + 0.5, text, theme.muted, size, "centre", is_rotated=width >= step_width)
            )


def _iter_calls(steps: Sequence[Step], level: Level) -> Iterator[tuple[SubMDP, int, int]]:
    """Yield the sub-MDP, the index of the first step and the step count of each call on `level`."""
    start_index = 0
    for step_index, step in enumerate(steps, 1):
        active_sub_mdp = step.stack[-level.number]
        has_returned = step.pair.level.number > level.number
        if has_returned or step_index == len(steps) or steps[step_index].stack[-level.number] != active_sub_mdp:
            yield active_sub_mdp, start_index, step_index - start_index
            start_index = step_index


def _select_call_label(sub_mdp: SubMDP, theme: Theme, max_width: float) -> str:
    """Return the most detailed label for a call of `sub_mdp` that is narrower than `max_width`, or ""."""
    labels, level = [format_sub_mdp_label(sub_mdp), format_target_lines(sub_mdp)[0]], sub_mdp.level
    if (target := sub_mdp.target) is not None:
        values = ", ".join(format_value_label(level.mdp, name, target[name]) for name in level.variables)
        labels += [f"to {values}", values]
    escaped_labels = map(escape_control_characters, labels)
    return next(
        (text for text in escaped_labels if measure_text(text, theme.font, SMALL_FONT_SIZE).real < max_width), ""
    )


def _format_subtitle(episode: Episode, horizon: int) -> str:
    hierarchy = episode.hierarchy
    start = f"From {format_state_label(hierarchy.mdp, episode[0].state, 5)}: " if episode.steps else ""
    length = format_count(len(episode), "step") + ("" if episode.done else ", truncated")
    total = f"{'discounted ' * (hierarchy.discount < 1)}return {format_short_number(episode.discounted_return, 6)}"
    parts = [f"{start}{length}, {total}. A bar is one call of a sub-MDP, labelled with its target."]
    if len(episode) > horizon:
        parts.append(f"The picture ends after {format_count(horizon, 'step')}.")
    if len(hierarchy.levels) > MAX_LEVELS:
        parts.append(f"Only the lowest {MAX_LEVELS} levels are shown.")
    return " ".join(parts)
