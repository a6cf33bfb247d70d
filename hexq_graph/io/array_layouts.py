"""Convert transition and reward arrays of any supported layout to one sparse matrix per action."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, csr_matrix, issparse

from hexq_graph.utils.arrays import FloatArray, SparseMatrix, offsets_to_segment_ids
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice

LAYOUTS = ("ASS", "SAS", "SSA")
"""The axis orders of pymdptoolbox, QuantEcon and MATLAB's MDP Toolbox. The last S is the next state."""


def unpack_discrete_dp(discrete_dp: Any) -> tuple[list[SparseMatrix], FloatArray]:
    """Return the per-action matrices and the (S, A) rewards of a QuantEcon `DiscreteDP` in either formulation."""
    if discrete_dp.s_indices is None:
        return convert_transitions(discrete_dp.Q, "SAS"), np.asarray(discrete_dp.R, dtype=np.float64)
    states, actions = np.asarray(discrete_dp.s_indices), np.asarray(discrete_dp.a_indices)
    pair_rows = csr_array(discrete_dp.Q, dtype=np.float64)
    pair_count, state_count = pair_rows.shape
    rewards = np.full((state_count, actions.max() + 1), -np.inf)
    rewards[states, actions] = discrete_dp.R
    matrices = []
    for action in range(rewards.shape[1]):
        pairs = np.flatnonzero(actions == action)
        selector = csr_array((np.ones(len(pairs)), (states[pairs], pairs)), shape=(state_count, pair_count))
        matrices.append(selector @ pair_rows)
    return convert_transitions(matrices, "ASS"), rewards


def convert_transitions(P: Any, layout: str | None) -> list[SparseMatrix]:
    """Return one (S, S) matrix per action. Without a `layout`, `P` must be unambiguously (A, S, S)."""
    if layout is not None:
        check_choice("layout", layout, LAYOUTS)
    P = list(P) if isinstance(P, Iterator) else P
    matrices = _split_by_action(P, "P", layout or "ASS")
    action_count = len(matrices)
    if layout is None and action_count == matrices[0].shape[0] and not any(map(issparse, P)):
        dense = np.array([matrix.toarray() for matrix in matrices])
        if not np.array_equal(dense, dense.swapaxes(0, 1), equal_nan=True):
            raise ModelError(
                f"P has the shape {dense.shape}, so its axis order is ambiguous; "
                "pass layout='ASS' for P[action, state, next_state] (pymdptoolbox) "
                "or layout='SAS' for P[state, action, next_state] (QuantEcon)"
            )
    return matrices


def convert_rewards(R: Any, transitions: list[SparseMatrix], layout: str) -> tuple[FloatArray, list[FloatArray] | None]:
    """Return the (S, A) rewards and, if `R` depends on the next state, the reward of each entry of `transitions`.

    The (S, A) reward is minus infinity where any outcome with a positive probability has that reward.
    """
    state_count, action_count = transitions[0].shape[0], len(transitions)
    full_shape = tuple(action_count if axis == "A" else state_count for axis in layout)
    expected = (
        f"with layout={layout!r}, R must have the shape (S, A) = {(state_count, action_count)}, "
        f"(S,) = {(state_count,)} or ({', '.join(layout)}) = {full_shape}"
    )
    try:
        shape = _get_shape(R)
        is_list = isinstance(R, list | tuple) or getattr(R, "dtype", None) == np.dtype(object)
        vector_shapes = [(state_count,), (state_count, 1), (1, state_count)]
        if shape == full_shape:
            pair_rewards = None
        elif is_list and layout == "ASS" and shape[:1] == (action_count,) and shape[1:] in vector_shapes:
            pair_rewards = np.column_stack([_to_dense(vector).ravel() for vector in R])
        elif shape == (state_count, action_count) or shape in vector_shapes:
            pair_rewards = _to_dense(R).reshape(state_count, -1)
        else:
            raise ValueError(f"its shape is {shape}")
    except (TypeError, ValueError, IndexError) as error:
        raise ModelError(f"{expected}, but {error}") from None
    if pair_rewards is None:
        return _gather_entry_rewards(_split_by_action(R, "R", layout), transitions)
    is_square_list = is_list and layout == "ASS" and shape == (state_count, state_count) == pair_rewards.shape
    if is_square_list and not np.array_equal(pair_rewards, pair_rewards.T, equal_nan=True):
        raise ModelError(
            f"R is a list of {state_count} vectors and S = A = {state_count}, so its axis order is ambiguous; pass "
            "np.array(R) if there is one vector per state, or np.column_stack(R) if there is one per action"
        )
    return np.broadcast_to(pair_rewards, (state_count, action_count)), None


def _gather_entry_rewards(
    rewards: list[SparseMatrix], transitions: list[SparseMatrix]
) -> tuple[FloatArray, list[FloatArray]]:
    pair_rewards = np.zeros((transitions[0].shape[0], len(transitions)))
    entry_rewards: list[FloatArray] = []
    for action, (reward, matrix) in enumerate(zip(rewards, transitions)):
        rows = offsets_to_segment_ids(matrix.indptr)
        entries = np.ravel(reward[rows, matrix.indices]) if matrix.nnz else matrix.data
        pair_rewards[rows[(entries == -np.inf) & (matrix.data != 0)], action] = -np.inf
        entry_rewards.append(entries)
    return pair_rewards, entry_rewards


def _split_by_action(array: Any, name: str, layout: str) -> list[SparseMatrix]:
    """Return the (S, S) slices of a three-dimensional `array`, in canonical CSR format."""
    expected = f"with layout={layout!r}, {name} must have the shape ({', '.join(layout)})"
    try:
        shape = _get_shape(array)
        valid_layouts = [
            each for each in LAYOUTS if len(shape) == 3 and shape[each.find("S")] == shape[each.rfind("S")]
        ]
        if layout not in valid_layouts or 0 in shape:
            advice = (
                f"; for ({', '.join(valid_layouts[0])}), pass layout={valid_layouts[0]!r}"
                if valid_layouts and all(shape)
                else ""
            )
            raise ValueError(f"its shape is {shape}{advice}")
        if layout != "ASS":
            array = np.moveaxis(_to_dense(array), layout.index("A"), 0)
        return list(map(_to_canonical_csr, array))
    except (TypeError, ValueError) as error:
        raise ModelError(f"{expected}, but {error}") from None


def _to_canonical_csr(array: Any) -> SparseMatrix:
    is_ready = isinstance(array, csr_array | csr_matrix) and array.dtype == np.float64
    matrix: SparseMatrix = array if is_ready else csr_array(array, dtype=np.float64)
    if not matrix.has_canonical_format:  # a new wrapper would lose the cached result of this test
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _is_nested(array: Any) -> bool:
    """Return whether `array` is a Python sequence or an object array whose elements are arrays."""
    is_sequence = isinstance(array, list | tuple) or (isinstance(array, np.ndarray) and array.dtype == object)
    return is_sequence and len(array) > 0 and np.ndim(array[0]) > 0


def _get_shape(array: Any) -> tuple[int, ...]:
    """Like `np.shape`, but also for a sequence of sparse matrices."""
    if not _is_nested(array):
        return tuple(np.shape(array))
    shapes = {np.shape(element) for element in array}
    if len(shapes) > 1:
        raise ValueError(f"its elements have the shapes {', '.join(map(str, sorted(shapes)))}")
    return (len(array), *shapes.pop())


def _to_dense(array: Any) -> FloatArray:
    if _is_nested(array):
        return np.array([_to_dense(element) for element in array])
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)
