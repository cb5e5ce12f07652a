"""Searches a list for what it shows: also the names behind references, the labels of codes, and local times."""

import re
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import F, Q

from hub.db.expressions import Sql
from hub.golden.reading.find import find_golden
from hub.lists.listing import Listing
from hub.records.search import all_text, as_stored, contains, folded, spaced, words_of
from hub.schema.fields import Field

MOST_NAMED_FIELDS = 40
"""A golden record has only declared fields. Up to this many, naming each is twice as quick as walking its JSON."""

_YES_OR_NO = {"true": "yes", "false": "no"}


def searched(listing: Listing, search: str) -> Q:
    """Each word is somewhere in the row. A golden record is also found by a publisher's key, or an id it once had."""
    fields, text = listing.entity.fields, _own_text(listing)
    found = Q(
        *(
            reduce(or_, (_shows_otherwise(listing, field, word) for field in fields), contains(text, word))
            for word in words_of(search)
        )
    )
    if found and listing.is_golden:
        named: list[dict[str, Any]] = [{"golden_id": as_stored(search)}, {"key": search}]
        found |= Q(
            pk__in=[each.pk for by in named for each in find_golden(listing.location, listing.entity.name, **by)]
        )
    return found


def shows(listing: Listing, field: Field, part: str) -> Q:
    """The rows in which one field shows this text."""
    otherwise = _shows_otherwise(listing, field, part)
    if field.target or (field.kind == "datetime" and not field.many):
        return otherwise or Q(pk=None)
    return contains(listing.text(field), part) | otherwise


def _own_text(listing: Listing) -> Sql:
    entity = listing.entity
    columns = [field for field in entity.columns if not field.target and field.kind not in ("decimal", "datetime")]
    texts = [listing.text(field) if field.many else listing.stored(field) for field in columns]
    hidden = [field.name for field in entity.declared if field.target or (field.kind == "datetime" and not field.many)]
    if listing.is_golden and len(entity.declared) <= MOST_NAMED_FIELDS:
        return spaced([*texts, *(listing.stored(field) for field in entity.declared if field.name not in hidden)])
    return all_text(texts, Sql("{0} - {1}::text[]", F(listing.json), hidden) if hidden else F(listing.json))


def _shows_otherwise(listing: Listing, field: Field, word: str) -> Q:
    """The rows in which a field shows this word though its stored text differs, as with a code's label.

    The condition is empty if the field cannot show this word.
    """
    if field.target:
        target = listing.target(field)
        return listing.refers_to(field, target.rows.filter(contains(spaced([target.key, target.title]), word)))
    if field.kind == "datetime" and not field.many:
        is_time = re.fullmatch("[0-9: -]+", word)
        return contains(Sql("{0}::text", listing.local_time(field)), word) if is_time else Q()
    if field.kind == "decimal" and field.column:
        # Only a word with a decimal point is looked for. Turning a million numbers into text takes a second, which is
        # too much for every house number.
        return contains(listing.text(field), word) if re.fullmatch(r"-?[0-9]*\.[0-9]+", word) else Q()
    labels = _YES_OR_NO if field.kind == "boolean" else field.codes
    codes = [code for code, label in labels.items() if folded(word) in folded(label)]
    return listing.has_item(field, codes) if codes else Q()
