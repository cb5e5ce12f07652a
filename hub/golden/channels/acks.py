"""A publisher's answers to its requests: each is done, perhaps with the key of a new record, or has failed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from hub.db.refusals import refusing
from hub.db.statements import Statements, id_array
from hub.errors import Refused
from hub.golden.channels.outbox import channel_scope
from hub.golden.channels.requests import (
    ECHO_WINDOW,
    derive_requests,
    listed,
)
from hub.golden.scope import Scope, shared_statements
from hub.golden.tasks import submit_upkeep
from hub.models import Batch, Location
from hub.records.changed_since import last_applied
from hub.records.search import as_stored
from hub.schema.entities import KEY
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean

statements = Statements(__file__)

MAX_ERROR_LENGTH = 10_000


@dataclass(frozen=True)
class Acknowledged:
    acked: int
    parked: int
    batch: Batch | None
    """The batch that links the keys for which a new link is not enough, such as one that was published before its ack.
    """


def acknowledge(
    location: Location, domain: str, publisher: str, acks: Sequence[Mapping[str, Any]], actor: str
) -> Acknowledged:
    """An id that is not waiting for an ack is passed over, so that an ack can safely be sent again."""
    scope = channel_scope(location, domain, publisher)
    errors = {ack["id"]: as_stored(ack["error"][:MAX_ERROR_LENGTH]) for ack in acks if ack.get("error")}
    keys = _cleaned_keys({ack["id"]: ack["key"] for ack in acks if ack.get("key") is not None and not ack.get("error")})
    with refusing(), scope.locked("acks"):
        parked, batch = _park(scope, publisher, errors), None
        done = _take_off(scope, publisher, sorted({ack["id"] for ack in acks} - errors.keys()), keys)
        if done["moved_on"] or done["referred_to"]:
            with scope.locked():
                _derive_after_links(scope, done["moved_on"], done["referred_to"])
        if done["involved"]:
            batch = submit_upkeep(scope, "take_keys", f"Keys that {publisher} acked", actor, keys=done["involved"])
    return Acknowledged(done["acked"], parked, batch)


def _park(scope: Scope, publisher: str, errors: Mapping[int, str]) -> int:
    given = {"publisher": publisher, "ids": list(errors), "errors": list(errors.values())}
    return int(scope.sql(statements, "park", given).rowcount) if errors else 0


def _take_off(scope: Scope, publisher: str, ids: list[int], keys: Mapping[int, str]) -> dict[str, Any]:
    """Gives the summary at the end of acknowledge.sql."""
    given = {
        "publisher": publisher,
        "window": ECHO_WINDOW,
        "ids": id_array(ids),
        # A key has no line break, and one text is passed far more quickly than a list.
        "keys": "\n".join([keys.get(id, "") for id in ids]),
        "repeating_a_key": id_array(_repeating_a_key(keys)),
        "single_link": publisher in scope.domain.single_link,
        "is_referred_to": scope.is_referred_to,
        "first_batch": last_applied(scope.location, scope.entity) + 1 if keys else 0,
    }
    insert_links = shared_statements.compose("insert_created_links")
    (summary,) = scope.sql(statements, "acknowledge", given, insert_links=insert_links).fetchone()
    done: dict[str, Any] = from_json(summary)
    if done["after_old_told"]:
        scope.sql(statements, "forget_old_told", given | {"ids": id_array(done["after_old_told"])})
    return done


def _derive_after_links(scope: Scope, moved_on: list[int] | None, referred_to: list[int] | None) -> None:
    """New links call for requests in two cases, each given as golden ids.

    The golden record is no longer what its create told, or a record that refers to it has waited for the key.
    """
    if moved_on:
        derive_requests(scope, listed(moved_on))
    if not referred_to:
        return
    referrers = defaultdict(list)
    for domain, _, golden_id in scope.sql(shared_statements, "referrers", goldens=listed(referred_to)):
        referrers[domain].append(golden_id)
    for mate in scope.queue_mates:
        if mate.name in referrers:
            derive_requests(mate, listed(filter(None, referrers[mate.name])))


def _cleaned_keys(keys: Mapping[int, str]) -> dict[int, str]:
    """Clean the acked keys as the keys of contributions are cleaned. Empty ones are left out."""
    if not keys:
        return {}
    import polars as pl

    cleaned = clean(KEY, pl.Series([str(key) for key in keys.values()]), Conventions())
    if len(cleaned.faults):
        raise Refused(cleaned.faults["code"][0], f"The key of an ack: {cleaned.faults['message'][0]}")
    return {id: key for id, key in zip(keys, cleaned.values.to_list(), strict=True) if key}


def _repeating_a_key(keys: Mapping[int, str]) -> set[int]:
    """The requests whose ack has the same key as that of an earlier one."""
    first_with_key = {keys[id]: id for id in sorted(keys, reverse=True)}
    return keys.keys() - first_with_key.values()
