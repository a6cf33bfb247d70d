"""Build and solve all the sub-MDPs of a level.

A region has one sub-MDP for each distinct prefix among its exits: its *target*. In sub-MDP m, for
level state s, abstract action a and prefix x::

    E[m, s, a] = 0                                               if a is one of m's own exits
    E[m, s, a] = reward of a's last step + mean V[m](next x)     if a is no exit; other exits are forbidden
    V[m](x)    = max over a of  V[sub-MDP of a](x) + E[m, s(x), a]

This is a stochastic shortest path problem over prefixes, with three kinds of action:

- Take a non-exit pair.
- `CALL_SUBTASK`: run a sub-MDP of the level below to its subgoal. The reward is that sub-MDP's V.
- `STOP` at m's target, with reward 0.

The first two kinds are shared by all the sub-MDPs of a region. Each sub-MDP gets a copy of them, and the
copies are solved in batches. A *sub-MDP state* is one prefix in one sub-MDP.

With a discount, a sub-MDP that has a target maximizes the discount at its exit, and its V is a negated number of steps
(see `evaluation`). The root and the non-terminating sub-MDPs maximize the discounted return. They may also take a
self-loop, or call the non-terminating sub-MDP below.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from hexq_graph.decomposition.structure import NON_TERMINATING, LevelStructure
from hexq_graph.solver.discounted import apply_discount, maximize_terminal_discount, solve_discounted
from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.solver.shortest_path import Solution, solve_shortest_path
from hexq_graph.utils.arrays import (
    BoolArray,
    FloatArray,
    GroupIndex,
    IntArray,
    concatenate_ranges,
    counts_to_offsets,
    gather_segments,
    indices_to_mask,
    offsets_to_segment_ids,
)
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.threads import map_in_threads
from hexq_graph.utils.validation import check_limit

STOP, CALL_SUBTASK, DEAD_END = -1, -2, -3
MAX_ROWS = 40_000_000
_BATCH_ROW_COUNT = 130_000  # large enough to amortize the solver's overhead, small enough for the CPU cache
_LIMIT_ADVICE = "the model does not decompose well in this order: try another, or join variables in one level"


@dataclass(frozen=True, eq=False)
class SubMDPSolutions:
    """The solved sub-MDPs of a level. The arrays after `region` have one element per sub-MDP state."""

    structure: LevelStructure
    is_reused: BoolArray  # per sub-MDP, whether its solution was copied from another hierarchy
    region: IntArray  # per sub-MDP; sorted
    sub_mdp: IntArray  # the sub-MDP; sorted
    prefix: IntArray
    choice: IntArray  # the optimal action: a pair, STOP, CALL_SUBTASK or DEAD_END
    successor: IntArray  # the only other sub-MDP state that the choice leads to; -1 if there are several or none
    value: FloatArray  # V; with a discount and a target, the negated steps
    steps: FloatArray  # the expected number of primitive steps until the sub-MDP terminates
    value_low: FloatArray  # the rounding error of the value
    steps_low: FloatArray  # the rounding error of the steps
    tolerance: FloatArray  # the largest difference from the value that is a tie

    def get_states(self, sub_mdp: int) -> IntArray:
        """Return the sub-MDP states of `sub_mdp`."""
        return np.arange(*self.sub_mdp.searchsorted([sub_mdp, sub_mdp + 1]))

    def convert_value(self, sub_mdp: int, value: float) -> tuple[float, float]:
        """Return R and D for a stored `value` of `sub_mdp`. D is 0 if nothing that follows it counts."""
        if value == -np.inf or self.structure.discount == 1:
            return value, float(value > -np.inf)
        return self.structure.convert_steps(-value) if self.structure.target[sub_mdp] >= 0 else (value, 0.0)

    def compute_e_values(self, sub_mdp: int, pairs: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return E of `sub_mdp` for `pairs` of its region, and D after each pair."""
        structure, level, states = self.structure, self.structure.projection, self.get_states(sub_mdp)
        states, model = states[self.choice[states] != DEAD_END], level.model.select_rows(pairs)
        value = np.append(np.full(len(level.prefix_key), -np.inf), 0)  # per prefix, then termination
        value[self.prefix[states]], discount = self.value[states], np.zeros_like(value)
        if structure.discount < 1:
            model = apply_discount(model, structure.discount)
            if structure.target[sub_mdp] >= 0:
                value[self.prefix[states]], discount[self.prefix[states]] = structure.convert_steps(-self.value[states])
        is_exit, is_own = structure.is_exit[pairs], level.prefix[pairs] == structure.target[sub_mdp]
        e_values = np.where(is_exit, np.where(is_own, 0, -np.inf), model.compute_backup(value))
        e_discounts = np.where(is_exit | (structure.discount == 1), 1.0, model.transition_matrix @ discount)
        return e_values, np.where(e_values > -np.inf, e_discounts, 0)

    @cached_property
    def non_terminating_value(self) -> FloatArray:
        """Per prefix, V of its region's non-terminating sub-MDP, or minus infinity."""
        value = np.full(len(self.structure.projection.prefix_key), -np.inf)
        states = np.flatnonzero((self.structure.target == NON_TERMINATING)[self.sub_mdp])
        value[self.prefix[states]] = self.value[states]
        return value

    @cached_property
    def subtask_calls(self) -> IntArray:
        """The sub-MDP states from which the level above may call the sub-MDP.

        A call that passes another subgoal with probability 1 is omitted, because it equals two consecutive
        calls. A corridor with a subgoal in every cell then has a linear number of calls, not a quadratic one.
        """
        target = self.structure.target
        is_subgoal = indices_to_mask(target[target >= 0], len(self.structure.projection.prefix_key))[self.prefix]
        # Follow the successors, by pointer jumping, to the first state that is a subgoal or has no single successor.
        path_end = np.where(is_subgoal | (self.successor < 0), np.arange(len(self.sub_mdp)), self.successor)
        while ((next_end := path_end[path_end]) != path_end).any():
            path_end = next_end
        passes_subgoal = (is_subgoal & (self.choice != STOP))[path_end[self.successor]] & (self.successor >= 0)
        is_callable = (target >= 0)[self.sub_mdp] & (self.choice != STOP) & (self.choice != DEAD_END)
        return np.flatnonzero(is_callable & ~passes_subgoal)


