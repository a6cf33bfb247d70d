"""The steps of a level's construction share one layout, and show no later result."""

from dataclasses import replace
from itertools import pairwise
from math import inf

import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.views.level.construction import list_construction_steps
from support.svg_document import MODELS, SvgDocument

THEME = viz.THEMES["default"]


@pytest.fixture(scope="module")
def level():
    return hq.decompose(hq.domains.one_way_doors()).levels[0]


def get_shapes(diagram, class_name):
    return {shape.tag.id: shape for shape in diagram.canvas.shapes if class_name in shape.tag.classes.split()}


def get_lines(diagram):
    return {tuple(line.curve): line for line in diagram.canvas.lines if line.tag.id}


@pytest.mark.parametrize("max_width", [inf, 301])
@pytest.mark.parametrize("make_model", [hq.domains.one_way_doors, MODELS["corridors"]])
def test_only_the_changes_of_the_algorithm_are_visible(make_model, max_width):
    level = hq.decompose(make_model()).levels[0]
    steps = list_construction_steps(level, replace(THEME, max_width=max_width))
    for (previous_step, before), (step, after) in pairwise((step, step.draw()) for step in steps):
        assert after.page_box == pytest.approx(before.page_box)
        states = [
            {state_id: (shape.box, shape.fill) for state_id, shape in get_shapes(diagram, "state").items()}
            for diagram in (before, after)
        ]
        assert states[0] == states[1] and len(states[0]) == len(level.states)
        changed_sources = {
            f"state-{level.find_state_index(pair.source)}" for pair in [*previous_step.pairs, *step.pairs]
        }
        old_lines, new_lines = get_lines(before), get_lines(after)
        for curve in old_lines.keys() & new_lines.keys():
            old, new = old_lines[curve], new_lines[curve]
            assert old.stroke == new.stroke or changed_sources.intersection(new.ends)
        if step.kind == "exits":
            assert {new_lines[curve].tag.classes for curve in new_lines.keys() - old_lines.keys()} == {"exit"}
        else:
            assert old_lines.keys() == new_lines.keys()
        old_groups, new_groups = (
            {(shape.box, shape.fill) for shape in get_shapes(diagram, "region").values()} for diagram in (before, after)
        )
        if step.kind == "join":
            assert (len(old_groups - new_groups), len(new_groups - old_groups)) == (2, 1)
        elif step.kind in ("cut", "regions"):
            assert old_groups == new_groups
        assert SvgDocument(after).find_layout_violations() == []


def test_trace_step_is_drawn_as_its_construction_step(level):
    steps = list_construction_steps(level, THEME)
    assert [viz.draw(step).svg() for step in level.trace] == [step.draw().svg() for step in steps[2:-1]]


def test_entries_follow_the_cuts_and_joins(level):
    entries = [set(get_shapes(step.draw(), "entry")) for step in list_construction_steps(level, THEME)]
    assert entries[3] - entries[2] == {"state-10"}
    assert entries[-2] == entries[-1] == {f"state-{state}" for state in level.entries}


@pytest.mark.parametrize(("last", "expected_classes"), [("projection", set()), ("exits", {"exit"})])
def test_exercise_diagram_shows_no_later_result(level, last, expected_classes):
    document = SvgDocument(list_construction_steps(level, THEME, last)[-1].draw())
    assert {name for name in ("exit", "cut", "entry", "region") if document.get_ids(name)} == expected_classes
    assert not document.contains_text("cut")


def test_top_level_projection_shows_the_pairs_that_end_the_episode():
    (step,) = list_construction_steps(hq.decompose(hq.domains.taxi()).levels[-1], THEME)
    assert len(SvgDocument(step.draw()).get_ids("exit")) == 4


def test_projection_names_the_successors_of_a_crowded_state():
    level = hq.decompose(hq.domains.four_rooms()).levels[0]
    document = SvgDocument(list_construction_steps(level, THEME)[0].draw())
    assert len(document.get_ids("connector")) == len(level.exits) and not document.get_ids("exit")
    assert document.contains_text("north to door") and not document.contains_text("lack of space")
    assert document.find_layout_violations() == []
