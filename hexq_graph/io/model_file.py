"""The model file: a map or a built-in domain, with all its settings, as JSON. The editor saves this format.

A *document* is the parsed file. docs/editor.md lists its keys.
"""

import json
import math
from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np

from hexq_graph.domains import BUILT_IN
from hexq_graph.domains.recipe import get_recipe
from hexq_graph.domains.slip import add_slip
from hexq_graph.maps.grid_map import CELL_TYPE_NAMES, GOAL, WALL, GridMap, check_cell
from hexq_graph.maps.layout import check_cell_count
from hexq_graph.maps.model import MapMDP, build_map_mdp
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice, check_probability

type Document = dict[str, Any]

FORMAT, VERSION = "hexq-model", 1
_NUMBER = (int, float)
_TYPE_BY_KEY: dict[str, tuple[tuple[type, ...], str]] = {
    "format": ((str,), "a string"),
    "version": ((int,), "an integer"),
    "name": ((str,), "a string"),
    "discount": (_NUMBER, "a number"),
    "slip": (_NUMBER, "a number"),
    "order": ((list,), "a list of levels"),
    "domain": ((str,), "a string"),
    "arguments": ((dict,), "an object"),
    "map": ((list,), "a list of rows"),
    "tile": ((int, list), "an integer or [rows, columns]"),
    "step_reward": (_NUMBER, "a number"),
    "goal_reward": (_NUMBER, "a number"),
    "rewards": ((list,), "a list of [row, column, reward]"),
}


def describe_model(mdp: MDP) -> Document:
    """Return the document of `mdp`. It has the key "map" or "domain" only if `build_model` can rebuild `mdp` from it.

    >>> from hexq_graph.domains import hanoi
    >>> document = describe_model(hanoi(2))
    >>> document["domain"], document["arguments"], build_model(document)
    ('hanoi', {'n': 2}, <Hanoi 2: 9 states of (disc1, disc2), 6 actions>)
    """
    document: Document = {"format": FORMAT, "version": VERSION, "discount": mdp.discount, "slip": 0.0}
    recipe = get_recipe(mdp)
    if isinstance(mdp, MapMDP):
        document |= {"name": mdp.name, **_describe_map(mdp.grid_map)} | ({"tile": mdp.tile} if mdp.tile else {})
    elif recipe and (names := [name for name, function in BUILT_IN.items() if function is recipe.function]):
        arguments = dict(recipe.arguments)
        document |= {"slip": arguments.pop("slip", 0.0), "domain": names[0], "arguments": arguments}
    normalized: Document = json.loads(json.dumps(document, default=_convert_to_json))
    return normalized


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return float(value) if hasattr(value, "as_integer_ratio") else list(value)


def _describe_map(grid_map: GridMap) -> Document:
    cell_types, rewards = grid_map.cell_types, grid_map.entry_rewards
    goal_reward = next(iter(rewards[cell_types == GOAL]), grid_map.step_reward)
    has_own_reward = (rewards != np.where(cell_types == GOAL, goal_reward, grid_map.step_reward)) & (cell_types != WALL)
    return {
        "slip": grid_map.slip,
        "step_reward": grid_map.step_reward,
        "goal_reward": goal_reward,
        "rewards": [[row, column, rewards[row, column]] for row, column in np.argwhere(has_own_reward)],
        "map": ["".join(row) for row in cell_types.tolist()],
    }


def build_model(document: Document) -> MDP:
    """Build the map or the domain that `document` describes."""
    if "map" in document:
        discount, name = document.get("discount", 1.0), document.get("name", "Maze")
        return build_map_mdp(_build_grid_map(document), document.get("tile"), discount=discount, name=name)
    if "domain" not in document:
        raise ModelError('a model file needs the key "map" or "domain"')
    check_choice("domain", document["domain"], BUILT_IN)
    try:
        mdp = call_model_function(BUILT_IN[document["domain"]], document)
    except TypeError as error:
        raise ModelError(f"invalid arguments for {document['domain']}: {error}") from None
    mdp.name = document.get("name", mdp.name)
    return mdp


def call_model_function(function: Callable[..., MDP], document: Document) -> MDP:
    """Call `function` with the arguments in `document`, and apply its slip and its discount to the result."""
    parameters, slip = signature(function).parameters, document.get("slip", 0.0)
    arguments = document.get("arguments", {})
    mdp = function(**arguments, slip=slip) if "slip" in parameters else add_slip(function(**arguments), slip)
    return mdp.with_discount(document.get("discount"))


def _build_grid_map(document: Document) -> GridMap:
    rows = document["map"]
    for index, row in enumerate(rows or [None]):
        if not isinstance(row, str) or not row or len(row) != len(rows[0]):
            raise ModelError(f'the rows of "map" must be strings of one length, but row {index} is {row!r}')
        for sign in sorted(set(row)):
            check_choice(f'sign in row {index} of "map":', sign, CELL_TYPE_NAMES)
    check_cell_count(len(rows) * len(rows[0]))
    cell_types = np.array(rows).view("U1").reshape(len(rows), -1)
    step_reward, slip = float(document.get("step_reward", -1)), document.get("slip", 0.0)
    check_probability("slip", slip)
    rewards = np.where(cell_types == GOAL, float(document.get("goal_reward", step_reward)), step_reward)
    for item in document.get("rewards", ()):
        if not (isinstance(item, list) and len(item) == 3 and isinstance(item[2], _NUMBER)):
            raise ModelError(f'each item of "rewards" must be [row, column, reward], not {item!r}')
        rewards[check_cell('a cell of "rewards"', item[:2], rewards.shape)] = item[2]
    cell_types.flags.writeable = rewards.flags.writeable = False
    return GridMap(cell_types, rewards, step_reward, float(slip))


def format_document(document: Document) -> str:
    """Return the text of a model file, with one key or one row of the map on each line."""
    lines = []
    for key, value in sorted(document.items(), key=lambda item: list(_TYPE_BY_KEY).index(item[0])):
        text = json.dumps(value, indent=4).replace("\n]", "\n  ]") if key == "map" else json.dumps(value)
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def parse_document(text: str) -> Document:
    """Parse the text of a model file, and check its version, its keys and the types of their values."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ModelError(f"line {error.lineno}, column {error.colno}: invalid JSON: {error.msg}") from None
    if not isinstance(document, Mapping) or document.get("format") != FORMAT:
        raise ModelError(f'a model file is a JSON object with "format": "{FORMAT}"')
    if document.get("version") != VERSION:
        raise ModelError(f"the model file has version {document.get('version')!r}, and this release reads {VERSION}")
    for key, value in document.items():
        check_choice("key", key, _TYPE_BY_KEY)
        types, description = _TYPE_BY_KEY[key]
        if type(value) not in types or (isinstance(value, float) and not math.isfinite(value)):
            raise ModelError(f'"{key}" must be {description}, not {value!r}')
    return dict(document)


def resembles_model_file(text: str) -> bool:
    """Return whether `text` is the start of a model file."""
    return text.lstrip().startswith("{") and f'"{FORMAT}"' in text


def parse_model_file(
    text: str, *, slip: float | None = None, discount: float | None = None, name: str | None = None
) -> MDP:
    """Build the model in the text of a model file. The other arguments override the values in the file."""
    overrides = {"slip": slip, "discount": discount, "name": name}
    return build_model(parse_document(text) | {key: value for key, value in overrides.items() if value is not None})
