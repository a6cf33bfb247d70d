import csv
import json
import re

import pytest
import xlsxwriter

from hexq_cli.main import main
from hexq_graph.homework.generation import solve_problem
from hexq_graph.homework.questions import solve_question
from hexq_graph.homework.schema import Student
from hexq_graph.io.rows import read_rows
from hexq_viz.homework.create import create_homework, load_key
from hexq_viz.homework.grade import grade_homework

pytestmark = pytest.mark.slow

SEED = "a-secret-seed"
MARKUP_NAME = '=1+1</script><img src=x onerror="alert(1)">'
STUDENTS = [Student("007", "Zoë Ng"), Student("</script>../8", MARKUP_NAME)]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("homework")
    create_homework(STUDENTS, directory, seed=SEED)
    return directory


@pytest.fixture
def page(browser):
    """A Chromium page. Any network request, dialog or exception fails the test."""
    page, errors = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or errors.append(request))
    yield page
    page.close()
    assert not errors


def test_student_files_hold_no_seed_and_no_solution(directory):
    paths = sorted((directory / "students").glob("[!.]*"))
    assert [path.suffix for path in paths] == [".html", ".pdf"] * 2
    assert not any(SEED.encode() in path.read_bytes() for path in paths)
    for path in paths[::2]:
        html = path.read_text("utf-8")
        settings = json.loads(re.search(r'id="settings"[^>]*>(.*?)</script>', html)[1])
        assert (set(settings), set(settings["header"])) == (
            {"header", "fileName"},
            {"format", "version", "sheet", "student"},
        )
        assert not re.search(r"<input[^>]* (value=|checked)", html)
        assert not re.search("exit|entry|region|cut", "".join(re.findall(r"(?s)<svg.*?</svg>", html)))


def test_answers_survive_reload_and_are_graded(directory, page, tmp_path):
    sheet = load_key(directory).sheets[1]
    page.goto((directory / "students" / f"{sheet.stem}.html").as_uri())
    assert page.locator("h1").inner_text().startswith(MARKUP_NAME)
    for problem in sheet.problems:
        hierarchy = solve_problem(problem)
        for index, question in enumerate(problem.questions):
            inputs = page.locator(f"[name={problem.get_question_id(index)}] input")
            for cell_index, cell in enumerate(solve_question(hierarchy, question).cells):
                if cell:
                    inputs.nth(cell_index).check() if question.has_checkboxes else inputs.nth(cell_index).fill(cell)
    page.locator("[name=exits-1] input:checked").first.click()
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)

    results = grade_homework(tmp_path, directory, tmp_path / "grades")
    assert [problem.score for problem in results.grades[1].problems] == pytest.approx([(5 / 6 + 1) / 2, 1, 1, 1, 1])
    page.goto((tmp_path / "grades" / "report.html").as_uri())
    page.get_by_role("link", name=MARKUP_NAME).click()
    assert page.locator(".total").inner_text() == "98.3%"
    assert "is an exit" in page.locator("li").inner_text()
    assert page.locator("li svg").count() == 1
    repeated = grade_homework(tmp_path, directory, tmp_path / "grades")  # its own output is not a submission
    assert [issue.kind for issue in repeated.issues] == ["missing"]


def test_names_and_ids_stay_text_in_grade_tables(directory, tmp_path):
    (tmp_path / "empty").mkdir()
    grade_homework(tmp_path / "empty", directory, tmp_path)
    rows = read_rows(tmp_path / "grades.xlsx")
    assert [row[:3] for row in rows[1:]] == [[student.name, student.id, "missing"] for student in STUDENTS]
    rows = list(csv.reader((tmp_path / "grades.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["name", "Zoë Ng", f"'{MARKUP_NAME}"]


def test_command_adds_students_and_keeps_edited_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["homework", "create", "1", "--topics", "order"]) == 0
    first_sheet = load_key("homework").sheets[0]
    with xlsxwriter.Workbook("class.xlsx") as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write_row(2, 0, ["ID", "Name"])
        worksheet.write_row(3, 0, [20417, "Bo Li"])
    assert main(["homework", "create", "class.xlsx"]) == 0
    sheets = load_key("homework").sheets
    assert (sheets[0], sheets[1].student) == (first_sheet, Student("20417", "Bo Li"))

    (tmp_path / "homework/students/bo-li-20417.pdf").write_text("annotated")
    assert main(["homework", "create", "3"]) == 1
    assert "bo-li-20417.pdf" in capsys.readouterr().err
    assert load_key("homework").sheets == sheets
    (tmp_path / "empty").mkdir()
    assert main(["homework", "grade", "empty"]) == 0
    assert "Missing: Bo Li" in capsys.readouterr().out
