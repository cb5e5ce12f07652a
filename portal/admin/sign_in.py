"""Signing in, by django-allauth, and joining by an invitation. There is no other way to sign up."""

import logging
import time
from typing import Any

from allauth.account import app_settings as account_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.forms import LoginForm, ResetPasswordForm
from allauth.account.views import PasswordResetView
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.base.forms import AuthenticateForm
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django import forms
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
from portal.models import Invitation

logger = logging.getLogger(__name__)

_INVITATION = "invitation"


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].label = "Username or e-mail address"
        self.fields["login"].widget.attrs.pop("placeholder")


class SecondFactorForm(AuthenticateForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["code"].help_text = "One of your recovery codes works too."


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "too_many_login_attempts": "Too many failed login attempts. Wait five minutes, then try again."
    }

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Someone with no password, and no mail to get a code by, proves who they are by having just signed in."""
        is_required: bool = super().is_reauthentication_required(app=app, **kwargs)
        if not is_required or self.get_reauthentication_methods(self.request.user):
            return is_required
        records = get_authentication_records(self.request, self.request.user)
        signed_in = max((record["at"] for record in records), default=0)
        if time.time() - signed_in > account_settings.REAUTHENTICATION_TIMEOUT:
            raise ImmediateHttpResponse(render(self.request, "account/sign_in_again.html", status=403))
        return False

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


class _JoinForm(UserCreationForm):
    def __init__(self, data: Any, invited: Invitation) -> None:
        super().__init__(data)
        self.invited = invited
        self.fields["username"].help_text = "Your colleagues see it beside what you change. No spaces."
        self.fields["password1"].help_text = "At least 8 characters, and not a common password."

    def clean_username(self) -> str:
        name: str = super().clean_username()
        if "@" in name and name.lower() != self.invited.email.lower():
            raise forms.ValidationError(f"Choose a name without @, or the invited address, {self.invited.email}.")
        return name

    def clean(self) -> None:
        super().clean()
        if Account.objects.filter(email__iexact=self.invited.email).exists():
            raise forms.ValidationError(f"{self.invited.email} already has an account. Sign in to add this role to it.")


@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    invited = find_invitation(secret)
    if invited is None:
        # Someone who joined through the provider comes back to the link that they have just used.
        joined = request.user.is_authenticated and "joined" in request.GET
        return redirect("admin:index") if joined else _used_up(request)
    form = _JoinForm(request.POST or None, invited)
    if request.method == "POST" and (request.user.is_authenticated or form.is_valid()):
        try:
            with transaction.atomic():
                account = request.user if isinstance(request.user, Account) else form.save()
                accept(invited, account)
        except NotFound:
            return _used_up(request)
        if not request.user.is_authenticated:
            login(request, account, "allauth.account.auth_backends.AuthenticationBackend")
        request.session["location"] = str(invited.location or invited.tenant.locations.order_by("slug").first())
        messages.success(request, f"Welcome to {invited.place}.")
        return redirect("admin:index")
    request.session[_INVITATION] = secret
    return render(
        request, "portal/invitation.html", {"invitation": invited, "form": form, "next": f"{request.path}?joined"}
    )


def _used_up(request: HttpRequest) -> HttpResponse:
    return render(request, "portal/invitation.html", status=404)