def build_shared_problem(structure: LevelStructure, below: SubMDPSolutions | None) -> tuple[SparseMDP, IntArray]:
    """Return the rows that a region's sub-MDPs share, for all regions, and each row's pair or `CALL_SUBTASK`."""
    level = structure.projection
    # A self-loop leads to no target. Without a discount, a positive one is an error to report.
    is_positive = (level.model.reward > 0) & (structure.discount == 1)
    is_candidate = ~structure.is_exit & (level.model.may_change_state() | is_positive)
    pair_rows, row_choice = level.model.select_rows(is_candidate), is_candidate.nonzero()[0]
    if below is None or not len(below.subtask_calls):
        return pair_rows, row_choice

    # Each call is a row at every prefix that extends the call's prefix below. Those prefixes are consecutive.
    calls = below.subtask_calls
    first_key = below.prefix[calls] * level.value_count
    first_prefix = level.prefix_key.searchsorted(first_key)
    counts = level.prefix_key.searchsorted(first_key + level.value_count) - first_prefix
    check_limit(counts.sum(), MAX_ROWS, "abstract actions on one level", _LIMIT_ADVICE)
    call, prefix = concatenate_ranges(first_prefix, counts)
    child = below.sub_mdp[calls]
    subgoal_index = level.subgoal_offsets[level.prefix_state][prefix]
    subgoal_index += (child - below.structure.sub_mdp_offsets[below.region[child]])[call]

    # The backup of a call's row is `evaluation.combine_values`: the child's R, then the value at the subgoal.
    steps = below.steps[calls]
    reward = below.structure.convert_steps(steps)[0] if structure.discount < 1 else below.value[calls]
    problem = pair_rows.append_rows(prefix, reward[call], steps[call], level.subgoals[subgoal_index])
    return problem, np.concatenate([row_choice, np.full(len(call), CALL_SUBTASK)])


