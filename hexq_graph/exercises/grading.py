"""Grade a student's exits, entries or regions, and explain each mistake with a witness."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from hexq_graph.exercises.marking import LazyMistake, Marking, MistakeKind, Topic, build_marking, make_mistake
from hexq_graph.exercises.notation import AnswerParser
from hexq_graph.exercises.splitting import parse_items, split_groups
from hexq_graph.explain.base import Explanation
from hexq_graph.explain.entries import explain_entry
from hexq_graph.explain.exits import explain_pair
from hexq_graph.explain.regions import explain_regions
from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.utils.formatting import format_count, format_list


def check_exits(level: Level, answer: Iterable[Any], cuts: bool) -> Marking:
    """Grade a list of exits. If `cuts` is False, the pairs that are exits only because of a cut are optional."""
    pairs, errors = parse_items(answer, AnswerParser(level).parse_pair, pair_length=len(level.prefix) + 1)
    found, wrong = set[Pair](), dict[Hashable, LazyMistake]()
    for prefix, action in pairs:
        if (pair := level.pair(prefix, action)) and pair.is_exit:
            found.add(pair)
        else:
            wrong[*prefix.values(), action] = ("wrong", partial(explain_pair, level, prefix, action))
    expected = [pair for pair in level.exits if cuts or not pair.is_cut]
    missed: list[LazyMistake] = [("missed", partial(_explain_exit, pair)) for pair in expected if pair not in found]
    suffix = "" if cuts else " before any cut"
    return _grade_set(level, "exit", len(expected), errors, list(wrong.values()), missed, suffix)


def check_entries(level: Level, answer: Iterable[Any]) -> Marking:
    """Grade a list of entries."""
    return check_states(level, answer, "entry", level.entries, partial(explain_entry, level))


def check_states(
    level: Level, answer: Any, topic: Topic, expected: Iterable[Hashable], explain: Callable[[Hashable], Explanation]
) -> Marking:
    """Grade a list of level states against `expected`. `explain` says why a state is or is not among them."""
    states, errors = parse_items(answer, AnswerParser(level).parse_state)
    actual, expected = dict.fromkeys(states), dict.fromkeys(expected)
    wrong: list[LazyMistake] = [("wrong", partial(explain, state)) for state in actual if state not in expected]
    missed: list[LazyMistake] = [("missed", partial(explain, state)) for state in expected if state not in actual]
    return _grade_set(level, topic, len(expected), errors, wrong, missed)


def check_regions(level: Level, answer: Iterable[Iterable[Any]]) -> Marking:
    """Grade a partition into regions."""
    return check_partition(level, answer, "region", level.regions, partial(explain_regions, level))


def check_partition(
    level: Level,
    answer: Any,
    topic: Topic,
    blocks: Sequence[Iterable[Hashable]],
    explain: Callable[[Hashable, Hashable], Explanation],
) -> Marking:
    """Grade groups of states against `blocks`. `explain` says why two states are or are not in one block.

    A group that spans two blocks is one mistake, and so is a block that spans two groups. The score is the mean, over
    the blocks, of the largest Jaccard index with a group. Each invalid item reduces it as one more state would.
    """
    group_by_state, errors = _parse_partition(level, answer, topic)
    block_by_state = {state: index for index, block in enumerate(blocks) for state in block}
    mistakes = [make_mistake("invalid", error) for error in errors]
    if omitted := [state for state in level.states if state not in group_by_state]:
        title = f"the answer assigns no {topic} to {format_list(omitted, partial(format_level_state, level))}"
        mistakes.append(make_mistake("missed", Explanation(title, "", ())))

    intersections: dict[tuple[int, int], list[Hashable]] = {}
    for state in filter(group_by_state.__contains__, level.states):
        intersections.setdefault((group_by_state[state], block_by_state[state]), []).append(state)
    group_sizes, block_sizes = Counter(group_by_state.values()), Counter(block_by_state.values())
    overlaps, first_states = [0.0] * len(blocks), dict[tuple[MistakeKind, int], Hashable]()
    kinds: tuple[MistakeKind, MistakeKind] = ("merged", "split")
    for (group, block), states in intersections.items():
        overlaps[block] = max(overlaps[block], len(states) / (group_sizes[group] + block_sizes[block] - len(states)))
        for kind, index in zip(kinds, (group, block)):  # an intersection's first state represents it
            if (first_state := first_states.setdefault((kind, index), states[0])) is not states[0]:
                mistakes.append((kind, partial(explain, first_state, states[0])))
    score = fmean(overlaps) * len(level.states) / (len(level.states) + len(errors))
    summary = f"level {level.number} has {format_count(len(blocks), topic)}"
    return build_marking(format_count(len(mistakes), "mistake") if mistakes else summary, level, topic, mistakes, score)


def _parse_partition(level: Level, answer: Any, topic: Topic) -> tuple[dict[Hashable, int], list[Explanation]]:
    """Return the group index of each listed state, and the errors. A state in two groups stays in the first."""
    parser, group_by_state, errors = AnswerParser(level), dict[Hashable, int](), []
    groups = split_groups(answer)
    if len(groups) > 1 and not any(isinstance(group, Iterable) for group in groups):
        groups = [groups]  # a flat list of states is one group
    for group_index, group in enumerate(groups):
        parsed = parse_items(group, parser.parse_state)
        errors += parsed.errors
        for state in parsed.items:
            if group_by_state.setdefault(state, group_index) != group_index:
                errors.append(Explanation(f"the answer has {format_level_state(level, state)} in two {topic}s", "", ()))
    return group_by_state, errors


def _explain_exit(pair: Pair) -> Explanation:
    return explain_pair(pair.level, pair.state, pair.action)


def _grade_set(
    level: Level,
    topic: Topic,
    expected_count: int,
    errors: list[Explanation],
    wrong: list[LazyMistake],
    missed: list[LazyMistake],
    suffix: str = "",
) -> Marking:
    """Build the marking of a set. The score is found / (expected + wrong + invalid), which is the Jaccard index."""
    mistakes = [make_mistake("invalid", error) for error in errors] + wrong + missed
    if not mistakes:
        return build_marking(
            f"level {level.number} has {format_count(expected_count, topic)}{suffix}", level, topic, [], 1
        )
    found_count = expected_count - len(missed)
    cause = f"you found {found_count:,} of {format_count(expected_count, topic)}"
    cause += f", and named {len(wrong):,} too many" if wrong else ""
    cause += f"; {format_count(len(errors), 'item')} could not be read" if errors else ""
    return build_marking(cause, level, topic, mistakes, found_count / (found_count + len(mistakes)))
