"""Convert a sparse stormpy model to the MDP of one query: the expected reward until a goal, or its probability."""

import re
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from hexq_graph.io.case_merging import merge_cases
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import Space
from hexq_graph.model.transition_table import MAX_TRANSITIONS, TransitionTable
from hexq_graph.utils.arrays import BoolArray, FloatArray, IntArray, indices_to_mask, offsets_to_segment_ids
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error
from hexq_graph.utils.extras import import_extra
from hexq_graph.utils.validation import check_choice, check_limit

MAX_STATES = 1_000_000
SIZE_ADVICE = "choose smaller constants, or define the model with a step function"
_STEPS, _PROBABILITY = "steps", "probability"
_BUILT_IN_LABELS = {"init", "deadlock"}


@dataclass(frozen=True, kw_only=True)
class StormOptions:
    """The query that defines the MDP. By default it is ``Rmin=? [F goal]``, and values are the negative of Storm's.

    Attributes
    ----------
    goal
        The label of the states that end the episode, or a formula such as ``'"done" & x>2'``. By default, the label
        "goal" or "target", or the only label. With a discount, a model needs no goal.
    reward
        The name of a reward structure; "steps", for a cost of 1 per step; or "probability", for ``Pmax=? [F goal]``.
        By default, the only reward structure, or "steps" if there is none.
    maximize
        Whether a reward structure holds rewards, and not costs.
    discount, name
        As for `MDP`.
    """

    goal: str | None = None
    reward: str | None = None
    maximize: bool = False
    discount: float = 1.0
    name: str = "MDP"

    def select_goal(self, labels: Collection[str]) -> str | None:
        """Return `goal` or its default, as a formula."""
        candidates = sorted(set(labels) - _BUILT_IN_LABELS)
        if self.goal is None:
            defaults = [label for label in candidates if label in ("goal", "target")][:1] or candidates
            if len(defaults) != 1 and self.discount == 1:
                choices = f"one of the labels {', '.join(map(repr, candidates))}, or " if candidates else ""
                raise ModelError(f"give the option goal: {choices}a formula such as 'x=3'; or give a discount")
            return f'"{defaults[0]}"' if len(defaults) == 1 else None
        if not isinstance(self.goal, str):
            raise ModelError(f"goal must be a label or a formula, not {self.goal!r}")
        return f'"{self.goal}"' if self.goal in {*labels, *_BUILT_IN_LABELS} else self.goal

    def parse_goal(self, labels: Collection[str], program: Any) -> Any:
        """Return the goal as a stormpy property, or None if there is none."""
        if (formula := self.select_goal(labels)) is None:
            return None
        choices = sorted({*labels, *_BUILT_IN_LABELS})
        for label in re.findall(r'"([^"]*)"', formula):
            check_choice("goal label", label, choices)
        try:
            return import_extra("stormpy", "storm").parse_property(formula, program)
        except RuntimeError as error:
            if formula.isidentifier():
                raise make_invalid_choice_error("goal label", formula, choices) from None
            raise ModelError(f"goal={formula!r} is not a valid formula: {str(error).strip()}") from None


def convert_model(model: Any, options: StormOptions, program: Any = None) -> MDP:
    """Return the MDP of a sparse `model`. The variables are those of its PRISM `program`, or else only ``state``."""
    check_model_type(model)
    check_limit(model.nr_states, MAX_STATES, "states", SIZE_ADVICE)
    check_limit(model.nr_transitions, MAX_TRANSITIONS, "transitions", SIZE_ADVICE)
    matrix, state_count = model.transition_matrix, model.nr_states
    choice_offsets = np.array([*map(matrix.get_row_group_start, range(state_count)), matrix.nr_rows])
    choice, target, probability = _list_entries(matrix)
    choice_state = offsets_to_segment_ids(choice_offsets)
    source = choice_state[choice]

    labels = model.labeling.get_labels() if program is None else {label.name for label in program.labels}
    goal = options.select_goal(labels)
    is_goal = _find_goal_states(model, options.parse_goal(labels, program))
    reward_name, is_terminal = _select_reward(model, options), is_goal
    if reward_name in model.reward_models:
        reward = _compute_rewards(model.reward_models[reward_name], source, choice, target, state_count)
        reward = reward if options.maximize else 0.0 - reward
        quantity = "reward" if options.maximize else "negative of the cost"
        quantity += f" {reward_name!r}" if reward_name else ""
    elif reward_name == _STEPS:
        reward, quantity = np.full(len(source), -1.0), "negative of the number of steps"
    elif goal is None:
        raise ModelError("reward='probability' requires the option goal")
    else:
        reward, quantity = is_goal[target].astype(float), "probability of a step into the goal"
        is_terminal = is_goal | ~_find_ancestors(source, target, is_goal)

    variables, codes = _encode_states(model, program)
    actions, choice_action = _name_choices(model, program, choice_state)
    stays = is_terminal[source]  # as in other sources, a terminal state is absorbing
    target = np.where(stays, source, target)
    is_start = indices_to_mask(np.array(model.initial_states, dtype=int), state_count)
    table = TransitionTable(
        Space(variables, actions), codes[source], choice_action[choice], codes[target], probability,
        np.where(stays, 0, reward), is_terminal[target], is_start[source] if is_start.any() else None,
    )  # fmt: skip
    mdp = merge_cases(table.to_mdp(options.name, discount=options.discount))
    ending = "There is no goal." if goal is None else f"Episodes end where {goal} holds."
    mdp.notes.append(f"The return is the {quantity}. {ending}")
    if model.is_partially_observable:
        mdp.notes.append("The file is a POMDP. This is its underlying MDP, in which the agent observes the state.")
    return mdp


