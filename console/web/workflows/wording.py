"""Steps, conditions, guards, fallbacks and tests in the editor's words."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from console.web import labels
from skills_app.spec import conditions, expressions, field_paths, guards, jsontext, names
from skills_app.spec.conditions import rows
from skills_app.spec.guards import Guard, Lookup
from skills_app.spec.handling import ErrorRule, Fallback, FixedReply, HandOver, LastGood, OtherTool
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.problems import Path
from skills_app.spec.skill import Skill
from skills_app.spec.workflow import (
    ROOTS,
    Branch,
    Call,
    Handoff,
    Message,
    Repeat,
    Result,
    Step,
    WorkflowCase,
    walk,
)

from . import condition_wording
from .condition_wording import series

# How much of a parameter's meaning is searched for the words that its name was made from.
_MEANING_CHARACTERS = 40
_name_for = lru_cache(maxsize=8192)(names.skill_name)
_QUOTED_ROOTS = {*ROOTS, *guards.ROOTS}


class GuardWords(NamedTuple):
    tools: list[str]
    lookups: list[str]
    require: str
    otherwise: str
    message: str


def field(path: Path, step_titles: Mapping[str, str] | None = None) -> str:
    root, *rest = map(str, path)
    if rest and root in ("steps", "errors", "each"):
        rest[0] = (step_titles or {}).get(rest[0], rest[0])
    if (depth := rows.depth_of(root)) is not None:
        return " › ".join([condition_wording.item(depth), *rest])
    owned = {"session": _("the session's %(field)s"), "context": _("the context's %(field)s")}
    if rest and root in owned:
        return owned[root] % {"field": " › ".join(rest)}
    roots = {"now": _("the present time"), "item": _("item"), "result": _("The result")}
    if rest:
        roots |= {"input": "", "steps": "", "lookups": "", "errors": _("Error"), "each": _("Each item")}
    return " › ".join(filter(None, [roots.get(root, root), *rest]))


def value(source: str) -> str:
    return AS_WRITTEN.value(source)


def tool_title(skill: Skill, name: str) -> str:
    """Returns the skill's title, followed by the tool's name unless that only spells the title."""
    if not skill.title:
        return name
    return skill.title if _name_for(skill.title) == name else f"{skill.title} ({name})"


@dataclass(frozen=True)
class Wording:
    """Puts parts of a tool into words. Each mapping gives what people call an id or a technical name."""

    tools: Mapping[str, str] = dataclasses.field(default_factory=dict)
    parameters: Mapping[str, str] = dataclasses.field(default_factory=dict)
    steps: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def of_skills(cls, skills: Iterable[Skill]) -> "Wording":
        owned = [(skill, tool) for skill in skills for tool in skill.tools]
        parameters = {
            name: words
            for _skill, tool in owned
            for name, part in tool.properties.items()
            if isinstance(part, dict) and (words := _spelled_by(name, str(part.get("description", ""))))
        }
        return cls({tool.name: tool_title(skill, tool.name) for skill, tool in owned}, parameters)

    def with_steps(self, steps: Sequence[Step]) -> "Wording":
        """Returns a wording that also names these steps.

        A step that nobody named goes by its tool or its kind, with a number if several do.
        """
        called = {
            step.id: own_name(step)
            or (self.tool(step.tool) if isinstance(step, Call) else "")
            or str(labels.STEP_KINDS[step.kind])
            for _path, step in walk(steps)
        }
        totals, seen = Counter(called.values()), Counter[str]()
        for step_id, name in called.items():
            seen[name] += 1
            called[step_id] = f"{name} {seen[name]}" if totals[name] > 1 else name
        return replace(self, steps=called)

    def tool(self, name: str) -> str:
        return self.tools.get(name, name)

    def parameter(self, name: str) -> str:
        return self.parameters.get(name, name)

    def step(self, step_id: str) -> str:
        return self.steps.get(step_id, step_id)

    def field(self, path: Path) -> str:
        if path[0] == "input" and len(path) > 1:
            name = self.parameter(str(path[1]))
            # It must not pass for a step of that name.
            path = (_("Asked of the user") if name in self.steps.values() else "input", name, *path[2:])
        return field(path, self.steps)

    def value(self, source: str) -> str:
        if path := rows.path_of(source):
            return self.field(path)
        literal = expressions.as_literal(source)
        if literal is ABSENT:
            return expressions.with_paths(source, lambda path: (f"{{{self.field(path)}}}",))
        # Quotes tell a text from a field of that name.
        is_plain = isinstance(literal, bool) or (literal and isinstance(literal, dict | list))
        return self.inline(literal) if is_plain else jsontext.dumps(literal)

    def text(self, text: str) -> str:
        return field_paths.with_paths(
            text, lambda path: (self.field(path),) if path[0] in _QUOTED_ROOTS else path
        )

    def condition(self, source: str) -> str:
        parsed = conditions.parse(source)
        return self.value(source) if parsed is None else condition_wording.row(parsed, self.value)

    def lookup(self, each: Lookup) -> str:
        inputs = [f"{self.parameter(name)} ← {self.value(source)}" for name, source in each.inputs.items()]
        parts = {"name": each.id, "tool": self.tool(each.tool) or "…", "items": self.value(each.for_each)}
        if each.for_each:
            template = _("%(name)s with %(tool)s for each item of %(items)s")
        else:
            template = "%(tool)s" if each.id == each.tool else _("%(name)s with %(tool)s")
        return template % parts + (f" [{series(inputs)}]" if inputs else "")

    def guard_parts(self, skill: Skill, guard: Guard) -> GuardWords:
        words = self._within(guard)
        otherwise = {
            "refuse": _("refuse"),
            "escalate": _("ask a supervisor"),
            "handoff": _("hand over to %(queue)s") % {"queue": guard.queue or "…"},
        }
        return GuardWords(
            [self.tool(name) for name in skill.tools_guarded_by(guard)],
            [words.lookup(each) for each in guard.lookups],
            words.condition(guard.require) or "…",
            otherwise[guard.otherwise],
            words.text(guard.message),
        )

    def guard_outline(self, guard: Guard) -> list[condition_wording.Line]:
        """Returns what the guard requires, a row to a line."""
        words, parsed = self._within(guard), conditions.parse(guard.require)
        if parsed is None:
            return [condition_wording.Line(words.value(guard.require))]
        return condition_wording.outline(parsed, words.value)

    def _within(self, guard: Guard) -> "Wording":
        # A parameter must not pass for a look-up of the same name.
        return replace(self, steps={each.id: each.id for each in guard.lookups})

    def guard(self, skill: Skill, guard: Guard) -> str:
        """Returns the whole guard as a sentence."""
        words = self.guard_parts(skill, guard)
        parts = words._asdict() | {"tools": series(words.tools) or "…", "lookups": series(words.lookups)}
        rule = (
            _("Before %(tools)s, look up %(lookups)s, and require that %(require)s.")
            if guard.lookups
            else _("Before %(tools)s, require that %(require)s.")
        )
        outcome = (
            _("Otherwise %(otherwise)s: “%(message)s”") if guard.message else _("Otherwise %(otherwise)s.")
        )
        watching = _("It only watches, and stops nothing.") if guard.mode == "watch" else ""
        return " ".join(filter(None, [rule % parts, outcome % parts, watching]))

    def data(self, given: Any, above: tuple[str, ...] = ()) -> Iterator[str]:
        """Yields a line for each value within a JSON value, after the path to it."""
        if given and isinstance(given, dict):
            for name, inner in given.items():
                yield from self.data(inner, (*above, self.parameter(name)))
        elif isinstance(given, list) and any(isinstance(each, dict | list) for each in given):
            for number, inner in enumerate(given, 1):
                yield from self.data(inner, (*above, str(number)))
        else:
            words = ", ".join(map(_plain, given)) if given and isinstance(given, list) else _plain(given)
            yield f"{' › '.join(above)}: {words}" if above else words

    def inline(self, given: Any) -> str:
        return " · ".join(self.data(given))

    def gist(self, step: Step) -> str:
        match step:
            case Call():
                return self.tool(step.tool)
            case Branch():
                return self.condition(step.condition)
            case Repeat():
                return self.value(step.items)
            case Result():
                return ", ".join(step.fields)
            case Message():
                return self.text(step.text)
            case Handoff():
                return self.text(step.reason)
        return ""

    def in_full(self, step: Step) -> str:
        gist = "" if isinstance(step, Result) else self.gist(step)
        lines = [": ".join(filter(None, [str(labels.STEP_KINDS[step.kind]), gist]))]
        match step:
            case Call():
                lines += [
                    f"{self.parameter(name)} ← {self.value(each)}" for name, each in step.inputs.items()
                ]
                if step.retries is not None:
                    lines.append(f"{labels.TOOL_FIELDS['retries']}: {step.retries}")
                if step.on_failure != "stop":
                    lines.append(f"{_('If it fails')}: {labels.ON_FAILURE[step.on_failure]}")
            case Result():
                lines += [f"{name} ← {self.value(source)}" for name, source in step.fields.items()]
            case Repeat():
                lines.append(f"{_('Most items')}: {step.limit}")
            case Message(refusal=True):
                lines.append(_("This is a refusal"))
        if queue := getattr(step, "queue", ""):
            lines.append(f"{_('Queue')}: {queue}")
        return "\n".join(lines)

    def fallback(self, each: Fallback) -> str:
        match each:
            case OtherTool():
                details = [self.tool(each.tool)]
            case LastGood():
                details = [f"{_('At most this many hours old')}: {each.hours}"]
            case FixedReply():
                details = [self.inline(each.reply)]
            case HandOver():
                details = [each.queue, each.reason]
        return _listed(labels.FALLBACK_KINDS[each.kind], *details)

    def rule(self, each: ErrorRule) -> str:
        meaning = _listed(labels.RULE_CODES[each.code], each.message, each.queue)
        return f"{self.condition(each.when)} → {meaning}"

    def test(self, each: WorkflowCase) -> str:
        lines = list(self.data(each.arguments)) if each.arguments else []
        for step_id, result in each.results.items():
            lines += self.data(result, (self.step(step_id),))
        if each.failures:
            lines.append(f"{_('Steps that fail:')} {', '.join(map(self.step, each.failures))}")
        calls = " → ".join(map(self.tool, each.expect)) or _("No calls")
        lines.append(f"{_('Expected:')} {calls}" + (f" ⇒ {self.step(each.ends)}" if each.ends else ""))
        return "\n".join(lines)


# Leaves ids and technical names as they are.
AS_WRITTEN = Wording()


def own_name(step: Step) -> str:
    """Returns the name that a person gave the step.

    The form makes up the others, from a number or from the tool.
    """
    stem = re.sub(r"_[0-9]+$", "", step.id)
    from_tool = names.skill_name(step.tool).replace("-", "_") if isinstance(step, Call) else ""
    return step.title or ("" if stem == "step" or from_tool in (stem, step.id) else step.id)


@lru_cache(maxsize=1024)
def _spelled_by(name: str, meaning: str) -> str:
    """Returns the Chinese words of a parameter's meaning whose pinyin is its name, if there are any."""
    length = name.count("_") + 1
    runs = re.finditer(rf"(?=([\u3400-\u9fff]{{{length}}}))", meaning[:_MEANING_CHARACTERS])
    return next((run[1] for run in runs if names.parameter_name(run[1]) == name), "")


def _plain(given: Any) -> str:
    if isinstance(given, bool):
        return _("Yes") if given else _("No")
    return _("(empty)") if given in (None, "", [], {}) else jsontext.as_text(given)


def _listed(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)
