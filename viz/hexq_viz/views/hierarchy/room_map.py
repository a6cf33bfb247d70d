"""The hierarchy of a map, drawn on the map: numbered rooms in the colours of their regions, and the exits."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from copy import replace
from dataclasses import dataclass, field
from itertools import count, islice, product
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from hexq_graph.analysis.cells import CellTable, has_cells
from hexq_graph.analysis.comparison import compare
from hexq_graph.analysis.map_comparison import CellExit, MapChange
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.hints import Cell
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_truncated_list, format_value
from hexq_viz.components.environment.marks import abbreviate_marks, list_abbreviations
from hexq_viz.components.fitting import clamp_font_size, has_width_limit, wrap_to_width
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.groups import iter_cell_runs, merge_cells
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
from hexq_viz.scene.geometry import Box, cell_to_point
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme
from hexq_viz.views.hierarchy.map_structure import find_coordinate_axes, find_unoccupied_cells, has_rooms

MAX_SIDE, MAX_EXITS, MAX_LISTED_REGIONS = 120, 3_000, 10
_MIN_CELL_SIZE, _MAX_CELL_SIZE, _MAP_SIZE, _MIN_FONT_SIZE = 12, 44, 500, 5
_BORDER, _LEGEND_GAP, _MAX_ENLARGEMENT, _AXIS_MARGIN = 0.3, 26, 1.5, 36


class _FloorCell(NamedTuple):
    """A floor cell: its state, the index of its level 1 region, and its room, which is its context on level 1."""

    state: dict[str, Any]
    region: int
    room: str


type _Cells = Mapping[complex, _FloorCell]


@dataclass(frozen=True)
class MapHighlights:
    """What distinguishes one version of a map from another. `colours` maps a region's index to that of its colour."""

    cells: Collection[Cell]
    exits: Collection[CellExit]
    colours: Mapping[int, int] = field(default_factory=dict)
    lost_exits: Collection[CellExit] = ()
    """Exits that this version lacks. They are drawn dashed."""

    @classmethod
    def from_change(cls, change: MapChange, side: int) -> MapHighlights:
        """Return the highlights of the old (`side` 0) or new (1) version. A region keeps its colour in the new one."""
        if side == 0:
            return cls(change.edited_cells, change.lost_exits)
        colours = {new: old for group in change.region_groups for old, new in zip(*group)}
        unused_colours = count(sum(len(group.before) for group in change.region_groups))
        new_regions = [index for group in change.region_groups for index in group.after if index not in colours]
        return cls(change.edited_cells, change.new_exits, colours | dict(zip(new_regions, unused_colours)))


def has_map(hierarchy: Hierarchy) -> bool:
    """Return whether `hints.cells` assigns a cell to every state, which the view "map" requires.

    >>> from hexq_graph import decompose, domains
    >>> has_map(decompose(domains.rooms())), has_map(decompose(domains.taxi()))
    (True, False)
    """
    return has_cells(hierarchy.mdp)


def draw_room_map(hierarchy: Hierarchy, theme: Theme, *, since: Hierarchy | None = None) -> Diagram:
    """Draw each cell in the colour of its level 1 region, with a label for each room and an arrow for each exit.

    `since` is the hierarchy of an earlier version of the map. The edited cells and the changed exits are highlighted.
    """
    mdp, level = hierarchy.mdp, hierarchy.levels[0]
    if not has_map(hierarchy):
        raise ModelError(
            f"the view 'map' requires hints.cells for every value of every variable ({', '.join(mdp.variables)})"
        )
    change = None if since is None else compare(since, hierarchy).map
    if since is not None and change is None:
        raise ModelError(f"since must be the hierarchy of a map whose level 1 is {level.name}, not {since!r}")
    highlights = replace(MapHighlights.from_change(change, 1), lost_exits=change.lost_exits) if change else None
    drawing = MapDrawing(level, theme, highlights)
    body, cells = drawing.canvas, drawing.cells
    if theme.legends:
        entries = [*drawing.list_regions(), *drawing.legend_entries.values()]
        body = stack_horizontally([body, stack_vertically(entries, 11)], _LEGEND_GAP, 0)
        if body.box.size.real > theme.max_width:
            body = stack_vertically([drawing.canvas, wrap_rows(entries, theme.max_width, 14 + 7j)], 12, 0.5)
    sizes = [format_count(len(level.regions), "Markov equivalent region"), format_count(len(level.exits), "exit")]
    subtitle = f"Level 1 has {' and '.join(sizes)}."
    if len(level.regions) < len({(floor_cell.room, floor_cell.region) for floor_cell in cells.values()}):
        sharing = "Rooms in one region" if drawing.has_rooms else f"The values of {', '.join(level.context)}"
        subtitle += f" {sharing} share {'its' if drawing.has_rooms else 'the'} sub-MDPs."
    if level.context and not _has_several_contexts(level):
        subtitle += " The map is not divided into rooms."
    return build_diagram(
        body, f"{mdp.name}: regions and exits", change.reason if change else subtitle, notes=drawing.notes
    )


