import numpy as np
import pytest
from scipy import sparse

import hexq_graph as hq
from support.oracle import Model, generate_random_model


def build_arrays(model):
    """P and R of shape (A, S, S), with one absorbing state at the end."""
    index = {state: i for i, state in enumerate(model.states)}
    P = np.zeros((len(model.actions), len(index) + 1, len(index) + 1))
    weighted_rewards = np.zeros_like(P)
    for (state, action), outcomes in model.table.items():
        for probability, next_state, reward in outcomes:
            entry = model.actions.index(action), index[state], index.get(next_state, -1)
            P[entry] += probability
            weighted_rewards[entry] += probability * reward
    P[:, -1, -1] = 1
    return P, np.divide(weighted_rewards, P, out=weighted_rewards, where=P > 0)


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 120))])
def test_compression_preserves_outcomes(seed):
    model = generate_random_model(seed, stochastic=seed % 2)
    model = Model(model.variables, model.actions, model.step)
    P, R = build_arrays(model)
    mdp = hq.from_arrays(P, R if seed % 3 else (P * R).sum(axis=2).T, model.variables, model.actions)
    self_loop_probability = np.einsum("ass->as", P * (R == 0))
    absorbing = P.any(axis=(0, 2)) & np.isclose(self_loop_probability, P.sum(axis=2)).all(axis=0)
    rebuilt, reward = build_arrays(Model(model.variables, model.actions, mdp.step))
    expected = (P * R).sum(axis=2)
    P[:, :, -1] = P[:, :, absorbing].sum(axis=2)
    P[:, :, :-1][:, :, absorbing[:-1]] = 0
    assert rebuilt == pytest.approx(P)
    assert (rebuilt * reward).sum(axis=2) == pytest.approx(expected)


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("form", ["dense", "sparse", "by state", "sparse rewards"])
@pytest.mark.slow
def test_taxi_values_are_independent_of_array_format(form, slip):
    taxi = hq.domains.taxi(slip=slip)
    P, R = build_arrays(Model(taxi.variables, list(taxi.actions), taxi.step))
    if form == "by state":
        R = (P * R).sum(axis=2).T
    if form == "sparse rewards":
        R = [sparse.coo_array(part) for part in R]
    P = P if form == "dense" else [sparse.csr_matrix(part) for part in P]
    hierarchy = hq.decompose(hq.from_arrays(P, R, taxi.variables, taxi.actions))
    assert (len(hierarchy.mdp.cases) < 500, hierarchy.storage) == (True, 776)
    assert hierarchy.values() == pytest.approx(hq.decompose(taxi).values())


def test_states_are_in_c_order():
    P = [sparse.eye_array(13, k=1).tolil()]
    P[0][12, 12] = 1
    hierarchy = hq.decompose(hq.from_arrays(P, [-1] * 12 + [0], {"tens": 3, "ones": 4}))
    assert hierarchy.values().ravel().tolist() == list(range(-12, 0))
    assert hierarchy.order == ["ones", "tens"]


def test_absorbing_state_may_have_unavailable_actions():
    P = [[[0, 1], [0, 1]], [[0, 1], [0, 0]]]
    mdp = hq.from_arrays(P, np.array([[-3, -np.inf], [0, 7]]), {"x": ["start", "goal"]})
    assert hq.decompose(mdp).values().tolist() == [-3, 0]
    assert mdp.outcomes({"x": "start"}, 1) == mdp.outcomes({"x": "goal"}, 1) == []


@pytest.mark.slow
def test_large_sparse_matrix_may_have_dense_row():
    size = 200_000
    P = sparse.eye_array(size + 1, k=1, format="csr")
    P = sparse.vstack([sparse.csr_array(np.full((1, size + 1), 1 / (size + 1))), P[1:-1], P[[-2]]])
    values = hq.solve_flat(hq.from_arrays([P], np.append(np.full(size, -1), 0), {"x": size})).values()
    assert values[:2] == pytest.approx([-(size + 1 + size * (size - 1) / 2) / size, 1 - size])


@pytest.mark.parametrize(
    ("P", "R", "cause"),
    [
        ([[1, 0], [0, 1]], [0, 0], r"\(A, S, S\)"),
        ([np.eye(2), np.eye(3)], [0, 0], "shapes"),
        ([np.eye(1)], [0], "make 2 states, but P has only 1"),
        ([np.eye(2)], [0, 0, 0], r"layout=.ASS., R must have the shape \(S, A\) = \(2, 1\).*its shape is \(3,\)"),
        ([np.eye(3)], [0, 0, -1], "row 2 of P must be an absorbing state"),
        ([[[0.5, 0.4], [0, 1]]], [-1, 0], r"\(x=0\), action 0: the probabilities sum to 0.9"),
        ([np.eye(2)], [0, np.nan], r"\(x=1\), action 0: the reward is nan"),
    ],
)
def test_invalid_arrays_are_rejected(P, R, cause):
    with pytest.raises(hq.ModelError, match=cause):
        hq.from_arrays(P, R, {"x": 2})
