"""Build an MDP from the transition table `P` of a Gymnasium environment."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import gymnasium
lazy from gymnasium import Env

from hexq_graph.envs.description import USE_LEARN, EnvDescription, Variables, describe_env
from hexq_graph.envs.minigrid_state import is_minigrid_env
from hexq_graph.io.env_validation import make_mismatch_error, validate_transition_table
from hexq_graph.io.minigrid import ID_PREFIXES, from_minigrid
from hexq_graph.model.mdp import MDP
from hexq_graph.model.transition_table import MAX_TRANSITIONS, NO_ACTION, TransitionTable
from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, find_first_index_per_group, indices_to_mask
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_state
from hexq_graph.utils.validation import check_limit
lazy from hexq_graph.envs.mdp_env import ModelEnv
lazy from hexq_graph.envs.wrappers import WrapperStack


def from_gymnasium(
    env: Env[Any, Any] | str,
    variables: Variables | None = None,
    actions: Iterable[Hashable] | None = None,
    *,
    discount: float | None = None,
) -> MDP:
    """Build an MDP from an environment's table, ``P[observation][action] = [(probability, next, reward, done)]``.

    Episodes start where ``initial_state_distrib`` is positive, or anywhere if there is none. Stateless reward,
    observation and action wrappers are applied to the table. A MiniGrid environment is passed to `from_minigrid`.

    Parameters
    ----------
    env
        An environment, or its id.
    variables
        As in `describe_env`. Taxi, FrozenLake and CliffWalking need none.
    actions
        A name for each action.
    discount
        As for `MDP`. By default 1, or that of the model if `env` is from `to_gymnasium`.

    Returns
    -------
    MDP

    Raises
    ------
    ModelError
        If another wrapper can change the transitions, or if 6,000 steps of a copy of `env` contradict the table.

    Examples
    --------
    >>> from_gymnasium("Taxi-v4")
    <Taxi-v4: 500 states of (row, col, passenger, destination), 6 actions>
    """
    if isinstance(env, ModelEnv) and variables is None and actions is None:
        return env.mdp.with_discount(discount)
    if is_minigrid_env(env) or (isinstance(env, str) and env.startswith(ID_PREFIXES)):
        if variables is not None or actions is not None:
            raise ModelError("a MiniGrid environment defines its variables and actions; omit both arguments")
        return from_minigrid(env).with_discount(discount)
    if isinstance(env, str):
        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise ModelError(str(error)) from error
    stack = WrapperStack(env)
    stack.check_supported()
    description, base_env = describe_env(env, variables, actions), env.unwrapped
    if getattr(base_env, "fickle_passenger", False) and getattr(base_env, "fickle_probability", 1):
        raise make_mismatch_error(description, "P omits the fickle passenger")  # sampling may miss a rare event
    unwrapped = _tabulate_mdp(base_env.mdp) if isinstance(base_env, ModelEnv) else _read_table(base_env, description)
    table = _apply_wrappers(unwrapped, stack, description)
    mdp = (table if isinstance(base_env, ModelEnv) else table.terminate_at_absorbing_states()).to_mdp(
        description.name, description.hints, discount=base_env.mdp.discount if isinstance(base_env, ModelEnv) else 1
    )
    notes = description.list_notes(validate_transition_table(env, description, table))
    mdp.notes += dict.fromkeys([*(base_env.mdp.notes if isinstance(base_env, ModelEnv) else ()), *notes])
    return mdp.with_discount(discount)


@dataclass(frozen=True)
class _UnwrappedTable:
    """The transitions of an unwrapped environment, one row per outcome.

    Attributes
    ----------
    observations
        The distinct observations, which `state` and `next_state` index.
    is_start
        Per observation, whether an episode may start there. None if the environment has no start distribution.
    action
        The argument of `step`, in the rows where `has_action` is true.
    """

    observations: list[Any]
    is_start: BoolArray | None
    state: IntArray
    has_action: BoolArray
    action: IntArray
    next_state: IntArray
    probability: FloatArray
    reward: FloatArray
    done: BoolArray


def _tabulate_mdp(mdp: MDP) -> _UnwrappedTable:
    table = TransitionTable.from_mdp(mdp)
    state_count, (state, next_state) = table.state_indices
    codes = np.empty((state_count, len(mdp.space.names)), dtype=np.int64)
    codes[state], codes[next_state] = table.state, table.next_state
    is_start = None if table.start is None else indices_to_mask(state[table.start], state_count)
    return _UnwrappedTable(
        list(codes), is_start, state, table.action != NO_ACTION, table.action, next_state,
        table.probability, table.reward, table.done,
    )  # fmt: skip


def _read_table(env: Any, description: EnvDescription) -> _UnwrappedTable:
    if not hasattr(env, "P"):
        raise ModelError(f"{description.name} has no table of transitions, P; {USE_LEARN}")
    check_limit(len(env.P) * len(description.space.actions), MAX_TRANSITIONS, "states times actions", USE_LEARN)
    unwrapped = describe_env(env)
    valid_actions = {action: action for action in map(unwrapped.action, unwrapped.space.actions)}
    indices: dict[Hashable, int] = {}  # each observation is transformed and decoded only once
    rows: list[tuple[Any, ...]] = []
    location = "P"
    try:
        for observation, by_action in _iter_items(env.P):
            state, row_count = indices.setdefault(observation, len(indices)), len(rows)
            for action, outcomes in _iter_items(by_action):
                location = f"P[{observation!r}][{action!r}]"
                for probability, next_observation, reward, done in outcomes:
                    next_state = indices.setdefault(next_observation, len(indices))
                    rows.append((state, True, valid_actions[action], next_state, probability, reward, bool(done)))
            if len(rows) == row_count:
                rows.append((state, False, NO_ACTION, state, 1, 0, False))
        columns = np.array(rows, dtype=float).reshape(-1, 7).T
    except (KeyError, TypeError, ValueError) as error:
        expected_format = "P[observation][action] = [(probability, next observation, reward, done), ...]"
        raise ModelError(f"{description.name}: {location} is not of the form {expected_format}: {error!r}") from error
    if not rows:
        raise ModelError(f"the table P of {description.name} is empty; {USE_LEARN}")
    observations, integers = list(indices), columns[:4].astype(np.intp)
    return _UnwrappedTable(
        observations, _find_start_states(env, _encode_observations(observations, unwrapped), unwrapped),
        integers[0], integers[1] > 0, integers[2], integers[3], columns[4], columns[5], columns[6] > 0,
    )  # fmt: skip


def _apply_wrappers(table: _UnwrappedTable, stack: WrapperStack, description: EnvDescription) -> TransitionTable:
    """Return the transitions as they appear from outside all wrappers."""
    observations = stack.apply_transform("observation", table.observations)
    try:
        codes = _encode_observations(observations, description)
    except ModelError as error:
        raise ModelError(f"{error}; check the observation_space of {stack.format_names('observation')}") from error

    rewards, reward_index = np.unique(table.reward, return_inverse=True)
    try:
        rewards = np.array([float(reward) for reward in stack.apply_transform("reward", rewards.tolist())])
    except TypeError as error:
        raise ModelError(f"{stack.format_names('reward')} must return a number: {error}") from error

    outer_actions = [description.action(action) for action in description.space.actions]
    rows_by_action = {NO_ACTION: np.flatnonzero(~table.has_action)}
    for code, action in enumerate(stack.apply_transform("action", outer_actions)):
        if stack.select_wrappers("action") and not stack.env.unwrapped.action_space.contains(action):
            raise ModelError(
                f"{stack.format_names('action')} maps the action {outer_actions[code]} to {action!r}, "
                f"which is not in the action space of {description.name}"
            )
        rows_by_action[code] = np.flatnonzero(table.has_action & (table.action == action))
    # A state whose actions are all masked by the wrappers still exists, so it keeps one row with NO_ACTION.
    state_count = len(codes)
    has_rows = indices_to_mask(table.state[np.concatenate(list(rows_by_action.values()))], state_count)
    masked_rows = find_first_index_per_group(table.state, state_count, np.ones_like(table.done))[
        indices_to_mask(table.state, state_count) & ~has_rows
    ]
    rows_by_action[NO_ACTION] = np.append(rows_by_action[NO_ACTION], masked_rows)
    rows = np.concatenate(list(rows_by_action.values()))
    actions = np.repeat(list(rows_by_action), [len(each) for each in rows_by_action.values()])

    state = table.state[rows]
    transitions = TransitionTable(
        description.space, codes[state], actions, codes[table.next_state[rows]], table.probability[rows],
        rewards[reward_index[rows]], table.done[rows], None if table.is_start is None else table.is_start[state],
    )  # fmt: skip
    return _merge_aliased_states(transitions, state, stack) if stack.select_wrappers("observation") else transitions


def _merge_aliased_states(table: TransitionTable, unwrapped_state: IntArray, stack: WrapperStack) -> TransitionTable:
    """Keep one of the states that share an observation, or raise `ModelError` if their outcomes differ."""
    state_count, (state, next_state) = table.state_indices
    representative = unwrapped_state[find_first_index_per_group(state, state_count, np.ones_like(table.done))[state]]
    is_kept = unwrapped_state == representative
    aliased_rows = np.flatnonzero(indices_to_mask(state[~is_kept], state_count)[state] & (table.probability > 0))
    outcomes: defaultdict[int, defaultdict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    for row in aliased_rows:
        outcome = (table.action[row], next_state[row], table.reward[row], table.done[row])
        outcomes[unwrapped_state[row]][outcome] += table.probability[row]
    for row in aliased_rows:
        actual, expected = outcomes[unwrapped_state[row]], outcomes[representative[row]]
        if actual.keys() != expected.keys() or not all(math.isclose(actual[key], expected[key]) for key in actual):
            observation = format_state(table.space.decode_state(table.state[row]))
            raise ModelError(
                f"{stack.format_names('observation')} maps states with different transitions to the observation "
                f"({observation}), so the wrapped environment is not an MDP"
            )
    start = None if table.start is None else indices_to_mask(state[table.start], state_count)[state][is_kept]
    columns = ("state", "action", "next_state", "probability", "reward", "done")
    return replace(table, start=start, **{name: getattr(table, name)[is_kept] for name in columns})


def _encode_observations(observations: list[Any], description: EnvDescription) -> IntArray:
    return np.array([description.space.encode_state(description.state(each)) for each in observations], dtype=np.int32)


def _iter_items(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _find_start_states(env: Any, codes: IntArray, description: EnvDescription) -> BoolArray | None:
    """Return, per row of `codes`, whether it is a start state, or None if `env` has no start distribution."""
    probabilities = np.ravel(getattr(env, "initial_state_distrib", getattr(env, "isd", ())))
    if len(probabilities) != description.space.size:
        return None
    starts: BoolArray = probabilities[np.ravel_multi_index(tuple(codes.T), description.space.shape)] > 0
    return starts
