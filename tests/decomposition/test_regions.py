"""Cuts and joins, on graphs small enough to draw by hand."""

import numpy as np
import pytest

import hexq_graph as hq


def build_level(edges, exits, starts=None):
    """Level 1 of a graph. An edge "ab" goes from a to b; "abc" from a to b or c. Exits flip a switch."""
    nodes = sorted({node for edge in edges for node in edge})

    def step(state, action):
        if action == "flip":
            return hq.Outcome({"switch": 1 - state["switch"]}, -1) if state["position"] in exits else []
        source, *targets = action
        return (
            [hq.Outcome({"position": target}, -1, 1 / len(targets)) for target in targets]
            if state["position"] == source
            else []
        )

    start = starts and {"position": list(starts)}
    mdp = hq.MDP({"position": nodes, "switch": [0, 1]}, [*edges, "flip"], step, start)
    return hq.decompose(mdp, ["position", "switch"]).levels[0]


def format_regions(level):
    return ["".join(region) for region in level.regions]


ONE_WAY_EDGES = ["ab", "ba", "bc", "cd", "dc"]


def test_component_with_no_other_exit_is_joined():
    level = build_level(ONE_WAY_EDGES, exits="d")
    assert (level.sccs, format_regions(level)) == ([["a", "b"], ["c", "d"]], ["abcd"])
    assert [step.kind for step in level.trace] == ["components", "cut", "join"]
    assert level.solution.regions.find_join_index(0, 3) == 2
    join = level.trace[-1]
    assert (join.rule, join.joined) == ("no other exit", (["a", "b"], ["c", "d"]))
    assert [pair.action for pair in join.pairs] == [pair.action for pair in level.trace[1].cut] == ["bc"]
    assert str(join) == "{a, b} has no exit but to {c, d}, so they are joined, which restores 1 pair."


def test_component_with_no_other_entry_is_joined():
    def step(state, action):
        if action == "leave":
            return hq.Outcome({}, -1, done=True) if state["position"] in "ad" else []
        return hq.Outcome({"position": action[1]}, -1) if state["position"] == action[0] else []

    level = hq.decompose(
        hq.MDP({"position": "abcd", "other": [0]}, [*ONE_WAY_EDGES, "leave"], step, {"position": "a"})
    ).levels[0]
    assert (format_regions(level), level.trace[-1].rule, level.entries) == (["abcd"], "no other entry", ["a"])


@pytest.mark.parametrize("starts", ["ac", "a"])  # from a, the exit at d still leads to d
def test_second_entry_prevents_a_join(starts):
    level = build_level(ONE_WAY_EDGES, exits="ad", starts=starts)
    assert format_regions(level) == ["ab", "cd"]
    assert [reason.kind for reason in level.pair({"position": "b"}, "bc").reasons] == ["leaves"]


def test_cutting_a_stochastic_pair_splits_its_component():
    level = build_level(["abc", "ba", "cc"], exits="bc", starts="a")
    assert format_regions(level) == ["a", "b", "c"]
    assert [step.kind for step in level.trace] == ["components", "cut", "components", "cut"]
    assert [step.groups for step in level.trace[::2]] == [[["a", "b"], ["c"]], [["a"], ["b"], ["c"]]]


def decompose_corridor(length, outcomes):
    def step(state, action):
        if state["position"] == length:
            return hq.Outcome({}, 0, done=True)
        return [
            hq.Outcome({"position": max(state["position"] + offset, 0)}, -1, probability)
            for offset, probability in outcomes
        ]

    return hq.decompose(hq.MDP({"position": range(length + 1), "other": [0, 1]}, ["go"], step))


def test_long_one_way_corridor_is_one_region():
    hierarchy = decompose_corridor(3000, [(1, 1)])
    assert (len(hierarchy.levels[0].sccs), len(hierarchy.levels[0].regions)) == (3001, 1)
    assert np.array_equal(hierarchy.values()[:, 0], np.arange(-3000, 1))


def test_long_random_walk_is_cut_in_few_passes():
    hierarchy = decompose_corridor(2000, [(1, 0.5), (-1, 0.5)])
    assert len(hierarchy.levels[0].sccs) == 2001
    assert sum(step.kind == "components" for step in hierarchy.levels[0].trace) <= 3
    position = np.arange(2001)
    assert hierarchy.values()[:, 0] == pytest.approx(position * (position + 1) - 2000 * 2001, rel=1e-9)


def test_subtask_call_count_is_linear_in_subgoal_count():
    def step(state, action):
        name, offset = action
        return hq.Outcome({name: min(max(state[name] + offset, 0), 59)}, -1, done=state["x"] == state["y"] == 59)

    mdp = hq.MDP({"x": range(60), "y": range(60)}, [("x", 1), ("x", -1), ("y", 1), ("y", -1)], step)
    hierarchy = hq.decompose(mdp)
    assert len(hierarchy.levels[0].solution.sub_mdps.subtask_calls) < 3 * 60
    assert np.array_equal(hierarchy.values(), np.add.outer(np.arange(60), np.arange(60)) - 119)


def test_level_states_are_indexed_without_listing_them():
    hierarchy = hq.decompose(hq.domains.taxi(row_col=True), [("row", "col"), "passenger", "destination"])
    assert (hierarchy.levels[0].find_state_index((2, 3)), hierarchy.levels[1].find_state_index((0, "taxi"))) == (13, 4)
    for invalid_state in (3, (2, 9), (1, 2, 3), "ab", (1, "taxi")):
        with pytest.raises(hq.ModelError, match="unknown state of level"):
            hierarchy.levels[isinstance(invalid_state, str)].find_state_index(invalid_state)
