"""For the few queries that every call or batch makes. The ORM takes longer to build one than to run it."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

from hub.db.statements import execute

Row = TypeVar("Row", bound=Model)


class PreparedQuery(Generic[Row]):
    """Decorates a function that gives a queryset of whole rows, perhaps with `select_related`.

    The function runs once, with a placeholder for each parameter. Each call then only sends the values.
    """

    def __init__(self, build: Callable[..., QuerySet[Row]]) -> None:
        self._build = build

    def all(self, **values: object) -> list[Row]:
        statement, layout = self._compiled
        return [_with_related(layout, row) for row in execute(statement, values, prepare=True).fetchall()]

    def first(self, **values: object) -> Row | None:
        return next(iter(self.all(**values)), None)

    @cached_property
    def _compiled(self) -> tuple[str, Any]:
        placeholders = {name: RawSQL(f"%%({name})s", ()) for name in inspect.signature(self._build).parameters}
        compiler = self._build(**placeholders).query.get_compiler(DEFAULT_DB_ALIAS)
        # Constants go into the text, so that the plan can use a partial index.
        statement = connection.ops.compose_sql(*compiler.as_sql())  # type: ignore[attr-defined]
        return statement, compiler.klass_info


def from_function(model: type[Row], function: str, arguments: Sequence[object]) -> Row:
    """The row that a function of the database gives."""
    values = {f"argument_{place}": argument for place, argument in enumerate(arguments)}
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    statement = f"SELECT {columns} FROM {function}({', '.join(f'%({name})s' for name in values)})"
    return _instance(model, list(execute(statement, values, prepare=True).fetchone()))


def _with_related(layout: dict[str, Any], row: Sequence[Any]) -> Any:
    instance = _instance(layout["model"], [row[place] for place in layout["select_fields"]])
    for related in layout.get("related_klass_infos", ()):
        if getattr(instance, related["field"].attname) is not None:
            related["field"].set_cached_value(instance, _with_related(related, row))
    return instance


def _instance(model: type[Row], values: list[Any]) -> Row:
    for place, convert in _converters(model):
        values[place] = convert(values[place], None, connection)
    return model.from_db(DEFAULT_DB_ALIAS, (), values)


@cache
def _converters(model: type[Model]) -> list[tuple[int, Callable[..., Any]]]:
    fields: Any = model._meta.concrete_fields
    return [(place, convert) for place, field in enumerate(fields) for convert in field.get_db_converters(connection)]
