"""Models that are estimated from logged steps."""

from functools import cache

import numpy as np
import polars
import pytest

import hexq_graph as hq

NAMES = ["taxi", "passenger", "destination"]


@cache
def record_taxi_log(slip, step_count):
    env = hq.to_gymnasium(hq.domains.taxi(slip=slip), max_episode_steps=200)
    rng, rows, episode = np.random.default_rng(0), [], 0
    state, _ = env.reset(seed=0)
    for action in rng.integers(6, size=step_count).tolist():
        next_state, reward, terminated, truncated, _ = env.step(action)
        rows.append((episode, *state.tolist(), action, *next_state.tolist(), reward, terminated, truncated))
        state, episode = (env.reset()[0], episode + 1) if terminated or truncated else (next_state, episode)
    headings = ["episode", *NAMES, "action", *(f"next_{name}" for name in NAMES), "reward", "terminated", "truncated"]
    return polars.DataFrame(rows, headings, orient="row")


def test_sampling_noise_creates_no_exits():
    hierarchy = hq.decompose(hq.from_transition_log(record_taxi_log(0.2, 60_000)))
    assert hierarchy.optimality == "estimated"
    assert (hierarchy.order, [len(level.exits) for level in hierarchy.levels]) == (NAMES, [8, 4, 0])
    assert hierarchy.values().mean() == pytest.approx(hq.decompose(hq.domains.taxi(slip=0.2)).values().mean(), abs=0.5)


@pytest.mark.parametrize(
    "transform",
    [
        lambda log: log,
        lambda log: log.drop("episode", "truncated"),
        lambda log: log.drop("episode", "truncated").sample(fraction=1, shuffle=True, seed=0),
        lambda log: log.drop([f"next_{name}" for name in NAMES]),
    ],
    ids=["episodes", "no episodes", "shuffled", "no next state"],
)
def test_read_detects_log_and_recovers_deterministic_values(transform, tmp_path):
    transform(record_taxi_log(0, 60_000)).write_csv(tmp_path / "log.csv")
    hierarchy = hq.decompose(hq.read(tmp_path / "log.csv"))
    assert hierarchy.optimality == "estimated"
    np.testing.assert_allclose(hierarchy.values(), hq.decompose(hq.domains.taxi()).values())


def test_outcomes_are_counted_and_unfinished_steps_are_omitted():
    rows = ["a,go,a,-1,no", "a,go,a,-1,no", "a,go,b,-3,no", "b,go,end,0,yes", "a,go,c,-1,no", "c,go,d,-1,no"]
    mdp = hq.from_transition_log("\n".join(["s,action,next_s,reward,done", *rows]))
    assert mdp.cases.samples.tolist() == [3, 1] and list(mdp.starts) == [{"s": "a"}]
    assert hq.decompose(mdp).value({"s": "a"}) == pytest.approx(-5)
    assert "omits 2 steps" in mdp.notes[1]


def test_table_that_is_pasted_twice_is_not_a_log():
    rows = [f"{index},go,{(index + 7) % 30},-1,{index == 0}" for index in range(30)]
    assert hq.read("\n".join(["s,action,next_s,reward,done", *rows, *rows])).cases.samples is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("s,a,s',r\n0,go,0,1\n0,go,0,2\n", {}, "contradict.*log=True"),
        ("s,a,s',r,p\n0,go,0,1,1\n", {"log": True}, "line 1: a log has one row per step"),
        ("s,a,s',r\n0,go,1,1\n", {"log": True}, "no value can be estimated"),
        ("s,time,a,s',r,p\n0,0,go,0,1,1\n", {}, "'next_time' is missing"),
    ],
)
def test_invalid_log_is_rejected(text, options, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.read(text, **options)


def build_walk_rows(has_next_column, episode_count=6):
    steps = [("hall", "east", "desk", "no"), ("desk", "east", "door", "no"), ("door", "leave", "hall", "yes")]
    rows = [["episode", "spot", "action", "next_spot", "done", "reward"]]
    rows += [[str(episode), *step, "-1"] for episode in range(episode_count) for step in steps]
    return [row if has_next_column else row[:3] + row[4:] for row in rows]


def read_log(rows):
    return hq.from_transition_log("\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    ("has_next_column", "row", "column", "typo"),
    [
        (False, 5, 1, "dsek"),
        (False, 1, 1, "<b>hall</b>"),
        (False, 5, 2, "est"),
        (True, 5, 1, "dsk"),
        (True, 5, 3, "dooor"),
    ],
)
def test_misspelled_name_is_reported_with_its_line(has_next_column, row, column, typo):
    rows = build_walk_rows(has_next_column)
    expected, rows[row][column] = rows[row][column], typo
    with pytest.raises(hq.ModelError, match=f"line {row + 1}, .*'{typo}' is probably a typo for '{expected}'"):
        read_log(rows)
    rows[row][column] = f"'{typo}'"
    mdp = read_log(rows)
    assert typo in (*mdp.variables["spot"], *mdp.actions)


def test_gap_in_a_trajectory_reveals_a_typo_in_a_step_that_occurs_once():
    rows = build_walk_rows(True, episode_count=8)
    rows[5][1], rows[5][-1] = "dsek", "-7"
    with pytest.raises(hq.ModelError, match=r"line 6, .*'dsek' is probably a typo for 'desk'"):
        read_log(rows)


def test_rare_similar_name_with_its_own_outcome_is_kept():
    rows = [*build_walk_rows(False), ["9", "desk", "eat", "yes", "5"]]
    assert hq.decompose(read_log(rows)).value({"spot": "hall"}) == 4
