import json
import zipfile
from dataclasses import dataclass
from enum import Enum, IntEnum
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import hexq_graph as hq
from hexq_cli.main import main
from hexq_graph.io import archive

FIXTURE = Path(__file__).with_name("learned_taxi_v1.hexq")


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Item:
    name: str


def save_and_load(hierarchy, directory):
    return hq.load_hierarchy(hierarchy.save(directory / "saved.hexq"))


def list_exits(hierarchy):
    return [[(pair.key, pair.reasons) for pair in level.exits] for level in hierarchy.levels]


def assert_equal_hierarchies(actual, expected):
    assert actual.summary() == expected.summary()
    assert np.array_equal(actual.values(), expected.values())
    assert list_exits(actual) == list_exits(expected)
    assert (actual.mdp.variables, actual.mdp.actions) == (expected.mdp.variables, expected.mdp.actions)
    assert actual.mdp.hints == expected.mdp.hints
    assert list(actual.mdp.starts) == list(expected.mdp.starts)


def make_chain(values):
    def step(state, action):
        index = values.index(state["value"])
        return hq.Outcome({"value": values[max(index - 1, 0)]}, reward=-1, done=index == 0)

    return hq.MDP({"value": values}, [Colour.RED], step)


def edit_metadata(path, **changes):
    with zipfile.ZipFile(path) as source:
        entries = {name: source.read(name) for name in source.namelist()}
    entries["metadata.json"] = json.dumps(json.loads(entries["metadata.json"]) | changes)
    with zipfile.ZipFile(path, "w") as target:
        for name, content in entries.items():
            target.writestr(name, content)


@pytest.fixture
def saved_path(tmp_path):
    return hq.decompose(hq.domains.rooms()).save(tmp_path / "rooms.hexq")


@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_built_in_domains_round_trip(name, tmp_path):
    hierarchy = hq.decompose(hq.domains.BUILT_IN[name]())
    assert_equal_hierarchies(save_and_load(hierarchy, tmp_path), hierarchy)


def test_order_and_discount_round_trip(tmp_path):
    mdp = hq.domains.taxi(row_col=True, slip=0.3).with_discount(0.95)
    hierarchy = hq.decompose(mdp, [("row", "col"), "destination", "passenger"])
    assert_equal_hierarchies(save_and_load(hierarchy, tmp_path), hierarchy)


def test_map_cells_round_trip(tmp_path):
    mdp = hq.domains.four_rooms()
    assert hq.locate_cell(save_and_load(hq.decompose(mdp), tmp_path).mdp, 9, 3) == hq.locate_cell(mdp, 9, 3)


def test_discovered_variables_round_trip(tmp_path):
    factored = hq.discover_variables(hq.domains.taxi(row_col=True))
    loaded = save_and_load(hq.decompose(factored), tmp_path).mdp
    assert [loaded.decode_state(state) for state in loaded.states] == list(map(factored.decode_state, factored.states))
    assert (loaded.hints.state_mapping is None) == (factored.hints.state_mapping is None)


@pytest.mark.slow
def test_learned_hierarchy_keeps_its_witnesses_and_evidence(tmp_path):
    hierarchy = hq.learn(hq.domains.taxi(slip=0.2), steps=3000).hierarchy
    loaded = save_and_load(hierarchy, tmp_path)
    assert_equal_hierarchies(loaded, hierarchy)
    assert list(loaded.evidence.values()) == list(hierarchy.evidence.values())


def test_hashable_values_keep_their_types(tmp_path):
    values = [None, 1, "1", 2.5, float("inf"), (1, ("a",)), frozenset("ab"), b"\xff", Fraction(1, 3), 2**80, "θ\ud800"]
    values += [Colour.BLUE, Point(3, 4), Item("key")]
    loaded = save_and_load(hq.decompose(make_chain(values)), tmp_path).mdp.variables["value"]
    assert [(type(value), value) for value in loaded] == [(type(value), value) for value in values]


def test_classes_that_the_process_lacks_are_replaced(tmp_path):
    class Size(IntEnum):
        LARGE = 7

    class Cell(NamedTuple):
        row: int

    @dataclass(frozen=True)
    class Key:
        colour: str

    loaded = save_and_load(hq.decompose(make_chain([Size.LARGE, Cell(2), Key("red")])), tmp_path)
    size, cell, key = loaded.mdp.variables["value"]
    assert (size.name, cell.row, key.colour) == ("LARGE", 2, "red")
    assert [loaded.value({"value": value}) for value in (Size.LARGE, Cell(2), key)] == [-1, -2, -3]


def test_failed_save_keeps_the_previous_file(saved_path):
    expected = saved_path.read_bytes()
    with pytest.raises(hq.ModelError, match="of type object"):
        hq.decompose(make_chain([object()])).save(saved_path)
    assert saved_path.read_bytes() == expected


def test_other_suffix_is_refused(tmp_path):
    with pytest.raises(hq.ModelError, match=r"\.hexq"):
        hq.decompose(hq.domains.rooms()).save(tmp_path / "model.csv")


@pytest.mark.parametrize("fraction", [0, 0.1, 0.5, 0.99])
def test_truncated_file_is_refused(saved_path, fraction):
    data = saved_path.read_bytes()
    saved_path.write_bytes(data[: int(fraction * len(data))])
    with pytest.raises(hq.ModelError, match=r"rooms\.hexq is truncated"):
        hq.load_hierarchy(saved_path)


@pytest.mark.parametrize(
    ("changes", "message"), [({"version": 2}, "format version 2"), ({"actions": ["north"]}, "out of range")]
)
def test_newer_or_inconsistent_file_is_refused(saved_path, changes, message):
    edit_metadata(saved_path, **changes)
    with pytest.raises(hq.ModelError, match=message):
        hq.load_hierarchy(saved_path)


def test_oversized_file_is_refused(saved_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(hq.LimitError, match="uncompressed bytes"):
        hq.load_hierarchy(saved_path)


def test_version_1_file_opens():
    hierarchy = hq.load_hierarchy(FIXTURE)
    assert (hierarchy.optimality, [len(level.exits) for level in hierarchy.levels]) == ("estimated", [8, 4, 0])
    assert hierarchy.value({"taxi": 12, "passenger": 0, "destination": 4}) == 7
    assert hierarchy.mdp.hints == hq.domains.taxi().hints


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["show", "--discount", "0.9"],
        ["explain", "position=14", "east"],
        ["export", "-o", "dag.svg"],
        ["explore", "-o", "page.html"],
        ["learn", "--trials", "1", "--episodes", "2", "-o", "curves"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_commands_accept_a_saved_hierarchy(arguments, saved_path, monkeypatch):
    monkeypatch.chdir(saved_path.parent)
    assert main([arguments[0], saved_path.name, *arguments[1:]]) == 0
