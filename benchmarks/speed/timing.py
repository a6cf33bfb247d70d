"""Timing and Markdown output."""

import gc
import subprocess
import sys
import time


def measure_time(function, repeats=5, max_seconds=2.0):
    """Return the minimum wall-clock time and the result. Stop after `repeats` runs or `max_seconds`."""
    times = []
    while len(times) < repeats and sum(times) < max_seconds:
        gc.collect()
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_python(*arguments, **options):
    """Run a new interpreter and return its standard output."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def format_duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1 or unit == "µs":
            return f"{float(f'{seconds * scale:.2g}'):g} {unit}"


def format_table(header, rows):
    """Return a Markdown table. Each row is also printed when it is computed, to show progress."""
    lines = [header, ["---"] * len(header)]
    for row in rows:
        print(*row, sep=" | ", flush=True)
        lines.append(row)
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)
