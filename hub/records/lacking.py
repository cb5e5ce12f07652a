"""The records for which one publisher has given no value in a field."""

from django.db.models import Q

from hub.errors import Refused
from hub.models import Link, Location, MasteredKey
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE

LACKING = "lacking"
"""The filter, which takes `PUBLISHER:FIELD`."""


def lacking(location: Location, entity: Entity, text: str) -> Q:
    """The condition for `PUBLISHER:FIELD`.

    Like the quality report, it goes by the publisher's linked contributions or, in a plain entity, by the records that
    it created.
    """
    publisher, _, name = text.partition(":")
    if not (publisher and name):
        raise Refused("bad_filter", f"The filter {LACKING} takes a publisher and a field, such as crm:city.")
    if not entity.input.is_certified:
        if name in entity.field and (column := entity.field[name].column):
            return Q(publisher=publisher, **{f"{column}__isnull": True})
        return Q(publisher=publisher) & ~Q(attributes__has_key=name.removeprefix(ATTRIBUTE))
    links = Link.objects.of(location).filter(domain=entity.name, publisher=publisher, state=Link.State.LIVE)
    goldens = links.exclude(values__has_key=name).values("golden")
    if entity.is_certified:
        return Q(pk__in=goldens)
    return Q(key__in=MasteredKey.objects.of(location).filter(pk__in=goldens, is_held=True).values("key"))
