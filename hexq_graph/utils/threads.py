"""Run independent array computations on several cores. NumPy and SciPy release the interpreter lock for them."""

import os
from collections.abc import Callable, Iterator, Sequence
lazy from concurrent.futures import ThreadPoolExecutor

_MAX_THREAD_COUNT = 4  # more would mostly wait for the interpreter lock and for memory


def map_in_threads[T, Result](function: Callable[[T], Result], items: Sequence[T]) -> Iterator[Result]:
    """Like `map`, but concurrent. After an error or an interrupt, the calls that have not started are cancelled.

    >>> list(map_in_threads(abs, [-1, 2]))
    [1, 2]
    """
    thread_count = min(len(items), os.process_cpu_count() or 1, _MAX_THREAD_COUNT)
    if thread_count < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items)
