"""Where the ways of releasing meet: promotion, quick fixes, trials, set times and other teams."""

import ast
from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions.admin.environments import save_environment
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.periodic import run_due_changes, settle_changes
from skills_app.actions.publishing import deploy, lifecycle, publish, review, submit, trials, undo
from skills_app.actions.publishing.trials import set_audience
from skills_app.actions.skills import merge, quick_fix, restore, save
from skills_app.models import Change, RoutedMessage, Trial
from skills_app.models.notices import Receipt
from skills_app.spec.problems import InputError
from tests.support import html
from tests.support.builders import DELIVERY, REFUNDS
from tests.support.server import ROOT


@pytest.fixture
def skill(cast):
    cast.ship(row := cast.create(title="Live", not_for="Cards."))
    return row


@pytest.fixture
def clock(cast, monkeypatch):
    start = timezone.now()

    def move_to(hours):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=hours))
        run_due_changes()
        cast.run_checks()

    move_to.at = lambda hours: start + timedelta(hours=hours)
    return move_to


def submit_fix(cast, skill, **fields):
    document = quick_fix.start(cast.editor, skill).document.model_copy(update=fields)
    save.save_draft(cast.editor, skill, document, None, kind="quick_fix")
    return submit.submit(cast.editor, cast.production, [skill], kind="quick_fix")


def shipped(cast, change):
    review.approve(cast.approver, change)
    return cast.publish(change)


def timed(cast, skill, **times):
    change = submit.submit(cast.editor, cast.production, [cast.edit(skill, title="Sale").skill], **times)
    cast.run_checks()
    review.approve(cast.approver, change)
    return change


def status(change):
    return lifecycle.status_of(change)


def told(event):
    return set(Receipt.objects.filter(notice__event=event).values_list("user__username", flat=True))


def page(cast, person, change):
    return html.soup(cast.browser(person).get(f"/changes/{change.pk}/"))


def buttons(cast, person, change):
    return [each.text for each in page(cast, person, change).select("#status .stack .button")]


def assert_barred(person, change):
    with pytest.raises(Forbidden, match="someone else"):
        review.approve(person, change)


def test_only_the_table_writes_a_state_and_only_the_gate_deploys():
    writers = {"state": set(), "deployments": set()}
    for path in (ROOT / "skills_app" / "actions").rglob("*.py"):
        for node in ast.walk(ast.parse(source := path.read_text("utf-8"))):
            is_set = (
                isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == "state"
            )
            is_updated = isinstance(node, ast.Call) and "update(state=Change." in ast.unparse(node)
            if is_updated or (is_set and "change" in ast.unparse(node)):
                writers["state"].add(path.name)
        if "deployments.create(" in source or "Deployment.objects.create(" in source:
            writers["deployments"].add(path.name)
    assert writers == {"state": {"lifecycle.py"}, "deployments": {"deploy.py"}}


def test_the_gate_trusts_no_state(cast, skill):
    change = cast.submit(cast.edit(skill, title="Unapproved").skill)
    Change.objects.filter(pk=change.pk).update(state="publishing", publisher=cast.editor)
    with pytest.raises(Conflict, match="waiting for approval"), lifecycle.lock_change(change) as held:
        deploy.publish(cast.admin, held, is_automatic=False)
    publish.resume_after_checks(change)
    assert (status(change), cast.live()) == ("open", {"gift_wrap": 1})


def test_promoting_a_quick_fix_vouches_for_nothing_in_the_main_draft(cast, skill):
    cast.edit(skill, by=cast.teammate, title="My own text")
    fix = shipped(cast, submit_fix(cast, skill, not_for="Gift cards."))
    shipped(cast, submit.promote(cast.editor, fix, cast.staging))
    merge.merge_live(cast.editor, fix.items.get(), None, None)
    assert_barred(cast.teammate, cast.submit(skill))


def test_an_approval_for_staging_vouches_for_nothing_in_production(cast, skill):
    shipped(cast, cast.submit(cast.edit(skill, by=cast.teammate, title="Mine").skill, to=cast.staging))
    assert_barred(cast.teammate, cast.submit(cast.edit(skill, not_for="More.").skill))


def test_undone_text_bars_its_author_from_a_later_version_that_holds_it(cast, skill):
    undone = cast.ship(cast.edit(skill, by=cast.teammate, title="Wrong").skill)
    later = cast.ship(cast.edit(skill, not_for="More.").skill, to=cast.staging).items.get().version
    undo.revert(cast.approver, undone)
    cast.ship(cast.edit(skill, title="Right").skill)
    restore.restore_version(cast.editor, later, None)
    assert_barred(cast.teammate, cast.submit(skill))


