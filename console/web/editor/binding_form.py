"""How a tool runs: the controls for each kind of binding, drawn and read back."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from skills_app.spec import http_paths, jsontext, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError
from skills_app.spec.skill import HttpBinding, TableBinding, Tool

from .posted import Posted
from .renames import Renames
from .table_form import TableForm


@dataclass(frozen=True)
class BindingForm:
    prefix: str
    tool: Tool

    @property
    def mode(self) -> str:
        """The kind, with a fixed answer told apart from a table with rows."""
        binding = self.tool.binding
        return "answer" if isinstance(binding, TableBinding) and not binding.rows else binding.kind

    @property
    def reply(self) -> str:
        reply = getattr(self.tool.binding, "reply", None)
        return "" if reply is None else reply if isinstance(reply, str) else jsontext.dumps(reply, indent=2)

    @cached_property
    def table(self) -> TableForm:
        return TableForm(self.prefix, getattr(self.tool.binding, "rows", []))

    @property
    def placements(self) -> list[tuple[str, str, str]]:
        """Each parameter's name, its location ("" for the default), and its name there."""
        placed = getattr(self.tool.binding, "placements", {})
        return [
            (name, placed[name].location, placed[name].name) if name in placed else (name, "", "")
            for name in self.tool.properties
        ]

    def edited(self, posted: Posted, renames: Renames) -> JsonObject:
        binding = self.tool.binding
        if isinstance(binding, HttpBinding):
            return self._edited_http(posted, binding, renames)
        if isinstance(binding, TableBinding):
            return {
                "kind": "table",
                "rows": self.table.edited(posted, renames),
                "reply": self._edited_reply(posted, binding),
            }
        drawn = binding.model_dump()
        return drawn | posted.changed_lines(self.prefix, drawn, "handler", "connection", "path", "tool")

    def _edited_http(self, posted: Posted, binding: HttpBinding, renames: Renames) -> JsonObject:
        result = binding.model_dump()
        result |= posted.changed_lines(self.prefix, result, "connection", "method", "path", "body_format")
        typed_path = result["path"]
        follow = renames.of_drawn if typed_path == binding.path else renames.of_typed
        result["path"] = http_paths.PLACEHOLDER.sub(
            lambda match: f"{{{names.parameter_for(follow(match[1]) or match[1], renames.declared)}}}",
            typed_path,
        )
        if result["path"] != typed_path:
            posted.corrections[f"{self.prefix}.path"] = result["path"]
        placements = result["placements"]
        for index, (name, location, sent_as) in enumerate(self.placements):
            control = f"{self.prefix}.placements.{index}"
            typed = posted.value(f"{control}.location", location), posted.line(f"{control}.name", sent_as)
            if typed == (location, None):
                continue
            location, sent_as = typed[0], sent_as if typed[1] is None else typed[1]
            if location or sent_as:
                default = binding.model_copy(update={"method": result["method"]}).default_location
                placements[name] = {
                    **placements.get(name, {}),
                    "location": location or default,
                    "name": sent_as,
                }
            else:
                placements.pop(name, None)
        result["placements"] = {
            new: each for old, each in placements.items() if (new := renames.of_drawn(old)) is not None
        }
        return result

    def _edited_reply(self, posted: Posted, binding: TableBinding) -> Any:
        text = posted.text(f"{self.prefix}.reply", self.reply)
        if text is None:
            return binding.reply
        if text.lstrip().startswith("{") or (isinstance(binding.reply, list) and text.startswith("[")):
            # Such as "{name}, welcome", which is no JSON.
            with suppress(InputError):
                return jsontext.loads(text)
        return text if text.strip() else None
