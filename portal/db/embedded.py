"""The private PostgreSQL server under ASSAY_HOME."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from hub.errors import Unavailable
from portal.db.programs import find_program, is_root, newest_major
from portal.db.server_lock import ServerLock
from portal.runtime.home import remembered

HOST = "127.0.0.1"

# Sized for bulk loads. Nothing here trades durability away: fsync and synchronous_commit stay on.
CONFIGURATION = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "max_connections": "200",
    "max_locks_per_transaction": "1024",  # An upgrade locks the views of every location at once.
    "shared_buffers": "512MB",
    "wal_buffers": "64MB",
    "wal_writer_delay": "20ms",  # So that a batch's session seldom has to write the log itself.
    "max_wal_size": "8GB",
    "checkpoint_timeout": "15min",
    "maintenance_work_mem": "256MB",
    "work_mem": "32MB",
    "random_page_cost": "1.1",
    "jit": "off",
    # Statements and error details quote records, so they stay out of the log.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    "log_checkpoints": "off",
    # A killed client's locks are freed at once, not when its statement ends.
    **({"client_connection_check_interval": "1000"} if sys.platform == "linux" else {}),
}

# One statement a line. The superuser gets no password, so nothing can sign in as it.
SET_UP = """
CREATE ROLE assay LOGIN CREATEROLE CREATEDB PASSWORD '{password}' IN ROLE pg_checkpoint
CREATE DATABASE assay OWNER assay
REVOKE ALL ON DATABASE assay, postgres, template1 FROM PUBLIC
DO $$ BEGIN ALTER ROLE ALL SET default_toast_compression = lz4; EXCEPTION WHEN invalid_parameter_value THEN END $$
"""

SECONDS_FOR_ORPHANS = 15
"""How long to wait for the sessions of a killed server, which take a moment to notice and end."""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


class EmbeddedServer:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.data = home / "database"
        self.log = home / "database.log"

    @property
    def port(self) -> int:
        return int(remembered(self.home / "database.port", lambda: str(free_port())))

    @property
    def password(self) -> str:
        return remembered(self.home / "database.password", secrets.token_hex)

    @property
    def url(self) -> str:
        return f"postgresql://assay:{self.password}@{HOST}:{self.port}/assay"

    def start(self) -> None:
        """Start it unless it runs, and wait until it takes connections."""
        from psycopg import pq

        with self._lock():
            if not self.data.exists():
                self._initialise()
            deadline = time.monotonic() + SECONDS_FOR_ORPHANS
            while True:
                with ServerLock(self.home) as lock:
                    # A server that version 0.1.0 started holds no lock, so its process is looked for too.
                    if lock.is_ours and not self._is_running():
                        return self._launch(lock.claim())
                    answer = pq.PGconn.ping(f"{self.url}?connect_timeout=10".encode())
                    if answer == pq.Ping.OK:
                        return None
                    if answer == pq.Ping.REJECT:  # It is recovering from a crash, or shutting down.
                        deadline = time.monotonic() + SECONDS_FOR_ORPHANS
                    else:
                        lock.refuse_if_held_elsewhere()
                if time.monotonic() > deadline:
                    message = f"Processes of the embedded database still run, but it does not answer. See {self.log}."
                    raise Unavailable("database", message)
                time.sleep(0.1)

    def stop(self) -> bool:
        """Whether it was running."""
        if not self.data.exists():
            return False
        with self._lock(), ServerLock(self.home) as lock:
            lock.refuse_if_held_elsewhere()
            running = self._is_running()
            if running:
                self._check(self.data, "pg_ctl", "stop", "--timeout=3600", "--mode=fast")
            return running

    def _lock(self) -> AbstractContextManager[Any]:
        """Lets one command at a time start or stop the server."""
        from filelock import FileLock

        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.home / "database.lock", mode=0o600)

    def _initialise(self) -> None:
        # Built aside and then renamed, so that an interrupted first start leaves no half-made database.
        draft = self.home / "database.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if is_root():
            shutil.chown(draft, "nobody")
        # Under plain C, É and é would not be the same letter to a search.
        if newest_major() >= 17:
            locale = ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        else:
            locale = ["--lc-ctype=C.UTF-8" if sys.platform == "linux" else "--lc-ctype=en_US.UTF-8"]
        self._check(draft, "initdb", "-U", "postgres", "-E", "UTF8", "-A", "reject", "--locale=C", *locale)
        (draft / "pg_hba.conf").write_text(f"host all all {HOST}/32 scram-sha-256\n")
        single_user = ("--single", "-c", "exit_on_error=on", "-c", "log_min_error_statement=panic", "postgres")
        self._check(draft, "postgres", *single_user, statements=SET_UP.format(password=self.password))
        draft.rename(self.data)

    def _launch(self, lock_handle: int) -> None:
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError:  # Another program took the port, so the server moves to a free one.
            (self.home / "database.port").unlink()
        options = " ".join(f"-c {name}={value}" for name, value in {**CONFIGURATION, "port": self.port}.items())
        self._check(self.data, "pg_ctl", "start", "--timeout=3600", "-o", options, inherit=[lock_handle])

    def _is_running(self) -> bool:
        if self._run(self.data, "pg_ctl", "status", output=subprocess.DEVNULL):
            return False
        # A killed server's process id may now be a zombie's or another program's. That would block a new server.
        pid_file = self.data / "postmaster.pid"
        with suppress(FileNotFoundError, ProcessLookupError):
            status = Path("/proc", pid_file.read_text().split()[0], "status").read_text()
            if "State:\tZ" in status or not status.startswith("Name:\tpost"):
                pid_file.unlink()
        return pid_file.exists()

    def _check(self, data: Path, program: str, *arguments: str, **options: Any) -> None:
        self.log.touch(mode=0o600)
        start = self.log.stat().st_size
        with self.log.open("ab") as log:
            failed = self._run(data, program, *arguments, output=log, **options)
        if failed:
            said = self.log.read_bytes()[start:].decode(errors="replace").strip()
            raise Unavailable("database", f"The embedded database's {program} failed:\n{said}")

    def _run(
        self,
        data: Path,
        program: str,
        *arguments: str,
        output: IO[bytes] | int,
        statements: str = "",
        inherit: Sequence[int] = (),
    ) -> int:
        version = data / "PG_VERSION"
        programs = find_program(
            "postgres", int(version.read_text()) if version.exists() else newest_major()
        ).path.parent
        # Without a locale, Homebrew's server starts a thread to find one, and then refuses to run.
        environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "PGDATA": str(data)}
        account: dict[str, Any] = {}
        with ExitStack() as stack:
            if is_root():
                # PostgreSQL refuses to run as root, and `nobody` cannot pass through root's private folders.
                handle = os.open(data, os.O_RDONLY)
                stack.callback(os.close, handle)
                account = {"user": "nobody", "group": 65534, "extra_groups": []}
                inherit = [*inherit, handle]
                if sys.platform == "linux":
                    environment["PGDATA"] = f"/proc/self/fd/{handle}"
            return subprocess.run(
                [programs / program, *arguments],
                env=environment,
                input=statements.encode(),
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=data.anchor,
                start_new_session=True,
                pass_fds=inherit,
                **account,
            ).returncode
