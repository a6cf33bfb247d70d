"""The episode loop. Agents access the environment only through it, so every step is counted."""

from collections.abc import Callable, Hashable, Iterable
from math import inf, isfinite
from time import thread_time
from typing import Any, NamedTuple

lazy from gymnasium import Env

from hexq_graph.envs.description import Variables, describe_env
from hexq_graph.envs.mdp_env import ModelEnv, to_gymnasium
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_discount, check_integer

type EnvOrModel = Env[Any, Any] | MDP

type EncodedState = tuple[int, ...]
"""The code of each variable's value, in declared order."""

type StepResult = tuple[EncodedState | None, float]
"""The next state, or None if the episode terminated, and the reward."""

_MIN_HORIZON, _MAX_HORIZON = 100, 10_000


class Score(NamedTuple):
    """The statistics of one episode.

    Attributes
    ----------
    steps : int
        The number of steps.
    reward : float
        The sum of the rewards.
    seconds : float
        The CPU time.
    ended : bool
        True if the episode terminated, False if it was truncated.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hq.learn(hq.domains.hanoi(2), steps=200).episodes[-1].ended
    True
    """

    steps: int
    reward: float
    seconds: float
    ended: bool


class _StepLimitReached(Exception):
    """The agent requested a step after a truncation or after the last step of the run."""


class EpisodeRunner:
    """Run an agent's episodes in an environment.

    After a truncation or the last step of the run, the agent is interrupted when it requests its *next* step.
    It has therefore learned from the last step as an ordinary transition, not as a terminal one.

    Attributes
    ----------
    mdp : MDP or None
        The model that the environment simulates, if any. A learner does not read its transitions.
    discount : float
        The task's discount factor: the argument, or else the model's, or else 1.
    step_count : int
        The number of steps taken.
    episodes : list of Score
        The statistics of each completed episode.
    """

    def __init__(
        self,
        env: EnvOrModel,
        seed: int = 0,
        variables: Variables | None = None,
        actions: Iterable[Hashable] | None = None,
        discount: float | None = None,
    ) -> None:
        self.seed = check_integer("seed", seed, minimum=0)
        self.env = to_gymnasium(env.with_discount(discount)) if isinstance(env, MDP) else env
        self.description = description = describe_env(self.env, variables, actions)
        self.name, self.space, self.hints = description.name, description.space, description.hints
        self.mdp = unwrapped.mdp if isinstance(unwrapped := self.env.unwrapped, ModelEnv) else None
        self.discount = check_discount((self.mdp.discount if self.mdp else 1.0) if discount is None else discount)
        self.step_count = 0
        self.episodes: list[Score] = []
        self._env_actions = [description.action(action) for action in self.space.actions]
        self._validated_states: set[EncodedState] = set()
        self._truncation_length: int | None = None
        # A model's transitions are already encoded and valid, which halves the time of a step.
        self._model_env = self.env if type(self.env) is ModelEnv and self.env.max_episode_steps is None else None

    @property
    def horizon(self) -> float:
        """The default episode limit: infinity without a discount, else 10 / (1 - discount), from 100 to 10,000."""
        return inf if self.discount == 1 else min(max(round(10 / (1 - self.discount)), _MIN_HORIZON), _MAX_HORIZON)

    def list_notes(self) -> list[str]:
        """Return the `notes` of a learned model: those of the source model, and the environment's time limit."""
        inherited = self.mdp.notes if self.mdp else []
        return list(dict.fromkeys([*inherited, *self.description.list_notes(self._truncation_length)]))

    def run_episodes(
        self,
        run_episode: Callable[[EncodedState], None],
        *,
        max_steps: float = inf,
        max_episodes: float = inf,
        episode_limit: float = inf,
        callback: Callable[[], float | None] = lambda: inf,
    ) -> None:
        """Call `run_episode` with each start state until `max_steps` or `max_episodes` is reached.

        An episode is truncated after `episode_limit` steps. `callback` is called after the first step. It returns
        the step count at which to call it again, or None to stop the run.
        """
        self._max_steps, self._callback, self._callback_step = max_steps, callback, 1.0
        while self.step_count < self._max_steps and len(self.episodes) < max_episodes:
            self._start_step, start_time = self.step_count, thread_time()
            self._total_reward, self._terminated = 0.0, False
            self._truncation_step = self._start_step + episode_limit
            self._next_check_step = min(self._max_steps, self._truncation_step, self._callback_step)
            observation, _ = self.env.reset(seed=None if self._start_step else self.seed)
            try:
                run_episode(self._encode_observation(observation))
            except _StepLimitReached:
                if self.step_count < self._truncation_step:
                    return
            length = self.step_count - self._start_step
            self.episodes.append(Score(length, self._total_reward, thread_time() - start_time, self._terminated))

    def step(self, action: int) -> StepResult:
        """Execute the action with index `action`."""
        if self.step_count >= self._next_check_step:
            self._check_step_limits()
        if self._model_env is None:
            return self._step_env(action)
        _, next_state, _, reward, self._terminated = self._model_env.sample_transition(action)
        self.step_count += 1
        self._total_reward += reward
        return None if self._terminated else next_state, reward

    def _step_env(self, action: int) -> StepResult:
        observation, env_reward, self._terminated, truncated, _ = self.env.step(self._env_actions[action])
        reward = float(env_reward)
        if not isfinite(reward):
            raise ModelError(f"{self.name} gave the reward {reward} for the action {self.space.actions[action]!r}")
        self.step_count += 1
        self._total_reward += reward
        if truncated:
            length = self.step_count - self._start_step
            self._truncation_length = min(length, self._truncation_length or length)
            self._truncation_step = self._next_check_step = self.step_count
        return None if self._terminated else self._encode_observation(observation), reward

    def _check_step_limits(self) -> None:
        if self.step_count >= self._callback_step:
            if (callback_step := self._callback()) is None:
                self._max_steps, callback_step = self.step_count, inf
            self._callback_step = callback_step
        self._next_check_step = min(self._max_steps, self._truncation_step, self._callback_step)
        if self.step_count >= self._next_check_step:
            raise _StepLimitReached

    def _encode_observation(self, observation: Any) -> EncodedState:
        try:
            state = self.description.encode_observation(observation)
            if state in self._validated_states:
                return state
        except LookupError, TypeError, ValueError:
            pass  # The validating path below raises an error that names the cause.
        state = tuple(self.space.encode_state(self.description.state(observation)))
        self._validated_states.add(state)
        return state
