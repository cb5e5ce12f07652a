"""The installed program: its version, and how its processes start."""

import gc
import sys

ASSAY = [sys.executable, "-P", "-m", "portal"]
"""Runs `assay` as a child process. -P keeps the user's folder off the import path."""


def collect_garbage_rarely() -> None:
    """Imports and parsed records leave little garbage, yet looking for it would take a sixth of their time.

    The threshold is above what all imports make, so a short command never looks.
    """
    gc.set_threshold(250_000)


def version() -> str:
    from importlib import metadata

    return metadata.version("assay-hub")
