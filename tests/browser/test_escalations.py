"""An admin names a supervisor, who then answers on a phone."""

from playwright.sync_api import expect

from tests.browser.steps import press
from tests.client.corner import Corner
from tests.support.cast import PASSWORD
from tests.support.refund_desk import LARGE, Service, refund_skill
from tests.support.server import ok, unique

PHONE = {"viewport": {"width": 375, "height": 700}}


def test_a_supervisor_without_a_role_answers_on_a_phone(server, sign_in, upstream):
    service, suffix, username = Service(upstream), unique(""), unique("lead")
    ok(server.admin.put(f"people/{username}", json={"password": PASSWORD}))
    admin = sign_in("admin")
    admin.goto("/admin/teams/")
    admin.locator("tr", has=admin.get_by_text("shop", exact=True)).locator("a.strong").click()
    admin.get_by_label("New supervisor").select_option(label=username)
    press(admin, "Add as a supervisor")

    with Corner(server) as corner:
        corner.ship(**refund_skill(server.connect(upstream.url), suffix))
        ok(corner.agent.post("route", json={"message": "杯子摔碎了，请退我 900 元", "session": "s"}))
        run = ok(server.call(f"refund{suffix}", LARGE, agent=corner.agent, session="s"))["run"]
        phone = sign_in(username, "zh-CN", PASSWORD, **PHONE)
        phone.locator("nav").get_by_role("link", name="上报 1").click()
        phone.get_by_text("Large refunds").click()
        expect(phone.locator(".bubble")).to_contain_text("杯子摔碎了")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 375
        admin.goto(f"/escalations/{run}/")
        phone.get_by_label("备注").fill("老顾客")
        press(phone, "批准")
        expect(phone.get_by_text("调用已完成。")).to_be_visible()
        press(admin, "Deny")
        expect(admin.get_by_role("alert")).to_contain_text(f"{username} has already allowed this.")
    assert service.amounts == [900]
    ok(server.admin.delete(f"teams/shop/supervisors/{username}"))
