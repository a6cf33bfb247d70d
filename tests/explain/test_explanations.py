import itertools
import math
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.exits import compare_contexts_exactly
from support.oracle import generate_random_model


@pytest.fixture(scope="module")
def taxi():
    return hq.decompose(hq.domains.taxi())


def build_corridor(edges, exits, starts, closed=""):
    """Decompose a model in which `edges` maps (cell, action) to the equally likely next cells.

    The action "out" ends the episode in the cells `exits`, except on day 0 in the cells `closed`.
    """

    def step(state, action):
        if action == "out":
            return hq.Outcome(
                {}, -1, done=state["cell"] in exits and not (state["cell"] in closed and state["day"] == 0)
            )
        targets = edges.get((state["cell"], action), state["cell"])
        return [hq.Outcome({"cell": cell}, -1, 1 / len(targets)) for cell in targets]

    cells = sorted({cell for cell, _ in edges} | set("".join(edges.values())))
    mdp = hq.MDP({"cell": cells, "day": [0, 1]}, ["left", "right", "out"], step, {"cell": list(starts)})
    return hq.decompose(mdp, ["cell", "day"])


TWO_COMPONENT_EDGES = {
    ("a", "right"): "b",
    ("b", "left"): "a",
    ("b", "right"): "c",
    ("c", "right"): "d",
    ("d", "left"): "c",
}


def test_exit_has_two_contrasting_witnesses(taxi):
    explanation = taxi.explain({"taxi": 0}, "pickup")
    assert explanation.is_exit
    assert [(witness.condition, witness.reward, witness.outcomes[0].changes) for witness in explanation.witnesses] == [
        ({"passenger": 0}, -1, {"passenger": "taxi"}),
        ({"passenger": 4}, -10, {}),
    ]
    assert explanation.title == "(taxi=0, pickup) is an exit"
    assert explanation.cause == "; ".join(map(str, explanation.witnesses))
    assert explanation.headline == f"{explanation.title}: {explanation.cause}."
    assert str(explanation).startswith(explanation.headline)
    assert str(taxi.explain(explanation.pair)) == str(explanation)


def test_level_is_inferred_from_prefix(taxi):
    prefix = {"passenger": "taxi", "taxi": 4}
    assert taxi.explain(prefix, "putdown").title == "(passenger=taxi, (taxi=4, putdown)) is an exit"
    assert taxi.explain(prefix, "putdown", level=1).title == "(taxi=4, putdown) is an exit"
    assert taxi.explain(prefix, "south").verdict == "no exit below"
    assert taxi.explain(prefix, "south").pair.level.number == 1
    assert "is the top" in str(taxi.explain({**prefix, "destination": 4}, "putdown"))


@pytest.mark.slow
def test_text_is_independent_of_variables_read_by_step(taxi):
    def read_all_variables(state, action):
        return taxi.mdp.step({name: state[name] for name in taxi.mdp.variables}, action)

    table = hq.decompose(hq.MDP(taxi.mdp.variables, taxi.mdp.actions, read_all_variables))
    assert len(table.mdp.cases) == 3000
    assert str(table.explain({"taxi": 0}, "pickup")) == str(taxi.explain({"taxi": 0}, "pickup"))


@pytest.mark.parametrize(
    ("prefix", "action", "message"),
    [
        ({"taxy": 0}, "pickup", "choose from 'taxi', 'passenger', 'destination'"),
        ({"taxi": 0}, "pikup", "choose from 'north'"),
        ({"taxi": 0, "passenger": "aboard"}, "pickup", "choose from 0, 4, 20, 23, 'taxi'"),
        ({"passenger": 0}, "pickup", "also needs a value for taxi"),
        ({"taxi": 0}, ..., "a prefix and an action"),
    ],
)
def test_unknown_name_error_lists_choices(taxi, prefix, action, message):
    with pytest.raises(hq.ModelError, match=message):
        taxi.explain(prefix, action)


def build_small_hierarchy(step, **options):
    return hq.decompose(hq.MDP({"x": range(3), "y": range(3)}, ["go", "stop"], step, **options), ["x", "y"])


