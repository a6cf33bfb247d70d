"""The overwrite rule of every command, and the removal of stale exported files."""

from hashlib import sha256

import pytest

from hexq_cli.main import main


def run_export(model, directory, file_format="graphml"):
    assert main(["export", model, "-o", str(directory), "--format", file_format]) == 0
    return {path.name for path in directory.iterdir()}


@pytest.mark.parametrize(
    ("command", "name"),
    [("explore", "page.html"), ("export", "table.csv"), ("export", "dag.svg"), ("explain --orders", "orders.svg")],
)
@pytest.mark.slow
def test_command_replaces_only_unchanged_tracked_file(command, name, tmp_path, capsys):
    path = tmp_path / name
    arguments = [*command.split(), "-o", str(path), "hanoi", "--set"]
    path.write_text("user content")
    assert main([*arguments, "n=2"]) == 1
    assert path.read_text() == "user content"
    assert name in capsys.readouterr().err

    path.unlink()
    assert main([*arguments, "n=2"]) == 0
    first_output = path.read_bytes()
    assert main([*arguments, "n=3"]) == 0
    assert path.read_bytes() != first_output

    path.write_bytes(edited := path.read_bytes() + b"\n")
    assert main([*arguments, "n=2"]) == 1
    assert path.read_bytes() == edited


@pytest.mark.slow
def test_export_removes_only_unchanged_stale_files(tmp_path):
    directory = tmp_path / "shared"
    run_export("taxi", directory, "graphml,json")
    (directory / "level-3.json").write_text("edited")
    (directory / "level-9.graphml").write_text("user content")
    assert main(["export", "taxi", "-o", str(directory / "taxi.csv")]) == 0
    expected = run_export("rooms", tmp_path / "clean") | {"level-3.json", "level-9.graphml", "taxi.csv"}
    assert run_export("rooms", directory) == expected


def test_export_keeps_other_formats_of_same_hierarchy(tmp_path):
    assert run_export("rooms", tmp_path, "json") < run_export("rooms", tmp_path, "graphml")


def test_version_1_manifest_is_read(tmp_path):
    directory = tmp_path / "output"
    directory.mkdir()
    names = ["dag.graphml", "level-3.graphml", "level-3.svg", "episodes.csv", "../level-4.svg"]
    for name in names:
        (directory / name).write_bytes(b"old")
    (directory / ".hexq-export").write_text("".join(f"{sha256(b'old').hexdigest()}  {name}\n" for name in names))
    assert run_export("rooms", directory) == run_export("rooms", tmp_path / "clean") | {"episodes.csv"}
    assert (directory / "dag.graphml").read_bytes() != b"old"
    assert (tmp_path / "level-4.svg").exists()


def test_newer_manifest_is_rejected(tmp_path, capsys):
    (tmp_path / ".hexq-export").write_text("# hexq manifest version 3\n")
    assert main(["export", "rooms", "-o", str(tmp_path / "rooms.csv")]) == 1
    assert "version 3" in capsys.readouterr().err
