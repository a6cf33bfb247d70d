"""The views of a map whose rooms have several shapes."""

from itertools import combinations

import gymnasium as gym
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_graph.domains.four_rooms import MAP
from hexq_viz.scene.geometry import Box
from support.svg_document import SvgDocument, get_hierarchy


@pytest.fixture(scope="module")
def hierarchy():
    return hq.decompose(hq.domains.four_rooms())


def get_floor_fill(document, label_id):
    """Return the fill of the floor under the text whose id is `label_id`."""
    text = next(element for element in document.groups[label_id].iter() if element.get("x"))
    x, y = float(text.get("x")), float(text.get("y"))
    for name in document.get_ids("floor"):
        low, high = document.get_bounds(name)
        if low.real < x < high.real and low.imag < y < high.imag:
            return document.get_fill(name)
    raise AssertionError(f"{label_id} is not on the floor")


def test_rooms_are_numbered_and_have_equal_colours_only_within_a_region(hierarchy):
    document = SvgDocument(viz.draw(hierarchy, "map"))
    rooms_by_fill = {}
    for name in document.get_ids("room"):
        rooms_by_fill.setdefault(get_floor_fill(document, name), set()).update(map(int, document.get_texts(name)))
    assert sorted(rooms_by_fill.values(), key=min) == [{0, 2}, {1}, {3}, {4, 5, 6, 7}]
    assert document.contains_text("Region 0: rooms 0, 2")


def test_exits_are_drawn_in_every_room_of_their_region(hierarchy):
    document = SvgDocument(viz.draw(hierarchy, "map"))
    # Each of 4 doorways is entered and left on 2 sides, and the goal has 2 neighbours.
    assert len(document.get_ids("crossing")) == 4 * 2 * 2 + 2
    # Each doorway has 2 walls, and each 5 x 5 room lacks the 2 doors of the other.
    assert len(document.get_ids("internal")) == 4 * 2 + 2 * 2


def test_map_view_raises_if_states_share_a_cell():
    with pytest.raises(hq.ModelError, match=r"hints\.cells"):
        viz.draw(get_hierarchy("taxi"), "map")


def test_level_1_draws_the_shapes_as_separate_grids(hierarchy):
    document = SvgDocument(viz.draw(hierarchy.levels[0]))
    centres = {document.get_texts(name)[0]: document.get_centre(name) for name in document.get_ids("state")}
    assert len(set(centres.values())) == 75
    for shape in "ABC":
        assert centres[f"{shape}:r0c0"].imag == pytest.approx(centres[f"{shape}:r0c4"].imag)
        assert centres[f"{shape}:r0c0"].real == pytest.approx(centres[f"{shape}:r3c0"].real)
    for (low, high), (other_low, other_high) in combinations(map(document.get_bounds, document.get_ids("region")), 2):
        gaps = [other_low - high, low - other_high]
        assert any(gap.real > 0 or gap.imag > 0 for gap in gaps)


def test_level_2_aligns_rooms_with_their_doorways(hierarchy):
    document = SvgDocument(viz.draw(hierarchy.levels[1]))
    centres = {int(document.get_texts(name)[0]): document.get_centre(name) for name in document.get_ids("state")}
    reading_order = sorted(centres, key=lambda room: (round(centres[room].imag), centres[room].real))
    assert reading_order == [0, 4, 1, 5, 6, 2, 7, 3]
    assert len({round(centre.real) for centre in centres.values()}) == 3


@pytest.mark.parametrize(("level_index", "view"), [(None, "map"), (None, "dag"), (0, "regions"), (1, "abstract")])
def test_no_labels_overlap(hierarchy, level_index, view):
    subject = hierarchy if level_index is None else hierarchy.levels[level_index]
    assert SvgDocument(viz.draw(subject, view)).find_layout_violations() == []


def decompose_edited_map(edits):
    rows = [list(line.strip()) for line in MAP.strip().splitlines()]
    for (row, column), character in edits.items():
        rows[row][column] = character
    return hq.decompose(hq.from_maze("\n".join(map("".join, rows))))


def test_comparison_marks_the_edited_cell_and_changed_exits_on_both_maps(hierarchy):
    document = SvgDocument(viz.draw(hq.compare(hierarchy, decompose_edited_map({(1, 6): "."}))))
    assert not document.contains_text("too large")
    assert document.get_ids("edited") == ["side-0-edited-0", "side-1-edited-0"]
    # The moves into the new doorway from both sides, and the same position in the other 5 x 5 room.
    assert len(document.get_ids("changed")) == 3
    assert all(name.startswith("side-1-") for name in document.get_ids("changed"))
    assert document.find_layout_violations() == []


def test_regions_keep_their_colours_when_they_are_renumbered(hierarchy):
    pictures = viz.draw(hierarchy, "map"), viz.draw(decompose_edited_map({(1, 1): "#"}), "map", since=hierarchy)
    old, new = (
        {document.get_texts(name)[0]: get_floor_fill(document, name) for name in document.get_ids("room")}
        for document in map(SvgDocument, pictures)
    )
    assert [room for room in old if old[room] != new[room]] == ["2"]
    assert len(SvgDocument(pictures[1]).get_ids("lost")) == 4


def test_marked_doorway_keeps_its_room_number():
    document = SvgDocument(viz.draw(hq.decompose(hq.from_maze("S..#...\n...>...\n...#..G")), "map"))
    assert [document.get_texts(name) for name in document.get_ids("room")] == [["0"], ["1"], ["2"]]


def test_move_onto_the_start_is_not_drawn_as_terminal():
    document = SvgDocument(viz.draw(hq.decompose(hq.from_maze("SF\nFG")), "map"))
    assert len(document.get_ids("crossing")) == 2
    assert document.contains_text("not divided into rooms")


@pytest.mark.parametrize(
    ("name", "row_count", "column_count", "occupied_count"),
    [("FrozenLake-v1", 4, 4, 11), ("FrozenLake8x8-v1", 8, 8, 53), ("CliffWalking-v1", 4, 12, 37)],
)
def test_coordinate_grid_has_axes_and_disjoint_arrows_from_occupied_cells(
    name, row_count, column_count, occupied_count
):
    level = hq.decompose(hq.from_gymnasium(gym.make(name))).levels[0]
    canvas = viz.draw(level.hierarchy, "map").canvas
    assert not any("room" in shape.label.lower() or shape.tag.classes == "room" for shape in canvas.shapes)
    ticks = [int(shape.label) for shape in canvas.shapes if shape.tag.classes == "tick"]
    assert ticks == [*range(row_count), *range(column_count)]
    arrows = [Box.from_points(line.curve).add_margin(2) for line in canvas.lines if "exit" in line.tag.classes]
    # On the cliff, (col=0, left) is not an exit in any row.
    assert len(arrows) == 4 * occupied_count - row_count * (name == "CliffWalking-v1")
    assert not any(first.has_overlap(second) for first, second in combinations(arrows, 2))


def test_scattered_contexts_are_not_labelled_as_rooms():
    document = SvgDocument(viz.draw(hq.decompose(hq.domains.four_rooms(), order=["room", "position"]), "map"))
    assert document.get_ids("room") == []
    assert document.contains_text("Region 0: room 0")
