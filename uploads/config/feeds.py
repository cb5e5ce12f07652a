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

    old: FileName | None = None
    new: FileName | None = None
    delta: FileName = "source_delta.csv"
    stat: FileName = "source_stat.csv"


class Feed(Section):
    path: RelativePath | None = None
    """A pattern below the inbox, with `*` and `?`. A feed without one takes files only by REST or in the browser."""
    connection: str | None = pydantic.Field(
        None, description="The connection that it fetches from. `path` is then below that url, and not in the inbox."
    )
    entity: str
    key: Annotated[
        list[str], BeforeValidator(lambda key: [key] if isinstance(key, str) else key), pydantic.Field(min_length=1)
    ]
    schedule: Schedule | None = None
    max_removed: Share = 0.1
    publisher: str = ""
    mapping: str | None = None
    job: str | None = None
    files: FileNames = FileNames()
