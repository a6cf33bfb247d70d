"""The steps that HEXQ needs until its policy is nearly optimal, against those of the flat model-based learner."""

from math import inf

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.domains import four_rooms, fuel_taxi, key_and_door, taxi
from hexq_graph.experiments.evaluation import PolicyEvaluator

pytestmark = pytest.mark.slow


def make_irregular_mdp(seed, irregularity, noise):
    """Return a model in which the fraction `irregularity` of the transitions ignores the variables' structure."""
    rng, shape = np.random.default_rng(seed), (6, 5, 4)
    is_irregular, is_terminal = rng.random((*shape, 3)) < irregularity, rng.random((*shape, 3)) < 0.2
    next_states = rng.integers(shape, size=(*shape, 3, 3))

    def step(state, action):
        key = (state["x"], state["y"], state["z"], action)
        if is_irregular[key]:
            outcome = hq.Outcome(dict(zip("xyz", next_states[key].tolist())), -2, done=bool(is_terminal[key]))
        else:
            outcome = hq.Outcome({"x": (state["x"] + action + 1) % 6}, -1)
        if (state["x"], action) == (0, 0):
            return hq.Outcome({}, -10, done=True)
        return [outcome._replace(probability=1 - noise), hq.Outcome({}, -1, noise)]

    return hq.MDP(dict(zip("xyz", map(range, shape))), range(3), step)


def compute_step_ratio(models):
    """Return the median steps of HEXQ over those of R-max. Model i is learned with the seed i."""
    hexq_steps, flat_steps = (
        np.median([hq.steps_to_solve(mdp, name, seed=seed, limit=6000) for seed, mdp in enumerate(models)])
        for name in ("hexq", "r-max")
    )
    assert flat_steps < inf
    return hexq_steps / flat_steps


@pytest.mark.parametrize(("irregularity", "noise", "model_count"), [(0.03, 0, 7), (0.1, 0, 7), (0.25, 0.2, 3)])
def test_hexq_matches_flat_learner_on_irregular_models_with_easy_ending(irregularity, noise, model_count):
    models = [make_irregular_mdp(seed, irregularity, noise) for seed in range(model_count)]
    assert compute_step_ratio(models) <= 1.2


@pytest.mark.parametrize("mdp", [four_rooms(), key_and_door()], ids=repr)
def test_hexq_matches_flat_learner_on_domain_with_little_structure(mdp):
    assert compute_step_ratio([mdp] * 3) <= 1.2


def test_hexq_does_not_settle_for_running_out_of_fuel():
    mdp = fuel_taxi(6)
    run, evaluator = hq.learn(mdp, steps=8000), PolicyEvaluator(mdp)
    empty_tank_return = evaluator.compute_mean_return(lambda codes: mdp.actions.index("north"))
    assert evaluator.compute_mean_return(lambda codes: run.action(np.array(codes))) > empty_tank_return + 1


def test_linear_sarsa_learns_taxi_with_its_defaults():
    results = hq.run_trials(taxi(), "linear-sarsa", trials=1, jobs=1)
    assert results.table("linear-sarsa")[0, -50:].mean() < 20  # The optimum is 11.4 steps.
