"""Simulate an MDP as a Gymnasium environment. Import this module lazily, because it imports Gymnasium."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from hexq_graph.model.mdp import MDP
from hexq_graph.model.sampling import sample_outcome
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_integer

type Codes = tuple[int, ...]
type Observation = NDArray[np.int64]
_MAX_CACHED_PAIRS = 500_000


class _Transition(NamedTuple):
    probability: float
    next_state: Codes
    observation: Observation
    reward: float
    done: bool


class ModelEnv(gymnasium.Env[Observation, Any]):
    """The environment that `to_gymnasium` returns.

    Attributes
    ----------
    mdp
        The model.
    penalty
        The reward of an action that is not available.
    max_episode_steps
        The step count at which an episode is truncated, or None.
    """

    def __init__(self, mdp: MDP, max_episode_steps: int | None = None) -> None:
        self.mdp, self.max_episode_steps, self._step_count = mdp, max_episode_steps, 0
        # With a discount, an endless loop at the minimum reward can tie with the optimal policy.
        self.penalty = float(mdp.cases.reward.min(initial=-1)) * (1 if mdp.discount == 1 else 2)
        self.observation_space = gymnasium.spaces.MultiDiscrete(list(mdp.space.shape))
        self.action_space = gymnasium.spaces.Discrete(len(mdp.actions))
        self._state: Codes | None = None
        self._transition_cache: dict[tuple[Codes, int], list[_Transition]] = {}
        self._mask_cache: dict[Codes, NDArray[np.int8]] = {}
        self._full_mask = np.ones(len(mdp.actions), dtype=np.int8) if mdp.cases.available.all() else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode in a uniformly sampled start state, or in ``options["state"]``."""
        super().reset(seed=seed)
        state = (options or {}).get("state") or self.mdp.starts.sample_state(self.np_random)
        self._state, self._step_count = tuple(self.mdp.get_codes(state)), 0
        return np.array(self._state, dtype=np.int64), self._build_info(self._state)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Sample an outcome of the action with index `action`."""
        _, next_state, observation, reward, done = self.sample_transition(int(action))
        self._step_count += 1
        is_truncated = self.max_episode_steps is not None and self._step_count >= self.max_episode_steps
        return observation.copy(), reward, done, is_truncated, self._build_info(next_state)

    def sample_transition(self, action: int) -> _Transition:
        """Advance the state as `step` does, without its time limit and without allocating its arrays."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before the first step")
        transitions = self._transition_cache.get((self._state, action)) or self._load_transitions(self._state, action)
        transition = sample_outcome(transitions, self.np_random.random()) if len(transitions) > 1 else transitions[0]
        if not transition.done or self.mdp.states.contains_codes(transition.next_state):
            self._state = transition.next_state
        return transition

    def _load_transitions(self, state: Codes, action: int) -> list[_Transition]:
        """Cache and return the transitions of `state` and `action`. An unavailable action is a self-loop."""
        if not 0 <= action < len(self.mdp.actions):
            raise ModelError(f"action must be an integer from 0 to {len(self.mdp.actions) - 1}, not {action}")
        if len(self._transition_cache) >= _MAX_CACHED_PAIRS:
            self._transition_cache.clear()
            self._mask_cache.clear()
        cases, transitions = self.mdp.cases, []
        for row in self._find_outcome_rows(state, action):
            next_state = tuple(old if new == ANY else new for old, new in zip(state, cases.effects[row].tolist()))
            probability, reward, done = float(cases.probability[row]), float(cases.reward[row]), bool(cases.done[row])
            transitions.append(_Transition(probability, next_state, np.array(next_state, np.int64), reward, done))
        transitions = transitions or [_Transition(1.0, state, np.array(state, np.int64), self.penalty, False)]
        return self._transition_cache.setdefault((state, action), transitions)

    def _find_outcome_rows(self, state: Codes, action: int) -> range:
        case = self.mdp.cases.find_case(state, action)
        return range(0) if case is None else range(*self.mdp.cases.outcome_offsets[case : case + 2])

    def _build_info(self, state: Codes) -> dict[str, Any]:
        mask = self._mask_cache.get(state) if self._full_mask is None else self._full_mask
        if mask is None:
            is_available = [bool(self._find_outcome_rows(state, action)) for action in range(len(self.mdp.actions))]
            mask = self._mask_cache[state] = np.array(is_available, dtype=np.int8)
        return {"action_mask": mask.copy()}


def to_gymnasium(mdp: MDP, *, max_episode_steps: int | None = None) -> ModelEnv:
    """Create a Gymnasium environment that simulates a model.

    An observation is a MultiDiscrete of the index of each variable's value, in declared order, and an action is an
    index into ``mdp.actions``; `describe_env` maps both to names. An episode starts in a uniformly sampled start
    state, or in ``reset(options={"state": state})``. Rewards are not discounted.

    ``info["action_mask"]`` marks the available actions. Any other action is a self-loop with the model's minimum
    reward, at most -1 and doubled if there is a discount, so that no optimal policy selects it.

    Parameters
    ----------
    mdp
        The model.
    max_episode_steps
        The step count at which an episode is truncated. Without it, an episode of a continuing task never ends.

    Returns
    -------
    gymnasium.Env

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> env = to_gymnasium(hanoi(2))
    >>> _ = env.reset(options={"state": {"disc1": 0, "disc2": 2}})
    >>> env.step(env.mdp.actions.index("0 to 2"))[:3]
    (array([2, 2]), -1.0, True)
    """
    if not isinstance(mdp, MDP):
        raise ModelError(f"mdp must be an MDP, not {mdp!r}")
    return ModelEnv(mdp, None if max_episode_steps is None else check_integer("max_episode_steps", max_episode_steps))
