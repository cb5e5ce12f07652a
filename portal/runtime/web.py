"""The web server. Its processes import this module before Django is set up."""

import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import import_module
from typing import Any

from django.conf import settings

from hub.errors import Refused
from portal.runtime.pool import check_idle_connections, use_pool
from portal.runtime.program import collect_garbage_rarely

THREADS = 160
"""Threads of each web process. A client that waits for a batch holds a thread but no connection, so there are many."""

STOP_SECONDS = 5

_UNDER_NOHUP = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def on_stop_signal(stop: Callable[[], None]) -> None:
    """SIGTERM, Ctrl-C and a closed terminal all ask for a clean stop."""

    def handle(*_: object) -> None:
        # In a thread, since the code that the signal interrupts may hold a lock that `stop` needs.
        threading.Thread(target=stop).start()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN if _UNDER_NOHUP and number == signal.SIGHUP else handle)


def serve_web(host: str, port: int, starting: Callable[[], None], stopping: Callable[[], None] = lambda: None) -> None:
    """Serve until a stop signal. `starting` is called once the address is known to be free."""
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    address = _free_address(host, port)
    _allow_host(host)
    server = Granian(
        "portal.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=settings.ASSAY_WEB_PROCESSES,
        blocking_threads=THREADS,
        websockets=False,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )

    def stop() -> None:
        stopping()
        server.signal_handler_interrupt()

    server.on_startup(lambda: on_stop_signal(stop))
    server.on_startup(starting)
    server.serve(target_loader=load_application, wrap_loader=False)


def load_application() -> Any:
    collect_garbage_rarely()
    use_pool()
    from portal.wsgi import application

    # Now, so that the first request does not wait for the views, and a fault in them stops the start.
    import_module(settings.ROOT_URLCONF)
    threading.Thread(target=_keep_watch, daemon=True).start()
    return partial(_in_one_piece, application)


def _in_one_piece(application: Callable[..., Any], *request: Any) -> Any:
    """granian sends a list at once, but streams any other answer, which wakes a second thread for each step."""
    response = application(*request)
    if response.streaming:
        return response
    with closing(response):
        return [response.content]


def _keep_watch() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    while parent.is_alive():
        check_idle_connections()
        parent.join(1)
    # The parent has died. Left running, this process would share the port with the next server.
    os._exit(1)


def _free_address(host: str, port: int) -> str:
    """granian shares a port with another granian instead of failing, so the port is tried first."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address, family=family).close()
    except (OSError, OverflowError) as error:
        raise Refused(
            "bad_address", f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    return str(address[0])


def _allow_host(host: str) -> None:
    if host not in ("0.0.0.0", "::"):
        allowed = f"[{host}]" if ":" in host else host
    elif settings.ASSAY_URL or os.environ.get("ASSAY_ALLOWED_HOSTS"):
        return
    else:
        allowed = "*"
    os.environ["ASSAY_ALLOWED_HOSTS"] = ",".join(filter(None, [os.environ.get("ASSAY_ALLOWED_HOSTS"), allowed]))
