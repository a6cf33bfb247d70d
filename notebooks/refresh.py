"""Execute the notebooks and store their compressed outputs.

Usage: python notebooks/refresh.py [NOTEBOOK ...]
"""

import re
import sys
import time
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
_EMBEDDED_PNG_PATTERN = re.compile(r'src="data:image/png;base64,([^"]+)"')


def execute_notebook(notebook: nbformat.NotebookNode) -> None:
    """Run all cells in a temporary directory, which is deleted with the files that they write."""
    with TemporaryDirectory() as directory:
        resources = {"metadata": {"path": directory}}
        options = {"record_timing": False, "coalesce_streams": True, "store_widget_state": False}
        NotebookClient(notebook, timeout=600, resources=resources, **options).execute()


def compress_outputs(notebook: nbformat.NotebookNode) -> None:
    """Keep each picture only as a 256-colour PNG, which every code host renders. Of an editor, keep its snapshot."""
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(filter(_is_static_output, cell.outputs))
            for output in cell.outputs:
                data = output.get("data", {})
                embedded_png = _EMBEDDED_PNG_PATTERN.search(data.get("text/html", ""))
                if png := data.get("image/png") or (embedded_png and embedded_png[1]):
                    output.data = {"image/png": _quantize_png(png), "text/plain": data.get("text/plain", "")}


def _is_static_output(output: nbformat.NotebookNode) -> bool:
    """Return False for a widget, which needs a kernel, and for the blank line that a progress bar leaves."""
    return WIDGET_MIME_TYPE not in output.get("data", ()) and not output.get("text", "").isspace()


def _quantize_png(base64_png: str) -> str:
    image, buffer = Image.open(BytesIO(b64decode(base64_png))), BytesIO()
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(buffer, "png", optimize=True)
    return b64encode(buffer.getvalue()).decode()


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        notebook, start_time = nbformat.read(path, as_version=4), time.perf_counter()
        execute_notebook(notebook)
        seconds = time.perf_counter() - start_time
        compress_outputs(notebook)
        nbformat.write(notebook, path)
        print(f"{path.name}: {seconds:.1f} s, {path.stat().st_size // 1000} kB")
