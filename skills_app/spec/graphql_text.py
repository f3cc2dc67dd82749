"""What the GraphQL text of a binding does, and which variables it takes."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .jsontext import JsonObject
from .problems import InputError, _, problem

_TYPES = {"Int": "integer", "Float": "number", "Boolean": "boolean", "String": "string", "ID": "string"}


@dataclass(frozen=True)
class Operation:
    is_query: bool
    # The fields at its top, by their real names. A fragment there stands as "...".
    fields: tuple[str, ...]
    # The JSON Schema of each variable, as far as the text tells it.
    variables: JsonObject
    required: tuple[str, ...]


@lru_cache(maxsize=1024)
def operation(text: str) -> Operation:
    """Returns the text's one operation. With two, a request could pick the one that nobody judged."""
    import graphql

    try:
        definitions = graphql.parse(text, no_location=True).definitions
    except graphql.GraphQLSyntaxError as error:
        template = _("This is not valid GraphQL, at line %(line)s: %(reason)s")
        line = error.locations[0].line if error.locations else 1
        raise InputError(problem(template, line=line, reason=error.message[:200])) from None
    except RecursionError:
        raise InputError(problem(_("This is nested too deeply."))) from None
    match [each for each in definitions if not isinstance(each, graphql.FragmentDefinitionNode)]:
        case [graphql.OperationDefinitionNode() as found] if found.operation.value != "subscription":
            declared = {each.variable.name.value: each for each in found.variable_definitions or ()}
            return Operation(
                found.operation.value == "query",
                tuple(
                    each.name.value if isinstance(each, graphql.FieldNode) else "..."
                    for each in found.selection_set.selections
                ),
                {name: _schema(each.type) for name, each in declared.items()},
                tuple(
                    name
                    for name, each in declared.items()
                    if each.type.kind == "non_null_type" and not each.default_value
                ),
            )
    raise InputError(problem(_("Write exactly one query or one mutation.")))


def is_query(text: str) -> bool:
    try:
        return operation(text).is_query
    except InputError:
        return False


def _schema(node: Any) -> JsonObject:
    if node.kind == "non_null_type":
        return _schema(node.type)
    if node.kind == "list_type":
        return {"type": "array", "items": _schema(node.type)}
    name = node.name.value
    return {"type": _TYPES[name]} if name in _TYPES else {"description": f"A GraphQL {name}."}
