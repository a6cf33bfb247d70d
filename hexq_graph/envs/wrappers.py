"""Classify Gymnasium wrappers, and apply the stateless ones to observations, actions and rewards.

A wrapper is classified by the `step` and `reset` that it runs, so a subclass is treated as its base class unless it
overrides one of them. Import this module lazily, because it imports Gymnasium.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, Literal, NoReturn

import gymnasium

from hexq_graph.envs.description import USE_LEARN
from hexq_graph.envs.fingerprint import compute_fingerprint
from hexq_graph.model.hidden_state import get_random_state
from hexq_graph.utils.exceptions import ModelError

type Environment = gymnasium.Env[Any, Any]
type Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]
type Transform = Literal["observation", "action", "reward"]

_ROLLOUT_STEPS = 64
_TRANSFORMS: dict[str, Transform] = {
    "ObservationWrapper": "observation",
    "ActionWrapper": "action",
    "RewardWrapper": "reward",
}
_RENDERERS = {"HumanRendering", "RecordVideo", "RenderCollection"}
# These preserve the value of every observation, action, reward and termination within an episode.
_PASSIVE = _RENDERERS | {
    "ArrayConversion",
    "Autoreset",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "TimeLimit",
    "Wrapper",
}


class WrapperStack:
    """The wrappers around an environment.

    Attributes
    ----------
    env
        The wrapped environment.
    wrappers
        Its wrappers, innermost first.

    Examples
    --------
    >>> env = gymnasium.wrappers.ClipReward(gymnasium.make("Taxi-v4"), -1, 1)
    >>> stack = WrapperStack(env)
    >>> [float(reward) for reward in stack.apply_transform("reward", [-10, 20])], stack.get_time_limit()
    ([-1.0, 1.0], 200)
    """

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.wrappers: list[Wrapper] = []
        while isinstance(env, gymnasium.Wrapper):
            self.wrappers.insert(0, env)
            env = env.env

    def get_time_limit(self) -> int | None:
        """Return the smallest `max_episode_steps` of any `TimeLimit`, or None if there is none."""
        limits = (each._max_episode_steps for each in self.wrappers if isinstance(each, gymnasium.wrappers.TimeLimit))
        return min(limits, default=None)

    def select_wrappers(self, transform: Transform) -> list[Wrapper]:
        """Return the wrappers that implement `transform`, in the order in which `step` applies them."""
        selected = [wrapper for wrapper in self.wrappers if transform in _get_transforms(wrapper)]
        return selected[::-1] if transform == "action" else selected

    def format_names(self, transform: Transform) -> str:
        """Return the class names of the wrappers that implement `transform`, for error messages."""
        return ", ".join(type(wrapper).__name__ for wrapper in self.select_wrappers(transform))

    def select_unsupported(self) -> list[Wrapper]:
        """Return the wrappers that have a `step` or `reset` of unknown behaviour."""
        return [wrapper for wrapper in self.wrappers if _list_overridden_methods(wrapper)]

    def check_supported(self) -> None:
        """Raise `ModelError` for the first wrapper that has a `step` or `reset` of unknown behaviour."""
        for wrapper in self.select_unsupported():
            method = _list_overridden_methods(wrapper)[0]
            raise _make_error(wrapper, f"it overrides {method}(), so it can change the transitions")

    def apply_transform(self, transform: Transform, values: Sequence[Any]) -> list[Any]:
        """Pass `values` through each wrapper that implements `transform`.

        Raises
        ------
        ModelError
            If a wrapper's result is not a function of its argument alone.
        """
        results = list(values)
        for wrapper in self.select_wrappers(transform):
            results = self._apply_wrapper(wrapper, transform, results)
        return results

    def _apply_wrapper(self, wrapper: Wrapper, transform: Transform, values: list[Any]) -> list[Any]:
        clone = _copy_wrapper(wrapper, wrapper.env)
        function = getattr(clone, transform)

        def reject_access(attribute: str) -> NoReturn:
            raise _make_error(wrapper, f"its {transform}() uses {attribute!r}, which changes during an episode")

        def compute_state_fingerprint() -> bytes:
            roots = [vars(clone), function.__func__ if hasattr(function, "__func__") else function]
            roots += [vars(base) | {} for base in type(clone).__mro__ if not base.__module__.startswith("gymnasium.")]
            return compute_fingerprint([roots, get_random_state()], gymnasium.Env)

        def call_function(value: Any) -> Any:
            try:
                return copy.deepcopy(function(copy.deepcopy(value)))  # a wrapper may reuse or modify an array
            except ModelError:
                raise
            except Exception as error:
                raise _make_error(wrapper, f"its {transform}({value!r}) raised {error!r}") from error

        with ExitStack() as guards:
            for layer, attributes in self._episode_attributes:
                guards.enter_context(_intercept_attributes(layer, attributes, reject_access))
            results = [call_function(value) for value in values]
            # The first pass may fill a cache. An identical second pass of a stateless function changes nothing.
            initial_state = compute_state_fingerprint()
            repeated = [call_function(value) for value in reversed(values)][::-1]
            is_repeatable = all(compute_fingerprint(a) == compute_fingerprint(b) for a, b in zip(results, repeated))
            if not is_repeatable or compute_state_fingerprint() != initial_state:
                raise _make_error(wrapper, f"its {transform}() keeps state or draws random numbers")
        return results

    @cached_property
    def _episode_attributes(self) -> list[tuple[Environment, set[str]]]:
        """For the unwrapped environment and each passive wrapper, the attributes that a rollout modifies."""
        excluded = [each for each in self.wrappers if not _is_passive(each) or _is_renderer(each)]
        clone = copy_environment(self.env, excluded)
        originals = [self.env.unwrapped, *(each for each in self.wrappers if each not in excluded)]
        clones = [clone.unwrapped, *WrapperStack(clone).wrappers]
        initial = [_fingerprint_attributes(layer) for layer in clones]
        modified: list[set[str]] = [set() for _ in clones]
        action_space, needs_reset = copy.deepcopy(clone.unwrapped.action_space), True
        action_space.seed(0)
        for step in range(_ROLLOUT_STEPS):
            if needs_reset:
                clone.reset(seed=step)
            needs_reset = any(clone.step(action_space.sample())[2:4])
            for layer, before, names in zip(clones, initial, modified):
                names.update(name for name, _ in _fingerprint_attributes(layer).items() - before.items())
        return list(zip(originals, modified))


def copy_environment(env: Environment, excluded: Sequence[Wrapper] = ()) -> Environment:
    """Return a copy that renders nothing and lacks the `excluded` wrappers.

    Stepping it leaves the episode and the random number generator of `env` unchanged.
    """
    attributes = vars(env.unwrapped)
    shared = {id(value): value for name, value in attributes.items() if _is_shared(name, value)}
    try:
        clone = copy.deepcopy(env.unwrapped, shared)
        clone.render_mode = None
    except TypeError:  # it holds an object that cannot be copied, such as an open file
        clone = env.unwrapped
    for wrapper in WrapperStack(env).wrappers:
        if wrapper not in excluded and not _is_renderer(wrapper):
            clone = _copy_wrapper(wrapper, clone)
    return clone


def _copy_wrapper(wrapper: Wrapper, inner: Environment) -> Wrapper:
    """Return a copy of `wrapper` around `inner`."""
    try:
        return copy.deepcopy(wrapper, {id(wrapper.env): inner, id(wrapper.unwrapped): inner.unwrapped})
    except TypeError:  # it holds an object that cannot be copied
        clone = copy.copy(wrapper)
        clone.env = inner
        return clone


def _is_shared(name: str, value: object) -> bool:
    """Whether an attribute is a transition table or a rendering resource, which copies share."""
    return name in ("P", "mdp") or name.endswith(("_img", "_imgs")) or type(value).__module__.startswith("pygame")


def _fingerprint_attributes(layer: Environment) -> dict[str, bytes]:
    attributes = {name: value for name, value in vars(layer).items() if not _is_shared(name, value)}
    return {name: compute_fingerprint(value, gymnasium.Env) for name, value in attributes.items()}


@contextmanager
def _intercept_attributes(layer: Environment, names: set[str], callback: Callable[[str], NoReturn]) -> Iterator[None]:
    """Within the context, call `callback(name)` on any read or write of the attributes `names` of `layer`."""

    def intercept_access(name: str, *_: object) -> NoReturn:
        callback(name)

    original_class = type(layer)
    properties = {name: property(partial(intercept_access, name), partial(intercept_access, name)) for name in names}
    layer.__class__ = type(original_class.__name__, (original_class,), properties)
    try:
        yield
    finally:
        layer.__class__ = original_class


def _get_defining_class(wrapper: Wrapper, method: str) -> str | None:
    """Return the name of the Gymnasium class that defines a wrapper's `method`, or None if other code does."""
    if method in vars(wrapper):
        return None
    owner = next(base for base in type(wrapper).__mro__ if method in vars(base))
    return owner.__name__ if owner.__module__.startswith("gymnasium.") else None


def _list_overridden_methods(wrapper: Wrapper) -> list[str]:
    supported = {*_PASSIVE, *_TRANSFORMS}
    return [method for method in ("step", "reset") if _get_defining_class(wrapper, method) not in supported]


def _get_transforms(wrapper: Wrapper) -> set[Transform]:
    if _list_overridden_methods(wrapper):
        return set()
    owners = {_get_defining_class(wrapper, method) for method in ("step", "reset")}
    return {transform for owner, transform in _TRANSFORMS.items() if owner in owners}


def _is_passive(wrapper: Wrapper) -> bool:
    return all(_get_defining_class(wrapper, method) in _PASSIVE for method in ("step", "reset"))


def _is_renderer(wrapper: Wrapper) -> bool:
    return _get_defining_class(wrapper, "step") in _RENDERERS


def _make_error(wrapper: Wrapper, cause: str) -> ModelError:
    return ModelError(
        f"the wrapper {type(wrapper).__name__} cannot be applied to a transition table: {cause}; "
        f"remove it, or {USE_LEARN}"
    )
