from tests.support import html, routes
from tests.support.routes import API, PAGES
from tests.support.scene import ask, undone

AWKWARD = ["", "\x00", "x" * 6000, "9" * 30, "-1", "退'\"<%\n"]
AWKWARD_JSON = [*AWKWARD, None, True, -1, 10**30, 1.5, [], [None], ["\x00"], [[]], {}, {"a": "\x00"}]


def test_bad_input_to_the_api_gets_a_problem_document_and_never_a_500(cast, scene):
    for route in API:
        bodies = [b"{", b"\xff", b"null", b"[]", b'{"unknown": 1}'] if route.method in ("POST", "PUT") else []
        fields = route.body if bodies and isinstance(route.body, dict) else {}
        bodies += [{**fields, name: value} for name in fields for value in AWKWARD_JSON]
        for body in bodies:
            with undone():
                response = ask(cast, scene, route, "admin", body)
            assert response.status_code < 400 or response["Content-Type"] == "application/problem+json"


def test_bad_addresses_and_queries_never_give_a_500(cast, scene):
    names = [
        "page",
        "q",
        "team",
        "tag",
        "state",
        "before",
        "after",
        "skill",
        "remove",
        "since",
        "until",
        "tab",
        "title",
        "session",
        "release",
        "days",
        "run",
    ]
    for route in [*PAGES, *API]:
        for value in ["9" * 30, "%00", "%E9%80%80%FF", "9999-12-31"]:
            query = "&".join(f"{name}={value}" for name in names)
            with_query = routes.Route(
                route.method, f"{route.path.partition('?')[0]}?{query}", route.allowed, route.body
            )
            takes_values = "{" in route.path or "{" in str([*route.body.values()])
            for each, values in [(with_query, scene), *[(route, dict.fromkeys(scene, value))] * takes_values]:
                with undone():
                    assert ask(cast, values, each, "admin").status_code < 500


def test_bad_input_to_a_form_never_gives_a_500(cast, scene):
    for route in PAGES:
        if route.method == "POST" and routes.Route("GET", route.path, route.allowed, route.body) in PAGES:
            page = html.soup(ask(cast, scene, routes.Route("GET", route.path, set()), "admin"))
            form = html.controls(page.main or page)
            for name in form.keys() - {"csrfmiddlewaretoken"}:
                for value in AWKWARD:
                    filled = {key: text or "a_long_value" for key, text in form.items() if key != "email"}
                    with undone():
                        assert ask(cast, scene, route, "admin", {**filled, name: value}).status_code < 500
