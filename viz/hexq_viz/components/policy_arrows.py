"""The arrows of a policy: the action that it chooses in each state, and the distribution of that action's outcomes."""

from collections.abc import Collection, Sequence
from copy import replace

from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.utils.formatting import format_short_number
from hexq_viz.components.level_graph import LevelGraphBuilder, list_pair_transitions, make_loop_sample
from hexq_viz.components.line_styles import get_exit_stroke, get_policy_stroke, get_transition_stroke
from hexq_viz.layout.graph_spec import Edge
from hexq_viz.scene.canvas import Stroke, Tag
from hexq_viz.scene.legend import make_legend_entry, make_line_entry


def has_directional_actions(builder: LevelGraphBuilder, pairs: Sequence[Pair]) -> bool:
    """Return whether one of `pairs` is stochastic, and each that is stochastic is a single move on the grid."""
    below = builder.level.below
    stochastic_pairs = [pair for pair in pairs if len(pair.landings) > 1]
    return (
        bool(builder.cells and stochastic_pairs)
        and all(pair.action in builder.action_directions for pair in stochastic_pairs)
        and (below is None or (below.number == 1 and len(below.regions) == len(below.states)))
    )


def add_policy_edges(builder: LevelGraphBuilder, pairs: Sequence[Pair]) -> None:
    """Add an edge to each successor of `pairs`. A self-loop is drawn only for a pair without another successor."""
    transitions = []
    for pair in pairs:
        outcomes = list_pair_transitions([pair])
        transitions += [outcome for outcome in outcomes if outcome.source != outcome.target] or outcomes
    builder.add_transitions(transitions, get_policy_stroke(builder.theme), "policy", "policy")
    if below := builder.level.below:
        looping_states = {item.source for item in transitions if item.source == item.target}
        if looping_states & {item.source for item in transitions if item.source != item.target}:
            description = f"policy for some values of {', '.join(below.prefix)}; it changes only the levels below"
            sample = make_loop_sample(builder.theme, get_policy_stroke(builder.theme))
            builder.legend_entries["policy loop"] = make_legend_entry(sample, description)


def add_policy_spokes(builder: LevelGraphBuilder, pairs: Sequence[Pair], terminal_pairs: Collection[Pair]) -> None:
    """Add, at the source of each of `pairs`, an arrow in its action's direction and a bar for each outcome.

    The arrow does not end at a state, because the action may never lead in its own direction.
    """
    theme, cells, edges, legend = builder.theme, builder.cells, builder.graph_spec.edges, builder.legend_entries
    bar_stroke = Stroke(theme.blend_with_background(theme.muted, 0.45), 7)
    other_pairs, distant_outcomes = [], []
    for pair in pairs:
        node_id, outcomes = builder.node_ids[pair.source], list_pair_transitions([pair])
        if outcomes and (direction := builder.action_directions.get(pair.action)):
            for outcome in outcomes:
                step = cells[outcome.target] - cells[pair.source]
                if abs(step) > 1:
                    distant_outcomes.append(outcome)
                elif step:
                    tag_id = f"outcome-{pair.index}-{builder.level.find_state_index(outcome.target)}"
                    tag = Tag(tag_id, "outcome", format_short_number(outcome.probability, 2))
                    edges.append(Edge(node_id, "", "", bar_stroke, tag, step, spoke_length=outcome.probability))
            tag = Tag(f"choice-{builder.level.find_state_index(pair.source)}", "choice", format_pair(pair))
            edges.append(Edge(node_id, "", "", get_policy_stroke(theme), tag, direction, spoke_length=1))
        else:
            other_pairs.append(pair)
        if pair in terminal_pairs:
            probability = sum(successor.probability for successor in pair.landings if successor.prefix is None)
            label, tag = format_short_number(probability, 2), Tag(f"exit-{pair.index}", "exit", format_pair(pair))
            edges.append(Edge(node_id, "", label if outcomes else "", get_exit_stroke(theme), tag, (1 + 1j) / 2**0.5))
            legend["exit"] = make_line_entry(theme, get_exit_stroke(theme), "ends the episode, with its probability")
    legend["choice"] = make_line_entry(theme, get_policy_stroke(theme), "chosen action")
    legend["outcome"] = make_line_entry(
        theme, bar_stroke, "outcome: its length is its probability (1 = the arrow's length)"
    )
    builder.add_transitions(distant_outcomes, get_transition_stroke(theme), "other outcome", "jump")
    add_policy_edges(builder, other_pairs)
    _add_cell_marks(builder, pairs)


def _add_cell_marks(builder: LevelGraphBuilder, pairs: Sequence[Pair]) -> None:
    """Show the mark of each source's cell, such as a hole that the policy avoids, if the prefix determines the cell."""
    hints, nodes = builder.level.mdp.hints, builder.graph_spec.nodes
    if set(hints.cells) <= set(builder.level.prefix):
        cells = {builder.node_ids[pair.source]: hints.get_cell(pair.state) for pair in pairs}
        marks = {node_id: hints.marks.get(cell, "") for node_id, cell in cells.items() if cell}
        nodes[:] = [replace(node, badge=marks.get(node.tag.id, "")) for node in nodes]
