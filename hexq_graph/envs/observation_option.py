"""Options over states, adapted to the observations and actions of an environment."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

from hexq_graph.envs.description import EnvDescription
from hexq_graph.model.space import State


class StateOption(Protocol):
    """An option over named states and actions, such as `Option`."""

    def can_initiate(self, state: State, /) -> bool: ...
    def select_action(self, state: State, /) -> Hashable: ...
    def is_terminal(self, state: State, /) -> bool: ...


@dataclass(frozen=True)
class ObservationOption:
    """An option whose methods take an environment's observations.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> mdp = hq.domains.taxi()
    >>> option = hq.decompose(mdp).get_options(level=1, env=hq.to_gymnasium(mdp))[0]
    >>> mdp.actions[option.select_action([5, 0, 0])]
    'north'
    """

    option: StateOption
    description: EnvDescription

    def can_initiate(self, observation: Any) -> bool:
        """Return whether the option can take a step at `observation`."""
        return self.option.can_initiate(self.description.state(observation))

    def select_action(self, observation: Any) -> int:
        """Return the argument of ``env.step`` at `observation`."""
        return self.description.action(self.option.select_action(self.description.state(observation)))

    def is_terminal(self, observation: Any) -> bool:
        """Return whether the option stops at `observation`."""
        return self.option.is_terminal(self.description.state(observation))
