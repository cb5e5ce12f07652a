"""Loads, batches and changes in a user's words."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from django.utils.timezone import localtime

from hub.batches.report import golden_counts, in_order
from hub.models import Batch, Load
from hub.schema.entities import BUILT_IN, Entity
from hub.schema.plurals import plural_of

EMPTY: tuple[Any, ...] = (None, "", [])

_TIMES = {entity.name: [field.name for field in entity.fields if field.kind == "datetime"] for entity in BUILT_IN}
_KINDS = {
    "file": "Upload",
    "rows": "Rows by REST or SQL",
    "edit": "Edit in the portal",
    "undo": "Undo",
    "feed": "Feed run",
}
_VERBS = {
    "created": "create",
    "updated": "update",
    "deleted": "delete",
    "rejected": "reject",
    "quarantined": "quarantine",
}
_INSTEAD_OF_OPTIONS = {
    r"add --map .+\.$": "choose that field for it on the upload page.",
    r"with --map .+? or in a mapping\.": "on the upload page or in a mapping.",
    r"with --(map key=COLUMN|entity or --mapping)": "on the upload page or in a mapping",
    r"with --encoding,": "on the upload page,",
    r"Correct --map\.$": "Choose another column for it.",
}


def without_options(message: str) -> str:
    """The message without its advice on options of `assay upload`, which a person in the browser cannot type."""
    for option, instead in _INSTEAD_OF_OPTIONS.items():
        message = re.sub(option, instead, message)
    return message


def counted(number: int, noun: str | Entity) -> str:
    one, many = (noun, plural_of(noun)) if isinstance(noun, str) else (noun.name, noun.plural)
    return f"{number:,} {one if number == 1 else many}"


def about(load: Load) -> str:
    return load.description or load.program or _KINDS.get(load.kind) or load.kind.replace("_", " ").capitalize()


def totals(batch: Batch) -> Counter[str]:
    return sum((Counter(counts) for counts in batch.counts.values()), Counter())


def effect(batch: Batch, entities: Mapping[str, Entity], has_changes: bool = False) -> str:
    """`created 2 sites and updated 1 source`, or with `create` and `update` if that is yet to happen."""
    applied = batch.status in Batch.APPLIED
    counts = [(entities.get(name, name), batch.counts[name]) for name in in_order(batch.counts)]
    deeds = [
        f"{done if applied else verb} {_listed(things)}"
        for done, verb in _VERBS.items()
        if (things := [counted(own[done], entity) for entity, own in counts if own.get(done)])
    ]
    if deeds:
        return "; ".join(deeds) if any(" and " in deed for deed in deeds) else _listed(deeds)
    # A steward's decision has no rows to count.
    return f"{'changed' if applied else 'change'} {'links and golden records' if has_changes else 'no record'}"


def golden_effect(batch: Batch) -> str:
    """What the counts of rows do not show: a new row may join a golden record, and a changed one may not win."""
    golden = golden_counts(batch)
    total = sum(map(Counter, golden.values()), Counter[str]())
    if total["linked"] or total["merged"] or total["ended"]:
        deeds = {"linked": "contribution"} | dict.fromkeys(("merged", "ended", "created"), "golden record")
        told = (f"{counted(total[deed], noun)} {deed}" for deed, noun in deeds.items() if total[deed])
        return f"In all: {', '.join(told)}."
    is_outranked = not total["updated"] and any(batch.counts.get(name, {}).get("updated") for name in golden)
    return "The updated rows change no golden record." if is_outranked and not total["created"] else ""


def compared(change: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each field of a change, with its old and new value."""
    before, after = (flat(change[side] or {}) for side in ("before", "after"))
    for values in (before, after):
        values |= {name: clock(values[name]) for name in _TIMES.get(change.get("entity", ""), ()) if values.get(name)}
    fields = [(name, before.get(name), after.get(name)) for name in before | after]
    return [(name, old, new) for name, old, new in fields if old not in EMPTY or new not in EMPTY]


def clock(moment: str, zone: tzinfo | None = None, *, offset: bool = True) -> str:
    """A stored time as a local time in a zone, or else the location's.

    It keeps its offset if the clocks repeat that hour.
    """
    with suppress(ValueError, OverflowError):
        local = localtime(datetime.fromisoformat(moment), zone)
        if not offset and local.replace(fold=0).utcoffset() == local.replace(fold=1).utcoffset():
            local = local.replace(tzinfo=None)
        return local.isoformat(" ", "auto" if local.second or local.microsecond else "minutes")
    return moment


def flat(record: Mapping[str, Any]) -> dict[str, Any]:
    attributes = {f"attributes.{name}": value for name, value in (record.get("attributes") or {}).items()}
    return {name: value for name, value in record.items() if name != "attributes"} | attributes


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
