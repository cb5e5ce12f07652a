from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from portal.admin.notices import send_notices
from tests.partners import SIGNING_SECRET
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import new_account
from uploads.connections.secrets import read_secrets, set_secret
from uploads.push.endpoints import get_endpoint
from uploads.push.sender import send_backlog


def test_an_endpoint_that_stays_down_is_shown_mailed_about_and_resumed(
    location, configure, upload, web, pages_of, mailoutbox
):
    configure(f'[webhooks.ops]\nurl = "{web.url}/private-token"\nevents = ["batch.applied"]')
    pages, address = pages_of("steward"), f"steward@{location.tenant}.example.com"
    new_account(location, "steward", email=address)
    assert "Webhook ops has no secret" in pages.open("").words
    set_secret(location, "webhooks.ops", SIGNING_SECRET)
    endpoint = get_endpoint(location, "webhooks.ops")
    web.answer = lambda call, handler: handler.reply(410)
    upload("sites.csv", "key\nA\n")
    send_backlog(endpoint.pk)
    assert "is down" not in pages.open("").words

    endpoint.store(failing_since=timezone.now() - timedelta(minutes=2))
    send_notices()
    send_notices()
    (mail,) = (mail for mail in mailoutbox if mail.to == [address])
    for text in (
        mail.body,
        *(pages.open(page).words for page in ("", "connections/", "connections/push/webhooks.ops/")),
    ):
        assert "Webhook ops" in text and "answered 410" in text and "private-token" not in text

    web.answer = lambda call, handler: handler.reply()
    pages.open("connections/push/webhooks.ops/resume/", {})
    send_backlog(endpoint.pk)
    assert "Delivered" in pages.open("connections/push/webhooks.ops/").words
    assert "is down" not in pages.open("").words


def test_a_secret_that_is_typed_in_never_comes_back(location, configure, pages_of):
    configure('[connections.partner]\nurl = "s3://bucket"')
    pages = pages_of("admin")
    for name in ("connections.partner", "wrong"):
        assert "hunter2" not in pages.open("settings/secrets/", {"name": name, "secret": "hunter2\r\nline"}).words
    assert "hunter2" not in pages.open("settings/secrets/").words + pages.open("settings/log/").words
    assert read_secrets(location, "connections.partner") == ["hunter2\nline"]


def test_an_admin_makes_a_secret_and_sends_a_test_call(browse, location, configure, web):
    configure(f'[webhooks.ops]\nurl = "{web.url}"')
    with browse(new_account(location, "admin")) as page:
        page.goto(f"/admin/{location}/connections/")
        page.get_by_role("link", name="Webhook ops").click()
        page.get_by_role("button", name="Make a secret").click()
        secret = page.locator("#secret").inner_text()
        page.get_by_role("button", name="Send a test call").click()
        expect(page.get_by_text("The endpoint accepted the test call.")).to_be_visible()
        assert (secret in page.content(), serious_faults(page)) == (False, [])
    assert web.calls[0].verified(secret)["type"] == "test"
