"""Tenants and their locations."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from hub.models import Location, Tenant
from hub.upkeep.locations import create_location
from portal.access.accounts import audit
from portal.admin.operator.site import OperatorAdmin, lines, link, site

NAME_HELP = "Small letters, digits, - or _. It is part of addresses, and cannot be changed."


class TenantForm(forms.ModelForm):
    slug = forms.CharField(label="Name", help_text=NAME_HELP)
    location = forms.CharField(label="Its first location", initial="production")


class LocationForm(forms.ModelForm):
    tenant = forms.ModelChoiceField(Tenant.objects.order_by("slug"))
    slug = forms.CharField(label="Name", help_text=NAME_HELP)


def portal_link(location: Location) -> str:
    return link(reverse("admin:home", args=[location.tenant.slug, location.slug]), f"Open {location}")


def _create(request: HttpRequest, name: str) -> Location:
    location = create_location(name)
    audit(location.tenant, request.user.get_username(), f"Created the location {location}")
    return location


class PlaceAdmin(OperatorAdmin):
    """A tenant or location can be added, and afterwards only shown."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.readonly_fields if obj else list(self.form.declared_fields)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.readonly_fields if obj else ()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **kwargs | ({"form": forms.ModelForm} if obj else {}))


@admin.register(Location, site=site)
class LocationAdmin(PlaceAdmin):
    plural = "locations"
    form = LocationForm
    list_display = ("slug", "tenant", "state", "created_at", "portal")
    readonly_fields = ("tenant", "state", "created_at", "portal")
    list_select_related = ("tenant",)
    search_fields = ("slug", "tenant__slug")
    ordering = ("tenant__slug", "slug")

    @admin.display(ordering="maintenance")
    def state(self, location: Location) -> str:
        return "In maintenance" if location.maintenance else "Open"

    def portal(self, location: Location) -> str:
        return portal_link(location)

    def save_model(self, request: HttpRequest, obj: Location, form: Any, change: bool) -> None:
        obj.pk = _create(request, str(obj)).pk


@admin.register(Tenant, site=site)
class TenantAdmin(PlaceAdmin):
    plural = "tenants"
    form = TenantForm
    list_display = ("slug", "accounts", "created_at", "its_locations")
    readonly_fields = ("accounts", "created_at", "its_locations")
    search_fields = ("slug",)
    ordering = ("slug",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tenant]:
        members = Count("memberships__account", distinct=True)
        return Tenant.objects.annotate(members=members).prefetch_related("locations").order_by("slug")

    @admin.display(ordering="members")
    def accounts(self, tenant: Any) -> int:
        return int(tenant.members)

    @admin.display(description="locations")
    def its_locations(self, tenant: Tenant) -> str:
        return lines(map(portal_link, tenant.locations.all()))

    def save_model(self, request: HttpRequest, obj: Tenant, form: Any, change: bool) -> None:
        obj.pk = _create(request, f"{obj.slug}/{form.cleaned_data['location']}").tenant_id
