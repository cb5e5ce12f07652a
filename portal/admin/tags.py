"""Template tags and filters, built into every template."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import groupby
from math import floor
from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.timesince import timesince, timeuntil
from django.utils.timezone import localtime

from hub.batches.trail import trail
from hub.records.horizon import last_expired
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from portal.admin import wording
from portal.admin.reference_links import MOST_SHOWN, keys_in

register = template.Library()
for words in (wording.about, wording.compared, wording.counted, wording.totals, wording.without_options):
    register.filter(words)
register.filter(trail)

_TONES = {
    "success": ("done", "create", "restore", "finished", "applied", "delivered", "working", "linked"),
    "warning": ("warning", "held", "no secret", "paused", "late", "forgotten", "quarantined", "parked", "overridden"),
    "danger": ("failed", "failing", "declined", "error", "delete", "reject", "rejected"),
    "info": ("running", "previewed", "open", "update", "link", "golden", "info", "loading"),
}
_LEVEL_ICONS = {"success": "check_circle", "warning": "warning", "error": "error", "danger": "error"}
_ENTITY_ICONS = {"site": "apartment", "source": "speed", "event": "event", "user": "group"}
_SURVIVAL = {"recent": "Most recent", "frequent": "Most frequent", "rank": "Highest ranked publisher"}
_DASH = '<span class="muted none">{}</span>'


@register.simple_tag(takes_context=True)
def to(context: Context, page: str, *arguments: object, **query: object) -> str:
    """The address of a page in this location."""
    return str(context["visit"].url(page, *arguments, **query))


@register.simple_tag(takes_context=True)
def reference(context: Context, field: Field, value: Any) -> str:
    """Links to the records that a reference names."""
    visit, target = context["visit"], str(field.target)
    is_golden = visit.configuration.all_entities[target].is_certified

    def link(key: str, name: str | None) -> str:
        if name is None:
            return key
        address = visit.url("golden_record", target, key) if is_golden else visit.url("record", target, key=key)
        return format_html('<a href="{}" title="{}">{}</a>', address, key, name)

    links = format_html_join("; ", "{}", ((link(*each),) for each in visit.names.of(field, value)))
    more = len(keys_in(field, value)) - MOST_SHOWN
    return format_html("{} and {} more", links, f"{more:,}") if more > 0 else links


@register.simple_tag(takes_context=True)
def record_link(context: Context, entity: str, key: str, publisher: str | None = None, operation: str = "link") -> str:
    """A link to the record of a change. In a mastered entity, a change of the kind `link` is about a contribution."""
    described = context["visit"].configuration.all_entities.get(entity)
    if described and not described.is_certified and not (described.is_mastered and publisher and operation == "link"):
        return to(context, "record", entity, key=key)
    return to(context, "contribution", entity, publisher=publisher, key=key)


@register.simple_tag(takes_context=True)
def history_expired(context: Context, entity: str) -> int | None:
    return last_expired(context["visit"].location, [entity])


@register.simple_tag(takes_context=True)
def back(context: Context, text: object, page: str, *arguments: object, **query: object) -> str:
    return format_html(
        '<a class="back" href="{}">{}{}</a>', to(context, page, *arguments, **query), icon("chevron_left"), text
    )


@register.simple_tag(takes_context=True)
def tab(context: Context, text: str, page: str, *arguments: object) -> str:
    address = to(context, page, *arguments)
    current = " aria-current=page" if context["request"].path == address else ""
    return format_html('<a href="{}"{}>{}</a>', address, current, text)


@register.simple_tag(takes_context=True)
def action(
    context: Context,
    text: str,
    page: str,
    *arguments: object,
    style: str = "",
    symbol: str = "",
    ask: str = "",
    **query: object,
) -> str:
    """A button that posts to a page, after the question `ask` if there is one."""
    return format_html(
        '<form method="post" action="{}"{}><input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<button class="button {}">{}{}</button></form>',
        to(context, page, *arguments, **query),
        format_html(' data-confirm="{}"', ask) if ask else "",
        context["csrf_token"],
        style,
        icon(symbol) if symbol else "",
        text,
    )


@register.simple_tag
def when(moment: datetime | str | None) -> str:
    """A recent moment as its distance from now, any other as the location's clocks showed it."""
    if not moment:
        return format_html(_DASH, "–")
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    local = localtime(moment)
    age = datetime.now(UTC) - moment
    if abs(age) < timedelta(minutes=1):
        text = "just now" if age > timedelta(seconds=-2) else "in a moment"
    elif abs(age) < timedelta(hours=12):
        text = f"{timesince(moment, depth=1)} ago" if age > timedelta() else f"in {timeuntil(moment, depth=1)}"
    else:
        text = f"{local.day} {local:%b %Y, %H:%M %Z}"
    text = re.sub("(?<!,) ", "\N{NO-BREAK SPACE}", text)  # A tight column may wrap between date and time only.
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', local.isoformat(), f"{local:%Y-%m-%d %H:%M:%S %Z}", text
    )


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.filter
def tone(state: str) -> str:
    return next((tone for tone, states in _TONES.items() if state in states), "neutral")


