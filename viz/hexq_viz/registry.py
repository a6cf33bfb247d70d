"""`draw`, and the table of views for each result type."""

import os
from collections.abc import Callable
from copy import replace
from inspect import signature
from typing import Any

import hexq_graph as hq
from hexq_graph.utils.validation import check_choice
from hexq_viz.figure.picture import Picture
from hexq_viz.figure.sizing import fit_picture
from hexq_viz.scene.fonts import find_font
from hexq_viz.theme import Theme, get_theme
lazy from hexq_viz.components.environment.world import draw_world
lazy from hexq_viz.views.episode.animation import draw_animation
lazy from hexq_viz.views.episode.timeline import draw_timeline
lazy from hexq_viz.views.explanation.dispatch import draw_explanation
lazy from hexq_viz.views.hierarchy.dag import draw_dag
lazy from hexq_viz.views.hierarchy.ranking import draw_change_rates
lazy from hexq_viz.views.hierarchy.room_map import draw_room_map
lazy from hexq_viz.views.hierarchy.storage import draw_storage
lazy from hexq_viz.views.hierarchy.value import draw_value_decomposition
lazy from hexq_viz.views.learning.curves import draw_learning_curves
lazy from hexq_viz.views.learning.discoveries import draw_exit_discoveries
lazy from hexq_viz.views.learning.growth import draw_growth
lazy from hexq_viz.views.level.abstract import draw_abstract_model
lazy from hexq_viz.views.level.construction import draw_trace_step
lazy from hexq_viz.views.level.exits import draw_exit_table
lazy from hexq_viz.views.level.graph import draw_level_graph, draw_region, draw_regions
lazy from hexq_viz.views.level.sharing import draw_sharing
lazy from hexq_viz.views.level.sub_mdps import draw_sub_mdp, draw_sub_mdps
lazy from hexq_viz.views.subgoals import draw_subgoal_panels, draw_subgoal_table
lazy from hexq_viz.views.variables import draw_variables

type ViewFunction = Callable[..., Picture]
"""Takes the object, the theme and the options of the view."""

# The keys are the names of types in `hexq_graph`, and the first view of each is its default. Names and lambdas defer
# the lazy imports until a view is drawn, so that a diagram imports neither the learners nor matplotlib.
VIEWS: dict[str, dict[str, Callable[[], ViewFunction]]] = {
    "MDP": {"world": lambda: draw_world, "variables": lambda: draw_variables},
    "Hierarchy": {
        "dag": lambda: draw_dag,
        "map": lambda: draw_room_map,
        "ranking": lambda: draw_change_rates,
        "storage": lambda: draw_storage,
        "value": lambda: draw_value_decomposition,
    },
    "Level": {
        "graph": lambda: draw_level_graph,
        "regions": lambda: draw_regions,
        "exits": lambda: draw_exit_table,
        "sub-mdps": lambda: draw_sub_mdps,
        "abstract": lambda: draw_abstract_model,
        "sharing": lambda: draw_sharing,
    },
    "Region": {"region": lambda: draw_region},
    "TraceStep": {"step": lambda: draw_trace_step},
    "SubMDP": {"policy": lambda: draw_sub_mdp},
    "Episode": {"timeline": lambda: draw_timeline, "animation": lambda: draw_animation},
    "Run": {"growth": lambda: draw_growth, "exits": lambda: draw_exit_discoveries},
    "Trials": {"curves": lambda: draw_learning_curves},
    "SubgoalComparison": {"panels": lambda: draw_subgoal_panels, "table": lambda: draw_subgoal_table},
    "Explanation": {"explanation": lambda: draw_explanation},
}


def draw(
    obj: object,
    view: str | None = None,
    *,
    theme: str | Theme = "default",
    title: bool = True,
    legend: bool = True,
    width: str | None = None,
    font_size: float | str | None = None,
    font: str | os.PathLike[str] | None = None,
    transparent: bool = False,
    **options: Any,
) -> Picture:
    """Draw a model or a result.

    Parameters
    ----------
    obj
        An MDP, hierarchy, level, region, trace step, sub-MDP, episode, explanation, learning run, trials or
        subgoal comparison.
    view
        The name of the view. The default is the first one listed.

        - MDP: "world", "variables".
        - Hierarchy: "dag", "map", "ranking", "storage", "value".
        - Level: "graph", "regions", "exits", "sub-mdps", "abstract", "sharing".
        - Episode: "timeline", "animation".
        - Learning run: "growth", "exits".
        - Trials: "curves".
        - Subgoal comparison: "panels", "table".
    theme
        "default", the black-and-white "thesis", or a `Theme`.
    title
        Whether to draw the title.
    legend
        Whether to draw the legend.
    width
        The exact width of the picture, with the unit in, cm, mm or pt, such as "3.3in". The view is laid out again
        to fit it. If it cannot fit, the error gives the smallest width that can.
    font_size
        The size, in points, that no text is smaller than. With `width`, the default is the largest of 9, 8 and 7
        that fits.
    font
        "sans", "serif", "times", "mono", an installed font family, or the path of a font file.
    transparent
        Whether to omit the background.
    **options
        ``since`` for "map"; ``horizon`` for "timeline" and "animation";
        ``state`` for "world" and "value"; ``variable`` for "variables";
        ``miniature=True`` for the "graph" view of a level;
        ``measure``, ``cumulative`` and ``window`` for "curves".

    Returns
    -------
    Picture
        It can be saved, and it displays itself in a notebook.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hierarchy = hq.decompose(hq.domains.taxi())
    >>> draw(hierarchy)
    <diagram: The HexQ DAG of Taxi>
    >>> draw(hierarchy.levels[0], "regions", theme="thesis")
    <diagram: Regions of level 1: taxi>
    >>> round(draw(hierarchy, "storage", width="3.3in", font_size=7).size[0] / 72, 6)
    3.3
    """
    type_names = (base.__name__ for base in type(obj).__mro__)
    views = next((VIEWS[name] for name in type_names if name in VIEWS and isinstance(obj, getattr(hq, name))), None)
    if views is None:
        raise hq.ModelError(f"cannot draw an object of type {type(obj).__name__}; expected one of {', '.join(VIEWS)}")
    view = next(iter(views)) if view is None else view
    check_choice(f"view of this {type(obj).__name__}:", view, views)
    draw_view = views[view]()
    valid_options = ["theme", "title", "legend", "width", "font_size", "font", "transparent"]
    valid_options += list(signature(draw_view).parameters)[2:] if options else []
    for option in options:
        check_choice(f"option of the view {view!r}:", option, valid_options)
    base_theme = get_theme(theme)
    theme = replace(
        base_theme,
        titles=title and base_theme.titles,
        legends=legend and base_theme.legends,
        font=base_theme.font if font is None else find_font(font),
        transparent=transparent or base_theme.transparent,
    )
    return fit_picture(lambda sized_theme: draw_view(obj, sized_theme, **options), theme, width, font_size)
