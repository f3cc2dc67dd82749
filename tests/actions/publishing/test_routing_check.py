import pytest

from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.publishing import checks, review, routing_check
from skills_app.actions.skills.save import rename_skill
from skills_app.models import AuditEntry, Check, RoutedMessage
from skills_app.queries import routing
from skills_app.spec.problems import InputError
from tests.support import html
from tests.support.builders import DELIVERY, REFUNDS

STOLEN = [case["message"] for case in REFUNDS["cases"]]


@pytest.fixture
def refunds(cast):
    skill = cast.create("refunds", by=cast.outsider, team="billing", **REFUNDS)
    cast.ship(skill, by=cast.outsider, approver=cast.admin)
    return skill


@pytest.fixture
def delivery(cast, refunds):
    cast.ship(skill := cast.create("delivery", **DELIVERY))
    return skill


def stealing(cast, delivery):
    return cast.submit(cast.edit(delivery, keywords=["parcel"]).skill)


def blocking(change):
    check = change.latest_check()
    cases = [(case.skill, case.message, case.why) for case in check.report.blocking] if check.report else []
    return [case for case in cases if case[:2] in routing_check.blocking_cases(change, check)]


def test_a_keyword_that_steals_another_teams_cases_blocks_and_names_them(cast, delivery):
    change = stealing(cast, delivery)
    assert blocking(change) == [("refunds", message, "keyword") for message in STOLEN]
    with pytest.raises(Conflict):
        review.approve(cast.approver, change)
    checks = cast.api(cast.editor).send("GET", f"changes/{change.pk}").json()["checks"]
    assert (checks["status"], checks["percent_done"]) == ("failed", 100)
    assert (checks["cases"]["before"], checks["cases"]["after"]) == (
        {"passed": 2, "total": 2},
        {"passed": 0, "total": 2},
    )
    assert all(
        message in problem["message"] for message, problem in zip(STOLEN, checks["problems"], strict=True)
    )


def test_negative_keywords_mend_it(cast, delivery):
    cast.edit(delivery, keywords=["parcel"], negative_keywords=["refund", "money back"])
    assert cast.ship(delivery).state == "published"
    assert cast.router().route("where is my parcel").first == "delivery"


def test_an_approval_given_early_does_not_get_past_the_gate(cast, delivery):
    thief = cast.submit(cast.create("thief", keywords=["invoice"]))
    review.approve(cast.approver, thief)
    cast.ship(cast.edit(delivery, cases=[{"message": "Track my shipment and its invoice"}]).skill)
    assert cast.publish(thief).state == "approved"
    assert "thief" not in cast.live()
    assert [skill for skill, _message, _why in blocking(thief)] == ["delivery"]


def test_only_an_admin_overrides_with_a_reason_and_it_is_no_approval(cast, delivery):
    change = stealing(cast, delivery)
    with pytest.raises(Forbidden):
        checks.override(cast.approver, change, "Fine.")
    with pytest.raises(InputError):
        checks.override(cast.admin, change, " ")
    checks.override(cast.admin, change, "Refunds is being retired.")
    assert AuditEntry.objects.get(action="change.override").details["reason"] == "Refunds is being retired."
    with pytest.raises(Conflict):
        cast.publish(change)
    review.approve(cast.approver, change)
    cast.ship(cast.create("unrelated"))
    assert cast.publish(change).state == "published"


def test_an_override_does_not_cover_cases_that_break_later(cast, refunds, delivery):
    checks.override(cast.admin, change := stealing(cast, delivery), "Meant.")
    review.approve(cast.approver, change)
    later = {"message": "I want my money back for a parcel"}
    cast.edit(refunds, by=cast.outsider, cases=[*REFUNDS["cases"], later])
    cast.ship(refunds, by=cast.outsider, approver=cast.admin)
    assert cast.publish(change).state == "approved"
    assert blocking(change) == [("refunds", later["message"], "keyword")]


def test_an_override_does_not_lift_what_would_break_an_agent(cast, delivery):
    cast.agent()
    tool = {"name": "delivery", "parameters": {"properties": {"tenant": {}}}, "context": ["tenant"]}
    cast.edit(delivery, tools=[tool])
    checks.override(cast.admin, change := stealing(cast, delivery), "Meant.")
    assert change.latest_check().status == "failed"


def test_a_renamed_skill_keeps_its_cases_and_messages(cast, refunds, delivery):
    cast.route(STOLEN[0])
    rename_skill(cast.outsider, refunds, "paybacks")
    check = cast.submit(refunds, by=cast.outsider).latest_check()
    assert (check.status, check.report.moved, check.replay) == ("passed", [], {"replayed": 1, "moved": []})


def test_deleting_a_case_shows_in_the_diff(cast, refunds):
    change = cast.submit(
        cast.edit(refunds, by=cast.outsider, cases=REFUNDS["cases"][:1]).skill, by=cast.outsider
    )
    page = html.soup(cast.browser(cast.admin).get(f"/changes/{change.pk}/"))
    assert [each.text for each in page.select("del")] == [f"{STOLEN[1]} · Should come first"]


def test_replay_counts_for_all_but_shows_a_message_only_to_its_team(cast, delivery):
    cast.route("Refund my parcel, call 13812345678")
    cast.route("When will it arrive")
    check = stealing(cast, delivery).latest_check()
    assert check.replay["replayed"] == 2
    seen = [
        [move.text for move in routing.moved_messages(who, check)] for who in (cast.editor, cast.outsider)
    ]
    assert seen == [[None], ["Refund my parcel, call 00000000000"]]
    assert "13812345678" not in str(Check.objects.values().get(pk=check.pk))
    RoutedMessage.objects.all().delete()
    assert [move.text for move in routing.moved_messages(cast.admin, check)] == [None]


def test_replay_moves_no_message_to_a_skill_that_its_agent_cannot_see(cast, delivery):
    cast.route("refund my parcel", cast.agent(sees_everything=False, teams=[cast.billing]))
    assert stealing(cast, delivery).latest_check().replay == {"replayed": 1, "moved": []}


def test_lint_runs_at_the_gate_and_blocks_nothing(cast, delivery):
    check = cast.submit(cast.create("shipping", **DELIVERY)).latest_check()
    assert check.status == "passed"
    assert any("reads much like delivery" in each.text() for each in check.warnings)


def test_a_check_that_keeps_killing_its_worker_fails_and_can_run_again(cast, delivery):
    change = cast.submit(cast.create())
    Check.objects.filter(change=change).update(status="pending", attempts=3, due_at=change.created_at)
    cast.run_checks()
    assert "The worker stopped" in change.latest_check().problems[0].text()
    checks.recheck(cast.editor, change)
    cast.run_checks()
    assert change.latest_check().status == "passed"
