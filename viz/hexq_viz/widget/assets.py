"""The script and the style sheet of the widget, assembled from its own files and those of the explorer."""

import json
import posixpath
import re
from importlib.resources import files

_IMPORT = re.compile(r' from "(\.[^"]+)"')
# anywidget loads one module, from a URL that cannot be the base of a relative import. That module therefore holds the
# source of all the others, and gives each a blob URL.
_LOADER = """
const urls = {};
const createModuleUrl = (path) => {
  const source = SOURCES[path].replace(/ from "([^"]+)"/g, (_, imported) => ` from "${createModuleUrl(imported)}"`);
  return (urls[path] ??= URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
};
export default (await import(createModuleUrl(Object.keys(SOURCES)[0]))).default;
"""


def read_asset(path: str) -> str:
    """Return the text of the file at `path` in the package."""
    return (files("hexq_viz") / path).read_text("utf-8")


def build_script() -> str:
    """Return one ES module that contains editor.js and every module that it imports."""
    sources: dict[str, str] = {}

    def add_module(path: str) -> str:
        path = posixpath.normpath(path)
        if path not in sources:
            sources[path], directory = "", posixpath.dirname(path)
            sources[path] = _IMPORT.sub(
                lambda match: f' from "{add_module(f"{directory}/{match[1]}")}"', read_asset(path)
            )
        return path

    add_module("widget/web/editor.js")
    return f"const SOURCES = {json.dumps(sources)};{_LOADER}"


def build_style_sheet() -> str:
    """Return the explorer's style sheet, followed by the editor's."""
    return read_asset("explorer/web/explorer.css") + read_asset("widget/web/editor.css")
