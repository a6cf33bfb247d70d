"""Convert a user's `step` and `exists` functions to a case table and a state set."""

import math
import random
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from hexq_graph.model.cases import CaseTable, Outcome
from hexq_graph.model.hidden_state import HiddenState
from hexq_graph.model.recording_state import RecordingState, enumerate_read_paths
from hexq_graph.model.space import Space, State
from hexq_graph.model.state_set import ANY, StateSet
from hexq_graph.utils.arrays import IntArray, counts_to_offsets
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_error_location, format_state
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_limit

type StepFunction = Callable[[State, Any], Outcome | Sequence[Outcome]]
type StatePredicate = Callable[[State], bool]
type _Outcomes = list[tuple[dict[str, Any], float, float, bool]]  # the fields of each `Outcome`
type _Case = tuple[dict[str, Any], Hashable, _Outcomes]  # condition, action, outcomes

MAX_CASES = 10_000_000
_BATCH_SIZE = 2_000
_FULLY_REPLAYED_BATCH_COUNT = 20  # later batches are sampled
_RESTORE_TIMEOUT_SECONDS = 0.5  # CPU time: a step may refill an expensive cache after each restore
_LIMIT_ADVICE = "read only the variables that affect the result, and return only those that change"


def trace_states(space: Space, exists: StatePredicate | None) -> StateSet:
    """Return the states for which `exists` is true."""
    if exists is None:
        return StateSet(space)
    call_exists = partial(_call_exists, exists)
    check_limit(_estimate_path_count(call_exists, space), MAX_CASES, "cases of exists", _LIMIT_ADVICE)
    conditions = [condition for condition, is_valid in enumerate_read_paths(call_exists, space, {}) if is_valid]
    if not conditions:
        raise ModelError("exists is false for every state")
    return StateSet(space, _encode_partial_states(conditions, space))


