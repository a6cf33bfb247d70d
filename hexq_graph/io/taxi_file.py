"""Read the Taxi file of Kalli's thesis: 13 `name=value` lines, which are identified by order, not by name."""

import re
from collections.abc import Callable, Iterable

from hexq_graph.domains.taxi import check_cells, check_walls, taxi
from hexq_graph.io.table.values import parse_number
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_integer

_IN_TAXI = -1  # the passenger position that is not a cell
_ACTION_COUNT = 6
_REWARD_NAMES = ("wall_hit", "move", "wrong_pickup", "wrong_putdown", "delivery")
_FIELDS = (
    *("rows", "columns", "number of actions", "number of passenger positions", "passenger positions"),
    *("number of destinations", "destinations", "walls"),
    *(f"reward of a {name.replace('_', ' ')}" for name in _REWARD_NAMES),
)


def parse_taxi_file(lines: Iterable[str], *, slip: float = 0.0, row_col: bool = False, discount: float = 1.0) -> MDP:
    """Build the Taxi MDP that `lines` describe. The options are as in `domains.taxi`."""
    fields = zip(_FIELDS, _list_settings(lines))

    def parse_next_field[T](parse_text: Callable[[str], T]) -> T:
        field, (line, text) = next(fields)
        try:
            return parse_text(text)
        except ModelError as error:
            raise ModelError(f"line {line} (the {field}): {error}") from None

    def parse_cells(text: str, expected_count: int, minimum: int) -> list[int]:
        cells = [_parse_integer(item, minimum) for item in _split_items(text)]
        if len(cells) != expected_count:
            raise ModelError(f"the list has length {len(cells)}, but the previous setting is {expected_count}")
        return check_cells([cell for cell in cells if cell != _IN_TAXI], rows, cols)

    rows, cols = parse_next_field(_parse_integer), parse_next_field(_parse_integer)
    parse_next_field(_check_action_count)
    position_count = parse_next_field(_parse_integer)
    stands = parse_next_field(lambda text: parse_cells(text, position_count, minimum=_IN_TAXI))
    destination_count = parse_next_field(_parse_integer)
    destinations = parse_next_field(lambda text: parse_cells(text, destination_count, minimum=0))
    walls = parse_next_field(lambda text: check_walls(list(_parse_walls(text)), rows, cols))
    rewards = {
        name: parse_next_field(lambda text: parse_number(text, None if "," in text else ".")) for name in _REWARD_NAMES
    }
    return taxi(
        rows,
        cols,
        stands=stands,
        destinations=destinations,
        walls=walls,
        slip=slip,
        row_col=row_col,
        discount=discount,
        **rewards,
    )


def resembles_taxi_file(text: str) -> bool:
    """Return whether at least three lines of `text` assign a number."""
    return sum(bool(re.search(r"=\s*\S?\d", line)) for line in text.splitlines()) >= 3


def _list_settings(lines: Iterable[str]) -> list[tuple[int, str]]:
    """Return the line number and the value of each setting, skipping a title, blank lines and comments."""
    settings: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        text = re.sub(r"^\s*(# |//|```).*|\s(#|//).*", "", line).strip()
        _, separator, value = text.rpartition("=")
        if separator and text.strip("="):
            settings.append((number, value.strip().strip("\"'")))
        elif settings and text and not text.startswith("#"):
            raise ModelError(f"line {number}: expected name=value, not {text!r}")
    if len(settings) > len(_FIELDS):
        raise ModelError(f"line {settings[len(_FIELDS)][0]}: a Taxi file has only {len(_FIELDS)} settings")
    if len(settings) < len(_FIELDS):
        raise ModelError(
            f"line {settings[-1][0] if settings else 1}: the file ends after {len(settings)} settings, "
            f"but a Taxi file has {len(_FIELDS)}, in this order: {', '.join(_FIELDS)}"
        )
    return settings


def _split_items(text: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]]+", text)


def _parse_integer(text: str, minimum: int = 1) -> int:
    number = parse_number(text)
    return check_integer("the value", int(number) if number.is_integer() else number, minimum)


def _check_action_count(text: str) -> None:
    if _parse_integer(text) != _ACTION_COUNT:
        raise ModelError(f"Taxi has {_ACTION_COUNT} actions, not {text}")


def _parse_walls(text: str) -> Iterable[tuple[int, int]]:
    for item in _split_items(re.sub(r"\s*[-\u2013]\s*", "-", text)):
        if not (match := re.fullmatch(r"(\d{1,18})-(\d{1,18})", item)):
            raise ModelError(f"a wall is two cells with a dash between them, such as 1-2, not {item!r}")
        yield int(match[1]), int(match[2])
