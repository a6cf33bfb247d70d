"""Output formats, reproducibility, and protection of existing files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
from PIL import Image

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main
from support.svg_document import SvgDocument, get_hierarchy


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_save_selects_format_by_suffix(tmp_path):
    picture = viz.draw(get_hierarchy("taxi"))
    for name, signature in {"a.svg": b"<?xml", "a.PDF": b"%PDF", "a.png": b"\x89PNG", "a.dot": b"digraph"}.items():
        assert picture.save(tmp_path / name).read_bytes().startswith(signature)
    with pytest.raises(hq.ModelError, match="choose from 'svg'"):
        picture.save(tmp_path / "a.bmp")
    with pytest.raises(OSError, match=r"cannot write .*missing"):
        picture.save(tmp_path / "missing" / "a.svg")
    assert len(read_directory(tmp_path)) == 4


def test_diagram_keeps_its_scene_and_creates_graphviz_once():
    diagram = viz.draw(get_hierarchy("taxi"))
    assert "sub-1-0" in {shape.tag.id for shape in diagram.canvas.shapes}
    assert "graphviz" not in vars(diagram)
    assert SvgDocument(diagram).get_fill("sub-1-0") != "gold"
    diagram.graphviz.node("sub-1-0", fillcolor="gold")
    assert SvgDocument(diagram).get_fill("sub-1-0") == "gold"


@pytest.mark.slow
def test_svg_of_grid_imports_neither_graphviz_nor_matplotlib():
    code = "import sys, hexq_graph as hq, hexq_viz as viz; viz.draw(hq.domains.taxi()).svg(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pygraphviz" not in modules
    assert "matplotlib" not in modules


@pytest.mark.parametrize("view", ["dag", "storage"])
def test_png_size_matches_dpi(view, tmp_path):
    picture = viz.draw(get_hierarchy("taxi"), view)
    for dpi in (50, 300):
        with Image.open(picture.save(tmp_path / "a.png", dpi)) as image:
            assert image.size == pytest.approx([side / 72 * dpi for side in picture.size], rel=0.02)


def test_graph_files_round_trip_through_networkx(tmp_path):
    hierarchy = get_hierarchy("corridors")
    viz.export(hierarchy, tmp_path, ["graphml", "json"])
    graphs = {
        "dag": hierarchy.dag,
        "level-1": hierarchy.levels[0].graph,
        "level-1-sub-mdp-1": hierarchy.levels[0].sub_mdps[1].graph,
    }
    for name, graph in graphs.items():
        data = json.loads((tmp_path / f"{name}.json").read_bytes(), parse_constant=pytest.fail)
        for loaded_graph in (nx.read_graphml(tmp_path / f"{name}.graphml"), nx.node_link_graph(data, edges="edges")):
            assert nx.is_isomorphic(graph, loaded_graph, node_match=lambda a, b: a["label"] == b["label"])
    assert nx.read_graphml(tmp_path / "level-1.graphml").edges["2", "3"]["probabilities"] == "[0.7]"


@pytest.mark.slow
def test_export_is_reproducible_in_isolated_process(tmp_path):
    """The subprocess has another hash seed, no display, no `dot` executable and no system font configuration."""
    (tmp_path / "empty.conf").write_text("<fontconfig/>")
    package_roots = Path(hq.__file__).parent.parent, Path(viz.__file__).parent.parent
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    env |= {"PYTHONHASHSEED": "7", "PATH": "", "FONTCONFIG_FILE": str(tmp_path / "empty.conf")}
    env["PYTHONPATH"] = os.pathsep.join(map(str, package_roots))
    command = [
        sys.executable,
        "-m",
        "hexq_cli",
        "export",
        "rooms",
        "-o",
        tmp_path / "subprocess",
        "--format",
        "svg,dot,pdf",
    ]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    for path in viz.export(get_hierarchy("rooms"), tmp_path / "in_process", "svg,dot"):
        assert path.read_bytes() == (tmp_path / "subprocess" / path.name).read_bytes(), path.name
    assert b"DejaVuSans" in (tmp_path / "subprocess" / "dag.pdf").read_bytes()


@pytest.mark.slow
def test_export_overwrites_only_unchanged_exported_files(tmp_path):
    (tmp_path / "notes.txt").write_text("user text")
    viz.export(get_hierarchy("rooms"), tmp_path, "dot")
    viz.export(get_hierarchy("corridors"), tmp_path, "dot")
    assert "Corridors" in (tmp_path / "dag.dot").read_text("utf-8")
    assert (tmp_path / "notes.txt").read_text() == "user text"

    (tmp_path / "world.dot").write_text("edited by hand")
    (tmp_path / "dag.json").write_text("never exported")
    before = read_directory(tmp_path)
    with pytest.raises(FileExistsError, match=r"dag\.json, world\.dot"):
        viz.export(get_hierarchy("rooms"), tmp_path, "dot,json")
    assert read_directory(tmp_path) == before


@pytest.mark.slow
def test_export_command_writes_all_views(tmp_path, capsys):
    assert main(["export", "taxi", "-o", str(tmp_path / "a" / "b"), "--format", "svg, GIF", "--theme", "thesis"]) == 0
    names = {"dag", "world", "ranking", "storage", "value", "episode", "level-3-sub-mdp-root", "level-2-abstract"}
    names |= {f"level-1{view}" for view in ("", "-exits", "-regions", "-sub-mdps", "-sub-mdp-3", "-why-an-exit")}
    assert {f"{name}.svg" for name in names} | {"episode.gif"} <= set(read_directory(tmp_path / "a" / "b"))
    assert "dag.svg" in capsys.readouterr().out


@pytest.mark.parametrize("option", [["--format", "svg,bmp"], ["--format", ""], ["--theme", "dark"], ["--dpi", "-1"]])
def test_invalid_option_writes_no_files(option, tmp_path, capsys):
    assert main(["export", "rooms", "-o", str(tmp_path / "out"), *option]) == 1
    assert capsys.readouterr().err.startswith("hexq: ")
    assert not (tmp_path / "out").exists()


def test_csv_output_path_exports_transition_table(tmp_path):
    table = tmp_path / "rooms.csv"
    assert main(["export", "rooms", "-o", str(table)]) == 0
    assert hq.decompose(hq.read(table)).storage == 412


def test_image_output_path_exports_only_dag(tmp_path):
    picture = tmp_path / "taxi.svg"
    assert main(["export", "taxi", "-o", str(picture)]) == 0
    assert "The HexQ DAG of Taxi" in picture.read_text("utf-8")
