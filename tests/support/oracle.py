"""Random factored models, and answers for them that share no code with the library."""

import itertools
import math
import random
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

import hexq_graph as hq


@dataclass
class Model:
    """A model as plain data. `table[state, action]` lists (probability, next state or None, reward)."""

    variables: dict
    actions: list
    step: object
    start: object = None
    exists: object = None
    discount: float = 1.0

    def __post_init__(self):
        all_states = itertools.product(*self.variables.values())
        self.states = [state for state in all_states if not self.exists or self.exists(self.decode_state(state))]
        self.table = {}
        for state, action in itertools.product(self.states, self.actions):
            outcomes = self.step(self.decode_state(state), action)
            self.table[state, action] = [
                (
                    outcome.probability,
                    None if outcome.done else tuple((self.decode_state(state) | outcome.changes).values()),
                    outcome.reward,
                )
                for outcome in ([outcomes] if isinstance(outcomes, hq.Outcome) else outcomes)
            ]

    def decode_state(self, state):
        return dict(zip(self.variables, state))

    def to_mdp(self):
        return hq.MDP(self.variables, self.actions, self.step, self.start, self.exists, discount=self.discount)


def generate_random_model(seed, stochastic, discount=1.0):
    """Generate 2 to 4 variables, with one-way edges, dead ends, missing actions and states, and zero-reward cycles.

    With a discount, cycles may have positive reward, and some models never terminate.
    """
    rng = random.Random(seed)
    variable_count = rng.choice([2, 2, 2, 3, 3, 4])
    names = list("wxyz"[:variable_count])
    variables = {name: range(rng.randint(2, {2: 6, 3: 4, 4: 3}[variable_count])) for name in names}
    actions = list("abc"[: rng.randint(2, 3)])
    rewards = rng.choice([[-1], [0, 0, -1], [0], [-1, -2, -5], [0, -0.1, -0.7]])
    branch_probability, terminal_probability = rng.choice([0.2, 0.4, 0.6]), rng.choice([0.05, 0.15])
    terminal_rewards = [0, 1, 10, -3]
    if discount < 1:
        rewards = rng.choice([rewards, [-1], [1], [0, 0, 0, 1], [-1, -1, -1, 2, -10], [1, 1, 1, -1, 3]])
        terminal_probability, terminal_rewards = rng.choice([0, 0.05, 0.2]), [0, 10, -3, -100, 1000]

    def build_tree(depth):
        """Build an action's decision tree: branch on one more variable, or return outcomes."""
        if depth == 0 or (depth < variable_count and rng.random() < branch_probability):
            return {value: build_tree(depth + 1) for value in variables[names[depth]]}
        if rng.random() < 0.08:
            return []
        probabilities = rng.choice([[1], [1], [0.5, 0.5], [0.7, 0.2, 0.1]]) if stochastic else [1]
        outcomes = []
        for probability in probabilities:
            changed = [name for name in names if rng.random() < (0.7 if name in names[:depth] else 0.04)]
            done = rng.random() < terminal_probability
            reward = rng.choice(terminal_rewards if done else rewards)
            outcomes.append(
                hq.Outcome({name: rng.choice(variables[name]) for name in changed}, reward, probability, done)
            )
        return outcomes

    trees = {action: build_tree(0) for action in actions}
    exists_variables = rng.sample(names, 2)
    missing_values = {
        tuple(rng.choice(variables[name]) for name in exists_variables) for _ in range(rng.choice([0, 0, 1, 2]))
    }

    def exists(state):
        return tuple(state[name] for name in exists_variables) not in missing_values

    def step(state, action):
        node = trees[action]
        for name in names:
            if isinstance(node, dict):
                node = node[state[name]]
        if not missing_values:
            return node
        return [
            outcome
            if exists({n: outcome.changes.get(n, state[n]) for n in exists_variables})
            else outcome._replace(changes={})
            for outcome in node
        ]

    model = Model(variables, actions, step, exists=exists if missing_values else None, discount=discount)
    start_state = model.decode_state(rng.choice(model.states))
    model.start = rng.choice(
        [None, [start_state], {name: [start_state[name]] for name in rng.sample(names, variable_count - 1)}]
    )
    return model


def discount_outcomes(outcomes, discount):
    """Return the equivalent undiscounted outcomes: after its reward, a step ends with probability 1 - `discount`."""
    if discount == 1:
        return outcomes
    continuing = [(probability * discount, successor, reward) for probability, successor, reward in outcomes]
    return continuing + [(probability * (1 - discount), None, reward) for probability, _, reward in outcomes]


def find_solvable_states(table, goal=None):
    """Return the states from which some policy reaches `goal` with probability 1."""
    solvable = {state for state, _ in table} | {goal}
    while True:
        reached, size = {goal}, 0
        while size < len(reached):
            size = len(reached)
            for (state, _), outcomes in table.items():
                successors = {successor for _, successor, _ in outcomes}
                if successors <= solvable and successors & reached:
                    reached.add(state)
        if reached == solvable:
            return solvable
        solvable = reached


def compute_optimal_values(table):
    """Solve the linear program for the least V with V >= r + P V, over the actions that avoid dead ends."""
    solvable = find_solvable_states(table)
    index = {state: i for i, state in enumerate(dict.fromkeys(s for s, _ in table if s in solvable))}
    rows, bounds = [], []
    for (state, _), outcomes in table.items():
        if state in solvable and outcomes and all(successor in solvable for _, successor, _ in outcomes):
            row = np.zeros(len(index) + 1)
            row[index[state]] -= 1
            for probability, successor, _ in outcomes:
                row[index.get(successor, -1)] += probability
            rows.append(row[:-1])
            bounds.append(-sum(probability * reward for probability, _, reward in outcomes))
    best = linprog(np.ones(len(index)), rows, bounds, bounds=(None, None)).x if index else []
    return {state: best[index[state]] if state in index else -math.inf for state, _ in table}


def compute_chain_values(starts, get_outcomes):
    """Solve a Markov chain's returns. `get_outcomes(node)` lists (probability, next node or None, reward)."""
    table, pending = {}, list(starts)
    while pending:
        if (node := pending.pop()) is not None and (node, 0) not in table:
            table[node, 0] = get_outcomes(node)
            pending += [successor for _, successor, _ in table[node, 0]]
    index = {node: i for i, (node, _) in enumerate(table)}
    assert find_solvable_states(table) >= set(index), "the policy may never terminate"
    matrix, reward = np.eye(len(index) + 1), np.zeros(len(index) + 1)
    for (node, _), outcomes in table.items():
        for probability, successor, step_reward in outcomes:
            matrix[index[node], index.get(successor, -1)] -= probability
            reward[index[node]] += probability * step_reward
    values = np.linalg.solve(matrix, reward)
    return [values[index[node]] for node in starts]
