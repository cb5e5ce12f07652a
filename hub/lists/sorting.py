"""Sorts a list by any column, as it is shown. No index serves that, as every bulk load would pay for it."""

from typing import Any

from django.db.models import Case, F, OrderBy, Value, When

from hub.db.expressions import Sql, holds
from hub.lists.listing import NUMBERS, Listing
from hub.records.search import alphabetical
from hub.schema.fields import Field


def ordering(listing: Listing, sort: str) -> list[OrderBy]:
    """`sort` is a field or `attributes.NAME`, with `-` before it for the last first. Empty values come last."""
    terms = _terms(listing, listing.field(sort.removeprefix("-")))
    return [
        *(OrderBy(term, descending=sort.startswith("-"), nulls_last=True) for term in terms),
        F(listing.order).asc(),
    ]


def _terms(listing: Listing, field: Field) -> list[Any]:
    if field.target:
        title = listing.target_title(field)
        # A subquery would run once for each time that `alphabetical` names it.
        return [alphabetical(title) if field.column and not field.many else _alphabetical_once(title)]
    if field.kind == "datetime":
        return [listing.instant(field)]
    if field.column and field.kind in NUMBERS:
        return [listing.stored(field)]
    text = listing.text(field)
    if field.codes and not field.many:
        labelled = (When(holds("{0} = {1}", text, code), then=Value(label)) for code, label in field.codes.items())
        return [_alphabetical_once(Case(*labelled, default=text, output_field=text.output_field))]
    # Declared fields are stored as text, in which 900 would follow 1000.
    may_be_number = not field.column and field.kind in (*NUMBERS, "text")
    return [*([listing.number(field)] if may_be_number else []), alphabetical(text)]


def _alphabetical_once(text: Any) -> Sql:
    return Sql('(SELECT {0} FROM (SELECT {1} AS shown OFFSET 0) AS once) COLLATE "C"', alphabetical(Sql("shown")), text)
