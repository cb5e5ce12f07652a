"""Where a command writes a file."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hub.errors import Refused


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, so a failure never costs the one that was there."""
    is_special = path.is_symlink() or (path.exists() and not path.is_file())
    written = path if is_special else path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with written.open("wb") as out:
            if not is_special and path.exists():
                written.chmod(path.stat().st_mode)
            yield out
        written.replace(path)
    except OSError as error:
        raise Refused("unwritable_file", f"'{path}' cannot be written: {error.strerror}.") from None
    finally:
        if not is_special:
            written.unlink(missing_ok=True)
