"""The flat reference solution: enumerate every state and solve the MDP without a hierarchy."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.model.state_set import MAX_ROWS, expand_wildcards
from hexq_graph.solver.discounted import maximize_discounted_return
from hexq_graph.solver.positive_cycles import find_positive_cycle
from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.solver.shortest_path import solve_shortest_path
from hexq_graph.utils.arrays import FloatArray, IntArray, build_csr_matrix
from hexq_graph.utils.exceptions import make_dead_end_error, make_positive_cycle_error
from hexq_graph.utils.formatting import format_nested_pair, format_state
from hexq_graph.utils.validation import check_discount, check_limit


@dataclass(frozen=True, eq=False, repr=False)
class FlatSolution:
    """The optimal values and policy of an MDP, as returned by `solve_flat`.

    Attributes
    ----------
    mdp
        The model.
    discount
        The discount factor of the values.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> solution = solve_flat(hanoi(1))
    >>> solution.value({"disc1": 0}), solution.action({"disc1": 0})
    (-1.0, '0 to 2')
    """

    mdp: MDP
    discount: float
    _values: FloatArray
    _actions: IntArray

    def values(self) -> FloatArray:
        """Return all values, with one axis per variable. Dead ends and states that do not exist have minus infinity."""
        return self._values.copy()

    def value(self, state: State) -> float:
        """Return the optimal value of `state`."""
        return float(self._values[tuple(self.mdp.get_codes(state))])

    def action(self, state: State) -> Hashable:
        """Return an optimal action: without a discount, one with the fewest expected steps. A dead end raises."""
        action = int(self._actions[tuple(self.mdp.get_codes(state))])
        if action < 0:
            raise make_dead_end_error(format_state(state), self.discount)
        return self.mdp.actions[action]

    def __repr__(self) -> str:
        return f"<flat solution of {self.mdp.name}: {self.mdp.states.count:,} states>"


def solve_flat(mdp: MDP, discount: float | None = None) -> FlatSolution:
    """Compute the globally optimal values and policy, without a hierarchy.

    Parameters
    ----------
    mdp
        The model, with at most 25 million states.
    discount
        The discount factor, in (0, 1]. By default, the model's. Below 1, episodes need not end.

    Returns
    -------
    FlatSolution

    Raises
    ------
    ModelError
        If `discount` is 1 and a cycle has positive mean reward.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> solve_flat(hanoi(3)).value({"disc1": 0, "disc2": 0, "disc3": 0})
    -7.0
    """
    discount = mdp.discount if discount is None else check_discount(discount)
    space = mdp.space
    check_limit(space.size, MAX_ROWS // 2, "states in a flat table", "use decompose, which does not list them")
    problem, action = build_flat_problem(mdp)
    value, row = (
        maximize_discounted_return(problem, discount) if discount < 1 else _solve_episodic(mdp, problem, action)
    )
    return FlatSolution(mdp, discount, value.reshape(space.shape), np.append(action, -1)[row].reshape(space.shape))


def _solve_episodic(mdp: MDP, problem: SparseMDP, action: IntArray) -> tuple[FloatArray, IntArray]:
    """Return each state's undiscounted value and row, or raise the error for a cycle with positive mean reward."""
    space = mdp.space
    tolerance = Tolerance.from_outcomes(mdp.cases.reward, problem.probability)
    if (cycle_rows := find_positive_cycle(problem, tolerance)) is not None:
        states = np.transpose(np.unravel_index(problem.state_index[cycle_rows], space.shape))
        raise make_positive_cycle_error(
            format_nested_pair([space.decode_state(codes)], space.actions[code])
            for codes, code in zip(states, action[cycle_rows])
        )
    solution = solve_shortest_path(problem, tolerance)
    return solution.value, solution.row


def build_flat_problem(mdp: MDP) -> tuple[SparseMDP, IntArray]:
    """Return the problem with one row per state and available action, and each row's action code."""
    space, cases = mdp.space, mdp.cases
    available = np.flatnonzero(cases.available)
    available = available[np.argsort(cases.action[available], kind="stable")]
    case_index, state = expand_wildcards(cases.conditions, available, range(len(space.names)), space)
    case, outcome_count = available[case_index], len(cases.done)
    outcomes = build_csr_matrix(cases.probability, np.arange(outcome_count), cases.outcome_offsets, outcome_count)[case]
    source = np.repeat(state.astype(np.int32), np.diff(outcomes.indptr))
    successor = cases.compute_successor_indices(outcomes.indices, source, space)
    successor[cases.done[outcomes.indices]] = space.size
    reward, steps = cases.expected_reward[case], np.broadcast_to(1.0, len(case))
    return SparseMDP(state, reward, steps, outcomes.indptr, successor, outcomes.data, space.size), cases.action[case]
