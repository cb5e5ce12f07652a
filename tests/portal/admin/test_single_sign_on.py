"""OpenID Connect: the real server, set up by its environment, against a local provider."""

import re
import secrets

import httpx
import oidc_provider_mock
import pytest
from django.contrib.auth.models import User as Account

from portal.admin.invitations import invite
from tests.portal.access.roles import role_of
from tests.portal.admin.estate import new_account
from tests.processes import serving


@pytest.fixture(scope="module")
def sign_in(database):
    """Starts at a page, chooses the provider, and is someone with these claims there. Gives the last answer."""
    with oidc_provider_mock.run_server_in_thread() as provider:
        issuer = f"http://localhost:{provider.server_port}"
        settings = {"URL": issuer, "CLIENT_ID": "assay", "SECRET": secrets.token_hex(16), "NAME": "Example ID"}
        with serving("web", {f"ASSAY_OIDC_{name}": value for name, value in settings.items()}) as server:

            def run(start="/", subject=None, **claims):
                subject = subject or secrets.token_hex(4)
                httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
                with httpx.Client(base_url=server.url, follow_redirects=True, timeout=60) as browser:
                    page = browser.get(start).text
                    assert "Continue with Example ID" in page
                    action = re.search(r'action="(/accounts/oidc/[^"]+)"', page)[1].replace("&amp;", "&")
                    asked = browser.post(action, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
                    return browser.post(asked.url, data={"sub": subject})

            yield run


def test_a_verified_address_signs_in_to_its_account(sign_in, location):
    account = new_account(location, "viewer", email=f"{location.tenant}@example.com")
    assert "You need an invitation" in sign_in(email=account.email, email_verified=False).text
    assert sign_in(email=account.email.upper(), email_verified=True).url.path == f"/admin/{location}/"


def test_a_stranger_gets_no_account(sign_in):
    before = Account.objects.count()
    assert "You need an invitation" in sign_in(email="stranger@example.com", email_verified=True).text
    assert Account.objects.count() == before


def test_an_invited_person_joins_through_the_provider(sign_in, location):
    link = invite(location.tenant, "an@example.com", "steward", actor="test", origin="")
    claims = {"subject": str(location.tenant), "email": f"{location.tenant}@example.com", "email_verified": True}
    assert sign_in(link, **claims).url.path == f"/admin/{location}/"
    assert role_of(Account.objects.get(email=claims["email"]), location.tenant) == "steward"
    assert sign_in(**claims).url.path == f"/admin/{location}/"


def test_without_mail_having_just_signed_in_is_proof_enough(sign_in, location):
    account = new_account(location, "viewer", email=f"{location.tenant}@example.com")
    claims = {"subject": account.username, "email": account.email, "email_verified": True}
    assert "Activate Authenticator App" in sign_in("/accounts/2fa/totp/activate/", **claims).text


def test_an_invited_person_cannot_bring_someone_elses_address(sign_in, location):
    owner = new_account(location, "admin", email=f"{location.tenant}@example.com")
    link = invite(location.tenant, "an@example.com", "viewer", actor="test", origin="")
    assert sign_in(link, email=owner.email, email_verified=False).url.path == f"/admin/{location}/"
    assert location.tenant.memberships.get(role="viewer").account.email == ""
