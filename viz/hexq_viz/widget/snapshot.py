"""The static output below the widget. A notebook file keeps it, and the widget hides it while it is displayed."""

from base64 import b64decode, b64encode
from html import escape

from hexq_graph.io.model_file import format_document
from hexq_viz.registry import draw
from hexq_viz.widget.session import Session

_MAX_DRAWN_MAP_STATES = 1_000
_CAPTION = "This is a picture of the editor. Run the cell to use it."
_ADVICE = "To restore the edited model, click Restore in the editor, or pass this argument to edit_model:"


def draw_initial_picture(session: Session) -> bytes:
    """Return a PNG for a notebook that is executed without a browser, which would send its own picture."""
    hierarchy = session.solution.hierarchy
    is_small_map = "map" in session.document and hierarchy.mdp.states.count <= _MAX_DRAWN_MAP_STATES
    return b64decode(draw(hierarchy, "map" if is_small_map else "dag")._repr_mimebundle_(["image/png"])["image/png"])


def build_snapshot(session: Session, css_class: str, png: bytes) -> dict[str, str]:
    """Return the MIME bundle with the picture `png` and, after an edit, the argument that restores the model."""
    html, text = f"<p>{_CAPTION}</p>", _CAPTION
    if session.solution.document != session.source.document:
        argument = f'restore=r"""{format_document(session.solution.document)}"""'
        html += f"<details><summary>{_ADVICE}</summary><pre>{escape(argument)}</pre></details>"
        text += f"\n{_ADVICE}\n{argument}"
    source = f"data:image/png;base64,{b64encode(png).decode()}"
    html += f'<img src="{source}" alt="The last picture of the editor" style="max-width: 100%">'
    # Without a kernel, Jupyter shows "model not found" in the widget's output, which precedes this one.
    selector = f".jp-OutputArea-child:has(+ * .{css_class}):has(.jp-OutputArea-output.jupyter-widgets)"
    style = f"<style>{selector}:not(:has(.hexq-editor)) {{ display: none; }}</style>"
    return {"text/html": f'<div class="{css_class}">{style}{html}</div>', "text/plain": text}
