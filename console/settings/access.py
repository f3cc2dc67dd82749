"""Where the console is reached, and how people sign in."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from console.ops.environment import env

# The address of the proxy through which people reach the console, if there is one.
PUBLIC_URL = env.str("SKILL_CONSOLE_URL", "").rstrip("/")
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS]
if PUBLIC_URL:
    public = urlsplit(PUBLIC_URL)
    if public.scheme not in ("http", "https") or not public.hostname or public.path:
        raise ImproperlyConfigured(
            "SKILL_CONSOLE_URL must look like https://skills.example.com, with no path."
        )
    ALLOWED_HOSTS.append(public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
        # No page can make a browser forge this header, and other clients could only fool themselves.
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, public.netloc
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

AUTH_USER_MODEL = "skills_app.User"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "console.web.errors.csrf_failure"

OIDC_ISSUER = env.str("SKILL_CONSOLE_OIDC_ISSUER", "").strip().rstrip("/")
OIDC_CLIENT_ID = env.str("SKILL_CONSOLE_OIDC_CLIENT_ID", "").strip()
# Not through `env`, which reads a value that starts with $ as the name of another variable.
OIDC_CLIENT_SECRET = os.environ.get("SKILL_CONSOLE_OIDC_CLIENT_SECRET", "")
OIDC_GROUPS_CLAIM = env.str("SKILL_CONSOLE_OIDC_GROUPS_CLAIM", "").strip() or "groups"
OIDC_SCOPES = ["openid", *(env.str("SKILL_CONSOLE_OIDC_SCOPES", "").split() or ["profile", "email"])]
OIDC_LABEL = env.str("SKILL_CONSOLE_OIDC_LABEL", "").strip()
if OIDC_ISSUER or OIDC_CLIENT_ID or OIDC_CLIENT_SECRET:
    if not (OIDC_ISSUER and OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
        raise ImproperlyConfigured(
            "Sign-on needs SKILL_CONSOLE_OIDC_ISSUER, SKILL_CONSOLE_OIDC_CLIENT_ID and "
            "SKILL_CONSOLE_OIDC_CLIENT_SECRET together."
        )
    # TLS is what shows that a token comes from the provider.
    issuer = urlsplit(OIDC_ISSUER)
    if not issuer.hostname or not (
        issuer.scheme == "https" or (issuer.scheme == "http" and issuer.hostname in LOOPBACK_HOSTS)
    ):
        raise ImproperlyConfigured("SKILL_CONSOLE_OIDC_ISSUER must start with https://, except on loopback.")
SOCIALACCOUNT_ADAPTER = "console.web.access.sign_on.Adapter"
