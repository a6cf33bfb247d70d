import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.maps.model import build_map_mdp
from hexq_graph.maps.parser import parse_map

MAPS = Path(__file__).parent / "samples"
START_VALUES = {path.name: -17 for path in sorted(MAPS.iterdir())} | {
    "wide_doors.maze": -21,
    "sealed_goal.maze": -np.inf,
    "lake.txt": 1,
}
STANDARD = (MAPS / "unequal_rooms.maze").read_text()
SPACED = (MAPS / "space_separated.txt").read_text()
BINARY_ROWS = (MAPS / "binary.map").read_text().splitlines()[2:]


def compute_value(mdp, row, column):
    return hq.decompose(mdp).value(hq.locate_cell(mdp, row, column))


def list_rows(text, **options):
    return ["".join(row) for row in parse_map(text, **options).cell_types]


@pytest.mark.parametrize("suffix", [None, "", ".maze", ".csv", ".mdp"])
@pytest.mark.parametrize(("name", "expected"), START_VALUES.items())
@pytest.mark.slow
def test_dialects_are_read_from_strings_and_any_suffix(name, expected, suffix, tmp_path):
    source = (MAPS / name).read_text()
    if suffix is not None:
        source = (MAPS / name).copy(tmp_path / f"map{suffix}")
    mdp = hq.read(source)
    assert hq.decompose(mdp).value(next(iter(mdp.starts))) == pytest.approx(expected)
    if expected == -17:
        assert (mdp.states.count, len(mdp.variables["room"])) == (75, 8)


LAYOUTS = {
    "three spaces": SPACED.replace(" ", "   "),
    "tabs": SPACED.replace(" ", "\t"),
    "commas": SPACED.replace(" ", ","),
    "empty cells for floor": SPACED.replace(" ", ";").replace(".", ""),
    "spaces for both separator and floor": SPACED.replace(".", " "),
    "compact binary": "\n".join(row.replace(" ", "") for row in BINARY_ROWS),
    "list literal": "[" + ",\n ".join(f"[{row.replace(' ', ', ')}]" for row in BINARY_ROWS) + "]",
    "underlined title": f"Four rooms\n------------\n{STANDARD}",
    "frame": f"+----------+\n{STANDARD}+----------+",
    "column ruler": f"012345678901\n{STANDARD}",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_separators_and_captions_do_not_change_the_cells(text):
    assert list_rows(text, start=(1, 1)) == STANDARD.splitlines()


@pytest.mark.parametrize(("options", "is_slippery"), [({}, True), ({"slip": 0}, False)])
@pytest.mark.parametrize("rows", [["SFFF", "FHFH", "FFFG"], ["SFFF", "FHFH", "FFFH", "HFFG"], ["SFH", "HFF", "FHG"]])
def test_frozen_lake_values_match_gymnasium(rows, options, is_slippery):
    table = gymnasium.make("FrozenLake-v1", desc=rows, is_slippery=is_slippery).unwrapped.P
    outcomes = np.array([list(actions.values()) for actions in pad_outcomes(table)])
    probability, successor, reward, done = np.moveaxis(outcomes, -1, 0)
    expected = np.zeros(len(table))
    for _ in range(2000):
        expected = (probability * (reward + (1 - done) * expected[successor.astype(int)])).sum(axis=2).max(axis=1)
    mdp = hq.from_maze("\n".join(rows), **options)
    hierarchy = hq.decompose(mdp)
    for index, sign in enumerate("".join(rows)):
        if sign in "SF":
            state = hq.locate_cell(mdp, *divmod(index, len(rows[0])))
            assert hierarchy.value(state) == pytest.approx(expected[index], abs=1e-9)


def pad_outcomes(table):
    """Give every action three outcomes, by adding outcomes of probability 0."""
    for actions in table.values():
        yield {action: [*outcomes, *[(0, 0, 0, True)] * (3 - len(outcomes))] for action, outcomes in actions.items()}


def test_slip_goes_sideways():
    assert compute_value(hq.from_maze("S..G", slip=0.2), 0, 0) == pytest.approx(-3 / 0.8)


@pytest.mark.parametrize(
    ("text", "legend", "expected"),
    [
        ("S -10 G", None, -11),
        ("S -10 G\n. . .", None, -4),
        ("S,-0.5,G\n.,.,.", None, -1.5),
        ("S . . +1\n. # . -1", None, -1),
        ("ScG", {"c": -5}, -6),
        ("ScG", {"c": "floor"}, -2),
        ("ScG\n...", {"c": "wall"}, -4),
        ("2 0 3\n1 1 1", {0: "wall", 1: "floor", 2: "start", 3: "goal"}, -4),
    ],
)
def test_numbers_and_legend_define_cells(text, legend, expected):
    assert compute_value(hq.from_maze(text, legend=legend), 0, 0) == expected


def test_goal_and_start_replace_those_of_the_map():
    mdp = hq.read(STANDARD, goal=(1, 4), start=[(1, 2), (9, 10)])
    assert list(mdp.starts) == [hq.locate_cell(mdp, 1, 2), hq.locate_cell(mdp, 9, 10)]
    assert compute_value(mdp, 1, 1) == -3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("binary.map", "last floor cell, (9, 10)"),
        ("percent.lay", "Pacman dialect"),
        ("space_separated.txt", "separators"),
        ("sealed_goal.maze", "no rooms"),
    ],
)
def test_assumptions_are_in_the_notes(name, expected):
    assert any(expected in note for note in hq.read(MAPS / name).notes)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S..\n.c.\n..G", {}, r"line 2, column 2: 'c'.*legend="),
        ("......\nSCCCCG", {}, r"line 2.*'C'.*legend="),
        ("%%%%%\n%Po.%\n%%%%%", {}, r"line 2, column 3: 'o'.*legend="),
        ("1 1 1\n1 2 1\n1 0 1\n1 1 1", {}, r"line 2, column 3: '2'.*legend="),
        ("*****\n*S G*\n*****", {}, r"line 2.*'\*'.*legend="),
        ("3,3\nXXX\nX.X", {}, "size 3 x 3"),
        ("S..-10..G\n.........", {}, "one cell or several"),
        ("S . G\n-5 -5", {}, "line 2 has 2 cells"),
        ("ScG", {"legend": {"c": "lava"}}, "cell type"),
        (STANDARD, {"goal": (0, 0)}, "is a wall"),
        (STANDARD, {"goal": (-1, 0)}, "outside the map"),
        (STANDARD, {"start": (9, 10)}, "ends the episode"),
        (STANDARD, {"start": "1,1"}, r"start must be \(row, column\)"),
        (STANDARD, {"slip": 2}, "slip"),
    ],
    ids=range(14),
)
def test_invalid_map_or_option_is_rejected(text, options, message, tmp_path):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(hq.ModelError, match=message):
        hq.read(tmp_path / "map.txt", **options)


