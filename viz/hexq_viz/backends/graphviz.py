"""Runs the Graphviz library that is bundled with pygraphviz, so that no `dot` executable is required."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from hexq_viz.scene.fonts import get_font_directory

_FONTCONFIG_TEMPLATE = """<fontconfig>
<dir>{bundled}</dir><dir>/usr/share/fonts</dir><dir prefix="xdg">fonts</dir>
<cachedir prefix="xdg">fontconfig</cachedir><cachedir>{temporary_directory}</cachedir>
<config><rescan><int>0</int></rescan></config>
<match target="font"><edit name="hinting"><bool>false</bool></edit><edit name="rgba"><const>none</const></edit></match>
</fontconfig>"""
_SVG_METADATA_PATTERN = re.compile(rb"<!--.*?-->\n|<title>.*?</title>\n|<!DOCTYPE.*?>\n", re.DOTALL)
_lock = Lock()  # Graphviz has global state and is not thread-safe


def render_dot(source: str, format: str, engine: str | None = None, dpi: float | None = None) -> bytes:
    """Render the DOT `source` in a Graphviz output `format`. If `engine` is None, all positions must be fixed."""
    with _lock:
        graph = _load_pygraphviz().AGraph(string=source)
        graph.has_layout = True
        if dpi:
            graph.graph_attr["dpi"] = dpi
        data: bytes = graph.draw(format=format, prog=engine)
        graph.close()
    return _SVG_METADATA_PATTERN.sub(b"", data) if format == "svg" else data


@cache
def _load_pygraphviz() -> Any:
    """Import pygraphviz and initialize it with matplotlib's fonts. System fonts supply any missing glyphs."""
    try:
        import pygraphviz
    except ImportError as error:
        raise ImportError(
            f"Graphviz did not load ({error}). On Debian or Ubuntu, run: "
            "apt-get install libglib2.0-0 libexpat1 libx11-6 libxext6 libxrender1"
        ) from error
    with TemporaryDirectory() as temporary_directory, _use_bundled_fonts(temporary_directory):
        pygraphviz.AGraph(string='graph {a [label="a"]}').draw(format="svg", prog="dot")
    return pygraphviz


@contextmanager
def _use_bundled_fonts(temporary_directory: str) -> Iterator[None]:
    """Set FONTCONFIG_FILE and suppress stderr while fontconfig initializes.

    Fontconfig reads its configuration once, when the first text is laid out, and prints warnings about system
    configuration files that are newer than the bundled library.
    """
    config_path = Path(temporary_directory, "fonts.conf")
    config_path.write_text(
        _FONTCONFIG_TEMPLATE.format(
            bundled=escape(str(get_font_directory())), temporary_directory=escape(temporary_directory)
        ),
        "utf-8",
    )
    previous_config, saved_stderr = os.environ.get("FONTCONFIG_FILE"), os.dup(2)
    os.environ["FONTCONFIG_FILE"] = str(config_path)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_stderr, 2)
        os.close(saved_stderr)
        del os.environ["FONTCONFIG_FILE"]
        if previous_config is not None:
            os.environ["FONTCONFIG_FILE"] = previous_config
