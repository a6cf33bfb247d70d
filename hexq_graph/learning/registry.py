"""The agents by name, and the validation of their settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from hexq_graph.decomposition.ordering import Order
from hexq_graph.learning.agent import Agent
from hexq_graph.learning.baselines.linear import LinearSarsa
from hexq_graph.learning.baselines.maxq import MaxQ
from hexq_graph.learning.baselines.smdp import SMDPQLearning
from hexq_graph.learning.baselines.sweeping import PrioritisedSweeping
from hexq_graph.learning.baselines.tabular import MonteCarlo, PolicyHillClimbing, QLearning, Sarsa, WinOrLearnFast
from hexq_graph.learning.hexq.base import HexqAgent
from hexq_graph.learning.hexq.directed import DirectedExplorationAgent, RMax
from hexq_graph.learning.hexq.random_walk import RandomExplorationAgent
from hexq_graph.learning.runner import EpisodeRunner
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice

type Learners = Iterable[str] | Mapping[str, Mapping[str, Any]]
"""Learner names, or settings by label. A label is the learner's name, unless the settings have the key "learner"."""

LEARNERS: dict[str, type[Agent]] = {
    "hexq": DirectedExplorationAgent,
    "hexq-random": RandomExplorationAgent,
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "monte-carlo": MonteCarlo,
    "phc": PolicyHillClimbing,
    "wolf-phc": WinOrLearnFast,
    "r-max": RMax,
    "sweeping": PrioritisedSweeping,
    "maxq": MaxQ,
    "smdp-q-learning": SMDPQLearning,
    "linear-sarsa": LinearSarsa,
}
"""The agent class of each learner name that `run_trials` and `steps_to_solve` accept."""


def select_settings(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Validate `settings`, and return those that affect the learner `name`.

    Examples
    --------
    >>> select_settings("q-learning", {"rate": 1, "trace": 0.5, "decay": 0.9})
    {'rate': 1}
    """
    check_choice("learner", name, LEARNERS)
    learner_class = LEARNERS[name]
    epsilon = learner_class.default_settings.replace_values(**settings).epsilon
    return {
        key: value
        for key, value in settings.items()
        if key in learner_class.setting_names and (key != "decay" or epsilon > 0)
    }


def assign_settings(
    learners: Learners, shared_settings: dict[str, Any], discount: float | None
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return by label each learner's name, and its own settings merged with the shared ones that affect it."""
    assigned, used = {}, set[str]()
    for label in [learners] if isinstance(learners, str) else learners:
        own_settings = dict(learners[label]) if isinstance(learners, Mapping) else {}
        name = own_settings.pop("learner", label)
        effective = select_settings(name, shared_settings | own_settings)
        used |= effective.keys() - own_settings.keys()
        assigned[label] = name, ({} if discount is None else {"discount": discount}) | effective | own_settings
    if not assigned:
        raise ModelError(f"learners must name at least one learner, not {learners!r}")
    for setting, value in shared_settings.items():
        if setting not in used:
            raise _make_unused_setting_error(setting, value, [name for name, _ in assigned.values()])
    return assigned


def _make_unused_setting_error(setting: str, value: object, learner_names: list[str]) -> ModelError:
    """Return the error for a setting that affects none of `learner_names`."""
    applicable_names = [name for name, learner_class in LEARNERS.items() if setting in learner_class.setting_names]
    if set(applicable_names).isdisjoint(learner_names):
        cause = f"it applies only to {', '.join(applicable_names)}"
    elif setting == "decay":
        cause = "epsilon is 0, or each learner has its own decay"
    else:
        cause = f"each learner that reads it has its own {setting}"
    return ModelError(f"{setting}={value!r} has no effect on {', '.join(learner_names)}: {cause}")


def make_agent(name: str, runner: EpisodeRunner, settings: dict[str, Any], order: Order | None = None) -> Agent:
    """Return a new agent, with its defaults for omitted settings. A setting without effect raises `ModelError`."""
    effective = select_settings(name, settings)
    for setting, value in settings.items():
        if setting not in effective:
            raise _make_unused_setting_error(setting, value, [name])
    learner_class = LEARNERS[name]
    task_settings = {"discount": runner.discount} if runner.discount < 1 else {}
    full_settings = learner_class.default_settings.replace_values(**task_settings | settings)
    if issubclass(learner_class, HexqAgent):
        return learner_class(runner, full_settings, order)
    return learner_class(runner, full_settings)
