"""Name the variables and actions of a Gymnasium environment, from its spaces and wrappers."""

import hashlib
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
lazy import gymnasium
lazy from gymnasium import Env, spaces

from hexq_graph.envs.toy_text import describe_toy_text_env
from hexq_graph.model.hints import Hints
from hexq_graph.model.space import Space
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.validation import check_limit
lazy from hexq_graph.envs.mdp_env import ModelEnv
lazy from hexq_graph.envs.wrappers import WrapperStack

type Variables = Mapping[str, Iterable[Hashable] | int] | Sequence[str]

USE_LEARN = "use hq.learn (or hexq learn), which needs only reset and step"
_MAX_SAMPLED_STATES = 2000
_MAX_INVERTED_STATES = 100_000


class _Component(NamedTuple):
    """One integer in an observation: the keys that index it, its minimum and its number of values."""

    path: tuple[Any, ...]
    start: int
    size: int


@dataclass(frozen=True, eq=False)
class EnvDescription:
    """The mapping between an environment's observations and actions and those of an MDP. See `describe_env`.

    Attributes
    ----------
    name : str
        The environment's id, or its class name.
    space : Space
        The variables and actions.
    hints : Hints
        Layout hints for diagrams.
    time_limit : int or None
        The step count at which a ``TimeLimit`` wrapper truncates an episode.

    Examples
    --------
    >>> import gymnasium
    >>> lake = describe_env(gymnasium.make("FrozenLake-v1"))
    >>> lake.state(6), lake.action("down"), lake.time_limit
    ({'row': 1, 'col': 2}, 1, 100)
    """

    name: str
    space: Space
    hints: Hints = field(repr=False)
    _components: tuple[_Component, ...] = field(repr=False)
    _first_action: int = field(repr=False)
    time_limit: int | None = None
    _inverse: Mapping[bytes, Any] | None = field(default=None, repr=False)

    def encode_observation(self, observation: Any) -> tuple[int, ...]:
        """Return the index of each variable's value, without validating `observation`."""
        if self._inverse is not None:
            observation = self._inverse[_hash_observation(observation)]
        if self._is_observation_encoded and type(observation) is np.ndarray:
            return tuple(observation.tolist())
        codes = [int(reduce(getitem, path, observation)) - start for path, start, _ in self._components]
        for size in reversed(self.space.shape[len(codes) :]):  # one integer encodes several variables
            codes[:1] = divmod(codes[0], size)
        return tuple(codes)

    def state(self, observation: Any) -> dict[str, Any]:
        """Return the state that `observation` encodes, or raise `ModelError` if it is not a valid observation."""
        try:
            codes = self.encode_observation(observation)
            if all(0 <= code < size for code, size in zip(codes, self.space.shape, strict=True)):
                return self.space.decode_state(codes)
        except LookupError, TypeError, ValueError:
            pass
        raise ModelError(f"{observation!r} is not in the observation space of {self.name}")

    def action(self, action: Hashable) -> int:
        """Return the argument of ``env.step`` for the action with this name."""
        return self.space.encode_action(action) + self._first_action

    def list_notes(self, truncation_length: int | None = None) -> list[str]:
        """Return the sentences for `MDP.notes`. `truncation_length` is the shortest truncated episode observed."""
        if self.time_limit is not None and self.time_limit <= (truncation_length or math.inf):
            limit = f"has a time limit of {format_count(self.time_limit, 'step')}"
        elif truncation_length is not None:
            limit = f"truncated an episode after {format_count(truncation_length, 'step')}"
        else:
            return []
        return [f"{self.name} {limit}. The values are for the task without a time limit."]

    @cached_property
    def _is_observation_encoded(self) -> bool:
        return self._components == tuple(_Component((index,), 0, size) for index, size in enumerate(self.space.shape))


