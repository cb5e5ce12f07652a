"""A prefix in a tenant's S3 bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any
from urllib.parse import unquote

import boto3
import botocore
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from uploads.connections.folder import Listed, ListedFolder, StillWritten
from uploads.connections.guard import BLOCK_BYTES, TransferFailed, at_most

MAX_ANSWER_BYTES = 16 * 2**20


class BucketFolder(ListedFolder):
    shows_unfinished_files = False

    def entries(self, folder: str) -> Iterator[Listed | str]:
        prefix = self._key(folder)
        with _explained():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.url.hostname, Prefix=prefix, Delimiter="/"):
                yield from (each["Prefix"].removeprefix(prefix)[:-1] for each in page.get("CommonPrefixes", []))
                for each in page.get("Contents", []):
                    if name := each["Key"].removeprefix(prefix):
                        yield Listed(each["LastModified"].timestamp(), folder + name, each["Size"], each["ETag"])

    def read(self, file: Listed) -> Iterator[bytes]:
        with _explained():
            found = self._client.get_object(Bucket=self.url.hostname, Key=self._key(file.path), IfMatch=file.version)
            yield from found["Body"].iter_chunks(BLOCK_BYTES)

    def write(self, path: str, file: IO[bytes]) -> None:
        """An object appears only once it is whole, so it needs no temporary name."""
        with _explained():
            self._client.put_object(Bucket=self.url.hostname, Key=self._key(path), Body=file)

    def _key(self, below: str) -> str:
        return f"{unquote(self.url.path).strip('/')}/{below}".lstrip("/")

    @cached_property
    def _client(self) -> Any:
        key_id, _, key = (self.secret or "").strip().partition(":")
        if self.secret and not (key and self.secret.isascii() and self.secret.isprintable()):
            raise TransferFailed("Write the secret of an S3 connection as ACCESS_KEY_ID:SECRET_ACCESS_KEY.")
        client = boto3.Session().client(
            "s3",
            self.connection.region or "us-east-1",
            endpoint_url=self.connection.endpoint_url,
            aws_access_key_id=key_id or None,
            aws_secret_access_key=key or None,
            config=Config(
                # Without a secret boto3 would use the operator's credentials, and the operator's store.
                signature_version="s3v4" if key else botocore.UNSIGNED,
                ignore_configured_endpoint_urls=True,
                defaults_mode="standard",
                retries={"total_max_attempts": 1},
                # Many stores do not know the newer checksums.
                request_checksum_calculation="when_required",
            ),
        )
        client.meta.events.register("before-send.s3", self._send)
        return client

    def _send(self, request: Any, **_: Any) -> AWSResponse:
        """boto3 signs and parses. Its own connections would go around the guard, so this one is used instead."""
        headers = {name: value for name, value in request.headers.items() if name != "Expect"}
        answer = self.guard.request(
            request.method, request.url, headers=headers, data=request.body, allow_redirects=False
        )
        is_file = request.stream_output and answer.status_code < 300
        return AWSResponse(request.url, answer.status_code, answer.headers, answer.raw if is_file else _Limited(answer))


class _Limited:
    """The body of an answer that boto3 reads into memory."""

    def __init__(self, answer: Any) -> None:
        self.answer = answer

    def stream(self) -> Iterator[bytes]:
        return at_most(MAX_ANSWER_BYTES, self.answer.iter_content(BLOCK_BYTES), "The store's answer")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        if code == "PreconditionFailed":
            raise StillWritten from None
        raise TransferFailed(f"The store answered {code!a:.50}. Check the bucket and the secret.") from None
    except (BotoCoreError, ResponseParserError) as error:
        raise TransferFailed(f"The transfer failed: {type(error).__name__}.") from None
