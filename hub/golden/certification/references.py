"""Resolves the references of a domain's contributions: to the ids of golden records, or to the keys of plain records.

A contribution whose target has no golden record waits in quarantine, and a later pass releases it. That takes a pass
for each level of a hierarchy, and never ends for records that wait for each other. Such contributions are linked
without the reference first, and get it in the pass after that.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.golden.look_up import look_up
from hub.golden.scope import Scope
from hub.records.circles import with_descendants
from hub.records.look_up import present_key
from hub.schema.fields import Field

statements = Statements(__file__)

LEVELS_ONE_BY_ONE = 6
"""How many levels of a hierarchy get a pass each. All deeper levels share one.

Matching can compare the golden records of two parents only if those were linked in an earlier pass.
"""


class References:
    def __init__(self, run: Run, scope: Scope, sql: Callable[..., Any]) -> None:
        self.run, self.scope, self.sql = run, scope, sql
        self.fields = [field for field in scope.entity.declared if field.target]
        self.coming: Mapping[str, InputTable] | None = {}
        """The batch's input, for as long as entities that this domain refers to are still to be written."""
        self.links_waiting = False
        """Whether this pass links the contributions that wait only for each other."""

    @property
    def ahead(self) -> list[Field]:
        """The references to other entities that a batch writes after this domain."""
        return [field for field in self.fields if field.is_ahead and field.target != self.scope.name]

    def resolve(self) -> None:
        if not self.fields:
            return
        self.sql("note_references", keys=SQL(" UNION ALL ").join(map(self._noted, self.fields)))
        if self.links_waiting:
            self._leave_out_waiting()
        for field in self.ahead:
            if not field.required and (table := (self.coming or {}).get(str(field.target))):
                self._run("leave_out_coming", field, input=table.name)
        for field in self.fields:
            self._run("resolve_references", field)

    def watch_kept(self) -> None:
        """Note the targets of the earlier references that links keep.

        Call this once the links have their new values.
        """
        for field in self.fields:
            self._run("watch_kept", field, kept=_keys(field, SQL("sent.value")))

    def follow_targets(self, effects: Effects) -> None:
        """Mark as due the links that refer to a plain record which this batch created, renamed or has yet to write."""
        for name in {str(field.target) for field in self.fields if not field.to_domain} & effects.written:
            target = self.run.configuration.all_entities[name]
            touched = effects.touched(self.run.batch, target)
            keys = statements.compose("changed_keys", touched=touched, table=Identifier(target.table))
            self.sql("mark_referrers", {"target": name}, keys=keys)
        for name, table in (self.coming or {}).items():
            if any(field.target == name for field in self.ahead):
                self.sql("mark_referrers", {"target": name}, keys=SQL("SELECT key FROM {}").format(table.name))

    def mark_waiting(self) -> bool:
        """Have the next pass link the contributions that wait for others of this domain. False if there are none."""
        self.links_waiting = bool(self.scope.own_references and self.sql("mark_waiting").rowcount)
        return self.links_waiting

    def _leave_out_waiting(self) -> None:
        own = [field for field in self.fields if field.target == self.scope.name and not field.required]
        waits = [(field, id, parent) for field in self.fields for id, parent in self._run("read_waits", field)]
        unlinked = {id for (id,) in self.sql("read_linkable")}
        stuck = [id for field, id, parent in waits if field not in own or parent not in unlinked]
        stuck += [id for _, id, _ in waits if id not in unlinked]
        free = unlinked.difference(with_descendants(stuck, ((id, parent) for _, id, parent in waits)))
        for field in own:
            ids = [id for waiting, id, _ in waits if waiting is field and id in free]
            self.sql("leave_out_waiting", {"field": field.name, "links": ids})

    def _noted(self, field: Field) -> Composable:
        cell = SQL("cleaned.values ->> {}").format(field.name)
        return SQL("SELECT {} AS target, {} AS key").format(field.target, _keys(field, cell))

    def _run(self, name: str, field: Field, **parts: Composable) -> Any:
        given = {"field": field.name, "target": field.target, "to_domain": field.to_domain}
        return self.sql(name, given, **_look_up_parts(self.scope, field), **parts)


def resolved(scope: Scope, field: Field, publisher: str, cells: list[str]) -> dict[str, str | None]:
    """Outside a batch: for each of a publisher's cells, what its link would hold."""
    given = {"publisher": publisher or None, "cells": cells}
    return dict(statements.run("resolve_cells", given, **_look_up_parts(scope, field))) if cells else {}


def _look_up_parts(scope: Scope, field: Field) -> dict[str, Composable]:
    """`keys` are those in `sent.cell`, `named` is what `item.key` names, and `cell` joins each `target` of these."""
    key, target = SQL("item.key"), scope.configuration.all_entities[str(field.target)]
    if field.to_domain:
        found = look_up(replace(scope, name=target.name), SQL("sent.publisher"), key)
        named = statements.compose("named_golden", found=found)
    else:
        named = statements.compose("named_record", key=present_key(scope.location, target, key))
    cell = SQL("""hub_cell(array_agg(DISTINCT target COLLATE "C"))""" if field.many else "min(target)")
    return {"keys": _keys(field, SQL("sent.cell")), "named": named, "cell": cell}


def _keys(field: Field, cell: Composable) -> Composable:
    return SQL("unnest(hub_items({}))").format(cell) if field.many else cell
