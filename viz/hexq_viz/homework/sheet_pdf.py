"""A student's printable sheet. Each problem starts a page, and fits both A4 and US Letter paper."""

from collections.abc import Iterator, Sequence

from hexq_graph.homework.schema import Problem, Question, Sheet
from hexq_viz.backends.painter import make_pdf_page, to_pdf
from hexq_viz.figure.picture import Diagram
from hexq_viz.homework.figure import THEME
from hexq_viz.scene.canvas import Canvas, Stroke, make_text, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.table import make_table

_PAGE = Box(0, 0, 595, 842)
_MARGIN, _TEXT_WIDTH, _BOTTOM, _GAP = 50, 495, 780, 13
_LABEL_WIDTH, _ROW_HEIGHT = 56, 18


def render_sheet_pdf(title: str, sheet: Sheet, figures: Sequence[Diagram | None]) -> bytes:
    """Return the PDF of `sheet`. `figures` has one item for each problem."""
    pages: list[Canvas] = []
    for number, (problem, figure) in enumerate(zip(sheet.problems, figures), 1):
        top = _PAGE.bottom
        for block in _iter_blocks(number, problem, figure):
            if top + block.box.size.imag > _BOTTOM:
                pages.append(_make_page(title, sheet, len(pages) + 1))
                top = pages[-1].box.bottom + _GAP
            top = pages[-1].add_canvas(block, complex(_MARGIN, top)).bottom + _GAP
    return to_pdf([make_pdf_page(page, _PAGE) for page in pages], f"{title}: {sheet.student.name}")


def _make_page(title: str, sheet: Sheet, page_number: int) -> Canvas:
    """Return a page with only its header."""
    page, label = Canvas(THEME), sheet.student.label
    lines = [_make_paragraph(label, bold=True), _make_paragraph(f"{title} · sheet {sheet.id} · page {page_number}", 8)]
    bottom = page.add_canvas(stack_vertically(lines, 2), complex(_MARGIN, 40)).bottom + 5
    page.add_line([complex(x, bottom) for x in (_MARGIN, _MARGIN + _TEXT_WIDTH)], Stroke(THEME.muted, 0.6))
    return page


def _iter_blocks(number: int, problem: Problem, figure: Diagram | None) -> Iterator[Canvas]:
    """Yield the parts of a problem that are not split across pages."""
    yield _make_paragraph(f"{number}. {problem.title}", 15, bold=True)
    yield stack_vertically([_make_paragraph(text) for text in problem.paragraphs], 6)
    if figure and not problem.table:
        yield figure.canvas
    if problem.table:
        yield make_table(THEME, problem.table[0], problem.table[1:])
    for index, question in enumerate(problem.questions, 1):
        yield stack_vertically(
            [_make_paragraph(f"{number}.{index}  {question.prompt}"), _make_answer_grid(question)], 5
        )
    if figure and problem.table:  # last, so that a tall graph never separates the table from the questions
        yield stack_vertically([_make_paragraph(f"The transitions of problem {number}, as a graph:"), figure.canvas], 0)


def _make_paragraph(text: str, size: float = 9.5, *, bold: bool = False) -> Canvas:
    return make_text(THEME, wrap_text(text, THEME.font, size, _TEXT_WIDTH, bold), size, bold=bold)


def _make_answer_grid(question: Question) -> Canvas:
    canvas, stroke = Canvas(THEME), Stroke(THEME.muted, 0.6)
    width = min(30 if question.has_checkboxes else 120, (_TEXT_WIDTH - _LABEL_WIDTH) / len(question.columns))
    height = _ROW_HEIGHT if question.has_checkboxes else 1.3 * _ROW_HEIGHT
    right, bottom = width * len(question.columns), height * len(question.rows)
    for index, label in enumerate(question.columns):
        canvas.add_text(complex((index + 0.5) * width, -8), label, 9)
    for index, label in enumerate(question.rows):
        canvas.add_text(complex(-_LABEL_WIDTH, (index + 0.5) * height), label, 9, align="left")
    for index in range(len(question.columns) + 1):
        canvas.add_line([index * width, complex(index * width, bottom)], stroke)
    for index in range(len(question.rows) + 1):
        canvas.add_line([index * height * 1j, complex(right, index * height)], stroke)
    return canvas
