"""Read the transition and reward arrays that flat solvers such as pymdptoolbox and QuantEcon take."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from hexq_graph.io.array_layouts import convert_rewards, convert_transitions, unpack_discrete_dp
from hexq_graph.model.compression import compress_transitions
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP, Start
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import StateSet
from hexq_graph.model.transition_table import compute_absorbing_mask
from hexq_graph.utils.arrays import BoolArray, FloatArray, SparseMatrix, gather_segments
from hexq_graph.utils.exceptions import ModelError


def from_arrays(
    P: Any,
    R: Any = None,
    variables: Mapping[str, Iterable[Hashable] | int] | None = None,
    actions: Iterable[Hashable] | None = None,
    *,
    layout: str | None = None,
    start: Start = None,
    discount: float | None = None,
    name: str = "MDP",
    hints: Hints | None = None,
) -> MDP:
    """Build an MDP from transition and reward arrays. Sparse input stays sparse.

    An absorbing state, whose actions are all self-loops with reward 0, is terminal. `P` may have additional
    absorbing states after those of `variables`.
    An action is not available where its row of `P` is all zero, or its reward is minus infinity.

    Parameters
    ----------
    P
        Transition probabilities: a three-dimensional array, a list of A sparse matrices, or a QuantEcon `DiscreteDP`.
        States are in C order over `variables`.
    R
        Rewards: shape (S, A), (S,) or that of `P`, or a list of A vectors or sparse matrices. Omitted for a
        `DiscreteDP`.
    variables
        Each variable's values, or their count. By default, one variable named "state".
    actions
        The actions' names; by default 0, 1, ...
    layout
        The axis order of `P` and of a three-dimensional `R`: "ASS" for (A, S, S), "SAS" or "SSA". By default
        "ASS", but a dense `P` with S equal to A is ambiguous and requires it.
    discount
        As for `MDP`. By default 1, or the `beta` of a `DiscreteDP`.
    start, name, hints
        As for `MDP`.

    Returns
    -------
    MDP

    Examples
    --------
    >>> from hexq_graph import decompose
    >>> P = [[[0, 1, 0], [0, 0, 1], [0, 0, 1]]]
    >>> decompose(from_arrays(P, [-1, -1, 0], {"cell": 2})).values().tolist()
    [-2.0, -1.0]
    """
    if all(hasattr(P, attribute) for attribute in ("Q", "R", "beta", "s_indices", "a_indices")):
        if isinstance(R, Mapping) and variables is None:
            R, variables = None, R
        if R is not None or layout is not None:
            raise ModelError("a DiscreteDP defines R and layout itself; call from_arrays(ddp, variables=...)")
        transitions, R = unpack_discrete_dp(P)
        discount = P.beta if discount is None else discount
    elif R is None:
        raise ModelError("R is required unless P is a DiscreteDP")
    else:
        transitions = convert_transitions(P, layout)
    if variables is None:
        variables = {"state": transitions[0].shape[0]}
    if isinstance(variables, Mapping):
        variables = {
            key: range(int(values)) if isinstance(values, Integral) else values for key, values in variables.items()
        }
    space = Space(variables, range(len(transitions)) if actions is None else actions)  # type: ignore[arg-type]
    state_count = transitions[0].shape[0]
    if len(space.actions) != len(transitions):
        raise ModelError(f"P has {len(transitions)} actions, but actions has {len(space.actions)} names")
    if state_count < space.size:
        raise ModelError(f"the variables make {space.size:,} states, but P has only {state_count:,}")
    pair_rewards, entry_rewards = convert_rewards(R, transitions, layout or "ASS")
    is_terminal = _find_absorbing_states(transitions, pair_rewards, entry_rewards)
    extra_states = np.arange(space.size, state_count)
    for state in extra_states[~is_terminal[space.size :]].tolist():
        if any(matrix.data[matrix.indptr[state] : matrix.indptr[state + 1]].any() for matrix in transitions):
            raise ModelError(
                f"the variables make {space.size:,} states, so row {state:,} of P must be "
                "an absorbing state, whose actions are all self-loops with reward 0"
            )
    is_terminal[extra_states] = True
    cases = compress_transitions(space, transitions, pair_rewards, entry_rewards, is_terminal)
    return MDP.from_cases(StateSet(space), cases, start, name=name, hints=hints).with_discount(discount)


def _find_absorbing_states(
    transitions: list[SparseMatrix], pair_rewards: FloatArray, entry_rewards: list[FloatArray] | None
) -> BoolArray:
    """Return, per state, whether it is absorbing. One action is tested at a time, to bound the memory."""
    # A nonzero reward rules out most states without reading their rows.
    first_rewards = np.zeros(len(pair_rewards)) if entry_rewards else np.ascontiguousarray(pair_rewards[:, 0])
    candidates = ((first_rewards == 0) | (first_rewards == -np.inf)).nonzero()[0]
    is_absorbing = np.zeros(len(pair_rewards), dtype=bool)
    for action, matrix in enumerate(transitions):
        index, entries = gather_segments(matrix.indptr, candidates)
        rewards = pair_rewards[:, action][candidates][index]
        is_possible = (rewards != -np.inf) & (matrix.data[entries] != 0)
        index, entries = index[is_possible], entries[is_possible]
        rewards = entry_rewards[action][entries] if entry_rewards else rewards[is_possible]
        states = candidates[index]
        target = np.where(matrix.indices[entries] == states, index, -1)  # as an index into `candidates`
        is_absorbing[states] = compute_absorbing_mask(index, target, rewards, len(candidates))[index]
        candidates = np.delete(candidates, index[~is_absorbing[states]])
    return is_absorbing
