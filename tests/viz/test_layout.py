"""Geometric checks of the diagrams of reference models and degenerate models."""

import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.scene.geometry import Box, iter_curve_points
from hexq_viz.views.level.construction import list_construction_steps
from support.svg_document import MODELS, SvgDocument, get_hierarchy


def iter_diagrams(hierarchy, theme="default"):
    yield from (viz.draw(obj, theme=theme) for obj in (hierarchy, hierarchy.mdp))
    for level in hierarchy.levels:
        views = ["graph", "regions", "exits", "sub-mdps", *["abstract"] * (level.number > 1)]
        yield from (viz.draw(level, view, theme=theme) for view in views + ["sharing"] * (not level.is_top))
        yield viz.draw(level, miniature=True, theme=theme)
        yield from (viz.draw(obj, theme=theme) for obj in [*level.regions[:2], *level.sub_mdps[:1], *level.trace[:3]])


@pytest.mark.slow
@pytest.mark.parametrize("theme", viz.THEMES)
@pytest.mark.parametrize("name", MODELS)
def test_reference_diagrams_have_no_overlaps_or_omissions(name, theme):
    hierarchy = get_hierarchy(name)
    for picture in [*iter_diagrams(hierarchy, theme), viz.draw(hierarchy, "value", theme=theme)]:
        document = SvgDocument(picture)
        assert document.find_layout_violations() == [], picture
        assert not document.contains_text("lack of space"), picture
        assert not [text for text in document.get_texts() if "<" in text or "np." in text or "('" in text], picture


def step_with_resets(state, action):
    """Advance through 16 cells, with resets to cell 0 along a row, a column and the diagonal."""
    cell = state["cell"]
    target = {"next": min(cell + 1, 15), "home": 0 if cell in (3, 12, 15) else cell}[action]
    return hq.Outcome({"cell": target}, -1, done=cell == 15 and action == "next")


def test_long_edges_avoid_intermediate_nodes():
    hints = hq.Hints(cells={"cell": {cell: divmod(cell, 4) for cell in range(16)}})
    document = SvgDocument(
        viz.draw(hq.decompose(hq.MDP({"cell": range(16)}, ["next", "home"], step_with_resets, hints=hints)).levels[0])
    )
    assert {"edge-3-0", "edge-12-0", "edge-15-0", "edge-3-4"} <= set(document.groups)
    assert document.find_layout_violations() == []


def test_dense_graph_is_drawn_on_a_circle():
    def step(state, action):
        return hq.Outcome({"cell": (state["cell"] * action + 1) % 37}, -1, done=state["cell"] == 36)

    document = SvgDocument(viz.draw(hq.decompose(hq.MDP({"cell": range(37)}, [1, 2, 5, 11], step)).levels[0]))
    centres = [document.get_centre(f"state-{cell}") for cell in range(37)]
    radii = [abs(centre - sum(centres) / 37) for centre in centres]
    assert max(radii) < 1.1 * min(radii)


def test_grid_is_inferred_without_hints():
    taxi = hq.domains.taxi(3, 4, walls=[(1, 2)])
    document = SvgDocument(viz.draw(hq.decompose(hq.MDP(taxi.variables, taxi.actions, taxi.step)).levels[0]))
    origin, pitch = (
        document.get_centre("state-0"),
        (document.get_centre("state-1") - document.get_centre("state-0")).real,
    )
    for cell in range(12):
        assert (document.get_centre(f"state-{cell}") - origin) / pitch == pytest.approx(
            cell % 4 + cell // 4 * 1j, abs=0.01
        )
    assert document.contains_text("up: north, down: south, right: east, left: west")


DEGENERATE_MODELS = {
    "one state": lambda: hq.MDP({"x": [0]}, ["end"], lambda state, action: hq.Outcome({}, 1, done=True)),
    "no terminal transition": lambda: hq.MDP(
        {"x": "ab", "y": "cd"}, ["go"], lambda state, action: hq.Outcome({"x": "b"}, -1)
    ),
    "empty names": lambda: hq.MDP(
        {"": [None, "", "\n"], " ": [(), ""]},
        ["", None],
        lambda state, action: hq.Outcome({"": ""}, -1, done=action is None and state[""] == ""),
        name="",
    ),
    "cells for only some values": lambda: hq.MDP(
        {"cell": range(16)}, ["next", "home"], step_with_resets, hints=hq.Hints(cells={"cell": {3: (0, 0), 4: (-2, 5)}})
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DEGENERATE_MODELS)
def test_degenerate_models_are_drawn_and_exported(name, tmp_path, capfd):
    hierarchy = hq.decompose(DEGENERATE_MODELS[name]())
    assert all(SvgDocument(picture).find_layout_violations() == [] for picture in iter_diagrams(hierarchy))
    assert tmp_path / "dag.svg" in viz.export(hierarchy, tmp_path, "svg,gif")
    assert capfd.readouterr() == ("", "")


def test_two_variable_level_uses_grid_layout():
    hierarchy = hq.decompose(hq.domains.taxi(row_col=True), order=[("row", "col"), "passenger", "destination"])
    document = SvgDocument(viz.draw(hierarchy.levels[0]))
    assert document.get_texts("state-23") == ["4, 3"]
    assert document.get_centre("state-23").real == document.get_centre("state-3").real
    assert document.find_layout_violations() == []


@pytest.mark.parametrize("last", ["projection", "regions"])
def test_edge_label_is_nearer_to_its_own_edge_than_to_any_other(last):
    level = hq.decompose(hq.domains.one_way_doors()).levels[0]
    canvas = list_construction_steps(level, viz.THEMES["default"], last)[0].draw().canvas
    points_by_edge = {
        line.tag.id: list(iter_curve_points(line.curve, 1)) for line in canvas.lines if line.tag.classes == "edge"
    }
    labels = [shape for shape in canvas.shapes if shape.label.endswith("down")]
    assert len(labels) == 2
    for label in labels:
        distances = {key: min(abs(point - label.centre) for point in points) for key, points in points_by_edge.items()}
        assert label.tag.id == f"{min(distances, key=distances.get)}-label"


@pytest.mark.parametrize("view", ["graph", "regions"])
def test_label_of_a_single_state_region_is_clear_of_its_exits(view):
    canvas = viz.draw(hq.decompose(hq.domains.four_rooms()).levels[0], view).canvas
    (label,) = [shape for shape in canvas.shapes if shape.label == "region 3"]
    boxes = [Box.from_points(line.curve) for line in canvas.lines]
    boxes += [shape.box for shape in canvas.shapes if shape.tag.classes == "label"]
    assert not any(map(label.box.add_margin(4).has_overlap, boxes))
