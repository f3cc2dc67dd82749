"""A real OpenID Connect provider on loopback."""

import threading

import httpx
import oidc_provider_mock
import pytest
from flask import request
from werkzeug.serving import make_server


class Provider:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False)
        self.token_requests = []

    def register(self, callback):
        body = {"redirect_uris": [callback], "token_endpoint_auth_method": "client_secret_post"}
        client = self.http.post("/oauth2/clients", json=body).raise_for_status().json()
        return client["client_id"], client["client_secret"]

    def set_claims(self, subject, **claims):
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()


@pytest.fixture(scope="module")
def provider():
    app = oidc_provider_mock.app(require_client_registration=True)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    provider = Provider(server.server_port)

    @app.before_request
    def note_token_request():
        if request.path == "/oauth2/token":
            provider.token_requests.append(request.form.to_dict())

    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    with pytest.MonkeyPatch.context() as patch, provider.http:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield provider
    server.shutdown()
    server.server_close()
