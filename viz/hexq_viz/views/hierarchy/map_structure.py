"""What the cells of a map mean: whether its variables are rooms or coordinates, and which cells are never occupied."""

from collections.abc import Collection, Mapping

import numpy as np

from hexq_graph.maps.model import MapMDP
from hexq_graph.model.mdp import MDP
from hexq_graph.model.reachability import find_reachable_states
from hexq_graph.model.space import State
from hexq_viz.layout.grid import SIDES
from hexq_viz.scene.geometry import Box, cell_to_point


def find_coordinate_axes(mdp: MDP) -> dict[str, complex]:
    """Return the axis (1 or 1j) of each variable if the variables are a row and a column, or else an empty dict."""
    axes: dict[str, complex] = {}
    for name, values in mdp.variables.items():
        extent = Box.from_points(cell_to_point(mdp.hints.cells[name][value]) for value in values).size
        if extent in (len(values) - 1, (len(values) - 1) * 1j):
            axes[name] = 1 if extent.real else 1j
    is_grid = len(mdp.variables) == len(set(axes.values())) == 2
    return axes if is_grid and not isinstance(mdp, MapMDP) else {}


def has_rooms(points_by_context: Collection[Collection[complex]]) -> bool:
    """Return whether there are several contexts, and most cells are adjacent to another cell of their context."""
    has_neighbour = [
        len(points) == 1 or any(point + side in points for side in SIDES)
        for points in points_by_context
        for point in points
    ]
    return len(points_by_context) > 1 and 2 * sum(has_neighbour) > len(has_neighbour)


def find_unoccupied_cells(mdp: MDP, states: Mapping[complex, State]) -> set[complex]:
    """Return the keys of the `states` in which no episode takes a step, such as a hole, a goal or a cliff."""
    if isinstance(mdp, MapMDP) or not states:  # such cells are not states of a `MapMDP`
        return set()
    indices = np.ravel_multi_index(tuple(zip(*map(mdp.space.encode_state, states.values()))), mdp.space.shape)
    return {
        point
        for (point, state), is_reachable in zip(states.items(), np.isin(indices, find_reachable_states(mdp)[0]))
        if not is_reachable or all(outcome.done for action in mdp.actions for outcome in mdp.outcomes(state, action))
    }
