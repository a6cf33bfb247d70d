"""The editor's Python side: each edit gives the model that a user would write by hand."""

import json

import numpy as np
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.widget.view_data import list_callees

TWO_ROOMS = "#########\n#...#...#\n#.......#\n#...#..G#\n#########"


def assert_same_model(actual, expected):
    assert (actual.variables, actual.discount, actual.starts.count) == (
        expected.variables,
        expected.discount,
        expected.starts.count,
    )
    np.testing.assert_allclose(hq.solve_flat(actual).values(), hq.solve_flat(expected).values())


def get_rows(editor):
    return ["".join(row) for row in editor.mdp.grid_map.cell_types]


def build_corridor(length=4, reward=-1.0):
    def step(state, action):
        cell = max(state["cell"] + (1 if action == "on" else -1), 0)
        return hq.Outcome({}, reward, done=True) if cell == length else hq.Outcome({"cell": cell}, reward)

    return hq.MDP({"cell": range(length)}, ["on", "back"], step)


def test_painting_gives_the_typed_map_and_keeps_the_original():
    mdp = hq.from_maze(TWO_ROOMS)
    editor = viz.edit_model(mdp)
    for cell, cell_type in [((1, 1), "start"), ((2, 4), "east"), ((3, 1), "wall"), ((1, 4), "floor"), ((1, 7), "goal")]:
        editor.paint_cells([cell], cell_type)
    editor.set_parameter("slip", 0.2)
    editor.set_parameter("discount", 0.9)
    expected = hq.from_maze("#########\n#S.....G#\n#...>...#\n##..#..G#\n#########", slip=0.2, discount=0.9)
    assert_same_model(editor.mdp, expected)
    assert editor.hierarchy.mdp is editor.mdp
    assert_same_model(mdp, hq.from_maze(TWO_ROOMS))


def test_resizing_keeps_the_outer_wall():
    editor = viz.edit_model(hq.from_maze("#####\n#G..#\n#####"))
    editor.resize_grid(4, 6)
    assert get_rows(editor) == ["######", "#G...#", "#....#", "######"]
    editor.resize_grid(3, 4)
    assert get_rows(editor) == ["####", "#G.#", "####"]


def test_taxi_walls_and_stands_follow_their_coordinates():
    editor = viz.edit_model(hq.domains.taxi(3, walls=[(0, 1)]))
    editor.set_wall((1, 1), (2, 1))
    editor.set_wall((0, 1), (0, 0), False)
    editor.move_stand((0, 2), (1, 1))
    assert_same_model(editor.mdp, hq.domains.taxi(3, walls=[(4, 7)], stands=[0, 4, 6, 8]))
    editor.resize_grid(3, 2)
    assert_same_model(editor.mdp, hq.domains.taxi(3, 2, walls=[(3, 5)], stands=[0, 3, 4, 5]))


def test_undo_and_redo_walk_the_history():
    editor = viz.edit_model(hq.domains.hanoi(2))
    editor.set_parameter("n", 3)
    editor.set_parameter("n", 4)
    counts = []
    for move in (editor.undo, editor.undo, editor.undo, editor.redo, lambda: editor.set_parameter("n", 1), editor.redo):
        move()
        counts.append(editor.mdp.states.count)
    assert counts == [27, 9, 9, 27, 3, 3]


def test_invalid_edit_is_kept_until_a_later_edit_makes_it_valid(tmp_path):
    editor = viz.edit_model(hq.domains.taxi())
    editor.set_parameter("move", 1)
    assert "positive mean reward" in editor.error
    assert editor.hierarchy.storage == 776
    with pytest.raises(hq.ModelError, match="positive mean reward"):
        editor.save(tmp_path / "taxi.json")
    editor.set_parameter("discount", 0.5)
    assert editor.error is None
    assert_same_model(editor.mdp, hq.domains.taxi(move=1, discount=0.5))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda editor: editor.paint_cells([(9, 0)], "wall"), "outside the map"),
        (lambda editor: editor.paint_cells([(1, 1)], "lava"), "unknown cell_type 'lava'"),
        (lambda editor: editor.move_stand((1, 1), (1, 2)), "only Taxi"),
        (lambda editor: editor.set_parameter("n", 3), "unknown parameter 'n'"),
        (lambda editor: editor.resize_grid(5, 9999), "limit is 512"),
        (lambda editor: editor.set_order(["room"]), "leaves out 'position'"),
        (lambda editor: editor.save("map.txt"), "must end in .json"),
    ],
)
def test_bad_argument_names_its_cause(edit, message):
    with pytest.raises(hq.ModelError, match=message):
        edit(viz.edit_model(hq.from_maze(TWO_ROOMS)))


def test_custom_order_survives_a_new_variable():
    editor = viz.edit_model(hq.domains.hanoi(3), order=["disc3", ("disc1", "disc2")])
    editor.set_parameter("n", 4)
    assert editor.hierarchy.order == ["disc3", ("disc1", "disc2"), "disc4"]
    editor.set_order(None)
    assert editor.hierarchy.order == ["disc1", "disc2", "disc3", "disc4"]


