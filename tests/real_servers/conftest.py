"""The product against other people's programs, each started by the test that needs it."""

from types import SimpleNamespace

import pytest
import trustme


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """The files of a private authority, and of its certificate for 127.0.0.1."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return SimpleNamespace(authority=str(folder / "ca.pem"), server=str(folder / "server.pem"))
