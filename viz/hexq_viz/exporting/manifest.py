"""The export manifest, and the overwrite rule of every command.

A command replaces or removes a file only if the manifest in its directory shows that hexq wrote it and that it is
unchanged. The manifest has the format of `sha256sum`. Version 2 adds comment lines: one with the version, and
`# group NAME` above the files of each group. Version 1 has no groups.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from hexq_graph.utils.files import write_bytes

MANIFEST_NAME = ".hexq-export"
DEFAULT_GROUP, VERSION_1_GROUP = "other", "version-1"
_VERSION_PREFIX, _GROUP_PREFIX, _VERSION = "# hexq manifest version ", "# group ", "2"


def write_output(path: str | os.PathLike[str], data: bytes) -> Path:
    """Write a command's single output file under the overwrite rule."""
    return write_tracked_files(Path(path).parent, {Path(path).name: data})[0]


def write_tracked_files(
    directory: Path,
    contents: Mapping[str, bytes],
    group: str = DEFAULT_GROUP,
    is_stale: Callable[[str, str], bool] = lambda name, group: False,
) -> list[Path]:
    """Write files under the overwrite rule, and record them in the manifest.

    Parameters
    ----------
    directory
        The output directory. It is created if necessary.
    contents
        The bytes of each file, by name.
    group
        A label that the manifest stores with these files.
    is_stale
        Given the name and group of any other recorded, unchanged file, returns whether to remove it.
    """
    new_entries = {_format_entry(name, data): group for name, data in contents.items()}
    check_overwrite_allowed(directory, contents, new_entries)
    directory.mkdir(parents=True, exist_ok=True)
    old_entries = _read_manifest(directory)
    _write_manifest(directory, old_entries | new_entries)  # first, so that an interrupted run can be repeated
    paths = [write_bytes(directory / name, data) for name, data in contents.items()]

    # Only names from the directory listing are removed, so a manifest entry cannot refer to another directory.
    existing_names, kept_entries = {path.name for path in directory.iterdir()}, {}
    for entry, old_group in old_entries.items():
        name = entry.partition("  ")[2]
        if name in existing_names and name not in contents:
            if is_stale(name, old_group) and _is_recorded(directory / name, [entry]):
                (directory / name).unlink()
                existing_names.remove(name)
            else:
                kept_entries[entry] = old_group
    _write_manifest(directory, kept_entries | new_entries)
    return paths


def check_overwrite_allowed(directory: Path, names: Iterable[str], extra_entries: Collection[str] = ()) -> None:
    """Raise FileExistsError if a file in `names` exists and matches neither the manifest nor `extra_entries`."""
    if directory.exists() and not directory.is_dir():
        raise NotADirectoryError(f"{directory} is a file; give a directory to write to")
    entries = {*_read_manifest(directory), *extra_entries}
    paths = [directory / name for name in names]
    if conflicts := [path.name for path in paths if os.path.lexists(path) and not _is_recorded(path, entries)]:
        raise FileExistsError(
            f"nothing was written, because {directory.absolute()} has files that hexq did not write, or that were "
            f"changed since: {', '.join(conflicts)}. Move them, or choose another output path"
        )


def _is_recorded(path: Path, entries: Collection[str]) -> bool:
    return path.is_file() and not path.is_symlink() and _format_entry(path.name, path.read_bytes()) in entries


def _format_entry(name: str, data: bytes) -> str:
    return f"{sha256(data).hexdigest()}  {name}"


def _read_manifest(directory: Path) -> dict[str, str]:
    """Return the group of each entry."""
    path, entries, group = directory / MANIFEST_NAME, {}, VERSION_1_GROUP
    for line in path.read_text("utf-8").splitlines() if path.exists() else ():
        if line.startswith(_VERSION_PREFIX):
            if (version := line.removeprefix(_VERSION_PREFIX)) != _VERSION:
                raise ValueError(f"{path} has format version {version}; upgrade hexq, or choose another directory")
        elif line.startswith(_GROUP_PREFIX):
            group = line.removeprefix(_GROUP_PREFIX)
        else:
            entries[line] = group
    return entries


def _write_manifest(directory: Path, entries: Mapping[str, str]) -> None:
    lines = [_VERSION_PREFIX + _VERSION]
    for group in sorted(set(entries.values())):
        lines += [_GROUP_PREFIX + group, *sorted(entry for entry in entries if entries[entry] == group)]
    write_bytes(directory / MANIFEST_NAME, "".join(f"{line}\n" for line in lines).encode())
