"""Takes an erased record out of the batches' previews and messages."""

import json
import re
from collections.abc import Iterable
from itertools import compress
from typing import Any

from django.db.models import Q, QuerySet

from hub.batches.changes import BOOKKEEPING
from hub.models import Batch, Location, Message, PreviewedChange, PreviewedCreates
from hub.records.erasure import Erasure

ERASED = "The record that this message was about has been erased."
QUOTE_ERASED = "This message quoted a record that has been erased."

QUOTING_THE_FILE = ("encoding", "ambiguous_encoding", "wrong_encoding")
"""The codes of the messages that quote pieces of a file's text, from any row."""

SHORTEST_WORD = 3
"""Shorter words are too common to point at a record."""


def erase_from_reports(erasure: Erasure, values: set[str], batches: set[int]) -> set[int]:
    """`values` are the record's texts, and `batches` those that wrote it.

    Gives the batches that previewed or reported it.
    """
    previews, previewed_values = _erase_previewed(erasure)
    messages = Message.objects.of(erasure.location)
    own = messages.filter(_under_its_keys(erasure), entity=erasure.entity.name)
    values = values | previewed_values | texts_in(list(own.values_list("value")))
    knew = previews | _blank(own, ERASED)
    if batches or knew:
        _blank(messages.filter(_naming_it(erasure)), ERASED)
        _erase_quotes(messages.filter(key=None), values, batches | knew)
    return knew


def erase_quotes_of_files(location: Location, load_ids: Iterable[int]) -> None:
    """Blank the messages that quote the text of these loads' files.

    A file that could not be read gave no record by which to recognise a quote, so all of its quotes go when it is
    deleted.
    """
    quoting = Message.objects.of(location).filter(batch__load__in=load_ids, code__in=QUOTING_THE_FILE)
    _blank(quoting, QUOTE_ERASED)


def texts_in(value: Any) -> set[str]:
    """Every text in a JSON value, or in rows of such values."""
    if isinstance(value, dict):
        # History keeps the publisher and the batch beside the record's own values.
        value = [item for name, item in value.items() if name not in BOOKKEEPING]
    if isinstance(value, list | tuple):
        return set().union(*map(texts_in, value))
    return {value} if isinstance(value, str) and value else set()


def _under_its_keys(erasure: Erasure) -> Q:
    earlier = (Q(key=key, batch__lte=last) for key, last in erasure.passed_on.items())
    return Q(Q(key__in=erasure.keys), *earlier, _connector=Q.OR)


def _erase_previewed(erasure: Erasure) -> tuple[set[int], set[str]]:
    """Gives the batches that had shown the record, and the texts that they showed."""
    location, entity = erasure.location, erasure.entity
    changes = PreviewedChange.objects.of(location).filter(entity=entity.name)
    # The key of a change to a golden record is its id, which may be spelled like this record's key.
    own = changes.filter(_under_its_keys(erasure)).exclude(operation="golden")
    batches = set(own.values_list("batch_id", flat=True))
    sides = own.exclude(operation__in=["link", "request"]).values_list("before", "after")
    values = texts_in([json.loads(side) for pair in sides for side in pair if side])
    own.delete()

    pages = PreviewedCreates.objects.of(location).filter(entity=entity.name)
    for page in pages.filter(_holding("columns", {*erasure.keys, *erasure.passed_on})):
        columns, keys = json.loads(page.columns), erasure.keys_in(page.batch_id)
        if any(is_own := [key in keys for key in columns["key"]]):
            batches.add(page.batch_id)
            values |= texts_in({name: list(compress(cells, is_own)) for name, cells in columns.items()})
            kept = [not own for own in is_own]
            others = {name: list(compress(cells, kept)) for name, cells in columns.items()}
            page.columns = json.dumps(others, ensure_ascii=False)
            page.save(update_fields=["columns"])

    # These previews also show its values on the golden record that it would have joined, and in requests.
    changes.filter(_holding("after", values), batch__in=batches, operation__in=["golden", "request"]).delete()
    # What they showed is gone, so approving one now gives a fresh preview.
    Batch.objects.of(location).filter(pk__in=batches).update(digest="erased")
    return batches, values


def _holding(column: str, texts: set[str]) -> Q:
    """The rows whose JSON text has one of these strings."""
    each = (Q(**{f"{column}__contains": json.dumps(text, ensure_ascii=False)}) for text in texts)
    return Q(Q(pk__in=[]), *each, _connector=Q.OR)


def _naming_it(erasure: Erasure) -> Q:
    """The messages about other rows that name the record. A cell that merely equals its key, such as 1, does not."""
    name, about = erasure.entity.name, Q(pk__in=[])
    for key in erasure.keys:
        about |= Q(message__icontains=f"{name} '{key}'") | Q(value=key, entity=name, code="key_taken")
        about |= Q(code__in=["still_referred_to", "undo_conflict"], message__contains=f"such as '{key}'")
        if "@" in key:
            about |= Q(value__iexact=key)
    return about


def _erase_quotes(unkeyed: QuerySet[Message], values: set[str], batches: set[int]) -> None:
    """Blank the messages about a whole file, or about a row without a key, that quote the record."""
    whole = {value.casefold() for value in values if _words(value)}
    words = set().union(*map(_words, values))
    found = []
    for batch, position, code, value, message in unkeyed.values_list(
        "batch", "position", "code", "value", "message"
    ).iterator():
        quotes = {value or "", *re.findall(r"""(?<!\w)['"](.+?)['"](?!\w)""", message)} - {""}
        if code in QUOTING_THE_FILE:
            # Such a quote may begin or end within a word, and may come from a row that was never stored.
            pieces = set().union(*map(_words, quotes))
            is_quoted = bool(quotes and batch in batches) or any(piece in word for piece in pieces for word in words)
        else:
            is_quoted = not whole.isdisjoint(map(str.casefold, quotes))
        if is_quoted:
            found.append((batch, position))
    _blank(unkeyed.filter(pk__in=found), QUOTE_ERASED)


def _words(text: str) -> set[str]:
    return set(re.findall(rf"[^\W\d_]{{{SHORTEST_WORD},}}", text.casefold()))


def _blank(messages: QuerySet[Message], text: str) -> set[int]:
    """The messages stay without their text, so that each report still adds up. Gives their batches."""
    batches = set(messages.values_list("batch_id", flat=True))
    messages.update(key=None, value=None, message=text)
    return batches
