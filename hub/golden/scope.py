"""One domain of one location, as every function here needs it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

from psycopg.sql import Composable

from hub.config.document import Configuration, get_configuration
from hub.config.domains import Domain
from hub.db.statements import Statements, planner
from hub.errors import NotFound, unknown
from hub.models import Location
from hub.schema.entities import Entity

shared_statements = Statements(__file__)
"""The statements that several packages of `hub.golden` run."""


@dataclass(frozen=True)
class Scope:
    location: Location
    configuration: Configuration
    name: str

    @classmethod
    def of(cls, location: Location, name: str) -> Self:
        configuration = get_configuration(location)
        if name not in configuration.domains:
            raise unknown("domain", name, configuration.domains, NotFound)
        return cls(location, configuration, name)

    @property
    def domain(self) -> Domain:
        return self.configuration.domains[self.name]

    @property
    def entity(self) -> Entity:
        return self.configuration.all_entities[self.name].input

    @property
    def queue_mates(self) -> list["Scope"]:
        """The domains of its queue, itself among them, each after those that it refers to."""
        queue_of = self.configuration.queue_of
        names = [name for name in queue_of if name in self.configuration.domains]
        return [
            Scope(self.location, self.configuration, name) for name in names if queue_of[name] == queue_of[self.name]
        ]

    @property
    def is_referred_to(self) -> bool:
        return any(self.name in domain.references.values() for domain in self.configuration.domains.values())

    @property
    def own_references(self) -> list[str]:
        """The fields in which it refers to itself."""
        return [field for field, target in self.domain.references.items() if target == self.name]

    def rows(self, model: Any) -> Any:
        return model.objects.of(self.location).filter(domain=self.name)

    @contextmanager
    def locked(self, only: Literal["acks", "reads"] | None = None) -> Iterator[None]:
        """Lock the domains of this queue until the commit, so that nothing else derives or reads their new requests.

        Each domain has a lock for acks and one for reads, so that one page can be read while another is acked. Whatever
        derives requests needs both, and takes those for acks first.

        It also turns off the planner's choices, because statistics know nothing of this transaction's rows. Joins are
        then hashed, which reads a whole table. To use an index on a large table, a statement must look its rows up: in
        a LATERAL subquery with OFFSET 0, or with `id = ANY(ARRAY(...))`.
        """
        names = sorted(mate.name for mate in self.queue_mates)
        rows = {"acks": names, "reads": [f"{name} reads" for name in names]}
        chosen = rows[only] if only else rows["acks"] + rows["reads"]
        shared_statements.run_prepared("lock_domains", {"location": self.location.pk, "domains": chosen})
        with planner(enable_seqscan=False, enable_nestloop=False, enable_mergejoin=False, jit=False):
            yield

    def sql(
        self, statements: Statements, name: str, values: Mapping[str, Any] | None = None, /, **parts: Composable
    ) -> Any:
        own = {"location": self.location.pk, "domain": self.name, "fields": list(self.domain.fields)}
        own |= {"history": self.entity.history_name, "is_mastered": self.entity.is_mastered}
        return statements.run(name, {**own, **(values or {})}, **parts)
