"""Build the MDP of one MiniGrid layout, by stepping the environment in every reachable state."""

import copy
import math
import random
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
lazy import gymnasium

from hexq_graph.envs.fingerprint import compute_fingerprint
from hexq_graph.envs.minigrid_state import DIRECTIONS, DOOR_STATES, MiniGridLayout, Values, is_minigrid_env
from hexq_graph.io.case_merging import merge_cases
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.transition_table import NO_ACTION, TransitionTable
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.extras import import_extra
from hexq_graph.utils.formatting import format_count, format_error_location
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice, check_integer, check_limit
lazy from hexq_graph.envs.wrappers import WrapperStack

MAX_STATES = 150_000
MAX_VALUE_COMBINATIONS = 2_000_000
"""The product of the variables' sizes. It grows faster than the state count, so it stops a search early."""

ID_PREFIXES = ("MiniGrid-", "BabyAI-", "minigrid:")
_VALIDATION_STEPS = 2000
_CHECK_INTERVAL = 500
_STATE_ATTRIBUTES = {"agent_pos", "agent_dir", "carrying", "grid", "step_count", "gen_obs"}
_SIZE_ADVICE = "choose a layout with fewer objects, or pass exclude_actions='drop'"


class _Step(NamedTuple):
    next_values: Values
    is_terminal: bool
    is_success: bool


type _StepsByState = dict[Values, list[_Step]]


def from_minigrid(
    env: Any,
    *,
    seed: int | None = None,
    exclude_actions: Iterable[str] | None = None,
    discount: float = 1.0,
    **make_options: Any,
) -> MDP:
    """Build the MDP of one layout of a MiniGrid environment. Requires the extra ``minigrid``.

    Each step has reward -1 and success ends the episode, so an optimal policy succeeds in the fewest steps. An action
    that fails the task, such as a step into lava, is not available. `MiniGridLayout` describes the variables.

    Parameters
    ----------
    env
        An environment, which is not modified, or its id.
    seed
        The seed of the layout. By default, the current state of `env` is the start state, or that of seed 0 if it
        has not been reset.
    exclude_actions
        Names of actions to omit. Without "drop", objects stay in their cells, and far fewer pairs are exits.
        By default none, or "drop" if the layout has one portable object and too many cells to drop it in.
    discount
        As for `MDP`.
    **make_options
        Arguments of ``gymnasium.make``, if `env` is an id.

    Returns
    -------
    MDP

    Raises
    ------
    ModelError
        If a step is random, or depends on anything but the agent and the objects.
    LimitError
        If there are more than 150,000 states or 2,000,000 combinations of values.

    Examples
    --------
    >>> from_minigrid("MiniGrid-DoorKey-5x5-v0", seed=0, exclude_actions="drop")
    <MiniGrid-DoorKey-5x5-v0: 60 states of (direction, position, key, door), 6 actions>
    """
    initial_env = _copy_initial_env(env, seed, make_options)
    name = initial_env.spec.id if initial_env.spec else type(initial_env).__name__
    actions = {action.name: int(action) for action in initial_env.actions if initial_env.action_space.contains(action)}
    simulator = _Simulator(initial_env)
    omits_drop = exclude_actions is None and "drop" in actions and _is_drop_too_costly(simulator.layout)
    if exclude_actions is None:
        exclude_actions = ["drop"] if omits_drop else []
    excluded = exclude_actions.split(",") if isinstance(exclude_actions, str) else list(exclude_actions)
    for action in excluded:
        check_choice("action", action, actions)
    actions = {action: index for action, index in actions.items() if action not in excluded}

    try:
        steps = _enumerate_states(simulator, actions)
        _validate_steps(initial_env, steps, actions)
    except ModelError as error:
        raise type(error)(f"{name}: {error}") from None
    table = _build_table(simulator.layout.names, list(actions), steps)
    mdp = merge_cases(table.to_mdp(name, simulator.layout.build_hints(table.space), discount=discount))
    mdp.notes.append(
        f"The model is one layout of {name}, with reward -1 per step and without its time limit of "
        f"{format_count(initial_env.max_steps, 'step')}."
    )
    if omits_drop:
        mdp.notes.append(
            "The action drop is omitted, since it would give too many states. With one object, that changes the "
            "values only if the task is to put it somewhere."
        )
    if not mdp.cases.available.all():
        mdp.notes.append("An action that fails the task is not available.")
    if "drop" in actions and any(len(cells) > 1 for cells in mdp.hints.tokens.values()):
        mdp.notes.append("An object can be dropped in any cell, so most pairs are exits. Try exclude_actions='drop'.")
    return mdp


def _is_drop_too_costly(layout: MiniGridLayout) -> bool:
    """Return whether the only portable object, in any cell, could take the state count past its limit."""
    cell_count, door_count, portable_count = layout.count_objects()
    return portable_count == 1 and (len(DIRECTIONS) * cell_count**2 << door_count) > MAX_STATES


def _copy_initial_env(env: Any, seed: int | None, make_options: dict[str, Any]) -> Any:
    """Return a copy of the unwrapped environment in its start state."""
    if isinstance(env, str):
        import_extra("minigrid", "minigrid")
        try:
            env = gymnasium.make(env, **make_options)
        except (gymnasium.error.Error, TypeError) as error:
            raise ModelError(str(error)) from error
    elif make_options:
        raise ModelError(f"the option {next(iter(make_options))!r} requires env to be an id, not an environment")
    if not is_minigrid_env(env):
        raise ModelError(f"env must be a MiniGrid environment or its id, not {env!r}")
    stack = WrapperStack(env)
    for wrapper in (*stack.select_wrappers("action"), *stack.select_unsupported()):
        raise ModelError(f"the wrapper {type(wrapper).__name__} can change the transitions; pass env.unwrapped")
    env = copy.deepcopy(env.unwrapped, {id(getattr(env.unwrapped, name, None)): None for name in ("window", "clock")})
    env.render_mode = None
    if seed is not None or env.agent_pos is None:
        env.reset(seed=check_integer("seed", seed or 0, minimum=0))
    return env