def trace_cases(states: StateSet, step: StepFunction, exists: StatePredicate | None) -> CaseTable:
    """Return the case table of `step`. Cases are replayed to check that `step` is a pure function."""
    space = states.space
    hidden_state = HiddenState(step)
    cases = track_progress(_iterate_cases(states, step), "tracing step", "cases")
    sampled_cases: list[_Case] = []
    tables: list[CaseTable] = []
    while batch := list(islice(cases, _BATCH_SIZE)):
        if hidden_state.poll_random_generators():
            _check_no_random_draws(batch, step, space, hidden_state)
        tables.append(build_case_table(batch, space).validate_probabilities(space))
        is_sampled = len(tables) > _FULLY_REPLAYED_BATCH_COUNT
        replayed = batch[::10] if is_sampled else batch * max(1, 600 // len(batch))
        with hidden_state.restore_on_error():
            _replay_cases(random.Random(0).sample(replayed, len(replayed)), step, space)
        sampled_cases += batch[::100] if is_sampled else batch
        if exists is not None:
            _check_successors_exist(batch, exists, space)
        case_count = len(tables) * _BATCH_SIZE
        if len(tables) == _FULLY_REPLAYED_BATCH_COUNT:  # reject a table far above the limit before tracing it
            calls = [partial(_call_step_if_exists, exists, step, action) for action in space.actions[:100]]
            case_count = sum(_estimate_path_count(call, space) for call in calls)
        check_limit(case_count, MAX_CASES, "cases of step", _LIMIT_ADVICE)
    with hidden_state.restore_on_error():
        _check_call_order(sampled_cases, step, space, hidden_state)
    return CaseTable.concatenate(tables)


def _iterate_cases(states: StateSet, step: StepFunction) -> Iterator[_Case]:
    partial_states = [states.space.decode_state(condition) for condition in states.conditions.tolist()]
    for action in states.space.actions:
        call_step = partial(_call_step, step, action)
        for partial_state in partial_states:
            for condition, outcomes in enumerate_read_paths(call_step, states.space, partial_state):
                yield condition, action, outcomes


def _estimate_path_count(function: Callable[[RecordingState], object], space: Space) -> int:
    """Return a low estimate of the number of read paths, from the variables read in a few random states."""
    rng = random.Random(0)
    estimates = []
    for _ in range(24):
        state = RecordingState({name: (rng.choice(values),) for name, values in space.variables.items()}, {})
        function(state)
        estimates.append(math.prod(len(space.variables[name]) for name in state.condition))
    return min(estimates)


def _call_step(step: StepFunction, action: Hashable, state: RecordingState) -> _Outcomes:
    try:
        result = step(state, action)
        outcomes = (result,) if isinstance(result, Outcome) else result
        if isinstance(outcomes, Iterator):
            outcomes = list(outcomes)
    except Exception as error:
        raise _make_case_error(state.condition, action, f"step raised {_format_exception(error, state)}") from error
    try:
        return [({**each.changes}, each.reward, each.probability, each.done) for each in outcomes]
    except AttributeError, TypeError:
        message = (
            "step must return an Outcome with a mapping of changes, "
            f"or a list of them ([] where the action is not available), not {result!r}"
        )
        raise _make_case_error(state.condition, action, message) from None


def _call_exists(exists: StatePredicate, state: RecordingState) -> bool:
    try:
        return bool(exists(state))
    except Exception as error:
        location = f"state ({format_state(state.condition)})"
        raise ModelError(f"{location}: exists raised {_format_exception(error, state)}") from error


def _call_step_if_exists(
    exists: StatePredicate | None, step: StepFunction, action: Hashable, state: RecordingState
) -> None:
    if exists is None or _call_exists(exists, state):
        _call_step(step, action, state)


def build_case_table(cases: list[_Case], space: Space) -> CaseTable:
    """Encode cases, each a condition, an action and a list of the fields of `Outcome`."""
    conditions, actions, outcome_lists = zip(*cases)
    outcomes = [outcome for outcome_list in outcome_lists for outcome in outcome_list]
    changes, rewards, probabilities, done = zip(*outcomes) if outcomes else ((), (), (), ())
    try:
        if not all(issubclass(number_type, Real | np.bool_) for number_type in set(map(type, rewards + probabilities))):
            raise TypeError
        effects = _encode_partial_states(changes, space)
    except KeyError, TypeError:
        for case in cases:  # the slow check locates the error
            _check_case(case, space)
        raise
    return CaseTable(
        conditions=_encode_partial_states(conditions, space),
        action=np.array([space.action_codes[action] for action in actions]),
        outcome_offsets=counts_to_offsets(np.array(list(map(len, outcome_lists)))),
        effects=effects,
        probability=np.array(probabilities, dtype=float),
        reward=np.array(rewards, dtype=float),
        done=np.array([bool(flag) for flag in done], dtype=bool),
    )


def _encode_partial_states(states: Sequence[State], space: Space) -> IntArray:
    rows = np.full((len(states), len(space.names)), ANY, dtype=np.int32)
    for name in set().union(*states):
        codes = space.codes[name]
        rows[:, space.get_column(name)] = [codes[state[name]] if name in state else ANY for state in states]
    return rows


def _check_case(case: _Case, space: Space) -> None:
    condition, action, outcomes = case
    try:
        for changes, reward, probability, _ in outcomes:
            for name, value in changes.items():
                space.encode_value(name, value)
            for name, value in (("reward", reward), ("probability", probability)):
                if not isinstance(value, Real | np.bool_):
                    raise ModelError(f"the {name} is {value!r}, not a number")
    except ModelError as error:
        raise _make_case_error(condition, action, str(error)) from None


def _check_successors_exist(cases: list[_Case], exists: StatePredicate, space: Space) -> None:
    call_exists = partial(_call_exists, exists)
    for condition, action, outcomes in cases:
        for changes, _, probability, done in outcomes:
            if changes and probability and not done:
                for successor, is_valid in enumerate_read_paths(call_exists, space, condition | changes):
                    if not is_valid:
                        message = f"it leads to ({format_state(successor)}), which does not exist"
                        raise _make_case_error(condition, action, message)


def _replay_cases(cases: list[_Case], step: StepFunction, space: Space) -> None:
    """Call `step` again on each case. Raise if it returns other outcomes or reads more variables."""
    state = RecordingState(space.variables, {})
    for condition, action, outcomes in cases:
        state.condition = condition.copy()
        if _call_step(step, action, state) != outcomes or len(state.condition) > len(condition):
            raise _make_impure_step_error(condition, action)


def _check_no_random_draws(cases: list[_Case], step: StepFunction, space: Space, hidden_state: HiddenState) -> None:
    """Raise if a case advances a random generator in five consecutive calls. One draw may be another thread's."""
    for condition, action, _outcomes in cases:
        for _ in range(5):
            _call_step(step, action, RecordingState(space.variables, condition.copy()))
            if not hidden_state.poll_random_generators():
                break
        else:
            raise _make_impure_step_error(condition, action)


def _check_call_order(cases: list[_Case], step: StepFunction, space: Space, hidden_state: HiddenState) -> None:
    """Raise if a result depends on earlier calls. A cache or a call counter changes no result, so it passes.

    Repeating a call cannot reveal a flag that an earlier call set and none clears. So if `step` modified its
    data, each case is also replayed from the initial snapshot.
    """
    random.Random(0).shuffle(cases)
    final_snapshot = hidden_state.take_snapshot()
    is_modified = hidden_state.restore_snapshot(hidden_state.initial_snapshot)
    deadline = time.process_time() + _RESTORE_TIMEOUT_SECONDS
    for case in cases if is_modified else ():
        _replay_cases([case], step, space)
        hidden_state.restore_snapshot(hidden_state.initial_snapshot)
        if time.process_time() > deadline:
            break
    hidden_state.restore_snapshot(final_snapshot)
    _replay_cases(cases if is_modified else cases[:_BATCH_SIZE], step, space)


def _make_case_error(condition: State, action: Hashable, message: str) -> ModelError:
    return ModelError(f"{format_error_location(condition, action)}: {message}")


def _make_impure_step_error(condition: State, action: Hashable) -> ModelError:
    message = (
        "step is not a pure function: it draws random numbers or keeps state between calls. Return every outcome "
        "with its probability, and declare any state that step needs as a variable of the model"
    )
    return _make_case_error(condition, action, message)


def _format_exception(error: Exception, state: RecordingState) -> str:
    advice = ""
    if isinstance(error, KeyError):
        advice = f" (the variables are {', '.join(state)})"
    elif isinstance(error, TypeError) and RecordingState.__name__ in str(error):
        advice = " (a state is a read-only mapping: return new values in an Outcome)"
    return f"{type(error).__name__}: {error}{advice}"