def test_unavailable_action_is_reported():
    def step(state, action):
        if action == "stop":
            return hq.Outcome({}, done=True) if state["x"] == 2 else []
        return [] if state["x"] == 0 and state["y"] == 1 else hq.Outcome({"x": (state["x"] + 1) % 3}, -1)

    hierarchy = build_small_hierarchy(step)
    witness = hierarchy.explain({"x": 0}, "go").witnesses[1]
    assert (witness.condition, witness.outcomes) == ({"y": 1}, ())
    assert "not available" in str(witness)
    assert (
        hierarchy.explain({"x": 0}, "stop").verdict
        == hierarchy.explain({"x": 0, "y": 1}, "go").verdict
        == "unavailable"
    )
    assert "go is never available at x=0, y=1" in str(hierarchy.explain({"x": 0, "y": 1}, "go"))


def test_nonexistent_state_is_rejected():
    hierarchy = build_small_hierarchy(
        lambda *_: hq.Outcome({}, done=True), exists=lambda state: (state["x"], state["y"]) != (1, 1)
    )
    assert hierarchy.explain({"x": 1}, "go").is_exit
    for explain in (lambda state: hierarchy.explain(state, "go"), hierarchy.explain_entry, hierarchy.explain_value):
        with pytest.raises(hq.ModelError, match="exist"):
            explain({"x": 1, "y": 1})


def test_close_rewards_are_formatted_distinctly():
    hierarchy = build_small_hierarchy(lambda state, _: hq.Outcome({}, -1 - 1e-9 * state["y"]))
    assert "-1 with y=0, but -1.000000001 with y=1" in str(hierarchy.explain({"x": 0}, "go"))


def test_learned_model_reports_sample_counts(taxi):
    cases = replace(taxi.mdp.cases, samples=np.full(len(taxi.mdp.cases), 3))
    hierarchy = hq.decompose(hq.MDP.from_cases(taxi.mdp.states, cases), taxi.order, compare=compare_contexts_exactly)
    assert "in every sampled context it moves to taxi=7 and gives reward -1 (3 samples)" in str(
        hierarchy.explain({"taxi": 12}, "north")
    )
    assert "changes passenger and gives reward -1 (3 samples)" in str(hierarchy.explain({"taxi": 0}, "pickup"))
    assert "estimate" in str(hierarchy.explain_value({"taxi": 0, "passenger": 0, "destination": 4}))


@pytest.mark.slow
def test_learned_pairs_have_sampled_witnesses():
    hierarchy = hq.learn(hq.to_gymnasium(hq.domains.rooms(size=3, slip=0.2)), steps=500, seed=0).hierarchy
    for pair in hierarchy.levels[0].pairs:
        explanation = hierarchy.explain(pair)
        assert explanation.is_exit == pair.is_exit
        assert all(0 < witness.samples <= sum(case.samples for case in pair.cases) for witness in explanation.witnesses)


@pytest.mark.slow
def test_text_length_is_bounded_in_deep_hierarchy():
    hierarchy = hq.decompose(hq.domains.hanoi(50))
    start = dict.fromkeys(hierarchy.order, 0)
    assert hierarchy.explain_value(start).headline.endswith(f"= {1 - 2**50}.")
    assert "with disc2=...=disc50=2 it ends the episode" in str(hierarchy.explain({"disc1": 0}, "0 to 2"))
    level = hierarchy.levels[40]
    explanations = [hierarchy.explain(pair) for pair in level.pairs] + [
        hierarchy.explain_entry(state, level=41) for state in level.states
    ]
    explanations += [
        hierarchy.explain_value(start),
        hierarchy.explain_regions(level.states[0], level.states[-1], level=41),
    ]
    assert max(len(str(explanation)) for explanation in explanations) < 1500


@pytest.mark.parametrize(
    ("exits", "starts", "closed", "verdict", "fragment"),
    [
        ("d", "abcd", "", "joined", "{a, b} has no exit but to {c, d}"),
        ("ad", "a", "", "joined", "{c, d} has no entry but from {a, b}"),
        ("ad", "a", "d", "apart", "the exit (cell=d, out) may lead to cell=d"),
        ("ad", "ac", "", "apart", "an episode may start at cell=c"),
    ],
)
def test_join_explanation_names_rule_or_blocking_pair(exits, starts, closed, verdict, fragment):
    hierarchy = build_corridor(TWO_COMPONENT_EDGES, exits, starts, closed)
    explanation = hierarchy.explain_regions("a", "d")
    assert (explanation.verdict, explanation.forward_path, explanation.return_path) == (verdict, list("abcd"), [])
    assert fragment in str(explanation)
    assert fragment in str(hierarchy.explain({"cell": "b"}, "right"))
    assert hierarchy.explain_regions("a", "b").verdict == "component"


