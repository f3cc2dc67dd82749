"""Which parts of its fields a formula reads, so that a person is shown those and not a whole reply."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..problems import Path
from .budget import EvaluationError
from .tree import Call, Constant, Field, Loop, Node, Variable, children, parse

# A path within a field. None stands for each item or key, and the empty path for the whole.
Part = tuple[str | int | None, ...]
_Place = tuple[Path, Part]


@lru_cache(maxsize=1024)
def parts_read(source: str) -> dict[Path, set[Part]]:
    found: dict[Path, set[Part]] = defaultdict(set)

    def read_whole(node: Node, variables: dict[str, _Place | None]) -> None:
        if place := follow(node, variables):
            found[place[0]].add(place[1])

    def follow(node: Node, variables: dict[str, _Place | None]) -> _Place | None:
        """Returns where in the data the node's value stands, if it does, and notes what else it reads."""
        match node:
            case Field():
                return node.path, ()
            case Variable():
                return variables.get(node.name)
            case Call("_[_]", (owner, key)):
                read_whole(key, variables)
                step = key.value if isinstance(key, Constant) and isinstance(key.value, str) else None
                return (place[0], (*place[1], step)) if (place := follow(owner, variables)) else None
            case Loop():
                items = follow(node.items, variables)
                inner = variables | {node.variable: items and (items[0], (*items[1], None))}
                if items:
                    # No field has an empty name, so this keeps only how many items there are.
                    found[items[0]].add((*items[1], None, ""))
                match node.step:
                    # A filter gives some of the same items.
                    case Call("_?_:_", (test, Call("_+_", (_, Call("[]", (Variable(node.variable),)))), _)):
                        read_whole(test, inner)
                        return items
                for child in children(node)[1:]:
                    read_whole(child, inner)
                return None
        for child in children(node):
            read_whole(child, variables)
        return None

    with suppress(EvaluationError):
        read_whole(parse(source), {})
    return dict(found)


def cut_to(value: Any, parts: set[Part]) -> Any:
    if () in parts or not isinstance(value, list | dict):
        return value
    if isinstance(value, list):
        return [cut_to(item, {part[1:] for part in parts}) for item in value]
    inner = {name: {part[1:] for part in parts if part[0] in (None, name)} for name in value}
    return {name: cut_to(value[name], inner[name]) for name in value if inner[name]}
