"""A small MDP as JSON data, so that a key is independent of the generator that made it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.model.hints import Cell, Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import StateSet
from hexq_graph.model.tracing import build_case_table

type Value = int | str


class StoredCase(NamedTuple):
    """The outcomes of an action under a condition. Each outcome has the fields of `Outcome`."""

    condition: dict[str, Value]
    outcomes: list[tuple[dict[str, Value], float, float, bool]]


class StoredModel(Struct):
    """The variables, the cases of each action, the start states and the layout hints of an MDP."""

    name: str
    variables: dict[str, list[Value]]
    cases: dict[str, list[StoredCase]]
    start: dict[str, list[Value]]
    cells: dict[str, list[tuple[Value, Cell]]]
    tokens: dict[str, list[tuple[Value, Cell]]]
    labels: dict[str, list[tuple[Value, str]]]
    walls: list[tuple[Cell, Cell]]
    marks: list[tuple[Cell, str]]

    def build_mdp(self) -> MDP:
        """Return the MDP. Raise `ModelError` if a case has an unknown variable or value."""
        space = Space(self.variables, self.cases)
        stored_cases: list[Any] = []
        for action, cases in self.cases.items():
            for condition, outcomes in cases:
                for name, value in condition.items():
                    space.encode_value(name, value)
                stored_cases.append((condition, action, outcomes))
        hints = Hints(
            cells=_convert_to_dicts(self.cells),
            tokens=_convert_to_dicts(self.tokens),
            labels=_convert_to_dicts(self.labels),
            walls=self.walls,
            marks=dict(self.marks),
            arrows=DIRECTIONS if self.cells else {},
        )
        return MDP.from_cases(
            StateSet(space), build_case_table(stored_cases, space), self.start, name=self.name, hints=hints
        )


def store_model(mdp: MDP, start: Mapping[str, Sequence[Value]]) -> StoredModel:
    """Convert an undiscounted MDP whose values are integers or strings. `start` replaces its start states."""
    space, table, hints = mdp.space, mdp.cases, mdp.hints
    cases: dict[Any, list[StoredCase]] = {action: [] for action in mdp.actions}
    for row, (condition, action) in enumerate(zip(table.conditions.tolist(), table.action.tolist())):
        outcomes: list[Any] = [(dict(changes), *rest) for changes, *rest in table.decode_outcomes(row, space)]
        cases[mdp.actions[action]].append(StoredCase(space.decode_state(condition), outcomes))
    return StoredModel(
        mdp.name,
        _convert_to_lists(mdp.variables),
        cases,
        _convert_to_lists(start),
        _convert_to_lists(hints.cells),
        _convert_to_lists(hints.tokens),
        _convert_to_lists(hints.labels),
        list(hints.walls),
        list(hints.marks.items()),
    )


def _convert_to_lists(mapping: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {name: list(items.items() if isinstance(items, Mapping) else items) for name, items in mapping.items()}


def _convert_to_dicts[T](mapping: Mapping[str, list[tuple[Value, T]]]) -> dict[str, dict[Value, T]]:
    return {name: dict(items) for name, items in mapping.items()}
