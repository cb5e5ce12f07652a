import re
import secrets

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value, yield_hotp_counters_from_time
from django.contrib.auth.models import User as Account
from django.core.cache import cache
from django.test import Client

from tests.portal.access.roles import role_of
from tests.portal.admin.estate import PASSWORD, new_account


@pytest.fixture(autouse=True)
def fresh_rate_limits(database, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    cache.clear()
    yield
    cache.clear()


def sign_in(client, account, password=PASSWORD):
    return client.post("/accounts/login/", {"login": account.username, "password": password}, follow=True)


def is_signed_in(client):
    return "_auth_user_id" in client.session


def link_in(text):
    return re.search(r"/accounts/(invitation|password/reset/key)/[\w-]+/", text)[0]


def join(link):
    name = f"joiner-{secrets.token_hex(3)}"
    Client().post(link, {"username": name, "password1": PASSWORD, "password2": PASSWORD})
    return Account.objects.filter(username=name).first()


def test_guessing_is_stopped(client, location):
    account = new_account(location, "viewer", PASSWORD)
    for _ in range(5):
        sign_in(client, account, "wrong")
    assert "Too many failed login attempts" in sign_in(client, account).text
    assert not is_signed_in(client)


def test_nobody_signs_up_unasked(client):
    answer = client.post("/accounts/signup/", {"username": "stranger", "password1": PASSWORD, "password2": PASSWORD})
    assert "You need an invitation" in answer.text
    assert not Account.objects.filter(username="stranger").exists()


def test_a_forgotten_password_is_reset_by_mail(client, location, settings, mailoutbox):
    assert "sends no mail" in client.get("/accounts/password/reset/").text
    settings.ASSAY_SENDS_MAIL = True
    account = new_account(location, "viewer", "forgotten long ago", email=f"{location.tenant}@example.com")
    client.post("/accounts/password/reset/", {"email": account.email})
    client.post(client.get(link_in(mailoutbox[0].body)).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert sign_in(client, account).context["title"] == "Home"


def test_a_second_factor_is_asked_for_once_it_is_set_up(client, location):
    account = new_account(location, "viewer", PASSWORD)
    sign_in(client, account)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    code = format_hotp_value(hotp_value(secret, max(yield_hotp_counters_from_time())))
    recovery = client.post("/accounts/2fa/totp/activate/", {"code": code}, follow=True).context["unused_codes"][0]
    client = Client()
    sign_in(client, account)
    assert not is_signed_in(client)
    client.post("/accounts/2fa/authenticate/", {"code": recovery})
    assert is_signed_in(client)


def test_an_invitation_that_is_passed_on_works_once_and_proves_no_address(pages_of, location):
    link = link_in(pages_of("admin").open("settings/accounts/", {"email": "an@example.com", "role": "steward"}).words)
    account = join(link)
    assert (role_of(account, location.tenant), account.email) == ("steward", "")
    assert join(link) is None


def test_a_mailed_invitation_is_seen_by_its_mailbox_alone(pages_of, location, settings, mailoutbox):
    settings.ASSAY_SENDS_MAIL, address = True, f"{location.tenant}@example.com"
    assert (
        "/accounts/invitation/"
        not in pages_of("admin").open("settings/accounts/", {"email": address, "role": "viewer"}).words
    )
    assert join(link_in(mailoutbox[0].body)).email == address


def test_an_invitation_adds_a_tenant_to_an_account_unless_it_is_withdrawn(pages_of, location, new_location):
    admin, guest = pages_of("admin"), pages_of("viewer", new_location())
    withdrawn = link_in(admin.open("settings/accounts/", {"email": "an@example.com", "role": "admin"}).words)
    admin.open("settings/accounts/withdraw/?email=an@example.com", {})
    assert guest.open(withdrawn, {}).status_code == 404
    link = link_in(admin.open("settings/accounts/", {"email": "an@example.com", "role": "steward"}).words)
    assert len(guest.open(link, {}).context["locations"]) == 2
    assert role_of(guest.account, location.tenant) == "steward"


def test_an_account_cannot_claim_an_address(pages_of):
    assert pages_of("viewer").open("/accounts/email/", {"email": "an@example.com", "action_add": ""}).status_code == 404


def test_the_production_settings_pass_djangos_checks(assay):
    checked = assay("check", "--deploy", "--fail-level", "WARNING", env={"ASSAY_URL": "https://assay.example.com"})
    assert checked.returncode == 0, checked.stderr


def test_a_removed_admin_cannot_come_back_by_their_own_invitation(pages_of):
    leaving, staying = pages_of("admin"), pages_of("admin")
    link = link_in(leaving.open("settings/accounts/", {"email": "an@example.com", "role": "admin"}).words)
    staying.open(f"settings/accounts/remove/?account={leaving.account}", {})
    assert leaving.open(link, {}).status_code == 404


@pytest.mark.parametrize(
    "path", ["password/reset/done/", "password/reset/key/done/", "inactive/", "3rdparty/login/error/"]
)
def test_no_page_of_signing_in_is_a_dead_end(client, database, path):
    assert 'href="/accounts/login/"' in client.get(f"/accounts/{path}").text


def test_an_unknown_host_name_is_explained(client, database):
    refused = client.get("/accounts/login/", headers={"Host": "assay.invalid"})
    assert refused.status_code == 400
    assert "ASSAY_URL" in refused.text
