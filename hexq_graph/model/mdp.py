"""A finite MDP whose state is a tuple of named variables."""

from collections.abc import Hashable, Iterable, Mapping
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np

from hexq_graph.model.cases import CaseTable, Outcome
from hexq_graph.model.hints import Hints
from hexq_graph.model.space import Space, State
from hexq_graph.model.state_set import StateSet
from hexq_graph.model.tracing import StatePredicate, StepFunction, trace_cases, trace_states
from hexq_graph.utils.arrays import indices_to_mask
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_state
from hexq_graph.utils.validation import check_discount

type Start = Mapping[str, Iterable[Hashable]] | Iterable[State] | StateSet | None


class MDP(Displayable):
    """A finite MDP whose state is a mapping from variable names to values.

    Without a discount, a state's value is the best expected return among the policies that end the episode with
    probability 1. With one, episodes need not end, and it is the best expected discounted return among the policies
    that always have an available action. Where there is no such policy, the value is minus infinity.

    Parameters
    ----------
    variables
        Each variable's name and its values, which may be any hashables.
    actions
        The primitive actions, any hashables.
    step
        A pure function of a state and an action. It returns one `Outcome`, a list of them, or ``[]`` where the
        action is not available. It is traced once for each combination of the variables that it reads, not for
        each state, so reading fewer variables is faster.
    start
        The start states: the allowed values of some variables, or a list of states. By default, all states.
    exists
        A predicate that is false for invalid states, such as walls.
    discount
        The discount factor, in (0, 1]. The reward of step t, counted from 0, has the weight ``discount ** t``.
    name
        A title for summaries and diagrams.
    hints
        Layout hints for diagrams.

    Attributes
    ----------
    states : StateSet
        The states that exist.
    starts : StateSet
        The states in which an episode may begin.
    cases : CaseTable
        The table that the algorithm reads.
    step : callable
        The `step` argument. In a model that was read from a table or unpickled, it is `outcomes`.
    notes : list of str
        Assumptions that the reader made about the source. The summary prints them.

    Raises
    ------
    ModelError
        If a declaration or an outcome is invalid, or `step` is not a pure function.

    Examples
    --------
    >>> def step(state, action):
    ...     return Outcome({"cell": min(state["cell"] + 1, 3)}, reward=-1, done=state["cell"] == 3)
    >>> mdp = MDP({"cell": range(4), "colour": ["red", "blue"]}, ["go"], step)
    >>> mdp.states.count, len(mdp.cases)
    (8, 4)
    >>> mdp.outcomes({"cell": 0, "colour": "red"}, "go")
    [Outcome(changes={'cell': 1}, reward=-1.0, probability=1.0, done=False)]
    """

    def __init__(
        self,
        variables: Mapping[str, Iterable[Hashable]],
        actions: Iterable[Hashable],
        step: StepFunction,
        start: Start = None,
        exists: StatePredicate | None = None,
        *,
        discount: float = 1.0,
        name: str = "MDP",
        hints: Hints | None = None,
    ) -> None:
        self.discount = check_discount(discount)
        states = trace_states(Space(variables, actions), exists)
        self._set_attributes(states, trace_cases(states, step, exists), start, name, hints)
        self.step = step

    @classmethod
    def from_cases(
        cls,
        states: StateSet,
        cases: CaseTable,
        start: Start = None,
        *,
        discount: float = 1.0,
        name: str = "MDP",
        hints: Hints | None = None,
    ) -> MDP:
        """Build a model from a case table. Every outcome must lead to one of `states` or end the episode."""
        mdp = cls.__new__(cls)
        mdp.discount = check_discount(discount)
        mdp._set_attributes(states, cases.validate_probabilities(states.space), start, name, hints)
        mdp.step = mdp.outcomes
        return mdp

    def _set_attributes(self, states: StateSet, cases: CaseTable, start: Start, name: str, hints: Hints | None) -> None:
        self.name = name
        self.space = states.space
        self.variables = self.space.variables
        self.actions = self.space.actions
        self.states = states
        self.cases = cases
        self.starts = self._build_start_set(start)
        self.hints = hints or Hints()
        self.notes: list[str] = []
        if not len(self.starts.conditions):
            raise ModelError("start allows no state that exists")
        for variable in (*self.hints.cells, *self.hints.tokens, *self.hints.stacks, *self.hints.labels):
            self.space.get_column(variable)

    def _build_start_set(self, start: Start) -> StateSet:
        space = self.space
        if start is None or isinstance(start, StateSet):
            return start or self.states
        if not isinstance(start, Mapping):
            rows = np.array([self.get_codes(state) for state in start], dtype=np.int32)
            return StateSet(space, np.unique(rows.reshape(-1, len(space.names)), axis=0))
        allowed = {}
        for name, values in start.items():
            column = space.get_column(name)
            is_single_value = not isinstance(values, Iterable) or (
                isinstance(values, str | tuple) and values in space.codes[name]
            )
            value_list: Iterable[Any] = [values] if is_single_value else values
            codes = [space.encode_value(name, value) for value in value_list]
            allowed[column] = indices_to_mask(np.array(codes, dtype=int), space.shape[column])
        return StateSet(space, self.states.conditions, allowed)

    def with_discount(self, discount: float | None) -> Self:
        """Return a copy of the model with another discount factor, or the model itself if `discount` is None.

        >>> from hexq_graph.domains import taxi
        >>> taxi().with_discount(0.95).discount
        0.95
        """
        if discount is None:
            return self
        duplicate = copy(self)
        duplicate.discount, duplicate.notes = check_discount(discount), list(self.notes)
        return duplicate

    def get_codes(self, state: State) -> list[int]:
        """Return the integer codes of `state`. Raise `ModelError` if it does not exist."""
        codes = self.space.encode_state(state)
        if not self.states.contains_codes(codes):
            raise ModelError(f"the state ({format_state(state)}) does not exist")
        return codes

    def outcomes(self, state: State, action: Hashable) -> list[Outcome]:
        """Return the outcomes of `action` in `state`, or an empty list if the action is not available."""
        case = self.cases.find_case(self.get_codes(state), self.space.encode_action(action))
        return [] if case is None else self.cases.decode_outcomes(case, self.space)

    def list_step_outcomes(self, state: State, action: Hashable) -> list[Outcome]:
        """Return the result of `step` as a list. Unlike `outcomes`, it reads only the variables that `step` reads."""
        result = self.step(state, action)
        return [result] if isinstance(result, Outcome) else list(result)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the case table in place of `step`, which is often a closure. Both give the same outcomes."""
        return vars(self) | {"step": self.outcomes}

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Keep `step`, which `__getstate__` would replace: `deepcopy` copies a function by reference."""
        duplicate = memo[id(self)] = object.__new__(type(self))
        vars(duplicate).update(deepcopy(vars(self), memo))
        return duplicate

    def __repr__(self) -> str:
        names = self.space.names
        variables = ", ".join(names if len(names) <= 8 else [*names[:2], "...", names[-1]])
        states, actions = format_count(self.states.count, "state"), format_count(len(self.actions), "action")
        discount = f", discount {self.discount}" if self.discount < 1 else ""
        return f"<{self.name}: {states} of ({variables}), {actions}{discount}>"