def check_model_type(model: Any) -> None:
    """Raise `ModelError` unless a stormpy model or program has discrete time and one player."""
    try:
        model_type = model.model_type.name
    except ValueError:  # stormpy has no name for the type of a stochastic game
        model_type = "game"
    if model_type not in ("MDP", "DTMC", "POMDP"):
        raise ModelError(f"the model is of type {model_type}; only an MDP, a POMDP or a DTMC can be read")


def _list_entries(matrix: Any) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the row, column and value of each entry of a stormpy matrix."""
    counts = [len(matrix.get_row(row)) for row in range(matrix.nr_rows)]
    entries = np.fromiter(((entry.column, entry.value) for entry in matrix), dtype=(float, 2))
    return np.repeat(np.arange(len(counts)), counts), entries[:, 0].astype(np.intp), entries[:, 1]


def _find_goal_states(model: Any, goal: Any) -> BoolArray:
    if goal is None:
        return np.zeros(model.nr_states, dtype=bool)
    result = import_extra("stormpy", "storm").model_checking(model, goal, force_fully_observable=True)
    if not hasattr(result, "get_truth_values_vector"):
        raise ModelError(f"goal must be true or false in each state, unlike {goal.get_raw_formula()}")
    if not (states := list(result.get_truth_values_vector())):
        raise ModelError(f"the goal {goal.get_raw_formula()} holds in no reachable state")
    return indices_to_mask(np.array(states), model.nr_states)


def _select_reward(model: Any, options: StormOptions) -> str:
    names: list[str] = sorted(model.reward_models)
    choices = list(dict.fromkeys([*names, _STEPS, _PROBABILITY]))
    if options.reward is not None:
        check_choice("reward", options.reward, choices)
        return options.reward
    if len(names) > 1:
        raise ModelError(f"give the option reward: one of {', '.join(map(repr, choices))}")
    return choices[0]


def _compute_rewards(
    rewards: Any, source: IntArray, choice: IntArray, target: IntArray, state_count: int
) -> FloatArray:
    """Return, per transition, the sum of the rewards of its state, its choice and itself."""
    total = np.zeros(len(source))
    if rewards.has_state_rewards:
        total += np.array(rewards.state_rewards)[source]
    if rewards.has_state_action_rewards:
        total += np.array(rewards.state_action_rewards)[choice]
    if rewards.has_transition_rewards:
        rows, columns, values = _list_entries(rewards.transition_rewards)
        total += coo_array((values, (rows, columns)), (choice.max() + 1, state_count)).tocsr()[choice, target]
    return total


def _find_ancestors(source: IntArray, target: IntArray, is_goal: BoolArray) -> BoolArray:
    """Return, per state, whether some path from it reaches a goal."""
    reversed_graph = coo_array((np.ones(len(source)), (target, source)), (len(is_goal), len(is_goal))).tocsr()
    is_ancestor: BoolArray = np.isfinite(
        csgraph.dijkstra(reversed_graph, indices=np.flatnonzero(is_goal), min_only=True)
    )
    return is_ancestor


def _encode_states(model: Any, program: Any) -> tuple[dict[str, list[Hashable]], IntArray]:
    """Return the values of each variable, in declared order, and the codes of each state."""
    if program is None:
        return {"state": list(range(model.nr_states))}, np.arange(model.nr_states)[:, None]
    declarations = [*program.global_integer_variables, *program.global_boolean_variables]
    declarations += [
        each for module in program.modules for each in (*module.integer_variables, *module.boolean_variables)
    ]
    variables, codes = {}, []
    for declaration in declarations:
        values = model.state_valuations.get_values_states(declaration.expression_variable)
        distinct, inverse = np.unique(values, return_inverse=True)
        variables[declaration.name] = distinct.tolist()
        codes.append(inverse.astype(np.int32))
    return variables, np.column_stack(codes)


def _name_choices(model: Any, program: Any, choice_state: IntArray) -> tuple[list[Hashable], IntArray]:
    """Return the actions and each choice's code. The action is the choice's label, or else its module.

    Choices of one state with the same name are numbered, so that an action means the same in many states.
    """
    if not model.is_nondeterministic_model:
        return ["step"], np.zeros(len(choice_state), dtype=np.intp)
    names = [""] * len(choice_state)
    for label in sorted(model.choice_labeling.get_labels()) if model.has_choice_labeling() else ():
        for choice in model.choice_labeling.get_choices(label):
            names[choice] = label
    origins = model.choice_origins if program is not None else None
    modules = origins.program.modules if origins else ()
    module_names = {command.global_index: module.name for module in modules for command in module.commands}
    codes: dict[Hashable, int] = {}
    choice_codes, counts = [], Counter[tuple[int, str]]()
    for choice, (state, name) in enumerate(zip(choice_state.tolist(), names)):
        if origins and not name:  # Storm adds a self-loop, which has no command, to each deadlock
            name = next((module_names[index] for index in origins.get_command_set(choice)), "deadlock")
        rank = counts[state, name] = counts[state, name] + 1
        action = rank - 1 if not name else name if rank == 1 else f"{name} {rank}"
        choice_codes.append(codes.setdefault(action, len(codes)))
    return list(codes), np.array(choice_codes)
