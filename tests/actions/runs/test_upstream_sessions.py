import subprocess
import sys
from datetime import timedelta

from django.utils import timezone

from skills_app.actions.runs.upstream_sessions import StoredSession, purge_upstream_sessions
from skills_app.models import Run, UpstreamSession
from skills_app.runtime.bindings import mcp
from skills_app.runtime.http.endpoints import Endpoint
from tests.support.mcp_upstream import mcp_upstream

ANOTHER_WORKER = """
import sys, types
from skills_app.runtime.bindings import mcp
from skills_app.runtime.http.endpoints import Endpoint
store = types.SimpleNamespace(load=lambda: sys.argv[2])
mcp.call_tool(Endpoint(sys.argv[1]), "/mcp", "add", {"item": "b"}, 30, store=store, keep_file=None)
"""


def store(url="https://example.com", secret="one", **fields):
    return StoredSession(
        Run(agent_id=1, session="talk", **fields), Endpoint(url, "bearer", secret=secret), "/mcp"
    )


def test_the_first_ticket_wins_and_is_encrypted_and_bound_to_the_credentials(db):
    assert [store().replace("", each) for each in ("first", "second")] == ["first", "first"]
    assert (store().replace("first", "third"), store(secret="two").load()) == ("third", "")
    assert store(end_user="known only by a token").load() == ""
    assert "third" not in str(UpstreamSession.objects.values().get())


def test_a_ticket_that_is_old_or_cannot_be_read_is_replaced_and_old_ones_are_purged(db):
    old = {"used_at": timezone.now() - timedelta(hours=25)}
    store().replace("", "first")
    for number, damage in enumerate([old, {"key_name": "lost"}]):
        UpstreamSession.objects.update(**damage)
        assert (store().load(), store().replace("", str(number))) == ("", str(number))
    purge_upstream_sessions()
    assert UpstreamSession.objects.update(**old) == 1
    purge_upstream_sessions()
    assert not UpstreamSession.objects.exists()


def test_another_process_goes_on_in_the_same_session(db):
    with mcp_upstream() as url:

        def cart(item):
            options = {"store": store(url), "keep_file": None}
            return mcp.call_tool(Endpoint(url), "/mcp", "add", {"item": item}, 30, **options).body["cart"]

        assert cart("a") == ["a"]
        subprocess.run([sys.executable, "-c", ANOTHER_WORKER, url, store(url).load()], check=True)
        assert cart("c") == ["a", "b", "c"]
