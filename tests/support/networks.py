"""A private CA with its certificates, and a real forward proxy."""

import os
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class _Lingering(ssl.SSLSocket):
    """Leaves time to read why a handshake failed, as nginx does. Closing at once could discard the alert."""

    def do_handshake(self):
        try:
            super().do_handshake()
        except ssl.SSLError:
            with socket.socket(fileno=os.dup(self.fileno())) as plain:
                while plain.recv(4096):
                    pass
            raise


class Identity:
    """A key and its certificate for 127.0.0.1. Without an issuer, it is a CA."""

    def __init__(self, name, issuer=None, days=1):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer, end = issuer or self, datetime.now(UTC) + timedelta(days=days)
        builder = (
            x509.CertificateBuilder(
                signer._name, self._name, self._key.public_key(), x509.random_serial_number()
            )
            .not_valid_before(end - timedelta(days=9))
            .not_valid_after(end)
            .add_extension(x509.BasicConstraints(issuer is None, None), True)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        )
        self.certificate = builder.sign(signer._key, hashes.SHA256()).public_bytes(PEM).decode()

    def key(self, password=""):
        lock = serialization.BestAvailableEncryption(password.encode()) if password else None
        kind = serialization.PrivateFormat.PKCS8
        return self._key.private_bytes(PEM, kind, lock or serialization.NoEncryption()).decode()

    def serving(self, folder, clients_of=None):
        (path := folder / "server.pem").write_text(self.key() + self.certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        context.sslsocket_class = _Lingering
        if clients_of:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=clients_of.certificate)
        return context


@contextmanager
def tinyproxy(folder, username="clerk", password="proxy-password"):
    """Gives its `url`, and `requests()`, which lists the request lines that it has seen."""
    if not (program := shutil.which("tinyproxy")):
        pytest.skip("tinyproxy is not installed.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, settings = folder / "proxy.log", folder / "proxy.conf"
    settings.write_text(f'Listen 127.0.0.1\nPort {port}\nLogFile "{log}"\nBasicAuth {username} {password}\n')

    def requests():
        lines = log.read_text().splitlines()
        return [each.partition("): ")[2] for each in lines if "Request (file descriptor" in each]

    with subprocess.Popen([program, "-d", "-c", settings], stderr=subprocess.DEVNULL) as process:
        try:
            for _attempt in range(500):
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", requests=requests)
        finally:
            process.kill()
