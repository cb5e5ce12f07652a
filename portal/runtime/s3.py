"""The store of files in an S3 bucket. botocore's errors leave this module as Assay's own."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from typing import Any

from botocore import exceptions
from s3transfer.exceptions import RetriesExceededError
from storages.backends.s3 import S3Storage

from hub.errors import StorageAway, Unavailable

_BROKEN_CONNECTIONS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    RetriesExceededError,
)
_PASSING_CODES = ("RequestTimeout", "OperationAborted")


class BucketStorage(S3Storage):
    _bucket_was_found = False

    def _open(self, name: str, mode: str = "rb") -> Any:
        with self._asking(name):
            file = super()._open(name, mode)
            file.open()  # Downloads it now. Otherwise the first read would, and raise botocore's errors.
            return file

    def _save(self, name: str, content: Any) -> str:
        with self._asking(name):
            return super()._save(name, content)

    def delete(self, name: str) -> None:
        with self._asking(name):
            super().delete(name)

    def exists(self, name: str) -> bool:
        with self._asking(name):
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with self._asking(name):
            return super().listdir(name)

    def size(self, name: str) -> int:
        with self._asking(name):
            return super().size(name)

    def get_modified_time(self, name: str) -> datetime:
        with self._asking(name):
            return super().get_modified_time(name)

    @contextmanager
    def _asking(self, name: str) -> Iterator[None]:
        try:
            self._require_bucket()
            yield
        except exceptions.ClientError as error:
            status, code = _status(error), error.response.get("Error", {}).get("Code", "")
            if status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS or code in _PASSING_CODES:
                raise _away(code) from error
            if status == HTTPStatus.NOT_FOUND and code != "NoSuchBucket":
                raise FileNotFoundError(errno.ENOENT, "No such file in the file store", name) from error
            raise _refused(code) from error
        except _BROKEN_CONNECTIONS as error:
            raise _away(type(error).__name__) from error
        except exceptions.BotoCoreError as error:
            raise _refused(type(error).__name__) from error

    def _require_bucket(self) -> None:
        """A question about a file in a missing bucket gets a plain 404, so every file would count as deleted."""
        if self._bucket_was_found:
            return
        try:
            self.connection.meta.client.head_bucket(Bucket=self.bucket_name)
        except exceptions.ClientError as error:
            if _status(error) == HTTPStatus.NOT_FOUND:
                raise _refused("NoSuchBucket") from error
            # Credentials that are limited to a prefix may not ask about the whole bucket.
            if _status(error) != HTTPStatus.FORBIDDEN:
                raise
        self._bucket_was_found = True


def _status(error: exceptions.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _away(cause: str) -> StorageAway:
    return StorageAway("storage", f"The file store is busy or does not answer ({cause}). Wait until it is back.")


def _refused(cause: str) -> Unavailable:
    remedy = "Whoever runs Assay must check ASSAY_S3_BUCKET, ASSAY_S3_ENDPOINT_URL and the credentials."
    return Unavailable("storage_refused", f"The file store refuses Assay ({cause}). {remedy}")
