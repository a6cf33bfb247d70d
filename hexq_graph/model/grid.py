"""The four moves of a gridworld, and their transition noise."""

from hexq_graph.model.hints import Cell
from hexq_graph.utils.validation import check_probability

DIRECTIONS: dict[str, Cell] = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}


def build_slip_distribution(slip: float) -> dict[str, list[tuple[Cell, float]]]:
    """Return each move's possible directions and their probabilities. Each perpendicular direction has `slip / 2`.

    >>> build_slip_distribution(0.2)["north"]
    [((-1, 0), 0.8), ((0, -1), 0.1), ((0, 1), 0.1)]
    """
    check_probability("slip", slip)
    result = {}
    for action, (row_step, col_step) in DIRECTIONS.items():
        moves = [((row_step, col_step), 1 - slip), ((col_step, row_step), slip / 2), ((-col_step, -row_step), slip / 2)]
        result[action] = [(direction, probability) for direction, probability in moves if probability]
    return result
