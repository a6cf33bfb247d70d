"""Fixtures that open saved pages in Chromium. Any network request, console error or exception fails the test."""

import base64
import gzip
import json
import re
from functools import cache

import gymnasium
import pytest

import hexq_graph as hq
import hexq_viz as viz

MAZE = "\n".join(
    "".join("#" if (x % 6 == 5 and y % 6 != 2) or (y % 6 == 5 and x % 6 != 2) else "." for x in range(23))
    for y in range(17)
)
MAZE = f"S{MAZE[1:-1]}G"
MARKUP_NAME = "</script><img src=x onerror=alert(1)>"


def step_valves(state, action):
    """No hints. a<->b -> c<->d, with exits at a and d and starts at a and c: two regions. e is a dead end."""
    pipe = state["pipe"]
    if action == "open":
        return hq.Outcome({"tank": 1}, reward=-1, done=state["tank"] == 1) if pipe in "ad" else []
    next_pipe = {"on": dict(zip("abcde", "bcdee")), "back": dict(zip("abcde", "aacce"))}[action][pipe]
    return hq.Outcome({"pipe": next_pipe}, reward=-1)


def step_tolls(state, action):
    """a<->b at the step reward, with a toll from b to c. From c, d follows and no cycle can be reached."""
    town = state["town"]
    if town == "d":
        return hq.Outcome({"town": "a", "lap": 1}, reward=5, done=state["lap"] == 1) if action == "on" else []
    if action == "back":
        return hq.Outcome({"town": "a"}, reward=-1) if town == "b" else []
    return hq.Outcome({"town": chr(ord(town) + 1)}, reward=-3 if town == "b" else -1)


def build_markup_mdp():
    """Return an MDP whose names are markup or template fields unless they are escaped."""
    values = [MARKUP_NAME, "<!--<script>", '$data & "x"']

    def step(state, action):
        index = values.index(state["</script>"])
        if action == "<b>go</b>":
            return hq.Outcome({"</script>": values[(index + 1) % 3]}, reward=-1)
        return hq.Outcome({"</style>": "${x}"}, reward=-1, done=state["</style>"] == "${x}") if index == 0 else []

    variables = {"</script>": values, "</style>": ["α", "${x}"]}
    return hq.MDP(variables, ["<b>go</b>", "</iframe>"], step, name=f"</title>{MARKUP_NAME}")


MODELS = {
    "taxi": lambda: hq.decompose(hq.domains.taxi()),
    "slippery": lambda: hq.decompose(hq.domains.taxi(slip=0.2)),
    "doors": lambda: hq.decompose(hq.domains.one_way_doors()),
    "hanoi": lambda: hq.decompose(hq.domains.hanoi(3)),
    "valves": lambda: hq.decompose(
        hq.MDP({"pipe": "abcde", "tank": [0, 1]}, ["on", "back", "open"], step_valves, start={"pipe": ["a", "c"]})
    ),
    "flat": lambda: hq.decompose(hq.domains.hanoi(2), order=[("disc1", "disc2")]),
    "learned": lambda: hq.learn(hq.domains.rooms(slip=0.2), steps=400, seed=0).hierarchy,
    "patrol": lambda: hq.decompose(hq.domains.patrol()),
    "tolls": lambda: hq.decompose(
        hq.MDP({"town": "abcd", "lap": [0, 1]}, ["on", "back"], step_tolls, discount=0.9), order=["town", "lap"]
    ),
    "slippery rooms": lambda: hq.decompose(hq.domains.rooms(slip=0.2)),
    "four rooms": lambda: hq.decompose(hq.domains.four_rooms()),
    "maze": lambda: hq.decompose(hq.from_maze(MAZE)),
    "lake": lambda: hq.decompose(hq.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"))),
    "markup": lambda: hq.decompose(build_markup_mdp()),
}


@cache
def build_explorer(name):
    return viz.explore(MODELS[name]())


@pytest.fixture(scope="session")
def get_explorer():
    """Return the cached explorer for a key of `MODELS`."""
    return build_explorer


@pytest.fixture(scope="session")
def read_payload():
    """Return the payload of an explorer."""

    def read_payload(page):
        encoded = re.search(r'<script id="data"[^>]*>(.*?)</script>', page.html)[1]
        return json.loads(gzip.decompress(base64.b64decode(encoded)))

    return read_payload


class ExplorerPage:
    """A page object with the mouse and keyboard actions of a user."""

    def __init__(self, page):
        self.page = page
        self.tab = page.locator("section:not([hidden])")
        self.panel, self.caption = self.tab.locator("aside"), self.tab.locator(".caption")
        self.stage = self.tab.locator(".stage > svg").first

    def get_element(self, name):
        return self.tab.locator(f'.stage [data-id="{name}"]')

    def get_centre(self, name):
        box = self.get_element(name).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click_elements(self, *names):
        for name in names:
            self.page.mouse.click(*self.get_centre(name))

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def click_button(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def open_tab(self, tab):
        self.page.get_by_role("tab", name=tab).click()

    def select_option(self, name, option):
        self.tab.get_by_role("combobox", name=name, exact=True).select_option(label=option)

    def get_highlighted_ids(self):
        return set(
            self.tab.locator("[data-highlight]").evaluate_all(
                "elements => elements.map(element => element.dataset.highlight)"
            )
        )

    def shows_explanation(self, explanation):
        panel_text = self.panel.text_content()
        return all(sentence in panel_text for sentence in [explanation.headline, *explanation.details])


@pytest.fixture
def open_explorer(browser, tmp_path):
    """Open an `Explorer`, a key of `MODELS` or an HTML string from a file:// URL."""
    contexts, errors = [], []

    def open_explorer(source, size=(1366, 720), **settings):
        source = build_explorer(source) if source in MODELS else source
        path = tmp_path / f"page{len(contexts)}.html"
        path.write_text(source, encoding="utf-8") if isinstance(source, str) else source.save(path)
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, offline=True, reduced_motion="reduce", **settings))
        page = contexts[-1].new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("request", lambda request: request.url == path.as_uri() or errors.append(request.url))
        page.goto(path.as_uri())
        if not isinstance(source, str):
            page.wait_for_selector(".stage > svg[viewBox]")
        return ExplorerPage(page)

    yield open_explorer
    for context in contexts:
        context.close()
    assert not errors
