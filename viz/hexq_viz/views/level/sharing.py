"""Sub-MDP sharing: a tree with separate sub-MDPs for each parent state, beside the DAG that shares them."""

from collections.abc import Sequence
from string import ascii_letters

from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.labels import format_state_label, format_sub_mdp_label
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text, stack_horizontally, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_legend_entry
from hexq_viz.theme import Theme
from hexq_viz.views.hierarchy.dag import add_call_edges

MAX_STATES, MAX_CALLEES = 6, 5
_ELLIPSIS = "…"

type Caller = tuple[str, list[str]]
"""The name of a state of the parent level, and the letters of the sub-MDPs that it calls."""


def draw_sharing(level: Level, theme: Theme) -> Diagram:
    """Draw the sub-MDPs of `level` with and without sharing among the states of the parent level."""
    if level.is_top:
        raise ModelError(f"the view 'sharing' requires level < {level.number}: the top level's sub-MDP is not shared")
    parent_level = level.hierarchy.levels[level.number]
    if len(level.regions) == 1:
        unshared_count = len(parent_level.states) * len(level.sub_mdps)
    else:
        unshared_count = sum(
            len(region.sub_mdps) for state in parent_level.states if (region := parent_level.get_region_below(state))
        )
    headings = (
        f"Without sharing: {format_count(unshared_count, 'sub-MDP')}",
        f"With sharing: {format_count(len(level.sub_mdps), 'sub-MDP')}",
    )
    for is_compact, max_states in [(False, MAX_STATES), *((True, count) for count in range(MAX_STATES, 1, -1))]:
        callers, letters = _list_callers(level, max_states)
        panels = [
            stack_vertically(
                [
                    make_text(theme, heading, 11, bold=True),
                    _draw_call_graph(level, theme, callers, is_shared, is_compact),
                ],
                12,
                0.5,
            ).copy_with_prefix(prefix)
            for heading, is_shared, prefix in zip(headings, (False, True), ("tree-", "dag-"))
        ]
        if all(panel.box.size.real <= theme.max_width for panel in panels):
            break
    legend = [
        make_legend_entry(_add_leaf(Canvas(theme), level, 0, letter, "", 17), format_sub_mdp_label(sub_mdp))
        for sub_mdp, letter in letters.items()
    ]
    is_summarised = any(_ELLIPSIS in leaves for _, leaves in callers)
    notes = ["Summarised: a dashed box represents omitted sub-MDPs."] * is_summarised
    subtitle = f"States of level {parent_level.number} that represent the same region call the same sub-MDPs."
    body = (
        stack_horizontally(panels, 44, 0)
        if sum(panel.box.size.real for panel in panels) < min(760, theme.max_width - 44)
        else stack_vertically(panels, 28, 0.5)
    )
    return build_diagram(body, f"Sharing the sub-MDPs of level {level.number}: {level.name}", subtitle, legend, notes)


def _list_callers(level: Level, max_states: int) -> tuple[list[Caller], dict[SubMDP, str]]:
    """Return at most `max_states` callers of the sub-MDPs of `level`, and the letter of each listed sub-MDP."""
    parent_level = level.hierarchy.levels[level.number]
    letters: dict[SubMDP, str] = {}
    callers, is_truncated = [], len(parent_level.states) > max_states
    for state in parent_level.states[: max_states - is_truncated]:
        region = parent_level.get_region_below(state)
        sub_mdps = region.sub_mdps if region else []
        has_more = len(sub_mdps) > MAX_CALLEES
        leaves = [
            letters.setdefault(sub_mdp, ascii_letters.swapcase()[len(letters)])
            for sub_mdp in sub_mdps[: MAX_CALLEES - has_more]
        ]
        name = format_state_label(level.mdp, parent_level.get_state_values(state))
        if region and len(level.regions) > 1:
            name += f"\nin region {region.index}"
        callers.append((name, leaves + [_ELLIPSIS] * has_more))
    if is_truncated:
        callers.append((f"{len(parent_level.states) - len(callers):,} more", [_ELLIPSIS]))
    return callers, letters


def _wrap_caller_name(theme: Theme, name: str) -> str:
    lines = name.replace("=", "=\n", 1).split("\n")
    return "\n".join(wrap_text(line, theme.font, SMALL_FONT_SIZE, 76) for line in lines)


def _draw_call_graph(
    level: Level, theme: Theme, callers: Sequence[Caller], is_shared: bool, is_compact: bool
) -> Canvas:
    """Draw the root, the `callers` and their sub-MDPs. If `is_shared`, equal sub-MDPs are one node."""
    leaf_size, leaf_gap = (15, 2) if is_compact else (24, 6)
    canvas, leaf_pitch = Canvas(theme), leaf_size + (16 if is_shared else 0) + leaf_gap
    if is_compact:
        callers = [(_wrap_caller_name(theme, name), leaves) for name, leaves in callers]
    largest = Box.from_points(canvas.measure_text(name, SMALL_FONT_SIZE) for name, _ in callers)
    size = complex(largest.right + 16, largest.bottom + 14)
    caller_pitch = max(size.real, 0 if is_shared else leaf_pitch * max(len(leaves) for _, leaves in callers)) + 10
    stroke, parent_number = Stroke(theme.get_level_colour(level.number + 1), 1.2), level.number + 1
    name = f"level {parent_number}"
    fill = theme.blend_with_background(stroke.colour)
    root = canvas.add_shape("rounded", 0, 64 + 26j, name, fill=fill, stroke=stroke, font_size=10, tag=Tag("root"))
    boxes = {"root": root}
    calls, all_leaves = {}, sorted({leaf for _, leaves in callers for leaf in leaves})
    for index, (name, leaves) in enumerate(callers):
        x, caller = _compute_centred_offset(index, callers) * caller_pitch, f"state-{index}"
        boxes[caller] = canvas.add_shape(
            "rounded",
            x + 66j,
            size,
            name,
            fill=theme.background,
            stroke=stroke,
            font_size=SMALL_FONT_SIZE,
            tag=Tag(caller),
        )
        calls["root", caller] = parent_number, ""
        for leaf in leaves:
            siblings: Sequence[str] = all_leaves if is_shared else leaves
            callee = f"sub-{all_leaves.index(leaf)}" if is_shared else f"sub-{index}-{all_leaves.index(leaf)}"
            if callee not in boxes:
                centre = (
                    x * (not is_shared) + _compute_centred_offset(siblings.index(leaf), siblings) * leaf_pitch + 148j
                )
                _add_leaf(canvas, level, centre, leaf, callee, leaf_size, leaf_size + 10 * is_shared)
                boxes[callee] = canvas.shapes[-1].box
            calls[caller, callee] = parent_number, ""
    add_call_edges(canvas, calls, boxes)
    return canvas


def _compute_centred_offset(index: int, items: Sequence[object]) -> float:
    return index - (len(items) - 1) / 2


def _add_leaf(
    canvas: Canvas, level: Level, centre: complex, letter: str, tag_id: str, height: float, width: float = 0
) -> Canvas:
    colour = canvas.theme.get_level_colour(level.number)
    stroke = Stroke(colour, 1.2, "dashed" if letter == _ELLIPSIS else "solid")
    fill = canvas.theme.blend_with_background(colour)
    size = complex(width or height, height)
    canvas.add_shape(
        "rounded", centre, size, letter, fill=fill, stroke=stroke, font_size=SMALL_FONT_SIZE, tag=Tag(tag_id)
    )
    return canvas
