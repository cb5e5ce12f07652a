from django.urls import URLPattern, URLResolver, include, path

from portal.health import health
from portal.metrics import metrics

urlpatterns: list[URLPattern | URLResolver] = [
    path("health", health, name="health"),
    path("metrics", metrics, name="metrics"),
    path("api/", include("portal.api.urls")),
    path("operator/", include("portal.admin.operator.urls")),
    path("", include("portal.admin.urls")),
]
