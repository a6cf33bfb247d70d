"""The details of a selection, computed when the user asks for them.

A *target* identifies the selection: {"cell": [row, column]}, {"codes": a state}, {"level": number}, or a level with
one of "state", "pair", "region" and "subMdp" as an index. "offsets" gives the first listed row of each section.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from hexq_graph.explain.entries import explain_entry
from hexq_graph.explain.regions import explain_regions
from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region, SubMDP
from hexq_graph.utils.formatting import format_count, format_short_number, format_state_compact, format_value
from hexq_graph.utils.lazy_sequence import LazySequence
from hexq_viz.components.labels import format_action_label, format_level_title, format_sub_mdp_label
from hexq_viz.explorer import item_data
from hexq_viz.explorer.pictures import THEME, get_picture_data
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.registry import draw
from hexq_viz.widget.grid import Data
from hexq_viz.widget.session import Solution
from hexq_viz.widget.view_data import list_callees, list_region_colours

PAGE_SIZE = 50
_MAX_ILLUSTRATED_STATES = 400


def get_detail_data(solution: Solution, target: Data) -> Data:
    """Return the panel for `target`: a heading, explanations and lists, and what to highlight on the grid."""
    panel = _PanelBuilder(solution, target)
    if "cell" in target:
        panel.add_cell(*target["cell"])
    elif "codes" in target:
        panel.add_model_state(solution.hierarchy.mdp.space.decode_state(target["codes"]))
    else:
        level = solution.hierarchy.levels[target["level"] - 1]
        if "state" in target:
            panel.add_level_state(level, level.states[target["state"]])
        elif "pair" in target:
            panel.add_pair(level.pairs[target["pair"]])
        elif "region" in target:
            panel.add_region(level.regions[target["region"]])
        elif "subMdp" in target:
            panel.add_sub_mdp(level.sub_mdps[target["subMdp"]])
        else:
            panel.add_level(level)
    return panel.data


def get_level_picture(solution: Solution, number: int) -> Data:
    """Return the graph of the level with this `number`."""
    theme = replace(THEME, regions=tuple(list_region_colours(solution))) if number == 1 else THEME
    return dict(get_picture_data(draw(solution.hierarchy.levels[number - 1], theme=theme, legend=False)))


class _PanelBuilder:
    def __init__(self, solution: Solution, target: Data) -> None:
        self.hierarchy, self.grid, self.target = solution.hierarchy, solution.grid, target
        self.data: Data = {"target": target, "paragraphs": [], "explanations": [], "sections": [], "cells": []}

    def add_cell(self, row: int, column: int) -> None:
        """Describe a cell, or the exit at it whose direction index is `target["direction"]`."""
        grid, mdp = self.grid, self.hierarchy.mdp
        if grid is None or row >= grid.shape[0] or column >= grid.shape[1] or grid.row_by_cell[row, column] < 0:
            self._set_heading("Cell", f"({row}, {column})")
            self.data["paragraphs"].append("It is not a state: it is a wall, or entering it ends the episode.")
            return
        values = {name: grid.get_state(grid.row_by_cell[row, column])[name] for name in mdp.hints.cells}
        other_names = [name for name in mdp.variables if name not in values]
        pairs = _list_pairs(grid.level, grid.level.locate(values)) if grid.shows_level else []
        direction = self.target.get("direction")
        exits = [pair for pair in pairs if pair.is_exit and grid.get_direction_index(pair.action) == direction]
        if len(exits) == 1:
            self.add_pair(exits[0])
            return
        if not other_names:
            self.add_model_state(values)
        if grid.shows_level:
            self.add_level_state(grid.level, grid.level.locate(values))
        self._set_heading(f"Cell ({row}, {column})", format_state_compact(values))
        self.data["cells"] = [(row, column)]

        def decode_state(index: int) -> dict[str, Any]:
            state = dict(values)
            for name in reversed(other_names):
                index, code = divmod(index, len(mdp.variables[name]))
                state[name] = mdp.variables[name][code]
            return {name: state[name] for name in mdp.variables}

        if other_names:
            state_count = min(prod(len(mdp.variables[name]) for name in other_names), 2**53)
            self._add_section("States in this cell", LazySequence(state_count, decode_state), self._get_value_row)

    def add_model_state(self, state: dict[str, Any]) -> None:
        self._set_heading("State", format_state_compact(state), state)
        explanation = self.hierarchy.explain_value(state)
        self.data["explanations"].append(item_data.get_explanation_data(explanation))
        self._add_section("Running sub-MDPs", [term.sub_mdp for term in explanation.terms[::-1]], _get_sub_mdp_row)

    def add_level_state(self, level: Level, state: Hashable) -> None:
        region = level.region_of(state)
        self._set_heading(
            f"State of level {level.number}", format_level_state(level, state), level.get_state_values(state)
        )
        self.data["explanations"].append(item_data.get_explanation_data(explain_entry(level, state)))
        if not level.is_top and state != region.states[0]:
            explanation = explain_regions(level, region.states[0], state)
            self.data["explanations"].append(item_data.get_explanation_data(explanation))
        self._add_section(
            "Actions",
            _list_pairs(level, state),
            lambda pair: _get_pair_row(pair) | {"label": format_action_label(pair)},
        )
        self._add_section("Region", [region], _get_region_row)

    def add_pair(self, pair: Pair) -> None:
        level = pair.level
        self._set_heading(
            f"{'Exit' if pair.is_exit else 'Pair'} of level {level.number}", format_pair(pair), pair.state
        )
        self.data["explanations"].append(item_data.get_pair_explanation(pair)["text"])
        if len(level.states) <= _MAX_ILLUSTRATED_STATES:
            with suppress(LayoutLimitError):
                self.data["picture"] = item_data.get_witness_picture(pair)
        sub_mdps = [sub_mdp for sub_mdp in level.region_of(pair.source).sub_mdps if pair in sub_mdp.exits]
        self._add_section("Its sub-MDP", sub_mdps, _get_sub_mdp_row)
        self._add_section("It calls", [pair.calls] if pair.calls else [], _get_sub_mdp_row)
        self._add_section("Taken in", [pair.source], lambda state: _get_state_row(level, state))

    def add_region(self, region: Region) -> None:
        level = region.level
        self._set_heading(format_level_title(level), f"Region {region.index}")
        self.data["paragraphs"].append(item_data.describe_region(region))
        if self.grid and level.number == 1:
            self.data["cells"] = np.argwhere(self.grid.regions == region.index).tolist()
        self._add_section("Exits", region.exits, _get_pair_row)
        self._add_section("Sub-MDPs", region.sub_mdps, _get_sub_mdp_row)
        self._add_section("States", region.states, lambda state: _get_state_row(level, state))

    def add_sub_mdp(self, sub_mdp: SubMDP) -> None:
        level, data = sub_mdp.level, item_data.get_sub_mdp_data(sub_mdp)
        self._set_heading(f"Sub-MDP of level {level.number}", data["name"], sub_mdp.target)
        self.data["paragraphs"].append(data["description"])
        self.data["policy"] = self.grid and self.grid.get_policy_data(sub_mdp)
        if not self.data["policy"] and len(sub_mdp.region) <= _MAX_ILLUSTRATED_STATES:
            self.data["picture"] = get_picture_data(draw(sub_mdp, theme=THEME))

        def get_policy_row(state: Hashable) -> Data:
            pairs = sub_mdp.policy[state]
            if not pairs:
                can_stay = level.solution.non_terminating_child[level.find_state_index(state)] >= 0
                is_staying = can_stay and sub_mdp.target is None
                return _get_state_row(level, state) | {"note": "stay forever" if is_staying else "dead end"}
            value = format_short_number(sub_mdp.e_values[pairs[0]] + 0.0, 4)
            actions = " or ".join(map(format_action_label, pairs))
            return _get_state_row(level, state) | {"note": actions, "value": value}

        self._add_section("Exits", sub_mdp.exits, _get_pair_row)
        self._add_section("Policy and E values", sub_mdp.region.states, get_policy_row)
        if below := level.below:
            self._add_section("It calls", list_callees(sub_mdp), lambda index: _get_sub_mdp_row(below.sub_mdps[index]))

    def add_level(self, level: Level) -> None:
        self._set_heading(f"Level {level.number}", level.name)
        sizes = f"{format_count(len(level.states), 'state')}, and stores {format_count(level.storage, 'E value')}"
        self.data["paragraphs"] += filter(None, [f"It has {sizes}.", self.hierarchy.summary().diagnosis])
        self._add_section("Regions", level.regions, _get_region_row)
        self._add_section("Exits", level.exits, _get_pair_row)
        self._add_section("Sub-MDPs", level.sub_mdps, _get_sub_mdp_row)

    def _set_heading(self, overline: str, title: str, values: dict[str, Any] | None = None) -> None:
        """Set the heading, and highlight the cells that agree with `values`."""
        cells = self.grid.find_cells(values) if self.grid and values else []
        self.data |= {"overline": overline, "title": title, "cells": cells}

    def _add_section[T](self, title: str, items: Sequence[T], get_row: Callable[[T], Data]) -> None:
        """Add one page of `items`, with rows that lead to the adjacent pages."""
        offsets = self.target.get("offsets", {})
        start = offsets.get(title, 0) if offsets.get(title, 0) < len(items) else 0
        stop = min(start + PAGE_SIZE, len(items))
        rows = [get_row(items[index]) for index in range(start, stop)]
        for index, offset, label in (
            (len(rows), stop, f"{len(items) - stop:,} more…"),
            (0, start - PAGE_SIZE, f"{start:,} earlier…"),
        ):
            if 0 <= offset < len(items):
                rows.insert(index, {"label": label, "target": self.target | {"offsets": offsets | {title: offset}}})
        self.data["sections"].append({"title": title, "rows": rows})

    def _get_value_row(self, state: dict[str, Any]) -> Data:
        mdp = self.hierarchy.mdp
        label = ", ".join(f"{name}={format_value(state[name])}" for name in state if name not in mdp.hints.cells)
        if state not in mdp.states:
            return {"label": label, "note": "does not exist", "target": self.target}
        value = format_short_number(self.hierarchy.value(state) + 0.0, 4)
        return {"label": label, "value": value, "target": {"codes": mdp.get_codes(state)}}


def _list_pairs(level: Level, state: Hashable) -> list[Pair]:
    indices = np.flatnonzero(level.solution.projection.source == level.find_state_index(state))
    return [level.pairs[index] for index in indices.tolist()]


def _get_state_row(level: Level, state: Hashable) -> Data:
    target = {"level": level.number, "state": level.find_state_index(state)}
    return {"label": format_level_state(level, state), "target": target}


def _get_pair_row(pair: Pair) -> Data:
    badge = "exit (cut)" if pair.is_cut else "exit" if pair.is_exit else None
    return {"label": format_pair(pair), "badge": badge, "target": {"level": pair.level.number, "pair": pair.index}}


def _get_region_row(region: Region) -> Data:
    return {
        "label": f"Region {region.index}",
        "note": f"{format_count(len(region), 'state')}, {format_count(len(region.exits), 'exit')}",
        "region": region.index if region.level.number == 1 else None,
        "target": {"level": region.level.number, "region": region.index},
    }


def _get_sub_mdp_row(sub_mdp: SubMDP) -> Data:
    return {"label": format_sub_mdp_label(sub_mdp), "target": {"level": sub_mdp.level.number, "subMdp": sub_mdp.index}}
