"""Accounts. Each change goes through the functions that the command `account` calls, and so into a tenant's log."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User as Account
from django.db.models import QuerySet
from django.http import HttpRequest

from hub.models import Tenant
from portal.access.accounts import audit, create_account, reset_second_factor, set_password, set_role
from portal.admin.operator.site import OperatorAdmin, lines, site
from portal.models import Role

LOGGED = {
    "email": "the address",
    "new_password": "the password",
    "is_superuser": "the superuser's rights",
    "is_active": "the right to sign in",
}


class AccountForm(forms.ModelForm):
    email = forms.EmailField(label="E-mail address", required=False, help_text="Password resets and sign-on trust it.")
    new_password = forms.CharField(
        required=False, strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    tenant = forms.ModelChoiceField(Tenant.objects.order_by("slug"), label="Give a role in the tenant", required=False)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER)
    is_superuser = forms.BooleanField(label="Superuser: an admin of every tenant", required=False)

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        if email and Account.objects.filter(email__iexact=email).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another account has this address.")
        return email


class NewAccountForm(AccountForm):
    tenant = forms.ModelChoiceField(Tenant.objects.order_by("slug"))


class KnownAccountForm(AccountForm):
    is_active = forms.BooleanField(label="May sign in", required=False)
    lost_second_factor = forms.BooleanField(label="Reset its second factor", required=False)


@admin.register(Account, site=site)
class AccountAdmin(OperatorAdmin):
    plural = "accounts"
    list_display = ("username", "email", "roles", "last_login")
    list_filter = ("is_active", "is_superuser")
    search_fields = ("username", "email", "memberships__tenant__slug")
    ordering = ("username",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Account]:
        return super().get_queryset(request).prefetch_related("memberships__tenant", "memberships__location")

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **kwargs | {"form": KnownAccountForm if obj else NewAccountForm})

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("roles", "last_login") if obj else ()

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj:
            return [*self.get_readonly_fields(request, obj), *KnownAccountForm.declared_fields]
        return ["username", *NewAccountForm.declared_fields]

    def roles(self, account: Account) -> str:
        held = [f"{each.role} in {each.location or each.tenant}" for each in account.memberships.all()]
        return lines(["superuser"] * account.is_superuser + held + ["switched off"] * (not account.is_active))

    def save_model(self, request: HttpRequest, obj: Account, form: Any, change: bool) -> None:
        given, actor = form.cleaned_data, request.user.get_username()
        password = given["new_password"] or None
        if not change:
            details: dict[str, Any] = {"email": obj.email, "superuser": obj.is_superuser}
            obj.pk = create_account(given["tenant"], obj.username, given["role"], password, actor=actor, **details).pk
            return
        obj.is_staff = obj.is_superuser
        obj.save()
        if password:
            set_password(obj, password)
            update_session_auth_hash(request, obj)
        if given["tenant"]:
            set_role(given["tenant"], obj, given["role"], actor=actor)
        if given["lost_second_factor"]:
            reset_second_factor(obj, actor=actor)
        if changed := [LOGGED[name] for name in form.changed_data if name in LOGGED]:
            for tenant in Tenant.objects.filter(memberships__account=obj).distinct():
                audit(tenant, actor, f"Changed {' and '.join(changed)} of {obj}")
