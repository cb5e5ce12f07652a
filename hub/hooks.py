"""Hooks: the operator's Python functions, called inside a batch before or after it writes records."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Literal, get_args

from django.conf import settings

from hub.models import Batch, Location

Operation = Literal["create", "update", "move", "delete"]
Moment = Literal["before", "after"]


@dataclass
class Row:
    """One record. `old` is empty for a create and `new` for a delete. A before-hook may change `new`."""

    key: str
    old: dict[str, Any]
    new: dict[str, Any]
    rejections: list[tuple[str | None, str]] = field(default_factory=list)

    def reject(self, message: str, field: str | None = None) -> None:
        self.rejections.append((field, message))


@dataclass(frozen=True)
class Call:
    location: Location
    batch: Batch
    entity: str
    operation: Operation
    moment: Moment
    preview: bool
    rows: list[Row]


Hook = Callable[[Call], None]

_registered: dict[tuple[str, Operation, Moment], list[Hook]] = {}


def hook(entity: str, operation: Operation, moment: Moment) -> Callable[[Hook], Hook]:
    """Register a function. Stack the decorator to use one function for several operations."""
    if operation not in get_args(Operation) or moment not in get_args(Moment):
        raise ValueError(f"A hook takes an operation of {get_args(Operation)} and a moment of {get_args(Moment)}.")

    def register(function: Hook) -> Hook:
        _registered.setdefault((entity, operation, moment), []).append(function)
        return function

    return register


def hooks_for(entity: str, operation: Operation, moment: Moment) -> list[Hook]:
    _import_hook_modules(tuple(settings.ASSAY_HOOKS))
    return _registered.get((entity, operation, moment), [])


@cache
def _import_hook_modules(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)
    for entry_point in entry_points(group="assay.hooks"):
        entry_point.load()
