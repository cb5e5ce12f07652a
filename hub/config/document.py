"""A location's configuration: one versioned document. `hub.upkeep.configure` changes it."""

import tomllib
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import pydantic
from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from pydantic import AfterValidator, PrivateAttr, ValidationInfo, field_validator, model_validator

from hub.config.domains import Domain, describe_domain
from hub.config.entities import (
    EntitySettings,
    describe_entities,
    in_processing_order,
    with_distinct_names,
    with_known_targets,
)
from hub.config.mastered import with_entity_fields, with_entity_rules
from hub.config.retention import Retention
from hub.config.rules import WithRules
from hub.config.stored import UnusableConfiguration, load_stored
from hub.db.prepared import PreparedQuery
from hub.errors import unknown
from hub.models import ConfigurationVersion, Location
from hub.schema.declarations import Codes, Name, Section, SqlName, labelled
from hub.schema.encodings import Encoding
from hub.schema.entities import BUILT_IN_LISTS, ENERGY_TYPES, Entity
from hub.schema.fields import ATTRIBUTE, fold

DEFAULT = "default"
"""The name of the job and of the queue that always exist."""

RESERVED_FIELDS = (
    "key",
    "new_key",
    "operation",
    "publisher",
    "attributes",
    "golden_id",
    "links",
    "load_id",
    "load_row",
    "load_marks",
)
MAX_COLUMN_NAME_BYTES = 63

Share = Annotated[float, pydantic.Field(ge=0, le=1)]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is no IANA time zone, such as Europe/Brussels") from None
    # PostgreSQL reads a bare name such as CET as a fixed offset, without its summer time.
    if "/" not in name and name != "UTC":
        raise ValueError(f"write '{name}' as a region and city, such as Europe/Brussels")
    return name


class LocationSettings(Section):
    time_zone: Annotated[str, AfterValidator(_known_zone)] = pydantic.Field(
        default="UTC", description="For schedules, and for times whose site has no zone, such as Europe/Brussels."
    )
    date_order: Literal["dmy", "mdy"] | None = pydantic.Field(
        default=None, description="Settles 03/04/2026 where the file does not: dmy is 3 April."
    )
    decimal_mark: Literal[".", ","] | None = pydantic.Field(
        default=None, description="Settles 1,234 where the file does not."
    )
    encoding: Encoding | None = pydantic.Field(
        default=None, description="Settles the encoding of a text file where its bytes do not, such as cp1252."
    )
    country: Annotated[str, pydantic.Field(pattern="^[A-Z]{2}$")] | None = pydantic.Field(
        default=None, description="The country of phone numbers without a prefix, as two capitals such as BE."
    )


class Job(Section):
    entities: list[str] | None = pydantic.Field(
        default=None, description="What its batches may change. Default: every entity of its queue."
    )
    queue: Name = pydantic.Field(default=DEFAULT, description="The batches of one queue run one at a time, in order.")
    max_cleared: Share = pydantic.Field(
        default=0.1,
        description="Hold a batch that deletes, or clears a field in, more than this share of records, from 0 to 1.",
    )
    strict: bool = pydantic.Field(default=False, description="Apply nothing if any row is rejected.")
    approval: bool = pydantic.Field(
        default=False, description="Hold every batch that changes its entities for a steward."
    )
    stop_on_failure: bool = pydantic.Field(default=False, description="Pause the queue when a batch fails.")


class ContinuousLoad(Section):
    job: str = pydantic.Field(default=DEFAULT, description="The job of its batches.")
    every_seconds: Annotated[float, pydantic.Field(ge=0.1)] = pydantic.Field(
        default=2, description="How often the rows that have arrived become a batch."
    )


_NO_RULES = WithRules.model_construct()


