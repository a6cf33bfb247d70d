"""Reference models, and an SVG parser for geometric assertions on diagrams."""

import re
from functools import cache
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

import hexq_graph as hq

SVG = "{http://www.w3.org/2000/svg}"


def make_corridors():
    """Return an MDP without hints. Level 1 has four SCCs in three regions, and one stochastic transition."""
    successors = {"a": {"go": "b"}, "b": {"back": "a", "go": "c"}, "c": {"go": "d"}, "d": {"back": "c", "go": "e"}}
    successors |= {"e": {"go": "f"}, "f": {"go": "g"}, "g": {"back": "f"}}
    exit_rewards = {"a": -9, "d": -4, "g": -1}

    def step(state, action):
        position = state["place"]
        if action == "leave" and position in exit_rewards:
            changes = {"floor": min(state["floor"] + 1, 2), "place": "c" if position == "d" else "a"}
            return hq.Outcome(changes, exit_rewards[position], done=state["floor"] == 2)
        if action not in successors[position]:
            return []
        if position == "c":
            return [hq.Outcome({"place": "d"}, -1, 0.7), hq.Outcome({}, -1, 0.3)]
        return hq.Outcome({"place": successors[position][action]}, -1)

    variables = {"place": "abcdefg", "floor": range(3)}
    return hq.MDP(variables, ["go", "back", "leave"], step, start={"place": ["a", "c", "f"]}, name="Corridors")


MODELS = {
    "taxi": hq.domains.taxi,
    "slippery taxi": lambda: hq.domains.taxi(slip=0.2),
    "rooms": hq.domains.rooms,
    "25 rooms": lambda: hq.domains.rooms(5),
    "hanoi": lambda: hq.domains.hanoi(4),
    "corridors": make_corridors,
}


@cache
def get_hierarchy(model_name):
    return hq.decompose(MODELS[model_name]())


class TextBox(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float


class SvgDocument:
    """The parsed SVG of a picture. `groups` maps ids to `<g>` elements. Points are complex numbers."""

    def __init__(self, picture):
        self.root = ElementTree.fromstring(picture.render("svg"))
        self.groups = {group.get("id"): group for group in self.root.iter(f"{SVG}g") if group.get("id")}

    def get_ids(self, class_name):
        return [group_id for group_id, group in self.groups.items() if class_name in group.get("class", "").split()]

    def get_texts(self, group_id=None):
        return [element.text or "" for element in (self.groups[group_id] if group_id else self.root).iter(f"{SVG}text")]

    def contains_text(self, phrase):
        return phrase in " ".join(self.get_texts())

    def get_bounds(self, group_id):
        """Return the top left and bottom right corners of the bounding box of a shape."""
        group = self.groups[group_id]
        if (ellipse := group.find(f".//{SVG}ellipse")) is not None:
            x, y, radius_x, radius_y = (float(ellipse.get(key)) for key in ("cx", "cy", "rx", "ry"))
            return complex(x - radius_x, y - radius_y), complex(x + radius_x, y + radius_y)
        if (rectangle := group.find(f".//{SVG}rect")) is not None:
            x, y, width, height = (float(rectangle.get(key)) for key in ("x", "y", "width", "height"))
            return complex(x, y), complex(x + width, y + height)
        shape = next(element for element in group.iter() if element.get("d") or element.get("points"))
        points = _parse_points(shape.get("d") or shape.get("points"))
        return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())

    def get_centre(self, group_id):
        return sum(self.get_bounds(group_id)) / 2

    def get_fill(self, group_id):
        return next(element.get("fill") for element in self.groups[group_id].iter() if element.get("fill"))

    def get_arrowheads(self, group_id):
        return self.groups[group_id].findall(f".//{SVG}polygon")

    def sample_path(self, group_id):
        """Return 40 points on each Bézier segment of an edge."""
        points, t = _parse_points(self.groups[group_id].find(f".//{SVG}path").get("d")), np.linspace(0, 1, 40)
        segments = zip(points[::3], points[1::3], points[2::3], points[3::3])
        return np.concatenate(
            [(1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d for a, b, c, d in segments]
        )

    def iter_text_boxes(self):
        """Yield the bounding box of each line of text in a Graphviz SVG, as measured by matplotlib."""
        for element in self.root.iter(f"{SVG}text"):
            if text := (element.text or "").strip():
                size, x, y = (float(element.get(key)) for key in ("font-size", "x", "y"))
                family, weight = element.get("font-family").split(",")[0], element.get("font-weight", "normal")
                width = size * _measure_width(text, family, weight)
                left = x - width * {"start": 0, "middle": 0.5, "end": 1}[element.get("text-anchor")]
                yield TextBox(text, left, y - 0.72 * size, left + width, y)

    def find_layout_violations(self):
        """Describe each label that overlaps another or is clipped, and each arrow that crosses a node or a label."""
        labels, (low, high) = list(self.iter_text_boxes()), self._get_page_bounds()
        violations = [
            f"{a.text!r} overlaps {b.text!r}"
            for a, b in combinations(labels, 2)
            if a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom
        ]
        violations += [
            f"{box.text!r} is clipped"
            for box in labels
            if box.left < low.real or box.right > high.real or box.top < low.imag or box.bottom > high.imag
        ]
        node_ids = [node_id for class_name in ("state", "sub-mdp", "action") for node_id in self.get_ids(class_name)]
        obstacles = [(node_id, np.hypot, *self.get_bounds(node_id)) for node_id in node_ids]
        obstacles += [
            (box.text, np.maximum, complex(box.left, box.top), complex(box.right, box.bottom)) for box in labels
        ]
        for edge_id in filter(self.get_arrowheads, self.get_ids("edge")):
            points = self.sample_path(edge_id)
            for name, norm, low, high in obstacles:
                offset, half_size = points - (low + high) / 2, (high - low) / 2
                if (norm(abs(offset.real) / half_size.real, abs(offset.imag) / half_size.imag) < 0.92).any():
                    violations.append(f"{edge_id} crosses {name!r}")
        return violations

    def _get_page_bounds(self):
        points = _parse_points(self.groups["graph0"][0].get("points"))
        return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())


def _parse_points(text):
    return np.array([complex(float(x), float(y)) for x, y in re.findall(r"(-?[\d.]+),(-?[\d.]+)", text)])


@cache
def _measure_width(text, family, weight):
    font = FontProperties(family=[family], weight=weight, size=100)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 100
