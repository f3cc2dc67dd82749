import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.models import Skill
from skills_app.spec import documents
from tests.support import builders, html
from tests.support.html import EditorTab
from tests.web.editor.conftest import LOOK_UP, PENDING, table

G = "guards.0"


@pytest.fixture
def open_rules(cast, shop):
    def open_tab(*guards):
        skill = cast.create("rules", tools=[], offer="never", guards=list(guards))
        tab = EditorTab(cast.browser(cast.editor), skill)
        tab.save(op=f"view:{G}" if guards else "add:guards")
        return tab

    return open_tab


def options(tab, name):
    return [each["value"] for each in tab.page.select(f'[name="{name}"] option')]


def verdict(tab, index=0):
    name = f"verdict.{G}.cases.{index}"
    return html.text(tab.reply.get("parts", {}).get(name) or str(tab.page.find(id=name)))


def test_a_guard_is_built_from_picks_alone(open_rules):
    tab = open_rules()
    tab.save({f"{G}.title": "Pending", f"{G}.tools.add": "refund"}, f"add:{G}.lookups")
    assert options(tab, f"{G}.lookups.0.tool") == ["", "find_user", "get_order", "get_product"]
    tab.save({f"{G}.lookups.0.tool": "get_order"}, "redraw")
    tab.save({f"{G}.require.0.field.pick": "lookups.order.status"}, "redraw")
    tab.save({f"{G}.require.0.value.text": "pending", f"{G}.message": "It is {lookups.order.status}."})
    assert tab.document.guards[0].model_dump(exclude_defaults=True) == PENDING
    assert tab.reply["notes"] == {}
    assert 'order › status is "pending"' in html.text(tab.reply["parts"][f"view.{G}"])

    tab.save({f"{G}.otherwise": "escalate", f"{G}.mode": "watch"}, "redraw")
    assert tab.save({f"{G}.wait_hours": "0"}).json()["errors"] == {
        f"{G}.wait_hours": "This must be at least 1."
    }
    tab.save({f"{G}.wait_hours": "４"})
    [guard] = tab.document.guards
    assert (guard.otherwise, guard.wait_hours, guard.mode) == ("escalate", 4, "watch")


def test_only_one_guard_has_controls_and_a_link_opens_it(cast, open_rules):
    tab = open_rules(PENDING, PENDING | {"title": "A & B?"})

    def drawn(page):
        return [each["name"] for each in page.select('.guard [name$=".message"]')]

    assert drawn(tab.page) == ["guards.0.message"]
    tab.save(op="view:guards.1")
    assert drawn(tab.page) == ["guards.1.message"]
    tab.save(op="view:guards.1")
    assert drawn(tab.page) == []
    link = tab.page.find(id="view.guards.1")["href"].partition("#")[0]
    assert drawn(html.soup(cast.browser(cast.viewer).get(f"/skills/{tab.skill.pk}/{link}"))) == [
        "guards.1.message"
    ]


def test_a_look_up_for_each_item_takes_its_inputs_from_the_item(open_rules):
    tab = open_rules(PENDING)
    tab.save(op=f"add:{G}.lookups")
    tab.save({f"{G}.lookups.1.tool": "get_product"}, "redraw")
    offered = options(tab, f"{G}.lookups.1.for_each.pick")
    assert "lookups.order.items" in offered and "lookups.order.status" not in offered
    tab.save({f"{G}.lookups.1.for_each.pick": "lookups.order.items"}, "redraw")
    lookup = tab.document.guards[0].lookups[1]
    assert (lookup.id, lookup.inputs) == ("product", {"product_id": "item.product_id"})
    tab.save({f"{G}.lookups.1.for_each.pick": ""}, "redraw")
    assert tab.document.guards[0].lookups[1].inputs == {}
    assert "clash" not in tab.save({f"{G}.lookups.1.id": "order"}).text
    assert tab.reply["errors"] == {f"{G}.lookups.1": "Two look-ups are named order."}


