"""The way to a service: through which proxy, trusting which CA, and showing which certificate."""

import secrets
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from tempfile import NamedTemporaryFile
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2 as httpx
from cryptography.hazmat.primitives import serialization


@dataclass(frozen=True)
class Network:
    proxy_url: str = ""
    proxy_username: str = ""
    proxy_password: str = field(default="", repr=False)
    # All three as PEM, and the key without a password.
    ca_certificates: str = field(default="", repr=False)
    client_certificate: str = field(default="", repr=False)
    client_key: str = field(default="", repr=False)

    def tls(self) -> ssl.SSLContext:
        return _tls(self.ca_certificates, self.client_certificate, self.client_key)

    def proxy(self) -> httpx.Proxy | None:
        if not self.proxy_url:
            return None
        # The client certificate is for the service, and not for the proxy.
        tls = _tls(self.ca_certificates, "", "") if httpx.URL(self.proxy_url).scheme == "https" else None
        auth = (self.proxy_username, self.proxy_password) if self.proxy_username else None
        return httpx.Proxy(self.proxy_url, ssl_context=tls, auth=auth)


_default, _direct_hosts = Network(), ""


def set_default(proxy_url: str, direct_hosts: str) -> None:
    """Sets the proxy of language models, embeddings and webhooks, and the hosts that need none."""
    global _default, _direct_hosts
    url = httpx.URL(proxy_url)
    _default = Network(str(url.copy_with(userinfo=b"")), url.username, url.password)
    _direct_hosts = direct_hosts


def default_for(url: httpx.URL) -> Network:
    is_direct = proxy_bypass_environment(url.netloc.decode(), {"no": _direct_hosts})
    return Network() if is_direct else _default


@lru_cache(maxsize=64)
def _tls(ca_certificates: str, client_certificate: str, client_key: str) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    if ca_certificates:
        context.load_verify_locations(cadata=ca_certificates)
        # An admin may have only the issuing CA's certificate, and not the root above it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if client_certificate:
        # OpenSSL reads a key only from a file, so it gets one under a password that is never kept.
        password = secrets.token_hex().encode()
        key = serialization.load_pem_private_key(client_key.encode(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password),
        )
        with NamedTemporaryFile() as file:
            file.write(key + client_certificate.encode())
            file.flush()
            context.load_cert_chain(file.name, password=password)
    return context
