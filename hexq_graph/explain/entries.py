"""Why a state is or is not an entry."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from hexq_graph.explain.base import Explanation
from hexq_graph.explain.behaviour import Behaviour, PairCases
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.utils.arrays import GroupIndex, IntArray, offsets_to_segment_ids
from hexq_graph.utils.formatting import format_count, format_list
from hexq_graph.utils.lazy_sequence import LazySequence

_MAX_WITNESSES = 4


@dataclass(frozen=True, eq=False, repr=False)
class EntryExplanation(Explanation):
    """Why a state is or is not an entry of its region.

    Attributes
    ----------
    level, state
        The level, and the state of that level.
    is_start
        Whether an episode may start in `state`.
    exits
        The exits that may lead to `state`.
    witnesses
        For each of the first four `exits`, its behaviour in a context in which it leads to `state`.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> explanation = hq.decompose(hq.domains.taxi()).explain_entry({"passenger": "taxi"})
    >>> explanation.is_entry, explanation.is_start, len(explanation.exits)
    (True, False, 4)
    """

    level: Level
    state: Hashable
    is_start: bool
    exits: Sequence[Pair]
    witnesses: tuple[Behaviour, ...]

    @property
    def is_entry(self) -> bool:
        """Whether `state` is an entry."""
        return self.is_start or bool(self.exits)


@cache_per_level
def _index_exit_links(level: Level) -> tuple[IntArray, GroupIndex]:
    """Return the link of each nonterminal outcome of an exit, and the indices of these outcomes by next state."""
    projection, links = level.solution.projection, level.solution.projection.links
    link_indices = offsets_to_segment_ids(links.outcome_offsets)
    is_selected = level.solution.is_exit[links.pair[link_indices]] & (links.next_prefix < len(projection.prefix_state))
    targets = projection.prefix_state[links.next_prefix[is_selected]]
    return link_indices[is_selected], GroupIndex(targets, len(level.states))


def explain_entry(level: Level, state: Hashable) -> EntryExplanation:
    """Test both conditions for an entry: `state` is a start state, or an exit leads to it."""
    solution, state_index, links = level.solution, level.find_state_index(state), level.solution.projection.links
    exit_links, rows_by_target = _index_exit_links(level)
    incoming_links = exit_links[rows_by_target[state_index]]
    pair_indices, first_indices = np.unique(links.pair[incoming_links], return_index=True)
    exits = LazySequence(len(pair_indices), lambda index: level.pairs[int(pair_indices[index])])
    witnesses = []
    for pair, link_index in zip(exits[:_MAX_WITNESSES], incoming_links[first_indices]):
        cases = PairCases(pair)
        witnesses.append(cases.build_behaviour(cases.get_context(int(cases.link_indices.searchsorted(link_index)))))

    is_start = bool(solution.is_start[state_index])
    causes = ["an episode may start there"] if is_start else []
    if exits:
        subject = f"the exit {format_pair(exits[0])}" if len(exits) == 1 else format_count(len(exits), "exit")
        causes.append(f"{subject} may lead there")
    details = [f"{format_pair(witness.pair)}: {witness}." for witness in witnesses]
    if len(exits) > len(witnesses):
        details.append(f"And {format_count(len(exits) - len(witnesses), 'more exit')}.")
    if any(witness.pair.source == state for witness in witnesses):
        details.append("An exit that is a self-loop also counts: it ends one sub-MDP, and the next starts there.")
    title = f"{format_level_state(level, state)} is {'an' if causes else 'not an'} entry"
    cause = format_list(causes) or "no episode starts there, and no exit leads there"
    return EntryExplanation(title, cause, tuple(details), level, state, is_start, exits, tuple(witnesses))
