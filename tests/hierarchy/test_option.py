import gymnasium
import networkx as nx
import pytest

import hexq_graph as hq
from support.oracle import generate_random_model


def run_option(mdp, option, state):
    """Follow `option` in a deterministic model, and return its final state and total reward."""
    total_reward = 0
    while not option.is_terminal(state):
        [outcome] = mdp.outcomes(state, option.select_action(state))
        state, total_reward = {**state, **outcome.changes}, total_reward + outcome.reward
        if outcome.done:
            break
    return state, total_reward


def test_taxi_options_follow_shortest_paths():
    hierarchy = hq.decompose(hq.domains.taxi())
    for option, stand in zip(hierarchy.get_options(level=1), [0, 4, 20, 23], strict=True):
        for cell, distance in nx.shortest_path_length(hierarchy.levels[0].graph, target=stand).items():
            state = {"taxi": cell, "passenger": 0, "destination": 4}
            assert option.can_initiate(state) == (cell != stand)
            assert run_option(hierarchy.mdp, option, state) == ({**state, "taxi": stand}, -distance)


@pytest.mark.parametrize("seed", range(12))
def test_options_reach_their_target_with_the_sub_mdp_value(seed):
    mdp = generate_random_model(seed, stochastic=False).to_mdp()
    hierarchy = hq.decompose(mdp)
    for level in hierarchy.levels:
        for option in hierarchy.get_options(level.number):
            for state in filter(option.can_initiate, mdp.states):
                final_state, total_reward = run_option(mdp, option, state)
                assert total_reward == pytest.approx(option.sub_mdp.value(state))
                assert (option.sub_mdp.target or {}).items() <= final_state.items()


def test_option_is_terminal_outside_its_region():
    mdp = hq.domains.four_rooms()
    option = hq.decompose(mdp).get_options()[0]
    same_shape, other_shape = hq.locate_cell(mdp, 9, 3), hq.locate_cell(mdp, 3, 9)
    assert option.can_initiate(same_shape)
    assert option.is_terminal(other_shape)
    assert not option.can_initiate(other_shape)
    with pytest.raises(hq.ModelError, match="terminal"):
        option.select_action(other_shape)


def test_invalid_level_and_incomplete_state_are_errors():
    hierarchy = hq.decompose(hq.domains.taxi())
    with pytest.raises(hq.ModelError, match="level"):
        hierarchy.get_options(level=4)
    with pytest.raises(hq.ModelError, match="passenger"):
        hierarchy.get_options(level=2)[0].can_initiate({"taxi": 3})


def test_root_option_solves_the_real_environment():
    env = gymnasium.make("Taxi-v4")
    hierarchy = hq.decompose(hq.from_gymnasium(env))
    [root] = hierarchy.get_options(len(hierarchy.levels), env=env)
    observation, _ = env.reset(seed=1)
    expected, total_reward, terminated = hierarchy.value(hq.describe_env(env).state(observation)), 0, False
    while not terminated:
        observation, reward, terminated, _, _ = env.step(root.select_action(observation))
        total_reward += reward
    assert total_reward == expected
