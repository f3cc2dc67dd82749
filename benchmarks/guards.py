"""A call that meets ten guards without look-ups, beside the same call without any."""

import tempfile
from pathlib import Path

from tests.support.builders import TEXT, http_tool
from tests.support.server import Server, eventually, installation

from . import no_op_service, rounds, tables

MOST_TIMES = 1.1
_ITEM = {"type": "object", "properties": {"id": TEXT, "price": {"type": "number"}}}
_PARAMETERS = {
    **dict.fromkeys(["order", "reason", "paid_at", "tier"], TEXT),
    "amount": {"type": "number"},
    "items": {"type": "array", "items": _ITEM},
}
_ARGUMENTS = {
    "order": "A1001",
    "reason": "broken",
    "paid_at": "2020-05-01T09:00:00+08:00",
    "tier": "gold",
    "amount": 120.5,
    "items": [{"id": f"P{number}", "price": 50.25} for number in range(3)],
}
_RULES = [
    "input.amount <= 500",
    "input.amount > 0",
    "input.reason in ['broken', 'late', 'wrong size']",
    "input.order.startsWith('A')",
    "!has(session.voucher)",
    "size(input.items) <= 5",
    "input.items.all(each, each.price < 1000)",
    "sum(input.items.map(each, each.price)) >= input.amount",
    "now - timestamp(input.paid_at) >= duration('1h')",
    "input.amount <= {'plain': 100, 'gold': 300}[input.tier]",
]


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        no_op_service.running() as service,
        installation(Path(folder) / "home") as environment,
        Server(environment, "--demo") as server,
    ):
        binding = {"connection": server.connect(service)}
        tools = [http_tool(name, "POST", "/orders", _PARAMETERS, binding) for name in ("guarded", "plain")]
        guards = [{"title": each, "tools": ["guarded"], "require": each, "message": "No."} for each in _RULES]
        server.ship(server.put("measured", tools=tools, guards=guards))
        sides = [_call(server, each["name"]) for each in tools]
        tables.header("Tool call", "Ten guards", "No guard", *tables.VERDICT)
        tables.ratio(
            "Write, median ms", *rounds.medians(*sides, rounds=100, each_round=3), at_most=MOST_TIMES
        )


def _call(server: Server, tool: str) -> rounds.Work:
    body = {"arguments": _ARGUMENTS, "session": "measured"}
    eventually(lambda: server.call(tool, **body).json().get("ok"), 300)
    post = rounds.Poster(server.url, {"Authorization": f"Bearer {server.demo['agent_key']}"})

    def call() -> None:
        reply = post(f"/api/v1/tools/{tool}/call", body)
        assert reply.get("result") == no_op_service.REPLY, reply

    return call


if __name__ == "__main__":
    main()
