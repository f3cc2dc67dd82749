"""The controls for each kind of binding, drawn and read back."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext

from skills_app.formats.pasted_rows import read_cells, read_rows, under_parameters
from skills_app.spec import bindings, graphql_text, jsontext, names, uploads, xml_templates
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError
from skills_app.spec.skill import HttpBinding, TableBinding, Tool

from .form_data import Posted, Renames

# A longer table is edited by pasting it again. Its other rows stay as they are.
ROWS_SHOWN = 200
# What SoapUI and ASP.NET write in a sample request, where a value goes.
_BLANK_TYPES = {
    **dict.fromkeys(("?", "string", "dateTime", "guid", "base64Binary"), "string"),
    **dict.fromkeys(("int", "long", "short"), "integer"),
    **dict.fromkeys(("decimal", "double", "float"), "number"),
    "boolean": "boolean",
}
_BLANK_IN_A_SAMPLE = re.compile(
    r"(?P<remark><!--[^>]{0,80}-->\s*)?"
    r"(?P<element><(?P<tag>(?:[\w.-]+:)?(?P<name>[\w.-]+))(?:\s[^<>]*)?(?<!/)>"
    rf"(?P<blank>{'|'.join(map(re.escape, _BLANK_TYPES))})</(?P=tag)>)(?P<again>(?:\s*(?P=element))*)"
)


@dataclass(frozen=True)
class TableForm:
    prefix: str
    rows: list[JsonObject]

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @cached_property
    def cells(self) -> list[list[str]]:
        shown = self.rows[:ROWS_SHOWN]
        return [[jsontext.as_text(row.get(column, "")) for column in self.columns] for row in shown]

    @property
    def rows_not_shown(self) -> int:
        return len(self.rows) - len(self.cells)

    def edited(self, posted: Posted, renames: Renames) -> list[JsonObject]:
        if posted.asks("paste", self.prefix):
            with posted.checking(f"{self.prefix}.pasted"):
                return under_parameters(read_rows(posted.value(f"{self.prefix}.pasted")), renames.declared)
        headings = self._edited_headings(posted, renames)
        rows, pasted_at = [], None
        for row_index, row in enumerate(self.rows):
            if posted.asks("remove", f"{self.prefix}.rows.{row_index}"):
                continue
            row = dict(row)
            for index, drawn in enumerate(self.cells[row_index] if row_index < ROWS_SHOWN else []):
                control = f"{self.prefix}.rows.{row_index}.{index}"
                if (text := posted.text(control, drawn)) is not None:
                    row[self.columns[index]] = _cell(text, row.get(self.columns[index]))
                if posted.asks("spread", control):
                    pasted_at = row_index, index
            rows.append({headings[column]: cell for column, cell in row.items() if column in headings})
        if pasted_at:
            return self._spread(posted, rows, list(headings.values()), *pasted_at)
        if posted.asks("add", f"{self.prefix}.rows") or (self.rows and not rows):
            rows.append(dict.fromkeys(headings.values(), ""))
        if posted.asks("add", f"{self.prefix}.columns"):
            heading = names.unused("new_column", set(headings.values()))
            rows = [{**row, heading: ""} for row in rows]
        return rows

    def _edited_headings(self, posted: Posted, renames: Renames) -> dict[str, str]:
        headings: dict[str, str] = {}
        for index, column in enumerate(self.columns):
            control = f"{self.prefix}.columns.{index}"
            if posted.asks("remove", control):
                continue
            typed = posted.name(control, column, str)
            # A column follows the parameter that is looked up in it.
            heading = names.parameter_for(renames.of_typed(typed), renames.declared)
            if heading in self.columns or (typed == column and not renames.is_new(heading)):
                heading = heading if heading == column else typed
            if heading != typed:
                posted.corrections[control] = heading
            if heading in headings.values():
                posted.errors[control] = gettext("Two fields are named %(name)s.") % {"name": heading}
            headings[column] = heading
        return headings

    def _spread(
        self, posted: Posted, rows: list[JsonObject], columns: list[str], top: int, left: int
    ) -> list[JsonObject]:
        """Fills the grid with cells copied from a spreadsheet, from the cell that they were pasted in."""
        block = []
        with posted.checking(f"{self.prefix}.pasted"):
            block = read_cells(posted.value(f"{self.prefix}.pasted"))
        while len(columns) < left + max(map(len, block), default=0):
            columns.append(names.unused("new_column", set(columns)))
        rows += [{} for _missing in range(top + len(block) - len(rows))]
        for row, texts in zip(rows[top:], block, strict=False):
            row |= {column: "" for column in columns if column not in row}
            for column, text in zip(columns[left:], texts, strict=False):
                row[column] = _cell(text, row[column])
        return rows


def _cell(text: str, old: Any) -> Any:
    """Reads a cell as text, so that 007 keeps its zeros, unless the cell held a number or the like."""
    if old is None or isinstance(old, str):
        return text
    try:
        value = jsontext.loads(text)
    except ValueError:
        return text
    # Quotation marks that a person types are a part of the text.
    return text if isinstance(value, str) else value


def _marked_sample(sample: str, declared: JsonObject) -> tuple[str, JsonObject, set[str]]:
    """Puts a placeholder in each blank. Also returns their schemas, and which of them are optional."""
    blanks: JsonObject = {}
    optional, written = set[str](), set(xml_templates.PLACEHOLDER.findall(sample))

    def marked(found: re.Match[str]) -> str:
        wanted = found["name"] if found["name"] in declared else names.parameter_name(found["name"])
        # A buyer's Id and a seller's are two values.
        name, remark = names.unused(wanted, {*written, *blanks}), found["remark"] or ""
        schema = {"type": _BLANK_TYPES[found["blank"]]}
        blanks[name] = (
            {"type": "array", "items": schema} if found["again"] or "repetitions" in remark else schema
        )
        if re.search("Optional|Zero or more", remark):
            optional.add(name)
        return remark + found["element"].replace(f">{found['blank']}<", f">{{{name}}}<")

    return _BLANK_IN_A_SAMPLE.sub(marked, sample), blanks, optional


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
    def placements(self) -> list[tuple[str, JsonObject, bool]]:
        """Each parameter's name, its placement, and whether it is a part with a file name.

        The location is "" for the default.
        """
        if not isinstance(binding := self.tool.binding, HttpBinding):
            return []
        files = uploads.sent_as_files(self.tool) if binding.sent_format == "multipart" else []
        blank = {"location": "", "name": "", "file_name": "", "media_type": ""}
        return [
            (name, dict(binding.placements.get(name, blank)), name in files) for name in self.tool.properties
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
        lines = ("connection", "method", "path", "media_type", "charset", "soap_action")
        result |= posted.changed_lines(self.prefix, result, *lines)
        # Manuals show it as the header has it.
        result["soap_action"] = result["soap_action"].strip('"')
        for name in ("xml", "graphql"):
            if (text := posted.text(f"{self.prefix}.{name}", result[name])) is not None:
                result[name] = text
        if (chosen := posted.line(f"{self.prefix}.body_format", binding.sent_format)) is not None:
            result |= {"body_format": chosen, "media_type": ""}
            if result["method"] == "GET" or chosen in ("graphql", *xml_templates.ENVELOPES):
                result["method"] = "POST"

        def follow(
            control: str, typed: str, drawn: str, pattern: re.Pattern[str] = bindings.PLACEHOLDER
        ) -> str:
            """Returns the text with its placeholders named as their parameters are now."""
            now = renames.of_drawn if typed == drawn else renames.of_typed
            text = pattern.sub(
                lambda match: f"{{{names.parameter_for(now(match[1]) or match[1], renames.declared)}}}", typed
            )
            if text != typed:
                posted.corrections[control] = text
            return text

        result["path"] = follow(f"{self.prefix}.path", result["path"], binding.path)
        result["xml"] = follow(f"{self.prefix}.xml", result["xml"], binding.xml, xml_templates.PLACEHOLDER)
        default = binding.model_copy(update={"method": result["method"]}).default_location
        placements = result["placements"]
        for index, (name, drawn, _is_file) in enumerate(self.placements):
            control, fields = (
                f"{self.prefix}.placements.{index}",
                ("location", "name", "file_name", "media_type"),
            )
            typed = drawn | posted.changed_lines(control, drawn, *fields)
            typed["file_name"] = follow(f"{control}.file_name", typed["file_name"], drawn["file_name"])
            if typed == drawn:
                continue
            if any(typed[each] for each in fields):
                placements[name] = typed | {"location": typed["location"] or default}
            else:
                placements.pop(name, None)
        result["placements"] = {
            new: each for old, each in placements.items() if (new := renames.of_drawn(old)) is not None
        }
        return result

    def edit_parameters(self, posted: Posted, tool: JsonObject, renames: Renames) -> None:
        """Makes the edited tool's parameters and its request fit each other."""
        binding, declared = tool["binding"], tool["parameters"].get("properties", {})
        if posted.asks("declare", self.prefix):
            self._declare(posted, tool)
        for old, new in renames.by_drawn_name.items():
            placement = binding["placements"].get(new, {"location": "body"})
            # A file that is added to an imported form, whose other base64 fields are sent as they are.
            is_new_file = uploads.is_base64(declared.get(new)) and not uploads.is_base64(
                self.tool.properties[old]
            )
            # A renamed parameter still fills its GraphQL variable.
            is_variable = binding["body_format"] == "graphql" and re.search(
                rf"\${re.escape(old)}\b", binding["graphql"]
            )
            if is_variable and new not in (None, old) and not placement.get("name"):
                binding["placements"][new] = placement | {"name": old}
            if is_new_file and binding["media_type"].startswith("multipart/"):
                binding["placements"][new] = placement | {"style": "file"}

    def _declare(self, posted: Posted, tool: JsonObject) -> None:
        """Adds the parameters that the XML or the GraphQL text names, and the tool lacks."""
        binding, parameters = tool["binding"], tool["parameters"]
        declared = parameters.get("properties", {})
        field = "graphql" if binding["body_format"] == "graphql" else "xml"
        with posted.checking(f"{self.prefix}.{field}"):
            if field == "graphql":
                operation = graphql_text.operation(binding[field])
                wanted, required = operation.variables, operation.required
            else:
                marked, blanks, optional = _marked_sample(binding[field], declared)
                binding[field] = xml_templates.PLACEHOLDER.sub(
                    lambda match: (
                        f"{{{match[1] if match[1] in declared else names.parameter_name(match[1])}}}"
                    ),
                    marked,
                )
                named = xml_templates.placeholders(xml_templates.parse(binding[field]))
                wanted = {name: blanks.get(name, {"type": "string"}) for name in named}
                required = tuple(wanted.keys() - optional)
            known = {*declared, *(each.get("name") for each in binding["placements"].values())}
            added = {name: schema for name, schema in wanted.items() if name not in known}
            needed = [*parameters.get("required", []), *(name for name in added if name in required)]
            tool["parameters"] = {**parameters, "type": "object", "properties": declared | added}
            tool["parameters"] |= {"required": list(dict.fromkeys(needed))} if needed else {}

    def _edited_reply(self, posted: Posted, binding: TableBinding) -> Any:
        text = posted.text(f"{self.prefix}.reply", self.reply)
        if text is None:
            return binding.reply
        if text.lstrip().startswith("{") or (isinstance(binding.reply, list) and text.startswith("[")):
            # Such as "{name}, welcome", which is no JSON.
            with suppress(InputError):
                return jsontext.loads(text)
        return text if text.strip() else None
