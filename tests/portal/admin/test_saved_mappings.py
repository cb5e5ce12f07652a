import pytest

from hub.config.document import get_configuration
from hub.upkeep.configure import show
from tests.portal.admin.test_uploading import drop
from tests.uploads.helpers import workbook

SITES = "ID,Name,Manager\nB1,Gare,Ann\n"
CHOSEN = {"sheet": "", "entity": "site", "site-0-0": "key", "save_as": "supplier"}


def save(pages, content=SITES, name="x.csv", **chosen):
    address = drop(pages, name, content).address.split("?")[0]
    return pages.open(pages.open(address, CHOSEN | chosen).address + "approve/", {})


def test_a_mapping_is_saved_on_apply_and_not_before(pages_of, location):
    pages = pages_of("publisher")
    preview = pages.open(drop(pages, "x.csv", SITES).address, CHOSEN)
    assert get_configuration(location).mappings == {}
    assert "The mapping supplier is saved" in pages.open(preview.address + "approve/", {}).words
    assert "read with the saved mapping <strong>supplier" in drop(pages, "y.csv", SITES).words


def test_it_is_only_offered_for_a_file_with_other_headers(pages_of):
    pages = pages_of("publisher")
    save(pages)
    shown = drop(pages, "meters.csv", "ID,Name,Building,Unit\nM1,Main,B1,kWh\n")
    assert ("Use supplier" in shown.words, shown.context["reading"].saved) == (True, "")


def test_next_months_sheet_may_have_another_name(pages_of, records, upload):
    pages = pages_of("publisher")
    save(pages, workbook(**{"Janvier 2027": [["ID", "Name"], ["B1", "Gare"]]}), "x.xlsx", sheet="Janvier 2027")
    february = workbook(**{"Février 2027": [["ID", "Name"], ["B2", "Dock"]]})
    shown = drop(pages, "y.xlsx", february)
    assert "will create 1 site" in pages.open(shown.address, {}).words
    assert upload("y.xlsx", february, mapping="supplier")["status"] == "done"


def test_a_mapping_that_names_last_months_sheet_is_offered_and_works(pages_of, configure):
    configure('[mappings.old.site]\nsheet = "Janvier"\nfields = { key = "ID", country = { value = "BE" } }')
    pages = pages_of("publisher")
    shown = drop(pages, "y.xlsx", workbook(Notes=[["a", "b"], [1, 2]], Février=[["ID", "Name"], ["B2", "Dock"]]))
    assert "Use old" in shown.words
    assert "<ins>BE</ins>" in pages.open(shown.address + "?mapping=old", {}).text


@pytest.mark.parametrize("who", ["author", "steward"])
def test_its_author_and_stewards_correct_and_remove_it(pages_of, location, configure, who):
    configure("# Ours.\n[location]\ncountry = 'BE'")
    author = pages_of("publisher")
    save(author, **{"site-0-2": "city"})
    other = pages_of("publisher")
    assert other.open("mappings/supplier/remove/", {}).status_code == 403
    assert "only its author or a steward" in other.open(drop(other, "x.csv", "ID\nB\n").address, CHOSEN).words

    pages = author if who == "author" else pages_of("steward")
    shown = pages.open(drop(pages, "x.csv", SITES).address.replace("mapping=", "change="))
    assert [column.chosen for column in shown.context["choices"][0].columns] == ["key", "name", "city"]
    save(pages, **{"site-0-2": "+ignore"})
    [corrected] = get_configuration(location).mappings["supplier"].values()
    assert (corrected.fields, corrected.ignore) == ({"key": "ID", "name": "Name"}, ["Manager"])
    pages.open("mappings/supplier/remove/", {})
    assert (get_configuration(location).mappings, "# Ours." in show(location)) == ({}, True)
