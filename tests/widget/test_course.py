"""A copy of the course works in JupyterLab, with no network."""

import pytest

from hexq_cli.main import main
from notebooks.refresh import NOTEBOOKS
from support.notebook_servers import open_notebook, run_jupyter_command, serve_notebook
from support.widget_host import EditorPage


@pytest.mark.slow
def test_first_notebook_opens_the_editor_and_the_manual_in_jupyterlab(browser, tmp_path):
    assert main(["course", str(tmp_path)]) == 0
    with (
        serve_notebook(tmp_path, []) as url,
        browser.new_page(viewport={"width": 1366, "height": 1000}) as page,
    ):
        open_notebook(page, url.replace("editor.ipynb", NOTEBOOKS[0].name))
        for _ in range(2):
            run_jupyter_command(page, "notebook:run-cell-and-select-next")
        editor = EditorPage(page)
        editor.wait_for_serial(0)
        assert editor.root.locator("path.region").count() == 4
        page.get_by_role("link", name="editor", exact=True).click()
        manual = page.locator(".jp-MarkdownViewer")
        assert manual.locator("h1").text_content().startswith("The editor")
        page.wait_for_function("document.querySelector('.jp-MarkdownViewer img').naturalWidth > 0")
