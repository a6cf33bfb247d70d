"""One solved level as arrays. `hierarchy.Level` presents it with the model's own names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hexq_graph.decomposition.projection import ProjectedLevel
from hexq_graph.decomposition.sub_mdps import STOP, SubMDPSolutions
from hexq_graph.utils.arrays import BoolArray, GroupIndex, IntArray, find_sorted_index


@dataclass(frozen=True, eq=False)
class PrefixCodec:
    """Converts between a level's prefix indices and variable values.

    A `codes` argument is a state of the model as one value index per variable, in declared order.
    """

    level: ProjectedLevel
    below: PrefixCodec | None

    def encode_value(self, codes: Sequence[int]) -> int:
        """Return the index of the combination of values that the level's variables have in `codes`."""
        shape, value = self.level.mdp.space.shape, 0
        for column in self.level.columns:
            value = value * shape[column] + codes[column]
        return value

    def decode_value(self, value: int) -> dict[str, Any]:
        """Return the level's variables by name, for a result of `encode_value`."""
        space, columns = self.level.mdp.space, self.level.columns
        names = [space.names[column] for column in columns]
        codes: Sequence[Any] = np.unravel_index(value, space.get_sizes(columns)) if len(columns) > 1 else (value,)
        return {name: space.variables[name][code] for name, code in zip(names, codes)}

    def decode_by_level(self, prefix: int) -> list[dict[str, Any]]:
        """Return the variables of `prefix` as one dict per level, bottom first."""
        prefix_below, value = divmod(int(self.level.prefix_key[prefix]), self.level.value_count)
        return [*(self.below.decode_by_level(prefix_below) if self.below else ()), self.decode_value(value)]

    def decode_prefix(self, prefix: int) -> dict[str, Any]:
        """Return the variables of `prefix` by name."""
        return {name: value for values in self.decode_by_level(prefix) for name, value in values.items()}

    def find_prefix(self, codes: Sequence[int]) -> int | None:
        """Return the index of the prefix of `codes`, or None if the level does not list it."""
        prefix_below = self.below.find_prefix(codes) if self.below else 0
        if prefix_below is None:
            return None
        return find_sorted_index(
            prefix_below * self.level.value_count + self.encode_value(codes), self.level.prefix_key
        )


class LevelSolution:
    """A level's structure and solved sub-MDPs, with lookup tables that are built on demand."""

    def __init__(self, sub_mdps: SubMDPSolutions, codec: PrefixCodec, below: LevelSolution | None) -> None:
        self.sub_mdps, self.codec, self.below = sub_mdps, codec, below
        self.structure = structure = sub_mdps.structure
        self.projection, self.context, self.regions = structure.projection, structure.context, structure.regions
        self.witnesses, self.is_exit = structure.witnesses, structure.is_exit
        self.is_start = structure.projection.is_start
        self.region_count = len(structure.sub_mdp_offsets) - 1

    @cached_property
    def states_by_region(self) -> GroupIndex:
        """Each region's states."""
        return GroupIndex(self.regions.region, self.region_count)

    @cached_property
    def pairs_by_region(self) -> GroupIndex:
        """Each region's pairs."""
        return GroupIndex(self.regions.region[self.projection.source], self.region_count)

    @cached_property
    def is_entry(self) -> BoolArray:
        """Per state, whether it is a start state or a successor of an exit."""
        return self.projection.compute_entry_mask(self.is_exit)

    @cached_property
    def child_by_prefix(self) -> IntArray:
        """Per prefix, the sub-MDP below that has it as a subgoal, or -1. On level 1 it is level 0's only one."""
        prefix_below = self.projection.prefix_key // self.projection.value_count
        if self.below is None:
            return prefix_below
        child = np.full(len(self.below.projection.prefix_key), -1)
        sub_mdps = np.flatnonzero(self.below.structure.target >= 0)
        child[self.below.structure.target[sub_mdps]] = sub_mdps
        return child[prefix_below]

    @cached_property
    def non_terminating_child(self) -> IntArray:
        """Per state, the non-terminating sub-MDP of its region below, or -1. The region's last sub-MDP may call it."""
        region_below = self.projection.state_key // self.projection.value_count
        if self.below is None:
            return np.full_like(region_below, -1)
        structure = self.below.structure
        return np.where(structure.cycles.has_cycle, structure.sub_mdp_offsets[1:] - 1, -1)[region_below]

    @cached_property
    def candidates(self) -> IntArray:
        """The sub-MDP states whose optimal choice is a pair or `STOP`: the candidates for the maximum in V.

        At any other subgoal the optimal choice is a further call, and making that call directly is no worse.
        """
        return np.flatnonzero(self.sub_mdps.choice >= STOP)

    @cached_property
    def candidates_by_state(self) -> GroupIndex:
        """Each level state's candidates, as indices into the array of all candidates."""
        return GroupIndex(
            self.projection.prefix_state[self.sub_mdps.prefix[self.candidates]], len(self.projection.state_key)
        )

    def find_state(self, region_below: int, codes: Sequence[int]) -> int | None:
        """Return the index of the level state with this region below and the level's value in `codes`, or None."""
        key = region_below * self.projection.value_count + self.codec.encode_value(codes)
        return find_sorted_index(key, self.projection.state_key)
