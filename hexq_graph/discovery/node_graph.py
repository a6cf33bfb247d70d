"""The labelled graph that one round of the search partitions.

In the first round a *node* is a state and a *label* is an action. In each later round a node is a block of the round
before, and a label is one of that round's exits. Labels are compared by 64-bit hashes; a collision can only make a
proposal worse, since the decomposition scores each one exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array, csgraph

from hexq_graph.discovery.factored_mdp import FlatModel
from hexq_graph.utils.arrays import BoolArray, IntArray, SparseMatrix, factorize_keys

type HashArray = NDArray[np.uint64]


def hash_columns(*columns: NDArray[Any]) -> HashArray:
    """Hash each row of some integer columns, with the multipliers of SplitMix64."""
    result = np.ones(len(columns[0]), dtype=np.uint64)
    for column in columns:
        result = result * np.uint64(0xBF58476D1CE4E5B9) + column.astype(np.uint64)
        result = (result ^ (result >> np.uint64(30))) * np.uint64(0x94D049BB133111EB)
        result ^= result >> np.uint64(31)
    return result


def sum_hashes(group_ids: IntArray, hashes: HashArray, group_count: int) -> HashArray:
    """Return a hash of each group's multiset of `hashes`."""
    result = np.zeros(group_count, dtype=np.uint64)
    np.add.at(result, group_ids, hashes)
    return result


def label_components(source: IntArray, target: IntArray, node_count: int, *, strong: bool = False) -> IntArray:
    """Return each node's weakly or strongly connected component under the given edges."""
    matrix = coo_array((np.ones(len(source)), (source, target)), shape=(node_count, node_count))
    return csgraph.connected_components(matrix, connection="strong" if strong else "weak")[1].astype(np.intp)


@dataclass(frozen=True, eq=False)
class NodeGraph:
    """The outcomes that change the node and continue the episode. Each is a *move*; parallel moves form an *edge*."""

    node_count: int
    pair_node: IntArray  # per available pair
    pair_label: IntArray
    move_pair: IntArray  # per move
    move_edge: IntArray
    move_outcome: IntArray  # its index in the case table
    is_likeliest: BoolArray  # per move, whether no outcome of its pair is more probable
    source: IntArray  # per edge
    target: IntArray
    edge_label: HashArray  # of the labels, probabilities and rewards of its moves

    @staticmethod
    def from_cases(model: FlatModel, prefix: IntArray, node: IntArray) -> NodeGraph:
        """Build the graph of the cases of `model`, given each state's `prefix` and `node`."""
        cases, node_count = model.cases, int(node.max()) + 1
        is_pair = cases.available
        pair_state = cases.conditions[is_pair, 0]
        pair_label = factorize_keys(prefix[pair_state] * len(model.original.actions) + cases.action[is_pair])[1]

        source, target = node[model.source], node[model.target]
        moves = np.flatnonzero(~cases.done & (source != target))
        move_pair = (np.cumsum(is_pair) - 1)[cases.outcome_case[moves]]
        edge_keys, move_edge = factorize_keys(source[moves] * node_count + target[moves])

        # An action may reach one next state through several outcomes, so probabilities are compared as sums.
        keys, group = factorize_keys(
            cases.outcome_case * (model.state_count + 1) + np.where(cases.done, 0, model.target + 1)
        )
        probability = np.bincount(group, cases.probability).round(9)
        highest = np.zeros(len(cases))
        np.maximum.at(highest, keys // (model.state_count + 1), probability)
        is_likeliest = probability[group[moves]] == highest[cases.outcome_case[moves]]

        label = hash_columns(pair_label[move_pair], prefix[model.target[moves]])
        if cases.samples is None:
            numbers = (probability[group[moves]], cases.reward[moves] + 0.0)  # adding 0.0 turns -0.0 into 0.0
            label = hash_columns(label, *(column.astype(np.float64).view(np.uint64) for column in numbers))
        else:  # estimates differ between equal blocks, and the less probable outcomes may not have been sampled
            label *= is_likeliest
        return NodeGraph(
            node_count,
            node[pair_state],
            pair_label,
            move_pair,
            move_edge,
            moves,
            is_likeliest,
            *np.divmod(edge_keys, node_count),
            sum_hashes(move_edge, label, len(edge_keys)),
        )

    @cached_property
    def adjacency(self) -> SparseMatrix:
        """The symmetric matrix with 1 for each two nodes that an edge joins in either direction."""
        ends = np.append(self.source, self.target), np.append(self.target, self.source)
        matrix: SparseMatrix = coo_array((np.ones(len(ends[0])), ends), shape=(self.node_count,) * 2).tocsr()
        matrix.data[:] = 1
        return matrix

    def label_components(self, edges: BoolArray | IntArray) -> IntArray:
        """Return each node's weakly connected component under the selected `edges`."""
        return label_components(self.source[edges], self.target[edges], self.node_count)
