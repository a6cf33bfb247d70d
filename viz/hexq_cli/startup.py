"""Process-wide settings that shorten a command. They suit only a process that runs one command and exits."""

import atexit
import gc
import sys
from importlib import import_module

_GC_THRESHOLD = 1_000_000
_DEFERRED_IMPORTERS = ("scipy._lib._testutils", "scipy._lib._util", "scipy.sparse.csgraph._laplacian")
"""Modules whose imports (`numpy.testing`, `numpy.f2py`, `scipy.linalg`) take a third of a short command."""


def configure_garbage_collector() -> None:
    """Collect less often, and skip the collection at exit, which would only free the imported modules."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)


def import_sparse_graphs() -> None:
    """Import `scipy.sparse.csgraph`, with the imports of `_DEFERRED_IMPORTERS` made lazy (PEP 810)."""
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, imported, names: importer in _DEFERRED_IMPORTERS)
    sys.set_lazy_imports("all")
    try:
        import_module("scipy.sparse.csgraph")
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)
