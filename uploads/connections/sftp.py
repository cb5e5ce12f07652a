"""A folder on an SFTP server."""

import io
import logging
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import unquote

import paramiko

from uploads.connections.folder import MAX_LISTED, Listed, ListedFolder, StillWritten
from uploads.connections.guard import BLOCK_BYTES, SILENT_SECONDS, TransferFailed
from uploads.models import KnownHost

# It logs a traceback for each broken connection, which is reported to the tenant instead.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)

WINDOW_BYTES = 16 * 2**20
"""How much of a file is asked for at once, and so held in memory."""


class SftpFolder(ListedFolder):
    def entries(self, folder: str) -> Iterator[Listed | str]:
        with self._about(folder) as path:
            # Listed first, since no other request can be made while the listing is under way.
            for entry in list(islice(self._client.listdir_iter(path), MAX_LISTED + 1)):
                yield from self._described(folder, entry)

    def _described(self, folder: str, entry: paramiko.SFTPAttributes) -> Iterator[Listed | str]:
        name = entry.filename
        if stat.S_ISLNK(entry.st_mode or 0):
            try:
                entry = self._client.stat(self._path(folder + name))
            except OSError:
                return  # The link leads nowhere.
        yield name if stat.S_ISDIR(entry.st_mode or 0) else _listed(folder + name, entry)

    def read(self, file: Listed) -> Iterator[bytes]:
        with self._about(file.path) as path:
            self._require_unchanged(file)
            with self._client.open(path) as opened:
                for start in range(0, file.size, WINDOW_BYTES):
                    end = min(start + WINDOW_BYTES, file.size)
                    yield from opened.readv([(at, min(BLOCK_BYTES, end - at)) for at in range(start, end, BLOCK_BYTES)])
            self._require_unchanged(file)

    def write(self, path: str, file: IO[bytes]) -> None:
        with self._about(path) as whole_path:
            client, final = self._client, PurePosixPath(whole_path)
            for folder in reversed(PurePosixPath(path).parents[:-1]):
                with suppress(OSError):  # It exists already. Any other cause shows when the file is opened.
                    client.mkdir(self._path(str(folder)))
            draft = str(final.with_name(f".{final.name}.{secrets.token_hex(4)}.part"))
            try:
                client.putfo(file, draft)
                self._replace(draft, whole_path)
            except BaseException:
                with suppress(OSError, EOFError, paramiko.SSHException):
                    client.remove(draft)
                raise

    def _replace(self, draft: str, final: str) -> None:
        try:
            self._client.posix_rename(draft, final)
        except OSError:
            # Without OpenSSH's extension, a rename cannot replace a file.
            with suppress(FileNotFoundError):
                self._client.remove(final)
            self._client.rename(draft, final)

    def _require_unchanged(self, file: Listed) -> None:
        if _listed(file.path, self._client.stat(self._path(file.path))) != file:
            raise StillWritten

    def _path(self, below: str) -> str:
        """As in curl, the url's path is absolute, and /~/ is the user's home."""
        root = unquote(self.url.path)
        return str(PurePosixPath(root[3:] if f"{root}/".startswith("/~/") else root, below))

    @contextmanager
    def _about(self, below: str) -> Iterator[str]:
        path = self._path(below)
        try:
            yield path
        except FileNotFoundError:
            raise TransferFailed(f"The server has no '{path}', or not its folder.") from None
        except PermissionError:
            raise TransferFailed(f"The server denies access to '{path}'.") from None
        except (paramiko.SSHException, paramiko.SFTPError, UnicodeDecodeError) as error:
            raise TransferFailed(f"SFTP failed: {error!s:.200}") from None

    @cached_property
    def _client(self) -> paramiko.SFTPClient:
        if not self.secret:
            raise TransferFailed("The connection has no secret. Set its password or private key.", "no_secret")
        transport, user = self._verified_transport(), unquote(self.url.username or "")
        try:
            if "PRIVATE KEY-----" in self.secret:
                transport.auth_publickey(user, _private_key(self.secret))
            else:
                transport.auth_password(user, self.secret)
        except paramiko.AuthenticationException:
            raise TransferFailed(f"The server does not accept the secret for the user '{user}'.") from None
        client = paramiko.SFTPClient.from_transport(transport, window_size=WINDOW_BYTES)
        assert client
        client.sock.settimeout(SILENT_SECONDS)
        return client

    def _verified_transport(self) -> paramiko.Transport:
        """A server has several keys and shows one at a time, so each is asked for until the known one comes."""
        address = f"{self.url.netloc.rpartition('@')[2]}{'' if self.url.port else ':22'}".lower()
        shown: list[paramiko.PKey] = []
        while True:
            tried = [name for key in shown for name in key.identifiers()]
            transport = paramiko.Transport(self.guard.connect(f"sftp://{address}"), disabled_algorithms={"keys": tried})
            self.guard.callback(transport.close)
            try:
                transport.start_client(timeout=SILENT_SECONDS)
            except (paramiko.SSHException, EOFError):
                if shown:
                    break
                raise
            key = transport.get_remote_server_key()
            known = self.connection.known_host_key or self._first_seen(address, key)
            if known in (key.fingerprint, key.get_base64()):
                return transport
            transport.close()
            if key in shown:
                break
            shown.append(key)
        raise TransferFailed(
            f"The server's host key is {shown[0].fingerprint}, which is not the known one. "
            "If its owner confirms the new key, give it as the connection's `host_key`.",
            "wrong_host_key",
        )

    def _first_seen(self, address: str, key: paramiko.PKey) -> str:
        first = {"fingerprint": key.fingerprint}
        return KnownHost.unscoped.get_or_create(location=self.location, address=address, defaults=first)[0].fingerprint


def _listed(path: str, entry: paramiko.SFTPAttributes) -> Listed:
    return Listed(entry.st_mtime or 0, path, entry.st_size or 0, f"{entry.st_size} {entry.st_mtime}")


def _private_key(text: str) -> paramiko.PKey:
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        with suppress(paramiko.SSHException, ValueError, IndexError):
            return kind.from_private_key(io.StringIO(text))
    raise TransferFailed("The private key cannot be read. Give it as ssh-keygen writes it, without a passphrase.")
