"""Reads environment variables for the settings. No error quotes a value that may be a secret."""

import os
import warnings
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


class Environment(environ.Env):
    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **_: Any) -> Any:
        """Takes a value as it stands. django-environ would read `$ecret` as the name of another variable."""
        if var not in os.environ:
            if default is self.NOTSET:
                raise ImproperlyConfigured(f"Set the environment variable {var}.")
            return default
        try:
            return self.parse_value(os.environ[var], cast)
        except ValueError:
            form = "a plain number" if cast in (int, float) else "written as NAME=VALUE,NAME=VALUE"
            raise ImproperlyConfigured(f"{var} must be {form}.") from None

    def networks(self, var: str) -> tuple[IPv4Network | IPv6Network, ...]:
        try:
            return tuple(ip_network(each, strict=False) for each in self.str(var, "").replace(",", " ").split())
        except ValueError:
            raise ImproperlyConfigured(f"{var} must list ranges of addresses, as in 10.2.0.0/16,fd00::/8.") from None


def database_settings(url: str) -> dict[str, Any]:
    wrong = _wrong_url("DATABASE_URL", "postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    found = _parsed(environ.Env.db_url_config, url, wrong)
    if found.get("ENGINE") != "django.db.backends.postgresql" or not found["NAME"] or "@" in found["NAME"]:
        raise wrong
    return found


def mail_settings(url: str) -> dict[str, Any]:
    return _parsed(environ.Env.email_url_config, url, _wrong_url("EMAIL_URL", "smtp+tls://USER:PASSWORD@HOST:PORT"))


def _wrong_url(variable: str, form: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"Write {variable} as {form}. In the password, write / as %2F, # as %23 and ? as %3F.")


def _parsed(parse: Callable[[str], dict[str, Any]], url: str, wrong: ImproperlyConfigured) -> dict[str, Any]:
    # The library's own warnings and errors quote parts of the URL.
    with warnings.catch_warnings(action="ignore"):
        try:
            return parse(url)
        except (ValueError, ImproperlyConfigured):
            raise wrong from None
