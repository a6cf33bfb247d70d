"""A progress bar that appears only for long jobs."""

import sys
from collections.abc import Iterable, Iterator, Sized
from functools import cache
from threading import RLock
from time import monotonic
from typing import Any

lazy from tqdm import tqdm

PROGRESS_DELAY_SECONDS = 2.0


def track_progress[T](items: Iterable[T], label: str, unit: str) -> Iterator[T]:
    """Yield `items`. After `PROGRESS_DELAY_SECONDS`, show a bar in a notebook, or if stderr is a terminal."""
    iterator, start_time = iter(items), monotonic()
    done_count = 0
    for item in iterator:
        yield item
        done_count += 1
        if monotonic() - start_time >= PROGRESS_DELAY_SECONDS:
            break
    else:
        return
    # Jupyter shows stderr in a red box, which remains after the bar is erased. `disable=None` requires a terminal.
    # It cannot move the cursor up, so nested bars share one line.
    is_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    options = {"file": sys.stdout, "disable": False, "position": 0} if is_notebook else {"disable": None}
    total = len(items) if isinstance(items, Sized) else None
    yield from _create_bar_class()(
        iterator, label, total, initial=done_count, unit=f" {unit}", leave=False, miniters=1, **options
    )


@cache
def _create_bar_class() -> Any:
    """Subclass the text bar, without its monitor thread and process lock. `tqdm.auto` warns without ipywidgets."""
    return type("ProgressBar", (tqdm,), {"monitor_interval": 0, "_lock": RLock()})
