"""The notebooks execute, give one hint at a time, accept their solutions, and store small and complete outputs."""

import re
from itertools import pairwise

import nbformat
import pytest

import hexq_graph as hq
import hexq_viz as viz
from notebooks.refresh import NOTEBOOKS, execute_notebook

SOLUTION = re.compile(r"<details><summary>Solution</summary>.*?```python\n(.*?)```", re.DOTALL)
MAX_BYTES = 600_000

parametrize_notebooks = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def get_check_line(cell):
    """Return the only line that `cell` prints, and assert that it displays nothing else."""
    assert {output.get("name") for output in cell.outputs} == {"stdout"}, cell.source
    [line] = "".join(output.text for output in cell.outputs).strip().split("\n")
    return line


def create_setup_cell(progress_delay_seconds):
    """Return a cell that makes the appearance of progress bars independent of the machine's speed."""
    source = f"from hexq_graph.utils import progress\nprogress.PROGRESS_DELAY_SECONDS = {progress_delay_seconds}"
    return nbformat.v4.new_code_cell(source)


@pytest.mark.slow
def test_progress_bar_leaves_no_stderr_output():
    cell = nbformat.v4.new_code_cell("for _ in progress.track_progress(range(3), 'counting', 'numbers'): pass")
    execute_notebook(nbformat.v4.new_notebook(cells=[create_setup_cell(0), cell]))
    assert [(output.name, output.text.strip()) for output in cell.outputs] == [("stdout", "")]


@pytest.mark.slow
@parametrize_notebooks
def test_notebook_executes_without_stderr_and_checks_accept_only_the_solutions(path):
    notebook, cells, expected_titles = nbformat.read(path, as_version=4), [], []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (solution_match := SOLUTION.search(cell.source)):
            # A solution replaces the first block of the preceding exercise cell. The check follows a blank line.
            exercise = cells[-1]
            _, check = exercise.source.split("\n\n", 1)
            expected_titles.append((exercise, "Not yet"))
            attempts = {solution_match[1]: "Right"}
            if "check_value" in check and solution_match[1].startswith("answer = ["):
                attempts["answer = sum(answer)"] = "Not yet"
            for answer, title in attempts.items():
                cells.append(nbformat.v4.new_code_cell(f"{answer}\n{check}"))
                expected_titles.append((cells[-1], title))
        cells.append(cell)
    notebook.cells = [create_setup_cell(3600), *cells]
    execute_notebook(notebook)
    assert not [output for cell in cells for output in cell.get("outputs", ()) if output.get("name") == "stderr"]
    assert expected_titles
    for cell, title in expected_titles:
        assert get_check_line(cell).startswith(title), cell.source


@parametrize_notebooks
def test_stored_outputs_are_complete_and_within_size_limit(path):
    notebook = nbformat.read(path, as_version=4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code_cells] == list(range(1, len(code_cells) + 1))
    outputs = [output for cell in code_cells for output in cell.outputs]
    assert {mime_type for output in outputs for mime_type in output.get("data", ())} == {"image/png", "text/plain"}
    assert all(output.name == "stdout" for output in outputs if output.output_type == "stream")
    assert path.stat().st_size < MAX_BYTES, "notebooks/refresh.py compresses the outputs"


@parametrize_notebooks
def test_exercises_print_the_hint_of_their_own_marking(path):
    for exercise, cell in pairwise(nbformat.read(path, as_version=4).cells):
        if SOLUTION.search(cell.source) and ".check_" in exercise.source:
            assert re.fullmatch(r"print\(\w+\.check_.*\)\.hint\)", exercise.source.splitlines()[-1])


def test_notebook_links_to_the_next():
    for path, next_path in pairwise(NOTEBOOKS):
        assert f"]({next_path.name})" in nbformat.read(path, as_version=4).cells[-1].source


def get_region_count(editor):
    return len(editor.hierarchy.levels[0].regions)


def get_exit_names(editor):
    return set(map(str, editor.hierarchy.levels[0].exits))


def test_notebook_1_editor_exercises_have_the_stated_answers():
    editor = viz.edit_model(hq.domains.four_rooms())
    region_counts = [get_region_count(editor)]
    for cell in [(1, 1), (7, 1)]:
        editor.paint_cells([cell], "wall")
        region_counts.append(get_region_count(editor))
    assert region_counts == [4, 5, 4]


def test_notebook_2_editor_exercises_have_the_stated_answers():
    editor = viz.edit_model(hq.domains.taxi())
    initial_exits = get_exit_names(editor)
    editor.set_wall((2, 1), (2, 2))
    assert get_exit_names(editor) == initial_exits
    editor.move_stand((0, 0), (2, 2))
    assert get_exit_names(editor) == {name.replace("taxi=0", "taxi=12") for name in initial_exits}


@pytest.mark.parametrize(("cell", "cell_type"), [((3, 1), "goal"), ((3, 11), "start")])
def test_notebook_3_editor_exercises_have_the_stated_answers(cell, cell_type):
    [source] = [cell.source for cell in nbformat.read(NOTEBOOKS[2], as_version=4).cells if "plan = " in cell.source]
    editor = viz.edit_model(hq.from_maze(source.split('"""')[1]))
    assert get_region_count(editor) == 3  # two rooms and the doorway
    editor.paint_cells([cell], cell_type)
    assert get_region_count(editor) == 4


@pytest.mark.parametrize(("slip", "gap"), [(0.05, 0.06), (0.5, 2)])
def test_notebook_5_editor_exercises_have_the_stated_answers(slip, gap):
    editor = viz.edit_model(hq.domains.rooms())
    editor.set_parameter("slip", slip)
    assert len(get_exit_names(editor)) == 4 + 8
    assert editor.hierarchy.gap() == pytest.approx(gap, rel=0.1)


def test_notebook_6_editor_exercises_have_the_stated_answers():
    editor = viz.edit_model(hq.domains.taxi())
    editor.set_order([("taxi", "passenger"), "destination"])
    assert (len(get_exit_names(editor)), editor.hierarchy.storage) == (4, 4 * 125 * 6 + 16)
