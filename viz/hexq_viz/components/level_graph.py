"""Builds the `GraphSpec` of a level, or of a subset of its states, for the level, region and sub-MDP views."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import replace
from functools import cached_property
from math import inf
from typing import NamedTuple

from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region
from hexq_graph.utils.formatting import format_count, format_short_number, format_truncated_list, format_value
from hexq_viz.components.environment.grid import get_mark_colours
from hexq_viz.components.labels import format_action_label, format_value_label
from hexq_viz.components.line_styles import get_exit_stroke, get_state_stroke, get_transition_stroke
from hexq_viz.components.state_positions import DIRECTION_NAMES, compute_state_positions, wrap_strip
from hexq_viz.layout.compaction import collect_label_words
from hexq_viz.layout.graph_spec import Edge, GraphSpec, Group, LayoutLimitError, Node
from hexq_viz.layout.grid import get_wall_stroke
from hexq_viz.layout.label_placement import make_loop_curve
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text
from hexq_viz.scene.geometry import normalize_vector
from hexq_viz.scene.legend import make_legend_entry, make_line_entry, make_shape_entry
from hexq_viz.theme import Theme
lazy from hexq_graph.hierarchy.graphs import Graph

MAX_STATES, MAX_PAIRS, MAX_EXITS = 3_000, 25_000, 3_000
_MAX_EXIT_ARROWS_PER_STATE, _MAX_SEPARATE_EXITS = 8, 24
_MAX_ANNOTATED_STATES, _MAX_EDGES_WITH_FULL_LABELS, _MAX_LEGEND_ENTRIES = 400, 7, 60
_PROBABILITY_ONE = 1 - 1e-9
_ACTION_KEY_PREFIX = "~a"


class PairTransition(NamedTuple):
    """One successor of a state-action pair, with its probability."""

    source: Hashable
    target: Hashable
    pair: Pair
    probability: float


def list_graph_transitions(graph: Graph) -> list[PairTransition]:
    """Return the transitions stored on the edges of a level or region graph."""
    return [
        PairTransition(source, target, pair, probability)
        for source, target, data in graph.edges(data=True)
        for pair, probability in zip(data["pairs"], data["probabilities"])
    ]


def list_pair_transitions(pairs: Iterable[Pair]) -> list[PairTransition]:
    """Return the transitions of `pairs`. Use it for exits, which are not edges of the level graph."""
    probabilities: defaultdict[tuple[Pair, Hashable], float] = defaultdict(float)
    for pair in pairs:
        for successor in pair.landings:
            if successor.prefix is not None:
                probabilities[pair, successor.target] += successor.probability
    return [
        PairTransition(pair.source, target, pair, probability) for (pair, target), probability in probabilities.items()
    ]


def is_drawable(level: Level) -> bool:
    """Return whether `level` is small enough to draw with one node per state."""
    return len(level.states) <= MAX_STATES and len(level.pairs) <= MAX_PAIRS and len(level.exits) <= MAX_EXITS


class LevelGraphBuilder:
    """Collects the nodes, edges, groups and legend entries for `states`, by default all states of `level`."""

    def __init__(self, level: Level, theme: Theme, states: Sequence[Hashable] | None = None) -> None:
        if not is_drawable(level):
            raise LayoutLimitError
        self.level, self.theme, self.graph_spec = level, theme, GraphSpec(theme)
        self.node_ids = {
            state: f"state-{level.find_state_index(state)}" for state in (level.states if states is None else states)
        }
        cells, self.action_directions, is_inferred = compute_state_positions(level, list(self.node_ids))
        self.cells = wrap_strip(cells)
        self.legend_entries: dict[str, Canvas] = {}
        self._uses_action_numbers = _has_many_edges(level)
        if self.cells != cells:
            self.legend_entries["~ wrapped"] = make_text(
                theme, "The long grid is wrapped.", SMALL_FONT_SIZE, theme.muted
            )
        if is_inferred:
            directions = ", ".join(
                f"{DIRECTION_NAMES[direction]}: {format_value(action)}"
                for action, direction in self.action_directions.items()
            )
            self.legend_entries["~"] = make_text(theme, f"Arrows {directions}", SMALL_FONT_SIZE, theme.muted)

    def build_legend(self, canvas: Canvas) -> list[Canvas]:
        """Return the legend of `canvas`, which is the layout of `graph_spec`."""
        return sort_legend_entries(drop_unused_action_entries(self.legend_entries, [canvas]))

    def format_node_label(self, state: Hashable) -> str:
        """Return the label of the node of `state`."""
        level, values = self.level, self.level.get_state_values(state)
        label = ", ".join(
            format_value(value) if self.cells else format_value_label(level.mdp, name, value)
            for name, value in values.items()
        )
        if _has_repeated_values(level) and (region := level.get_region_below(state)):
            if not self.cells:
                return f"{label}\n(region {region.index} below)"
            self.legend_entries["name"] = self.legend_entries.get("name") or make_legend_entry(
                make_text(self.theme, "x : n", SMALL_FONT_SIZE), f"{level.name}=x, in region n of the level below"
            )
            return f"{label} : {region.index}"
        return label

    def add_state(
        self,
        state: Hashable,
        label: str,
        fill: str,
        stroke: Stroke,
        classes: str = "",
        badge: str = "",
        compact_label: str = "",
    ) -> None:
        tag = Tag(self.node_ids[state], f"state {classes}".strip())
        self.graph_spec.nodes.append(
            Node(tag, label, fill, stroke, self.cells.get(state), badge, compact_label=compact_label)
        )

    def add_states(self, entries: bool = True) -> None:
        """Add a node for each state, in the colour of its mark if any. If `entries`, entries get a thick outline."""
        level, theme, hints = self.level, self.theme, self.level.mdp.hints
        entry_states, colours = set(level.entries if entries else ()), get_mark_colours(hints, theme)
        for state in self.node_ids:
            entry, values = state in entry_states, level.get_state_values(state)
            stroke = get_state_stroke(theme, level.number, entry) if entries else Stroke(theme.muted)
            fill = (
                theme.blend_with_background(theme.get_level_colour(level.number), 0.07) if entry else theme.background
            )
            description = "entry" if entry else "non-entry state"
            if entries and description not in self.legend_entries:
                self.legend_entries[description] = make_shape_entry(theme, "ellipse", fill, stroke, description)
            own_cell = hints.get_cell(values) if set(hints.cells) <= set(values) else None
            token_cells = (hints.tokens[name].get(values[name]) for name in values if name in hints.tokens)
            cell = own_cell or next(token_cells, None)
            mark = hints.marks.get(cell, "") if cell else ""
            if mark:
                fill = theme.blend_with_background(colours[mark], 0.8)
            badge = mark if own_cell and self.cells else ""
            self.add_state(state, self.format_node_label(state), fill, stroke, "entry" * entry, badge)

    def add_walls(self) -> None:
        """Add the hinted walls, if the level's variables determine the grid cell."""
        level, hints = self.level, self.level.mdp.hints
        if self.cells and hints.walls and set(hints.cells) <= set(level.variables):
            cells = {hints.get_cell(level.get_state_values(state)): cell for state, cell in self.cells.items()}
            self.graph_spec.walls = [
                (cells[a] + cells[b]) / 2
                for a, b in sorted(hints.walls)
                if a in cells and b in cells and abs(cells[a] - cells[b]) == 1
            ]
        if self.graph_spec.walls:
            self.legend_entries["wall"] = make_line_entry(self.theme, get_wall_stroke(self.theme), "wall")

    def add_transitions(
        self,
        transitions: Iterable[PairTransition],
        stroke: Stroke,
        description: str,
        kind: str = "edge",
        loops: bool = True,
        id_suffix: str = "",
    ) -> None:
        """Add one edge per source and target. Opposite edges with equal labels become one two-headed edge.

        `id_suffix` keeps the ids distinct if several calls have the same `kind`.
        """
        transitions_by_edge: defaultdict[tuple[Hashable, Hashable], list[PairTransition]] = defaultdict(list)
        for transition in transitions:
            if loops or transition.source != transition.target:
                transitions_by_edge[transition.source, transition.target].append(transition)
        labels = {
            ends: self._format_edge_label(bundle, kind, self._uses_action_numbers)
            for ends, bundle in transitions_by_edge.items()
        }
        merged = set()
        for (source, target), bundle in transitions_by_edge.items():
            if (source, target) in merged:
                continue
            edge_stroke, label, short_label = stroke, labels[source, target], ""
            compact_label = self._format_edge_label(bundle, kind, True) if self._may_abbreviate else None
            if source == target:
                if kind == "edge":
                    edge_stroke = Stroke(stroke.colour, 0.7, head="normal", arrow_size=0.35)
                    if "loop" not in self.legend_entries:
                        self.legend_entries["loop"] = self._make_loop_legend_entry(edge_stroke)
                short_label = str(len(bundle)) if 1 < len(bundle) < 10 else ""
            elif labels.get((target, source)) == label:
                merged.add((target, source))
                edge_stroke, bundle = replace(stroke, tail=stroke.head), bundle + transitions_by_edge[target, source]
            annotated = bundle if len(self.node_ids) <= _MAX_ANNOTATED_STATES else []
            tooltip_lines = [_append_probability(format_pair(pair), probability) for *_, pair, probability in annotated]
            edge_id = f"{kind}-{self.level.find_state_index(source)}-{self.level.find_state_index(target)}{id_suffix}"
            tag = Tag(edge_id, kind if source != target else f"{kind} loop", format_truncated_list(tooltip_lines, 12))
            self.graph_spec.edges.append(
                Edge(
                    self.node_ids[source], self.node_ids[target], label, edge_stroke, tag, 0, short_label, compact_label
                )
            )
        if any(source != target or kind != "edge" for source, target in transitions_by_edge):
            non_loops = (item for (a, b), bundle in transitions_by_edge.items() if a != b for item in bundle)
            if any(transition.probability < _PROBABILITY_ONE for transition in non_loops):
                has_directions = self.cells and self.action_directions and self.level.number == 1
                if kind == "policy":
                    description += ", with the probability of this outcome"
                elif has_directions:
                    description += ", with the probability of the intended direction"
                else:
                    description += ", with its probability"
            self.legend_entries[kind] = make_line_entry(self.theme, stroke, description)

    def add_inner_transitions(
        self, transitions: Iterable[PairTransition], loops: bool = True, id_suffix: str = ""
    ) -> None:
        description = "abstract action" if self.level.below else "transition"
        self.add_transitions(
            transitions, get_transition_stroke(self.theme), description, loops=loops, id_suffix=id_suffix
        )

    def add_exits(self, pairs: Iterable[Pair]) -> None:
        """Add an outward edge for each of `pairs`, or one per state if there are too many."""
        exits_by_state = defaultdict(list)
        for pair in pairs:
            exits_by_state[pair.source].append(pair)
        should_merge = sum(map(len, exits_by_state.values())) > _MAX_SEPARATE_EXITS * (3 if self.cells else 1)
        stroke = get_exit_stroke(self.theme)
        limit = 1 if should_merge else 4 if self.cells else _MAX_EXIT_ARROWS_PER_STATE
        format_label = format_pair if self.level.below else format_action_label
        if self.cells and len(exits_by_state) > 3 and self._uses_action_numbers:
            format_label = self._register_action_number
        for state, exits in exits_by_state.items():
            bundles = [[pair] for pair in exits[:limit]]
            bundles[-1] += exits[limit:]
            for bundle in bundles:
                labels = [format_label(pair) for pair in bundle[:3]] + [""] * (len(bundle) - 3)
                is_overflow = len(bundle) > 1 and not should_merge
                label = f"and {len(bundle):,} more" if is_overflow else format_truncated_list(labels, 3)
                tooltip = "\n".join(format_pair(pair) for pair in bundle[:50])
                tag = Tag(f"exit-{bundle[0].index}", "exit", tooltip)
                direction = self.action_directions.get(bundle[0].action, 0) if len(bundle) == 1 else 0
                compact_label = None
                if direction and self.cells and not self.level.below:
                    compact_label = ""
                elif self.level.below and self.theme.max_width < inf and not is_overflow:
                    numbers = [self._register_action_number(pair) for pair in bundle[:3]]
                    compact_label = format_truncated_list(numbers + [""] * (len(bundle) - 3), 3, ", ")
                self.graph_spec.edges.append(
                    Edge(self.node_ids[state], "", label, stroke, tag, direction, compact_label=compact_label)
                )
        if exits_by_state:
            self.legend_entries["exit"] = make_line_entry(
                self.theme, stroke, "may end the episode" if self.level.is_top else "exit"
            )

    def add_region_box(self, region: Region, min_scc_count: float = inf) -> None:
        """Add a filled box around `region`. If it has at least `min_scc_count` components, each gets a dashed box."""
        theme, colour = self.theme, self.theme.get_region_colour(region.index)
        sccs = dict.fromkeys(self.level.graph.nodes[state]["scc"] for state in region)
        dashed, scc_fill = Stroke(theme.muted, 0.8, "dashed"), theme.blend_with_background(colour, 0.06)
        inner = [
            Group(self._get_member_ids(self.level.sccs[scc]), "", scc_fill, dashed, Tag(f"scc-{scc}", "scc"))
            for scc in (sccs if len(sccs) >= min_scc_count else ())
        ]
        fill, stroke = theme.blend_with_background(colour, 0.22), Stroke(colour, 1.1)
        label, tag = f"region {region.index}", Tag(f"region-{region.index}", "region")
        self.graph_spec.groups.append(Group(self._get_member_ids(region), label, fill, stroke, tag, inner))
        if "region" not in self.legend_entries:
            self.legend_entries["region"] = make_shape_entry(theme, "rounded", fill, stroke, "region")
        if inner and "scc" not in self.legend_entries:
            self.legend_entries["scc"] = make_shape_entry(
                theme, "rounded", scc_fill, dashed, "strongly connected component"
            )

    def _get_member_ids(self, states: Iterable[Hashable]) -> list[str]:
        return [self.node_ids[state] for state in states]

    def _format_edge_label(self, bundle: Sequence[PairTransition], kind: str, uses_numbers: bool) -> str:
        """Return the label of an edge. An action whose direction equals that of the edge is not named."""
        source, target, *_ = bundle[0]
        if self.cells and not self.level.below and source != target:
            direction = normalize_vector(self.cells[target] - self.cells[source])
            for transition in bundle:
                if self.action_directions.get(transition.pair.action) == direction:
                    others = [
                        format_action_label(pair)
                        for _, _, pair, _ in bundle
                        if pair.action not in self.action_directions
                    ]
                    parts = [_append_probability("", transition.probability), *(f"also {name}" for name in others[:2])]
                    return "\n".join(filter(None, parts))
        if source == target and kind == "edge":
            if len(bundle) > 2 or (self.level.below and not uses_numbers):
                return format_count(len(bundle), "action")
            if self.cells:
                return ""
        if len(self.node_ids) > _MAX_ANNOTATED_STATES:
            return "…"  # the layout omits the labels at this size
        format_label = self._register_action_number if uses_numbers else format_action_label
        most_probable = sorted(bundle, key=lambda transition: -transition.probability)[: 2 if len(bundle) > 3 else 3]
        labels = [_append_probability(format_label(pair), probability) for *_, pair, probability in most_probable]
        inline = uses_numbers and not any(":" in text for text in labels)
        return format_truncated_list(labels + [""] * (len(bundle) - len(labels)), 3, ", " if inline else "\n")

    @cached_property
    def _may_abbreviate(self) -> bool:
        """Whether a compact layout may have to replace the nested notation on the edges with action numbers."""
        return self.level.number > 1 and self.theme.max_width < inf and not self._uses_action_numbers

    def _register_action_number(self, pair: Pair) -> str:
        """Return "aN" for the Nth exit of the level below, and define it in the legend or as an abbreviation."""
        number = _number_actions(self.level)[pair.below]
        if not self._uses_action_numbers:
            self.graph_spec.abbreviations[f"a{number}"] = format_action_label(pair)
        elif (key := f"{_ACTION_KEY_PREFIX}{number:09}") not in self.legend_entries:
            self.legend_entries[key] = _make_action_entry(self.level, self.theme, number)
        return f"a{number}"

    def _make_loop_legend_entry(self, stroke: Stroke) -> Canvas:
        sample = make_loop_sample(self.theme, stroke)
        if not self.cells:
            return make_legend_entry(sample, "self-loop")
        sample.add_text(9, "n", SMALL_FONT_SIZE, stroke.colour)
        return make_legend_entry(sample, "self-loop of n actions")


