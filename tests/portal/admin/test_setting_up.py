import re
import tomllib

import pytest
from playwright.sync_api import expect

from hub.config.document import get_configuration
from hub.upkeep.configure import show
from portal.admin.setup.places import Place
from tests.portal.admin.conftest import serious_faults
from tests.portal.admin.estate import new_account

DOCUMENT = """# Kept by the data team.
[location]
time_zone = "Europe/Brussels"  # head office

[lists]
grades = { A = "Good", "B=" = "Poor; or worse" }

[entities.site.attributes]
area = { kind = "decimal", min = 0.5 }  # in m2
grade = { kind = "code", list = "grades" }

[[entities.site.checks]]
name = "named"
field = "name"
when = { type = ["Office", ""] }
unique = ["city"]

[domains.site.publishers]
crm = {}

[domains.customer.fields]
name = { rank = ["erp"] }
status = { values = ["A", "B"] }

[[domains.customer.rules]]
similar = { name = 0.9 }

[[domains.customer.steps]]
do = "case"
field = "name"
to = "upper"

[domains.customer.publishers]
erp = { channel = true, codes = { status = { "01" = "A" } } }

[mappings.utility.source.fields]
key = ["Net", "Serial"]
unit = { value = "kWh" }

[feeds.estate]
entity = "site"
key = "uid"

[connections.partner]
url = "https://files.example/out"
"""


@pytest.fixture
def admin(pages_of, configure):
    configure(DOCUMENT)
    return pages_of("admin")


def address(*keys, page="setup/form/"):
    return page + "?" + "&".join(f"at={key}" for key in keys)


def filled(pages, where, **changes):
    """What a browser would send for the form as it is shown, with these changes."""
    context = pages.open(where).context
    values = {field.name: field.value() for field in context["form"]} | changes
    return {"version": context["version"]} | {name: each for name, each in values.items() if each not in (None, False)}


def preview_and_save(pages, where, data):
    previewed = pages.open(where, data)
    assert not previewed.context["form"].errors
    return pages.open(where, data | {"save": previewed.context["seen"]})


def change(pages, *keys, **changes):
    return preview_and_save(pages, address(*keys), filled(pages, address(*keys), **changes))


def places_below(place):
    for part in place.parts.values():
        yield part
        for member in part.members if part.is_collection else ():
            yield member
            yield from places_below(member)


def test_every_form_opens_and_changes_nothing_if_left_alone(admin, location):
    for place in places_below(Place.at(get_configuration(location), tomllib.loads(DOCUMENT), [])):
        where = f"setup/form/?{place.query}"
        if place.is_collection:
            assert admin.open(where).status_code == 200
        elif place.path[:3] != ("domains", "site", "fields") or place.path[3] == "name":
            assert not admin.open(where, filled(admin, where)).context["preview"].changed, place.path


def test_the_forms_edit_the_document_and_keep_its_comments(admin, location):
    change(admin, "location", date_order="dmy")
    change(admin, "entities", "site", "attributes", "area", min="", max="900", unit="m²")
    change(admin, "entities", "site", "attributes", member="built", kind="date", min="1900-01-01")
    change(admin, "entities", "site", "checks", name="big", field="area", required=True, when="type = Office; Shop")
    change(admin, "entities", member="portfolio", first_fields="name\r\nsince = date")
    change(admin, "domains", "site", "fields", "name", rank="crm\r\nhub")
    change(admin, "domains", "customer", link_from="0.95")
    change(admin, "domains", "customer", "publishers", member="crm", multiple_links=False)
    change(admin, "domains", "customer", "publishers", "crm", "codes", member="status", codes="1 = A\r\n2=B")
    change(admin, "mappings", "utility", "source", "fields", "key", column="Serial")
    change(admin, "mappings", member="bank", member_entity="site", sheet="Branches")
    change(admin, "feeds", "estate", "files", delta="changes.csv")
    change(admin, "webhooks", member="ops", url="https://ops.example/assay", events=["batch.failed"])
    change(admin, "exports", member="nightly", entity="site", connection="partner", path="sites.csv")
    change(admin, "jobs", "default", approval=True)
    change(admin, "retention", files="365")
    text = show(location)
    assert all(comment in text for comment in re.findall("#.*", DOCUMENT))
    document = tomllib.loads(text)
    site, customer = document["entities"]["site"], document["domains"]["customer"]
    assert site["attributes"]["area"] == {"kind": "decimal", "max": 900, "unit": "m²"}
    assert site["checks"][1] == {"name": "big", "field": "area", "required": True, "when": {"type": ["Office", "Shop"]}}
    assert document["entities"]["portfolio"] == {"fields": {"name": {}, "since": {"kind": "date"}}}
    assert document["domains"]["site"]["fields"] == {"name": {"rank": ["crm", "hub"]}}
    assert customer["publishers"]["crm"] == {"multiple_links": False, "codes": {"status": {"1": "A", "2": "B"}}}
    assert document["mappings"]["utility"]["source"]["fields"]["key"] == {"column": ["Serial"]}
    assert (customer["link_from"], document["retention"]) == (0.95, {"files": 365})
    assert get_configuration(location).version == 17


