"""The data that the browser paints after each edit."""

from collections.abc import Hashable

import numpy as np

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.io.model_file import Document, format_document
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.formatting import format_count, format_large_count, format_short_number, format_value
from hexq_viz.components.labels import format_sub_mdp_label
from hexq_viz.explorer.pictures import THEME, format_css_colour
from hexq_viz.widget.change_data import get_change_data
from hexq_viz.widget.edits import get_shape, is_taxi
from hexq_viz.widget.grid import Data
from hexq_viz.widget.session import Session, Solution

MAX_DAG_ROW_NODES, MAX_DAG_NODES = 40, 400
_REGION_PALETTE = (*THEME.regions[:4], "#8f7ee6", "#9bc400", "#e8604c", "#00b8c4", "#a5794f", "#f0d800", "#3f62d9")


def get_view_data(session: Session) -> Data:
    """Return the current document with its controls, and the last valid hierarchy with its change."""
    document, solution, baseline = session.document, session.solution, session.baseline
    hierarchy, grid, mdp = solution.hierarchy, solution.grid, solution.hierarchy.mdp
    has_change = solution.document != baseline.document and not session.error
    states = f"{format_large_count(mdp.states.count)} state{'s' * (mdp.states.count != 1)}"
    has_dead_starts = not np.isfinite(hierarchy.statistics.start_values).any()
    return {
        "title": str(mdp.name),
        "subtitle": f"{states} · {format_count(len(mdp.actions), 'action')}",
        "kind": "map" if "map" in document else "taxi" if is_taxi(document) else "other",
        "document": format_document(solution.document),
        "canUndo": session.can_undo,
        "canRedo": session.can_redo,
        "error": session.error,
        "warning": hierarchy.summary().warning if has_dead_starts else None,
        "sliders": [_get_slider_data(document, name, *bounds) for name, bounds in session.source.ranges.items()],
        "order": [list(level.variables) for level in hierarchy.levels],
        "hasCustomOrder": "order" in document,
        "board": _get_map_board(document) if "map" in document else grid and grid.get_board_data(),
        "overlay": grid.get_overlay_data() if grid and not session.error else None,
        "regionColours": list_region_colours(solution),
        "measures": _list_measures(hierarchy, baseline.hierarchy if has_change else hierarchy),
        "levels": [
            _get_level_data(level, solution, baseline if has_change else solution) for level in hierarchy.levels
        ],
        "actions": [format_value(action) for action in mdp.actions[:MAX_DAG_ROW_NODES]],
        "actionCount": len(mdp.actions),
        "change": get_change_data(baseline, solution) if has_change else None,
    }


def list_region_colours(solution: Solution) -> list[str]:
    """Return the colour of each region of level 1. A region keeps its colour when an edit renumbers it."""
    return [_REGION_PALETTE[index % len(_REGION_PALETTE)] for index in solution.colours]


def _get_map_board(document: Document) -> Data:
    marks = [[row, column, f"{reward:+g}"] for row, column, reward in document.get("rewards", ())]
    return {"rows": document["map"], "walls": [], "marks": marks}


def _get_slider_data(document: Document, name: str, low: float, high: float) -> Data:
    values = {**document.get("arguments", {}), "slip": document["slip"], "discount": document["discount"]}
    if "map" in document:
        values["rows"], values["cols"] = get_shape(document)
    value = values[name] if isinstance(values[name], int | float) and np.isfinite(values[name]) else None
    step = 1 if isinstance(low, int) else 0.01 if high - low <= 2 else 0.5
    return {"name": name, "value": value, "min": low, "max": high, "step": step, "isInteger": isinstance(low, int)}


def _list_measures(hierarchy: Hierarchy, baseline: Hierarchy) -> list[Data]:
    """Return the storage, the start value and the gap. `previous` is None if the text has not changed."""
    statistics, start_count = hierarchy.statistics, hierarchy.mdp.starts.count
    if len(statistics.start_values) < start_count:
        start_note = f"mean of {len(statistics.start_values):,} sampled starts"
    else:
        start_note = f"mean of {format_large_count(start_count)} starts" if start_count > 1 else "of the only start"
    gap_note = "not measured" if statistics.gap is None else "to the optimum"
    notes = [f"flat table: {format_large_count(hierarchy.flat_storage)}", start_note, gap_note]
    return [
        {"name": name, "value": value, "previous": None if previous == value else previous, "note": note}
        for name, value, previous, note in zip(
            ("Storage", "Start value", "Gap"), _format_measures(hierarchy), _format_measures(baseline), notes
        )
    ]


def _format_measures(hierarchy: Hierarchy) -> list[str]:
    statistics = hierarchy.statistics
    gap = "?" if statistics.gap is None else format_short_number(round(statistics.gap, 9))
    return [f"{hierarchy.storage:,}", format_short_number(float(statistics.start_values.mean()) + 0.0, 4), gap]


def _get_level_data(level: Level, solution: Solution, baseline: Solution) -> Data:
    """Return a row of the DAG. Each count is (noun, count, difference from `baseline`)."""
    old = next((other for other in baseline.hierarchy.levels if other.prefix == level.prefix), level)
    row_limit = max(2, min(MAX_DAG_ROW_NODES, MAX_DAG_NODES // len(solution.hierarchy.levels)))
    counts = [("region", len(level.regions), len(old.regions)), ("exit", len(level.exits), len(old.exits))]
    return {
        "number": level.number,
        "name": level.name,
        "colour": format_css_colour(THEME.get_level_colour(level.number)),
        "counts": [] if level.is_top else [(noun, count, count - old_count) for noun, count, old_count in counts],
        "subMdpCount": len(level.sub_mdps),
        "subMdps": [_get_node_data(sub_mdp) for sub_mdp in level.sub_mdps[:row_limit]],
    }


def _get_node_data(sub_mdp: SubMDP) -> Data:
    """Return a node of the DAG. Its short `label` has the target's values of the two highest variables."""
    level, target, name = sub_mdp.level, sub_mdp.target, format_sub_mdp_label(sub_mdp)
    values = [_format_short_value(level.mdp, variable, target[variable]) for variable in level.prefix] if target else []
    label = ", ".join(values[-2:]) if values else "stay" if sub_mdp.is_non_terminating else name
    return {"name": name, "label": label, "region": sub_mdp.region.index, "calls": list_callees(sub_mdp)}


def _format_short_value(mdp: MDP, name: str, value: Hashable) -> str:
    """Return the name that the hints give to `value` or to its cell, or else the value."""
    hints = mdp.hints
    if list(hints.cells) == [name]:
        return hints.marks.get(hints.cells[name].get(value, (-1, -1)), format_value(value))
    return format_value(value) if name in hints.cells else hints.labels.get(name, {}).get(value, format_value(value))


def list_callees(sub_mdp: SubMDP) -> list[int]:
    """Return the indices of its successors in `Hierarchy.dag`, without building that graph."""
    solution = sub_mdp.level.solution
    projection, pairs = solution.projection, solution.pairs_by_region[sub_mdp.region.index]
    pairs = pairs[~solution.is_exit[pairs] | (projection.prefix[pairs] == solution.structure.target[sub_mdp.index])]
    callees = solution.child_by_prefix[projection.prefix[pairs]] if solution.below else projection.action[pairs]
    if sub_mdp == sub_mdp.region.sub_mdps[-1]:
        children = solution.non_terminating_child[solution.states_by_region[sub_mdp.region.index]]
        callees = np.concatenate([callees, children[children >= 0]])
    indices: list[int] = np.unique(callees).tolist()
    return indices
