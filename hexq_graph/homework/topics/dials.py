"""The topic "order": dials that turn under conditions on each other, at different rates."""

from itertools import pairwise
from random import Random

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.schema import Problem, Question
from hexq_graph.homework.stored_model import store_model
from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_list

_NAMES = ("amber", "blue", "green", "pink", "red", "silver", "violet", "white")
_DIAL_COUNTS, _VALUES = (3, 4, 5), (0, 1, 2)


def sample_problem(rng: Random, difficulty: int) -> Problem:
    """Sample 3 + `difficulty` dials. Each but the first turns only if the previous one has certain values."""
    order = rng.sample(_NAMES, _DIAL_COUNTS[difficulty])
    names, last = sorted(order), order[-1]
    conditions = {
        name: (previous, sorted(rng.sample(_VALUES, 2 if index < len(order) // 2 else 1)))
        for index, (previous, name) in enumerate(pairwise(order))
    }
    # A later dial may have the higher probability, so that the order cannot be read from that column.
    probabilities, bound = {}, 1.0
    for name in order:
        fraction = (len(conditions[name][1]) / 3 if name in conditions else 1) * (2 / 3 if name == last else 1)
        percents = [percent for percent in range(5, 100, 5) if percent / 100 * fraction < bound]
        probabilities[name] = rng.choice(percents[len(percents) // 2 :]) / 100
        bound = probabilities[name] * fraction * 0.95

    def step(state: State, action: str) -> list[Outcome]:
        name = action.removeprefix("turn ")
        if name in conditions and state[conditions[name][0]] not in conditions[name][1]:
            return [Outcome({}, -1)]
        is_final = name == last and state[name] == _VALUES[-1]
        turn = Outcome({} if is_final else {name: (state[name] + 1) % 3}, -1, probabilities[name], is_final)
        return [turn, Outcome({}, -1, 1 - probabilities[name])]

    mdp = MDP(dict.fromkeys(names, _VALUES), [f"turn {name}" for name in names], step, name="Dials")
    paragraphs = [
        f"A safe has the dials {format_list(names, max_items=5)}. Each is a variable with the values 0, 1 and 2. "
        "If an action's condition holds, it succeeds with the probability in the table, and turns its dial from 0 to "
        "1, from 1 to 2, or from 2 to 0. Otherwise nothing changes. Every step gives reward −1.",
        f"Turning {last} successfully from 2 opens the safe instead, which ends the episode and changes no variable.",
    ]
    table = [["action", "condition", "probability"]]
    for name in names:
        previous, values = conditions.get(name, ("", []))
        condition = f"{previous} is {format_list(values, conjunction='or')}" if previous else "none"
        table.append([f"turn {name}", condition, f"{probabilities[name]:g}"])
    questions = [
        Question(
            "change rates",
            "A state and an action are chosen uniformly at random. "
            "What is each variable's probability of changing in that step? "
            "Give it in percent, to one decimal.",
            ["percent"],
            names,
        ),
        Question(
            "order",
            "Which variable does HEXQ assign to each level?",
            ["variable"],
            [f"level {number}" for number in range(1, len(names) + 1)],
        ),
    ]
    return Problem("order", "Variable order", paragraphs, table, store_model(mdp, {}), order, questions)


def has_concept(hierarchy: BaseHierarchy, problem: Problem) -> bool:
    """Return whether the change rates differ visibly, and give an order other than the declared one."""
    rates = [hierarchy.change_rates[name] for name in problem.order]
    return all(a - b > 0.002 for a, b in pairwise(rates)) and problem.order != list(problem.model.variables)
