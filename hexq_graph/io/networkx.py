"""Read a networkx graph whose nodes are states and whose edges are outcomes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
lazy import networkx as nx

from hexq_graph.io.case_merging import merge_cases
from hexq_graph.io.files import USE_STEP_FUNCTION
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY
from hexq_graph.model.transition_table import MAX_TRANSITIONS, NO_ACTION, TransitionTable, sort_distinct_values
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.validation import check_limit


def from_networkx(
    graph: nx.DiGraph[Any],
    variables: Sequence[str] | Mapping[str, Iterable[Hashable]] | None = None,
    *,
    start: Iterable[Hashable] | None = None,
    discount: float = 1.0,
    hints: Hints | None = None,
) -> MDP:
    """Build an MDP from a directed graph whose nodes are states and whose edges are outcomes.

    Each edge has the attributes ``action`` and ``reward``, and optionally ``probability`` (default 1) and ``done``.
    A node with ``done=True`` is terminal: it is not a state, and a step into it ends the episode. A node without
    outgoing edges is a dead end if it has ``done=False``; otherwise every edge into it must have ``done=True``.

    Parameters
    ----------
    graph
        A ``DiGraph``, or a ``MultiDiGraph`` if two actions connect the same nodes. Its name becomes the model's.
    variables
        The variables' names, or a mapping from names to ordered values. A node has attributes with these names,
        or is a tuple of the values. By default, tuples are split into ``x0``, ``x1`` and so on, and any other node
        is the value of one variable, ``state``.
    start
        The nodes in which episodes start. By default, all.
    discount
        As for `MDP`.
    hints
        Layout hints for diagrams.

    Returns
    -------
    MDP

    Examples
    --------
    >>> graph = nx.DiGraph(name="Laps")
    >>> graph.add_edge((0, "first"), (1, "first"), action="go", reward=-1)
    >>> graph.add_edge((1, "first"), "home", action="go", reward=10, done=True)
    >>> from_networkx(graph, ["cell", "lap"])
    <Laps: 2 states of (cell, lap), 1 action>
    """
    if not isinstance(graph, nx.DiGraph):
        raise ModelError(f"graph must be a DiGraph or a MultiDiGraph, not a {type(graph).__name__}")
    check_limit(graph.number_of_edges(), MAX_TRANSITIONS, "edges", USE_STEP_FUNCTION)
    done_by_node = nx.get_node_attributes(graph, "done")
    nodes = [node for node, degree in graph.out_degree if (not done_by_node[node] if node in done_by_node else degree)]
    node_indices = {node: index for index, node in enumerate(nodes)}
    edges = [edge for edge in graph.edges(data=True) if edge[0] in node_indices]
    if not edges:
        raise ModelError("the graph has no edges that leave a state")
    action, reward, probability, done = zip(*(_parse_edge(*edge, node_indices, done_by_node) for edge in edges))

    names, states = _list_states(graph, nodes, variables)
    values = variables if isinstance(variables, Mapping) else dict(zip(names, map(sort_distinct_values, zip(*states))))
    space = Space(values, sort_distinct_values(action))
    state_codes = [[*map(space.encode_value, names, state, strict=True)] for state in states]
    codes = np.array([*state_codes, [ANY] * len(names)], dtype=np.int32)
    dead_ends = [node_indices[node] for node in nodes if not graph.out_degree(node)]
    sources = np.array([*(node_indices[edge[0]] for edge in edges), *dead_ends])
    targets = np.array([*(node_indices.get(edge[1], -1) for edge in edges), *dead_ends])
    start_nodes = None if start is None else list(start)
    for node in start_nodes or ():
        if node not in node_indices:
            raise make_invalid_choice_error("start node", node, node_indices)
    table = TransitionTable(
        space,
        codes[sources],
        np.array([*map(space.encode_action, action), *[NO_ACTION] * len(dead_ends)]),
        codes[targets],
        np.pad(np.array(probability, dtype=float), (0, len(dead_ends))),
        np.pad(np.array(reward, dtype=float), (0, len(dead_ends))),
        np.pad(np.array(done), (0, len(dead_ends))),
        None if start_nodes is None else np.isin(sources, [node_indices[node] for node in start_nodes]),
    )
    return merge_cases(table.terminate_at_absorbing_states().to_mdp(graph.name or "Graph", hints, discount=discount))


def _parse_edge(
    source: Hashable,
    target: Hashable,
    data: Mapping[str, Any],
    states: Mapping[Any, int],
    done_by_node: Mapping[Any, bool],
) -> tuple[Hashable, Any, Any, bool]:
    """Return an edge's action, reward and probability, and whether it ends the episode."""
    reward, probability = data.get("reward"), data.get("probability", 1)
    done = data.get("done", False)
    if missing := [name for name in ("action", "reward") if name not in data]:
        message = f"it has no {missing[0]!r}; its attributes are {list(data)}"
    elif not (isinstance(reward, Real) and isinstance(probability, Real)):
        message = f"the reward {reward!r} and the probability {probability!r} must be numbers"
    elif done not in (True, False):
        message = f"done is {done!r}, not True or False"
    elif not (done or target in states or target in done_by_node):
        message = f"no edge leaves {target!r}; give that node done=True if it is terminal, or done=False for a dead end"
    else:
        return data["action"], reward, probability, bool(done) or target not in states
    raise ModelError(f"edge {source!r} -> {target!r}: {message}")


def _list_states(
    graph: nx.DiGraph[Any], nodes: list[Any], variables: Iterable[str] | None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Return the variables' names, and the values of each of `nodes`."""
    if variables is None:
        lengths = {len(node) if isinstance(node, tuple) else 0 for node in nodes}
        width = lengths.pop() if len(lengths) == 1 else 0
        variables = getattr(nodes[0], "_fields", [f"x{index}" for index in range(width)]) if width else ["state"]
    names = [variables] if isinstance(variables, str) else list(variables)
    nodes_by_state: dict[tuple[Any, ...], Any] = {}
    for node in nodes:
        if all(name in graph.nodes[node] for name in names):
            state = tuple(graph.nodes[node][name] for name in names)
        elif isinstance(node, tuple) and len(node) == len(names):
            state = node
        elif len(names) == 1:
            state = (node,)
        else:
            raise ModelError(f"node {node!r} is not a tuple of {', '.join(names)}, and lacks them as attributes")
        if nodes_by_state.setdefault(state, node) != node:
            raise ModelError(f"nodes {nodes_by_state[state]!r} and {node!r} have the same {', '.join(names)}")
    return names, list(nodes_by_state)
