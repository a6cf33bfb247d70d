"""The flat graph of the reachable states, which every method of subgoal discovery receives."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
lazy import networkx as nx
lazy from scipy.sparse import coo_array

from hexq_graph.model.mdp import MDP
from hexq_graph.model.reachability import list_state_indices
from hexq_graph.model.space import State
from hexq_graph.utils.arrays import SparseMatrix
from hexq_graph.utils.exceptions import LimitError

MAX_STATES, MAX_EDGES = 10_000, 100_000


class StateGraph:
    """The states that an episode can visit, numbered in breadth-first order, and their transitions without rewards.

    Attributes
    ----------
    states : list of dict
        The state of each node.
    directed, undirected : networkx.DiGraph, networkx.Graph
        An unweighted edge for each possible change of state. A transition that ends the episode has no edge.
    row_node, row_action : numpy.ndarray
        The node and the action code of each row. There is one row for each available action of each state.
    transition_matrix : scipy.sparse.csr_array
        Per row, the probability of each next node. The remainder is the probability that the episode ends.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> len(StateGraph(hanoi(2)).states)
    9
    """

    def __init__(self, mdp: MDP) -> None:
        self.mdp, space = mdp, mdp.space
        self.states: list[dict[str, Any]] = []
        self.node_by_values: dict[tuple[Hashable, ...], int] = {}
        self.directed: nx.DiGraph[int] = nx.DiGraph()
        _check_size(mdp, mdp.starts.count, 0)
        for codes in np.transpose(np.unravel_index(list_state_indices(mdp.starts), space.shape)).tolist():
            self._add_state(space.decode_state(codes))

        rows: list[tuple[int, int]] = []
        entries, edge_count = [], 0
        for node, state in enumerate(self.states):  # Breadth-first search: the loop appends to `states`.
            for action_code, action in enumerate(space.actions):
                outcomes = mdp.outcomes(state, action)
                for outcome in outcomes:
                    if not outcome.done:
                        next_node = self._add_state({**state, **outcome.changes})
                        entries.append((len(rows), next_node, outcome.probability))
                        if next_node != node:
                            self.directed.add_edge(node, next_node)
                if outcomes:
                    rows.append((node, action_code))
            edge_count += len(self.directed[node])
            _check_size(mdp, len(self.states), edge_count)
        self.undirected = self.directed.to_undirected()
        self.row_node, self.row_action = np.array(rows, dtype=int).reshape(-1, 2).T
        row, column, probability = np.reshape(entries, (-1, 3)).T
        shape = len(rows), len(self.states)
        self.transition_matrix: SparseMatrix = coo_array(
            (probability, (row.astype(int), column.astype(int))), shape
        ).tocsr()

    def find_node(self, state: State) -> int | None:
        """Return the node of `state`, or None if no episode can visit it."""
        return self.node_by_values.get(tuple(state[name] for name in self.mdp.space.names))

    def find_nearby_nodes(self, nodes: Iterable[int], distance: int) -> set[int]:
        """Return the nodes within `distance` edges of `nodes`, in either direction."""
        layers = zip(range(distance + 1), nx.bfs_layers(self.undirected, list(nodes)))
        return {node for _, layer in layers for node in layer}

    def _add_state(self, state: dict[str, Any]) -> int:
        node = self.node_by_values.setdefault(tuple(state.values()), len(self.states))
        if node == len(self.states):
            self.states.append(state)
            self.directed.add_node(node)
        return node


def _check_size(mdp: MDP, state_count: int, edge_count: int) -> None:
    for count, limit, quantity in ((state_count, MAX_STATES, "reachable states"), (edge_count, MAX_EDGES, "edges")):
        if count > limit:
            raise LimitError(
                f"the state graph of {mdp.name} has more than {limit:,} {quantity}, the limit of compare_subgoals; "
                "exact betweenness takes time proportional to states x edges, so use a smaller model"
            )
