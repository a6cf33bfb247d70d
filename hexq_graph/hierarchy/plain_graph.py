"""Convert a hierarchy's graphs to attribute types that networkx's file writers accept."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

import networkx as nx
import numpy as np

from hexq_graph.hierarchy.labels import format_pair
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_value
from hexq_graph.utils.validation import check_choice

type GraphFormat = Literal["portable", "graphml", "json"]

_FORMATS = ("portable", "graphml", "json")
_INVALID_XML_CHARACTER = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_GEXF_RENAMES = {"start": "is_start"}  # GEXF reads `start` as the time at which a node appears


def to_plain_graph(graph: nx.Graph[Any], format: GraphFormat = "portable") -> nx.Graph[int]:
    """Copy a graph, with integer nodes and attributes that GraphML, GEXF and JSON can store.

    Nodes are numbered in the order of `graph`, because distinct nodes such as `1` and `"1"` are equal as
    text. A `Pair` becomes its nested notation and a `SubMDP` its index.

    Parameters
    ----------
    graph
        `hierarchy.dag`, the `graph` of a level, a region or a sub-MDP, or a graph derived from one.
    format
        "portable" suits all three formats: lists and dicts become JSON text, an attribute whose value is
        minus infinity is omitted, and `start` is renamed to `is_start`. "graphml" keeps minus infinity
        and `start`. "json" keeps lists, dicts and `start`, and gives None for minus infinity.

    Returns
    -------
    networkx.Graph
        A new graph of the same class, which holds no reference to the hierarchy.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> plain_graph = hq.to_plain_graph(hq.decompose(hq.domains.taxi()).levels[0].graph)
    >>> plain_graph.edges[0, 1]["pairs"]
    '["(taxi=0, east)"]'
    """
    if not isinstance(graph, nx.Graph):
        raise ModelError(f"graph must be a networkx graph, such as hierarchy.dag or level.graph, not {graph!r}")
    check_choice("format", format, _FORMATS)
    node_indices = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    node_attributes = _convert_attributes([attributes for _, attributes in graph.nodes(data=True)], format)
    edge_attributes = _convert_attributes([attributes for _, _, attributes in edges], format)

    plain_graph = type(graph)()
    plain_graph.graph.update(*_convert_attributes([graph.graph], format))
    plain_graph.add_nodes_from(enumerate(node_attributes))
    plain_graph.add_edges_from(
        (node_indices[source], node_indices[target], attributes)
        for (source, target, _), attributes in zip(edges, edge_attributes, strict=True)
    )
    return plain_graph


def escape_invalid_xml(value: str) -> str:
    """Replace each character that XML forbids with its Python escape sequence."""
    return _INVALID_XML_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), value)


def _convert_attributes(rows: list[dict[str, Any]], format: GraphFormat) -> list[dict[str, Any]]:
    """Convert the attribute dicts of all nodes, or of all edges."""
    if format == "json":
        return [_to_json_value(row) for row in rows]
    renames = _GEXF_RENAMES if format == "portable" else {}
    scalar_rows = [
        {
            renames.get(name, name): _to_scalar(value)
            for name, value in row.items()
            if format == "graphml" or not _is_non_finite(value)
        }
        for row in rows
    ]
    _unify_types(scalar_rows)
    return scalar_rows


def _unify_types(rows: list[dict[str, Any]]) -> None:
    """Give each attribute a single type, in place: GraphML and GEXF declare one type per attribute."""
    types_by_name: defaultdict[str, set[type]] = defaultdict(set)
    for row in rows:
        for name, value in row.items():
            types_by_name[name].add(type(value))
    for name, types in types_by_name.items():
        if len(types) > 1:
            common_type = float if types == {int, float} else str
            for row in rows:
                if name in row:
                    row[name] = common_type(row[name])


def _is_non_finite(value: object) -> bool:
    return isinstance(value, float | np.floating) and not math.isfinite(value)


def _to_json_value(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, Mapping):
        return {format_value(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_json_value(item) for item in value]
    if isinstance(value, Pair):
        return format_pair(value, abbreviate=False)
    if isinstance(value, SubMDP):
        return value.index
    if _is_non_finite(value):
        return None
    return value if type(value) in (bool, int, float) else format_value(value)


def _to_scalar(value: Any) -> Any:
    scalar = float(value) if _is_non_finite(value) else _to_json_value(value)
    if isinstance(scalar, dict | list):
        scalar = json.dumps(scalar, ensure_ascii=False)
    return escape_invalid_xml(scalar) if isinstance(scalar, str) else scalar
