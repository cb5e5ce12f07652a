"""Roles for one location, and accounts and tokens that are limited to some entities."""

import io
import json
import secrets

import pytest
from allauth.mfa.models import Authenticator
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook, load_workbook

from hub.batches.loads import get_load
from hub.upkeep.locations import create_location
from portal.access.accounts import create_account, find_token, remove_role, set_role
from portal.admin.invitations import accept, find_invitation, invite
from portal.admin.notices import send_notices
from portal.models import Limit
from tests.portal.access.roles import role_of
from tests.portal.admin.conftest import pages_of  # noqa: F401
from tests.portal.api.helpers import Api, refusal
from uploads.loading.json_rows import add_records

SHOP = """
[entities.supplier.fields]
name = {}
[entities.product.fields]
name = {}
supplier = { kind = "reference", entity = "supplier" }
[domains.customer.fields]
name = {}
[domains.customer.publishers]
crm = { channel = true }
[feeds.suppliers]
entity = "supplier"
key = ["key"]
[continuous_loads.stream]
"""
PRODUCTS = Limit(("product",))
BEYOND = (403, "wrong_entity")


@pytest.fixture
def batches(configure, upload):
    configure(SHOP)
    suppliers = upload("suppliers.csv", "key,name\nS1,Secret Supplies\n")
    products = upload("products.csv", "key,name,supplier\nP1,Pen,S1\n")
    return suppliers["batch"], products["batch"]


@pytest.fixture
def api(location, batches):
    with Api(location, "steward", limit=PRODUCTS) as client:
        yield client


@pytest.fixture
def limited(pages_of, location, batches):  # noqa: F811
    def sign_in(limit=PRODUCTS, role="steward"):
        pages = pages_of(role)
        set_role(location.tenant, pages.account, role, actor="test", limit=limit)
        return pages

    return sign_in


def workbook(**sheets):
    book, out = Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def new_name():
    return f"n{secrets.token_hex(4)}"


def test_a_limited_token_works_with_its_own_entity(api, batches):
    assert api.keys("Products") == ["P1"]
    assert [batch["batch"] for batch in api.results("batches")] == [batches[1]]
    assert len(api.results("loads")) == 1
    assert "Pen" in api.get(f"batches/{batches[1]}/file").text
    assert api.upload("products.csv", "key,name\nP2,Ink\n")["status"] == "done"
    sent = api.publish("product", {"key": "P3"})
    assert api.finish(api.post(f"batches/{sent['batch']}/undo", json={}))["status"] == "done"
    assert load_workbook(io.BytesIO(api.get("template").content)).sheetnames[:-1] == ["Products"]


def test_it_reads_no_other(api, batches):
    for path in ("records/suppliers", "history/supplier?key=S1", "exports/supplier", "feeds/suppliers/runs"):
        assert refusal(api.get(path)) == BEYOND
    assert refusal(api.get("channels/customer/crm")) == BEYOND
    assert refusal(api.get(f"batches/{batches[0]}/file")) == (404, "unknown_batch")
    assert api.results("feeds") == api.results("publishers") == []


def test_it_writes_no_other_by_any_way(api, records, location):
    both = workbook(products=[["key"], ["P9"]], suppliers=[["key"], ["S9"]])
    rows = {"entity": "supplier", "records": [{"key": "S9"}]}
    load = api.post("loads", json={}).json()["id"]
    for response in (
        api.post("uploads", files={"file": ("suppliers.csv", b"key\nS9\n")}),
        api.post("uploads", files={"file": ("x.csv", b"key\nS9\n")}, data={"entity": "supplier"}),
        api.post("uploads", files={"file": ("all.xlsx", both)}),
        api.post(f"loads/{load}/records", json=rows),
        api.post("loads/stream/records", json=rows),
    ):
        assert refusal(response) == BEYOND
    # Somebody else's rows in its load.
    add_records(get_load(location, load), "supplier", "", rows["records"])
    assert api.finish(api.post(f"loads/{load}/submit", json={}))["status"] == "failed"
    assert (list(records("supplier")), list(records("product"))) == (["S1"], ["P1"])


def test_sources_nested_in_a_site_need_their_own_right(location):
    with Api(location, limit=Limit(("site",))) as api:
        nested = {"records": [{"key": "A", "sources": [{"key": "M1"}]}]}
        assert refusal(api.post("records/site", json=nested)) == BEYOND


def test_a_batch_of_several_entities_needs_the_right_to_all(api, upload):
    mixed = upload("all.xlsx", workbook(products=[["key"], ["P9"]], suppliers=[["key"], ["S9"]]))["batch"]
    assert api.get(f"batches/{mixed}").status_code == api.post(f"batches/{mixed}/undo", json={}).status_code == 404


def test_a_file_with_a_skipped_sheet_is_not_given_out(api, upload):
    batch = upload("all.xlsx", workbook(products=[["key"], ["P9"]], margins=[["key"], ["S1"]]))["batch"]
    assert api.read(f"batches/{batch}")["counts"]["product"]["created"] == 1
    assert refusal(api.get(f"batches/{batch}/file")) == refusal(api.get(f"batches/{batch}/errors.xlsx")) == BEYOND


def test_an_entity_can_be_read_only(location, batches, limited):
    limit = Limit(("product",), ("supplier",))
    with Api(location, limit=limit) as api:
        assert api.keys("supplier") == ["S1"] and api.read(f"batches/{batches[0]}")
        assert refusal(api.post("records/supplier", json={"records": []})) == BEYOND
        assert refusal(api.post(f"batches/{batches[0]}/undo", json={})) == BEYOND
    pages = limited(limit)
    assert "/edit/" not in pages.open("records/supplier/record/?key=S1").text
    assert "/edit/" in pages.open("records/product/record/?key=P1").text


