"""A form is acted on once. A second click or a reload gets the answer that the first one got.

Django masks the CSRF token anew for each page, so two requests that are equal with their token come from one page.
"""

import base64
import hashlib
import json
import pickle
import time
from datetime import timedelta

from cryptography.fernet import Fernet
from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from portal.db.pool import release_connection
from portal.middleware import Respond
from portal.models import SentForm

TOKEN = "csrfmiddlewaretoken"
PATIENCE_SECONDS = 30
LOOK_AGAIN_SECONDS = 0.05


def middleware(respond: Respond) -> Respond:
    """Stands before the session's middleware, so that an answer is kept with its cookies and messages."""

    def once(request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST" or TOKEN not in request.POST:
            return respond(request)
        browser, digest, cipher = _identify(request)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            sent, is_first = SentForm.objects.get_or_create(digest=digest, defaults={"browser": browser})
            if is_first:
                return _keep(sent, cipher, respond(request))
            if sent.answer is not None:
                answer: HttpResponse = pickle.loads(cipher.decrypt(bytes(sent.answer)))
                return answer
            release_connection()
            time.sleep(LOOK_AGAIN_SECONDS)
        return render(request, "portal/still_working.html", status=409)

    return once


def _identify(request: HttpRequest) -> tuple[str, str, Fernet]:
    """An answer may show a new secret. It is encrypted with a key that only the same request gives."""
    cookies = [request.COOKIES.get(name) for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]
    files = [(name, file.name, file.size) for name, files in request.FILES.lists() for file in files]
    whole = json.dumps([request.get_full_path(), cookies, list(request.POST.lists()), files])
    hashed = hashlib.sha512(whole.encode()).digest()
    browser = hashlib.sha256(json.dumps(cookies).encode()).hexdigest()
    return browser, hashed[:32].hex(), Fernet(base64.urlsafe_b64encode(hashed[32:]))


def _keep(sent: SentForm, cipher: Fernet, answer: HttpResponseBase) -> HttpResponseBase:
    # A form that was answered by a redirect can be repeated only by a double click. Once the browser has sent another
    # form that cannot happen any more, so its answer need not be kept.
    passed = Q(browser=sent.browser, can_be_reloaded=False)
    expired = Q(sent_at__lt=Now() - timedelta(seconds=settings.SESSION_COOKIE_AGE))
    SentForm.objects.filter(passed | expired).delete()
    if answer.status_code >= 400 or answer.streaming:
        sent.delete()
    else:
        sent.answer = cipher.encrypt(pickle.dumps(answer))
        sent.can_be_reloaded = "Location" not in answer
        sent.save()
    return answer
