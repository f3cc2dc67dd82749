"""A public support desk's whole policy as guards, on its own tools and tasks."""

import copy

import pytest

from skills_app.spec import conditions
from tests.support import desk as policy

pytestmark = pytest.mark.embedded_only

# By their number from 0. Each exchanges an item for itself, where the policy asks for a different option.
BREAK_THE_POLICY = [18, 91, 108]
# The task is filed under another customer than the one whom its words and its calls are about.
CUSTOMERS = {64: "james_sanchez_3954"}


@pytest.fixture
def serve(cast, desk, call):
    policy.ship(cast, desk)

    def served(tool, arguments, session):
        run = call(tool, arguments, session)
        return call.confirm(run) if run.state == "waiting" else run

    return served


def identify(serve, desk, user_id, session):
    run = serve("find_user_id_by_email", {"email": desk.data["users"][user_id]["email"]}, session)
    assert run.state == "succeeded"


def test_each_rule_can_be_shown_as_rows_of_the_form():
    assert [each["title"] for each in policy.GUARDS if not conditions.parse(each["require"])] == []


def test_the_tasks_end_in_the_same_data_as_without_guards(serve, desk):
    original, plain, stopped, differing = policy.fresh_data(), policy.fresh_data(), [], []
    for number, task in enumerate(tasks := policy.tasks()):
        identify(serve, desk, CUSTOMERS.get(number, task["user_id"]), session := f"task {number}")
        for each in task["calls"]:
            text = policy.invoke(plain, each["tool"], copy.deepcopy(each["arguments"]))
            run = serve(each["tool"], each["arguments"], session)
            if run.error and not text.startswith("Error"):
                stopped.append((number, run.error.get("guard")))
        if desk.data != plain:
            differing.append(number)
        for data in (desk.data, plain):
            for table, rows in original.items():
                data[table] |= {key: copy.deepcopy(it) for key, it in rows.items() if data[table][key] != it}
    assert (len(tasks), differing) == (115, BREAK_THE_POLICY)
    assert stopped == [(number, policy.SWAP) for number in BREAK_THE_POLICY]


def test_mutated_calls_never_reach_the_service(serve, desk):
    users, orders = desk.data["users"], desk.data["orders"]
    examples = {
        task["calls"][-1]["tool"]: (task["user_id"], task["calls"][-1]["arguments"])
        for number, task in enumerate(policy.tasks())
        if task["calls"] and number not in [*BREAK_THE_POLICY, *CUSTOMERS]
    }
    for tool in policy.WRITES:
        user_id, arguments = examples[tool]
        stranger = next(name for name in users if name != user_id)
        identify(serve, desk, user_id, tool)
        identify(serve, desk, stranger, f"{tool} by a stranger")

        def stopped_by(session=tool, tool=tool, arguments=arguments, **changes):
            return serve(tool, arguments | changes, session).error["guard"]

        assert stopped_by("nobody yet") == stopped_by("") == "Identify the customer first"
        assert stopped_by(f"{tool} by a stranger").startswith("Only the customer's own")
        if tool in policy.WITH_PAYMENT:
            card = next(iter(users[stranger]["payment_methods"]))
            assert stopped_by(payment_method_id=card) == "Only the customer's own payment method"
        if order := orders.get(arguments.get("order_id")):
            status = order["status"]
            for order["status"] in {"pending", "processed", "delivered", "cancelled"} - {status}:
                assert stopped_by().startswith(f"Only a {status} order")
            order["status"] = status
    other_customer = serve("find_user_id_by_email", {"email": users[stranger]["email"]}, tool)
    assert other_customer.error["guard"] == "One customer a conversation, by email"
    assert set(desk.paths).isdisjoint(policy.WRITES)