def test_pages_show_only_the_accounts_entities(limited, records):
    pages = limited(Limit(("supplier",)))
    assert "P1" not in pages.open("records/supplier/record/?key=S1").words
    assert "product" not in pages.open("").words.lower()
    pages = limited()
    sent = pages.open("upload/", {"file": SimpleUploadedFile("suppliers.csv", b"key,name\nS9,New\n")})
    assert sent.status_code == 403
    previewed = pages.open("upload/", {"file": SimpleUploadedFile("products.csv", b"key,name\nP2,Ink\n")})
    assert "Applied" in pages.open(f"{previewed.address}approve/", {}).words
    assert (list(records("supplier")), list(records("product"))) == (["S1"], ["P1", "P2"])


def test_a_limit_may_name_no_entity_of_this_location(limited, location):
    elsewhere = Limit(("contract",))
    pages = limited(elsewhere)
    statuses = [pages.open(path).status_code for path in ("", "batches/", "upload/", "quality/", "template.xlsx")]
    assert statuses == [200, 200, 200, 403, 403]
    assert refusal(Api(location, limit=elsewhere).get("template")) == BEYOND


def test_stewards_are_mailed_only_of_their_own_entities_and_locations(location, batches, upload, settings):
    other = create_location(f"{location.tenant}/test")
    for address, place, limit in (("a", location, PRODUCTS), ("b", location, Limit(("site",))), ("c", other, PRODUCTS)):
        create_account(
            place, new_name(), "steward", None, actor="test", email=f"{address}@{location.tenant}.example", limit=limit
        )
    upload("products.csv", "key,name,supplier\nP5,Pad,S404\n", strict=True)
    send_notices()
    assert [sent.to[0][0] for sent in mail.outbox if str(location.tenant) in sent.to[0]] == ["a"]


def test_the_commands_limit_tokens_and_accounts(assay, location, batches):
    def run(*arguments):
        return assay(*arguments, "--location", location)

    made = run("token", "create", "--role", "viewer", "--entity", "Products", "--entity", "site")
    assert find_token(made.stdout.strip()).limit == Limit(("product", "site"))
    assert "no entity 'prodcut'" in run("token", "create", "--role", "viewer", "--entity", "prodcut").stderr
    account = create_account(location.tenant, new_name(), "viewer", None, actor="test", limit=PRODUCTS)
    said = run("account", "role", account, "--role", "admin", "--this-location").stdout
    assert said == f"{account} has the role admin in {location}, for product.\n"
    assert [row.get("location") for row in json.loads(run("account", "list", "--json").stdout)] == [None, str(location)]


def test_the_admin_of_one_location_does_not_rule_another(pages_of, location):  # noqa: F811
    test, boss, pages = create_location(f"{location.tenant}/test"), pages_of("admin"), pages_of("viewer")
    boss.open(
        f"/admin/{test}/settings/accounts/role/?account={pages.account}", {"role": "admin", "this_location": "on"}
    )
    assert (role_of(pages.account, test), role_of(pages.account, location)) == ("admin", "viewer")
    assert pages.open("settings/").status_code == 403
    pages.root = f"/admin/{test}/"
    assert pages.open("settings/").status_code == 200
    assert pages.open("settings/log/").status_code == 403
    assert pages.open(f"settings/accounts/remove/?account={boss.account}", {}).status_code == 403
    for account in (pages.account, boss.account):
        pages.open(
            f"settings/accounts/role/?account={account}", {"role": "admin" if account == pages.account else "viewer"}
        )
    assert (role_of(pages.account, location), role_of(boss.account, test)) == ("viewer", "admin")
    pages.open("settings/accounts/", {"email": "an@example.com", "role": "admin"})
    assert location.tenant.invitations.get().place == test


def test_a_role_for_one_location_shows_no_other(pages_of, location):  # noqa: F811
    pages, test = pages_of("viewer"), create_location(f"{location.tenant}/test")
    remove_role(location.tenant, pages.account, actor="test")
    set_role(test, pages.account, "admin", actor="test")
    assert pages.open("").status_code == 404
    assert pages.open("/admin/").context["locations"] == [test]


@pytest.mark.parametrize("email", ["", "Ann@example.com"])
def test_removing_a_member_ends_their_invitations(location, new_location, email):
    def secret():
        return invite(location.tenant, "ann@example.com", "admin", actor="test", origin="").split("/")[-2]

    account = create_account(new_location().tenant, new_name(), "viewer", None, actor="test", email=email)
    if email:
        set_role(location.tenant, account, "viewer", actor="test")
    else:
        accept(find_invitation(secret()), account)
    kept = secret()
    remove_role(location.tenant, account, actor="test")
    assert find_invitation(kept) is None
    account.delete()


def test_the_operator_resets_a_lost_second_factor(assay, location):
    account = create_account(location.tenant, new_name(), "viewer", None, actor="test")
    for kind in ("totp", "recovery_codes"):
        Authenticator.objects.create(user=account, type=kind, data={})
    assert assay("account", "reset-2fa", account, "--location", location).returncode == 0
    assert not Authenticator.objects.filter(user=account).exists()
    assert location.tenant.audit_entries.latest("pk").text == f"Reset the second factor of {account}"
