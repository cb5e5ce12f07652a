"""Django's settings. Operators set environment variables, which docs/reference/settings.md lists."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from portal.db.embedded import EmbeddedServer
from portal.runtime.environment import Environment, database_settings, mail_settings
from portal.runtime.home import find_home, remembered

env = Environment()

ASSAY_HOME = find_home()
SECRET_KEY = os.environ.get("ASSAY_SECRET_KEY") or remembered(ASSAY_HOME / "secret", lambda: secrets.token_urlsafe(48))
DEBUG = env.bool("ASSAY_DEBUG", False)

# Apps. Commands that only move data load DATA_APPS alone, so nothing they import may need a web app.

DATA_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "hub", "uploads", "portal", "portal.api"]
WEB_APPS = [
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django_q",
]
INSTALLED_APPS = ALL_APPS = [*WEB_APPS, *DATA_APPS]

# Where the packages plug into the hub.

ASSAY_CONFIGURATION = "uploads.config.document.Configuration"
ASSAY_INPUTS: dict[str, str] = {
    "file": "uploads.loading.upload",
    "feed": "uploads.feeds.input",
    "rows": "hub.landing.input",
    "edit": "hub.edits",
    "undo": "hub.undo.input",
    "conversion": "hub.conversion.input",
    "golden": "hub.golden.tasks",
    "erase": "hub.upkeep.tombstones",
    "erased_rows": "hub.engine.erased_rows",
}
ASSAY_ERASERS: list[str] = [
    # Each is called with a hub.records.erasure.Erasure, and gives the ids of the loads that held the record.
    "hub.landing.rows.erase",
    "hub.edits.erase",
    "uploads.feeds.erase.erase",
]
# Gives a SELECT of the publishers and keys that keep reaching an entity's records once it is mastered.
ASSAY_DELIVERED_KEYS = "uploads.feeds.delivered_keys.delivered_keys"
# Each is called with the location and its new configuration, in the transaction that stores it.
ASSAY_CONFIGURED = ["uploads.push.endpoints.sync", "uploads.exports.sync"]
# Is called with a batch that has run, in that batch's transaction.
ASSAY_BATCH_ENDED = "uploads.push.events.batch_ended"
ASSAY_TICKS: list[str] = [
    # The supervisor calls each about once a second.
    "uploads.feeds.schedule.tick",
    "portal.admin.notices.tick",
    "portal.expiring.tick",
]
ASSAY_HOOKS: list[str] = env.list("ASSAY_HOOKS", default=[])
ASSAY_STEPS: dict[str, str] = env.dict("ASSAY_STEPS", default={})

# Limits

ASSAY_MAX_UPLOAD_BYTES = env.int("ASSAY_MAX_UPLOAD_BYTES", 2 * 2**30)
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # A form has a control for each column of a file or a record.
DATA_UPLOAD_MAX_MEMORY_SIZE = env.int("ASSAY_MAX_BODY_BYTES", 64 * 2**20)
ASSAY_MAX_COLUMNS = env.int("ASSAY_MAX_COLUMNS", 1000)
ASSAY_MAX_CELL_LENGTH = env.int("ASSAY_MAX_CELL_LENGTH", 32_767)
ASSAY_MAX_JSON_DEPTH = env.int("ASSAY_MAX_JSON_DEPTH", 32)
ASSAY_MAX_GZIP_BYTES = env.int("ASSAY_MAX_GZIP_BYTES", 20 * 2**30)
ASSAY_MAX_WORKBOOK_BYTES = env.int("ASSAY_MAX_WORKBOOK_BYTES", 2**30)
ASSAY_MAX_SHEET_CELLS = env.int("ASSAY_MAX_SHEET_CELLS", 16_000_000)
ASSAY_FEED_QUIET_SECONDS = env.float("ASSAY_FEED_QUIET_SECONDS", 10)

# Other systems, whose addresses tenants name

ASSAY_OUTBOUND_ALLOW = env.networks("ASSAY_OUTBOUND_ALLOW")
ASSAY_OUTBOUND_CERTIFICATES = env.str("REQUESTS_CA_BUNDLE", "") or env.str("SSL_CERT_FILE", "")
ASSAY_OUTBOUND_WORKERS = max(1, env.int("ASSAY_OUTBOUND_WORKERS", 8))
ASSAY_PUSH_SECONDS = env.float("ASSAY_PUSH_SECONDS", 30)
ASSAY_TRANSFER_SECONDS = env.float("ASSAY_TRANSFER_SECONDS", 3600)

# The database

ASSAY_EMBEDDED = not env.str("DATABASE_URL", "")
DATABASES = {"default": database_settings(env.str("DATABASE_URL", "") or EmbeddedServer(ASSAY_HOME).url)}
DATABASES["default"] |= {
    "CONN_MAX_AGE": 600,
    "CONN_HEALTH_CHECKS": True,
    "OPTIONS": {"connect_timeout": 10, "application_name": "assay", **DATABASES["default"].get("OPTIONS", {})},
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

# Processes. portal.workers.supervisor runs django-q2's workers with no time limit, and hands out each task once,
# so `timeout` and `retry` only keep django-q2 from warning about them.

Q_CLUSTER: dict[str, Any] = {
    "name": "assay",
    "orm": "default",
    "workers": max(1, env.int("ASSAY_WORKERS", 4)),
    "recycle": 0,
    "timeout": 1,
    "retry": 2,
    "log_level": "WARNING",
}
ASSAY_WEB_PROCESSES = env.int("ASSAY_WEB_PROCESSES", 1)
ASSAY_WEB_CONNECTIONS = max(2, env.int("ASSAY_WEB_CONNECTIONS", 20))

# Stored files

MEDIA_ROOT = ASSAY_HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "portal.runtime.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("ASSAY_S3_BUCKET", ""):
    STORAGES["default"] = {
        "BACKEND": "portal.runtime.s3.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "location": env.str("ASSAY_S3_PREFIX", ""),
            "endpoint_url": env.str("ASSAY_S3_ENDPOINT_URL", "") or None,
            "file_overwrite": False,
            "max_memory_size": 2**20,  # A larger download goes to a temporary file.
        },
    }

# The web

# The wheel has templates/, static/ and examples/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"
ASSAY_URL = env.str("ASSAY_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ASSAY_ALLOWED_HOSTS", default=[])]
if ASSAY_URL:
    ALLOWED_HOSTS.append(urlsplit(ASSAY_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [ASSAY_URL]
if ASSAY_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_REDIRECT_EXEMPT = ["^health$", "^metrics$"]
    SILENCED_SYSTEM_CHECKS = ["security.W021"]  # Browsers' preload list is for a domain's owner to join.
# In the database, so that rate limits hold across web servers.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "portal_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
MIDDLEWARE = [
    "portal.middleware.public_address",
    "django.middleware.security.SecurityMiddleware",
    "portal.middleware.content_security_policy",
    "portal.middleware.size_limit",
    "portal.api.problems.middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "portal.middleware.answer_rest_calls",
    "portal.admin.sent_forms.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "portal.admin.sign_in.ProviderOutage",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["portal.admin.tags", "portal.admin.maps"],
        },
    }
]
ASSAY_MAP_TILES = env.str("ASSAY_MAP_TILES", "")
ASSAY_MAP_CREDIT = env.str("ASSAY_MAP_CREDIT", "")

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# Mail

ASSAY_SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
vars().update(mail_settings(env.str("EMAIL_URL", "") or "dummymail://"))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = env.str("ASSAY_FROM_EMAIL", "assay@localhost")

# Sign-in

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "admin:index"
ACCOUNT_ADAPTER = "portal.admin.sign_in.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_FORMS = {"login": "portal.admin.sign_in.SignInForm"}
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa", *(["code"] if ASSAY_SENDS_MAIL else [])]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Assay] "
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("ASSAY_PROXIES", 0)
MFA_FORMS = {"authenticate": "portal.admin.sign_in.SecondFactorForm"}
MFA_TOTP_ISSUER = "Assay"
MFA_TOTP_TOLERANCE = 1  # A code that was typed as its 30 seconds ran out still counts.
MFA_ALLOW_UNVERIFIED_EMAIL = True  # Nobody can give an account an address that is not theirs.
SOCIALACCOUNT_ADAPTER = "portal.admin.sign_in.ProviderAdapter"
if env.str("ASSAY_OIDC_URL", ""):
    _provider = {
        "provider_id": "sso",
        "name": env.str("ASSAY_OIDC_NAME", "single sign-on"),
        "client_id": env.str("ASSAY_OIDC_CLIENT_ID"),
        "secret": env.str("ASSAY_OIDC_SECRET"),
        "settings": {"server_url": env.str("ASSAY_OIDC_URL"), "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}

# REST

ASSAY_API_RATE = env.str("ASSAY_API_RATE", "1000/s")
ASSAY_MAX_WAITING = env.int("ASSAY_MAX_WAITING", 100)
REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "portal.api.problems.explain",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Assay",
    "DESCRIPTION": "Every way in is a load, and every load becomes a batch that can be previewed and undone.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

# Logs

ASSAY_METRICS_TOKEN = env.str("ASSAY_METRICS_TOKEN", "")
ASSAY_LOG_VALUES = env.bool("ASSAY_LOG_VALUES", False)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "portal.runtime.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    # Libraries stay at WARNING: below it they log statements and credentials.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        **{name: {"level": env.str("ASSAY_LOG_LEVEL", "WARNING").upper()} for name in ("hub", "uploads", "portal")},
    },
}
