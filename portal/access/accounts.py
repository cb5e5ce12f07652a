"""Accounts, their roles, and API tokens."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.models import User as Account
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from hub.errors import NotFound, Refused, WrongState, unknown
from hub.models import Location, Tenant
from portal.models import AuditEntry, Membership, Role, Token

TOKEN_PREFIX = "assay_"

_TOKEN_LABEL = re.compile(r"[^\x00-\x1f\x7f]{0,100}")


def role_of(account: Account | AnonymousUser, tenant: Tenant) -> Role | None:
    """A superuser is an admin of every tenant."""
    if not account.is_active:
        return None
    if account.is_superuser:
        return Role.ADMIN
    membership = tenant.memberships.filter(account=account.pk).first()
    return Role(membership.role) if membership else None


def locations_of(account: Account | AnonymousUser) -> QuerySet[Location]:
    locations = Location.objects.select_related("tenant").order_by("tenant__slug", "slug")
    if not account.is_active:
        return locations.none()
    return locations if account.is_superuser else locations.filter(tenant__memberships__account=account.pk)


def get_account(name: str) -> Account:
    account = Account.objects.filter(username__iexact=name).first()
    if not account:
        raise NotFound("unknown_account", f"There is no account '{name}'.")
    return account


@transaction.atomic
def create_account(
    tenant: Tenant, name: str, role: str, password: str | None, *, actor: str, email: str = "", superuser: bool = False
) -> Account:
    """With no password, it signs in through the identity provider only."""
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
    audit(tenant, actor, f"Created the {'superuser' if superuser else 'account'} {account}")
    set_role(tenant, account, role, actor=actor)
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
def set_role(tenant: Tenant, account: Account, role: str, *, actor: str) -> Membership:
    membership, _ = tenant.memberships.update_or_create(account=account, defaults={"role": _known_role(role)})
    audit(tenant, actor, f"Gave {account} the role {role}")
    return membership


@transaction.atomic
def remove_role(tenant: Tenant, account: Account, *, actor: str) -> None:
    if not tenant.memberships.filter(account=account).delete()[0]:
        raise NotFound("no_role", f"'{account}' has no role in {tenant}.")
    audit(tenant, actor, f"Removed {account} from the tenant")


def create_token(
    location: Location,
    role: str,
    *,
    actor: str,
    name: str = "",
    publisher: str = "",
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """The token and its secret, which cannot be had again."""
    name, publisher = name.strip() or f"{role}-{secrets.token_hex(3)}", publisher.strip()
    if not (_TOKEN_LABEL.fullmatch(name) and _TOKEN_LABEL.fullmatch(publisher)):
        raise Refused("bad_token_name", "A token's name and publisher are each one line of up to 100 characters.")
    secret = TOKEN_PREFIX + secrets.token_hex(32)
    try:
        with transaction.atomic():
            token = Token.unscoped.create(
                location=location,
                name=name,
                role=_known_role(role),
                publisher=publisher,
                digest=_digest(secret),
                created_by=actor,
                expires_at=expires_at,
            )
            audit(location.tenant, actor, f"Created the {role} token {name} for {location}")
    except IntegrityError:
        raise WrongState("token_exists", f"{location} already has a token '{name}'. Choose another name.") from None
    return token, secret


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
    valid = Token.unscoped.filter(revoked_at=None).exclude(expires_at__lte=now)
    token = valid.select_related("location__tenant").filter(digest=_digest(secret)).first()
    # Once a minute at most, so that a read is not a write as well.
    if token and (token.last_used_at is None or now - token.last_used_at > timedelta(minutes=1)):
        valid.filter(pk=token.pk).update(last_used_at=now)
    return token


def audit(tenant: Tenant, actor: str, text: str) -> None:
    AuditEntry.objects.create(tenant=tenant, actor=actor, text=text)


def _known_role(role: str) -> Role:
    if role not in Role.values:
        raise unknown("role", role, Role.values)
    return Role(role)


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
