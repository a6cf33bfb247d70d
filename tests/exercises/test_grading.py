import re
from functools import partial

import pytest

import hexq_graph as hq
from hexq_graph.hierarchy.labels import format_level_state

STANDS = (0, 4, 20, 23)
STATE = {"taxi": 12, "passenger": 0, "destination": 4}
EXITS = [(stand, action) for stand in STANDS for action in ("pickup", "putdown")]


@pytest.fixture(scope="module")
def taxi():
    return hq.decompose(hq.domains.taxi())


@pytest.fixture(scope="module")
def hanoi():
    """The terminal move is an exit, so peg 2 is a separate region."""
    return hq.decompose(hq.domains.hanoi(2))


def test_correct_answer_is_accepted_in_any_form(taxi):
    for answer in (EXITS, set(EXITS), EXITS * 2, [({"taxi": cell}, action) for cell, action in EXITS]):
        assert str(taxi.check_exits(answer)) == "Right: level 1 has 8 exits."
    assert taxi.check_exits(taxi.levels[0].exits)
    assert taxi.check_exits([((stand, "taxi"), "putdown") for stand in STANDS], level=2)
    assert taxi.check_entries([*STANDS, "taxi"], level=2)
    assert taxi.check_regions([range(25)])


def test_mistakes_have_explanations(taxi):
    marking = taxi.check_exits([*EXITS[1:], (12, "pickup")])
    assert not marking
    assert marking.title == "Not yet"
    assert "7 of 8 exits" in marking.cause
    assert "1 too many" in marking.cause
    assert marking.details == (marking.mistakes[0].description, *marking.remaining_details)
    assert [(kind, str(explanation)) for kind, explanation in marking.mistakes] == [
        ("wrong", str(taxi.explain({"taxi": 12}, "pickup"))),
        ("missed", str(taxi.explain({"taxi": 0}, "pickup"))),
    ]


def test_details_list_only_first_mistakes(taxi):
    marking = taxi.check_exits([])
    assert (len(marking.mistakes), marking.details[-1]) == (8, "And 4 more mistakes.")


def test_cut_pairs_are_optional_without_cuts(hanoi):
    level = hanoi.levels[0]
    exits_before_cuts = [pair for pair in level.exits if pair.reasons[0].kind != "leaves"]
    assert len(exits_before_cuts) < len(level.exits)
    assert not hanoi.check_exits(exits_before_cuts)
    assert hanoi.check_exits(exits_before_cuts, cuts=False)
    assert hanoi.check_exits(level.exits, cuts=False)


def test_merged_and_split_regions_are_reported(hanoi):
    assert hanoi.check_regions([[2], [1, 0]])
    actual = [(kind, explanation.a, explanation.b) for kind, explanation in hanoi.check_regions([[0], [1, 2]]).mistakes]
    assert actual == [("split", 0, 1), ("merged", 1, 2)]


def test_value_is_accepted_as_total_or_terms():
    hierarchy = hq.decompose(hq.domains.taxi(slip=0.2))
    assert hierarchy.check_value(STATE, 3.12)
    assert hierarchy.check_value(STATE, [round(term.value, 2) for term in hierarchy.terms(STATE)])
    assert str(hierarchy.check_value(STATE, 3.1).mistakes[0].explanation) == str(hierarchy.explain_value(STATE))
    assert not hierarchy.check_value(STATE, [3.12, 0, 0])
    assert hierarchy.check_value(STATE, [1, 2]).mistakes[0].kind == "invalid"


@pytest.mark.parametrize(
    "item",
    [
        *["(taxi=0, pickup)", "0 pickup", "R, Pick up", "(0, 'pickup')", "Taxi = 0, PICKUP", "r pick"],
        *[
            ("0", "pickup"),
            (0, "Pickup"),
            ("R", "pickup"),
            ("pickup", 0),
            ({"Taxi": "0.0"}, "pick_up"),
            ["taxi=0", "pickup"],
        ],
    ],
)
def test_unambiguous_spelling_is_accepted(taxi, item):
    assert taxi.check_exits([item, *EXITS[1:]])


@pytest.mark.parametrize("separator", ["\n", "; ", ", "])
@pytest.mark.parametrize("template", ["(taxi={}, {})", "{} {}", "{}, {}", "{}: {}", "{1} at {0}"])
def test_one_text_may_hold_all_exits(taxi, separator, template):
    assert taxi.check_exits(separator.join(template.format(*pair) for pair in EXITS))
    marking = taxi.check_exits(separator.join(template.format(*pair) for pair in [(99, "pickup"), *EXITS]))
    assert [mistake.kind for mistake in marking.mistakes] == ["invalid"]


@pytest.mark.parametrize("mdp", [hq.domains.hanoi(6), hq.domains.taxi(row_col=True), hq.domains.four_rooms()], ids=str)
def test_printed_notation_is_accepted(mdp):
    hierarchy = hq.decompose(mdp)
    for level in hierarchy.levels:
        assert hierarchy.check_exits(str(list(level.exits)), level=level.number)
        for format_state in (level.format_state, partial(format_level_state, level)):
            assert hierarchy.check_entries(list(map(format_state, level.entries)), level=level.number)


