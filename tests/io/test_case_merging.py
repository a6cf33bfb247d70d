import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.io.case_merging import merge_cases
from hexq_graph.model.transition_table import TransitionTable


@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_merging_preserves_every_transition(name):
    expected = TransitionTable.from_mdp(TransitionTable.from_mdp(hq.domains.BUILT_IN[name]()).to_mdp(name))
    actual = TransitionTable.from_mdp(merge_cases(expected.to_mdp(name)))
    for column in ("state", "action", "next_state", "probability", "reward", "done"):
        np.testing.assert_allclose(getattr(actual, column), getattr(expected, column))
