"""A condition as rows of field, operator and value, or as CEL."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from console.web import labels
from skills_app.spec import conditions, dataflow, expressions
from skills_app.spec.conditions import WITHOUT_VALUE, Clause, Condition

from .form_data import Posted
from .value_form import OTHER_FIELD, TYPED, Fields, ValueForm

_COMPARISONS = ("is", "is_not", *conditions.ORDERS)
_OPERATORS_BY_TYPE = {
    "boolean": ("is", "is_not", *WITHOUT_VALUE),
    "integer": (*_COMPARISONS, *WITHOUT_VALUE),
    "number": (*_COMPARISONS, *WITHOUT_VALUE),
    "string": (*_COMPARISONS, "contains", *WITHOUT_VALUE),
    "array": ("filled", "empty", "includes"),
    "object": ("filled", "empty"),
}
_BLANK = Clause("", "is")


@dataclass(frozen=True)
class ClauseForm:
    prefix: str
    clause: Clause
    fields: Fields

    @cached_property
    def field(self) -> ValueForm:
        return ValueForm(f"{self.prefix}.field", self.clause.field, self.fields, {}, (OTHER_FIELD,))

    @cached_property
    def value(self) -> ValueForm:
        wanted = dataflow.schema_of(self.clause.field, self.fields.schema)
        items = wanted.get("items")
        wanted = (items if isinstance(items, dict) else {}) if self.clause.operator == "includes" else wanted
        wanted = {"type": "string"} if self.clause.operator == "contains" else wanted
        return ValueForm(f"{self.prefix}.value", self.clause.value, self.fields, wanted, (TYPED, OTHER_FIELD))

    @property
    def operators(self) -> dict[str, Any]:
        return {name: labels.OPERATORS[name] for name in (*self._fitting, self.clause.operator)}

    @property
    def takes_value(self) -> bool:
        return bool(self.clause.field) and self.clause.operator not in WITHOUT_VALUE

    def edited(self, posted: Posted) -> Clause:
        field = self.field.edited(posted)
        operator = posted.value(f"{self.prefix}.operator", self.clause.operator)
        now = replace(self, clause=Clause(field, operator, self.clause.value))
        is_retyped = now._type != self._type
        if operator not in conditions.OPERATORS or (is_retyped and operator not in now._fitting):
            operator = now._fitting[0]
        if operator in WITHOUT_VALUE:
            return Clause(field, operator)
        value = "" if is_retyped else self.value.edited(posted)
        return Clause(field, operator, value or now.value.blank)

    @property
    def _type(self) -> str:
        return dataflow.type_of(dataflow.schema_of(self.clause.field, self.fields.schema))

    @property
    def _fitting(self) -> tuple[str, ...]:
        return _OPERATORS_BY_TYPE.get(self._type, tuple(conditions.OPERATORS))


@dataclass(frozen=True)
class ConditionForm:
    prefix: str
    source: str
    fields: Fields

    @cached_property
    def parsed(self) -> Condition | None:
        return conditions.parse(self.source)

    @property
    def is_formula(self) -> bool:
        earlier = self.fields.earlier
        return self.parsed is None or (f"{self.prefix}.formula" in earlier.data) != earlier.asks(
            "view", self.prefix
        )

    @cached_property
    def clauses(self) -> list[ClauseForm]:
        clauses, earlier = list(self.parsed.clauses if self.parsed else ()), self.fields.earlier
        is_being_typed = earlier.value(f"{self.prefix}.{len(clauses)}.field.pick") == OTHER_FIELD
        if not clauses or is_being_typed or earlier.asks("add", self.prefix):
            clauses.append(_BLANK)
        return [ClauseForm(f"{self.prefix}.{index}", each, self.fields) for index, each in enumerate(clauses)]

    def edited(self, posted: Posted) -> str:
        if f"{self.prefix}.formula" in posted.data or self.parsed is None:
            typed = posted.text(f"{self.prefix}.formula", self.source)
            return self.source if typed is None else typed.strip()
        drawn = enumerate([*self.parsed.clauses, _BLANK])
        forms = [ClauseForm(f"{self.prefix}.{index}", clause, self.fields) for index, clause in drawn]
        clauses = [form.edited(posted) for form in forms if not posted.asks("remove", form.prefix)]
        joint = posted.value(f"{self.prefix}.joint", self.parsed.joint)
        complete = tuple(each for each in clauses if expressions.as_path(each.field))
        return Condition(complete, joint if joint in labels.JOINTS else "all").source
