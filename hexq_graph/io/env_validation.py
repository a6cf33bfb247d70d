"""Test whether an environment's steps agree with its transition table.

One outcome that is not in the table rejects it. Wrong probabilities are detected by a sequential likelihood ratio
test of the smoothed empirical frequencies against the table. If the table is correct, the ratio is a martingale
with mean 1, so by Ville's inequality it ever exceeds k with probability at most 1 / k.
"""

import math
import random
from collections import Counter
from typing import Any, NamedTuple

lazy from gymnasium import Env

from hexq_graph.envs.description import USE_LEARN, EnvDescription
from hexq_graph.model.transition_table import NO_ACTION, TransitionTable
from hexq_graph.utils.arrays import GroupIndex
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_error_location, format_state
lazy from hexq_graph.envs.wrappers import copy_environment

STEP_COUNT, MAX_EPISODE_STEPS = 6000, 300
LOG_REJECTION_THRESHOLD = math.log(1e12)
PRIOR_COUNT = 8
"""The weight of the table's probabilities in the smoothed frequencies, in observations per state and action."""

type _Codes = tuple[int, ...]


class _Outcome(NamedTuple):
    next_state: _Codes
    reward: float
    done: bool


class _PairStatistics:
    """The table's outcome probabilities and the observed outcome counts of one state and action."""

    def __init__(self, action: int) -> None:
        self.action = action
        self.probabilities: dict[_Outcome, float] = {}
        self.counts: Counter[_Outcome] = Counter()
        self.sample_count = 0
        self.log_likelihood_ratio = 0.0

    def find_outcome(self, next_state: _Codes, reward: float, done: bool) -> _Outcome | None:
        """Return the table's outcome that matches an observed step, or None."""
        candidates = (each for each in self.probabilities if each.next_state == next_state and each.done == done)
        return next(
            (each for each in candidates if math.isclose(each.reward, reward, rel_tol=1e-6, abs_tol=1e-9)), None
        )

    def update_log_likelihood_ratio(self, outcome: _Outcome) -> float:
        """Record `outcome`, and return the increment of `log_likelihood_ratio`."""
        probability = self.probabilities[outcome]
        estimate = (self.counts[outcome] + PRIOR_COUNT * probability) / (self.sample_count + PRIOR_COUNT)
        increment = math.log(estimate / probability)
        self.counts[outcome] += 1
        self.sample_count += 1
        self.log_likelihood_ratio += increment
        return increment


def make_mismatch_error(description: EnvDescription, cause: str) -> ModelError:
    """Return the error for an environment whose steps contradict its table."""
    return ModelError(f"the steps of {description.name} disagree with its table: {cause}; {USE_LEARN}")


def validate_transition_table(env: Env[Any, Any], description: EnvDescription, table: TransitionTable) -> int | None:
    """Step a copy of `env`, always with a least sampled action, and raise `ModelError` if it contradicts `table`.

    Returns the length of the shortest truncated episode, or None if no episode was truncated.
    """
    env, space, rng = copy_environment(env), description.space, random.Random(0)
    state_count, (row_states, _) = table.state_indices
    rows_by_state = GroupIndex(row_states, state_count)
    first_rows = rows_by_state.order[rows_by_state.offsets[:-1][rows_by_state.counts > 0]]
    state_indices = dict(zip(map(tuple, table.state[first_rows].tolist()), row_states[first_rows].tolist()))
    statistics: dict[_Codes, list[_PairStatistics]] = {}
    state: _Codes = ()
    remaining_steps, log_likelihood_ratio, truncation_lengths = 0, 0.0, []
    for step in range(STEP_COUNT):
        if not remaining_steps:
            state = description.encode_observation(env.reset(seed=None if step else 0)[0])
            remaining_steps, index = MAX_EPISODE_STEPS, state_indices.get(state)
            if index is None or not (table.start is None or table.start[rows_by_state[index][0]]):
                raise make_mismatch_error(
                    description, f"an episode started in ({format_state(space.decode_state(state))})"
                )
        if state not in statistics:
            statistics[state] = _create_statistics(table, rows_by_state[state_indices[state]].tolist())
        if not statistics[state]:  # a dead end
            remaining_steps = 0
            continue
        pair = min(statistics[state], key=lambda pair: pair.sample_count + rng.random())
        action = space.actions[pair.action]
        observation, reward, done, truncated, _ = env.step(description.action(action))
        outcome = pair.find_outcome(description.encode_observation(observation), float(reward), bool(done))
        if outcome is None:
            raise make_mismatch_error(
                description,
                f"{format_error_location(space.decode_state(state), action)} led to "
                f"({format_state(description.state(observation))}) with reward {float(reward):g} "
                f"and terminated={bool(done)}, which has probability 0 in P",
            )
        log_likelihood_ratio += pair.update_log_likelihood_ratio(outcome)
        if max(log_likelihood_ratio, pair.log_likelihood_ratio) > LOG_REJECTION_THRESHOLD:
            location = format_error_location(space.decode_state(state), action)
            raise make_mismatch_error(description, f"outcome frequencies differ from P, for example in {location}")
        if truncated:
            truncation_lengths.append(MAX_EPISODE_STEPS - remaining_steps + 1)
        state, remaining_steps = outcome.next_state, 0 if done or truncated else remaining_steps - 1
    return min(truncation_lengths, default=None)


def _create_statistics(table: TransitionTable, rows: list[int]) -> list[_PairStatistics]:
    """Return empty statistics for each action in `rows`, which belong to one state."""
    pairs: dict[int, _PairStatistics] = {}
    for row in rows:
        action, probability = int(table.action[row]), float(table.probability[row])
        if action != NO_ACTION and probability:
            probabilities = pairs.setdefault(action, _PairStatistics(action)).probabilities
            outcome = _Outcome(tuple(table.next_state[row].tolist()), float(table.reward[row]), bool(table.done[row]))
            probabilities[outcome] = probabilities.get(outcome, 0) + probability
    return list(pairs.values())
