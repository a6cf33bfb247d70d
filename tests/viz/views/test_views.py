"""Each view shows what the published figures show."""

import re
from io import BytesIO

import graphviz
import pytest
from PIL import Image, ImageSequence

import hexq_graph as hq
import hexq_viz as viz
from support.plots import list_bar_lengths
from support.svg_document import SvgDocument, get_hierarchy

WALLS = {(1, 2), (6, 7), (15, 16), (20, 21), (17, 18), (22, 23)}
START = {"taxi": 12, "passenger": 0, "destination": 4}


def parse_endpoints(name):
    return tuple(map(int, re.findall(r"\d+", name)))


def get_edge_ids(document):
    return {parse_endpoints(name): name for name in document.get_ids("edge") if name.startswith("edge-")}


def test_taxi_level_1_is_the_grid_with_gaps_at_walls():
    document = SvgDocument(viz.draw(get_hierarchy("taxi").levels[0]))
    assert [document.get_texts(f"state-{cell}") for cell in range(25)] == [[str(cell)] for cell in range(25)]
    neighbours = {(a, a + 1) for a in range(25) if a % 5 < 4} | {(a, a + 5) for a in range(20)}
    non_loop_ids = {pair: name for pair, name in get_edge_ids(document).items() if pair[0] != pair[1]}
    assert set(non_loop_ids) == neighbours - WALLS
    assert all(len(document.get_arrowheads(name)) == 2 for name in non_loop_ids.values())
    assert len(document.get_ids("loop")) == 25


def test_taxi_exits_point_outward_from_the_stands():
    level = get_hierarchy("taxi").levels[0]
    document = SvgDocument(viz.draw(level))
    low, high = document.get_centre("state-0"), document.get_centre("state-24")
    assert len(document.get_ids("exit")) == 8
    for pair in level.exits:
        start, *_, tip = document.sample_path(f"exit-{pair.index}")
        assert abs(start - document.get_centre(f"state-{pair.source}")) < 17
        assert not (low.real < tip.real < high.real and low.imag < tip.imag < high.imag)
        assert document.get_texts(f"exit-{pair.index}-label") == [pair.action]


def test_taxi_level_2_has_an_edge_from_each_stand_to_aboard():
    document = SvgDocument(viz.draw(get_hierarchy("taxi").levels[1]))
    assert document.get_texts("state-4") == ["taxi (aboard)"]
    for index, stand in enumerate([0, 4, 20, 23]):
        assert document.get_texts(f"edge-{index}-4-label") == [f"(taxi={stand}, pickup)"]
        assert f"(passenger=taxi, (taxi={stand}, putdown))" in document.get_texts()


def test_asymmetric_map_matches_its_input():
    mdp = hq.domains.taxi(3, 4, stands=[1, 11], walls=[(2, 3), (4, 8)])
    level = SvgDocument(viz.draw(hq.decompose(mdp).levels[0]))
    xs, ys = (
        sorted({getattr(level.get_centre(name), part) for name in level.get_ids("state")}) for part in ("real", "imag")
    )
    assert [level.get_centre(f"state-{cell}") for cell in range(12)] == [complex(x, y) for y in ys for x in xs]
    assert (len(ys), len(xs)) == (3, 4)
    assert not {(2, 3), (4, 8), (3, 4)} & set(get_edge_ids(level))

    world = SvgDocument(viz.draw(mdp, state={"taxi": 7, "passenger": 1, "destination": 11}))
    cell_size = viz.World(mdp).grid.cell_size
    positions = {name: world.get_centre(name) / cell_size for name in world.get_ids("piece")}
    cells = {name: (round(position.imag), round(position.real)) for name, position in positions.items()}
    assert cells == {"agent": (1, 3), "token-0": (0, 1), "token-1": (2, 3)}
    walls = [world.get_centre(name) / cell_size for name in world.get_ids("wall")]
    assert len(walls) == 6
    assert all(any(abs(wall - middle) < 0.01 for wall in walls) for middle in (2.5, 1.5j))


def test_opposite_edges_with_different_probabilities_are_separate():
    def step(state, action):
        probability = [0.9, 0.25][state["x"]]
        return [hq.Outcome({"x": 1 - state["x"]}, -1, probability), hq.Outcome({}, -1, 1 - probability, done=True)]

    for hints in (None, hq.Hints(cells={"x": {0: (0, 0), 1: (0, 1)}})):
        document = SvgDocument(viz.draw(hq.decompose(hq.MDP({"x": [0, 1]}, ["go"], step, hints=hints)).levels[0]))
        assert (document.get_texts("edge-0-1-label"), document.get_texts("edge-1-0-label")) == (
            ["go: 0.9"],
            ["go: 0.25"],
        )
        assert document.find_layout_violations() == []


