"""User-supplied names are rendered verbatim in every format."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import networkx as nx
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.backends.graphviz import render_dot
from support.svg_document import SvgDocument

NAMES = [
    "a::b",
    "<s>",
    "x&y",
    "&amp;",
    "node",
    "back\\",
    "\\N\\l",
    'say "hi"',
    "it's",
    "$x$",
    "αβγ",
    "]]>",
    "<!--",
    "{a|b}",
]


def build_named_hierarchy(name):
    """Decompose a model that uses `name` for itself, a variable, a value and its action."""

    def step(state, action):
        is_at_target = state[name] == name
        return (
            hq.Outcome({name: name}, -1, done=is_at_target and state["lap"] == 1)
            if state["lap"] or not is_at_target
            else hq.Outcome({name: 0, "lap": 1}, -1)
        )

    return hq.decompose(hq.MDP({name: [0, name], "lap": [0, 1]}, [name], step, name=name), order=[name, "lap"])


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_names_are_preserved_in_svg_and_dot(name, capfd):
    h = build_named_hierarchy(name)
    level = viz.draw(h.levels[0])
    document = SvgDocument(level)
    assert document.get_texts("state-1") == document.get_texts("edge-0-1-label") == [name]
    assert f"Level 1: {name}" in document.get_texts()
    assert (
        document.groups["edge-0-1"].find(".//{*}a").get("{http://www.w3.org/1999/xlink}title") == f"({name}=0, {name})"
    )
    graphviz_svg = SimpleNamespace(render=lambda format: render_dot(level.render("dot").decode(), format))
    assert [text for text in SvgDocument(graphviz_svg).get_texts() if text.strip()] == document.get_texts()
    assert SvgDocument(viz.draw(h)).get_texts("action-0") == [name]
    assert name in SvgDocument(viz.draw(h, "ranking")).get_texts()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", NAMES)
def test_names_are_preserved_in_graph_files(name):
    picture = viz.draw(build_named_hierarchy(name).levels[0])
    graphml = nx.parse_graphml(picture.render("graphml").decode())
    assert graphml.nodes["1"]["label"] == name
    assert json.loads(graphml.edges["0", "1"]["actions"]) == [name]
    assert nx.node_link_graph(json.loads(picture.render("json")), edges="edges").edges[0, 1]["actions"] == [name]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
@pytest.mark.parametrize("view", ["dag", "storage"])
def test_names_are_preserved_in_pdf(view):
    name = '<s> x&y \\N "q" $x$ αβ'
    pdf = viz.draw(build_named_hierarchy(name), view).render("pdf")
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert name in " ".join(text.split())
    assert b"/Subtype /Image" not in pdf


def test_integer_and_equal_looking_string_are_distinct_states():
    h = hq.decompose(
        hq.MDP({"x": [1, "1"]}, ["go"], lambda state, _: hq.Outcome({"x": "1"}, -1, done=state["x"] == "1"))
    )
    picture = viz.draw(h.levels[0])
    document = SvgDocument(picture)
    assert document.get_centre("state-0") != document.get_centre("state-1")
    assert list(nx.parse_graphml(picture.render("graphml").decode()).edges) == [("0", "1")]
    assert [node["values"]["x"] for node in json.loads(picture.render("json"))["nodes"]] == [1, "1"]


def test_control_characters_are_escaped():
    h = build_named_hierarchy("a\x00\x1b")
    assert SvgDocument(viz.draw(h.levels[0])).get_texts("state-1") == ["a\\x00\\x1b"]
    assert "a\\x00\\x1b" in SvgDocument(viz.draw(h, "ranking")).get_texts()
    assert len(nx.parse_graphml(viz.draw(h).render("graphml").decode())) == 3
