"""The value of one state, and the choices that attain it.

The recursion of `evaluation` is computed bottom-up, for all the sub-MDPs of a region at once. That is
linear in the number of levels, whereas a top-down recursion is exponential. Among choices of equal value,
the one with the fewest expected steps is selected, so that the policy has no zero-reward cycle.
"""

from collections.abc import Sequence
from math import inf
from operator import itemgetter
from typing import NamedTuple

from hexq_graph.decomposition.evaluation import combine_values
from hexq_graph.decomposition.level_solution import LevelSolution
from hexq_graph.decomposition.sub_mdps import CALL_SUBTASK, STOP
from hexq_graph.solver.discounted import compute_tie_rtol
from hexq_graph.solver.problem import Tolerance


class AbstractActionChoice(NamedTuple):
    """A candidate choice of a sub-MDP: run a child sub-MDP to its subgoal, then take a pair or stop."""

    child: int  # the child sub-MDP, as an index within its region
    value: float  # E, as stored in `SubMDPSolutions.value`
    steps: float  # the expected number of primitive steps after the child terminates
    sub_mdp: int  # the sub-MDP that makes the choice
    pair: int  # or STOP, or CALL_SUBTASK if the child does not terminate
    action: int  # the pair's primitive action, or STOP if there is no pair
    value_low: float  # the rounding error of the value
    steps_low: float  # the rounding error of the steps
    tolerance: float  # the largest difference from the value that is a tie


type Decision = tuple[float, float, AbstractActionChoice | None]
"""For one sub-MDP in one state: V, the expected steps, and the optimal choice (None at a dead end)."""

type _StateChoices = tuple[int, list[list[AbstractActionChoice]]]
"""A level state's region, and the candidate choices there of each of the region's sub-MDPs."""

_DEAD_END_DECISION: Decision = (-inf, inf, None)
_LEVEL_0_DECISIONS: list[Decision] = [(0.0, 0.0, None)]


class Policy:
    """Evaluates single states. It caches the candidate choices of each level state as plain tuples."""

    def __init__(self, levels: Sequence[LevelSolution], tolerance: Tolerance) -> None:
        self.levels = levels
        self._tolerance = tolerance
        self._caches: list[dict[tuple[int, int], _StateChoices]] = [{} for _ in levels]

    def compute_decisions(self, codes: Sequence[int], depth: int | None = None) -> list[list[Decision]]:
        """For each level up to `depth`, return the decision of each sub-MDP of the region that contains `codes`."""
        region, children, decisions = 0, _LEVEL_0_DECISIONS, []
        for level, cache in zip(self.levels[:depth], self._caches):
            key = region, level.codec.encode_value(codes)
            if key not in cache:
                cache[key] = _list_choices(level, region, codes)
            region, sub_mdp_choices = cache[key]
            is_discounted = level.structure.discount < 1
            children = [
                _select_discounted_choice(choices, children, level)
                if is_discounted and choices and level.structure.target[choices[0].sub_mdp] < 0
                else _select_choice(choices, children, self._tolerance.rtol)
                for choices in sub_mdp_choices
            ]
            decisions.append(children)
        return decisions


def build_call_stack(
    decisions: list[list[Decision]], open_calls: Sequence[AbstractActionChoice] = ()
) -> list[AbstractActionChoice]:
    """Extend `open_calls` to the choice of each running sub-MDP, root first. Return [] at a dead end."""
    call_stack = list(open_calls)
    for level_decisions in reversed(decisions[: len(decisions) - len(open_calls)]):
        _, _, choice = level_decisions[call_stack[-1].child if call_stack else 0]
        if choice is None:
            return []
        call_stack.append(choice)
    return call_stack


def get_active_index(call_stack: Sequence[AbstractActionChoice]) -> int:
    """Return the index of the choice that takes the next primitive step: the lowest one that is not `STOP`."""
    index = len(call_stack) - 1
    while call_stack[index].pair == STOP:
        index -= 1
    return index


