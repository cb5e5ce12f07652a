"""Accounts, their roles, and API tokens."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.models import User as Account
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from hub.config.document import get_configuration
from hub.db.prepared import PreparedQuery
from hub.db.statements import execute
from hub.errors import NotFound, Refused, WrongState, unknown
from hub.models import Location, Tenant
from portal.models import UNLIMITED, AuditEntry, Invitation, Limit, Membership, Role, Token

TOKEN_PREFIX = "assay_"

_TOKEN_LABEL = re.compile(r"[^\x00-\x1f\x7f]{0,100}")


Place = Tenant | Location
"""Where a role holds: in every location of a tenant, or in one."""


def place_columns(place: Place) -> dict[str, Any]:
    return {"tenant": tenant_of(place), "location": place if isinstance(place, Location) else None}


def tenant_of(place: Place) -> Tenant:
    return place.tenant if isinstance(place, Location) else place


def memberships_in(place: Place) -> QuerySet[Membership]:
    """Each account's membership that counts in this place: the location's own, or else the tenant's."""
    holds = Q(location=None) | Q(location=place_columns(place)["location"])
    memberships = tenant_of(place).memberships.filter(holds)
    return memberships.order_by("account", F("location").asc(nulls_last=True)).distinct("account")


def locations_of(account: Account | AnonymousUser) -> QuerySet[Location]:
    locations = Location.objects.select_related("tenant").order_by("tenant__slug", "slug")
    if not account.is_active:
        return locations.none()
    if account.is_superuser:
        return locations
    own = Membership.objects.filter(account=account.pk)
    return locations.filter(Q(tenant__in=own.filter(location=None).values("tenant")) | Q(pk__in=own.values("location")))


def limit_to(location: Location, entities: Iterable[str], read_only: Iterable[str] = ()) -> Limit:
    """Refuses a name that is no entity of the location."""
    configuration = get_configuration(location)
    return Limit.of(*([configuration.entity(name).name for name in names] for names in (entities, read_only)))


def get_account(name: str) -> Account:
    account = Account.objects.filter(username__iexact=name).first()
    if not account:
        raise NotFound("unknown_account", f"There is no account '{name}'.")
    return account


@transaction.atomic
def create_account(
    place: Place,
    name: str,
    role: str,
    password: str | None,
    *,
    actor: str,
    email: str = "",
    superuser: bool = False,
    limit: Limit = UNLIMITED,
) -> Account:
    """With no password, it signs in through the identity provider only."""
    if superuser and (limit or isinstance(place, Location)):
        raise Refused("bad_account", "A superuser is an admin of everything, and cannot be limited.")
    account = Account(username=name, email=email, is_superuser=superuser, is_staff=superuser)
    try:
        account.full_clean(exclude=["password"], validate_unique=False)
    except ValidationError as error:
        raise Refused("bad_account", f"The account '{name}' cannot be made. {' '.join(error.messages)}") from None
    if Account.objects.filter(username__iexact=account.username).exists():
        raise WrongState(
            "account_exists", f"The account '{name}' already exists. Give it a role, or choose another name."
        )
    set_password(account, password)
    audit(tenant_of(place), actor, f"Created the {'superuser' if superuser else 'account'} {account}")
    set_role(place, account, role, actor=actor, limit=limit)
    return account


def set_password(account: Account, password: str | None) -> None:
    from django.contrib.auth.password_validation import validate_password

    if password is not None:
        try:
            validate_password(password, account)
        except ValidationError as error:
            raise Refused("weak_password", " ".join(error.messages)) from None
    account.set_password(password)
    account.save()


@transaction.atomic
def reset_second_factor(account: Account, *, actor: str) -> None:
    """Removes its authenticator app and recovery codes, so that the password alone signs it in."""
    # In plain SQL, because commands start without allauth's models.
    if not execute("DELETE FROM mfa_authenticator WHERE user_id = %(id)s", {"id": account.pk}).rowcount:
        raise NotFound("no_second_factor", f"'{account}' has no second factor.")
    for tenant in {location.tenant for location in locations_of(account)}:
        audit(tenant, actor, f"Reset the second factor of {account}")


@transaction.atomic
def set_role(place: Place, account: Account, role: str, *, actor: str, limit: Limit | None = None) -> Membership:
    """Without a `limit`, the account keeps the one that it has there, so that a new role opens no further entity."""
    if limit is None:
        held = memberships_in(place).filter(account=account).first()
        limit = held.limit if held else UNLIMITED
    membership, _ = Membership.objects.update_or_create(
        account=account, **place_columns(place), defaults={"role": _known_role(role), **limit.columns}
    )
    audit(tenant_of(place), actor, f"Gave {account} the role {describe_role(role, place, limit)}")
    return membership


