"""The installed program: its version, and how its processes start."""

import gc
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

ASSAY = [sys.executable, "-P", "-m", "portal"]
"""Runs `assay` as a child process. -P keeps the user's folder off the import path."""


def collect_garbage_rarely() -> None:
    """Imports and parsed records leave little garbage, yet looking for it would take a sixth of their time.

    The threshold is above what all imports make, so a short command never looks.
    """
    gc.set_threshold(250_000)


@contextmanager
def importing_polars() -> Iterator[None]:
    """A batch will need it, and storing that batch's file mostly waits for the disk."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(usual / 50)  # Otherwise each read and write would wait that long for the import.
        thread.submit(import_module, "polars")
        try:
            yield
        finally:
            sys.setswitchinterval(usual)


def version() -> str:
    from importlib import metadata

    return metadata.version("assay-hub")
