"""A Gymnasium wrapper that adds options as actions. Import this module lazily, because it imports Gymnasium."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from hexq_graph.envs.description import describe_env
from hexq_graph.envs.mdp_env import ModelEnv
from hexq_graph.envs.observation_option import ObservationOption, StateOption
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_discount, check_integer


class OptionWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Add options to an environment's actions, after the primitive ones.

    A step runs an option until it terminates, the episode ends or `max_duration` is reached, and returns the sum of
    the rewards. ``info`` has ``"action_mask"``, ``"duration"`` (the number of primitive steps),
    ``"discounted_reward"`` and ``"discount"`` (`discount` to the power of the duration).

    Parameters
    ----------
    env
        An environment with discrete observations and a Discrete action space.
    options
        Options over states, such as those of `Hierarchy.get_options`, or over the observations of `env`.
    discount
        The discount per primitive step. By default, that of the model behind `to_gymnasium`, and otherwise 1.
    max_duration
        The number of primitive steps after which an option is interrupted.
    invalid_option_reward
        The reward of an option that cannot be initiated. Such a step has duration 0 and leaves `env` unchanged.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> mdp = hq.domains.taxi()
    >>> env = OptionWrapper(hq.to_gymnasium(mdp), hq.decompose(mdp).get_options(level=1), discount=0.5)
    >>> _ = env.reset(options={"state": {"taxi": 10, "passenger": 0, "destination": 4}})
    >>> _, reward, _, _, info = env.step(len(mdp.actions))
    >>> reward, info["duration"], info["discounted_reward"]
    (-2.0, 2, -1.5)
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        options: Sequence[StateOption | ObservationOption],
        discount: float | None = None,
        *,
        max_duration: int = 10_000,
        invalid_option_reward: float = -1.0,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            options=options,
            discount=discount,
            max_duration=max_duration,
            invalid_option_reward=invalid_option_reward,
            _disable_deepcopy=True,
        )
        description = describe_env(env)
        super().__init__(env)
        if discount is None:
            discount = env.unwrapped.mdp.discount if isinstance(env.unwrapped, ModelEnv) else 1.0
        self.options = [
            option if isinstance(option, ObservationOption) else ObservationOption(option, description)
            for option in options
        ]
        self.discount = check_discount(discount)
        self.max_duration = check_integer("max_duration", max_duration)
        self.invalid_option_reward = float(invalid_option_reward)
        self._primitive_count = len(description.space.actions)
        self._first_action = description.action(description.space.actions[0])
        self.action_space = gymnasium.spaces.Discrete(self._primitive_count + len(options), start=self._first_action)
        self._observation: Any = None
        self._inner_info: dict[str, Any] = {}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Reset the wrapped environment, and extend its action mask."""
        self._observation, self._inner_info = self.env.reset(seed=seed, options=options)
        return self._observation, self._build_info(has_ended=False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Execute a primitive action, or run an option."""
        if self._observation is None:
            raise gymnasium.error.ResetNeeded("call reset before the first step")
        if not self.action_space.contains(int(action)):
            raise ModelError(f"action must be in {self.action_space}, not {action!r}")
        option_index = int(action) - self._first_action - self._primitive_count
        option = self.options[option_index] if option_index >= 0 else None
        rewards: list[float] = []
        terminated = truncated = False
        is_running = option is None or option.can_initiate(self._observation)
        while is_running:
            primitive_action = option.select_action(self._observation) if option else action
            self._observation, reward, terminated, truncated, self._inner_info = self.env.step(primitive_action)
            rewards.append(float(reward))
            is_interrupted = terminated or truncated or len(rewards) == self.max_duration
            is_running = option is not None and not is_interrupted and not option.is_terminal(self._observation)

        duration, rewards = len(rewards), rewards or [self.invalid_option_reward]
        info = self._build_info(has_ended=terminated) | {
            "duration": duration,
            "discounted_reward": sum(reward * self.discount**index for index, reward in enumerate(rewards)),
            "discount": self.discount**duration,
        }
        return self._observation, sum(rewards), terminated, truncated, info

    def _build_info(self, has_ended: bool) -> dict[str, Any]:
        primitive_mask = self._inner_info.get("action_mask", np.ones(self._primitive_count))
        option_mask = [not has_ended and option.can_initiate(self._observation) for option in self.options]
        return self._inner_info | {"action_mask": np.array([*primitive_mask, *option_mask], dtype=np.int8)}