def test_nothing_is_saved_that_was_not_previewed(admin, location, upload):
    upload("sites.csv", "key,floors\nA,several\n")
    where = address("entities", "site", "attributes")
    data = filled(admin, where, member="floors", kind="integer")
    previewed = admin.open(where, data)
    assert "1 value would not convert" in previewed.words
    admin.open(where, data | {"kind": "date", "save": previewed.context["seen"]})
    assert show(location) == DOCUMENT


def test_a_step_can_be_added_and_moved(admin, location):
    where = address("domains", "customer", "steps") + "&do=default"
    preview_and_save(admin, where, filled(admin, where, field="status", value="A"))
    change(admin, "domains", "customer", "steps", 1, position=1)
    assert [step.do for step in get_configuration(location).domains["customer"].steps] == ["default", "case"]
    assert "# head office" in show(location)


def test_an_error_stands_beside_its_setting(admin):
    form = admin.open(address("location"), filled(admin, address("location"), time_zone="Mars")).context["form"]
    assert "no IANA time zone" in form.errors["time_zone"][0]
    form = admin.open(address("jobs"), filled(admin, address("jobs"), member="default")).context["form"]
    assert "already" in form.errors["member"][0]


def test_removing_is_previewed_and_refused_while_something_needs_it(admin, location, upload):
    upload("customers.csv", "key,name\n1,Ann\n", publisher="erp")
    refused = admin.open(address("lists", "grades"), {"version": 1, "remove": ""})
    assert "First change or remove what would break" in refused.words and "Choose from" not in refused.words
    previewed = admin.open(address("domains", "customer"), {"version": 1, "remove": "", "removing": ""})
    assert "The data is kept" in previewed.words
    admin.open(address("domains", "customer"), {"version": 1, "removing": "", "save": previewed.context["seen"]})
    assert "customer" not in get_configuration(location).domains
    assert "# head office" in show(location)


def test_someone_elses_change_is_kept(admin, location, configure):
    data = filled(admin, address("location"), country="BE")
    check = address("entities", "site", "checks", 0)
    of_check = filled(admin, check, message="Twice.")
    configure('[location]\ntime_zone = "Europe/Paris"\n[[entities.site.checks]]\nname="x"\nfield="city"\nrequired=true')
    preview_and_save(admin, address("location"), data)
    assert tomllib.loads(show(location))["location"] == {"time_zone": "Europe/Paris", "country": "BE"}
    assert "Someone changed this" in admin.open(check, of_check).words


def test_a_steward_keeps_code_lists_and_nothing_else(admin, pages_of, location):
    steward, where = pages_of("steward"), address("lists", "grades", page="lists/form/")
    data = filled(steward, where)
    preview_and_save(steward, where, data | {"codes": data["codes"] + "\r\nC = Unknown"})
    assert get_configuration(location).lists["grades"] == {"A": "Good", "B=": "Poor; or worse", "C": "Unknown"}
    assert steward.open(address("connections", "partner", page="lists/form/")).status_code == 404


def test_a_file_becomes_a_working_model(browse, location, records):
    rows = "".join(
        f"V{n:03},Van {n},{'Diesel' if n % 2 else 'Electric'},0{n}7,{n + 10}/03/2024,{n}.5\n" for n in range(12)
    )
    content = f"Fleet no,Model,Fuel,Depot,Registered,Payload\n{rows}".encode()
    with browse(new_account(location, "admin")) as page:
        page.goto(f"/admin/{location}/upload/")
        page.locator("[type=file]").set_input_files({"name": "vans.csv", "mimeType": "text/csv", "buffer": content})
        expect(page.get_by_label("Kind: Fuel")).to_have_value("code")
        page.get_by_label("Each row is one").fill("vehicle")
        page.get_by_label("Name: Payload").fill("tonnes")
        page.get_by_role("button", name="Preview").first.click()
        expect(page.locator("#difference")).to_contain_text("entities.vehicle.fields.tonnes")
        assert serious_faults(page) == []
        page.get_by_role("button", name="Save, and preview the file").click()
        page.get_by_role("button", name="Apply").first.click()
        expect(page.get_by_role("button", name="Undo").first).to_be_visible()
    van = records("vehicle")["V003"]
    assert (van["depot"], str(van["registered"]), str(van["tonnes"])) == ("037", "2024-03-13", "3.5")
