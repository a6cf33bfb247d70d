"""Details on demand: every link leads to a panel, and long lists are complete."""

import json

import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.widget.detail_data import get_detail_data


def get_solution(mdp, order=None):
    return viz.edit_model(mdp, order=order)._session.solution


@pytest.mark.parametrize(
    ("build_mdp", "order"),
    [
        (lambda: hq.from_maze("S.>.#.\n..#G#."), None),
        (lambda: hq.from_maze("..#..\n....G", discount=0.9), ["room", "position"]),
        (lambda: hq.domains.taxi(1, 2, discount=0.9), None),
        (lambda: hq.domains.taxi(1, 2), [("passenger", "taxi"), "destination"]),
        (lambda: hq.domains.hanoi(2), None),
    ],
)
def test_link_has_a_panel(build_mdp, order):
    solution = get_solution(build_mdp(), order)
    targets = [{"cell": [0, 0]}, {"cell": [0, 2]}, *({"level": level.number} for level in solution.hierarchy.levels)]
    for target in targets:
        panel = json.loads(json.dumps(get_detail_data(solution, target), allow_nan=False))
        assert panel["title"] and (panel["paragraphs"] or panel["explanations"] or panel["sections"])
        for row in (row for section in panel["sections"] for row in section["rows"]):
            if row["target"] not in targets:
                targets.append(row["target"])
    for level in solution.hierarchy.levels:
        assert all({"level": level.number, "pair": pair.index} in targets for pair in level.exits)
        assert all({"level": level.number, "state": index} in targets for index in range(len(level.states)))


def test_pages_list_every_state_once():
    solution, target, indices = get_solution(hq.domains.taxi(11)), {"level": 1, "region": 0}, []
    while target:
        rows = get_detail_data(solution, target)["sections"][-1]["rows"]
        indices += [row["target"]["state"] for row in rows if "state" in row["target"]]
        target = rows[-1]["target"] if "offsets" in rows[-1]["target"] else None
    assert indices == list(range(121))


def test_policy_on_the_grid_has_the_distances_to_the_goal():
    policy = get_detail_data(get_solution(hq.from_maze("#####\n#..G#\n#####")), {"level": 2, "subMdp": 0})["policy"]
    assert policy["cells"] == [[1, 1, 2, 0, "−2"], [1, 2, 2, 1, "−1"]]
