"""Other systems: webhooks and pushed channels with their deliveries, scheduled exports, and secrets."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.db.models.functions import Now
from django.http import HttpResponse

from portal import audited
from portal.admin.paging import page_of
from portal.admin.site import Visit, page
from portal.models import Role
from uploads.config.document import with_mappings
from uploads.connections import secrets
from uploads.exports import get_export
from uploads.models import Endpoint, ExportState, Secret
from uploads.push.endpoints import backlog, get_endpoint
from uploads.push.sender import send_test


class SecretForm(forms.Form):
    name = forms.ChoiceField(label="For")
    secret = forms.CharField(
        strip=False,
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="SFTP: a password or private key. HTTPS: a bearer token or password. "
        "S3: ACCESS_KEY_ID:SECRET_ACCESS_KEY. A webhook or channel: whsec_…",
    )


def _described(endpoint: Endpoint) -> dict[str, Any]:
    has_secret = Secret.objects.of(endpoint.location).filter(name=endpoint.name).exists()
    state = "working"
    if not has_secret:
        state = "no secret"
    elif endpoint.failures:
        state = "failing" if endpoint.due_at else "paused"
    # Only the host, since the rest of an address may be a token.
    return {"endpoint": endpoint, "host": urlsplit(endpoint.url).netloc, "state": state, "backlog": backlog(endpoint)}


@page("connections/", get=Role.STEWARD)
def connections(visit: Visit) -> HttpResponse:
    endpoints = Endpoint.objects.of(visit.location).select_related("location").order_by("name")
    configured = with_mappings(visit.configuration).exports
    exports = [(state, configured[state.name]) for state in ExportState.objects.of(visit.location).order_by("name")]
    return visit.render("connections/list", "Connections", endpoints=list(map(_described, endpoints)), exports=exports)


@page("connections/push/<str:name>/", get=Role.STEWARD, post=Role.ADMIN)
def endpoint(visit: Visit, name: str) -> HttpResponse:
    """A post makes a new signing secret."""
    found, secret = get_endpoint(visit.location, name), None
    if visit.posted is not None:
        audited.set_secret(visit.location, name, secret := secrets.new_signing_secret(), actor=visit.actor)
    deliveries = page_of(visit.request, found.deliveries.all(), "-id")
    return visit.render("connections/endpoint", found.title, **_described(found), page=deliveries, secret=secret)


@page("connections/push/<str:name>/test/", post=Role.STEWARD)
def test_endpoint(visit: Visit, name: str) -> HttpResponse:
    if error := send_test(get_endpoint(visit.location, name)).error:
        visit.say(f"The test call failed. {error}", messages.ERROR)
    else:
        visit.say("The endpoint accepted the test call.")
    return visit.redirect("endpoint", name)


@page("connections/push/<str:name>/resume/", post=Role.STEWARD)
def resume_endpoint(visit: Visit, name: str) -> HttpResponse:
    get_endpoint(visit.location, name).store(due_at=Now())
    visit.say("What waits is being sent again.")
    return visit.redirect("endpoint", name)


@page("connections/exports/<slug:name>/write/", post=Role.STEWARD)
def write_export(visit: Visit, name: str) -> HttpResponse:
    get_export(visit.location, name).store(due_at=Now())
    visit.say(f"The export {name} is being written.")
    return visit.redirect("connections")


@page("settings/secrets/", get=Role.ADMIN, post=Role.ADMIN)
def stored_secrets(visit: Visit) -> HttpResponse:
    """A POST is always answered by a redirect, since showing the form again would show the secret."""
    if visit.posted is not None:
        name = visit.posted.get("name", "")
        audited.set_secret(visit.location, name, visit.posted.get("secret", ""), actor=visit.actor)
        visit.say(f"The secret {name} is stored.")
        return visit.redirect("stored_secrets")
    listed, form = secrets.list_secrets(visit.location), SecretForm(initial={"name": visit.query("name")})
    form.fields["name"].widget.choices = [(each["name"], each["name"]) for each in listed if each["used"]]
    return visit.render("settings/secrets", "Settings", secrets=listed, form=form)


@page("settings/secrets/remove/", post=Role.ADMIN)
def remove_secret(visit: Visit) -> HttpResponse:
    audited.remove_secret(visit.location, visit.query("name"), actor=visit.actor)
    return visit.redirect("stored_secrets")
