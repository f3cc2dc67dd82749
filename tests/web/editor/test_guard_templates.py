import pytest

from console.web.editor import notes
from console.web.editor.guard_templates import TEMPLATES
from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.spec import conditions
from tests.support import html
from tests.web.editor.conftest import LOOK_UP, reader, table


class Dialog:
    """The dialog of templates, for a skill that only holds rules."""

    def __init__(self, cast):
        self.skill, self.browser = cast.create("rules", tools=[], offer="never"), cast.browser(cast.editor)
        self.url = f"/skills/{self.skill.pk}/guard-templates/"

    def add(self, template, tools, **typed):
        """Ticks the tools, takes what the form then proposes, and types the rest."""
        self.page = html.soup(self.browser.get(self.url, {"template": template, "tools": tools}))
        picks = html.controls(self.page) | {"tools": tools} | typed
        self.reply = self.browser.post(f"{self.url}?template={template}", picks)
        return [each.text for each in html.soup(self.reply).select(".field-error, .notice.error")]

    @property
    def guard(self):
        document = self.skill.main_draft().document
        assert notes.left_to_do(document) == {}
        assert conditions.parse(document.guards[-1].require), "It must show as rows."
        return document.guards[-1]


@pytest.fixture
def dialog(cast, shop):
    return Dialog(cast)


def test_the_dialog_names_each_template(dialog):
    offered = html.soup(dialog.browser.get(dialog.url)).select("[hx-get] strong")
    assert [each.text for each in offered] == [each.label for each in TEMPLATES.values()]
    assert dialog.browser.get(f"/skills/{dialog.skill.pk}/tips/").json() == {}


def test_an_amount_limit_takes_a_tool_and_a_number(dialog):
    assert dialog.add("amount_limit", ["refund"], limit="５００") == []
    guard = dialog.guard
    assert (guard.require, guard.otherwise, guard.lookups) == ("input.amount <= 500", "escalate", [])
    dialog.add("amount_limit", ["refund"], limit="500", field="lookups.order.total")
    assert dialog.guard.title == "Limit of 500 on total"
    dialog.add("amount_limit", ["refund"], limit="500")
    assert dialog.guard.title == "Limit of 500 on amount (2)"


def test_a_state_and_a_time_window_bring_their_look_up(dialog):
    assert dialog.add("allowed_state", ["refund"], allowed='paid，sent "late"') == []
    assert dialog.guard.require == r'lookups.order.status in ["paid", "sent \"late\""]'
    assert dialog.add("time_window", ["refund"], length="30") == []
    assert dialog.guard.require == 'now - timestamp(lookups.order.paid_at) <= duration("720h")'
    assert dialog.guard.model_dump(exclude_defaults=True)["lookups"] == [LOOK_UP]
    assert dialog.add("time_window", ["refund"], length="24", unit="hours", zone="-05:00") == []
    assert dialog.guard.require == 'now - timestamp(lookups.order.paid_at, "-05:00") <= duration("24h")'


def test_the_own_record_makes_the_identifying_tool_remember_the_customer(dialog, shop):
    assert dialog.add("own_record", ["refund", "get_order"]) == ["Choose at least one tool."]
    assert dialog.add("own_record", ["refund", "get_order"], identifying=["find_user"]) == []
    assert dialog.guard.require == "lookups.order.user_id == session.user_id"
    assert shop.main_draft().document.tools[2].remember == {"user_id": "result.user_id"}
    assert f"/skills/{shop.pk}/" in dialog.reply.text

    # The next one finds the fact by itself.
    assert dialog.add("own_record", ["refund"]) == []
    assert dialog.guard.require == "lookups.order.user_id == session.user_id"


def test_it_says_what_is_not_known_and_learns_it_from_a_try(cast, dialog, upstream):
    people = cast.create(
        "people", tools=[reader("by_zip", "zip"), reader("ship", "product_id", risk="write")]
    )
    picks = {"identifying": ["by_zip"], "field": "product@field"}
    assert dialog.add("own_record", ["ship"], **picks) == ["Type the name of the field."]
    [missing] = dialog.add("own_record", ["ship"], **picks, named="seller.id")
    assert "It is not known where by_zip gives the id" in missing
    assert dialog.skill.main_draft().document.guards == []

    upstream.answers("noah_1")
    execute(start.try_out(cast.editor, people, "by_zip", {"zip": "1"}, {}).pk)
    assert dialog.add("own_record", ["ship"], **picks, named="seller.id") == []
    assert dialog.guard.require == "lookups.product.seller.id == session.customer_id"
    assert people.main_draft().document.tools[0].remember == {"customer_id": "result"}


def test_once_a_conversation_needs_a_tool_of_the_team(cast, dialog, shop):
    assert dialog.add("once", ["refund"]) == []
    assert dialog.guard.require == "!has(session.refund_done)"
    assert shop.main_draft().document.tools[3].remember == {"refund_done": "true"}

    theirs = cast.create("invoices", cast.outsider, team="billing", tools=[table("invoice", "x")])
    cast.ship(theirs, by=cast.outsider, approver=cast.admin)
    [missing] = dialog.add("once", ["invoice"])
    assert "only its own team can add that" in missing


@pytest.mark.parametrize(
    "typed",
    [
        {"limit": "a lot"},
        {"limit": "1e400"},
        {"limit": ""},
        {"field": "input.amount || true"},
        {"otherwise": "handoff"},
        {"tools": ["gone"]},
        {"tools": []},
        {"field": "order@field", "named": "x" * 3000},
    ],
)
def test_bad_picks_are_refused_and_kept(dialog, typed):
    assert dialog.add("amount_limit", **{"tools": ["refund"], "limit": "5"} | typed)
    assert (dialog.reply.status_code, dialog.skill.main_draft().document.guards) == (422, [])
    assert html.controls(html.soup(dialog.reply))["limit"] == typed.get("limit", "5")
