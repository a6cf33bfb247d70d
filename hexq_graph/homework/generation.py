"""Generate each student's problems by rejection sampling, so that all students get models of one structure."""

import re
import secrets
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, partial
from hashlib import sha256
from itertools import islice
from random import Random
from statistics import mode
from typing import NamedTuple

import msgspec

from hexq_graph.api.decompose import decompose
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.parallel import map_students
from hexq_graph.homework.schema import FORMAT_VERSION, KEY_FORMAT, Key, Problem, Sheet, Student
from hexq_graph.homework.topics import building, dials, graph, taxi
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_choice

_MAX_ATTEMPTS = 2000


class TopicGenerator(NamedTuple):
    """A sampler of problems at a difficulty from 0 to 2, and the test that a sample shows the topic's concept."""

    sample_problem: Callable[[Random, int], Problem]
    has_concept: Callable[[BaseHierarchy, Problem], bool]


TOPICS = {
    "exits": TopicGenerator(graph.sample_problem, graph.has_concept),
    "regions": TopicGenerator(building.sample_problem, building.has_concept),
    "sub-mdps": TopicGenerator(taxi.sample_sub_mdp_problem, taxi.has_shared_sub_mdps),
    "values": TopicGenerator(taxi.sample_value_problem, taxi.has_distinct_terms),
    "order": TopicGenerator(dials.sample_problem, dials.has_concept),
}
DIFFICULTIES = ("easy", "medium", "hard")


class LevelCounts(NamedTuple):
    """The counts of one level that are equal for all students."""

    states: int
    exits: int
    entries: int
    sccs: int
    cuts: int
    joins: int
    sub_mdps: int


def create_key(
    title: str | None = None,
    topics: str | Sequence[str] | None = None,
    difficulty: str | None = None,
    seed: int | str | None = None,
    previous: Key | None = None,
) -> Key:
    """Return a key for these settings, with the sheets of `previous` if there is one.

    A setting that is None comes from `previous`, or has its default. Raise `ModelError` if the topics, the difficulty
    or the seed differ from those of `previous`, whose sheets may already be with the students.
    """
    base = previous or Key(KEY_FORMAT, FORMAT_VERSION, "HEXQ homework", secrets.token_hex(16), [*TOPICS], "medium", [])
    key = msgspec.structs.replace(base, title=title or base.title, sheets=list(base.sheets))
    if topics is not None:
        names = [name.strip().lower() for name in (topics.split(",") if isinstance(topics, str) else topics)]
        for name in names or [""]:
            check_choice("topic", name, TOPICS)
        key.topics = [topic for topic in TOPICS if topic in names]
    if difficulty is not None:
        check_choice("difficulty", difficulty, DIFFICULTIES)
        key.difficulty = difficulty
    if seed is not None:
        key.seed = str(seed)
    for setting in ("topics", "difficulty", "seed") if previous else ():
        if getattr(key, setting) != getattr(previous, setting):
            raise ModelError(
                f"the existing key was made with {setting} {getattr(previous, setting)!r}, and replacing it would make "
                "its sheets impossible to grade; choose another output directory, or delete this one"
            )
    return key


def add_students(key: Key, students: Sequence[Student]) -> None:
    """Add a sheet to `key` for each student who has none. Existing sheets keep their problems.

    A student's problem depends only on the seed, the student's ID, the topic and the difficulty, unless that would
    repeat another student's model.

    >>> key = create_key(topics="exits,order", seed=1)
    >>> add_students(key, [Student("17", "Ada Lovelace")])
    >>> key.sheets[0].stem, [problem.title for problem in key.sheets[0].problems]
    ('ada-lovelace-17', ['Exits and entries', 'Variable order'])
    """
    sheets = {sheet.student.id.casefold(): sheet for sheet in key.sheets}
    used_models = {_hash_json(problem.model) for sheet in key.sheets for problem in sheet.problems}
    used_stems, new_students = {sheet.stem for sheet in key.sheets}, []
    for student in students:
        if sheet := sheets.get(student.id.casefold()):
            sheet.student = student
        else:
            new_students.append(student)
    sample_problems = partial(_sample_problems, key.seed, key.topics, DIFFICULTIES.index(key.difficulty))
    for student, problems in zip(new_students, map_students(sample_problems, new_students, "Generating"), strict=True):
        if not used_models.isdisjoint(_hash_json(problem.model) for problem in problems):
            problems = sample_problems(student, used_models)
        used_models.update(_hash_json(problem.model) for problem in problems)
        used_stems.add(stem := _choose_stem(student, used_stems))
        public_data = [student.id, [(problem.paragraphs, problem.table, problem.model) for problem in problems]]
        key.sheets.append(Sheet(student, _hash_json(public_data)[:12], stem, problems))


