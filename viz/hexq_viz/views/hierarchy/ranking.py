"""The change rates of the variables, which determine the default variable order."""

from hexq_graph.api.hierarchy import Hierarchy
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.figure.bar_chart import Bar, BarChart, BarLabel, select_ticks
from hexq_viz.figure.plot import Plot, compute_plot_frame
from hexq_viz.scene.canvas import SMALL_FONT_SIZE
from hexq_viz.scene.fonts import measure_text
from hexq_viz.theme import Theme

MAX_BARS = 50
_X_LABEL = "probability of a change, for a random state and action"


def draw_change_rates(hierarchy: Hierarchy, theme: Theme) -> Plot:
    """Draw a bar for each variable in the colour of its level, by decreasing change rate."""
    rates = hierarchy.change_rates
    level_numbers = {name: level.number for level in hierarchy.levels for name in level.variables}
    names = sorted(level_numbers, key=lambda name: -rates[name])[:MAX_BARS]
    subtitle = f"{hierarchy.mdp.name}. By default, the more often a variable changes, the lower its level."
    if len(names) < len(level_numbers):
        subtitle += f" Only the first {len(names)} of {len(level_numbers):,} variables are shown."
    size = complex(340, len(names) * (28 if len(names) < 12 else 16))
    x_label = wrap_to_width(theme, _X_LABEL, SMALL_FONT_SIZE, 0.6 * theme.max_width - 12)
    bottom = 21 + measure_text(x_label, theme.font, SMALL_FONT_SIZE).imag
    frame = compute_plot_frame(theme, "How often each variable changes", subtitle, size, names, right=12, bottom=bottom)
    bars, labels, width, x_limit = [], [], frame.axes_box.size.real, 0.0
    for row, name in enumerate(names):
        label = f"{_format_rate(rates[name])}, level {level_numbers[name]}"
        bars.append(Bar(row, 0, rates[name], theme.get_level_colour(level_numbers[name])))
        labels.append(BarLabel(row, rates[name], label, theme.foreground))
        free_width = max(width - measure_text(label, theme.font, SMALL_FONT_SIZE).real - 12, 10)
        x_limit = max(x_limit, rates[name] * width / free_width)
    x_limit = x_limit or 1
    ticks = {tick: f"{100 * tick:g}%" for tick in select_ticks(x_limit, max(2, int(width // 45))) if tick <= 1}
    return BarChart(frame, x_limit, range(len(names)), ticks, x_label, bars=bars, labels=labels).build_plot()


def _format_rate(rate: float) -> str:
    """Format a change rate as a percentage.

    >>> [_format_rate(rate) for rate in (0.4533, 0.00667, 1e-9, 0)]
    ['45.3%', '0.667%', 'under 0.001%', 'never']
    """
    return "never" if not rate else "under 0.001%" if rate < 1e-5 else f"{100 * rate:.3g}%"
