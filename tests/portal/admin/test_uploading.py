import io
import re

import openpyxl
import pytest
from django.core.files.base import ContentFile

from hub.config.document import get_configuration
from hub.models import Batch, Load
from tests.portal.admin.estate import DOMAIN, send


def drop(pages, name, content, **options):
    return pages.open(
        "upload/", {"file": ContentFile(content.encode() if isinstance(content, str) else content, name), **options}
    )


def workbook(**sheets):
    book, out = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def test_a_publisher_applies_their_own_preview_and_no_other(pages_of, records):
    own, other = pages_of("publisher"), pages_of("publisher")
    preview = drop(own, "sites.csv", "key\nA\n").address
    assert other.open(preview + "approve/", {}).status_code == 403
    assert other.open(preview + "discard/", {}).status_code == 403
    assert "It created 1 site" in own.open(preview + "approve/", {}).words
    assert list(records("site")) == ["A"]


def test_a_publisher_cannot_approve_what_would_be_held(pages_of, location, records):
    send(location, "sites.csv", "key,name\n" + "".join(f"S{n},Name\n" for n in range(12)))
    publisher = pages_of("publisher")
    preview = drop(publisher, "sites.csv", "key,name\n" + "".join(f"S{n},\n" for n in range(12)))
    assert "A steward can approve it" in preview.words
    assert publisher.open(preview.address + "approve/", {}).status_code == 403
    steward = pages_of("steward")
    assert "waits for approval" in steward.open("").words
    steward.open(preview.address + "approve/", {})
    assert records("site")["S0"]["name"] is None
    assert "Nothing is waiting for you" in steward.open("").words


def test_sheets_are_assigned_and_columns_joined(pages_of, records):
    pages = pages_of("publisher")
    file = workbook(
        Notes=[["Made by", "On"], ["x", "y"]],
        Lieux=[["Réseau", "N°", "Nom"], ["N", 1, "Gare"]],
        Compteurs=[["EAN", "Lieu"], ["54", "N|1"]],
    )
    chosen = {"sheet": ["Notes", "Lieux", "Compteurs"], "entity": ["", "site", "source"]}
    chosen |= {"site-1-0": "key", "site-1-1": "key", "source-2-0": "key", "source-2-1": "site"}
    preview = pages.open(drop(pages, "parc.xlsx", file).address, chosen)
    pages.open(preview.address + "approve/", {})
    assert records("site")["N|1"]["name"] == "Gare"
    assert records("source")["54"]["site"] == "N|1"


def test_the_columns_of_a_preview_can_be_changed(pages_of, location, records):
    pages = pages_of("publisher")
    drop(pages, "sites.csv", "key,name,secret\nA,Gare,x\n")
    first = Load.objects.of(location).get()
    second = pages.open(
        f"upload/{first.pk}/", {"sheet": "", "entity": "site", "site-0-1": "+keep", "site-0-2": "+ignore"}
    )
    pages.open(second.address + "approve/", {})
    assert (records("site")["A"]["name"], records("site")["A"]["attributes"]) == (None, {"name": "Gare"})
    first.refresh_from_db()
    assert first.status == "cancelled"


def test_a_saved_mapping_is_never_replaced_from_the_upload(pages_of, location, configure):
    configure('[mappings.utility.site]\nfields = { key = "Code" }')
    pages = pages_of("publisher")
    answer = pages.open(drop(pages, "x.csv", "Ref\nA\n").address, {"sheet": "", "entity": "site", "save_as": "utility"})
    assert "There already is a mapping 'utility'" in answer.words
    assert get_configuration(location).mappings["utility"]["site"].fields == {"key": "Code"}


def test_a_domains_file_asks_for_its_publisher(pages_of, configure):
    configure(DOMAIN)
    pages = pages_of("publisher")
    address, chosen = drop(pages, "customers.csv", "key,name\nA,Bakery\n").address, {"sheet": "", "entity": "customer"}
    assert "Name the publisher" in pages.open(address, chosen).words
    assert "will create 1 customer" in pages.open(address, chosen | {"publisher": "erp"}).words


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"%PDF-1.7\n", "PDF")])
def test_an_unreadable_file_is_explained(pages_of, location, content, cause):
    assert cause in drop(pages_of("publisher"), "sites.csv", content).words
    assert not Batch.objects.of(location).exists()


