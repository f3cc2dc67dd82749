"""A formula's tree, as the CEL library parses it.

The library hands the tree out only as a serialized `cel.expr.ParsedExpr`, and ships no classes for that.
The field numbers below are those of CEL's `syntax.proto`.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from ..problems import Path
from .budget import NoAnswer
from .values import EMPTY_TEXT, TYPES

_NAMESPACES = ("math", "strings")
_LONG_INTEGER = re.compile(r"<input>:(\d+):(\d+): Syntax error: invalid int literal")
_PARSER = cel.NewEnv()


@dataclass(frozen=True)
class Constant:
    value: Any


@dataclass(frozen=True)
class Field:
    """A fixed path into the data, such as `steps.check.amount`."""

    path: Path
    # Within has(), which asks only whether the field is there.
    is_tested: bool = False


@dataclass(frozen=True)
class Variable:
    """A name that a loop gives."""

    name: str


@dataclass(frozen=True)
class Call:
    """A function, or an operator under CEL's name for it, such as `_+_`. A method's target comes first."""

    name: str
    arguments: tuple["Node", ...]
    is_method: bool = False


@dataclass(frozen=True)
class Loop:
    """What `all`, `exists`, `exists_one`, `map` and `filter` stand for."""

    variable: str
    accumulator: str
    items: "Node"
    start: "Node"
    condition: "Node"
    step: "Node"
    result: "Node"


Node = Constant | Field | Variable | Call | Loop


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    while True:
        try:
            wrapped = _PARSER.compile(source, disable_check=True).serialize()
        except RuntimeError as error:
            source = _with_long_integer_quoted(source, str(error))
        else:
            [parsed] = _fields(wrapped)[2]
            return _node(_fields(parsed)[2][0], frozenset())


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Loop):
        return node.items, node.start, node.condition, node.step, node.result
    return node.arguments if isinstance(node, Call) else ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def cause(message: str) -> str:
    """Returns the part of the library's error that a person can use."""
    first_line = message.partition("\n")[0]
    return re.sub(r"^[A-Z_]+: (ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$", "", first_line)[:300]


def _with_long_integer_quoted(source: str, message: str) -> str:
    """Rewrites an integer that is too long for the parser.

    An id of 19 digits can pass the parser's 64 bits, so the one that it points at becomes int("…").
    """
    if place := _LONG_INTEGER.search(message.partition("\n")[0]):
        start = sum(len(line) + 1 for line in source.split("\n")[: int(place[1]) - 1]) + int(place[2]) - 1
        if digits := re.match(r"[0-9]{19,}\b", source[start:]):
            return f'{source[:start]}int("{digits[0]}"){source[start + digits.end() :]}'
    raise NoAnswer(cause(message)) from None


def _fields(message: bytes) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        found[field.field_number].append(field.data)
    return found


def _node(message: bytes, variables: frozenset[str]) -> Node:
    [(kind, [body])] = (each for each in _fields(message).items() if each[0] != 2)
    parts = _fields(body)

    def text(number: int) -> str:
        return b"".join(parts[number]).decode()

    def nodes(*numbers: int, within: frozenset[str] = variables) -> tuple[Node, ...]:
        return tuple(_node(each, within) for number in numbers for each in parts[number])

    match kind:
        case 3:
            [(number, [data])] = parts.items()
            return Constant(_constant(number, data))
        case 4:
            return Variable(text(1)) if text(1) in variables else _named((text(1).removeprefix("."),))
        case 5:
            return _member(nodes(1)[0], Constant(text(2)), is_tested=bool(parts[3]))
        case 6:
            return _call(text(2), nodes(1, 3), is_method=bool(parts[1]))
        case 7:
            return Call("[]", nodes(1))
        case 8 if not parts[1]:
            entries = map(_fields, parts[2])
            return Call(
                "{}", tuple(_node(each[number][0], variables) for each in entries for number in (3, 4))
            )
        case 9:
            inner = nodes(5, 6, 7, within=variables | {text(1), text(3)})
            return Loop(text(1), text(3), *nodes(2, 4), *inner)
    raise NoAnswer(f"undeclared reference to '{text(1)}'")


def _constant(number: int, data: Any) -> Any:
    match number:
        case 1:
            return None
        case 2:
            return bool(data)
        case 3 | 5:
            return struct.unpack("<q" if number == 3 else "<d", struct.pack("<Q", data))[0]
        case 6:
            return data.decode() or EMPTY_TEXT
    return data


def _named(path: Path) -> Node:
    name = ".".join(map(str, path))
    return Constant(TYPES[name]) if name in TYPES else Field(path)


def _member(owner: Node, key: Node, *, is_tested: bool = False) -> Node:
    match owner, key:
        case Field(is_tested=False), Constant(str() | int() as step) if isinstance(step, str) or (
            type(step) is int and step >= 0
        ):
            path = (*owner.path, step)
            return Field(path, is_tested=True) if is_tested else _named(path)
    return Call("@has" if is_tested else "_[_]", (owner, key))


def _call(name: str, arguments: tuple[Node, ...], *, is_method: bool) -> Node:
    call = Call(name, arguments, is_method)
    match call:
        case Call("_[_]", (owner, key)):
            return _member(owner, key)
        case Call(_, (Field((namespace,)), *rest), True) if namespace in _NAMESPACES:
            return replace(call, name=f"{namespace}.{name}", arguments=tuple(rest), is_method=False)
    return call
