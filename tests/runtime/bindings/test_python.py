import sys

import pytest

from skills_app.demo import handlers as demo
from skills_app.runtime.handlers import Call, HandlerError, ToolError, discover
from skills_app.runtime.http.endpoints import Endpoint
from tests.support.builders import TEXT, object_of


def python_tool(handler="misbehave", **fields):
    binding = {"kind": "python", "handler": handler, **fields.pop("binding", {})}
    parameters = object_of(how=TEXT, path=TEXT, user_id=TEXT)
    return {"name": "coded", "risk": "read", "parameters": parameters, "binding": binding, **fields}


def test_a_handler_gets_its_arguments_and_only_its_own_context_in_a_process_that_is_kept(runtime):
    tool = python_tool(context=["user_id"])
    first, second = (
        runtime.fresh_call(tool, {"how": "well"}, {"user_id": "u", "other": 1}).result for _ in "12"
    )
    assert (first["arguments"], first["context"], first) == ({"how": "well"}, {"user_id": "u"}, second)


@pytest.mark.parametrize(
    ("how", "risk", "code"),
    [
        ("hang", "read", "timeout"),
        ("crash", "write", "outcome_unknown"),
        ("raise", "read", "unavailable"),
        ("not json", "read", "unavailable"),
        ("refuse", "write", "rejected"),
    ],
)
def test_a_handler_that_misbehaves_costs_one_call(runtime, how, risk, code):
    outcome = runtime.call(python_tool(risk=risk, timeout=1 if how == "hang" else 60), {"how": how})
    assert (outcome.error["code"], "internal detail" in str(outcome.error)) == (code, False)
    assert ("internal detail" in str(outcome.trace)) == (how == "raise")
    assert runtime.fresh_call(python_tool(timeout=60)).error is None


def test_a_handler_reaches_only_its_connection_and_leaks_no_secret(runtime, upstream):
    runtime.connection = Endpoint(runtime.connection.base_url, "bearer", secret="very-secret")
    tool = python_tool("fetch", binding={"connection": "shop"}, timeout=60)
    assert runtime.call(tool, {"path": "/a b"}).result == [{"fine": True}, "[secret]"]
    assert runtime.fresh_call(tool, {"path": "/../outside"}).error["code"] == "unavailable"
    assert [(each.path, each.headers["Authorization"]) for each in upstream.requests] == [
        ("/api/a%20b", "Bearer very-secret")
    ]


def test_handlers_come_from_entry_points_and_a_duplicate_name_is_refused(tmp_path, monkeypatch):
    source = (
        "from skills_app.runtime.handlers import handler\n@handler(name='fetch')\ndef mine(call): return 1\n"
    )
    (tmp_path / "plug_in.py").write_text(source)
    (about := tmp_path / "plug_in-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: plug_in\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[skill_console.handlers]\nmine = plug_in\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "plug_in", raising=False)
    assert discover([])["fetch"](Call()) == 1
    with pytest.raises(HandlerError, match=r"named fetch: tests\.support\.handlers:fetch and plug_in:mine"):
        discover(["tests.support.handlers"])


def test_the_demos_reminders_are_kept_per_user(tmp_path):
    def as_user(user, handler, **arguments):
        return handler(Call(arguments, {"user_id": user}, folder=tmp_path))

    added = as_user("a", demo.add_reminder, text="Coupon", due="2030-01-01")
    assert (as_user("a", demo.list_reminders)["reminders"], as_user("b", demo.list_reminders)["count"]) == (
        [added],
        0,
    )
    with pytest.raises(ToolError):
        as_user("b", demo.cancel_reminder, id=added["id"])
    as_user("a", demo.cancel_reminder, id=added["id"])
    assert as_user("a", demo.list_reminders)["count"] == 0


@pytest.mark.parametrize(
    ("query", "titles"),
    [("进水了能保修吗", ["保修 Warranty"]), ("pay in instalments", ["付款方式 Payment"]), ("zebra", [])],
)
def test_the_demos_search_finds_the_article(query, titles):
    assert [each["title"] for each in demo.search_help(Call({"query": query}))[:1]] == titles