def test_region_boxes_contain_components_and_are_connected_by_cuts():
    level = get_hierarchy("corridors").levels[0]
    document = SvgDocument(viz.draw(level, "regions"))

    def get_states_inside(group_id):
        low, high = document.get_bounds(group_id)
        centres = {state: document.get_centre(f"state-{index}") for index, state in enumerate("abcdefg")}
        return "".join(
            state
            for state, position in centres.items()
            if low.real < position.real < high.real and low.imag < position.imag < high.imag
        )

    assert sorted(map(get_states_inside, document.get_ids("region"))) == ["ab", "cd", "efg"]
    assert sorted(map(get_states_inside, document.get_ids("scc"))) == ["ab", "cd", "e", "fg"]
    assert sorted(document.get_ids("cut")) == ["cut-1-2", "cut-3-4"]
    assert sorted(document.get_ids("entry")) == ["state-0", "state-2", "state-4", "state-5"]


def test_trace_step_highlights_changed_pairs():
    components, cut, join = (SvgDocument(viz.draw(step)) for step in get_hierarchy("corridors").levels[0].trace)
    assert (len(components.get_ids("region")), components.get_ids("changed")) == (4, [])
    assert sorted(cut.get_ids("changed")) == ["changed-1-2", "changed-3-4", "changed-4-5"]
    assert (len(join.get_ids("region")), join.get_ids("changed"), len(join.get_ids("cut"))) == (3, ["changed-4-5"], 2)


def test_sub_mdp_policy_arrows_lead_to_its_exits():
    document = SvgDocument(viz.draw(get_hierarchy("taxi").levels[0].sub_mdps[1]))
    successors = dict(map(parse_endpoints, document.get_ids("policy")))
    assert len(document.get_ids("exit")) == 2
    for start in range(25):
        cell, steps = start, 0
        while cell != 4:
            cell, steps = successors[cell], steps + 1
        assert document.get_texts(f"state-{start}")[1] == (f"−{steps}" if steps else "0")
    assert document.get_fill("state-0") == document.get_fill("state-20") != document.get_fill("state-4")


def test_dag_has_one_row_per_level():
    document = SvgDocument(viz.draw(get_hierarchy("taxi")))
    rows = [document.get_centre(name).imag for name in document.get_ids("sub-mdp") + document.get_ids("action")]
    assert [rows.count(row) for row in sorted(set(rows))] == [1, 4, 4, 6]
    assert len(document.get_ids("call")) == 4 + 16 + 24
    assert [document.get_texts().count(f"{count} actions") for count in (4, 8, 6)] == [1, 4, 4]
    assert document.contains_text("776 values, against 3,000")


def test_sharing_reduces_twelve_sub_mdps_to_four():
    document = SvgDocument(viz.draw(get_hierarchy("rooms").levels[0], "sharing"))
    assert [sum(name.startswith(f"{prefix}-sub-") for name in document.groups) for prefix in ("tree", "dag")] == [12, 4]
    assert document.contains_text("Without sharing: 12 sub-MDPs")


def test_abstract_model_connects_adjacent_rooms():
    document = SvgDocument(viz.draw(get_hierarchy("rooms").levels[1], "abstract"))
    assert set(get_edge_ids(document)) == {(0, 1), (1, 0), (0, 2), (2, 0)}
    assert document.get_texts("edge-0-1-label") == ["(position=14, east)"]


def test_value_terms_match_the_path_colours():
    document = SvgDocument(viz.draw(get_hierarchy("rooms"), "value", state={"position": 3, "room": 0}))
    assert [document.get_texts(name) for name in ("term-1", "term-2", "total")] == [["−3"], ["−5"], ["−8"]]
    colours = [document.get_arrowheads(f"step-{step_index}")[0].get("fill") for step_index in range(9)]
    assert colours == [viz.Theme().get_level_colour(1)] * 3 + [viz.Theme().get_level_colour(2)] * 6


def test_exit_table_lists_exits_and_entries():
    document = SvgDocument(viz.draw(get_hierarchy("rooms").levels[0], "exits"))
    exit_labels = ["(position=2, north)", "(position=10, west)", "(position=14, east)", "(position=22, south)"]
    assert [text for text in document.get_texts() if text.startswith("(")] == exit_labels
    assert document.contains_text(", ".join(map(str, range(25))))


