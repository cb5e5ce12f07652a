import pytest
from django.core.files.base import ContentFile

from hub.queues.queue import work_until
from tests.uploads.helpers import column, workbook
from uploads.config.document import EntityMapping
from uploads.loading.inspect import inspect_upload
from uploads.loading.upload import receive_upload, submit_received


@pytest.fixture
def receive(location):
    return lambda name, content: receive_upload(location, ContentFile(content, name), actor="test")


def test_a_clean_file_leaves_nothing_to_ask(receive):
    inspection = inspect_upload(receive("sites.csv", b"key,Name,Note\nA,x,\nB,x,1\n"))
    assert inspection.is_clean
    assert [(column.read_as["site"], column.samples) for column in inspection.sheets[0].columns] == [
        ("key", ["A", "B"]),
        ("name", ["x"]),
        ("attributes.Note", ["1"]),
    ]


def test_a_foreign_file_is_led_from_suggestions_to_records(receive, records):
    load = receive("a.xlsx", workbook(Blad1=[["ID", "Zip code", "Town"], ["A", "9000", "Ghent"]]))
    first = inspect_upload(load)
    assert (first.is_clean, first.sheets[0].suggested_entity) == (False, "site")
    [sheet] = inspect_upload(load, entity="site").sheets
    mapping = {"site": EntityMapping(fields={column.suggested["site"]: column.header for column in sheet.columns})}
    assert inspect_upload(load, mapping=mapping).is_clean
    work_until(submit_received(load, actor="test", mapping=mapping))
    assert column(records("site"), "postal_code") == {"A": "9000"}


def test_a_saved_mapping_is_offered_for_a_file_with_its_headers(receive, configure):
    configure('[mappings.fits.site.fields]\nkey = "Ref"\n[mappings.other.site.fields]\nkey = "Number"')
    assert inspect_upload(receive("a.csv", b"REF,name\nA,x\n")).fitting_mappings == ["fits"]


def test_an_unreadable_file_is_a_problem_to_show(receive):
    assert "empty" in inspect_upload(receive("sites.csv", b"")).problems[0]
