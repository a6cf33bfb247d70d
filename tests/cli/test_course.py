"""`hexq course` writes a self-contained copy of the course, and never replaces a student's work."""

import re
from pathlib import Path

import nbformat

from hexq_cli import course
from hexq_cli.main import main
from notebooks.refresh import NOTEBOOKS

LINK = re.compile(r'(?:\]\(|<img src=")(?!https?:)([^)"#\s]+)')
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def read_markdown(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    return "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown")


def test_links_resolve_inside_output_directory(tmp_path):
    directory = tmp_path / "week 7" / "course"
    assert main(["course", str(directory)]) == 0
    targets = {
        (path.parent / link).resolve()
        for path in [*directory.glob("*.ipynb"), *directory.glob("docs/*.md")]
        for link in LINK.findall(CODE.sub("", read_markdown(path)))
    }
    assert {directory / "docs" / "glossary.md", *(directory / path.name for path in NOTEBOOKS)} <= targets
    assert [target for target in targets if not (target.is_file() and target.is_relative_to(directory))] == []


def test_course_page_lists_every_notebook():
    page = (NOTEBOOKS[0].parents[1] / "docs" / "course.md").read_text("utf-8")
    assert re.findall(r"notebooks/(\S+\.ipynb)", page) == [path.name for path in NOTEBOOKS]


def test_second_run_keeps_changed_files_and_updates_the_others(tmp_path, monkeypatch, capsys):
    names = ["changed.ipynb", "deleted.ipynb", "foreign.ipynb", "unchanged.ipynb"]
    (tmp_path / "foreign.ipynb").write_text("foreign")
    monkeypatch.setattr(course, "read_course_files", lambda: dict.fromkeys(map(Path, names), b"old"))
    assert main(["course", str(tmp_path)]) == 0
    (tmp_path / "changed.ipynb").write_text("answers")
    (tmp_path / "deleted.ipynb").unlink()
    monkeypatch.setattr(course, "read_course_files", lambda: dict.fromkeys(map(Path, names), b"new"))
    assert main(["course", str(tmp_path)]) == 0
    assert [(tmp_path / name).read_text() for name in names] == ["answers", "new", "foreign", "new"]
    assert ": changed.ipynb, foreign.ipynb." in capsys.readouterr().out


def test_file_as_directory_is_an_error(tmp_path, capsys):
    (path := tmp_path / "notes.txt").write_text("notes")
    assert main(["course", str(path)]) == 1
    assert "is a file" in capsys.readouterr().err
    assert path.read_text() == "notes"
