"""The demo's workflows, Python skills and long page, on the real worker."""

import subprocess

from tests.support.server import MANAGE, ok


def test_there_is_no_delivery_estimate_when_out_of_stock(server):
    assert "days" not in ok(server.call("stock_and_delivery", {"product_id": "P10024"}))["result"]
    assert (
        ok(server.call("stock_and_delivery", {"product_id": "P10023", "city": "上海"}))["result"]["days"] == 1
    )


def test_a_refund_is_checked_confirmed_and_paid_once(server):
    def refund(order):
        return ok(server.call("refund_order", {"order_id": order}))

    assert ok(server.call("create_refund", {"order_id": "A1001"}))["error"]["code"] == "unknown_tool"
    assert "create_refund" not in server.agent.get("catalog?format=openai").text
    assert (refund("A1003")["error"]["code"], refund("A1004")["error"]["queue"]) == (
        "rejected",
        "supervisors",
    )
    asked = refund("A1001")
    assert (asked["error"]["code"], asked["error"]["arguments"]) == (
        "needs_confirmation",
        {"order_id": "A1001"},
    )
    assert ok(server.agent.post(f"runs/{asked['run']}/confirm"))["result"]["amount"] == 399
    assert server.agent.post(f"runs/{asked['run']}/confirm").status_code == 409
    assert refund("A1001")["error"]["code"] == "rejected"


def test_reminders_are_stored_per_user(server):
    agent = server.new_agent(sees_everything=True, max_risk="write")

    def as_user(user, tool, **arguments):
        return ok(server.call(tool, arguments, agent=agent, context={"user_id": user}))

    added = as_user("one", "add_reminder", text="买键盘", due="2030-01-01")["result"]
    assert as_user("one", "list_reminders")["result"]["reminders"] == [added]
    assert as_user("two", "list_reminders")["empty"]
    assert as_user("one", "cancel_reminder", id=str(added["id"]))["ok"]


def test_a_long_page_is_read_in_pages_in_any_of_three_ways(server):
    pages = [first := ok(server.call("pick_up_points"))]
    while "next_page" in pages[-1]:
        pages.append(ok(server.call("pick_up_points", {"result_page": pages[-1]["next_page"]})))
    assert (first["truncated"], len("".join(page["result"] for page in pages).splitlines())) == (True, 151)
    from_run = ok(server.agent.get(f"runs/{first['run']}?page=2"))
    assert from_run["result"] == ok(server.call("pick_up_points", page=2))["result"] == pages[1]["result"]
    assert ok(server.call("pick_up_points", page=99))["error"]["code"] == "invalid_argument"


def test_a_duplicate_handler_name_stops_start_up(empty_installation, tmp_path):
    source = (
        "from skills_app.runtime.handlers import handler\n@handler(name='search_help')\ndef mine(call): ...\n"
    )
    (tmp_path / "twice.py").write_text(source)
    environment = empty_installation | {"SKILL_CONSOLE_HANDLERS": "twice", "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [*MANAGE, "serve", "--demo", "--port", "0"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, "Two handlers are named search_help" in done.stderr) == (1, True)
