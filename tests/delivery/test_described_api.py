"""Schemathesis makes up fitting and unfitting requests for every route. TEST_EXAMPLES sets how many."""

import os
import re
from collections import Counter
from itertools import pairwise

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.support.server import Server, ok

EXAMPLES = int(os.environ.get("TEST_EXAMPLES", "2"))


def existing_rows(server):
    """Path parameters by the word before them, since made-up ones get no further than 404."""
    run = ok(server.call("query_stock", {"product_id": "P10023"}))["run"]
    server.ship(server.put("gift_wrap"))
    change = server.submit(server.put("gift_wrap", not_for="Gift cards."))
    ok(server.admin.put("people/sample", json={"password": "a long enough phrase"}))
    return {
        **dict.fromkeys(["catalog", "skills", "merge"], "gift_wrap"),
        **dict.fromkeys(["environments", "values"], "staging"),
        **dict.fromkeys(["runs", "traces"], run),
        **dict.fromkeys(["people", "members"], "sample"),
        **dict.fromkeys(["releases", "versions", "webhooks"], 1),
        "tools": "query_stock",
        "changes": change,
        "connections": "sample",
        "teams": "shop",
        "agents": ok(server.admin.post("agents", json={"name": "sample", "environment": "staging"}))["id"],
    }


def kept_on(value, url):
    """A made-up address must never be called."""
    if isinstance(value, dict):
        return {key: kept_on(each, url) for key, each in value.items()}
    if isinstance(value, list):
        return [kept_on(each, url) for each in value]
    return url if isinstance(value, str) and "://" in value else value


def made_up_cases(operation, mode):
    cases = []

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode), st.integers(0, 3))
    def collect(case, dice):
        cases.append((case, dice < 3))

    try:
        collect()
    except (Unsatisfiable, schemathesis.core.control.SkipTest):
        # A route without input has no unfitting request.
        assert mode == GenerationMode.NEGATIVE
    return cases


def status_of(case, server, session, token):
    if isinstance(case.query, dict) and re.fullmatch(r"[\d.e+]+", str(case.query.get("wait"))):
        case.query["wait"] = 0
    request = case.as_transport_kwargs(server.url, headers={"Authorization": token})
    # Unread, since a stream of events never ends.
    with session.request(**request, stream=True, timeout=90) as reply:
        return reply.status_code


def test_no_request_is_answered_with_a_server_error(empty_installation, upstream):
    statuses, failures = Counter(), []
    with Server(empty_installation, "--demo") as server, requests.Session() as session:
        session.trust_env = False
        rows = existing_rows(server)
        schema = schemathesis.openapi.from_dict(ok(server.anonymous.get("openapi.json")))
        # Or most unfitting requests would only have a wrong key.
        schema.config.generation.update(with_security_parameters=False)
        operations = [result.ok() for result in schema.get_all_operations()]
        # What takes things away comes last, so that the others still find them.
        for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):
            is_for_agents = {"agentKey": []} in operation.definition.raw.get("security", [])
            token = (server.agent if is_for_agents else server.admin).headers["Authorization"]
            words = operation.path.split("/")
            existing = {
                word.strip("{}"): rows[before]
                for before, word in pairwise(words)
                if word.startswith("{") and before in rows
            }
            for mode in GenerationMode:
                for case, uses_existing in made_up_cases(operation, mode):
                    case.body = kept_on(case.body, upstream.url)
                    if uses_existing and existing:
                        case.path_parameters = {**case.path_parameters, **existing}
                    status = status_of(case, server, session, token)
                    statuses[status] += 1
                    if status >= 500:
                        failures.append(f"{status} {case.as_curl_command()[:400]}")
    print(f"{len(operations)} operations, {statuses.total()} requests: {dict(sorted(statuses.items()))}")
    assert not failures, "\n".join([*failures, server.output[-6000:]])
    assert "Traceback" not in server.output, server.output
    # Else the requests were turned away at the door, and showed nothing.
    assert statuses[200] > len(operations) / 2 > statuses[401]