def solve_sub_mdps(
    structure: LevelStructure,
    shared: SparseMDP,
    row_choice: IntArray,
    tolerance: Tolerance,
    below: SubMDPSolutions | None,
    is_reused: BoolArray,
) -> SubMDPSolutions:
    """Solve a level's sub-MDPs, given the result of `build_shared_problem`. `reuse` fills those in `is_reused`."""
    region, has_target = offsets_to_segment_ids(structure.sub_mdp_offsets), structure.target >= 0
    sub_mdp, prefix = structure.prefixes_by_region.gather_rows(region)
    parts: list[tuple[BoolArray, list[Any]]] = []  # a mask of sub-MDPs, and their columns from `choice` on
    if (is_selected := has_target & ~is_reused).any():
        parts.append(
            (is_selected, _solve_targets(structure, structure.target[is_selected], shared, row_choice, tolerance))
        )
    if (is_selected := ~has_target & ~is_reused).any():
        prefixes = prefix[is_selected[sub_mdp]]
        parts.append((is_selected, _solve_without_target(structure, prefixes, shared, row_choice, tolerance, below)))
    if parts and parts[0][0].all():
        return SubMDPSolutions(structure, is_reused, region, sub_mdp, prefix, *parts[0][1])

    columns: list[Any] = [np.full(len(prefix), DEAD_END), np.full(len(prefix), -1), *np.zeros((5, len(prefix)))]
    for is_selected, solved in parts:
        states = is_selected[sub_mdp].nonzero()[0]
        solved[1] = np.append(states, -1)[solved[1]]  # renumber the successors
        for column, solved_column in zip(columns, solved):
            column[states] = solved_column
    return SubMDPSolutions(structure, is_reused, region, sub_mdp, prefix, *columns)


def _solve_without_target(
    structure: LevelStructure,
    prefixes: IntArray,
    shared: SparseMDP,
    row_choice: IntArray,
    tolerance: Tolerance,
    below: SubMDPSolutions | None,
) -> list[Any]:
    """Solve the root or the non-terminating sub-MDPs, whose states are `prefixes`, as one problem."""
    if structure.discount < 1:
        problem, row_choice = add_non_terminating_rows(structure, shared, row_choice, below)
        is_needed = indices_to_mask(prefixes, problem.terminal_index)[problem.state_index]
        solution = solve_discounted(problem.select_rows(is_needed), structure.discount)
        row_choice = row_choice[is_needed]
    else:
        solution = solve_shortest_path(shared, tolerance)
    choice = np.concatenate([row_choice, [DEAD_END]])[solution.row]
    columns: list[Any] = [choice, np.full_like(choice, -1), *_get_columns(solution)]
    return [column[prefixes] for column in columns] if structure.context else columns  # the root has every prefix


