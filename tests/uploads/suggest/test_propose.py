import tomllib

import pytest

from hub.config.document import get_configuration
from uploads.suggest.proposal import as_toml
from uploads.suggest.propose import propose


@pytest.fixture
def proposed(location, tmp_path):
    def run(text, name="things.csv"):
        (tmp_path / name).write_text(text)
        return propose(location, get_configuration(location), tmp_path / name, name)[0]

    return run


COLUMNS = {
    "Count": (["1", "20", "N/A"], "integer"),
    "Weight": (["1", "2.5", "3"], "decimal"),
    "Box": (["12", "13", "014"], "identifier"),
    "Either": (['"1,234"', '"2,345"', '"3,456"'], "text"),
    "Day": (["03/04/2026", "13/04/2026", "01/05/2026"], "date"),
    "Vague": (["03/04/2026", "04/04/2026", "01/05/2026"], "date"),
    "Both": (["1.5", '"2,3"', "4"], "text"),
    "Seen": (["2026-01-01 00:00", "2026-01-02 08:30", ""], "datetime"),
    "Born": (["19081209", "19700131", "20010228"], "date"),
    "Release": (["1.2.3", "1.10.12", "2.1.1"], "text"),
    "Zip": (["1000", "9000", "2000"], "postcode"),
    "State": (["CA", "DE", "IN"], "text"),
    "Country": (["NA", "BE", "Germany"], "country"),
    "Tel": (["3225550100", "3225550101", ""], "phone"),
    "Contact": (["a@example.com", "b@example.com", ""], "email"),
    "Lat": (["50.85", "51.05", "-3"], "latitude"),
    "Active": (["yes", "No", "yes"], "boolean"),
}


def test_each_column_gets_the_kind_that_its_values_prove(proposed):
    rows = zip(*([header, *values] for header, (values, _) in COLUMNS.items()), strict=True)
    proposal = proposed("".join(",".join(row) + "\n" for row in rows))
    assert {each.header: each.kind for each in proposal.columns} == {name: kind for name, (_, kind) in COLUMNS.items()}


def test_dates_that_nothing_settles_stay_text(proposed):
    column = proposed("id,Day\nA,03/04/2026\nB,01/05/2026\n").columns[1]
    assert (column.kind, "date_order" in column.note) == ("text", True)


def test_the_whole_file_counts(proposed):
    rows = "".join(f"{n},K{n},{n % 900 + 1}\n" for n in range(150_000))
    columns = proposed(f"Seat,Tag,Box\n{rows}7,last,007\n").columns
    assert [(column.in_key, column.kind) for column in columns[1:]] == [(True, "text"), (False, "identifier")]


def test_several_columns_make_the_key_where_none_does_alone(proposed):
    proposal = proposed("Shop,Aisle,Note\nA,1,x\nA,2,x\nB,1,x\n")
    assert tomllib.loads(as_toml([proposal]))["mappings"]["thing"]["thing"]["fields"]["key"] == ["Shop", "Aisle"]


def test_the_proposal_loads_its_file(proposed, configure, upload, records):
    rows = "".join(f"{n:03},{'Open' if n % 2 else 'Shut'},{n or 'n/a'},delete,x\n" for n in range(10))
    text = f"Ref,Status,Load %,Operation,Größe\n{rows}"
    configure(as_toml([proposed(text, "Cost Categories 2026.csv")]))
    assert upload("Cost Categories 2026.csv", text)["counts"]["cost_category"]["created"] == 10
    stored = records("cost_category")["001"]
    assert (stored["status"], stored["operation_value"]) == ("Open", "delete")


def test_people_become_a_domain_without_their_senders_ids(proposed):
    proposal = proposed("id,First name,Surname,E-mail\n1,Ann,Lee,ann@example.com\n2,Bo,Ek,\n", "users.csv")
    assert (proposal.name, proposal.is_domain) == ("user_2", True)
    assert [column.kind for column in proposal.fields] == ["person_name", "person_name", "email"]


def test_the_command_prints_a_configuration(assay, location, tmp_path):
    (tmp_path / "vans.csv").write_text("id,seats\nA,2\nB,3\n")
    printed = assay("suggest", str(tmp_path / "vans.csv"), "--location", str(location)).stdout
    assert tomllib.loads(printed)["entities"] == {"van": {"fields": {"seats": {"kind": "integer"}}}}
