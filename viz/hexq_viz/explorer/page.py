"""`explore`, which assembles the payload, the style sheet and the ES modules into one HTML document."""

import gzip
import json
import os
from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from math import inf
from pathlib import Path
from string import Template
from typing import get_args

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_bytes
from hexq_graph.utils.validation import check_choice, check_integer
from hexq_viz.explorer.episode_data import DEFAULT_HORIZON
from hexq_viz.explorer.payload import get_explorer_data
from hexq_viz.explorer.schema import ExplorerData, Tab
from hexq_viz.registry import draw
from hexq_viz.scene.fonts import escape_control_characters

WEB_DIRECTORY = files("hexq_viz.explorer") / "web"
_GZIP_LEVEL = 3  # level 6 takes three times as long, and saves a fifth


@dataclass(frozen=True, repr=False)
class Explorer:
    """An interactive page, as returned by `explore`. A notebook displays it in a frame.

    Attributes
    ----------
    hierarchy : Hierarchy
        The hierarchy that the page shows.
    title : str
        The page's heading.
    html : str
        The whole document.
    left_out : tuple of str
        The sentences in which the page names the parts that exceeded its size limits.
    height : int
        The height of the frame in a notebook, in pixels.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> page = explore(hq.decompose(hq.domains.hanoi(2)))
    >>> page.html.splitlines()[0], page.height
    ('<!doctype html>', 640)
    """

    hierarchy: Hierarchy
    title: str
    html: str
    left_out: tuple[str, ...]
    height: int

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to `path`, which must end in .html or .htm, and return the path."""
        return write_bytes(check_html_path(path), self.html.encode())

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        """Return the page in an iframe, followed by a PNG that is visible if an untrusted notebook removes it."""
        png = draw(self.hierarchy)._repr_mimebundle_(include=["image/png"])["image/png"]
        html = _fill_template("notebook.html", self.title, page=escape(self.html), height=self.height, png=png)
        bundle = {"text/html": html, "image/png": png}
        return {kind: bundle[kind] for kind in bundle if kind in (include or bundle) and kind not in (exclude or ())}

    def __repr__(self) -> str:
        return f"<explorer: {self.title}>"


def explore(
    hierarchy: Hierarchy,
    *,
    title: str | None = None,
    tab: Tab = "explore",
    starts: State | Iterable[State] = (),
    horizon: int = DEFAULT_HORIZON,
    detail: float = 1,
    height: int = 640,
) -> Explorer:
    """Build an offline page with a hierarchy's diagrams, explanations, construction, episodes and exercises.

    Parameters
    ----------
    hierarchy : Hierarchy
        The result of `decompose`, or a learner's `run.hierarchy`.
    title : str, optional
        The heading. The default is the model's name.
    tab : {"explore", "build", "play", "practice"}
        The tab that is open initially.
    starts : mapping or iterable of mappings
        States whose episodes are included whatever the model's size. The first is selected initially.
    horizon : int
        The number of steps that are recorded of an episode that may never end.
    detail : float
        A factor for every size limit. For a large model, 2 doubles the page's size and the time to build it.
    height : int
        The height of the frame in a notebook, in pixels.

    Returns
    -------
    Explorer
        The page, to save or to display in a notebook.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> page = explore(hq.decompose(hq.domains.hanoi(2)), title="Week 7")
    >>> page, page.left_out
    (<explorer: Week 7>, ())
    """
    if not isinstance(hierarchy, Hierarchy):
        kind = type(hierarchy).__name__
        raise ModelError(f"hierarchy must be a Hierarchy, such as hq.decompose(mdp) or run.hierarchy; got {kind}")
    check_choice("tab", tab, get_args(Tab.__value__))
    for name, value in (("detail", detail), ("height", height)):
        if not isinstance(value, int | float) or not 0 < value < inf:
            raise ModelError(f"{name} must be a number above 0, not {value!r}")
    check_integer("horizon", horizon, minimum=1)
    title = str(hierarchy.mdp.name if title is None else title)
    start_states = [starts] if isinstance(starts, Mapping) else list(starts)
    data = get_explorer_data(hierarchy, escape_control_characters(title), tab, start_states, detail, int(horizon))
    return Explorer(hierarchy, title, render_page(data), tuple(data["omissions"]), height)


def render_page(data: ExplorerData) -> str:
    """Return an HTML document that mounts the explorer on `data`, and loads no other file."""
    # Base64 cannot contain "</script>", and gzip reduces the diagrams to about a tenth.
    payload = json.dumps(data, separators=(",", ":"), check_circular=False)
    compressed = gzip.compress(payload.encode(), _GZIP_LEVEL, mtime=0)
    return _fill_template(
        "page.html",
        data["title"],
        style=(WEB_DIRECTORY / "explorer.css").read_text("utf-8"),
        import_map=json.dumps({"imports": build_module_urls()}, indent=1, sort_keys=True),
        data=b64encode(compressed).decode(),
    )


def build_module_urls() -> dict[str, str]:
    """Return the `data:` URL of each ES module, by its specifier "hexq/NAME.js".

    A `data:` URL cannot be the base of a relative import, so "./NAME.js" is replaced with that specifier.
    """
    urls = {}
    for file in WEB_DIRECTORY.iterdir():
        if file.name.endswith(".js"):
            source = file.read_text("utf-8").replace(' from "./', ' from "hexq/')
            source += f"//# sourceURL={file.name}"  # Stack traces then show the name instead of the URL.
            urls[f"hexq/{file.name}"] = f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"
    return urls


def check_html_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` if it has an HTML suffix. Browsers need one, and any other may name a file worth keeping."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ModelError(f"the explorer's path must end in .html; got {os.fspath(path)!r}")
    return Path(path)


def _fill_template(filename: str, title: str, **fields: object) -> str:
    template = Template((WEB_DIRECTORY / filename).read_text("utf-8"))
    return template.substitute(fields, title=escape(escape_control_characters(title)))