class _Simulator:
    """A copy of an environment that skips the rendering of observations, which is most of the cost of a step."""

    def __init__(self, initial_env: Any) -> None:
        self.env = copy.deepcopy(initial_env)
        self.env.gen_obs = dict
        self.layout = MiniGridLayout(self.env)

    def take_step(self, action: int) -> _Step:
        _, reward, is_terminal, _, _ = self.env.step(action)
        return _Step(self.layout.get_values(), bool(is_terminal), bool(is_terminal and reward > 0))

    @contextmanager
    def forbid_hidden_state(self) -> Iterator[None]:
        """Raise `ModelError` if the block changes an attribute that the variables do not cover."""
        random_state, fingerprints = self.env.np_random.bit_generator.state, self._compute_fingerprints()
        yield
        if self.env.np_random.bit_generator.state != random_state:
            raise ModelError("its steps are random, so stepping it once in each state does not give its model")
        for name, fingerprint in self._compute_fingerprints().items():
            if fingerprints.get(name) != fingerprint:
                raise ModelError(
                    f"it is not Markov in the agent and the objects: a step changes its attribute {name!r}"
                )

    def _compute_fingerprints(self) -> dict[str, bytes]:
        opaque_types = (gymnasium.Env, import_extra("minigrid.core.world_object", "minigrid").WorldObj)
        attributes = vars(self.env).items()
        return {
            name: compute_fingerprint(value, *opaque_types)
            for name, value in attributes
            if name not in _STATE_ATTRIBUTES and not isinstance(value, gymnasium.Space)
        }


def _enumerate_states(simulator: _Simulator, actions: dict[str, int]) -> _StepsByState:
    """Return the result of each action in each reachable state. The first state is the start state.

    The states after a drop are expanded last. The few others lead to nearly every value of every variable, so a layout
    with too many combinations of values is refused early.
    """
    layout = simulator.layout
    queue = deque([layout.get_values()])
    steps: _StepsByState = {queue[0]: []}
    distinct_steps: dict[_Step, _Step] = {}  # equal steps share one object, to save memory
    value_sets: list[set[Hashable]] = [set() for _ in layout.names]

    def expand_state(values: Values) -> Iterator[Values]:
        """Record the steps from `values`, and yield the new states."""
        layout.set_values(values)
        for name, action in actions.items():
            simulator.env.step_count = 0
            step = simulator.take_step(action)
            steps[values].append(distinct_steps.setdefault(step, step))
            if step.next_values != values:
                layout.set_values(values)
                if not step.is_terminal and step.next_values not in steps:
                    steps[step.next_values] = []
                    (queue.appendleft if name == "drop" else queue.append)(step.next_values)
                    yield step.next_values

    for _ in track_progress(iter(lambda: bool(queue), False), "enumerating states", "batches"):
        with simulator.forbid_hidden_state():
            new_states = [state for _ in range(_CHECK_INTERVAL) if queue for state in expand_state(queue.pop())]
        for value_set, column in zip(value_sets, zip(*new_states)):
            value_set.update(column)
        check_limit(len(steps), MAX_STATES, "states found so far", _SIZE_ADVICE)
        combination_count = math.prod(map(len, value_sets))
        check_limit(combination_count, MAX_VALUE_COMBINATIONS, "combinations of values found so far", _SIZE_ADVICE)
    return steps


def _validate_steps(initial_env: Any, steps: _StepsByState, actions: dict[str, int]) -> None:
    """Compare `steps` with a random walk, in which the step count advances and no state is restored."""
    simulator, rng = _Simulator(initial_env), random.Random(0)
    values = simulator.layout.get_values()
    with simulator.forbid_hidden_state():
        for _ in range(min(_VALIDATION_STEPS, initial_env.max_steps - initial_env.step_count - 1)):
            choices = [(action, step) for action, step in zip(actions, steps[values]) if not step.is_terminal]
            if not choices:
                break
            action, expected = rng.choice(choices)
            if simulator.take_step(actions[action]) != expected:
                location = format_error_location(dict(zip(simulator.layout.names, values)), action)
                raise ModelError(f"it is not Markov in the agent and the objects: {location} had two different results")
            values = expected.next_values


def _build_table(names: tuple[str, ...], actions: list[str], steps: _StepsByState) -> TransitionTable:
    states = list(dict.fromkeys([*steps, *(step.next_values for row in steps.values() for step in row)]))
    space = Space({name: sorted(set(column), key=_rank_value) for name, column in zip(names, zip(*states))}, actions)
    codes = np.array([[space.codes[name][value] for value in column] for name, column in zip(names, zip(*states))]).T
    indices = {values: index for index, values in enumerate(states)}
    columns = [(indices[step.next_values], *step[1:]) for row in steps.values() for step in row]
    target, is_terminal, is_success = np.array(columns).T
    source, action = np.divmod(np.arange(len(target)), len(actions))
    action[is_terminal > is_success] = NO_ACTION
    ones = np.ones(len(target))
    return TransitionTable(space, codes[source], action, codes[target], ones, -ones, is_success > 0, source == 0)


def _rank_value(value: Any) -> tuple[int, Any]:
    """Sort cells in reading order, and directions and door states in their natural order."""
    ordered = (*DIRECTIONS, *DOOR_STATES)
    return (0, value) if isinstance(value, tuple) else (1, ordered.index(value)) if value in ordered else (2, value)
