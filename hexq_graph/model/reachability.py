"""Which states an episode can visit: a breadth-first search of the flat transition graph from the start states."""

from collections.abc import Iterator

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import breadth_first_order

from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import ANY, StateSet, expand_wildcards
from hexq_graph.utils.arrays import BoolArray, IntArray, indices_to_mask

_BATCH_COUNT = 8


def count_transitions(mdp: MDP) -> float:
    """Return the number of (state, action, outcome) rows of the flat model, without listing them."""
    state_counts = np.ones(len(mdp.cases))
    for column, size in enumerate(mdp.space.shape):
        state_counts[mdp.cases.conditions[:, column] == ANY] *= size
    return float(state_counts[mdp.cases.outcome_case].sum())


def list_state_indices(states: StateSet) -> IntArray:
    """Return the sorted indices of `states` in a flattened array with one axis per variable."""
    return np.sort(states.expand_wildcards(np.arange(len(states.conditions)), range(len(states.space.names)))[1])


def find_reachable_states(mdp: MDP) -> tuple[IntArray, bool]:
    """Search the transition graph from the start states.

    Parameters
    ----------
    mdp
        The model. Time and memory are linear in `count_transitions(mdp)`.

    Returns
    -------
    indices
        The states that some policy visits with a positive probability, as in `list_state_indices`.
    can_terminate
        Whether one of them has an outcome that ends the episode.

    Examples
    --------
    >>> from hexq_graph import Outcome
    >>> def step(state, action):
    ...     return Outcome({"cell": min(state["cell"] + 1, 3)}, done=state["cell"] == 3)
    >>> find_reachable_states(MDP({"cell": range(4)}, ["go"], step, start={"cell": 2}))
    (array([2, 3]), True)
    """
    states = list_state_indices(mdp.states)
    root, terminal = len(states), len(states) + 1

    def get_nodes(indices: IntArray) -> IntArray:
        return (indices if len(states) == mdp.space.size else states.searchsorted(indices)).astype(np.int32)

    starts = get_nodes(list_state_indices(mdp.starts))
    sources, targets = [np.full_like(starts, root)], [starts]
    is_start = indices_to_mask(starts, terminal + 1)
    is_edge = mdp.cases.done | mdp.cases.may_change.any(axis=1)
    for source, target, done in _iterate_transitions(mdp, np.flatnonzero(is_edge)):
        target_nodes = np.where(done, terminal, get_nodes(target))
        is_needed = ~is_start[target_nodes]  # the root already has an edge to every start state
        sources.append(get_nodes(source[is_needed]))
        targets.append(target_nodes[is_needed])
    edges = np.concatenate(sources), np.concatenate(targets)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(terminal + 1, terminal + 1)).tocsr()
    is_reached = indices_to_mask(breadth_first_order(graph, root, return_predecessors=False), terminal + 1)
    return states[is_reached[:root]], bool(is_reached[terminal])


def _iterate_transitions(mdp: MDP, outcomes: IntArray) -> Iterator[tuple[IntArray, IntArray, BoolArray]]:
    """Yield the source index, target index and `done` flag of `outcomes` in every state, in batches."""
    space, cases = mdp.space, mdp.cases
    for batch in np.array_split(outcomes, _BATCH_COUNT):
        row, source = expand_wildcards(cases.conditions, cases.outcome_case[batch], range(len(space.names)), space)
        yield source, cases.compute_successor_indices(batch[row], source, space), cases.done[batch][row]
