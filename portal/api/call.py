"""One request, once its token, query and body have been checked. Objects are reached through it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request

from hub.config.document import Configuration, get_configuration
from hub.errors import NotFound, Refused, unknown
from hub.models import Batch, Load, Location
from hub.schema.entities import Entity
from portal.access.permissions import Rights
from portal.models import Token


@contextmanager
def named_in_path() -> Iterator[None]:
    """An unknown name is bad input in a body, but in the path it is an address that does not exist."""
    try:
        yield
    except Refused as refusal:
        raise NotFound(refusal.code, refusal.message) from None


@dataclass
class Call:
    request: Request
    token: Token
    query: dict[str, Any]
    body: dict[str, Any]

    @property
    def location(self) -> Location:
        return self.token.location

    @property
    def actor(self) -> str:
        return self.token.actor

    @property
    def rights(self) -> Rights:
        return Rights.of_token(self.token)

    @cached_property
    def configuration(self) -> Configuration:
        return get_configuration(self.location)

    @property
    def filters(self) -> dict[str, Any]:
        """The query, without its paging."""
        return {name: value for name, value in self.query.items() if name not in ("limit", "cursor", "total")}

    def entity(self, name: str) -> Entity:
        with named_in_path():
            entity = self.configuration.entity(name)
        self.rights.require_entities([entity.name])
        return entity

    def domain(self, name: str) -> str:
        if name not in self.configuration.domains:
            with named_in_path():
                raise unknown("domain", name, self.configuration.domains)
        self.rights.require_entities([name])
        return name

    def loads(self) -> QuerySet[Load]:
        return self.rights.loads(self.location)

    def batches(self) -> QuerySet[Batch]:
        return self.rights.batches(self.location)

    def load(self, id: int) -> Load:
        if load := self.loads().filter(pk=id).first():
            return load
        raise NotFound("unknown_load", f"There is no load {id} that this token may see.")

    def batch(self, id: int) -> Batch:
        if batch := self.batches().filter(pk=id).select_related("load", "location__tenant").first():
            return batch
        raise NotFound("unknown_batch", f"There is no batch {id} that this token may see.")

    def batch_with_file(self, id: int) -> Batch:
        """For a call that gives out the batch's file, or rows of it."""
        batch = self.batch(id)
        self.rights.require_file_of(batch)
        return batch
