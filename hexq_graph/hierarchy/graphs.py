"""Levels, regions, sub-MDPs and the HexQ DAG as `networkx.DiGraph` objects."""

from collections import defaultdict
from math import inf
from typing import Any

import networkx as nx
import numpy as np

from hexq_graph.utils.formatting import format_value
lazy from hexq_graph.hierarchy.base import BaseHierarchy
lazy from hexq_graph.hierarchy.level import Level
lazy from hexq_graph.hierarchy.region import Region, SubMDP

type Graph = "nx.DiGraph[Any]"

_EDGE_ATTRIBUTES = ("pairs", "actions", "probabilities", "rewards")


def build_level_graph(level: Level) -> Graph:
    """Build the graph of a level's states, with its non-exit pairs as edges.

    Node attributes:

    - `label`: the state as text.
    - `values`: the level's own variables, by name.
    - `region`, `scc`: indices into `level.regions` and `level.sccs`.
    - `entry`, `start`: whether it is an entry, and whether an episode may start there.
    - `exits`: its pairs that are exits. The top level has none.
    - `endings`: on the top level, its pairs that may end the episode.

    Edge attributes, which are parallel lists:

    - `pairs`: the pairs that may follow this edge.
    - `actions`: their primitive actions.
    - `probabilities`: each pair's probability of following it.
    - `rewards`: the expected reward of each pair's primitive action.
    """
    solution, projection, states = level.solution, level.solution.projection, list(level.states)
    graph: Graph = nx.DiGraph(name=f"level {level.number}: {level.name}")
    scc = {state: index for index, members in enumerate(level.sccs) for state in members}
    columns = (solution.regions.region, solution.is_entry, solution.is_start)
    for state, region, entry, start in zip(states, *(column.tolist() for column in columns)):
        names = {"label": level.format_state(state), "values": level.get_state_values(state)}
        graph.add_node(state, **names, region=region, scc=scc[state], entry=entry, start=start, exits=[], endings=[])
    for pair in level.exits:
        graph.nodes[pair.source]["exits"].append(pair)

    sources, actions, rewards = projection.source.tolist(), projection.action.tolist(), projection.model.reward.tolist()
    rows_by_edge: defaultdict[tuple[int, int], list[tuple[Any, ...]]] = defaultdict(list)
    for (index, target), probability in _sum_transition_probabilities(level).items():
        if target < 0:
            graph.nodes[states[sources[index]]]["endings"].append(level.pairs[index])
        else:
            row = (level.pairs[index], level.mdp.actions[actions[index]], probability, rewards[index])
            rows_by_edge[sources[index], target].append(row)
    graph.add_edges_from(
        (states[source], states[target], dict(zip(_EDGE_ATTRIBUTES, map(list, zip(*rows)))))
        for (source, target), rows in rows_by_edge.items()
    )
    return graph


def _sum_transition_probabilities(level: Level) -> dict[tuple[int, int], float]:
    """Map each non-exit pair and next level state, as indices, to its probability. State -1 is termination."""
    projection = level.solution.projection
    matrix, entry_pair = projection.model.transition_matrix, projection.model.entry_row
    entries = ~level.solution.is_exit[entry_pair]
    targets = np.append(projection.prefix_state, -1)[matrix.indices[entries]]
    totals: defaultdict[tuple[int, int], float] = defaultdict(float)
    for pair, target, probability in zip(entry_pair[entries].tolist(), targets.tolist(), matrix.data[entries].tolist()):
        totals[pair, target] += probability
    return totals


def build_region_graph(region: Region) -> Graph:
    """Copy a region's part of its level's graph, in the order of its states. A subgraph view cannot be pickled."""
    level_graph = region.level.graph
    graph: Graph = nx.DiGraph(name=level_graph.name)
    graph.add_nodes_from((state, level_graph.nodes[state]) for state in region.states)
    graph.add_edges_from(level_graph.out_edges(region.states, data=True))
    return graph


