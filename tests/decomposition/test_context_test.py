"""The sequential context test keeps its error rate under adaptive sampling."""

import itertools
import math

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.decomposition.context_test import (
    SequentialContextTest,
    compute_log_marginal_likelihood,
    compute_null_log_likelihood,
)
from hexq_graph.learning.experience import Experience
from hexq_graph.learning.runner import EpisodeRunner


@pytest.mark.parametrize("p", [0.03, 0.5, 0.9])
def test_weighted_statistic_has_mean_at_most_one_under_adaptive_sampling(p):
    """Sum exactly over all histories of a sampler that switches context after each failure."""
    mean = 0
    for history in itertools.product([0, 1], repeat=10):
        successes, samples, context = np.zeros(2), np.zeros(2), 0
        for success in history:
            successes[context] += success
            samples[context] += 1
            context = context if success else 1 - context
        if 0 < sum(history) < 10:
            statistic = math.exp(
                compute_log_marginal_likelihood(successes, samples).sum()
                - compute_null_log_likelihood(successes.sum(), samples.sum())
            )
            mean += p ** sum(history) * (1 - p) ** (10 - sum(history)) * p * statistic
    assert 0 < mean <= 1


def is_exit(samples, rejections=None):
    """Return whether (x=0, go) is an exit, given each context's counts of transitions to x=0 and to x=1."""
    variables = {"x": [0, 1], "y": range(len(samples))}
    experience = Experience(EpisodeRunner(hq.MDP(variables, ["go"], lambda state, action: hq.Outcome({}))))
    for y, counts in enumerate(samples):
        experience.add_start_state((0, y))
        for x, count in enumerate(counts):
            for _ in range(count):
                experience.add_transition((0, y), 0, ((x, y), -1.0))
    test = SequentialContextTest([(0,), (1,)], 0.01, {} if rejections is None else rejections)
    level = hq.decompose(experience.estimate_mdp(), ["x", "y"], compare=test).levels[0]
    return "transition" in [reason.kind for reason in level.pair({"x": 0}, "go").reasons]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([(1, 0), (0, 1)], False),
        ([(4, 0), (0, 4)], False),
        ([(12, 0), (0, 12)], True),
        ([(80, 20), (74, 26)], False),
        ([(800, 200), (600, 400)], True),
        ([(8, 0)] + [(0, 3)] * 30, True),  # One context differs from all others.
        ([(6, 0), (0, 6)] * 5, True),  # No single context is significant.
    ],
)
def test_only_significant_difference_creates_exit(samples, expected):
    assert is_exit(samples) == expected


def test_rejection_is_permanent():
    rejections, insignificant_samples = {}, [(40, 28), (28, 40)]
    assert is_exit([(12, 0), (0, 12)], rejections)
    assert is_exit(insignificant_samples, rejections) and not is_exit(insignificant_samples)


@pytest.mark.slow
def test_context_independent_noise_creates_no_exit_at_high_error_rate():
    def step(state, action):
        if action == "stop":
            return hq.Outcome({}, -1, done=state["cell"] == 3)
        return [hq.Outcome({"cell": cell}, -cell - 1, 0.25) for cell in range(4)]

    mdp = hq.MDP({"cell": range(4), "colour": range(8)}, ["jump", "stop"], step)
    for seed in range(6):
        exits = hq.learn(mdp, steps=1000, seed=seed, error_rate=0.2).hierarchy.levels[0].exits
        assert [(pair.state, pair.action) for pair in exits] == [({"cell": 3}, "stop")]
