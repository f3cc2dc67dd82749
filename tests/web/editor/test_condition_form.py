"""The condition's controls, drawn and posted as the page does, without the rest of the form."""

import random

import pytest
from django.template.loader import render_to_string
from django.utils import translation

from console.web import labels, typed_values
from console.web.editor.condition_form import ConditionForm
from console.web.editor.form_data import Posted
from console.web.editor.value_form import Fields
from console.web.workflows.wording import AS_WRITTEN
from skills_app.spec import conditions, expressions, guards
from skills_app.spec.problems import InputError
from tests.support import html
from tests.support.builders import TEXT, object_of

NUMBER = {"type": "number"}
SCHEMA = object_of(
    input=object_of(card=TEXT, bags=NUMBER, pay={"type": "array", "items": TEXT}, other={}),
    session=object_of(voucher=TEXT),
    lookups=object_of(
        trip=object_of(
            tier={**TEXT, "enum": ["gold", "plain"]},
            cabin=TEXT,
            booked=TEXT,
            flights={"type": "array", "items": object_of(status=TEXT, price=NUMBER)},
            cards={"type": "object", "additionalProperties": object_of(source=TEXT, balance=NUMBER)},
        )
    ),
    now=TEXT,
)


class Builder:
    def __init__(self, source=""):
        self.draw(source, Posted({}))

    def draw(self, source, earlier):
        self.source, form = source, ConditionForm("c", source, Fields(SCHEMA, {}, earlier))
        self.page = html.soup(
            render_to_string("workflows/condition.html", {"condition": form, "labels": labels})
        )
        self.values = html.controls(self.page)

    def post(self, typed=None, op="redraw"):
        typed = {f"c.{name}": text for name, text in (typed or {}).items()}
        assert set(typed) <= set(self.values), sorted(self.values)
        posted = Posted(self.values | typed | {"op": op})
        source = ConditionForm("c", self.source, Fields(SCHEMA, {}, Posted({}))).edited(posted)
        self.errors = posted.errors
        if not self.errors:
            self.draw(source, posted)
        return source

    def pick(self, *choices):
        """Chooses options by their words, each as `control=words`."""
        for name, words in (each.split("=") for each in choices):
            self.post({name: self.options(name)[words]})
        return self.source

    def options(self, name):
        return {each.text: each["value"] for each in self.page.find(id=f"c.{name}").select("option")}


def test_a_count_of_matching_items_is_built():
    form = Builder()
    form.pick("0.field.pick=The number of items in", "0.field.items.pick=pay", "0.operator=is at most")
    form.post({"0.value.text": "１"}, "add:c.0.field.where")
    form.pick("0.field.where.0.field.pick=item", "0.field.where.0.operator=starts with")
    form.post({"0.field.where.0.value.text": "voucher"})
    assert form.source == 'size(input.pay.filter(it, it.startsWith("voucher"))) <= 1'
    assert form.post(op="remove:c.0.field.where.0") == "size(input.pay) <= 1"


def test_a_gift_card_must_cover_a_sum():
    form = Builder('input.card.startsWith("gift")')
    form.pick("0.field.pick=Only when … then require …")
    assert form.source == '_ == _ ? input.card.startsWith("gift") : true'
    form.pick("0.field.pick=card", "0.operator=is not empty", "1.field.pick=The sum over")
    assert list(form.options("1.field.items.pick"))[2:-4] == [
        *("pay", "other", "trip", "trip › flights", "trip › cards")
    ]
    form.pick("1.field.items.pick=trip › flights", "1.field.of.pick=item › price", "1.operator=is at most")
    form.pick("1.value.pick=An item by its key, in", "1.value.owner.pick=trip › cards")
    form.pick("1.value.key.pick=card", "1.value.rest=balance")
    required = "sum(lookups.trip.flights.map(it, it.price)) <= lookups.trip.cards[input.card].balance"
    assert form.source == f'(has(input.card) && !(input.card in [null, "", [], {{}}])) ? {required} : true'
    assert form.post(op="remove:c.0") == required


def test_a_table_takes_its_headings_from_known_choices_and_survives_other_edits():
    form = Builder("input.bags <= 0")
    form.pick("0.value.pick=From a small table", "0.value.row_key.pick=trip › tier")
    form.pick("0.value.column_key.pick=trip › cabin")
    cells = {f"0.value.cells.{i // 2}.{i % 2}": text for i, text in enumerate("2301")}
    form.post({**cells, "0.value.columns.0": "economy", "0.value.columns.1": "first"})
    table = '{"gold": {"economy": 2, "first": 3}, "plain": {"economy": 0, "first": 1}}'
    table += "[lookups.trip.tier][lookups.trip.cabin]"
    assert form.source == f"input.bags <= {table}"
    form.post({"0.value.cells.0.0": "two"})
    assert form.errors == {"c.0.value": "This must be a number, such as 12.5."}
    form.post(op="add:c.0.value.columns")
    assert "not finished" in next(conditions.gaps(form.source)).text()
    form.post(op="remove:c.0.value.columns.2")
    form.pick("0.field.pick=other", "0.value.pick=A calculation", "0.value.sign=×")
    form.pick("0.value.right.pick=The number of items in", "0.value.right.items.pick=pay")
    assert form.source == f"input.other <= {table} * size(input.pay)"


