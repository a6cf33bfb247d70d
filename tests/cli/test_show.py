import json
import subprocess
import sys

import pytest

import hexq_graph as hq
from hexq_cli.main import main

SCRIPT = """
import hexq_graph as hq

def corridor(length=3, probability=1):
    step = lambda state, action: hq.Outcome({"x": (state["x"] + 1) % length}, -1, probability, state["x"] == length - 1)
    return hq.MDP({"x": range(length)}, ["go"], step)

mdp, number = corridor(), 3
"""


@pytest.fixture(autouse=True)
def write_scripts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(SCRIPT)
    (tmp_path / "broken.py").write_text("def (")


def test_show_prints_summary(capsys):
    assert main(["show", "rooms", "--set", "slip=0.2", "--gap"]) == 0
    text = capsys.readouterr().out
    for part in ("position, room", "(position=14, east)", "against 300", "hierarchical", "0.311147"):
        assert part in text


@pytest.mark.parametrize(
    ("arguments", "order", "storage"),
    [
        ("taxi", ["taxi", "passenger", "destination"], 776),
        (
            "taxi --set row_col=true --order row+col,passenger,destination",
            [["row", "col"], "passenger", "destination"],
            776,
        ),
        ("model.py:mdp", ["x"], 3),
        ("model.py:corridor --set length=5", ["x"], 5),
    ],
)
def test_show_json_reports_order_and_storage(arguments, order, storage, capsys):
    assert main(["show", *arguments.split(), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["order"], summary["storage"], len(summary["levels"])) == (order, storage, len(order))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("taxy", "choose from taxi"),
        ("taxi --order taxi", "leaves out 'passenger'"),
        ("taxi --set slipp=1", "slipp"),
        ("hanoi --set n=60", "2**53"),
        ("model.py", "model.py:mdp"),
        ("model.py:other", "it defines hq, corridor, mdp"),
        ("model.py:number", "not an MDP"),
        ("model.py:corridor --set probability=0.9", "state (x=0), action 'go': the probabilities sum to 0.9"),
        ("broken.py:mdp", "SyntaxError"),
        ("missing.py:mdp", "No such file"),
        ("gym:Nothing-v0", "Nothing"),
    ],
)
def test_invalid_input_prints_one_error_line(arguments, cause, capsys):
    assert main(["show", *arguments.split()]) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


@pytest.mark.parametrize(
    ("program", "forbidden_modules"),
    [
        ("import hexq_graph", {"scipy", "matplotlib", "gymnasium", "joblib", "pandas", "hexq_viz"}),
        ("from hexq_cli.main import main\ntry: main(['--help'])\nexcept SystemExit: pass", {"numpy", "networkx"}),
    ],
)
@pytest.mark.slow
def test_heavy_libraries_are_imported_lazily(program, forbidden_modules):
    output = subprocess.check_output([sys.executable, "-c", f"{program}\nimport sys; print(*sys.modules)"], text=True)
    assert not forbidden_modules & set(output.split())


def test_version_option_prints_package_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.split() == ["hexq", hq.__version__]


def test_learn_help_lists_library_learners_and_defaults(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    monkeypatch.setitem(hq.LEARNERS, "new-learner", hq.LEARNERS["sarsa"])
    with pytest.raises(SystemExit, match="0"):
        main(["learn", "--help"])
    output = capsys.readouterr().out
    assert ", ".join(hq.LEARNERS) in output
    assert f"learning rate; by default, {hq.Settings().rate}" in output
