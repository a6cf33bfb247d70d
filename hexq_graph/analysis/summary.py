"""The summary of a hierarchy, as text and as JSON-compatible data."""

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
lazy from tabulate import tabulate

from hexq_graph.analysis.statistics import Statistics
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.optimality import Optimality
from hexq_graph.utils.formatting import format_count, format_list

_MAX_LISTED_EXITS_PER_LEVEL = 16
_MAX_LISTED_EXITS = 60
_EXIT_SAMPLE_SIZE = 500
_TABLE_HEADER = ["level", "states", "SCCs", "regions", "entries", "exits", "sub-MDPs", "E values"]


@dataclass(frozen=True)
class LevelSummary:
    """One row of the summary's table. `sccs` and `regions` are None for the top level."""

    level: int
    variables: list[str]
    states: int
    sccs: int | None
    regions: int | None
    entries: int
    exits: int
    sub_mdps: int
    storage: int
    first_exits: list[str]

    def format_cells(self) -> list[str]:
        """Return the cells of this row of the table."""
        counts = self.states, self.sccs, self.regions, self.entries, self.exits, self.sub_mdps, self.storage
        return [
            f"{self.level} {', '.join(self.variables)}",
            *("-" if count is None else f"{count:,}" for count in counts),
        ]


@dataclass(frozen=True, repr=False)
class Summary:
    """The report that `hexq show` prints.

    The fields are the keys of `hexq show --json`, which the reference manual defines.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> summary = hq.decompose(hq.domains.taxi()).summary()
    >>> summary.storage, summary.flat_storage, [level.exits for level in summary.levels]
    (776, 3000, [8, 4, 0])
    """

    name: str
    states: int
    actions: int
    order: list[str | tuple[str, ...]]
    levels: list[LevelSummary]
    storage: int
    flat_storage: int
    optimality: str
    diagnosis: str | None
    warning: str | None
    notes: list[str]
    discount: float
    start_states: int
    evaluated_start_states: int
    dead_start_states: int
    start_value: float
    finite_start_value: float | None
    dead_ends: int | None
    reachable_dead_ends: int | None
    reachable_states: int | None
    reachable_flat_storage: int | None
    gap: float | None

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-compatible lists and dicts. An infinite value becomes None."""
        return {key: None if value in (-np.inf, np.inf) else value for key, value in asdict(self).items()}

    def __repr__(self) -> str:
        order = ", ".join(item if isinstance(item, str) else f"({', '.join(item)})" for item in self.order)
        lines = [*_wrap_paragraph(f"Warning: {self.warning}"), ""] if self.warning else []
        discount = f", discount {self.discount}" if self.discount < 1 else ""
        lines += [
            f"{self.name}: {format_count(self.states, 'state')}, {format_count(self.actions, 'action')}{discount}"
        ]
        lines += [line for note in self.notes for line in _wrap_paragraph(f"Note: {note}")]
        lines += [*_wrap_paragraph(f"Order, bottom first: {order}"), ""]
        rows = [_TABLE_HEADER, *(row.format_cells() for row in self.levels)]
        lines.append(tabulate(rows, tablefmt="plain", colalign=["left"] + 7 * ["right"], disable_numparse=True))
        for row in self.levels:
            if row.first_exits:
                lines += ["", f"Exits of level {row.level}:", *(f"  {label}" for label in row.first_exits)]
                if row.exits > len(row.first_exits):
                    lines.append(f"  and {row.exits - len(row.first_exits):,} more")
        if unlisted_count := sum(row.exits for row in self.levels if not row.first_exits):
            lines += ["", f"The higher levels have {format_count(unlisted_count, 'more exit')}."]
        paragraphs = [
            self._describe_start_value(),
            self._describe_dead_ends(),
            self._describe_unreachable_states(),
            self._describe_storage(),
            self._describe_optimality(),
            self._describe_gap(),
        ]
        return "\n".join([*lines, "", *(line for paragraph in paragraphs for line in _wrap_paragraph(paragraph))])

    def _describe_start_value(self) -> str:
        is_sampled = self.evaluated_start_states < self.start_states
        starts = format_count(self.start_states, "start state")
        if is_sampled:
            starts = f"a sample of {self.evaluated_start_states:,} of the {starts}"
        if self.finite_start_value is None:
            return "Start value: minus infinity."
        mean = _format_value(self.finite_start_value)
        if self.dead_start_states:
            cause = f"{format_count(self.dead_start_states, 'dead end')} among {starts}"
            return f"Start value: minus infinity, because of {cause}. The mean over the others is {mean}."
        if is_sampled:
            return f"Start value: about {self.finite_start_value:.3g}, the mean over {starts}."
        return f"Start value: {mean}{f', the mean over {starts}' if self.start_states > 1 else ''}."

    def _describe_dead_ends(self) -> str:
        if self.dead_ends is None:
            return "Dead ends: not counted, because the model is too large."
        if not self.dead_ends:
            return ""
        policy = "known policy" if self.optimality == "estimated" else "policy"
        count = format_count(self.dead_ends, "state")
        goal = "always has an available action" if self.discount < 1 else "ends the episode with probability 1"
        description = f"Dead ends: {count}, from which no {policy} {goal}."
        if self.reachable_dead_ends is None:
            return description
        reachable_count = f"{self.reachable_dead_ends:,}" if self.reachable_dead_ends else "none"
        return f"{description} An episode can reach {reachable_count} of them."

    def _describe_unreachable_states(self) -> str:
        if self.reachable_states is None:
            return "Unreachable: not counted, because the model is too large."
        if self.reachable_states == self.states:
            return ""
        cause = "no episode has visited" if self.optimality == "estimated" else "no episode can visit"
        return f"Unreachable: {format_count(self.states - self.reachable_states, 'state')}, which {cause}."

    def _describe_storage(self) -> str:
        description = f"Storage: {format_count(self.storage, 'E value')}, against {self.flat_storage:,} in a flat table"
        if self.reachable_states is not None and self.reachable_states < self.states:
            reachable = format_count(self.reachable_states, "reachable state")
            description += f", or {self.reachable_flat_storage:,} in a flat table of the {reachable}"
        return f"{description}. {self.diagnosis or ''}"

    def _describe_optimality(self) -> str:
        if self.warning and self.optimality != "estimated":
            return "Optimality: not applicable without a start state that can finish."
        cause = " Below the top level, only exits may be stochastic." if self.optimality == "global" else ""
        return f"Optimality: {self.optimality}.{cause} {Optimality(self.optimality).description}"

    def _describe_gap(self) -> str:
        if self.optimality == "global" or self.warning:
            return ""
        if self.gap is None:
            is_expected = self.optimality == "hierarchical"
            return "Gap: not measured. To solve the flat model, pass --gap or call gap()." if is_expected else ""
        if round(self.gap, 9) == 0:
            return "Gap: 0. Every value equals the flat optimum."
        return f"Gap: no value is more than {self.gap:.6g} below the flat optimum."


def build_summary(hierarchy: BaseHierarchy, statistics: Statistics) -> Summary:
    """Summarize `hierarchy`, given the result of `compute_statistics` for it."""
    mdp, rows, exit_budget = hierarchy.mdp, [], _MAX_LISTED_EXITS
    for level in hierarchy.levels:
        labels = [str(pair) for pair in level.exits[:_MAX_LISTED_EXITS_PER_LEVEL]] if exit_budget > 0 else []
        exit_budget -= len(labels)
        sccs, regions = (None, None) if level.is_top else (len(level.sccs), len(level.regions))
        counts = (len(level.states), sccs, regions, len(level.entries), len(level.exits), len(level.sub_mdps))
        rows.append(LevelSummary(level.number, list(level.variables), *counts, level.storage, labels))
    start_values, reachable_count = statistics.start_values, statistics.reachable_count
    finite_values = start_values[np.isfinite(start_values)]
    reachable_flat_storage = None if reachable_count is None else reachable_count * len(mdp.actions)
    return Summary(
        name=mdp.name,
        states=mdp.states.count,
        actions=len(mdp.actions),
        order=hierarchy.order,
        levels=rows,
        storage=hierarchy.storage,
        flat_storage=hierarchy.flat_storage,
        optimality=str(hierarchy.optimality),
        diagnosis=_diagnose_storage(hierarchy, reachable_flat_storage),
        warning=None if len(finite_values) else _explain_dead_starts(hierarchy, statistics),
        notes=[*mdp.notes, *_describe_reuse(hierarchy)],
        discount=mdp.discount,
        start_states=mdp.starts.count,
        evaluated_start_states=len(start_values),
        dead_start_states=len(start_values) - len(finite_values),
        start_value=float(start_values.mean()),
        finite_start_value=float(finite_values.mean()) if len(finite_values) else None,
        dead_ends=statistics.dead_end_count,
        reachable_dead_ends=statistics.reachable_dead_end_count,
        reachable_states=reachable_count,
        reachable_flat_storage=reachable_flat_storage,
        gap=statistics.gap,
    )


def _describe_reuse(hierarchy: BaseHierarchy) -> list[str]:
    """Return a note that names the sub-MDPs that were solved again, or no note if none was reused."""
    if not (reused_count := hierarchy.reused_sub_mdp_count):
        return []
    solved = [sub_mdp for level in hierarchy.levels for sub_mdp in level.sub_mdps if not sub_mdp.is_reused]
    labels = format_list(solved, lambda sub_mdp: f"'{sub_mdp.label}' (level {sub_mdp.level.number})") or "none"
    return [
        f"Reused {reused_count:,} of {format_count(reused_count + len(solved), 'sub-MDP')}. Solved again: {labels}."
    ]


def _explain_dead_starts(hierarchy: BaseHierarchy, statistics: Statistics) -> str:
    """State that no evaluated start state has a finite value, and give the likely cause."""
    mdp = hierarchy.mdp
    starts = "sampled start state" if len(statistics.start_values) < mdp.starts.count else "start state"
    if mdp.discount < 1:
        advice = "Learn for more steps" if hierarchy.optimality == "estimated" else "Mark the steps into it as done"
        return f"from each {starts}, every policy may reach a state with no available action. {advice}."
    if hierarchy.optimality == "estimated":
        cause = "The experience contains no policy that ends the episode with probability 1. Learn for more steps."
    elif not mdp.cases.done.any() and not mdp.hints.cells:
        cause = "No transition ends the episode. Give the model a goal, or mark its final transitions as done."
    elif statistics.can_terminate is None and mdp.cases.done.any():
        cause = "Either the goal cannot be reached, or every route to it may lead to a dead end."
    elif statistics.can_terminate:
        cause = (
            "The goal can be reached, but every policy may lead to a dead end, where the episode never ends. "
            "Check for absorbing states that are not marked as done."
        )
    else:
        likely_cause = "a wall or a one-way door that blocks it" if mdp.hints.cells else "a missing transition"
        cause = f"The goal cannot be reached from any start state. Check for {likely_cause}."
    advice = "For a task that need not end, set a discount below 1, such as discount=0.95 (--discount 0.95)."
    return f"no {starts} can finish, so the start value is minus infinity. {cause} {advice}"


def _format_value(value: float) -> str:
    """Format with 7 significant digits, or with every integer digit if there are more."""
    return f"{value + 0.0:,.7g}" if abs(value) < 1e6 else f"{value:,.0f}"


def _diagnose_storage(hierarchy: BaseHierarchy, reachable_flat_storage: int | None) -> str | None:
    """Return the reason why the hierarchy saves little or no storage, or None if it saves enough."""
    top_level = hierarchy.levels[-1]
    if avoided_storage := top_level.solution.structure.avoided_storage:
        return (
            f"The model does not decompose well: a level of {top_level.variables[0]} alone would store "
            f"{avoided_storage:,} values, so it was joined with those above. To keep it, pass order= (--order)."
        )
    if len(hierarchy.levels) == 1:
        return "With one level, the hierarchy is the flat table."
    storage, flat_storage = hierarchy.storage, hierarchy.flat_storage
    level = next((level for level in hierarchy.levels if _has_too_many_exits(level, storage >= flat_storage)), None)
    if level and 4 * storage > flat_storage:
        return (
            f"The model does not decompose well: {len(level.exits):,} of the {len(level.pairs):,} pairs of level "
            f"{level.number} ({level.name}) are exits, mostly because {_describe_main_exit_cause(level)}."
        )
    if storage >= flat_storage:
        return "The hierarchy saves no storage: its sub-MDPs are reused in too few contexts."
    if reachable_flat_storage is not None and storage >= reachable_flat_storage:
        return "The hierarchy saves no storage over a flat table of the reachable states."
    return None


def _has_too_many_exits(level: Level, exceeds_flat_storage: bool) -> bool:
    """Return whether over 3/4 of the pairs are exits, or most states have a sub-MDP and that is costly."""
    exit_fraction = len(level.exits) / max(len(level.pairs), 1)
    has_many_sub_mdps = 2 * len(level.sub_mdps) > len(level.states) > 8
    return exit_fraction > 0.75 or (has_many_sub_mdps and (exceeds_flat_storage or exit_fraction > 0.5))


def _describe_main_exit_cause(level: Level) -> str:
    """Name the most frequent context variable in the exit reasons, if it occurs in over a third of the exits."""
    sample = level.exits[:: 1 + len(level.exits) // _EXIT_SAMPLE_SIZE]
    exit_counts: Counter[str] = Counter()
    for pair in sample:
        names = {name for reason in pair.reasons if reason.kind != "ends" for name in reason.variables}
        exit_counts.update(name for name in level.context if name in names)
    for name, count in exit_counts.most_common(1):
        if 3 * count > len(sample):
            return f"they change {name} or depend on it. Another order may need less storage: see rank_orders"
    if 2 * sum(pair.reasons[0].kind in ("step_reward", "delay") for pair in sample) > len(sample):
        return "with a discount, a region needs one reward for all its moves, and a cycle at that reward"
    return "they end the episode or leave their region"


def _wrap_paragraph(paragraph: str) -> list[str]:
    return textwrap.wrap(paragraph, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
