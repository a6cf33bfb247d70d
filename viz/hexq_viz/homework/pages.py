"""The HTML pages: a student's sheet, its worked solutions, its feedback, and the report on the class."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.homework.questions import solve_question
from hexq_graph.homework.results import ClassResults, Grade, MarkedAnswer
from hexq_graph.homework.schema import ANSWER_FORMAT, FORMAT_VERSION, MAX_CELL_LENGTH, Sheet
from hexq_graph.homework.submissions import ANSWER_SUFFIX
from hexq_viz.figure.picture import Diagram
from hexq_viz.homework.figure import draw_problem
from hexq_viz.registry import draw


def render_sheet_page(title: str, sheet: Sheet, figures: Sequence[Diagram | None]) -> bytes:
    """Return the page that a student fills in. Its template receives no hierarchy and no seed."""
    header = {"format": ANSWER_FORMAT, "version": FORMAT_VERSION, "sheet": sheet.id, "student": sheet.student.id}
    settings = {"header": header, "fileName": sheet.stem + ANSWER_SUFFIX}
    return _render_page("sheet.html", title=title, sheet=sheet, figures=figures, settings=settings)


def render_solution_page(
    title: str, sheet: Sheet, figures: Sequence[Diagram | None], hierarchies: Sequence[BaseHierarchy]
) -> bytes:
    """Return the worked solutions of `sheet`."""
    solutions = [
        [solve_question(hierarchy, question) for question in problem.questions]
        for problem, hierarchy in zip(sheet.problems, hierarchies)
    ]
    return _render_page("solutions.html", title=title, sheet=sheet, figures=figures, solutions=solutions)


def render_feedback_page(title: str, grade: Grade) -> bytes:
    """Return a student's scores, with the witness of each mistake. It names no other student."""
    figures = [draw_problem(problem, answers[0].marking.level.hierarchy) for problem, answers in grade.problems]
    helpers = {"get_solution": _solve_answered_question, "draw_witness": _draw_first_witness}
    return _render_page("feedback.html", title=title, sheet=grade.sheet, grade=grade, figures=figures, **helpers)


def render_report_page(results: ClassResults) -> bytes:
    """Return the lecturer's overview: the issues, the common mistakes and the grades."""
    return _render_page("report.html", title=results.key.title, results=results)


def _solve_answered_question(answer: MarkedAnswer) -> list[str]:
    return solve_question(answer.marking.level.hierarchy, answer.question).cells


def _draw_first_witness(answer: MarkedAnswer) -> str:
    """Return the SVG of the first mistake's explanation, or "" if that is only text."""
    explanation = answer.marking.mistakes[0].explanation
    return "" if type(explanation) is Explanation else draw(explanation, title=False).svg()


def _render_page(template_name: str, **context: Any) -> bytes:
    return _get_environment().get_template(template_name).render(context).encode()


@cache
def _get_environment() -> Environment:
    loader = PackageLoader("hexq_viz.homework", "web")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = lambda score: f"{100 * score:.1f}".removesuffix(".0") + "%"
    environment.globals["max_cell_length"] = MAX_CELL_LENGTH
    return environment
