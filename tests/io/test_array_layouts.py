from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import hexq_graph as hq

# S = A = 3. Action 0 advances one state, action 1 jumps to the terminal state 2, and action 2 returns to state 0.
P = np.eye(3)[[[1, 2, 2], [2, 2, 2], [0, 0, 2]]]
R = np.array([[-1, -7, -2], [-4, -3, -1], [0, 0, 0]], dtype=float)
EXPECTED_VALUES = [-4, -3, 0]


def solve_arrays(*arrays, **options):
    return hq.solve_flat(hq.from_arrays(*arrays, **options)).values().tolist()


def make_discrete_dp(form, beta=1):
    """Return an object with the attributes of a QuantEcon DiscreteDP in which action 1 is infeasible in state 1."""
    Q, rewards = P.swapaxes(0, 1), R.copy()
    rewards[1, 1] = -np.inf
    if form == "product":
        return SimpleNamespace(Q=Q, R=rewards, beta=beta, s_indices=None, a_indices=None)
    pairs = np.nonzero(np.isfinite(rewards))
    Q = sparse.csr_matrix(Q[pairs]) if form == "sparse pairs" else Q[pairs]
    return SimpleNamespace(Q=Q, R=rewards[pairs], beta=beta, s_indices=pairs[0], a_indices=pairs[1])


@pytest.mark.parametrize(("layout", "axes"), [("ASS", (0, 1, 2)), ("SAS", (1, 0, 2)), ("SSA", (1, 2, 0))])
def test_layout_sets_the_axis_order(layout, axes):
    assert solve_arrays(P.transpose(axes), R, layout=layout) == EXPECTED_VALUES
    assert solve_arrays(P.transpose(axes), (P * R.T[..., None]).transpose(axes), layout=layout) == EXPECTED_VALUES


def test_ambiguous_axis_order_is_rejected():
    with pytest.raises(hq.ModelError, match=r"ambiguous; pass layout='ASS'.*layout='SAS'"):
        hq.from_arrays(P.swapaxes(0, 1), R)
    with pytest.raises(hq.ModelError, match=r"ambiguous.*column_stack"):
        hq.from_arrays(P, list(R.T), layout="ASS")


def test_shape_error_names_the_matching_layout():
    with pytest.raises(hq.ModelError, match=r"layout='ASS'.*\(3, 2, 3\).*pass layout='SAS'"):
        hq.from_arrays(P[:2].swapaxes(0, 1), R[:, :2])


@pytest.mark.filterwarnings("ignore:.*matrix:PendingDeprecationWarning")
def test_reward_vectors_and_matrices():
    rewards = R[:, :2]
    for form in (list(rewards.T), rewards.T.tolist(), np.matrix(rewards), [np.matrix(row) for row in rewards.T]):
        assert solve_arrays([np.matrix(matrix) for matrix in P[:2]], form) == EXPECTED_VALUES


def test_minus_infinity_in_a_transition_reward_disables_the_action():
    rewards = np.where(P > 0, R.T[..., None], -np.inf)
    assert solve_arrays(P, rewards, layout="ASS") == EXPECTED_VALUES
    rewards[1, 1, 2] = -np.inf
    assert solve_arrays(P, rewards, layout="ASS") == [-5, -4, 0]


@pytest.mark.parametrize("form", ["product", "dense pairs", "sparse pairs"])
def test_discrete_dp(form):
    assert solve_arrays(make_discrete_dp(form), {"cell": 3}) == [-5, -4, 0]
    assert hq.from_arrays(make_discrete_dp(form, beta=0.95)).discount == 0.95