@pytest.mark.parametrize("name", ["taxi", "hanoi", "corridors"])
def test_piece_positions_match_world_pieces(name):
    h = get_hierarchy(name)
    world = viz.World(h.mdp)
    for step in h.run(seed=1).steps[::3]:
        document = SvgDocument(viz.draw(h.mdp, state=step.state))
        assert {name: document.get_centre(name) for name in document.get_ids("piece")} == pytest.approx(
            world.pieces(step.state), abs=0.1
        )


def test_storage_and_change_rates_match_published_values():
    h = get_hierarchy("taxi")
    assert {"600", "160", "16", "776", "3,000"} <= set(SvgDocument(viz.draw(h, "storage")).get_texts())
    assert SvgDocument(viz.draw(get_hierarchy("rooms"), "storage")).contains_text("saves no storage")
    axes = viz.draw(h, "ranking").figure.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["taxi", "passenger", "destination"]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([68 / 150, 16 / 3000, 0])


def test_timeline_has_one_bar_per_call():
    axes = viz.draw(get_hierarchy("taxi").run(START)).figure.axes[0]
    assert list_bar_lengths(axes) == [[14], [14], [5, 9], [1] * 14]


@pytest.mark.slow
def test_animation_has_a_distinct_frame_per_step():
    frames = ImageSequence.all_frames(
        Image.open(BytesIO(viz.draw(get_hierarchy("taxi").run(START), "animation").render("gif")))
    )
    assert len({frame.convert("RGB").tobytes() for frame in frames}) == 15


def test_thesis_theme_is_greyscale_with_distinct_exit_arrowheads():
    h = get_hierarchy("taxi")
    for subject in (h, h.mdp, h.levels[0], h.levels[0].sub_mdps[0], h.run(START)):
        colours = re.findall(r"#([0-9a-f]{6})\b", viz.draw(subject, theme="thesis").svg())
        assert {colour[:2] * 3 for colour in colours} == set(colours) != set()
    document = SvgDocument(viz.draw(h.levels[0], theme="thesis"))
    assert (
        document.get_arrowheads(document.get_ids("exit")[0])[0].get("fill")
        == "none"
        != document.get_arrowheads("edge-0-1")[0].get("fill")
    )


def test_pictures_can_be_restyled_and_stripped():
    picture = viz.draw(get_hierarchy("taxi"), title=False, legend=False)
    assert isinstance(picture.graphviz, graphviz.Digraph)
    picture.graphviz.node("sub-3-0", fillcolor="#ffd700")
    document = SvgDocument(picture)
    assert document.get_fill("sub-3-0") == "#ffd700"
    assert not document.contains_text("HexQ DAG") and not document.contains_text("may call")


@pytest.mark.slow
def test_results_have_mime_bundles_with_opaque_backgrounds():
    h = get_hierarchy("taxi")
    level = h.levels[1]
    for subject in (
        h.mdp,
        h,
        level,
        level.regions[0],
        level.sub_mdps[0],
        level.trace[0],
        h.run(),
        h.explain(level.exits[0]),
    ):
        bundle = subject._repr_mimebundle_()
        assert set(bundle) == {"image/svg+xml", "image/png"}
        assert Image.open(BytesIO(viz.draw(subject).render("png", 20))).convert("RGBA").getpixel((0, 0)) == (255,) * 4
    assert set(h._repr_mimebundle_(exclude=["image/png"])) == {"image/svg+xml"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h: viz.draw(3), "cannot draw"),
        (lambda h: viz.draw(h, "tree"), "choose from 'dag'"),
        (lambda h: viz.draw(h, theme="dark"), "choose from 'default', 'thesis'"),
        (lambda h: viz.draw(h, miniature=True), "miniature"),
        (lambda h: viz.draw(h.mdp, state={"taxi": 3}), "no value for passenger"),
        (lambda h: viz.draw(h.levels[0], "abstract"), "no level below"),
        (lambda h: viz.draw(h.levels[2], "sharing"), "not shared"),
        (lambda h: viz.draw(h).render("png", 0), "dpi"),
        (lambda h: viz.draw(h).render("png", 1e5), "lower the dpi"),
    ],
)
def test_invalid_arguments_raise_model_error(call, message):
    with pytest.raises(hq.ModelError, match=message):
        call(get_hierarchy("taxi"))
