"""Recognize a table whose rows are logged steps, and estimate its model by counting them."""

import math
from dataclasses import replace

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from hexq_graph.io.table.schema import LOG_ROLES, make_unpaired_column_error
from hexq_graph.io.table.sheet import EMPTY_CELL, Sheet
from hexq_graph.io.table.values import parse_boolean
from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import StateSet
from hexq_graph.model.transition_table import NO_ACTION, TransitionTable, factorize_states
from hexq_graph.utils.arrays import BoolArray, IntArray, counts_to_offsets, indices_to_mask
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count

LOG_ADVICE = "if each row is a logged step, give the option log=True, or use from_transition_log"
_MIN_REPEATED_ROWS = 20
_MIN_CONTINUITY = 0.9
_MAX_UNVISITED_STATES = 100_000


def detect_log(sheet: Sheet, is_log: bool | None) -> bool:
    """Return whether `sheet` is a log. `is_log` is the user's answer, if there is one.

    A log has no probabilities. It has a column of episodes or truncations, or numbered steps that form trajectories,
    or many repeated rows: in trajectories, or more of them than a table that was pasted twice would have.
    """
    roles = sheet.schema.roles
    if is_log and "probability" in roles:
        heading = sheet.header.headings[roles["probability"]]
        raise ModelError(
            f"line {sheet.header.line}: a log has one row per step and no probabilities; "
            f"to ignore that column, give the option columns={{{heading!r}: None}}"
        )
    if is_log is None and "probability" not in roles:
        columns = [roles["action"], *(column for pair in sheet.schema.variables.values() for column in pair)]
        distinct_count = factorize_states([sheet.cells[:, columns]], [len(sheet.texts)] * len(columns))[0]
        repeated_count = len(sheet.cells) - distinct_count
        is_log = (
            not roles.keys().isdisjoint(["episode", "truncated"])
            or repeated_count > max(distinct_count, _MIN_REPEATED_ROWS)
            or (("step" in roles or repeated_count >= _MIN_REPEATED_ROWS) and _has_trajectories(sheet))
        )
    for role in () if is_log else [role for role in LOG_ROLES if role in roles]:
        raise ModelError(f"line {sheet.header.line}: {make_unpaired_column_error(sheet.header.headings[roles[role]])}")
    return bool(is_log)


def add_next_columns(sheet: Sheet) -> Sheet:
    """Group the rows by episode, and append each row's next state: that of the next row, or empty cells."""
    if "episode" in sheet.schema.roles:
        order = np.argsort(sheet.factorize_column(sheet.schema.roles["episode"])[1], kind="stable")
        sheet = replace(sheet, cells=sheet.cells[order], lines=sheet.lines[order])
    columns = [column for column, _ in sheet.schema.variables.values()]
    next_cells = np.roll(sheet.cells[:, columns], -1, axis=0)
    next_cells[_find_last_steps(sheet)] = EMPTY_CELL
    headings = [*sheet.header.headings, *(sheet.header.headings[column] for column in columns)]
    return replace(sheet, header=replace(sheet.header, headings=headings), cells=np.hstack([sheet.cells, next_cells]))


def find_steps_with_successor(sheet: Sheet) -> BoolArray:
    """Return, per row, whether the next row is the next step of its episode. In a shuffled log, none is."""
    return ~_find_last_steps(sheet) & _has_trajectories(sheet)