@register.filter
def badge(state: str) -> str:
    return format_html('<span class="badge {}">{}</span>', tone(state), label(state))


@register.filter
def level_icon(level: str) -> str:
    return _LEVEL_ICONS.get(level, "info")


@register.filter
def entity_icon(entity: Entity) -> str:
    return _ENTITY_ICONS.get(entity.name, "workspace_premium" if entity.is_certified else "table")


@register.filter
def label(name: str) -> str:
    """A field, code or state in words."""
    words = "EAN" if name == "ean" else name.removeprefix(ATTRIBUTE).replace("_", " ")
    return words[:1].upper() + words[1:]


@register.filter
def shown(value: Any) -> str:
    if value in wording.EMPTY:
        return format_html(_DASH, "–")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {item}" for name, item in value.items())
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value)


@register.filter
def breakable(value: Any) -> str:
    """An address that is too long for its cell wraps at its @, not in the middle of a word."""
    if not isinstance(value, str) or "@" not in value:
        return shown(value)
    first, *rest = value.split("@")
    return format_html("{}{}", first, format_html_join("", "<wbr>@{}", ((part,) for part in rest)))


@register.filter
def marked(value: Any, element: str) -> str:
    return shown(value) if value in wording.EMPTY else format_html("<{0}>{1}</{0}>", element, breakable(value))


@register.filter
def beside(value: Any, other: Any) -> str:
    """A value with the words marked that the other lacks. Beside an empty one, nothing is marked."""
    if value == other or other in wording.EMPTY:
        return shown(value)
    if not (isinstance(value, str) and isinstance(other, str)):
        return marked(value, "mark")
    shared = {"", *re.findall(r"\w+", other.casefold())}
    runs = groupby(re.findall(r"\W*\w+|\W+", value), lambda word: re.sub(r"\W", "", word).casefold() in shared)
    pieces = ((is_shared, "".join(words)) for is_shared, words in runs)
    return format_html_join("", "{}", ([text if is_shared else marked(text, "mark")] for is_shared, text in pieces))


@register.filter
def percent(share: float | None) -> str:
    """Rounded down, so that only what is certain shows as 100%."""
    return shown(None) if share is None else f"{floor(round(share * 1000, 6)) / 10:g}%"


@register.filter
def amount(number: int | None) -> str:
    return grouped(number) if number else shown(None)


@register.filter
def grouped(number: int | None) -> str:
    return f"{number or 0:,}"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@register.filter
def get(values: Any, key: object) -> Any:
    return values.get(key)


@register.filter
def past(operation: str) -> str:
    return label(operation.removesuffix("e") + "ed")


@register.filter
def pairs(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """`values.items` would find a user's field called `items` first."""
    return list(values.items())


@register.filter
def survival(rule: str) -> str:
    return _SURVIVAL.get(rule, label(rule))
