"""The hyperparameters of the agents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.envs.observation_option import ObservationOption, StateOption
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice, check_discount, check_integer

_OPTION_METHODS = ("can_initiate", "select_action", "is_terminal")


@dataclass(frozen=True)
class Settings:
    """The hyperparameters that `learn`, `run_trials` and `steps_to_solve` accept as keyword arguments.

    Each learner reads only those that apply to it.

    Parameters
    ----------
    rate : float
        The learning rate.
    epsilon : float
        The probability of a random action in the first episode.
    decay : float
        The factor by which `epsilon` is multiplied after each episode.
    discount : float
        The discount factor, in (0, 1]. If the model has one below 1, that is the default.
    initial : float
        The initial value of each table entry.
    trace : float
        The trace decay lambda of SARSA(lambda).
    climb : float
        The step size of PHC's policy update. WoLF-PHC doubles it while it is losing.
    error_rate : float
        An upper bound on the probability that HEXQ's context test gives any false exit during a run.
    degree : int
        The largest number of variables in one feature of linear SARSA.
    options : sequence, optional
        The options of SMDP Q-learning: objects with ``can_initiate``, ``select_action`` and ``is_terminal`` methods
        over states. By default, those of level 1 of the true model's hierarchy.
    reuse : Hierarchy, optional
        The hierarchy of an earlier version of the task, from which directed HEXQ starts.

    Examples
    --------
    >>> Settings(epsilon=0.5, decay=0.5).compute_epsilon(episode_index=2)
    0.125
    """

    rate: float = 0.25
    epsilon: float = 0.0
    decay: float = 1.0
    discount: float = 1.0
    initial: float = 0.0
    trace: float = 0.5
    climb: float = 0.2
    error_rate: float = 0.01
    degree: int = 3
    options: Sequence[StateOption] | None = None
    reuse: Hierarchy | None = None

    def __post_init__(self) -> None:
        check_discount(self.discount)
        check_integer("degree", self.degree)
        if not isinstance(self.reuse, Hierarchy | None):
            raise ModelError(f"reuse must be a Hierarchy, such as run.hierarchy, not {self.reuse!r}")
        if self.options is not None:
            object.__setattr__(self, "options", check_options(self.options))
        for name in ("rate", "epsilon", "decay", "initial", "trace", "climb", "error_rate"):
            value = getattr(self, name)
            if name == "initial":
                is_valid, expected = isinstance(value, Real) and isfinite(value), "a finite number"
            elif name in ("rate", "climb", "error_rate"):
                is_valid, expected = isinstance(value, Real) and 0 < float(value) <= 1, "above 0 and at most 1"
            else:
                is_valid, expected = isinstance(value, Real) and 0 <= float(value) <= 1, "from 0 to 1"
            if not is_valid:
                raise ModelError(f"{name} must be {expected}, not {value!r}")

    def replace_values(self, **changes: Any) -> Settings:
        """Return a validated copy with the settings in `changes` replaced."""
        for name in changes:
            check_choice("setting", name, list(vars(self)))
        return replace(self, **changes)

    def compute_epsilon(self, episode_index: int) -> float:
        """Return the probability of a random action in an episode. The first has index 0."""
        return self.epsilon * self.decay**episode_index


def check_options(options: Any) -> tuple[StateOption, ...]:
    """Validate a sequence of options. Return them as options over states, also those that take observations."""
    if not isinstance(options, Sequence):
        raise ModelError(f"options must be a list of options, such as hierarchy.get_options(level=1), not {options!r}")
    for index, option in enumerate(options):
        if missing := [name for name in _OPTION_METHODS if not callable(getattr(option, name, None))]:
            raise ModelError(f"options[{index}] must have the methods {', '.join(missing)}, but is {option!r}")
    return tuple(option.option if isinstance(option, ObservationOption) else option for option in options)
