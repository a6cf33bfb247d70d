"""Reproducibility, interruption and aggregation of trials."""

import csv
import io

import gymnasium
import joblib
import numpy as np
import pytest
from dask.distributed import Client

import hexq_graph as hq
from hexq_graph.domains import rooms

LEARNERS = ["hexq", "q-learning"]


def run_small_trials(**options):
    return hq.run_trials(rooms(size=3, slip=0.1), LEARNERS, **{"trials": 3, "episodes": 12, "jobs": 1, **options})


def get_steps_and_rewards(results):
    return [results.table(learner, measure).tolist() for learner in LEARNERS for measure in ("steps", "reward")]


def make_trials(**steps):
    scores = {name: np.array(table, dtype=float)[:, :, None] * [1, -1, 0, 0] for name, table in steps.items()}
    return hq.Trials("synthetic", scores)


@pytest.mark.slow
def test_results_are_independent_of_worker_count():
    assert (
        get_steps_and_rewards(run_small_trials(jobs=2))
        == get_steps_and_rewards(run_small_trials())
        != get_steps_and_rewards(run_small_trials(seed=1))
    )


@pytest.mark.slow
def test_results_are_identical_on_dask_cluster():
    cluster_options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with Client(**cluster_options) as client, joblib.parallel_config(backend="dask"):
        on_cluster = run_small_trials(jobs=-1)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 6
    assert get_steps_and_rewards(on_cluster) == get_steps_and_rewards(run_small_trials())


@pytest.mark.slow
def test_trial_matches_learn_with_same_seed():
    steps = run_small_trials(seed=5).table("hexq")[1]
    run = hq.learn(rooms(size=3, slip=0.1), int(steps.sum()), seed=6)
    assert [score.steps for score in run.episodes] == steps.tolist()


def test_learner_settings_override_shared_settings():
    def get_steps(learners, **settings):
        results = hq.run_trials(rooms(), learners, trials=1, episodes=20, jobs=1, **settings)
        return results.table("q-learning").tolist()

    assert (
        get_steps({"q-learning": {"rate": 1}, "sarsa": {}}, rate=0.1)
        == get_steps("q-learning", rate=1)
        != get_steps("q-learning")
    )


class InterruptingWrapper(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        if seed == 2:
            raise KeyboardInterrupt
        return super().reset(seed=seed)


@pytest.mark.slow
def test_keyboard_interrupt_keeps_completed_trials():
    env = InterruptingWrapper(hq.to_gymnasium(rooms(size=3, slip=0.1)))
    results = hq.run_trials(env, LEARNERS, trials=5, episodes=12, jobs=1)
    assert results.interrupted and get_steps_and_rewards(results) == get_steps_and_rewards(run_small_trials(trials=2))


def test_non_terminating_episode_is_truncated():
    non_terminating = hq.MDP({"x": [0]}, ["wait"], lambda state, action: hq.Outcome({}, -1))
    results = hq.run_trials(non_terminating, "q-learning", trials=1, episodes=2, episode_limit=30, jobs=1)
    assert results.table("q-learning").tolist() == [[30, 30]] and "100.0%" in str(results)


def test_bootstrap_interval_matches_normal_approximation():
    table = np.random.default_rng(0).normal(50, 10, (100, 40))
    mean, low, high = make_trials(a=table).curve("a")
    assert mean == pytest.approx(table.mean(axis=0))
    assert (high - low).mean() == pytest.approx(2 * 1.96, rel=0.05)


def test_moving_average_preserves_linear_trend_and_first_episodes():
    assert make_trials(a=[range(100)]).curve("a", window=11).mean[:90] == pytest.approx(range(90))
    assert make_trials(a=[[900] + [0] * 99]).curve("a", window=11).mean[:2].tolist() == [900, 0]


def test_break_even_follows_last_episode_with_more_total_steps():
    results = make_trials(a=[[1, 9, 1, 1, 1]], b=[[4, 4, 4, 4, 4]])
    assert (results.break_even("a", "b"), results.break_even("b", "a")) == (3, None)


def test_csv_has_means_and_intervals():
    rows = list(csv.DictReader(io.StringIO(make_trials(a=[[2, 4], [4, 4]], b=[[7, 8]]).csv())))
    columns = ("learner", "episode", "trials", "steps", "steps_low", "steps_high", "reward")
    assert [[row[column] for column in columns] for row in rows[::3]] == [
        ["a", "1", "2", "3", "2", "4", "-3"],
        ["b", "2", "1", "8", "", "", "-8"],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learners": ["dqn"]}, "unknown learner 'dqn'"),
        ({"learners": []}, "at least one learner"),
        ({"trials": 0}, "trials must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"rate": 0}, "rate must be above 0"),
        ({"order": ["room"]}, "leaves out"),
        ({"episodes": 10**9}, "the limit is"),
    ],
)
def test_invalid_argument_is_rejected(arguments, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.run_trials(rooms(), **{"jobs": 1, **arguments})
