"""Playing episodes."""

import pytest

pytestmark = pytest.mark.slow

START = {"taxi": 12, "passenger": 0, "destination": 4}


def set_start(ui):
    ui.open_tab("Play")
    for name, value in [("taxi", "12"), ("passenger", "0 (R)"), ("destination", "4 (G)")]:
        ui.select_option(name, value)


def get_agent_cell(ui):
    """Return the agent's cell index, computed from its position relative to the taxi stands."""
    marks = [mark.bounding_box() for mark in ui.stage.locator(".mark").all()]
    (x, y), side = ui.get_centre("agent"), marks[0]["width"]
    return 5 * int((y - min(m["y"] for m in marks)) // side) + int((x - min(m["x"] for m in marks)) // side)


def test_world_dag_and_value_follow_episode(open_explorer, get_explorer):
    ui, h = open_explorer("taxi"), get_explorer("taxi").hierarchy
    set_start(ui)
    assert ui.panel.locator(".sum p").inner_text() == "V = −4 + −9 + 20 = 7"
    for step in h.run(START):
        assert get_agent_cell(ui) == step.state["taxi"]
        running = {f"sub-{sub.level.number}-{sub.index}" for sub in step.stack}
        action = f"action-{h.mdp.actions.index(step.action)}"
        assert {name for name in ui.get_highlighted_ids() if not name.startswith("call")} == {*running, action}
        assert ui.panel.locator(".sum p").inner_text().endswith(f" = {h.value(step.state):g}")
        ui.press_keys("ArrowRight")
    assert ui.caption.inner_text() == "Step 14 of 14: putdown gives reward 20. The episode ends."
    assert ui.panel.locator(".total-reward b").inner_text() == "7"
    assert ui.get_highlighted_ids() == set()
    ui.click_button("Step back")
    assert "action-5" in ui.get_highlighted_ids()
    ui.click_button("Back to the start")
    assert get_agent_cell(ui) == 12


def test_playback_controls_change_step(open_explorer):
    ui = open_explorer("taxi")
    set_start(ui)
    ui.page.clock.install(time=0)
    ui.page.clock.pause_at(3600)
    ui.tab.get_by_role("button", name="Play").click()
    ui.page.clock.run_for(1400)
    ui.press_keys("Space")
    ui.page.clock.run_for(5000)
    assert ui.caption.inner_text().startswith("Step 3 of 14")
    ui.tab.get_by_role("slider").fill("5")
    assert (
        ui.caption.inner_text()
        == "Step 5 of 14: pickup gives reward −1. It is an exit, so control returns to level 2. Next: south."
    )
    ui.select_option("Speed", "Fast")
    ui.tab.get_by_role("button", name="Play").click()
    ui.page.clock.run_for(2000)
    assert ui.caption.inner_text().endswith("The episode ends.")


def test_click_on_world_selects_start(open_explorer):
    ui = open_explorer("taxi")
    set_start(ui)
    (x, y), side = ui.get_centre("agent"), ui.stage.locator(".mark").first.bounding_box()["width"]
    ui.page.mouse.click(x + side, y - side)
    assert ui.panel.locator("h2").inner_text() == "taxi=8, passenger=0 (R), destination=4 (G)"
    assert get_agent_cell(ui) == 8


def test_stochastic_start_cycles_through_rollouts(open_explorer, get_explorer):
    ui, h = open_explorer("slippery"), get_explorer("slippery").hierarchy
    set_start(ui)
    assert ui.panel.locator(".sum p").inner_text().endswith("= 3.1179")
    for number in (1, 2, 3, 4, 5, 1):
        label, seed = ui.tab.locator(".toolbar .hint").inner_text().split(", seed ")
        assert label == f"{number} of 5"
        length = len(h.run(START, seed=int(seed)))
        assert ui.caption.inner_text().startswith(f"{length} steps.")
        ui.click_button("Next rollout")


def test_dead_end_start_is_reported(open_explorer):
    ui = open_explorer("valves")
    ui.open_tab("Play")
    ui.select_option("pipe", "e")
    ui.tab.get_by_role("button", name="Play").click(force=True)
    assert ui.caption.inner_text() == "No policy ends the episode from here with probability 1."
    assert "is minus infinity" in ui.panel.inner_text()
