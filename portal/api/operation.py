"""The description of one call, from which come both its checks and its part of the OpenAPI schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rest_framework import serializers

from portal.api.inputs import Input
from portal.api.shapes import Report
from portal.models import Role

MAX_WAIT_SECONDS = 60


def wait_field(until: str) -> serializers.FloatField:
    help_text = f"Hold the answer until {until}, for at most this many seconds."
    return serializers.FloatField(default=0, min_value=0, max_value=MAX_WAIT_SECONDS, help_text=help_text)


class Waiting(Input):
    wait = wait_field("the batch has ended")

    def validate_wait(self, seconds: float) -> float:
        if not seconds >= 0:
            raise serializers.ValidationError("Give a number of seconds.")
        return seconds


@dataclass(frozen=True)
class Operation:
    act: Callable[..., Any]
    """Takes the `Call` and the path's names. Gives JSON, a batch if the answer is a report, or a download."""
    role: Role
    answer: type[serializers.Serializer[Any]] | Sequence[str]
    """A shape of JSON, or the media types of a download."""
    status: int
    query: type[Input]
    body: type[Input] | None
    limits_itself: bool
    """It shows and changes only the caller's entities, though its path names none. See `Rights.admit`."""
    commits_itself: bool
    """The act is one transaction already, so the call needs none around it."""

    @cached_property
    def takes_file(self) -> bool:
        return self.body is not None and "file" in self.body().fields


def operation(
    role: Role,
    answer: type[serializers.Serializer[Any]] | Sequence[str],
    status: int = 200,
    *,
    query: type[Input] = Input,
    body: type[Input] | None = None,
    limits_itself: bool = False,
    commits_itself: bool = False,
) -> Callable[[Callable[..., Any]], Operation]:
    """`role` is the least that may make the call. The function's docstring goes into the schema."""
    query = Waiting if answer is Report else query
    return lambda act: Operation(act, role, answer, status, query, body, limits_itself, commits_itself)
