"""The base class of the HEXQ agents, which record their transitions and `decompose` the estimated model."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from hexq_graph.api.decompose import decompose
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.context_test import RejectedHypotheses, SequentialContextTest
from hexq_graph.decomposition.ordering import Order, compute_change_rates, resolve_level_columns, sort_by_change_rate
from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from hexq_graph.learning.agent import Agent, Policy
from hexq_graph.learning.experience import Experience
from hexq_graph.learning.prior import Prior
from hexq_graph.learning.runner import EncodedState, EpisodeRunner, StepResult
from hexq_graph.learning.settings import Settings
from hexq_graph.learning.transition_model import PooledTransitionModel
from hexq_graph.utils.exceptions import LimitError, ModelError


@dataclass(frozen=True)
class Stage:
    """A snapshot of the hierarchy during learning.

    Attributes
    ----------
    steps : int
        The number of steps taken before the snapshot.
    hierarchy : Hierarchy
        The hierarchy of the model estimated from those steps.
    toll : float
        The penalty subtracted from each non-terminal reward. It is 0 unless that model has a positive-reward cycle.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> stage = hq.learn(hq.domains.hanoi(2), steps=200).stages[-1]
    >>> stage.steps, len(stage.hierarchy.levels)
    (200, 2)
    """

    steps: int
    hierarchy: Hierarchy
    toll: float = 0.0


class GreedyChoice(NamedTuple):
    """A hierarchy's greedy primitive action in a state, the state's value, and the expected steps until termination."""

    action: int
    value: float
    expected_steps: float


class HexqAgent(Agent):
    """An agent that discovers its hierarchy. Subclasses implement the exploration.

    Attributes
    ----------
    state : tuple of int or None
        The current state, or None between episodes.
    order : Order or None
        The variable order. If None, each build computes it from the change rates.
    rejections : dict
        The exits that the context test has found in the agent's own builds.
    """

    def __init__(self, runner: EpisodeRunner, settings: Settings, order: Order | None = None) -> None:
        super().__init__(runner, settings)
        self.experience = Experience(runner, Prior(settings.reuse, runner.space) if settings.reuse else None)
        self.state: EncodedState | None = None
        self.order = settings.reuse.order if settings.reuse and order is None else order
        self.rejections: RejectedHypotheses = {}

    def start_episode(self, state: EncodedState) -> None:
        """Record the start state `state` and make it the current state."""
        self.experience.add_start_state(state)
        self.state = state

    def step(self, action: int) -> StepResult:
        """Execute `action` and record the transition."""
        assert self.state is not None
        result = self.runner.step(action)
        self.experience.add_transition(self.state, action, result)
        self.state = result[0]
        return result

    def may_have_new_exit(self, since_step: int) -> bool:
        """Return False if the agent has noticed no exit after the step `since_step`."""
        return True

    def build_stage(self, rejections: RejectedHypotheses, order: Order | None = None) -> Stage:
        """Decompose the estimated model, and add the exits that the context test finds to `rejections`.

        Sampling error, or pooling contexts that differ, can create a positive-reward cycle. Each step then gets
        the smallest penalty, within a factor of two, that makes the values finite.
        """
        mdp, step_penalty = self.experience.estimate_mdp(self.settings.discount), 0.0
        order = order or self.order or sort_by_change_rate(compute_change_rates(mdp))
        # Rejections refer to cases by index, which is not stable while assumed cases are being removed.
        rejections = {} if self.experience.prior else rejections
        context_test = SequentialContextTest(resolve_level_columns(mdp, order), self.settings.error_rate, rejections)
        max_reward = float(mdp.cases.reward[~mdp.cases.done].max(initial=0))
        while True:
            try:
                return Stage(self.runner.step_count, decompose(mdp, order, compare=context_test), step_penalty)
            except ModelError as error:
                if mdp.discount < 1 or step_penalty >= max_reward or isinstance(error, LimitError):
                    raise
            step_penalty = 2 * step_penalty or max_reward / 64
            mdp = self.experience.estimate_mdp(step_penalty=step_penalty)

    def build_greedy_policy(self) -> Policy:
        return self.build_model_policy()

    def build_planning_hierarchy(self, rejections: RejectedHypotheses) -> Hierarchy:
        """Return the hierarchy that selects the greedy actions."""
        return self.build_stage(rejections).hierarchy

    def build_model_policy(self) -> Policy:
        """Return the greedy policy of the planning hierarchy, extended to all states.

        Where the hierarchy has no action, the policy follows the shortest path to a terminal transition. Where there
        is no such path, it selects the least sampled action.
        """
        hierarchy = self.build_planning_hierarchy(dict(self.rejections))
        model = self._make_policy_model(hierarchy)

        @cache
        def select_action(state: EncodedState) -> int:
            if choice := compute_greedy_choice(hierarchy, state):
                return choice.action
            for get_actions in (model.get_terminal_actions, model.get_possible_terminal_actions):
                if path := model.find_path(state, get_actions, get_actions):
                    return path.actions[state] if path.actions else get_actions(state)[0]
            return int(np.argmin(self.experience.action_counts.get(state, [0])))

        return select_action

    def _make_policy_model(self, hierarchy: Hierarchy) -> PooledTransitionModel:
        """Return a transition model that can be queried without affecting learning."""
        model = PooledTransitionModel(self.experience, resolve_level_columns(hierarchy.mdp, hierarchy.order))
        model.import_exits(hierarchy)
        return model


def compute_greedy_choice(hierarchy: Hierarchy, state: EncodedState) -> GreedyChoice | None:
    """Return the greedy choice in `state`, or None if `hierarchy` has no finite value for it."""
    if not hierarchy.mdp.states.contains_codes(state):
        return None
    decisions = hierarchy.policy.compute_decisions(state)
    stack = build_call_stack(decisions)
    return GreedyChoice(stack[get_active_index(stack)].action, *decisions[-1][0][:2]) if stack else None
