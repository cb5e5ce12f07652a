"""ASSAY_HOME, and the values that are generated there on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hub.errors import Refused


def find_home() -> Path:
    named = os.environ.get("ASSAY_HOME")
    if named:
        return Path(named).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("assay", appauthor=False)


def remembered(path: Path, generate: Callable[[], str]) -> str:
    """Read a private file, generating it if it is missing. Commands that race to do so all get the same text."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(generate())
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        return path.read_text().strip()
    except OSError as error:
        raise Refused(
            "bad_home", f"Assay cannot use {path.parent}: {error.strerror}. Set ASSAY_HOME to a folder of your own."
        ) from None
