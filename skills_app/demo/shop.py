"""The demo shop's HTTP service. Its state is in memory, and each token has a store of its own."""

import asyncio
import inspect
import random
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import uvicorn
from pydantic import BaseModel, ConfigDict, Field
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

Record = dict[str, Any]

CUSTOMER = "u1001"
_NEXT_DAY_CITIES = {"上海", "杭州", "苏州", "shanghai", "hangzhou", "suzhou"}
_PRODUCTS = {
    "P10023": {"name": "无线降噪耳机 Wireless headphones", "price": 399, "quantity": 42},
    "P10024": {"name": "机械键盘 Mechanical keyboard", "price": 599, "quantity": 0},
    "P10025": {"name": "纯棉T恤 Cotton T-shirt", "price": 79, "quantity": 310},
}
_DISCOUNTS = {
    "WELCOME10": {"valid": True, "percent_off": 10, "minimum_spend": 100},
    "SUMMER20": {"valid": False, "percent_off": 20, "minimum_spend": 200},
}
_REPAIRS = {"R2001": {"days_left": 2}, "R2002": {"days_left": 0}, "R2003": {"days_left": 5}}


class Declined(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _orders() -> dict[str, Record]:
    rows = [
        ("A1001", CUSTOMER, "P10023", "delivered", 3),
        ("A1002", CUSTOMER, "P10025", "paid", None),
        ("A1003", CUSTOMER, "P10024", "delivered", 45),
        ("A1004", CUSTOMER, "P10024", "delivered", 2),
        ("B2001", "u2002", "P10025", "shipped", None),
    ]
    return {
        order_id: {
            "order_id": order_id,
            "user_id": user_id,
            "product_id": product_id,
            "amount": _PRODUCTS[product_id]["price"],
            "status": status,
            "days_since_delivery": days,
            "address": "上海市示例路 1 号",
        }
        for order_id, user_id, product_id, status, days in rows
    }


@dataclass
class Store:
    orders: dict[str, Record] = field(default_factory=_orders)
    # Every write that was carried out. The shop ignores idempotency keys, so that a repeat would show.
    ledger: list[Record] = field(default_factory=list)

    def stock(self, product_id: str) -> Record:
        product = _find(_PRODUCTS, product_id, "product")
        return {"product_id": product_id.upper(), **product, "in_stock": product["quantity"] > 0}

    def delivery(self, product_id: str, city: str) -> Record:
        if not self.stock(product_id)["in_stock"]:
            raise Declined(409, "This product is out of stock, so it has no delivery date.")
        days = 1 if city.casefold().removesuffix("市") in _NEXT_DAY_CITIES else 3
        return {
            "city": city,
            "days": days,
            "arrives_on": str(datetime.now(UTC).date() + timedelta(days=days)),
        }

    def pick_up_points(self) -> str:
        """Returns a long page of plain text."""
        lines = [
            f"{city} #{number}: 示例路 {7 * number} 号, {8 + number % 3}:00–{19 + number % 4}:00"
            for city in ("上海 Shanghai", "杭州 Hangzhou", "苏州 Suzhou", "北京 Beijing", "成都 Chengdu")
            for number in range(1, 31)
        ]
        return "\n".join(["自提点 Pick-up points", *lines])

    def discount(self, code: str) -> Record:
        return {"code": code.upper(), **_find(_DISCOUNTS, code, "discount code")}

    def order(self, order_id: str, user_id: str) -> Record:
        own = {key: order for key, order in self.orders.items() if order["user_id"] == user_id}
        return _find(own, order_id, "order")

    def change_address(self, order_id: str, user_id: str, address: str) -> Record:
        order = self.order(order_id, user_id)
        if order["status"] != "paid":
            raise Declined(409, "This order has already left the warehouse.")
        order["address"] = address
        self.ledger.append({"write": "address", "order_id": order["order_id"], "address": address})
        return order

    def refund_eligibility(self, order_id: str, user_id: str) -> Record:
        order = self.order(order_id, user_id)
        reason = None
        if order["status"] == "refunded":
            reason = "This order has already been refunded."
        elif (order["days_since_delivery"] or 0) > 7:
            reason = "This order was delivered more than 7 days ago."
        return {
            "order_id": order["order_id"],
            "eligible": not reason,
            "reason": reason,
            "amount": order["amount"],
        }

    def refund(self, order_id: str, user_id: str, reason: str = "") -> Record:
        verdict = self.refund_eligibility(order_id, user_id)
        if not verdict["eligible"]:
            raise Declined(409, verdict["reason"])
        self.order(order_id, user_id)["status"] = "refunded"
        refund = {
            "refund_id": f"R{len(self.ledger) + 1:04}",
            "order_id": verdict["order_id"],
            "amount": verdict["amount"],
        }
        self.ledger.append({"write": "refund", **refund, "reason": reason})
        return refund

    def repair(self, ticket: str) -> Record:
        ticket = f"R{ticket.upper().removeprefix('R')}"
        return {"ticket": ticket, **_find(_REPAIRS, ticket, "repair")}

    def voucher(self, order_id: str, user_id: str, amount: str) -> Record:
        order_id = self.order(order_id, user_id)["order_id"]
        voucher = {"voucher_id": f"V{len(self.ledger) + 1:04}", "order_id": order_id, "amount": int(amount)}
        self.ledger.append({"write": "voucher", **voucher})
        return voucher


def _find(records: dict[str, Record], key: str, kind: str) -> Record:
    if key.upper() not in records:
        raise Declined(404, f"There is no {kind} {key}.")
    return records[key.upper()]


class Switches(BaseModel):
    model_config = ConfigDict(extra="forbid")

    delay_seconds: float = Field(0, ge=0, le=600)
    failure_rate: float = Field(0, ge=0, le=1)


@dataclass
class Branch:
    store: Store = field(default_factory=Store)
    switches: Switches = field(default_factory=Switches)


def create_app(tokens: list[str]) -> Starlette:
    branches = {f"Bearer {token}": Branch() for token in tokens}

    def branch_of(request: Request) -> Branch:
        if branch := branches.get(request.headers.get("authorization", "")):
            return branch
        raise Declined(401, "The token is wrong.")

    def business(method: str, path: str, operation: Callable[..., Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            branch, values = branch_of(request), await _values(request, operation)
            await asyncio.sleep(branch.switches.delay_seconds)
            if random.random() < branch.switches.failure_rate:
                raise Declined(503, "The shop is switched to fail.")
            answer = operation(branch.store, **values)
            return PlainTextResponse(answer) if isinstance(answer, str) else JSONResponse(answer)

        return Route(path, endpoint, methods=[method])

    async def overview(request: Request) -> Response:
        branch = branch_of(request)
        return JSONResponse({"switches": branch.switches.model_dump(), "ledger": branch.store.ledger})

    async def set_switches(request: Request) -> Response:
        branch_of(request).switches = Switches.model_validate_json(await request.body())
        return await overview(request)

    routes = [
        Route("/", overview),
        Route("/switches", set_switches, methods=["PUT"]),
        business("GET", "/stock/{product_id}", Store.stock),
        business("GET", "/delivery", Store.delivery),
        business("GET", "/pick-up-points", Store.pick_up_points),
        business("GET", "/discounts/{code}", Store.discount),
        business("GET", "/orders/{order_id}", Store.order),
        business("PUT", "/orders/{order_id}/address", Store.change_address),
        business("GET", "/orders/{order_id}/refund-eligibility", Store.refund_eligibility),
        business("POST", "/refunds", Store.refund),
        business("GET", "/repairs/{ticket}", Store.repair),
        business("POST", "/vouchers", Store.voucher),
    ]
    return Starlette(routes=routes, exception_handlers={Declined: _decline, ValueError: _decline})


@contextmanager
def running(tokens: list[str], preferred_port: int = 0) -> Iterator[int]:
    """Serves the shop on loopback from a thread, and gives its port."""
    try:
        listener = socket.create_server(("127.0.0.1", preferred_port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    config = uvicorn.Config(
        create_app(tokens), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="demo-shop", daemon=True)
    with listener:
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


async def _values(request: Request, operation: Callable[..., Any]) -> dict[str, str]:
    body = await request.json() if await request.body() else {}
    given = {**request.query_params, **(body if isinstance(body, dict) else {}), **request.path_params}
    _store, *parameters = inspect.signature(operation).parameters.values()
    if missing := [each.name for each in parameters if each.name not in given and each.default is each.empty]:
        raise Declined(400, f"Send {', '.join(missing)}.")
    return {each.name: str(given[each.name]) for each in parameters if each.name in given}


async def _decline(request: Request, error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, error.status if isinstance(error, Declined) else 400)
