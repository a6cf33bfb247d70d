"""Copy the course's notebooks and the manual to a directory."""

import argparse
import re
import shlex
from pathlib import Path

lazy from hexq_viz.exporting import manifest

_MANUAL_SUFFIXES = {".md", ".png", ".gif", ".svg"}
_SOURCE_LINK_PATTERN = re.compile(rb"\[([^\[\]]+)\]\(\.\./(?!notebooks/)[^)]*\)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path, help="a file that was changed in it is never replaced")


def run_command(args: argparse.Namespace) -> None:
    contents, kept_paths = read_course_files(), []
    for path, data in contents.items():
        target = args.directory / path
        try:
            manifest.write_output(target, data)
        except FileExistsError:
            kept_paths.append(path.as_posix())
    print(f"Wrote {len(contents) - len(kept_paths)} files to {args.directory}.")
    if kept_paths:
        print(f"Kept, because they were changed or hexq did not write them: {', '.join(kept_paths)}.")
    print(f"To start, run: jupyter lab {shlex.quote(str(args.directory))}")


def read_course_files() -> dict[Path, bytes]:
    """Return the bytes of each notebook and each file of the manual, by its path in the output directory.

    JupyterLab opens no file above its root directory. So the manual, which is beside the notebooks in the source tree,
    goes below them, and the links between the two are rewritten. A link to source code becomes plain text.
    """
    source_directory = Path(__file__).with_name("course_data")
    if not source_directory.is_dir():  # an editable install
        source_directory = Path(__file__).parents[2]
    contents = {
        Path(path.name): path.read_bytes().replace(b"](../docs/", b"](docs/")
        for path in sorted((source_directory / "notebooks").glob("*.ipynb"))
    }
    for path in sorted((source_directory / "docs").rglob("*")):
        relative_path = path.relative_to(source_directory)
        if path.suffix in _MANUAL_SUFFIXES and ".ipynb_checkpoints" not in relative_path.parts:
            data = path.read_bytes()
            if path.suffix == ".md":
                data = _SOURCE_LINK_PATTERN.sub(rb"\1", data).replace(b"](../notebooks/", b"](../")
            contents[relative_path] = data
    return contents