def describe_env(
    env: Env[Any, Any], variables: Variables | None = None, actions: Iterable[Hashable] | None = None
) -> EnvDescription:
    """Name an environment's variables and actions. This neither changes its state nor reads its table.

    Taxi, FrozenLake, CliffWalking and the results of `to_gymnasium` have built-in names and hints, which are
    preserved through stateless wrappers. A Dict's variables are named by its keys. Those of a MultiDiscrete,
    MultiBinary or Tuple are ``x0``, ``x1`` and so on, and a Discrete is the one variable ``state``.

    Parameters
    ----------
    env
        An environment with discrete observations and a Discrete action space.
    variables
        The variables' names, or a mapping from each name to its values or their count. A Discrete observation is
        split over them in C order: the last one changes fastest.
    actions
        A name for each action.

    Returns
    -------
    EnvDescription

    Examples
    --------
    >>> import gymnasium
    >>> taxi = describe_env(gymnasium.make("Taxi-v4"))
    >>> taxi.state(328), taxi.action("pickup")
    ({'row': 3, 'col': 1, 'passenger': 2, 'destination': 0}, 4)
    """
    if not isinstance(env, gymnasium.Env):
        raise ModelError(f"env must be a Gymnasium environment, such as gymnasium.make('Taxi-v4'), not {env!r}")
    base_env, action_space = env.unwrapped, env.action_space
    name, built_in = _describe_base_env(base_env)
    stack = WrapperStack(env)
    if not isinstance(action_space, gymnasium.spaces.Discrete):
        wrapped = f" behind {stack.format_names('action')}" if stack.select_wrappers("action") else ""
        raise ModelError(f"the action space of {name}{wrapped} must be Discrete, not {action_space}")
    inverse = _invert_observations(stack)
    components = tuple(_iter_components((env if inverse is None else base_env).observation_space, ()))
    values_by_name: Mapping[str, Iterable[Hashable]] = {
        _format_name(component.path): _list_values(component) for component in components
    }
    first_action, hints = int(action_space.start), Hints()
    action_numbers = range(first_action, first_action + int(action_space.n))
    action_names: Iterable[Hashable] = action_numbers
    if built_in:
        action_names = _match_actions(stack, built_in[0], action_numbers) or action_numbers
        if variables is None and (
            names := _match_variables(stack if inverse is None else WrapperStack(base_env), built_in[0])
        ):
            values_by_name = {new: built_in[0].variables[old] for old, new in names.items()}
            hints = _rename_hints(built_in[1], names)
    if variables is not None:
        values_by_name = _resolve_variables(variables, components)
    space = Space(values_by_name, action_names if actions is None else actions)
    if not _is_shape_compatible(space.shape, components):
        sizes = " x ".join(map(str, space.shape))
        expected_sizes = " x ".join(str(component.size) for component in components)
        raise ModelError(f"the variables have {sizes} values, but the observations of {name} have {expected_sizes}")
    if len(space.actions) != action_space.n:
        raise ModelError(f"{name} has {action_space.n} actions, not {len(space.actions)}")
    renamed = dict(zip(action_names, space.actions))
    hints = replace(
        hints, arrows={renamed[action]: direction for action, direction in hints.arrows.items() if action in renamed}
    )
    return EnvDescription(name, space, hints, components, first_action, stack.get_time_limit(), inverse)


def _describe_base_env(env: Env[Any, Any]) -> tuple[str, tuple[Space, Hints] | None]:
    """Return the name of an unwrapped environment, and its built-in space and hints if it has any."""
    if isinstance(env, ModelEnv):
        return env.mdp.name, (env.mdp.space, env.mdp.hints)
    return env.spec.id if env.spec else type(env).__name__, describe_toy_text_env(env)


def _match_actions(stack: WrapperStack, built_in: Space, actions: range) -> list[Hashable] | None:
    """Return the built-in name of each of `actions`, or None if the wrappers do not map them one-to-one."""
    if not stack.select_wrappers("action") and len(actions) != len(built_in.actions):
        return None
    with suppress(ModelError, LookupError, TypeError):
        names = [built_in.actions[int(action)] for action in stack.apply_transform("action", actions)]
        if len(set(names)) == len(names):
            return names
    return None


def _match_variables(stack: WrapperStack, built_in: Space) -> dict[str, str] | None:
    """Map each built-in variable to its name in the wrapped observation, in the order of that observation.

    A component is matched by its values over a sample of states, never by its index. Returns None unless the
    observation holds exactly the built-in variables.
    """
    base_env = stack.env.unwrapped
    components, base_components = (tuple(_iter_components(env.observation_space, ())) for env in (stack.env, base_env))
    if not _is_shape_compatible(built_in.shape, base_components) or any(map(_has_key, base_components)):
        return None
    if not stack.select_wrappers("observation"):
        return {name: name for name in built_in.names} if components == base_components else None
    if built_in.size <= _MAX_SAMPLED_STATES:
        codes = np.array(list(np.ndindex(built_in.shape)))
    else:
        codes = np.random.default_rng(0).integers(built_in.shape, size=(_MAX_SAMPLED_STATES, len(built_in.shape)))
    if len(base_components) < len(built_in.shape) or not base_components[0].path:
        inputs = np.ravel_multi_index(tuple(codes.T), built_in.shape).tolist()
    else:
        inputs = list(codes)
    try:
        outputs = stack.apply_transform("observation", inputs)
        observed = np.array(
            [[int(reduce(getitem, component.path, each)) for component in components] for each in outputs]
        )
    except ModelError, LookupError, TypeError, ValueError:
        return None
    is_flat = [(component.start, component.size) for component in components] == [(0, built_in.size)]
    if is_flat and len(built_in.shape) > 1:
        is_identity = np.array_equal(observed[:, 0], np.ravel_multi_index(tuple(codes.T), built_in.shape))
        return {name: name for name in built_in.names} if is_identity else None
    names: dict[str, str] = {}
    for component, observed_column in zip(components, observed.T):
        for name, size, column in zip(built_in.names, built_in.shape, codes.T):
            if (
                name not in names
                and (component.start, component.size) == (0, size)
                and np.array_equal(observed_column, column)
            ):
                names[name] = _format_name(component.path) if _has_key(component) else name
                break
    return names if len(set(names.values())) == len(components) == len(built_in.names) else None


