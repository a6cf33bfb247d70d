"""The base class of the objects that identify a part of a level by its index."""

from dataclasses import dataclass
from typing import Any, Self

lazy from hexq_graph.hierarchy.level import Level


@dataclass(frozen=True, repr=False)
class LevelReference:
    """An immutable reference to a pair, a region, a sub-MDP or a trace step of `level`."""

    level: Level
    index: int

    def __hash__(self) -> int:
        return self.index

    def __reduce__(self) -> tuple[type[Self], tuple[Level, int]]:
        """Pickle without cached properties, through the constructor, so that the hash is defined inside cycles."""
        return type(self), (self.level, self.index)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Refer to the same level, unless this `deepcopy` call has already copied the hierarchy.

        networkx deep-copies attributes in `reverse` and `to_undirected`. The pairs in the result must still
        equal those of the hierarchy, and must not cost a copy of it.
        """
        if id(self.level) not in memo:
            return self
        return type(self)(memo[id(self.level)], self.index)
