"""The pictures of learning, and `hexq learn`."""

import csv
import html

import gymnasium
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main

pytestmark = pytest.mark.slow

LEARN_ARGUMENTS = ["learn", "rooms", "--set", "size=3", "--trials", "2", "--episodes", "10", "--jobs", "1"]


@pytest.fixture(scope="module")
def run():
    return hq.learn(hq.domains.taxi(), steps=1200)


def test_last_growth_stage_is_the_complete_hierarchy(run):
    svg = html.unescape(viz.draw(run).svg())
    assert svg.count("After ") == 6 and svg.count('id="stage-5-sub-') == 9


def test_discovery_curves_end_at_the_exit_counts(run):
    lines = viz.draw(run, "exits").figure.axes[0].get_lines()
    assert [(line.get_ydata()[0], line.get_ydata()[-1]) for line in lines] == [(0, 8), (0, 4)]


@pytest.mark.parametrize("steps", [1, 300])
def test_learned_hierarchy_renders_in_all_views(steps):
    run = hq.learn(hq.domains.taxi(slip=0.2), steps=steps)
    h, level = run.hierarchy, run.hierarchy.levels[0]
    views = [(run, "growth"), (run, "exits"), (h, "dag"), (h, "ranking"), (h, "storage"), (h.mdp, "world")]
    views += [(level, view) for view in ("graph", "regions", "exits", "sub-mdps", "sharing")]
    for subject, view in [*views, (h.levels[1], "abstract"), (h.explain(level.pairs[0]), None)]:
        assert viz.draw(subject, view).svg().startswith("<svg")


def test_learning_curves_plot_trial_means():
    results = hq.run_trials(hq.domains.hanoi(2), trials=2, episodes=9, jobs=1)
    axes = viz.draw(results, cumulative=True, measure="reward", theme="thesis").figure.axes[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["hexq", "q-learning"]
    assert axes.get_lines()[1].get_ydata()[-1] == results.table("q-learning", "reward").sum() / 2
    assert len({line.get_linestyle() for line in axes.get_lines()}) == 2


def test_learn_command_writes_pictures_and_csv(tmp_path, capsys):
    assert main([*LEARN_ARGUMENTS, "--against", "Q-learning, sarsa", "--epsilon", "0.1", "-o", str(tmp_path)]) == 0
    assert "sarsa" in capsys.readouterr().out
    pictures = {path.stem for path in tmp_path.glob("*.svg")}
    assert pictures == {"steps", "reward", "seconds", "cumulative", "growth", "exits", "dag"}
    rows = list(csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines()))
    assert len(rows) == 30 and [row["learner"] for row in rows[::10]] == ["hexq", "q-learning", "sarsa"]


def test_learn_command_keeps_finished_trials_on_interrupt(tmp_path, monkeypatch):
    def reset(self, *, seed=None, original=gymnasium.Env.reset):
        if seed == 1:
            raise KeyboardInterrupt
        original(self, seed=seed)

    monkeypatch.setattr(gymnasium.Env, "reset", reset)
    assert main([*LEARN_ARGUMENTS, "-o", str(tmp_path)]) == 130
    assert {row["trials"] for row in csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines())} == {"1"}


@pytest.mark.parametrize(
    ("extra_arguments", "message"),
    [(["--against", "maxq"], "cannot learn"), (["--decay", "7"], "decay must be"), (["--theme", "x"], "unknown theme")],
)
def test_learn_command_validates_arguments_before_writing(extra_arguments, message, tmp_path, capsys):
    assert main([*LEARN_ARGUMENTS, *extra_arguments, "-o", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_learn_command_does_not_overwrite_untracked_files(tmp_path, capsys):
    (tmp_path / "episodes.csv").write_text("user data")
    assert main([*LEARN_ARGUMENTS, "-o", str(tmp_path)]) == 1
    assert "episodes.csv" in capsys.readouterr().err and (tmp_path / "episodes.csv").read_text() == "user data"
