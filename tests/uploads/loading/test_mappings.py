import pytest

from hub.errors import Refused
from tests.paths import ROOT
from tests.uploads.helpers import codes, column, outcome, workbook

EXAMPLES = ROOT / "examples"


@pytest.fixture
def load(upload, configure):
    """Uploads sites by a mapping with these settings."""

    def run(settings, content, name="supplier.csv"):
        configure(f"[mappings.m.site]\n{settings}")
        return upload(name, content, mapping="m")

    return run


def test_a_suppliers_file_loads_as_it_is(upload, configure, records):
    upload("sites.csv", "key\nB1\n")
    configure("""
        [mappings.utility.source]
        sheet = "Compteurs"
        header_row = 2
        missing = ["Not Available", "#N/A"]
        ignore = ["Relevé"]
        [mappings.utility.source.fields]
        key = ["Réseau", "N° série"]
        site = "Bâtiment"
        energy_type = { column = "Fluide", convert = { "Élec" = "electricity" } }
        unit = { value = "kWh" }
        attributes.floor = "Étage"
    """)
    headers = ["Réseau", "N° série", "Bâtiment", "Fluide", "Relevé", "Étage", "Name", "Note"]
    rows = [["Export"] * 8, headers, ["N", 7, "B1", " Élec", "#REF!", 2, "Main", "x"]]
    rows.append(["N", 8, "B1", "GAS", 5, "#N/A", "Not Available", None])
    report = upload("a.xlsx", workbook(Infos=[["key"], ["x"]], Compteurs=rows), mapping="utility")
    assert (report["status"], outcome(report)) == ("done", {"source": {"created": 2}})
    first, second = records("source").values()
    assert (first["key"], first["energy_type"], first["unit"], first["name"]) == ("N|7", "electricity", "kWh", "Main")
    assert first["attributes"] == {"floor": "2", "Note": "x"}
    assert (second["energy_type"], second["name"], second["attributes"]) == ("gas", None, {})


def test_the_parts_of_a_key_never_collide(load, records):
    report = load('fields.key = ["a", "b"]', "a,b\nA,BC\nAB,C\nA|B,C\nA,B|C\nA\\,|C\nA,\n,A\n5.41449E+17,x\n")
    assert len(records("site")) == 7
    assert codes(report) == ["lost_digits"]


def test_several_columns_make_a_text_or_a_moment(upload, configure, records):
    upload("sites.csv", "key\nS\n")
    configure('[mappings.m.event.fields]\nstart = ["Day", "Time"]\nname = ["What", "Why"]')
    upload("a.csv", "key,site,Day,Time,What,Why\nE,S,31/12/2026,8:52,,Audit\n", mapping="m")
    assert (records("event")["E"]["start"], records("event")["E"]["name"]) == ("2026-12-31T08:52:00+00:00", "Audit")


def test_missing_texts_and_kept_blanks_leave_the_stored_value(load, upload, records):
    upload("sites.csv", "key,name\nA,a\nB,b\nC,c\n")
    load('missing = ["n/a", -1]', "key,name\nA, n/a\nB,-1\nC,\n")
    assert column(records("site"), "name") == {"A": "a", "B": "b", "C": None}
    load('blank = "keep"', "key,name\nA, \nB,new\n")
    assert column(records("site"), "name") == {"A": "a", "B": "new", "C": None}


def test_repeats_are_compared_after_mapping(load, records):
    rows = "key,name,reading\nA,x,1\nA,x,2\n"
    assert outcome(load('other_columns = "ignore"', rows)) == {"site": {"created": 1, "repeats": 1}}
    assert outcome(load('repeats = "last"', rows)) == {"site": {"updated": 1, "repeats": 1}}
    assert column(records("site"), "reading") == {"A": "2"}


@pytest.mark.parametrize(("only", "names"), [("create", {"A": "old", "B": "new"}), ("update", {"A": "new"})])
def test_create_only_and_update_only(load, upload, records, only, names):
    upload("sites.csv", "key,name\nA,old\n")
    load(f'only = "{only}"', "key,name\nA,new\nB,new\n")
    assert column(records("site"), "name") == names


