"""The levels, values and policy of a solved HEXQ hierarchy."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from hexq_graph.decomposition.level_solution import LevelSolution
from hexq_graph.decomposition.ordering import compute_change_rates
from hexq_graph.decomposition.policy import Policy, build_call_stack, get_active_index
from hexq_graph.decomposition.values import compute_all_values
from hexq_graph.hierarchy.execution import CallStack, Choice, Episode, ExecutionMode, Term, run_episode
from hexq_graph.hierarchy.graphs import Graph, build_dag
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.optimality import Optimality
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.solver.flat import solve_flat
from hexq_graph.solver.problem import Tolerance
from hexq_graph.utils.arrays import FloatArray
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import make_dead_end_error
from hexq_graph.utils.formatting import format_count, format_state

_GAP_RTOL = 1e-9
_HORIZON_WEIGHT = 1e-6
_MAX_HORIZON = 10_000


class BaseHierarchy(Displayable):
    """The levels of a model, bottom first, with their values and policy."""

    def __init__(self, mdp: MDP, solutions: Sequence[LevelSolution], tolerance: Tolerance) -> None:
        self.mdp = mdp
        self.levels = [Level(self, number, solution) for number, solution in enumerate(solutions, 1)]
        self.policy = Policy(solutions, tolerance)

    @property
    def order(self) -> list[str | tuple[str, ...]]:
        """The variables, bottom first. A level of several variables is a tuple."""
        return [level.variables if len(level.variables) > 1 else level.name for level in self.levels]

    @property
    def discount(self) -> float:
        """The discount factor of the values."""
        return self.mdp.discount

    @property
    def horizon(self) -> int | None:
        """The number of steps after which `run` truncates an episode that may never end. None without a discount.

        It is the first step whose weight is at most 1e-6, up to 10,000.
        """
        if self.discount == 1:
            return None
        return min(math.ceil(math.log(_HORIZON_WEIGHT) / math.log(self.discount)), _MAX_HORIZON)

    @cached_property
    def change_rates(self) -> dict[str, float]:
        """Each variable's probability of changing in a uniformly random step, which sets the default order."""
        return compute_change_rates(self.mdp)

    @property
    def storage(self) -> int:
        """The number of E values in the hierarchy."""
        return sum(level.storage for level in self.levels)

    @property
    def flat_storage(self) -> int:
        """The number of values in a flat Q table, which has one for each state and action."""
        return self.mdp.states.count * len(self.mdp.actions)

    @property
    def reused_sub_mdps(self) -> list[SubMDP]:
        """The sub-MDPs whose solutions `decompose` copied from the hierarchy `reuse`, bottom level first."""
        return [
            level.sub_mdps[index]
            for level in self.levels
            for index in np.flatnonzero(level.solution.sub_mdps.is_reused).tolist()
        ]

    @property
    def reused_sub_mdp_count(self) -> int:
        """The number of `reused_sub_mdps`."""
        return sum(int(level.sub_mdps.is_reused.sum()) for level in self.policy.levels)

    @cached_property
    def optimality(self) -> Optimality:
        """The guarantee for the values, which equals "global", "hierarchical" or "estimated".

        They are the global optimum if every non-exit pair below the top level is deterministic. Otherwise they
        are the best that this hierarchy allows, and `gap` measures the difference. A learned model has estimates.
        """
        if self.mdp.cases.samples is not None:
            return Optimality.ESTIMATED
        is_stochastic = any(
            (np.diff(level.projection.model.transition_matrix.indptr)[~level.is_exit] > 1).any()
            for level in self.policy.levels[:-1]
        )
        return Optimality.HIERARCHICAL if is_stochastic else Optimality.GLOBAL

    @cached_property
    def dag(self) -> Graph:
        """The HexQ DAG of sub-MDPs and primitive actions, as a `networkx.DiGraph`."""
        return build_dag(self)

    def value(self, state: State) -> float:
        """Return the expected return of committed execution from `state`. It is minus infinity at a dead end."""
        [(value, _, _)] = self.policy.compute_decisions(self.mdp.get_codes(state))[-1]
        return value

    def values(self) -> FloatArray:
        """Return `value` of every state, with one axis per variable. It is minus infinity where no state exists."""
        return compute_all_values(self.policy.levels)

    def action(self, state: State) -> Hashable:
        """Return the greedy primitive action in `state`. Raise `ModelError` at a dead end."""
        call_stack = build_call_stack(self.policy.compute_decisions(self.mdp.get_codes(state)))
        if not call_stack:
            raise make_dead_end_error(format_state(state), self.discount)
        return self.mdp.actions[call_stack[get_active_index(call_stack)].action]

    def terms(self, state: State) -> list[Term]:
        """Return the value of `state` as one E value per level, bottom first. Their contributions sum to it.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> [term.value for term in hq.decompose(hq.domains.rooms()).terms({"position": 3, "room": 0})]
        [-3.0, -5.0]
        """
        return self.choose(state).terms

    def choose(self, state: State, open_calls: CallStack = ()) -> Choice:
        """Return the decision in `state`: the running sub-MDPs, the pair taken, and the terms of the value.

        For committed execution, pass the `open_calls` of the previous `Choice`.
        """
        return Choice(self, state, open_calls)

    def run(
        self,
        state: State | None = None,
        seed: int | None = 0,
        *,
        mode: ExecutionMode = "committed",
        max_steps: int | None = None,
    ) -> Episode:
        """Simulate one episode.

        Parameters
        ----------
        state
            The initial state. By default, a random start state.
        seed
            The seed for the start state and the outcomes.
        mode
            With "committed", a called sub-MDP runs until its exit. With "greedy", every level chooses at each step.
        max_steps
            The number of steps after which the episode is truncated. By default, `horizon` if it may never end.
        """
        rng = np.random.default_rng(seed)
        return run_episode(self, self.mdp.starts.sample_state(rng) if state is None else state, rng, mode, max_steps)

    def gap(self) -> float:
        """Return the largest difference between a state's flat optimum and its value. It may solve the flat model."""
        if self.optimality is Optimality.GLOBAL:
            return 0.0
        optimum = solve_flat(self.mdp).values()
        is_finite = optimum > -np.inf
        difference = optimum[is_finite] - self.values()[is_finite]
        if self.discount < 1:  # the values grow with the horizon, and so does their rounding error
            difference[difference <= _GAP_RTOL * np.abs(optimum[is_finite])] = 0
        return float(difference.max(initial=0))

    def __repr__(self) -> str:
        size = f"{format_count(len(self.levels), 'level')}, {format_count(self.storage, 'value')}"
        return f"<hierarchy of {self.mdp.name}: {size}>"
