"""What becomes of guards between two releases, in a diff and in a merge."""

from hypothesis import given, settings

from skills_app.spec import diff, documents, guard_changes, merge
from skills_app.spec.find_replace import Replacement, apply
from tests.support import builders
from tests.support.builders import http_tool, skill
from tests.support.guarded_shop import LIMIT, PAID

OWN = LIMIT | {"tools": []}


def posting(name, path="/refunds"):
    return http_tool(name, "POST", path, {"amount": {"type": "number"}})


def changes(before, after):
    return guard_changes.Sides(*({each.name: each for each in side} for side in (before, after))).changes


@settings(max_examples=40)
@given(builders.skills)
def test_a_skill_that_stays_the_same_changes_no_guard(document):
    assert changes([document], [documents.parse(document.model_dump())]) == []


def test_a_tool_that_is_renamed_together_with_its_guard_changes_nothing():
    before, after = (
        [skill("a", tools=[posting(name)]), skill("b", tools=[], guards=[LIMIT | {"tools": [name]}])]
        for name in ("refund", "repay")
    )
    assert changes(before, after) == []


def test_a_tool_that_is_renamed_as_it_moves_sheds_its_guard():
    other = posting("credit", "/credits")
    before = [skill("a", tools=[posting("refund"), other], guards=[OWN])]
    moved = skill("b", tools=[posting("repay")])
    [change] = changes(before, [skill("a", tools=[other], guards=[OWN]), moved])
    assert change.shed == ("repay",)
    [change] = changes(before, [skill("a", tools=[other], guards=[LIMIT | {"tools": ["credit"]}]), moved])
    assert (change.shed, change.twins) == ((), ("repay",))


def test_leaving_a_stand_in_under_the_guarded_name_sheds_it_but_a_copy_does_not():
    rules = skill("b", tools=[], guards=[LIMIT])
    before = [skill("a", tools=[posting("refund")]), rules]
    for path, shed in (("/nothing", ("repay",)), ("/refunds", ())):
        [change] = changes(before, [skill("a", tools=[posting("refund", path), posting("repay")]), rules])
        assert (change.twins, change.shed) == (("repay",), shed)


def test_a_guard_is_followed_through_a_new_title():
    [change] = changes([skill(guards=[OWN])], [skill(guards=[OWN | {"title": "Other"}])])
    assert (change.before.guard.title, change.after.guard.title, change.has_new_rule) == (
        "Small refunds",
        "Other",
        False,
    )


def test_only_an_edit_beyond_its_tests_concerns_the_guarded_team():
    before = skill(guards=[LIMIT])
    assert not guard_changes.tools_under_edited_guards(before, skill(guards=[LIMIT | {"cases": [{}]}]))
    assert guard_changes.tools_under_edited_guards(before, skill(guards=[LIMIT | {"mode": "watch"}])) == {
        "refund"
    }


def test_a_diff_names_a_guard_by_its_title():
    [change] = diff.changes(skill(guards=[PAID, LIMIT]), skill(guards=[PAID, LIMIT | {"mode": "watch"}]))
    assert (change.path, change.after) == (("guards", "Small refunds", "mode"), "watch")


def test_edits_to_different_parts_of_guards_merge_and_two_conditions_clash():
    base, tighter = skill(guards=[LIMIT]), LIMIT | {"require": "input.amount <= 100"}
    merged = merge.merge_skills(
        base, skill(guards=[tighter]), skill(guards=[PAID, LIMIT | {"message": "No."}])
    )
    assert not merged.clashes
    assert documents.parse(merged.value) == skill(guards=[PAID, tighter | {"message": "No."}])
    for theirs in ([LIMIT | {"require": "true"}], []):
        assert len(merge.merge_skills(base, skill(guards=[tighter]), skill(guards=theirs)).clashes) == 1


def test_a_merge_never_leaves_a_guard_with_neither_sides_tools():
    sides = (skill(guards=[LIMIT | {"tools": tools}]) for tools in (["a", "b"], ["a"], ["b"]))
    assert len(merge.merge_skills(*sides).clashes) == 1


def test_replacing_words_reaches_a_guards_message_and_never_its_condition():
    document = skill(guards=[LIMIT | {"message": "The amount {input.amount} is over 500."}])
    [guard] = apply(document, Replacement("amount", "sum"))[0].guards
    assert (guard.message, guard.require) == ("The sum {input.amount} is over 500.", LIMIT["require"])
