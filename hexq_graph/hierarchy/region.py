"""A region and its sub-MDPs, with the model's own names."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.decomposition.structure import NON_TERMINATING, ROOT
from hexq_graph.decomposition.sub_mdps import STOP
from hexq_graph.hierarchy.graphs import Graph, build_region_graph, build_sub_mdp_graph
from hexq_graph.hierarchy.labels import format_sub_mdp
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.reference import LevelReference
from hexq_graph.model.space import State
from hexq_graph.utils.arrays import FloatArray
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_state


class Region(LevelReference, Displayable):
    """A Markov equivalent region (MER), which is also a collection of its states.

    From each of its entries, each of its exits can be reached with probability 1 without taking another exit.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> region = hq.decompose(hq.domains.taxi()).levels[0].regions[0]
    >>> len(region), len(region.exits), len(region.sub_mdps)
    (25, 8, 4)
    """

    @cached_property
    def states(self) -> list[Hashable]:
        """Its level states."""
        return [self.level.states[state] for state in self.level.solution.states_by_region[self.index].tolist()]

    @cached_property
    def entries(self) -> list[Hashable]:
        """Its states that are entries."""
        states = self.level.solution.states_by_region[self.index]
        return [self.level.states[state] for state in states[self.level.solution.is_entry[states]].tolist()]

    @cached_property
    def pairs(self) -> list[Pair]:
        """All the pairs of its states, including the exits."""
        return [self.level.pairs[pair] for pair in self.level.solution.pairs_by_region[self.index].tolist()]

    @cached_property
    def exits(self) -> list[Pair]:
        """Its pairs that are exits."""
        pairs = self.level.solution.pairs_by_region[self.index]
        return [self.level.pairs[pair] for pair in pairs[self.level.solution.is_exit[pairs]].tolist()]

    @property
    def sub_mdps(self) -> list[SubMDP]:
        """Its sub-MDPs, one for each distinct prefix among its exits, then the non-terminating one, if any."""
        offsets = self.level.solution.structure.sub_mdp_offsets
        return list(self.level.sub_mdps[offsets[self.index] : offsets[self.index + 1]])

    @property
    def non_terminating_sub_mdp(self) -> SubMDP | None:
        """Its sub-MDP for staying forever. None if there is no discount, or if the agent cannot stay."""
        return self.sub_mdps[-1] if self.level.solution.structure.cycles.has_cycle[self.index] else None

    @cached_property
    def graph(self) -> Graph:
        """Its part of the level's graph."""
        return build_region_graph(self)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.states)

    def __len__(self) -> int:
        return int(self.level.solution.states_by_region.counts[self.index])

    def __repr__(self) -> str:
        return f"<region {self.index} of level {self.level.number}: {format_count(len(self), 'state')}>"