def test_a_renamed_look_up_is_followed_through_two_saves(open_rules):
    tab = open_rules(PENDING | {"cases": [{"lookups": {"order": {"status": "pending"}}}]})
    for name in ("订", "订单"):
        tab.save({f"{G}.lookups.0.id": name})
    [guard] = tab.document.guards
    assert guard.require == 'lookups.ding_dan.status == "pending"'
    assert guard.message == "It is {lookups.ding_dan.status}."
    assert guard.cases[0].lookups == {"ding_dan": {"status": "pending"}}


def test_renamed_parameters_facts_and_tools_are_followed(cast, shop):
    tools = shop.main_draft().document.model_dump()["tools"]
    tools[2]["remember"] = {"user_id": "result.user_id"}
    tools[3] |= {"confirm": {"text": "Refund {input.amount}?", "lookups": [LOOK_UP]}}
    tools[3] |= {"remember": {"refunded": "input.amount"}}
    require = "input.amount < 5 && lookups.order.user_id == session.user_id"
    case = {"arguments": {"amount": 1}, "session": {"user_id": "u"}}
    both = {"title": "Both", "tools": ["refund", "get_order"], "require": 'input.order_id != ""'}
    cast.edit(shop, tools=tools, guards=[PENDING | {"require": require, "cases": [case]}, both])
    tab = EditorTab(cast.browser(cast.editor), shop)
    tab.save(
        {
            "tools.3.parameters.1.name": "sum",
            "tools.0.parameters.0.name": "number",
            "tools.2.remember.0.name": "customer",
            "tools.3.name": "pay_back",
        }
    )
    (guard, untouched), refund = tab.document.guards, tab.document.tools[3]
    assert guard.require == "input.sum < 5 && lookups.order.user_id == session.customer"
    assert (guard.tools, guard.lookups[0].inputs) == (["pay_back"], {"number": "input.order_id"})
    assert (guard.cases[0].arguments, guard.cases[0].session) == ({"sum": 1}, {"customer": "u"})
    assert (refund.confirm.text, refund.remember) == ("Refund {input.sum}?", {"refunded": "input.sum"})
    assert refund.confirm.lookups[0].inputs == {"number": "input.order_id"}
    # Its other tool still has the old name.
    assert untouched.require == both["require"]


def test_two_tabs_merge_and_the_open_guard_stays_open(cast, open_rules):
    one = open_rules(PENDING | {"title": "First"}, PENDING)
    other = EditorTab(cast.browser(cast.teammate), one.skill)
    other.save(op="view:guards.1")
    one.save(op=f"remove:{G}")
    assert other.save({"guards.1.message": "Too late."}).status_code == 200
    assert [(each.title, each.message) for each in other.document.guards] == [("Pending", "Too late.")]
    assert other.values[f"{G}.title"] == "Pending"

    one.save(op=f"view:{G}")
    other.save({f"{G}.message": "Theirs."})
    assert one.save({f"{G}.message": "Mine."}).status_code == 409


def test_two_tabs_each_add_a_guard(cast, open_rules):
    one = open_rules(PENDING)
    other = EditorTab(cast.browser(cast.teammate), one.skill)
    one.save(op="add:guards")
    one.save({"guards.1.title": "One's"})
    other.save(op="add:guards")
    [typed_in] = [name for name in other.values if name.startswith("guards.") and name.endswith(".title")]
    other.save({typed_in: "Other's"})
    assert sorted(each.title for each in other.document.guards) == ["One's", "Other's", "Pending"]