def _select_choice(choices: Sequence[AbstractActionChoice], children: Sequence[Decision], rtol: float) -> Decision:
    """Find the maximum value, then the choice with the fewest steps among those that tie with it.

    Choices are compared term by term, because a sum would lose a small term beside a large one.
    """
    best, best_child_value = None, -inf
    for choice in choices:
        child_value = children[choice.child][0]
        if best is None:
            is_better = child_value > -inf
        else:
            gain = (child_value - best_child_value) + (choice.value - best.value)
            is_better = gain > best.value_low - choice.value_low
        if is_better:
            best, best_child_value = choice, child_value
    if best is None:
        return _DEAD_END_DECISION
    value = combine_values(best_child_value, best.value) + best.value_low
    if len(choices) == 1:  # the common case
        return value, children[best.child][1] + best.steps, best

    tolerance = best.tolerance + rtol * abs(best_child_value)
    shortest, shortest_child_steps = best, inf  # the first tie replaces it
    for choice in choices:
        child_value, child_steps, _ = children[choice.child]
        regret = (best_child_value - child_value) + (best.value - choice.value) + (best.value_low - choice.value_low)
        if regret <= tolerance:
            extra_steps = (choice.steps - shortest.steps) + (child_steps - shortest_child_steps)
            if extra_steps < shortest.steps_low - choice.steps_low:
                shortest, shortest_child_steps = choice, child_steps
    return value, shortest_child_steps + shortest.steps, shortest


def _select_discounted_choice(
    choices: Sequence[AbstractActionChoice], children: Sequence[Decision], level: LevelSolution
) -> Decision:
    """Select as `_select_choice` does, by R + D * E, for a discounted root or a non-terminating sub-MDP."""
    decisions: list[Decision] = []
    for choice in choices:
        child_value, child_steps, child_choice = children[choice.child]
        if child_value > -inf:
            reward, discount = 0.0, 1.0
            if level.below and child_choice:
                reward, discount = level.below.sub_mdps.convert_value(child_choice.sub_mdp, child_value)
            decisions.append((combine_values(reward, choice.value, discount), child_steps + choice.steps, choice))
    if not decisions:
        return _DEAD_END_DECISION
    value = max(map(itemgetter(0), decisions))
    threshold = value - compute_tie_rtol(level.structure.discount) * abs(value)
    _, steps, shortest = min((decision for decision in decisions if decision[0] >= threshold), key=itemgetter(1))
    return value, steps, shortest


def _list_choices(level: LevelSolution, region_below: int, codes: Sequence[int]) -> _StateChoices:
    """Read the candidate choices of one level state from the level's arrays."""
    solutions, state = level.sub_mdps, level.find_state(region_below, codes)
    assert state is not None, "every state that exists has a level state"
    region = int(level.regions.region[state])
    first_sub_mdp, end = level.structure.sub_mdp_offsets[region : region + 2].tolist()
    first_child = level.below.structure.sub_mdp_offsets[region_below] if level.below else 0
    candidates = level.candidates[level.candidates_by_state[state]]
    columns = (
        level.child_by_prefix[solutions.prefix[candidates]] - first_child,
        solutions.value[candidates],
        solutions.steps[candidates],
        solutions.sub_mdp[candidates],
        solutions.choice[candidates],
        solutions.value_low[candidates],
        solutions.steps_low[candidates],
        solutions.tolerance[candidates],
    )
    choices: list[list[AbstractActionChoice]] = [[] for _ in range(first_sub_mdp, end)]
    for child, value, steps, sub_mdp, pair, *errors in zip(*(column.tolist() for column in columns)):
        action = STOP if pair == STOP else int(level.projection.action[pair])
        choices[sub_mdp - first_sub_mdp].append(
            AbstractActionChoice(child, value, steps, sub_mdp, pair, action, *errors)
        )
    if (child := int(level.non_terminating_child[state])) >= 0:
        call = AbstractActionChoice(child - int(first_child), 0.0, 0.0, end - 1, CALL_SUBTASK, STOP, 0.0, 0.0, 0.0)
        choices[-1].append(call)
    return region, choices
