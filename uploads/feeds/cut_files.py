"""Holds a delivery that looks cut off.

A CSV or JSON Lines file has no mark for its end, so one whose transfer broke off can be read like a whole one.
What gives it away is how the previous file ended.
"""

import hashlib
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from hub.errors import ignoring_bad_input
from uploads.feeds.baseline import Baseline
from uploads.feeds.delivery import LAST_KEYS, Delivery
from uploads.loading.upload import stored_file
from uploads.models import FeedRun
from uploads.readers.text import GZIP

FEW_LAST_ROWS = 2
"""Up to this many rows may be missing from the end of a file without holding it."""

TAIL_BYTES = 1 << 16
PADDING = b"\0\x1a"
"""Half of a UTF-16 character, and the mark that old programs put at a file's end."""


class Ending(TypedDict):
    line_end: bool | None
    """Whether its last line ended. None unless the file is plain CSV."""
    keys: dict[str, list[str]]
    """By entity, hashes of the last keys. Only hashes are stored, so that an erase has nothing to remove here."""


def ending_of(delivery: Delivery, tail: bytes) -> Ending:
    is_plain = delivery.assigned.table.separator and tail
    return {
        "line_end": tail.rstrip(PADDING).endswith((b"\n", b"\r")) if is_plain else None,
        "keys": {name: list(map(_digest, rows.last_keys)) for name, rows in delivery.entities.items()},
    }


def tail_of(path: Path) -> bytes:
    """A file's last bytes. Empty for gzip, whose checksum already shows a cut."""
    with path.open("rb") as file:
        if file.read(2) == GZIP:
            return b""
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        return file.read()


def hold_if_cut(delivery: Delivery, tail: bytes, baselines: Sequence[Baseline], previous: FeedRun) -> None:
    """`baselines` are those of the entities that the rows stand for, already compared."""
    table, ending = delivery.assigned.table, ending_of(delivery, tail)
    is_json_lines = table.header_line is None and table.sheet is None and not tail.rstrip().endswith(b"]")
    if previous.ending is None or not (table.separator or is_json_lines):
        return
    lost, last_differs = 0, delivery.ends_broken
    for baseline in baselines:
        name = baseline.entity.name
        keys = {"earlier": previous.ending["keys"].get(name, []), "later": delivery.entities[name].last_keys.to_list()}
        gone, added, differs = baseline.sql("compare_endings", previous=previous.batch_id, **keys).fetchone()
        # New rows in the place of the last ones show that the file went on.
        lost, last_differs = max(lost, gone if gone == LAST_KEYS else gone - added), last_differs or differs
    if ending["line_end"] is False and last_differs and (previous.ending["line_end"] or _is_cut_line(tail, previous)):
        sign = "its last row differs from the previous file's, and stops without a line end"
    elif lost > FEW_LAST_ROWS:
        sign = f"it lacks the last {lost}{' or more' if lost == LAST_KEYS else ''} rows of the previous file"
    else:
        return
    message = f"The file looks cut off: {sign}. If it is whole, approve it; if not, deliver it again."
    baselines[0].run.hold("file_looks_cut", message)


def _is_cut_line(tail: bytes, previous: FeedRun) -> bool:
    """Whether the last line is the beginning of a longer one in the previous file."""
    line = tail[max(tail.rfind(b"\n"), tail.rfind(b"\r"), 0) :]
    with (
        ignoring_bad_input(),
        stored_file(previous.load).on_disk() as path,
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        end = content.find(line) + len(line)
        return end >= len(line) and content[end : end + 2].strip(PADDING)[:1] not in b"\r\n"
    return False


def _digest(key: str) -> str:
    """As `compare_endings.sql` makes it."""
    return hashlib.sha256(key.encode()).hexdigest()[:12]
