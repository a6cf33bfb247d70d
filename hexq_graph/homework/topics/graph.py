"""The topic "exits": a small graph of two cycles, in which each exit reason is the only reason of some exit."""

from itertools import product
from random import Random
from string import ascii_uppercase

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.schema import Problem, Question
from hexq_graph.homework.stored_model import store_model
from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_list, format_short_number

_ACTIONS, _LIGHTS = ("hop", "skip", "jump"), ("off", "on")
_CYCLE_LENGTHS = ((2, 3), (3, 3), (4, 4))
_REASONS = ("context", "ends", "transition", "reward", "availability", "leaves")

type _OutcomesByLight = tuple[list[Outcome], list[Outcome]]


def sample_problem(rng: Random, difficulty: int) -> Problem:
    """Sample a graph. At difficulty 2, some moves are stochastic and three reasons occur twice."""
    first_length, second_length = _CYCLE_LENGTHS[difficulty]
    nodes = list(ascii_uppercase[: first_length + second_length])
    shuffled = rng.sample(nodes, len(nodes))
    cycles = shuffled[:first_length], shuffled[first_length:]
    outcomes: dict[tuple[str, str], _OutcomesByLight] = {}
    spare_pairs = []
    for cycle in cycles:
        for index, node in enumerate(cycle):
            forward, *others = rng.sample(_ACTIONS, len(_ACTIONS))
            outcomes[node, forward] = ([Outcome({"node": cycle[index - 1]}, -rng.randint(1, 3))],) * 2
            spare_pairs += [(node, action) for action in others]
    reasons = [*_REASONS, *_REASONS[2:5] * (difficulty == 2)]
    for index, (node, action) in enumerate(rng.sample(spare_pairs, len(spare_pairs))):
        own_cycle, other_cycle = cycles if node in cycles[0] else cycles[::-1]
        reason = reasons[index] if index < len(reasons) else None
        targets = rng.sample(other_cycle if reason == "leaves" else own_cycle, 2)
        outcomes[node, action] = _build_outcomes(rng, reason, targets, is_stochastic=difficulty == 2 and index % 2 == 0)

    def step(state: State, action: str) -> list[Outcome]:
        return outcomes[state["node"], action][_LIGHTS.index(state["light"])]

    starts = sorted(map(rng.choice, cycles))
    mdp = MDP({"node": nodes, "light": _LIGHTS}, _ACTIONS, step, name="Graph with a light")
    paragraphs = [
        "An agent moves on a graph, under a light that is off or on. Level 1 is node, and its context is light. "
        f"An episode starts at {format_list(starts, conjunction='or')}, with the light off.",
        "The table gives each action's next node, with the reward in brackets. The light changes only where 'on' or "
        "'off' follows the node. 'End' ends the episode, and a dash means that the action is not available.",
    ]
    table = _build_table(nodes, outcomes, is_wide=difficulty < 2)
    prompt = "Tick every exit of level 1, including any pair that is an exit because it may leave its region."
    questions = [
        Question("exits", prompt, list(_ACTIONS), nodes),
        Question("entries", "Tick every entry of level 1.", ["entry"], nodes),
    ]
    model = store_model(mdp, {"node": starts, "light": ["off"]})
    return Problem("exits", "Exits and entries", paragraphs, table, model, ["node", "light"], questions)


def has_concept(hierarchy: BaseHierarchy, problem: Problem) -> bool:
    """Return whether each reason is the only one of some exit, and some state is not an entry."""
    level = hierarchy.levels[0]
    sole_reasons = {pair.reasons[0].kind for pair in level.exits if len(pair.reasons) == 1}
    return sole_reasons == set(_REASONS) and len(level.states) - len(level.entries) == len(level.states) // 3


def _build_outcomes(rng: Random, reason: str | None, targets: list[str], is_stochastic: bool) -> _OutcomesByLight:
    """Return the outcomes of a pair that is an exit for `reason`, or of a non-exit if that is None."""
    reward = -rng.randint(1, 3)

    def build_move(nodes: list[str], reward: float) -> list[Outcome]:
        probabilities = (0.75, 0.25) if is_stochastic else (1,)
        return [Outcome({"node": node}, reward, probability) for node, probability in zip(nodes, probabilities)]

    move = build_move(targets, reward)
    match reason:
        case "context":
            off, on = ([Outcome({"node": targets[0], "light": light}, reward)] for light in reversed(_LIGHTS))
            return off, on
        case "ends":
            return ([Outcome({}, rng.randint(5, 20), done=True)],) * 2
        case "transition":
            variant = build_move(targets[::-1], reward)
        case "reward":
            variant = build_move(targets, reward - 1)
        case "availability":
            variant = []
        case _:
            variant = move
    return (move, variant) if rng.random() < 0.5 else (variant, move)


def _build_table(nodes: list[str], outcomes: dict[tuple[str, str], _OutcomesByLight], is_wide: bool) -> list[list[str]]:
    """Return the table with a row for each node if `is_wide`, and otherwise for each node and value of the light."""
    cells = {
        (node, action, light): _format_outcomes(outcomes[node, action][index])
        for node, action, (index, light) in product(nodes, _ACTIONS, enumerate(_LIGHTS))
    }
    if is_wide:
        columns = list(product(_ACTIONS, _LIGHTS))
        header = ["node", *(f"{action}\nlight {light}" for action, light in columns)]
        return [header, *([node, *(cells[node, *column] for column in columns)] for node in nodes)]
    rows = product(nodes, _LIGHTS)
    body = [[node, light, *(cells[node, action, light] for action in _ACTIONS)] for node, light in rows]
    return [["node", "light", *_ACTIONS], *body]


def _format_outcomes(outcomes: list[Outcome]) -> str:
    if not outcomes:
        return "–"
    changes, reward, _, done = outcomes[0]
    target = "end" if done else changes["node"]
    if len(outcomes) > 1:
        target = ", ".join(f"{outcome.probability:.0%} {outcome.changes['node']}" for outcome in outcomes)
    return f"{target}{f', {changes["light"]}' if 'light' in changes else ''} ({format_short_number(reward)})"
