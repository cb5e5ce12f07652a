"""Removes a record and its past for good. `portal.erasing` adds the audit entry and finds the stored files."""

from dataclasses import dataclass
from typing import NoReturn

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q
from django.db.models.functions import Collate, Lower
from django.utils.module_loading import import_string
from psycopg.sql import SQL

from hub.config.document import Configuration, get_configuration
from hub.config.domains import HUB
from hub.db.statements import execute
from hub.errors import NotFound, WrongState
from hub.golden.erase import erase_golden, still_linked
from hub.mastering.erase import a_link_of, erase_waiting, forget_keys
from hub.models import Batch, Change, Link, Location, Queue
from hub.records.erased_keys import remember_keys
from hub.records.erasure import Erasure
from hub.records.references import golden_referrers, refers_to
from hub.records.search import as_stored
from hub.schema.entities import Entity, referring_to
from hub.upkeep.erase_reports import erase_from_reports, texts_in
from hub.upkeep.record_history import records_named, renamed_from
from hub.upkeep.tombstones import announce


@dataclass(frozen=True)
class Erased:
    entity: str
    keys: list[str]
    """Every key that the record had."""
    loads: list[int]
    """The loads that created, changed, previewed, rejected or still carried it. If empty, nothing was erased."""
    batch: Batch | None
    """Announces the erase to those who keep a copy, if the record was ever stored."""


def erase_record(
    location: Location, entity_name: str, key: str, publisher: str | None = None, *, actor: str = ""
) -> Erased:
    """This is done outside any batch, because a batch would keep what it removed in its history."""
    configuration = get_configuration(location)
    entity = configuration.entity(entity_name)
    with transaction.atomic():
        # The queue's lock keeps batches from writing the record or its history meanwhile.
        Queue.objects.of(location).select_for_update(no_key=True).get(name=configuration.queue_of[entity.name])
        key = _key_meant(location, entity.input if publisher else entity, as_stored(key), publisher)
        names = [(key, publisher if entity.input.keyed_by_publisher else None)]
        links, golden_ids, erased = list[Link](), set[int](), []
        if entity.input.is_certified:
            named = a_link_of(location, entity, key) if entity.is_mastered and not publisher else (key, publisher)
            # Other publishers describe the same person, under keys of their own.
            links, golden_ids = erase_golden(location, entity, *named)
            names = [(link.key, link.publisher) for link in links] or names
        if entity.is_mastered:
            # A record that was deleted before its entity was mastered has no links.
            records = forget_keys(location, entity, links) if links or publisher else {key: None}
            erased = [_erase_named(location, configuration, entity, own, None, ids) for own, ids in records.items()]
        erased += [_erase_named(location, configuration, entity.input, *name) for name in dict.fromkeys(names)]
        keys, loads, copied = (set().union(*each) for each in zip(*erased, strict=True))
        golden_ids = golden_ids if entity.is_certified else set()
        link_ids = [link.pk for link in links]
        batch = announce(location, entity.name, copied, golden_ids, link_ids, actor) if copied or golden_ids else None
    return Erased(entity.name, sorted(keys), sorted(loads), batch)


def _key_meant(location: Location, entity: Entity, key: str, publisher: str | None) -> str:
    """Refuses a key that is nearly a record's. Erasing it would remove a few messages and leave the person."""
    if records_named(location, entity, key, publisher):
        return key
    source = entity.field["key"].computed_from
    if source and "@" in key and records_named(location, entity, key.lower(), publisher):
        return key.lower()
    alike = Q(folded=key.lower()) | (Q(**{f"{source}__iexact": key}) if source else Q())
    alike |= Q(pk__in=renamed_from(location, entity, key))
    # Under the key's own collation, lower() would change only ASCII letters.
    stored = entity.records(location).alias(folded=Lower(Collate("key", "default")))
    if (near := stored.filter(alike).exclude(key=key).first()) is not None:
        raise NotFound("unknown_key", f"No {entity.name} has the key '{key}'. Did you mean '{near.key}'?")
    return key


def _erase_named(
    location: Location,
    configuration: Configuration,
    entity: Entity,
    key: str,
    publisher: str | None,
    only: list[int] | None = None,
) -> tuple[set[str], set[int], set[str]]:
    """`only` has the ids that are meant.

    Gives every key that the record had, the loads that knew of it, and the keys under which a copy may hold it.
    """
    created = records_named(location, entity, key, publisher)
    created = {id: batch for id, batch in created.items() if only is None or id in only}
    if entity.is_certified:
        for id in still_linked(location, list(created)):
            del created[id]
    else:
        _refuse_if_referred(location, configuration, entity, list(created))
    stored = entity.records(location).filter(pk__in=created)
    changes = Change.objects.of(location).filter(entity=entity.history_name, record_id__in=created)

    last_use = dict(changes.values_list("key").annotate(Max("batch_id")))
    others = entity.records(location).filter(key__in={key, *last_use}).exclude(pk__in=created)
    taken = set((others.filter(publisher=publisher) if publisher else others).values_list("key", flat=True))
    passed_on = {former: last for former, last in last_use.items() if former in taken}
    erasure = Erasure(location, entity, publisher, sorted({key, *last_use} - taken), passed_on)

    columns = [str(field.column) for field in entity.columns]
    values = texts_in([*stored.values_list("attributes", *columns), *changes.values_list("before", "after")])
    batches = {*created.values(), *changes.values_list("batch_id", flat=True)}
    batches |= erase_from_reports(erasure, values, batches)
    loads = set(Batch.objects.of(location).filter(pk__in=batches).values_list("load_id", flat=True))
    loads |= erase_waiting(erasure)
    for eraser in settings.ASSAY_ERASERS:
        loads.update(import_string(eraser)(erasure))
    changes.delete()
    stored.delete()
    if loads:
        # A mastered record's own keys are those of the publisher `hub`.
        sender = HUB if entity.is_mastered and not entity.is_certified else publisher
        remember_keys(location, entity.name, sender, erasure.keys)
    return {key, *erasure.keys}, loads, set(erasure.keys if created and not entity.is_certified else ())


def _refuse_if_referred(location: Location, configuration: Configuration, entity: Entity, ids: list[int]) -> None:
    def refuse(referrer: Entity, key: str) -> NoReturn:
        message = f"The {referrer.name} '{key}' refers to this {entity.name}. Change or delete it first."
        raise WrongState("still_referred_to", message)

    entities = configuration.all_entities.values()
    for referrer, field in referring_to(entity, entities):
        others = referrer.records(location).exclude(pk__in=ids if referrer is entity else [])
        if example := not field.to_domain and others.filter(refers_to(field, ids)).first():
            refuse(referrer, example.key)
    for referrer, goldens in golden_referrers(location, entity, entities):
        keys = list(entity.records(location).filter(pk__in=ids).values_list("key", flat=True))
        for (key,) in execute(
            SQL("SELECT key FROM ({}) AS golden WHERE target_key = ANY ({}) LIMIT 1").format(goldens, keys)
        ):
            refuse(referrer, key)
