"""Discover state variables for a model that has one, or poor ones.

A one-to-one renaming of the states changes no value, so the search is free to guess, and HEXQ scores each guess.
"""

from dataclasses import replace

import numpy as np

from hexq_graph.decomposition.ordering import compute_change_rates, sort_by_change_rate
from hexq_graph.decomposition.structure import compute_storage
from hexq_graph.discovery.communities import score_bottlenecks
from hexq_graph.discovery.factored_mdp import FactoredMDP, FlatModel, attach_state_mapping
from hexq_graph.discovery.factoring import MAX_STORAGE_RATIO, Factoring, search_factorings
from hexq_graph.discovery.grid import GridEmbedding, embed_states
from hexq_graph.discovery.numbering import BlockNumbering
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.state_mapping import StateMapping
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.arrays import IntArray, factorize_keys
from hexq_graph.utils.exceptions import LimitError, ModelError
from hexq_graph.utils.formatting import format_count, format_list
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_limit

MAX_STATES, MAX_ROWS = 500_000, 5_000_000
_MAX_UNSHARED_STORAGE = 5_000_000  # of a partition that saves no storage


def discover_variables(mdp: MDP) -> FactoredMDP:
    """Return an equivalent model whose variables give HEXQ a hierarchy.

    The result is the first of these that exists, and its last note says which:

    1. the rooms of a model whose states form a grid, as `position` and `room`;
    2. the variables with the least storage, if they store less than a flat table: the original ones, or
       `position`, `block`, `block2`, ...;
    3. the blocks that the clearest bottlenecks separate, although they save no storage;
    4. the original variables, with the note "No structure found".

    Actions, probabilities, rewards, start states and the discount are preserved, and so is every optimal value.
    The search is deterministic.

    Parameters
    ----------
    mdp
        The model. It may have one variable or several.

    Returns
    -------
    FactoredMDP
        An `MDP` with the methods `encode_state` and `decode_state`.

    Raises
    ------
    LimitError
        If `mdp` has over 500,000 states, or over 5,000,000 outcomes or state-action pairs.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> def step(state, action):  # ten corridors of ten cells; only cell 0 has stairs
    ...     number = state["number"]
    ...     change = {"left": -(number % 10 > 0), "right": number % 10 < 9, "down": -10 * (number % 10 == 0)}[action]
    ...     return hq.Outcome({"number": max(number + change, 0)}, reward=-1, done=number + change < 0)
    >>> flat = hq.MDP({"number": range(100)}, ["left", "right", "down"], step)
    >>> factored = hq.discover_variables(flat)
    >>> hq.decompose(flat).storage, hq.decompose(factored).storage
    (300, 40)
    >>> hq.decompose(factored).value(factored.encode_state({"number": 25}))
    -8.0
    """
    _check_size(mdp)
    flat = Factoring.from_flat_model(model := FlatModel.from_mdp(mdp))
    grid = embed_states(model, flat.graph)
    if grid and (rooms := grid.label_rooms(flat.graph)) and (factoring := _split_by_partition(flat, rooms[0])):
        description = f"The states form a grid with {format_count(rooms[1], 'room')}. "
        return _build_result(flat, factoring, ["position", "room"], grid, description)

    best = flat
    for candidate in track_progress(search_factorings(flat), "discovering variables", "candidates"):
        if candidate.storage <= MAX_STORAGE_RATIO * best.storage or (
            candidate.storage < best.storage and len(candidate.columns) <= len(best.columns)
        ):
            best = candidate if candidate.has_default_order(len(candidate.columns) - 1) else best
    if (original_storage := _compute_original_storage(flat)) < flat.storage and original_storage <= best.storage:
        return _keep_variables(
            model,
            f"The model's own variables were kept: none were found that store under {original_storage:,} values.",
        )
    if best is not flat:
        return _build_result(flat, best, _name_variables(len(best.columns)), grid)

    scores = [score_bottlenecks(flat.graph.adjacency, block) for block in flat.partitions]
    if any(scores) and (factoring := _split_by_partition(flat, block := flat.partitions[np.argmax(scores)])):
        description = f"Bottlenecks divide the states into {format_count(int(block.max()) + 1, 'block')}. "
        return _build_result(flat, factoring, _name_variables(2), grid, description)
    return _keep_variables(
        model,
        "No structure found: the state graph has no repeated blocks, rooms or bottlenecks, so its variables were kept.",
    )


