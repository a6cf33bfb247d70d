"""Grade the submissions of a class against its key."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hexq_graph.exercises.marking import Marking, Mistake, describe_entry_reason, describe_exit_reason
from hexq_graph.explain.entries import EntryExplanation
from hexq_graph.explain.exits import PairExplanation
from hexq_graph.explain.regions import RegionExplanation
from hexq_graph.homework.generation import solve_problem
from hexq_graph.homework.questions import mark_question
from hexq_graph.homework.schema import Cells, Key, Problem, Question, Sheet
from hexq_graph.homework.submissions import Issue, Submission, collect_submissions
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.progress import track_progress

_CATEGORIES = {
    ("components", "merged"): "Put states that cannot reach each other in one SCC",
    ("components", "split"): "Split an SCC",
    ("regions", "merged"): "Joined two regions although neither rule applies",
    ("regions", "split"): "Split an SCC between two regions",
    ("shared sub-MDPs", "missed"): "Missed a shared sub-MDP",
    ("shared sub-MDPs", "wrong"): "Named a sub-MDP that is not shared",
    ("sub-MDP value", "wrong"): "Gave a wrong value in a sub-MDP",
    ("terms", "wrong"): "Gave a wrong term of a value",
    ("change rates", "wrong"): "Gave a wrong change rate",
    ("order", "wrong"): "Assigned a variable to the wrong level",
}


class MarkedAnswer(NamedTuple):
    """A question, the student's answer grid and its marking."""

    question: Question
    cells: Cells
    marking: Marking


class MarkedProblem(NamedTuple):
    """A problem with the answer to each of its questions."""

    problem: Problem
    answers: list[MarkedAnswer]

    @property
    def score(self) -> float:
        """The mean score of its questions."""
        return fmean(answer.marking.score for answer in self.answers)


class Grade(NamedTuple):
    """One student's result. Without a valid file, `file_name` and `problems` are empty."""

    sheet: Sheet
    file_name: str
    problems: list[MarkedProblem]
    issues: list[Issue]

    @property
    def score(self) -> float | None:
        """The mean score of the problems, from 0 to 1, or None without a valid file."""
        return fmean(problem.score for problem in self.problems) if self.problems else None

    @property
    def status(self) -> str:
        """Either "graded", or the kind of the student's first issue."""
        return "graded" if self.problems else self.issues[0].kind


@dataclass(frozen=True, repr=False)
class ClassResults:
    """The grades of a class. `print` gives a summary.

    Attributes
    ----------
    key
        The key.
    grades
        One for each sheet of the key, in its order.
    issues
        The files that were not graded, and the students without a valid file.
    common_mistakes
        Each category of mistake with the number of students who made it, most common first.
    """

    key: Key
    grades: list[Grade]
    issues: list[Issue]
    common_mistakes: list[tuple[str, int]]

    @property
    def headline(self) -> str:
        """The number of graded students and their mean score."""
        scores = [grade.score for grade in self.grades if grade.score is not None]
        mean = f"; the mean score is {fmean(scores):.1%}" if scores else ""
        return f"Graded {len(scores):,} of {format_count(len(self.grades), 'student')}{mean}."

    def __repr__(self) -> str:
        mistakes = [f"  {format_count(count, 'student')}: {category}" for category, count in self.common_mistakes[:5]]
        heading = ["Most common mistakes:"] if mistakes else []
        return "\n".join([self.headline, *(f"  {issue}" for issue in self.issues), *heading, *mistakes])


def grade_class(key: Key, submissions_path: Path, excluded_directory: Path | None = None) -> ClassResults:
    """Grade the answer files in a directory or zip, except those in `excluded_directory`.

    Every model and question comes from `key`.
    """
    submissions, issues = collect_submissions(submissions_path, key, excluded_directory)
    grades, student_counts = [], Counter[str]()
    issues_by_sheet = defaultdict[str | None, list[Issue]](list)
    for issue in issues:
        issues_by_sheet[issue.sheet.id if issue.sheet else None].append(issue)
    for sheet in track_progress(key.sheets, "Grading", "students"):
        submission = submissions.get(sheet.id)
        problems = [_mark_problem(problem, submission) for problem in sheet.problems] if submission else []
        grades.append(Grade(sheet, submission.file_name if submission else "", problems, issues_by_sheet[sheet.id]))
        student_counts.update(sorted({category for problem in problems for category in _list_categories(problem)}))
    return ClassResults(key, grades, issues, student_counts.most_common())


def _mark_problem(problem: Problem, submission: Submission) -> MarkedProblem:
    hierarchy, answers = solve_problem(problem), []
    for index, question in enumerate(problem.questions):
        cells = submission.content.answers[problem.get_question_id(index)]
        answers.append(MarkedAnswer(question, cells, mark_question(hierarchy, question, cells)))
    return MarkedProblem(problem, answers)


def _list_categories(marked: MarkedProblem) -> list[str]:
    """Return the category of each mistake. An unanswered question shows no misconception, so it has its own."""
    categories = []
    for question, cells, marking in marked.answers:
        if any(cells):
            categories += [_categorize_mistake(question, mistake) for mistake in marking.mistakes]
        else:
            categories.append("Left a question unanswered")
    return [f"{category} ({marked.problem.title})" for category in categories]


def _categorize_mistake(question: Question, mistake: Mistake) -> str:
    """Describe a mistake without the names of one student's model."""
    match mistake:
        case "missed", PairExplanation() as explanation:
            return f"Missed an exit that {describe_exit_reason(explanation)}"
        case "wrong", PairExplanation(pair=pair):
            is_restored = pair and any(pair in step.pairs for step in pair.level.trace)
            return f"Named {'a pair that a join restores' if is_restored else 'an internal pair'} as an exit"
        case "missed", EntryExplanation() as explanation:
            return f"Missed an entry {describe_entry_reason(explanation)}"
        case "wrong", EntryExplanation():
            return "Named an entry that is no start state and that no exit leads to"
        case "split", RegionExplanation(join=join) if join:
            return f'Did not apply the join rule "{join.rule}"'
    return _CATEGORIES.get((question.kind, mistake.kind), "Left a cell empty or unreadable")