def build_sub_mdp_graph(sub_mdp: SubMDP) -> Graph:
    """Build the graph of a sub-MDP's region. `exits` holds only its own exits, and these attributes are added.

    Node attributes:

    - `policy`: the pairs that the sub-MDP may choose there, best first.
    - `value`: E of the first, which on level 1 is V. It is minus infinity if the target is unreachable.

    Edge attributes:

    - `e_values`: the E value of each of `pairs`.
    - `chosen`: whether one of `pairs` is in the policy.
    """
    level_graph, e_values, own_exits = sub_mdp.level.graph, sub_mdp.e_values, set(sub_mdp.exits)
    graph: Graph = nx.DiGraph(name=f"level {sub_mdp.level.number}: {sub_mdp.label}")
    for state, policy in sub_mdp.policy.items():
        graph.add_node(state, **level_graph.nodes[state], policy=policy, value=e_values[policy[0]] if policy else -inf)
        graph.nodes[state]["exits"] = [pair for pair in level_graph.nodes[state]["exits"] if pair in own_exits]
    for source, target, data in level_graph.out_edges(sub_mdp.region.states, data=True):
        is_chosen = any(pair in data["pairs"] for pair in sub_mdp.policy[source])
        graph.add_edge(source, target, **data, e_values=[e_values[pair] for pair in data["pairs"]], chosen=is_chosen)
    return graph


def build_dag(hierarchy: BaseHierarchy) -> Graph:
    """Build the call graph, from the root down to the primitive actions.

    A node is `(level, index)`. The index refers to the level's `sub_mdps`, or on level 0 to `mdp.actions`.

    Node attributes:

    - `kind`: "sub-MDP" or "primitive".
    - `level`: the level number.
    - `label`: the node as text.
    - `sub_mdp` or `action`: the sub-MDP, or the primitive action.

    Edge attributes:

    - `actions`: the caller's actions that use the callee. They are primitive actions on edges into level 0, and
      exits of the callee on other edges. Exits that the caller may not take are omitted. The list is empty if
      the callee does not terminate.
    """
    graph: Graph = nx.DiGraph(name=f"HexQ DAG of {hierarchy.mdp.name}")
    for level in reversed(hierarchy.levels):
        for sub_mdp in level.sub_mdps:
            node = level.number, sub_mdp.index
            graph.add_node(node, kind="sub-MDP", level=level.number, label=sub_mdp.label, sub_mdp=sub_mdp)
    for index, action in enumerate(hierarchy.mdp.actions):
        graph.add_node((0, index), kind="primitive", level=0, label=format_value(action), action=action)
    for level in reversed(hierarchy.levels):
        _add_call_edges(graph, level)
    return graph


def _add_call_edges(graph: Graph, level: Level) -> None:
    """Add the edges from the sub-MDPs of `level` to the level below."""
    solution, below, actions = level.solution, level.below, level.mdp.actions
    call_keys = solution.child_by_prefix[solution.projection.prefix] * len(actions) + solution.projection.action
    # A call key is a callee and a primitive action. It determines the caller's action.
    unique_keys, first_pairs = np.unique(call_keys, return_index=True)
    calls = {
        key: ((level.number - 1, key // len(actions)), level.pairs[pair].below) if below else ((0, key), actions[key])
        for key, pair in zip(unique_keys.tolist(), first_pairs.tolist())
    }
    for region in level.regions:
        pairs = solution.pairs_by_region[region.index]
        non_exit_keys = set(call_keys[pairs[~solution.is_exit[pairs]]].tolist())
        for sub_mdp in region.sub_mdps:
            actions_by_callee = defaultdict(list)
            for key in sorted(non_exit_keys.union(call_keys.item(pair.index) for pair in sub_mdp.exits)):
                callee, action = calls[key]
                actions_by_callee[callee].append(action)
            caller = level.number, sub_mdp.index
            graph.add_edges_from((caller, callee, {"actions": used}) for callee, used in actions_by_callee.items())
        children = solution.non_terminating_child[solution.states_by_region[region.index]]
        for child in np.unique(children[children >= 0]).tolist():
            graph.add_edge((level.number, region.sub_mdps[-1].index), (level.number - 1, child), actions=[])
