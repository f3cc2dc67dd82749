"""The controls for what a tool does with its failures and its results."""

from dataclasses import dataclass
from functools import cached_property

from console.web import labels
from skills_app.spec import dataflow, field_paths, handling_checks, jsontext, lists
from skills_app.spec.handling import ErrorRule
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool

from .condition_form import ConditionForm
from .form_data import Posted, lines
from .value_form import Fields

_FINAL_FALLBACKS = ("reply", "handoff")


@dataclass(frozen=True)
class HandlingForm:
    prefix: str
    tool: Tool
    earlier: Posted

    @cached_property
    def reply_fields(self) -> Fields:
        return Fields(handling_checks.reply_data(self.tool), {}, self.earlier)

    @property
    def result_placeholders(self) -> list[tuple[str, str]]:
        dotted = (field_paths.dotted(path) for path, _part in dataflow.fields(dataflow.output_of(self.tool)))
        return [(f"{{{each}}}", each) for each in dotted]

    @cached_property
    def rules(self) -> list[tuple[str, ErrorRule, ConditionForm]]:
        prefixes = (f"{self.prefix}.errors.{index}" for index in range(len(self.tool.errors)))
        return [
            (prefix, rule, ConditionForm(f"{prefix}.when", rule.when, self.reply_fields))
            for prefix, rule in zip(prefixes, self.tool.errors, strict=True)
        ]

    @cached_property
    def fallbacks(self) -> list[tuple[str, JsonObject, str]]:
        """Each one's prefix, fields, and fixed reply as text."""
        dumped = [each.model_dump() for each in self.tool.fallback]
        return [
            (f"{self.prefix}.fallback.{index}", each, jsontext.as_text(each.get("reply") or ""))
            for index, each in enumerate(dumped)
        ]

    @property
    def kept_fields(self) -> str:
        return lines(self.tool.shape.fields)

    def edited(self, posted: Posted) -> JsonObject:
        retries = posted.whole_number(f"{self.prefix}.retries", self.tool.retries)
        return {
            "retries": Tool.model_fields["retries"].default if retries is None else retries,
            "fallback": self._edited_fallbacks(posted),
            "errors": self._edited_rules(posted),
            "shape": self._edited_shape(posted),
        }

    def _edited_fallbacks(self, posted: Posted) -> list[JsonObject]:
        chain: list[JsonObject] = []
        for prefix, drawn, reply in self.fallbacks:
            each: JsonObject = drawn | posted.changed_lines(prefix, drawn, "tool", "queue", "reason")
            if "hours" in each:
                each["hours"] = posted.whole_number(f"{prefix}.hours", each["hours"]) or each["hours"]
            if "reply" in each and (text := posted.text(f"{prefix}.reply", reply)) is not None:
                each["reply"] = text
            if not posted.asks("remove", prefix):
                chain.insert(max(len(chain) - posted.asks("up", prefix), 0), each)
        if (kind := posted.value(f"{self.prefix}.fallback.add")) in labels.FALLBACK_KINDS:
            is_closed = bool(chain) and chain[-1]["kind"] in _FINAL_FALLBACKS and kind not in _FINAL_FALLBACKS
            chain.insert(len(chain) - is_closed, {"kind": kind})
        return chain

    def _edited_rules(self, posted: Posted) -> list[JsonObject]:
        rules = [
            {
                **vars(rule),
                **posted.changed_lines(prefix, vars(rule), "code", "message", "queue"),
                "when": condition.edited(posted),
            }
            for prefix, rule, condition in self.rules
            if not posted.asks("remove", prefix)
        ]
        return rules + [{}] * posted.asks("add", f"{self.prefix}.errors")

    def _edited_shape(self, posted: Posted) -> JsonObject:
        prefix, shape = f"{self.prefix}.shape", self.tool.shape.model_dump()
        fields = posted.items(f"{prefix}.fields", shape["fields"], lists.split_words)
        return {
            **shape,
            **posted.changed_lines(prefix, shape, "summary"),
            "fields": shape["fields"] if fields is None else fields,
            "top": posted.whole_number(f"{prefix}.top", shape["top"]),
            "budget": posted.whole_number(f"{prefix}.budget", shape["budget"]),
        }
