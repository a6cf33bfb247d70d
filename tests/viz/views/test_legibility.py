"""Level graphs define the abbreviations that they use, keep arrows apart, and have a usable aspect ratio."""

import re

import gymnasium as gym
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.scene.geometry import Box

OFFICE = """
S....#.....#.....
.....#.....#.....
.................
.....#.....#.....
##.#####.#####.##
.....#.....#.....
.....#.....#.....
.....>...........
.....#.....#....G
"""


@pytest.fixture(scope="module")
def office():
    return hq.decompose(hq.from_maze(OFFICE))


def test_policy_self_loops_name_their_actions(office):
    canvas = viz.draw(office.levels[1].sub_mdps[0]).canvas
    labels = {shape.tag.id: shape.label for shape in canvas.shapes}
    loop_ids = [line.tag.id for line in canvas.lines if line.tag.classes == "policy loop"]
    assert sorted(labels[f"{loop_id}-label"] for loop_id in loop_ids) == ["a3", "a6", "a6", "a6", "a6"]


@pytest.mark.parametrize("options", [{}, {"width": "3.3in"}])
def test_legend_defines_exactly_the_action_numbers_in_the_labels(office, options):
    for subject in (office.levels[1], office.levels[1].sub_mdps[0]):
        shapes = viz.draw(subject, **options).canvas.shapes
        labels = " ".join(shape.label for shape in shapes if shape.tag.classes == "label")
        defined = {shape.label for shape in shapes if shape.bold and re.fullmatch(r"a\d+", shape.label)}
        assert defined == set(re.findall(r"\ba\d+\b", labels))


@pytest.mark.parametrize("width", ["3.3in", "4.5in"])
def test_exit_does_not_cover_a_policy_arrow(office, width):
    for sub_mdp in office.levels[0].regions[0].sub_mdps:
        lines = viz.draw(sub_mdp, width=width).canvas.lines
        exits, arrows = (
            [Box.from_points(line.curve).add_margin(1) for line in lines if line.tag.classes == class_name]
            for class_name in ("exit", "policy")
        )
        assert len(exits) == len(sub_mdp.exits)
        assert not any(exit_box.has_overlap(arrow) for exit_box in exits for arrow in arrows)


@pytest.mark.parametrize("order", [["col", "row"], ["row", "col"]])
def test_long_row_or_column_of_states_is_wrapped(order):
    rows = ["S" + "F" * 23, *["F" * 24] * 22, "F" * 23 + "G"]
    level = hq.decompose(hq.from_gymnasium(gym.make("FrozenLake-v1", desc=rows), discount=0.5), order=order).levels[0]
    centres = [shape.centre for shape in viz.draw(level).canvas.shapes if "state" in shape.tag.classes]
    size = Box.from_points(centres).size
    assert len(set(centres)) == 24
    assert 1 < size.real / size.imag < 2.5