@pytest.mark.parametrize("fix_is_older", [True, False])
def test_promoting_over_a_quick_fix_is_a_conflict(cast, skill, fix_is_older):
    fix = fix_is_older and submit_fix(cast, skill, not_for="Gift cards.")
    staged = cast.ship(cast.edit(skill, title="Staged").skill, to=cast.staging)
    shipped(cast, fix or submit_fix(cast, skill, not_for="Gift cards."))
    with pytest.raises(Conflict, match="gift_wrap changed in Production"):
        submit.promote(cast.editor, staged, cast.production)
    assert "Promote to Production" not in buttons(cast, cast.editor, staged)
    assert "would overwrite later work" in page(cast, cast.editor, staged).text


def test_versions_of_one_draft_are_promoted_in_turn_but_not_over_an_undo(cast, skill):
    staged = [cast.ship(cast.edit(skill, title=each).skill, to=cast.staging) for each in "ABC"]
    shipped(cast, submit.promote(cast.editor, staged[0], cast.production))
    undo.revert(cast.approver, shipped(cast, submit.promote(cast.editor, staged[1], cast.production)))
    with pytest.raises(Conflict, match="would overwrite"):
        submit.promote(cast.editor, staged[2], cast.production)
    assert submit.promote(cast.editor, staged[1], cast.production).state == "open"


def test_a_quick_fix_is_not_promoted_over_staged_work(cast, skill):
    cast.ship(cast.edit(skill, title="Staged").skill, to=cast.staging)
    fix = shipped(cast, submit_fix(cast, skill, not_for="Gift cards."))
    with pytest.raises(Conflict, match="changed in Staging"):
        submit.promote(cast.editor, fix, cast.staging)


def test_whoever_only_promotes_may_approve_and_whoever_submitted_may_not(cast):
    staged = cast.ship(cast.create(), by=cast.teammate, to=cast.staging)
    promoted = submit.promote(cast.approver, staged, cast.production)
    assert_barred(cast.teammate, promoted)
    assert "Approve and publish" in buttons(cast, cast.approver, promoted)
    assert shipped(cast, promoted).state == "published"


def test_a_trial_is_no_way_around_a_raised_number_of_approvals(cast, skill):
    change = submit.submit(cast.editor, cast.production, [cast.edit(skill, title="Two").skill])
    review.approve(cast.approver, change)
    assert not set_audience(cast.editor, change, 50)
    save_environment(cast.admin, cast.production, required_approvals=2)
    cast.run_checks()
    assert (status(change), Trial.objects.get().deployment) == ("trial_paused", None)
    trials.abort(cast.editor, change)
    with pytest.raises(Conflict, match="waiting for approval"):
        publish.publish(cast.editor, change)
    assert (status(change), cast.live()) == ("open", {"gift_wrap": 1})


def test_a_running_trial_short_of_approvals_can_narrow_and_be_approved_but_not_widen(cast, skill):
    review.approve(cast.approver, change := cast.submit(cast.edit(skill, title="Two").skill))
    set_audience(cast.editor, change, 50)
    save_environment(cast.admin, cast.production, required_approvals=2)
    with pytest.raises(Conflict, match="waiting for approval"):
        set_audience(cast.editor, change, 51)
    assert set_audience(cast.editor, change, 10)
    cast.ship(other := cast.create("other"), to=cast.staging)
    review.approve(cast.teammate, beside := cast.submit(other))
    shipped(cast, beside)
    cast.run_checks()
    assert status(change) == "trial_paused"
    review.approve(cast.teammate, change)
    assert status(change) == "canary"
    assert cast.publish(change).state == "published"


def test_an_undone_quick_fix_is_submitted_again_and_not_the_main_draft(cast, skill):
    cast.edit(skill, title="Unfinished")
    undo.revert(cast.approver, fix := shipped(cast, submit_fix(cast, skill, not_for="Gift cards.")))
    editor, url = cast.browser(cast.editor), f"/changes/new/?again={fix.pk}"
    assert editor.post(url, html.controls(html.soup(editor.get(url)).main)).status_code == 302
    again = Change.objects.first()
    document = again.items.get().version.document
    assert (again.draft_kind, document.title, document.not_for) == ("quick_fix", "Live", "Gift cards.")
    assert skill.main_draft().document.title == "Unfinished"


