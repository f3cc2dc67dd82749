"""The business words for a skill document's fields and values."""

from django.utils.translation import gettext_lazy as _

from skills_app.models import Agent

SKILL_FIELDS = {
    "team": _("Team"),
    "name": _("Technical name"),
    "title": _("Title"),
    "description": _("When to use it"),
    "not_for": _("What it is not for"),
    "returns": _("What it returns"),
    "rules": _("Special rules"),
    "examples": _("Example phrases"),
    "keywords": _("Keywords"),
    "negative_keywords": _("Words that rule it out"),
    "patterns": _("Patterns"),
    "priority": _("Priority"),
    "tags": _("Tags"),
    "cases": _("Test cases"),
    "references": _("Reference files"),
    "tools": _("Tools"),
    "guards": _("Guards"),
    "needs": _("Companions"),
    "offer": _("When it is offered"),
    "model_written": _("Examples written by a model"),
}
OFFERS = {
    "matched": _("When a message matches it"),
    "always": _("Always offer"),
    "never": _("Never: it only holds guards"),
}
SPEAKERS = {"user": _("User"), "agent": _("Agent")}
TOOL_FIELDS = {
    "name": _("Tool name"),
    "description": _("What this tool does"),
    "risk": _("Risk"),
    "parameters": _("Parameters"),
    "output": _("Output fields"),
    "context": _("Filled by the system"),
    "binding": _("How it runs"),
    "timeout": _("Time limit in seconds"),
    "idempotent": _("Safe to send twice"),
    "retries": _("Retries"),
    "fallback": _("If the service fails"),
    "errors": _("Replies that mean an error"),
    "shape": _("What the model gets"),
    "only_in_workflows": _("Only inside workflows"),
    "shared_with": _("Teams whose workflows may use it"),
    "remember": _("Facts to remember"),
    "confirm": _("Question for the user"),
}
GUARD_FIELDS = {
    "title": _("Title"),
    "tools": _("Before these tools"),
    "lookups": _("Look-ups"),
    "require": _("What must hold"),
    "otherwise": _("Otherwise"),
    "queue": _("Queue"),
    "wait_hours": _("Hours that a supervisor has to answer"),
    "message": _("Message for the model"),
    "mode": _("Mode"),
    "cases": _("Guard tests"),
}
LOOKUP_FIELDS = {"id": _("Name"), "tool": _("Tool"), "for_each": _("For each of"), "inputs": _("Inputs")}
CONFIRM_FIELDS = {"text": _("Question"), "lookups": _("Look-ups")}
OTHERWISE = {
    "refuse": _("Refuse the call"),
    "escalate": _("Ask a supervisor"),
    "handoff": _("Hand over to a person"),
}
GUARD_MODES = {"enforce": _("Enforce"), "watch": _("Only watch")}
SHAPE_FIELDS = {
    "fields": _("Only these fields"),
    "top": _("Rows of each list"),
    "summary": _("One-line summary"),
    "budget": _("Tokens a page"),
}
BINDING_FIELDS = {
    "kind": _("Kind"),
    "connection": _("Connection"),
    "method": _("Method"),
    "path": _("Path"),
    "placements": _("Where each parameter goes"),
    "body_format": _("Body format"),
    "media_type": _("Content type"),
    "send_empty_body": _("Send a body without fields"),
    "charset": _("Character set of the body"),
    "xml": _("XML request"),
    "soap_action": _("SOAP action"),
    "graphql": _("GraphQL query or mutation"),
    "rows": _("Rows"),
    "reply": _("Answer"),
    "handler": _("Handler"),
    "tool": _("Its name on that server"),
    "steps": _("Steps"),
    "cases": _("Workflow tests"),
}
PLACEMENT_FIELDS = {
    "location": _("Place"),
    "name": _("Under another name"),
    "style": _("Format"),
    "file_name": _("File name"),
    "media_type": _("Content type"),
}
BODY_FORMATS = {
    "json": "JSON",
    "form": _("Web form"),
    "multipart": _("Web form with files"),
    "file": _("One file"),
    "xml": "XML",
    "soap11": "SOAP 1.1",
    "soap12": "SOAP 1.2",
    "graphql": "GraphQL",
}
SCHEMA_KEYWORDS = {
    "type": _("Type"),
    "description": _("Meaning"),
    "required": _("Required"),
    "default": _("Default"),
    "enum": _("Choices"),
    "minimum": _("Minimum"),
    "maximum": _("Maximum"),
    "minLength": _("Shortest length"),
    "maxLength": _("Longest length"),
    "minItems": _("Fewest items"),
    "maxItems": _("Most items"),
    "format": _("Format"),
    "items": _("Each item"),
    "x-aliases": _("Other words for the choices"),
    "x-sensitive": _("Hide in traces"),
    "x-nearest": _("Take the nearest choice"),
    "x-xml": "XML",
    "contentEncoding": _("A file, written in"),
}
XML_FIELDS = {
    "name": _("Name in the XML"),
    "attribute": _("Send it as an attribute"),
    "wrapped": _("Put one element around the items"),
    "namespace": _("Namespace"),
    "prefix": _("Prefix of the namespace"),
}
FILE = _("File")