class Configuration(Section):
    """The hub's sections. The setting ASSAY_CONFIGURATION names a subclass with those of the other packages."""

    location: LocationSettings = pydantic.Field(
        default=LocationSettings(), description="The time zone, and what settles a value that could be read two ways."
    )
    lists: dict[Name, Codes] = pydantic.Field(
        default={}, description="The codes that a field may hold. Stewards can keep these too."
    )
    entities: dict[SqlName, EntitySettings] = pydantic.Field(
        default={}, description="Kinds of record that are stored as they are sent."
    )
    jobs: dict[Name, Job] = pydantic.Field(
        default={}, description="Which entities a batch may change, in which queue, and who must approve."
    )
    continuous_loads: dict[Name, ContinuousLoad] = pydantic.Field(
        default={}, description="Loads that stay open, for systems that keep sending rows."
    )
    domains: dict[SqlName, Domain] = pydantic.Field(
        default={}, description="Kinds of record that several systems describe, merged into golden records."
    )
    retention: Retention = pydantic.Field(
        default=Retention(), description="How long files, messages and history are kept."
    )

    _version: int = PrivateAttr(0)

    @property
    def version(self) -> int:
        return self._version

    @cached_property
    def all_entities(self) -> dict[str, Entity]:
        """The built-in entities, the location's own and its domains, in processing order."""
        plain = {entity.name: entity for entity in describe_entities(self.entities, self.all_lists)}
        described = [
            *(
                replace(entity, is_mastered=name in self.domains, checks=self.rules_of(name).record_checks)
                for name, entity in plain.items()
            ),
            *(describe_domain(name, each, self.all_lists) for name, each in self.domains.items() if name not in plain),
        ]
        stated = [name for sections in (self.entities, self.domains) for name in sections if sections[name].plural]
        return in_processing_order(with_known_targets(with_distinct_names(described, stated)))

    @cached_property
    def all_lists(self) -> dict[str, Codes]:
        """A list with the name `energy_type` adds to that built-in list. One with any other name stands alone."""
        return _with_built_in(self.lists)

    @cached_property
    def all_jobs(self) -> dict[str, Job]:
        return {DEFAULT: Job(), **self.jobs}

    @cached_property
    def queue_of(self) -> dict[str, str]:
        """Each entity's queue: that of the jobs that name it, else the default one."""
        queues: dict[str, str] = {}
        for name, job in self.jobs.items():
            for entity in job.entities or ():
                if entity not in self.all_entities:
                    raise ValueError(f"job '{name}': {unknown('entity', entity, self.all_entities).message}")
                if queues.setdefault(entity, job.queue) != job.queue:
                    raise ValueError(f"'{entity}' is in two queues, '{queues[entity]}' and '{job.queue}'; choose one")
        return {entity: queues.get(entity, DEFAULT) for entity in self.all_entities}

    def entity(self, name: str) -> Entity:
        """By its name or plural, in any letter case."""
        # The spellings are tried by rank, so that one entity's own name wins over another's with an s.
        for spellings in zip(*(entity.spellings for entity in self.all_entities.values()), strict=True):
            for spelling, entity in zip(spellings, self.all_entities.values(), strict=True):
                if fold(spelling) == fold(name):
                    return entity
        raise unknown("entity", name, self.all_entities)

    def rules_of(self, entity: str) -> WithRules:
        """The section with the entity's steps and checks.

        For a mastered entity that is its domain, which includes them.
        """
        return self.domains.get(entity) or self.entities.get(entity) or _NO_RULES

    def job(self, name: str) -> Job:
        if name not in self.all_jobs:
            raise unknown("job", name, self.all_jobs)
        return self.all_jobs[name]

    def entities_of(self, job_name: str) -> list[str]:
        job = self.job(job_name)
        return [
            entity
            for entity, queue in self.queue_of.items()
            if queue == job.queue and (job.entities is None or entity in job.entities)
        ]

    def job_for(self, entity: str) -> str:
        """The job for a batch of this entity when the caller names none."""
        return next((name for name in self.all_jobs if entity in self.entities_of(name)), DEFAULT)

    @field_validator("domains", mode="before")
    @classmethod
    def _give_mastered_entities_their_fields(cls, sections: Any, given: ValidationInfo) -> Any:
        if not isinstance(sections, dict):
            return sections
        entities = describe_entities(given.data.get("entities", {}), _with_built_in(given.data.get("lists", {})))
        sections = with_entity_rules(sections, given.data.get("entities", {}))
        return with_entity_fields(sections, {entity.name: entity for entity in entities})

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        for entity in self.all_entities.values():
            _check_field_names(entity)
            self.rules_of(entity.name).verify_rules(entity)
            for field in entity.fields:
                if field.target and self.queue_of[field.target] != self.queue_of[entity.name]:
                    raise ValueError(f"'{entity.name}' refers to '{field.target}', so they must be in one queue")
        if self.all_jobs[DEFAULT].queue != DEFAULT or self.all_jobs[DEFAULT].entities is not None:
            raise ValueError("the job 'default' takes every entity of the queue 'default'; only its options can be set")
        for name, job in self.jobs.items():
            if name != DEFAULT and not self.entities_of(name):
                raise ValueError(f"job '{name}' has no entities; name those of its queue '{job.queue}'")
        for name, continuous in self.continuous_loads.items():
            if name.isdigit():
                raise ValueError(f"continuous load '{name}' could be taken for a load's id; give it a name")
            if continuous.job not in self.all_jobs:
                raise ValueError(f"continuous load '{name}': {unknown('job', continuous.job, self.all_jobs).message}")
        return self


