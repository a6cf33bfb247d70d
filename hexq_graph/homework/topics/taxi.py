"""The topics "sub-mdps" and "values": Taxi with other walls, stands and rewards."""

from random import Random

import networkx as nx

from hexq_graph.domains.taxi import ABOARD, taxi
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.schema import Problem, Question
from hexq_graph.homework.stored_model import StoredModel, Value, store_model
from hexq_graph.utils.formatting import format_list, format_short_number, format_state

_MAP_SIZES, _WALL_COUNTS = ((3, 4), (4, 4), (4, 5)), (3, 5, 8)
_ORDER = ["taxi", "passenger", "destination"]


def sample_sub_mdp_problem(rng: Random, difficulty: int) -> Problem:
    """Sample a Taxi in which some sub-MDPs of level 1 serve two exits and some serve one."""
    model, paragraphs = _sample_taxi(rng, difficulty)
    cells, target = model.variables["taxi"], rng.choice(model.variables["destination"])
    source, columns = rng.choice(_list_plain_cells(model)), list(map(str, cells))
    questions = [
        Question("exits", "Tick every exit of level 1.", list(model.cases), columns),
        Question(
            "shared sub-MDPs",
            "Level 1 has one sub-MDP for each cell with an exit. Tick the cells whose sub-MDP is shared by two exits.",
            ["shared"],
            columns,
        ),
        Question(
            "sub-MDP value",
            f"In the sub-MDP that leads to taxi={target}, what is the value of taxi={source}? "
            "The exit's own reward is not included.",
            ["value"],
            [f"taxi={source}"],
            {"taxi": source},
            {"taxi": target},
        ),
    ]
    return Problem("sub-mdps", "Shared sub-MDPs", paragraphs, [], model, _ORDER, questions)


def has_shared_sub_mdps(hierarchy: BaseHierarchy, problem: Problem) -> bool:
    """Return whether both shared and unshared sub-MDPs exist, and the asked route takes at least three steps."""
    level, question = hierarchy.levels[0], problem.questions[-1]
    sub_mdp = next(sub_mdp for sub_mdp in level.sub_mdps if sub_mdp.target == question.target)
    exit_counts = {len(sub_mdp.exits) for sub_mdp in level.sub_mdps}
    return exit_counts == {1, 2} and sub_mdp.value(question.state) <= 3 * level.pairs[0].reward


def sample_value_problem(rng: Random, difficulty: int) -> Problem:
    """Sample a Taxi and two states: one in which the passenger waits, and one in which they are aboard."""
    model, paragraphs = _sample_taxi(rng, difficulty)
    paragraphs.append("A state's value is a sum of one E value per level. An exit's reward is counted one level up.")
    columns, questions = [f"level {number} ({name})" for number, name in enumerate(_ORDER, 1)], []
    passengers: list[Value] = [rng.choice(model.start["passenger"]), ABOARD]
    for cell, passenger in zip(rng.sample(_list_plain_cells(model), 2), passengers):
        destination = rng.choice([stand for stand in model.variables["destination"] if stand != passenger])
        state = {"taxi": cell, "passenger": passenger, "destination": destination}
        situation = "is aboard" if passenger == ABOARD else "waits"
        prompt = f"The passenger {situation}. Decompose V({format_state(state)}) into its three terms."
        questions.append(Question("terms", prompt, ["E"], columns, state))
    return Problem("values", "Value decomposition", paragraphs, [], model, _ORDER, questions)


def has_distinct_terms(hierarchy: BaseHierarchy, problem: Problem) -> bool:
    """Return whether the first state has three different terms, none of them 0."""
    return len({0, *(term.value for term in hierarchy.terms(problem.questions[0].state))}) == 4


def _sample_taxi(rng: Random, difficulty: int) -> tuple[StoredModel, list[str]]:
    """Return a model with a connected map, and its description. Two of its four stands have both roles."""
    row_count, column_count = _MAP_SIZES[difficulty]
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(row_count, column_count), ordering="sorted")
    walls = rng.sample(sorted(grid.edges), _WALL_COUNTS[difficulty])
    while not nx.is_connected(nx.restricted_view(grid, [], walls)):
        walls = rng.sample(sorted(grid.edges), _WALL_COUNTS[difficulty])
    cells = rng.sample(range(len(grid)), 4)
    stands, destinations = sorted(cells[:3]), sorted(cells[1:])
    move, delivery = -rng.randint(1, 1 + difficulty), rng.randint(20, 60)
    mdp = taxi(
        row_count, column_count, stands=stands, destinations=destinations, walls=walls, move=move, delivery=delivery
    )

    def format_stands(cells: list[int]) -> str:
        labels = [f"{cell} ({mdp.hints.marks[divmod(cell, column_count)]})" for cell in cells]
        return format_list(labels, conjunction="or")

    paragraphs = [
        "The variables are taxi (level 1), passenger (level 2) and destination (level 3). The passenger waits in cell "
        f"{format_stands(stands)}, or is aboard, written passenger=taxi. The destination is cell "
        f"{format_stands(destinations)}. An episode starts in any state in which the passenger waits.",
        "North, south, east and west move the taxi by one cell, unless a wall is in the way. Each gives reward "
        f"{format_short_number(move)}, and so does a pickup where the passenger waits. A putdown at the destination, "
        f"with the passenger aboard, gives {delivery} and ends the episode. Any other pickup or putdown changes "
        "nothing and gives −10.",
    ]
    return store_model(mdp, {"passenger": stands}), paragraphs


def _list_plain_cells(model: StoredModel) -> list[Value]:
    """Return the cells that are not stands."""
    stands = model.variables["passenger"] + model.variables["destination"]
    return [cell for cell in model.variables["taxi"] if cell not in stands]