def estimate_mdp(sheet: Sheet, table: TransitionTable, name: str) -> MDP:
    """Return the maximum-likelihood model of the steps in `table`, with one case per sampled state and action."""
    start = table.start
    if start is None and _has_trajectories(sheet):
        start = np.roll(_find_last_steps(sheet) | ~_find_continued_steps(sheet), 1)
    is_step = table.action != NO_ACTION
    is_kept = is_step & _find_uncensored_steps(table)
    if not is_kept.any():
        raise ModelError("no logged step ends an episode or returns to an earlier state, so no value can be estimated")
    state, (_, (state_index, _)) = table.state[is_kept], table.state_indices
    pairs = state_index[is_kept] * len(table.space.actions) + table.action[is_kept]
    _, pair_index, samples = np.unique(pairs, return_inverse=True, return_counts=True)
    columns = {name: getattr(table, name)[is_kept] for name in ("action", "next_state", "reward", "done")}
    start = start[is_kept] if start is not None and start[is_kept].any() else np.ones(len(state), dtype=bool)
    counted = TransitionTable(table.space, state, probability=1 / samples[pair_index], start=start, **columns)
    listed = (counted if "done" in sheet.schema.roles else counted.terminate_at_absorbing_states()).to_mdp(name)

    # A pair without samples is unknown, not unavailable, so it has no case. Cases are sorted as `samples` is.
    cases, is_sampled = listed.cases, listed.cases.available
    cases = replace(
        cases,
        conditions=cases.conditions[is_sampled],
        action=cases.action[is_sampled],
        outcome_offsets=counts_to_offsets(np.diff(cases.outcome_offsets)[is_sampled]),
        samples=samples,
    )
    mdp = MDP.from_cases(_generalize_states(listed.states, state), cases, listed.starts, name=name)
    mdp.notes.append(f"The model is estimated from {format_count(len(state), 'logged step')}.")
    if omitted_count := int(is_step.sum() - len(state)):
        mdp.notes.append(f"It omits {format_count(omitted_count, 'step')} into states after which the log stops.")
    return mdp


def _generalize_states(visited: StateSet, state: IntArray) -> StateSet:
    """Return every combination of the observed values, as a learner does, unless that adds too many states."""
    masks = [indices_to_mask(codes, size) for codes, size in zip(state.T, visited.space.shape)]
    if math.prod(int(mask.sum()) for mask in masks) > visited.count + _MAX_UNVISITED_STATES:
        return visited
    return StateSet(visited.space, allowed={column: mask for column, mask in enumerate(masks) if not mask.all()})


def _find_uncensored_steps(table: TransitionTable) -> BoolArray:
    """Return, per row, whether it is terminal or leads to a state from which the log reaches a cycle or an end.

    Any other state would be a dead end only because the log stops, and its value of minus infinity would spread.
    """
    end, (source, target) = table.state_indices
    is_step = table.action != NO_ACTION
    source, step_target = source[is_step], np.where(table.done, end, target)[is_step]
    shape = (end + 1, end + 1)
    graph = coo_array((np.ones(len(source)), (step_target, source)), shape).tocsr()  # reversed
    component = csgraph.connected_components(graph, connection="strong")[1]
    roots = np.unique(np.append(source[component[source] == component[step_target]], end))
    is_uncensored: BoolArray = np.isfinite(csgraph.dijkstra(graph, indices=roots, min_only=True))[target] | table.done
    return is_uncensored


def _find_last_steps(sheet: Sheet) -> BoolArray:
    """Return, per row, whether the table shows that it is the last step of an episode."""
    is_last: BoolArray = sheet.parse_column("done", parse_boolean) | sheet.parse_column("truncated", parse_boolean)
    is_last |= sheet.cells[:, sheet.schema.roles["action"]] == EMPTY_CELL
    if "episode" in sheet.schema.roles:
        is_last[:-1] |= np.diff(sheet.cells[:, sheet.schema.roles["episode"]]) != 0
    is_last[-1] = True
    return is_last


def _find_continued_steps(sheet: Sheet) -> BoolArray:
    """Return, per row, whether its next state is the state of the next row."""
    columns, next_columns = map(list, zip(*sheet.schema.variables.values()))
    is_continued: BoolArray = np.all(np.roll(sheet.cells[:, columns], -1, 0) == sheet.cells[:, next_columns], axis=1)
    return is_continued


def _has_trajectories(sheet: Sheet) -> bool:
    is_continued = _find_continued_steps(sheet)[~_find_last_steps(sheet)]
    return len(is_continued) > 0 and bool(is_continued.mean() >= _MIN_CONTINUITY)
