"""Refusals of input past the stated limits, which are settings."""

from django.conf import settings

from hub.errors import TooLarge

MAX_ROW_BYTES = 32 << 20
"""The limit for one line of text, or one JSON or XML record. It keeps memory flat whatever a file holds."""


def check_columns(count: int) -> None:
    if count > settings.ASSAY_MAX_COLUMNS:
        raise TooLarge(
            "too_many_columns",
            f"The table has {count:,} columns, and the limit is {settings.ASSAY_MAX_COLUMNS:,}. "
            "Remove those that you do not need.",
        )


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            "unpacks_too_large",
            f"The file unpacks to more than the limit of {limit:,} bytes. Split it, or send it as plain CSV.",
        )


def check_row_size(size: int) -> None:
    if size > MAX_ROW_BYTES:
        raise TooLarge(
            "row_too_large",
            f"One row or record is larger than {MAX_ROW_BYTES >> 20} MiB. Check that this is the right file.",
        )
