"""A command imports only the libraries that it uses, and its output does not depend on the process."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from hexq_cli.main import main
assert main() == 0 and sys.get_lazy_imports() == "normal" and sys.get_lazy_imports_filter() is None
print(*sys.modules)
"""


def list_imported_modules(*arguments):
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize(("command", "output"), [("export", "figures"), ("explore", "page.html")])
def test_svg_output_imports_no_unused_library(command, output, tmp_path):
    modules = list_imported_modules(command, "taxi", "-o", tmp_path / output)
    assert "scipy.sparse.csgraph" in modules
    assert not modules & {"matplotlib", "gymnasium", "numpy.f2py", "numpy.testing"}


@pytest.mark.slow
def test_pdf_is_identical_in_every_process(tmp_path):
    paths = [tmp_path / f"{index}.pdf" for index in range(3)]
    for path in paths:
        list_imported_modules("export", "rooms", "-o", path)
    assert len({path.read_bytes() for path in paths}) == 1