def test_cut_that_splits_component_is_named():
    hierarchy = build_corridor({("a", "right"): "bc", ("b", "left"): "a"}, "bc", "a")
    assert "needs (cell=a, right), which may also lead elsewhere" in hierarchy.explain_regions("a", "b").headline


def test_failed_putdown_makes_passenger_in_taxi_an_entry(taxi):
    explanation = taxi.explain_entry({"passenger": "taxi"})
    assert (explanation.is_entry, explanation.is_start, len(explanation.exits)) == (True, False, 4)
    witness = explanation.witnesses[0]
    assert (witness.condition, witness.reward, witness.outcomes[0].changes) == ({"destination": 4}, -10, {})
    assert str(taxi.explain_entry("taxi", level=2)) == str(taxi.explain_entry((0, "taxi"), level=2)) == str(explanation)


def test_ambiguous_level_state_is_rejected():
    with pytest.raises(hq.ModelError, match="also give cell"):
        build_corridor(TWO_COMPONENT_EDGES, "ad", "ac").explain_entry({"day": 0})


def test_dead_end_has_no_terms():
    explanation = build_corridor(TWO_COMPONENT_EDGES, "a", "a").explain_value({"cell": "c", "day": 0})
    assert (explanation.value, explanation.terms) == (-math.inf, [])
    assert "no policy ends the episode" in explanation.headline


def get_transition(model, state, action):
    """Return the probability of each next state (None is terminal), and the expected reward."""
    probabilities = Counter()
    for probability, next_state, _ in model.table[state, action]:
        probabilities[next_state] += probability
    return dict(probabilities), sum(probability * reward for probability, _, reward in model.table[state, action])


def assert_behaviour_holds(model, behaviour):
    """Check `behaviour` in every state that satisfies its condition. Its context must be one of those states."""
    pair = behaviour.pair
    expected = {**pair.state, **behaviour.condition}
    states = [
        model.decode_state(state) for state in model.states if expected.items() <= model.decode_state(state).items()
    ]
    assert {**pair.state, **behaviour.context} in states
    for state in states:
        predicted = Counter()
        for outcome in behaviour.outcomes:
            predicted[None if outcome.done else tuple((state | outcome.changes).values())] += outcome.probability
        probabilities, reward = get_transition(model, tuple(state.values()), pair.action)
        assert probabilities == pytest.approx(dict(predicted))
        assert reward == pytest.approx(behaviour.reward)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 80))])
def test_explanations_agree_with_random_transition_table(seed):
    model = generate_random_model(seed, stochastic=seed % 2)
    hierarchy = hq.decompose(model.to_mdp())
    for level in hierarchy.levels:
        prefixes = {tuple(model.decode_state(state)[name] for name in level.prefix) for state in model.states}
        for values, action in itertools.product(sorted(prefixes), model.actions):
            explanation = hierarchy.explain(dict(zip(level.prefix, values)), action)
            assert explanation.is_exit == any(
                (*pair.state.values(), pair.action) == (*values, action) for pair in level.exits
            )
            for behaviour in explanation.witnesses:
                assert_behaviour_holds(model, behaviour)
        for state in level.states:
            explanation = hierarchy.explain_entry(state, level=level.number)
            assert explanation.is_entry == (state in level.entries)
            assert list(explanation.exits) == [pair for pair in level.exits if state in pair.targets]
            for behaviour in explanation.witnesses:
                assert_behaviour_holds(model, behaviour)
        for a, b in itertools.combinations(level.states[:7], 2):
            explanation = hierarchy.explain_regions(a, b, level=level.number)
            assert explanation.is_same_region == (level.region_of(a) == level.region_of(b))
            if explanation.verdict in ("component", "joined"):
                assert bool(explanation.forward_path) == nx.has_path(level.graph, a, b)
                assert not explanation.forward_path or nx.is_path(level.graph, explanation.forward_path)
            if explanation.join:
                assert {(a in part, b in part) for part in explanation.join.joined} == {(True, False), (False, True)}
            assert all(pair.is_exit for pair in explanation.pairs)
    for state in map(model.decode_state, model.states[:10]):
        explanation = hierarchy.explain_value(state)
        assert explanation.value == (
            pytest.approx(sum(term.value for term in explanation.terms)) if explanation.terms else -math.inf
        )
