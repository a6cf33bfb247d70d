import csv
import enum
import random

import pytest

import hexq_graph as hq
from hexq_graph.io.table import writer as table_writer
from support.oracle import generate_random_model

SPECIAL_VALUES = [
    *(1, "1", 2.5, "2.5", "2,5", -3, "-3", "007", 10**30, None, "None", "(None)", "", " ", " a", "a", "A", "TRUE"),
    *("=1+1", "+x", "@x", "\t=x", "'=x", "it's", "'q'", '"q"', "a,b", "a;b", "two\nlines", "cr\r", "nul\0", "a\\b"),
    *(
        (0, "a"),
        "(0, 'a')",
        (),
        "# no",
        "```",
        "1-2",
        "é",
        "e\u0301",
        "a\xa0b",
        "表",
        "\u22121",
        "values of x",
        "x\x85y",
    ),
]


def serialize_mdp(mdp):
    """Return the probability of each distinct outcome, and the variables, actions, states and start states."""
    probabilities = {}
    for state in mdp.states:
        for action in mdp.actions:
            for changes, reward, probability, done in mdp.outcomes(state, action):
                key = repr((state, action, {**state, **changes}, reward, done))
                probabilities[key] = probabilities.get(key, 0) + probability
    return probabilities, (
        repr(mdp.variables),
        repr(mdp.actions),
        *({*map(repr, each)} for each in (mdp.states, mdp.starts)),
    )


def assert_round_trip(mdp, path):
    hq.write_table(mdp, path)
    (probabilities, metadata), (expected_probabilities, expected_metadata) = (
        serialize_mdp(hq.read(path)),
        serialize_mdp(mdp),
    )
    assert metadata == expected_metadata
    assert probabilities == pytest.approx(expected_probabilities)


def make_chain(values, name="x", actions=("go",)):
    def step(state, action):
        index = values.index(state[name])
        return hq.Outcome({name: values[min(index + 1, len(values) - 1)]}, -1.125, done=index == len(values) - 1)

    return hq.MDP({name: values}, actions, step)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow
def test_random_models_round_trip(seed, tmp_path):
    assert_round_trip(generate_random_model(seed, stochastic=seed % 2).to_mdp(), tmp_path / "model.csv")


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.slow
def test_special_values_round_trip_and_are_not_formulas(suffix, tmp_path):
    path = tmp_path / f"model.{suffix}"
    assert_round_trip(make_chain(SPECIAL_VALUES, "=name", SPECIAL_VALUES), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file, delimiter="," if suffix == "csv" else "\t") for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} == {"-3", "-1.125"}


@pytest.mark.parametrize(
    "name", ["reward", "action", "done", "start", "next_x", "Room", "a b", " a", "_a", "1", "notes", ""]
)
def test_reserved_variable_names_round_trip(name, tmp_path):
    assert_round_trip(make_chain([2, 1, 0], name), tmp_path / "model.csv")


def test_similar_variable_names_round_trip(tmp_path):
    names = ["x", "X", "next_x", "a b", "a_b"]
    mdp = hq.MDP(dict.fromkeys(names, (1, 0)), ["go"], lambda state, _: hq.Outcome({"X": 0}, -1, done=not state["X"]))
    assert_round_trip(mdp, tmp_path / "model.csv")


@pytest.mark.parametrize(
    "values", [[0.0, 1.0], [True, False], [False, True], [3, 1, 2], ["b", "a"], ["action", "reward"]]
)
def test_values_keep_their_order_and_type(values, tmp_path):
    assert_round_trip(make_chain(values, actions=values), tmp_path / "model.csv")


@pytest.mark.slow
def test_random_text_round_trips(tmp_path):
    rng = random.Random(0)
    texts = {"".join(rng.choices("aA1 .,;'\"\\()=-#\n\té\xa0\u2019", k=rng.randint(1, 4))) for _ in range(1500)}
    assert_round_trip(make_chain(sorted(texts)), tmp_path / "model.csv")


def test_dead_ends_absorbing_states_and_unused_values_round_trip(tmp_path):
    outcomes = {"hall": [hq.Outcome({"x": "trap"}, -1)], "trap": [hq.Outcome({}, 0)], "pit": []}
    mdp = hq.MDP(
        {"x": ["unused", "pit", "trap", "hall"]},
        ["never", "go"],
        lambda state, action: outcomes[state["x"]] if action == "go" else [],
        start=[{"x": "pit"}],
        exists=lambda state: state["x"] != "unused",
    )
    assert_round_trip(mdp, tmp_path / "model.csv")


def test_suspected_typo_round_trips(tmp_path):
    def step(state, action):
        return [] if (state["x"], action) in {("desk", "a"), ("desks", "b")} else hq.Outcome({}, -1, done=True)

    assert_round_trip(hq.MDP({"x": ["desk", "desks", "hall", "lift"]}, "ab", step), tmp_path / "model.csv")


def test_failed_write_preserves_existing_file_and_removes_temporary_file(tmp_path, monkeypatch):
    path = tmp_path / "model.csv"
    path.write_text("original")
    with pytest.raises(hq.LimitError):
        hq.write_table(hq.domains.hanoi(40), path)
    with pytest.raises(hq.ModelError, match="cannot store"):
        hq.write_table(make_chain(list(enum.Enum("Light", "off on"))), path)

    def raise_interrupt(numbers):
        raise KeyboardInterrupt

    monkeypatch.setattr(table_writer, "_format_numbers", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        hq.write_table(hq.domains.hanoi(2), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["original"]
