"""A POST with an Idempotency-Key runs once: its answer commits in the transaction of what it did."""

import hashlib
import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from hub.batches.report import report
from hub.db.refusals import refusing
from hub.db.statements import Statements
from hub.errors import Refused, Unavailable, WrongState
from hub.models import Batch
from portal.api.call import Call
from portal.api.models import StoredAnswer

HEADER = "Idempotency-Key"
REPLAYED_HEADER = "Idempotent-Replayed"
MAX_KEY_LENGTH = 255
KEPT_FOR = timedelta(days=7)

statements = Statements(__file__)


@dataclass(frozen=True)
class Answer:
    status: int
    body: Any
    batch: Batch | None = None
    """The batch whose report the body is."""
    replayed: bool = False


def once(call: Call, act: Callable[[], Answer], commits_itself: bool) -> Answer:
    """A refusal rolls the key back with everything else, so the call can be corrected and sent again."""
    key = _key(call)
    if key is None:
        with nullcontext() if commits_itself else transaction.atomic():
            return act()
    request = _fingerprint(call)
    with transaction.atomic():
        while not _claim(call, key, request):
            # The stored answer is missing only if it has just been deleted as too old.
            if stored := StoredAnswer.objects.of(call.location).filter(key=key).first():
                return _replay(stored, request)
        answer = act()
        remember(call, answer)
        return answer


def remember(call: Call, answer: Answer) -> None:
    if key := _key(call):
        has_ended = answer.batch is not None and answer.body["status"] not in Batch.UNFINISHED
        body = None if has_ended else json.dumps(answer.body)
        stored = StoredAnswer.objects.of(call.location).filter(key=key)
        stored.update(status=answer.status, body=body, batch=answer.batch)


def _claim(call: Call, key: bytes, request: bytes) -> bool:
    values = {"key": key, "location": call.location.pk, "request": request, "kept_for": KEPT_FOR}
    try:
        with refusing():
            return bool(statements.run("claim_key", values).rowcount)
    except Unavailable as refusal:
        if refusal.code == "busy":
            raise WrongState("in_progress", f"A call with this {HEADER} is still running. Try again.") from None
        raise


def _replay(stored: StoredAnswer, request: bytes) -> Answer:
    if bytes(stored.request) != request:
        message = f"This {HEADER} was used for another address or body. Give each call a key of its own."
        raise WrongState("idempotency_key_reused", message)
    body = report(stored.batch) if stored.body is None else json.loads(stored.body)
    return Answer(stored.status, body, stored.batch, replayed=True)


def _key(call: Call) -> bytes | None:
    header = call.request.headers.get(HEADER)
    if header is None:
        return None
    if not 0 < len(header) <= MAX_KEY_LENGTH:
        raise Refused("invalid_idempotency_key", f"An {HEADER} has 1 to {MAX_KEY_LENGTH} characters, such as a UUID.")
    return _hash([call.token.digest, header])


def _fingerprint(call: Call) -> bytes:
    return _hash([call.request.path, call.body])


def _hash(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_describe).encode()).digest()


def _describe(value: object) -> list[str | None]:
    import polars as pl

    if isinstance(value, pl.DataFrame):
        return [pl.DataFrame(sorted(value, key=lambda column: column.name)).write_csv()]
    if not isinstance(value, UploadedFile):
        return [repr(value)]
    digest = hashlib.sha256()
    for chunk in value.chunks():
        digest.update(chunk)
    value.seek(0)
    return [value.name, digest.hexdigest()]
