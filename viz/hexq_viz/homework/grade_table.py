"""The grade table, as CSV and as xlsx. No name, ID or file name becomes a formula."""

import csv
import io

from xlsxwriter import Workbook

from hexq_graph.homework.results import ClassResults

type Row = list[str | float | None]

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def build_grade_rows(results: ClassResults) -> list[Row]:
    """Return the header and one row for each student. Scores are in percent, and None without a valid file."""
    topics = results.key.topics
    rows: list[Row] = [["name", "id", "status", "score", *topics, "file"]]
    for grade in results.grades:
        scores = [grade.score, *(problem.score for problem in grade.problems)]
        scores += [None] * (len(topics) - len(grade.problems))
        percents = [None if score is None else round(100 * score, 1) for score in scores]
        rows.append([grade.sheet.student.name, grade.sheet.student.id, grade.status, *percents, grade.file_name])
    return rows


def render_csv(rows: list[Row]) -> bytes:
    """Return UTF-8 with the byte order mark that Excel needs. An apostrophe precedes text that looks like a formula."""
    stream = io.StringIO()
    csv.writer(stream).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell for cell in row]
        for row in rows
    )
    return stream.getvalue().encode("utf-8-sig")


def render_xlsx(rows: list[Row]) -> bytes:
    """Return a workbook in which each text is a string cell, so that an ID keeps its leading zeros."""
    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True}) as workbook:
        worksheet, number_format = workbook.add_worksheet("Grades"), workbook.add_format({"num_format": "0.0"})
        header_format, text_format = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "@"})
        for row_index, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    worksheet.write_string(row_index, column, cell, text_format if row_index else header_format)
                elif cell is not None:
                    worksheet.write_number(row_index, column, cell, number_format)
        worksheet.freeze_panes(1, 1)
        worksheet.autofit()
    return stream.getvalue()
