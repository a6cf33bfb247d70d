"""The HexQ DAG: a row for each level, from the root down to the primitive actions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.utils.formatting import (
    format_count,
    format_large_count,
    format_list,
    format_truncated_list,
    format_value,
)
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.components.labels import format_target_lines, format_value_label
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text, stack_vertically
from hexq_viz.scene.geometry import Box, make_descending_curve, make_polyline_curve
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme

MAX_ROW_NODES, MAX_EDGES, MAX_CALLS = 20, 4_000, 150_000


class _Style(NamedTuple):
    """The dimensions of the rows. If `is_uniform`, all nodes of a row have the same width."""

    gap: float
    band_padding: float
    node_padding: complex
    min_text_width: float
    name_size: float
    heading_size: float
    is_uniform: bool


_REGULAR = _Style(14, 13, 20 + 15j, 36, 10, 11, is_uniform=True)
_COMPACT = _Style(3.5, 5, 7 + 10j, 10, SMALL_FONT_SIZE, SMALL_FONT_SIZE + 0.5, is_uniform=False)


@dataclass(frozen=True)
class _RowItem:
    """A node in a row: a sub-MDP, a primitive action, or a placeholder for the omitted nodes."""

    tag: Tag
    name: str
    note: str = ""


def draw_dag(hierarchy: Hierarchy, theme: Theme) -> Diagram:
    """Draw the call graph. Each sub-MDP is labelled with its target and its number of actions."""
    canvas, levels, mdp = Canvas(theme), hierarchy.levels, hierarchy.mdp
    node_counts = [len(mdp.actions), *(len(level.sub_mdps) for level in levels)]
    call_count_bound = sum(
        min(level.storage, len(level.sub_mdps) * child_count) + 10 * len(level.sub_mdps)
        for level, child_count in zip(levels, node_counts)
    )
    row_limit = (
        max(3, min(MAX_ROW_NODES, int((MAX_EDGES / len(levels)) ** 0.5))) if call_count_bound <= MAX_CALLS else 0
    )
    rows = [
        _list_row_items(hierarchy, level_number, node_count, row_limit)
        for level_number, node_count in enumerate(node_counts)
    ]
    style, notes = _REGULAR, []
    headings = [_draw_row_heading(theme, hierarchy, level_number, style) for level_number in range(len(rows))]
    if max(_measure_row(canvas, items, style) for items in rows) > _compute_free_width(theme, headings, style):
        style = _COMPACT
        headings = [_draw_row_heading(theme, hierarchy, level_number, style) for level_number in range(len(rows))]
        free_width = _compute_free_width(theme, headings, style)
        for level_number in reversed(range(len(rows))):
            versions = _iter_shorter_rows(hierarchy, level_number, rows[level_number])
            fitting = (version for version in versions if _measure_row(canvas, version[0], style) <= free_width)
            rows[level_number], key = next(fitting, (rows[level_number], ""))
            notes += [key] * bool(key)
    boxes = _add_rows(canvas, rows, headings, style)

    calls = _collect_calls(hierarchy, rows, boxes) if row_limit else _collect_level_calls(rows)
    add_call_edges(canvas, calls, boxes)
    colour = theme.get_level_colour(len(levels))
    legend = [
        make_shape_entry(theme, "rounded", theme.background, Stroke(colour, 1.4), "sub-MDP, named by its exit state"),
        make_shape_entry(theme, "box", theme.background, Stroke(theme.muted), "primitive action"),
        make_line_entry(theme, _get_call_stroke(theme, len(levels)), "may call"),
    ]
    if level_numbers := [number for number, items in enumerate(rows) if any(map(_is_non_terminating, items))]:
        fill = _get_non_terminating_fill(theme, level_numbers[0])
        stroke = Stroke(theme.get_level_colour(level_numbers[0]), 1.4)
        legend.insert(1, make_shape_entry(theme, "rounded", fill, stroke, "non-terminating sub-MDP"))
    if any(item.tag.classes == "rest" for items in rows for item in items):
        notes += ["Summarised: a dashed box represents the omitted nodes of its row."]
    subtitle = (
        f"{format_count(len(levels), 'level')} and {format_count(sum(node_counts[1:]), 'sub-MDP')}: "
        f"{format_count(hierarchy.storage, 'value')}, "
        f"against {format_large_count(hierarchy.flat_storage)} in a flat table"
    )
    return build_diagram(canvas, f"The HexQ DAG of {mdp.name}", subtitle, legend, notes, lambda: hierarchy.dag)


def format_node_id(node: tuple[int, int]) -> str:
    """Return the SVG id of the DAG node (level number, index). Level 0 holds the primitive actions."""
    return f"sub-{node[0]}-{node[1]}" if node[0] else f"action-{node[1]}"


def _list_row_items(hierarchy: Hierarchy, level_number: int, node_count: int, row_limit: int) -> list[_RowItem]:
    """Return at most `row_limit` items, of which the last is a placeholder if nodes are omitted."""
    items = []
    for index in range(node_count if node_count <= row_limit else row_limit - 1):
        node = (level_number, index)
        if level_number:
            action_count = sum(len(data["actions"]) for data in hierarchy.dag[node].values())
            sub_mdp = hierarchy.levels[level_number - 1].sub_mdps[index]
            name = "\n".join(format_target_lines(sub_mdp))
            classes = "sub-mdp" + " non-terminating" * sub_mdp.is_non_terminating
            items.append(_RowItem(Tag(format_node_id(node), classes), name, format_count(action_count, "action")))
        else:
            items.append(_RowItem(Tag(format_node_id(node), "action"), format_value(hierarchy.mdp.actions[index])))
    if omitted_count := node_count - len(items):
        name = (
            f"{omitted_count:,} more" if items else format_count(omitted_count, "sub-MDP" if level_number else "action")
        )
        items.append(_RowItem(Tag(f"rest-{level_number}", "rest"), name))
    return items


def _iter_shorter_rows(
    hierarchy: Hierarchy, level_number: int, items: list[_RowItem]
) -> Iterator[tuple[list[_RowItem], str]]:
    """Yield ever narrower versions of the row `items`, each with a sentence that explains its labels.

    The labels lose their variable names, then become numbers, and finally nodes are omitted.
    """
    yield items, ""
    nodes = [item for item in items if item.tag.classes != "rest"]
    placeholders, heading = items[len(nodes) :], f"Level {level_number}" if level_number else "Actions"
    node_count = len(hierarchy.mdp.actions)
    if level_number:
        level = hierarchy.levels[level_number - 1]
        node_count, names = len(level.sub_mdps), level.prefix[::-1]
        key = f"{heading}: each sub-MDP shows its target {format_list(names)}."
        for has_hints, has_notes in product((True, False), repeat=2) if len(names) <= 3 else ():
            labels = [_format_target_values(level.sub_mdps[index], has_hints) for index in range(len(nodes))]
            shortened = [
                _RowItem(node.tag, label or node.name.replace(" ", "\n"), node.note * has_notes)
                for node, label in zip(nodes, labels)
            ]
            yield shortened + placeholders, key
    for shown_count in range(len(nodes), 0, -1):
        numbered = [_RowItem(node.tag, str(index)) for index, node in enumerate(nodes[:shown_count])]
        if shown_count < node_count:
            numbered.append(_RowItem(Tag(f"rest-{level_number}", "rest"), f"+{node_count - shown_count:,}"))
        entries = (
            f"[{index}]\N{NO-BREAK SPACE}{', '.join(node.name.splitlines())}"
            for index, node in enumerate(nodes[:shown_count])
        )
        yield numbered, f"{heading}: {'; '.join(entries)}."


def _format_target_values(sub_mdp: SubMDP, has_hints: bool) -> str:
    """Format the values of the target, one per line from the highest variable. Return "" if there is no target."""
    target, level = sub_mdp.target or {}, sub_mdp.level
    return "\n".join(
        _break_before_hint(format_value_label(level.mdp, name, target[name]))
        if has_hints
        else format_value(target[name])
        for name in reversed(level.prefix)
        if name in target
    )


def _break_before_hint(label: str) -> str:
    """Put the hint of a label such as "taxi (aboard)" on its own line, unless the label is short."""
    return label.replace(" (", "\n(", 1) if len(label) > 8 else label


def _draw_row_heading(theme: Theme, hierarchy: Hierarchy, level_number: int, style: _Style) -> Canvas:
    if level_number:
        level: Level = hierarchy.levels[level_number - 1]
        name = f"Level {level_number}"
        lines = [format_truncated_list(level.variables, 4), format_count(level.storage, "value")]
    else:
        name, lines = "Primitive", ["actions"]
    size = style.heading_size - 0.5
    parts = [
        make_text(theme, name, style.heading_size, theme.get_level_colour(level_number), bold=True),
        make_text(theme, wrap_to_width(theme, lines[0], size, theme.max_width / 4), size),
    ]
    return stack_vertically(parts + [make_text(theme, line, SMALL_FONT_SIZE, theme.muted) for line in lines[1:]], 1.5)


def _measure_heading_column(headings: Sequence[Canvas], style: _Style) -> float:
    return max(heading.box.size.real for heading in headings) + 2.6 * style.band_padding


def _compute_free_width(theme: Theme, headings: Sequence[Canvas], style: _Style) -> float:
    """Return the width that `theme.max_width` leaves for the nodes of a row."""
    return theme.max_width - _measure_heading_column(headings, style) - style.band_padding + style.gap / 2


def _measure_nodes(canvas: Canvas, items: Sequence[_RowItem], style: _Style) -> list[complex]:
    names = [canvas.measure_text(item.name, style.name_size) for item in items]
    notes = [canvas.measure_text(item.note, SMALL_FONT_SIZE) if item.note else 0j for item in items]
    widths = [max(name.real, note.real, style.min_text_width) for name, note in zip(names, notes)]
    height = Box.from_points(names).bottom + Box.from_points(notes).bottom
    return [complex(max(widths) if style.is_uniform else width, height) + style.node_padding for width in widths]


def _measure_row(canvas: Canvas, items: Sequence[_RowItem], style: _Style) -> float:
    return sum(size.real + style.gap for size in _measure_nodes(canvas, items, style))


def _add_rows(
    canvas: Canvas, rows: Sequence[Sequence[_RowItem]], headings: Sequence[Canvas], style: _Style
) -> dict[str, Box]:
    """Add a band for each of `rows`, with the last at the top, and return the box of each node by id."""
    theme, padding = canvas.theme, style.band_padding
    row_width = max(_measure_row(canvas, items, style) for items in rows)
    if not style.is_uniform:
        row_width = max(row_width, _compute_free_width(theme, headings, style))
    left = -_measure_heading_column(headings, style)
    boxes, y = {}, 0.0
    for level_number, items in reversed(list(enumerate(rows))):
        heading, sizes = headings[level_number], _measure_nodes(canvas, items, style)
        height = max(Box.from_points(sizes).bottom, heading.box.size.imag) + max(2 * padding - 4, 12)
        band = Box(left, y, row_width + padding - style.gap / 2, y + height)
        fill = theme.blend_with_background(theme.get_level_colour(level_number), 0.085)
        canvas.add_panel(band, fill, tag=Tag(f"level-{level_number}", "level"))
        canvas.add_canvas(heading, complex(left + padding, band.centre.imag - heading.box.size.imag / 2))
        node_width = sum(size.real for size in sizes)
        gap = min(row_width - node_width, 0.9 * node_width + style.gap * len(items)) / max(len(items), 1)
        x = (row_width - node_width - gap * (len(items) - 1)) / 2
        for item, size in zip(items, sizes):
            centre = complex(x + size.real / 2, band.centre.imag)
            boxes[item.tag.id] = _add_node(canvas, item, centre, size, level_number, style.name_size)
            x += size.real + gap
        edge_count = len(items) * len(rows[level_number - 1])
        y = band.bottom + min(18 + 9 * edge_count**0.5 + row_width / 60, 150, theme.max_width / 8)
    return boxes


def _is_non_terminating(item: _RowItem) -> bool:
    return "non-terminating" in item.tag.classes


def _get_non_terminating_fill(theme: Theme, level_number: int) -> str:
    return theme.blend_with_background(theme.get_level_colour(level_number), 0.3)


def _add_node(
    canvas: Canvas, item: _RowItem, centre: complex, size: complex, level_number: int, font_size: float
) -> Box:
    theme = canvas.theme
    colour = theme.get_level_colour(level_number)
    stroke = Stroke(colour, 1.4 if level_number else 1, "dashed" if item.tag.classes == "rest" else "solid")
    shape, label = "rounded" if level_number else "box", item.name + "\n " * bool(item.note)
    fill = _get_non_terminating_fill(theme, level_number) if _is_non_terminating(item) else theme.background
    box = canvas.add_shape(shape, centre, size, label, fill=fill, stroke=stroke, font_size=font_size, tag=item.tag)
    if item.note:
        note_offset = canvas.measure_text(item.name, font_size).imag / 2 + 1
        canvas.add_text(centre + note_offset * 1j, item.note, SMALL_FONT_SIZE, theme.muted, tag=Tag(classes="label"))
    return box


def _collect_calls(
    hierarchy: Hierarchy, rows: Sequence[Sequence[_RowItem]], boxes: dict[str, Box]
) -> dict[tuple[str, str], tuple[int, str]]:
    """Map each visible (caller id, callee id) to the caller's level number and a tooltip that lists the actions."""
    calls = {}
    visible_ids = {node: name for node in hierarchy.dag if (name := format_node_id(node)) in boxes}
    for caller, callees in hierarchy.dag.adjacency():
        tail, callee_placeholder = visible_ids.get(caller, f"rest-{caller[0]}"), f"rest-{caller[0] - 1}"
        for callee, data in callees.items():
            if (ends := (tail, visible_ids.get(callee, callee_placeholder))) not in calls:
                is_single_call = callee[0] and caller in visible_ids and callee in visible_ids
                labels = list(map(format_pair, data["actions"])) if is_single_call else []
                calls[ends] = caller[0], format_truncated_list(labels, 8)
    return calls