@settings(max_examples=20, phases=[Phase.generate])
@given(st.recursive(builders.json_values, st.lists, max_leaves=3), builders.json_values, st.data())
def test_drawing_and_saving_a_guard_changes_nothing(cast, shop, order, other, data):
    formulas = [
        "lookups.order.items.all(i, i.price > input.amount) || session.a in input.b",
        "lookups.order[input.order_id].source == context.c && now > timestamp(lookups.order.at)",
        "size(lookups.order) > 1 /* cannot be rows */ ? true : false",
        "not a formula (",
    ]
    lookups = {"order": data.draw(st.sampled_from([order, {"items": order, "at": other}])), "unread": other}
    case = {"arguments": {"amount": other, "b": order}, "session": {"a": other}, "lookups": lookups}
    guard = PENDING | {"require": data.draw(st.sampled_from(formulas)), "cases": [case, {"tool": "gone"}]}
    with transaction.atomic():
        skill = cast.create("rules", guards=[guard | {"tools": ["refund", "gone"], "queue": "a\nb"}])
        tab, before = EditorTab(cast.browser(cast.editor), skill), skill.main_draft().text
        assert [tab.save(op=op).status_code for op in (f"view:{G}", "redraw", "")] == [200] * 3
        assert documents.to_text(tab.document) == before
        transaction.set_rollback(True)


def test_another_teams_tool_can_be_guarded_but_not_looked_up(cast, open_rules):
    theirs = cast.create("invoices", cast.outsider, team="billing", tools=[table("invoice", "x")])
    cast.ship(theirs, by=cast.outsider, approver=cast.admin)
    tab = open_rules(PENDING)
    assert "invoice" not in options(tab, f"{G}.lookups.0.tool")
    tab.save({f"{G}.tools.add": "invoice"}, "redraw")
    assert tab.document.guards[0].tools == ["refund", "invoice"]
    assert "needs that team's approval" in html.text(tab.reply["form"])
    tab.save(op=f"remove:{G}.tools.0")
    assert tab.document.guards[0].tools == ["invoice"]


def test_a_test_has_a_field_for_each_value_read_and_shows_its_verdict(open_rules):
    require = "sum(lookups.order.items.filter(i, i.gift).map(i, i.price)) >= input.amount"
    tab, case = open_rules(PENDING | {"require": require}), f"{G}.cases.0"
    tab.save(op=f"add:{G}.cases")
    assert "Fails" in verdict(tab) and "cannot be worked out" in verdict(tab)
    items = f"{case}.lookups.order.items"
    tab.save({f"{case}.arguments.amount": "30", f"{case}.lookups.order.status": "paid"}, f"add:{items}")
    tab.save({f"{items}.0.gift": "true", f"{items}.0.price": "１２.5"})
    assert verdict(tab) == "Fails The call is stopped. It is paid."
    assert list(tab.reply["notes"]) == [f"{case}.allowed"]
    assert tab.save({f"{items}.0.price": "many"}).json()["errors"].keys() == {f"{items}.0.price"}
    tab.save({f"{items}.0.price": "30"})
    assert (verdict(tab), tab.reply["notes"]) == ("Passes The call is allowed.", {})
    assert tab.document.guards[0].cases[0].lookups == {
        "order": {"items": [{"gift": True, "price": 30}], "status": "paid"}
    }
    tab.save({f"{case}.allowed": ""}, f"remove:{items}.0")
    assert verdict(tab).startswith("Passes The call is stopped.")


def test_a_test_takes_entries_by_key_lists_and_a_fixed_time(open_rules):
    require = (
        'lookups.order.cards[input.order_id].source == "gift" && input.order_id in session.orders'
        ' && now - timestamp(lookups.order.paid_at) < duration("1h")'
    )
    second = {"id": "unread", "tool": "get_product", "inputs": {"product_id": "input.order_id"}}
    tab = open_rules(PENDING | {"require": require, "message": "No.", "lookups": [LOOK_UP, second]})
    case = f"{G}.cases.0"
    tab.save(op=f"add:{G}.cases")
    tab.save(op=f"add:{case}.lookups.order.cards")
    typed = {
        "arguments.order_id": "a",
        "session.orders": '["a", "b"]',
        "lookups.order.cards.0:key": "a",
        "lookups.order.cards.0.source": "gift",
        "lookups.order.paid_at": tab.values[f"{case}.now"],
    }
    tab.save({f"{case}.{name}": text for name, text in typed.items()}, "redraw")
    assert verdict(tab) == "Passes The call is allowed."
    assert tab.values[f"{case}.session.orders"] == "a, b"


