import pytest

from tests.portal.admin.estate import send


def filled_in(response, **changes):
    """The form as a browser would send it: what was shown, with these changes."""
    shown = {field.name: field.value() or "" for field in response.context["form"]}
    return {**shown, **{f"initial-{name}": value for name, value in shown.items()}, **changes}


def test_an_edit_keeps_what_others_changed_meanwhile(pages_of, location, records):
    send(location, "sites.csv", "key,name,city,Floor\nA,Gare,Mons,1\n")
    pages = pages_of("publisher")
    form = pages.open("records/site/edit/?key=A")
    send(location, "sites.csv", "key,city\nA,Namur\n")
    pages.open(form.address, filled_in(form, name="", key="B", **{"attributes.Floor": "2"}))
    ((key, site),) = records("site").items()
    assert (key, site["name"], site["city"], site["attributes"]) == ("B", None, "Namur", {"Floor": "2"})


def test_a_batchs_faults_are_shown_at_their_fields(pages_of, records):
    pages = pages_of("publisher")
    form = pages.open("records/site/add/")
    errors = pages.open(form.address, filled_in(form, key="A", country="Belgum", latitude="91")).context["form"].errors
    assert errors.keys() == {"country", "latitude"}
    assert "Belgium" in errors["country"][0]
    assert records("site") == {}


def test_adding_never_overwrites(pages_of, location, records):
    send(location, "users.csv", "email,first_name\nan@example.com,An\n")
    pages = pages_of("publisher")
    form = pages.open("records/user/add/")
    assert pages.open(form.address, filled_in(form, email="AN@example.com", first_name="Bo")).context["form"].errors
    assert records("user")["an@example.com"]["first_name"] == "An"


def test_a_source_is_added_to_the_site_that_it_was_opened_from(pages_of, location, records):
    send(location, "sites.csv", "key\nA\n")
    pages = pages_of("publisher")
    form = pages.open("records/source/add/?site=A")
    pages.open(form.address, filled_in(form, key="M", tags="b; a"))
    assert (records("source")["M"]["site"], records("source")["M"]["tags"]) == ("A", ["a", "b"])


def sent_again(response):
    """The form that came back with errors, as it stands."""
    return response.context["form"].data.dict()


@pytest.mark.parametrize(("theirs", "said"), [("2", "Someone changed this to '2'"), ("", "Someone cleared this")])
def test_nobody_overwrites_a_value_that_they_have_not_seen(pages_of, location, records, theirs, said):
    send(location, "sites.csv", "key,Floor\nA,1\n")
    pages = pages_of("publisher")
    form = pages.open("records/site/edit/?key=A")
    send(location, "sites.csv", f"key,Floor\nA,{theirs}\n")
    warned = pages.open(form.address, filled_in(form, **{"attributes.Floor": "3"}))
    assert said in warned.words
    assert records("site")["A"]["attributes"].get("Floor", "") == theirs
    pages.open(form.address, sent_again(warned))
    assert records("site")["A"]["attributes"] == {"Floor": "3"}


def test_times_are_shown_and_edited_on_the_clocks_of_their_site(pages_of, location, records):
    send(location, "sites.csv", "key,time_zone\nA,America/New_York\n")
    send(location, "events.csv", "key,site,start,end\nE,A,2026-02-01 08:00,2026-11-01 01:30-05:00\n")
    pages = pages_of("publisher")
    form = pages.open("records/event/edit/?key=E")
    shown = filled_in(form)
    assert (shown["start"], shown["end"]) == ("2026-02-01 08:00", "2026-11-01 01:30-05:00")
    saved = pages.open(form.address, shown | {"start": shown["start"].replace("-02-", "-07-")})
    assert "<dd>2026-07-01 08:00-04:00</dd>" in saved.words
    assert "2026-07-01 08:00-04:00" in pages.open("records/event/").words


def test_an_attribute_is_added_under_a_name_that_is_free(pages_of, records):
    pages = pages_of("publisher")
    form = pages.open("records/site/add/")
    for name, value, cause in (("Postal Code", "1", "already here"), ("Floor", "", "both a name and a value")):
        assert (
            cause in pages.open(form.address, filled_in(form, key="A", **{"new.name": name, "new.value": value})).words
        )
    pages.open(form.address, filled_in(form, key="A", **{"new.name": "Floor", "new.value": "007"}))
    assert records("site")["A"]["attributes"] == {"Floor": "007"}


def test_a_pasted_key_leads_to_its_record_and_a_blank_one_is_refused(pages_of):
    pages = pages_of("publisher")
    form = pages.open("records/site/add/")
    assert pages.open(form.address, filled_in(form, key=" A\u200b")).context["key"] == "A"
    form = pages.open("records/site/edit/?key=A")
    assert pages.open(form.address, filled_in(form, key=" ")).context["form"].errors.keys() == {"key"}
    form = pages.open("records/user/add/")
    assert pages.open(form.address, filled_in(form, key=" ", email="An@example.com")).context["key"] == "an@example.com"
