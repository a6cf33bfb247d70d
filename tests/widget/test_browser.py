"""The editor in a browser, used with the mouse and the keyboard."""

import json

import pytest

import hexq_graph as hq
from support.notebook_servers import open_notebook, run_jupyter_command, serve_notebook
from support.widget_host import EditorPage

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"


def get_centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def get_row(editor, index):
    return "".join(editor.mdp.grid_map.cell_types[index])


def test_click_repaints_only_its_own_editor(open_editors):
    (edited, other), (ui, other_ui), _ = open_editors(hq.domains.four_rooms(), hq.domains.four_rooms())
    ui.click_point(1, 1)
    ui.wait_for_serial(1)
    assert (edited.mdp.states.count, other.mdp.states.count) == (102, 103)
    assert (ui.get_measure("Storage"), other_ui.get_measure("Storage")) == ("966", "978")
    assert [page.root.locator("path.region").count() for page in (ui, other_ui)] == [5, 4]
    assert ui.status.text_content() == edited.last_change
    assert ui.root.locator(".lost-exit").count() == ui.root.locator(".changed-region").count() == 1


def test_drag_drops_stale_edits_and_is_one_undo_step(open_editors):
    (editor,), (ui,), requests = open_editors(hq.domains.four_rooms())
    ui.page.evaluate("() => { window.replyGate = new Promise((resolve) => (window.openGate = resolve)); }")
    ui.drag_between(ui.locate_point(2, 7), ui.locate_point(2, 10), 12)
    assert ui.root.locator(".wall-preview").count() == 1
    ui.page.evaluate("window.openGate()")
    ui.root.locator(".wall-preview").wait_for(state="detached")
    cell_counts = [len(request["arguments"][0]) for request in requests if request["type"] == "edit"]
    assert cell_counts in ([1, 4], [4])
    assert get_row(editor, 2) == "#.....#####.#"
    ui.page.keyboard.press("Control+z")
    ui.wait_for_serial(len(cell_counts) + 1)
    assert get_row(editor, 2) == "#.....#.....#"


def test_tool_paints_its_cell_type(open_editors):
    (editor,), (ui,), _ = open_editors(hq.from_maze("#......\n......G"))
    for serial, (tool, column) in enumerate(
        [("Floor", 0), ("Start", 1), ("Goal", 2), ("One-way", 3), ("One-way", 3)], 1
    ):
        ui.click_button(tool)
        ui.click_point(0, column)
        ui.wait_for_serial(serial)
    ui.root.locator(".board > svg").focus()
    for key in ("2", "ArrowRight", "Enter"):
        ui.page.keyboard.press(key)
    ui.wait_for_serial(6)
    ui.root.get_by_label("cols value").fill("8")
    ui.page.keyboard.press("Enter")
    ui.wait_for_serial(7)
    assert get_row(editor, 0) == ".SGv#..."


def test_taxi_wall_stand_and_slider(open_editors):
    (editor,), (ui,), _ = open_editors(hq.domains.taxi())
    ui.click_point(0, 1.5)
    ui.wait_for_serial(1)
    ui.drag_between(ui.locate_point(0, 0), ui.locate_point(2, 2))
    ui.wait_for_serial(2)
    ui.root.get_by_role("slider", name="discount").press("ArrowLeft")
    ui.wait_for_serial(3)
    assert (len(editor.mdp.hints.walls), editor.mdp.variables["destination"][0], editor.mdp.discount) == (5, 12, 0.99)


def test_dragging_a_variable_reorders_or_merges(open_editors):
    (editor,), (ui,), _ = open_editors(hq.domains.taxi())
    ui.drag_between(
        get_centre(ui.root.get_by_label("Variable destination")), get_centre(ui.root.locator(".gap").nth(1))
    )
    ui.wait_for_serial(1)
    assert editor.hierarchy.order == ["taxi", "destination", "passenger"]
    ui.drag_between(
        get_centre(ui.root.get_by_label("Variable passenger")), get_centre(ui.root.locator(".order-level").nth(1))
    )
    ui.wait_for_serial(2)
    assert editor.hierarchy.order == ["taxi", ("destination", "passenger")]


def test_click_explains_a_state_an_exit_and_a_sub_mdp(open_editors):
    (editor, hanoi), (ui, hanoi_ui), _ = open_editors(hq.domains.four_rooms(), hq.domains.hanoi(2))
    hierarchy, state = editor.hierarchy, hq.locate_cell(editor.mdp, 3, 5)
    ui.click_button("Inspect")
    ui.click_point(3, 5)
    ui.panel.get_by_text(hierarchy.explain_value(state).headline).wait_for()
    ui.click_point(3.2, 5.5)
    ui.panel.get_by_text(hierarchy.explain({"position": state["position"]}, "east").headline).wait_for()
    ui.click_button("Level 2: root")
    ui.root.locator(".policy").first.wait_for()
    assert ui.root.locator(".policy text").count() == 103
    hanoi_ui.page.mouse.click(*get_centre(hanoi_ui.root.locator('[data-id="state-1"]')))
    hanoi_ui.panel.get_by_text(hanoi.hierarchy.explain_entry(1).headline).wait_for()


def test_invalid_edit_shows_its_cause_and_stays_on_the_map(open_editors):
    (editor,), (ui,), _ = open_editors(hq.from_maze(".G", name=MARKUP))
    ui.click_point(0, 0)
    ui.wait_for_serial(1)
    assert "no floor besides its goals" in ui.status.text_content()
    assert ui.root.locator("path.wall").count() == 1
    assert ui.root.locator(".editor-title strong").text_content() == MARKUP
    ui.click_button("Undo")
    ui.wait_for_serial(2)
    assert editor.error is None


def test_new_editor_restores_from_browser_storage_and_downloads(open_editors, tmp_path):
    _, (ui,), _ = open_editors(hq.domains.four_rooms())
    ui.click_point(1, 1)
    ui.wait_for_serial(1)
    _, (ui, taxi_ui), _ = open_editors(hq.domains.four_rooms(), hq.domains.taxi())
    assert taxi_ui.root.get_by_role("button", name="Restore").count() == 0
    ui.click_button("Restore")
    ui.wait_for_serial(1)
    with ui.page.expect_download() as download:
        ui.click_button("Save the model")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert hq.read(tmp_path / "Four rooms.json").states.count == 102


def test_saved_jupyterlab_notebook_holds_the_picture_and_the_edits(browser, tmp_path):
    cells = ["import hexq_graph as hq, hexq_viz as viz\nviz.edit_model(hq.domains.four_rooms())"]
    with (
        serve_notebook(tmp_path, cells) as url,
        browser.new_page(viewport={"width": 1366, "height": 1000}) as page,
    ):
        open_notebook(page, url)
        run_jupyter_command(page, "notebook:run-all-cells")
        ui = EditorPage(page)
        ui.wait_for_serial(0)
        ui.click_point(1, 1)
        page.locator(".jp-OutputArea details").wait_for(state="attached")
        assert not page.get_by_alt_text("The last picture of the editor").is_visible()
        run_jupyter_command(page, "docmanager:save")
    snapshot = json.loads((tmp_path / "editor.ipynb").read_text("utf-8"))["cells"][0]["outputs"][-1]["data"]
    assert "data:image/png;base64,iVBOR" in "".join(snapshot["text/html"])
    assert hq.read("".join(snapshot["text/plain"]).split('"""')[1]).states.count == 102
