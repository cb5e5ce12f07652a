"""Invitations: the only way to an account, apart from the operator's command."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User as Account
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from hub.errors import NotFound, Unavailable, WrongState
from hub.models import Tenant
from portal.access.accounts import Place, audit, describe_role, digest_of, place_columns, set_role, tenant_of
from portal.access.permissions import Rights
from portal.models import UNLIMITED, Invitation, Limit, Membership

VALID_FOR = timedelta(days=7)


def open_invitations(tenant: Tenant, *conditions: Q) -> list[Invitation]:
    unexpired = Invitation.objects.filter(*conditions, tenant=tenant, expires_at__gt=Now()).order_by("email")
    return list(filter(_sender_may_still_invite, unexpired))


@transaction.atomic
def invite(place: Place, email: str, role: str, *, actor: str, origin: str, limit: Limit = UNLIMITED) -> str | None:
    """Mails the link or, where no mail is configured, returns it to be passed on."""
    secret = secrets.token_urlsafe(32)
    Invitation.objects.filter(**place_columns(place), email__iexact=email).delete()
    invitation = Invitation.objects.create(
        **place_columns(place),
        **limit.columns,
        email=email,
        role=role,
        mailed=settings.ASSAY_SENDS_MAIL,
        digest=digest_of(secret),
        created_by=actor,
        expires_at=timezone.now() + VALID_FOR,
    )
    audit(tenant_of(place), actor, f"Invited {email} as {describe_role(role, place, limit)}")
    link = origin + reverse("invitation", args=[secret])
    if not invitation.mailed:
        return link
    text = render_to_string("portal/mail/invitation.txt", {"invitation": invitation, "link": link})
    try:
        send_mail(f"You are invited to {place} on Assay", text, None, [email])
    except OSError as error:
        raise Unavailable(
            "mail_failed",
            f"The mail to {email} could not be sent, so nobody was invited. Ask the operator to check EMAIL_URL.",
        ) from error
    return None


@transaction.atomic
def withdraw(place: Place, email: str, *, actor: str) -> None:
    if Invitation.objects.filter(**place_columns(place), email=email).delete()[0]:
        audit(tenant_of(place), actor, f"Withdrew the invitation of {email}")
    elif member := Membership.objects.filter(**place_columns(place), invited_as=email).first():
        message = f"This invitation has been accepted, by the account {member.account}. Remove that to end its access."
        raise WrongState("invitation_used", message)


def find_invitation(secret: str) -> Invitation | None:
    found = Invitation.objects.select_related("tenant").filter(digest=digest_of(secret), expires_at__gt=Now()).first()
    return found if found and _sender_may_still_invite(found) else None


def _sender_may_still_invite(invitation: Invitation) -> bool:
    """Otherwise an admin who has been removed could come back by a link that they kept."""
    sender = Account.objects.filter(username=invitation.created_by).first()
    rights = sender and Rights.of_account(sender, invitation.place)
    return not sender or bool(rights and rights.manages(invitation.place))


@transaction.atomic
def accept(invitation: Invitation, account: Account) -> None:
    # If two people open one link at once, only one of them deletes the row and is let in.
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise NotFound("invitation_used", "This invitation has just been used or withdrawn.")
    # Password resets and single sign-on trust an account's address, so it is taken only where the link proves it.
    if invitation.mailed and not account.email and not Account.objects.filter(email__iexact=invitation.email).exists():
        account.email = invitation.email
        account.save(update_fields=["email"])
    audit(invitation.tenant, account.username, f"Accepted the invitation of {invitation.email}")
    held = Rights.of_account(account, invitation.place)
    if not (held and held.role.includes(invitation.role) and not held.limit):
        set_role(invitation.place, account, invitation.role, actor=invitation.created_by, limit=invitation.limit)
    Membership.objects.filter(account=account, **place_columns(invitation.place)).update(invited_as=invitation.email)
