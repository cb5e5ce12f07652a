"""The operator's admin."""

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User as Account
from django.test import Client
from playwright.sync_api import expect

from hub.upkeep.locations import get_location
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import MARKUP, PASSWORD, new_account, send
from tests.portal.admin.test_journeys import press, shows


def test_loads_and_batches_are_only_read(location):
    batch, client = send(location, "sites.csv", "key\nA\n"), Client()
    client.force_login(new_account(location, "admin", superuser=True))
    for path in ("batches/add/", f"batches/{batch.pk}/change/", f"loads/{batch.load_id}/change/"):
        assert client.post(f"/operator/{path}", {"status": "failed"}).status_code == 403
    assert client.post(f"/operator/batches/{batch.pk}/delete/").status_code == 404


def test_a_preview_that_was_applied_does_not_look_open(location, pages_of):
    batch, client = send(location, "sites.csv", "key\nA\n", preview=True), Client()
    pages_of("admin").open(f"batches/{batch.pk}/approve/", {})
    client.force_login(new_account(location, "admin", superuser=True))
    assert ">Approved<" in client.get(f"/operator/batches/{batch.pk}/change/").text


def test_a_lost_second_factor_is_reset(location):
    account, client = new_account(location, "viewer"), Client()
    Authenticator.objects.create(user=account, type="totp", data={})
    client.force_login(new_account(location, "admin", superuser=True))
    form = {"username": account.username, "is_active": "on", "role": "viewer", "lost_second_factor": "on"}
    assert client.post(f"/operator/accounts/{account.pk}/change/", form).status_code == 302
    assert not Authenticator.objects.filter(user=account).exists()
    assert location.tenant.audit_entries.latest("pk").text == f"Reset the second factor of {account}"
    assert "has no second factor" in client.post(f"/operator/accounts/{account.pk}/change/", form, follow=True).text


def test_an_operator_sets_up_a_tenant_and_reads_anothers_report(browse, location, new_location):
    batch = send(new_location(), f"{MARKUP}.csv", f"key,country\nA,{MARKUP}\nB,BE\n", entity="site")
    name = f"made-{location.pk}"
    with browse(new_account(location, "admin", superuser=True)) as page:
        page.goto("/")
        page.get_by_role("link", name="Operator").click()
        page.get_by_role("link", name="Tenants").click()
        page.get_by_role("link", name="Add", exact=True).click()
        page.get_by_label("Name").fill(name.upper())
        press(page, "Save")
        shows(page, "is no location's name")
        expect(page.get_by_label("Name")).to_have_value(name.upper())
        page.get_by_label("Name").fill(name)
        press(page, "Save")
        shows(page, "was added")

        page.goto("/operator/locations/add/")
        page.get_by_label("Tenant").select_option(label=name)
        page.get_by_label("Name").fill("test")
        press(page, "Save")
        shows(page, "was added")
        assert send(get_location(f"{name}/test"), "sites.csv", "key\nA\n").status == "done"

        page.goto("/operator/accounts/add/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("Tenant", exact=True).select_option(label=name)
        page.get_by_label("Role").select_option("steward")
        press(page, "Save")
        shows(page, "was added")
        account = Account.objects.get(username=name)
        assert (account.check_password(PASSWORD), account.memberships.get().role) == (True, "steward")

        page.goto(f"/operator/accounts/{account.pk}/change/")
        page.get_by_label("May sign in").uncheck()
        press(page, "Save")
        shows(page, "was changed")
        account.refresh_from_db()
        assert (account.is_active, account.check_password(PASSWORD)) == (False, True)

        page.goto(f"/operator/batches/?q={batch.location.tenant}")
        page.get_by_role("link", name=str(batch)).click()
        shows(page, "created 1")
        shows(page, MARKUP)

        page.set_viewport_size({"width": 390, "height": 800})
        page.emulate_media(color_scheme="dark")
        for path in ("tenants/", "batches/", f"loads/{batch.load_id}/change/", f"accounts/{account.pk}/change/"):
            page.goto(f"/operator/{path}")
            assert serious_faults(page) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
