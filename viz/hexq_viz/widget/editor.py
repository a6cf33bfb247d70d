"""`edit_model` and its widget, which passes each request from the browser to the session."""

import json
import os
from base64 import b64decode
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import anywidget
import traitlets
from IPython.display import display

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.ordering import Order, resolve_level_columns
from hexq_graph.io.model_file import Document, format_document
from hexq_graph.io.table.writer import write_table
from hexq_graph.model.hints import Cell
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_bytes
from hexq_viz.explorer.pictures import THEME, format_css_colour
from hexq_viz.widget import edits
from hexq_viz.widget.assets import build_script, build_style_sheet
from hexq_viz.widget.detail_data import get_detail_data, get_level_picture
from hexq_viz.widget.grid import Data
from hexq_viz.widget.session import Session
from hexq_viz.widget.snapshot import build_snapshot, draw_initial_picture
from hexq_viz.widget.source import Model, ModelSource, is_self_contained
from hexq_viz.widget.view_data import get_view_data

_EDITS: dict[str, Callable[..., Document]] = {
    edit.__name__: edit
    for edit in (edits.paint_cells, edits.set_walls, edits.move_stand, edits.set_parameter, edits.set_order)
}


def edit_model(model: Model, *, order: Order | None = None, restore: str | None = None) -> Editor:
    """Open a model in an editor that shows its hierarchy after each edit, in JupyterLab, Notebook or marimo.

    Parameters
    ----------
    model
        An MDP, a file that `read` reads, or a function that returns an MDP. Each argument of such a function must
        have a default, and gets a slider if that is a number.
    order
        The initial order of the variables, as in `decompose`.
    restore
        The text of earlier edits of this model, which a saved notebook shows above the editor's last picture.

    Returns
    -------
    Editor
        The widget. Its `mdp` and `hierarchy` follow the edits, and `model` is not changed.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> editor = edit_model(hq.domains.four_rooms())
    >>> editor.paint_cells([(1, 1)], "wall")
    >>> editor.mdp.states.count, len(editor.hierarchy.levels[0].regions)
    (102, 5)
    """
    source = ModelSource(model)
    if order is not None:
        resolve_level_columns(source.mdp, order)
        source.document = edits.set_order(source.document, order)
    session = Session(source, source.document)
    if restore is not None:
        session.apply_edit(lambda _: source.parse_edits(restore))
    return Editor(session)


