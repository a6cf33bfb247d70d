"""The JSON model file."""

import json

import pytest

import hexq_graph as hq

VERSION_1 = """{
  "format": "hexq-model", "version": 1, "name": "Hall", "discount": 0.5, "slip": 0.0,
  "step_reward": -1, "goal_reward": 8, "rewards": [[0, 1, -3]], "map": ["S.G"]
}"""
HEADER = {"format": "hexq-model", "version": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_is_read(encoding, tmp_path):
    (tmp_path / "hall.json").write_text(VERSION_1, encoding=encoding, newline="\r\n")
    mdp = hq.read(tmp_path / "hall.json")
    assert (mdp.name, hq.decompose(mdp).value(hq.locate_cell(mdp, 0, 0))) == ("Hall", -3 + 0.5 * 8)


def test_options_override_the_file():
    mdp = hq.read(VERSION_1, discount=1, slip=0.1)
    assert (mdp.discount, mdp.grid_map.slip) == (1, 0.1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 2}, "version 2"),
        ({}, '"map" or "domain"'),
        ({"map": ["..", "G"]}, "row 1 is 'G'"),
        ({"map": [".?"]}, "sign in row 0"),
        ({"map": [".G"], "rewards": [[5, 0, 1]]}, "outside the map"),
        ({"map": [".G"], "slip": "high"}, '"slip" must be a number'),
        ({"map": [".G"], "discont": 0.9}, "unknown key 'discont'"),
        ({"domain": "taxis"}, "unknown domain 'taxis'"),
        ({"domain": "hanoi", "arguments": {"discs": 3}}, "discs"),
        ({"domain": "taxi", "arguments": {"walls": [1, 2]}}, "list of pairs"),
    ],
)
def test_invalid_file_names_its_cause(fields, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.read(json.dumps(HEADER | fields, indent=1))
