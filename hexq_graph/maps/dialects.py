"""The table of map dialects: which sign stands for which cell type."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real

from hexq_graph.maps.grid_map import CELL_TYPE_NAMES, FLOOR, GOAL, HOLE, ONE_WAY, START, WALL
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error

type Legend = Mapping[str, str | float]
NUMBER = re.compile(r"[+-]?(\d+(\.\d+)?|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Dialect:
    """One convention for writing a map. Each string lists the signs of a cell type, in upper case.

    Attributes
    ----------
    rules
        A sentence for the notes, where the dynamics differ from the standard ones.
    corners
        If not empty, the dialect applies only where a line starts with one of these, and numbers are not rewards.
    legend
        The user's own signs, which take precedence: a cell type or an entry reward for each.
    """

    name: str
    wall: str
    floor: str
    start: str = "S"
    goal: str = "G"
    hole: str = ""
    has_one_way_cells: bool = True
    step_reward: float = -1.0
    goal_reward: float = -1.0
    slip: float = 0.0
    rules: str = ""
    corners: tuple[str, ...] = ()
    legend: Legend = field(default_factory=dict)

    @cached_property
    def signs(self) -> dict[str, str | float]:
        """The cell type or entry reward of each sign. Letter case matters only where `legend` lists both cases."""
        groups = {WALL: self.wall, FLOOR: self.floor, START: self.start, GOAL: self.goal, HOLE: self.hole}
        table: dict[str, str | float] = {sign: cell_type for cell_type, signs in groups.items() for sign in signs}
        if self.has_one_way_cells:
            table |= {sign: sign for sign in ONE_WAY}
        table |= self.legend
        either_case = {variant: value for sign, value in table.items() for variant in (sign.lower(), sign.upper())}
        return either_case | dict(self.legend)

    @cached_property
    def has_numeric_rewards(self) -> bool:
        """Whether a number is an entry reward. It is not where numbers are the signs of walls or floor."""
        terrain = (sign for sign, value in self.signs.items() if value in (WALL, FLOOR))
        return not self.corners and not any(map(NUMBER.fullmatch, terrain))

    def is_reward(self, sign: str) -> bool:
        """Whether `sign` is a number that stands for an entry reward."""
        return self.has_numeric_rewards and bool(NUMBER.fullmatch(sign))

    def is_known(self, sign: str) -> bool:
        """Whether `sign` has a meaning in this dialect."""
        return sign in self.signs or self.is_reward(sign)

    def get_cell(self, sign: str) -> tuple[str, float]:
        """Return the cell type and the entry reward of a known sign."""
        value = self.signs.get(sign, FLOOR)
        if not isinstance(value, str):
            return FLOOR, value
        if self.is_reward(sign):
            return value, float(sign)
        return value, self.goal_reward if value == GOAL else self.step_reward

    def describe_signs(self, signs: set[str]) -> str:
        """List the meaning of those of `signs` that the dialect defines.

        >>> STANDARD.describe_signs({"#", " ", "G"})
        "'#' wall, space floor, 'G' goal"
        """
        return ", ".join(
            f"{'space' if sign == ' ' else repr(sign)} "
            + (CELL_TYPE_NAMES[value] if isinstance(value, str) else f"reward {value:g}")
            for sign, value in self.signs.items()
            if sign in signs
        )

    def apply_legend(self, legend: Legend | None) -> Dialect:
        """Return a copy in which the signs of `legend` have the given meanings."""
        if legend is None:
            return self
        if not isinstance(legend, Mapping):
            raise ModelError(f"legend must be a mapping such as {{'c': 'floor'}}, not {legend!r}")
        cell_types = {name: cell_type for cell_type, name in CELL_TYPE_NAMES.items()}
        values: dict[str, str | float] = {}
        for key, value in legend.items():
            sign = normalize_text(str(key))
            if len(sign) != 1 and not NUMBER.fullmatch(sign):
                raise ModelError(f"a key of legend must be one character or a number, not {key!r}")
            if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
                values[sign] = float(value)
            elif isinstance(value, str) and value.lower() in cell_types:
                values[sign] = cell_types[value.lower()]
            else:
                raise ModelError(
                    f"legend[{key!r}]: {make_invalid_choice_error('cell type', value, cell_types)}, or a finite reward"
                )
        return replace(self, legend=values)


def normalize_text(text: str) -> str:
    """Replace full-width characters, no-break spaces and the typographic minus with their ASCII forms."""
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").removeprefix("\ufeff")


STANDARD = Dialect("standard", wall="#█■", floor=". ")
MOVING_AI = Dialect(
    "Moving AI",
    wall="@OTW",
    floor=".GS",
    start="",
    goal="",
    has_one_way_cells=False,
    rules="There are no diagonal moves.",
)
"""Chosen by its header, and never by its signs."""

DIALECTS = (
    STANDARD,
    Dialect("A to B", wall="#█■", floor=". ", start="A", goal="B"),
    Dialect("agent and goal", wall="#█■", floor=". ", start="A"),
    Dialect("start and end", wall="#█■", floor=". ", goal="E"),
    Dialect("X walls", wall="X", floor=". "),
    Dialect("w walls", wall="W", floor=". "),
    Dialect("% walls", wall="%", floor=". "),
    Dialect("line art", wall="+-|─│┌┐└┘├┤┬┴┼", floor=". ", rules="Each character is a cell.", corners=("+-", "┌─")),
    Dialect("simple_rl", wall="W", floor="-", start="A", has_one_way_cells=False),
    Dialect(
        "Pacman",
        wall="%",
        floor=" ",
        start="P",
        goal=".",
        has_one_way_cells=False,
        rules="The episode ends at the first food dot that the agent reaches.",
    ),
    Dialect("binary", wall="1", floor="0", has_one_way_cells=False),
    Dialect(
        "FrozenLake",
        wall="",
        floor="F",
        hole="H",
        has_one_way_cells=False,
        step_reward=0.0,
        goal_reward=1.0,
        slip=2 / 3,
        rules="As in Gymnasium, the goal gives 1, other steps give 0, a hole ends the episode, "
        "and slip is 2/3 by default.",
    ),
)
"""The dialects that are recognised by their signs. The first wins a tie."""
