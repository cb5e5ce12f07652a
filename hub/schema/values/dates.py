"""Dates and times as people write them. A time without an offset stays local: only the engine knows its zone."""

import datetime
import re
from functools import partial

import polars as pl

from hub.schema.fields import Field
from hub.schema.values import Conventions
from hub.schema.values.centuries import YEARS_AHEAD, Year, evidence_of, years_meant
from hub.schema.values.column import Column, Verdict, judge
from hub.schema.values.text import parse_odd

# English, French, Dutch, German, Spanish and Italian, with their usual abbreviations.
_MONTH_NAMES = (
    "January jan janvier janv januari januar jänner enero ene gennaio gen",
    "February feb février fevrier févr fevr fév februari februar febrero febbraio",
    "March mar mars maart mrt märz mär mrz marzo",
    "April apr avril avr abril abr aprile",
    "May mai mei mayo maggio mag",
    "June jun juin juni junio giugno giu",
    "July jul juillet juil juli julio luglio lug",
    "August aug août aout augustus agosto ago",
    "September sep sept septembre septiembre settembre set",
    "October oct octobre oktober okt octubre ottobre ott",
    "November nov novembre noviembre",
    "December dec décembre decembre déc dezember dez diciembre dic dicembre",
)
_MONTHS = {name.lower(): number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ENGLISH = {number: names.split()[0] for number, names in enumerate(_MONTH_NAMES, 1)}

_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_MINUTE = f"{_ISO_DATE}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ISO_FORMS = {
    _ISO_DATE: "%Y-%m-%d",
    _ISO_MINUTE: "%Y-%m-%dT%H:%M",
    f"{_ISO_MINUTE}:[0-5][0-9]": "%Y-%m-%dT%H:%M:%S",
    f"{_ISO_MINUTE}:[0-5][0-9](?:Z|[+-](?:0[0-9]|1[0-4]):[0-5][0-9])": "%Y-%m-%dT%H:%M:%S%#z",
}

_WEEKDAY = (
    "^(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|(?:lun|mar|mercre|jeu|vendre|same)di"
    r"|dimanche|(?:maan|dins|woens|donder|vrij|zater|zon)dag|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch)[., ]+"
)
_PART = "[0-9]{1,4}|[a-zäéû]{3,10}"
_WRITTEN = (
    rf"^(?<first>{_PART})[-/., ]+(?<second>{_PART})[-/., ]+(?<third>[0-9]{{1,4}})\.?"
    r"(?:(?:t|,? (?:at |à |om |um |- )?)(?<hour>[0-9]{1,2})"
    r"(?:[:.h](?<minute>[0-9]{2})(?:[:.](?<seconds>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9}))?)?)?"
    r" ?(?:(?<half>[ap])\.? ?m\.?|uhr)?"
    r" ?(?<zone>z|utc|gmt|(?:utc|gmt)?[+-][0-9]{1,2}(?::?[0-5][0-9]){0,2})?)?$"
)
_RESPELLINGS = (
    (r"\s{2,}|[^\S ]", " "),
    (_WEEKDAY, ""),
    (r"([0-9])(?:st|nd|rd|th|er)\b", "$1"),
    (" (?:of|de) ", " "),
    ("^([0-9]{1,2})([a-z]{3})([0-9])", "$1 $2 $3"),
    ("^([0-9]{8})[t ]?([0-9]{2})([0-9]{2})([0-9]{2})", "${1}t$2:$3:$4"),
    ("^([0-9]{4})([0-9]{2})([0-9]{2})($|[t ])", "$1-$2-$3$4"),
)


def parse_dates(column: Column, field: Field, conventions: Conventions) -> None:
    with_time = field.kind == "datetime"
    is_odd = _parse_iso(column, with_time)
    parse_odd(column, is_odd, partial(_parse, field=field, conventions=conventions, evidence=column.evidence))


