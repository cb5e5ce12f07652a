"""How the certification of a mastered entity differs from that of a domain."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from psycopg.sql import SQL, Composable, Literal

from hub.config.domains import HUB
from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.objections import as_json
from hub.engine.state import Run
from hub.golden.certification.domain_pass import Certification
from hub.golden.certification.run import Certifier
from hub.golden.scope import Scope
from hub.mastering.own_keys import is_edit

statements = Statements(__file__)


class MasteringCertifier(Certifier):
    def __init__(self, run: Run, tables: Mapping[str, InputTable]) -> None:
        super().__init__(run, tables)
        if any(scope.entity.is_mastered for scope in self.scopes):
            statements.run("begin")

    def _start(self, scope: Scope, upserted: Effects) -> Certification:
        kind = MasteredCertification if scope.entity.is_mastered else Certification
        return kind(self.run, scope, self.first, self.tables.get(scope.name), upserted)


class MasteredCertification(Certification):
    """Also gives each golden record a key, and lists the derived ones in `mastering_derived` for the projection."""

    _passes = 0

    def certify(self) -> None:
        if not self._passes:
            if self.run.batch.undoes_id:
                self._own("take_back_renames")
            self._own("rename_keys")
        super().certify()

    def _needs_a_look(self) -> Composable:
        return SQL("(sent.publisher = {} OR {})").format(HUB, super()._needs_a_look())

    def _resolve_references(self) -> None:
        super()._resolve_references()
        required = [field.name for field in self.scope.entity.declared if field.required]
        self._own("place_own_keys", {"required": required})
        if self.run.objections:
            self._own("hold_objected", {"objections": as_json(self.run.objections, self.scope.name)})

    def _derive(self) -> None:
        if not self._passes and self.input and is_edit(self.run):
            self._own("claim_edits", input=self.input.name, faults=self.run.faults)
        self._own("note_derived", {"pass": self._passes})
        super()._derive()
        self._give_keys()
        # Last, because a pass that closes a circle is rolled back and run again.
        self._passes += 1

    def _give_keys(self) -> None:
        """Give each new golden record the key of its first contribution.

        If that is taken it gets PUBLISHER:KEY, and then PUBLISHER:KEY:2 and so on.
        """
        left, attempt = self._own("list_keyless", {"pass": self._passes}).rowcount, 0
        while left:
            key: Composable = SQL("key")
            if attempt:
                key = SQL("concat(publisher, ':', link_key, {})").format(Literal(f":{attempt}" if attempt > 1 else ""))
            left -= self._own("give_keys", key=key).fetchone()[0]
            if not attempt:
                self._own("hold_merged_keys")
            if left:
                self._own("drop_keyed")
            attempt += 1
        execute("DROP TABLE mastering_keyless")

    @cached_property
    def _values(self) -> dict[str, Any]:
        return {"batch": self.run.batch.pk, "undone": self.run.batch.undoes_id}

    def _own(self, name: str, values: dict[str, Any] | None = None, /, **parts: Composable) -> Any:
        return self.scope.sql(statements, name, self._values | (values or {}), **parts)
