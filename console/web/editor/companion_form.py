"""The skill form's controls for companions, for when a skill is offered, and for a model's examples."""

from dataclasses import dataclass
from functools import cached_property

from skills_app.actions.skills import companions
from skills_app.models import Skill
from skills_app.spec import skill as spec
from skills_app.spec.jsontext import JsonObject

from .form_data import Posted


@dataclass(frozen=True)
class CompanionForm:
    skill: Skill
    document: spec.Skill
    # The form that this one replaces.
    earlier: Posted

    @cached_property
    def titles(self) -> dict[str, str]:
        rows = companions.candidates(self.skill).order_by("name").values_list("name", "title")
        return {name: title or name for name, title in rows}

    @property
    def chosen(self) -> list[tuple[str, str]]:
        return [(name, self.titles.get(name, name)) for name in self.document.needs]

    @property
    def options(self) -> dict[str, str]:
        return {name: title for name, title in self.titles.items() if name not in self.document.needs}

    @cached_property
    def suggestions(self) -> list[companions.Suggestion] | None:
        """None until they are asked for. They stay open while the person accepts one after another."""
        is_asked = self.earlier.asks("suggest", "needs") or _accepted(self.earlier)
        return companions.suggest(self.skill, self.document) if is_asked else None

    @property
    def model_written(self) -> list[str]:
        return [each for each in self.document.model_written if each in self.document.examples]


def edited(drawn: spec.Skill, examples: list[str], posted: Posted) -> JsonObject:
    added = filter(None, [posted.value("companion"), _accepted(posted)])
    needs = posted.ticked("needs", drawn.needs)
    fields: JsonObject = {"offer": posted.value("offer", drawn.offer)}
    if (needs := list(dict.fromkeys([*needs, *added]))) != list(dict.fromkeys(drawn.needs)):
        fields["needs"] = needs
    if examples != drawn.examples:
        # An example that someone rewords is theirs from then on.
        marked = {*drawn.model_written, *posted.value("model_written").split("\n")}
        fields["model_written"] = [each for each in examples if each in marked]
    return fields


def _accepted(posted: Posted) -> str:
    verb, _colon, name = posted.value("op").partition(":")
    return name if verb == "need" else ""
