"""Start JupyterLab on loopback with one notebook, and open it in a Playwright page."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat

TIMEOUT_SECONDS = 120


def _wait_for_port(port, process):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"the server did not open port {port}; its exit code is {process.returncode}")


@contextmanager
def serve_notebook(directory, cells):
    """Yield the URL of a notebook with the code `cells`."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port, token = listener.getsockname()[1], secrets.token_hex(16)
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=metadata)
    nbformat.write(notebook, directory / "editor.ipynb")
    arguments = ["jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    arguments += [f"--IdentityProvider.token={token}", "--LabApp.expose_app_in_browser=True"]
    arguments += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    arguments += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
    environment = os.environ | {name: str(directory / ".settings" / name) for name in names}
    with (
        (directory / "server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            _wait_for_port(port, process)
            yield f"http://127.0.0.1:{port}/lab/tree/editor.ipynb?token={token}"
        finally:
            process.terminate()


def open_notebook(page, url):
    """Open `url`, and block every request to another server."""
    origin = "/".join(url.split("/")[:3])
    page.set_default_timeout(TIMEOUT_SECONDS * 1000)
    page.route(lambda other: other.startswith("http") and not other.startswith(origin), lambda route: route.abort())
    page.goto(url)


def run_jupyter_command(page, command):
    """Wait for the kernel, and run a command of JupyterLab, such as "notebook:run-all-cells"."""
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
    page.evaluate("async (command) => { await window.jupyterapp.commands.execute(command); }", command)
