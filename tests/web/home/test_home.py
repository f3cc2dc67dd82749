import pytest
from django.utils import translation

from console.web.skills import starters
from skills_app.actions.publishing import review
from skills_app.models import Skill
from tests.support import html


def home(cast, person):
    return html.soup(cast.browser(person).get("/")).main


def links(page):
    return {link["href"] for link in page.select("a")}


def test_each_role_is_shown_what_waits_for_it(cast):
    draft, change = cast.create("draft"), cast.submit(cast.create("sent"))
    assert {f"/skills/{draft.pk}/", f"/changes/{change.pk}/"} <= links(home(cast, cast.editor))
    assert f"/changes/{change.pk}/" in links(page := home(cast, cast.approver))
    assert f"/skills/{draft.pk}/" not in links(page)
    for person in (cast.viewer, cast.outsider):
        assert f"/changes/{change.pk}/" not in links(home(cast, person))


def test_a_change_that_was_sent_back_stays_until_another_follows(cast):
    change = cast.submit(skill := cast.create())
    review.request_changes(cast.approver, change, "Too vague")
    assert f"/changes/{change.pk}/" in links(home(cast, cast.editor))
    cast.submit(cast.edit(skill, title="Clearer").skill)
    assert f"/changes/{change.pk}/" not in links(home(cast, cast.editor))


def test_first_steps_go_once_they_are_taken(cast):
    assert home(cast, cast.editor).select("#first-skill")
    assert "Give an agent a key" in home(cast, cast.admin).text
    cast.ship(cast.create())
    cast.queued_run("gift_wrap")
    assert not home(cast, cast.editor).select("#first-skill")
    assert "Give an agent a key" not in home(cast, cast.admin).text


def test_someone_without_a_team_is_told_whom_to_ask(cast):
    assert "Ask an admin" in home(cast, cast.person("new")).text


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_ready_made_skills_can_be_published_together_as_they_are(cast, language):
    with translation.override(language):
        for each in starters.READY_MADE:
            cast.create(**starters.document(each.key, each.key, str(each.title), cast.shop))
    assert cast.ship(*Skill.objects.all()).state == "published"
