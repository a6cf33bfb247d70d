"""Serialization of a networkx graph as GraphML or node-link JSON."""

import json
from io import BytesIO

lazy import networkx as nx

lazy from hexq_graph.hierarchy.graphs import Graph
lazy from hexq_graph.hierarchy.plain_graph import to_plain_graph

GRAPH_FORMATS = ("graphml", "json")


def serialize_graph(graph: Graph, format: str) -> bytes:
    """Return `graph` in one of `GRAPH_FORMATS`. `to_plain_graph` defines the nodes and attributes."""
    if format == "json":
        return json.dumps(nx.node_link_data(to_plain_graph(graph, "json"), edges="edges"), ensure_ascii=False).encode()
    buffer = BytesIO()
    nx.write_graphml(to_plain_graph(graph, "graphml"), buffer, named_key_ids=False)
    return buffer.getvalue()
