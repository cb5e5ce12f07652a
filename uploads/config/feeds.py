"""The section `feeds` of a location's configuration."""

import re
from datetime import datetime
from typing import Annotated

import pydantic
from pydantic import AfterValidator, BeforeValidator

from hub.config.document import Share
from hub.schema.declarations import Section


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f/\\.][^\x00-\x1f/\\]{0,149}", name):
        raise ValueError(f"'{name}' is not a file's name without a folder, such as delta.csv")
    return name


FileName = Annotated[str, AfterValidator(_plain_name)]


def _relative(path: str) -> str:
    if (
        not path.isprintable()
        or "\\" in path
        or ":" in path
        or any(part in ("", ".", "..") for part in path.split("/"))
    ):
        raise ValueError(f"'{path}' is not a path below the inbox or the connection's url, such as estate/sites*.csv")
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


RelativePath = Annotated[str, AfterValidator(_relative)]
Schedule = Annotated[str, AfterValidator(_valid_cron)]


class FileNames(Section):
    """The names under which a run's files are offered. By default, `old` and `new` keep their senders' names."""

    old: FileName | None = pydantic.Field(
        default=None, description="The name of the earlier file. Default: as it was sent."
    )
    new: FileName | None = pydantic.Field(
        default=None, description="The name of the new file. Default: as it was sent."
    )
    delta: FileName = pydantic.Field(default="source_delta.csv", description="The name of the file of differences.")
    stat: FileName = pydantic.Field(default="source_stat.csv", description="The name of the file of counts.")


class Feed(Section):
    path: RelativePath | None = pydantic.Field(
        default=None,
        description="A pattern below the inbox, such as estate/sites*.csv. With none, files come by REST or browser.",
    )
    connection: str | None = pydantic.Field(
        None, description="The connection that it fetches from. `path` is then below that url, and not in the inbox."
    )
    entity: str = pydantic.Field(description="What the rows are.")
    key: Annotated[
        list[str], BeforeValidator(lambda key: [key] if isinstance(key, str) else key), pydantic.Field(min_length=1)
    ] = pydantic.Field(description="The columns that make a record's key.")
    schedule: Schedule | None = pydantic.Field(
        default=None,
        description="When it runs: cron in the location's time zone, such as 0 2 * * * for 02:00 each night.",
    )
    max_removed: Share = pydantic.Field(
        default=0.1, description="The share of its rows that a run may remove without approval, from 0 to 1."
    )
    publisher: str = pydantic.Field(default="", description="The system that the file comes from. A domain needs one.")
    mapping: str | None = pydantic.Field(default=None, description="How the file's columns are read.")
    job: str | None = pydantic.Field(
        default=None, description="The job of its batches. Default: the one that takes the entity."
    )
    files: FileNames = pydantic.Field(
        default=FileNames(), description="The names under which a run's files are offered."
    )
