"""Discounted and continuing hierarchies, and those with discovered variables."""

import pytest

import hexq_graph as hq
import hexq_viz as viz

pytestmark = pytest.mark.slow


def parse_number(text):
    return float(text.replace("−", "-").replace(",", ""))


@pytest.mark.parametrize(
    "model", [hq.domains.patrol, hq.domains.continuing_taxi, lambda: hq.domains.taxi().with_discount(0.95)]
)
def test_terms_give_flat_values_and_rollouts_stop_at_horizon(model, read_payload):
    h = hq.decompose(model())
    episodes = read_payload(viz.explore(h, horizon=25, detail=0.02))["episodes"]
    for start in episodes["starts"]:
        state, value = h.mdp.space.decode_state(episodes["states"][start["state"]]["codes"]), 0
        steps = [episodes["transitions"][index] for index in start["rollouts"][0]]
        for term in (episodes["terms"][index] for index in reversed(steps[0]["terms"])):
            value = parse_number(term["value"]) + parse_number(term["discount"]) * value
        assert value == pytest.approx(h.value(state), abs=2e-3)
        assert [step["reward"] for step in steps] == [step.reward for step in h.run(state, seed=0, max_steps=25)]


def test_callees_equal_dag_edges(get_explorer, read_payload):
    page = get_explorer("patrol")
    for level in read_payload(page)["levels"][1:]:
        for index, sub_mdp in enumerate(level["subMdps"]):
            assert sub_mdp["calls"] == sorted(callee for _, callee in page.hierarchy.dag[level["number"], index])


def test_non_terminating_sub_mdp_is_shown(open_explorer, get_explorer):
    ui, h = open_explorer("patrol"), get_explorer("patrol").hierarchy
    ui.click_elements(f"sub-2-{h.levels[1].regions[0].non_terminating_sub_mdp.index}")
    assert "Its task is to take no exit" in ui.panel.inner_text()
    ui.click_button("stay forever")
    assert ui.panel.locator(".overline").inner_text() == "Sub-MDP of level 1"
    assert "dead end" not in ui.panel.inner_text()


def test_practice_requires_and_explains_discount_exits(open_explorer, get_explorer):
    ui, h = open_explorer("tolls"), get_explorer("tolls").hierarchy
    level = h.levels[0]
    assert {"step_reward", "delay"} <= {pair.reasons[0].kind for pair in level.exits}
    ui.open_tab("Practice")
    assert "other than the step reward of -1" in ui.panel.inner_text()
    ui.click_button("Check my answer")
    marking = h.check_exits([], cuts=False)
    assert ui.panel.locator(".mistake").count() == len(marking.mistakes)
    assert all(ui.shows_explanation(mistake.explanation) for mistake in marking.mistakes)
    for mistake in marking.mistakes:
        pair = mistake.explanation.pair
        ui.click_elements(f"state-{level.find_state_index(pair.source)}")
        ui.panel.get_by_role("checkbox", name=str(pair)).click()
    ui.click_button("Check my answer")
    assert ui.panel.locator(".result h2").inner_text() == "Right"


def test_discovered_variables_show_original_states(open_explorer):
    h = hq.decompose(hq.discover_variables(hq.domains.rooms()))
    ui, level = open_explorer(viz.explore(h)), h.levels[0]
    explanation = h.explain_entry(level.get_state_values(level.states[0]))
    assert explanation.details[-1].startswith("In the original model")
    ui.select_option("Level", f"Level 1: {level.name}")
    ui.click_elements("state-0")
    assert ui.shows_explanation(explanation)
    ui.open_tab("Practice")
    ui.click_elements("state-0")
    assert explanation.details[-1] in ui.panel.inner_text()
    ui.open_tab("Play")
    assert "position=" in ui.panel.locator("h2").inner_text()
