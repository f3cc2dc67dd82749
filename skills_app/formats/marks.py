"""The marks by which an exported file says what it was made from. The console keeps what they point to."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from skills_app.spec import documents
from skills_app.spec.skill import Skill

# With letters in front, so that no spreadsheet takes it for a number.
_MARK = re.compile(r"sc-([0-9a-f]{16})(?:-([0-9a-f]{12})(?:-(\d{1,6}))?)?")


@dataclass(frozen=True)
class Mark:
    skill: str
    # Only spreadsheets name their file. The other formats stay the same when another skill changes.
    file: str = ""
    # A test case's place in its skill.
    case: int | None = None

    def __str__(self) -> str:
        return "-".join(
            str(part) for part in ("sc", self.skill, self.file, self.case) if part not in ("", None)
        )


@dataclass
class Marked:
    """What an entry of an export says beside its skill."""

    mark: Mark | None
    # The fields that the file has a place for. One that is empty there was cleared, or always was.
    fields: set[str] = field(default_factory=set)
    # The same for test cases. It is empty unless the file lists them all.
    case_fields: set[str] = field(default_factory=set)
    # By each case's key.
    cases: dict[str, Mark] = field(default_factory=dict)
    has_name: bool = True


def of_skill(skill: Skill) -> str:
    return documents.content_hash(skill)[:16]


def of_file(skills: Sequence[Skill], format_name: str, *, strict: bool = False) -> str:
    text = " ".join([format_name, str(strict), *map(of_skill, skills)])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def parse(text: object) -> Mark | None:
    if not (isinstance(text, str) and (found := _MARK.fullmatch(text.strip().lower()))):
        return None
    return Mark(found[1], found[2] or "", int(found[3]) if found[3] else None)
