import json

import pytest
from django.core.files.base import ContentFile

import hub.upkeep.configure
from hub.batches.loads import get_batch
from hub.batches.report import report
from hub.models import Batch, Load
from hub.queues.queue import cancel_batch, work_until
from hub.undo.input import undo_batch
from hub.upkeep.configure import configure as submit_configuration
from tests.hub.engine.helpers import changes, counts, faults
from tests.hub.golden.hub import Hub
from tests.uploads.helpers import exported
from uploads.loading.upload import submit_upload
from uploads.writers.export import FORMATS

ASIDE = "floor_area (unconverted)"


@pytest.fixture
def declare(configure, location):
    """Gives the conversion's report."""

    def run(declaration='kind = "decimal"', name="floor_area", before=""):
        (batch,) = configure(f"{before}\n[entities.site.attributes]\n{name} = {{ {declaration} }}").batches
        return report(get_batch(location, batch.pk))

    return run


@pytest.fixture
def stored(records):
    return lambda: {key: record["attributes"] for key, record in records("site").items()}


@pytest.fixture
def undo(location):
    return lambda result: report(work_until(undo_batch(get_batch(location, result["batch"]), "test")))


@pytest.mark.parametrize("header", ["floor_area", "Floor Area", "Site floor area"])
def test_stored_text_becomes_the_field_and_no_value_is_lost(upload, declare, stored, location, header):
    file = f"key;{header}\nA;1,5\nB;1.234\nC;about 50\nD;-3\nE;\n"
    upload("sites.csv", file)
    result = declare('kind = "decimal", min = 0')
    assert stored() == {
        "A": {"floor_area": 1.5},
        "B": {"floor_area": 1234},
        "C": {ASIDE: "about 50"},
        "D": {ASIDE: "-3"},
        "E": {},
    }
    assert (counts(result, "site"), len(changes(result))) == ({"updated": 4, "unchanged": 1}, 4)
    assert faults(result, "warning") == [(None, "floor_area", "invalid_number"), (None, "floor_area", "out_of_range")]
    assert faults(result, "info") == []
    for format in FORMATS:
        again = upload(f"sites.{format}", exported(location, "site", format))
        assert (again["status"], counts(again, "site")) == ("done", {"unchanged": 5})
    assert counts(upload("sites.csv", file), "site") == {"unchanged": 3, "rejected": 2}


def test_each_file_settles_only_its_own_values(upload, declare, stored, configure):
    upload("sites.csv", "key;floor_area\nA;1,5\nB;1,234\nC;0\n")
    upload("sites.csv", 'key,floor_area\nC,"1,234"\nD,1.5\nE,1.234\n')
    upload("sites.csv", "key;floor_area\nF;1.234\n")
    assert faults(declare(), "warning") == [(None, "floor_area", "ambiguous_number")]
    numbers = {"A": 1.5, "B": 1.234, "C": 1234, "D": 1.5, "E": 1.234}
    assert stored() == {key: {"floor_area": number} for key, number in numbers.items()} | {"F": {ASIDE: "1.234"}}
    configure('location.decimal_mark = ","')
    assert stored() == {key: {"floor_area": number} for key, number in (numbers | {"F": 1234}).items()}


def test_a_number_is_not_read_a_second_time(upload, declare, configure, stored):
    configure('location.decimal_mark = ","\nentities.site.attributes.floor_area.kind = "decimal"')
    upload("sites.csv", "key;floor_area\nA;1,234\nB;7\n")
    declare('kind = "integer"')
    assert stored() == {"A": {ASIDE: "1.234"}, "B": {"floor_area": 7}}
    declare()
    assert stored() == {"A": {"floor_area": 1.234}, "B": {"floor_area": 7}}


def test_a_batch_that_waited_ahead_of_the_conversion_keeps_its_numbers(upload, location, stored):
    upload("sites.csv", "key;Floor Area\nA;2,5\nB;9\n")
    submit_upload(location, ContentFile(b"key;Floor Area\nB;1,234\n", "sites.csv"), actor="test")
    text = 'location.decimal_mark = ","\nentities.site.attributes.floor_area.kind = "decimal"'
    (batch,) = submit_configuration(location, text, "test").batches
    assert faults(report(work_until(batch)), "warning") == [(None, "floor_area", "conflicting_value")]
    assert stored() == {"A": {"floor_area": 2.5}, "B": {"floor_area": 1.234, ASIDE: "9"}}


def test_of_several_spellings_every_differing_value_is_kept(upload, declare, stored):
    upload("sites.csv", "key,floor_area,Floor Area,FLOOR-AREA\nA,1,1.0,\nB,1,2,3\nC,x,2,\n")
    declare('kind = "decimal", required = true', before="jobs.default = { approval = true, strict = true }")
    assert stored() == {
        "A": {"floor_area": 1},
        "B": {"floor_area": 1, ASIDE: "3", "floor_area (unconverted 2)": "2"},
        "C": {"floor_area": 2, ASIDE: "x"},
    }


def test_times_are_local_to_their_site(upload, declare, stored, location):
    upload("sites.csv", "key,time_zone,seen\nA,Europe/Brussels,31/01/2026\nB,Asia/Tokyo,03/04/2026 08:00\n")
    declare('kind = "datetime"', "seen")
    assert stored() == {"A": {"seen": "2026-01-30T23:00:00+00:00"}, "B": {"seen": "2026-04-02T23:00:00+00:00"}}
    assert counts(upload("sites.csv", exported(location, "site")), "site") == {"unchanged": 2}
    declare('kind = "date"', "seen")
    assert stored() == {"A": {"seen": "2026-01-31"}, "B": {"seen": "2026-04-03"}}


