"""Who is calling, and how often they may."""

import threading
import time
from collections import defaultdict, deque
from typing import Any, cast

from django.conf import settings
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from hub.errors import NotFound
from portal.access.accounts import find_token
from portal.api.gathering import Gathering
from portal.models import Token

_look_ups = Gathering[None, Token | None]()
"""Calls that arrive together share one look-up. It starts after they all arrived, so a revoked token stops at once."""

_recent_calls: defaultdict[int, deque[float]] = defaultdict(deque)
_counting = threading.Lock()


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Token]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            message = "Send the header 'Authorization: Bearer TOKEN'. `assay token create` makes a token."
            raise AuthenticationFailed(message, "missing_token")
        secret = secret.strip()
        if token := _look_ups.share(secret, None, lambda _: find_token(secret)):
            return None, token
        raise AuthenticationFailed("This token is unknown, revoked or expired.", "invalid_token")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def require_location(token: Token, name: str) -> None:
    # Another tenant's location and one that does not exist get the same answer, so that no name is given away.
    if name != str(token.location):
        raise NotFound("unknown_location", f"This token opens {token.location}, and no other location.")


class TokenRate(SimpleRateThrottle):
    """Counts in this process's memory. A Django cache would store all of a token's recent calls again at each one."""

    num_requests: int
    duration: int

    def get_rate(self) -> str | None:
        return settings.ASSAY_API_RATE or None

    def allow_request(self, request: Request, view: Any) -> bool:
        if self.rate is None:
            return True
        with _counting:
            now, calls = time.monotonic(), _recent_calls[cast(Token, request.auth).pk]
            while calls and calls[0] <= now - self.duration:
                calls.popleft()
            if len(calls) < self.num_requests:
                calls.append(now)
                return True
            self._wait = self.duration - (now - calls[0] if calls else 0)
            return False

    def wait(self) -> float:
        return self._wait
