"""Refused calls. Each has a stable code for scripts and a message for people."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Refused(Exception):
    """Bad input. Raised while a batch runs, it fails that batch with this cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class NotFound(Refused):
    """No such object in this location, whether or not another location has one."""


class Forbidden(Refused):
    """The caller's role or publisher does not allow this."""


class WrongState(Refused):
    """A valid call, at the wrong moment."""


class TooLarge(Refused):
    """Input past a stated limit."""


class Unavailable(Refused):
    """Worth trying again later: maintenance, a busy queue, a full disk."""


class StorageAway(Unavailable):
    """The file store has a passing fault. A batch that meets it waits, and does not fail."""


@contextmanager
def ignoring_bad_input() -> Iterator[None]:
    """Suppresses a refusal, except an outage: that says nothing about the input."""
    try:
        yield
    except Unavailable:
        raise
    except Refused:
        pass


def unknown(what: str, name: str, valid: Iterable[str], kind: type[Refused] = Refused) -> Refused:
    """Give `NotFound` as the `kind` where the name is part of an address."""
    choices = ", ".join(sorted(valid))
    remedy = f"Choose from: {choices}." if choices else "This location has none."
    return kind(f"unknown_{what.lower().replace(' ', '_')}", f"There is no {what} '{name}'. {remedy}")
