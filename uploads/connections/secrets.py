"""Secrets, which are stored encrypted and apart from the configuration. Each is named by its table's path."""

import base64
import re
import secrets
from collections.abc import Iterable
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

from hub.config.document import get_configuration
from hub.errors import NotFound, Refused
from hub.models import Location
from uploads.config.document import with_mappings
from uploads.models import Endpoint, Secret

MAX_LENGTH = 20_000
OVERLAP = timedelta(hours=24)
"""How long calls are signed with a replaced secret too, so that the receiver can change over."""

_NAME = re.compile(r"(connections|webhooks|domains\.\w{1,50}\.publishers)\.[\w-]{1,50}", re.ASCII)


def names_in_use(location: Location) -> list[str]:
    connections = with_mappings(get_configuration(location)).connections
    endpoints = Endpoint.objects.of(location).values_list("name", flat=True)
    return sorted([*(f"connections.{name}" for name in connections), *endpoints])


def list_secrets(location: Location) -> list[dict[str, object]]:
    """The secrets that are set, and those that the configuration has a place for, without their values."""
    stored, used = dict(Secret.objects.of(location).values_list("name", "set_at")), names_in_use(location)
    return [{"name": name, "set_at": stored.get(name), "used": name in used} for name in sorted({*stored, *used})]


def signs(name: str) -> bool:
    return not name.startswith("connections.")


def new_signing_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


@transaction.atomic
def set_secret(location: Location, name: str, value: str) -> None:
    """Store a secret. The configuration need not use it yet."""
    if not _NAME.fullmatch(name):
        examples = "connections.NAME, webhooks.NAME or domains.DOMAIN.publishers.NAME"
        raise Refused("bad_secret_name", f"A secret is named after its table: {examples}.")
    value = value.strip() if signs(name) else value.replace("\r\n", "\n").strip("\n")
    if not 0 < len(value) <= MAX_LENGTH or re.search("[\0\ud800-\udfff]", value):
        raise Refused("bad_secret", f"A secret is text of 1 to {MAX_LENGTH:,} characters.")
    if signs(name) and not _is_signing_secret(value):
        raise Refused("bad_secret", "A signing secret is whsec_ and at least 16 random bytes in Base64.")
    former = Secret.objects.of(location).filter(name=name).values_list("sealed", flat=True).first()
    values = {"sealed": _cipher().encrypt(value.encode()).decode(), "set_at": timezone.now()}
    Secret.unscoped.update_or_create(
        location=location, name=name, defaults=values | {"former": former if former and signs(name) else ""}
    )
    Endpoint.objects.of(location).filter(name=name).update(due_at=Now())


def _is_signing_secret(value: str) -> bool:
    encoded = re.fullmatch(r"whsec_([A-Za-z0-9+/]{22,})={0,2}", value)
    return encoded is not None and len(encoded[1]) % 4 != 1


def remove_secret(location: Location, name: str) -> None:
    if not Secret.objects.of(location).filter(name=name).delete()[0]:
        raise NotFound("unknown_secret", f"No secret '{name}' is set.")


def read_secrets(location: Location, name: str) -> list[str]:
    """The secret, if one is set, and after it the one that it has only just replaced."""
    secret = Secret.objects.of(location).filter(name=name).first()
    if secret is None:
        return []
    if (value := _opened(secret.sealed)) is None:
        message = f"The secret {name} was stored under another ASSAY_SECRET_KEY. Set it again."
        raise Refused("unreadable_secret", message)
    former = _opened(secret.former) if secret.set_at > timezone.now() - OVERLAP else None
    return [value, former] if former and former != value else [value]


def encryption_key(secret_key: str | None = None) -> str:
    derived = salted_hmac("stored secrets", "", secret_key or settings.SECRET_KEY, algorithm="sha256")
    return base64.urlsafe_b64encode(derived.digest()).decode()


def encrypt_again(earlier_keys: Iterable[str]) -> None:
    """Bring the secrets that one of these keys opens under this installation's key."""
    keys = MultiFernet([_cipher(), *map(Fernet, earlier_keys)])
    for secret in Secret.unscoped.all():
        try:
            Secret.unscoped.filter(pk=secret.pk).update(sealed=keys.rotate(secret.sealed).decode(), former="")
        except InvalidToken:
            continue


def _opened(sealed: str) -> str | None:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    return Fernet(encryption_key())
