"""Exact answers by policy iteration over fractions, and random models whose numbers span many magnitudes."""

import itertools
import math
import random
from fractions import Fraction

import hexq_graph as hq
from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from support.oracle import Model, discount_outcomes, find_solvable_states

RELATIVE_TOLERANCE = Fraction(1, 10**6)


def convert_outcomes(outcomes):
    """Convert (probability, successor, reward) to fractions whose probabilities sum to exactly 1."""
    total = sum(Fraction(probability) for probability, _, _ in outcomes)
    return [(Fraction(probability) / total, successor, Fraction(reward)) for probability, successor, reward in outcomes]


def evaluate_chain(transitions, transform_reward=lambda reward: reward):
    """Compute each node's expected return by Gauss-Jordan elimination. The successor None ends the episode."""
    equations = {}
    for node, outcomes in transitions.items():
        equation = equations[node] = {None: sum(p * transform_reward(reward) for p, _, reward in outcomes)}
        for probability, successor, _ in outcomes:
            if successor is not None:
                equation[successor] = equation.get(successor, 0) + probability
    for node, equation in equations.items():
        pivot = 1 - equation.pop(node, Fraction(0))
        assert pivot, f"the policy never ends from {node}"
        for key in equation:
            equation[key] /= pivot
        for other in equations.values():
            if weight := other.pop(node, 0):
                for key, coefficient in equation.items():
                    other[key] = other.get(key, 0) + weight * coefficient
    return {node: equation[None] for node, equation in equations.items()}


def solve_exactly(table):
    """Return the optimal value of each state that is no dead end, and its expected sum of absolute rewards."""
    solvable = find_solvable_states(table)
    rows = [
        (state, convert_outcomes(outcomes))
        for (state, _), outcomes in table.items()
        if outcomes and state in solvable and all(successor in solvable for _, successor, _ in outcomes)
    ]
    policy = {}
    while len(policy) < len(solvable) - 1:
        for state, outcomes in rows:
            if state not in policy and any(successor is None or successor in policy for _, successor, _ in outcomes):
                policy[state] = outcomes
    while True:
        values = evaluate_chain(policy)
        best = dict(values)
        for state, outcomes in rows:
            q = sum(probability * (reward + values.get(successor, 0)) for probability, successor, reward in outcomes)
            if q > best[state]:
                best[state], policy[state] = q, outcomes
        if best == values:
            return values, evaluate_chain(policy, abs)


def evaluate_execution(starts, get_outcomes):
    """Compute the exact return of the chain that `get_outcomes(node)` spans. Fails if it may never end."""
    transitions, pending = {}, list(starts)
    while pending:
        if (node := pending.pop()) is not None and node not in transitions:
            transitions[node] = convert_outcomes(get_outcomes(node))
            pending += [successor for _, successor, _ in transitions[node]]
    return evaluate_chain(transitions)


def check_model(model, absolute_tolerance=0):
    """Check `solve_flat` and `decompose`, in each variable order, against the exact solution."""
    discount = Fraction(model.discount)
    exact_table = {key: discount_outcomes(convert_outcomes(value), discount) for key, value in model.table.items()}
    expected, magnitude = solve_exactly(exact_table)

    def check_values(actual, label):
        for state in model.states:
            value = actual.get(state, -math.inf)
            assert (value > -math.inf) == (state in expected), (label, state, "dead end")
            if state in expected:
                # The second term matters only where rewards of both signs cancel to nine digits.
                tolerance = RELATIVE_TOLERANCE * abs(expected[state]) + magnitude[state] / 10**15 + absolute_tolerance
                assert abs(Fraction(value) - expected[state]) <= tolerance, (
                    label,
                    state,
                    float(value),
                    float(expected[state]),
                )

    def evaluate_greedy(solution, starts):
        return evaluate_execution(starts, lambda state: exact_table[state, solution.action(model.decode_state(state))])

    def evaluate_committed(hierarchy, starts):
        def get_outcomes(node):
            state, call_stack = node
            choices = build_call_stack(hierarchy.policy.compute_decisions(state), call_stack)
            index = get_active_index(choices)
            outcomes = exact_table[state, model.actions[choices[index].action]]
            return [(p, successor and (successor, tuple(choices[:index])), reward) for p, successor, reward in outcomes]

        returns = evaluate_execution([(state, ()) for state in starts], get_outcomes)
        return {state: returns[state, ()] for state in starts}

    mdp = model.to_mdp()
    flat = hq.solve_flat(mdp)
    check_values({state: flat.values()[state] for state in model.states}, "flat values")
    check_values(evaluate_greedy(flat, expected), "flat policy")
    for order in itertools.permutations(model.variables):
        hierarchy = hq.decompose(mdp, order)
        table = hierarchy.values()
        starts = [state for state in model.states if table[state] > -math.inf]
        greedy, committed = evaluate_greedy(hierarchy, starts), evaluate_committed(hierarchy, starts)
        if hierarchy.optimality == "global":
            check_values({state: table[state] for state in model.states}, "values")
            check_values({state: hierarchy.value(model.decode_state(state)) for state in model.states}, "value")
            check_values(greedy, "greedy")
            check_values(committed, "committed")


def generate_model(rng: random.Random, discount=1.0):
    """Generate up to 12 states, with rewards from 1e-6 to 1e12 and probabilities down to 1e-9."""
    variables = rng.choice(
        [{"x": range(rng.randint(2, 6))}, {"x": range(rng.randint(2, 4)), "y": range(rng.randint(2, 3))}]
    )
    actions = list("abc"[: rng.randint(1, 3)])
    magnitudes = [0, 1e-6, 1e-3, 1, 1e6, 1e9, 1e12, 10 ** rng.uniform(-6, 12), 10 ** rng.uniform(-6, 12)]
    magnitudes = rng.sample(magnitudes, rng.randint(2, 5))
    probabilities = rng.sample([0.3, 0.1, 0.25, 1e-3, 1e-6, 1e-9, 10 ** rng.uniform(-9, -1)], 3)
    stochastic_rate, terminal_rate = rng.choice([0, 0.3, 0.9]), rng.choice([0.1, 0.3])

    def generate_outcomes(names):
        rare = [rng.choice(probabilities) for _ in range(rng.randint(1, 2) * (rng.random() < stochastic_rate))]
        outcomes = []
        for probability in [1 - sum(rare), *rare]:
            done = len(names) == len(variables) and rng.random() < terminal_rate
            reward = rng.choice(magnitudes) * (rng.choice([-1, 1]) if done or discount < 1 else -1)
            outcomes.append(
                hq.Outcome({name: rng.choice(variables[name]) for name in names}, reward, probability, done)
            )
        return outcomes

    table = {}
    for x, action in itertools.product(variables["x"], actions):
        shared = generate_outcomes(["x"]) if "y" in variables and rng.random() < 0.6 else None
        for y in variables.get("y", [0]):
            table[x, y, action] = shared or generate_outcomes(list(variables))
    return Model(
        variables, actions, lambda state, action: table[state["x"], state.get("y", 0), action], discount=discount
    )
