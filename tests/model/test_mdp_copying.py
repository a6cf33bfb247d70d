"""An MDP can be pickled and copied although its step function is a closure."""

import copy
import pickle

import numpy as np
import pytest

import hexq_graph as hq


@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_pickling_preserves_outcomes(name):
    mdp = hq.domains.BUILT_IN[name]()
    state = next(iter(mdp.starts))
    expected = [mdp.outcomes(state, action) for action in mdp.actions]
    restored = pickle.loads(pickle.dumps(mdp))
    assert [restored.step(state, action) for action in mdp.actions] == expected
    assert (restored.hints, restored.notes, restored.starts.count) == (mdp.hints, mdp.notes, mdp.starts.count)


def test_pickling_preserves_values():
    mdp = hq.domains.taxi()
    restored = pickle.loads(pickle.dumps(mdp))
    np.testing.assert_array_equal(hq.decompose(restored).values(), hq.decompose(mdp).values())


def test_copying_preserves_step_function():
    mdp = hq.domains.rooms()
    duplicate = copy.deepcopy(mdp)
    duplicate.notes.append("Changed.")
    assert duplicate.step is copy.copy(mdp).step is mdp.step
    assert "Changed." not in mdp.notes
