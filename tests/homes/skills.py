"""A skill of each binding, which between them use most fields of the document."""

from tests.support.builders import TEXT, branch, call, finish, http_tool, object_of


def _skill(name, description, tool=None, **fields):
    tools = [{"name": name, **tool}] if tool else []
    return {"team": "shop", "name": name, "description": description, "tools": tools, **fields}


_PRODUCT = object_of(["product_id"], product_id={**TEXT, "description": "Such as P10023."})
_SIZE = {**TEXT, "enum": ["S", "M"], "x-aliases": {"M": ["medium", "中号"]}, "default": "S"}

SKILLS = [
    _skill(
        "stock",
        "Use when a buyer asks whether a product is in stock.",
        {
            **http_tool("stock", path="/stock/{product_id}"),
            "parameters": _PRODUCT,
            "output": object_of(quantity={"type": "integer"}),
            "timeout": 20,
            "errors": [{"when": "reply.quantity < 0", "message": "Counted {reply.quantity}."}],
            "fallback": [{"kind": "last_good"}, {"kind": "handoff", "queue": "support", "reason": "Down."}],
            "shape": {"fields": ["quantity"]},
            "shared_with": ["billing"],
        },
        title="查库存",
        not_for="Where an order is.",
        returns="How many are left.",
        rules="Never promise a delivery date.",
        examples=["Is this still available?", "还有货吗", "How many are left?"],
        keywords=["in stock", "库存"],
        negative_keywords=["stock market"],
        patterns=[r"P\d{5}"],
        priority=2,
        tags=["catalog"],
        cases=[{"message": "Do you have it in stock?", "must_pass": True}],
    ),
    _skill(
        "care_guide",
        "Use when a buyer asks how to wash something.",
        {"binding": {"kind": "documents"}},
        references={"care.md": "# Wool\n\nWash wool by hand.\n"},
        cases=[{"message": "How do I wash wool?", "passage": {"heading": "Wool"}}],
    ),
    _skill(
        "refund",
        "Use to refund an order.",
        http_tool("refund", "DELETE", "/orders/{order}", {"order": {**TEXT, "x-sensitive": True}}),
    ),
    _skill(
        "opening_hours",
        "Use when a buyer asks when the shop is open.",
        {"binding": {"kind": "table", "reply": "9 to 17"}},
        keywords=["open"],
        cases=[{"message": "When are you open?", "must_pass": True}],
    ),
    _skill(
        "sizes",
        "Use for the measures of a size.",
        {
            "parameters": object_of(size=_SIZE),
            "binding": {"kind": "table", "rows": [{"size": "S", "cm": 90}, {"size": "M", "cm": 98.5}]},
        },
    ),
    _skill(
        "points",
        "Use for a member's loyalty points.",
        {
            "risk": "read",
            "parameters": object_of(user_id=TEXT),
            "context": ["user_id"],
            "binding": {"kind": "python", "handler": "loyalty_points"},
        },
    ),
    _skill(
        "reserve",
        "Use to put a product aside.",
        {"parameters": _PRODUCT, "binding": {"kind": "mcp", "connection": "shop", "path": "/mcp"}},
    ),
    _skill("show_map", "Use to show the way to the shop.", {"risk": "read", "binding": {"kind": "client"}}),
    _skill(
        "can_ship",
        "Use when a buyer asks whether a product can be sent today.",
        {
            "risk": "read",
            "parameters": _PRODUCT,
            "binding": {
                "kind": "workflow",
                "steps": [
                    call("count", "stock", {"product_id": "input.product_id"}),
                    branch(
                        "if_none",
                        "steps.count.quantity == 0",
                        [{"id": "ask", "kind": "handoff", "queue": "warehouse", "reason": "None are left."}],
                    ),
                    finish(left="steps.count.quantity"),
                ],
                "cases": [
                    {
                        "arguments": {"product_id": "P1"},
                        "results": {"count": {"quantity": 0}},
                        "expect": ["stock"],
                    }
                ],
            },
        },
    ),
    _skill(
        "complaints",
        "Use when a buyer is upset.",
        rules="先道歉，再给办法。\n\nApologise first.",
        references={"tone.md": "# Tone\nCalm, and <brief>."},
    ),
    _skill(
        "identify",
        "Use to find out who the buyer is.",
        {
            "parameters": object_of(["phone"], phone=TEXT),
            "binding": {"kind": "table", "reply": {"id": "u7"}},
            "remember": {"buyer": "result.id"},
        },
    ),
    _skill(
        "voucher",
        "Use to give a buyer a voucher.",
        {
            **http_tool("voucher", "POST", "/vouchers", {"amount": {"type": "number"}}),
            "confirm": {"text": "A voucher for {input.amount}?"},
        },
        needs=["identify"],
        guards=[
            {
                "title": "大额须主管批准",
                "lookups": [{"id": "member", "tool": "points", "inputs": {}}],
                "require": "has(session.buyer) && input.amount <= lookups.member.points",
                "otherwise": "escalate",
                "message": "A supervisor has to allow this.",
            }
        ],
    ),
    _skill("label", "Use to fetch a parcel's label.", http_tool("label", path="/label")),
    _skill(
        "policy",
        "Use for the rules on warranties.",
        {"binding": {"kind": "documents"}},
        references={"policy.md": "# Warranty\nThe warranty lasts two years.\n\n# 发票\n发票在七天内开具。"},
    ),
]
