"""Saving, replacing and removing a mapping from the upload page, for people who may not edit the configuration."""

from django.db import transaction

from hub.config.document import get_configuration
from hub.errors import Forbidden, WrongState
from hub.models import Load, Location
from hub.upkeep.configure import set_member
from portal.access.accounts import audit
from portal.access.permissions import Rights
from portal.models import Role, SavedMapping
from uploads.config.document import Mapping, with_mappings
from uploads.loading.inspect import Inspection


def role_to_change(location: Location, rights: Rights, name: str) -> Role:
    """Its author may change a mapping while it is as they saved it and no feed depends on it."""
    configuration = with_mappings(get_configuration(location))
    if name not in configuration.mappings:
        return Role.PUBLISHER
    as_saved = SavedMapping.objects.of(location).filter(
        name=name, author=rights.actor, waits_for=None, tables=_tables(configuration.mappings[name])
    )
    feeds_use_it = any(feed.mapping == name for feed in configuration.feeds.values())
    return Role.PUBLISHER if as_saved.exists() and not feeds_use_it else Role.STEWARD


def require_free(location: Location, rights: Rights, name: str) -> None:
    if not rights.has(role_to_change(location, rights, name)):
        message = f"There already is a mapping '{name}', which only its author or a steward can change."
        raise WrongState("mapping_exists", f"{message} Choose another name.")


def save_on_apply(load: Load, rights: Rights, name: str, mapping: Mapping, inspection: Inspection) -> None:
    """Remember the mapping, and save it only when its preview is applied. Until then nobody has seen what it does."""
    SavedMapping.unscoped.create(
        location=load.location,
        name=name,
        author=rights.actor,
        may_replace=rights.has(Role.STEWARD),
        tables=_tables(mapping),
        headers=[sheet.folded_headers for sheet in inspection.sheets if sheet.entities],
        waits_for=load,
    )


def waiting_name(load: Load) -> str:
    return SavedMapping.unscoped.filter(waits_for=load).values_list("name", flat=True).first() or ""


@transaction.atomic
def save_waiting(load: Load) -> str:
    """Save the mapping that waits for this load, if there is one, and give its name."""
    waiting = SavedMapping.unscoped.select_for_update().filter(waits_for=load).first()
    if waiting is None:
        return ""
    location, author = load.location, Rights(waiting.author, Role.STEWARD if waiting.may_replace else Role.PUBLISHER)
    # Somebody else may have taken the name since the preview.
    require_free(location, author, waiting.name)
    _store(location, waiting.author, waiting.name, waiting.tables)
    SavedMapping.unscoped.filter(pk=waiting.pk).update(waits_for=None)
    audit(location.tenant, waiting.author, f"Saved the mapping {waiting.name} in {location}")
    return waiting.name


@transaction.atomic
def remove(location: Location, rights: Rights, name: str) -> None:
    with_mappings(get_configuration(location)).mapping(name)
    if not rights.has(role_to_change(location, rights, name)):
        raise Forbidden("forbidden", f"Only its author or a steward can remove the mapping '{name}'.")
    _store(location, rights.actor, name, None)
    audit(location.tenant, rights.actor, f"Removed the mapping {name} from {location}")


def made_for(location: Location, inspection: Inspection) -> str | None:
    """The newest fitting mapping that was saved for exactly these headers. Any other is only offered."""
    headers = [sheet.folded_headers for sheet in inspection.sheets]
    saved = SavedMapping.objects.of(location).filter(name__in=inspection.fitting_mappings, waits_for=None)
    return next((each.name for each in saved.order_by("-pk") if all(own in headers for own in each.headers)), None)


def _tables(mapping: Mapping) -> dict[str, object]:
    return {entity: each.as_json() for entity, each in mapping.items()}


def _store(location: Location, actor: str, name: str, tables: dict[str, object] | None) -> None:
    SavedMapping.objects.of(location).filter(name=name, waits_for=None).delete()
    set_member(location, "mappings", name, tables, actor)
