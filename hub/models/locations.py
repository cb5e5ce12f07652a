"""Tenants, their locations, and the base of everything that a location owns."""

from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.contrib.postgres.functions import RandomUUID
from django.db import models
from django.db.models.functions import Now

Owned = TypeVar("Owned", bound=models.Model)


class Tenant(models.Model):
    slug = models.SlugField(unique=True)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.slug


class Location(models.Model):
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="locations")
    slug = models.SlugField(db_index=False)
    maintenance = models.BooleanField(db_default=False)
    erasure_secret = models.UUIDField(db_default=RandomUUID(), help_text="The key of the hashes of erased keys.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "slug"], name="location_name")]

    def __str__(self) -> str:
        return f"{self.tenant.slug}/{self.slug}"


class MissingLocation(Exception):
    """A bug: a query would have seen every tenant."""


class ScopedManager(models.Manager[Owned]):
    def get_queryset(self) -> NoReturn:
        raise MissingLocation(f"Use {self.model.__name__}.objects.of(location).")

    def of(self, location: Location) -> models.QuerySet[Owned]:
        if not isinstance(location, Location):
            self.get_queryset()
        return super().get_queryset().filter(location=location)


def bookkeeping_key(to: str | type[models.Model], **options: Any) -> Any:
    """A reference with no constraint or index: on a bulk table these cost seconds per million rows."""
    return models.ForeignKey(to, models.DO_NOTHING, db_constraint=False, db_index=False, **options)


class Scoped(models.Model):
    """`objects` fails without a location. `unscoped` is for inserts, relations and the workers."""

    location = bookkeeping_key(Location, related_name="+")

    unscoped: ClassVar[models.Manager[Self]] = models.Manager()
    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True


class ConfigurationVersion(Scoped):
    version = models.IntegerField()
    text = models.TextField(help_text="The whole document, as TOML.")
    actor = models.TextField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "version"], name="configuration_version")]