def test_time_since_takes_an_amount_a_unit_and_a_zone():
    form = Builder()
    form.pick("0.field.pick=The time since", "0.field.moment.pick=trip › booked", "0.field.zone=in UTC-05:00")
    assert form.source == 'now - timestamp(lookups.trip.booked, "-05:00") <= duration("24h")'
    assert form.post({"0.value.amount": "７.5", "0.value.unit": "days"}).endswith('duration("180h")')
    for typed, cause in (("a week", "must be a number"), ("-1", "from 0 to"), ("0.001", "whole minutes")):
        form.post({"0.value.amount": typed})
        assert cause in form.errors["c.0.value"]


def test_one_item_is_found_by_its_place_or_by_a_field():
    form, flights = Builder(), "lookups.trip.flights"
    form.pick("0.field.pick=The first item in", "0.field.items.pick=trip › flights", "0.field.rest=price")
    assert form.pick("0.operator=is at most") == f"{flights}[0].price <= 0"
    assert form.pick("0.field.pick=The last item in") == f"{flights}[size({flights}) - 1].price <= 0"
    form.pick("0.field.pick=The first item in")
    form.post(op="add:c.0.field.where")
    form.pick("0.field.where.0.field.pick=item › status", "0.field.where.0.value.pick=card")
    assert form.source == f"{flights}.filter(it, it.status == input.card)[0].price <= 0"


def test_two_lists_are_compared_place_by_place():
    form = Builder()
    form.pick("0.field.pick=For every item of", "0.items.pick=Two lists, paired in order")
    form.pick("0.items.first.pick=pay", "0.items.second.pick=trip › flights")
    form.pick("0.rows.0.field.pick=item › first", "0.rows.0.value.pick=item › second › status")
    assert form.source == "pairs(input.pay, lookups.trip.flights).all(it, it.first == it.second.status)"


def test_the_time_between_two_dates_is_compared_with_a_length_of_time():
    form = Builder()
    form.pick("0.field.pick=other", "0.field.pick=A calculation", "0.field.sign=−")
    form.pick("0.field.right.pick=trip › booked", "0.operator=is at most", "0.value.pick=A length of time")
    form.post({"0.value.amount": "30", "0.value.unit": "days"})
    for day, verdict in (("2026-05-31", True), ("2026-06-01", False)):
        data = {"input": {"other": day}, "lookups": {"trip": {"booked": "2026-05-01"}}}
        assert expressions.holds(form.source, data, is_strict=True) is verdict


def test_a_price_is_summed_over_items_that_are_found_in_another_list():
    form, found = Builder('input.card == "gift" ? input.bags >= 0 : true'), "1.value.left.of"
    form.pick("1.value.pick=A calculation", "1.value.left.pick=The sum over", "1.value.left.items.pick=pay")
    form.pick(f"{found}.pick=An item by its key, in", f"{found}.key.pick=item")
    form.pick(f"{found}.owner.pick=The first item in", f"{found}.owner.items.pick=other")
    form.post({f"{found}.owner.rest": "variants", f"{found}.rest": "price"}, f"add:c.{found}.owner.where")
    form.pick(f"{found}.owner.where.0.field.pick=item", f"{found}.owner.where.0.value.pick=item 2")
    assert "sum(input.pay.map(it, input.other.filter(it2, it == it2)[0].variants[it].price))" in form.source


def test_is_one_of_is_ticked_or_typed():
    form = Builder('lookups.trip.tier == "plain" && input.card == "a, b"')
    form.pick("0.operator=is one of", "1.operator=is not one of")
    assert form.values["c.1.value.text"] == '"a, b"'
    gold = form.page.select_one("[type=checkbox]:not([checked])")["name"].removeprefix("c.")
    form.post({gold: "on", "1.value.text": '"a, b"、退款，007'})
    assert form.source == 'lookups.trip.tier in ["plain","gold"] && !(input.card in ["a, b","退款","007"])'


def test_a_field_of_items_that_nothing_declares_is_typed():
    form = Builder()
    form.pick("0.field.pick=For no item of", "0.items.pick=other", "0.rows.0.field.pick=Another field…")
    form.post({"0.rows.0.field.text": "state"})
    form.post({"0.rows.0.value.text": "flown"})
    assert form.source == '!input.other.exists(it, it.state == "flown")'


