"""Four methods of subgoal discovery. Each returns its subgoals, and its options in order of priority."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice

import numpy as np
lazy import networkx as nx
lazy import rustworkx
lazy from scipy.linalg import eigh
lazy from scipy.sparse.linalg import eigsh

from hexq_graph.experiments.subgoals.state_graph import StateGraph
from hexq_graph.experiments.subgoals.tabular_option import (
    Policy,
    TabularOption,
    create_eigenoption,
    create_target_option,
)
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.option import Option
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.space import State
from hexq_graph.utils.arrays import FloatArray, IntArray

_PEAK_OPTIONS_PER_STATE = 2
_MAX_DENSE_SIZE = 1000
_RESOLUTIONS = [2.0**exponent for exponent in range(-6, 5)]


@dataclass(frozen=True, eq=False)
class MethodResult:
    """What one method finds on a `StateGraph`.

    Attributes
    ----------
    subgoal_nodes
        The nodes of its subgoals.
    options
        Its options, highest priority first. Each can be initiated in at least one state.
    node_values
        Per node, the quantity that the subgoals derive from: an integer label of a partition, or a float score.
    """

    subgoal_nodes: list[int]
    options: list[TabularOption]
    node_values: IntArray | FloatArray


def find_exit_subgoals(graph: StateGraph, level: Level) -> MethodResult:
    """Return the states with an exit of `level`, and one option for each sub-MDP in each context.

    A shared sub-MDP counts once per context, because the other methods need that many options for the same behaviour.
    Options whose exit changes the context come first, and among those the ones with larger initiation sets.
    """
    regions = [level.region_of(level.locate(state)) for state in graph.states]
    nodes_by_instance: defaultdict[tuple[int, tuple[Hashable, ...]], list[int]] = defaultdict(list)
    for node, state in enumerate(graph.states):
        nodes_by_instance[regions[node].index, tuple(state[name] for name in level.context)].append(node)

    shared_options = [Option(sub_mdp) for sub_mdp in level.sub_mdps]
    subgoal_nodes, ranked_options = [], []
    for (region_index, _), nodes in nodes_by_instance.items():
        for sub_mdp in level.regions[region_index].sub_mdps:
            if sub_mdp.target is None or (target := graph.find_node(graph.states[nodes[0]] | sub_mdp.target)) is None:
                continue
            subgoal_nodes.append(target)
            shared = shared_options[sub_mdp.index]
            if sources := [node for node in nodes if shared.can_initiate(graph.states[node])]:
                option = TabularOption(graph, [target], partial(_tabulate_policy, graph, shared, sources))
                priority = _changes_context(sub_mdp, graph.states[target]), len(sources)
                ranked_options.append((priority, option))
    options = [option for _, option in sorted(ranked_options, key=lambda item: item[0], reverse=True)]
    return MethodResult(subgoal_nodes, options, np.array([region.index for region in regions]))


def _tabulate_policy(graph: StateGraph, option: Option, nodes: list[int]) -> Policy:
    actions = (option.select_action(graph.states[node]) for node in nodes)
    return np.array(nodes), np.array(list(map(graph.mdp.space.encode_action, actions)))


def _changes_context(sub_mdp: SubMDP, state: State) -> bool:
    """Return whether an exit of `sub_mdp` may continue the episode in another context than that of `state`."""
    level = sub_mdp.level
    outcomes = (outcome for pair in sub_mdp.exits for outcome in level.mdp.outcomes(state, pair.action))
    return any(
        not outcome.done and outcome.changes.get(name, state[name]) != state[name]
        for outcome in outcomes
        for name in level.context
    )


def find_betweenness_subgoals(graph: StateGraph) -> MethodResult:
    """Return the local maxima of betweenness centrality, highest first, and an option to each from its nearest states.

    The initiation sets have equal sizes, which add up to twice the number of states.
    """
    scores = _compute_betweenness(graph).round(12)
    peaks = [
        node
        for node in np.argsort(-scores, kind="stable").tolist()
        if len(neighbour_scores := scores[list(graph.undirected[node])])
        and neighbour_scores.max() <= scores[node] > neighbour_scores.min()
    ]
    options, reversed_graph = [], graph.directed.reverse(copy=False)
    for peak in peaks:
        sources: list[int] = []
        for layer in islice(nx.bfs_layers(reversed_graph, peak), 1, None):  # Whole layers keep the set symmetric.
            sources += layer
            if len(sources) >= _PEAK_OPTIONS_PER_STATE * len(graph.states) / len(peaks):
                break
        options.append(create_target_option(graph, sources, [peak], [peak]))
    return MethodResult(peaks, options, scores)


def _compute_betweenness(graph: StateGraph) -> FloatArray:
    """Return the values of `networkx.betweenness_centrality`, in a small fraction of its time."""
    compiled_graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    compiled_graph.add_nodes_from(list(graph.directed))
    compiled_graph.add_edges_from_no_data(list(graph.directed.edges))
    # One thread adds the terms in a fixed order, so that ties are reproducible.
    centrality = rustworkx.digraph_betweenness_centrality(compiled_graph, parallel_threshold=len(graph.states) + 1)
    return np.array([centrality[node] for node in graph.directed])


def find_louvain_subgoals(graph: StateGraph, option_count: int, seed: int) -> MethodResult:
    """Return the states with an edge into another community, and an option for each ordered pair of adjacent ones.

    Bisection finds the lowest resolution that gives `option_count` options. Larger initiation sets come first.
    """

    @cache
    def partition_graph(resolution: float) -> tuple[IntArray, list[set[int]], dict[tuple[int, int], set[int]]]:
        """Return each node's community, the communities, and for two of them the nodes with an edge to the second."""
        communities = nx.community.louvain_communities(graph.undirected, resolution=resolution, seed=seed)
        communities.sort(key=min)
        labels = {node: label for label, community in enumerate(communities) for node in community}
        boundaries: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
        for source, target in graph.directed.edges:
            if labels[source] != labels[target]:
                boundaries[labels[source], labels[target]].add(source)
        return np.array([labels[node] for node in graph.directed]), communities, boundaries

    index = bisect_left(_RESOLUTIONS[:-1], option_count, key=lambda resolution: len(partition_graph(resolution)[2]))
    labels, communities, boundaries = partition_graph(_RESOLUTIONS[index])
    reversed_graphs = [nx.DiGraph(graph.directed.subgraph(community)).reverse(copy=False) for community in communities]

    def count_initiation_states(pair: tuple[int, int]) -> int:
        return sum(map(len, nx.bfs_layers(reversed_graphs[pair[0]], list(boundaries[pair]))))

    options = [
        create_target_option(graph, communities[source], communities[target], sorted(boundaries[source, target]))
        for source, target in sorted(sorted(boundaries), key=count_initiation_states, reverse=True)
    ]
    return MethodResult(sorted(set(chain(*boundaries.values()))), options, labels)


