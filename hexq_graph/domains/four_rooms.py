"""The four-rooms gridworld of Sutton, Precup and Singh (1999), "Between MDPs and semi-MDPs"."""

from hexq_graph.domains.recipe import record_recipe
from hexq_graph.model.mdp import MDP
lazy from hexq_graph.maps.model import from_maze

MAP = """
#############
#.....#.....#
#.....#.....#
#...........#
#.....#.....#
#.....#.....#
##.####.....#
#.....###.###
#.....#.....#
#.....#.....#
#...........#
#.....#....G#
#############
"""


@record_recipe(slip=(0.0, 1.0))
def four_rooms(*, slip: float = 0.0, discount: float = 1.0) -> MDP:
    """Navigate four unequal rooms, joined by four doorways, to the goal in the bottom right corner.

    The variables are `position` and `room`, as in any map. Rooms 0 and 2 are both 5 x 5 and share their positions;
    rooms 4 to 7 are the doorways. The actions are north, south, east and west. Every step gives reward -1, and the
    step onto the goal ends the episode. An episode starts in any cell. The walls are those of the paper; its goals,
    rewards, discount and noise differ.

    Parameters
    ----------
    slip
        The probability that a move goes in a perpendicular direction, half to each side.
    discount
        The discount factor.

    Returns
    -------
    MDP

    Examples
    --------
    >>> four_rooms()
    <Four rooms: 103 states of (position, room), 4 actions>
    """
    return from_maze(MAP, slip=slip, discount=discount, name="Four rooms")