def _has_several_contexts(level: Level) -> bool:
    return any(len(level.mdp.variables[name]) > 1 for name in level.context)


def _collect_cells(level: Level, table: CellTable, focus: Cell | None) -> _Cells:
    """Return the cells within `MAX_SIDE` rows and columns, around `focus` or else from the top-left state."""
    if focus is None:
        corner = table.cells[table.cells.sum(axis=1).argmin()] - MAX_SIDE + 1
    else:
        corner = np.minimum(np.array(focus) - MAX_SIDE // 2, table.cells.max(axis=0) - MAX_SIDE + 1)
    offsets = table.cells - np.maximum(corner, table.cells.min(axis=0))
    rows = np.flatnonzero(((offsets >= 0) & (offsets < MAX_SIDE)).all(axis=1))
    cells = {}
    for row, cell, region in zip(
        rows.tolist(), (table.cells[rows] - table.origin).tolist(), table.find_regions(level)[rows].tolist()
    ):
        state = table.get_state(row)
        room = ", ".join(format_value(state[name]) for name in level.context)
        cells[cell_to_point(cell)] = _FloorCell(state, region, room)
    return cells


def _get_region_fill(theme: Theme, index: int) -> str:
    """Return a tint of the region's colour. The tint changes each time that the theme's colours repeat."""
    return theme.blend_with_background(
        theme.get_region_colour(index), (0.45, 0.2, 0.7)[index // len(theme.regions) % 3]
    )


class MapDrawing:
    """The drawing of level 1 of a map, within `theme.max_width`. A cell's centre is `size` * (column + row * 1j).

    Attributes
    ----------
    canvas
        The map.
    has_rooms
        Whether the contexts of the level are rooms, and not rows, columns or scattered cells.
    legend_entries
        The legend entries of its symbols, by kind.
    notes
        A sentence for each omission.
    """

    def __init__(self, level: Level, theme: Theme, highlights: MapHighlights | None = None) -> None:
        self.level, self.theme, self.highlights = level, theme, highlights
        table = CellTable(level.mdp)
        origin = cell_to_point(table.origin)
        edited_cells, changed_exits = (highlights.cells, highlights.exits) if highlights else ((), ())
        self.changed_exits = {(cell_to_point(cell) - origin, action) for cell, action in changed_exits}
        self.cells = _collect_cells(level, table, min(edited_cells, default=None))
        is_cropped = len(self.cells) < len(table.cells) and np.ptp(table.cells, axis=0).max() >= MAX_SIDE
        crop_note = f"The picture and its room lists cover only {MAX_SIDE} rows and columns of the map."
        self.notes = [crop_note] if is_cropped else []
        self.axes = find_coordinate_axes(level.mdp)
        self.rooms: defaultdict[str, dict[complex, None]] = defaultdict(dict)
        for point, floor_cell in self.cells.items():
            self.rooms[floor_cell.room][point] = None
        self.has_rooms = not self.axes and has_rooms(self.rooms.values())
        visible_box = Box.from_points(self.cells).add_margin(1.5)

        def is_visible(point: complex) -> bool:
            return visible_box.has_overlap(Box.from_centre(point, 0))

        self.marks = {
            point: name for cell, name in level.mdp.hints.marks.items() if is_visible(point := cell_to_point(cell))
        }
        marked_states = {point: self.cells[point].state for point in self.marks if point in self.cells}
        self.unoccupied_cells = find_unoccupied_cells(level.mdp, marked_states)
        edited_points = [point for cell in edited_cells if is_visible(point := cell_to_point(cell) - origin)]
        self.box = Box.from_points([*self.cells, *self.marks, *edited_points]).add_margin(0.5)
        extent = self.box.size
        natural_size = max(_MIN_CELL_SIZE, min(_MAX_CELL_SIZE, _MAP_SIZE // max(extent.real, extent.imag)))
        name_widths = [Canvas(theme).measure_text(name, SMALL_FONT_SIZE, True).real + 3 for name in self.axes]
        margin = max(_AXIS_MARGIN, *name_widths) if self.axes else 0
        self.size = min(natural_size, (theme.max_width - margin - 0.01) / (extent.real + 2 * _BORDER))
        self.size = min(self.size, (theme.max_height - margin) / (extent.imag + 2 * _BORDER))
        self.canvas = Canvas(theme)
        self.legend_entries: dict[str, Canvas] = {}
        self.occupied = {*self.marks, *edited_points}
        self._draw_floor()
        self._draw_edited_cells(edited_points)
        self.notes += self._draw_exits()
        for cell, action in islice(highlights.lost_exits, MAX_EXITS) if highlights else ():
            if is_visible(point := cell_to_point(cell) - origin):
                self._draw_lost_exit(point, action)
        if self.has_rooms:
            self._draw_room_labels()
        for name, axis in self.axes.items():
            self._draw_axis(name, axis)

    def _get_fill(self, region: int) -> str:
        return _get_region_fill(self.theme, self.highlights.colours.get(region, region) if self.highlights else region)

    def _draw_edited_cells(self, points: Collection[complex]) -> None:
        stroke = Stroke(self.theme.exit, min(2.2, self.size / 5))
        for index, box in enumerate(merge_cells(points)):
            size, tag = box.size * self.size, Tag(f"edited-{index}", "edited")
            self.canvas.add_shape("box", box.centre * self.size, size, stroke=stroke, tag=tag)
            self.legend_entries["edited"] = make_shape_entry(self.theme, "box", None, stroke, "edited cell")

    def _draw_floor(self) -> None:
        theme, canvas, size = self.theme, self.canvas, self.size
        wall_colour = theme.blend_with_background(theme.foreground, 0.82)
        self._fill_box(self.box.add_margin(_BORDER), wall_colour, Tag(classes="wall"))
        groups = defaultdict(list)
        for point, floor_cell in self.cells.items():
            groups[floor_cell.region].append(point)
        for region, points in groups.items():
            for index, box in enumerate(merge_cells(points)):
                self._fill_box(box, self._get_fill(region), Tag(f"region-{region}-{index}", "floor"))
        labels = abbreviate_marks(self.marks.values(), theme, size)
        self.legend_entries |= {f"mark {index}": entry for index, entry in enumerate(list_abbreviations(labels, theme))}
        for point, name in self.marks.items():
            if point not in self.cells:
                self._fill_box(Box.from_centre(point, 1 + 1j), theme.background, Tag(classes="mark"))
            if label := labels[name]:
                font_size = min(0.45 * size, 0.7 * size / canvas.measure_text(label, 1, True).real)
                canvas.add_text(point * size, label, clamp_font_size(theme, round(font_size, 1)), bold=True)
        for along, across in ((1, 1j), (1j, 1)):
            edges = [point + across / 2 for point in self.cells if point + across in self.cells]
            for first, last in iter_cell_runs(edges, along):
                canvas.add_line(
                    [(first - along / 2) * size, (last + along / 2) * size], Stroke(f"{theme.background}80", 0.6)
                )
        for cell, neighbour in sorted(self.level.mdp.hints.walls):
            first, second = cell_to_point(cell), cell_to_point(neighbour)
            middle, half = (first + second) / 2, (first - second) * 0.54j
            if self.box.has_overlap(Box.from_centre(middle, 0)):
                canvas.add_line([(middle - half) * size, (middle + half) * size], Stroke(wall_colour, size / 9))

    def _draw_exits(self) -> list[str]:
        """Draw each exit in every room that has its position. Return a note if they exceed `MAX_EXITS`."""
        level = self.level
        points = defaultdict(list)
        for point, floor_cell in self.cells.items():
            if point not in self.unoccupied_cells:
                points[tuple(floor_cell.state[name] for name in level.variables)].append(point)
        arrows = [
            (point, pair)
            for pair in level.exits[: MAX_EXITS + 1]
            for point in points[tuple(pair.state[name] for name in level.variables)]
        ]
        if max(len(arrows), len(level.exits)) > MAX_EXITS:
            return ["The exits are too many to draw."]
        directions = [cell_to_point(level.mdp.hints.arrows.get(pair.action, (0, 0))) for _, pair in arrows]
        crossings = {
            (point, pair): direction
            for (point, pair), direction in zip(arrows, directions)
            if direction and self._is_crossing(point, pair.action, direction)
        }
        is_dense = self._has_perpendicular_crossings(crossings)
        for index, (point, pair) in enumerate(arrows):
            self._draw_exit(point, pair, f"exit-{pair.index}-{index}", (point, pair) in crossings, is_dense)
        self.legend_entries = dict(sorted(self.legend_entries.items()))
        return []

    def _has_perpendicular_crossings(self, crossings: Mapping[tuple[complex, Pair], complex]) -> bool:
        """Return whether a horizontal and a vertical arrow end in one unmarked cell, where long ones would collide."""
        horizontal_ends: set[complex] = set()
        vertical_ends: set[complex] = set()
        for (point, _), direction in crossings.items():
            if point + direction in self.cells:
                (horizontal_ends if direction.real else vertical_ends).update((point, point + direction))
        return bool((horizontal_ends & vertical_ends).difference(self.marks))

    def _draw_exit(self, point: complex, pair: Pair, name: str, is_crossing: bool, is_dense: bool) -> None:
        theme, size, scale = self.theme, self.size, self.size / _MAX_CELL_SIZE
        direction = cell_to_point(self.level.mdp.hints.arrows.get(pair.action, (0, 0)))
        self.occupied.add(point)
        is_changed = (point, pair.action) in self.changed_exits
        colour = theme.exit if is_changed or not self.highlights else theme.blend_with_background(theme.muted, 0.75)
        if not direction:
            tag = Tag(name, "exit" + " changed" * is_changed, format_pair(pair))
            self.canvas.add_shape("diamond", (point + 0.3 - 0.3j) * size, size * (0.3 + 0.3j), fill=colour, tag=tag)
            self.legend_entries["no move"] = make_shape_entry(theme, "diamond", colour, None, "exit that is not a move")
            return
        context = ", ".join(self.level.context) if _has_several_contexts(self.level) else ""
        noun = "room" if self.has_rooms else context
        if is_crossing:
            # Opposite exits cross the same edge, so each is offset to its right.
            is_two_way = point + direction in self.cells and point + direction not in self.unoccupied_cells
            shift = (0.15j if is_dense else 0.2j) * is_two_way
            start = 0.3 if is_dense or point in self.marks else 0.14
            end = 0.7 if is_dense or point + direction in self.marks else 0.86
            if direction.real and point + direction in self.unoccupied_cells and len(self.marks[point + direction]) > 1:
                start, end = start - 0.08, 0.6  # a word is wider than a letter
            ends = (start + shift, end + shift)
            destination = f"another {noun} or region" if noun else "another region"
            marked_cell = "to a marked cell" if self.unoccupied_cells else "a terminal cell"
            kind, description = "crossing", f"exit to {destination}, or {marked_cell}"
            stroke = Stroke(theme.exit, 1.6 if is_dense else 2.6, head="normal", arrow_size=0.55 if is_dense else 0.75)
        else:
            ends = (0.25 if point in self.marks else 0.17 + self._get_clearance(), 0.48)
            area = "this room" if self.has_rooms else f"its {noun} and region" if noun else "its region"
            kind, description = "internal", f"exit whose move stays in {area}"
            stroke = Stroke(theme.exit, 1.0, head="onormal", arrow_size=0.5)
        entry_key, entry_stroke = kind, stroke
        if self.highlights:
            description = "exit in this version only" if is_changed else "exit in both versions"
            entry_key = description
            entry_stroke = Stroke(
                colour, 2.6 if is_changed else 1.2, head="normal", arrow_size=0.75 if is_changed else 0.55
            )
            stroke = replace(entry_stroke, width=entry_stroke.width * 1.3, arrow_size=entry_stroke.arrow_size * 1.2)
            ends = (0, 0.5) if is_changed and kind == "internal" else ends
        if entry_key not in self.legend_entries:
            self.legend_entries[entry_key] = make_line_entry(theme, entry_stroke, description)
        scaled = replace(stroke, width=round(stroke.width * scale, 2), arrow_size=round(stroke.arrow_size * scale, 2))
        tag = Tag(name, f"exit {kind}" + " changed" * is_changed, format_pair(pair))
        self.canvas.add_line([(point + direction * end) * size for end in ends], scaled, tag)

    def _draw_lost_exit(self, point: complex, action: Hashable) -> None:
        if direction := cell_to_point(self.level.mdp.hints.arrows.get(action, (0, 0))):
            stroke = Stroke(self.theme.exit, 1.2, "dotted", head="onormal", arrow_size=0.6)
            self.legend_entries["lost"] = make_line_entry(self.theme, stroke, "exit in the earlier version only")
            scaled = replace(stroke, arrow_size=round(0.9 * self.size / _MAX_CELL_SIZE, 2))
            ends = [(point + direction * end) * self.size for end in (-0.2, 0.48)]
            self.canvas.add_line(ends, scaled, Tag(classes="lost"))
            self.occupied.add(point)

    def _get_clearance(self) -> float:
        """Return the extra distance, in cells, that keeps an arrow clear of a room label of the smallest font size."""
        return min(0.1, 1 / self.size) if has_width_limit(self.theme) else 0

    def _is_crossing(self, point: complex, action: Hashable, direction: complex) -> bool:
        """Return whether the intended outcome of `action` at `point` changes the room or region, or is terminal."""
        mdp, floor_cell, target = self.level.mdp, self.cells[point], self.cells.get(point + direction)
        if target is None:
            is_marked = point + direction in self.marks
            return is_marked and any(outcome.done for outcome in mdp.outcomes(floor_cell.state, action))
        if point + direction in self.unoccupied_cells:
            return True
        if (target.room, target.region) == (floor_cell.room, floor_cell.region):
            return False
        outcomes = mdp.outcomes(floor_cell.state, action)
        return any({**floor_cell.state, **outcome.changes} == target.state for outcome in outcomes)

    def _draw_room_labels(self) -> None:
        """Write each room's number near its centre, with its region below it if that fits and is unique."""
        for index, (room, points) in enumerate(self.rooms.items()):
            free_cells, mean = set(points) - self.occupied, sum(points) / len(points)
            regions = {self.cells[point].region for point in points}
            centres = sorted(
                (point + shift for point in points for shift in (0, 0.5, 0.5j, 0.5 + 0.5j)),
                key=lambda centre: abs(centre - mean),
            )
            tag = Tag(f"room-{index}", "room")
            centre = next((candidate for candidate in centres if _list_covered_cells(candidate, 1) <= free_cells), None)
            if centre is not None:
                has_caption = len(regions) == 1 and clamp_font_size(self.theme, 0) <= 0.36 * self.size
                caption = f"region {min(regions)}" * has_caption
                self._write_text(centre - 0.2j * bool(caption), room, 0.7, 1.8, tag)
                self._write_text(centre + 0.45j, caption, 0.3, 1.8, Tag(classes="label"), bold=False)
            elif unmarked := free_cells or set(points) - set(self.marks):
                centre = next(candidate for candidate in centres if _list_covered_cells(candidate, 0) <= unmarked)
                self._write_text(centre, room, *((0.55, 0.85) if free_cells else (0.25, 0.3)), tag)
            else:
                self._write_text(next(iter(points)) + 0.32 - 0.32j, room, 0.25, 0.3, tag)

    def _draw_axis(self, name: str, axis: complex) -> None:
        """Write the values of the variable `name`, and then its name, above (`axis` 1) or left of (1j) the map."""
        canvas, colour, is_horizontal = self.canvas, self.theme.muted, axis == 1
        labels = {
            point.real if is_horizontal else point.imag: format_value(floor_cell.state[name])
            for point, floor_cell in self.cells.items()
        }
        largest = Box.from_points(canvas.measure_text(label, SMALL_FONT_SIZE) for label in labels.values())
        length, depth = (largest.right, largest.bottom) if is_horizontal else (largest.bottom, largest.right)
        corner = self.box.add_margin(_BORDER).top_left * self.size
        outward = -1j if is_horizontal else -1
        origin = (corner.imag * 1j if is_horizontal else corner.real) + outward * (depth / 2 + 3)
        for coordinate in sorted(labels)[:: ceil((length + 4) / self.size)]:
            anchor = origin + axis * coordinate * self.size
            canvas.add_text(anchor, labels[coordinate], SMALL_FONT_SIZE, colour, tag=Tag(classes="tick"))
        anchor = origin + axis * self.size * (min(labels) + max(labels)) / 2 + outward * (depth / 2 + 7)
        if is_horizontal:
            canvas.add_text(anchor, name, SMALL_FONT_SIZE, colour, bold=True, tag=Tag(classes="axis"))
        else:  # in the corner, where it needs no rotation
            anchor = complex(corner.real - 3, corner.imag - largest.bottom / 2 - 3)
            canvas.add_text(anchor, name, SMALL_FONT_SIZE, colour, bold=True, align="right", tag=Tag(classes="axis"))

    def _write_text(self, point: complex, label: str, height: float, width: float, tag: Tag, bold: bool = True) -> None:
        """Write `label` within `height` x `width` cells, unless it would be too small to read."""
        if label:
            font_size = self.size * min(height, width / self.canvas.measure_text(label, 1, bold).real)
            enlargement = clamp_font_size(self.theme, font_size) / font_size
            if font_size >= _MIN_FONT_SIZE and enlargement <= _MAX_ENLARGEMENT:
                font_size *= enlargement
                self.canvas.add_text(point * self.size, label, round(font_size, 1), bold=bold, tag=tag)

    def _fill_box(self, box: Box, fill: str, tag: Tag) -> None:
        scaled = Box.from_centre(box.centre * self.size, box.size * self.size)
        self.canvas.add_panel(scaled, fill, Stroke(fill, 0.3), rounded=False, tag=tag)

    def list_regions(self) -> list[Canvas]:
        """Return a legend entry, with colour, rooms and size, for up to `MAX_LISTED_REGIONS` regions."""
        level, theme = self.level, self.theme
        rooms: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for floor_cell in self.cells.values():
            rooms[floor_cell.region][floor_cell.room] = None
        swatch_size, heading_size, note_size = (18, 9.5, SMALL_FONT_SIZE) if has_width_limit(theme) else (26, 12, 11)
        entries = []
        for index in sorted(rooms)[:MAX_LISTED_REGIONS]:
            region, swatch = level.regions[index], Canvas(theme)
            swatch.add_shape(
                "box", 0, swatch_size * (1 + 1j), fill=self._get_fill(index), stroke=Stroke(theme.muted, 0.6)
            )
            names = sorted(rooms[index], key=lambda name: (len(name), name))
            heading = f"Region {index}"
            variables = level.context
            if not self.has_rooms:
                variables, names = (
                    level.variables,
                    [
                        ", ".join(map(format_value, level.get_state_values(state).values()))
                        for state in region.states[:6]
                    ],
                )
                names += [""] * (len(region) - len(names))
            if _has_several_contexts(level):
                heading += f": {', '.join(variables)}{'s' * (len(names) > 1)} {format_truncated_list(names, 5, ', ')}"
            heading = wrap_to_width(theme, heading, heading_size, theme.max_width - swatch_size - 8, bold=True)
            sizes = f"{format_count(len(region), 'state')}, {format_count(len(region.exits), 'exit')}"
            lines = [
                make_text(theme, heading, heading_size, bold=True),
                make_text(theme, sizes, note_size, theme.muted),
            ]
            entries.append(stack_horizontally([swatch, stack_vertically(lines, 2)], 8))
        if (omitted_count := len(level.regions) - len(entries)) > 0:
            entries.append(
                make_text(theme, f"and {format_count(omitted_count, 'more region')}", SMALL_FONT_SIZE, theme.muted)
            )
        return entries


def _list_covered_cells(centre: complex, extent: float) -> set[complex]:
    """Return the cells under a square of side `extent` + 1 around `centre`."""
    radius = extent / 2 + 0.01
    return {
        complex(round(centre.real + dx), round(centre.imag + dy)) for dx, dy in product((-radius, 0, radius), repeat=2)
    }