def _with_built_in(lists: dict[str, Codes]) -> dict[str, Codes]:
    return {**BUILT_IN_LISTS, **lists, "energy_type": ENERGY_TYPES | labelled(lists.get("energy_type", []))}


def _check_field_names(entity: Entity) -> None:
    taken = {fold(name) for name in (*RESERVED_FIELDS, *(field.name for field in entity.columns))}
    for field in entity.declared:
        if field.required and field.target == entity.name and not entity.is_certified:
            raise ValueError(f"{entity.name}.{field.name} cannot be required: the top of a hierarchy has no parent")
        if fold(field.name) in taken:
            raise ValueError(f"{entity.name} already has a column that '{field.name}' would match; choose another name")
        if field.name in ("line", "row", "fingerprint") or field.name.startswith((ATTRIBUTE, "typed:", "^", "*")):
            raise ValueError(f"'{field.name}' has a meaning of its own here; choose another name")
        if len(field.name.encode()) > MAX_COLUMN_NAME_BYTES:
            raise ValueError(f"'{field.name}' is longer than a column name's {MAX_COLUMN_NAME_BYTES} bytes")
        taken.add(fold(field.name))


def configuration_class() -> type[Configuration]:
    composed: type[Configuration] = import_string(settings.ASSAY_CONFIGURATION)
    return composed


def get_configuration(location: Location, version: int | None = None) -> Configuration:
    """The current configuration, or an earlier version. Version 0 is the empty one."""
    if version is None:
        found = _newest_version.first(location=location.pk)
    else:
        found = ConfigurationVersion.objects.of(location).filter(version=version).first()
    return _parse(found.version, found.text) if found else _parse(0, "")


@PreparedQuery
def _newest_version(location: int) -> QuerySet[ConfigurationVersion]:
    return ConfigurationVersion.unscoped.filter(location=location).order_by("-version")[:1]


@lru_cache(maxsize=256)
def _parse(version: int, text: str) -> Configuration:
    composed = configuration_class()
    try:
        configuration = load_stored(composed, tomllib.loads(text)) if text else composed.model_construct()
        # Builds every entity's description now, so that a faulty version fails here and not later.
        _ = configuration.queue_of
    except ValueError as error:
        message = f"Version {version} of the configuration cannot be used. Repair it with `assay configure --replace`."
        raise UnusableConfiguration("unusable_configuration", message) from error
    configuration._version = version
    return configuration
