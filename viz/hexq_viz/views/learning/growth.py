"""The hierarchy at several stages of a learning run, each as a small DAG."""

import numpy as np

from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.learning.hexq.base import Stage
from hexq_graph.learning.run import Run
from hexq_graph.utils.formatting import format_count, format_truncated_list
from hexq_viz.components.labels import format_value_label
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text, stack_vertically, wrap_rows
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme
from hexq_viz.views.hierarchy.dag import add_call_edges, format_node_id
from hexq_viz.views.learning.discoveries import collect_exit_keys

MAX_PANELS, MAX_ROW_NODES, MAX_LEVELS = 6, 5, 8
_GAP, _PADDING, _ROW_GAP = 7, 8, 26


def draw_growth(run: Run, theme: Theme) -> Diagram:
    """Draw up to `MAX_PANELS` stages of `run`, and highlight the sub-MDPs that have a new exit."""
    final_exits, stages = collect_exit_keys(run.hierarchy), _select_stages(run)
    measure = Canvas(theme).measure_text
    headings = [_format_row_heading(level) for stage in stages for level in stage.hierarchy.levels[:MAX_LEVELS]]
    margin = max(measure(line, SMALL_FONT_SIZE, True).real for heading in headings for line in heading) + 2 * _PADDING
    for row_limit in range(MAX_ROW_NODES, 1, -1):  # the largest that fits `theme.max_width`
        rows = [
            [_select_sub_mdps(level, final_exits, row_limit) for level in stage.hierarchy.levels[:MAX_LEVELS]]
            for stage in stages
        ]
        names = [_format_target(sub_mdp) for panel in rows for row in panel for sub_mdp in row]
        size = Box.from_points([0, *(measure(name, SMALL_FONT_SIZE) for name in [*names, "root"])]).size + 10 + 8j
        column_count = max(min(len(level.sub_mdps), row_limit) for stage in stages for level in stage.hierarchy.levels)
        if margin + column_count * (size.real + _GAP) + _PADDING - _GAP <= theme.max_width:
            break

    panels, known_exits = [], set[object]()
    for index, (stage, stage_rows) in enumerate(zip(stages, rows)):
        body = _draw_stage(theme, stage, stage_rows, known_exits, final_exits, size, margin, max(column_count, 2))
        title = make_text(theme, f"After {format_count(stage.steps, 'step')}", 11, bold=True)
        panels.append(stack_vertically([title, body.copy_with_prefix(f"stage-{index}-")], 6))
        known_exits = collect_exit_keys(stage.hierarchy)
    colour = theme.get_level_colour(1)
    legend = [
        make_shape_entry(theme, "rounded", theme.background, Stroke(colour, 1.2), "sub-MDP, named by its exit state"),
        make_shape_entry(
            theme, "rounded", theme.blend_with_background(colour, 0.4), Stroke(colour, 1.2), "with a new exit"
        ),
    ]
    if not all(_is_retained(sub_mdp, final_exits) for panel in rows for row in panel for sub_mdp in row):
        legend.append(
            make_shape_entry(theme, "rounded", theme.background, Stroke(colour, 1, "dashed"), "removed later")
        )
    notes = [f"Only the lowest {MAX_LEVELS} levels are shown."] * (len(run.hierarchy.levels) > MAX_LEVELS)
    panels_per_row = 3 if panels[0].box.size.real < 300 and len(panels) != 4 else 2
    row_width = panels_per_row * (max(panel.box.size.real for panel in panels) + 20)
    body = wrap_rows(panels, min(row_width, theme.max_width), 20 + 20j)
    subtitle = f"{format_count(len(final_exits), 'exit')} found in a run of {format_count(run.steps, 'step')}"
    return build_diagram(body, f"The hierarchy of {run.hierarchy.mdp.name} during learning", subtitle, legend, notes)


def _select_stages(run: Run) -> list[Stage]:
    """Select evenly among the stages that set a new maximum of final exits found. The last has exactly those."""
    final_exits, stages, best_count = collect_exit_keys(run.hierarchy), [], 0
    for stage in run.stages:
        exits = collect_exit_keys(stage.hierarchy)
        if exits == final_exits and stage.hierarchy.order == run.hierarchy.order:
            stages.append(stage)
            break
        if best_count < len(exits & final_exits) < len(final_exits):
            stages.append(stage)
            best_count = len(exits & final_exits)
    return [stages[index] for index in np.unique(np.linspace(0, len(stages) - 1, MAX_PANELS).round().astype(int))]


