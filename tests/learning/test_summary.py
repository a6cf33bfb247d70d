"""The summary of a learned hierarchy."""

from gymnasium.wrappers import TimeLimit

import hexq_graph as hq


def test_storage_is_compared_with_the_reachable_states():
    def step(state, action):
        cell = min(state["cell"] + 1, 3) if action == "forward" else state["cell"]
        return hq.Outcome({"cell": cell, "has_key": int(cell >= 2)}, -1, done=state["cell"] == 3)

    mdp = hq.MDP({"cell": range(4), "has_key": range(2)}, ["forward", "wait"], step, start={"cell": 0, "has_key": 0})
    summary = hq.learn(TimeLimit(hq.to_gymnasium(mdp), 50), steps=200).hierarchy.summary()
    assert (summary.flat_storage, summary.reachable_flat_storage) == (4 * 2 * 2, 4 * 2)
    assert "time limit of 50 steps" in str(summary)
