"""Learning curves with confidence bands."""

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from hexq_graph.experiments.trials import Measure, Trials
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.axes import create_chart, finalize_chart, get_line_style
from hexq_viz.figure.plot import Plot, use_theme_style
from hexq_viz.theme import Theme

_MAX_POINTS = 1500


def draw_learning_curves(
    trials: Trials, theme: Theme, *, measure: Measure = "steps", cumulative: bool = False, window: int | None = None
) -> Plot:
    """Draw each learner's mean by episode. The smoothing `window` defaults to about 5% of the episodes."""
    if not trials.scores:
        raise ModelError("cannot draw learning curves: trials has no finished trial")
    learners = list(trials.scores)
    episode_count = trials.table(learners[0], measure).shape[1]
    window = episode_count // 40 * 2 + 1 if window is None else window
    curves = [trials.curve(learner, measure, cumulative=cumulative, window=window) for learner in learners]
    indices = np.unique(np.linspace(0, episode_count - 1, _MAX_POINTS).astype(int))
    y_label = f"cumulative {measure}" if cumulative else f"{measure} per episode"
    colours = (theme.get_level_colour(1), theme.exit, *map(theme.get_level_colour, (2, 3, 4)))
    with use_theme_style(theme):
        subtitle = _describe_method(trials, 1 if cumulative else window)
        picture, axes = create_chart(
            theme, f"Learning {trials.name}: {y_label}", subtitle, "episode", y_label, learners
        )
        low, high = min(float(curve.mean.min()) for curve in curves), max(float(curve.mean.max()) for curve in curves)
        if not cumulative and low > 0 and high > 10 * low:
            axes.set(yscale="log", ylim=(low / 1.3, high * 1.5))
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
            axes.yaxis.set_minor_formatter(NullFormatter())
        elif not cumulative and low < -200:
            axes.set_yscale("symlog", linthresh=10, linscale=0.5)
            axes.set_ylim(low * 1.5, high + abs(high) / 2 + 1)
        for index, curve in enumerate(curves):
            style, zorder = get_line_style(colours, index), 3 - index / len(curves)
            axes.plot(
                indices + 1, curve.mean[indices], zorder=zorder, marker="o" if episode_count == 1 else "", **style
            )
            axes.fill_between(
                indices + 1, curve.low[indices], curve.high[indices], color=style["color"], alpha=0.18, lw=0
            )
        axes.set_xlim(0, max(episode_count, 2))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        finalize_chart(theme, axes, learners)
    return picture


def _describe_method(trials: Trials, window: int) -> str:
    min_trials, max_trials = (extreme(map(len, trials.scores.values())) for extreme in (min, max))
    trial_range = f"{min_trials} to {max_trials}" if min_trials < max_trials else str(max_trials)
    text = f"The mean of {trial_range} trials, with its 95% confidence band"
    smoothing = f", smoothed over up to {format_count(window, 'episode')}" if window > 1 else ""
    return (text if max_trials > 1 else "One trial") + smoothing
