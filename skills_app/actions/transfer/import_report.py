"""What an import did, or would do."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal, get_args

from skills_app.formats.batch import Operation, Place
from skills_app.models import Draft
from skills_app.spec import documents
from skills_app.spec import skill as spec
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.merge import Clash
from skills_app.spec.problems import Problem

State = Literal["created", "updated", "unchanged"]


@dataclass
class Outcome:
    """What becomes of one skill."""

    place: Place
    document: spec.Skill
    # The draft as it was read. None for a new skill.
    draft: Draft | None
    warnings: list[Problem] = field(default_factory=list)
    # What both the file and the draft changed. The document has the draft's side.
    clashes: list[Clash] = field(default_factory=list)
    # What a person has to decide before this is written.
    question: Problem | None = None
    # Whether one of its tools would call something else than it does.
    is_redirected: bool = False
    is_export_outdated: bool = False
    # The revision that a preview showed. A choice between clashing edits is made against that same one.
    previewed: int | None = None

    def warn(self, *found: Problem) -> None:
        placed = (each.about(self.subject) for each in found)
        self.warnings += [each for each in placed if each not in self.warnings]

    def key_of(self, clash: Clash) -> str:
        return f"{self.name}.{clash.key}"

    @property
    def name(self) -> str:
        """Returns the skill's name before the import."""
        return self.draft.skill.name if self.draft else self.document.name

    @cached_property
    def state(self) -> State:
        if self.draft is None:
            return "created"
        return "unchanged" if documents.content_hash(self.document) == self.draft.content_hash else "updated"

    @property
    def revision(self) -> int:
        return self.previewed or (self.draft.revision if self.draft else 0)

    @property
    def subject(self) -> str:
        return str(Place(self.place.file, self.place.line, self.document.name))


@dataclass
class Report:
    outcomes: list[Outcome]
    # Those with a question. Nothing of them is written.
    undecided: list[Outcome]
    # Those that concern no single skill.
    general_warnings: list[Problem]
    # Why each other entry that was left out could not be taken.
    refusals: list[Problem]
    # Every OpenAPI operation, picked or not.
    operations: list[Operation]
    # Whether its tools take their connection from the import's options.
    calls_a_service: bool
    # The file's names that other teams hold, and a prefix that would keep them all apart.
    taken_names: list[str] = field(default_factory=list)
    suggested_prefix: str = ""
    # The one that the names were given.
    prefix: str = ""

    @property
    def warnings(self) -> list[Problem]:
        return [*self.general_warnings, *(each for outcome in self.outcomes for each in outcome.warnings)]

    @property
    def errors(self) -> list[Problem]:
        questions = (each.question.about(each.subject) for each in self.undecided if each.question)
        return [*self.refusals, *questions]

    @property
    def created(self) -> list[str]:
        return self._names("created")

    @property
    def updated(self) -> list[str]:
        return self._names("updated")

    @property
    def unchanged(self) -> list[str]:
        return self._names("unchanged")

    def as_json(self, worded: Callable[[Problem], object]) -> JsonObject:
        return {
            **{state: self._names(state) for state in get_args(State)},
            "warnings": list(map(worded, self.warnings)),
            "errors": list(map(worded, self.errors)),
            "clashes": [
                {"skill": each.name, **clash.as_json(), "key": each.key_of(clash)}
                for each in self.undecided
                for clash in each.clashes
            ],
            "revisions": {each.name: each.revision for each in (*self.outcomes, *self.undecided)},
            "operations": list(map(asdict, self.operations)),
            "taken_names": self.taken_names,
            "suggested_prefix": self.suggested_prefix,
            "prefix": self.prefix,
        }

    def _names(self, state: State) -> list[str]:
        return [each.document.name for each in self.outcomes if each.state == state]
