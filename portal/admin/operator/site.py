"""Django's admin, in the portal's look. Its own templates need inline script, which the security policy forbids."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.templatetags.admin_list import result_list
from django.contrib.admin.views.main import PAGE_VAR
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, include, path, reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst

from hub.errors import Refused
from portal.admin.site import refuse_nul
from portal.admin.unsent_input import ask_to_sign_in, keep_input, take_input


class OperatorSite(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        @wraps(view)
        def serve(request: HttpRequest, *arguments: Any, **named: Any) -> Any:
            if not request.user.is_authenticated:
                return ask_to_sign_in(request)
            if not self.has_permission(request):
                raise Http404
            try:
                refuse_nul(request)
                with transaction.atomic():
                    return guarded(request, *arguments, **named)
            except Refused as refused:
                messages.error(request, refused.message)
                keep_input(request)
                return redirect(request.path if request.POST else "operator:index")

        return serve

    def get_urls(self) -> list[Any]:
        """Without Django's pages for signing in: the portal's have the lock-out and the second factor."""
        lists = (path(f"{each.plural}/", include(each.urls)) for each in self._admins())
        first = self.admin_view(lambda request: redirect(self._admins()[0].list_address))
        return [path("", first, name="index"), *lists]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"lists": [(capfirst(each.plural), each.list_address) for each in self._admins()]}

    def _admins(self) -> list["OperatorAdmin"]:
        return [each for each in self._registry.values() if isinstance(each, OperatorAdmin)]


class OperatorAdmin(admin.ModelAdmin):
    """Nothing is deleted here, and nothing is added or changed unless a subclass allows it."""

    plural: str
    actions = None
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "operator/list.html"
    change_form_template = "operator/form.html"

    @property
    def list_address(self) -> str:
        return reverse(f"operator:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def get_urls(self) -> list[URLPattern]:
        return [each for each in super().get_urls() if str(each.name).endswith(("_changelist", "_add", "_change"))]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, {"title": capfirst(self.plural)})
        if isinstance(response, TemplateResponse) and (listed := (response.context_data or {}).get("cl")):
            pages = {"Previous": listed.page_num - 1, "Next": listed.page_num + 1}
            response.context_data |= result_list(listed) | {  # type: ignore[operator]
                "filters": [(each.title, list(each.choices(listed))) for each in listed.filter_specs],
                "pages": [
                    (name, listed.get_query_string({PAGE_VAR: number}))
                    for name, number in pages.items()
                    if number in listed.paginator.page_range
                ],
            }
        return response

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        original = context["original"]
        context["title"] = str(original) if original else f"Add {self.plural.removesuffix('s')}"
        context["unsent"] = take_input(request)
        return super().render_change_form(request, context, *args, **kwargs)


def link(address: str, text: object) -> str:
    return format_html('<a href="{}">{}</a>', address, text)


def lines(items: Any) -> str:
    return format_html_join("", "<div>{}</div>", ((item,) for item in items))


site = OperatorSite(name="operator")
