"""Beam search for the variables with the least storage, from the bottom level up.

Each round partitions the values of the top variable into blocks. The position in a block becomes a new level, and the
block becomes the top variable. The decomposition's own exits and regions give the storage; no sub-MDP is solved.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hexq_graph.decomposition.context_test import select_context_test
from hexq_graph.decomposition.projection import LevelAbstraction, PairCaseTable, project_level
from hexq_graph.decomposition.structure import find_structure
from hexq_graph.discovery.factored_mdp import FlatModel
from hexq_graph.discovery.node_graph import NodeGraph
from hexq_graph.discovery.numbering import BlockNumbering
from hexq_graph.discovery.partitions import propose_partitions
from hexq_graph.utils.arrays import IntArray, factorize_keys, gather_segments

MAX_STORAGE_RATIO = 0.95
"""A new level must reduce the storage to this fraction, or less."""
_MAX_NODE_RATIO = 0.95  # with more of the nodes left, the next round would repeat the last


@dataclass(frozen=True, eq=False)
class Factoring:
    """A choice of variables for a flat model."""

    model: FlatModel  # with only the cases of the top level's pairs, so that each round is cheaper than the last
    columns: tuple[IntArray, ...]  # per variable, bottom level first, its value in each state
    change_rates: tuple[float, ...]  # per variable, up to a common factor
    prefix: IntArray  # per state, an index for its values of all variables but the top one
    abstraction: LevelAbstraction | None = None  # the input of the top level
    lower_storage: int = 0  # the E values below the top level

    @staticmethod
    def from_flat_model(model: FlatModel) -> Factoring:
        """Return the factoring with one variable."""
        states = np.arange(model.state_count)
        return Factoring(model, (states,), (1.0,), np.zeros_like(states))

    @cached_property
    def storage(self) -> int:
        """The number of E values. The top level has one sub-MDP, and so one value for each pair."""
        return self.lower_storage + int(self.model.cases.available.sum())

    @cached_property
    def graph(self) -> NodeGraph:
        """The graph of the values of the top variable."""
        return NodeGraph.from_cases(self.model, self.prefix, self.columns[-1])

    @cached_property
    def partitions(self) -> list[IntArray]:
        """The proposed partitions of `graph`."""
        return propose_partitions(self.graph)

    def split_top_variable(self, position: IntArray, block: IntArray) -> Factoring:
        """Replace the top variable with two, given their values for each of its values, and find the new exits."""
        model, position, block = self.model, position[self.columns[-1]], block[self.columns[-1]]
        mdp = model.build_mdp(["prefix", "position", "block"], [self.prefix, position, block])
        del mdp.step  # a bound method: its reference cycle would keep the arrays of every candidate in memory
        if below := self.abstraction:  # it indexes the same cases and states, which now have other variables
            existing, starting = replace(below.existing, states=mdp.states), replace(below.starting, states=mdp.starts)
            below = replace(below, existing=existing, starting=starting)
        projection = project_level(mdp, below or LevelAbstraction.from_primitive_actions(mdp), (1,))
        level = find_structure(projection, [2], select_context_test(mdp, mdp.space.names))

        links = projection.links  # a case has one state, and so one link
        exit_links = np.flatnonzero(level.is_exit[links.pair])
        exit_model = model.select_cases(links.case[exit_links])
        next_prefix = links.next_prefix[gather_segments(links.outcome_offsets, exit_links)[1]]
        links = PairCaseTable(
            links.pair[exit_links],
            np.arange(len(exit_links)),
            exit_model.cases.outcome_offsets,
            np.arange(len(next_prefix)),
            next_prefix,
        )
        return Factoring(
            exit_model,
            (*self.columns[:-1], position, block),
            (*self.change_rates[:-1], *(mdp.cases.probability @ mdp.cases.may_change[:, 1:]).tolist()),
            factorize_keys(self.prefix * (position.max() + 1) + position)[1],
            replace(level.build_abstraction(), links=links),
            self.lower_storage + level.storage,
        )

    def has_default_order(self, level: int) -> bool:
        """Whether the variable with index `level` changes at most as often as the one below, as `decompose` expects."""
        return level == 0 or self.change_rates[level] <= self.change_rates[level - 1] * (1 + 1e-11)


def search_factorings(flat: Factoring) -> Iterator[Factoring]:
    """Yield each factoring that is evaluated, starting from `flat`.

    The least storage after one round favours large blocks, which later rounds cannot divide. So the beam also keeps
    the factoring that paid the least for the factor by which it shrank the top level.
    """

    def compute_cost_per_reduction(factoring: Factoring) -> float:
        return factoring.lower_storage / math.log(flat.storage / max(factoring.storage - factoring.lower_storage, 0.5))

    beam = [flat]
    while beam:
        children = []
        for parent in beam:
            for child in _iter_children(parent):
                yield child
                if child.storage <= MAX_STORAGE_RATIO * parent.storage:
                    children.append(child)
                    keys = (lambda factoring: factoring.storage, compute_cost_per_reduction)
                    children = list(dict.fromkeys(min(children, key=key) for key in keys))
        max_node_count = _MAX_NODE_RATIO * max(parent.graph.node_count for parent in beam)
        beam = [child for child in children if child.columns[-1].max() < max_node_count]


def _iter_children(parent: Factoring) -> Iterator[Factoring]:
    """Evaluate each proposed partition and numbering, unless a lower bound shows that it saves too little."""
    graph = parent.graph
    if not len(graph.pair_node):
        return
    budget = MAX_STORAGE_RATIO * parent.storage - parent.lower_storage
    for block in parent.partitions:
        is_crossing = (block[graph.source] != block[graph.target])[graph.move_edge]
        exit_count = len(factorize_keys(graph.move_pair[is_crossing])[0])
        if exit_count + np.bincount(block[graph.pair_node]).max() > budget:
            continue
        for position in BlockNumbering(graph, block).iter_positions():
            pair_keys = position[graph.pair_node] * (graph.pair_label.max() + 1) + graph.pair_label
            if exit_count + len(factorize_keys(pair_keys)[0]) <= budget:
                child = parent.split_top_variable(position, block)
                if child.has_default_order(len(parent.columns) - 1):
                    yield child
