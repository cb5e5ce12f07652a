"""A second click, a reload and a lost session, in a real browser against the real server."""

import re
from concurrent.futures import ThreadPoolExecutor

import requests
from django.contrib.auth.models import User as Account
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from hub.models import Batch
from portal.admin.invitations import invite
from portal.models import SentForm, Token
from tests.portal.admin.estate import PASSWORD, new_account, send
from tests.portal.admin.test_journeys import press, shows


def send_twice(page, button):
    """As a double click does when the first answer is slow: both reach the server, and the second answer is shown."""
    page.get_by_role("button", name=button, exact=True).first.evaluate(
        """button => {
            const { form } = button;
            const body = new URLSearchParams(new FormData(form, button));
            fetch(form.action, { method: "POST", body, redirect: "manual" });
            button.click();
        }"""
    )


def test_a_second_click_or_a_reload_does_nothing_more(browse, location, records):
    send(location, "sites.csv", "key,name\nA,Depot\n")
    with browse(new_account(location, "admin")) as page:
        page.goto(f"/admin/{location}/records/site/edit/?key=A")
        page.get_by_label("Key *").fill("B")
        send_twice(page, "Save")
        expect(page.get_by_text("Saved as batch")).to_have_count(1)
        assert (list(records("site")), Batch.objects.of(location).count()) == (["B"], 2)

        page.goto(f"/admin/{location}/settings/tokens/")
        page.get_by_label("Name").fill("nightly")
        send_twice(page, "Create token")
        secret = page.locator("#secret").inner_text()
        page.reload()
        expect(page.locator("#secret")).to_have_text(secret)
        assert Token.objects.of(location).count() == 1
        assert not any(secret.encode() in bytes(sent.answer or b"") for sent in SentForm.objects.all())

        page.get_by_label("Name").fill("nightly")
        page.get_by_label("Days until").fill("30")
        press(page, "Create token")
        expect(page.locator(".notice.error, .notice.danger, .errorlist")).to_contain_text("nightly")
        expect(page.get_by_label("Days until")).to_have_value("30")


def test_an_account_is_created_once(server, location):
    link = invite(location.tenant, f"ann{location.pk}@example.com", "viewer", actor="test", origin=server.url)
    form = requests.get(link)
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
    name = f"ann-{location.pk}"
    data = {"csrfmiddlewaretoken": token, "username": name, "password1": PASSWORD, "password2": PASSWORD}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: requests.post(link, data, cookies=form.cookies), range(2)))
    assert [answer.url for answer in answers] == [f"{server.url}/admin/{location}/"] * 2
    assert Account.objects.filter(username=name).count() == 1


def test_signing_in_again_leads_back_to_the_page_and_its_input(browse, location):
    account, text = new_account(location, "admin", PASSWORD), '[location]\ntime_zone = "Europe/Oslo"\n'
    with browse(account) as page:
        page.goto(f"/admin/{location}/settings/")
        page.locator(".editor textarea").fill(text)
        Session.objects.filter(pk=next(c["value"] for c in page.context.cookies() if c["name"] == "sessionid")).delete()
        press(page, "Check")
        page.get_by_label("Username or e-mail address").fill(account.username)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        shows(page, "Nothing was done")
        expect(page.locator(".editor textarea")).to_have_value(text)
