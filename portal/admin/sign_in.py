"""Signing in, by django-allauth, and joining by an invitation. There is no other way to sign up."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.forms import ResetPasswordForm
from allauth.account.views import PasswordResetView
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User as Account
from django.core.mail import get_connection
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import never_cache
from requests import RequestException

from hub.errors import NotFound
from portal.admin.invitations import accept, find_invitation

logger = logging.getLogger(__name__)

_INVITATION = "invitation"


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **kwargs)


class ProviderAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """On a first visit, an address that the provider has verified finds its account."""
        if sociallogin.is_existing or request.user.is_authenticated:
            return
        verified = [address for address in sociallogin.email_addresses if address.verified][:1]
        owners = [owner for address in verified for owner in Account.objects.filter(email__iexact=address.email)]
        if len(owners) == 1:
            sociallogin.connect(request, owners[0])
        else:
            # A new account gets the address only if it is verified and no other account has it.
            sociallogin.email_addresses = [] if owners else verified
            sociallogin.user.email = next((address.email for address in sociallogin.email_addresses), "")

    def on_authentication_error(self, request: HttpRequest, provider: Any, **details: Any) -> None:
        if isinstance(error := details.get("exception"), RequestException):
            raise error  # For ProviderOutage. allauth's own page would say that the provider refused this person.

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return find_invitation(request.session.get(_INVITATION, "")) is not None

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> Account:
        account: Account = super().save_user(request, sociallogin)  # Never with an address typed into `form`.
        if invited := find_invitation(request.session.pop(_INVITATION, "")):
            accept(invited, account)
        return account


class ProviderOutage(MiddlewareMixin):
    """allauth lets the error pass when it cannot fetch the provider's addresses."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        route = request.resolver_match.url_name if request.resolver_match else None
        if isinstance(error, RequestException) and route in ("openid_connect_login", "openid_connect_callback"):
            return _outage(request, "identity provider", "ASSAY_OIDC_URL", error)
        return None


class _ResetForm(ResetPasswordForm):
    def save(self, request: HttpRequest, **kwargs: Any) -> str:
        # The mail server is tried for an unknown address too. Otherwise an outage would show which have an account.
        with get_connection():
            return super().save(request, **kwargs)


def reset_password(request: HttpRequest) -> HttpResponse:
    if not settings.ASSAY_SENDS_MAIL:
        return render(request, "account/no_reset.html")
    try:
        return PasswordResetView.as_view(form_class=_ResetForm)(request)
    except OSError as error:  # smtplib's errors are OSErrors too.
        return _outage(request, "mail server", "EMAIL_URL", error)


def _outage(request: HttpRequest, what: str, setting: str, error: Exception) -> HttpResponse:
    logger.error("The %s in %s cannot be used: %s", what, setting, type(error).__name__)
    return render(request, "account/outage.html", {"what": what, "setting": setting}, status=503)


@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    invited = find_invitation(secret)
    if invited is None:
        # Someone who joined through the provider comes back to the link that they have just used.
        joined = request.user.is_authenticated and "joined" in request.GET
        return redirect("admin:index") if joined else _used_up(request)
    form: UserCreationForm[Account] = UserCreationForm(request.POST or None)
    form.fields["username"].help_text = "Your colleagues see it beside what you change. No spaces."
    form.fields["password1"].help_text = "At least 8 characters, and not a common password."
    if request.method == "POST" and (request.user.is_authenticated or form.is_valid()):
        try:
            with transaction.atomic():
                account = request.user if isinstance(request.user, Account) else form.save()
                accept(invited, account)
        except NotFound:
            return _used_up(request)
        if not request.user.is_authenticated:
            login(request, account, "allauth.account.auth_backends.AuthenticationBackend")
        request.session["location"] = str(invited.tenant.locations.order_by("slug").first())
        messages.success(request, f"Welcome to {invited.tenant}.")
        return redirect("admin:index")
    request.session[_INVITATION] = secret
    return render(
        request, "portal/invitation.html", {"invitation": invited, "form": form, "next": f"{request.path}?joined"}
    )


def _used_up(request: HttpRequest) -> HttpResponse:
    return render(request, "portal/invitation.html", status=404)