def test_nested_notation_lists_top_level_first(taxi):
    for template in ("(aboard, ({}, putdown))", "(({}, taxi), putdown)", "{} taxi putdown"):
        assert taxi.check_exits([template.format(stand) for stand in "RGYB"], level=2)
    assert taxi.check_exits("(0, (4, pickup))", level=2).mistakes[0].explanation.prefix == {"taxi": 4, "passenger": 0}


def test_states_and_numbers_are_accepted_as_text(taxi, hanoi):
    assert taxi.check_entries("R G, y and B; aboard", level=2)
    assert taxi.check_regions("0-9, 10..24")
    for text in ("{0, 1}, {2}", "[[0, 1], [2]]", "0 1 | 2", "0,1\n2"):
        assert hanoi.check_regions(text)
    for text in ("7", "7,0", "−4 + −9 + 20", "[-4, -9, 20]", "-4,-9,20", "-4 -9 +20"):
        assert taxi.check_value(STATE, text), text


@pytest.mark.parametrize("item", [(0, "pikup"), (99, "pickup"), "0 p", ..., None, 3, ("x\n" * 5000, [])])
def test_invalid_item_is_one_mistake_of_one_line(taxi, item):
    marking = taxi.check_exits([*EXITS, item])
    assert [mistake.kind for mistake in marking.mistakes] == ["invalid"]
    assert len(str(marking).splitlines()) == 2
    assert len(str(marking)) < 300
    assert marking.score == 8 / 9


def test_incomplete_partition_is_marked(taxi):
    assert [kind for kind, _ in taxi.check_regions([range(24)]).mistakes] == ["missed"]
    assert [kind for kind, _ in taxi.check_regions([range(26), [3]]).mistakes] == ["invalid", "invalid"]


def test_score_follows_documented_rule(taxi, hanoi):
    assert taxi.check_exits([]).score == 0
    assert taxi.check_exits(EXITS).score == 1
    assert taxi.check_exits([*EXITS[2:], (12, "pickup")]).score == 6 / 9
    assert hanoi.check_regions([[0, 1, 2]]).score == pytest.approx((2 / 3 + 1 / 3) / 2)
    assert taxi.check_value(STATE, [-4, 0, "?"]).score == pytest.approx(1 / 3)


def test_sum_is_rejected_where_terms_are_required(taxi):
    assert not taxi.check_value(STATE, 7, terms=True)
    assert taxi.check_value(STATE, [-4, -9, 20], terms=True)


def test_hint_omits_solution(taxi):
    assert not re.search(r"\d|pickup|putdown", str(taxi.check_exits([]).hint))
    assert "aboard" not in str(taxi.check_entries(STANDS, level=2).hint)
    assert str(taxi.check_value(STATE, [-4, -8, 1]).hint) == "Not yet: the term of level 2 is not -8."
    assert "(taxi=12, north) is not an exit" in str(taxi.check_exits((12, "north")).hint)


def test_tied_decomposition_is_accepted():
    def step(state, action):
        if action == "walk":
            return hq.Outcome({"cell": (state["cell"] + 1) % 3}, -2)
        return hq.Outcome({}, (-3, -1, -1)[state["cell"]], done=True)

    hierarchy = hq.decompose(hq.MDP({"cell": range(3), "light": [0, 1]}, ["walk", "leave"], step))
    state = {"cell": 0, "light": 0}
    assert hierarchy.check_value(state, [0, -3])
    assert hierarchy.check_value(state, [-2, -1])
    assert not hierarchy.check_value(state, [-4, -1])  # a chain of calls that is not optimal
    assert not hierarchy.check_value(state, [-1, -2])  # the correct sum of other terms


def test_discounted_terms_match_closed_form():
    discount = 0.95
    hierarchy = hq.decompose(hq.domains.taxi(), discount=discount)
    e_values = [-(1 - discount**4) / (1 - discount), -(1 - discount**9) / (1 - discount), 20]
    contributions = [e_values[0], discount**4 * e_values[1], discount**13 * 20]
    for answer in (e_values, contributions, sum(contributions), "0.53"):
        assert hierarchy.check_value(STATE, answer)
    for answer in (sum(e_values), [-4, -9, 20], [*contributions[:2], 20]):
        assert not hierarchy.check_value(STATE, answer)


def test_discounted_exits_have_hints_and_explanations():
    def step(state, action):
        if state["node"] == 2:
            return hq.Outcome({}, -10, done=True)
        return hq.Outcome({"node": 2 if action == "far" else state["node"] + 1}, -5 * (state["node"] == 1))

    hierarchy = hq.decompose(hq.MDP({"node": range(3), "light": [0, 1]}, ["near", "far"], step, discount=0.5))
    level = hierarchy.levels[0]
    assert {"step_reward", "delay"} <= {reason.kind for pair in level.exits for reason in pair.reasons}
    assert hierarchy.check_exits(level.exits)
    assert hierarchy.check_entries(level.entries)
    assert hierarchy.check_regions(level.regions)
    for omitted in level.exits:
        marking = hierarchy.check_exits([pair for pair in level.exits if pair != omitted])
        assert marking.mistakes[0].explanation.pair == omitted
        assert "an exit is missing" in marking.hint.cause
