"""Settings: the location's SQL logins."""

from django import forms
from django.http import HttpResponse

from hub.errors import WrongState
from hub.landing.access import sql_logins
from hub.models import SqlLogin
from portal.admin.site import Visit, page
from portal.audited import renew_login, revoke_login
from portal.models import Role


class LoginForm(forms.Form):
    name = forms.CharField(
        required=False, max_length=100, empty_value=SqlLogin.DEFAULT, help_text="Who or what uses it, such as Power BI."
    )
    read_only = forms.BooleanField(label="Read-only: it cannot load", required=False)


@page("settings/sql/", get=Role.ADMIN, post=Role.ADMIN)
def sql(visit: Visit) -> HttpResponse:
    form, logins, secret = LoginForm(visit.posted), sql_logins(visit.location), None
    if form.is_valid():
        renewed = visit.query("renew")
        name = renewed or form.cleaned_data["name"]
        if logins.filter(name=name).exists() != bool(renewed):
            cause = "has been revoked meanwhile" if renewed else "exists already. Renew it, or choose another name"
            raise WrongState("login_exists", f"The login '{name}' {cause}.")
        secret = renew_login(visit.location, name, form.cleaned_data["read_only"], actor=visit.actor)
        form = LoginForm()
    return visit.render("settings/sql", "Settings", secret=secret, logins=logins, form=form)


@page("settings/sql/revoke/", post=Role.ADMIN)
def revoke_sql(visit: Visit) -> HttpResponse:
    name = visit.query("name") or SqlLogin.DEFAULT
    revoke_login(visit.location, name, actor=visit.actor)
    visit.say(f"The login {name} no longer works.")
    return visit.redirect("sql")
