"""Run one job for each student, on several cores if the class is large enough to repay starting the processes."""

from collections.abc import Callable, Iterator, Sequence

lazy from joblib import Parallel, cpu_count, delayed

from hexq_graph.utils.progress import track_progress

MIN_STUDENTS_PER_PROCESS = 30  # starting a process takes as long as about 15 students


def map_students[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items`, in order. `label` names the progress bar.

    >>> list(map_students(len, ["Ada", "Alan"], "Counting"))
    [3, 4]
    """
    results: Iterator[Result] = map(function, items)
    if len(items) >= 2 * MIN_STUDENTS_PER_PROCESS:
        process_count = min(cpu_count(), len(items) // MIN_STUDENTS_PER_PROCESS)
        results = Parallel(process_count, return_as="generator")(map(delayed(function), items))
    for result, _ in zip(results, track_progress(items, label, "students"), strict=True):
        yield result
