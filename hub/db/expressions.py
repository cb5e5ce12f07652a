"""SQL inside a query set, for what the ORM has no function for."""

import re
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db.models import BooleanField, Func, Q, TextField, Value


class Sql(Func):
    """`{0}`, `{1}` and so on stand for expressions, or for values, which are bound. Each may be used several times."""

    def __init__(self, text: str, *parts: Any, output_field: Any = None) -> None:
        expressions = (part if hasattr(part, "resolve_expression") else Value(part) for part in parts)
        super().__init__(*expressions, output_field=output_field or TextField())
        self.text = text

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> tuple[str, Any]:
        compiled = [_compiled(compiler, each) for each in self.get_source_expressions()]
        pieces, values = re.split(r"\{(\d+)\}", self.text), []
        for place in range(1, len(pieces), 2):
            pieces[place], bound = compiled[int(pieces[place])]
            values += bound
        return f"({''.join(pieces)})", tuple(values)


def _compiled(compiler: Any, expression: Any) -> Any:
    try:
        return compiler.compile(expression)
    except EmptyResultSet:  # Django's word for a condition that no row meets.
        return "false", ()


def holds(text: str, *parts: Any) -> Q:
    return Q(Sql(text, *parts, output_field=BooleanField()))
