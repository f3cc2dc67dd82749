"""The templates that a guard starts from. Each is a short form whose picks make a whole guard."""

import re
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from console.web import labels, typed_values
from console.web.workflows import wording
from skills_app.spec import dataflow, expressions, field_paths, guard_fields, jsontext, lists, names
from skills_app.spec.conditions.rows import Duration, Elapsed
from skills_app.spec.guards import Lookup
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Path
from skills_app.spec.skill import Tool

from .condition_pieces import zone_options
from .guard_form import fact_name
from .lookup_form import id_for, namesakes
from .tool_picker import ToolPicker

# It ends the choice that stands for a look-up's field which the person names.
_NAMED, _IDENTIFIED = "@field", "@identified"
_MOST_LOOKUPS = 12
_SINGLE_VALUES = ("string", "integer", "number")


class _Number(forms.DecimalField):
    widget = forms.TextInput(attrs={"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value and typed_values.read(value, "number"))
        except InputError as error:
            raise forms.ValidationError(error.problems[0].text(_)) from None


class GuardTemplate(forms.Form):
    key: ClassVar[str]
    label: ClassVar[Any]
    summary: ClassVar[Any]
    usual_outcome = "refuse"
    # The list of templates is drawn from the classes.
    do_not_call_in_templates = True

    tools = forms.MultipleChoiceField(label=labels.GUARD_FIELDS["tools"], widget=forms.CheckboxSelectMultiple)
    otherwise = forms.ChoiceField(
        label=labels.GUARD_FIELDS["otherwise"], choices=list(labels.OTHERWISE.items())
    )
    queue = forms.CharField(label=labels.GUARD_FIELDS["queue"], required=False)

    def __init__(self, picker: ToolPicker, picks: QueryDict, *, is_final: bool) -> None:
        """`picks` are those made so far. Until they are final, none is checked."""
        self.picker, self.skill = picker, picker.skill
        offered = {name: text for options in picker.guardable.values() for name, text in options.items()}
        own = [tool.name for tool in self.skill.tools if len(self.skill.tools) == 1]
        chosen = [
            name for name in picks.getlist("tools", [] if "otherwise" in picks else own) if name in offered
        ]
        self.guarded = [picker.everything.tools[name] for name in chosen]
        initial = {"otherwise": self.usual_outcome, **picks.dict(), "tools": chosen}
        super().__init__(picks if is_final else None, initial=initial, auto_id="template.%s")
        self._offer("tools", offered.items())
        self.fields["tools"].error_messages["required"] = _("Choose at least one tool.")
        self.remember: dict[str, dict[str, str]] = {}
        self.guard: JsonObject = {}
        self.prepare()

    def prepare(self) -> None:
        """Sets the choices that depend on the tools picked."""

    def rule(self, picks: JsonObject) -> JsonObject:
        """Returns the guard's own fields, and fills `remember`. It raises if something is missing."""
        raise NotImplementedError

    def clean(self) -> JsonObject:
        picks = self.cleaned_data
        if picks.get("otherwise") == "handoff" and not picks.get("queue"):
            self.add_error("queue", _("Say who takes over."))
        if not self.errors:
            rule = self.rule(picks)
            queue = picks["queue"] if picks["otherwise"] == "handoff" else ""
            outcome = {"otherwise": picks["otherwise"], "queue": queue}
            # A title may yet get a number, to tell it from another.
            self.guard = {**rule, **outcome, "title": rule["title"][:190], "tools": picks["tools"]}
        return picks

    @property
    def further_fields(self) -> list[forms.BoundField]:
        """Those after the tools and the field, in the order of the guard's sentence."""
        own = [each for each in self if each.name not in (*GuardTemplate.base_fields, "field")]
        return [*own, self["otherwise"], self["queue"]]

    @property
    def teams_chosen(self) -> set[str]:
        return {self.picker.everything.owners[tool.name].team for tool in self.guarded}

    def _offer(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices)


class OneFieldTemplate(GuardTemplate):
    """A rule about one field: an input, or one that a look-up gives. Picking the field picks the look-up."""

    field_label: ClassVar[Any]
    # The names that the field is likely to have, the likeliest first.
    likely_names: ClassVar[tuple[str, ...]]

    field = forms.ChoiceField()
    named = forms.CharField(
        label=gettext_lazy("The field's name"),
        required=False,
        help_text=gettext_lazy(
            "As the service spells it. Once a tool has been tried, its fields are listed."
        ),
    )

    def prepare(self) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        found = dataflow.fields(self.readable)
        paths = [path for path, part in found if dataflow.type_of(part) in ("", *_SINGLE_VALUES)]
        sources: list[tuple[tuple[str, ...], str]] = [(("input",), _("Asked of the user"))]
        sources += [
            (("lookups", each.id), _("Looked up with %(tool)s") % vars(each)) for each in self.lookups
        ]
        for root, heading in sources:
            within = [path for path in paths if path[: len(root)] == root and path != root]
            groups[heading] = [(expressions.spelled(path), wording.field(path)) for path in within]
            if root[0] == "lookups":
                groups[heading].append((f"{root[1]}{_NAMED}", f"{root[1]} › {_('Another field…')}"))
        self._offer("field", [("", _("Choose a field…")), *(each for each in groups.items() if each[1])])
        self.fields["field"].label = self.field_label
        if self.guarded and not any(groups.values()):
            self.fields["field"].help_text = _(
                "These tools share no parameter, and no tool that only reads can be called with theirs."
            )
        offered = [source for options in groups.values() for source, _text in options]
        if self.initial.get("field") not in offered:
            likely = (each for name in self.likely_names for each in offered if re.search(name, each, re.I))
            self.initial["field"] = next(likely, "")

    @cached_property
    def lookups(self) -> list[Lookup]:
        """Those that need nothing but the call's inputs and the session's facts, the former first."""
        known, found = self._readable([], self._tools), []
        for name in self.picker.lookup_options if self.guarded else ():
            tool = self.picker.everything.tools[name]
            if (inputs := namesakes(tool, known)) and inputs.keys() >= set(tool.needed):
                found.append((not any(each.startswith("input") for each in inputs.values()), name, inputs))
        lookups: list[Lookup] = []
        for _is_later, name, inputs in sorted(found)[:_MOST_LOOKUPS]:
            lookups.append(Lookup(id=id_for(name, [each.id for each in lookups]), tool=name, inputs=inputs))
        return lookups

    @cached_property
    def readable(self) -> JsonObject:
        described = self.picker.with_fields(each.tool for each in self.lookups)
        return self._readable(
            self.lookups, self._tools | {each.tool: described[each.tool] for each in self.lookups}
        )

    def rule(self, picks: JsonObject) -> JsonObject:
        path = expressions.as_path(picks["field"])
        if path is None:
            if not picks["named"]:
                raise forms.ValidationError({"named": _("Type the name of the field.")})
            path = ("lookups", picks["field"].removesuffix(_NAMED), *field_paths.parse(picks["named"]))
        lookups = [each.model_dump() for each in self.lookups if path[:2] == ("lookups", each.id)]
        return {"lookups": lookups, **self.rule_for(path, picks)}

    def rule_for(self, path: Path, picks: JsonObject) -> JsonObject:
        raise NotImplementedError

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        """The tools whose facts and context a guard can count on."""
        return {name: tool for name, tool in self.picker.everything.tools.items() if tool.remember}

    def _readable(self, lookups: list[Lookup], tools: dict[str, Tool]) -> JsonObject:
        schema = guard_fields.readable(self.guarded, lookups, tools)
        inputs = schema["properties"]["input"].get("properties", {})
        # A guard that read a parameter which one of its tools lacks would stop every call of that one.
        shared = {
            name: part for name, part in inputs.items() if all(name in t.properties for t in self.guarded)
        }
        return dataflow.closed({**schema["properties"], "input": dataflow.closed(shared)})

    def _schema(self, path: Path) -> JsonObject:
        return dataflow.schema_at(self.readable, path) or {}


class OwnRecord(OneFieldTemplate):
    key = "own_record"
    label = gettext_lazy("The customer's own record")
    summary = gettext_lazy("An order or an account must belong to the customer who was identified.")
    field_label = gettext_lazy("Whose record it is")
    likely_names = (r"(user|customer|owner|buyer|member|account)_?id$", r"\.(user|customer|owner|buyer)$")

    customer = forms.ChoiceField(label=gettext_lazy("Who the customer is"))
    identifying = forms.MultipleChoiceField(
        label=gettext_lazy("Tools that identify the customer"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    result_field = forms.CharField(
        label=gettext_lazy("The field of their result that holds the customer's id"),
        required=False,
        help_text=gettext_lazy("Leave it empty if it has the same name, or if the result is only the id."),
    )

    def prepare(self) -> None:
        super().prepare()
        paths = [path for path, _part in dataflow.fields(self.readable) if path[0] in ("session", "context")]
        known = {expressions.spelled(path): wording.field(path) for path in paths if len(path) == 2}
        self._offer("customer", [*known.items(), (_IDENTIFIED, _("Whoever a tool identifies…"))])
        self._offer("identifying", self.picker.own_tools.items())
        if self.initial.get("customer") not in (*known, _IDENTIFIED):
            likely = (
                each for each in sorted(known, reverse=True) if re.search(self.likely_names[0], each, re.I)
            )
            self.initial["customer"] = next(likely, _IDENTIFIED)

    def rule_for(self, path: Path, picks: JsonObject) -> JsonObject:
        customer = picks["customer"]
        if customer == _IDENTIFIED:
            if not picks["identifying"]:
                raise forms.ValidationError({"identifying": _("Choose at least one tool.")})
            fact = name if (name := fact_name(str(path[-1]))) not in ("", "id") else "customer_id"
            customer = expressions.spelled(("session", fact))
            for name in picks["identifying"]:
                self.remember[name] = {fact: self._id_in_result(name, str(path[-1]), picks["result_field"])}
        title = _("Only the customer's own %(record)s") % {
            "record": path[1] if len(path) > 2 else _("record")
        }
        return {
            "title": title,
            "require": f"{expressions.spelled(path)} == {customer}",
            "message": _("Identify the customer first. Only their own records can be used."),
        }

    def _id_in_result(self, tool: str, owner_field: str, typed: str) -> str:
        if typed:
            path = field_paths.parse(typed)
            return expressions.spelled(path if path[0] == "result" else ("result", *path))
        output = dataflow.output_of(self.picker.with_fields([tool])[tool])
        if dataflow.type_of(output) in _SINGLE_VALUES:
            return "result"
        if found := next((path for path, _part in dataflow.fields(output) if path[-1] == owner_field), None):
            return expressions.spelled(("result", *found))
        missing = _(
            "It is not known where %(tool)s gives the id. Name the field, or type “result” if the whole "
            "result is the id. Or try that tool once."
        )
        raise forms.ValidationError({"result_field": missing % {"tool": tool}})


class AmountLimit(OneFieldTemplate):
    key = "amount_limit"
    label = gettext_lazy("An amount limit")
    summary = gettext_lazy("Such as: refunds over 500 need a supervisor.")
    field_label = gettext_lazy("The amount")
    likely_names = (r"amount$", r"total$", r"amount|total|price|quantity")
    usual_outcome = "escalate"

    limit = _Number(label=gettext_lazy("At most"), max_digits=15, decimal_places=6)

    def rule_for(self, path: Path, picks: JsonObject) -> JsonObject:
        words = {"field": path[-1], "limit": f"{picks['limit'].normalize():f}"}
        message = (
            _("A supervisor has to allow this, since %(field)s is over %(limit)s.")
            if picks["otherwise"] == "escalate"
            else _("This cannot be done here when %(field)s is over %(limit)s.")
        )
        return {
            "title": _("Limit of %(limit)s on %(field)s") % words,
            "require": f"{expressions.spelled(path)} <= {words['limit']}",
            "message": message % words,
        }


class TimeWindow(OneFieldTemplate):
    key = "time_window"
    label = gettext_lazy("A time window")
    summary = gettext_lazy("Such as: returns only within 30 days of delivery.")
    field_label = gettext_lazy("Counted from")
    likely_names = (r"(_at|_on|date|time)$",)

    zone = forms.ChoiceField(
        label=gettext_lazy("Time zone"),
        choices=lambda: list(zone_options().items()),
        required=False,
        help_text=gettext_lazy(
            "Choose one if the service writes its times without a zone, as in 2030-01-31 09:00. "
            "Otherwise calls near the limit are stopped."
        ),
    )
    length = forms.IntegerField(label=gettext_lazy("Within"), min_value=1, max_value=36_500)
    unit = forms.ChoiceField(
        label=gettext_lazy("Unit"), choices=[("days", gettext_lazy("days")), ("hours", gettext_lazy("hours"))]
    )

    def rule_for(self, path: Path, picks: JsonObject) -> JsonObject:
        count, is_days = picks["length"], picks["unit"] == "days"
        span = ngettext("%(count)s day", "%(count)s days", count) if is_days else None
        span = (span or ngettext("%(count)s hour", "%(count)s hours", count)) % {"count": count}
        words, hours = {"span": span, "field": path[-1]}, count * (24 if is_days else 1)
        since = Elapsed("since", expressions.spelled(path), picks["zone"])
        return {
            "title": _("Within %(span)s of %(field)s") % words,
            "require": f"{since.source} <= {Duration(hours * 60).source}",
            "message": _("More than %(span)s have passed since %(field)s.") % words,
        }


class AllowedState(OneFieldTemplate):
    key = "allowed_state"
    label = gettext_lazy("An allowed state")
    summary = gettext_lazy("Such as: only a pending order can be cancelled.")
    field_label = gettext_lazy("The state")
    likely_names = (r"status$", r"^lookups\.\w+\.state$")

    allowed = forms.CharField(
        label=gettext_lazy("Allowed values"),
        max_length=1_000,
        help_text=gettext_lazy("As the service spells them, with commas between."),
    )

    def rule_for(self, path: Path, picks: JsonObject) -> JsonObject:
        schema, typed = self._schema(path), lists.split_words(picks["allowed"])
        try:
            values = [typed_values.read(each, dataflow.type_of(schema) or "string") for each in typed]
        except InputError as error:
            raise forms.ValidationError({"allowed": error.problems[0].text(_)}) from None
        if not values:
            raise forms.ValidationError({"allowed": _("This is required.")})
        if (choices := schema.get("enum")) and any(each not in choices for each in values):
            listed = {"expected": ", ".join(map(jsontext.as_text, choices))}
            raise forms.ValidationError({"allowed": _("This must be one of %(expected)s.") % listed})
        words = {"field": path[-1], "values": " / ".join(typed)}
        return {
            "title": _("Only if %(field)s is %(values)s") % words,
            "require": f"{expressions.spelled(path)} in [{', '.join(map(jsontext.dumps, values))}]",
            "message": _("This is only possible if %(field)s is %(values)s.") % words,
        }


class OnceAConversation(GuardTemplate):
    key = "once"
    label = gettext_lazy("Once a conversation")
    summary = gettext_lazy("Such as: one voucher in a conversation.")

    def rule(self, picks: JsonObject) -> JsonObject:
        if foreign := [name for name in picks["tools"] if name not in self.picker.own_tools]:
            missing = _(
                "The tool %(name)s would have to remember that it was called, and only its own team can "
                "add that."
            )
            raise forms.ValidationError({"tools": missing % {"name": foreign[0]}})
        taken = self.picker.everything.facts
        fact = names.unused(fact_name(f"{picks['tools'][0][:50]}_done"), taken)
        self.remember = {name: {fact: "true"} for name in picks["tools"]}
        return {
            "title": _("Once a conversation: %(tools)s") % {"tools": ", ".join(picks["tools"])},
            "require": f"!has(session.{fact})",
            "message": _("This can be done only once in a conversation, and it has been done."),
        }


TEMPLATES: dict[str, type[GuardTemplate]] = {
    each.key: each for each in (OwnRecord, AmountLimit, TimeWindow, AllowedState, OnceAConversation)
}