def find_eigenoption_subgoals(graph: StateGraph, option_count: int) -> MethodResult:
    """Return up to `option_count` eigenoptions (Machado, Bellemare and Bowling, 2017), and their subgoals.

    Each eigenvector of the random-walk Laplacian gives two options, one per sign, in order of eigenvalue. The
    eigenvalue 0, which each connected component has once, is omitted.
    """
    components = [nodes for nodes in map(sorted, nx.connected_components(graph.undirected)) if len(nodes) > 1]
    # In a directed graph one sign may give no option. Only then does a large one get over option_count / 2 vectors.
    for vector_count in [math.ceil(option_count / 2)] * (len(graph.states) > _MAX_DENSE_SIZE) + [option_count]:
        eigenpairs, first_vectors = [], np.zeros(len(graph.states))
        for nodes in components:
            values, vectors = _compute_eigenpairs(graph, nodes, min(vector_count, len(nodes) - 1))
            first_vectors[nodes] = vectors[:, 0]
            eigenpairs += [(round(value, 12), nodes, vector) for value, vector in zip(values, vectors.T)]
        eigenpairs.sort(key=lambda eigenpair: eigenpair[0])
        candidates = [
            create_eigenoption(graph, nodes, sign * vector)
            for _, nodes, vector in eigenpairs[: None if vector_count == option_count else vector_count]
            for sign in (1, -1)
        ]
        if all(candidates):
            break
    options = list(islice(filter(None, candidates), option_count))
    return MethodResult(list(dict.fromkeys(option.subgoal_nodes[0] for option in options)), options, first_vectors)


def _compute_eigenpairs(graph: StateGraph, component: list[int], count: int) -> tuple[FloatArray, FloatArray]:
    """Return the `count` smallest positive eigenvalues of I - D^-1 A, and its eigenvectors as columns.

    They are those of the symmetric normalised Laplacian, divided by the square roots of the degrees. Without the
    division, a node of high degree is a local extremum, at which options stop early.
    """
    laplacian = nx.normalized_laplacian_matrix(graph.undirected, component)
    if len(component) <= max(_MAX_DENSE_SIZE, 4 * count):
        values, vectors = eigh(laplacian.toarray(), subset_by_index=(0, count))
    else:
        values, vectors = eigsh(laplacian.tocsc(), count + 1, sigma=-1e-6, rng=0)
    columns = np.argsort(values)[1:]
    vectors = vectors[:, columns] / np.sqrt([[len(graph.undirected[node])] for node in component])
    signs = np.sign(vectors[np.abs(vectors).round(12).argmax(axis=0), np.arange(count)])
    return values[columns], vectors * signs
