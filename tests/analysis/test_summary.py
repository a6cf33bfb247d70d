"""The summary's start value, dead ends, reachable states, gap and notes."""

import io
import json
import random
import sys

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_cli.main import main
from hexq_graph.analysis import statistics

UNREACHABLE_GOAL_MAP = "######\n#S.#G#\n######\n"


def run_show(capsys, *arguments):
    assert main(["show", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def build_chain(transitions, start):
    """A one-action model. `transitions[x]` lists equally likely successors, and None ends the episode."""

    def step(state, action):
        targets = transitions[state["x"]]
        return [hq.Outcome({} if x is None else {"x": x}, -1, 1 / len(targets), x is None) for x in targets]

    return hq.MDP({"x": range(len(transitions))}, ["go"], step, start={"x": start})


def build_random_model(seed):
    rng = random.Random(seed)
    states = rng.sample([(x, y) for x in range(4) for y in range(3)], 9)
    table = {(state, action): rng.sample([*states, None], rng.choice([1, 1, 2])) for state in states for action in "ab"}

    def step(state, action):
        targets = table[(state["x"], state["y"]), action]
        return [hq.Outcome(dict(zip("xy", target or ())), -1, 1 / len(targets), target is None) for target in targets]

    starts = [dict(zip("xy", state)) for state in states[:2]]
    mdp = hq.MDP({"x": range(4), "y": range(3)}, "ab", step, starts, lambda state: (state["x"], state["y"]) in states)
    graph = nx.DiGraph([(state, target) for (state, _), targets in table.items() for target in targets if target])
    graph.add_edges_from(("root", state) for state in states[:2])
    return mdp, nx.descendants(graph, "root")


@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 25))])
def test_counts_agree_with_networkx_and_the_flat_solver(seed, monkeypatch):
    mdp, reachable = build_random_model(seed)
    flat = hq.solve_flat(mdp)
    dead_ends = {(state["x"], state["y"]) for state in mdp.states if flat.value(state) == -np.inf}
    summary = hq.decompose(mdp).summary()
    assert (summary.reachable_states, summary.reachable_flat_storage) == (len(reachable), 2 * len(reachable))
    assert (summary.dead_ends, summary.reachable_dead_ends) == (len(dead_ends), len(dead_ends & reachable))

    monkeypatch.setattr(statistics, "MAX_VALUE_OPERATIONS", 0)
    limited_summary = hq.decompose(mdp).summary()
    assert limited_summary.dead_ends in (None, len(dead_ends))
    assert limited_summary.start_value == pytest.approx(summary.start_value)


def test_unreachable_goal_is_reported_first(tmp_path, capsys):
    path = tmp_path / "sealed.maze"
    path.write_text(UNREACHABLE_GOAL_MAP)
    summary = run_show(capsys, path)
    assert (summary["start_value"], summary["dead_ends"], summary["discount"]) == (None, 2, 1)
    assert "wall" in summary["warning"]
    text = str(hq.decompose(hq.read(path)))
    assert text.startswith("Warning: no start state can finish")
    assert "global" not in text


@pytest.mark.parametrize(
    ("transitions", "cause"),
    [
        ([[1], [0]], "No transition ends the episode"),
        ([[0], [None]], "cannot be reached from any start state"),
        ([[1, None], [1]], "every policy may lead to a dead end"),
    ],
)
def test_warning_names_cause(transitions, cause):
    assert cause in hq.decompose(build_chain(transitions, [0])).summary().warning


def test_dead_start_state_makes_mean_infinite():
    summary = hq.decompose(build_chain([[1], [None], [2], [None]], [0, 1, 2])).summary()
    assert (summary.start_value, summary.finite_start_value, summary.dead_start_states) == (-np.inf, -1.5, 1)
    assert (summary.warning, summary.reachable_states) == (None, 3)
    assert "or 3 in a flat table of the 3 reachable states" in str(summary)


def test_start_value_is_mean_over_start_states(capsys):
    flat = hq.solve_flat(mdp := hq.domains.taxi())
    summary = run_show(capsys, "taxi")
    assert summary["start_value"] == pytest.approx(np.mean([flat.value(state) for state in mdp.starts]))
    assert (summary["reachable_states"], summary["gap"]) == (500, 0)


def test_gap_is_measured_by_default_only_below_size_limit(capsys, monkeypatch):
    arguments = "rooms", "--set", "slip=0.2"
    assert run_show(capsys, *arguments)["gap"] == pytest.approx(0.311147, abs=1e-6)
    monkeypatch.setattr(statistics, "MAX_GAP_TRANSITIONS", 10)
    assert run_show(capsys, *arguments)["gap"] is None
    assert run_show(capsys, *arguments, "--gap")["gap"] == pytest.approx(0.311147, abs=1e-6)


@pytest.mark.slow
def test_large_model_estimate_is_reproducible():
    first, second = (hq.decompose(hq.domains.hanoi(30)).summary() for _ in range(2))
    assert first == second
    assert (first.dead_ends, first.reachable_states, first.evaluated_start_states) == (0, 3**30, 200)
    assert first.start_value == pytest.approx(-2 / 3 * (2**30 - 1), rel=0.1)  # the mean distance to a perfect state
    assert "Start value: about" in str(first)


def test_notes_are_printed():
    mdp = hq.domains.rooms()
    mdp.notes.append("The goal is assumed.")
    assert "Note: The goal is assumed." in str(hq.decompose(mdp))


@pytest.mark.parametrize(
    ("settings", "expected_value"),
    [
        (["legend=c:floor", "goal=1,3"], -2),
        (["legend={c:floor}", "goal=1,4", "start=1,3"], -1),
        (["legend={'c': 'floor'}", "goal=1,2", "slip=0"], -1),
        (["legend=c:-5,::wall", "goal=1,4"], -7),
    ],
)
def test_set_option_passes_map_arguments(settings, expected_value, tmp_path, capsys):
    path = tmp_path / "corridor.txt"
    path.write_text("######\n#Sc..#\n######\n")
    assert run_show(capsys, path, *(f"--set={setting}" for setting in settings))["start_value"] == expected_value


def test_set_option_passes_slip(tmp_path, capsys):
    path = tmp_path / "corridor.txt"
    path.write_text("####\n#SG#\n####\n")
    assert run_show(capsys, path, "--set", "slip=0.2")["start_value"] == pytest.approx(-1 / 0.8)


def test_names_outside_the_encoding_of_stdout_are_escaped(tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    path.write_text("θé,action,next_θé,reward,done\n0,go,1,-1,false\n1,go,1,-1,true\n", "utf-8")
    buffer = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer, "cp1252"))
    assert main(["show", str(path)]) == 0
    assert "\\u03b8é" in buffer.getvalue().decode("cp1252")