def _solve_targets(
    structure: LevelStructure, target: IntArray, shared: SparseMDP, row_choice: IntArray, tolerance: Tolerance
) -> list[Any]:
    """Solve one sub-MDP for each prefix in `target`. Return the fields of `SubMDPSolutions` from `choice` on."""
    prefixes, shared_count, zeros = structure.prefixes_by_region, len(row_choice), np.zeros(len(target))
    region = prefixes.group_ids[target]
    rows_by_region = GroupIndex(prefixes.group_ids[shared.state_index], len(prefixes.counts))
    state_offsets = counts_to_offsets(prefixes.counts[region])
    size_offsets = state_offsets + counts_to_offsets(rows_by_region.counts[region])
    check_limit(size_offsets[-1], MAX_ROWS, "values in one level's sub-MDPs", _LIMIT_ADVICE)

    # Add each sub-MDP's STOP row, and number the prefixes within their regions.
    shared = shared.append_rows(target, zeros, zeros, target)
    shared = shared.renumber_states(prefixes.compute_ranks(), shared.terminal_index)
    row_choice = np.concatenate([row_choice, np.full(len(target), STOP), [DEAD_END]])

    def solve_batch(bounds: tuple[int, int]) -> tuple[Any, ...]:
        """Solve a range of the sub-MDPs as one problem, in which each has a copy of its region's rows."""
        first, stop = bounds
        offsets = state_offsets[first : stop + 1] - state_offsets[first]
        row_sub_mdp, rows = rows_by_region.gather_rows(region[first:stop])
        rows = np.concatenate([rows, np.arange(shared_count + first, shared_count + stop)])
        copies, row_offset = shared.select_rows(rows), np.concatenate([offsets[row_sub_mdp], offsets[:-1]])
        successor = copies.successor + copies.repeat_per_entry(row_offset)
        successor[first - stop :] = state_count = int(offsets[-1])  # STOP leads to the terminal state
        problem = replace(
            copies, state_index=copies.state_index + row_offset, successor=successor, terminal_index=state_count
        )
        if structure.discount < 1:
            solution = maximize_terminal_discount(problem, structure.discount, tolerance)
        else:
            solution = solve_shortest_path(problem, tolerance)
        choice = row_choice[np.where(solution.row >= 0, rows[solution.row], -1)]
        return choice, _find_successors(problem, solution.row, state_offsets[first]), *_get_columns(solution)

    batch_count = -(-size_offsets[-1] // _BATCH_ROW_COUNT)
    batch = size_offsets[:-1] * batch_count // size_offsets[-1]  # of about equal size, so that threads end together
    batches = list(pairwise([0, *((batch[1:] != batch[:-1]).nonzero()[0] + 1).tolist(), len(target)]))
    if len(batches) == 1:
        return list(solve_batch(batches[0]))
    results = zip(
        track_progress(batches, "solving sub-MDPs", "batches"), map_in_threads(solve_batch, batches), strict=True
    )
    return list(map(np.concatenate, zip(*(columns for _, columns in results))))


def add_non_terminating_rows(
    structure: LevelStructure, shared: SparseMDP, row_choice: IntArray, below: SubMDPSolutions | None
) -> tuple[SparseMDP, IntArray]:
    """Add each prefix's non-exit self-loops, and its call of the non-terminating sub-MDP below."""
    level, model = structure.projection, structure.projection.model
    loops = np.flatnonzero(~structure.is_exit & ~model.may_change_state())
    problem = shared.append_rows(level.prefix[loops], model.reward[loops], model.steps[loops], level.prefix[loops])
    if below is None:
        return problem, np.concatenate([row_choice, loops])
    value = below.non_terminating_value[level.prefix_key // level.value_count]
    prefix = np.flatnonzero(value > -np.inf)
    steps, terminal = np.full(len(prefix), np.inf), np.full_like(prefix, shared.terminal_index)
    problem = problem.append_rows(prefix, value[prefix], steps, terminal)
    return problem, np.concatenate([row_choice, loops, np.full_like(prefix, CALL_SUBTASK)])


def _get_columns(solution: Solution) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the last five fields of `SubMDPSolutions`."""
    return solution.value, solution.steps, solution.value_low, solution.steps_low, solution.tolerance


def _find_successors(problem: SparseMDP, policy_rows: IntArray, offset: int) -> IntArray:
    """Per state, the only other state that its row in `policy_rows` leads to, plus `offset`, or -1."""
    states = (policy_rows >= 0).nonzero()[0]
    index, entries = gather_segments(problem.entry_offsets, policy_rows[states])
    state, next_state = states[index], problem.successor[entries]
    changes_state = (next_state != state) & (next_state != problem.terminal_index)
    state, successor = state[changes_state], np.full(problem.terminal_index, -1)
    successor[state] = next_state[changes_state] + offset
    successor[state[1:][state[1:] == state[:-1]]] = -1
    return successor
