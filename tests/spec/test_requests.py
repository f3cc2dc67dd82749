"""The risk of SOAP and GraphQL tools, and what stops their drafts."""

import pytest

from skills_app.spec import completeness, risk
from skills_app.spec.guard_changes import Sides
from skills_app.spec.xml_templates import ENVELOPES
from tests.support.builders import TEXT, http_tool, skill


def posting(path="/graphql", claim="read", **binding):
    tool = http_tool(method="POST", path=path, parameters={"id": TEXT}, binding=binding)
    return skill(tools=[tool | ({"risk": claim} if claim else {})])


def graphql(text="query ($id: ID) { order(id: $id) }", **more):
    return posting(body_format="graphql", graphql=text, **more)


def soap(xml="<Get/>", **more):
    return posting(body_format="soap11", xml=xml, **more)


def test_a_query_is_a_read_and_a_mutation_a_write():
    texts = ["{ a }", "# mutation\nquery mutation { a }", "fragment query on A { b } mutation { a }", "{"]
    assert [graphql(each, claim="").tools[0].risk for each in texts] == ["read", "read", "write", "write"]
    assert risk.lowered_tools([], [graphql()]) == []
    assert risk.lowered_tools([graphql()], [graphql("{ other }")]) == []


@pytest.mark.parametrize("live", [None, graphql()])
@pytest.mark.parametrize(
    "write",
    [
        graphql("mutation { order }"),
        graphql("query A { order } mutation B { order }"),
        graphql(path="/orders/7/cancel"),
        graphql(path="/orders/7/cancel?x=/graphql"),
        graphql(path="/graphql?query=mutation"),
        graphql(placements={"id": {"location": "query", "name": "query"}}),
        posting(graphql="{ order }"),
        soap(),
    ],
)
def test_a_write_that_claims_to_read_needs_an_admin(live, write):
    assert risk.lowered_tools([live], [write]) == ["lookup"]


def test_an_approved_soap_read_covers_only_that_request():
    others = [soap(), soap("<Delete/>"), soap("<Get><Mode>delete</Mode></Get>"), soap(soap_action="Delete")]
    assert [bool(risk.lowered_tools([soap()], [each])) for each in others] == [False, True, True, True]


@pytest.mark.parametrize(
    ("draft", "words"),
    [
        (graphql("{ order "), "not valid GraphQL, at line 1"),
        (graphql("{a" * 5000), "nested too deeply"),
        (graphql("subscription { a }"), "exactly one query"),
        (graphql("{ order }"), "Declare the variable $id"),
        (graphql("query ($id: ID, $more: Int!) { a }"), "no parameter named more"),
        (soap(""), "Paste a sample"),
        (soap("<a><b></a>"), "not valid XML"),
        (soap("<a>" * 5000 + "</a>" * 5000), "nested too deeply"),
        (soap('<!DOCTYPE a [<!ENTITY b "c">]><a/>'), "DOCTYPE"),
        (soap("<a>{order}</a>"), "no parameter named order"),
        (soap(f'<Envelope xmlns="{ENVELOPES["soap12"]}"/>'), "SOAP 1.2 envelope"),
        (soap(placements={"id": {"location": "header", "name": "SOAPAction"}}), "cannot be used as a header"),
        (soap(placements={"id": {"location": "body", "name": "a b"}}), "cannot be a name in XML"),
        (posting(placements={"id": {"location": "cookie", "name": "a=b"}}), "cannot be used as a cookie"),
        (posting(body_format="file", placements={"id": {"location": "query"}}), "Exactly one parameter"),
    ],
)
def test_a_request_that_could_not_be_sent_says_why(draft, words):
    [blocker] = completeness.tool_blockers(draft.tools[0])
    assert words in blocker.text()


@pytest.mark.parametrize(
    ("guarded", "other", "is_twin"),
    [
        (graphql("mutation { cancel }"), graphql("mutation { refund }"), False),
        (graphql("mutation { cancel __typename }"), graphql("mutation { refund __typename }"), False),
        (graphql("mutation { cancel }"), graphql("mutation { cancel __typename }"), True),
        (graphql("mutation { cancel }"), graphql("mutation { refund cancel }"), True),
        (graphql("mutation { cancel }"), graphql("mutation { ... on Mutation { cancel } }"), True),
        (graphql("mutation { cancel }"), posting(), True),
        (soap("<Cancel/>"), soap("<Refund/>"), False),
        (soap("<Cancel/>"), posting(media_type="text/xml"), True),
        (soap("<Cancel/>"), soap(f'<Envelope xmlns="{ENVELOPES["soap11"]}"><Body/></Envelope>'), True),
        (posting(media_type="text/xml"), soap("<Cancel/>"), True),
    ],
)
def test_a_tool_that_can_do_what_a_guarded_one_does_is_its_twin(guarded, other, is_twin):
    rules = skill(tools=[guarded.tools[0].model_dump()], guards=[{"title": "No", "require": "false"}])
    added = skill(name="more", team="others", tools=[other.tools[0].model_dump() | {"name": "again"}])
    sides = Sides({1: rules}, {1: rules, 2: added})
    assert [(each.twins, each.shed) for each in sides.changes] == [(("again",), ())] * is_twin
