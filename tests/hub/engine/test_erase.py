import json

import pytest
from django.db import connection

from hub.batches.loads import open_load
from hub.db.statements import execute
from hub.edits import submit_edit
from hub.errors import NotFound, WrongState
from hub.models import Tombstone
from hub.upkeep.erase import erase_record
from tests.hub.engine.helpers import ESTATE
from uploads.loading.json_rows import add_records
from uploads.writers.export import export


def tables_holding(text):
    query = "SELECT format('%%I.%%I', schemaname, tablename) FROM pg_tables WHERE tableowner = current_user"
    tables = [table for (table,) in execute(query, {}).fetchall() if "pg_temp" not in table]
    assert len(tables) > len(connection.introspection.table_names())
    search = "SELECT 1 FROM {} AS whole WHERE whole::text ILIKE %(text)s"
    return [table for table in tables if execute(search.format(table), {"text": f"%{text}%"}).fetchone()]


def test_an_erased_person_is_nowhere_and_never_comes_back(upload, undo, approve, location, records):
    created = upload("users.csv", "key,email,last_name\nzyx-1,zyx@example.org,Zyxwell\nU2,other@example.org,Other\n")
    renamed = upload("users.csv", "key,new_key,last_name\nzyx-1,zyx-2,Zyxford\n")
    upload("users.csv", "key,role\nzyx-2,zyx-boss\n")
    preview = upload("users.csv", "key,first_name\nzyx-2,Zyxanne\n", preview=True)
    deleted = upload("users.csv", "key,operation\nzyx-2,delete\n")
    add_records(open_load(location, actor="test"), "user", "erp", [{"key": "zyx-2", "email": "zyx@example.org"}])
    submit_edit(location, "user", [{"key": "zyx-2", "phone": "1"}], "test")
    assert len(tables_holding("zyx")) == 5

    assert len(erase_record(location, "user", "zyx-2").loads) == 7
    assert tables_holding("zyx") == ["public.hub_tombstone"]
    Tombstone.objects.of(location).delete()
    undo(deleted), undo(renamed)
    assert approve(preview)["status"] == "previewed"
    assert list(records("user")) == ["U2"]
    assert b"zyx" not in b"".join(export(location, "user", "jsonl", as_of=created["batch"]))


def test_a_former_key_that_is_now_someone_elses_is_left_alone(upload, location):
    upload("users.csv", "key,email\nU1,ann@example.org\n")
    upload("users.csv", "key,new_key\nU1,U2\n")
    upload("users.csv", "key,email\nU1,bob@example.org\n")
    assert erase_record(location, "user", "U2").keys == ["U2"]


def test_a_record_that_others_need_is_not_erased(upload, location, records):
    upload("estate.json", ESTATE)
    with pytest.raises(WrongState, match="refers to this site"):
        erase_record(location, "site", "A")
    assert "A" in records("site")


def test_the_command_lists_every_file_that_holds_the_person_and_can_delete_them(upload, assay, location):
    upload("users.csv", "email\nann@example.org\n")
    upload("again.csv", "email\nAnn@example.org\n".lower(), entity="user")
    upload("others.csv", "email\nbob@example.org\n", entity="user")

    def erase(*options):
        return assay("erase", "user", "ann@example.org", "--location", location, "--json", *options)

    assert [(f["name"], f["deleted"]) for f in json.loads(erase().stdout)["files"]] == [
        ("users.csv", False),
        ("again.csv", False),
    ]
    assert [file["deleted"] for file in json.loads(erase("--delete-files").stdout)["files"]] == [True, True]
    assert json.loads(erase().stdout)["code"] == "unknown_key"


def test_an_address_is_erased_in_any_letter_case(upload, location, records):
    upload("users.csv", "email\nAnn@Example.org\n")
    assert erase_record(location, "user", "Ann@Example.org").keys == ["ann@example.org"]
    assert records("user") == {}


@pytest.mark.parametrize("nearly", ["é2", "U1", "ANN@example.org"], ids=["letter case", "former key", "address"])
def test_nearly_a_key_is_refused_and_never_called_erased(upload, location, nearly):
    upload("users.csv", "key,email\nU1,ann@example.org\n")
    upload("users.csv", "key,new_key\nU1,É2\n")
    with pytest.raises(NotFound, match="Did you mean 'É2'"):
        erase_record(location, "user", nearly)
