"""Merge the cases of a model that was listed state by state, so that `decompose` reads each distinct behaviour once.

Cases that differ only in the value of one variable, cover all its values and have equal outcomes become one case with
a wildcard. `model.compression` does the same for matrices over every combination of values.
"""

from dataclasses import replace

import numpy as np

from hexq_graph.model.cases import CaseTable
from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_set import ANY
from hexq_graph.model.transition_table import factorize_states
from hexq_graph.utils.arrays import IntArray, select_segments

_MAX_COMPARED_OUTCOMES = 16  # a case with more outcomes is not merged


def merge_cases(mdp: MDP) -> MDP:
    """Return an equivalent model in which the variables that a case does not depend on are wildcards.

    >>> from hexq_graph.domains import taxi
    >>> from hexq_graph.model.transition_table import TransitionTable
    >>> listed = TransitionTable.from_mdp(taxi()).to_mdp("Taxi")
    >>> len(listed.cases), len(merge_cases(listed).cases)
    (3000, 194)
    """
    cases, shape = mdp.cases, mdp.space.shape
    if len(shape) == 1:
        return mdp
    behaviour_count, behaviours = _factorize_behaviours(cases)
    rows, conditions = np.arange(len(cases)), np.array(cases.conditions)
    for column in np.argsort(cases.may_change.sum(axis=0), kind="stable").tolist():  # the likeliest wildcard first
        keys = np.column_stack([behaviours[rows], conditions - ANY])
        keys[:, column + 1] = 0
        group_count, (groups,) = factorize_states([keys], [behaviour_count, *(size + 1 for size in shape)])
        is_merged = np.bincount(groups, minlength=group_count)[groups] == shape[column]
        is_kept = ~is_merged | (conditions[:, column] <= 0)
        conditions[is_merged, column] = ANY
        rows, conditions = rows[is_kept], conditions[is_kept]
    outcome_offsets, outcomes = select_segments(cases.outcome_offsets, rows)
    merged_cases = replace(
        cases,
        conditions=conditions,
        action=cases.action[rows],
        outcome_offsets=outcome_offsets,
        **{name: getattr(cases, name)[outcomes] for name in ("effects", "probability", "reward", "done")},
    )
    merged = MDP.from_cases(mdp.states, merged_cases, mdp.starts, name=mdp.name, hints=mdp.hints, discount=mdp.discount)
    merged.notes += mdp.notes
    return merged


def _factorize_behaviours(cases: CaseTable) -> tuple[int, IntArray]:
    """Return a bound on the ids, and per case an id that is equal only for equal actions and outcomes."""
    numbers = [np.unique(column, return_inverse=True)[1] for column in (cases.probability, cases.reward)]
    fields = np.column_stack([cases.effects - ANY, cases.done, *numbers])
    outcome_count, (outcome_ids,) = factorize_states([fields], (fields.max(axis=0, initial=0) + 1).tolist())
    lengths = np.diff(cases.outcome_offsets)
    ids = np.where(lengths > _MAX_COMPARED_OUTCOMES, cases.action.max() + 1 + np.arange(len(cases)), cases.action)
    for rank in range(min(int(lengths.max()), _MAX_COMPARED_OUTCOMES)):
        ranked_ids = np.where(lengths > rank, outcome_ids.take(cases.outcome_offsets[:-1] + rank, mode="clip") + 1, 0)
        ids = factorize_states([np.column_stack([ids, ranked_ids])], [int(ids.max()) + 1, outcome_count + 1])[1][0]
    return int(ids.max()) + 1, ids
