"""Variable names, action names and layout hints for Gymnasium's toy text environments."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy from gymnasium.envs import toy_text

from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.space import Space

_DIRECTIONS = DIRECTIONS | dict(zip(["up", "down", "right", "left"], DIRECTIONS.values()))


def describe_toy_text_env(env: Any) -> tuple[Space, Hints] | None:
    """Return the space and hints of an unwrapped Taxi, FrozenLake or CliffWalking, or None for any other `env`."""
    if isinstance(env, toy_text.TaxiEnv):
        return _describe_taxi(env)
    if isinstance(env, toy_text.FrozenLakeEnv):
        lake = np.array(env.desc, dtype=str)
        marks = {(row, col): letter for letter in "HSG" for row, col in np.argwhere(lake == letter).tolist()}
        return _describe_grid(env.nrow, env.ncol, ["left", "down", "right", "up"], marks)
    if isinstance(env, toy_text.CliffWalkingEnv):
        rows, cols = env.shape
        marks = {(rows - 1, col): "cliff" for col in range(1, cols - 1)}
        marks |= {(rows - 1, 0): "S", (rows - 1, cols - 1): "G"}
        return _describe_grid(rows, cols, ["up", "right", "down", "left"], marks)
    return None


def _describe_taxi(env: Any) -> tuple[Space, Hints]:
    rows, cols = env.max_row + 1, env.max_col + 1
    stands, letters = dict(enumerate(env.locs)), dict(enumerate("RGYB"))
    space, hints = _describe_grid(
        rows,
        cols,
        ["south", "north", "east", "west", "pickup", "dropoff"],
        dict(zip(stands.values(), letters.values())),
        passenger=range(len(stands) + 1),
        destination=range(len(stands)),
    )
    cells_with_east_wall = [
        (row, col) for row in range(rows) for col in range(cols - 1) if env.desc[row + 1, 2 * col + 2] == b"|"
    ]
    return space, replace(
        hints,
        walls=[((row, col), (row, col + 1)) for row, col in cells_with_east_wall],
        tokens={"passenger": stands, "destination": stands},
        labels={"passenger": {**letters, len(stands): "aboard"}, "destination": letters},
    )


def _describe_grid(
    rows: int, cols: int, actions: list[str], marks: Mapping[Cell, str], **other_variables: Iterable[Hashable]
) -> tuple[Space, Hints]:
    cells = {"row": {row: (row, 0) for row in range(rows)}, "col": {col: (0, col) for col in range(cols)}}
    arrows = {action: _DIRECTIONS[action] for action in actions if action in _DIRECTIONS}
    space = Space({"row": range(rows), "col": range(cols), **other_variables}, actions)
    return space, Hints(cells=cells, marks=marks, arrows=arrows)