def _select_sub_mdps(level: Level, final_exits: set[object], row_limit: int) -> list[SubMDP]:
    """Select the sub-MDPs of one row, preferring those that the final hierarchy retains."""
    if len(level.sub_mdps) <= row_limit:
        return list(level.sub_mdps)
    return sorted(level.sub_mdps, key=lambda sub_mdp: not _is_retained(sub_mdp, final_exits))[: row_limit - 1]


def _draw_stage(
    theme: Theme,
    stage: Stage,
    rows: list[list[SubMDP]],
    known_exits: set[object],
    final_exits: set[object],
    size: complex,
    margin: float,
    column_count: int,
) -> Canvas:
    canvas, boxes = Canvas(theme), dict[str, Box]()
    pitch, height = size.real + _GAP, max(size.imag, 24) + 2 * _PADDING - 4
    for depth, (level, row) in enumerate(reversed(list(zip(stage.hierarchy.levels, rows)))):
        colour, top = theme.get_level_colour(level.number), depth * (height + _ROW_GAP)
        band = Box(0, top, margin + column_count * pitch + _PADDING - _GAP, top + height)
        canvas.add_panel(band, theme.blend_with_background(colour, 0.085))
        name, exits = _format_row_heading(level)
        canvas.add_text(complex(_PADDING, band.centre.imag - 6), name, SMALL_FONT_SIZE, colour, bold=True, align="left")
        canvas.add_text(complex(_PADDING, band.centre.imag + 6), exits, SMALL_FONT_SIZE, theme.muted, align="left")
        omitted_count = len(level.sub_mdps) - len(row)
        first_centre = complex(
            margin + size.real / 2 + (column_count - len(row) - bool(omitted_count)) * pitch / 2, band.centre.imag
        )
        for index, sub_mdp in enumerate(row):
            exit_keys = {pair.key for pair in sub_mdp.exits}
            fill = (
                theme.blend_with_background(colour, 0.4)
                if (exit_keys & final_exits) - known_exits
                else theme.background
            )
            stroke = Stroke(colour, 1.2) if _is_retained(sub_mdp, final_exits) else Stroke(colour, 1, "dashed")
            centre, tag = first_centre + index * pitch, Tag(format_node_id((level.number, sub_mdp.index)), "sub-mdp")
            boxes[tag.id] = canvas.add_shape(
                "rounded",
                centre,
                size,
                _format_target(sub_mdp),
                fill=fill,
                stroke=stroke,
                font_size=SMALL_FONT_SIZE,
                tag=tag,
            )
        if omitted_count:
            canvas.add_text(first_centre + len(row) * pitch, f"+{omitted_count:,}", SMALL_FONT_SIZE, theme.muted)
    calls = {
        (format_node_id((sub_mdp.level.number, sub_mdp.index)), format_node_id(callee)): (sub_mdp.level.number, "")
        for row in rows[1:]
        for sub_mdp in row
        for callee in stage.hierarchy.dag[sub_mdp.level.number, sub_mdp.index]
        if format_node_id(callee) in boxes
    }
    add_call_edges(canvas, calls, boxes)
    return canvas


def _is_retained(sub_mdp: SubMDP, final_exits: set[object]) -> bool:
    return sub_mdp.target is None or not final_exits.isdisjoint(pair.key for pair in sub_mdp.exits)


def _format_row_heading(level: Level) -> tuple[str, str]:
    caption = "top level" if level.is_top else format_count(len(level.exits), "exit")
    return format_truncated_list(level.variables, 2, ", "), caption


def _format_target(sub_mdp: SubMDP) -> str:
    """Format the target's values for the variables of the sub-MDP's level and of the level below."""
    if sub_mdp.target is None:
        return sub_mdp.label
    levels = [level for level in (sub_mdp.level, sub_mdp.level.below) if level]
    target, mdp = sub_mdp.target, sub_mdp.level.mdp
    lines = (
        format_truncated_list([format_value_label(mdp, name, target[name]) for name in level.variables], 3, ", ")
        for level in levels
    )
    return "\n".join(lines)
