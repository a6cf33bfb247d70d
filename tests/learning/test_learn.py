"""`learn` against the hierarchies and values of the true models."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformReward

import hexq_graph as hq
from hexq_graph.analysis.evidence import compute_evidence
from hexq_graph.domains import hanoi, rooms, taxi


class BlackBoxEnv(gymnasium.Env):
    """An environment that exposes only `reset` and `step`, without its transition table or state."""

    def __init__(self, mdp, observation_space=None, observe=lambda codes: codes):
        inner = hq.to_gymnasium(mdp)
        self.observation_space = observation_space or inner.observation_space
        self.action_space, self.steps = inner.action_space, 0

        def reset(*, seed=None):
            return observe(inner.reset(seed=seed)[0]), {}

        def step(action):
            self.steps += 1
            codes, reward, done, *_ = inner.step(action)
            return observe(codes), reward, done, False, {}

        self.reset, self.step = reset, step


def get_exit_keys(hierarchy):
    return [{pair.key for pair in level.exits} for level in hierarchy.levels]


def compute_mean_return(run, env, episodes=30):
    total = 0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        for _ in range(200):
            observation, reward, done, *_ = env.step(run.action(observation))
            total += reward
            if done:
                break
    return total / episodes


def make_corridor(outcome_override, length=4, lanes=6, slip=0.0):
    """Return lanes that terminate at the last cell. `outcome_override(cell, lane)` may replace the outcome of "on"."""

    def step(state, action):
        cell = state["cell"]
        if action == "back":
            return hq.Outcome({"cell": max(cell - 1, 0)}, -1)
        default_outcome = hq.Outcome({"cell": min(cell + 1, length - 1)}, -1, done=cell == length - 1)
        outcome = outcome_override(cell, state["lane"]) or default_outcome
        return [outcome._replace(probability=1 - slip), hq.Outcome({}, -1, slip)]

    return hq.MDP({"cell": range(length), "lane": range(lanes)}, ["on", "back"], step, start={"cell": [0]})


@pytest.mark.parametrize("mdp", [taxi(), rooms(3), hanoi(3), taxi(row_col=True)], ids=repr)
@pytest.mark.slow
def test_learned_hierarchy_has_true_exits_and_optimal_values(mdp):
    learned, expected = hq.learn(hq.to_gymnasium(mdp), steps=3000).hierarchy, hq.decompose(mdp)
    assert (learned.order, get_exit_keys(learned)) == (expected.order, get_exit_keys(expected))
    starts = mdp.starts.to_mask() & np.isfinite(learned.values())
    assert starts.sum() >= mdp.starts.count - 1  # Hanoi may never have started at its goal
    assert np.array_equal(learned.values()[starts], hq.solve_flat(mdp).values()[starts])
    assert learned.optimality == "estimated"


@pytest.mark.slow
def test_slip_creates_no_exit():
    mdp = taxi(slip=0.2)
    learned = hq.learn(mdp, steps=3000).hierarchy
    assert get_exit_keys(learned) == get_exit_keys(hq.decompose(mdp))
    assert learned.values()[mdp.starts.to_mask()].mean() == pytest.approx(6.148522, abs=1.5)


@pytest.mark.slow
def test_random_exploration_finds_exits_and_td_learning_converges():
    run = hq.learn(taxi(), steps=60_000, exploration="random", rate=1)
    assert get_exit_keys(run.hierarchy) == get_exit_keys(hq.decompose(taxi()))
    assert np.mean([score.steps for score in run.episodes[:5]]) > 300
    assert np.mean([score.reward for score in run.episodes[-500:]]) == pytest.approx(9.555, abs=0.5)


@pytest.mark.slow
def test_learn_uses_only_reset_and_step_and_counts_every_step():
    env = BlackBoxEnv(taxi())
    run = hq.learn(env, steps=1500)
    assert env.steps == run.steps == run.hierarchy.mdp.cases.samples.sum() == 1500
    assert compute_mean_return(run, env) == compute_mean_return(hq.learn(taxi(), steps=1500, seed=1), env) > 8


@pytest.mark.parametrize(
    ("space", "observe", "variables", "order"),
    [
        (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(25)]), lambda c: (c[1], c[0]), None, ["x1", "x0"]),
        (
            spaces.Dict(a=spaces.Discrete(3, start=5), b=spaces.Discrete(25)),
            lambda c: {"a": c[1] + 5, "b": c[0]},
            None,
            ["b", "a"],
        ),
        (spaces.Discrete(75), lambda c: c[1] * 25 + c[0], {"room": 3, "cell": 25}, ["cell", "room"]),
        (spaces.Discrete(75), lambda c: c[1] * 25 + c[0], None, ["state"]),
    ],
)
def test_observation_spaces_are_factored_into_variables(space, observe, variables, order):
    env = BlackBoxEnv(rooms(), space, observe)
    run = hq.learn(env, steps=800, variables=variables)
    assert run.hierarchy.order == order
    assert run.hierarchy.values().mean() == pytest.approx(hq.solve_flat(rooms()).values().mean())
    assert compute_mean_return(run, env) > -10


@pytest.mark.slow
def test_gymnasium_taxi_exits_are_found():
    learned = hq.learn(gymnasium.make("Taxi-v4"), steps=4000).hierarchy
    assert get_exit_keys(learned) == get_exit_keys(hq.decompose(hq.from_gymnasium("Taxi-v4")))


@pytest.mark.parametrize("exploration", ["directed", "random"])
@pytest.mark.slow
def test_truncations_and_resets_are_not_recorded_as_transitions(exploration):
    run = hq.learn(TimeLimit(hq.to_gymnasium(rooms()), 7), steps=2500, exploration=exploration)
    assert get_exit_keys(run.hierarchy) == get_exit_keys(hq.decompose(rooms()))
    assert max(score.steps for score in run.episodes) == 7
    assert {score.ended for score in run.episodes} == {True, False}


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize(
    ("outcome", "kind"),
    [(hq.Outcome({"cell": 3}, -1), "transition"), (hq.Outcome({"cell": 2}, -7), "reward")],
)
@pytest.mark.slow
def test_single_differing_context_creates_exit(outcome, kind, slip):
    mdp = make_corridor(lambda cell, lane: outcome if (cell, lane) == (1, 4) else None, slip=slip)
    learned = hq.learn(mdp, steps=2500).hierarchy
    assert get_exit_keys(learned) == get_exit_keys(hq.decompose(mdp))
    [reason] = learned.levels[0].pair({"cell": 1}, "on").reasons
    assert reason.kind == kind and {"lane": 4} in reason.contexts


@pytest.mark.slow
def test_stochastic_exit_is_resampled_after_failure():
    def step(state, action):
        cell, lane = state["cell"], state["lane"]
        if action == "on":
            return hq.Outcome({"cell": min(cell + 1, 3)}, -1, done=cell == 3)
        moves = (action == "left" and cell == 3) or (action == "right" and cell == 0) or (cell, lane) == (3, 0)
        return [hq.Outcome({"lane": (lane + 1) % 3} if moves else {}, -1, 0.8), hq.Outcome({}, -1, 0.2)]

    mdp = hq.MDP({"cell": range(4), "lane": range(3)}, ["on", "left", "right"], step, start={"cell": [0]})
    for seed in range(4):
        assert get_exit_keys(hq.learn(mdp, 2000, seed, order=["cell", "lane"]).hierarchy) == get_exit_keys(
            hq.decompose(mdp)
        )


@pytest.mark.slow
def test_late_context_change_adds_exit():
    mdp = make_corridor(lambda cell, lane: hq.Outcome({"lane": 0}, -1) if (cell, lane) == (1, 39) else None, lanes=40)
    has_exit = [
        ((("cell", 1),), "on") in get_exit_keys(stage.hierarchy)[0]
        for stage in hq.learn(mdp, steps=2000, seed=1).stages
    ]
    assert has_exit == sorted(has_exit) and has_exit[-1] and not has_exit[0]


@pytest.mark.slow
def test_continuous_rewards_give_true_exits():
    mdp, rng = (
        make_corridor(lambda c, lane: hq.Outcome({"cell": 2}, -4) if (c, lane) == (1, 4) else None),
        np.random.default_rng(0),
    )
    run = hq.learn(TransformReward(hq.to_gymnasium(mdp), lambda reward: reward + rng.normal()), steps=3000)
    assert get_exit_keys(run.hierarchy) == get_exit_keys(hq.decompose(mdp))


def make_self_loop(outcomes):
    def step(state, action):
        return outcomes if action == "play" else hq.Outcome({}, done=True)

    return hq.MDP({"x": [0]}, ["play", "stop"], step)


@pytest.mark.slow
def test_positive_cycle_from_sampling_error_gets_step_penalty():
    mdp = make_self_loop([hq.Outcome({}, 1, 0.49), hq.Outcome({}, -1, 0.51)])
    runs = [hq.learn(mdp, steps=100, seed=seed) for seed in range(20)]
    penalized_runs = [run for run in runs if run.toll]
    assert penalized_runs and "positive-reward cycle" in str(penalized_runs[0])
    assert [run.hierarchy.value({"x": 0}) for run in runs] == [0] * 20


def test_deterministic_positive_cycle_is_rejected():
    with pytest.raises(hq.ModelError, match=r"positive mean reward.*\(x=0, play\)"):
        hq.learn(make_self_loop([hq.Outcome({}, 1)]), steps=100)


def test_rare_termination_is_not_treated_as_dead_end():
    def step(state, action):
        if state["x"] < 3:
            return hq.Outcome({"x": state["x"] + 1}, -1)
        return [hq.Outcome({}, -1, 0.98), hq.Outcome({}, -1, 0.02, done=True)]

    run = hq.learn(hq.MDP({"x": range(4)}, ["go"], step, start={"x": [0]}), steps=5000)
    assert run.hierarchy.value({"x": 0}) == pytest.approx(-53, rel=0.25) and run.episodes[-1].ended


def test_episode_in_dead_end_is_abandoned():
    def step(state, action):
        return (
            hq.Outcome({"in_dead_end": 1}, -1)
            if state["in_dead_end"] or action == "fall"
            else hq.Outcome({}, done=True)
        )

    run = hq.learn(hq.MDP({"in_dead_end": [0, 1]}, ["fall", "leave"], step, start={"in_dead_end": [0]}), steps=100)
    assert run.action(np.array([0])) == 1 and run.episodes[-1].ended


@pytest.mark.parametrize("exploration", ["directed", "random"])
@pytest.mark.parametrize("steps", [1, 40])
def test_action_is_defined_in_every_state(steps, exploration):
    run = hq.learn(taxi(), steps=steps, exploration=exploration)
    assert {run.action(np.array(codes)) for codes in np.ndindex(25, 5, 4)} <= set(range(6))
    assert f"Learned from {steps} step" in str(run)


@pytest.mark.slow
def test_learn_does_not_enumerate_large_state_space():
    def step(state, action):
        return hq.Outcome({"cell": min(max(state["cell"] + action, 0), 4)}, -1, done=state["cell"] + action == 5)

    binary_variables = {f"lamp{number}": [0, 1] for number in range(24)}
    env = hq.to_gymnasium(hq.MDP({**binary_variables, "cell": range(5)}, [-1, 1], step, start={"cell": [0]}))
    run = hq.learn(env, steps=150)
    assert run.hierarchy.order[0] == "cell"
    assert compute_mean_return(run, env) == -5


@pytest.mark.slow
def test_distant_goal_is_reached_after_lower_levels_are_complete():
    run = hq.learn(hanoi(8), steps=3500)
    assert run.episodes and run.episodes[0].ended


def test_evidence_matches_case_sample_counts():
    run = hq.learn(rooms(), steps=700)
    for pair, evidence in run.evidence.items():
        assert evidence[:2] == (sum(case.samples for case in pair.cases), len(pair.cases))
    level_1_evidence = [run.evidence[pair] for pair in run.hierarchy.levels[0].pairs]
    assert sum(evidence.tries for evidence in level_1_evidence) == 700 and {
        evidence.possible_contexts for evidence in level_1_evidence
    } == {3}


def test_saved_hierarchy_keeps_evidence(tmp_path):
    run = hq.learn(taxi(), steps=150)
    loaded = compute_evidence(hq.load_hierarchy(run.hierarchy.save(tmp_path / "taxi.hexq")))
    assert [(pair.key, value) for pair, value in loaded.items()] == [(p.key, v) for p, v in run.evidence.items()]
    with pytest.raises(hq.ModelError, match="Taxi has no evidence"):
        compute_evidence(hq.decompose(taxi()))


@pytest.mark.slow
def test_seed_and_order_determine_run():
    first, repeated, other = (hq.learn(rooms(slip=0.1), 300, seed, order=["room", "position"]) for seed in (1, 1, 2))
    assert str(first) == str(repeated) != str(other)
    assert first.hierarchy.order == ["room", "position"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 0}, "steps must be an integer"),
        ({"steps": 2.5}, "steps must be an integer"),
        ({"seed": -1}, "seed must be"),
        ({"exploration": "greedy"}, "choose from 'directed', 'random'"),
        ({"alpha": 0.1}, "unknown setting 'alpha'"),
        ({"epsilon": 2}, "epsilon must be from 0 to 1"),
        ({"order": ["room"]}, "leaves out 'position'"),
        ({"env": "Taxi-v4"}, "must be a Gymnasium environment"),
        ({"env": gymnasium.make("CartPole-v1")}, "needs discrete variables"),
        ({"env": BlackBoxEnv(rooms(), observe=lambda codes: codes + 100)}, "not in the observation space"),
        ({"env": TransformReward(hq.to_gymnasium(rooms()), lambda _: np.nan)}, "gave the reward nan"),
    ],
)
def test_invalid_argument_is_rejected(arguments, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.learn(**{"env": rooms(), "steps": 50, **arguments})
