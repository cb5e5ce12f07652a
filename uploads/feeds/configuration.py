"""The section `feeds` of a location's configuration."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import pydantic
from pydantic import AfterValidator, BeforeValidator

from hub.configuration import Share
from hub.declarations import Section
from hub.errors import Refused

if TYPE_CHECKING:
    from uploads.configuration import Configuration


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f/\\.][^\x00-\x1f/\\]{0,149}", name):
        raise ValueError(f"'{name}' is not a file's name without a folder, such as delta.csv")
    return name


FileName = Annotated[str, AfterValidator(_plain_name)]


def _inside_inbox(path: str) -> str:
    if (
        not path.isprintable()
        or "\\" in path
        or ":" in path
        or any(part in ("", ".", "..") for part in path.split("/"))
    ):
        raise ValueError(f"'{path}' is not a path below the location's inbox, such as estate/sites*.csv")
    return path


def _valid_cron(schedule: str) -> str:
    from croniter import CroniterError, croniter

    try:
        if len(schedule.split()) in (1, 5):
            croniter(schedule, datetime(2000, 1, 1)).get_next()
            return schedule
    except CroniterError:
        pass
    raise ValueError(f"'{schedule}' is no cron schedule of five fields that ever comes due, such as '0 2 * * *'")


class FileNames(Section):
    old: FileName | None = None
    new: FileName | None = None
    """By default these two keep the names under which they came."""
    delta: FileName = "source_delta.csv"
    stat: FileName = "source_stat.csv"


class Feed(Section):
    path: Annotated[str, AfterValidator(_inside_inbox)] | None = None
    """With `*` and `?`. A feed without one takes files only by REST or in the browser."""
    entity: str
    key: Annotated[
        list[str], BeforeValidator(lambda key: [key] if isinstance(key, str) else key), pydantic.Field(min_length=1)
    ]
    schedule: Annotated[str, AfterValidator(_valid_cron)] | None = None
    max_removed: Share = 0.1
    publisher: str = ""
    mapping: str | None = None
    job: str | None = None
    files: FileNames = FileNames()


def check_feeds(configuration: "Configuration") -> None:
    paths: dict[str, str] = {}
    for name, feed in configuration.feeds.items():
        try:
            _check_feed(configuration, feed)
        except Refused as refusal:
            raise ValueError(f"feed '{name}': {refusal.message}") from None
        if feed.path and paths.setdefault(feed.path, name) != name:
            raise ValueError(f"the feeds '{paths[feed.path]}' and '{name}' would take each other's files")


def _check_feed(configuration: "Configuration", feed: Feed) -> None:
    entity = configuration.entity(feed.entity)
    if feed.mapping and entity.name not in configuration.mapping(feed.mapping):
        raise Refused("bad_feed", f"The mapping '{feed.mapping}' says nothing of {entity.plural}.")
    if feed.job and entity.name not in configuration.entities_of(feed.job):
        raise Refused("bad_feed", f"The job '{feed.job}' takes no {entity.plural}.")
    if entity.is_domain and not feed.publisher:
        raise Refused("bad_feed", f"A feed of {entity.plural} needs a `publisher`.")
