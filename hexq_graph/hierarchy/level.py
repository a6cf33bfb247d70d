"""One level of a hierarchy, with the model's own names."""

import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.decomposition.level_solution import LevelSolution
from hexq_graph.decomposition.regions import find_top_components, relabel_by_first_occurrence
from hexq_graph.hierarchy.graphs import Graph, build_level_graph
from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import Region, SubMDP
from hexq_graph.hierarchy.trace import TraceStep
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.arrays import GroupIndex, IntArray, find_sorted_index
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.formatting import format_count, format_state
from hexq_graph.utils.lazy_sequence import LazySequence
lazy from hexq_graph.hierarchy.base import BaseHierarchy


@dataclass(frozen=True, eq=False, repr=False)
class Level(Displayable):
    """A level's states, pairs, exits, regions and sub-MDPs.

    A state of level 1 is a value of its variable. On higher levels, a state is ``(region below, value)``. The
    value of a level with several variables is a tuple. networkx does not allow the node None, so if that is a
    value of level 1, its states are ``(0, value)`` too.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> level = hq.decompose(hq.domains.taxi()).levels[1]
    >>> level.states
    [(0, 0), (0, 4), (0, 20), (0, 23), (0, 'taxi')]
    >>> level.exits[1]
    (passenger=taxi, (taxi=4, putdown))
    """

    hierarchy: BaseHierarchy
    number: int
    """1 for the bottom level."""
    solution: LevelSolution
    """The same level as NumPy arrays. Their layout is not a stable interface."""

    @cached_property
    def mdp(self) -> MDP:
        """The model."""
        return self.hierarchy.mdp

    @cached_property
    def below(self) -> Level | None:
        """The next lower level, or None on level 1."""
        return self.hierarchy.levels[self.number - 2] if self.number > 1 else None

    @property
    def is_top(self) -> bool:
        """Whether it is the top level, which has no context."""
        return not self.solution.context

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The level's own variables, of which there is usually one."""
        return tuple(self.mdp.space.names[column] for column in self.solution.projection.columns)

    @cached_property
    def prefix(self) -> tuple[str, ...]:
        """The variables of this level and those below."""
        return tuple(name for level in self.hierarchy.levels[: self.number] for name in level.variables)

    @cached_property
    def context(self) -> tuple[str, ...]:
        """The variables of the levels above."""
        return tuple(self.mdp.space.names[column] for column in self.solution.context)

    @property
    def name(self) -> str:
        """The names of its variables, separated by commas."""
        return ", ".join(self.variables)

    @cached_property
    def states(self) -> Sequence[Hashable]:
        """Its states, by region below and then by value."""
        return LazySequence(len(self.solution.projection.state_key), self._decode_state)

    @cached_property
    def pairs(self) -> Sequence[Pair]:
        """All its pairs, including the exits, by prefix and then by action."""
        return LazySequence(len(self.solution.projection), lambda index: Pair(self, index))

    @cached_property
    def exits(self) -> Sequence[Pair]:
        """The pairs that are exits."""
        return _select_items(self.pairs, np.flatnonzero(self.solution.is_exit))

    @cached_property
    def starts(self) -> Sequence[Hashable]:
        """The states in which an episode may start."""
        return _select_items(self.states, np.flatnonzero(self.solution.is_start))

    @cached_property
    def entries(self) -> Sequence[Hashable]:
        """The start states, and the states to which an exit may lead."""
        return _select_items(self.states, np.flatnonzero(self.solution.is_entry))

    @cached_property
    def sccs(self) -> Sequence[list[Hashable]]:
        """The strongly connected components after all the cuts and before any join."""
        component = find_top_components(self.solution.projection) if self.is_top else self.solution.regions.component
        return self.group_states(component)

    @cached_property
    def regions(self) -> Sequence[Region]:
        """Its Markov equivalent regions. The top level is one region."""
        return LazySequence(self.solution.region_count, lambda index: Region(self, index))

    @cached_property
    def sub_mdps(self) -> Sequence[SubMDP]:
        """Its sub-MDPs, by region."""
        return LazySequence(len(self.solution.structure.target), lambda index: SubMDP(self, index))

    @cached_property
    def trace(self) -> Sequence[TraceStep]:
        """Each component search, cut and join that produced the regions. It is empty on the top level."""
        return LazySequence(len(self.solution.regions.events), lambda index: TraceStep(self, index))

    @property
    def step_reward(self) -> float | None:
        """With a discount, the reward of every non-exit pair that may change the prefix. None if it does not apply."""
        return self.solution.structure.cycles.step_reward

    @property
    def storage(self) -> int:
        """The number of E values in its sub-MDPs."""
        return self.solution.structure.storage

    @cached_property
    def graph(self) -> Graph:
        """Its states as a `networkx.DiGraph`, with the non-exit pairs as edges."""
        return build_level_graph(self)

    @cached_property
    def derived_data(self) -> dict[Hashable, Any]:
        """The storage of `cache_per_level`.

        :meta private:
        """
        return {}

    def find_state_index(self, state: Hashable) -> int:
        """Return the index of a level state in `states`."""
        index = self._state_indices.get(state)
        return self._search_state(state) if index is None else index

    def get_state_values(self, state: Hashable) -> dict[str, Any]:
        """Return the values of the level's own variables in a level state."""
        return dict(self._state_values[self.find_state_index(state)])

    def get_region_below(self, state: Hashable) -> Region | None:
        """Return the region of the level below that a level state represents, or None on level 1."""
        return self.below.regions[self._split_key(self.find_state_index(state))[0]] if self.below else None

    def region_of(self, state: Hashable) -> Region:
        """Return the region that contains a level state."""
        return self.regions[self.solution.regions.region.item(self.find_state_index(state))]

    def group_states(self, labels: IntArray) -> Sequence[list[Hashable]]:
        """Group the states by `labels`, which has one state index per state."""
        labels = relabel_by_first_occurrence(labels)
        groups = GroupIndex(labels, int(labels.max()) + 1)
        return LazySequence(len(groups.counts), lambda group: [self.states[index] for index in groups[group].tolist()])

    def format_state(self, state: Hashable) -> str:
        """Format the value of a level state, with its region below if there are several."""
        return format_level_state(self, state, with_names=False)

    def encode_prefix(self, prefix: State) -> list[int]:
        """Return the value indices of `prefix`, in declared order. Context variables are optional."""
        space = self.mdp.space
        codes = {name: space.encode_value(name, value) for name, value in prefix.items()}
        if missing := [name for name in self.prefix if name not in codes]:
            raise ModelError(f"level {self.number} also needs a value for {', '.join(missing)}")
        return [codes.get(name, ANY) for name in space.names]

    def locate(self, prefix: State) -> Hashable:
        """Return the level state that contains a prefix, or a state of the model."""
        codes, region = self.encode_prefix(prefix), 0
        for level in self.hierarchy.levels[: self.number]:
            index = level.solution.find_state(region, codes)
            if index is None:
                raise ModelError(f"no state exists with {format_state(prefix)}")
            region = int(level.solution.regions.region[index])
        return self.states[index or 0]

    def pair(self, prefix: State, action: Hashable) -> Pair | None:
        """Return a pair, or None if `action` is never available at `prefix` or is not an exit of the level below."""
        projection, action_index = self.solution.projection, self.mdp.space.encode_action(action)
        prefix_index = self.solution.codec.find_prefix(self.encode_prefix(prefix))
        if prefix_index is None:
            return None
        start, stop = projection.prefix.searchsorted([prefix_index, prefix_index + 1]).tolist()
        offset = find_sorted_index(action_index, projection.action[start:stop])
        return None if offset is None else self.pairs[start + offset]

    def _split_key(self, index: int) -> tuple[int, int]:
        """Return the region below and the encoded value of the state at `index`."""
        projection = self.solution.projection
        return divmod(projection.state_key.item(index), projection.value_count)

    def _decode_state(self, index: int) -> Hashable:
        region_below, values = self._split_key(index)[0], tuple(self._state_values[index].values())
        value = values if len(values) > 1 else values[0]
        state = value if self._states_are_values else (region_below, value)
        self._state_indices[state] = index
        return state

    def _search_state(self, state: Any) -> int:
        """Find the index of `state` by binary search, without decoding the other states."""
        space = self.mdp.space
        try:
            region_below, value = (0, state) if self._states_are_values else state
            values = dict(zip(self.variables, value if len(self.variables) > 1 else [value], strict=True))
            codes = [space.codes[name][values[name]] if name in values else ANY for name in space.names]
            index = self.solution.find_state(operator.index(region_below), codes)
        except KeyError, TypeError, ValueError:
            index = None
        if index is None or self.states[index] != state:
            raise make_invalid_choice_error(f"state of level {self.number}", state, self.states)
        return index

    @cached_property
    def _state_values(self) -> Sequence[dict[str, Any]]:
        decode_value = self.solution.codec.decode_value
        return LazySequence(len(self.states), lambda index: decode_value(self._split_key(index)[1]))

    @cached_property
    def _states_are_values(self) -> bool:
        return self.number == 1 and (len(self.variables) > 1 or None not in self.mdp.space.codes[self.name])

    @cached_property
    def _state_indices(self) -> dict[Hashable, int]:
        """The indices of the states that have been decoded."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Pickle and copy only the fields. Cached properties are rebuilt on demand."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        parts = [(self.states, "state"), (self.regions, "region"), (self.exits, "exit"), (self.sub_mdps, "sub-MDP")]
        counts = ", ".join(format_count(len(items), noun) for items, noun in parts)
        return f"<level {self.number} ({self.name}): {counts}>"


def _select_items[T](items: Sequence[T], indices: IntArray) -> Sequence[T]:
    return LazySequence(len(indices), lambda position: items[indices.item(position)])