def test_a_correction_supersedes_and_shows_the_earlier_comments_and_what_differs(cast, skill):
    first = cast.submit(cast.edit(skill, title="Gift wrapp").skill)
    review.request_changes(cast.approver, first, "One p too many.")
    second = cast.submit(cast.edit(skill, title="Gift wrap").skill, by=cast.teammate)
    third = cast.submit(cast.edit(skill, not_for="Gift cards.").skill)
    assert [status(each) for each in (first, second, third)] == ["superseded", "superseded", "open"]
    assert told("superseded") == {"editor", "approver", "teammate"}
    shown = page(cast, cast.approver, third)
    assert "One p too many." in shown.select_one(".conversation").text
    assert [each.text for each in shown.select(".corrections dt")] == ["What it is not for"]
    api = cast.api(cast.approver)
    assert api.send("GET", f"changes/{third.pk}").json()["supersedes"] == [second.pk]
    assert len(api.send("GET", f"changes/{third.pk}/diff?since={second.pk}").json()["gift_wrap"]) == 1
    with pytest.raises(Conflict, match=f"#{third.pk} has replaced"):
        review.approve(cast.approver, second)


def test_neither_a_quick_fix_nor_part_of_a_change_nor_an_older_version_supersedes(cast, skill):
    staged = cast.ship(cast.edit(skill, title="Two").skill, to=cast.staging)
    both = cast.submit(cast.edit(skill, title="Three").skill, cast.create("other"))
    alone = cast.submit(cast.edit(skill, title="Four").skill)
    others = [submit.promote(cast.editor, staged, cast.production), submit_fix(cast, skill, title="Fix")]
    assert {status(each) for each in (both, alone, *others)} == {"open"}
    assert "Whichever goes live first" in page(cast, cast.approver, alone).text


def test_submitting_the_same_again_is_the_same_change(cast, skill):
    review.approve(cast.approver, change := cast.submit(cast.edit(skill, title="Two").skill))
    cast.grant(colleague := cast.person("colleague"), cast.shop, "editor")
    assert submit.submit(colleague, cast.production, [skill], note="Urgent.") == change
    assert (status(change), change.comments.get().text) == ("approved", "Urgent.")
    assert publish.publish(colleague, change)


def test_a_set_time_that_falls_into_conflict_says_so_at_once(cast, skill, clock):
    sale = timed(cast, skill, publish_at=clock.at(1))
    shipped(cast, submit_fix(cast, skill, not_for="Gift cards."))
    assert (status(sale), told("schedule_failed")) == ("conflict", {"editor", "approver"})
    assert "will not go live by itself" in page(cast, cast.editor, sale).select_one("#timing").text
    assert "Goes live on" not in html.text(cast.browser(cast.editor).get("/releases/production/"))
    form = html.soup(cast.browser(cast.editor).get(f"/changes/new/?again={sale.pk}"))
    assert html.controls(form.main)["publish_at"] == f"{clock.at(1):%Y-%m-%dT%H:%M}"


def test_a_trial_keeps_the_set_time_and_goes_to_everyone_then(cast, skill, clock):
    set_audience(cast.editor, sale := timed(cast, skill, publish_at=clock.at(1)), 10)
    assert "then goes live for everyone" in page(cast, cast.editor, sale).text
    clock(0.9)
    assert status(sale) == "canary"
    clock(1)
    assert (status(sale), Trial.objects.get().ending, cast.live()) == (
        "published",
        "finished",
        {"gift_wrap": 2},
    )


def test_a_change_whose_end_passes_unpublished_closes_and_offers_the_way_on(cast, skill, clock):
    sale = timed(cast, skill, ends_at=clock.at(1))
    clock(2)
    assert (status(sale), told("expired")) == ("expired", {"editor", "approver"})
    assert buttons(cast, cast.editor, sale) == ["Submit the drafts again"]


@pytest.mark.parametrize("is_trial", [False, True])
def test_an_ended_sale_leaves_the_draft_and_later_edits_stay(cast, skill, clock, is_trial):
    sale = timed(cast, skill, ends_at=clock.at(1))
    set_audience(cast.editor, sale, 10) if is_trial else cast.publish(sale)
    cast.edit(skill, by=cast.teammate, not_for="Gift cards.")
    clock(1)
    document = skill.main_draft().document
    assert (status(sale), document.title, document.not_for) == ("ended", "Live", "Gift cards.")
    assert_barred(cast.teammate, cast.submit(skill))


