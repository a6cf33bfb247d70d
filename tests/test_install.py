"""The package works outside its checkout, installed from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run_command(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.slow
@pytest.mark.parametrize("source_type", ["wheel", "git"])
def test_export_and_course_run_from_an_installed_copy(source_type, tmp_path):
    source, site, pip = tmp_path / "source", tmp_path / "site", (sys.executable, "-m", "pip")
    for package in ("hexq_graph", "viz", "notebooks", "docs"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    offline_flags = ("--no-deps", "--no-build-isolation", "--no-index")
    if source_type == "wheel":
        run_command(*pip, "wheel", *offline_flags, "--wheel-dir", tmp_path, source)
        [package] = tmp_path.glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            run_command(*git, *command)
        package = f"git+{source.as_uri()}"
    run_command(*pip, "install", *offline_flags, "--target", site, package)

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    module_paths = run_command(
        sys.executable, "-c", "import hexq_graph, hexq_viz; print(hexq_graph, hexq_viz)", **options
    )
    assert module_paths.count(str(site)) == 2
    run_command(shutil.which("hexq", path=site / "bin"), "export", "taxi", "-o", "diagrams", **options)
    assert "putdown" in (tmp_path / "diagrams" / "dag.svg").read_text("utf-8")
    run_command(shutil.which("hexq", path=site / "bin"), "course", "course", **options)
    for pattern, directory in [("*.ipynb", ROOT / "notebooks"), ("docs/*.md", ROOT), ("docs/gallery/*.png", ROOT)]:
        copied_names = {path.name for path in (tmp_path / "course").glob(pattern)}
        assert copied_names and copied_names == {path.name for path in directory.glob(pattern)}