def _parse_iso(column: Column, with_time: bool) -> pl.Series:
    """Take the short way for the sound cells that are in the first cell's ISO form. Gives which cells are left."""
    cells = column.values
    is_filled = cells != ""
    forms = _ISO_FORMS if with_time else {_ISO_DATE: _ISO_FORMS[_ISO_DATE]}
    first = cells.filter(is_filled).head(1)
    form = next((form for form in forms if any(re.fullmatch(form, cell) for cell in first)), None)
    if form is None:
        return is_filled
    text = cells.str.replace(" ", "T", literal=True)
    moments = text.str.to_datetime(forms[form], time_unit="us", strict=False, cache=False)
    years = moments.dt.year()
    is_sound = (~column.differ_from(form) & years.is_between(2, 9998)).fill_null(False)
    column.evidence |= evidence_of(years.filter(is_sound).unique())
    if forms[form].endswith("z"):
        column.values = (moments.dt.replace_time_zone(None).dt.to_string("%FT%T") + "Z").zip_with(is_sound, cells)
    elif with_time:
        rest = {_ISO_DATE: "T00:00:00", _ISO_MINUTE: ":00"}.get(form, "")
        column.values = (text + rest).zip_with(is_sound, cells)
    return is_filled & ~is_sound


def _parse(cells: pl.DataFrame, field: Field, conventions: Conventions, evidence: set[str]) -> pl.DataFrame:
    with_time = field.kind == "datetime"
    spelled = cells["text"].str.to_lowercase()
    for pattern, replacement in _RESPELLINGS:
        if spelled.str.contains(pattern).any():
            spelled = spelled.str.replace_all(pattern, replacement)
    parts = cells.with_columns(parts=spelled.str.extract_groups(_WRITTEN)).unnest("parts").lazy()
    years = years_meant(field, conventions.shown)
    dated = _with_date(parts, years, conventions).collect()
    evidence |= _years_shown(dated)
    read = _with_time(dated.lazy())

    date, day_first, month_first, moment = map(pl.col, ("date", "day_first", "month_first", "moment"))
    example = "2026-12-31 08:52" if with_time else "2026-12-31"
    ambiguity = pl.format(
        "could be {} or {}. Write it as YYYY-MM-DD, or set date_order.", _in_words(day_first), _in_words(month_first)
    )
    verdicts: list[Verdict] = [
        (
            pl.col("text").str.contains(r"^[0-9]{5}(?:[.,][0-9]+)?$"),
            "invalid_date",
            f"is a number, not a date. Give the cell a date format, or write it like {example}.",
        ),
        (pl.col("first").is_null(), "invalid_date", f"is not a date. Write it like {example}."),
        (~pl.col("time_exists"), "invalid_date", "has no valid time of day. Write it like 2026-12-31 08:52."),
        (date.is_null() & day_first.is_not_null() & month_first.is_not_null(), "ambiguous_date", ambiguity),
        (date.is_null(), "invalid_date", f"is not a day of the calendar. Write it like {example}."),
        _century_verdict(years, conventions),
    ]
    if with_time:
        # A local time must stay within these years in whatever zone it turns out to be.
        margin = pl.when(pl.col("zone").is_null()).then(pl.duration(hours=16)).otherwise(pl.duration(hours=0))
        outside = ((moment - margin).dt.year() < 1) | ((moment + margin).dt.year() > 9999)
        verdicts.append((outside, "invalid_date", "is too near the year 1 or 10000. Leave an open end empty."))
        in_utc = pl.when(pl.col("zone").is_null()).then(pl.lit("")).otherwise(pl.lit("Z"))
        value = moment.dt.to_string("%FT%T%.6f").str.strip_suffix(".000000") + in_utc
    else:
        value = date.dt.to_string("%F")
    shows = (
        pl.when(pl.col("numeric") & month_first.is_null())
        .then(pl.lit("dmy"))
        .when(pl.col("numeric") & day_first.is_null())
        .then(pl.lit("mdy"))
    )
    return judge(read, value, verdicts, shows)


def _years_shown(dated: pl.DataFrame) -> set[str]:
    year = pl.coalesce("year_first", "day_first", "month_first").dt.year()
    seen = dated.select("short_year", year=year).drop_nulls("year").unique()
    return evidence_of(seen.filter(pl.col("short_year").is_null())["year"], seen["short_year"].drop_nulls())


