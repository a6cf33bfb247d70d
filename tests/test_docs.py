"""Every Python block of the README and the docs runs: a page's blocks in turn, in an empty directory."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


def extract_script(page):
    """Return the Python blocks of `page`, padded so that their line numbers match the page."""
    text, code = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n")) + textwrap.dedent(block[2])
    return code


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if extract_script(page)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    # A subprocess isolates each page from the imports and registrations of the others.
    launcher = "import sys; exec(compile(sys.stdin.read(), sys.argv[1], 'exec'))"
    command = [sys.executable, "-X", "utf8", "-c", launcher, page]
    result = subprocess.run(
        command,
        input=extract_script(page),
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, result.stderr