def test_a_mapping_can_state_the_encoding(load, records):
    load('encoding = "cp1251"', "key,name\nA,Дом\n".encode("cp1251"))
    assert column(records("site"), "name") == {"A": "Дом"}


@pytest.mark.parametrize("sheet", [None, "Export", "Sources"])
def test_a_flat_list_gives_sites_and_their_meters(upload, configure, records, sheet):
    configure('[mappings.flat.source.fields]\nkey = "Meter"\n[mappings.flat.site.fields]\nkey = "Site"')
    rows = [["Meter", "Site", "Site name", "City", "Name", "Floor"]]
    rows += [["M1", "S", "Depot", "Ghent", "Main", "1"], ["M2", "S", "Depot", "Ghent", "Lift", "2"]]
    file = ("a.xlsx", workbook(**{sheet: rows})) if sheet else ("a.csv", "\n".join(map(",".join, rows)))
    assert outcome(upload(*file, mapping="flat")) == {"site": {"created": 1, "repeats": 1}, "source": {"created": 2}}
    site, meter = records("site")["S"], records("source")["M2"]
    assert (site["name"], site["city"], site["attributes"]) == ("Depot", "Ghent", {})
    assert (meter["site"], meter["name"], meter["attributes"]) == ("S", "Lift", {"Floor": "2"})


def test_a_file_that_lacks_what_the_mapping_names_fails(load, configure, upload):
    assert codes(load('fields.name = "Label"', "key,name\nA,x\n")) == ["missing_column"]
    configure('[mappings.two.site]\nsheet = "A"\n[mappings.two.source]\nsheet = "B"')
    assert codes(upload("a.xlsx", workbook(A=[["key"], ["S"]]), mapping="two")) == ["missing_sheet"]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[mappings.m.building]", "no entity 'building'"),
        ('[mappings.m.site.fields]\nnmae = "x"', "Did you mean 'name'"),
        ('[mappings.m.site]\nencoding = "hex"', "no known encoding"),
        ('[mappings.m.site.fields]\nname = { value = "x", column = "y" }', "takes no `column`"),
    ],
)
def test_a_wrong_mapping_is_refused_when_it_is_configured(configure, toml, cause):
    with pytest.raises(Refused, match=cause):
        configure(toml)


def test_the_portfolio_manager_workbooks_load_by_mappings_alone(upload, configure, records, shared_data):
    configure((EXAMPLES / "portfolio-manager" / "configuration.toml").read_text())
    meters = (shared_data / "sites" / "example-pm-monthly-meter-usage.xlsx").read_bytes()
    report = upload("meters.xlsx", meters, mapping="pm-meters")
    assert report["status"] == "done"
    assert outcome(report) == {"site": {"created": 2, "repeats": 6}, "source": {"created": 4, "repeats": 4}}
    assert column(records("source"), "energy_type")["5766973-1"] == "gas"

    properties = (shared_data / "sites" / "portfolio-manager-sample.xlsx").read_bytes()
    report = upload("properties.xlsx", properties, mapping="pm-properties")
    assert (report["status"], outcome(report)) == ("done", {"site": {"created": 510, "updated": 2}})
    site = records("site")["5766973"]
    assert (site["name"], site["postal_code"]) == ("Campus Building 1", "10107-7915")
    assert (site["attributes"]["year_ending"], site["attributes"]["floor_area_ft2"]) == ("2010-12-31", 264949)


def test_entities_with_sheets_of_their_own_stay_apart_though_their_headers_agree(upload, configure, records):
    configure('[mappings.m.site.fields]\nkey = "Code"\n[mappings.m.source.fields]\nkey = "Code"')
    upload("a.xlsx", workbook(Sources=[["Code", "Site"], ["M", "S"]], Sites=[["Code"], ["S"]]), mapping="m")
    assert (list(records("site")), list(records("source"))) == (["S"], ["M"])


def test_one_mapping_serves_a_file_for_each_entity(upload, configure):
    configure('[mappings.m.site.fields]\nkey = "Building"\n[mappings.m.source.fields]\nkey = "Meter"')
    assert outcome(upload("sites.csv", "Building\nS\n", mapping="m")) == {"site": {"created": 1}}
    assert outcome(upload("sources.csv", "Meter,Site\nM,S\n", mapping="m")) == {"source": {"created": 1}}
