"""A level's transition graph and its regions."""

from collections.abc import Hashable, Iterable, Sequence
from copy import replace

from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.labels import format_level_title
from hexq_viz.components.level_graph import LevelGraphBuilder, list_graph_transitions, list_pair_transitions
from hexq_viz.components.line_styles import get_cut_stroke
from hexq_viz.components.region_summary import draw_region_summary
from hexq_viz.components.thumbnail import make_region_thumbnail
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.layout.select import compute_layout
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

_CUT_DESCRIPTION = "cut: an exit because it leaves its region"


def draw_level_graph(level: Level, theme: Theme, *, miniature: bool = False) -> Diagram:
    """Draw the states, transitions and exits of `level`. With `miniature`, each state contains its child region."""
    sizes = [format_count(len(level.states), "state")]
    if not level.is_top:
        sizes += [format_count(len(level.regions), "region"), format_count(len(level.exits), "exit")]
    title, subtitle = format_level_title(level), ", ".join([*sizes, format_count(len(level.sub_mdps), "sub-MDP")])
    try:
        builder = _build_level_graph(level, theme, loops=not miniature)
        if len(level.regions) > 1:
            for region in level.regions:
                builder.add_region_box(region)
        else:
            builder.add_walls()
        notes = _add_miniatures(builder) if miniature else []
        canvas, layout_notes = compute_layout(builder.graph_spec)
    except LayoutLimitError:
        return draw_region_summary(level, level.regions, theme, title, subtitle, lambda: level.graph)
    return build_diagram(
        canvas, title, subtitle, builder.build_legend(canvas), notes + layout_notes, lambda: level.graph
    )


def draw_regions(level: Level, theme: Theme) -> Diagram:
    """Draw each region as a box that contains its strongly connected components."""
    title = f"Regions of level {level.number}: {level.name}"
    components = format_count(len(level.sccs), "strongly connected component")
    subtitle = f"{components} in {format_count(len(level.regions), 'region')}"
    try:
        builder = _build_level_graph(level, theme, loops=False)
        for region in level.regions:
            builder.add_region_box(region, min_scc_count=1)
        canvas, notes = compute_layout(builder.graph_spec)
    except LayoutLimitError:
        return draw_region_summary(level, level.regions, theme, title, subtitle, lambda: level.graph)
    return build_diagram(canvas, title, subtitle, builder.build_legend(canvas), notes, lambda: level.graph)


def draw_region(region: Region, theme: Theme) -> Diagram:
    """Draw one region with its entries and exits."""
    level = region.level
    title = f"Region {region.index} of level {level.number}: {level.name}"
    sizes = len(region), len(region.entries), len(region.exits), len(region.sub_mdps)
    subtitle = ", ".join(map(format_count, sizes, ("state", "entry", "exit", "sub-MDP")))
    try:
        builder = LevelGraphBuilder(level, theme, region.states)
        builder.add_states()
        transitions = list_graph_transitions(level.graph)
        builder.add_inner_transitions((edge for edge in transitions if edge.source in builder.node_ids), loops=False)
        builder.add_exits([*region.exits, *list_terminal_pairs(level, region.states)])
        builder.add_region_box(region, min_scc_count=1)
        canvas, notes = compute_layout(builder.graph_spec)
    except LayoutLimitError:
        return draw_region_summary(level, [region], theme, title, subtitle, lambda: region.graph)
    return build_diagram(canvas, title, subtitle, builder.build_legend(canvas), notes, lambda: region.graph)


def list_terminal_pairs(level: Level, states: Iterable[Hashable]) -> list[Pair]:
    """Return the top-level pairs at `states` that may terminate the episode."""
    return [pair for state in states for pair in level.graph.nodes[state]["endings"]]


def _build_level_graph(level: Level, theme: Theme, loops: bool) -> LevelGraphBuilder:
    builder = LevelGraphBuilder(level, theme)
    builder.add_states()
    builder.add_inner_transitions(list_graph_transitions(level.graph), loops)
    add_level_exits(builder)
    return builder


def add_level_exits(builder: LevelGraphBuilder) -> None:
    """Add the cut exits, the other exits and the terminal pairs of the builder's level."""
    cuts, exits = _split_exits(builder.level)
    builder.add_transitions(
        list_pair_transitions(cuts), get_cut_stroke(builder.theme), _CUT_DESCRIPTION, "cut", loops=False
    )
    builder.add_exits(exits + list_terminal_pairs(builder.level, builder.level.states))


def _split_exits(level: Level) -> tuple[Sequence[Pair], list[Pair]]:
    """Return the cut exits, which are drawn to their successors, and the other exits, which point outward."""
    cuts = dict.fromkeys([pair for pair in level.exits if pair.is_cut] if len(level.sccs) > 1 else ())
    return list(cuts), [pair for pair in level.exits if pair not in cuts]


def _add_miniatures(builder: LevelGraphBuilder) -> list[str]:
    """Add a thumbnail of its child region to each state. Return a note if they exceed the size limit."""
    level, nodes = builder.level, builder.graph_spec.nodes
    child_regions = [region for state in builder.node_ids if (region := level.get_region_below(state))]
    if sum(map(len, child_regions)) > 2_000 or len(child_regions) > 100:
        return ["The level below is too large to show in miniature."]
    insets = {region: make_region_thumbnail(region, builder.theme) for region in dict.fromkeys(child_regions)}
    nodes[: len(child_regions)] = [replace(node, inset=insets[region]) for node, region in zip(nodes, child_regions)]
    if child_regions:
        builder.legend_entries["inset"] = make_shape_entry(
            builder.theme, "box", builder.theme.exit, None, "state of the level below with an exit"
        )
    return []
