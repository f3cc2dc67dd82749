"""Each page and route, asked by each kind of caller."""

import pytest

from console.delivery.app import ROUTES
from tests.support import routes
from tests.support.routes import ANYONE, API, FOR_AGENTS, PAGES, PEOPLE, shape
from tests.support.scene import ask, undone


def test_no_route_is_missing_from_the_matrix():
    listed = {(route.method, shape(route.path)) for route in [*PAGES, *API, *FOR_AGENTS]}
    views = dict(routes.configured_views())
    assert {path for _, path in listed} == {*views, *(shape(route.path) for route in ROUTES)}
    for path, view in views.items():
        methods = {
            method.upper()
            for method in ("get", "post", "put", "patch", "delete")
            if hasattr(getattr(view, "cls", None), method)
        }
        assert {(method, path) for method in methods} <= listed
    assert {(method, shape(route.path)) for route in ROUTES for method in route.methods - {"HEAD"}} <= listed


def test_no_page_takes_a_method_that_the_matrix_leaves_out(cast, scene):
    listed = {(route.method, route.path) for route in PAGES}
    unlisted = {(method, path) for _, path in listed for method in ("GET", "POST")} - listed
    # Django's own view answers a GET with a redirect, and does nothing.
    for method, path in unlisted - {("GET", "language/")}:
        assert (path, ask(cast, scene, routes.Route(method, path, set()), "admin").status_code) == (path, 405)


@pytest.mark.parametrize("caller", sorted(ANYONE))
def test_each_caller_gets_what_the_matrix_says(cast, scene, caller):
    wrong = []
    for route in [*PAGES, *API]:
        with undone():
            response = ask(cast, scene, route, caller)
        status, to_sign_in = response.status_code, response.get("Location", "").startswith("/sign-in/?next=")
        if caller in route.allowed:
            # A page is posted with an empty form, which it shows again with its errors.
            is_right = (status < 400 and not to_sign_in) or (status == 422 and route in PAGES)
        elif caller in PEOPLE:
            is_right = status == 403 or (
                status == 404
                and any(
                    run in route.path
                    for run in ("{run}", "{turn}", "{call}", "{judged}", "{import}", "{file}")
                )
            )
        else:
            is_right = status == 401 if route in API else to_sign_in
        if not is_right:
            wrong.append((route.method, route.path, status))
    assert wrong == []


def test_only_an_agent_key_opens_the_agents_routes(server):
    run = server.call("refund_order", {"order_id": "A1002"}).json()["run"]
    waiting = server.call("stock_and_delivery", {"product_id": "P10023"}).json()["run"]
    callers = {"signed out": server.anonymous, "agent key": server.agent}
    callers |= {name: getattr(server, name) for name in ("editor", "approver", "admin")}
    for route in FOR_AGENTS:
        path = route.path.format(skill="query_stock", tool="query_stock", id=run, waiting=waiting)
        for caller, client in callers.items():
            # A stream of notices has no end to wait for.
            with client.stream(route.method, f"{server.url}/{path}", json=route.body or None) as response:
                status = response.status_code
            # This server has no language model.
            allowed = {"api/v1/chat": 409, "api/v1/reports": 201}.get(route.path, 200)
            # And this run has no file.
            allowed = 404 if "/files/" in route.path else allowed
            assert (route.path, caller, status) == (
                route.path,
                caller,
                allowed if caller in route.allowed else 401,
            )


def test_lists_show_an_outsider_nothing_of_another_team(cast, scene):
    for route in [*PAGES, *API]:
        if route.method == "GET" and "outsider" in route.allowed and "openapi" not in route.path:
            assert "gift_wrap" not in (text := ask(cast, scene, route, "outsider").text), route.path
            assert ">Two<" not in text
