import json

import pytest

from hub.errors import WrongState
from hub.models import Batch
from hub.upkeep.configuration_preview import Difference, Failing, preview_configuration
from hub.upkeep.configure import configure as save
from hub.upkeep.configure import show

AREA = '[entities.site.attributes]\narea = { kind = "decimal" }\n'
CUSTOMER = "[domains.customer.fields]\nname = {}\nsince = {}\n"


@pytest.fixture
def stored(location, configure, upload):
    configure(CUSTOMER)
    upload("sites.csv", "key,area\nA,12.50\nB,about 50\n")
    upload("customers.csv", "publisher,key,name,since\nerp,1,Ann,2020-01-31\nerp,2,Bob,long ago\n")


def test_a_preview_names_what_would_not_convert_and_changes_nothing(stored, location, records):
    before = show(location), records("site"), Batch.objects.of(location).count()
    preview = preview_configuration(location, AREA + CUSTOMER.replace("since = {}", 'since = { kind = "date" }'), "t")
    assert Difference("domains.customer.fields.since.kind", None, '"date"') in preview.differences
    found = [(each.entity, each.field, each.count, each.examples[0]["value"]) for each in preview.unconverted]
    assert found == [("site", "area", 1, "about 50"), ("customer", "since", 1, "long ago")]
    assert not preview.would_fail
    assert (show(location), records("site"), Batch.objects.of(location).count()) == before


def test_a_preview_says_what_would_vanish_and_that_it_is_kept(stored, location):
    (domain,) = preview_configuration(location, "", "t", replace=True).hidden
    assert (domain.entity, domain.field, domain.records) == ("customer", None, 2)
    assert "data is kept" in domain.message
    (field,) = preview_configuration(location, "[domains.customer.fields]\nname = {}", "t").hidden
    assert (field.field, field.records) == ("since", 2)


def test_a_preview_counts_the_records_that_fail_a_new_check(stored, location):
    check = '[[entities.site.checks]]\nname = "named"\nfield = "name"\nrequired = true'
    assert preview_configuration(location, check, "t").failing == [Failing("site", "named", 2)]


def test_a_partial_document_keeps_the_stored_comments(location, configure):
    configure('[lists]\na = ["x"]  # ours\n')
    configure('[lists]\nb = ["y"]\n')
    assert show(location) == '[lists]\na = ["x"]  # ours\nb = ["y"]\n'


def test_mastering_can_be_previewed(stored, location):
    preview = preview_configuration(location, AREA + "[domains.site]", "t")
    assert preview.effects
    assert not preview.would_fail


def test_a_change_of_an_outdated_version_is_refused(stored, location):
    with pytest.raises(WrongState, match="now version 1"):
        save(location, AREA, "t", based_on=0)


def test_the_command_previews(stored, location, assay, tmp_path):
    (tmp_path / "new.toml").write_text(AREA)
    arguments = ("configure", str(tmp_path / "new.toml"), "--preview", "--replace", "--location", str(location))
    text = assay(*arguments).stdout
    assert "about 50" in text
    assert "data is kept" in text
    assert json.loads(assay(*arguments, "--json").stdout)["unconverted"][0]["count"] == 1
    assert show(location) == CUSTOMER
