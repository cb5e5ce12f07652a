"""The admin site. Every page belongs to one location, named in its address, and asks for a role there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from unfold.sites import UnfoldAdminSite

from hub.config.document import Configuration, get_configuration
from hub.errors import Forbidden, NotFound, Refused
from hub.golden.shown_ids import shown_id
from hub.lists.listing import Listing
from hub.models import Location
from hub.schema.entities import Entity
from portal.access.accounts import locations_of
from portal.access.permissions import Rights
from portal.admin.navigation import navigation
from portal.admin.reference_links import TargetNames
from portal.admin.unsent_input import ask_to_sign_in, came_from, keep_input, take_input
from portal.models import Role

View = Callable[..., HttpResponseBase]

_ABILITIES = {"publish": Role.PUBLISHER, "steward": Role.STEWARD, "admin": Role.ADMIN}
_FIRST_PARAMETER = {
    **dict.fromkeys(("records", "count", "suggest"), "entity"),
    **dict.fromkeys(("loads", "upload"), "load"),
    "batches": "batch",
    "feeds": "feed",
}
"""By the first word of a route: what its first parameter names, which the views call `name` or `id`."""


@dataclass
class Visit:
    """One request by an account that has a role in the location."""

    request: HttpRequest
    location: Location
    rights: Rights
    locations: list[Location]
    """The locations that the account may switch to."""
    named: dict[str, Any]
    """The parameters of the page's address, as `Rights.admit` takes them."""

    @property
    def actor(self) -> str:
        return self.rights.actor

    @property
    def posted(self) -> Any:
        """The form's data, or None if the page is only asked for."""
        return self.request.POST if self.request.method == "POST" else None

    @cached_property
    def configuration(self) -> Configuration:
        return get_configuration(self.location)

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """The entities that the account may read."""
        return self.rights.readable(self.configuration.all_entities)

    @cached_property
    def domains(self) -> list[str]:
        return [name for name in self.configuration.domains if self.rights.reads(name)]

    @cached_property
    def names(self) -> TargetNames:
        return TargetNames(self.location, self.entities)

    @cached_property
    def may(self) -> dict[str, bool]:
        """Which buttons to offer. There are none on the page of something that the account may only read."""
        writes = self.rights.may_change(self.location, self.named)
        return {name: writes and self.rights.has(role) for name, role in _ABILITIES.items()}

    def entity(self, name: str, *, domain: bool | None = None) -> Entity:
        entity = self.configuration.all_entities.get(name)
        if entity is not None and domain:
            entity = entity.input
        if entity is None or domain not in (None, entity.is_certified):
            raise NotFound("unknown_entity", f"This location has no such page for '{name}'.")
        self.rights.require_entities([name])
        return entity

    def query(self, name: str) -> str:
        return self.request.GET.get(name, "").strip()

    def listing(self, name: str) -> Listing:
        return Listing(self.location, self.configuration, self.entity(name), self.entities)

    def url(self, page: str, /, *arguments: object, **query: object) -> str:
        if page in ("golden_records", "golden_record") and self.configuration.entity(str(arguments[0])).is_mastered:
            # A mastered entity has one list, and each of its records one page.
            name, *ids = arguments
            keys = [shown_id(id) if isinstance(id, int) else id for id in ids]
            return self.url("record", name, key=keys[0]) if keys else self.url("records", name)
        address = reverse(f"admin:{page}", args=[self.location.tenant.slug, self.location.slug, *arguments])
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{address}?{urlencode(given)}" if given else address

    def render(self, template: str, title: str, /, status: int = 200, **context: Any) -> HttpResponse:
        sidebar = navigation(self.configuration, self.rights, self.url, self.request.path)
        frame = {"visit": self, "title": title, "locations": self.locations, "sidebar_navigation": sidebar}
        frame["unsent"] = take_input(self.request)
        return render(self.request, f"portal/{template}.html", frame | context, status=status)

    def fragment(self, template: str, /, **context: Any) -> HttpResponse:
        return render(self.request, f"portal/{template}.html", {"visit": self, **context})

    def redirect(self, page: str, /, *arguments: object, **query: object) -> HttpResponse:
        return self.go(self.url(page, *arguments, **query))

    def back(self) -> HttpResponse:
        return self.go(came_from(self.request) or self.url("home"))

    def say(self, text: str, level: int = messages.SUCCESS, *, batch: int | None = None) -> None:
        """Show a message on the next page, with a link to the batch if one is given."""
        messages.add_message(self.request, level, text, extra_tags=self.url("batch", batch) if batch else "")

    def go(self, address: str) -> HttpResponse:
        return (
            HttpResponse(headers={"HX-Redirect": address})
            if "HX-Request" in self.request.headers
            else redirect(address)
        )


