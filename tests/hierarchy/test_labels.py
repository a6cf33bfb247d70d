"""Labels and keys of pairs, and the optimality guarantee."""

import json

import hexq_graph as hq
from hexq_graph.domains import hanoi, taxi
from hexq_graph.hierarchy.labels import format_pair


def test_deep_pair_has_one_abbreviated_label():
    hierarchy = hq.decompose(hanoi(7))
    pair = hierarchy.levels[5].exits[0]
    assert str(pair) == format_pair(pair) == "(disc1=...=disc6=0, 1 to 2)"
    assert str(pair) in hierarchy.explain(pair).headline


def test_plain_graph_does_not_abbreviate_pairs():
    graph = hq.to_plain_graph(hq.decompose(hanoi(7)).levels[5].graph, "json")
    assert all(f"disc{disc}=" in graph.nodes[0]["exits"][0] for disc in range(1, 7))


def test_pair_keys_do_not_depend_on_the_variable_order():
    orders = [[("taxi", "passenger"), "destination"], [("passenger", "taxi"), "destination"]]
    first, second = ({pair.key for pair in hq.decompose(taxi(), order).levels[0].exits} for order in orders)
    assert first == second == {((("passenger", "taxi"), ("taxi", stand)), "putdown") for stand in (0, 4, 20, 23)}


def test_optimality_prints_and_serializes_as_a_string():
    optimality = hq.decompose(taxi()).optimality
    assert (str(optimality), repr(optimality), json.dumps(optimality)) == ("global", "'global'", '"global"')
