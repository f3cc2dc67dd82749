"""A small shop with guards, for the tests of what the runtime enforces."""

from tests.support.builders import TEXT, http_tool

ORDERS = {
    "mine": {"user_id": "ann", "status": "paid", "total": "120.00", "note": "private words"},
    "theirs": {"user_id": "bob", "status": "paid", "total": 80, "note": "private words"},
}
ORDER = {"id": "order", "tool": "get_order", "inputs": {"order_id": "input.order_id"}}
REFUND = {"order_id": TEXT, "amount": {"type": "number"}}
TOOLS = {
    "identify": {"parameters": {"name": TEXT}, "remember": {"user_id": "result.user_id"}},
    "get_order": {"parameters": {"order_id": TEXT}},
    "refund": {"method": "POST", "parameters": REFUND},
    "voucher": {"method": "POST", "remember": {"voucher": "result.code"}},
}


def guard(require, title="The rule", tools=("refund",), **fields):
    return {"title": title, "tools": list(tools), "require": require, "message": f"{title}: no.", **fields}


def tool(name, **fields):
    return http_tool(name, path=f"/{name}", **TOOLS.get(name, {}) | fields)


SMALL = guard("input.amount <= 100", "Small refunds")
OWN = guard("lookups.order.user_id == session.user_id", "Own order", lookups=[ORDER])
ONCE = guard("!has(session.voucher)", "One voucher", ["voucher"])
TOO_MUCH, LITTLE = {"order_id": "mine", "amount": 101}, {"order_id": "mine", "amount": 5}


class Shop:
    def __init__(self, cast, service):
        self.cast, self.service, self.orders = cast, service, {key: dict(it) for key, it in ORDERS.items()}
        # By tool, what answers in place of the usual.
        self.instead = {}
        service.behaviour = self._answer
        cast.connect(service.url)

    def ship(self, *guards, tools=(), **fields):
        """Publishes the tools in one skill, and the guards in another."""
        every = {name: tool(name) for name in TOOLS} | {each["name"]: each for each in tools}
        self.tools = self.cast.create("orders", tools=list(every.values()), **fields)
        self.rules = self.cast.create("rules", tools=[], offer="never", guards=list(guards))
        assert self.cast.ship(self.tools, self.rules).state == "published"

    @property
    def paths(self):
        return self.service.paths

    def _answer(self, handler):
        name, query = handler.received.path.rpartition("/")[2], dict(handler.received.query)
        if name in self.instead:
            self.instead[name](handler)
        elif name == "get_order":
            order = self.orders.get(query["order_id"])
            handler.reply(order or {"error": "private words"}, 200 if order else 404)
        else:
            handler.reply({"user_id": query["name"]} if name == "identify" else {"code": "V1"})


def stopped_by(run):
    return (run.error or {}).get("guard")