def test_a_tool_gets_facts_and_a_question(cast, shop):
    tab = EditorTab(cast.browser(cast.editor), shop)
    tab.save(op="add:tools.2.remember")
    tab.save({"tools.2.remember.0.pick": "result.user_id"}, "add:tools.3.confirm.lookups")
    tab.save({"tools.3.confirm.lookups.0.tool": "get_order"}, "redraw")
    assert tab.page.select('[data-inserts-into="tools.3.confirm.text"] [value="{lookups.order.total}"]')
    tab.save({"tools.3.confirm.text": "Refund {lookups.order.total}?"})
    _, _, find_user, refund = tab.document.tools
    assert find_user.remember == {"user_id": "result.user_id"}
    assert refund.confirm.model_dump(exclude_defaults=True)["lookups"] == [LOOK_UP]
    assert tab.reply["notes"] == {}
    tab.save({"tools.3.confirm.text": ""}, "remove:tools.3.confirm.lookups.0")
    assert tab.document.tools[3].confirm is None


def test_fields_are_learned_from_a_try_and_no_value_is(cast, shop, upstream, open_rules):
    tab = open_rules(PENDING | {"lookups": [{"id": "order", "tool": "get_product"}]})
    assert tab.page.select("[data-learns-fields]")
    upstream.answers({"kind": "lamp", "variants": {"8310926033": {"price": 5}}, "maker": {"city": "Oslo"}})
    execute(start.try_out(cast.editor, shop, "get_product", {"product_id": "1"}, {}).pk)
    tab.save(op="redraw")
    assert {"lookups.order.kind", "lookups.order.maker.city"} < set(options(tab, f"{G}.require.0.field.pick"))
    assert not tab.page.select("[data-learns-fields]")
    assert not any(value in tab.reply["form"] for value in ("8310926033", "lamp", "Oslo"))
    assert shop.main_draft().document.tools[1].output == {}


def test_a_tool_lists_every_guard_on_it_in_its_form_and_where_it_is_live(cast, shop):
    cast.ship(shop)
    theirs = {"title": "Audit limit", "tools": ["refund"], "require": "input.amount < 9", "message": "No."}
    audit = cast.create("audit", cast.outsider, team="billing", tools=[], offer="never", guards=[theirs])
    cast.grant(cast.approver, cast.billing, "approver")
    assert cast.ship(audit, by=cast.outsider).state == "published"
    rules = cast.create("rules", tools=[], offer="never", guards=[PENDING])
    browser = cast.browser(cast.viewer)

    listed = html.soup(browser.get(f"/skills/{shop.pk}/")).find(id="more.tools.3.guards")
    own, other = listed.select("li")
    assert own.a["href"] == f"/skills/{rules.pk}/?guard=Pending#guards" and "Draft" in own.text
    assert other.a is None and "amount is less than 9" in other.text and "Production" in other.text
    live = html.text(browser.get(f"/skills/{shop.pk}/live/"))
    assert "Guards on refund Audit limit" in live and "Pending" not in live


def test_a_skill_of_rules_starts_from_its_own_starter(cast):
    browser = cast.browser(cast.editor)
    picks = {"starter": "guards", "title": "Order rules", "name": "order_rules", "team": cast.shop.pk}
    page = html.soup(browser.post("/skills/new/", picks, follow=True))
    document = Skill.objects.get().main_draft().document
    assert (document.offer, document.tools) == ("never", [])
    assert page.find(id="guards") and not page.find(id="examples")
