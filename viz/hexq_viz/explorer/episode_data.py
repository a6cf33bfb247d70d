"""Record episodes from many start states, computing and storing each distinct transition once.

Committed execution depends only on the state and the call stack, and episodes from different starts soon coincide.
Taxi's 500 starts therefore need about 500 decisions, and an episode is a list of transition indices.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, chain, islice
from math import ceil, inf

import numpy as np

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.explain.values import explain_value
from hexq_graph.hierarchy.execution import CallStack, Step, Term
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.cases import Outcome
from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_large_count, format_short_number
from hexq_graph.utils.progress import track_progress
from hexq_viz.components.environment.world import World
from hexq_viz.components.labels import (
    format_action_label,
    format_state_label,
    format_sub_mdp_label,
    format_value_label,
)
from hexq_viz.explorer.item_data import get_explanation_data
from hexq_viz.explorer.pictures import PHONE_THEME, get_picture_data
from hexq_viz.explorer.schema import EpisodeData, PieceData, StartData, TermData, TransitionData, WorldData
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import wrap_rows

MAX_ENUMERATED_STATES, SAMPLED_START_COUNT, ROLLOUT_COUNT = 5_000, 60, 5
MAX_SEED_COUNT, DEFAULT_HORIZON = 25, 100
MAX_EPISODE_TERMS = 12_000
"""Limit on an episode's length times the number of levels."""
MAX_RECORDING_COST, DECISION_COST = 2_000_000, 20
"""A cached step costs 1. A new decision costs `DECISION_COST * (level count + outcome count + 4)`."""
_WORLD_THEME = replace(PHONE_THEME, max_width=4_000)
"""Any finite width keeps the text at `SMALL_FONT_SIZE` or more."""
_WORLD_PADDING = 5


@dataclass(slots=True)
class _ExecutionState:
    """A state and the calls that have not returned. The other fields are filled in when an episode first leaves it."""

    state_index: int
    call_stack: CallStack
    cumulative_probabilities: list[float] | None = None
    first_transition_index: int = 0
    successors: list[_ExecutionState | None] = field(default_factory=list)
    """For each outcome, the next execution state, or None if it is terminal. It is empty at a dead end."""


def get_episode_data(
    hierarchy: Hierarchy, requested_starts: Sequence[State] = (), detail: float = 1, horizon: int = DEFAULT_HORIZON
) -> tuple[EpisodeData, list[str]]:
    """Return the Play tab's payload, and sentences that name what it omits. `detail` multiplies every limit."""
    mdp = hierarchy.mdp
    recorder = _EpisodeRecorder(hierarchy, ceil(MAX_EPISODE_TERMS * detail / len(hierarchy.levels)), horizon)
    for state in requested_starts:
        recorder.record_start(mdp.space.decode_state(mdp.get_codes(state)))
    for state in track_progress(_iter_candidate_starts(mdp, detail), "playing", "starts"):
        if recorder.starts and recorder.cost > MAX_RECORDING_COST * detail:
            break
        recorder.record_start(state)
    starts, omissions = list(recorder.starts.values()), []
    has_every_start = len(starts) == mdp.states.count
    if not has_every_start:
        state_count = format_large_count(mdp.states.count)
        omissions.append(f"Episodes start from only {len(starts):,} of the {state_count} states.")
    if recorder.is_truncated:
        omissions.append(f"Long episodes stop after {format_count(recorder.max_steps, 'step')}.")

    start_states = [recorder.states[start["state"]] for start in starts]
    initial_start = 0 if requested_starts else _select_initial_start(mdp, start_states, recorder.start_values)
    worlds = [_get_world_data(recorder.world, recorder.arrivals, start_states[initial_start])]
    if worlds[0]["picture"]["box"][2] > PHONE_THEME.max_width + 2 * _WORLD_PADDING:
        worlds.append(_get_world_data(World(mdp, PHONE_THEME), recorder.arrivals, start_states[initial_start]))
    codes = [list(mdp.space.encode_state(state)) for state in recorder.states]
    return {
        "worlds": worlds,
        "variables": [
            {"name": name, "labels": {code: format_value_label(mdp, name, values[code]) for code in sorted(set(used))}}
            for (name, values), used in zip(mdp.variables.items() if has_every_start else (), zip(*codes))
        ],
        "states": [
            {"name": format_state_label(mdp, state), "codes": row} for state, row in zip(recorder.states, codes)
        ],
        "terms": recorder.terms,
        "transitions": recorder.transitions,
        "starts": starts,
        "initialStart": initial_start,
        "discount": mdp.discount,
        "horizon": min(horizon, recorder.max_steps),
    }, omissions


