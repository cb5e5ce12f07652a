"""Signing in while the identity provider or the mail server is down."""

from urllib.parse import parse_qs, urlsplit

import oidc_provider_mock
import pytest
from django.test import Client

from portal.db.embedded import free_port
from tests.portal.admin.estate import new_account


def use_provider(settings, port):
    app = {
        "provider_id": "sso",
        "client_id": "a",
        "secret": "b",
        "settings": {"server_url": f"http://127.0.0.1:{port}"},
    }
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}


def test_a_provider_that_is_down_is_named_on_the_way_there_and_back(database, settings):
    browser = Client(headers={"Host": "localhost"})
    with oidc_provider_mock.run_server_in_thread() as provider:
        use_provider(settings, provider.server_port)
        (state,) = parse_qs(urlsplit(browser.post("/accounts/oidc/sso/login/").url).query)["state"]
    use_provider(settings, free_port())
    back = browser.get("/accounts/oidc/sso/login/callback/", {"state": state, "code": "c"})
    for page in (back, browser.post("/accounts/oidc/sso/login/")):
        assert (page.status_code, "The identity provider is down" in page.text) == (503, True)


@pytest.mark.parametrize("has_account", [True, False])
def test_a_mail_server_that_is_down_is_named_and_betrays_no_account(location, settings, has_account):
    settings.ASSAY_SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    address = f"{location.tenant}@example.com"
    if has_account:
        new_account(location, "viewer", email=address)
    page = Client(headers={"Host": "localhost"}).post("/accounts/password/reset/", {"email": address})
    assert (page.status_code, "The mail server is down" in page.text) == (503, True)
