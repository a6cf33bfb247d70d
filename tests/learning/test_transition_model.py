"""The incremental exit detection of `PooledTransitionModel` agrees with `decomposition.exits`."""

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.ordering import resolve_level_columns
from hexq_graph.domains import hanoi, rooms, taxi
from hexq_graph.learning.experience import Experience
from hexq_graph.learning.runner import EpisodeRunner
from hexq_graph.learning.transition_model import PooledTransitionModel


def make_random_mdp(seed):
    """Return a deterministic model in which a few transitions terminate, jump or give a different reward."""
    rng = np.random.default_rng(seed)
    next_x, deviations = rng.integers(3, size=(3, 2)), rng.integers(25, size=(3, 2, 3, 2))

    def step(state, action):
        x, y, z = state["x"], state["y"], state["z"]
        deviation, default = int(deviations[x, y, z, action]), {"x": int(next_x[x, action])}
        changes = {0: {"y": 1 - y}, 1: {"z": (z + 1) % 3}, 2: {"x": (x + 1) % 3}}.get(deviation, default)
        return hq.Outcome(changes, -2 if deviation == 3 else -1, done=deviation == 4)

    return hq.MDP({"x": range(3), "y": range(2), "z": range(3)}, [0, 1], step)


def sample_transitions(mdp, order, step_count, check_step=lambda model, state: None):
    """Return a model that was updated after each of `step_count` random steps."""
    runner, rng = EpisodeRunner(mdp), np.random.default_rng(0)
    experience = Experience(runner)
    model = PooledTransitionModel(experience, resolve_level_columns(mdp, order))

    def run_episode(state):
        experience.add_start_state(state)
        while state is not None:
            action = int(rng.integers(len(mdp.actions)))
            result = runner.step(action)
            experience.add_transition(state, action, result)
            model.add_transition(state, action, result)
            check_step(model, state)
            state = result[0]

    runner.run_episodes(run_episode, max_steps=step_count, episode_limit=10)
    return model


def iter_pairs(model, order):
    """Yield the exit reasons that `decompose` finds for each pair below the top level, and the pair's statistics."""
    mdp = model.experience.estimate_mdp()
    for level in hq.decompose(mdp, order).levels[:-1]:
        for pair in level.pairs:
            prefix = tuple(mdp.space.encode_value(name, pair.state[name]) for name in level.prefix)
            yield {reason.kind for reason in pair.reasons}, model.statistics[prefix, mdp.actions.index(pair.action)]


DETERMINISTIC_MODELS = [
    (taxi(), ["taxi", "passenger", "destination"]),
    (rooms(), ["position", "room"]),
    (rooms(), ["room", "position"]),
    (hanoi(3), ["disc1", "disc2", "disc3"]),
    *((make_random_mdp(seed), ["x", "y", "z"]) for seed in range(5)),
    (make_random_mdp(5), [["z", "x"], "y"]),
]


@pytest.mark.parametrize("step_count", [60, 2000])
@pytest.mark.parametrize(("mdp", "order"), [*DETERMINISTIC_MODELS, (rooms(slip=0.2), ["position", "room"])])
def test_incremental_exits_equal_context_and_termination_exits(mdp, order, step_count):
    pairs = list(iter_pairs(sample_transitions(mdp, order, step_count), order))
    expected = [bool(reasons & {"context", "ends"}) for reasons, _ in pairs]
    assert [statistics.is_exit for _, statistics in pairs] == expected
    assert any(expected) or step_count < 2000


@pytest.mark.parametrize(("mdp", "order"), DETERMINISTIC_MODELS)
def test_exit_candidates_equal_remaining_transition_and_reward_exits(mdp, order):
    pairs = list(iter_pairs(sample_transitions(mdp, order, 8000), order))
    expected = [bool(reasons & {"transition", "reward"}) and not statistics.is_exit for reasons, statistics in pairs]
    assert [statistics.is_exit_candidate for _, statistics in pairs] == expected


def test_import_exits_confirms_exit_candidates():
    order = ["x", "y", "z"]
    model = sample_transitions(make_random_mdp(0), order, 2000)
    candidates = [statistics for _, statistics in iter_pairs(model, order) if statistics.is_exit_candidate]
    hierarchy = hq.decompose(model.experience.estimate_mdp(), order)
    assert candidates and model.import_exits(hierarchy)
    assert all(statistics.is_exit for statistics in candidates)
    assert not model.import_exits(hierarchy)


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("goal_test", ["get_unknown_actions", "get_terminal_actions"])
def test_cached_search_finds_goal_whenever_fresh_search_does(goal_test, seed):
    results = set()

    def compare_searches(model, state):
        is_goal = getattr(model, goal_test)
        has_path = model.find_path(state, is_goal) is not None
        assert (model.find_path(state, is_goal, cache_key="goal") is not None) == has_path
        results.add(has_path)

    sample_transitions(make_random_mdp(seed), ["x", "y", "z"], 300, compare_searches)
    assert results == {True, False}