def _iter_candidate_starts(mdp: MDP, detail: float) -> Iterator[State]:
    """Yield every state of a small model. For a large one, yield the first start state and a seeded sample."""
    if mdp.states.count <= MAX_ENUMERATED_STATES * detail:
        return iter(mdp.states)
    rng, sample_count = np.random.default_rng(0), int(SAMPLED_START_COUNT * detail) - 1
    return chain(islice(mdp.starts, 1), (mdp.starts.sample_state(rng) for _ in range(sample_count)))


def _select_initial_start(mdp: MDP, states: Sequence[State], values: Sequence[float]) -> int:
    """Return the index of the model's start state with the lowest finite value, whose episode tends to be longest."""
    return min(range(len(states)), key=lambda i: (values[i] == -inf, states[i] not in mdp.starts, round(values[i], 9)))


def _get_world_data(world: World, arrivals: Sequence[State | Step], initial_state: State) -> WorldData:
    """Draw the world in `initial_state`, and compute the offsets of its pieces after each of `arrivals`."""
    origins, canvas = world.pieces(initial_state), world.build_canvas(initial_state)
    box = canvas.box  # The legend is at most as wide as the world, because the DAG is shown beside it.
    canvas.add_canvas(wrap_rows(world.build_legend(), box.size.real, 12 + 6j), complex(box.left, box.bottom + 12))
    return {
        "picture": get_picture_data(Diagram(world.mdp.name, canvas, canvas.box.add_margin(_WORLD_PADDING))),
        "pieces": [_get_piece_data(world.mdp, piece_id, origin) for piece_id, origin in origins.items()],
        "offsets": [_compute_offsets(_get_positions(world, arrival), origins) for arrival in arrivals],
    }


def _get_positions(world: World, arrival: State | Step) -> dict[str, complex]:
    return world.get_pieces_after(arrival) if isinstance(arrival, Step) else world.pieces(arrival)


def _get_piece_data(mdp: MDP, piece_id: str, origin: complex) -> PieceData:
    kind, _, column = piece_id.partition("-")
    columns = list(map(mdp.space.get_column, mdp.hints.cells)) if kind == "agent" else [int(column)] * (kind == "value")
    return {"id": piece_id, "origin": (origin.real, origin.imag), "columns": columns}


def _compute_offsets(positions: dict[str, complex], origins: dict[str, complex]) -> list[tuple[float, float]]:
    offsets = (positions[piece_id] - origin for piece_id, origin in origins.items())
    return [(round(offset.real, 1), round(offset.imag, 1)) for offset in offsets]


def _get_term_data(term: Term) -> TermData:
    pair, is_discounted = term.pair, term.sub_mdp.level.mdp.discount < 1
    return {
        "subMdp": term.sub_mdp.index,
        "task": format_sub_mdp_label(term.sub_mdp),
        "choice": None if pair is None else f"chooses {'its exit, ' * pair.is_exit}{format_action_label(pair)}",
        "value": format_short_number(term.value, 5),
        "discount": format_short_number(term.discount, 5) if is_discounted else None,
    }


def _describe_outcome(mdp: MDP, state: State, outcome: Outcome, outcomes: Sequence[Outcome]) -> str:
    """Say where one of several `outcomes` leads and, if another is more likely, where that one leads."""

    def format_effect(outcome: Outcome) -> str:
        changes = {name: value for name, value in outcome.changes.items() if value != state[name]}
        if outcome.done or not changes:
            return "ends the episode" if outcome.done else "changes nothing"
        return f"leads to {format_state_label(mdp, {**state, **changes} if mdp.hints.state_mapping else changes)}"

    effect, likeliest = format_effect(outcome), max(outcomes, key=lambda other: other.probability)
    sentence = f"This outcome, of probability {format_short_number(outcome.probability)}, {effect}"
    if likeliest.probability > outcome.probability + 1e-9 and (likeliest_effect := format_effect(likeliest)) != effect:
        sentence += f"; the most likely one {likeliest_effect}"
    return f"{sentence}."


