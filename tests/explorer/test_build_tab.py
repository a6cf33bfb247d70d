"""Stepping through the construction."""

import pytest

pytestmark = pytest.mark.slow


def test_steps_advance_and_reverse(open_explorer, get_explorer):
    ui, level = open_explorer("doors"), get_explorer("doors").hierarchy.levels[0]
    ui.open_tab("Build")
    names = ["Projection", "Exits", "SCCs", "Cuts", "Join: no other exit", "Join: no other entry", "Regions"]
    assert ui.panel.locator(".steps button").all_inner_texts() == [*names, "Sub-MDPs"]

    def read_step():
        return ui.caption.inner_text(), *(ui.stage.locator(f".{kind}.target").count() for kind in ("exit", "region"))

    snapshots = [read_step()]
    for _ in range(9):
        ui.click_button("Next")
        snapshots.append(read_step())
    captions, exits, groups = zip(*snapshots)
    assert captions[2:6] == tuple(f"{name}. {step}" for name, step in zip(names[2:], level.trace))
    assert exits[:2] == (0, 2)
    assert groups[:7] == (0, 0, 3, 3, 2, 1, 1)
    assert captions[-1].startswith("The top sub-MDP.")

    ui.press_keys("ArrowRight")  # there is no further step
    for expected in reversed(snapshots):
        assert read_step() == expected
        ui.press_keys("ArrowLeft")
    assert read_step() == snapshots[0]


def test_states_keep_their_screen_positions(open_explorer):
    ui, positions = open_explorer("doors"), set()
    ui.open_tab("Build")
    for _ in range(7):
        positions.add(tuple(round(value) for name in ("state-0", "state-10") for value in ui.get_centre(name)))
        ui.press_keys("PageDown")
    assert len(positions) == 1


def test_step_elements_open_explanations(open_explorer):
    ui = open_explorer("doors")
    ui.open_tab("Build")
    ui.click_button("Cuts")
    ui.click_elements("changed-1-2")
    assert "(position=1, east) is cut" in ui.panel.inner_text()
    ui.press_keys("Escape")
    ui.click_button("Sub-MDPs")
    ui.click_elements("sub-1-state-0")
    assert ui.page.get_by_role("tab", selected=True).inner_text() == "Explore"
    assert ui.stage.get_attribute("aria-label") == "Sub-MDP to position=10 (chute)"
    assert ui.get_highlighted_ids() == {"state-0"}
