"""The private PostgreSQL server under ASSAY_HOME."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

from hub.errors import Unavailable
from portal.home import remembered
from portal.programs import find_programs

HOST = "127.0.0.1"

# Sized for bulk loads. Nothing here trades durability away: fsync and synchronous_commit stay on.
CONFIGURATION = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "max_connections": "200",
    "shared_buffers": "512MB",
    "wal_buffers": "16MB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "15min",
    "maintenance_work_mem": "256MB",
    "work_mem": "32MB",
    "random_page_cost": "1.1",
    "jit": "off",
    # Statements and error details hold record values.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    # A killed client's locks are freed at once, not when its statement ends.
    **({"client_connection_check_interval": "1000"} if sys.platform == "linux" else {}),
}

# The superuser gets no password, so nothing can sign in as it.
SET_UP = """
CREATE ROLE assay LOGIN CREATEROLE CREATEDB PASSWORD '{password}' IN ROLE pg_checkpoint
CREATE DATABASE assay OWNER assay
REVOKE ALL ON DATABASE assay, postgres, template1 FROM PUBLIC
"""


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
        """Start it unless it runs. If another program took its port, it moves to a free one."""
        with self._lock():
            if not self.data.exists():
                self._initialise()
            if self._is_running():
                return
            try:
                socket.create_server((HOST, self.port)).close()
            except OSError:
                (self.home / "database.port").unlink()
            options = " ".join(f"-c {name}={value}" for name, value in {**CONFIGURATION, "port": self.port}.items())
            self._check(self.data, "pg_ctl", "start", "--wait", "--timeout=3600", "-o", options)

    def stop(self) -> bool:
        """Whether it was running."""
        if not self.data.exists():
            return False
        with self._lock():
            running = self._is_running()
            if running:
                self._check(self.data, "pg_ctl", "stop", "--wait", "--timeout=3600", "--mode=fast")
            return running

    def _lock(self) -> Any:
        from filelock import FileLock

        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.home / "database.lock")

    def _initialise(self) -> None:
        # Built aside and then renamed, so that an interrupted first start leaves no half-made database.
        draft = self.home / "database.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if _is_root():
            shutil.chown(draft, "nobody")
        if find_programs().major >= 17:
            locale = ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        else:
            locale = ["--lc-ctype=C.UTF-8" if sys.platform == "linux" else "--lc-ctype=en_US.UTF-8"]
        self._check(draft, "initdb", "-U", "postgres", "-E", "UTF8", "-A", "reject", "--locale=C", *locale)
        (draft / "pg_hba.conf").write_text(f"host all all {HOST}/32 scram-sha-256\n")
        self._check(
            draft,
            "postgres",
            *("--single", "-c", "exit_on_error=on", "postgres"),
            statements=SET_UP.format(password=self.password),
        )
        draft.rename(self.data)

    def _is_running(self) -> bool:
        if self._run(self.data, "pg_ctl", "status", output=subprocess.DEVNULL):
            return False
        # A killed server that nothing reaped still answers to its process id, and would block a new one.
        pid_file = self.data / "postmaster.pid"
        status = Path("/proc", pid_file.read_text().split()[0], "status")
        if status.exists() and "State:\tZ" in status.read_text():
            pid_file.unlink()
            return False
        return True

    def _check(self, data: Path, program: str, *arguments: str, statements: str = "") -> None:
        self.log.touch(mode=0o600)
        start = self.log.stat().st_size
        with self.log.open("ab") as log:
            failed = self._run(data, program, *arguments, output=log, statements=statements)
        if failed:
            said = self.log.read_bytes()[start:].decode(errors="replace").strip()
            raise Unavailable("database", f"The embedded database's {program} failed:\n{said}")

    def _run(self, data: Path, program: str, *arguments: str, output: IO[bytes] | int, statements: str = "") -> int:
        version = data / "PG_VERSION"
        programs = find_programs(int(version.read_text()) if version.exists() else None)
        folder, account = str(data), {}
        if _is_root():
            # PostgreSQL refuses to run as root, and `nobody` cannot pass through root's private folders.
            handle = os.open(data, os.O_RDONLY)
            account = {"user": "nobody", "group": 65534, "extra_groups": [], "pass_fds": [handle]}
            folder = f"/proc/self/fd/{handle}" if sys.platform == "linux" else folder
        try:
            status: int = subprocess.run(  # type: ignore[call-overload]
                [programs.folder / program, *arguments],
                env={**{k: v for k, v in os.environ.items() if k in ("PATH", "SYSTEMROOT")}, "PGDATA": folder},
                input=statements.encode(),
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=data.anchor,
                start_new_session=True,
                **account,
            ).returncode
        finally:
            if account:
                os.close(handle)
        return status


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0
