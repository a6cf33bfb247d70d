"""A level's construction as a sequence of steps that share one layout.

Everything that any step shows is laid out once. A step selects and styles the elements of that layout, so nothing
moves, rescales or changes colour unless the algorithm changed it.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.trace import TraceStep
from hexq_graph.utils.formatting import format_count, format_list, format_truncated_list
from hexq_graph.utils.lazy_sequence import LazySequence
from hexq_graph.utils.validation import check_choice
from hexq_viz.components.labels import format_level_title
from hexq_viz.components.level_graph import (
    LevelGraphBuilder,
    PairTransition,
    is_drawable,
    list_graph_transitions,
    list_pair_transitions,
)
from hexq_viz.components.line_styles import get_cut_stroke, get_state_stroke, get_transition_stroke
from hexq_viz.components.region_summary import draw_region_summary
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.compaction import define_abbreviations
from hexq_viz.layout.graph_spec import Group, LayoutLimitError
from hexq_viz.layout.select import select_layout
from hexq_viz.scene.canvas import Canvas, Stroke, Tag, make_text, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import MIN_FRAME_WIDTH, make_line_entry, make_shape_entry
from hexq_viz.theme import Theme
from hexq_viz.views.level.graph import list_terminal_pairs

type StepKind = Literal["projection", "exits", "components", "cut", "join", "regions"]
type LastStep = Literal["projection", "exits", "regions"]

_PROJECTION_INDEX, _EXITS_INDEX, _FIRST_TRACE_INDEX = 0, 1, 2
_MAX_MEASURED_CAPTIONS, _MAX_LONG_EDGES_PER_STATE = 60, 6


@dataclass(frozen=True)
class ConstructionStep:
    """One step of a level's construction.

    Attributes
    ----------
    index
        Its index among the level's steps.
    kind
        "projection", "exits", a `TraceStep.kind`, or "regions".
    name
        A heading of a few words.
    description
        What the step does, with the level's own numbers.
    pairs
        The pairs that it classifies as exits, cuts or restores.
    """

    _construction: _Construction = field(repr=False)
    index: int
    kind: StepKind
    name: str
    description: str
    pairs: Sequence[Pair] = ()

    def draw(self) -> Diagram:
        """Draw the level after this step. A level that exceeds the layout limits is summarised by region."""
        return self._construction.draw_step(self)


def list_construction_steps(level: Level, theme: Theme, last: LastStep = "regions") -> Sequence[ConstructionStep]:
    """Return the steps of the construction of `level`. Their diagrams have one size and one layout.

    Parameters
    ----------
    level
        The level. The top level has only a projection.
    theme
        The theme of the diagrams.
    last
        The kind of the last step. The layout and the legend reveal no later result, so "projection" and "exits"
        give the diagrams for an exercise. With those, `ConstructionStep.draw` raises `LayoutLimitError` for a level
        that exceeds the layout limits, because a summary would show the regions.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> level = hq.decompose(hq.domains.one_way_doors()).levels[0]
    >>> steps = list_construction_steps(level, Theme())
    >>> [step.kind for step in steps]
    ['projection', 'exits', 'components', 'cut', 'join', 'join', 'regions']
    >>> len({step.draw().size for step in steps})
    1
    """
    check_choice("last", last, ("projection", "exits", "regions"))
    return _list_steps(level, theme, last)


@cache_per_level
def _list_steps(level: Level, theme: Theme, last: LastStep) -> Sequence[ConstructionStep]:
    return _Construction(level, theme, last).steps


def draw_trace_step(step: TraceStep, theme: Theme) -> Diagram:
    """Draw the partition after one step of the region search, and highlight the pairs that the step changed."""
    return list_construction_steps(step.level, theme)[_FIRST_TRACE_INDEX + step.index].draw()


def list_exits_before_cuts(level: Level) -> list[Pair]:
    """Return the exits that are known before any cut."""
    return [pair for pair in level.exits if not pair.is_cut]


class _Construction:
    """The steps of one level, and their layout, which is computed when the first of them is drawn."""

    def __init__(self, level: Level, theme: Theme, last: LastStep) -> None:
        self.level, self.theme, self.last = level, theme, last
        step_counts = {"projection": 1, "exits": 2, "regions": len(level.trace) + 3}
        self.steps = LazySequence(1 if level.is_top else step_counts[last], self._build_step)

    def _build_step(self, index: int) -> ConstructionStep:
        level = self.level
        if index == _PROJECTION_INDEX:
            return ConstructionStep(self, index, "projection", "Projection", _describe_projection(level))
        if index == _EXITS_INDEX:
            exits = list_exits_before_cuts(level) if is_drawable(level) else None
            return ConstructionStep(self, index, "exits", "Exits", _describe_exits(level, exits), exits or ())
        if index == _FIRST_TRACE_INDEX + len(level.trace):
            return ConstructionStep(self, index, "regions", "Regions", _describe_regions(level))
        step = level.trace[index - _FIRST_TRACE_INDEX]
        name = {"components": "SCCs", "cut": "Cuts", "join": f"Join: {step.rule}"}[step.kind]
        return ConstructionStep(self, index, step.kind, name, str(step), step.pairs)

    @cached_property
    def _scene(self) -> _SharedScene | None:
        try:
            return _SharedScene(self.level, self.theme, len(self.steps))
        except LayoutLimitError:
            if self.last != "regions":
                raise
            return None

    def draw_step(self, step: ConstructionStep) -> Diagram:
        title = format_level_title(self.level)
        if not (scene := self._scene):
            subtitle = f"{step.description} These are the regions after the last step."
            return draw_region_summary(self.level, self.level.regions, self.theme, title, subtitle)
        body = scene.draw_step(step.index)
        if self.theme.titles:  # a subtitle would move the graph whenever its line count changed
            body.add_panel(self._caption_box, None, rounded=False)
            body.add_canvas(self._make_caption(step, self._caption_box.size.real), self._caption_box.top_left)
        diagram = build_diagram(body, title, "", scene.legend, scene.notes)
        diagram.title = f"{title}. {step.name}"
        return diagram

    @cached_property
    def _caption_box(self) -> Box:
        """The area above the graph that fits the caption of any step."""
        assert self._scene
        box = self._scene.box
        width = max(box.size.real, min(MIN_FRAME_WIDTH, self.theme.max_width))
        measured_steps = [*self.steps[:_MAX_MEASURED_CAPTIONS], self.steps[-1]]
        height = max(self._make_caption(step, width).box.size.imag for step in measured_steps)
        return Box.from_centre(complex(box.centre.real, box.top - 14 - height / 2), complex(width, height))

    def _make_caption(self, step: ConstructionStep, width: float) -> Canvas:
        theme = self.theme
        lines = [
            make_text(theme, wrap_text(step.name, theme.font, 11, width, True), 11, bold=True),
            make_text(theme, wrap_text(step.description, theme.font, 10, width), 10, theme.muted),
        ]
        return stack_vertically(lines, 3)


class _SharedScene:
    """The layout of all elements that the first `step_count` steps of `level` show."""

    def __init__(self, level: Level, theme: Theme, step_count: int) -> None:
        self.level, self.theme = level, theme
        self.builder = builder = LevelGraphBuilder(level, theme)
        self.last_indices: dict[str, int] = {}
        """The last step that shows an edge, by edge id, for the edges that disappear."""
        self.change_indices: dict[str, tuple[int, ...]] = {}
        """The steps that alternately cut and restore an edge, by edge id."""
        self.has_connectors = False
        """Whether the projection shows each exit as a short arrow that names its successors, instead of as edges."""
        builder.add_states(entries=False)
        self._add_edges(step_count)
        if step_count > _FIRST_TRACE_INDEX:
            self._add_regions()
        self.layout, notes = select_layout(builder.graph_spec)
        self.notes = define_abbreviations(builder.graph_spec.abbreviations, [self.layout.canvas]) + notes
        self.box, self.legend = self.layout.canvas.box, builder.build_legend(self.layout.canvas)

    def _add_edges(self, step_count: int) -> None:
        level, builder, theme = self.level, self.builder, self.theme
        exits = list_exits_before_cuts(level)
        projected = [PairTransition(pair.source, target, pair, 1.0) for pair in exits for target in pair.targets]
        inner = list_graph_transitions(level.graph) + list_pair_transitions(pair for pair in level.exits if pair.is_cut)
        if step_count == 1:
            builder.add_inner_transitions(inner + projected)
            builder.add_exits(list_terminal_pairs(level, level.states))
            return
        changes_by_pair: defaultdict[Pair, tuple[int, ...]] = defaultdict(tuple)
        for step in level.trace if step_count > _FIRST_TRACE_INDEX else ():
            for pair in step.pairs:
                changes_by_pair[pair] += (_FIRST_TRACE_INDEX + step.index,)
        transitions_by_changes = defaultdict(list)
        for transition in inner:
            if transition.source != transition.target:
                transitions_by_changes[changes_by_pair[transition.pair]].append(transition)

        def add_edges(transitions: Sequence[PairTransition], id_suffix: str) -> list[str]:
            first_index = len(builder.graph_spec.edges)
            builder.add_inner_transitions(transitions, id_suffix=id_suffix)
            return [edge.tag.id for edge in builder.graph_spec.edges[first_index:]]

        for changes, transitions in sorted(transitions_by_changes.items()):
            edge_ids = add_edges(transitions, "".join(f"_{index}" for index in changes))
            self.change_indices |= dict.fromkeys(edge_ids, changes)
        loops = [transition for transition in inner if transition.source == transition.target]
        if self._has_crowded_state(projected):
            self.has_connectors, projected = True, [item for item in projected if item.source == item.target]
        self.last_indices = dict.fromkeys(add_edges(loops + projected, "_projected"), _PROJECTION_INDEX)
        builder.add_exits(exits)
        if self.has_connectors:
            self._name_successors(exits)
        if any(transitions_by_changes):
            builder.legend_entries["cut"] = make_line_entry(theme, get_cut_stroke(theme), "cut (thick: in this step)")
        if any(len(changes) > 1 for changes in transitions_by_changes):
            builder.legend_entries["restored"] = make_line_entry(
                theme, _get_restored_stroke(theme), "restored in this step"
            )

    def _has_crowded_state(self, transitions: Sequence[PairTransition]) -> bool:
        """Return whether too many of `transitions` would meet at one state from distant cells of the grid."""
        cells = self.builder.cells
        edges = {(a, b) for a, b, *_ in transitions if cells and abs(cells[a] - cells[b]) > 1.5}
        degrees = Counter(state for edge in edges for state in edge)
        return max(degrees.values(), default=0) > _MAX_LONG_EDGES_PER_STATE

    def _name_successors(self, exits: Sequence[Pair]) -> None:
        """Append the successors of each of `exits` that has its own arrow to the label of that arrow."""
        edges, pairs_by_id = self.builder.graph_spec.edges, {f"exit-{pair.index}": pair for pair in exits}
        for index, edge in enumerate(edges):
            if (pair := pairs_by_id.get(edge.tag.id)) and edge.tag.tooltip == format_pair(pair):
                names = [self.builder.format_node_label(state) for state in pair.targets if state != pair.source]
                if names:
                    edges[index] = replace(edge, label=f"{edge.label} to\n{format_truncated_list(names, 3)}")

    def _add_regions(self) -> None:
        level, builder, theme = self.level, self.builder, self.theme
        builder.graph_spec.has_tight_groups = True
        for region in level.regions:
            builder.add_region_box(region, min_scc_count=2)
        group = builder.graph_spec.groups[0]
        builder.legend_entries.pop("scc", None)
        builder.legend_entries["region"] = make_shape_entry(
            theme, "rounded", group.fill, group.stroke, "component or region"
        )
        builder.legend_entries["entry"] = make_shape_entry(
            theme, "ellipse", theme.background, get_state_stroke(theme, level.number, True), "entry"
        )

    def draw_step(self, index: int) -> Canvas:
        """Return the elements that the step at `index` shows, and an invisible rectangle around those of all steps."""
        level, canvas = self.level, Canvas(self.theme)
        canvas.add_panel(self.box, None, rounded=False)
        entry_ids: set[str] = set()
        is_final = index == _FIRST_TRACE_INDEX + len(level.trace)
        if is_final:
            self._draw_groups(canvas, [region.states for region in level.regions])
            entry_ids = {self.builder.node_ids[state] for state in level.entries}
        elif index >= _FIRST_TRACE_INDEX:
            step = level.trace[index - _FIRST_TRACE_INDEX]
            self._draw_groups(canvas, step.groups)
            targets = [target for pair in [*list_exits_before_cuts(level), *step.cut] for target in pair.targets]
            entry_ids = {self.builder.node_ids[state] for state in [*level.starts, *targets]}

        label_styles: dict[str, tuple[str, str]] = {}
        used_ids = set()
        for line in self.layout.canvas.lines:
            is_future_exit = line.tag.classes == "exit" and index == _PROJECTION_INDEX and not level.is_top
            if (is_future_exit and not self.has_connectors) or index > self.last_indices.get(line.tag.id, index):
                continue
            stroke, tag = self._get_edge_style(line.stroke, line.tag, index)
            if is_future_exit:
                stroke = replace(get_transition_stroke(self.theme), arrow_size=0.75 * stroke.arrow_size)
                tag = replace(tag, id=tag.id.replace("exit", "connector"), classes="connector")
            if (short_id := tag.id.partition("_")[0]) not in used_ids:  # only a parallel edge needs its suffix
                tag = replace(tag, id=short_id)
                used_ids.add(short_id)
            canvas.lines.append(replace(line, stroke=stroke, tag=tag))
            label_styles[f"{line.tag.id}-label"] = f"{tag.id}-label", stroke.colour
        for shape in self.layout.canvas.shapes:
            if shape.tag.id in entry_ids:
                stroke = get_state_stroke(self.theme, level.number, True)
                canvas.shapes.append(replace(shape, stroke=stroke, tag=replace(shape.tag, classes="state entry")))
            elif shape.tag.id in label_styles:
                label_id, colour = label_styles[shape.tag.id]
                canvas.shapes.append(replace(shape, colour=colour, tag=replace(shape.tag, id=label_id)))
            elif shape.tag.classes not in ("label", "region", "scc") and (
                is_final or shape.tag.classes != "group-label"
            ):
                canvas.shapes.append(shape)
        return canvas

    def _get_edge_style(self, stroke: Stroke, tag: Tag, index: int) -> tuple[Stroke, Tag]:
        """Return the stroke and the tag, in the step at `index`, of the edge with this `stroke` and `tag`."""
        changes = self.change_indices.get(tag.id, ())
        if sum(change <= index for change in changes) % 2:
            style = replace(get_cut_stroke(self.theme), width=2.2 if index in changes else 1.1)
        elif index in changes:
            style = _get_restored_stroke(self.theme)
        else:
            return stroke, tag
        arrow_size = style.arrow_size * stroke.arrow_size / get_transition_stroke(self.theme).arrow_size
        style = replace(style, tail=stroke.tail and style.head, arrow_size=arrow_size)
        kind = "changed" if index in changes else "cut"
        return style, replace(tag, id=kind + tag.id.removeprefix("edge"), classes=kind)

    def _draw_groups(self, canvas: Canvas, groups: Sequence[Sequence[Hashable]]) -> None:
        for index, states in enumerate(groups):
            colour = self.theme.get_region_colour(self._colour_indices[states[0]])
            members = [self.builder.node_ids[state] for state in states]
            fill, tag = self.theme.blend_with_background(colour, 0.22), Tag(f"region-{index}", "region")
            self.layout.geometry.draw_group(canvas, Group(members, "", fill, Stroke(colour, 1.1), tag))

    @cached_property
    def _colour_indices(self) -> dict[Hashable, int]:
        """The colour of a group, by its first state. Each region ends with the colour that it has in other views."""
        first_states = [region.states[0] for region in self.level.regions] + [scc[0] for scc in self.level.sccs]
        return {state: index for index, state in enumerate(dict.fromkeys(first_states))}


def _get_restored_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.foreground, 2.4, head="normal", arrow_size=0.7)


def _describe_projection(level: Level) -> str:
    states = format_count(len(level.states), "state")
    if level.below:
        projection = (
            f"Pair each region of level {level.below.number} with a value of {level.name}, "
            f"and make its exits the actions: {states}"
        )
    else:
        projection = f"Project the model onto {level.name}: {states}"
    context = f"{format_list(level.context)} as the context" if level.context else "no context left"
    return f"{projection} and {format_count(len(level.pairs), 'pair')}, with {context}."


def _describe_exits(level: Level, exits: Sequence[Pair] | None) -> str:
    rule = "may change the context, may end the episode, or behaves differently in two contexts"
    if level.mdp.discount < 1:
        rule += ", or changes the prefix at a reward other than the step reward or where a delay may be optimal"
    fraction = "" if exits is None else f": {len(exits):,} of the {format_count(len(level.pairs), 'pair')}"
    return f"A pair is an exit if it {rule}{fraction}."


def _describe_regions(level: Level) -> str:
    counts = [format_count(len(level.entries), "entry"), format_count(len(level.exits), "exit")]
    return f"Nothing is left to cut or join: {format_count(len(level.regions), 'region')}, with {format_list(counts)}."