def _check_size(mdp: MDP) -> None:
    if not isinstance(mdp, MDP):
        raise ModelError(f"mdp must be an MDP, not {mdp!r}")
    advice = "discover_variables lists every state; declare the variables of a larger model yourself"
    check_limit(mdp.states.count, MAX_STATES, "states", advice)
    check_limit(mdp.states.count * len(mdp.actions), MAX_ROWS, "states times actions", advice)
    state_counts = np.where(mdp.cases.conditions == ANY, np.array(mdp.space.shape, dtype=float), 1).prod(axis=1)
    check_limit(state_counts @ np.diff(mdp.cases.outcome_offsets), MAX_ROWS, "outcomes", advice)


def _compute_original_storage(flat: Factoring) -> int:
    mdp = flat.model.original
    if len(mdp.variables) == 1:
        return flat.storage
    try:
        return compute_storage(mdp, sort_by_change_rate(compute_change_rates(mdp)))
    except LimitError:
        return flat.storage


def _split_by_partition(flat: Factoring, block: IntArray) -> Factoring | None:
    """Return the factoring of a given partition. Unequal blocks share positions only if that beats the flat table."""
    candidates = [
        flat.split_top_variable(position, block) for position in BlockNumbering(flat.graph, block).iter_positions()
    ]
    best = min(candidates, key=lambda factoring: factoring.storage)
    best = best if best.storage < flat.storage else candidates[0]
    return best if best.has_default_order(1) and best.storage <= max(flat.storage, _MAX_UNSHARED_STORAGE) else None


def _name_variables(variable_count: int) -> list[str]:
    return ["position", "block", *(f"block{number}" for number in range(2, variable_count))]


def _keep_variables(model: FlatModel, note: str) -> FactoredMDP:
    space, codes = model.original.space, model.original_codes
    result = attach_state_mapping(model.original, StateMapping(space, codes, space, codes))
    result.notes.append(note)
    return result


def _build_result(
    flat: Factoring, factoring: Factoring, names: list[str], grid: GridEmbedding | None, description: str = ""
) -> FactoredMDP:
    model, original, columns = flat.model, flat.model.original, list(factoring.columns)
    names = [f"new_{name}" if name in original.variables else name for name in names]  # keep the two encodings apart
    hints = Hints(arrows=original.hints.arrows)
    if grid and grid.build_hints(names, columns).cells:
        columns[0] = _renumber_in_reading_order(columns, grid)
        hints = grid.build_hints(names, columns)
    mdp = model.build_mdp(names, columns)
    mapping = StateMapping(original.space, model.original_codes, mdp.space, mdp.states.conditions)
    result = attach_state_mapping(mdp, mapping)
    result.hints = replace(hints, labels=_build_value_labels(mapping), state_mapping=mapping)
    storage = compute_storage(result, names)
    saving = "" if storage < flat.storage else ", so they save no storage"
    result.notes = [
        *original.notes,
        f"{description}Discovered the variables {format_list(names)} in place of {format_list(original.space.names)}. "
        f"They store {storage:,} values, and a flat table stores {flat.storage:,}{saving}.",
    ]
    return result


def _renumber_in_reading_order(columns: list[IntArray], grid: GridEmbedding) -> IntArray:
    """Order the positions by the first block that has them, then by their row and column in it."""
    order = np.lexsort((grid.cells.imag, grid.cells.real, *columns[1:]))
    return factorize_keys(np.unique(columns[0][order], return_index=True)[1])[1][columns[0]]


def _build_value_labels(mapping: StateMapping) -> dict[str, dict[int, str]]:
    """Label each value with the first original state that has it, and with the number of the others."""
    labels, variables = {}, list(mapping.original_space.variables.values())
    with_names = len(variables) == 1 and not isinstance(variables[0][0], str)  # a bare number would be ambiguous
    for name, column in zip(mapping.space.names, mapping.codes.T):
        _, rows, counts = np.unique(column, return_index=True, return_counts=True)
        labels[name] = {
            value: mapping.format_row(row, with_names=with_names) + f" +{count - 1:,}" * (count > 1)
            for value, (row, count) in enumerate(zip(rows.tolist(), counts.tolist()))
        }
    return labels