def test_a_value_stays_when_its_field_is_chosen_and_goes_when_it_cannot_fit():
    form = Builder("_ <= 500")
    assert form.pick("0.field.pick=bags") == "input.bags <= 500"
    assert form.pick("0.field.pick=trip › tier") == 'lookups.trip.tier <= "gold"'


def test_a_formula_keeps_its_spelling_until_a_row_changes():
    typed = "lookups.trip.flights.all(f,f.price<=500)"
    assert Builder(typed).post() == typed
    assert Builder(typed).post({"0.rows.0.value.text": "9"}) == "lookups.trip.flights.all(it, it.price <= 9)"
    for only_cel in ("input.bags % 2 == 0", "input.bags > 1 // Asked for by finance."):
        assert Builder(only_cel).values == {"c.formula": only_cel}


@pytest.mark.parametrize("seed", range(6))
def test_whatever_is_picked_stays_rows_and_is_saved_as_it_is_drawn(seed):
    chance, form = random.Random(seed), Builder()
    for _step in range(25):
        menus, buttons = form.page.select("select"), form.page.select("[data-op]:not([data-op^=view])")
        if buttons and chance.random() < 0.2:
            form.post(op=chance.choice(buttons)["data-op"])
        else:
            menu = chance.choice(menus)
            options = [each["value"] for each in menu.select("option")]
            kinds = [each for each in options if each.startswith("@")]
            form.post(
                {menu["name"][2:]: chance.choice(kinds if kinds and chance.random() < 0.5 else options)}
            )
        source = form.source
        assert (form.errors, "c.formula" in form.values, form.post(op="")) == ({}, False, source)
        assert AS_WRITTEN.condition(source) or not source
        list(conditions.problems(source, SCHEMA))
        if source and not list(conditions.gaps(source)):
            assert "Syntax" not in str(expressions.check(source, guards.ROOTS, is_condition=True))


def test_rows_are_offered_no_deeper_than_they_can_be_read():
    for words, inner in (("For every item of", "rows.0"), ("The sum over", "field.where.0")):
        form, row = Builder(), "0"
        while words in form.options(f"{row}.field.pick"):
            form.pick(f"{row}.field.pick={words}")
            form.post(op=f"add:c.{row}.field.where")
            row += f".{inner}"
        assert row.count(inner) >= 3
        assert "c.formula" not in form.values


@pytest.mark.parametrize(
    ("text", "kind", "items"),
    [
        ("a, b；c、 d ,", "string", ["a", "b", "c", "d"]),
        (
            "'no longer needed', “买错了，不要了”, it's late",
            "string",
            ["no longer needed", "买错了，不要了", "it's late"],
        ),
        ('["a", 1]', "string", ["a", 1]),
        ("1,2，３", "integer", [1, 2, 3]),
        ('100,200,"7",x', "", [100, 200, "7", "x"]),
    ],
)
def test_a_list_is_read_as_people_type_it(text, kind, items):
    assert typed_values.read_list(text, kind) == items
    assert typed_values.read_list(typed_values.show_list(items, kind), kind) == items


@pytest.mark.parametrize("text", ["1,200, 300", "1,000", "5, many"])
def test_a_list_of_numbers_that_is_in_doubt_is_refused(text):
    with pytest.raises(InputError):
        typed_values.read_list(text, "number")


@pytest.mark.parametrize(
    ("source", "english", "chinese"),
    [
        (
            "lookups.order.user_id == session.user_id",
            "order › user_id is the session's user_id",
            "order › user_id 等于 会话的 user_id",
        ),
        (
            "sum(lookups.goods.map(p, p.price)) <= 500 && now - timestamp(input.paid) <= duration('720h')",
            "the sum of item › price over goods is at most 500 and the time since paid is at most 30 days",
            "goods 中 该项 › price 的总和 不大于 500 且 自 paid 至今的时长 不大于 30 天",
        ),
        (
            "input.a in ['x', 'y'] ? !input.b.exists(f, f.c || has(f.d)) : true",
            'when a is one of "x", "y", then (for no item of b, (item › c is yes or item › d is set))',
            '当 a 属于 "x"、"y" 时，(b 中没有一项满足：(该项 › c 为是 或 该项 › d 已设置))',
        ),
        (
            "pairs(input.old, input.new).all(p, p.first != input.all[0].id)",
            "for every item of the pairs of old (first) and new (second), "
            "item › first is not (the first item in all) › id",
            "old（first）与 new（second）的配对 的每一项都满足：该项 › first 不等于 (all 中的第一项) › id",
        ),
        (
            "input.n <= {'gold': {'first': 3}}[input.tier][input.cabin]",
            "n is at most the value for tier × cabin in the table (gold × first → 3)",
            "n 不大于 按 tier × cabin 查表所得的值（gold × first → 3）",
        ),
    ],
)
def test_a_condition_is_put_into_words(source, english, chinese):
    assert AS_WRITTEN.condition(source) == english
    with translation.override("zh-hans"):
        assert AS_WRITTEN.condition(source) == chinese
