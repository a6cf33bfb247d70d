import pytest

from hexq_cli.main import main

AMBIGUOUS_VALUES_SCRIPT = """
import hexq_graph as hq

def step(state, action):
    return hq.Outcome({}, -1 if state["at"] == 1 else -2 if state["at"] == "1" else -3)

mdp = hq.MDP({"at": [1, "1", (0, 1), "a, b"], "day": [0, 1]}, ["go on", "x=1"], step)
"""


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("taxi taxi=0 pickup", "(taxi=0, pickup) is an exit: with passenger=0 it changes passenger"),
        ("taxi --set slip=0.2 taxi=12 north", "moves to taxi=7 (probability 0.8)"),
        ("taxi taxi=4,passenger=taxi putdown", "(passenger=taxi, (taxi=4, putdown)) is an exit"),
        ("taxi taxi=4, passenger=taxi putdown --level 1", "(taxi=4, putdown) is an exit"),
        ("taxi --entry passenger=taxi", "passenger=taxi is an entry"),
        ("taxi --regions passenger=0 passenger=4", "are in one region"),
        ("rooms --value position=3,room=0", "= -3 + -5 = -8."),
        ("taxi --orders", "776  taxi, passenger, destination (default)"),
        ("rooms --set size=3 --versus slip=0.2", "8 new exits"),
        ("taxi --versus walls=0-1", "The values differ in"),
        ("taxi --versus order=taxi+passenger,destination", "taxi+passenger, destination (after)"),
    ],
)
def test_question_prints_explanation(capsys, command, expected):
    assert main(["explain", *command.split()]) == 0
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("taxi", "ask one question"),
        ("taxi taxi=0 pickup --orders", "ask one question"),
        ("taxi --versus rooms hanoi", "at most one MODEL"),
        ("taxi --versus slip", "neither a file nor a built-in model"),
        ("taxi taxi=0", "one of the actions: north"),
        ("taxi taxi=0 pikup", "choose from 'north'"),
        ("taxi taxy=0 pickup", "choose from 'taxi'"),
        ("taxi 0 pickup", "is not NAME=VALUE"),
        ("taxi taxi=0,taxi=1 pickup", "taxi is given twice"),
        ("taxi taxi=0 pickup --level 4", "choose from 1, 2, 3"),
    ],
)
def test_invalid_question_prints_error(capsys, command, expected):
    assert main(["explain", *command.split()]) == 1
    assert expected in capsys.readouterr().err


def test_versus_compares_two_files(capsys, tmp_path):
    (tmp_path / "a.maze").write_text("S..#...\n.......\n...#..G")
    (tmp_path / "b=1.maze").write_text("S......\n...#...\n...#..G")
    assert main(["explain", str(tmp_path / "a.maze"), "--versus", str(tmp_path / "b=1.maze")]) == 0
    output = capsys.readouterr().out
    assert "Cell (0, 3) is opened and cell (1, 3) is blocked" in output
    assert "(b=1.maze)" in output


@pytest.mark.parametrize(("value", "reward"), [("1", -1), ('"1"', -2), ("(0,1)", -3), ("(0, 1)", -3), ("a, b", -3)])
@pytest.mark.parametrize("action", ["go on", "x=1"])
def test_ambiguous_values_and_actions_are_parsed(capsys, tmp_path, value, reward, action):
    (tmp_path / "model.py").write_text(AMBIGUOUS_VALUES_SCRIPT)
    assert main(["explain", f"{tmp_path / 'model.py'}:mdp", f"at={value}", action]) == 0
    assert f"gives reward {reward}." in capsys.readouterr().out