def test_an_ended_sale_that_was_edited_since_must_be_merged_and_live_is_proposed(cast, skill, clock):
    sale = cast.publish(timed(cast, skill, ends_at=clock.at(1)))
    cast.edit(skill, title="Sale!", not_for="Gift cards.")
    clock(1)
    with pytest.raises(InputError, match="Merge it first"):
        cast.submit(skill)
    editor, url = cast.browser(cast.editor), f"/changes/{sale.pk}/merge/{skill.pk}/"
    assert editor.post(url, html.controls(html.soup(editor.get(url)).main)).status_code == 302
    document = cast.submit(skill).items.get().version.document
    assert (document.title, document.not_for) == ("Live", "Gift cards.")


@pytest.mark.parametrize("way", ["expired", "withdrawn", "undone", "stopped"])
def test_a_sale_that_did_not_run_to_its_end_is_pointed_out_while_it_is_in_the_draft(cast, skill, clock, way):
    def is_pointed_out():
        page = cast.browser(cast.editor).get(f"/changes/new/?skill={skill.pk}")
        return f"still holds edits from {sale}" in html.soup(page).main.get_text()

    sale = timed(cast, skill, ends_at=clock.at(1))
    assert not is_pointed_out()
    if way == "withdrawn":
        review.withdraw(cast.editor, sale)
    elif way == "undone":
        undo.revert(cast.approver, cast.publish(sale))
    elif way == "stopped":
        set_audience(cast.editor, sale, 10)
        assert cast.api(cast.editor).send("POST", f"changes/{sale.pk}/canary/abort", {}).status_code == 200
    clock(1)
    cast.edit(skill, not_for="Gift cards.")
    assert is_pointed_out()
    cast.edit(skill, title="Live")
    assert not is_pointed_out()
    cast.ship(cast.edit(skill, title="Sale").skill)
    assert not is_pointed_out()


def test_an_ended_sale_returns_when_asked_and_with_a_new_end(cast, skill, clock):
    sale = cast.publish(timed(cast, skill, ends_at=clock.at(1)))
    clock(1)
    editor, url = cast.browser(cast.editor), f"/changes/new/?again={sale.pk}"
    drawn = html.controls(html.soup(editor.get(url)).main)
    assert editor.post(url, drawn).status_code == 422
    assert editor.post(url, drawn | {"ends_at": "2999-01-01T00:00"}).status_code == 302
    assert Change.objects.first().items.get().version.document.title == "Sale"


def test_a_merge_keeps_both_sides_of_one_list_and_asks_about_a_clash(cast, skill):
    cast.edit(skill, keywords=["ribbon"], title="Mine")
    fix = shipped(cast, submit_fix(cast, skill, keywords=["bow"], title="Fixed"))
    api, path = cast.api(cast.editor), f"changes/{fix.pk}/merge/gift_wrap"
    [clash] = api.send("POST", path, {}, If_Match="*").json()["clashes"]
    assert (clash["mine"], clash["theirs"]) == ("Mine", "Fixed")
    merged = api.send("POST", path, {"choices": {clash["key"]: "theirs"}}, If_Match="*").json()
    assert (merged["title"], sorted(merged["keywords"])) == ("Fixed", ["bow", "ribbon"])


@pytest.fixture
def taking(cast):
    """The shop's change, whose keyword takes two of billing's three real messages and none of its cases."""
    refunds = cast.create("refunds", by=cast.outsider, team="billing", **{**REFUNDS, "cases": []})
    cast.ship(refunds, by=cast.outsider, approver=cast.admin)
    cast.ship(delivery := cast.create("delivery", **DELIVERY))
    texts = [case["message"] for case in REFUNDS["cases"]][:2]
    assert [cast.route(text).team for text in (*texts, REFUNDS["examples"][0])] == [cast.billing] * 3
    cast.texts = texts
    return submit.submit(cast.editor, cast.production, [cast.edit(delivery, keywords=["parcel"]).skill])


