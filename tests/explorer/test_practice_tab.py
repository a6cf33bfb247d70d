"""Marking exits and regions. The page must find the same mistakes as `check_exits` and `check_regions`."""

import pytest

pytestmark = pytest.mark.slow


def toggle_pairs(ui, level, *pairs):
    for pair in pairs:
        ui.click_elements(f"state-{level.find_state_index(pair.source)}")
        ui.panel.get_by_role("checkbox", name=str(pair)).click()


def assert_grading_matches(ui, marking):
    assert ui.panel.locator(".mistake").count() == len(marking.mistakes)
    assert all(ui.shows_explanation(mistake.explanation) for mistake in marking.mistakes)
    assert ui.panel.locator(".result h2").inner_text() == ("Right" if marking.correct else "Not yet")


@pytest.mark.parametrize("name", ["taxi", "valves"])
def test_answers_are_hidden(open_explorer, name):
    ui = open_explorer(name)
    ui.open_tab("Practice")
    ui.click_elements("state-0")
    assert ui.stage.locator(".exit, .cut, .region, .entry").count() == 0
    assert "exit" not in ui.stage.text_content()
    assert ui.panel.locator(".tag, .headline, :checked").count() == 0
    ui.click_button("2. Regions")
    assert ui.stage.locator(".exit").count() > 0
    assert ui.stage.locator(".cut, .region, .scc").count() == 0


def test_exit_grading_matches_check_exits(open_explorer, get_explorer):
    ui, h = open_explorer("taxi"), get_explorer("taxi").hierarchy
    level = h.levels[0]
    wrong = level.pair({"taxi": 12}, "pickup")
    ui.open_tab("Practice")
    toggle_pairs(ui, level, wrong, *level.exits[:6])
    ui.panel.get_by_text("Hint").nth(4).click()
    assert "with passenger=20 it changes passenger" in ui.panel.inner_text().lower()
    ui.click_button("Check my answer")
    assert "You found 6 of 8 exits. 3 mistakes." in ui.panel.inner_text()
    assert_grading_matches(ui, h.check_exits([wrong, *level.exits[:6]]))
    assert ui.panel.locator(".mistake .figure").count() == 2  # the witnesses of the two that were missed

    toggle_pairs(ui, level, wrong, *level.exits[6:])
    ui.click_button("Check my answer")
    assert_grading_matches(ui, h.check_exits(level.exits))
    ui.click_button("Now the regions")
    ui.click_button("Put the rest in region A")
    ui.click_button("Check my answer")
    assert "Level 1 has 1 region." in ui.panel.inner_text()
    ui.click_button("On to level 2")
    assert "The context is destination." in ui.panel.inner_text()


@pytest.mark.parametrize("with_cut", [False, True])
def test_cut_exits_are_optional(open_explorer, get_explorer, with_cut):
    ui, level = open_explorer("valves"), get_explorer("valves").hierarchy.levels[0]
    ui.open_tab("Practice")
    toggle_pairs(ui, level, *(pair for pair in level.exits if pair.action == "open" or with_cut))
    ui.click_button("Check my answer")
    assert "Level 1 has 2 exits before any cut." in ui.panel.inner_text()


@pytest.mark.parametrize("answer", [["ab", "cde"], ["abcde"], ["a", "bd", "ce"]])
def test_region_grading_matches_check_regions(open_explorer, get_explorer, answer):
    ui, h = open_explorer("valves"), get_explorer("valves").hierarchy
    ui.open_tab("Practice")
    ui.click_button("2. Regions")
    assert ui.page.get_by_role("button", name="Check my answer").is_disabled()
    for group in answer:
        ui.click_elements(*(f"state-{'abcde'.index(state)}" for state in group))
        ui.click_button("New region")
    ui.click_button("Check my answer")
    marking = h.check_regions(map(list, answer))  # Its details number the regions, which the page must not.
    assert ui.panel.locator(".mistake .headline").all_inner_texts() == [
        m.explanation.headline for m in marking.mistakes
    ]
    assert ui.panel.locator(".result h2").inner_text() == ("Right" if marking.correct else "Not yet")
    ui.click_button("Start again")
    assert "5 states to go." in ui.caption.inner_text()


def test_single_level_has_no_practice(open_explorer):
    ui = open_explorer("flat")
    ui.open_tab("Practice")
    assert "It has one level." in ui.panel.inner_text()
