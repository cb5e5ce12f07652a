"""Settings: who and what has access, maintenance, and the log of changes to these."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone

from hub.errors import NotFound, WrongState
from hub.models import Tenant
from portal.access.accounts import (
    Place,
    create_token,
    describe_role,
    live_tokens,
    memberships_in,
    place_columns,
    remove_role,
    revoke_token,
    set_role,
)
from portal.access.permissions import Rights
from portal.admin.invitations import invite, open_invitations, withdraw
from portal.admin.paging import page_of
from portal.admin.site import Visit, page
from portal.audited import set_maintenance
from portal.models import UNLIMITED, Limit, Membership, Role

ROLE_HELP = (
    "A viewer reads. A publisher also sends data. A steward also approves, undoes and resolves."
    " An admin also changes settings."
)


class LimitForm(forms.Form):
    entities = forms.MultipleChoiceField(
        label="Only these entities",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With nothing ticked in either list, the role holds for all.",
    )
    read_only = forms.MultipleChoiceField(
        label="And these, only to read", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, visit: Visit, data: Any = None, limit: Limit = UNLIMITED) -> None:
        super().__init__(data, initial=limit.columns)
        # A role of the whole tenant can name an entity that only another location has.
        names = dict.fromkeys([*visit.entities, *limit.entities, *limit.read_only])
        for name in limit.columns:
            self.fields[name] = field = self.fields.pop(name)  # Last in the form.
            cast(forms.ChoiceField, field).choices = [(entity, entity) for entity in names]

    def take_limit(self) -> Limit:
        return Limit.of(self.cleaned_data.pop("entities"), self.cleaned_data.pop("read_only"))


class RoleForm(LimitForm):
    role = forms.ChoiceField(choices=Role.choices, help_text=ROLE_HELP)
    this_location = forms.BooleanField(label="Only in this location", required=False)

    def __init__(self, visit: Visit, data: Any = None, limit: Limit = UNLIMITED) -> None:
        super().__init__(visit, data, limit)
        self.location = visit.location
        if not visit.rights.manages(visit.location.tenant):
            self.initial["this_location"] = self.fields["this_location"].disabled = True

    def take_place(self) -> Place:
        return self.location if self.cleaned_data.pop("this_location") else self.location.tenant


class InvitationForm(RoleForm):
    email = forms.EmailField(label="E-mail address", max_length=254)
    field_order = ["email"]


class TokenForm(LimitForm):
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
    tenant, form, link = visit.location.tenant, InvitationForm(visit, visit.posted), None
    if form.is_valid():
        origin = settings.ASSAY_URL or visit.request.build_absolute_uri("/").rstrip("/")
        place, limit = form.take_place(), form.take_limit()
        link = invite(place, **form.cleaned_data, limit=limit, actor=visit.actor, origin=origin)
        if link is None:
            visit.say(f"The invitation is on its way to {form.cleaned_data['email']}.")
            return visit.redirect("accounts")
        form = InvitationForm(visit)
    here = Q(location=None) | Q(location=visit.location)
    members = tenant.memberships.filter(here).select_related("account", "location__tenant", "tenant")
    return visit.render(
        "settings/accounts",
        "Settings",
        members=members.order_by("account__username", "-location"),
        invitations=open_invitations(tenant, here),
        manages_tenant=visit.rights.manages(tenant),
        form=form,
        secret=link,
    )


@page("settings/accounts/role/", get=Role.ADMIN, post=Role.ADMIN)
def change_role(visit: Visit) -> HttpResponse:
    member = memberships_in(_place_asked(visit)).filter(account__username=visit.query("account")).first()
    if member is None:
        raise NotFound("no_role", f"'{visit.query('account')}' has no role here.")
    form = RoleForm(visit, visit.posted, member.limit)
    form.initial = {"role": member.role, "this_location": bool(member.location_id), **form.initial}
    if not form.is_valid():
        return visit.render("settings/role", "Settings", form=form, member=member)
    place = form.take_place()
    if place == visit.location and Rights.of_member(member).manages(member.tenant):
        raise WrongState("tenant_admin", f"{member.account} is an admin of every location. Change that role instead.")
    with _keeping_an_admin(visit.location.tenant, member):
        given = set_role(place, member.account, form.cleaned_data["role"], limit=form.take_limit(), actor=visit.actor)
    visit.say(f"{member.account} now has the role {describe_role(given.role, given.place, given.limit)}.")
    return visit.redirect("home" if member.account == visit.request.user else "accounts")


@page("settings/accounts/remove/", post=Role.ADMIN)
def remove_account(visit: Visit) -> HttpResponse:
    place = _place_asked(visit)
    visit.rights.require_manager_of(place)
    member = Membership.objects.filter(**place_columns(place), account__username=visit.query("account")).first()
    if member is None:
        raise NotFound("no_role", f"'{visit.query('account')}' has no role in {place}.")
    with _keeping_an_admin(visit.location.tenant, member):
        remove_role(place, member.account, actor=visit.actor)
    visit.say(f"The role of {member.account} in {place} has ended.")
    return visit.go("/") if member.account == visit.request.user else visit.redirect("accounts")


def _place_asked(visit: Visit) -> Place:
    return visit.location if visit.query("location") else visit.location.tenant


@contextmanager
def _keeping_an_admin(tenant: Tenant, member: Membership) -> Iterator[None]:
    """Takes back a change that would leave the tenant without an admin of all its locations and entities."""
    admins = tenant.memberships.filter(role=Role.ADMIN, location=None, **UNLIMITED.columns)
    with transaction.atomic():
        # Locked, or two admins could each remove the other.
        had_one = list(admins.select_for_update().order_by("pk"))
        yield
        if had_one and not admins.exists():
            raise WrongState("last_admin", f"{member.account} is the only admin. Make someone else an admin first.")


@page("settings/accounts/withdraw/", post=Role.ADMIN)
def withdraw_invitation(visit: Visit) -> HttpResponse:
    place = _place_asked(visit)
    visit.rights.require_manager_of(place)
    withdraw(place, visit.query("email"), actor=visit.actor)
    visit.say("That invitation no longer works.")
    return visit.redirect("accounts")


@page("settings/tokens/", get=Role.ADMIN, post=Role.ADMIN)
def tokens(visit: Visit) -> HttpResponse:
    form, secret = TokenForm(visit, visit.posted), None
    if form.is_valid():
        days = form.cleaned_data.pop("days")
        expires_at = timezone.now() + timedelta(days) if days else None
        limit = form.take_limit()
        _, secret = create_token(
            visit.location, **form.cleaned_data, limit=limit, expires_at=expires_at, actor=visit.actor
        )
        form = TokenForm(visit)
    return visit.render("settings/tokens", "Settings", tokens=live_tokens(visit.location), form=form, secret=secret)


@page("settings/tokens/revoke/", post=Role.ADMIN)
def revoke(visit: Visit) -> HttpResponse:
    revoke_token(visit.location, visit.query("name"), actor=visit.actor)
    visit.say(f"The token {visit.query('name')} no longer works.")
    return visit.redirect("tokens")


@page("settings/maintenance/", get=Role.ADMIN, post=Role.ADMIN)
def maintenance(visit: Visit) -> HttpResponse:
    if visit.posted is None:
        return visit.render("settings/maintenance", "Settings")
    set_maintenance(visit.location, visit.query("switch") == "on", actor=visit.actor)
    return visit.redirect("maintenance")


@page("settings/log/", get=Role.ADMIN)
def log(visit: Visit) -> HttpResponse:
    visit.rights.require_manager_of(visit.location.tenant)
    return visit.render(
        "settings/log", "Settings", page=page_of(visit.request, visit.location.tenant.audit_entries.all(), "-id")
    )
