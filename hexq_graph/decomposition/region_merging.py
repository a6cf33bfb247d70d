"""The join-SCC pass: merge components if every exit stays reachable from every entry.

Regions A and B are joined, and the cut pairs that then stay inside are restored, when

- all of A's exits are cut pairs whose successors are in A or B ("no other exit"), or
- all transitions into B are such pairs from A, and no episode starts in B ("no other entry").
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

type JoinRule = Literal["no other exit", "no other entry"]


class Join(NamedTuple):
    """One join of the regions `a` and `b`, each identified by one of its components."""

    a: int
    b: int
    rule: JoinRule
    restored: list[int]


class RegionMerger:
    """A union-find of components, with the cut pairs between them. A join costs only the smaller region's edges.

    Parameters
    ----------
    cut_pairs
        For each cut pair, its own component and the components of its successors.
    has_exit
        The components with an exit that no join can restore.
    has_entry
        The components with a start state, or with a successor of such an exit.

    Examples
    --------
    >>> list(RegionMerger({7: (0, [1])}, has_exit={1}, has_entry={0, 1}).apply_joins())
    [Join(a=0, b=1, rule='no other exit', restored=[7])]
    """

    def __init__(self, cut_pairs: Mapping[int, tuple[int, list[int]]], has_exit: set[int], has_entry: set[int]) -> None:
        self._cut_pairs, self._has_exit, self._has_entry = cut_pairs, has_exit, has_entry
        self._parent: dict[int, int] = {}
        # _outgoing[a][b] and _incoming[b][a] are the same set: the cut pairs of a that have a successor in b.
        self._outgoing: defaultdict[int, dict[int, set[int]]] = defaultdict(dict)
        self._incoming: defaultdict[int, dict[int, set[int]]] = defaultdict(dict)
        for pair, (source, targets) in cut_pairs.items():
            for target in targets:
                self._add_edge(source, target, {pair})

    def find_region(self, component: int) -> int:
        """Return the current region of `component`."""
        parent = self._parent
        while component in parent:
            parent[component] = parent.get(parent[component], parent[component])
            component = parent[component]
        return component

    def apply_joins(self) -> Iterator[Join]:
        """Apply the two rules until neither applies, and yield each join."""
        queue = deque(sorted({*self._outgoing, *self._incoming}))
        while queue:
            region = queue.popleft()
            if region not in self._parent and (join := self._find_join(region)):
                a, b, rule = join
                connecting_pairs = self._outgoing[a].get(b, set()) | self._outgoing[b].get(a, set())
                queue.extend(self._merge_regions(a, b))
                merged, restored = self.find_region(a), []
                for pair in sorted(connecting_pairs):
                    successor_regions = self._find_successor_regions(pair)
                    queue.extend(sorted(successor_regions))
                    if successor_regions == {merged}:
                        restored.append(pair)
                self._outgoing[merged][merged].difference_update(restored)
                if not self._outgoing[merged][merged]:
                    del self._outgoing[merged][merged], self._incoming[merged][merged]
                yield Join(a, b, rule, restored)

    def _find_join(self, region: int) -> tuple[int, int, JoinRule] | None:
        """Return A, B and the rule, if `region` is an A with no other exit or a B with no other entry."""
        outgoing, incoming = self._outgoing[region], self._incoming[region]
        if region not in self._has_exit and len(outgoing) - (region in outgoing) == 1:
            return region, next(other for other in outgoing if other != region), "no other exit"
        if region not in self._has_entry and len(incoming) == 1 and region not in incoming:
            [(source, pairs)] = incoming.items()
            if all(self._find_successor_regions(pair) <= {source, region} for pair in pairs):
                return source, region, "no other entry"
        return None

    def _find_successor_regions(self, pair: int) -> set[int]:
        return set(map(self.find_region, self._cut_pairs[pair][1]))

    def _merge_regions(self, a: int, b: int) -> list[int]:
        """Move the region with fewer neighbours into the other. Return the affected regions."""
        small, large = sorted((a, b), key=lambda region: len(self._outgoing[region]) + len(self._incoming[region]))
        self._parent[small] = large
        for regions in (self._has_exit, self._has_entry):
            if small in regions:
                regions.add(large)
        targets = self._outgoing.pop(small)
        for target, pairs in targets.items():
            del self._incoming[target][small]
            self._add_edge(large, large if target == small else target, pairs)
        sources = self._incoming.pop(small)
        for source, pairs in sources.items():
            del self._outgoing[source][small]
            self._add_edge(source, large, pairs)
        return [*targets, *sources]

    def _add_edge(self, source: int, target: int, pairs: set[int]) -> None:
        if existing := self._outgoing[source].get(target):  # add the smaller set to the larger
            pairs, existing = (pairs, existing) if len(pairs) > len(existing) else (existing, pairs)
            pairs |= existing
        self._outgoing[source][target] = self._incoming[target][source] = pairs
