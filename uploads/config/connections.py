"""The sections `connections`, `webhooks` and `exports` of a location's configuration."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from hub.config.addresses import WebAddress, address_with
from hub.schema.declarations import Section
from uploads.config.feeds import RelativePath, Schedule

Event = Literal["batch.applied", "batch.held", "batch.failed", "feed.late", "records.changed"]

_HOST_KEY = re.compile(r"SHA256:[A-Za-z0-9+/]{43}|AAAA[A-Za-z0-9+/]{60,}=*")
_PLACEHOLDER = re.compile(r"\{(batch|date|time)\}")


def _host_key(text: str) -> str:
    if not _HOST_KEY.search(text):
        raise ValueError("give the server's public key, as in 'ssh-ed25519 AAAA…', or its fingerprint, 'SHA256:…'")
    return text


class Connection(Section):
    url: Annotated[str, address_with("sftp", "https", "http", "s3", user=True)] = Field(
        description="A folder: sftp://USER@HOST/FOLDER, https://HOST/FOLDER or s3://BUCKET/PREFIX."
    )
    host_key: Annotated[str, AfterValidator(_host_key)] | None = Field(
        None, description="For SFTP: the server's public key or SHA256 fingerprint. Default: the first that it shows."
    )
    endpoint_url: WebAddress | None = Field(None, description="For S3: the address of a store other than Amazon's.")
    region: str | None = Field(None, pattern="^[a-z0-9-]{1,50}$", description="For S3: the bucket's region.")

    @property
    def scheme(self) -> str:
        return urlsplit(self.url).scheme

    @property
    def known_host_key(self) -> str | None:
        """The fingerprint or the key itself, without the host, type or comment that a pasted line has."""
        found = _HOST_KEY.search(self.host_key or "")
        return found[0] if found else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scheme == "sftp" and not urlsplit(self.url).username:
            raise ValueError("name the user in the url, as in sftp://assay@files.example/outgoing")
        if self.host_key and self.scheme != "sftp":
            raise ValueError("only an sftp:// connection has a `host_key`")
        if (self.endpoint_url or self.region) and self.scheme != "s3":
            raise ValueError("only an s3:// connection has an `endpoint_url` or a `region`")
        return self


class Webhook(Section):
    url: WebAddress = Field(description="Where each event is posted.")
    events: list[Event] = Field(list(get_args(Event)), min_length=1, description="What it is told of. Default: all.")
    entities: list[str] | None = Field(None, description="Whose changed records it is told of. Default: all.")


class Export(Section):
    entity: str = Field(description="The entity or domain that is written.")
    connection: str = Field(description="The connection that it is written to.")
    path: RelativePath = Field(
        description="The file, below the connection's url. Its ending gives the format. "
        "{date}, {time} and {batch} are filled in."
    )
    schedule: Schedule | None = Field(None, description="When it is written: cron, in the location's time zone.")
    changes: bool = Field(False, description="Write only what has changed since the last file.")

    @property
    def format(self) -> str:
        return PurePosixPath(self.path).suffix.lower().removeprefix(".")

    def filled_path(self, **values: str) -> str:
        return _PLACEHOLDER.sub(lambda found: values[found[1]], self.path)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.format not in ("csv", "jsonl", "xlsx", "parquet"):
            raise ValueError("end the path in .csv, .jsonl, .xlsx or .parquet")
        if set(_PLACEHOLDER.sub("", self.path)) & set("{}*?"):
            raise ValueError("the path names one file, in which only {date}, {time} and {batch} are filled in")
        if self.changes and "{batch}" not in self.path:
            raise ValueError("put {batch} in the path, or a file of changes could replace one that is not yet read")
        return self
