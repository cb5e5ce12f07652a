"""A folder on a web server."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import IO, Any
from urllib.parse import quote, unquote

import requests
from django.conf import settings
from django.utils.http import parse_http_date_safe

from uploads.connections.folder import Download, Folder, StillWritten, wait_until_quiet
from uploads.connections.guard import BLOCK_BYTES, TransferFailed, at_most, require_size

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class WebFolder(Folder):
    def new_files(self, pattern: str, taken: Mapping[str, str], quiet_seconds: float) -> Iterator[Download]:
        known = json.loads(taken.get(pattern, "{}"))
        with self._request("GET", pattern, headers=known) as answer:
            if answer.status_code == 304:
                return
            if answer.status_code != 200:
                raise refusal_of(answer, pattern)
            conditions = {ask: answer.headers[name] for name, ask in _CONDITIONS.items() if name in answer.headers}
            if "If-None-Match" in conditions and conditions == known:
                return  # The server ignores conditions, yet says that this is the same file.
            yield Download(pattern, self._whole(pattern, answer, quiet_seconds), {pattern: json.dumps(conditions)})

    def _whole(self, path: str, answer: requests.Response, quiet_seconds: float) -> Iterator[bytes]:
        # urllib3 raises if fewer bytes come than were announced, or if the last chunk is missing.
        if (size := answer.raw.length_remaining) is None and not answer.raw.chunked:
            raise TransferFailed(
                "The server sends the file with no Content-Length and not in chunks, "
                "so a broken transfer would look like a whole file."
            )
        require_size(size or 0, settings.ASSAY_MAX_UPLOAD_BYTES)
        yield from at_most(settings.ASSAY_MAX_UPLOAD_BYTES, answer.iter_content(BLOCK_BYTES))
        modified = parse_http_date_safe(answer.headers.get("Last-Modified", ""))
        if size is not None and modified is not None:
            # Both dates are by the server's clock.
            age = (parse_http_date_safe(answer.headers.get("Date", "")) or time.time()) - modified
            if age < settings.ASSAY_FEED_QUIET_SECONDS:
                wait_until_quiet(time.time() - age, quiet_seconds)
                with self._request("HEAD", path) as again:
                    if again.ok and again.headers.get("Content-Length", str(size)) != str(size):
                        raise StillWritten

    def write(self, path: str, file: IO[bytes]) -> None:
        """HTTP has no rename. The length is announced, so the server knows a broken transfer from a whole one."""
        with self._request("PUT", path, data=file, allow_redirects=False) as answer:
            if not 200 <= answer.status_code < 300:
                raise refusal_of(answer, path)

    def _request(self, method: str, below: str, **options: Any) -> requests.Response:
        path, _, query = below.partition("?")
        url = self.url._replace(
            netloc=self.url.netloc.rpartition("@")[2],
            path=f"{self.url.path.rstrip('/')}/{quote(unquote(path))}",
            query="&".join(filter(None, (self.url.query, query))),
        )
        if self.url.username:
            options["auth"] = (unquote(self.url.username).encode(), (self.secret or "").encode())
        elif self.secret:
            if not (self.secret.isascii() and self.secret.isprintable()):
                raise TransferFailed("The secret is no bearer token. For a password, name the user in the url.")
            options["headers"] = options.get("headers", {}) | {"Authorization": f"Bearer {self.secret.strip()}"}
        return self.guard.request(method, url.geturl(), **options)


def refusal_of(answer: requests.Response, path: str) -> TransferFailed:
    hint = " Check the connection's secret." if answer.status_code in (401, 403) else ""
    return TransferFailed(f"The server answered {answer.status_code} for '{path}'.{hint}")
