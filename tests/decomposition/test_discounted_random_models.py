"""Seeded random discounted models, under every order of their variables, against independent solvers."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from support.exact_oracle import check_model, generate_model
from support.oracle import compute_chain_values, discount_outcomes, find_solvable_states, generate_random_model

DISCOUNTS = [0.5, 0.9, 0.99, 0.9999]


def list_seeds(count):
    return [pytest.param(seed, marks=pytest.mark.slow if seed >= 8 else ()) for seed in range(count)]


def solve_by_policy_iteration(table):
    """Return the optimal value of each state that is no dead end, by dense policy iteration."""
    solvable = find_solvable_states(table)
    rows = [
        (s, row) for (s, _), row in table.items() if row and all(next_state in solvable for _, next_state, _ in row)
    ]
    policy = dict(rows)
    while True:
        values, is_stable = dict(zip(policy, compute_chain_values(list(policy), policy.get))), True
        best = {state: value + 1e-11 * (1 + abs(value)) for state, value in values.items()}
        for state, row in rows:
            if (q := sum(p * (reward + values.get(next_state, 0)) for p, next_state, reward in row)) > best[state]:
                best[state], policy[state], is_stable = q, row, False
        if is_stable:
            return values


def compute_committed_returns(model, table, hierarchy, starts):
    def list_transitions(node):
        state, open_calls = node
        calls = build_call_stack(hierarchy.policy.compute_decisions(state), open_calls)
        index = get_active_index(calls)
        outcomes = table[state, model.actions[calls[index].action]]
        return [(p, next_state and (next_state, tuple(calls[:index])), reward) for p, next_state, reward in outcomes]

    return compute_chain_values([(state, ()) for state in starts], list_transitions)


def compute_greedy_returns(model, table, solution, starts):
    return np.array(
        compute_chain_values(starts, lambda state: table[state, solution.action(model.decode_state(state))])
    )


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize("seed", list_seeds(150))
def test_values_and_policies_match_the_oracle(seed, stochastic):
    model = generate_random_model(seed, stochastic, DISCOUNTS[seed % 4])
    table = {key: discount_outcomes(outcomes, model.discount) for key, outcomes in model.table.items()}
    optimum, mdp, tolerance = solve_by_policy_iteration(table), model.to_mdp(), 1e-8 / (1 - model.discount)
    best, flat = np.array([optimum.get(state, -math.inf) for state in model.states]), hq.solve_flat(mdp)
    assert [flat.values()[state] for state in model.states] == pytest.approx(best, abs=tolerance)
    flat_returns = compute_greedy_returns(model, table, flat, list(optimum))
    assert flat_returns == pytest.approx(list(optimum.values()), abs=tolerance)

    for order in itertools.permutations(model.variables):
        hierarchy = hq.decompose(mdp, order)
        all_values = hierarchy.values()
        values = np.array([all_values[state] for state in model.states])
        assert [hierarchy.value(model.decode_state(state)) for state in model.states] == pytest.approx(values)
        assert stochastic or hierarchy.optimality == "global"
        assert (values <= best + tolerance).all()
        if hierarchy.optimality == "global":
            assert values == pytest.approx(best, abs=tolerance)
        starts, finite = list(itertools.compress(model.states, values > -math.inf)), values[values > -math.inf]
        assert compute_committed_returns(model, table, hierarchy, starts) == pytest.approx(finite, abs=tolerance)
        assert (compute_greedy_returns(model, table, hierarchy, starts) >= finite - tolerance).all()
        for state in starts[:2]:
            terms = hierarchy.terms(model.decode_state(state))
            assert sum(term.contribution for term in terms) == pytest.approx(all_values[state], abs=tolerance)


@pytest.mark.parametrize("seed", list_seeds(120))
def test_extreme_magnitudes_match_exact_fractions(seed):
    check_model(generate_model(random.Random(seed), [0.5, 0.99, 0.999999][seed % 3]))


@pytest.mark.parametrize("seed", list_seeds(60))
def test_methods_for_large_problems_match_exact_fractions(seed, monkeypatch):
    for module in ("discounted", "evaluation", "policy_iteration"):
        monkeypatch.setattr(f"hexq_graph.solver.{module}.DENSE_STATE_COUNT", 0)
    check_model(generate_model(random.Random(1000 + seed), [0.5, 0.99, 0.999999][seed % 3]), absolute_tolerance=1e-26)


@pytest.mark.slow
def test_random_models_cover_the_discount_rules():
    counts = Counter()
    for seed in range(100):
        model = generate_random_model(seed, seed % 2, 0.9)
        hierarchy = hq.decompose(model.to_mdp())
        exits = {pair.reasons[0].kind: pair for level in hierarchy.levels for pair in level.exits}
        assert all(hierarchy.explain(pair, level=pair.level.number).is_exit for pair in exits.values())
        explanation = hierarchy.explain_value(model.decode_state(model.states[0]))
        counts.update([*exits, hierarchy.optimality, f"discount {hierarchy.summary().discount}"])
        counts["stays"] += any(term.pair is None for term in explanation.terms)
        counts["continuing"] += not hierarchy.mdp.cases.done.any()
    keys = ["step_reward", "delay", "leaves", "stays", "continuing", "hierarchical", "discount 0.9"]
    assert min(counts[key] for key in keys) >= 3, counts