class Editor(anywidget.AnyWidget):
    """The widget that `edit_model` returns. Its methods make the same edits as the mouse.

    A cell is (row, column), counted from 0 at the top left. An edit that makes the model invalid stays in the history
    and sets `error`.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> editor = edit_model(hq.domains.taxi())
    >>> editor.move_stand((0, 0), (2, 2))
    >>> editor.mdp.variables["destination"]
    (12, 4, 20, 23)
    >>> editor.undo()
    >>> editor.hierarchy.storage
    776
    """

    _esm = build_script()
    _css = build_style_sheet()
    _settings = traitlets.Dict().tag(sync=True)
    _view = traitlets.Unicode().tag(sync=True)  # JSON text: ipywidgets would search a dict's every item for buffers
    revision = traitlets.Int(0).tag(sync=True)
    """A number that the browser changes after each completed edit. marimo then reruns the cells that use the editor."""

    def __init__(self, session: Session) -> None:
        self._session, self._display_id, self._png = session, f"hexq-snapshot-{uuid4().hex}", b""
        source = session.source
        identity = json.dumps([source.document, repr(source.mdp)]).encode()
        settings = {
            "modelKey": sha256(identity).hexdigest()[:16],
            "snapshotClass": self._display_id,
            "initialDocument": format_document(source.document),
            "background": format_css_colour(THEME.background),
            "valueColours": THEME.ramp,
        }
        self._view_data: Data = {"serial": -1}
        super().__init__(_settings=settings, _view=self._serialize_next_view())
        self.on_msg(self._handle_request)

    @property
    def mdp(self) -> MDP:
        """The edited model. While `error` is set, it is the last valid one."""
        return self.hierarchy.mdp

    @property
    def hierarchy(self) -> Hierarchy:
        """The hierarchy of `mdp`, with the editor's order of the variables."""
        return self._session.solution.hierarchy

    @property
    def error(self) -> str | None:
        """Why the current edits give no valid model, or None."""
        return self._session.error

    @property
    def last_change(self) -> str | None:
        """The sentence that explains the effect of the last edit, or None if there is none."""
        change = self._view_data["change"]
        return str(change["sentence"]) if change else None

    def paint_cells(self, cells: Iterable[Cell], cell_type: str) -> None:
        """Make `cells` of a map "wall", "floor", "start", "goal", "hole", or one-way: "north", "south" and so on."""
        self._apply_edit(partial(edits.paint_cells, cells=cells, cell_type=cell_type))

    def set_wall(self, first: Cell, second: Cell, is_present: bool = True) -> None:
        """Add or remove the wall between two adjacent cells of Taxi."""
        self._apply_edit(partial(edits.set_walls, walls=[(first, second)], is_present=is_present))

    def move_stand(self, source: Cell, target: Cell) -> None:
        """Move Taxi's stand from the cell `source` to `target`. If `target` has a stand, swap the two."""
        self._apply_edit(partial(edits.move_stand, source=source, target=target))

    def resize_grid(self, rows: int, cols: int) -> None:
        """Add or remove rows at the bottom and columns at the right of a map or Taxi."""
        self._apply_edit(partial(edits.resize_grid, rows=rows, cols=cols))

    def set_parameter(self, name: str, value: float) -> None:
        """Set the parameter of a slider, such as "slip" or "discount"."""
        self._apply_edit(partial(edits.set_parameter, name=name, value=json.loads(json.dumps(value, default=float))))

    def set_order(self, order: Order | None) -> None:
        """Set the order of the variables, as in `decompose`. None selects the default order."""
        if order is not None:
            resolve_level_columns(self.mdp, order)
        self._apply_edit(partial(edits.set_order, order=order))

    def undo(self) -> None:
        """Revert the last edit, if there is one."""
        self._session.move_in_history(-1)
        self._publish_view()

    def redo(self) -> None:
        """Apply the last reverted edit again, if there is one."""
        self._session.move_in_history(1)
        self._publish_view()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the edited model for `read`, and return `path`.

        A map or a built-in domain needs a name that ends in ``.json``. Any other model is written as a transition
        table, and needs ``.csv`` or ``.tsv``.
        """
        if self.error:
            raise ModelError(f"the edited model is invalid, so correct it or undo the edit first: {self.error}")
        if not is_self_contained(self._session.document):
            write_table(self.mdp, path)
            return Path(path)
        if Path(path).suffix.lower() != ".json":
            raise ModelError(
                f"path must end in .json, not {os.fspath(path)!r}; for a table, use write_table(editor.mdp)"
            )
        return write_bytes(path, format_document(self._session.document).encode())

    def __repr__(self) -> str:
        return f"<editor: {self.mdp.name}>"

    def _ipython_display_(self) -> None:
        """Display the widget, and below it the snapshot that remains when the kernel is gone."""
        bundle, metadata = self._repr_mimebundle_() or ({}, {})
        display(bundle, metadata=metadata, raw=True)  # type: ignore[no-untyped-call]
        self._png = draw_initial_picture(self._session)
        self._display_snapshot(is_update=False)

    def _apply_edit(self, edit: Callable[[Document], Document]) -> None:
        self._session.apply_edit(edit)
        self._publish_view()

    def _publish_view(self) -> None:
        self._view = self._serialize_next_view()

    def _serialize_next_view(self) -> str:
        self._view_data = get_view_data(self._session) | {"serial": self._view_data["serial"] + 1}
        return json.dumps(self._view_data, separators=(",", ":"))

    def _handle_request(self, _widget: object, request: Data, _buffers: object) -> None:
        """Reply to every request, even one that fails, because the browser sends the next only after the reply."""
        reply: Data = {"id": request["id"]}
        try:
            reply["result"] = self._run_request(request)
        except Exception as error:
            reply["error"] = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        self.send(reply)

    def _run_request(self, request: Data) -> Any:
        session = self._session
        match request:
            case {"type": "edit", "name": name, "arguments": arguments}:
                session.apply_edit(lambda document: _EDITS[name](document, *arguments), request.get("gesture"))
            case {"type": "history", "offset": offset}:
                session.move_in_history(offset)
            case {"type": "restore", "text": text}:
                session.apply_edit(lambda _: session.source.parse_edits(text))
            case {"type": "details", "target": target}:
                # The indices in a target refer to the hierarchy of one view.
                is_current = request["serial"] == self._view_data["serial"]
                return get_detail_data(session.solution, target) if is_current else None
            case {"type": "picture", "level": number}:
                return get_level_picture(session.solution, min(number, len(self.hierarchy.levels)))
            case {"type": "file"}:
                return self._get_file_data()
            case {"type": "snapshot", "png": png}:
                return self._update_snapshot(b64decode(png))
            case _:
                raise ModelError(f"unknown request {request!r}")
        return self._publish_view()

    def _get_file_data(self) -> Data:
        suffix = ".json" if is_self_contained(self._session.document) else ".csv"
        with TemporaryDirectory() as directory:
            text = self.save(Path(directory, f"model{suffix}")).read_text("utf-8")
        return {"name": f"{self.mdp.name}{suffix}", "text": text}

    def _update_snapshot(self, png: bytes) -> None:
        if self._png:  # otherwise IPython has not displayed the editor, as in marimo
            self._png = png or self._png
            self._display_snapshot(is_update=True)

    def _display_snapshot(self, *, is_update: bool) -> None:
        bundle = build_snapshot(self._session, self._display_id, self._png)
        display(bundle, raw=True, display_id=self._display_id, update=is_update)  # type: ignore[no-untyped-call]
