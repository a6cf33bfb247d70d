"""MAXQ-Q with Dietterich's hand-coded Taxi hierarchy and state abstraction: the only domain-specific agent.

    Root -> Get -> pickup                 Navigate(stand) -> north, south, east, west
         |      -> Navigate(passenger)
         -> Put -> putdown
                -> Navigate(destination)

A task's value is the value V of its best child plus a *completion* value C for the rest of the task. Each
table is indexed only by its relevant variables, which gives 632 values on the 5 x 5 map.
"""

from collections import defaultdict
from collections.abc import Hashable

from hexq_graph.domains.taxi import ABOARD
from hexq_graph.learning.agent import Agent, Policy, argmax
from hexq_graph.learning.runner import EncodedState, EpisodeRunner
from hexq_graph.learning.settings import Settings
from hexq_graph.model.grid import DIRECTIONS
from hexq_graph.utils.exceptions import ModelError

type Task = Hashable
"""An action's name, "root", "get", "put", or the cell to navigate to."""

_VARIABLES = ("taxi", "passenger", "destination")
_PRIMITIVE_ACTIONS = (*DIRECTIONS, "pickup", "putdown")


class MaxQ(Agent):
    """MAXQ-Q with all-states updating: when a child terminates, its parent updates every state that it visited."""

    def __init__(self, runner: EpisodeRunner, settings: Settings) -> None:
        super().__init__(runner, settings)
        if runner.space.names != _VARIABLES or runner.space.actions != _PRIMITIVE_ACTIONS:
            raise ModelError(
                f"maxq has a hand-coded hierarchy for the built-in taxi, with the variables {', '.join(_VARIABLES)}; "
                f"it cannot learn {runner.name}"
            )
        self.cells, self.passengers, self.destinations = runner.space.variables.values()
        self.values: defaultdict[Hashable, float] = defaultdict(lambda: settings.initial)
        self._state: EncodedState | None = None

    def run_episode(self, state: EncodedState) -> None:
        self._state = state
        self._run_task("root")

    def build_greedy_policy(self) -> Policy:
        def select_action(state: EncodedState) -> int:
            task: Task = "root"
            while task not in _PRIMITIVE_ACTIONS:
                children = self._get_children(task, state)
                task = children[argmax([self._compute_q(task, state, child) for child in children])]
            return _PRIMITIVE_ACTIONS.index(task)

        return select_action

    def _run_task(self, task: Task) -> list[EncodedState]:
        """Execute `task`, and return the states in which it acted."""
        assert self._state is not None
        if task in _PRIMITIVE_ACTIONS:
            state = self._state
            self._state, reward = self.runner.step(_PRIMITIVE_ACTIONS.index(task))
            self._update_value(self._get_reward_key(task, state), reward)
            return [state]
        visited_states: list[EncodedState] = []
        while self._state is not None and (children := self._get_children(task, self._state)):
            q_values = [self._compute_q(task, self._state, candidate) for candidate in children]
            child = children[self.select_epsilon_greedy(q_values, self.epsilon)]
            child_states = self._run_task(child)
            if (task, child) != ("root", "put"):
                completion = 0.0 if self._state is None else self._compute_value(task, self._state)
                for state in reversed(child_states):
                    completion *= self.settings.discount
                    self._update_value(self._get_completion_key(task, state, child), completion)
            visited_states += child_states
        return visited_states

    def _get_children(self, task: Task, state: EncodedState) -> tuple[Task, ...]:
        """Return the children that can start in `state`, or () if `task` has terminated."""
        cell, passenger = self.cells[state[0]], self.passengers[state[1]]
        if task == "root":
            return ("put",) if passenger == ABOARD else ("get",)
        if task not in ("get", "put"):
            return () if cell == task else tuple(DIRECTIONS)
        if (task == "put") != (passenger == ABOARD):
            return ()
        action, stand = ("pickup", passenger) if task == "get" else ("putdown", self.destinations[state[2]])
        return (action,) if cell == stand else (action, stand)

    def _compute_value(self, task: Task, state: EncodedState) -> float:
        if task in _PRIMITIVE_ACTIONS:
            return self.values[self._get_reward_key(task, state)]
        return max([self._compute_q(task, state, child) for child in self._get_children(task, state)], default=0.0)

    def _compute_q(self, task: Task, state: EncodedState, child: Task) -> float:
        if (task, child) == ("root", "put"):
            return self._compute_value(child, state)
        return self._compute_value(child, state) + self.values[self._get_completion_key(task, state, child)]

    def _update_value(self, key: Hashable, target: float) -> None:
        self.values[key] += self.settings.rate * (target - self.values[key])

    def _get_reward_key(self, action: Task, state: EncodedState) -> Hashable:
        """Return the key of a primitive reward. Only pickup and putdown depend on the state: is it at the stand?"""
        if action in DIRECTIONS:
            return action
        stand = self.passengers[state[1]] if action == "pickup" else self.destinations[state[2]]
        return action, self.cells[state[0]] == stand

    def _get_completion_key(self, task: Task, state: EncodedState, child: Task) -> Hashable:
        """Return the key of a completion value. Navigation ends at the stand, so its key omits the start cell.

        With a discount, the completion value depends on the duration of the child, and so on the start cell.
        """
        taxi, passenger, destination = state
        start_cell = taxi if self.settings.discount < 1 else None
        if task == "root":
            return task, passenger, destination, start_cell
        stand = {"get": passenger, "put": destination}.get(task)  # type: ignore[call-overload]
        return (task, stand, taxi, child) if child in _PRIMITIVE_ACTIONS else (task, stand, start_cell)
