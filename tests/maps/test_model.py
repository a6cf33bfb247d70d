import random

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq

MAP = """\
#########
#S..#...#
#...>...#
#...#...#
##.###^##
#...#...#
#.......#
#...#..G#
#########
"""
ARROWS = {"^": (-1, 0), "v": (1, 0), ">": (0, 1), "<": (0, -1)}


def compute_cell_values(mdp):
    hierarchy = hq.decompose(mdp)
    return {mdp.hints.get_cell(state): hierarchy.value(state) for state in mdp.states}


def compute_shortest_path_values(rows):
    """Return minus the distance to a goal from each cell."""
    signs = {(r, c): sign for r, row in enumerate(rows) for c, sign in enumerate(row) if sign != "#"}
    graph = nx.DiGraph()
    graph.add_nodes_from(signs)
    for (r, c), sign in signs.items():
        directions = [ARROWS[sign]] if sign in ARROWS else ARROWS.values()
        graph.add_edges_from(
            ((r + down, c + right), (r, c)) for down, right in directions if (r + down, c + right) in signs
        )
    distance = nx.multi_source_dijkstra_path_length(graph, {cell for cell in signs if signs[cell] == "G"})
    return {cell: -distance.get(cell, np.inf) for cell in signs if signs[cell] != "G"}


@pytest.mark.parametrize("seed", range(20))
def test_values_equal_shortest_paths_for_any_tile(seed):
    rng = random.Random(seed)
    rows = ["".join(rng.choices(".#^v<>", [14, 4, 1, 1, 1, 1], k=9)) for _ in range(6)]
    rows[0], rows[-1] = "S" + rows[0][1:], rows[-1][:-1] + "G"
    tile = [None, 1, 3, (2, 5), 50][seed % 5]
    assert compute_cell_values(hq.from_maze("\n".join(rows), tile)) == compute_shortest_path_values(rows)


FORMATTING_VARIANTS = {
    "spaces for floor": MAP.replace(".", " "),
    "trailing spaces": MAP.replace("\n", "   \t\n"),
    "ragged": MAP.replace(".#\n", ".\n", 3),
    "ragged, with spaces": MAP.replace(".", " ").replace("#\n", "###  \n", 2),
    "indented": "\n" + "".join(f"\t  {line}\n" for line in MAP.splitlines()),
    "a margin of spaces": "#\n" + "".join(f"  {line}\n" for line in MAP.splitlines()),
    "byte-order mark and CRLF": "\ufeff" + MAP.replace("\n", "\r\n"),
    "lower case": MAP.lower(),
    "title and legend": f"# My maze\n\n{MAP}\nS marks the start\n",
    "blank lines": MAP.replace("\n", "\n\n"),
    "no border": "\n".join(line[1:-1] for line in MAP.splitlines()[1:-1]),
    "no border, trimmed spaces": "\n".join(line[1:-1].replace(".", " ").rstrip() for line in MAP.splitlines()[1:-1]),
}


@pytest.mark.parametrize("name", ["my.maze", "my.txt"])
@pytest.mark.parametrize("text", FORMATTING_VARIANTS.values(), ids=FORMATTING_VARIANTS)
def test_formatting_variants_give_the_same_model(text, name, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    mdp = hq.read(tmp_path / name, tile=4)
    assert compute_cell_values(mdp) == compute_shortest_path_values([line[1:-1] for line in MAP.splitlines()[1:-1]])
    assert list(mdp.starts) == [{"position": 0, "room": 0}]


def test_single_line_string_is_parsed_as_map():
    assert compute_cell_values(hq.read("S.G")) == {(0, 0): -2, (0, 1): -1}


@pytest.mark.parametrize("rooms", [4, 30])
def test_rooms_that_are_not_square_are_found(rooms):
    room = [".......#", ".......#", "........", ".......#", ".......#", "###.####"]
    text = "\n".join(row * rooms for row in room * rooms).replace(".", "G", 1)
    mdp = hq.from_maze(text)
    assert sum(label.startswith("shape") for label in mdp.hints.labels["room"].values()) == rooms**2
    assert mdp.starts.count == mdp.states.count


@pytest.mark.parametrize(
    ("text", "tile", "message"),
    [
        (MAP.replace(">", "x"), None, "line 3, column 5: 'x' is not a sign"),
        (MAP.replace(">", "\t"), None, "line 3, column 5"),
        (MAP.replace("##.###^##", "more to come"), None, "line 5: this is not a row"),
        ("#G#", None, "no floor"),
        ("\n", None, "no maze"),
        (MAP, 0, "tile must be"),
        (MAP, "4", "tile must be"),
        ("G" + ("." * 2000 + "\n") * 2000, None, "cells in the maze"),
    ],
    ids=range(8),
)
def test_invalid_map_is_rejected(text, tile, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.from_maze(text, tile)
