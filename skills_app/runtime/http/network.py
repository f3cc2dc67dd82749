"""The way to a service: through which proxy, trusting which CA, and showing which certificate."""

import secrets
import ssl
from dataclasses import dataclass, field
from tempfile import NamedTemporaryFile
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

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

    def add_certificates_to(self, context: ssl.SSLContext) -> None:
        if self.ca_certificates:
            context.load_verify_locations(cadata=self.ca_certificates)
            # An admin may have only the issuing CA's certificate, and not the root above it.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.client_certificate:
            # OpenSSL reads a key only from a file, so it gets one under a password that is never kept.
            password = secrets.token_hex().encode()
            key = serialization.load_pem_private_key(self.client_key.encode(), None).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.BestAvailableEncryption(password),
            )
            with NamedTemporaryFile() as file:
                file.write(key + self.client_certificate.encode())
                file.flush()
                context.load_cert_chain(file.name, password=password)


_default, _direct_hosts = Network(), ""


def set_default(proxy_url: str, direct_hosts: str) -> None:
    """Sets the proxy of language models, embeddings and webhooks, and the hosts that need none."""
    global _default, _direct_hosts
    url = urlsplit(proxy_url)
    bare = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    _default = Network(bare, unquote(url.username or ""), unquote(url.password or ""))
    _direct_hosts = direct_hosts


def default_for(host_and_port: str) -> Network:
    return Network() if proxy_bypass_environment(host_and_port, {"no": _direct_hosts}) else _default
