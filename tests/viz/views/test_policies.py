"""The diagrams of sub-MDPs show the chosen action and its outcomes, under distinct labels."""

import gymnasium as gym
import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.components.labels import format_sub_mdp_label
from support.svg_document import SvgDocument


def test_frozen_lake_shows_the_chosen_action_and_each_possible_move():
    env = gym.make("FrozenLake8x8-v1")
    root = hq.decompose(hq.from_gymnasium(env)).levels[-1].sub_mdps[0]
    lines = viz.draw(root).canvas.lines
    directions = {"left": -1, "down": 1j, "right": 1, "up": -1j}
    checked_count = 0
    for state, (pair, *_) in root.policy.items():
        row, col = pair.state["row"], pair.state["col"]
        if env.unwrapped.desc[row, col] in b"HG":
            continue
        node_lines = [line for line in lines if line.ends[0] == f"state-{root.level.find_state_index(state)}"]
        (arrow,), bars = (
            [line.curve[-1] - line.curve[0] for line in node_lines if line.tag.classes == class_name]
            for class_name in ("choice", "outcome")
        )
        assert arrow / abs(arrow) == pytest.approx(directions[pair.action])
        expected_moves = {
            complex(target % 8 - col, target // 8 - row)
            for _, target, _, is_terminal in env.unwrapped.P[8 * row + col][list(directions).index(pair.action)]
            if target != 8 * row + col and not is_terminal
        }
        moves = [3 * bar / abs(arrow) for bar in bars]  # each has probability 1/3
        assert {complex(round(move.real, 6), round(move.imag, 6)) for move in moves} == expected_moves
        checked_count += 1
    assert checked_count == 53


def test_stochastic_policy_without_a_grid_has_an_edge_for_each_outcome():
    def step(state, action):
        if state["x"] == "a":
            return [hq.Outcome({"x": "b"}, -1, 0.75), hq.Outcome({"x": "c"}, -1, 0.25)]
        return hq.Outcome({}, 0, done=True)

    document = SvgDocument(viz.draw(hq.decompose(hq.MDP({"x": "abc"}, ["go"], step)).levels[0].sub_mdps[0]))
    assert [document.get_texts(f"policy-0-{target}-label") for target in (1, 2)] == [["go: 0.75"], ["go: 0.25"]]


def test_shortened_sub_mdp_labels_are_distinct():
    for level in hq.decompose(hq.domains.hanoi(50)).levels:
        labels = {format_sub_mdp_label(sub_mdp) for sub_mdp in level.sub_mdps}
        assert len(labels) == len(level.sub_mdps)
        assert max(map(len, labels)) < 50


@pytest.fixture(scope="module")
def discounted_taxi():
    return hq.decompose(hq.domains.taxi(), discount=0.95)


def test_discounted_state_shows_its_reward_and_its_discount(discounted_taxi):
    document = SvgDocument(viz.draw(discounted_taxi.levels[0].sub_mdps[1]))
    assert document.get_texts("state-0") == ["0", f"−{(1 - 0.95**8) / 0.05:.2f}", f"D {0.95**8:.2f}"]


def test_non_terminating_sub_mdp_has_no_exit_and_no_dead_end(discounted_taxi):
    for level in discounted_taxi.levels[:2]:
        picture = viz.draw(level.regions[0].non_terminating_sub_mdp)
        document = SvgDocument(picture)
        assert picture.title == "The non-terminating sub-MDP: stay forever"
        assert document.get_ids("exit") == document.get_ids("dead-end") == []
        assert len(document.get_ids("state")) == len(level.states)
        assert level.below or len(set(map(document.get_fill, document.get_ids("state")))) == 1  # every value is -20
        assert document.find_layout_violations() == []


@pytest.mark.parametrize(("walk_reward", "kind"), [(-3, "step_reward"), (0, "delay")])
def test_exit_table_lists_the_reasons_of_a_discounted_model(walk_reward, kind):
    def step(state, action):
        if state["x"] == 2:
            return hq.Outcome({}, -10, done=True)
        reward = walk_reward * (state["x"] == 1 and action == "walk")
        return hq.Outcome({"x": 2 if action == "jump" else state["x"] + 1}, reward)

    mdp = hq.MDP({"x": range(3), "y": [0, 1]}, ["jump", "walk"], step, discount=0.5)
    level = hq.decompose(mdp, order=["x", "y"]).levels[0]
    reasons = {reason.kind: str(reason) for pair in level.exits for reason in pair.reasons}
    document = SvgDocument(viz.draw(level, "exits"))
    assert document.contains_text(reasons[kind])
