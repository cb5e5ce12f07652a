"""The installed program: its version, and how to start it."""

import sys

ASSAY = [sys.executable, "-P", "-m", "portal"]
"""Runs `assay` as a child process. -P keeps the user's folder off the import path."""


def version() -> str:
    from importlib import metadata

    return metadata.version("assay-hub")