def test_downloads_hold_the_file_and_its_changes(pages_of, location):
    batch, pages = send(location, "sites.csv", "key,name\nA,=1+1\n"), pages_of("viewer")
    assert pages.open(f"batches/{batch.pk}/file").getvalue() == b"key,name\nA,=1+1\n"
    sheet = openpyxl.load_workbook(io.BytesIO(pages.open(f"batches/{batch.pk}/changes.xlsx").getvalue())).active
    assert [cell.data_type for row in sheet for cell in row if cell.value == "=1+1"] == ["s"]


def test_each_count_leads_to_its_rows(pages_of, location):
    send(location, "sites.csv", "key,name\nOLD,a\nGONE,b\n")
    batch = send(location, "sites.csv", "key,name,country,operation\nNEW,a,,\nOLD,b,,\nGONE,,,delete\nBAD,,Belgum,\n")
    pages = pages_of("viewer")
    links = re.findall(r'class="number"><a href="([^"]+)">1<', pages.open(f"batches/{batch.pk}/").words)
    assert [re.findall(r">(NEW|OLD|GONE|BAD)<", pages.open(link).words) for link in links] == [
        ["NEW"],
        ["OLD"],
        ["GONE"],
        ["BAD"],
    ]


def test_a_file_past_the_limit_is_refused_unread(pages_of, location, settings):
    settings.ASSAY_MAX_UPLOAD_BYTES = 1024
    answer = drop(pages_of("publisher"), "sites.csv", "key\n" + "A\n" * 50_000)
    assert (answer.status_code, "The limit is 1.0 KB" in answer.words) == (413, True)
    assert not Load.objects.of(location).exists()


def test_a_preview_that_was_never_applied_waits_on_its_authors_home_page(pages_of):
    author = pages_of("publisher")
    preview = drop(author, "sites.csv", "key\nA\n").address
    assert "is not applied" in author.open("").words
    assert "is not applied" not in pages_of("steward").open("").words
    author.open(preview + "discard/", {})
    assert "is not applied" not in author.open("").words


def test_an_approval_of_a_stale_preview_shows_the_fresh_one(pages_of, location, records):
    pages = pages_of("publisher")
    preview = drop(pages, "sites.csv", "key,name\nA,Mine\n").address
    send(location, "sites.csv", "key,name\nA,Theirs\n")
    fresh = pages.open(preview + "approve/", {})
    assert "The data has changed" in fresh.context["reasons"][0]
    assert "<del>Theirs</del>" in fresh.words
    assert records("site")["A"]["name"] == "Theirs"


def test_changing_the_columns_starts_from_what_the_preview_had(pages_of, location):
    preview = send(
        location, "x.csv", "Ref,name\nA,Gare\n", entity="site", map={"key": "Ref"}, strict=True, preview=True
    )
    shown = pages_of("steward").open(f"upload/{preview.load_id}/").context
    (sheet,) = shown["choices"]
    assert (sheet.entity.name, [column.chosen for column in sheet.columns]) == ("site", ["key", "name"])
    assert shown["options"]["strict"].value() is True


def test_changing_the_options_of_a_preview_keeps_its_saved_mapping(pages_of, location, configure):
    configure('[mappings.supplier.site.fields]\nkey = "Ref"\ncountry = { value = "BE" }')
    pages, first = pages_of("steward"), send(location, "x.csv", "Ref\nA\n", mapping="supplier", preview=True)
    address = re.search(r'href="([^"]+)">Change columns', pages.open(f"batches/{first.pk}/").text)[1]
    assert "<ins>BE</ins>" in pages.open(address, {"strict": "on"}).text


@pytest.mark.parametrize(
    ("headers", "is_clean"), [("key,name,city", True), ("key,name,type", False), ("key,city,owner", False)]
)
def test_a_file_of_any_name_is_clean_if_its_headers_fit_one_entity(pages_of, headers, is_clean):
    file = ContentFile(f"{headers}\nA,b,c\n".encode(), "export (3).csv")
    assert ("will create 1 site" in pages_of("publisher").open("upload/", {"file": file}).words) == is_clean


