"""Warnings for editors: what a skill's texts lack, unclear parameters, and clashes with other skills."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from .formats import catalog
from .routing.rules import matches
from .routing.words import fold
from .spec import schemas
from .spec.jsontext import JsonObject
from .spec.problems import Problem, _, problem
from .spec.skill import Skill, Tool

FEWEST_EXAMPLES = 3

# Each is matched against a name's words, joined by _.
_DATE_NAME = re.compile(r"(^|_)(date|datetime|timestamp|birthday|deadline|ri_qi)$|^date_|ed_(at|on)$")
_SYSTEM_NAME = re.compile(
    r"(^|_)((tenant|org|organi[sz]ation|workspace|session|trace|request|corp|app|open|union)_?id"
    r"|tenant|(api|secret|access)_?key|(access|auth|session)_?token)$|^(current_)?(user|customer|member)_?id$|^(uid|token)$"
)
_DATE_MEANING = re.compile(r"^(the |a )?(\w+ )?date\b|日期$", re.IGNORECASE)
_SPELLED_OUT = re.compile(r"yyyy|iso[ -]?8601|rfc ?3339|\d{4}[-/]\d\d", re.IGNORECASE)
_NAME_RULES = {
    "Anthropic": re.compile(r"[A-Za-z0-9_.-]{1,64}"),
    "Gemini": re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}"),
}

_NAMES_SHOWN = 3


def wording_warnings(skill: Skill, token_budget: int) -> Iterator[Problem]:
    if skill.offer == "never":
        return
    if skill.guards and not (skill.tools or skill.rules or skill.references or skill.examples):
        template = _("This skill only holds guards, which apply anyway. Let it never be offered to a model.")
        yield problem(template, "offer")
        return
    if not skill.not_for.strip():
        yield problem(
            _(
                "Name a request that sounds alike but belongs elsewhere, "
                "so that the model does not pick this skill for it."
            ),
            "not_for",
        )
    if len(examples := {fold(each).strip() for each in skill.examples}) < FEWEST_EXAMPLES:
        yield problem(
            _("Add at least three example phrases. With fewer, messages often miss this skill."), "examples"
        )
    yield from _self_vetoes(skill)
    if repeated := next((case for case in skill.cases if fold(case.key).strip() in examples), None):
        template = _(
            "The test case “%(message)s” is also an example, so it proves little. Word it differently."
        )
        yield problem(template, "examples", message=repeated.message[:100])
    if (tokens := catalog.estimate_tokens(catalog.contents([skill], "openai"))) > token_budget:
        template = _(
            "This skill costs about %(tokens)s tokens each time that it is offered, over the budget of "
            "%(budget)s. Shorten its texts, or split it in two."
        )
        yield problem(template, "description", tokens=tokens, budget=token_budget)


def _self_vetoes(skill: Skill) -> Iterator[Problem]:
    templates = {
        "keywords": _(
            "The keyword “%(text)s” can never match, since “%(veto)s” rules this skill out. "
            "Remove one of the two."
        ),
        "examples": _(
            "The example “%(text)s” cannot reach this skill, since “%(veto)s” rules it out. "
            "Remove one of the two."
        ),
    }
    # Bounded, since this runs at each save.
    vetoes = skill.negative_keywords[:100]
    for field, template in templates.items():
        for text in getattr(skill, field)[:200]:
            if veto := next((each for each in vetoes if matches(each, text)), None):
                yield problem(template, field, text=text[:100], veto=veto)


def parameter_warnings(tool: Tool) -> Iterator[Problem]:
    if keyword := next((each for each in schemas.COMBINATORS if each in tool.parameters), None):
        template = _(
            "Providers refuse %(keyword)s around all the parameters, so models get it only as a sentence. "
            "Make a tool for each alternative."
        )
        yield problem(template, keyword=keyword)
    for path, part in schemas.walk(tool.parameters):
        # The branches of a condition only narrow what is declared elsewhere.
        if set(path[::2]) & {*schemas.COMBINATORS, "if", "then", "else", "not"}:
            continue
        for name, declared in part.get("properties", {}).items():
            if isinstance(declared, dict) and (path or name not in tool.context):
                found = _of_parameter(name, declared, is_top_level=not path)
                yield from (each.under(*path, "properties", name) for each in found)


def _of_parameter(name: str, schema: JsonObject, *, is_top_level: bool) -> Iterator[Problem]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    meaning = str(schema.get("description", "")).strip()
    if not meaning and "$ref" not in schema:
        yield problem(
            _("Say what %(name)s means, with an example. Otherwise the model guesses."),
            "description",
            name=name,
        )
    is_free_text = "string" in schemas.types(schema) and not schema.keys() & {"format", "pattern", "enum"}
    if (
        is_free_text
        and (_DATE_NAME.search(words) or _DATE_MEANING.search(meaning))
        and not _SPELLED_OUT.search(meaning)
    ):
        template = _(
            "%(name)s looks like a date. Choose a format for it, or the model may send “next Friday”."
        )
        yield problem(template, name=name)
    if is_top_level and _SYSTEM_NAME.search(words):
        template = _(
            "A user would never say %(name)s, so the model would make it up. Tick “Filled by the system”."
        )
        yield problem(template, name=name)
    if refusing := [provider for provider, rule in _NAME_RULES.items() if not rule.fullmatch(name)]:
        template = _("The name %(name)s is refused by %(providers)s. Use only Latin letters, digits and _.")
        yield problem(template, "name", name=name, providers=", ".join(refusing))


class Keywords:
    """The keywords of a release's skills."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self._owners: dict[str, list[str]] = defaultdict(list)
        for skill in skills:
            for keyword in set(map(_plain, skill.keywords)):
                self._owners[keyword].append(skill.name)

    def shared(self, skill: Skill, own_name: str) -> Iterator[Problem]:
        """Warns of keywords that other skills have too. `own_name` is what the release calls this skill."""
        template = _(
            "The keyword “%(keyword)s” also belongs to %(skills)s, so both are offered for it. "
            "Make it more specific, or set priorities."
        )
        for keyword in skill.keywords:
            if others := [name for name in self._owners.get(_plain(keyword), ()) if name != own_name]:
                yield problem(template, "keywords", keyword=keyword, skills=", ".join(others[:_NAMES_SHOWN]))
        if skill.offer != "never" and any(tool.binding.kind == "documents" for tool in skill.tools):
            yield from islice(self._in_title(skill, own_name), _NAMES_SHOWN)

    def _in_title(self, skill: Skill, own_name: str) -> Iterator[Problem]:
        """A document's title names its subject, and a keyword beats any passage that a question fits."""
        template = _(
            "“%(keyword)s” is a keyword of %(skills)s, so questions with that word go there first. "
            "Make it a keyword of this skill too, or have it removed there."
        )
        title, own = _plain(skill.title), set(map(_plain, skill.keywords))
        for keyword, owners in self._owners.items():
            others = [name for name in owners if name != own_name] if keyword in title else []
            if others and keyword not in own and matches(keyword, title):
                names = ", ".join(others[:_NAMES_SHOWN])
                yield problem(template, "description", keyword=keyword, skills=names)


def too_alike(others: Sequence[str]) -> Iterator[Problem]:
    if others:
        template = _(
            "This skill reads much like %(skills)s, and they will be confused. "
            "Say what sets it apart and give it examples of its own, or merge them."
        )
        yield problem(template, "description", skills=", ".join(others[:_NAMES_SHOWN]))


def _plain(keyword: str) -> str:
    return " ".join(fold(keyword).split())