def _century_verdict(years: dict[int, Year], conventions: Conventions) -> Verdict:
    short_year, year = pl.col("short_year"), pl.col("date").dt.year()
    is_open = short_year.is_in([digits for digits, meant in years.items() if not meant.is_settled])
    is_far_ahead = pl.col("date") > datetime.date.today() + datetime.timedelta(days=YEARS_AHEAD * 365.25)
    why = pl.format("could be in {} or {}. Write the year in full, or give the field a min or max.", year - 100, year)
    return is_open & (is_far_ahead | conventions.tentative), "ambiguous_date", why


def _with_date(parts: pl.LazyFrame, years: dict[int, Year], conventions: Conventions) -> pl.LazyFrame:
    """Read the three parts in each order that their form allows, and keep the date if only one remains."""
    first, second, third, day_first, month_first = map(pl.col, ("first", "second", "third", "day_first", "month_first"))
    short_year = pl.when(third.str.len_bytes() == 2, first.str.len_bytes() != 4).then(third.cast(pl.Int32))
    meant = {digits: year.number for digits, year in years.items()}
    year = pl.coalesce(
        short_year.replace_strict(meant, default=None, return_dtype=pl.Int32),
        pl.when(third.str.len_bytes() == 4).then(third.cast(pl.Int32)),
    )
    settled = {"dmy": day_first, "mdy": month_first, None: pl.lit(None, pl.Date)}[conventions.date_order]
    return parts.with_columns(
        short_year=short_year,
        year_first=_date(pl.when(first.str.len_bytes() == 4).then(_number(first)), _month(second), _day(third)),
        day_first=_date(year, _month(second), _day(first)),
        month_first=_date(year, _month(first), _day(second)),
        numeric=_day(first).is_not_null() & _day(second).is_not_null(),
    ).with_columns(
        date=pl.when(day_first != month_first)
        .then(settled)
        .otherwise(pl.coalesce("year_first", day_first, month_first))
    )


def _with_time(read: pl.LazyFrame) -> pl.LazyFrame:
    hour, half = _number(pl.col("hour")), pl.col("half")
    minute, seconds = (_number(pl.col(name)).fill_null(0) for name in ("minute", "seconds"))
    micros = _number(pl.col("fraction").str.pad_end(6, "0").str.head(6)).fill_null(0)
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p").cast(pl.Int64) * 12).fill_null(0)
    zone = pl.col("zone").str.extract_groups("([+-])([0-9]{1,2}?):?([0-9]{2})?(?::([0-9]{2}))?$").struct
    east = sum(_number(zone[part]).fill_null(0) * unit for part, unit in ((1, 3600), (2, 60), (3, 1)))
    offset, since_midnight = pl.col("offset"), pl.col("since_midnight")
    return read.with_columns(
        offset=pl.when(zone[0] == "-").then(-east).otherwise(east),
        since_midnight=(hours * 3600 + minute * 60 + seconds) * 1_000_000 + micros,
    ).with_columns(
        time_exists=pl.all_horizontal(
            hour.is_null() | half.is_not_null() | pl.col("minute").is_not_null(),
            half.is_null() | (hour <= 12),
            minute < 60,
            seconds < 60,
            since_midnight <= 86_400_000_000,
            offset.abs() < 16 * 3600,
        ),
        moment=pl.col("date").cast(pl.Datetime("us")) + pl.duration(microseconds=since_midnight - offset * 1_000_000),
    )


def _number(part: pl.Expr) -> pl.Expr:
    return part.cast(pl.Int64, strict=False)


def _day(part: pl.Expr) -> pl.Expr:
    return pl.when(part.str.len_bytes() <= 2).then(_number(part))


def _month(part: pl.Expr) -> pl.Expr:
    return pl.coalesce(_day(part), part.replace_strict(_MONTHS, default=None, return_dtype=pl.Int64))


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Null where the calendar has no such day: `pl.date` would raise."""
    month_start = pl.date(pl.when(year >= 1).then(year), pl.when(month.is_between(1, 12)).then(month), 1)
    return pl.when(day.is_between(1, month_start.dt.days_in_month())).then(month_start + pl.duration(days=day - 1))


def _in_words(date: pl.Expr) -> pl.Expr:
    return pl.format("{} {}", date.dt.day(), date.dt.month().replace_strict(_ENGLISH, default=None))
