"""The guarantee that holds for a hierarchy's values."""

from enum import StrEnum


class Optimality(StrEnum):
    """The guarantee that holds for a hierarchy's values. Each member equals its lower-case name.

    Examples
    --------
    >>> Optimality.GLOBAL == "global"
    True
    """

    GLOBAL = "global"
    """Every non-exit pair below the top level is deterministic, so the values equal the flat optimum."""
    HIERARCHICAL = "hierarchical"
    """The values are optimal among the policies that the hierarchy can represent."""
    ESTIMATED = "estimated"
    """The model was estimated from samples, so there is no guarantee."""

    __repr__ = str.__repr__

    @property
    def description(self) -> str:
        """The guarantee as one sentence."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    Optimality.GLOBAL: "The values are the global optimum: no policy does better.",
    Optimality.HIERARCHICAL: "The values are the best that this hierarchy allows; a flat policy may do better.",
    Optimality.ESTIMATED: "The values are estimates from experience, and more samples may change them.",
}
