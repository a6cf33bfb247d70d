"""Options as tables over the nodes of a state graph, and the exact solution of their policies."""

from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy import sparse

from hexq_graph.experiments.subgoals.state_graph import StateGraph
from hexq_graph.model.space import State
from hexq_graph.solver.discounted import maximize_discounted_return
from hexq_graph.solver.problem import SparseMDP
from hexq_graph.utils.arrays import FloatArray, IntArray, indices_to_mask
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_state

_TARGET_DISCOUNT, _EIGENOPTION_DISCOUNT = 0.99, 0.9
_MIN_EIGENOPTION_VALUE = 1e-9  # A smaller value is rounding error.


type Policy = tuple[IntArray, IntArray]
"""The nodes of an initiation set, and the action code of each."""


class TabularOption:
    """An option with one action for each state of its initiation set. It terminates in every other state.

    `solve_policy` is called on first use, since the tables and panels of a comparison need only the subgoals.

    Attributes
    ----------
    subgoal_nodes : list of int
        The nodes of the subgoals that it serves.
    """

    def __init__(self, graph: StateGraph, subgoal_nodes: list[int], solve_policy: Callable[[], Policy]) -> None:
        self.subgoal_nodes, self._solve_policy = subgoal_nodes, solve_policy
        self._space, self._node_by_values = graph.mdp.space, graph.node_by_values

    @cached_property
    def _action_codes(self) -> IntArray:
        """Per node, the code of its action, or -1."""
        action_codes, (nodes, codes) = np.full(len(self._node_by_values), -1, dtype=np.int32), self._solve_policy()
        action_codes[nodes] = codes
        return action_codes

    @property
    def initiation_count(self) -> int:
        """The number of states in its initiation set."""
        return int(np.count_nonzero(self._action_codes >= 0))

    def can_initiate(self, state: State) -> bool:
        """Return whether `state` is in the initiation set."""
        return self._get_action_code(state) >= 0

    def is_terminal(self, state: State) -> bool:
        """Return whether the option stops in `state`."""
        return self._get_action_code(state) < 0

    def select_action(self, state: State) -> Hashable:
        """Return the primitive action in `state`. Raise `ModelError` where the option is terminal."""
        if (action_code := self._get_action_code(state)) < 0:
            raise ModelError(f"the option is terminal in the state ({format_state(state)})")
        return self._space.actions[action_code]

    def _get_action_code(self, state: State) -> int:
        node = self._node_by_values.get(tuple([state[name] for name in self._space.names]))
        return -1 if node is None else int(self._action_codes[node])

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the solved policy, so that no worker process solves it again."""
        return vars(self) | {"_action_codes": self._action_codes, "_solve_policy": None}

    def __repr__(self) -> str:
        return f"<option from {format_count(self.initiation_count, 'state')}>"


def create_target_option(
    graph: StateGraph, sources: Collection[int], targets: Collection[int], subgoal_nodes: list[int]
) -> TabularOption:
    """Return the option that reaches `targets` soonest without leaving `sources`: it maximises E[0.99 ** steps]."""

    def solve_policy() -> Policy:
        reward = graph.transition_matrix @ indices_to_mask(np.array(list(targets)), len(graph.states)).astype(float)
        return _solve_policy(graph, sources, reward, _TARGET_DISCOUNT, 0)

    return TabularOption(graph, subgoal_nodes, solve_policy)


def create_eigenoption(graph: StateGraph, component: list[int], vector: FloatArray) -> TabularOption | None:
    """Return the option whose reward is e(s') - e(s), or None if no step has a positive reward.

    e is `vector` on the nodes of `component`, and 0 elsewhere. The subgoal is its maximum.
    """

    def compute_rewards() -> FloatArray:
        eigenvector, matrix = np.zeros(len(graph.states)), graph.transition_matrix
        eigenvector[component] = vector
        rewards: FloatArray = matrix @ eigenvector - matrix.sum(axis=1) * eigenvector[graph.row_node]
        return rewards

    def solve_policy() -> Policy:
        return _solve_policy(graph, component, compute_rewards(), _EIGENOPTION_DISCOUNT, _MIN_EIGENOPTION_VALUE)

    if compute_rewards().max() <= _MIN_EIGENOPTION_VALUE:
        return None
    return TabularOption(graph, [component[vector.round(12).argmax()]], solve_policy)


def _solve_policy(
    graph: StateGraph, sources: Collection[int], reward: FloatArray, discount: float, min_value: float
) -> Policy:
    """Return the `sources` whose optimal value exceeds `min_value`, and their action codes.

    `reward` has one element per row of `graph`. Leaving `sources` terminates, and so does an added action of reward 0.
    """
    nodes = np.array(sorted(sources))
    rows = np.flatnonzero(np.isin(graph.row_node, nodes))
    internal = sparse.vstack([graph.transition_matrix[rows][:, nodes], sparse.csr_array((len(nodes), len(nodes)))])
    termination = (1 - internal.sum(axis=1)).round(12).clip(0)
    matrix = sparse.hstack([internal, sparse.csr_array(termination[:, None])], format="csr")
    state_index = np.append(nodes.searchsorted(graph.row_node[rows]), np.arange(len(nodes)))
    problem = SparseMDP.from_matrix(
        state_index, np.pad(reward[rows], (0, len(nodes))), np.ones(len(state_index)), matrix
    )
    value, row = maximize_discounted_return(problem, discount)
    is_active = (value > min_value) & (row < len(rows))
    return nodes[is_active], graph.row_action[rows[row[is_active]]]
