import pytest

from tests.support.builders import TEXT, http_tool, object_of

NUMBER = {"type": "number"}
LINE = object_of(product_id=TEXT, price=NUMBER, gift={"type": "boolean"})
ORDER = object_of(
    user_id=TEXT, status=TEXT, paid_at=TEXT, total=NUMBER, items={"type": "array", "items": LINE}
)
LOOK_UP = {"id": "order", "tool": "get_order", "inputs": {"order_id": "input.order_id"}}
PENDING = {
    "title": "Pending",
    "tools": ["refund"],
    "lookups": [LOOK_UP],
    "require": 'lookups.order.status == "pending"',
    "message": "It is {lookups.order.status}.",
}


def reader(name, parameter, **fields):
    parameters = object_of(**{parameter: TEXT}) | {"required": [parameter]}
    return http_tool(name, **fields) | {"parameters": parameters}


def table(name, reply):
    return {"name": name, "binding": {"kind": "table", "reply": reply}}


@pytest.fixture
def shop(cast, upstream):
    cast.connect(upstream.url)
    tools = [
        reader("get_order", "order_id", output=ORDER),
        reader("get_product", "product_id"),
        reader("find_user", "email", output=object_of(user_id=TEXT)),
        http_tool("refund", "POST", parameters={"order_id": TEXT, "amount": NUMBER}),
    ]
    return cast.create("orders", tools=tools)
