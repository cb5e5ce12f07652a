from importlib import import_module

import allauth.account.urls
from django.urls import include, path
from django.views.generic import RedirectView

from portal.admin import sign_in
from portal.admin.site import site

for subject in (
    "home",
    "uploading",
    "batches",
    "reports",
    "loads",
    "lists",
    "records",
    "edits",
    "bulk_edits",
    "suggestions",
    "feeds",
    "golden",
    "golden_edits",
    "quarantine",
    "tuning",
    "publishers",
    "connections",
    "quality",
    "configuration",
    "setting_up",
    "access",
    "sql_logins",
    "retention",
):
    import_module(f"portal.admin.pages.{subject}")

# An account's address is trusted, so only the operator and a mailed invitation set it.
LEFT_OUT = ("account_email", "account_email_verification_sent", "account_confirm_email", "account_reset_password")

accounts = [
    path("invitation/<slug:secret>/", sign_in.invitation, name="invitation"),
    path("password/reset/", sign_in.reset_password, name="account_reset_password"),
    *(pattern for pattern in allauth.account.urls.urlpatterns if pattern.name not in LEFT_OUT),
    path("2fa/", include("allauth.mfa.urls")),
    path("3rdparty/", include("allauth.socialaccount.urls")),
    path("", include("allauth.socialaccount.providers.openid_connect.urls")),
]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", site.urls),
    path("accounts/", include(accounts)),
]