def _rename_hints(hints: Hints, names: Mapping[str, str]) -> Hints:
    if all(old == new for old, new in names.items()):
        return hints
    return replace(
        hints,
        cells={names[name]: cells for name, cells in hints.cells.items()},
        tokens={names[name]: cells for name, cells in hints.tokens.items()},
        labels={names[name]: labels for name, labels in hints.labels.items()},
        stacks=[names[name] for name in hints.stacks],
    )


def _invert_observations(stack: WrapperStack) -> dict[bytes, Any] | None:
    """Map hashed Box observations, such as one-hot vectors, to the discrete observations that they encode.

    Returns None unless observation wrappers alone turn a Discrete or MultiDiscrete observation space into a Box.
    """
    inner = stack.env.unwrapped.observation_space
    if not (isinstance(stack.env.observation_space, spaces.Box) and stack.select_wrappers("observation")):
        return None
    if not isinstance(inner, spaces.Discrete | spaces.MultiDiscrete):
        return None
    if any(wrapper.observation_space != inner for wrapper in stack.select_unsupported()):
        return None
    components, wrapper_names = list(_iter_components(inner, ())), stack.format_names("observation")
    advice = f"remove {wrapper_names}, or return a discrete observation"
    check_limit(
        math.prod(component.size for component in components), _MAX_INVERTED_STATES, "states encoded as a Box", advice
    )
    inputs: list[Any] = list(product(*map(_list_values, components)))
    inputs = [np.reshape(each, inner.shape) if inner.shape else each[0] for each in inputs]
    try:
        inverse = dict(zip(map(_hash_observation, stack.apply_transform("observation", inputs)), inputs))
    except ModelError as error:
        cause = "the Box observations are not a function of the unwrapped observation"
        raise ModelError(f"HEXQ needs discrete variables, and {cause}; {advice}") from error
    if len(inverse) < len(inputs):
        raise ModelError(f"HEXQ needs discrete variables, and the Box observations merge several states; {advice}")
    return inverse


def _hash_observation(observation: Any) -> bytes:
    return hashlib.blake2b(np.asarray(observation, dtype=float).tobytes(), digest_size=16).digest()


def _has_key(component: _Component) -> bool:
    return any(isinstance(key, str) for key in component.path)


def _iter_components(space: Any, path: tuple[Any, ...]) -> Iterator[_Component]:
    if isinstance(space, spaces.Discrete):
        yield _Component(path, int(space.start), int(space.n))
    elif isinstance(space, spaces.MultiDiscrete):
        yield from (
            _Component(path + index, int(space.start[index]), int(size)) for index, size in np.ndenumerate(space.nvec)
        )
    elif isinstance(space, spaces.MultiBinary):
        yield from (_Component(path + index, 0, 2) for index in np.ndindex(space.shape))
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _iter_components(inner, (*path, key))
    else:
        supported = "Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of those"
        raise ModelError(f"HEXQ needs discrete variables: the observation space must be {supported}, not {space}")


def _format_name(path: tuple[Any, ...]) -> str:
    if not path:
        return "state"
    return ("" if isinstance(path[0], str) else "x") + "_".join(map(str, path))


def _list_values(component: _Component) -> range:
    return range(component.start, component.start + component.size)


def _is_shape_compatible(shape: tuple[int, ...], components: tuple[_Component, ...]) -> bool:
    sizes = tuple(component.size for component in components)
    return sizes in (shape, (math.prod(shape),))


def _resolve_variables(variables: Variables, components: tuple[_Component, ...]) -> Mapping[str, Iterable[Hashable]]:
    if isinstance(variables, Mapping):
        values_by_name = {
            name: range(each) if isinstance(each, int | np.integer) else each for name, each in variables.items()
        }
        return {name: values_by_name[name] for name in _align_names(list(values_by_name), components)}
    if isinstance(variables, str) or not isinstance(variables, Sequence) or len(set(variables)) != len(components):
        raise ModelError(
            f"variables must map each name to its values, as in {{'row': 4, 'col': 12}}, not {variables!r}"
        )
    return dict(zip(_align_names(list(variables), components), map(_list_values, components)))


def _align_names(names: list[str], components: tuple[_Component, ...]) -> list[str]:
    """Return `names` in the order of `components`. Gymnasium sorts a Dict's keys, so those are matched by name."""
    keys = [_format_name(component.path) for component in components]
    if len(names) != len(components) or not (set(names) == set(keys) or any(map(_has_key, components))):
        return names
    unmatched = [component for component, key in zip(components, keys) if key not in names]
    if len({tuple(key for key in component.path if isinstance(key, str)) for component in unmatched}) > 1:
        raise ModelError(f"variables must use the keys of the Dict observation space, {keys}, not {names}")
    remaining = (name for name in names if name not in keys)
    return [key if key in names else next(remaining) for key in keys]