def make_loop_sample(theme: Theme, stroke: Stroke) -> Canvas:
    """Return a self-loop for a legend entry."""
    sample = Canvas(theme)
    sample.add_curve(make_loop_curve(0, 1), stroke)
    return sample


@cache_per_level
def _has_repeated_values(level: Level) -> bool:
    """Return whether two states of `level` have equal values, and differ only in their region below."""
    return len({tuple(level.get_state_values(state).values()) for state in level.states}) < len(level.states)


@cache_per_level
def _has_many_edges(level: Level) -> bool:
    """Return whether `level` has too many edges to label each in nested notation."""
    return level.number > 1 and sum(a != b for a, b in level.graph.edges) > _MAX_EDGES_WITH_FULL_LABELS


@cache_per_level
def _number_actions(level: Level) -> dict[Pair | None, int]:
    return {pair: number for number, pair in enumerate(level.below.exits if level.below else (), 1)}


@cache_per_level
def _make_action_entry(level: Level, theme: Theme, number: int) -> Canvas:
    assert level.below
    sample = make_text(theme, f"a{number}", SMALL_FONT_SIZE, bold=True)
    return make_legend_entry(sample, format_pair(level.below.exits[number - 1]))


def drop_unused_action_entries(entries_by_key: Mapping[str, Canvas], canvases: Iterable[Canvas]) -> dict[str, Canvas]:
    """Return the entries without the definitions of action numbers that no label of `canvases` contains."""
    words = collect_label_words(canvases)
    return {
        key: entry
        for key, entry in entries_by_key.items()
        if not key.startswith(_ACTION_KEY_PREFIX) or f"a{int(key.removeprefix(_ACTION_KEY_PREFIX))}" in words
    }


def sort_legend_entries(entries_by_key: Mapping[str, Canvas]) -> list[Canvas]:
    """Return at most `_MAX_LEGEND_ENTRIES` entries. Those whose key starts with "~" come last, sorted by key."""
    entries = [
        entries_by_key[key] for key in sorted(entries_by_key, key=lambda key: key if key.startswith("~") else "")
    ]
    if len(entries) <= _MAX_LEGEND_ENTRIES:
        return entries
    theme, note = entries[0].theme, "further numbers follow the order of the exits of the level below"
    return [*entries[:_MAX_LEGEND_ENTRIES], make_text(theme, note, SMALL_FONT_SIZE, theme.muted)]


def _append_probability(label: str, probability: float) -> str:
    if probability > _PROBABILITY_ONE:
        return label
    return f"{label}: {format_short_number(probability, 2)}" if label else format_short_number(probability, 2)
