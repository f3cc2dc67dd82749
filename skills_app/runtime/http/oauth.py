"""OAuth2 client credentials: a token is fetched when needed, and kept until it nearly expires."""

import time
from dataclasses import replace
from functools import partial
from urllib.parse import quote_plus, urlencode

from skills_app.spec.problems import _, problem

from . import client
from .endpoints import Endpoint

_USUAL_LIFETIME, _MARGIN = 300, 30

# The token, and when to stop using it.
_tokens: dict[Endpoint, tuple[str, float]] = {}


def send(
    endpoint: Endpoint, request: client.Request, seconds: float, *, is_repeatable: bool = False
) -> client.Reply:
    """Sends a request as `client.send` does, for a connection with any kind of credentials."""
    deadline = time.monotonic() + seconds
    attempt = partial(client.send, is_repeatable=is_repeatable)
    reply = attempt(authorized(endpoint, seconds), request, deadline - time.monotonic())
    if reply.status == 401 and forget(endpoint):
        # The token was revoked early. A request that was refused for that has done nothing.
        renewed = authorized(endpoint, deadline - time.monotonic())
        reply = attempt(renewed, request, deadline - time.monotonic())
    return replace(reply, is_personal=endpoint.is_personal)


def authorized(endpoint: Endpoint, seconds: float) -> Endpoint:
    if endpoint.auth != "oauth2":
        return endpoint
    token, good_until = _tokens.get(_client(endpoint), ("", 0))
    if time.monotonic() >= good_until:
        try:
            token, _good_until = _tokens[_client(endpoint)] = _fetch(endpoint, seconds)
        except client.Failure as failure:
            failure.maybe_sent = False
            raise
    return replace(endpoint, auth="bearer", secret=token, origin=endpoint)


def forget(endpoint: Endpoint) -> bool:
    return _tokens.pop(_client(endpoint), None) is not None


def _client(endpoint: Endpoint) -> Endpoint:
    """Leaves out what the token address never sees. The token is the client's, and no end user's."""
    return replace(endpoint, more_credentials=())


def _fetch(endpoint: Endpoint, seconds: float) -> tuple[str, float]:
    deadline = time.monotonic() + seconds
    form = {"grant_type": "client_credentials"} | ({"scope": endpoint.scope} if endpoint.scope else {})
    form |= endpoint.token_parameters
    issuer = Endpoint(endpoint.token_url, origin=endpoint, network=endpoint.network)
    # RFC 6749 has servers take the credentials as basic auth, but some take them only in the body.
    if endpoint.token_auth != "body":
        name, secret = quote_plus(endpoint.auth_name), quote_plus(endpoint.secret)
        reply = _post(replace(issuer, auth="basic", auth_name=name, secret=secret), form, seconds)
    if endpoint.token_auth == "body" or (endpoint.token_auth == "auto" and reply.status in (400, 401)):
        form |= {"client_id": endpoint.auth_name, "client_secret": endpoint.secret}
        reply = _post(issuer, form, deadline - time.monotonic())
    match reply.body:
        case {"access_token": str(token)} if reply.status == 200 and token.isascii() and token.isprintable():
            stated = str(reply.body.get("expires_in"))
            lifetime = int(stated[:9]) if stated.isascii() and stated.isdecimal() else _USUAL_LIFETIME
            return token, time.monotonic() + max(lifetime - _MARGIN, lifetime / 2)
    if reply.status >= 500:
        raise client.Failure(
            "network", problem(_("The token address answered HTTP %(status)s."), status=reply.status)
        )
    said = reply.body if isinstance(reply.body, dict) else {}
    reason = ": ".join(str(said[name]) for name in ("error", "error_description") if said.get(name))[:300]
    template = _("The token address gave no token for the credentials (HTTP %(status)s).%(reason)s")
    raise client.Failure("refused", problem(template, status=reply.status, reason=reason and f" {reason}"))


def _post(endpoint: Endpoint, form: dict[str, str], seconds: float) -> client.Reply:
    # The base URL is taken without its last slash.
    path = "/" if endpoint.base_url.endswith("/") else ""
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return client.send(
        endpoint, client.Request("POST", path, [], headers, urlencode(form)), seconds, fetches_result=False
    )
