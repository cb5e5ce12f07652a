"""Every connection to an address that a tenant named is opened here, guarded and under a limit of time."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from typing import Any, Self

import requests
import ssrfguard
import urllib3
from django.conf import settings
from ssrfguard.requests import SafeAdapter

from hub.errors import Refused, TooLarge

CONNECT_SECONDS = 10
SILENT_SECONDS = 60
BLOCK_BYTES = 2**18


class TransferFailed(Refused):
    """Its message is shown and mailed, so it quotes no secret and no answer's body."""

    def __init__(self, message: str, code: str = "transfer_failed") -> None:
        super().__init__(code, message)


class _OnlyAllowedRanges(ssrfguard.Policy):
    """For plain HTTP, which anyone along a public route could read."""

    def check_address(self, address: Any) -> None:
        if not any(address in network for network in self.allowed_networks):
            raise ssrfguard.BlockedAddressError(str(address), "plain HTTP")


@cache
def _policy(kind: type[ssrfguard.Policy], allowed: tuple[Any, ...]) -> ssrfguard.Policy:
    return kind(
        allowed_schemes=frozenset({"http", "https", "sftp"}),
        allowed_ports=frozenset(range(1, 2**16)),
        allowed_networks=allowed,
        # A name may have an allowed IPv4 address and an IPv6 one that is not. Only the first is then used.
        on_partial_block="drop",
    )


def policy(scheme: str) -> ssrfguard.Policy:
    return _policy(_OnlyAllowedRanges if scheme == "http" else ssrfguard.Policy, tuple(settings.ASSAY_OUTBOUND_ALLOW))


class Guard(ExitStack):
    """Opens connections, and closes them on exit. Use them inside `within`."""

    def __init__(self) -> None:
        super().__init__()
        self._sockets: list[socket.socket] = []

    def __enter__(self) -> Self:
        return self

    def connect(self, url: str) -> socket.socket:
        rules = policy(url.partition(":")[0])
        addresses = ssrfguard.resolve(rules.check_url(url), policy=rules)
        return self._watch(self.enter_context(ssrfguard.connect(addresses, policy=rules, timeout=CONNECT_SECONDS)))

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        """Takes the options of `requests.request`. The body is not read yet."""
        return self._session.request(method, url, stream=True, timeout=(CONNECT_SECONDS, SILENT_SECONDS), **options)

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Ends what is under way after that long, and raises any fault of the network as `TransferFailed`.

        A socket's own timeout starts again with each byte, so a server that answers slowly would never meet it.
        """
        expired = threading.Event()

        def cut_off() -> None:
            expired.set()
            for each in list(self._sockets):
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield
        except Exception as error:
            if not expired.is_set():
                if message := _explained(error):
                    is_blocked = isinstance(error, ssrfguard.SSRFGuardError)
                    raise TransferFailed(message, "address_refused" if is_blocked else "transfer_failed") from None
                raise
        finally:
            timer.cancel()
        # Checked even if no error was raised, as a reader may take the closed socket for the end of the answer.
        if expired.is_set():
            raise TransferFailed(f"It took longer than the limit of {seconds:g} seconds.", "too_slow")

    def _watch(self, opened: socket.socket) -> socket.socket:
        # Keep a duplicate to shut down at the time limit, because TLS detaches the original. Only the last few are
        # kept, as a server may close the connection after each call.
        self._sockets.append(self.enter_context(opened.dup()))
        for old in self._sockets[:-10]:
            old.close()
        del self._sockets[:-10]
        return opened

    @cached_property
    def _session(self) -> requests.Session:
        session = self.enter_context(requests.Session())
        # The operator's proxy would look the name up by itself, and the operator's .netrc is not for tenants.
        session.trust_env = False
        session.verify = settings.ASSAY_OUTBOUND_CERTIFICATES or True
        session.max_redirects = 5
        session.headers.update({"User-Agent": "Assay", "Accept-Encoding": "identity"})
        session.hooks["response"].append(_drop_body_of_redirect)
        for scheme in ("http", "https"):
            adapter = SafeAdapter(policy=policy(scheme))
            pool: Any = adapter.poolmanager.pool_classes_by_scheme[scheme]
            pool.ConnectionCls = self._watched(pool.ConnectionCls)
            session.mount(f"{scheme}://", adapter)
        return session

    def _watched(self, connection: Any) -> Any:
        return type("Watched", (connection,), {"_new_conn": lambda own: self._watch(connection._new_conn(own))})


def _drop_body_of_redirect(response: requests.Response, **_: Any) -> None:
    """Discard a redirect's body, which requests would read into memory however large it is."""
    if response.is_redirect:
        response.raw.close()


def at_most(limit: int, blocks: Iterable[bytes], what: str = "The file") -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        require_size(size, limit, what)
        yield block


def require_size(size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise TooLarge("too_large", f"{what} is larger than the limit of {limit:,} bytes.")


def _explained(error: BaseException) -> str | None:
    """A message for a network error. The libraries' own texts quote the address, whose query may hold a token."""
    if isinstance(error, ssrfguard.BlockedAddressError | ssrfguard.BlockedURLError):
        if "plain HTTP" in error.reason:
            return "Plain http:// is only for the ranges that the operator lists in ASSAY_OUTBOUND_ALLOW. Use https://."
        return (
            "This address is not allowed: it is malformed, or in a loopback, private or link-local network. "
            "The operator can allow a range with ASSAY_OUTBOUND_ALLOW."
        )
    if isinstance(error, requests.TooManyRedirects):
        return "The server redirects too often."
    if not isinstance(error, OSError | EOFError | urllib3.exceptions.HTTPError):
        return None
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    for cause in reversed(causes):
        if problem := getattr(cause, "verify_message", None):
            return f"The server's certificate is not trusted: {problem}."
        if isinstance(cause, socket.gaierror):
            return "The host's name is not known."
        if isinstance(cause, TimeoutError):
            return "The server does not answer."
        if isinstance(cause, OSError) and isinstance(cause.strerror, str):
            return f"The connection failed: {cause.strerror}."
    return "The connection broke off."
