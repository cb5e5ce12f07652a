"""Changing a location's configuration."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pydantic
from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils.module_loading import import_string

from hub.config.document import Configuration, configuration_class, get_configuration
from hub.config.editing import Edit, applied, edited
from hub.config.problems import InvalidConfiguration, Problem, problems_of
from hub.config.shapes import value_at
from hub.config.stored import UnusableConfiguration
from hub.config.syntax import parsed
from hub.config.values import unfit_values
from hub.conversion.input import declarations_changed, resume_conversions
from hub.errors import WrongState
from hub.golden.reconfigure import domains_changed
from hub.landing.provision import refresh
from hub.mastering.adoption import adopt_records
from hub.models import Batch, ConfigurationVersion, Location, Queue
from hub.queues import continuous
from hub.queues.queue import sync_queues

REPLACED_AT_DEPTH = {"entities": 3, "mappings": 3, "domains": 3}
"""The depth at which a given table replaces the stored one: `[mappings.erp.site]` does, and `[mappings.erp]` is merged.

In all other sections that depth is 2.
"""


@dataclass(frozen=True)
class Configured:
    version: int
    changed: bool
    batches: list[Batch] = field(default_factory=list)
    """The batches that convert stored attributes and certify changed domains again."""


def version_of(location: Location) -> int:
    last: int = ConfigurationVersion.objects.of(location).aggregate(last=Max("version", default=0))["last"]
    return last


def show(location: Location, version: int | None = None) -> str:
    versions = ConfigurationVersion.objects.of(location).order_by("-version")
    if version is not None:
        versions = versions.filter(version=version)
    return versions.values_list("text", flat=True).first() or ""


def check(location: Location, text: str, replace: bool = False) -> Configuration:
    """The configuration that `configure` would store."""
    return _validated(resulting_text(location, text, replace))


def resulting_text(location: Location, text: str, replace: bool = False) -> str:
    """The whole document once `text` is applied. Unless it replaces all, tables that it does not name stay."""
    given = parsed(text)
    stored_text = "" if replace else show(location)
    stored = tomllib.loads(stored_text)
    edits = [
        edit
        for name, section in given.items()
        for edit in _replacements(stored, (name,), section, REPLACED_AT_DEPTH.get(name, 2))
    ]
    merged = applied(stored_text, edits)
    # Prefer the text as the user wrote it, since writing TOML anew drops its comments.
    for written in (text, f"{stored_text}\n{text}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(written) == merged:
                return written
    return edited(stored_text, edits)


def configure(
    location: Location, text: str, actor: str, replace: bool = False, based_on: int | None = None
) -> Configured:
    """Store a new version, and queue the batches that follow from it.

    With `based_on`, that version must still be in force.
    """
    check(location, text, replace)
    with transaction.atomic():
        lock_configuration(location)
        version = version_of(location)
        if based_on not in (None, version):
            message = f"Someone has changed the configuration: it is now version {version}, not {based_on}. Look again."
            raise WrongState("configuration_changed", message)
        whole = resulting_text(location, text, replace)
        if whole == show(location) or (not replace and tomllib.loads(whole) == tomllib.loads(show(location))):
            return Configured(version, False, resume_conversions(location, get_configuration(location), actor))
        _validated(whole)
        old = last_usable(location, version)
        ConfigurationVersion.unscoped.create(location=location, version=version + 1, text=whole, actor=actor)
        new = get_configuration(location)
        sync_queues(location, old, new)
        continuous.sync(location, new)
        for sync in settings.ASSAY_CONFIGURED:
            import_string(sync)(location, new)
        refresh(location)
        adopt_records(location, old, new)
        batches = resume_conversions(location, new, actor)
        batches += declarations_changed(location, old, new, actor) + domains_changed(location, old, new, actor)
    return Configured(new.version, changed=True, batches=batches)


@transaction.atomic
def set_member(location: Location, section: str, name: str, table: Mapping[str, Any] | None, actor: str) -> Configured:
    """Replace one member of a section, such as a mapping, or remove it with None. Comments elsewhere stay."""
    lock_configuration(location)
    return configure(location, edited(show(location), [((section, name), table)]), actor, replace=True)


@transaction.atomic
def set_link_from(location: Location, domain: str, link_from: float, actor: str) -> Configured:
    """Set a domain's `link_from`, and lower its `review_from` if that would be above it."""
    lock_configuration(location)
    edits: list[Edit] = [(("domains", domain, "link_from"), link_from)]
    if get_configuration(location).domains[domain].review_from > link_from:
        edits.append((("domains", domain, "review_from"), link_from))
    return configure(location, edited(show(location), edits), actor, replace=True)


def lock_configuration(location: Location) -> None:
    """Waits for running batches, and for anyone else who is configuring this location."""
    list(Queue.objects.of(location).select_for_update(no_key=True).order_by("pk"))


def last_usable(location: Location, version: int) -> Configuration:
    """No batch ran under an unusable version, so the data still follows the one before it."""
    try:
        return get_configuration(location, version)
    except UnusableConfiguration:
        return last_usable(location, version - 1)


def _replacements(stored: dict[str, Any], path: tuple[str, ...], given: Any, depth: int) -> Iterator[Edit]:
    if len(path) < depth and isinstance(value_at(stored, path), dict) and isinstance(given, dict):
        for name, value in given.items():
            yield from _replacements(stored, (*path, name), value, depth)
    else:
        yield path, given


def _validated(text: str) -> Configuration:
    document = tomllib.loads(text)
    try:
        configuration = configuration_class().model_validate(document)
    except pydantic.ValidationError as error:
        raise InvalidConfiguration(problems_of(error, configuration_class(), document)) from None
    if problems := [Problem(*found) for found in unfit_values(configuration)]:
        raise InvalidConfiguration(problems)
    return configuration
