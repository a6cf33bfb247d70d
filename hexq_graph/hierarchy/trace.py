"""The steps that produced a level's regions."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import Literal

from hexq_graph.decomposition.region_merging import Join, JoinRule
from hexq_graph.decomposition.regions import ComponentPass, Cut, Event
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.reference import LevelReference
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.formatting import format_count, format_list
lazy from hexq_graph.hierarchy.level import Level


class TraceStep(LevelReference, Displayable):
    """One search for strongly connected components, the cuts after a search, or one join of regions A and B.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> step = hq.decompose(hq.domains.taxi()).levels[1].trace[0]
    >>> print(step)
    Without its exits, the level has 5 strongly connected components.
    """

    @property
    def kind(self) -> Literal["components", "cut", "join"]:
        """One of "components", "cut" and "join"."""
        event = self._event
        return "components" if isinstance(event, ComponentPass) else "cut" if isinstance(event, Cut) else "join"

    @property
    def pairs(self) -> list[Pair]:
        """The pairs that this step cuts or restores."""
        event = self._event
        pairs = event.pairs.tolist() if isinstance(event, Cut) else event.restored if isinstance(event, Join) else []
        return [self.level.pairs[pair] for pair in pairs]

    @property
    def rule(self) -> JoinRule | None:
        """For a join, "no other exit" (of A) or "no other entry" (of B). Otherwise None."""
        return self._event.rule if isinstance(self._event, Join) else None

    @cached_property
    def joined(self) -> tuple[list[Hashable], list[Hashable]] | None:
        """For a join, the states of A and of B. Otherwise None."""
        if not isinstance(self._event, Join):
            return None
        a, b = (sorted(states[:count]) for states, count in _replay_joins(self.level)[self.index])
        return [self.level.states[state] for state in a], [self.level.states[state] for state in b]

    @cached_property
    def groups(self) -> list[list[Hashable]]:
        """All the states of the level, grouped as they are after this step."""
        group, _ = self.level.solution.regions.replay_events(self.index + 1)
        return list(self.level.group_states(group))

    @cached_property
    def cut(self) -> list[Pair]:
        """All the pairs that are cut after this step."""
        _, cut_pairs = self.level.solution.regions.replay_events(self.index + 1)
        return [self.level.pairs[pair] for pair in sorted(cut_pairs)]

    @property
    def _event(self) -> Event:
        return self.level.solution.regions.events[self.index]

    def _format_states(self, states: list[Hashable]) -> str:
        if len(states) > 5:
            return "{" + format_list(states, self.level.format_state, 5) + "}"
        return "{" + ", ".join(map(self.level.format_state, states)) + "}"

    def __str__(self) -> str:
        pair_count = format_count(len(self.pairs), "pair")
        if self.joined:
            a, b = map(self._format_states, self.joined)
            cause = f"{a} has no exit but to {b}" if self.rule == "no other exit" else f"{b} has no entry but from {a}"
            return f"{cause}, so they are joined, which restores {pair_count}."
        if self.kind == "cut":
            return f"Cut {pair_count} that may lead from one component to another."
        condition = "After the cuts" if self.index else "Without its exits"
        return f"{condition}, the level has {format_count(len(self.groups), 'strongly connected component')}."

    def __repr__(self) -> str:
        return f"<step {self.index + 1} of level {self.level.number}: {self.kind}>"


@cache_per_level
def _replay_joins(level: Level) -> dict[int, list[tuple[list[int], int]]]:
    """Return the state indices of A and of B, by trace index, each as a list and the length that it had at the join.

    A join appends the shorter list to the longer one, so the lists are shared and the total time is O(n log n).
    """
    regions, joins = level.solution.regions, {}
    members = defaultdict[int, list[int]](list)  # by component, all the states of its region
    for state, component in enumerate(regions.component.tolist()):
        members[component].append(state)
    for index, event in enumerate(regions.events):
        if isinstance(event, Join):
            sides = members[event.a], members[event.b]
            joins[index] = [(states, len(states)) for states in sides]
            shorter, longer = sorted(sides, key=len)
            longer += shorter
            members.update(dict.fromkeys(shorter, longer))
    return joins