@pytest.mark.parametrize(("cell", "message"), [((0, 0), "wall"), ((9, 10), "goal"), ((11, 0), "outside")])
def test_locate_cell_rejects_non_state_cells(cell, message):
    with pytest.raises(ValueError, match=message):
        hq.locate_cell(hq.read(STANDARD), *cell)


@pytest.mark.parametrize("name", ["sg", "gs.svg", "S"])
def test_file_name_of_map_signs_is_not_parsed_as_map(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError):
        hq.read(name)


@pytest.mark.parametrize("tile", [None, 4])
def test_pickled_model_is_rebuilt_from_parsed_map(tile):
    mdp = pickle.loads(pickle.dumps(hq.read(STANDARD, slip=0.1, tile=tile)))
    rebuilt = build_map_mdp(mdp.grid_map, mdp.tile)
    assert rebuilt.variables == mdp.variables
    np.testing.assert_array_equal(hq.decompose(rebuilt).values(), hq.decompose(mdp).values())


@pytest.mark.parametrize(
    "text",
    [
        "+---+---+\n|S  |  G|\n|       |\n+---+---+",
        "My maze\n-------\n\n+---+---+\n|S..|..G|\n|.......|\n+---+---+",
        "┌───┬───┐\n│S  │  G│\n│       │\n└───────┘",
    ],
)
def test_line_art_walls_block_the_direct_route(text):
    mdp = hq.from_maze(text)
    assert hq.decompose(mdp).summary().start_value == -8


@pytest.mark.parametrize("text", ["+-----+\n|S.-1G|\n+-----+", "S.-1.G\n......"])
def test_minus_sign_of_a_reward_is_not_read_as_a_wall(text):
    with pytest.raises(hq.ModelError, match=r"line \d"):
        hq.from_maze(text)
