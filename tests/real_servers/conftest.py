"""The product against other people's programs, each started by the test that needs it."""

from types import SimpleNamespace

import pytest

from tests.support.networks import Identity


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """The files of a private authority, and of its certificate for 127.0.0.1."""
    folder, authority = tmp_path_factory.mktemp("tls"), Identity("Authority")
    server = Identity("Server", authority)
    (folder / "ca.pem").write_text(authority.certificate)
    (folder / "server.pem").write_text(server.key() + server.certificate)
    return SimpleNamespace(authority=str(folder / "ca.pem"), server=str(folder / "server.pem"))
