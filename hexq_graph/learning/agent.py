"""The base class of all agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import ClassVar

from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings

type Policy = Callable[[EncodedState], int]


class Agent(ABC):
    """A learning agent. It controls the loop of an episode, so a hierarchical agent can use recursion.

    Attributes
    ----------
    default_settings : Settings
        The values of the settings that the user does not give.
    setting_names : tuple of str
        The fields of `Settings` that this agent reads.
    """

    default_settings: ClassVar[Settings] = Settings()
    setting_names: ClassVar[tuple[str, ...]] = ("rate", "epsilon", "decay", "initial", "discount")

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        self.runner = runner
        self.settings = settings
        self.rng = Random(f"agent {runner.seed}")
        self.actions = range(len(runner.space.actions))

    @abstractmethod
    def run_episode(self, state: EncodedState) -> None:
        """Act and learn from the start state `state` until the episode terminates or is truncated."""

    @abstractmethod
    def build_greedy_policy(self) -> Policy:
        """Return the greedy policy for the current estimates. Calling it does not affect learning."""

    def select_epsilon_greedy(self, values: Sequence[float], epsilon: float) -> int:
        """Return a random index with probability `epsilon`, else that of the maximum, breaking ties at random."""
        if epsilon and self.rng.random() < epsilon:
            return int(self.rng.random() * len(values))
        maximum = max(values)
        if values.count(maximum) == 1:
            return values.index(maximum)
        return self.rng.choice([index for index, value in enumerate(values) if value == maximum])

    @property
    def epsilon(self) -> float:
        """The probability of a random action in the current episode."""
        return self.settings.compute_epsilon(len(self.runner.episodes))


def argmax(values: Sequence[float]) -> int:
    """Return the first index of the maximum. On short lists this is faster than `numpy.argmax`."""
    return values.index(max(values))
