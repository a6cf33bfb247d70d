"""A pair, and the reasons that make it an exit, with the model's own names."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hexq_graph.decomposition.exits import ExitReasonKind
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.labels import MAX_UNABBREVIATED_LEVEL, format_prefix_action
from hexq_graph.hierarchy.reference import LevelReference
from hexq_graph.model.cases import Outcome
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.arrays import IntArray, counts_to_offsets, repeat_per_element
from hexq_graph.utils.formatting import format_nested_pair, format_state
from hexq_graph.utils.lazy_sequence import LazySequence
lazy from hexq_graph.hierarchy.level import Level
lazy from hexq_graph.hierarchy.region import SubMDP

_REASON_TEMPLATES: dict[ExitReasonKind, str] = {
    "context": "may change {names}",
    "ends": "may end the episode",
    "transition": "moves differently with {0} than with {1}",
    "reward": "gives a different reward with {0} than with {1}",
    "availability": "is available with {0} but not with {1}",
    "leaves": "may leave its region",
    "step_reward": "changes the prefix at a reward other than the step reward",
    "delay": "changes the prefix where a delay may be optimal",
}


@dataclass(frozen=True)
class Reason:
    """One reason why a pair is an exit.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> reason = hq.decompose(hq.domains.taxi()).levels[0].exits[0].reasons[0]
    >>> reason.kind, str(reason)
    ('context', 'may change passenger')
    """

    kind: ExitReasonKind
    """One of "context", "ends", "transition", "reward", "availability", "leaves", and with a discount
    "step_reward" and "delay"."""
    contexts: tuple[dict[str, Any], ...]
    """The witness, which is one complete context that proves it, or two in which the pair differs."""
    variables: tuple[str, ...]
    """The context variables that change, that differ between the two contexts, or that termination depends on."""

    def __str__(self) -> str:
        contexts = [format_state({name: context[name] for name in self.variables}) for context in self.contexts]
        return _REASON_TEMPLATES[self.kind].format(*contexts, names=" and ".join(self.variables))


class Case(NamedTuple):
    """A pair's outcomes in the contexts that meet `condition`. `samples` is their count in a learned model."""

    condition: dict[str, Any]
    outcomes: list[Outcome]
    samples: int | None


class Successor(NamedTuple):
    """A next prefix of a pair, and its level state. Both are None if the episode ends."""

    prefix: dict[str, Any] | None
    target: Hashable
    probability: float


class Pair(LevelReference):
    """A prefix and a primitive action. Above level 1, it is an abstract action of a level state.

    It prints in nested notation, which is abbreviated above level 4.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> pair = hq.decompose(hq.domains.taxi()).levels[1].pair({"taxi": 4, "passenger": "taxi"}, "putdown")
    >>> pair, pair.is_exit, pair.calls.label
    ((passenger=taxi, (taxi=4, putdown)), True, 'to taxi=4')
    """

    @cached_property
    def state(self) -> dict[str, Any]:
        """The prefix, which holds the values of the variables of this level and those below."""
        return dict(_decode_prefix(self.level, self.level.solution.projection.prefix.item(self.index)))

    @cached_property
    def action(self) -> Hashable:
        """The primitive action."""
        return self.level.mdp.actions[self.level.solution.projection.action.item(self.index)]

    @property
    def key(self) -> tuple[tuple[tuple[str, Any], ...], Hashable]:
        """Its prefix, sorted by variable name, and its action. Use it to compare pairs across hierarchies."""
        return tuple(sorted(self.state.items())), self.action

    @cached_property
    def source(self) -> Hashable:
        """The level state in which it is taken."""
        return self.level.states[self.level.solution.projection.source.item(self.index)]

    @cached_property
    def is_exit(self) -> bool:
        """Whether it is an exit."""
        return bool(self.level.solution.is_exit[self.index])

    @property
    def is_cut(self) -> bool:
        """Whether it is an exit only because it may leave its region."""
        return bool(self.level.solution.regions.leaves[self.index])

    @cached_property
    def below(self) -> Pair | None:
        """The exit of the level below that is its abstract action, or None on level 1."""
        return self.level.below.pairs[_find_pairs_below(self.level).item(self.index)] if self.level.below else None

    @cached_property
    def calls(self) -> SubMDP | None:
        """The sub-MDP of the level below that runs before its primitive action, or None on level 1."""
        solution, below = self.level.solution, self.level.below
        return below.sub_mdps[solution.child_by_prefix.item(solution.projection.prefix[self.index])] if below else None

    @property
    def reward(self) -> float:
        """The expected reward of its primitive action. For an exit, that in its first context."""
        return float(self.level.solution.projection.model.reward[self.index])

    @cached_property
    def landings(self) -> list[Successor]:
        """Its distribution over the next prefix. For an exit, that in its first context."""
        level, projection = self.level, self.level.solution.projection
        matrix = projection.model.transition_matrix
        entries = slice(matrix.indptr[self.index], matrix.indptr[self.index + 1])
        return [
            Successor(None, None, probability)
            if prefix == projection.model.terminal_index
            else Successor(
                dict(_decode_prefix(level, prefix)), level.states[projection.prefix_state.item(prefix)], probability
            )
            for prefix, probability in zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist())
        ]

    @cached_property
    def targets(self) -> list[Hashable]:
        """The level states to which it may lead, in any context."""
        offsets, targets = _list_targets(self.level)
        return [self.level.states[state] for state in targets[offsets[self.index] : offsets[self.index + 1]].tolist()]

    @cached_property
    def cases(self) -> Sequence[Case]:
        """Its outcomes by context. A condition names only the context variables that the model read."""
        projection, space, cases = self.level.solution.projection, self.level.mdp.space, self.level.mdp.cases
        rows = projection.links.case[projection.links_by_pair[self.index]].tolist()

        def decode_case(index: int) -> Case:
            row = rows[index]
            condition = space.decode_state(cases.conditions[row])
            context = {name: condition[name] for name in self.level.context if name in condition}
            sample_count = None if cases.samples is None else int(cases.samples[row])
            return Case(context, cases.decode_outcomes(row, space), sample_count)

        return LazySequence(len(rows), decode_case)

    @cached_property
    def reasons(self) -> list[Reason]:
        """Every reason that makes it an exit. It is empty for a non-exit."""
        projection, witnesses = self.level.solution.projection, self.level.solution.witnesses
        links_by_kind = {kind: [links.item(self.index) for links in columns] for kind, columns in witnesses.items()}
        links_by_kind["leaves"] = [projection.reference_link.item(self.index) if self.is_cut else -1]
        return [
            _build_reason(self.level, kind, projection.links.case[links].tolist())
            for kind, links in links_by_kind.items()
            if links[-1] >= 0
        ]

    @cached_property
    def _label(self) -> str:
        if self.below is None or self.level.number > MAX_UNABBREVIATED_LEVEL:
            return format_prefix_action(self.level, self.state, self.action)
        return format_nested_pair([{name: self.state[name] for name in self.level.variables}], self.below._label)

    def __repr__(self) -> str:
        return self._label


