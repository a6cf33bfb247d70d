"""The number of exits discovered on each level during a learning run."""

from itertools import accumulate
from operator import or_

from matplotlib.ticker import MaxNLocator

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.learning.run import Run
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.axes import create_chart, finalize_chart, get_line_style
from hexq_viz.components.labels import format_level_title
from hexq_viz.figure.plot import Plot, use_theme_style
from hexq_viz.theme import Theme

MAX_LINES = 8


def draw_exit_discoveries(run: Run, theme: Theme) -> Plot:
    """Plot, for each level, the number of its final exits discovered against the number of steps."""
    levels = run.hierarchy.levels[:-1][:MAX_LINES]
    final_exits = [{pair.key for pair in level.exits} for level in levels]
    steps = [0, *(stage.steps for stage in run.stages)]
    known_by_stage = list(accumulate((collect_exit_keys(stage.hierarchy) for stage in run.stages), or_))
    counts_by_level = [[0, *(len(exits & known_exits) for known_exits in known_by_stage)] for exits in final_exits]
    last_discovery_step = max((steps[counts.index(counts[-1])] for counts in counts_by_level), default=0)
    subtitle = (
        f"All exits were found after {last_discovery_step:,} of {format_count(run.steps, 'step')}"
        if last_discovery_step
        else "No exit was found"
    )
    if len(run.hierarchy.levels) > MAX_LINES + 1:
        subtitle += f", on the lowest {MAX_LINES} levels"
    names = [format_level_title(level) for level in levels]
    with use_theme_style(theme):
        picture, axes = create_chart(
            theme, f"Exit discovery in {run.hierarchy.mdp.name}", subtitle, "steps", "exits", names
        )
        for index, counts in enumerate(counts_by_level):
            style = get_line_style(theme.levels, index)
            axes.step(steps, counts, where="post", clip_on=run.steps > 1.5 * last_discovery_step, **style)
        axes.set(
            xlim=(0, min(1.5 * last_discovery_step, run.steps) or run.steps),
            ylim=(0, 1.06 * max([1, *map(len, final_exits)])),
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        finalize_chart(theme, axes, names)
    return picture


def collect_exit_keys(hierarchy: BaseHierarchy) -> set[object]:
    """Return the keys of the exits of all levels, which are comparable between hierarchies."""
    return {pair.key for level in hierarchy.levels for pair in level.exits}
