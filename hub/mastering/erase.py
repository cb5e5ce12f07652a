"""What mastering keeps of a record, for `hub.upkeep.erase` to remove."""

from collections.abc import Iterable, Mapping

from django.db.models import Q

from hub.golden.reading.find import find_golden
from hub.models import Batch, GoldenRecord, Link, Location, MasteredKey, WaitingRow
from hub.records.erasure import Erasure
from hub.schema.entities import Entity


def a_link_of(location: Location, entity: Entity, key: str) -> tuple[str, str | None]:
    """The key and publisher of a contribution to the record with this key, which may have been deleted."""
    keys = MasteredKey.objects.of(location).filter(domain=entity.name, key=key)
    golden = find_golden(location, entity.name, golden_id=key).first() or keys.order_by("pk").last()
    links = Link.unscoped.filter(golden=golden.pk).order_by("pk") if golden else Link.unscoped.none()
    link = links.filter(state=Link.State.LIVE).first() or links.last()
    return (link.key, link.publisher) if link else (key, None)


def forget_keys(location: Location, entity: Entity, erased: Iterable[Link]) -> Mapping[str, list[int] | None]:
    """Remove the keys of the golden records that ended with these links. Gives each with the ids of its records."""
    goldens = {link.golden_id for link in erased if link.golden_id}
    ended = GoldenRecord.unscoped.filter(Q(pk__in=goldens) | Q(merged_into__in=goldens), ended=True)
    keys = MasteredKey.unscoped.filter(pk__in=list(ended.values_list("pk", flat=True)))
    records: dict[str, list[int]] = {}
    for each in keys:
        stored = entity.records(location).filter(key=each.key).values_list("pk", flat=True) if each.is_held else []
        records.setdefault(each.key, []).extend([each.deleted_id] if each.deleted_id else stored)
    keys.delete()
    return records


def erase_waiting(erasure: Erasure) -> set[int]:
    """Remove the rows that wait, or once waited, under the record's keys. Gives their loads."""
    rows = WaitingRow.objects.of(erasure.location).filter(entity=erasure.entity.name, key__in=erasure.keys)
    loads = set(Batch.unscoped.filter(pk__in=rows.values("since")).values_list("load_id", flat=True))
    rows.delete()
    return loads