def describe_role(role: str, place: Place, limit: Limit) -> str:
    return role + (f" in {place}" if isinstance(place, Location) else "") + (f", for {limit}" if limit else "")


@transaction.atomic
def remove_role(place: Place, account: Account, *, actor: str) -> None:
    """Leaving a tenant ends the roles in its single locations too. No open invitation lets the account back in."""
    within = Q(location=place) if isinstance(place, Location) else Q(tenant=place)
    memberships = Membership.objects.filter(within, account=account)
    for address in {account.email, *memberships.values_list("invited_as", flat=True)}:
        Invitation.objects.filter(within, email__iexact=address).delete()
    if not memberships.delete()[0]:
        raise NotFound("no_role", f"'{account}' has no role in {place}.")
    audit(tenant_of(place), actor, f"Removed {account} from {place if isinstance(place, Location) else 'the tenant'}")


def create_token(
    location: Location,
    role: str,
    *,
    actor: str,
    name: str = "",
    publisher: str = "",
    expires_at: datetime | None = None,
    limit: Limit = UNLIMITED,
) -> tuple[Token, str]:
    """The new token and its secret. Only a hash is stored, so the secret cannot be shown again."""
    name, publisher = name.strip() or f"{role}-{secrets.token_hex(3)}", publisher.strip()
    if not (_TOKEN_LABEL.fullmatch(name) and _TOKEN_LABEL.fullmatch(publisher)):
        raise Refused("bad_token_name", "A token's name and publisher are each one line of up to 100 characters.")
    _refuse_misspelt(location, publisher)
    secret = TOKEN_PREFIX + secrets.token_hex(32)
    try:
        with transaction.atomic():
            token = Token.unscoped.create(
                location=location,
                name=name,
                role=_known_role(role),
                publisher=publisher,
                digest=digest_of(secret),
                created_by=actor,
                expires_at=expires_at,
                **limit.columns,
            )
            audit(
                location.tenant,
                actor,
                f"Created the {role} token {name} for {location}" + f", for {limit}" * bool(limit),
            )
    except IntegrityError:
        raise WrongState("token_exists", f"{location} already has a token '{name}'. Choose another name.") from None
    return token, secret


def _refuse_misspelt(location: Location, publisher: str) -> None:
    """Refuse a publisher's code that looks like a misspelling of a known one.

    Any other code is allowed: plain entities take rows of any publisher, and a domain may name it later.
    """
    known = {code for domain in get_configuration(location).domains.values() for code in domain.publishers}
    if publisher not in known and publisher.casefold() in map(str.casefold, known):
        raise unknown("publisher", publisher, sorted(known))


def live_tokens(location: Location) -> QuerySet[Token]:
    return Token.objects.of(location).filter(revoked_at=None).order_by("name")


@transaction.atomic
def revoke_token(location: Location, name: str, *, actor: str) -> None:
    tokens = live_tokens(location)
    if not tokens.filter(name=name).update(revoked_at=timezone.now()):
        raise unknown("token", name, tokens.values_list("name", flat=True))
    audit(location.tenant, actor, f"Revoked the token {name} of {location}")


def find_token(secret: str) -> Token | None:
    """The token that a caller presents, unless it is revoked or has expired."""
    now = timezone.now()
    token = _valid_token.first(digest=digest_of(secret), now=now)
    # The time of use is noted at most once a minute, so that most reading calls write nothing.
    if token and (token.last_used_at is None or now - token.last_used_at > timedelta(minutes=1)):
        Token.unscoped.filter(pk=token.pk).update(last_used_at=now)
    return token


@PreparedQuery
def _valid_token(digest: str, now: datetime) -> QuerySet[Token]:
    valid = Token.unscoped.filter(Q(expires_at=None) | Q(expires_at__gt=now), revoked_at=None)
    return valid.select_related("location__tenant").filter(digest=digest)


def token_behind(location: Location, actor: str, at: datetime | Now) -> Token | None:
    """The token that acted under this name at that time. A revoked token's name can be given again."""
    if not actor.startswith(Token.ACTOR_PREFIX):
        return None
    named = Token.objects.of(location).filter(name=actor.removeprefix(Token.ACTOR_PREFIX), created_at__lte=at)
    return named.order_by("pk").last()


def audit(tenant: Tenant, actor: str, text: str) -> None:
    AuditEntry.objects.create(tenant=tenant, actor=actor, text=text)


def _known_role(role: str) -> Role:
    if role not in Role.values:
        raise unknown("role", role, Role.values)
    return Role(role)


def digest_of(secret: str) -> str:
    # The secret is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
