"""What can be found wrong with a formula before there is any data."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from .. import limits
from . import comparisons, functions
from .budget import Budget, EvaluationError, NoAnswer
from .evaluation import Evaluation
from .tree import Call, Constant, Field, Loop, Node, Variable, children, parse
from .values import type_of

_TESTS = {"_||_", "_&&_", "!_", "_==_", "_!=_", "@in", "@has", "@not_strictly_false", *comparisons.ORDERS}
_TYPES = {
    **dict.fromkeys(_TESTS, "bool"),
    **dict.fromkeys(("_[_]", "_?_:_", "-_", *functions.ARITHMETIC), "dyn"),
    "[]": "list",
    "{}": "map",
}


@lru_cache(maxsize=4096)
def first_error(source: str, roots: tuple[str, ...], *, is_condition: bool) -> EvaluationError | None:
    try:
        tree = parse(source)
        _type(tree, roots)
        if is_condition and not _may_be_verdict(tree, roots):
            raise NoAnswer("the result is not true or false")
        _try_out(tree)
    except EvaluationError as error:
        error.__context__ = None
        return error.with_traceback(None)
    return None


def _type(node: Node, roots: Collection[str]) -> str:
    """Returns a node's type.

    Raises for an unknown name, and for a function that is given what it cannot take.
    """
    types = tuple(_type(child, roots) for child in children(node))
    match node:
        case Constant():
            return type_of(node.value).name
        case Field() if node.path[0] not in roots:
            raise NoAnswer(f"undeclared reference to '{node.path[0]}'")
        case Field(is_tested=True):
            return "bool"
        case Loop():
            return "list" if types[1] == "list" else "bool"
        case Call():
            return _TYPES.get(node.name) or functions.result_type(node.name, types, is_method=node.is_method)
    return "dyn"


def _may_be_verdict(node: Node, roots: Collection[str]) -> bool:
    if isinstance(node, Call) and node.name == "_?_:_":
        return all(_may_be_verdict(each, roots) for each in node.arguments[1:])
    is_sum = isinstance(node, Call) and node.name in ("-_", *functions.ARITHMETIC)
    return not is_sum and _type(node, roots) in ("bool", "dyn")


def _try_out(tree: Node) -> None:
    """Works out the parts that read no field, and then the whole with each field as one digit."""
    evaluation = Evaluation(lambda path: "1", Budget(limits.FORMULA_CHECK_OPERATIONS))
    waiting = [tree]
    while waiting:
        if _is_fixed(node := waiting.pop()):
            evaluation.value(node)
        else:
            waiting += children(node)
    with suppress(NoAnswer):
        Evaluation(evaluation.read, Budget(limits.FORMULA_CHECK_OPERATIONS)).value(tree)


def _is_fixed(node: Node, variables: frozenset[str] = frozenset()) -> bool:
    match node:
        case Field():
            return False
        case Variable():
            return node.name in variables
        case Loop():
            inner = variables | {node.variable, node.accumulator}
            return _is_fixed(node.items, variables) and all(
                _is_fixed(each, inner) for each in children(node)[1:]
            )
    return all(_is_fixed(child, variables) for child in children(node))