class _EpisodeRecorder:
    """Simulates episodes with cached decisions. The rollout with seed k equals `hierarchy.run(state, seed=k)`."""

    def __init__(self, hierarchy: Hierarchy, max_steps: int, horizon: int) -> None:
        self.hierarchy, self.max_steps, self.horizon = hierarchy, max_steps, horizon
        self.cost, self.is_truncated = 0, False
        self.world = World(hierarchy.mdp, _WORLD_THEME)
        self.states: list[State] = []
        self.arrivals: list[State | Step] = []  # each of `states`, or the terminal step that leads to it
        self.terms: list[TermData] = []
        self.transitions: list[TransitionData] = []
        self.starts: dict[int, StartData] = {}
        self.start_values: list[float] = []
        self._samples = cache(lambda seed: np.random.default_rng(seed).random(max_steps).tolist())
        self._term_indices: dict[tuple[SubMDP, Pair | None, float, float], int] = {}
        self._state_indices: dict[tuple[tuple[int, ...], complex | None], int] = {}
        self._execution_states: dict[tuple[int, CallStack], _ExecutionState] = {}

    def record_start(self, state: State) -> None:
        """Record up to `ROLLOUT_COUNT` distinct episodes. That of a dead end is empty."""
        if (state_index := self._intern_state(state)) in self.starts:
            return
        explanation = explain_value(self.hierarchy, state)
        self.start_values.append(explanation.value)
        is_unbounded = (
            self.hierarchy.discount < 1 and explanation.value > -inf and self.hierarchy.choose(state).steps == inf
        )
        seeds_by_rollout: dict[tuple[int, ...], int] = {}
        for seed in range(MAX_SEED_COUNT):
            rollout = self._run_episode(state_index, self._samples(seed), self.horizon if is_unbounded else inf)
            seeds_by_rollout.setdefault(tuple(rollout), seed)
            is_stochastic = any(self.transitions[index]["outcome"] for index in rollout)
            if len(seeds_by_rollout) == ROLLOUT_COUNT or not is_stochastic:
                break
        self.starts[state_index] = {
            "state": state_index,
            "explanation": get_explanation_data(explanation),
            "rollouts": list(map(list, seeds_by_rollout)),
            "seeds": list(seeds_by_rollout.values()),
            "isUnbounded": is_unbounded,
        }

    def _run_episode(self, state_index: int, uniform_samples: Sequence[float], horizon: float) -> list[int]:
        current: _ExecutionState | None = self._intern_execution_state(state_index, ())
        episode: list[int] = []
        for sample in uniform_samples:
            if current is None or len(episode) >= horizon:
                break
            if current.cumulative_probabilities is None:
                self._expand_transitions(current)
            if not current.cumulative_probabilities:
                break
            index = bisect_right(current.cumulative_probabilities, sample, hi=len(current.successors) - 1)
            episode.append(current.first_transition_index + index)
            current = current.successors[index]
        else:
            self.is_truncated |= current is not None and len(episode) < horizon
        self.cost += len(episode)
        return episode

    def _intern_term(self, term: Term) -> int:
        """Return the index of `term` in `terms`, appending it if it is new. Its weight is not stored."""
        index = self._term_indices.setdefault((term.sub_mdp, term.pair, term.value, term.discount), len(self.terms))
        if index == len(self.terms):
            self.terms.append(_get_term_data(term))
        return index

    def _intern_execution_state(self, state_index: int, call_stack: CallStack) -> _ExecutionState:
        return self._execution_states.setdefault((state_index, call_stack), _ExecutionState(state_index, call_stack))

    def _expand_transitions(self, source: _ExecutionState) -> None:
        """Choose an action, and store a transition for each of its outcomes."""
        state = self.states[source.state_index]
        self.cost += DECISION_COST * (len(self.hierarchy.levels) + 4)
        try:
            choice = self.hierarchy.choose(state, source.call_stack)
        except ModelError:  # The state is a dead end.
            source.cumulative_probabilities = []
            return
        terms, outcomes, source.first_transition_index = choice.terms, choice.outcomes, len(self.transitions)
        source.cumulative_probabilities = list(accumulate(outcome.probability for outcome in outcomes))
        term_indices = list(map(self._intern_term, terms))
        value = format_short_number(sum(term.contribution for term in terms), 5)
        for outcome in outcomes:
            step = choice.apply_outcome(outcome)
            next_index = self._intern_state(step.next_state, step if step.done else None)
            source.successors.append(
                None if outcome.done else self._intern_execution_state(next_index, choice.open_calls)
            )
            self.transitions.append(
                {
                    "state": source.state_index,
                    "terms": term_indices,
                    "value": value,
                    "level": choice.pair.level.number,
                    "action": self.hierarchy.mdp.space.encode_action(choice.pair.action),
                    "outcome": _describe_outcome(self.hierarchy.mdp, state, outcome, outcomes)
                    if len(outcomes) > 1
                    else None,
                    "reward": outcome.reward,
                    "nextState": next_index,
                    "done": outcome.done,
                }
            )
        self.cost += DECISION_COST * len(outcomes)

    def _intern_state(self, state: State, terminal_step: Step | None = None) -> int:
        """Return the index of `state` in `states`, appending it if it is new.

        `terminal_step` leads to `state`, and may put the agent on a goal that is no state.
        """
        goal = self.world.get_pieces_after(terminal_step).get("agent") if terminal_step else None
        index = self._state_indices.setdefault(
            (tuple(self.hierarchy.mdp.space.encode_state(state)), goal), len(self.states)
        )
        if index == len(self.states):
            self.states.append(state)
            self.arrivals.append(terminal_step or state)
        return index