class SubMDP(LevelReference, Displayable):
    """The task of reaching one prefix within a region, in order to take one of the exits there.

    The top level's only sub-MDP is the root. It has no exits, and terminates with the episode.
    With a discount, a region in which the agent can stay forever also has a sub-MDP that never terminates.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> sub_mdp = hq.decompose(hq.domains.taxi()).levels[0].sub_mdps[1]
    >>> sub_mdp.target, sub_mdp.value({"taxi": 0})
    ({'taxi': 4}, -8.0)
    """

    @property
    def region(self) -> Region:
        """The region in which it acts."""
        return self.level.regions[int(self.level.solution.sub_mdps.region[self.index])]

    @property
    def is_root(self) -> bool:
        """Whether it is the top level's sub-MDP."""
        return bool(self.level.solution.structure.target[self.index] == ROOT)

    @property
    def is_non_terminating(self) -> bool:
        """Whether its task is to stay in its region forever, with the best discounted return."""
        return bool(self.level.solution.structure.target[self.index] == NON_TERMINATING)

    @property
    def is_reused(self) -> bool:
        """Whether `decompose` copied its solution from the hierarchy that was passed as `reuse`."""
        return bool(self.level.solution.sub_mdps.is_reused[self.index])

    @cached_property
    def target(self) -> dict[str, Any] | None:
        """The prefix of its exits, or None for the root and for a non-terminating sub-MDP."""
        prefix = self.level.solution.structure.target[self.index]
        return self.level.solution.codec.decode_prefix(prefix) if prefix >= 0 else None

    @cached_property
    def exits(self) -> list[Pair]:
        """Its own exits. It may not take the region's other exits."""
        structure = self.level.solution.structure
        prefix = structure.target[self.index]
        pairs = range(*structure.projection.prefix.searchsorted([prefix, prefix + 1]))
        return [self.level.pairs[pair] for pair in pairs if structure.is_exit[pair]]

    @property
    def label(self) -> str:
        """Its name, such as "root" or "to taxi=4"."""
        return format_sub_mdp(self)

    @property
    def storage(self) -> int:
        """The number of its E values, one for each pair of its region."""
        return int(self.level.solution.pairs_by_region.counts[self.region.index])

    @cached_property
    def e_values(self) -> dict[Pair, float]:
        """E for each pair of its region. It is 0 for its own exits, and minus infinity for the other exits."""
        return dict(zip(self.region.pairs, self._e_arrays[0].tolist()))

    @cached_property
    def e_discounts(self) -> dict[Pair, float]:
        """For each pair of its region, D from that pair to its exit. It is 0 where E is minus infinity."""
        return dict(zip(self.region.pairs, self._e_arrays[1].tolist()))

    @cached_property
    def _e_arrays(self) -> tuple[FloatArray, FloatArray]:
        solution = self.level.solution
        return solution.sub_mdps.compute_e_values(self.index, solution.pairs_by_region[self.region.index])

    @cached_property
    def policy(self) -> dict[Hashable, list[Pair]]:
        """For each state, the pairs that it may choose there, best first. The list is empty at a dead end.

        On level 1 a state has one choice, or the sub-MDP's own exits. On higher levels it may have several,
        because the best abstract action also depends on the states of the levels below. A call of the
        non-terminating sub-MDP below is no pair, so it is not listed.
        """
        solutions, prefix_state = self.level.solution.sub_mdps, self.level.solution.projection.prefix_state
        states = solutions.get_states(self.index)
        candidates = states[solutions.choice[states] >= STOP]
        policy: dict[Hashable, list[Pair]] = {state: [] for state in self.region}
        for candidate in candidates[np.argsort(-solutions.value[candidates], kind="stable")].tolist():
            choice, state = int(solutions.choice[candidate]), prefix_state[solutions.prefix[candidate]]
            policy[self.level.states[state]] += self.exits if choice == STOP else [self.level.pairs[choice]]
        return policy

    @cached_property
    def graph(self) -> Graph:
        """The graph of its region, with its policy and values as attributes."""
        return build_sub_mdp_graph(self)

    def value(self, prefix: State) -> float:
        """Return V, the expected reward from `prefix` to its target. The exit's own reward is not included."""
        return self._evaluate_prefix(prefix)[0]

    def discount(self, prefix: State) -> float:
        """Return D, the expectation of `discount ** steps` from `prefix` to its target, or 0 if it does not arrive."""
        return self._evaluate_prefix(prefix)[1]

    def _evaluate_prefix(self, prefix: State) -> tuple[float, float]:
        level = self.level
        if level.region_of(level.locate(prefix)) != self.region:
            raise ModelError(f"({format_state(prefix)}) is outside the region of the sub-MDP {self.label}")
        decisions = level.hierarchy.policy.compute_decisions(level.encode_prefix(prefix), level.number)[-1]
        value, _, _ = decisions[self.index - int(level.solution.structure.sub_mdp_offsets[self.region.index])]
        return level.solution.sub_mdps.convert_value(self.index, value)

    def __repr__(self) -> str:
        return f"<sub-MDP of level {self.level.number}: {self.label}>"
