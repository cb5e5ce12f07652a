"""Other systems for the tests and benchmarks: real HTTP and SFTP servers, all on loopback."""

import getpass
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import quote

import paramiko
from standardwebhooks import Webhook

from portal.db.embedded import free_port
from tests.processes import eventually, running

SIGNING_SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    time: float

    def verified(self, secret=SIGNING_SECRET):
        """The message, if the specification's own library accepts its signature."""
        return Webhook(secret).verify(self.body, self.headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, headers, body, time.time())
        self.server.calls.append(call)
        with suppress(ConnectionError):
            self.server.answer(call, self)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def reply(self, status=200, body=b"", **headers):
        """A header that is given as None is left out."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(host="127.0.0.1", certificate=None):
    """It has a `url` and lists its `calls`. Replace `answer(call, handler)`, which by default replies 200."""
    server = ThreadingHTTPServer((host, 0), _Handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = f"{'https' if certificate else 'http'}://{host}:{server.server_port}"
    server.calls, server.answer = [], lambda call, handler: handler.reply()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def new_key(path, kind="ed25519"):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True)
    return path


@dataclass
class SshServer:
    url: str
    private_key: str
    host_keys: dict
    """The public keys, by their kind."""
    log: Path


@contextmanager
def ssh_server(folder, port=None):
    """Lets this user in with a new key, for SFTP only. Its log names each file that is opened or renamed."""
    folder.mkdir(exist_ok=True)
    port, user_key = port or free_port(), new_key(folder / "user")
    hosts = {kind: new_key(folder / kind, kind) for kind in ("ed25519", "ecdsa")}
    sftp = next(
        Path(root) / "sftp-server"
        for root in ("/usr/lib/openssh", "/usr/libexec/openssh", "/usr/libexec")
        if Path(root, "sftp-server").exists()
    )
    log = folder / "sftp.log"
    log.touch()
    lines = [
        f"ListenAddress 127.0.0.1:{port}",
        *(f"HostKey {key}" for key in hosts.values()),
        f"AuthorizedKeysFile {user_key}.pub",
        f"Subsystem sftp {sftp}",
        f"ForceCommand {sftp} -e -l INFO 2>>{log}",
        *("PidFile none", "StrictModes no", "UsePAM no", "PasswordAuthentication no", "DisableForwarding yes"),
    ]
    (folder / "config").write_text("\n".join(lines))
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Without its service having run, sshd misses this empty folder.
    with running([SSHD, "-D", "-e", "-f", folder / "config"]) as (process, output):

        def listens():
            assert process.poll() is None, output.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listens)
        public = {kind: key.with_suffix(".pub").read_text().strip() for kind, key in hosts.items()}
        yield SshServer(f"sftp://{getpass.getuser()}@127.0.0.1:{port}", user_key.read_text(), public, log)


class _ReadOnlyFiles(paramiko.SFTPServerInterface):
    def stat(self, path):
        return paramiko.SFTPAttributes.from_stat(Path(path).stat(), Path(path).name)

    def list_folder(self, path):
        return [self.stat(each) for each in Path(path).iterdir()]

    def open(self, path, flags, attr):
        handle = paramiko.SFTPHandle(flags)
        handle.readfile = Path(path).open("rb")  # noqa: SIM115
        return handle


@contextmanager
def password_sftp_server(user, password):
    """Gives its url. It is Paramiko's server, because OpenSSH checks only the passwords of the system's accounts."""
    host_key = paramiko.ECDSAKey.generate()

    class Door(paramiko.ServerInterface):
        def check_auth_password(self, *given):
            return paramiko.AUTH_SUCCESSFUL if given == (user, password) else paramiko.AUTH_FAILED

        def check_channel_request(self, *_):
            return paramiko.OPEN_SUCCEEDED

    class Session(BaseRequestHandler):
        def handle(self):
            transport = paramiko.Transport(self.request)
            transport.add_server_key(host_key)
            transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _ReadOnlyFiles)
            transport.start_server(server=Door())
            transport.join()

    with ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"sftp://{quote(user)}@127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
