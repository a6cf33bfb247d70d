"""Measure the editor's latency from a click to the repainted picture, in JupyterLab and Chromium.

Run `python benchmarks/editor.py`. Each click adds or removes a wall. The latency runs from the time stamp of the
pointer event to the end of the first frame that shows Python's result. The Python CPU time is that of the same edits
in this process, with the JSON encoding of the result.
"""

import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
from tabulate import tabulate

import hexq_graph as hq
import hexq_viz as viz

sys.path.append(str(Path(__file__).parents[1] / "tests"))

CLICK_COUNT = 12
OBSERVE_SCRIPT = """(root) => {
  window.latencies = [];
  let start;
  root.addEventListener("pointerdown", (event) => (start = event.timeStamp), { capture: true });
  const record = () => window.latencies.push(performance.now() - start);
  const observer = new MutationObserver(() => requestAnimationFrame(() => setTimeout(record)));
  observer.observe(root, { attributeFilter: ["data-serial"] });
}"""


def build_map(is_wall, slip=0.0):
    return hq.from_maze("\n".join("".join(row) for row in np.where(is_wall, "#", ".")), slip=slip)


def build_rooms(side, pitch, slip=0.0):
    """Return a map of equal rooms, with a door in each inner wall."""
    is_line = np.arange(side) % pitch == 0
    is_door = np.arange(side) % pitch == pitch // 2
    is_wall = np.logical_or.outer(is_line, is_line) & ~np.logical_or.outer(is_door, is_door)
    return build_map(np.pad(is_wall[1:-1, 1:-1], 1, constant_values=True), slip)


def build_corridors(side):
    """Return a maze whose corridors are a random spanning tree."""
    graph, rng = nx.grid_2d_graph(*2 * [(side - 1) // 2]), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "weight")
    is_wall = np.ones((side, side), dtype=bool)
    for (a, b), (c, d) in nx.minimum_spanning_edges(graph, data=False):
        is_wall[[2 * a + 1, a + c + 1, 2 * c + 1], [2 * b + 1, b + d + 1, 2 * d + 1]] = False
    return build_map(is_wall)


MODELS = {
    "Taxi": hq.domains.taxi,
    "Taxi, slip 0.2": lambda: hq.domains.taxi(slip=0.2),
    "25 x 25, 16 rooms": lambda: build_rooms(25, 6),
    "25 x 25, 16 rooms, slip 0.2": lambda: build_rooms(25, 6, 0.2),
    "25 x 25, corridors": lambda: build_corridors(25),
    "100 x 100, 121 rooms": lambda: build_rooms(100, 9),
    "100 x 100, 121 rooms, slip 0.2": lambda: build_rooms(100, 9, 0.2),
    "100 x 100, corridors": lambda: build_corridors(100),
}


def list_points(mdp):
    """Return the (row, column) of each click: cells of a map, or edges of Taxi. Every second click reverts one."""
    is_map = hasattr(mdp, "grid_map")
    points = (
        np.argwhere(mdp.grid_map.is_state) if is_map else [(row, col + 0.5) for row in range(5) for col in range(4)]
    )
    return np.random.default_rng(0).choice(points, CLICK_COUNT // 2, replace=False).repeat(2, axis=0).tolist()


def measure_cpu_times(mdp):
    editor, times = viz.edit_model(mdp), []
    for index, (row, column) in enumerate(list_points(mdp)):
        start = time.process_time()
        if hasattr(mdp, "grid_map"):
            editor.paint_cells([(row, column)], "floor" if index % 2 else "wall")
        else:
            wall = (int(row), int(column)), (int(row), int(column) + 1)
            editor.set_wall(*wall, wall not in editor.mdp.hints.walls)
        times.append(1000 * (time.process_time() - start))
    return times


def measure_latencies(editor_page, mdp):
    """Return the latency of each click, and the CPU time of the page's main thread for it."""
    editor_page.root.scroll_into_view_if_needed()
    editor_page.root.evaluate(OBSERVE_SCRIPT)
    editor_page.page.wait_for_timeout(2000)
    page, positions = editor_page.page, [editor_page.locate_point(*point) for point in list_points(mdp)]
    devtools, cpu_times = page.context.new_cdp_session(page), []
    devtools.send("Performance.enable")

    def get_thread_time():
        return next(
            item["value"] for item in devtools.send("Performance.getMetrics")["metrics"] if item["name"] == "ThreadTime"
        )

    for index, position in enumerate(positions):
        start = get_thread_time()
        page.mouse.click(*position)
        page.wait_for_function(f"window.latencies.length > {index}", polling=100)
        cpu_times.append(1000 * (get_thread_time() - start))
        page.wait_for_timeout(100)
    return page.evaluate("window.latencies"), cpu_times


def main():
    from playwright.sync_api import sync_playwright

    from support.notebook_servers import open_notebook, run_jupyter_command, serve_notebook
    from support.widget_host import EditorPage

    script = os.path.abspath(__file__)
    imports = f"import runpy, hexq_viz as viz\nmodels = iter(runpy.run_path({script!r})['MODELS'].values())"
    rows = []
    with (
        TemporaryDirectory() as directory,
        serve_notebook(Path(directory), [imports, "viz.edit_model(next(models)())"]) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 1000})
        open_notebook(page, url)
        for name, build_model in MODELS.items():
            run_jupyter_command(page, "notebook:run-cell" if rows else "notebook:run-all-cells")
            editor_page, mdp = EditorPage(page), build_model()
            editor_page.wait_for_serial(0)
            (latencies, browser_times), load = measure_latencies(editor_page, mdp), os.getloadavg()[0]
            rows.append(
                [name, median(latencies), max(latencies), median(measure_cpu_times(mdp)), median(browser_times), load]
            )
            print(name, *(f"{value:.0f}" for value in rows[-1][1:]), file=sys.stderr)
    headers = ["Model", "Median (ms)", "Maximum (ms)", "Python CPU (ms)", "Browser CPU (ms)", "Load average"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=("", ".0f", ".0f", ".0f", ".0f", ".1f")))


if __name__ == "__main__":
    main()