def test_the_header_line_can_be_set(pages_of, records):
    pages = pages_of("publisher")
    shown = drop(pages, "x.csv", "Owner,Region\nRef,Label\nA,Gare\n")
    assert [line for line, _ in shown.context["choices"][0].sheet.first_rows] == [1, 2, 3]
    chosen = {"sheet": "", "entity": "site", "header_row": "2", "site-0-0-from-2": "key", "site-0-1-from-2": "name"}
    pages.open(pages.open(shown.address, chosen).address + "approve/", {})
    assert {key: site["name"] for key, site in records("site").items()} == {"A": "Gare"}


def test_a_doubtful_encoding_is_offered_as_a_choice(pages_of, records):
    pages = pages_of("publisher")
    shown = drop(pages, "sites.csv", "key,name\nA,Wąsosz\n".encode("iso8859-2"))
    [name] = [name for name, _, words in shown.context["encodings"] if words == "Wąsosz"]
    chosen = pages.open(f"{shown.address}?encoding={name}")
    assert chosen.context["reading"].form["encoding"].value() == name
    preview = pages.open(chosen.address, {"sheet": "", "entity": "site", "encoding": name})
    pages.open(preview.address + "approve/", {})
    assert records("site")["A"]["name"] == "Wąsosz"


def test_a_refusal_stands_on_top_and_keeps_the_choices(pages_of):
    pages, table = pages_of("publisher"), [["Ref", "Label"], ["A", "Gare"]]
    address = drop(pages, "x.xlsx", workbook(North=table, South=table)).address
    chosen = {"sheet": ["North", "South"], "entity": ["site", "site"], "site-0-0": "key", "site-0-1": "city"}
    for posted, cause in (
        (chosen, "Two sheets"),
        (chosen | {"entity": ["site", ""], "save_as": "a b"}, "only letters"),
    ):
        shown = pages.open(address, posted)
        assert cause in shown.words.split('<form id="columns"')[0]
        assert [column.chosen for column in shown.context["choices"][0].columns] == ["key", "city"]


def test_a_file_without_a_header_is_mapped_by_position(pages_of, records):
    pages = pages_of("publisher")
    chosen = {"sheet": "", "entity": "site", "header_row": "0", "site-0-0-from-0": "key", "site-0-1-from-0": "name"}
    preview = pages.open(drop(pages, "list.csv", "A,Depot\nB,Shop\n").address, chosen)
    pages.open(preview.address + "approve/", {})
    assert {key: site["name"] for key, site in records("site").items()} == {"A": "Depot", "B": "Shop"}


def test_neither_of_two_equal_headers_is_left_out_unasked(pages_of, records):
    pages = pages_of("publisher")
    preview = pages.open(drop(pages, "sites.csv", "key,Note,Note\nA,p,q\n").address, {"sheet": "", "entity": "site"})
    pages.open(preview.address + "approve/", {})
    assert sorted(records("site")["A"]["attributes"].values()) == ["p", "q"]


@pytest.mark.parametrize(("first", "second"), [("name", "+keep"), ("+keep", "name"), ("+keep", "+keep")])
def test_each_of_two_equal_headers_is_read_as_chosen(pages_of, records, first, second):
    pages = pages_of("publisher")
    chosen = {"sheet": "", "entity": "site", "site-0-1": first, "site-0-2": second}
    preview = pages.open(drop(pages, "sites.csv", "key,Name,Name\nA,one,two\n").address, chosen)
    pages.open(preview.address + "approve/", {})
    site, sent = records("site")["A"], list(zip((first, second), ("one", "two"), strict=True))
    assert site["name"] == dict(sent).get("name")
    assert sorted(site["attributes"].values()) == [value for target, value in sent if target == "+keep"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sites.csv", b"key,Zip code\nA,1000\n"),
        ("sites.csv", b"Site ID,name\nA,Depot\n"),
        ("list.csv", b"a,b\nA,Depot\n"),
        ("sites.csv", b"key,name\nA,Li\xe8ge\n"),
    ],
)
def test_advice_in_the_browser_names_no_option_of_the_command(pages_of, upload, name, content):
    report = upload(name, content)
    assert " --" in str(report["messages"])
    words = pages_of("steward").open(f"batches/{report['batch']}/").words
    assert "on the upload page" in words
    assert not re.search("--(map|entity|encoding)", words)
