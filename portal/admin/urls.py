from importlib import import_module

from django.urls import include, path, re_path
from django.views.defaults import page_not_found
from django.views.generic import RedirectView

from portal.admin import sign_in
from portal.admin.site import site

for subject in (
    "home",
    "uploading",
    "batches",
    "reports",
    "loads",
    "records",
    "edits",
    "feeds",
    "golden",
    "quarantine",
    "publishers",
    "configuration",
    "access",
):
    import_module(f"portal.admin.pages.{subject}")

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", site.urls),
    path("accounts/invitation/<slug:secret>/", sign_in.invitation, name="invitation"),
    # An account's address is trusted, so only the operator and a mailed invitation set it.
    re_path(r"^accounts/(?:confirm-)?email/", page_not_found, {"exception": None}),
    path("accounts/password/reset/", sign_in.reset_password),
    path("accounts/", include("allauth.urls")),
]
