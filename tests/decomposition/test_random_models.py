"""Seeded random models, under every order of their variables, against the definitions."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from support.oracle import compute_chain_values, compute_optimal_values, find_solvable_states, generate_random_model

SEEDS = range(150)
SEED_PARAMETERS = [pytest.param(seed, marks=pytest.mark.slow if seed >= 5 else ()) for seed in SEEDS]


def iter_hierarchies(model):
    mdp, names = model.to_mdp(), list(model.variables)
    for order in [*itertools.permutations(names), [tuple(names[:2]), *names[2:]], [names[-1], tuple(names[:-1])]]:
        yield hq.decompose(mdp, order)


def compute_committed_returns(model, hierarchy, starts):
    def list_transitions(node):
        state, open_calls = node
        call_stack = build_call_stack(hierarchy.policy.compute_decisions(state), open_calls)
        active_index = get_active_index(call_stack)
        outcomes = model.table[state, model.actions[call_stack[active_index].action]]
        return [
            (probability, next_state and (next_state, tuple(call_stack[:active_index])), reward)
            for probability, next_state, reward in outcomes
        ]

    return compute_chain_values([(state, ()) for state in starts], list_transitions)


def compute_greedy_returns(model, solution, starts):
    return compute_chain_values(starts, lambda state: model.table[state, solution.action(model.decode_state(state))])


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize("seed", SEED_PARAMETERS)
def test_values_and_policies_match_the_oracle(seed, stochastic):
    model = generate_random_model(seed, stochastic)
    optimum = compute_optimal_values(model.table)
    best = np.array([optimum[state] for state in model.states])
    flat = hq.solve_flat(model.to_mdp())
    assert [flat.values()[state] for state in model.states] == pytest.approx(best, abs=1e-6)
    solvable = [state for state in model.states if optimum[state] > -math.inf]
    assert compute_greedy_returns(model, flat, solvable) == pytest.approx(best[best > -math.inf], abs=1e-6)

    for hierarchy in iter_hierarchies(model):
        table = hierarchy.values()
        values = np.array([table[state] for state in model.states])
        assert [hierarchy.value(model.decode_state(state)) for state in model.states] == pytest.approx(values)
        assert np.isfinite(table).sum() == np.isfinite(values).sum()
        assert stochastic or hierarchy.optimality == "global"
        assert (values <= best + 1e-6).all()
        if hierarchy.optimality == "global":
            assert values == pytest.approx(best, abs=1e-6)
        starts, finite = [state for state in model.states if table[state] > -math.inf], values[values > -math.inf]
        assert compute_committed_returns(model, hierarchy, starts) == pytest.approx(finite, abs=1e-6)
        assert (np.array(compute_greedy_returns(model, hierarchy, starts)) >= finite - 1e-6).all()
        for state in starts[:2]:
            episode = hierarchy.run(model.decode_state(state), seed)
            assert episode.done
            assert stochastic or episode.total_reward == pytest.approx(table[state])
            assert sum(term.value for term in hierarchy.terms(model.decode_state(state))) == pytest.approx(table[state])


def compute_behaviours(model, level):
    """For each prefix and action, its behaviour by context: (changes context, terminates, distribution, reward)."""
    result = defaultdict(dict)
    for (state, action), outcomes in model.table.items():
        prefix, context = split_state(model, level, state)
        distribution, changes = Counter(), False
        continuation_probability = sum(probability for probability, next_state, _ in outcomes if next_state)
        for probability, next_state, _ in outcomes:
            if next_state:
                distribution[split_state(model, level, next_state)[0]] += probability / continuation_probability
                changes |= split_state(model, level, next_state)[1] != context
        result[prefix, action][context] = outcomes and (
            changes,
            any(next_state is None for _, next_state, _ in outcomes),
            frozenset((next_state, round(probability, 9)) for next_state, probability in distribution.items()),
            round(sum(probability * reward for probability, _, reward in outcomes), 9),
        )
    return result


def split_state(model, level, state):
    named = model.decode_state(state)
    return tuple(named[name] for name in level.prefix), tuple(named[name] for name in level.context)


def compute_expected_reasons(behaviours):
    available = [behaviour for behaviour in behaviours if behaviour]
    applies = {
        "context": any(behaviour[0] for behaviour in available),
        "ends": any(behaviour[1] for behaviour in available),
        "transition": len({behaviour[2] for behaviour in available if behaviour[2]}) > 1,
        "reward": len({behaviour[3] for behaviour in available}) > 1,
        "availability": len(available) < len(behaviours),
    }
    return {kind for kind, holds in applies.items() if holds}


def check_exits(model, level):
    by_pair = compute_behaviours(model, level)
    below = level.below and {(tuple(pair.state.values()), pair.action) for pair in level.below.exits}
    expected = {
        (prefix, action)
        for (prefix, action), behaviours in by_pair.items()
        if any(behaviours.values()) and (below is None or (prefix[: len(level.below.prefix)], action) in below)
    }
    assert {(tuple(pair.state.values()), pair.action) for pair in level.pairs} == expected
    for pair in level.pairs:
        behaviours = by_pair[tuple(pair.state.values()), pair.action]
        kinds = {reason.kind for reason in pair.reasons}
        assert kinds - {"leaves"} == compute_expected_reasons(list(behaviours.values()))
        assert pair.is_exit == bool(kinds)
        if kinds <= {"leaves"}:
            assert pair.is_exit == any(
                level.region_of(next_state) != level.region_of(pair.source) for next_state in pair.targets
            )
        for reason in pair.reasons:
            witnesses = [behaviours[tuple(context.values())] for context in reason.contexts]
            assert reason.kind == "leaves" or reason.kind in compute_expected_reasons(witnesses)


def check_regions(level):
    starts = {level.locate(state) for state in level.mdp.starts}
    assert set(level.entries) == starts | {target for pair in level.exits for target in pair.targets}
    for region in level.regions:
        non_exits = {
            (p.source, p): [(0, next_state, 0) for next_state in p.targets] for p in region.pairs if not p.is_exit
        }
        for exit_state in {pair.source for pair in region.exits}:
            assert set(region.entries) <= find_solvable_states(non_exits, exit_state)
        targets = Counter(tuple(sub.target.values()) for sub in region.sub_mdps)
        assert targets == Counter({tuple(pair.state.values()) for pair in region.exits})
    assert sorted(level.trace[-1].groups) == sorted(region.states for region in level.regions)


def check_no_join_applies(level):
    successor_regions = {pair: {level.region_of(target) for target in pair.targets} for pair in level.exits}
    cut = {pair for pair in level.exits if pair.reasons[0].kind == "leaves"}
    assert cut == {pair for pair in level.pairs if pair.is_cut}
    assert cut == set(level.trace[-1].cut)
    for a, b in itertools.permutations(level.regions, 2):
        between = {pair for pair in a.exits if pair in cut and successor_regions[pair] <= {a, b}}
        if between:
            assert between != set(a.exits)
            assert set(b) & set(level.starts) or between != {
                pair for pair in level.exits if b in successor_regions[pair]
            }


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize("seed", SEED_PARAMETERS)
def test_exits_and_regions_match_their_definitions(seed, stochastic):
    model = generate_random_model(seed, stochastic)
    for hierarchy in iter_hierarchies(model):
        for level in hierarchy.levels[:-1]:
            check_exits(model, level)
            check_regions(level)
            check_no_join_applies(level)


@pytest.mark.slow
def test_random_models_cover_the_hard_cases():
    counts = Counter()
    for seed in SEEDS:
        model = generate_random_model(seed, stochastic=seed % 2)
        hierarchy = hq.decompose(model.to_mdp())
        counts.update({step.rule for level in hierarchy.levels for step in level.trace})
        counts.update({reason.kind for level in hierarchy.levels for pair in level.exits for reason in pair.reasons})
        counts["regions"] += len(hierarchy.levels[0].regions) > 1
        counts["missing states"] += hierarchy.mdp.states.count < hierarchy.mdp.space.size
        counts["dead ends"] += 0 < np.isfinite(hierarchy.values()).sum() < len(model.states)
        counts[hierarchy.optimality] += 1
    rules, kinds = ["no other exit", "no other entry"], ["transition", "reward", "availability", "leaves"]
    assert (
        min(counts[key] for key in [*rules, *kinds, "regions", "missing states", "dead ends", "hierarchical"]) >= 3
    ), counts
