"""Atomic file writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds. A failure leaves `path` unchanged."""
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{uuid4().hex}.part")
    try:
        yield temporary_path
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        cause = error.strerror if target.parent.is_dir() else f"there is no directory {Path(path).parent}"
        raise type(error)(f"cannot write {os.fspath(path)}: {cause or error}") from None
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def write_bytes(path: str | os.PathLike[str], data: bytes) -> Path:
    """Write `data` to `path` atomically, and return the path."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)
    return Path(path)
