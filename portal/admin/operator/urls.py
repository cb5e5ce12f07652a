from importlib import import_module

from django.urls import path

from portal.admin.operator.site import site

for subject in ("places", "accounts", "work"):
    import_module(f"portal.admin.operator.{subject}")

urlpatterns = [path("", site.urls)]
