"""Planning with options: SMDP value iteration over their multi-time models (Sutton, Precup and Singh, 1999)."""

from collections.abc import Sequence

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.linalg import splu

from hexq_graph.envs.observation_option import StateOption
from hexq_graph.learning.settings import check_options
from hexq_graph.model.mdp import MDP
from hexq_graph.solver.flat import build_flat_problem, solve_flat
from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import FloatArray, IntArray, SparseMatrix
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit

type _Model = tuple[IntArray, FloatArray, SparseMatrix]
"""Per row: its state, its expected discounted reward, and the discounted probability of each final state."""

_MAX_STATES, _MAX_SWEEPS = 100_000, 100_000


def count_planning_sweeps(
    mdp: MDP, options: Sequence[StateOption] = (), *, tolerance: float = 0.01, discount: float | None = None
) -> int:
    """Count the sweeps of synchronous value iteration until every value is within `tolerance` of the optimum.

    A sweep backs up each state once, over its primitive actions and the options that can be initiated in it. All
    values start at the lowest optimal value, or at 0 if that is lower: options speed up only the rise of values.

    Parameters
    ----------
    mdp : MDP
        The model, with at most 100,000 combinations of values.
    options : sequence
        Deterministic options, with the methods of those from `Hierarchy.get_options`.
    tolerance : float
        The largest accepted error of a value.
    discount : float, optional
        The discount factor. By default, the model's.

    Returns
    -------
    int
        The number of sweeps.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> mdp = hq.domains.four_rooms()
    >>> count_planning_sweeps(mdp), count_planning_sweeps(mdp, hq.decompose(mdp).get_options(level=1))
    (20, 8)
    """
    mdp = mdp.with_discount(discount)
    check_limit(mdp.space.size, _MAX_STATES, "states for planning with options", "use a smaller model")
    if not tolerance > 0:
        raise ModelError(f"tolerance must be above 0, not {tolerance!r}")
    optimum, (problem, actions) = solve_flat(mdp).values().ravel(), build_flat_problem(mdp)
    primitive = problem.state_index, problem.reward, mdp.discount * problem.transition_matrix[:, :-1]
    models = [primitive, *(_compute_option_model(mdp, problem, actions, option) for option in check_options(options))]
    states, rewards, matrices = zip(*models)
    state, reward, matrix = np.concatenate(states), np.concatenate(rewards), sparse.vstack(matrices, format="csr")

    is_finite = np.isfinite(optimum)
    values = np.where(is_finite, optimum[is_finite].min(initial=0), -np.inf)
    for sweep_count in range(_MAX_SWEEPS):
        if np.abs(values[is_finite] - optimum[is_finite]).max(initial=0) <= tolerance:
            return sweep_count
        backups, values = reward + matrix @ values, np.full(len(values), -np.inf)
        np.maximum.at(values, state, backups)
    raise ModelError(f"value iteration is not within tolerance={tolerance!r} after {_MAX_SWEEPS:,} sweeps")


def _compute_option_model(mdp: MDP, problem: SparseMDP, actions: IntArray, option: StateOption) -> _Model:
    """Solve the linear equations of the option's reward and final state, for the states that can initiate it."""
    space, row_by_pair = mdp.space, {pair: row for row, pair in enumerate(zip(problem.state_index, actions))}
    rows, can_initiate, continues = [], [], np.zeros(space.size, dtype=bool)
    for index in np.unique(problem.state_index).tolist():
        state = space.decode_state(np.unravel_index(index, space.shape))
        continues[index], is_initial = not option.is_terminal(state), option.can_initiate(state)
        if continues[index] or is_initial:
            action = option.select_action(state)
            if (row := row_by_pair.get((index, space.encode_action(action)))) is None:
                raise ModelError(f"{option!r} selects the unavailable action {action!r} in the state {state}")
            rows.append(row)
            can_initiate.append(is_initial)

    active, matrix = problem.state_index[rows], mdp.discount * problem.transition_matrix[rows][:, :-1]
    if not rows:
        return active, np.zeros(0), matrix
    final_states = np.setdiff1d(matrix.indices, np.flatnonzero(continues))
    internal = matrix[:, active] @ sparse.diags_array(continues[active].astype(float))
    try:
        factors = splu((sparse.eye_array(len(rows)) - internal).tocsc())
    except RuntimeError:
        raise ModelError(f"{option!r} may never terminate, which needs a discount below 1") from None
    solution = factors.solve(np.column_stack([problem.reward[rows], matrix[:, final_states].toarray()]))[can_initiate]
    final_matrix = sparse.csr_array(solution[:, 1:]) @ sparse.eye_array(space.size, format="csr")[final_states]
    return active[can_initiate], solution[:, 0], final_matrix
