"""Conditions as people build them, of field, operator and value. What is stored is their CEL."""

import re
from dataclasses import dataclass

from . import expressions
from .expressions import REFERENCE, STRING

_NOTHING = '[null, "", [], {}]'
OPERATORS = {
    "is": "FIELD == VALUE",
    "is_not": "FIELD != VALUE",
    "above": "FIELD > VALUE",
    "at_least": "FIELD >= VALUE",
    "below": "FIELD < VALUE",
    "at_most": "FIELD <= VALUE",
    "contains": "FIELD.contains(VALUE)",
    "includes": "VALUE in FIELD",
    "empty": f"FIELD in {_NOTHING}",
    "filled": f"!(FIELD in {_NOTHING})",
}
WITHOUT_VALUE = ("empty", "filled")
ORDERS = ("above", "at_least", "below", "at_most")
_JOINTS = {"all": " && ", "any": " || "}
_VALUE = rf"{REFERENCE}|{STRING}|true|false|-?[0-9][0-9.eE+-]*"
_PATTERNS = {
    operator: re.compile(
        re.escape(template)
        .replace("FIELD", f"(?P<field>{REFERENCE})")
        .replace("VALUE", f"(?P<value>{_VALUE})")
    )
    for operator, template in OPERATORS.items()
}


@dataclass(frozen=True)
class Clause:
    # Both are CEL: a field, and a field or a literal.
    field: str
    operator: str
    value: str = ""

    @property
    def source(self) -> str:
        parts = {"FIELD": self.field, "VALUE": self.value}
        return re.sub("FIELD|VALUE", lambda match: parts[match[0]], OPERATORS[self.operator])


@dataclass(frozen=True)
class Condition:
    clauses: tuple[Clause, ...] = ()
    # Whether all the clauses must hold, or any.
    joint: str = "all"

    @property
    def source(self) -> str:
        return _JOINTS[self.joint].join(clause.source for clause in self.clauses)


def parse(source: str) -> Condition | None:
    """Parses a formula into rows, or returns None if only CEL can say it."""
    for joint, separator in _JOINTS.items():
        clauses, position = [], 0
        while found := _clause_at(source, position):
            clauses.append(found)
            position += len(found.source) + len(separator)
        if (condition := Condition(tuple(clauses), joint)).source == source:
            return condition
    return None


def lacks_order(clause: Clause) -> bool:
    """Returns whether a row compares by order with a typed text that has none, such as "1,200"."""
    if clause.operator not in ORDERS or not isinstance(text := expressions.as_literal(clause.value), str):
        return False
    # "500元" would sort as a code, and so stop the workflow at any amount of another length.
    if not text.strip() or re.fullmatch(r"\s*\d[\d.,]*\s*([万千亿元块%％]+|[美欧日港]元|[A-Z]{3})\s*", text):
        return True
    return bool(expressions.check(f"{clause.value} < {clause.value}", ()))


def _clause_at(source: str, position: int) -> Clause | None:
    for operator, pattern in _PATTERNS.items():
        if (match := pattern.match(source, position)) and expressions.as_path(match["field"]):
            return Clause(match["field"], operator, match.groupdict().get("value", ""))
    return None
