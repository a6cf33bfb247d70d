"""Flat baseline solvers. Each takes an `ArrayModel` and returns the value of every state."""

import itertools
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.speed.problems import ArrayModel

TOLERANCE = 1e-8  # The change per sweep at which iteration stops. It gives agreement to 1e-6.


def _compute_distances(model):
    """Return the distances to the terminal state, and the offset that makes terminal costs non-negative."""
    size, terminal_index, max_reward = len(model.R), len(model.R) - 1, model.R.max()
    parts = []
    for action, matrix in enumerate(model.P):
        source = np.arange(size, dtype=np.int32)
        if matrix.nnz > size:
            source = np.repeat(source, np.diff(matrix.indptr))
        non_loops = np.flatnonzero(matrix.indices != source)
        source, target = source[non_loops], matrix.indices[non_loops]
        parts.append((max_reward * (target == terminal_index) - model.R[source, action], target, source))
    cost, target, source = map(np.concatenate, zip(*parts))
    # One entry per row keeps parallel edges separate. The COO constructor would sum them.
    edges = sparse.csr_array((cost, target, np.arange(len(cost) + 1, dtype=np.int32)), (len(cost), size)).tocsc()
    graph = sparse.csr_array((edges.data, source[edges.indices], edges.indptr), (size, size))
    return csgraph.dijkstra(graph, indices=terminal_index), max_reward


def solve_dijkstra(model):
    distance, max_reward = _compute_distances(model)
    return max_reward - distance[:-1]


def solve_value_iteration(model):
    matrix, reward = sparse.vstack(model.P, format="csr"), model.R.T.ravel()
    value = np.zeros(len(model.R))
    while True:
        q = matrix @ value
        q += reward
        value, previous_value = q.reshape(len(model.P), -1).max(axis=0), value
        if np.abs(value - previous_value).max() < TOLERANCE:
            return value[:-1]


def _stack_rows_by_state(model):
    """Return a matrix with one row per state and action, sorted by state."""
    size, actions = model.R.shape
    return sparse.vstack(model.P, format="csr")[np.arange(size * actions).reshape(actions, size).T.ravel()]


def _build_discrete_dp(model, discount):
    from quantecon.markov import DiscreteDP

    state, action = np.indices(model.R.shape).reshape(2, -1)
    return DiscreteDP(model.R.ravel(), sparse.csr_matrix(_stack_rows_by_state(model)), discount, state, action)


def solve_quantecon(model):
    discount = 1 - 1e-12
    problem = _build_discrete_dp(model, discount)
    result = problem.solve("mpi", np.zeros(len(model.R)), epsilon=TOLERANCE / (1 - discount), max_iter=100_000)
    return result.v[:-1] - result.v[-1]  # its last step adds one constant to every value


def solve_quantecon_discounted(model, discount, method):
    return _build_discrete_dp(model, discount).solve(method, epsilon=1e-6, max_iter=100_000).v[:-1]


def solve_storm(model):
    import stormpy
    from stormpy import datastructures, models

    (size, actions), matrix, max_reward = model.R.shape, _stack_rows_by_state(model), model.R.max()
    builder = datastructures.SparseMatrixBuilder[float](size * actions, size, matrix.nnz, True, True, size)
    rows = np.repeat(np.arange(size * actions), np.diff(matrix.indptr))
    builder.add_next_values(
        rows.tolist(), matrix.indices.tolist(), matrix.data.tolist(), range(0, size * actions, actions)
    )
    cost = max_reward * matrix[:, [size - 1]].toarray().ravel() - model.R.ravel()
    cost[-actions:] = 0
    labels = models.StateLabeling(size)
    for label in ("init", "goal"):
        labels.add_label(label)
        labels.add_label_to_state(label, size - 1)
    rewards = {"": models.SparseRewardModel[float](optional_state_action_reward_vector=cost.tolist())}
    mdp = models.SparseMdp[float](models.SparseModelComponents[float](builder.build(), labels, rewards))
    settings = stormpy.Environment()
    settings.solver().min_max().precision = stormpy.Rational(TOLERANCE / 100)
    [goal] = stormpy.parse_properties('Rmin=? [F "goal"]')
    return max_reward - np.array(stormpy.model_checking(mdp, goal, environment=settings).get_value_vector())[:-1]


@cache
def _compile_sweep():
    import numba

    @numba.njit
    def run_sweeps(indptr, next_state, probability, reward, order, value):
        change = np.inf
        while change > TOLERANCE:
            change = 0.0
            for state in order:
                best = -np.inf
                for action in range(reward.shape[1]):
                    q, row = reward[state, action], state * reward.shape[1] + action
                    for entry in range(indptr[row], indptr[row + 1]):
                        q += probability[entry] * value[next_state[entry]]
                    best = max(best, q)
                change = max(change, abs(best - value[state]))
                value[state] = best

    return run_sweeps


def solve_gauss_seidel(model):
    """Compiled in-place sweeps from a low initial value, over the states sorted by distance to termination."""
    distance, max_reward = _compute_distances(model)
    distance[-1] = -1  # Sort the terminal state first.
    order, actions = np.argsort(distance, kind="stable"), len(model.P)
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order))
    matrix = sparse.vstack(model.P, format="csr")[(order[:, None] + len(order) * np.arange(actions)).ravel()]
    value = np.append(0, max_reward - 2 * distance[order[1:]])
    _compile_sweep()(matrix.indptr, rank[matrix.indices], matrix.data, model.R[order], np.arange(1, len(order)), value)
    return value[rank[:-1]]


def tabulate_step_function(variables, actions, step):
    """Call `step` on every state, as a plain dict, and collect the arrays."""
    names, states = list(variables), list(itertools.product(*variables.values()))
    index = {state: number for number, state in enumerate(states)}
    terminal_index = len(states)
    P, R = [], np.zeros((terminal_index + 1, len(actions)))
    for column, action in enumerate(actions):
        indptr, next_states, probabilities, rewards = [0], [], [], []
        for values in states:
            state = dict(zip(names, values))
            outcomes, expected = step(state, action), 0.0
            for changes, reward, probability, done in outcomes if isinstance(outcomes, list) else (outcomes,):
                next_states.append(terminal_index if done else index[tuple((state | changes).values())])
                probabilities.append(probability)
                expected += probability * reward
            indptr.append(len(next_states))
            rewards.append(expected)
        data, indices = np.array([*probabilities, 1.0]), np.int32([*next_states, terminal_index])
        P.append(sparse.csr_array((data, indices, np.int32([*indptr, indptr[-1] + 1])), shape=(len(R), len(R))))
        R[:terminal_index, column] = rewards
    return ArrayModel(P, R, {name: len(values) for name, values in variables.items()})
