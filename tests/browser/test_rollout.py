from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.browser.steps import control, open_skill, press, saved, submit
from tests.support import builders
from tests.support.server import eventually, ok, unique


def test_a_trial_that_fails_stops_by_itself_and_the_page_says_why(server, sign_in, upstream):
    upstream.answers_by_path(items={"fine": True})
    name = server.ship_http_tool(upstream.url, retries=0)
    [tool] = ok(server.editor.get(f"skills/{name}/draft"))["tools"]
    # A reply that no longer fits fails the call without opening the connection's breaker.
    server.put(
        name, keywords=[name], tools=[{**tool, "output": builders.object_of(["total"], total=builders.TEXT)}]
    )
    page = sign_in("approver")
    page.goto(f"/changes/{server.approved(name)}/")
    press(page, "Try it on a few first")
    expect(page.get_by_text("If someone publishes or undoes other skills meanwhile")).to_be_visible()
    control(page, "percent").fill("50")
    press(page, "Start the trial")
    expect(page.locator("#canary")).to_contain_text("50 in 100 sessions")
    expect(page.locator("#canary")).not_to_contain_text("Paused")

    sides = {}
    for session in map(str, range(12)):
        release = ok(server.agent.get("catalog", params={"session": session}))["release"]
        routed = ok(server.agent.post("route", json={"message": name, "session": session}))
        called = ok(server.call(name, session=session))
        trace = ok(server.admin.get(f"traces/{called['run']}"))
        assert routed["release"] == trace["release"] == release
        sides[called["ok"]] = session
    for session in [sides[True], sides[False]] * 25:
        server.call(name, session=session)
    expect(page.locator("#canary")).to_contain_text("failed too often")
    assert ok(server.call(name, session=sides[False]))["ok"]


def test_times_are_typed_in_the_persons_zone(server, sign_in):
    name, page = server.put(unique("sale")), sign_in("editor", timezone_id="Asia/Shanghai")
    open_skill(page, name)
    press(page, "Submit for review")
    page.get_by_text("Start or end at a set time").click()
    control(page, "publish_at").fill("2999-11-11T00:00")
    control(page, "ends_at").fill("2999-11-10T00:00")
    press(page, "Submit")
    expect(page.get_by_text("It must start before its end time.")).to_be_visible()
    control(page, "ends_at").fill("2999-11-12T00:00")
    press(page, "Submit")
    expect(page.get_by_text("This ends by itself on Nov 12, 2999, 12:00")).to_be_visible()
    path = page.url.removeprefix(server.url).strip("/")
    start = datetime.fromisoformat(ok(server.editor.get(path))["publish_at"])
    assert start == datetime(2999, 11, 11, tzinfo=ZoneInfo("Asia/Shanghai"))
    press(page, "Change the time")
    expect(control(page, "publish_at")).to_have_value("2999-11-11T00:00")

    ok(server.approver.post(f"{path}/approve"))
    assert server.editor.put(f"{path}/schedule", json={"publish_at": "2999-01-01T00:00"}).status_code == 422
    soon = datetime.now(UTC) + timedelta(seconds=3)
    ok(server.editor.put(f"{path}/schedule", json={"publish_at": soon.isoformat()}))
    eventually(lambda: name in server.catalog())


def test_a_quick_fix_ships_and_the_drafts_owner_merges_it(server, sign_in):
    server.ship(name := server.put(unique("policy"), not_for="Cards."))
    server.put(name, description="A rewrite that is not ready.")
    page = sign_in("editor")
    open_skill(page, name)
    page.get_by_text("More", exact=True).click()
    press(page, "Quick fix from live")
    expect(control(page, "description")).to_have_value("Use for gift wrap.")
    control(page, "not_for").fill("Gift cards.")
    saved(page)
    path = submit(page).removeprefix(server.url).strip("/")
    ok(server.approver.post(f"{path}/approve"))
    ok(server.approver.post(f"{path}/publish"))
    live = server.catalog()[name]
    assert (live["description"], live["not_for"]) == ("Use for gift wrap.", "Gift cards.")

    open_skill(page, name)
    press(page, "Merge into the draft")
    press(page, "Merge into the draft")
    expect(control(page, "not_for")).to_have_value("Gift cards.")
    expect(control(page, "description")).to_have_value("A rewrite that is not ready.")


def test_withdrawing_and_stopping_ask_first_and_an_unsent_comment_survives(server, sign_in):
    change, page = server.approved(server.put(unique("asks"))), sign_in("approver")
    server.checked(change)
    page.goto(f"/changes/{change}/")
    page.get_by_label("Your comment").fill("Half a thought")
    press(page, "Withdraw")
    expect(page.get_by_text("its approvals no longer count")).to_be_visible()
    press(page, "Cancel")
    press(page, "Try it on a few first")
    press(page, "Start the trial")
    press(page, "Stop the trial")
    expect(page.get_by_text("needs a new approval to return")).to_be_visible()
    assert ok(server.editor.get(f"changes/{change}"))["state"] == "canary"
    press(page, "Stop the trial")
    expect(page.locator("#state")).to_have_text("Trial stopped")
    expect(page.get_by_label("Your comment")).to_have_value("Half a thought")
    press(page, "Comment")
    expect(page.locator(".conversation")).to_contain_text("Half a thought")
    expect(page.get_by_label("Your comment")).to_have_value("")