@cache_per_level
def _decode_prefix(level: Level, index: int) -> dict[str, Any]:
    """Return the variables of the prefix at `index`, reusing the result for the level below."""
    projection = level.solution.projection
    index_below, value = divmod(projection.prefix_key.item(index), projection.value_count)
    return (_decode_prefix(level.below, index_below) if level.below else {}) | level.solution.codec.decode_value(value)


@cache_per_level
def _find_pairs_below(level: Level) -> IntArray:
    """Return, per pair, the index of the pair of the level below that has its action and its lower variables."""
    assert level.below
    projection, below, action_count = level.solution.projection, level.below.solution.projection, len(level.mdp.actions)
    prefix_below = projection.prefix_key[projection.prefix] // projection.value_count
    keys_below = below.prefix.astype(np.intp) * action_count + below.action
    return keys_below.searchsorted(prefix_below.astype(np.intp) * action_count + projection.action)


@cache_per_level
def _list_targets(level: Level) -> tuple[IntArray, IntArray]:
    """Return each pair's distinct next states in any context, as offsets into an array of state indices."""
    pairs, targets = list_transitions(level)
    pairs, targets = np.divmod(np.unique(pairs * len(level.states) + targets), len(level.states))
    return counts_to_offsets(np.bincount(pairs, minlength=len(level.pairs))), targets


@cache_per_level
def list_transitions(level: Level) -> tuple[IntArray, IntArray]:
    """Return the pair index and the next state index of each nonterminal outcome of `level`, in any context."""
    projection, links = level.solution.projection, level.solution.projection.links
    is_nonterminal = links.next_prefix < len(projection.prefix_state)
    pairs = repeat_per_element(links.pair, links.outcome_offsets).astype(np.intp)
    return pairs[is_nonterminal], projection.prefix_state[links.next_prefix[is_nonterminal]]


def _build_reason(level: Level, kind: ExitReasonKind, rows: list[int]) -> Reason:
    """Build a reason from its one or two witnesses, which are `rows` of the case table."""
    space, cases, columns = level.mdp.space, level.mdp.cases, level.solution.context
    conditions = [[row[column] for column in columns] for row in cases.conditions[rows].tolist()]
    # Fill each wildcard from the other witness, or with the first value, so that the two differ only where they must.
    codes = [
        [max(other, 0) if code == ANY else code for code, other in zip(own, others)]
        for own, others in zip(conditions, reversed(conditions))
    ]
    is_relevant = [a != b for a, b in zip(codes[0], codes[-1])]
    if kind == "ends":
        is_relevant = [code != ANY for code in conditions[0]]
    elif kind == "context":
        outcomes = slice(cases.outcome_offsets[rows[0]], cases.outcome_offsets[rows[0] + 1])
        effects = cases.effects[outcomes][~cases.done[outcomes]].T.tolist()
        for index, column in enumerate(columns):
            assigned_codes = set(effects[column]) - {ANY}
            # If the pair only ever assigns the first value, the witness needs the second in order to show a change.
            if assigned_codes == {0} and conditions[0][index] == ANY and space.shape[column] > 1:
                codes[0][index] = 1
            is_relevant[index] = not assigned_codes <= {codes[0][index]}
    contexts = tuple({name: space.variables[name][code] for name, code in zip(level.context, row)} for row in codes)
    return Reason(kind, contexts, tuple(name for name, flag in zip(level.context, is_relevant) if flag))
