"""The benchmark's models as arrays, built without the library so that they are an independent check.

The last state of every model is an extra, absorbing terminal state.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

DIRECTIONS = [(-1, 0), (1, 0), (0, 1), (0, -1)]


class ArrayModel(NamedTuple):
    P: list
    R: np.ndarray
    variables: dict


def assemble_arrays(variables, actions):
    """`actions` has, for each action, a reward per state and a list of (probability, next state per state)."""
    size = int(np.prod(list(variables.values())))
    P, R = [], np.zeros((size + 1, len(actions)))
    for action, (reward, outcomes) in enumerate(actions):
        probability = np.repeat([probability for probability, _ in outcomes], size + 1)
        rows = np.tile(np.arange(size + 1, dtype=np.int32), len(outcomes))
        columns = np.concatenate([np.append(next_state, size) for _, next_state in outcomes]).astype(np.int32)
        P.append(sparse.csr_array((probability, (rows, columns)), shape=(size + 1, size + 1)))
        R[:size, action] = reward
    return ArrayModel(P, R, variables)


def build_move_outcomes(compute_next_states, slip):
    """Yield, for each direction, a list of (probability, next state per state). A slip moves sideways."""
    for down, right in DIRECTIONS:
        distribution = [(1 - slip, (down, right)), (slip / 2, (right, down)), (slip / 2, (-right, -down))]
        yield [(probability, compute_next_states(*direction)) for probability, direction in distribution if probability]


def build_taxi(rows, cols, stands, slip=0.0, seed=0):
    """Taxi with random stands, and a wall east of a cell with probability 0.2. One row per column has no wall."""
    rng, shape = np.random.default_rng(seed), (rows * cols, stands + 1, stands)
    cell, passenger, destination = np.indices(shape).reshape(3, -1)
    state, stand = np.arange(len(cell)), np.append(rng.choice(rows * cols, stands, replace=False), -1)
    has_east_wall = rng.random((rows, cols)) < 0.2
    has_east_wall[rng.integers(rows, size=cols), np.arange(cols)] = False

    def compute_next_states(down, right):
        next_cell = np.clip(cell // cols + down, 0, rows - 1) * cols + np.clip(cell % cols + right, 0, cols - 1)
        is_blocked = (right != 0) & has_east_wall.ravel()[np.minimum(cell, next_cell)]
        return state + ~is_blocked * (next_cell - cell) * shape[1] * shape[2]

    actions = [(-1, outcomes) for outcomes in build_move_outcomes(compute_next_states, slip)]
    waiting, arrived = stand[passenger] == cell, (passenger == stands) & (stand[destination] == cell)
    actions.append((np.where(waiting, -1, -10), [(1.0, state + waiting * (stands - passenger) * stands)]))
    actions.append((np.where(arrived, 20, -10), [(1.0, np.where(arrived, len(state), state))]))
    return assemble_arrays(dict(zip(("taxi", "passenger", "destination"), shape)), actions)


def build_hanoi(discs):
    peg = np.indices((3,) * discs, dtype=np.int8).reshape(discs, -1)
    state, actions = np.arange(3**discs), []
    for source, target in [(a, b) for a in range(3) for b in range(3) if a != b]:
        top = ((peg == source) | (peg == target)).argmax(axis=0)
        legal = peg[top, state] == source
        next_state = state + legal * (target - source) * 3 ** (discs - 1 - top)
        actions.append((-1, [(1.0, np.where(legal & (next_state == state[-1]), len(state), next_state))]))
    return assemble_arrays({f"disc{size + 1}": 3 for size in range(discs)}, actions)


def build_rooms(side):
    """The same model as `domains.rooms(side)`."""
    position, room = np.indices((25, side * side)).reshape(2, -1)
    y, x = room // side * 5 + position // 5, room % side * 5 + position % 5
    actions = []
    for down, right in DIRECTIONS:
        new_y, new_x = y + down, x + right
        crosses, is_doorway = (new_y // 5 != y // 5) | (new_x // 5 != x // 5), (x if down else y) % 5 == 2
        inside = (new_y >= 0) & (new_y < 5 * side) & (new_x >= 0) & (new_x < 5 * side)
        next_state = (new_y % 5 * 5 + new_x % 5) * side * side + new_y // 5 * side + new_x // 5
        next_state = np.where(inside & (~crosses | is_doorway), next_state, np.arange(len(y)))
        goal = (new_y == 5 * side - 3) & (new_x == 5 * side)
        actions.append((goal - 1, [(1.0, np.where(goal, len(y), next_state))]))
    return assemble_arrays({"position": 25, "room": side * side}, actions)


def build_random_cost_grid(side, slip, seed=0):
    """A grid by row and column in which every move has its own cost, so that every pair is an exit."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((side, side)).reshape(2, -1)

    def compute_next_states(down, right):
        next_cell = np.clip(y + down, 0, side - 1) * side + np.clip(x + right, 0, side - 1)
        return np.where(next_cell == len(y) - 1, len(y), next_cell)

    actions = [(-1 - rng.random(len(y)), outcomes) for outcomes in build_move_outcomes(compute_next_states, slip)]
    return assemble_arrays({"row": side, "col": side}, actions)


def build_lake(side, goal_count, slip, seed=0):
    """A grid by cell and goal in which one cell in 50 is a hole. Each cell beside a hole would need a sub-MDP."""
    rng, (cell, goal) = np.random.default_rng(seed), np.indices((side * side, goal_count)).reshape(2, -1)
    is_hole, goal_cell = rng.random(side * side) < 0.02, rng.integers(side * side, size=goal_count)[goal]

    def compute_next_states(down, right):
        next_cell = np.clip(cell // side + down, 0, side - 1) * side + np.clip(cell % side + right, 0, side - 1)
        return np.where(is_hole[next_cell] | (next_cell == goal_cell), len(cell), next_cell * goal_count + goal)

    actions = [(-1, outcomes) for outcomes in build_move_outcomes(compute_next_states, slip)]
    return assemble_arrays({"cell": side * side, "goal": goal_count}, actions)


def build_random_graph(shape, terminal_interval=1000, probabilities=(0.6, 0.3, 0.1), seed=0):
    """Four actions with random successors and costs. One state in every `terminal_interval` is terminal."""
    rng, size = np.random.default_rng(seed), int(np.prod(shape))

    def sample_next_states():
        next_state = rng.integers(size, size=size)
        return np.where(next_state % terminal_interval == 0, size, next_state)

    actions = [(-1 - rng.random(size), [(p, sample_next_states()) for p in probabilities]) for _ in DIRECTIONS]
    return assemble_arrays({f"x{index}": count for index, count in enumerate(shape)}, actions)
