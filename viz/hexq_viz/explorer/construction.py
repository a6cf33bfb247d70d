"""The steps of the Build tab: those of `list_construction_steps`, and a last one for the sub-MDPs."""

from collections.abc import Iterator
from functools import partial

from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.trace import TraceStep
from hexq_graph.utils.formatting import format_count
from hexq_viz.explorer.pictures import THEME, DrawFunction
from hexq_viz.explorer.schema import ConstructionStepData, ExplanationData
from hexq_viz.views.level.construction import list_construction_steps
from hexq_viz.views.level.sub_mdps import draw_sub_mdps

_FIRST_TRACE_INDEX = 2


def iter_steps(
    level: Level, max_trace_steps: int, max_cut_explanations: int
) -> Iterator[tuple[ConstructionStepData, DrawFunction | None]]:
    """Yield each step without its picture, and the function that draws it."""

    def convert_step(index: int) -> tuple[ConstructionStepData, DrawFunction]:
        step = list_construction_steps(level, THEME)[index]
        data = _make_step_data(step.kind, step.name, step.description)
        data["pairs"] = [pair.index for pair in step.pairs]
        if step.kind == "cut":
            data["cutExplanations"] = _explain_cuts(level.trace[index - _FIRST_TRACE_INDEX], max_cut_explanations)
        return data, lambda theme: list_construction_steps(level, theme)[index].draw()

    if level.is_top:
        yield convert_step(0)
    else:
        yield from map(convert_step, range(_FIRST_TRACE_INDEX + min(len(level.trace), max_trace_steps)))
        if (skipped_count := len(level.trace) - max_trace_steps) > 0:
            name = format_count(skipped_count, "more step")
            yield _make_step_data("skipped", name, f"This page skips {name}."), None
        yield convert_step(_FIRST_TRACE_INDEX + len(level.trace))
    name = "The top sub-MDP" if level.is_top else "Sub-MDPs"
    yield _make_step_data("sub-mdps", name, _describe_sub_mdps(level)), partial(draw_sub_mdps, level)


def list_practice_views(level: Level) -> list[DrawFunction]:
    """Return the functions that draw the projection and the exits. Their layouts reveal no later result."""
    return [
        lambda theme: list_construction_steps(level, theme, "projection")[-1].draw(),
        lambda theme: list_construction_steps(level, theme, "exits")[-1].draw(),
    ]


def _make_step_data(kind: str, name: str, description: str) -> ConstructionStepData:
    return {"kind": kind, "name": name, "description": description, "pairs": []}


def _explain_cuts(step: TraceStep, max_count: int) -> dict[int, ExplanationData]:
    """Explain the first `max_count` cuts of `step` by the components at that step, whatever is joined later."""
    level, explanations = step.level, dict[int, ExplanationData]()
    components = {state: index for index, group in enumerate(step.groups) for state in group}
    for pair in step.pairs[:max_count]:
        target = next(state for state in pair.targets if components[state] != components[pair.source])
        source_name, target_name = (format_level_state(level, state) for state in (pair.source, target))
        explanations[pair.index] = {
            "title": f"{format_pair(pair)} is cut",
            "cause": f"it may lead from {source_name} to {target_name}, in another strongly connected component",
            "details": ["A cut pair counts as an exit, unless a join restores it."],
        }
    return explanations


def _describe_sub_mdps(level: Level) -> str:
    values = format_count(level.storage, "E value")
    if level.is_top:
        termination = " that ends when the episode does" if level.mdp.cases.done.any() else ", which never ends"
        return f"The top level has no exits, and one sub-MDP{termination}: {values}."
    description = "Each prefix that has an exit gets a sub-MDP, whose task is to reach it"
    if level.mdp.discount < 1 and any(region.non_terminating_sub_mdp for region in level.regions):
        description += ", and each region in which the agent can stay forever gets a non-terminating one"
    counts = f"{format_count(len(level.sub_mdps), 'sub-MDP')} for {format_count(len(level.exits), 'exit')}"
    return f"{description}: {counts}, with {values}."
