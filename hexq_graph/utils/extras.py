"""Import a library that only an optional extra installs."""

import importlib
from typing import Any

from hexq_graph.utils.exceptions import ModelError


def import_extra(module_name: str, extra: str) -> Any:
    """Return the module `module_name`, or raise `ModelError` with the command that installs `extra`."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise ModelError(f'this source requires {module_name}; run: pip install "hexq-graph[{extra}]"') from error
