"""Run the speed benchmarks, and write the tables and the plot into the performance page.

python -m benchmarks.speed [SECTION ...]

Without arguments it runs every section.
"""

import compileall
import os
import re
import sys
from pathlib import Path

from benchmarks.speed import comparisons, interfaces, scaling

PAGE_PATH = Path(__file__).parents[2] / "docs" / "performance.md"


def plot_scaling():
    scaling.plot_scaling(PAGE_PATH.with_name("scaling.png"))
    return "![Time and storage against the number of states](scaling.png)"


SECTIONS = {
    "arrays": comparisons.compare_from_arrays,
    "discounted": comparisons.compare_discounted,
    "steps": comparisons.compare_from_step_function,
    "unstructured": comparisons.compare_unstructured,
    "scaling": plot_scaling,
    "budgets": interfaces.measure_budgets,
    "features": interfaces.measure_features,
}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"unknown section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
for package in ("hexq_graph", "viz"):  # as pip does on install, so that no command is timed compiling
    compileall.compile_dir(PAGE_PATH.parents[1] / package, quiet=1)
for section in sys.argv[1:] or SECTIONS:
    print(f"{section}: load average {os.getloadavg()[0]:.1f}", flush=True)
    result = SECTIONS[section]()
    pattern = rf"(?s)(?<=<!-- {section} -->\n).*?(?=<!-- end -->)"
    parts = re.split(pattern, PAGE_PATH.read_text("utf-8"), maxsplit=1)
    PAGE_PATH.write_text(f"{result}\n".join(parts), "utf-8")
