"""The slides that explain a hierarchy, in the order of its construction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from heapq import nlargest
from itertools import groupby
from math import prod
from typing import Literal

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.exits import ExitReasonKind
from hexq_graph.explain.exits import PairExplanation, explain_exit_reason
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_count, format_list, format_number, format_value
from hexq_viz.components.environment.world import draw_world, draw_world_after
from hexq_viz.components.explanation_panel import build_explanation_diagram
from hexq_viz.components.labels import format_level_title, format_sub_mdp_label
from hexq_viz.components.region_summary import draw_region_summary
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.table import make_table
from hexq_viz.theme import Theme
from hexq_viz.views.explanation.exits import build_pair_panel
from hexq_viz.views.hierarchy.dag import draw_dag
from hexq_viz.views.hierarchy.room_map import draw_room_map, has_map
from hexq_viz.views.hierarchy.value import draw_value_decomposition, select_example_start
from hexq_viz.views.level.construction import list_construction_steps
from hexq_viz.views.level.sub_mdps import draw_sub_mdp

MAX_LEVELS, MAX_STEPS_PER_LEVEL, MAX_SUB_MDPS_PER_LEVEL, MAX_EPISODE_SLIDES = 5, 20, 6, 10
_MAX_EPISODE_STEPS, _MAX_EXAMINED_EXITS, _MAX_TABLE_ROWS = 200, 500, 10
_MAX_EPISODE_CELLS = 2_500  # on a larger grid, an audience cannot see the agent move by a few cells
_REASON_TITLES: dict[ExitReasonKind, str] = {
    "context": "An exit may change the context",
    "ends": "An exit may end the episode",
    "transition": "An exit's next state may depend on the context",
    "reward": "An exit's reward may depend on the context",
    "availability": "An exit may be unavailable in some contexts",
    "leaves": "An exit may leave its region",
    "step_reward": "An exit may differ from the step reward",
    "delay": "An exit may be worth delaying",
}


@dataclass(frozen=True)
class Slide:
    """A title, a caption beside a diagram, and further speaker notes.

    Consecutive slides with the same `sequence` show one diagram as it changes, so they share one layout. `kind`
    determines how a diagram that is too large is laid out.
    """

    title: str
    caption: str
    draw: Callable[[Theme], Diagram]
    details: Sequence[str] = ()
    sequence: str = ""
    kind: Literal["step", "witness", "dag", "other"] = "other"


def iter_slides(hierarchy: Hierarchy, is_summarized: Callable[[Slide], bool]) -> Iterator[Slide]:
    """Yield the world, the variable order, each level's construction, the DAG, a value and an episode.

    `is_summarized` tells whether a step or a sub-MDP of a level is too large for its slide.
    """
    mdp, start = hierarchy.mdp, select_example_start(hierarchy)
    size = f"{format_count(mdp.states.count, 'state')} and {format_count(len(mdp.actions), 'action')}"
    discount = f" The discount is {mdp.discount}." * (mdp.discount < 1)
    caption = f"{size}. A state gives a value to {format_list(mdp.space.names)}.{discount}"
    yield Slide(mdp.name, caption, partial(draw_world, mdp, state=start), mdp.notes)

    *lower_levels, top_level = hierarchy.levels
    levels = [*lower_levels[: MAX_LEVELS - 1], top_level]
    caption = "By default, the more often a variable changes in a random step, the lower its level."
    caption += _describe_omission(len(levels), len(hierarchy.levels), "levels")
    yield Slide("The order of the variables", caption, partial(_draw_order, hierarchy))
    for level in levels:
        yield from _iter_level_slides(hierarchy, level, is_summarized)

    caption = (
        f"Each sub-MDP calls those of the level below. The hierarchy stores {hierarchy.storage:,} values, "
        f"and a flat table {hierarchy.flat_storage:,}. {hierarchy.optimality.description}"
    )
    yield Slide("The HexQ DAG", caption, partial(draw_dag, hierarchy), kind="dag")
    if start is not None:
        draw_value = partial(draw_value_decomposition, hierarchy, state=start)
        explanation = hierarchy.explain_value(start)
        yield Slide("The value of a state", explanation.headline, draw_value, explanation.details)
        yield from _iter_episode_slides(hierarchy, start)


def _describe_omission(shown_count: int, total_count: int, noun: str) -> str:
    return f" The slides show {shown_count} of the {total_count:,} {noun}." * (shown_count < total_count)


def _draw_order(hierarchy: Hierarchy, theme: Theme) -> Diagram:
    rows = [
        [str(level.number), name, f"{hierarchy.change_rates[name]:.2%}", f"{len(hierarchy.mdp.variables[name]):,}"]
        for level in hierarchy.levels
        for name in level.variables
    ]
    if len(rows) > _MAX_TABLE_ROWS:
        rows[_MAX_TABLE_ROWS - 2 : -1] = [["..."] * 4]
    return build_diagram(make_table(theme, ["Level", "Variable", "Change rate", "Values"], rows), "Variable order")


def _iter_level_slides(hierarchy: Hierarchy, level: Level, is_summarized: Callable[[Slide], bool]) -> Iterator[Slide]:
    heading = format_level_title(level)
    list_steps = cache(partial(list_construction_steps, level))

    def draw_step(index: int, theme: Theme) -> Diagram:
        return list_steps(theme)[index].draw()

    steps = list_steps(Theme())
    shown_steps = [*steps[: min(MAX_STEPS_PER_LEVEL, len(steps)) - 1], steps[-1]]
    is_large = is_summarized(Slide(heading, steps[-1].description, partial(draw_step, steps[-1].index)))
    draw_summary = partial(draw_region_summary, level, level.regions, title=heading, subtitle="")
    if is_large:  # every step would show the same summary
        shown_steps = [steps[-1]]
        yield from _iter_witness_slides(level)
    for step in shown_steps:
        caption = step.description + _describe_omission(len(shown_steps), len(steps), "steps") * (step is steps[-1])
        details = [f"Pairs: {format_list(step.pairs, str, 16)}."] if step.pairs else []
        yield Slide(
            f"{heading}. {step.name}",
            caption,
            draw_summary if is_large else partial(draw_step, step.index),
            details,
            heading,
            kind="step",
        )
        if step.kind == "exits":
            yield from _iter_witness_slides(level)
    if level.number == 1 and not level.is_top and has_map(hierarchy):
        caption = "Cells of one colour belong to one Markov equivalent region, and share its sub-MDPs."
        yield Slide(f"{heading}. Regions on the map", caption, partial(draw_room_map, hierarchy))

    largest_sub_mdps = nlargest(MAX_SUB_MDPS_PER_LEVEL, level.sub_mdps, key=lambda sub_mdp: len(sub_mdp.region))
    sub_mdps = sorted(largest_sub_mdps, key=lambda sub_mdp: sub_mdp.index)
    if is_large:  # the summaries of the sub-MDPs of one region are identical
        groups = [list(group) for _, group in groupby(sub_mdps, key=lambda sub_mdp: sub_mdp.region)]
        sub_mdps = []
        for first, *others in groups:
            has_duplicates = others and is_summarized(Slide(heading, "", partial(draw_sub_mdp, first)))
            sub_mdps += [first] if has_duplicates else [first, *others]
    for sub_mdp in sub_mdps:
        caption = _describe_sub_mdp(sub_mdp) + _describe_omission(len(sub_mdps), len(level.sub_mdps), "sub-MDPs")
        title, sequence = f"{heading}. Sub-MDP: {format_sub_mdp_label(sub_mdp)}", f"{heading} {sub_mdp.region.index}"
        yield Slide(title, caption, partial(draw_sub_mdp, sub_mdp), sequence=sequence)


def _iter_witness_slides(level: Level) -> Iterator[Slide]:
    """Yield one slide for each kind of reason. Its witness is the exit with the fewest other reasons."""
    exits = level.exits[:: 1 + len(level.exits) // _MAX_EXAMINED_EXITS]
    kinds_by_pair = {pair: [reason.kind for reason in pair.reasons] for pair in exits}
    used_pairs = set()
    for kind, title in _REASON_TITLES.items():
        if candidates := [pair for pair, kinds in kinds_by_pair.items() if kind in kinds]:
            pair = min(candidates, key=lambda pair: (pair in used_pairs, len(kinds_by_pair[pair])))
            used_pairs.add(pair)
            explanation = explain_exit_reason(pair, kind)
            reason, *details = explanation.details
            caption, draw = f"{explanation.title}. {reason}", partial(_draw_witness, explanation, kind)
            yield Slide(title, caption, draw, [explanation.headline, *details], kind="witness")


def _draw_witness(explanation: PairExplanation, kind: ExitReasonKind, theme: Theme) -> Diagram:
    return build_explanation_diagram(build_pair_panel(explanation, theme, kind), explanation, theme)


def _describe_sub_mdp(sub_mdp: SubMDP) -> str:
    if sub_mdp.is_root:
        return "The top level has one sub-MDP, the root: the whole task."
    if sub_mdp.is_non_terminating:
        return f"The agent can stay in region {sub_mdp.region.index} forever, so one sub-MDP never terminates."
    exits = format_list(sub_mdp.exits, str, 2, "or")
    return f"The best policy in region {sub_mdp.region.index} for reaching the exit {exits}, in every context."


def _iter_episode_slides(hierarchy: Hierarchy, start: State) -> Iterator[Slide]:
    """Yield one slide for each run of steps under one stack of sub-MDPs, showing the state at its start."""
    episode = hierarchy.run(start, max_steps=_MAX_EPISODE_STEPS)
    runs = [list(steps) for _, steps in groupby(episode, key=lambda step: step.stack)]
    step_count, total_reward = 0, 0.0
    mdp = hierarchy.mdp
    cell_count = min(prod(len(mdp.variables[name]) for name in mdp.hints.cells), mdp.states.count)
    for steps in runs[: MAX_EPISODE_SLIDES if cell_count <= _MAX_EPISODE_CELLS else 1]:
        calls = " calls ".join(f"[{format_sub_mdp_label(sub_mdp)}]" for sub_mdp in steps[0].stack[-3:])
        actions = format_list([step.action for step in steps], format_value, 12)
        caption = f"Reward so far: {format_number(total_reward)}.\nRunning: {calls}.\nNext actions: {actions}."
        draw = partial(draw_world, mdp, state=steps[0].state)
        yield Slide(f"An episode, after {format_count(step_count, 'step')}", caption, draw, sequence="episode")
        step_count, total_reward = step_count + len(steps), total_reward + sum(step.reward for step in steps)
    outcome = "ends" if episode.done else "is truncated"
    caption = f"The episode {outcome}, with a total reward of {format_number(episode.total_reward)}."
    draw = partial(draw_world_after, mdp, step=episode[-1])
    yield Slide(f"An episode, after {format_count(len(episode), 'step')}", caption, draw, sequence="episode")