def test_a_team_whose_messages_are_taken_is_told_sees_them_and_must_agree(cast, taking):
    review.approve(cast.approver, taking)
    assert not publish.publish(cast.editor, taking)
    cast.run_checks()
    assert (status(taking), told("messages_taken")) == ("open", {"editor", "outsider"})
    theirs, ours = (page(cast, person, taking).text for person in (cast.outsider, cast.approver))
    assert all(text in theirs and text not in ours for text in cast.texts)
    assert "takes from the team billing: 2" in ours
    assert buttons(cast, cast.outsider, taking) == ["Approve"]
    outsider = cast.api(cast.outsider)
    assert [each["id"] for each in outsider.send("GET", "changes?inbox=true").json()["results"]] == [
        taking.pk
    ]
    for step in (publish.publish, review.withdraw):
        with pytest.raises(Forbidden):
            step(cast.outsider, taking)
    review.approve(cast.outsider, taking)
    assert cast.publish(taking).state == "published"


def test_an_approval_from_before_the_messages_were_found_is_no_agreement(cast, taking):
    review.approve(cast.admin, taking)
    cast.run_checks()
    RoutedMessage.objects.all().delete()
    cast.ship(cast.create("other"))
    with pytest.raises(Conflict, match="waiting for approval: billing"):
        publish.publish(cast.editor, taking)
    review.approve(cast.admin, taking, "Billing agrees.")
    assert cast.publish(taking).state == "published"


def test_changes_that_an_earlier_version_left_are_settled(cast, taking):
    review.approve(cast.approver, taking)
    cast.run_checks()
    taking.affected_teams.clear()
    Change.objects.filter(pk=taking.pk).update(state="approved")
    settle_changes()
    assert (status(taking), taking.affected_teams.get()) == ("open", cast.billing)


def test_status_buttons_and_api_agree_with_the_actions(cast, skill):
    cast.ship(
        cast.create("refunds", keywords=["refund"], cases=[{"message": "refund it", "must_pass": True}])
    )
    blocked = submit.submit(
        cast.editor, cast.production, [cast.create("thief", keywords=["refund"], priority=5)]
    )
    review.approve(cast.approver, blocked)
    assert status(blocked) == "checking"
    cast.run_checks()
    earlier, later = (cast.ship(cast.edit(skill, title=each).skill) for each in "AB")
    review.approve(cast.approver, tried := cast.submit(cast.create("tried")))
    set_audience(cast.editor, tried, 10)
    expected = {
        blocked: ("Blocked by its checks", ["Run the checks again", "Submit the drafts again", "Withdraw"]),
        earlier: ("Published", []),
        later: ("Published", ["Undo this change"]),
        tried: (
            "On trial",
            ["Publish to everyone", "Change who is in the trial", "Publish at a set time", "Stop the trial"],
        ),
    }
    for change, (word, offered) in expected.items():
        assert page(cast, cast.approver, change).select_one("#status h2").text == word
        assert buttons(cast, cast.approver, change) == offered
    approver = cast.browser(cast.approver)
    assert not html.soup(approver.get("/changes/?tab=ready")).select("tbody tr")
    undo_links = [
        each["href"] for each in html.soup(approver.get("/releases/production/")).select("[href$='undo/']")
    ]
    assert f"/changes/{later.pk}/undo/" in undo_links and f"/changes/{earlier.pk}/undo/" not in undo_links
    answer = cast.api(cast.approver).send("GET", f"changes/{earlier.pk}").json()
    assert (answer["status"], answer["allowed_steps"]) == ("published", ["comment", "promote"])
    trials.abort(cast.editor, tried)
    assert status(tried) == "trial_stopped"


def test_a_comment_typed_before_publishing_is_kept_and_told(cast, skill):
    change = cast.submit(cast.edit(skill, title="Two").skill)
    review.add_comment(cast.editor, change, "Please look today.")
    assert told("commented") == {"approver", "teammate"}
    review.approve(cast.approver, change)
    cast.browser(cast.approver).post(f"/changes/{change.pk}/publish/", {"text": "Out it goes."})
    assert (status(change), change.comments.last().text) == ("published", "Out it goes.")
    assert "editor" in told("commented")


def test_approvers_hear_of_a_submission_that_needs_none(cast):
    cast.submit(cast.create(), to=cast.staging)
    assert told("submitted") == {"approver", "teammate"}


def test_the_submit_page_offers_what_the_catalogs_filters_show(cast):
    cast.create("plain")
    tagged = cast.create("tagged", tags=["sale"])
    offered = html.soup(cast.browser(cast.editor).get("/changes/new/?tag=sale")).select("[name=skills]")
    assert [(each["value"], each.has_attr("checked")) for each in offered] == [(str(tagged.pk), True)]