def test_function_gets_a_slider_for_each_number():
    editor = viz.edit_model(build_corridor)
    assert [slider["name"] for slider in json.loads(editor._view)["sliders"]] == [
        "slip",
        "discount",
        "length",
        "reward",
    ]
    editor.set_parameter("length", 7)
    assert editor.hierarchy.value({"cell": 0}) == -7


def test_slip_on_a_custom_model_has_the_closed_form_value(tmp_path):
    editor = viz.edit_model(build_corridor(1))
    editor.set_parameter("slip", 0.2)
    editor.set_parameter("discount", 0.5)
    expected = -1 / (1 - 0.2 * 0.5)
    assert editor.hierarchy.value({"cell": 0}) == pytest.approx(expected)
    assert hq.decompose(hq.read(editor.save(tmp_path / "model.csv"))).value({"cell": 0}) == pytest.approx(expected)


@pytest.mark.parametrize(
    "build_mdp",
    [
        lambda: hq.from_maze("SFFF\nFHFH\nFFFG", name='Lake "é"'),
        lambda: hq.from_maze("S . -5 .\n. # > G", tile=(1, 2)),
        lambda: hq.domains.taxi(
            3, 4, stands=3, destinations=np.array([1, 5]), walls={(1, 2)}, row_col=True, delivery=9
        ),
        lambda: hq.domains.hanoi(2),
    ],
)
def test_saved_model_loses_nothing(build_mdp, tmp_path):
    editor = viz.edit_model(build_mdp())
    assert_same_model(editor.mdp, build_mdp())
    editor.set_parameter("slip", 0.3)
    editor.set_parameter("discount", 0.8)
    editor.set_order(editor.hierarchy.order[::-1])
    path = editor.save(tmp_path / "model.json")
    assert_same_model(hq.read(path), editor.mdp)
    assert (hq.read(path).name, hq.read(path).hints) == (editor.mdp.name, editor.mdp.hints)
    for reopened in (viz.edit_model(path), viz.edit_model(build_mdp(), restore=path.read_text())):
        assert reopened.hierarchy.order == editor.hierarchy.order
        assert reopened.save(tmp_path / "again.json").read_text() == path.read_text()


def test_edits_of_another_kind_of_model_are_refused(tmp_path):
    text = viz.edit_model(hq.domains.taxi()).save(tmp_path / "taxi.json").read_text()
    with pytest.raises(hq.ModelError, match="those of taxi, but the editor has a map"):
        viz.edit_model(hq.domains.four_rooms(), restore=text)


def test_sentence_names_the_edit_and_its_cause():
    editor = viz.edit_model(hq.domains.four_rooms())
    editor.paint_cells([(1, 1)], "wall")
    assert all(part in editor.last_change for part in ("(1, 1) is blocked", "splits", "same shape"))
    editor.paint_cells([(4, column) for column in range(7, 11)], "wall")
    assert "5 rooms instead of 4" in editor.last_change
    editor = viz.edit_model(hq.domains.rooms())
    editor.set_parameter("slip", 0.2)
    assert editor.last_change == "Slip is now 0.2, so 8 exits appear: (position=2, east) may change room."


@pytest.mark.parametrize("discount", [1, 0.9])
@pytest.mark.parametrize("name", ["taxi", "hanoi", "key_and_door", "four_rooms"])
def test_drawn_calls_are_the_edges_of_the_dag(name, discount):
    hierarchy = hq.decompose(hq.domains.BUILT_IN[name](discount=discount))
    edges = {
        ((level.number, sub_mdp.index), (level.number - 1, callee))
        for level in hierarchy.levels
        for sub_mdp in level.sub_mdps
        for callee in list_callees(sub_mdp)
    }
    assert edges == set(hierarchy.dag.edges)


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_keep_the_flat_optimum_and_undo_to_the_start(seed):
    rng, editor = np.random.default_rng(seed), viz.edit_model(hq.from_maze(TWO_ROOMS))
    orders = [None, ["room", "position"], [("position", "room")]]
    for _ in range(15):
        rows = json.loads(editor._view)["board"]["rows"]
        match rng.integers(8):
            case 0:
                editor.resize_grid(*rng.integers(1, 10, 2))
            case 1:
                editor.set_parameter("discount", rng.choice([1, 0.9]))
            case 2:
                editor.set_order(orders[rng.integers(3)])
            case _:
                cell_type = rng.choice(["wall", "wall", "floor", "goal", "start", "east", "north"])
                editor.paint_cells(rng.integers((len(rows), len(rows[0])), size=(3, 2)), cell_type)
        assert editor.error is None or "no floor" in editor.error
        np.testing.assert_allclose(editor.hierarchy.values(), hq.solve_flat(editor.mdp).values())
    while json.loads(editor._view)["canUndo"]:
        editor.undo()
    assert get_rows(editor) == TWO_ROOMS.split()
