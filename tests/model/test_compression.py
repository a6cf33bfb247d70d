"""Arrays with planted structure must compress, and expand to the same arrays."""

import numpy as np
import pytest
from scipy import sparse

import hexq_graph as hq
from hexq_graph.solver.flat import build_flat_problem


def generate_arrays(rng, exception_rate):
    """Return P, R and the variables. Each action reads one variable, except in a few rows."""
    shape = rng.integers(1, 6, size=rng.integers(1, 5)).tolist()
    size = int(np.prod(shape))
    P, R = np.zeros((3, size + 1, size + 1)), np.zeros((size + 1, 3))
    axis = rng.integers(len(shape))
    for action in range(3):
        # A successor value of -1 terminates.
        successors = [rng.integers(-1, shape[axis], size=rng.integers(4)) for _ in range(shape[axis])]
        for state, codes in enumerate(np.ndindex(*shape)):
            R[state, action] = -1 - codes[axis]
            stride = int(np.prod(shape[axis + 1 :]))
            targets = [size if code < 0 else state + (code - codes[axis]) * stride for code in successors[codes[axis]]]
            if rng.random() < exception_rate:
                targets = rng.integers(size + 1, size=rng.integers(4))
            if rng.random() < exception_rate:
                R[state, action] = rng.choice([-7, -np.inf])
            np.add.at(P[action, state], targets, 1 / max(len(targets), 1))
    P[:, size, size] = 1
    return P, R, {f"x{index}": length for index, length in enumerate(shape)}


def store_irregularly(matrix, rng):
    """Return an equal CSR matrix with stored zeros, duplicate entries and unsorted indices."""
    rows, columns = np.nonzero((matrix > 0) | (rng.random(matrix.shape) < 0.05))
    order = np.lexsort((rng.random(2 * len(rows)), np.tile(rows, 2)))
    offsets = np.append(0, np.cumsum(2 * np.bincount(rows, minlength=len(matrix))))
    parts = np.tile(matrix[rows, columns] / 2, 2)[order], np.tile(columns, 2)[order], offsets
    return sparse.csr_array(parts, shape=matrix.shape)


def assert_model_equals_arrays(mdp, P, R):
    problem, action = build_flat_problem(mdp)
    actual, is_available = np.zeros_like(P[:, :-1]), -np.inf < R[:-1].T
    actual[action, problem.state_index] = problem.transition_matrix.toarray()
    np.testing.assert_allclose(actual, P[:, :-1] * is_available[:, :, None])
    np.testing.assert_allclose(problem.reward, R[problem.state_index, action])
    assert len(action) == actual.any(axis=2).sum()  # no state is covered twice


@pytest.mark.parametrize("seed", range(60))
def test_cases_expand_to_the_arrays(seed):
    rng = np.random.default_rng(seed)
    P, R, variables = generate_arrays(rng, exception_rate=rng.choice([0.01, 0.1, 1]))
    matrices = [store_irregularly(matrix, rng) if seed % 2 else sparse.csr_array(matrix) for matrix in P]
    assert_model_equals_arrays(hq.from_arrays(matrices, R, variables), P, R)


@pytest.mark.parametrize("seed", range(10))
def test_threads_give_the_same_cases(seed, monkeypatch):
    monkeypatch.setattr("hexq_graph.model.compression._MIN_THREADED_ENTRY_COUNT", 0)
    P, R, variables = generate_arrays(np.random.default_rng(seed), exception_rate=0.05)
    assert_model_equals_arrays(hq.from_arrays(P, R, variables, layout="ASS"), P, R)


@pytest.mark.parametrize("axis", range(3))
def test_unread_variables_become_wildcards_in_any_position(axis):
    walk = sparse.csr_array([[0.5, 0.5, 0], [0.25, 0.25, 0.5], [0, 1, 0]])
    factors = [sparse.eye_array(4), sparse.eye_array(5)]
    factors.insert(axis, walk)
    P = sparse.kron(sparse.kron(factors[0], factors[1], "csr"), factors[2], "csr")
    mdp = hq.from_arrays([P], np.full(60, -1), {name: each.shape[0] for name, each in zip("abc", factors)})
    assert len(mdp.cases) == 3


def test_equal_index_offsets_that_carry_into_another_variable_are_not_merged():
    counter = sparse.eye_array(13, k=1).tolil()
    counter[12, 12] = 1
    mdp = hq.from_arrays([counter], [-1] * 12 + [0], {"tens": 3, "ones": 4})
    assert mdp.outcomes({"tens": 1, "ones": 3}, 0)[0].changes == {"tens": 2, "ones": 0}


def test_stored_zero_does_not_keep_a_state_from_being_absorbing():
    P = sparse.csr_array(([1.0, 0.0, 1.0], [1, 0, 1], [0, 1, 3]), shape=(2, 2))
    assert hq.decompose(hq.from_arrays([P], [-1, 0], {"cell": 1})).values().tolist() == [-1]
