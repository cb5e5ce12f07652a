"""Removes a record and its past for good."""

from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Collate, Lower
from django.utils.module_loading import import_string

from hub.batches.previews import erase_previewed
from hub.config.document import Configuration, get_configuration
from hub.errors import NotFound, WrongState
from hub.golden.erase import erase_golden, still_linked
from hub.models import Batch, Change, Location, Message, Queue
from hub.records.search import as_stored
from hub.schema.entities import Entity, referring_to
from hub.upkeep.record_history import records_named, renamed_from

ERASED = "The record that this message was about has been erased."


@dataclass(frozen=True)
class Erased:
    entity: str
    keys: list[str]
    """Every key that the record had."""
    loads: list[int]
    """Those that created, changed, previewed or rejected it; none if the hub never saw it."""

    def not_found(self) -> NotFound:
        return NotFound("unknown_key", f"There is no {self.entity} '{self.keys[0]}'. Keys keep their letter case.")


def erase_record(location: Location, entity_name: str, key: str, publisher: str | None = None) -> Erased:
    """Leaves no batch, as a batch would have to keep what it removed."""
    configuration = get_configuration(location)
    entity = configuration.entity(entity_name)
    with transaction.atomic():
        # Takes the queue's turn, so that no batch writes the record or its history meanwhile.
        Queue.objects.of(location).select_for_update(no_key=True).get(name=configuration.queue_of[entity.name])
        key = _key_meant(location, entity, as_stored(key), publisher)
        names = [(key, publisher)]
        if entity.is_certified:
            # Other publishers describe the same person, under keys of their own.
            names = [(link.key, link.publisher) for link in erase_golden(location, entity, key, publisher)] or names
        erased = [_erase_named(location, configuration, entity, *name) for name in dict.fromkeys(names)]
    keys, batches = (set().union(*each) for each in zip(*erased, strict=True))
    loads = Batch.objects.of(location).filter(pk__in=batches).values_list("load_id", flat=True)
    return Erased(entity.name, sorted(keys), sorted(set(loads)))


def _key_meant(location: Location, entity: Entity, key: str, publisher: str | None) -> str:
    """A key that is nearly a record's would erase only messages, and leave the person where they are."""
    if records_named(location, entity, key, publisher):
        return key
    source = entity.field["key"].computed_from
    if source and "@" in key and records_named(location, entity, key.lower(), publisher):
        return key.lower()
    alike = Q(folded=key.lower()) | (Q(**{f"{source}__iexact": key}) if source else Q())
    alike |= Q(pk__in=renamed_from(location, entity, key))
    # The key's own collation would make letter case a matter of ASCII alone.
    stored = entity.model.objects.of(location).filter(**entity.scope).alias(folded=Lower(Collate("key", "default")))
    if (near := stored.filter(alike).exclude(key=key).first()) is not None:
        raise NotFound("unknown_key", f"No {entity.name} has the key '{key}'. Did you mean '{near.key}'?")
    return key


def _erase_named(
    location: Location, configuration: Configuration, entity: Entity, key: str, publisher: str | None
) -> tuple[list[str], set[int]]:
    """Gives every key that the record had, and the batches that knew of it."""
    created = records_named(location, entity, key, publisher)
    if entity.is_certified:
        for id in still_linked(location, list(created)):
            del created[id]
    _refuse_if_referred(location, configuration, entity, list(created))
    stored = entity.model.objects.of(location).filter(pk__in=created)
    changes = Change.objects.of(location).filter(entity=entity.name, record_id__in=created)
    former = {key, *changes.values_list("key", flat=True)}
    # A key that it once had may be someone else's by now.
    others = entity.model.objects.of(location).filter(key__in=former, **entity.scope).exclude(pk__in=created)
    if entity.keyed_by_publisher and publisher:
        others = others.filter(publisher=publisher)
    own = sorted(former.difference(others.values_list("key", flat=True)))
    keys = sorted({key, *own})
    batches = {*created.values(), *changes.values_list("batch_id", flat=True)}
    batches |= _erase_messages(location, entity, keys) | erase_previewed(location, entity, keys)
    for eraser in settings.ASSAY_ERASERS:
        import_string(eraser)(location, entity, own, publisher)
    changes.delete()
    stored.delete()
    return keys, batches


def _refuse_if_referred(location: Location, configuration: Configuration, entity: Entity, ids: list[int]) -> None:
    for referrer, field in referring_to(entity, configuration.all_entities.values()):
        lookup = f"{field.column}__overlap" if field.many else f"{field.column}__in"
        if example := referrer.model.objects.of(location).filter(**{lookup: ids}).first():
            raise WrongState(
                "still_referred_to",
                f"The {referrer.name} '{example.key}' refers to this {entity.name}. Change or delete it first.",
            )


def _erase_messages(location: Location, entity: Entity, keys: list[str]) -> set[int]:
    """The messages stay, without their text, so that each report still adds up."""
    about = Q(entity=entity.name, key__in=keys)
    for key in keys:
        about |= Q(value__iexact=key, entity=entity.name) | Q(value=key, code__endswith="_reference")
    messages = Message.objects.of(location).filter(about)
    batches = set(messages.values_list("batch_id", flat=True))
    messages.update(key=None, value=None, message=ERASED)
    return batches
