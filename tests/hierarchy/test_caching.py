"""Results that are cached per level."""

import gc
import pickle
import weakref

import hexq_graph as hq
import hexq_viz as viz


def test_drawing_does_not_keep_the_hierarchy_alive():
    hierarchy = hq.decompose(hq.domains.one_way_doors())
    viz.explore(hierarchy)
    reference = weakref.ref(hierarchy)
    del hierarchy
    gc.collect()
    assert reference() is None


def test_cached_layouts_are_not_pickled():
    hierarchy = hq.decompose(hq.domains.one_way_doors())
    svg = viz.draw(hierarchy.levels[0].trace[0]).svg()
    level = pickle.loads(pickle.dumps(hierarchy)).levels[0]
    assert not level.derived_data
    assert viz.draw(level.trace[0]).svg() == svg


def test_changing_a_result_does_not_change_the_cache():
    level = hq.decompose(hq.domains.taxi()).levels[0]
    level.get_state_values(0).clear()
    level.pairs[0].state.clear()
    assert level.get_state_values(0) == level.pairs[1].state == {"taxi": 0}


def test_theme_with_lists_of_colours_is_cached_separately():
    step = hq.decompose(hq.domains.one_way_doors()).levels[0].trace[0]
    assert "#123456" not in viz.draw(step).svg()
    assert "#123456" in viz.draw(step, theme=viz.Theme(regions=["#123456"])).svg()
