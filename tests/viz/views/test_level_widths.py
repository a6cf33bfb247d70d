"""The views of a level fit the columns of a paper, with no small or overlapping text."""

import pytest

import hexq_graph as hq
import hexq_viz as viz
from support.svg_document import SvgDocument, get_hierarchy


def draw_checked(obj, view, inches, font_size, **options):
    """Return the SVG of a view at this width, after checking its size, its font sizes and its overlaps."""
    picture = viz.draw(obj, view, width=f"{inches}in", font_size=font_size, **options)
    document = SvgDocument(picture)
    assert picture.size[0] == pytest.approx(72 * inches), picture
    scale = 72 * inches / picture.page_box.size.real
    assert min(shape.font_size for shape in picture.canvas.shapes if shape.label) * scale > font_size - 1e-6, picture
    assert document.find_layout_violations() == [], picture
    return document


@pytest.mark.parametrize("view", ["graph", "sub-mdps"])
@pytest.mark.parametrize("level_index", range(3))
def test_taxi_level_fits_one_column_with_every_state(level_index, view):
    level = get_hierarchy("taxi").levels[level_index]
    document = draw_checked(level, view, 3.3, 7)
    assert len(document.get_ids("state")) == len(level.states) * (1 if view == "graph" else len(level.sub_mdps))
    assert not document.contains_text("lack of space")


def test_four_rooms_regions_fit_one_column_with_every_state_and_exit():
    level = hq.decompose(hq.domains.four_rooms()).levels[0]
    document = draw_checked(level, "regions", 3.3, 7)
    assert (len(document.get_ids("state")), len(document.get_ids("exit"))) == (len(level.states), len(level.exits))
    assert {f"region {index}" for index in range(4)} <= set(document.get_texts())


def test_abbreviated_actions_are_defined():
    level = get_hierarchy("taxi").levels[1]
    document = draw_checked(level, "graph", 3.3, 7)
    assert document.get_texts("edge-1-4-label") == ["a3"]
    assert "a3 = (taxi=4, pickup)" in " ".join(" ".join(document.get_texts()).split())


@pytest.mark.slow
@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_level_view_fits_two_columns(name):
    for level in hq.decompose(hq.domains.BUILT_IN[name]()).levels:
        views = ["graph", "regions", "exits", "sub-mdps", *["abstract"] * (level.number > 1)]
        for view in views + ["sharing"] * (not level.is_top):
            draw_checked(level, view, 6.9, 8)
        draw_checked(level, "graph", 6.9, 8, miniature=True)
        for obj in [level.regions[0], *level.sub_mdps[:1], *level.trace[:1]]:
            draw_checked(obj, None, 6.9, 8)
