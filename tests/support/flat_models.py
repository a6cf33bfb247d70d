"""Models with one variable, for the tests of variable discovery."""

from dataclasses import replace

import numpy as np

import hexq_graph as hq
from hexq_graph.model.space import Space
from hexq_graph.model.transition_table import TransitionTable


def flatten_model(mdp, seed=0):
    """Return `mdp` without hints, and with one variable that numbers its states at random."""
    table = TransitionTable.from_mdp(mdp)
    state_count, (source, target) = table.state_indices
    number = np.random.default_rng(seed).permutation(state_count)
    space = Space({"state": range(state_count)}, mdp.actions)
    flat = replace(table, space=space, state=number[source, None], next_state=number[target, None])
    return flat.to_mdp(mdp.name, discount=mdp.discount)


def build_deterministic_model(successors):
    """Build a model from a (states, actions) array of next states. Each step costs 1, and a step to state 0 is last."""
    state_count, action_count = successors.shape
    state, action = np.divmod(np.arange(successors.size), action_count)
    space, ones = Space({"state": range(state_count)}, range(action_count)), np.ones(successors.size)
    target = successors.reshape(-1, 1)
    return TransitionTable(space, state[:, None], action, target, ones, -ones, target[:, 0] == 0).to_mdp("Graph")


def build_random_graph(state_count, action_count=4, seed=0):
    return build_deterministic_model(
        np.random.default_rng(seed).integers(state_count, size=(state_count, action_count))
    )


def build_clusters(cluster_count=4, size=20, seed=0):
    """Random clusters of `size` consecutive states, joined in a ring by one two-way edge each."""
    first = np.arange(cluster_count) * size
    successors = (
        np.random.default_rng(seed).integers(size, size=(cluster_count * size, 5)) + first.repeat(size)[:, None]
    )
    successors[first + 1, 0], successors[np.roll(first, 1) + 2, 0] = np.roll(first, 1) + 2, first + 1
    return build_deterministic_model(successors)


def convert_to_arrays(mdp):
    """Return a flat model as `from_arrays` reads it, with an extra absorbing state for termination."""
    table, size = TransitionTable.from_mdp(mdp), mdp.states.count + 1
    P, R = np.zeros((len(mdp.actions), size, size)), np.zeros((size, len(mdp.actions)))
    np.add.at(P, (table.action, table.state[:, 0], np.where(table.done, -1, table.next_state[:, 0])), table.probability)
    np.add.at(R, (table.state[:, 0], table.action), table.probability * table.reward)
    P[:, -1, -1] = 1
    return hq.from_arrays(P, R, actions=mdp.actions, name=mdp.name)
