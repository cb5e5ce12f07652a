"""Settings: who and what has access, maintenance, and the log of changes to these."""

from datetime import timedelta

from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone

from hub.batches.maintenance import set_maintenance
from hub.errors import NotFound, WrongState
from hub.landing.access import revoke_sql_access, sql_access
from hub.models import SqlLogin
from portal.access.accounts import audit, create_token, live_tokens, remove_role, revoke_token, set_role
from portal.admin.invitations import invite, open_invitations, withdraw
from portal.admin.paging import page_of
from portal.admin.site import Visit, page
from portal.models import Membership, Role

ROLE_HELP = (
    "A viewer reads. A publisher also sends data. A steward also approves, undoes and resolves."
    " An admin also changes settings."
)


class InvitationForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    role = forms.ChoiceField(choices=Role.choices, help_text=ROLE_HELP)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Shown in the history of what it changes.")
    role = forms.ChoiceField(choices=Role.choices, initial=Role.PUBLISHER)
    publisher = forms.CharField(
        required=False, max_length=100, help_text="Optional. It then sends and reads as this publisher only."
    )
    days = forms.IntegerField(
        label="Days until it expires", required=False, min_value=1, max_value=3650, help_text="Optional."
    )


@page("settings/accounts/", get=Role.ADMIN, post=Role.ADMIN)
def accounts(visit: Visit) -> HttpResponse:
    tenant, form, link = visit.location.tenant, InvitationForm(visit.posted), None
    if form.is_valid():
        origin = settings.ASSAY_URL or visit.request.build_absolute_uri("/").rstrip("/")
        link = invite(tenant, **form.cleaned_data, actor=visit.actor, origin=origin)
        if link is None:
            visit.say(f"The invitation is on its way to {form.cleaned_data['email']}.")
            return visit.redirect("accounts")
        form = InvitationForm()
    members = tenant.memberships.select_related("account").order_by("account__username")
    return visit.render(
        "settings/accounts",
        "Settings",
        members=members,
        invitations=open_invitations(tenant),
        roles=Role.choices,
        form=form,
        secret=link,
    )


@page("settings/accounts/role/", post=Role.ADMIN)
def change_role(visit: Visit) -> HttpResponse:
    tenant, role = visit.location.tenant, visit.posted.get("role", "")
    with transaction.atomic():
        member = _member_who_may_go(visit)
        set_role(tenant, member.account, role, actor=visit.actor)
    visit.say(f"{member.account} now has the role {role}.")
    return visit.redirect("home" if member.account == visit.request.user else "accounts")


@page("settings/accounts/remove/", post=Role.ADMIN)
def remove_account(visit: Visit) -> HttpResponse:
    with transaction.atomic():
        member = _member_who_may_go(visit)
        remove_role(visit.location.tenant, member.account, actor=visit.actor)
    visit.say(f"{member.account} has no access to {visit.location.tenant} any more.")
    return visit.go("/") if member.account == visit.request.user else visit.redirect("accounts")


def _member_who_may_go(visit: Visit) -> Membership:
    # Locked, or two admins could each remove the other.
    members = visit.location.tenant.memberships.select_related("account").select_for_update(of=["self"]).order_by("pk")
    member = next((member for member in members if member.account.username == visit.query("account")), None)
    if member is None:
        raise NotFound("no_role", f"'{visit.query('account')}' has no role in this tenant.")
    if [other for other in members if other.role == Role.ADMIN] == [member]:
        raise WrongState("last_admin", f"{member.account} is the only admin. Make someone else an admin first.")
    return member


@page("settings/accounts/withdraw/", post=Role.ADMIN)
def withdraw_invitation(visit: Visit) -> HttpResponse:
    withdraw(visit.location.tenant, visit.query("email"), actor=visit.actor)
    visit.say("That invitation no longer works.")
    return visit.redirect("accounts")


@page("settings/tokens/", get=Role.ADMIN, post=Role.ADMIN)
def tokens(visit: Visit) -> HttpResponse:
    form, secret = TokenForm(visit.posted), None
    if form.is_valid():
        days = form.cleaned_data.pop("days")
        expires_at = timezone.now() + timedelta(days) if days else None
        _, secret = create_token(visit.location, **form.cleaned_data, expires_at=expires_at, actor=visit.actor)
        form = TokenForm()
    return visit.render("settings/tokens", "Settings", tokens=live_tokens(visit.location), form=form, secret=secret)


@page("settings/tokens/revoke/", post=Role.ADMIN)
def revoke(visit: Visit) -> HttpResponse:
    revoke_token(visit.location, visit.query("name"), actor=visit.actor)
    visit.say(f"The token {visit.query('name')} no longer works.")
    return visit.redirect("tokens")


@page("settings/sql/", get=Role.ADMIN, post=Role.ADMIN)
def sql(visit: Visit) -> HttpResponse:
    secret = None
    if visit.posted is not None:
        secret = sql_access(visit.location)
        audit(visit.location.tenant, visit.actor, f"Created or renewed the SQL login of {visit.location}")
    return visit.render("settings/sql", "Settings", secret=secret, login=SqlLogin.objects.of(visit.location).first())


@page("settings/sql/revoke/", post=Role.ADMIN)
def revoke_sql(visit: Visit) -> HttpResponse:
    revoke_sql_access(visit.location)
    audit(visit.location.tenant, visit.actor, f"Revoked the SQL login of {visit.location}")
    visit.say("The login no longer works.")
    return visit.redirect("sql")


@page("settings/maintenance/", get=Role.ADMIN, post=Role.ADMIN)
def maintenance(visit: Visit) -> HttpResponse:
    if visit.posted is None:
        return visit.render("settings/maintenance", "Settings")
    on = visit.query("switch") == "on"
    set_maintenance(visit.location, on)
    audit(visit.location.tenant, visit.actor, f"Turned maintenance {'on' if on else 'off'} in {visit.location}")
    return visit.redirect("maintenance")


@page("settings/log/", get=Role.ADMIN)
def log(visit: Visit) -> HttpResponse:
    return visit.render(
        "settings/log", "Settings", page=page_of(visit.request, visit.location.tenant.audit_entries.all(), "-id")
    )
