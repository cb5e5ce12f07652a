from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given, settings
from hypothesis import strategies as st

from hub.schema.fields import Field
from tests.hub.schema.values.helpers import check, cleaned, message, results

MOMENTS = st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2035, 12, 31)), min_size=1, max_size=30)


def test_dates_as_people_write_them():
    spellings = ["2026-12-31", "20261231", "31/12/2026", "31.12.26", "31 Dec 2026", "12/31/26 8:52 AM", "2026/12/31"]
    spellings += ["31-DEC-26", "31DEC2026", "Thursday, December 31st, 2026", "31 déc. 2026", "31. Dezember 2026"]
    check("date", dict.fromkeys(spellings, "2026-12-31") | {"1/1/50": "1950-01-01", "9999-12-31": "9999-12-31"})


def test_a_time_stays_local_unless_it_has_an_offset():
    local = ["2026-12-31 08:52", "2026-12-31T08:52:00", "12/31/26 8:52 AM", "31/12/2026 8h52", "20261231085200"]
    in_utc = ["2026-12-31T09:52:00+01:00", "2026-12-31T08:52:00.000Z", "2026-12-31 03:22-0530", "31/12/26 8:52 UTC"]
    check("datetime", dict.fromkeys(local, "2026-12-31T08:52:00") | dict.fromkeys(in_utc, "2026-12-31T08:52:00Z"))
    check("datetime", {"12/31/26 12:05 AM": "2026-12-31T00:05:00", "12/31/26 12 pm": "2026-12-31T12:00:00", "": ""})
    check("datetime", {"2026-12-31": "2026-12-31T00:00:00", "2026-12-31 24:00": "2027-01-01T00:00:00"})


def test_what_is_no_moment_is_rejected():
    wrong = ["2026-02-29", "31/04/2026", "13/13/2026", "0000-01-01", "46022", "2026", "2026-12", "soon", "08:52"]
    wrong += ["2026-12-31 25:00", "2026-12-31T08:52:60", "12/31/26 13:00 PM", "2026-12-31 08:52 EST", "31/12/202"]
    wrong += ["9999-12-31 23:59", "0001-01-01T00:00:00+01:00", "2026-12-31T08:52:00+16:00"]
    check("datetime", dict.fromkeys(wrong, "!invalid_date"))


def test_a_date_that_could_be_two_days_needs_settling():
    check("date", {"03/04/2026": "!ambiguous_date", "03.04.26": "!ambiguous_date", "04/04/2026": "2026-04-04"})
    check("date", {"03/04/2026": "2026-04-03", "12/31/2026": "2026-12-31"}, date_order="dmy")
    check("date", {"03/04/2026": "2026-03-04", "3 Apr 2026": "2026-04-03"}, date_order="mdy")
    assert message("date", "03/04/2026") == (
        "'03/04/2026' could be 3 April or 4 March. Write it as YYYY-MM-DD, or set date_order."
    )


def test_only_a_valid_date_in_numbers_is_evidence():
    evidence = {"13/04/26": "dmy", "04/13/26": "mdy", "4/4/26": "", "13 Apr 2026": "", "2026-04-13": "", "31/02/26": ""}
    assert {cell: "".join(cleaned("date", [cell]).evidence & {"dmy", "mdy"}) for cell in evidence} == evidence


def test_bounds_take_in_the_whole_last_day():
    opened = Field("opened", "datetime", min="2026-01-01", max="2026-12-31")
    check(opened, {"2026-12-31 23:00": "2026-12-31T23:00:00", "2027-01-01": "!out_of_range", "": ""})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    MOMENTS,
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%d.%m.%y", "%m/%d/%y", "%d %b %Y", "%A, %B %d, %Y"]),
    st.sampled_from(["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %H:%M:%S.%f"]),
)
def test_any_moment_is_read_as_the_standard_library_reads_it(moments, day, time):
    cells = [moment.strftime(day + time) for moment in moments]
    expected = [
        datetime.strptime(cell, day + time).replace(year=moment.year).isoformat()
        for cell, moment in zip(cells, moments, strict=True)
    ]
    assert results("datetime", cells, date_order="mdy" if day.startswith("%m") else "dmy") == expected


@settings(derandomize=True, deadline=None, max_examples=30)
@given(MOMENTS, st.integers(-12 * 60, 14 * 60), st.sampled_from(["seconds", "auto"]))
def test_any_offset_gives_the_same_instant(moments, minutes, precision):
    cells = [
        moment.replace(tzinfo=timezone(timedelta(minutes=minutes))).isoformat("T", precision) for moment in moments
    ]
    expected = [datetime.fromisoformat(cell).astimezone(UTC).isoformat().replace("+00:00", "Z") for cell in cells]
    assert results("datetime", cells) == expected


def test_bounds_settle_the_century():
    check("date", {"23/07/49": "!ambiguous_date", "23/07/30": "2030-07-23", "23/07/52": "1952-07-23"})
    check(Field("born", "date", max="2020-01-01"), {"23/07/48": "1948-07-23", "23/07/05": "2005-07-23"})
    check(Field("ends", "date", min="2000-01-01"), {"23/07/48": "2048-07-23", "23/07/52": "2052-07-23"})
