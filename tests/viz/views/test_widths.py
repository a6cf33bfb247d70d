"""The views of worlds, hierarchies, episodes, explanations and learning fit the columns of a paper."""

from functools import cache

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.figure.plot import Plot, use_theme_style
from hexq_viz.views.hierarchy.room_map import has_map
from support.svg_document import SvgDocument

COLUMN, PAGE = (3.3, 7), (6.9, 8)
"""A width in inches, and the smallest font size in points."""


@cache
def decompose_built_in(name):
    return hq.decompose(hq.domains.BUILT_IN[name]())


def find_plot_violations(plot):
    """Describe each text of a plot that overlaps another or is clipped."""
    figure = plot.figure
    with use_theme_style(viz.Theme()):
        FigureCanvasAgg(figure).draw()
        (axes,) = figure.axes
        ticks = [tick.label1 for axis in (axes.xaxis, axes.yaxis) for tick in axis._update_ticks()]
        legend_texts = axes.get_legend().findobj(Text) if axes.get_legend() else []
        texts = [*figure.texts, *axes.texts, axes.xaxis.label, axes.yaxis.label, *ticks, *legend_texts]
        boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts if text.get_text()]
    violations = [f"{text!r} is clipped" for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    for index, (text, box) in enumerate(boxes):
        violations += [f"{text!r} overlaps {other!r}" for other, other_box in boxes[:index] if box.overlaps(other_box)]
    return violations


def assert_fits(subject, view, dimensions):
    width, font_size = dimensions
    picture = viz.draw(subject, view, width=f"{width}in", font_size=font_size)
    assert picture.size[0] == pytest.approx(72 * width, abs=0.01)
    assert picture.min_font_size >= font_size - 1e-6
    if isinstance(picture, Plot):
        assert find_plot_violations(picture) == [], picture
    elif "svg" in picture.formats:
        assert SvgDocument(picture).find_layout_violations() == [], picture


def list_subjects(hierarchy):
    """Return an object and a view name for each view."""
    level, episode = hierarchy.levels[0], hierarchy.run(max_steps=30)
    subjects = [(hierarchy, view) for view in ("dag", "ranking", "storage", "value", *["map"] * has_map(hierarchy))]
    explanations = [
        *(hierarchy.explain(pair) for level in hierarchy.levels[:2] for pair in level.exits[:1]),
        hierarchy.explain_entry(level.entries[0]),
        hierarchy.explain_regions(level.states[0], level.states[-1]),
        hierarchy.check_exits([]),
        hq.compare(hierarchy, hierarchy),
    ]
    subjects += [(hierarchy.mdp, None), (episode, "timeline"), (episode, "animation")]
    return subjects + [(explanation, None) for explanation in explanations]


@pytest.mark.parametrize(("name", "view"), [("taxi", "dag"), ("taxi", "value"), ("four_rooms", "map")])
def test_main_views_fit_a_column(name, view):
    assert_fits(decompose_built_in(name), view, COLUMN)


@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_view_of_a_built_in_domain_fits_a_page(name):
    for subject, view in list_subjects(decompose_built_in(name)):
        assert_fits(subject, view, PAGE)


@pytest.mark.parametrize("dimensions", [COLUMN, PAGE])
def test_rankings_comparisons_and_learning_views_fit(dimensions):
    mdp = hq.domains.rooms(size=3)
    run, trials = hq.learn(mdp, steps=1200), hq.run_trials(mdp, episodes=20, trials=2, jobs=1)
    comparison = hq.compare(*(hq.decompose(hq.domains.four_rooms(slip=slip)) for slip in (0, 0.2)))
    ranking = hq.rank_orders(hq.domains.taxi())
    for subject, view in [(run, "growth"), (run, "exits"), (trials, "curves"), (comparison, None), (ranking, None)]:
        assert_fits(subject, view, dimensions)


@pytest.mark.parametrize("width", [None, "6.9in"])
def test_nodes_of_a_deep_dag_have_distinct_labels(width):
    document = SvgDocument(viz.draw(hq.decompose(hq.domains.hanoi(50)), width=width))
    for level_number in range(1, 50):
        labels = [
            tuple(document.get_texts(name)) for name in document.groups if name.startswith(f"sub-{level_number}-")
        ]
        assert len(set(labels)) == len(labels) > 1