EXPECTATIONS = {
    "first": _("Should come first"),
    "served": _("Should be offered"),
    "not_served": _("Should not be offered"),
}
EXPECTED_PASSAGE = _("Must come back:")
EXPECTED_CALLS = _("The model must call:")
MUST_PASS = _("Must pass")

RISKS = dict(Agent.MaxRisk.choices)
TYPES = {
    "string": _("Text"),
    "integer": _("Whole number"),
    "number": _("Number"),
    "boolean": _("Yes or no"),
    "array": _("List"),
    "object": _("Group of fields"),
}
FORMATS = {
    "date": _("Date"),
    "date-time": _("Date and time"),
    "time": _("Time"),
    "email": _("Email"),
    "uri": _("Web address"),
    "uuid": "UUID",
}
BINDING_KINDS = {
    "table": _("Answer or table"),
    "documents": _("Answer from documents"),
    "http": _("Call a service"),
    "workflow": _("Workflow"),
    "python": _("Installed code"),
    "mcp": _("A tool of an MCP server"),
    "client": _("The agent runs it"),
}
LOCATIONS = {
    "query": _("In the query"),
    "body": _("In the body"),
    "header": _("In a header"),
    "cookie": _("In a cookie"),
}
BINDING_MODES = {
    "answer": _("Fixed answer"),
    "table": _("Look-up table"),
    **{kind: label for kind, label in BINDING_KINDS.items() if kind != "table"},
}

STEP_KINDS = {
    "call": _("Call a tool"),
    "if": _("If / otherwise"),
    "parallel": _("Read side by side"),
    "each": _("Repeat for each item"),
    "result": _("Finish with a result"),
    "message": _("Finish with a message"),
    "handoff": _("Hand over to a person"),
}
IF, STEP = _("If"), _("Step")
BLOCKS = {"then": _("Then"), "otherwise": _("Otherwise")}
ON_FAILURE = {
    "stop": _("Stop the workflow"),
    "continue": _("Go on without its result"),
    "handoff": STEP_KINDS["handoff"],
}
OPERATORS = {
    "is": _("is"),
    "is_not": _("is not"),
    "above": _("is more than"),
    "at_least": _("is at least"),
    "below": _("is less than"),
    "at_most": _("is at most"),
    "one_of": _("is one of"),
    "not_one_of": _("is not one of"),
    "starts_with": _("starts with"),
    "not_starts_with": _("does not start with"),
    "ends_with": _("ends with"),
    "not_ends_with": _("does not end with"),
    "contains": _("contains"),
    "not_contains": _("does not contain"),
    "includes": _("includes"),
    "not_includes": _("does not include"),
    "empty": _("is empty"),
    "filled": _("is not empty"),
    "unset_or_empty": _("is empty"),
    "set_and_filled": _("is not empty"),
    "set": _("is set"),
    "not_set": _("is not set"),
    "yes": _("is yes"),
    "no": _("is no"),
}
JOINTS = {
    "all": _("All of these hold"),
    "any": _("Any of these holds"),
    "when": _("Only when … then require …"),
}
QUANTIFIERS = {"every": _("For every item of"), "some": _("For any item of"), "none": _("For no item of")}
COMPUTED_VALUES = {
    "count": _("The number of items in"),
    "sum": _("The sum over"),
    "min": _("The lowest in"),
    "max": _("The highest in"),
    "keyed": _("An item by its key, in"),
    "first": _("The first item in"),
    "last": _("The last item in"),
    "pairs": _("Two lists, paired in order"),
    "table": _("From a small table"),
    "since": _("The time since"),
    "until": _("The time until"),
    "duration": _("A length of time"),
    "calculation": _("A calculation"),
}
SIGNS = {"+": "+", "-": "−", "*": "×", "/": "÷"}
TIME_UNITS = {"minutes": _("minutes"), "hours": _("hours"), "days": _("days")}
FALLBACK_KINDS = {
    "tool": _("Call another tool"),
    "last_good": _("Give the last good result"),
    "reply": _("Give a fixed answer"),
    "handoff": STEP_KINDS["handoff"],
}
RULE_CODES = {
    "rejected": _("The request was refused"),
    "invalid_argument": _("The arguments were wrong"),
    "forbidden": _("The user is not allowed"),
    "unavailable": _("The service is failing"),
    "handoff": STEP_KINDS["handoff"],
}
