"""Which names a feed's pattern matches, in the inbox and on other systems alike."""

from fnmatch import fnmatchcase

UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


def is_match(name: str, pattern: str) -> bool:
    """In any letter case. Hidden files never match, nor do those that a program has not finished."""
    is_unfinished = name.startswith((".", "~$")) or name.lower().endswith(UNFINISHED_SUFFIXES)
    return fnmatchcase(name.lower(), pattern.lower()) and not is_unfinished