def solve_problem(problem: Problem) -> BaseHierarchy:
    """Return the hierarchy of a problem's model."""
    return decompose(problem.model.build_mdp(), problem.order)


def count_structure(hierarchy: BaseHierarchy) -> tuple[LevelCounts, ...]:
    """Return the counts of each level."""
    return tuple(
        LevelCounts(
            states=len(level.states),
            exits=len(level.exits),
            entries=len(level.entries),
            sccs=len(level.sccs),
            cuts=sum(len(step.pairs) for step in level.trace if step.kind == "cut"),
            joins=sum(step.kind == "join" for step in level.trace),
            sub_mdps=len(level.sub_mdps),
        )
        for level in hierarchy.levels
    )


def make_slug(text: str) -> str:
    """Return the words of `text` in lower case and without accents, joined by hyphens.

    >>> make_slug("O'Néill, Zoë")
    'o-neill-zoe'
    """
    letters = (character for character in unicodedata.normalize("NFKD", text) if not unicodedata.combining(character))
    return unicodedata.normalize("NFC", "-".join(re.findall(r"[^\W_]+", "".join(letters).casefold())))


def _sample_problems(
    seed: str, topics: Sequence[str], difficulty: int, student: Student, used_models: Container[str] = ()
) -> list[Problem]:
    """Return one problem for each topic. None has a model whose hash is in `used_models`."""
    rngs = {topic: Random(_hash_json([seed, student.id.casefold(), topic, difficulty])) for topic in topics}
    return [_sample_unused_problem(rng, topic, difficulty, used_models) for topic, rng in rngs.items()]


def _sample_unused_problem(rng: Random, topic: str, difficulty: int, used_models: Container[str]) -> Problem:
    for problem, counts in _iter_valid_problems(rng, topic, difficulty):
        if counts == _get_reference_counts(topic, difficulty) and _hash_json(problem.model) not in used_models:
            return problem
    raise ModelError(f"found no new {topic} problem in {_MAX_ATTEMPTS:,} attempts; use another seed")


def _iter_valid_problems(rng: Random, topic: str, difficulty: int) -> Iterator[tuple[Problem, tuple[LevelCounts, ...]]]:
    for _ in range(_MAX_ATTEMPTS):
        hierarchy = solve_problem(problem := TOPICS[topic].sample_problem(rng, difficulty))
        if TOPICS[topic].has_concept(hierarchy, problem):
            yield problem, count_structure(hierarchy)


@cache
def _get_reference_counts(topic: str, difficulty: int) -> tuple[LevelCounts, ...]:
    """Return the most common counts in a fixed sample, which depends on neither the class nor the seed."""
    return mode(counts for _, counts in islice(_iter_valid_problems(Random(0), topic, difficulty), 7))


def _choose_stem(student: Student, used_stems: set[str]) -> str:
    base = make_slug(student.label)[:60]
    candidates = (f"{base or 'student'}{f'-{number}' * (number > 1)}" for number in range(1, len(used_stems) + 2))
    return next(stem for stem in candidates if stem not in used_stems)


def _hash_json(data: object) -> str:
    return sha256(msgspec.json.encode(data)).hexdigest()