def test_json_attributes_go_into_the_field_that_they_spell(upload, declare, stored):
    file = json.dumps([{"key": "A", "attributes": {"Floor Area": "1,5"}}])
    upload("sites.json", file)
    declare()
    assert (counts(upload("sites.json", file), "site"), stored()) == ({"unchanged": 1}, {"A": {"floor_area": 1.5}})


def test_a_conversion_is_undone_once_its_declaration_is_gone(upload, declare, configure, stored, undo):
    upload("sites.csv", "key,Floor Area\nA,007\n")
    converted = declare()
    assert faults(undo(converted)) == [(None, None, "still_declared")]
    configure("", replace=True)
    assert (undo(converted)["status"], stored()) == ("done", {"A": {"Floor Area": "007"}})


def test_what_an_undo_brings_back_is_converted(upload, configure, stored, undo):
    upload("sites.csv", "key;Floor Area\nA;1,5\nB;1.234\n")
    wrong = upload("sites.csv", "key,Floor Area,operation\nA,,delete\nB,,\n")
    assert configure('entities.site.attributes.floor_area.kind = "decimal"').batches == []
    undo(wrong)
    assert stored() == {"A": {"floor_area": 1.5}, "B": {"floor_area": 1234}}


def test_a_change_that_bears_on_no_value_is_no_batch(upload, declare, configure):
    upload("sites.csv", "key,floor_area\nA,1\n")
    declare()
    text = 'location.country = "BE"\nentities.site.attributes.floor_area = { kind = "decimal", help = "In m²." }'
    assert configure(text).batches == []


@pytest.mark.parametrize("header", ["floor_area", "Floor Area"])
def test_a_domain_gains_a_field_that_its_publishers_already_sent(configure, upload, location, header):
    domain = '[domains.shop]\nmatch = "key"\n[domains.shop.fields]\nname = {}\n'
    configure(domain)
    upload("shops.csv", f"key;name;{header}\nA;a;1,5\nB;b;1.234\nC;c;big\n", entity="shop", publisher="erp")
    configure(domain + 'floor_area = { kind = "decimal" }')
    assert [golden["floor_area"] for golden in Hub(location, "shop").export()] == [1.5, 1234, None]


INTEGER_FLOOR = '[entities.site.attributes]\nfloor = { kind = "integer" }'


def test_a_cancelled_conversion_runs_before_the_next_batch(upload, location, records):
    upload("sites.csv", "key,floor\nA,about 3\n")
    (conversion,) = hub.upkeep.configure.configure(location, INTEGER_FLOOR, "test").batches
    cancel_batch(conversion)
    upload("sites.csv", "key\nB\n")
    assert conversion.status == "cancelled"
    assert records("site")["A"]["attributes"].get("floor (unconverted)") == "about 3"


@pytest.mark.parametrize(("status", "of_load"), [("failed", "submitted"), ("cancelled", "cancelled")])
def test_saving_again_starts_a_conversion_that_never_applied(upload, configure, location, records, status, of_load):
    upload("sites.csv", "key,floor\nA,about 3\n")
    (conversion,) = hub.upkeep.configure.configure(location, INTEGER_FLOOR, "test").batches
    Batch.unscoped.filter(pk=conversion.pk).update(status=status)
    Load.unscoped.filter(pk=conversion.load_id).update(status=of_load)
    assert len(configure(INTEGER_FLOOR).batches) == 1
    assert records("site")["A"]["attributes"].get("floor (unconverted)") == "about 3"
    assert configure(INTEGER_FLOOR).batches == []


@pytest.mark.parametrize("bounds", ['"integer", min = 1000, max = 0', '"date", min = 2026-02-01, max = 2026-01-01'])
def test_bounds_that_no_value_fits_are_refused(configure, bounds):
    with pytest.raises(hub.upkeep.configure.InvalidConfiguration, match="is above max"):
        configure(f"[entities.site.attributes]\nfloor = {{ kind = {bounds} }}")


@pytest.mark.parametrize("header", ["floor", "Floor", "Site floor"])
@pytest.mark.parametrize("last", ["+4", "about 4"])
def test_a_conversion_is_no_conflict_for_the_undo_of_older_batches(upload, configure, undo, records, header, last):
    batches = [upload("sites.csv", f"key,{header}\nA,{value}\n") for value in ("+2", "+3", last)]
    configure(INTEGER_FLOOR)
    for expected in (3, 2):
        undone = undo(batches.pop())
        assert (undone["status"], records("site")["A"]["attributes"]) == ("done", {"floor": expected})
    assert [change["after"] for change in changes(undone)] == [{"floor": 2}]
    assert (undo(batches.pop())["status"], records("site")) == ("done", {})


def test_a_later_change_to_a_converted_value_is_still_a_conflict(upload, configure, undo, records):
    upload("sites.csv", "key,floor\nA,+2\n")
    second = upload("sites.csv", "key,floor\nA,+3\n")
    configure(INTEGER_FLOOR)
    upload("sites.csv", "key,floor\nA,9\n")
    assert (undo(second)["status"], records("site")["A"]["attributes"]) == ("warning", {"floor": 9})
