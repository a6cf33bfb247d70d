"""The value, DAG, exit and episode views of discounted and continuing tasks."""

from io import BytesIO

import pytest
from PIL import Image

import hexq_graph as hq
import hexq_viz as viz
from support.plots import list_bar_lengths
from support.svg_document import SvgDocument


def read_number(document, element_id):
    return float(document.get_texts(element_id)[0].split()[-1].replace("−", "-"))


@pytest.fixture(scope="module")
def continuing():
    """Two rooms of three cells in a ring. Each move gives reward 1, so the agent never takes the door."""

    def step(state, action):
        if action == "door":
            return hq.Outcome({"room": 1 - state["room"]}, -5) if state["cell"] == 0 else []
        return hq.Outcome({"cell": (state["cell"] + 1) % 3}, 1)

    mdp = hq.MDP({"cell": range(3), "room": range(2)}, ["move", "door"], step, discount=0.9)
    return hq.decompose(mdp, ["cell", "room"])


def test_value_shows_the_reward_and_discount_of_each_level():
    h = hq.decompose(hq.domains.taxi(), discount=0.95)
    document = SvgDocument(viz.draw(h, "value", state={"taxi": 12, "passenger": 0, "destination": 4}))
    # There are 4 moves to the passenger, a pickup and 8 moves to the destination, and a putdown for 20.
    expected = {"term-1": -(1 - 0.95**4) / 0.05, "discount-1": 0.95**4, "term-2": -(1 - 0.95**9) / 0.05}
    expected |= {"discount-2": 0.95**9, "term-3": 20, "total": 0.533683}
    assert {name: read_number(document, name) for name in document.get_ids("term")} == pytest.approx(expected, rel=1e-3)
    assert document.find_layout_violations() == []


def test_value_of_a_non_terminating_sub_mdp_is_one_term(continuing):
    document = SvgDocument(viz.draw(continuing, "value"))
    assert {name: read_number(document, name) for name in document.get_ids("term")} == {"term-1": 10, "total": 10}
    assert document.contains_text("stay forever")


def test_dag_shows_the_non_terminating_sub_mdp(continuing):
    document = SvgDocument(viz.draw(continuing))
    (node_id,) = document.get_ids("non-terminating")
    assert "stay forever" in " ".join(document.get_texts(node_id))
    assert f"call-sub-2-0-{node_id}" in document.get_ids("call")


def test_episode_views_end_at_the_horizon(continuing):
    episode = continuing.run()
    axes = viz.draw(episode, horizon=7).figure.axes[0]
    assert list_bar_lengths(axes) == [[7], [7], [1] * 7]
    assert Image.open(BytesIO(viz.draw(episode, "animation", horizon=4).render("gif"))).n_frames == 5
    with pytest.raises(hq.ModelError, match="horizon"):
        viz.draw(episode, horizon=0)


def test_step_reward_exit_is_shown_beside_an_ordinary_step():
    def step(state, action):
        return hq.Outcome({"cell": (state["cell"] + 1) % 4}, -7 if action == "jump" and state["cell"] == 0 else -1)

    h = hq.decompose(hq.MDP({"cell": range(4), "day": range(2)}, ["walk", "jump"], step, discount=0.9), ["cell", "day"])
    texts = SvgDocument(viz.draw(h.explain({"cell": 0}, "jump"))).get_texts()
    assert {"reward −7", "reward −1", "a step inside a region"} <= set(texts)


def test_delay_exit_shows_that_no_cycle_is_reachable():
    def step(state, action):
        cell = state["cell"]
        return hq.Outcome({}, -10, done=True) if cell == 2 else hq.Outcome({"cell": min(cell + action, 2)}, 0)

    h = hq.decompose(hq.MDP({"cell": range(3), "day": range(2)}, [1, 2], step, discount=0.5), ["cell", "day"])
    assert SvgDocument(viz.draw(h.explain({"cell": 0}, 2), title=False)).contains_text("no cycle at reward 0")
