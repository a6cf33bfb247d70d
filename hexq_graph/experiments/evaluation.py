"""Exact evaluation of an agent's greedy policy, on a true model that the agent cannot access."""

from collections.abc import Mapping
from itertools import chain
from math import inf
from typing import Any

import numpy as np

from hexq_graph.envs.mdp_env import to_gymnasium
from hexq_graph.io.gymnasium import from_gymnasium
from hexq_graph.learning.agent import Policy
from hexq_graph.learning.registry import assign_settings, make_agent
from hexq_graph.learning.runner import EncodedState, EnvOrModel, EpisodeRunner
from hexq_graph.model.mdp import MDP
from hexq_graph.solver.discounted import maximize_discounted_return
from hexq_graph.solver.flat import solve_flat
from hexq_graph.solver.problem import SparseMDP, Tolerance
from hexq_graph.solver.shortest_path import solve_shortest_path
from hexq_graph.utils.arrays import FloatArray, build_csr_matrix, counts_to_offsets
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_integer, check_limit

type _Transitions = tuple[float, list[EncodedState | None], list[float]]

_EVALUATION_GROWTH_FACTOR, _MIN_EVALUATION_INTERVAL = 1.04, 25
_WORST_START_COUNT = 4
_MAX_STARTS = 1_000_000


class PolicyEvaluator:
    """Compute the exact mean discounted return of policies over the start states of a model.

    Attributes
    ----------
    optimal_return : float
        The mean return of an optimal policy.
    """

    def __init__(self, mdp: MDP) -> None:
        check_limit(mdp.starts.count, _MAX_STARTS, "start states for exact policy evaluation", "use run_trials")
        self.mdp, self._penalty = mdp, to_gymnasium(mdp).penalty
        self.optimal_return = float(solve_flat(mdp).values()[mdp.starts.to_mask()].mean())
        self._starts = [tuple(codes) for codes in np.argwhere(mdp.starts.to_mask()).tolist()]
        self._worst_starts = self._starts[:_WORST_START_COUNT]
        self._transition_cache: dict[tuple[EncodedState, int], _Transitions] = {}

    def compute_mean_return(self, policy: Policy) -> float:
        """Return the mean return, which without a discount is minus infinity if `policy` may never terminate."""
        # An improper policy usually fails in the same start states as the previous one, so evaluate those first.
        if self.mdp.discount == 1 and self._compute_values(policy, self._worst_starts).min() == -inf:
            return -inf
        values = self._compute_values(policy, self._starts)
        self._worst_starts = [self._starts[index] for index in np.argsort(values)[:_WORST_START_COUNT]]
        return float(values.mean())

    def _compute_values(self, policy: Policy, starts: list[EncodedState]) -> FloatArray:
        states, state_indices = list(starts), {state: index for index, state in enumerate(starts)}
        rows = []
        for state in states:  # Breadth-first search: the loop appends to `states`.
            rows.append(self._get_transitions(state, policy(state)))
            for next_state in rows[-1][1]:
                if next_state is not None and next_state not in state_indices:
                    state_indices[next_state] = len(states)
                    states.append(next_state)
        state_count, (rewards, next_states, probabilities) = len(states), zip(*rows)
        columns = np.array([state_indices.get(state, state_count) for state in chain(*next_states)])  # None is last.
        offsets = counts_to_offsets(np.array([len(row) for row in probabilities]))
        transition_matrix = build_csr_matrix(np.array([*chain(*probabilities)]), columns, offsets, state_count + 1)
        transition_matrix.sum_duplicates()
        problem = SparseMDP.from_matrix(
            np.arange(state_count), np.array(rewards), np.ones(state_count), transition_matrix
        )
        if self.mdp.discount < 1:
            return maximize_discounted_return(problem, self.mdp.discount)[0][: len(starts)]
        return solve_shortest_path(problem, Tolerance()).value[: len(starts)]

    def _get_transitions(self, state: EncodedState, action: int) -> _Transitions:
        """Return the expected reward, the next states and their probabilities. An unavailable action is a self-loop."""
        if (state, action) not in self._transition_cache:
            space = self.mdp.space
            decoded = space.decode_state(state)
            outcomes = self.mdp.outcomes(decoded, space.actions[action])
            self._transition_cache[state, action] = (
                sum(outcome.probability * outcome.reward for outcome in outcomes) if outcomes else self._penalty,
                [
                    None if outcome.done else tuple(space.encode_state({**decoded, **outcome.changes}))
                    for outcome in outcomes
                ]
                or [state],
                [outcome.probability for outcome in outcomes] or [1.0],
            )
        return self._transition_cache[state, action]


def steps_to_solve(
    env: EnvOrModel,
    learner: str | Mapping[str, Mapping[str, Any]] = "hexq",
    *,
    seed: int = 0,
    limit: int = 1_000_000,
    tolerance: float = 0.2,
    episode_limit: int | None = None,
    discount: float | None = None,
    **settings: Any,
) -> float:
    """Count the steps until a learner's greedy policy is first within `tolerance` of the optimum.

    The policy's mean return over the start states is computed exactly, each time that the step count has grown by
    4% and by at least 25.

    Parameters
    ----------
    env : gymnasium.Env or MDP
        A model, or an environment that `from_gymnasium` can read. The agent observes only its steps.
    learner : str or mapping
        A key of `LEARNERS`, or a mapping from one key to its settings. A discount in those affects only the learner.
    seed : int
        The seed of the environment and the agent.
    limit : int
        The maximum number of steps.
    tolerance : float
        The largest accepted difference between the optimal mean return and the policy's.
    episode_limit : int, optional
        The number of steps after which an episode is truncated. By default, as in `learn`.
    discount : float, optional
        The discount factor of the learner and of the returns. By default, the model's.
    **settings
        Any of `Settings` that the learner reads.

    Returns
    -------
    float
        The step count, or infinity if `limit` is reached first.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> steps_to_solve(hanoi(3)) < steps_to_solve(hanoi(3), "q-learning") < 10_000
    True
    """
    runner, assigned = EpisodeRunner(env, seed, discount=discount), assign_settings(learner, settings, discount)
    if len(assigned) > 1:
        raise ModelError(f"learner must name one learner, not {', '.join(assigned)}")
    [(name, learner_settings)] = assigned.values()
    evaluator = PolicyEvaluator((env if isinstance(env, MDP) else from_gymnasium(env)).with_discount(runner.discount))
    agent, limit, solved_step = make_agent(name, runner, learner_settings), check_integer("limit", limit), inf

    def evaluate_policy() -> float | None:
        nonlocal solved_step
        if evaluator.compute_mean_return(agent.build_greedy_policy()) < evaluator.optimal_return - tolerance:
            return max(runner.step_count * _EVALUATION_GROWTH_FACTOR, runner.step_count + _MIN_EVALUATION_INTERVAL)
        solved_step = runner.step_count
        return None

    max_episode_steps = runner.horizon if episode_limit is None else check_integer("episode_limit", episode_limit)
    runner.run_episodes(agent.run_episode, max_steps=limit, episode_limit=max_episode_steps, callback=evaluate_policy)
    return solved_step
