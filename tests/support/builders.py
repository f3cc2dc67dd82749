"""Skill documents for tests."""

from hypothesis import strategies as st

from skills_app.spec import documents


def skill_data(name="gift_wrap", **fields):
    tool = {"name": name, "binding": {"kind": "table", "reply": {"available": True}}}
    return {"team": "shop", "name": name, "description": "Use for gift wrap.", "tools": [tool], **fields}


def skill(name="gift_wrap", **fields):
    return documents.parse(skill_data(name, **fields))


def http_tool(name="lookup", method="GET", path="/items", parameters=None, binding=None, **fields):
    return {
        "name": name,
        "parameters": {"type": "object", "properties": parameters or {}},
        "binding": {"kind": "http", "connection": "shop", "method": method, "path": path, **(binding or {})},
        **fields,
    }


def object_of(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def call(id, tool="lookup", inputs=None, **fields):
    return {"id": id, "kind": "call", "tool": tool, "inputs": inputs or {}, **fields}


def branch(id, condition, then=(), otherwise=()):
    return {"id": id, "kind": "if", "condition": condition, "then": list(then), "otherwise": list(otherwise)}


def finish(id="done", **fields):
    return {"id": id, "kind": "result", "fields": fields}


def workflow(*steps, name="flow", cases=(), **fields):
    binding = {"kind": "workflow", "steps": list(steps), "cases": list(cases)}
    return {"name": name, "risk": "read", "binding": binding, **fields}


TEXT = {"type": "string"}

texts = st.text(st.sampled_from(list("ab 1,;，、退款\n\r\t\"'<>&{}\\")), max_size=8)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
_TYPES = [
    "string",
    "integer",
    "number",
    "boolean",
    "array",
    "object",
    ["string", "null"],
    ["string", "number"],
]


def _schemas(inner):
    return st.fixed_dictionaries(
        {},
        optional={
            "type": st.sampled_from(_TYPES),
            "description": texts,
            "default": json_values,
            "enum": st.lists(json_values, max_size=3),
            "minimum": st.integers() | st.just(1.0),
            "maxLength": st.integers(0, 9),
            "format": st.sampled_from(["date", "int64", ""]),
            "required": st.lists(texts, unique=True, max_size=2),
            "x-vendor": json_values,
            "properties": st.dictionaries(texts, inner, max_size=3),
            "items": inner,
            "anyOf": st.lists(inner, min_size=1, max_size=2),
        },
    )


schemas = _schemas(st.recursive(st.booleans() | _schemas(st.just({})), _schemas, max_leaves=3))
_placements = st.fixed_dictionaries(
    {"location": st.sampled_from(["query", "header", "cookie"]), "name": texts}
)
_sources = texts | st.sampled_from(
    [
        *(
            "input.a",
            "steps.one.b",
            'steps.one["c.d"]',
            "steps.two[0]",
            '"1"',
            "1",
            "true",
            '" a\\n"',
            "1.50",
            "null",
        ),
        *('input.a == "1" && steps.one.b > 2', "input.a != true || input.a == input.b", '"x" in input.a'),
    ]
)
_ids = st.sampled_from(["one", "two", "step_1"])
_calls = st.fixed_dictionaries(
    {"id": _ids, "kind": st.just("call"), "tool": st.sampled_from(["", "Second", "third", "gone"])},
    optional={"inputs": st.dictionaries(texts, _sources, max_size=2), "retries": st.just(0), "queue": texts},
)
steps = st.recursive(
    _calls
    | st.fixed_dictionaries(
        {"id": _ids, "kind": st.just("result"), "fields": st.dictionaries(texts, _sources, max_size=2)}
    )
    | st.fixed_dictionaries({"id": _ids, "kind": st.just("message"), "text": texts, "refusal": st.booleans()})
    | st.fixed_dictionaries({"id": _ids, "kind": st.just("handoff"), "reason": texts, "queue": texts}),
    lambda inner: (
        st.builds(branch, _ids, _sources, st.lists(inner, max_size=2), st.lists(inner, max_size=1))
        | st.fixed_dictionaries(
            {"id": _ids, "kind": st.just("each"), "items": _sources, "steps": st.lists(inner, max_size=2)}
        )
        | st.fixed_dictionaries(
            {"id": _ids, "kind": st.just("parallel"), "steps": st.lists(_calls, max_size=2)}
        )
    ),
    max_leaves=4,
)
_cases = st.fixed_dictionaries(
    {
        "title": texts,
        "results": st.dictionaries(_ids, json_values),
        "failures": st.lists(_ids, max_size=2, unique=True),
    }
)
workflows = st.fixed_dictionaries(
    {"kind": st.just("workflow"), "steps": st.lists(steps, max_size=3), "cases": st.lists(_cases, max_size=1)}
)
_fallbacks = st.one_of(
    st.sampled_from([{"kind": "last_good", "hours": 3}, {"kind": "tool", "tool": "third"}]),
    st.fixed_dictionaries({"kind": st.just("reply"), "reply": json_values}),
    st.fixed_dictionaries({"kind": st.just("handoff"), "reason": texts}),
)
_bindings = st.one_of(
    workflows,
    st.fixed_dictionaries({"kind": st.just("python"), "handler": texts, "connection": texts}),
    st.fixed_dictionaries({"kind": st.just("mcp"), "connection": texts, "path": texts, "tool": texts}),
    st.sampled_from([{"kind": "client"}, {"kind": "documents"}]),
    st.fixed_dictionaries(
        {
            "kind": st.just("table"),
            "reply": json_values,
            "rows": st.lists(st.dictionaries(texts, json_values, max_size=2), max_size=2),
        }
    ),
    st.fixed_dictionaries(
        {"kind": st.just("http"), "connection": texts, "path": texts},
        optional={
            "method": st.sampled_from(["GET", "POST"]),
            "body_format": st.sampled_from(["form", "multipart", "file", "xml", "soap11", "graphql"]),
            "charset": st.just("gbk"),
            "xml": texts,
            "graphql": texts,
            "soap_action": st.just("urn:get"),
            "placements": st.dictionaries(texts, _placements, max_size=2),
        },
    ),
)
_named_tools = st.sampled_from(["gift_wrap", "Second", "third", "gone"])
_guard_sources = _sources | st.sampled_from(
    [
        "input.a <= 500",
        "lookups.one.b == session.user_id",
        "!has(session.b)",
        "item.a",
        "result.a",
        "context.a",
    ]
)
_lookups = st.lists(
    st.fixed_dictionaries(
        {"id": _ids, "tool": _named_tools | st.just("")},
        optional={"for_each": _guard_sources, "inputs": st.dictionaries(texts, _guard_sources, max_size=2)},
    ),
    max_size=2,
)
_objects = st.dictionaries(texts, json_values, max_size=2)
_guard_cases = st.fixed_dictionaries(
    {"title": texts, "allowed": st.booleans()},
    optional={
        **dict.fromkeys(["arguments", "context", "session"], _objects),
        "tool": _named_tools,
        "lookups": st.dictionaries(_ids, json_values, max_size=2),
        "now": st.just("2026-05-01T09:00+08:00"),
    },
)
guards = st.fixed_dictionaries(
    {"title": texts, "require": _guard_sources},
    optional={
        "tools": st.lists(_named_tools, max_size=2, unique=True),
        "lookups": _lookups,
        "otherwise": st.sampled_from(["escalate", "handoff"]),
        "queue": texts,
        "wait_hours": st.just(2),
        "message": texts,
        "mode": st.just("watch"),
        "cases": st.lists(_guard_cases, max_size=1),
    },
)
_tools = st.fixed_dictionaries(
    {"name": st.sampled_from(["gift_wrap", "Second", "third"])},
    optional={
        "description": texts,
        "parameters": schemas,
        "output": schemas,
        "binding": _bindings,
        "risk": st.sampled_from(["read", "destructive"]),
        "context": st.lists(texts, max_size=2),
        "timeout": st.integers(1, 9),
        "idempotent": st.booleans(),
        "fallback": st.lists(_fallbacks, max_size=2),
        "errors": st.lists(st.fixed_dictionaries({"when": _sources, "message": texts}), max_size=1),
        "shape": st.fixed_dictionaries(
            {"fields": st.lists(texts, max_size=2), "top": st.just(0), "summary": texts}
        ),
        "shared_with": st.lists(st.sampled_from(["billing", "gone"]), unique=True),
        "remember": st.dictionaries(texts, _guard_sources, max_size=2),
        "confirm": st.fixed_dictionaries({}, optional={"text": texts, "lookups": _lookups}),
    },
)
skills = st.fixed_dictionaries(
    {"team": st.just("shop"), "name": st.just("gift_wrap")},
    optional={
        **dict.fromkeys(["title", "description", "not_for", "returns", "rules"], texts),
        **dict.fromkeys(["examples", "keywords", "patterns"], st.lists(texts, max_size=3)),
        "priority": st.integers(-9, 9),
        "cases": st.just([{"message": "Is it free?"}]),
        "references": st.dictionaries(texts, texts, max_size=2),
        "tools": st.lists(_tools, max_size=2, unique_by=lambda tool: tool["name"]),
        "guards": st.lists(guards, max_size=2),
        "needs": st.lists(st.sampled_from(["refunds", "delivery"]), unique=True),
        "offer": st.sampled_from(["always", "never"]),
    },
).map(documents.parse)

REFUNDS = {
    "title": "Refunds",
    "description": "Use when a buyer wants money back for an order.",
    "examples": ["I want my money back", "Please refund my order", "How do I return this and get repaid"],
    "cases": [{"message": "Can I get my money back for this parcel"}, {"message": "refund my parcel please"}],
}
DELIVERY = {
    "title": "Delivery",
    "description": "Use when a buyer asks when a shipment arrives.",
    "examples": ["When will it arrive", "How long does shipping take", "Track my shipment"],
}
