"""Save and load a hierarchy. The file holds the model, the variable order and a learned model's exit witnesses.

Loading solves the hierarchy again, so the format does not depend on the layout of the solver's arrays.
"""

import os
import zipfile
import zlib
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hexq_graph.decomposition.context_test import restore_rejections
from hexq_graph.decomposition.exits import Witnesses, compare_contexts_exactly
from hexq_graph.decomposition.projection import ProjectedLevel
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.model.cases import CaseTable
from hexq_graph.model.hints import Hints
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.state_set import ANY, StateSet
from hexq_graph.utils.arrays import IntArray
from hexq_graph.utils.exceptions import ModelError
lazy from hexq_graph.api.decompose import decompose
lazy from hexq_graph.api.hierarchy import Hierarchy
lazy from hexq_graph.discovery.factored_mdp import FactoredMDP, attach_state_mapping
lazy from hexq_graph.io.archive import read_archive, write_archive
lazy from hexq_graph.maps.grid_map import GridMap
lazy from hexq_graph.maps.model import MapMDP
lazy from hexq_graph.model.state_mapping import StateMapping

FORMAT_VERSION = 1
SUFFIX = ".hexq"
_TESTED_REASONS = ("transition", "reward", "availability")


def save_hierarchy(hierarchy: BaseHierarchy, path: str | os.PathLike[str]) -> Path:
    """Write `hierarchy` to `path`, whose suffix must be `SUFFIX`."""
    if Path(path).suffix.lower() != SUFFIX:
        raise ModelError(f"path must end with {SUFFIX}, not {os.fspath(path)!r}")
    mdp = hierarchy.mdp
    data = {
        "name": mdp.name,
        "notes": mdp.notes,
        "discount": mdp.discount,
        "variables": {name: list(values) for name, values in mdp.variables.items()},
        "actions": list(mdp.actions),
        "states": mdp.states.conditions,
        "starts": None if mdp.starts is mdp.states else [mdp.starts.conditions, mdp.starts.allowed],
        "cases": _get_fields(mdp.cases),
        "hints": _get_fields(mdp.hints) | {"state_mapping": mdp.hints.state_mapping is not None},
        "state_mapping": _list_mapping_parts(mdp.state_mapping) if isinstance(mdp, FactoredMDP) else None,
        "map": [_get_fields(mdp.grid_map), mdp.tile, mdp.cell_states] if isinstance(mdp, MapMDP) else None,
        "order": hierarchy.order,
        "witnesses": None if mdp.cases.samples is None else _collect_witness_cases(hierarchy),
    }
    return write_archive(path, data, FORMAT_VERSION)


def load_hierarchy(path: str | os.PathLike[str]) -> Hierarchy:
    """Read a file that `Hierarchy.save` wrote. It runs no code from the file.

    Parameters
    ----------
    path
        The ``.hexq`` file.

    Returns
    -------
    Hierarchy

    Raises
    ------
    ModelError
        If the file is truncated, corrupt, too large or of a newer format version.

    Examples
    --------
    >>> import tempfile
    >>> import hexq_graph as hq
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = hq.decompose(hq.domains.taxi()).save(f"{directory}/taxi.hexq")
    ...     hq.load_hierarchy(path).storage
    776
    """
    try:
        data = read_archive(path, FORMAT_VERSION)
        witnesses = data["witnesses"]
        compare = compare_contexts_exactly if witnesses is None else partial(_restore_witnesses, witnesses)
        return decompose(_build_mdp(data), data["order"], compare=compare)
    except ModelError as error:
        raise type(error)(f"{Path(path).name}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError, MemoryError, RuntimeError) as error:
        raise ModelError(f"{Path(path).name} is truncated, corrupt or not a saved hierarchy ({error})") from error


def _get_fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _list_mapping_parts(mapping: StateMapping) -> list[Any]:
    return [mapping.original_space.variables, mapping.original_codes, mapping.codes]


def _build_mdp(data: dict[str, Any]) -> MDP:
    space, cases = Space(data["variables"], data["actions"]), CaseTable(**data["cases"])
    states = StateSet(space, data["states"])
    starts = states if data["starts"] is None else StateSet(space, *data["starts"])
    # Sparse arrays are built from these codes without a bounds check.
    for codes in (states.conditions, starts.conditions, cases.conditions, cases.effects):
        if ((codes < ANY) | (codes >= space.shape)).any():
            raise ValueError("a variable's code is out of range")
    if ((cases.action < 0) | (cases.action >= len(space.actions))).any():
        raise ValueError("an action's code is out of range")

    mdp_class = MDP if data["map"] is None else MapMDP
    mapping = None
    if data["state_mapping"]:
        variables, original_codes, codes = data["state_mapping"]
        mapping = StateMapping(Space(variables, space.actions), original_codes, space, codes)
    hints = Hints(**data["hints"] | {"state_mapping": mapping if data["hints"]["state_mapping"] else None})
    mdp = mdp_class.from_cases(states, cases, starts, name=data["name"], hints=hints, discount=data["discount"])
    if cases.probability.all():  # normalizing them a second time could change their last bits
        mdp.cases = replace(mdp.cases, probability=cases.probability)
    mdp.notes = data["notes"]
    if isinstance(mdp, MapMDP):
        grid_map, mdp.tile, mdp.cell_states = data["map"]
        mdp.grid_map = GridMap(**grid_map)
    return attach_state_mapping(mdp, mapping) if mapping else mdp


def _collect_witness_cases(hierarchy: BaseHierarchy) -> dict[tuple[int, ...], dict[Any, IntArray]]:
    """By level and reason, the two witness cases of each exit. A sequential test depends on the order of samples."""
    result = {}
    for level in hierarchy.levels[:-1]:
        projection = level.solution.projection
        result[projection.columns] = {
            reason: projection.links.case[np.array(links)[:, links[-1] >= 0]]
            for reason, links in level.solution.structure.witnesses.items()
            if reason in _TESTED_REASONS
        }
    return result


def _restore_witnesses(witness_cases: dict[tuple[int, ...], dict[Any, IntArray]], level: ProjectedLevel) -> Witnesses:
    return {reason: tuple(restore_rejections(level, cases)) for reason, cases in witness_cases[level.columns].items()}