class AssaySite(UnfoldAdminSite):
    """No model is registered with it: a ModelAdmin saves rows itself, and only a batch may do that."""

    def __init__(self) -> None:
        super().__init__()
        self._pages: list[URLPattern] = []

    def get_urls(self) -> list[URLPattern]:
        return [path("", self.index, name="index"), *self._pages]

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Leads to the location that the account was in last."""
        if not request.user.is_authenticated:
            return redirect("account_login")
        locations = {str(location): location for location in locations_of(request.user)}
        location = locations.get(request.session.get("location", "")) or next(iter(locations.values()), None)
        if location is None:
            return render(request, "portal/no_location.html", {"title": "No location yet"})
        return redirect("admin:home", location.tenant.slug, location.slug)

    def page(
        self, route: str, *, get: Role | None = None, post: Role | None = None, limits_itself: bool = False
    ) -> Callable[[View], View]:
        """Serves a view, under its own name, with the least role for each method that it takes.

        A view that `limits_itself` shows and changes only the account's entities, though its route names none.
        """
        roles = {method: role for method, role in (("GET", get), ("HEAD", get), ("POST", post)) if role is not None}

        def register(view: View) -> View:
            @wraps(view)
            def serve(request: HttpRequest, tenant: str, slug: str, **arguments: Any) -> HttpResponseBase:
                if not request.user.is_authenticated:
                    return ask_to_sign_in(request)
                if request.method not in roles:
                    return HttpResponseNotAllowed(roles)
                visit = _admit(request, f"{tenant}/{slug}", _named(route, arguments))
                if visit is None:
                    return render(request, "404.html", status=404)
                try:
                    refuse_nul(request)
                    visit.rights.admit(visit.location, roles[request.method], visit.named, limits_itself)
                    with timezone.override(visit.configuration.location.time_zone):
                        response = view(visit, **arguments)
                except Refused as refused:
                    response = _explain(visit, refused)
                add_never_cache_headers(response)
                return response

            vars(serve).update(roles=roles, limits_itself=limits_itself)  # For the test of the permission tables.
            self._pages.append(path(f"<slug:tenant>/<slug:slug>/{route}", serve, name=view.__name__))
            return view

        return register


def _named(route: str, arguments: dict[str, Any]) -> dict[str, Any]:
    subject = _FIRST_PARAMETER.get(route.partition("/")[0])
    return {subject: next(iter(arguments.values()))} if subject and arguments else arguments


def _admit(request: HttpRequest, name: str, named: dict[str, Any]) -> Visit | None:
    # Read on every request, so that a role that is taken away is gone at once.
    locations = list(locations_of(request.user))
    location = next((location for location in locations if str(location) == name), None)
    rights = location and Rights.of_account(request.user, location)
    return Visit(request, location, rights, locations, named) if location and rights else None


def refuse_nul(request: HttpRequest) -> None:
    values = (value for sent in (request.GET, request.POST) for _, values in sent.lists() for value in values)
    if "\0" in request.path or any("\0" in value for value in values):
        raise Refused("nul_character", "The text holds a NUL character, which cannot be stored. Type it again.")


def _explain(visit: Visit, refused: Refused) -> HttpResponse:
    if isinstance(refused, NotFound):
        return visit.render("refused", "Not found", status=404, cause=refused.message)
    if isinstance(refused, Forbidden):
        return visit.render("refused", "Not allowed", status=403, cause=refused.message)
    if visit.posted is None:
        return visit.render("refused", "That cannot be shown", status=400, cause=refused.message)
    visit.say(refused.message, messages.ERROR)
    keep_input(visit.request)
    return visit.back()


site = AssaySite()
page = site.page
