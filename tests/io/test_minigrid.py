"""MiniGrid layouts, checked against a breadth-first search over copies of the real environment."""

import copy
import sys
from collections import deque

import gymnasium
import pytest
from minigrid.core.actions import Actions
from minigrid.envs import EmptyEnv
from minigrid.wrappers import ImgObsWrapper, StochasticActionWrapper

import hexq_graph as hq
from hexq_graph.envs.minigrid_state import MiniGridLayout
from hexq_graph.io.minigrid import from_minigrid


def make_env(name, seed=0):
    env = gymnasium.make(f"MiniGrid-{name}-v0")
    env.reset(seed=seed)
    return env


def run_policy(env, hierarchy):
    """Return the step count and the last reward of one episode in the real environment."""
    layout = MiniGridLayout(env)
    for step_count in range(1, env.unwrapped.max_steps):
        _, reward, terminated, _, _ = env.step(Actions[hierarchy.action(layout.get_state())])
        if terminated:
            return step_count, reward
    raise AssertionError("the episode did not end")


def search_shortest_episode(env):
    """Return the fewest steps to a positive reward. Walls are immutable, so the copies share them."""
    start = copy.deepcopy(env.unwrapped)
    start.gen_obs = dict
    shared = [cell for cell in start.grid.grid if cell and cell.type == "wall"]
    shared += [start.observation_space, start.action_space, start.spec, start.np_random]
    queue, visited = deque([start]), set()
    while True:
        parent = queue.popleft()
        for action in (Actions.left, Actions.right, Actions.forward, Actions.pickup, Actions.toggle):
            child = copy.deepcopy(parent, {id(each): each for each in shared})
            _, reward, terminated, _, _ = child.step(action)
            if reward > 0:
                return child.step_count
            objects = tuple(cell and cell.encode() for cell in child.grid.grid)
            if not terminated and (key := (*child.agent_pos, child.agent_dir, objects)) not in visited:
                visited.add(key)
                queue.append(child)


@pytest.mark.parametrize(
    "name", ["Empty-Random-6x6", "FourRooms", "DoorKey-6x6", "MultiRoom-N2-S4", "Unlock", "LavaGapS5"]
)
def test_policy_solves_real_environment_in_fewest_steps(name):
    env = make_env(name, seed=1)
    expected, mdp = search_shortest_episode(env), hq.from_gymnasium(env)
    hierarchy = hq.decompose(mdp)
    assert hierarchy.value(next(iter(mdp.starts))) == -expected
    step_count, reward = run_policy(env, hierarchy)
    assert step_count == expected and reward > 0


def test_policy_takes_key_out_of_box():
    mdp = from_minigrid("MiniGrid-ObstructedMaze-1Dlh-v0", seed=0)
    assert set(mdp.variables) == {"direction", "position", "box", "ball", "key", "door"}
    assert run_policy(make_env("ObstructedMaze-1Dlh"), hq.decompose(mdp))[1] > 0


def test_large_layout_with_one_object_omits_drop():
    env = make_env("DoorKey-16x16")
    mdp = from_minigrid(env)
    assert "drop" not in mdp.actions and "drop is omitted" in mdp.notes[1]
    assert run_policy(env, hq.decompose(mdp))[1] > 0


def test_seed_selects_layout_without_modifying_environment():
    env = ImgObsWrapper(make_env("DoorKey-5x5", seed=3))
    before = MiniGridLayout(env).get_state()
    assert list(from_minigrid(env, seed=0).starts) == [MiniGridLayout(make_env("DoorKey-5x5")).get_state()] != [before]
    assert list(from_minigrid(env).starts) == [MiniGridLayout(env).get_state()] == [before]


def test_hints_locate_goal_and_key():
    mdp = from_minigrid("MiniGrid-DoorKey-5x5-v0", exclude_actions=["drop", "done"], discount=0.9)
    assert (mdp.actions, mdp.discount) == (("left", "right", "forward", "pickup", "toggle"), 0.9)
    assert mdp.hints.marks[3, 3] == "G" and mdp.hints.tokens == {"key": {(2, 1): (2, 1)}}


class CountingEnv(EmptyEnv):
    toggle_count = 0

    def step(self, action):
        self.toggle_count += action == Actions.toggle
        return super().step(action)


class TimedEnv(EmptyEnv):
    def step(self, action):
        return super().step(Actions.left if self.step_count == 20 else action)


@pytest.mark.parametrize(
    ("create_env", "message"),
    [
        (lambda: "MiniGrid-Dynamic-Obstacles-5x5-v0", "steps are random"),
        (lambda: CountingEnv(size=5), "not Markov.*'toggle_count'"),
        (lambda: TimedEnv(size=5), "not Markov.*two different results"),
        (lambda: "BabyAI-PickupDist-v0", "not Markov.*'instrs'"),
        (lambda: "MiniGrid-Playground-v0", "the limit is"),
        (lambda: StochasticActionWrapper(make_env("Empty-5x5")), "wrapper StochasticActionWrapper"),
        (lambda: "Taxi-v4", "must be a MiniGrid environment"),
    ],
)
def test_unsupported_environment_is_refused_by_cause(create_env, message):
    with pytest.raises(hq.ModelError, match=message):
        from_minigrid(create_env())


def test_missing_library_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "minigrid", None)
    with pytest.raises(hq.ModelError, match=r'pip install "hexq-graph\[minigrid\]"'):
        hq.from_gymnasium("MiniGrid-Empty-5x5-v0")