def _collect_level_calls(rows: Sequence[Sequence[_RowItem]]) -> dict[tuple[str, str], tuple[int, str]]:
    """Return one call between the placeholders of each two adjacent levels."""
    level_numbers = [
        level_number for level_number in range(1, len(rows)) if rows[level_number] and rows[level_number - 1]
    ]
    return {(f"rest-{level_number}", f"rest-{level_number - 1}"): (level_number, "") for level_number in level_numbers}


def add_call_edges(canvas: Canvas, calls: dict[tuple[str, str], tuple[int, str]], boxes: dict[str, Box]) -> None:
    """Add an edge for each of `calls`, which maps (caller id, callee id) to (level number, tooltip).

    Each edge has its own port on a box. Ports are ordered by the x coordinate of the box at the other end.
    """
    callees, callers = defaultdict(list), defaultdict(list)
    for tail, head in sorted(calls, key=lambda edge: (boxes[edge[0]].left, boxes[edge[1]].left)):
        callees[tail].append(head)
        callers[head].append(tail)

    def compute_port_x(name: str, neighbours: Sequence[str], neighbour: str) -> float:
        step = min(9, max(boxes[name].size.real - 22, min(18, boxes[name].size.real - 6)) / len(neighbours))
        return boxes[name].centre.real + (neighbours.index(neighbour) - (len(neighbours) - 1) / 2) * step

    for (tail, head), (level_number, tooltip) in calls.items():
        start = complex(compute_port_x(tail, callees[tail], head), boxes[tail].bottom)
        end = complex(compute_port_x(head, callers[head], tail), boxes[head].top - 0.5)
        curve = (
            make_polyline_curve([start, start + 3j])[:-1]
            + make_descending_curve(start + 3j, end - 9j)
            + make_polyline_curve([end - 9j, end])[1:]
        )
        stroke = _get_call_stroke(canvas.theme, level_number, thin=len(callers[head]) > 8)
        canvas.add_curve(curve, stroke, Tag(f"call-{tail}-{head}", "call", tooltip), (tail, head))


def _get_call_stroke(theme: Theme, level_number: int, thin: bool = False) -> Stroke:
    colour = theme.blend_with_background(theme.get_level_colour(level_number), 0.8)
    return Stroke(colour, 0.4 if thin else 0.9, head="normal", arrow_size=0.3 if thin else 0.5)
