"""PRISM, DRN and explicit files, checked against Storm's values on the examples that stormpy installs."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import stormpy
from stormpy.examples import files

import hexq_graph as hq
from hexq_graph.io.storm import loading

EXAMPLES = Path(files.testfile_dir)
CORRIDOR = """\
mdp
const int N;
module robot
  x : [0..N];
  lit : bool;
  [right] x < N -> 0.5 : (x'=x+1) + 0.5 : true;
  [switch] true -> (lit'=!lit);
endmodule
label "end" = x = N;
rewards "energy" [right] true : 3; [switch] true : 1; endrewards
"""


@pytest.fixture
def read_program(tmp_path):
    def read(text, **options):
        (tmp_path / "model.txt").write_text(text, encoding="utf-8-sig")
        return hq.read(tmp_path / "model.txt", **options)

    return read


def compute_storm_values(model, query, program=None):
    environment = stormpy.Environment()
    environment.solver().min_max().precision = stormpy.Rational(1e-10)
    formula = stormpy.parse_property(query, program)
    result = stormpy.model_checking(model, formula, environment=environment, force_fully_observable=True)
    return np.array(result.get_value_vector())


@pytest.mark.parametrize(
    ("file_name", "options", "query"),
    [
        ("mdp/coin2-2.nm", {"goal": "finished"}, 'Rmin=? [F "finished"]'),
        ("mdp/coin2-2.nm", {"goal": "finished", "maximize": True}, 'Rmax=? [F "finished"]'),
        (
            "mdp/coin2-2.nm",
            {"goal": '"finished" & !"agree"', "reward": "probability"},
            'Pmax=? [F "finished"&!"agree"]',
        ),
        ("mdp/two_dice.nm", {"goal": "done"}, 'Rmin=? [F "done"]'),
        ("mdp/leader3.nm", {}, 'Tmin=? [F "elected"]'),
        ("mdp/maze_2.nm", {}, 'Rmin=? [F "goal"]'),
        ("pomdp/maze_2.prism", {"goal": "goal"}, 'Rmin=? [F "goal"]'),
        ("dtmc/die.pm", {"goal": "one"}, 'R=? [F "one"]'),
        ("dtmc/die.pm", {"goal": "six", "reward": "probability"}, 'P=? [F "six"]'),
    ],
)
def test_values_of_prism_program_equal_storm_values_in_every_state(file_name, options, query):
    program = stormpy.parse_prism_program(EXAMPLES / file_name, prism_compatibility=True, simplify=False)
    builder_options = stormpy.BuilderOptions()
    builder_options.set_build_all_reward_models(True)
    builder_options.set_build_all_labels(True)
    builder_options.set_build_state_valuations(True)
    builder_options.set_build_choice_labels(True)
    model = stormpy.build_model(program, options=builder_options)
    expected = compute_storm_values(model, query, program)
    mdp = hq.read(EXAMPLES / file_name, **options)
    valuations, solution = model.state_valuations, hq.solve_flat(mdp)
    columns = {
        each.name: valuations.get_values_states(each) for each in program.variables if each.name in mdp.variables
    }
    actual = np.array([solution.value(dict(zip(columns, values))) for values in zip(*columns.values())])
    if query.startswith("P"):  # the reward is for a step into the goal, so a goal state itself has the value 0
        expected[
            list(
                stormpy.model_checking(
                    model, stormpy.parse_property(query[query.index("F") + 1 : -1])
                ).get_truth_values_vector()
            )
        ] = 0
    sign = 1 if query.startswith(("P", "Rmax")) else -1
    assert mdp.states.count == model.nr_states
    np.testing.assert_allclose(actual, sign * expected, rtol=1e-5, atol=1e-7)
    start = next(iter(mdp.starts))
    assert hq.decompose(mdp).value(start) <= solution.value(start) + 1e-7


def test_program_keeps_its_variables_and_actions(read_program):
    mdp = read_program(CORRIDOR, constants="N=4")
    assert mdp.variables == {"x": (0, 1, 2, 3, 4), "lit": (False, True)} and mdp.actions == ("right", "switch")
    assert hq.decompose(mdp).value({"x": 0, "lit": False}) == pytest.approx(-24)
    assert len(mdp.cases) < 20
    steps = read_program(CORRIDOR, constants={"N": 4}, goal="x=2", reward="steps")
    assert hq.decompose(steps).value({"x": 0, "lit": False}) == pytest.approx(-4)


def test_program_without_goal_is_a_continuing_task(read_program):
    mdp = read_program(CORRIDOR.replace('label "end" = x = N;', ""), constants="N=2", discount=0.5)
    assert hq.decompose(mdp).value({"x": 0, "lit": False}) == pytest.approx(-2)


def test_drn_and_explicit_files_equal_storm_values(tmp_path):
    for name in ("tra/two_dice.tra", "lab/two_dice.lab"):
        shutil.copy(EXAMPLES / name, tmp_path)
    shutil.copy(EXAMPLES / "rew/two_dice.flip.trans.rew", tmp_path / "two_dice.trew")
    shutil.copy(EXAMPLES / "rew/two_dice.flip.state.rew", tmp_path / "two_dice.srew")
    path = tmp_path / "two_dice.tra"
    model = stormpy.build_model_from_explicit(
        path,
        path.with_suffix(".lab"),
        state_rewards=path.with_suffix(".srew"),
        transition_rewards=path.with_suffix(".trew"),
    )
    expected = -compute_storm_values(model, 'Rmin=? [F "done"]')
    np.testing.assert_allclose(hq.decompose(hq.read(path, goal="done")).values(), expected, rtol=1e-5)

    model = stormpy.build_model(stormpy.parse_prism_program(EXAMPLES / "mdp/coin2-2.nm"))
    stormpy.io.export_to_drn(model, tmp_path / "coin.drn")
    expected = -compute_storm_values(model, 'Rmin=? [F "finished"]')
    np.testing.assert_allclose(
        hq.decompose(hq.read(tmp_path / "coin.drn", goal="finished")).values(), expected, rtol=1e-5
    )


def test_pomdp_is_reported_as_underlying_mdp():
    assert "underlying MDP" in hq.read(EXAMPLES / "pomdp/maze.drn").notes[-1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CORRIDOR, {"constants": None}, "undefined constants.*'N=...'"),
        (CORRIDOR.replace("x+1)", "x+1"), {}, r"model.txt: line 6, column \d+"),
        (CORRIDOR.replace("x+1", "x+3"), {}, "out of its declared range"),
        (CORRIDOR.replace("0.5 : true", "0.4 : true"), {}, "sum to 0.9"),
        (CORRIDOR.replace("mdp", "ctmc"), {}, "type CTMC"),
        (CORRIDOR, {"goal": "edn"}, "unknown goal label 'edn'.*'end'"),
        (CORRIDOR, {"goal": "x=9"}, "holds in no reachable state"),
        (CORRIDOR, {"reward": "time"}, "unknown reward 'time'; choose from 'energy'"),
        (CORRIDOR + 'label "dark" = !lit;', {}, "give the option goal.*'dark', 'end'"),
        (CORRIDOR + 'rewards "time" true : 1; endrewards', {}, "give the option reward.*'energy', 'time'"),
    ],
)
def test_invalid_program_is_rejected_by_cause(read_program, capfd, text, options, message):
    with pytest.raises(hq.ModelError, match=message):
        read_program(text, **{"constants": "N=4"} | options)
    assert capfd.readouterr() == ("", "")


def test_exploration_stops_at_state_limit(read_program, monkeypatch):
    monkeypatch.setattr(loading, "MAX_STATES", 100)
    with pytest.raises(hq.LimitError, match="more than 100 reachable states"):
        read_program(CORRIDOR, constants="N=1000000000")


def test_missing_library_gives_install_command(read_program, monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", None)
    with pytest.raises(hq.ModelError, match=r'pip install "hexq-graph\[storm\]"'):
        read_program(CORRIDOR)
