"""The payload, the arguments of `explore`, and the command."""

import os
import subprocess
import sys

import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main
from support.oracle import generate_random_model


def decode_state(hierarchy, episodes, index):
    return hierarchy.mdp.space.decode_state(episodes["states"][index]["codes"])


def assert_rollouts_equal_runs(hierarchy, episodes, stride=1):
    for start in episodes["starts"][::stride]:
        state = decode_state(hierarchy, episodes, start["state"])
        if hierarchy.value(state) == -float("inf"):
            assert start["rollouts"] == [[]]
            continue
        assert len(set(map(tuple, start["rollouts"]))) == len(start["rollouts"])
        for seed, rollout in zip(start["seeds"], start["rollouts"], strict=True):
            recorded = [
                (
                    hierarchy.mdp.actions[step["action"]],
                    step["reward"],
                    decode_state(hierarchy, episodes, step["nextState"]),
                    step["done"],
                    [episodes["terms"][term]["subMdp"] for term in reversed(step["terms"])],
                )
                for step in (episodes["transitions"][index] for index in rollout)
            ]
            run = hierarchy.run(state, seed=seed)
            assert recorded == [(s.action, s.reward, s.next_state, s.done, [m.index for m in s.stack]) for s in run]


@pytest.mark.slow
def test_taxi_episodes_attain_flat_optimum(get_explorer, read_payload):
    page = get_explorer("taxi")
    episodes, optimal_values = read_payload(page)["episodes"], hq.solve_flat(page.hierarchy.mdp).values()
    assert len(episodes["starts"]) == 500
    for start in episodes["starts"]:
        (rollout,) = start["rollouts"]
        steps = [episodes["transitions"][index] for index in rollout]
        assert steps[-1]["done"]
        for step_index, step in enumerate(steps):
            remaining_reward = sum(later["reward"] for later in steps[step_index:])
            assert remaining_reward == optimal_values[tuple(episodes["states"][step["state"]]["codes"])]
            assert remaining_reward == sum(
                float(episodes["terms"][term]["value"].replace("−", "-")) for term in step["terms"]
            )


@pytest.mark.parametrize(("name", "stride"), [("slippery", 23), ("valves", 1), ("learned", 7), ("flat", 1)])
@pytest.mark.slow
def test_rollouts_equal_seeded_runs(get_explorer, read_payload, name, stride):
    page = get_explorer(name)
    episodes = read_payload(page)["episodes"]
    assert len(episodes["starts"]) == page.hierarchy.mdp.states.count
    assert_rollouts_equal_runs(page.hierarchy, episodes, stride)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_payload_matches_random_models(read_payload, seed):
    hierarchy = hq.decompose(generate_random_model(seed, stochastic=seed % 2).to_mdp())
    data = read_payload(viz.explore(hierarchy, detail=0.1))
    assert_rollouts_equal_runs(hierarchy, data["episodes"], 3)
    for level, level_data in zip(hierarchy.levels, data["levels"], strict=True):
        exits = [int(index) for index, pair in level_data["pairs"].items() if pair["kind"] != "move"]
        assert exits == [pair.index for pair in level.exits]


@pytest.mark.parametrize("name", ["taxi", "slippery"])
@pytest.mark.slow
def test_taxi_page_is_complete_and_under_two_megabytes(get_explorer, name):
    assert get_explorer(name).left_out == ()
    assert len(get_explorer(name).html.encode()) < 2_000_000


def test_requested_starts_come_first_despite_limits(read_payload):
    hierarchy = hq.decompose(hq.domains.rooms())
    requested_starts = [{"room": 2, "position": 7}, {"position": 3, "room": 0}]
    page = viz.explore(hierarchy, starts=requested_starts, detail=0.002)
    episodes = read_payload(page)["episodes"]
    assert [decode_state(hierarchy, episodes, start["state"]) for start in episodes["starts"][:2]] == requested_starts
    assert episodes["initialStart"] == 0
    assert f"Episodes start from only {len(episodes['starts'])} of the 75 states." in page.left_out


@pytest.mark.slow
def test_page_is_independent_of_hash_seed():
    code = (
        "import hashlib, hexq_graph as hq, hexq_viz as viz\n"
        "print(hashlib.sha256(viz.explore(hq.decompose(hq.domains.one_way_doors())).html.encode()).hexdigest())"
    )
    runs = [
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True)
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout != b""
    assert runs[0].stderr == b""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tab": "quiz"}, "tab.*'quiz'.*'explore'"),
        ({"detail": 0}, "detail must be a number above 0"),
        ({"detail": float("nan")}, "detail must be a number above 0"),
        ({"horizon": 0}, "horizon must be an integer >= 1"),
        ({"height": "tall"}, "height must be a number above 0"),
        ({"starts": {"pipe": "z", "tank": 0}}, "pipe.*'z'"),
        ({"starts": [{"pipe": "a"}]}, "no value for .?tank"),
    ],
)
def test_invalid_arguments_are_rejected(get_explorer, options, message):
    with pytest.raises(hq.ModelError, match=message):
        viz.explore(get_explorer("valves").hierarchy, **options)


def test_mdp_argument_is_rejected():
    with pytest.raises(hq.ModelError, match=r"hq\.decompose\(mdp\)"):
        viz.explore(hq.domains.rooms())


@pytest.mark.slow
def test_command_writes_same_page_as_explore(tmp_path, capsys, read_payload):
    path = tmp_path / "page.html"
    assert main(["explore", "one_way_doors", "-o", str(path), "--title", "Week 7", "--tab", "practice"]) == 0
    assert f"Wrote {path}" in capsys.readouterr().out
    expected = viz.explore(hq.decompose(hq.domains.one_way_doors()), title="Week 7", tab="practice")
    assert path.read_text(encoding="utf-8") == expected.html


def test_command_prints_omissions(tmp_path, capsys):
    assert main(["explore", "rooms", "-o", str(tmp_path / "page.html"), "--detail", "0.002"]) == 0
    assert "Level 1: position. Left out: " in capsys.readouterr().out


def test_command_rejects_non_html_path(tmp_path, capsys):
    path = tmp_path / "model.csv"
    path.write_text("mine")
    assert main(["explore", "rooms", "-o", str(path)]) == 1
    assert "must end in .html" in capsys.readouterr().err
    assert path.read_text() == "mine"
