"""A model's states listed one by one, and the equivalent models that other variables give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.model.cases import CaseTable
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space, State
from hexq_graph.model.state_mapping import StateMapping
from hexq_graph.model.state_set import ANY, StateSet
from hexq_graph.model.transition_table import NO_ACTION, TransitionTable
from hexq_graph.utils.arrays import IntArray, counts_to_offsets, gather_segments, indices_to_mask


class FactoredMDP(MDP):
    """The result of `discover_variables`: an MDP that also converts states from and to the original variables.

    Attributes
    ----------
    state_mapping
        Both encodings of every state, as plain data.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> factored = hq.discover_variables(hq.domains.four_rooms())
    >>> state = next(iter(factored.states))
    >>> factored.encode_state(factored.decode_state(state)) == state
    True
    """

    state_mapping: StateMapping

    def encode_state(self, original_state: State) -> dict[str, Any]:
        """Return the state of this model that corresponds to `original_state`, or raise `ModelError`."""
        return self.state_mapping.encode_state(original_state)

    def decode_state(self, state: State) -> dict[str, Any]:
        """Return the state of the original model that corresponds to `state`, or raise `ModelError`."""
        return self.state_mapping.decode_state(state)


def attach_state_mapping(mdp: MDP, state_mapping: StateMapping) -> FactoredMDP:
    """Return a shallow copy of `mdp` that converts states with `state_mapping`."""
    factored = FactoredMDP.__new__(FactoredMDP)
    vars(factored).update(vars(mdp), state_mapping=state_mapping, notes=list(mdp.notes))
    return factored


@dataclass(frozen=True, eq=False)
class FlatModel:
    """A model with its states numbered from 0, and one case for each state and action.

    Attributes
    ----------
    original
        The model as it was given.
    original_codes
        Per state, the codes of the original variables.
    cases
        The case table. Its only column holds state indices, and no `ANY`.
    start_states
        The indices of the start states.
    """

    original: MDP
    original_codes: IntArray
    cases: CaseTable
    start_states: IntArray

    @staticmethod
    def from_mdp(mdp: MDP) -> FlatModel:
        """List the states and outcomes of `mdp`."""
        table, action_count = TransitionTable.from_mdp(mdp), len(mdp.actions)
        key_count, (source_key, target_key) = table.state_indices
        exists = indices_to_mask(source_key, key_count)
        state_index = np.cumsum(exists) - 1
        source = state_index[source_key]
        target = np.where(exists[target_key], state_index[target_key], source)  # a terminal step may lead anywhere
        original_codes = table.state[np.flatnonzero(np.diff(source, prepend=-1))]

        rows = np.flatnonzero(table.action != NO_ACTION)
        case_keys, samples = np.arange(len(original_codes) * action_count), None
        outcome_counts = np.bincount(source[rows] * action_count + table.action[rows], minlength=len(case_keys))
        if mdp.cases.samples is not None:  # experience covers only the states and actions that were sampled
            found = [
                mdp.cases.find_case(codes, action)
                for codes in original_codes.tolist()
                for action in range(action_count)
            ]
            case_keys = case_keys[[case is not None for case in found]]
            samples = mdp.cases.samples[[case for case in found if case is not None]]
        case_state, action = np.divmod(case_keys, action_count)
        cases = CaseTable(
            case_state[:, None],
            action,
            counts_to_offsets(outcome_counts[case_keys]),
            target[rows, None],
            table.probability[rows],
            table.reward[rows],
            table.done[rows],
            samples,
        )
        start_states = np.unique(source if table.start is None else source[table.start])
        return FlatModel(mdp, original_codes, cases, start_states)

    @property
    def state_count(self) -> int:
        """The number of states."""
        return len(self.original_codes)

    @cached_property
    def source(self) -> IntArray:
        """Per outcome, the index of its state."""
        return self.cases.conditions[:, 0].take(self.cases.outcome_case)

    @property
    def target(self) -> IntArray:
        """Per outcome, the index of its next state."""
        return self.cases.effects[:, 0]

    def select_cases(self, indices: IntArray) -> FlatModel:
        """Return the model with only the cases at `indices`, in that order."""
        cases, outcomes = self.cases, gather_segments(self.cases.outcome_offsets, indices)[1]
        selected = CaseTable(
            cases.conditions[indices],
            cases.action[indices],
            counts_to_offsets(np.diff(cases.outcome_offsets)[indices]),
            cases.effects[outcomes],
            cases.probability[outcomes],
            cases.reward[outcomes],
            cases.done[outcomes],
            None if cases.samples is None else cases.samples[indices],
        )
        return replace(self, cases=selected)

    def build_mdp(self, names: Sequence[str], columns: Sequence[IntArray]) -> MDP:
        """Build the equivalent model in which variable `names[i]` has the value `columns[i][s]` in state s."""
        original, codes = self.original, np.array(columns, dtype=np.int32)
        space = Space({name: range(column.max() + 1) for name, column in zip(names, columns)}, original.actions)
        effects = codes.take(self.target, axis=1)
        effects[effects == codes.take(self.source, axis=1)] = ANY
        cases = replace(self.cases, conditions=codes.take(self.cases.conditions[:, 0], axis=1).T, effects=effects.T)
        starts = StateSet(space, codes.T[self.start_states]) if len(self.start_states) < self.state_count else None
        return MDP.from_cases(StateSet(space, codes.T), cases, starts, discount=original.discount, name=original.name)
