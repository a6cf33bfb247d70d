"""The DAG, and the levels, sub-MDPs and explanations that it opens."""

import pytest

import hexq_graph as hq
import hexq_viz as viz

pytestmark = pytest.mark.slow


def test_dag_node_opens_policy_and_values(open_explorer):
    ui = open_explorer("taxi")
    ui.click_elements("sub-1-0")
    assert ui.panel.locator("h2").inner_text() == "to taxi=0 (R)"
    assert ui.get_element("state-24").locator("text").all_text_contents() == [
        "24",
        "−8",
    ]  # eight moves from the far corner
    assert ui.get_element("policy-1-0").count() == 1
    assert ui.panel.get_by_role("button", name="taxi=1 west").inner_text().split() == ["taxi=1", "west", "−1"]

    ui.click_elements("state-1")
    rows = [row.split() for row in ui.panel.locator(".rows").first.locator("button").all_inner_texts()]
    assert ["west", "policy", "−1"] in rows
    assert ["pickup", "−11"] in rows
    ui.click_elements("policy-1-0")
    assert "Its E value in this sub-MDP is −1." in ui.panel.inner_text()
    ui.click_button("Back to the DAG")
    ui.click_elements("sub-3-0")
    assert "The whole task" in ui.panel.inner_text()


def test_states_edges_and_exits_are_explained(open_explorer, get_explorer):
    ui, h = open_explorer("taxi"), get_explorer("taxi").hierarchy
    ui.select_option("Level", "Level 1: taxi")
    ui.click_elements("state-12")
    assert ui.shows_explanation(h.explain_entry({"taxi": 12}))
    assert ui.shows_explanation(h.explain_regions({"taxi": 0}, {"taxi": 12}))
    assert ui.get_highlighted_ids() == {"state-12"}

    ui.click_elements("edge-0-1")
    assert ui.panel.locator(".headline").all_inner_texts() == [
        h.explain({"taxi": 0}, "east").headline,
        h.explain({"taxi": 1}, "west").headline,
    ]

    pickup = f"exit-{h.levels[0].pair({'taxi': 0}, 'pickup').index}"
    for element_id in (pickup, "state-12", f"{pickup}-label"):
        ui.click_elements(element_id)
        assert ui.shows_explanation(h.explain({"taxi": 0}, "pickup")) == (element_id != "state-12")
    ui.panel.locator(".figure").click()
    assert "with passenger=4" in ui.page.locator("dialog svg[role=img]").text_content()


def test_dag_actions_calls_and_levels_are_selectable(open_explorer):
    ui = open_explorer("taxi")
    ui.click_elements("action-4")
    assert ui.panel.locator(".rows button").all_inner_texts() == [f"(taxi={c}, pickup)" for c in (0, 4, 20, 23)]
    ui.click_elements("call-sub-3-0-sub-2-1")
    assert ui.panel.locator(".rows button").all_inner_texts() == ["(passenger=taxi, (taxi=4, putdown))"]
    ui.get_element("level-2").click(position={"x": 30, "y": 30})
    assert ui.panel.locator("h2").inner_text() == "passenger"


def test_cuts_regions_and_dead_ends_are_shown(open_explorer, get_explorer):
    ui, h = open_explorer("valves"), get_explorer("valves").hierarchy
    ui.select_option("Level", "Level 1: pipe")
    ui.click_elements("cut-1-2-label")
    assert ui.shows_explanation(h.explain({"pipe": "b"}, "on"))
    ui.select_option("View", "Regions and SCCs")
    ui.panel.get_by_role("button", name="Region 1").click()
    assert ui.panel.locator(".rows").last.locator("button").all_inner_texts() == ["pipe=c", "pipe=d", "pipe=e"]
    ui.press_keys("Escape", "Escape")
    ui.click_elements("sub-1-2")
    assert ui.panel.get_by_role("button", name="pipe=e").inner_text().split() == ["pipe=e", "dead", "end", "−∞"]


def test_pointer_and_keys_zoom_and_pan(open_explorer):
    ui = open_explorer("taxi")

    def get_node_width():
        return ui.get_element("sub-1-0").bounding_box()["width"]

    fitted_width, (x, y) = get_node_width(), ui.get_centre("sub-1-0")
    ui.page.mouse.move(x, y)
    ui.page.mouse.wheel(0, -100)
    ui.page.wait_for_function(
        "minWidth => document.querySelector('[data-id=sub-1-0]').getBoundingClientRect().width > minWidth",
        arg=1.2 * fitted_width,
    )
    assert abs(complex(*ui.get_centre("sub-1-0")) - complex(x, y)) < 2  # The pointer is the zoom's anchor.

    ui.page.mouse.down()
    ui.page.mouse.move(x + 90, y - 40, steps=3)
    ui.page.mouse.up()
    assert abs(complex(*ui.get_centre("sub-1-0")) - complex(x + 90, y - 40)) < 2  # A drag selects nothing.

    ui.click_button("Fit")
    assert (get_node_width(), ui.get_centre("sub-1-0")) == (fitted_width, (x, y))
    ui.click_button("Zoom out")
    assert get_node_width() < fitted_width
    ui.press_keys("+", "+")
    assert get_node_width() > fitted_width
    ui.press_keys("0", "Shift+ArrowRight")
    assert round(ui.get_centre("sub-1-0")[0] - x) == -60


def test_map_view_explains_clicked_exit_or_region(open_explorer):
    hierarchy = hq.decompose(hq.from_maze("S..#...\n.......\n...#..G"))
    ui = open_explorer(viz.explore(hierarchy))
    ui.select_option("Level", "Level 1: position")
    ui.select_option("View", "Regions on the map")
    ui.click_elements(f"exit-{hierarchy.levels[0].exits[0].index}-0")
    assert ui.shows_explanation(hierarchy.explain(hierarchy.levels[0].exits[0]))
    ui.click_elements("region-1-0")
    assert "Region 1" in ui.panel.text_content()
