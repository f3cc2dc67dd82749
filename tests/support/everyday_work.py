"""What people do all day, in a catalog of any size."""

import random
from itertools import count

from django.urls import reverse

from console.delivery import snapshot
from skills_app.actions.publishing.review import withdraw
from skills_app.models import Change, Generation, Skill

_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
_PARAMETERS = {"type": "object", "properties": {"order": {"type": "string", "description": "Its number"}}}


class EverydayWork:
    def __init__(self, cast):
        self.cast, self._edits = cast, count()
        self._editor, self._approver = (
            cast.browser(person, SERVER_NAME="localhost") for person in (cast.editor, cast.approver)
        )
        self._served = None
        cast.agent()

    def grow_to(self, size, cases):
        """So many live skills, of which the first have a test case, and a change that waits for review."""
        # Or the new one would replace it, and have more to show.
        for change in Change.objects.filter(state="open"):
            withdraw(self.cast.editor, change)
        numbers = range(Skill.objects.count(), size)
        skills = [self.cast.create(**_skill(each, has_case=each < cases)) for each in numbers]
        assert self.cast.ship(*skills).state == "published"
        self._waiting, self._edited = Skill.objects.all()[:2]
        self.cast.edit(self._waiting, keywords=[f"parcel {size}"])
        self._change = self.cast.submit(self._waiting)

    def catalog(self):
        self._show(self._editor, reverse("catalog"))

    def editor(self):
        self._show(self._editor, reverse("skill", args=[self._waiting.pk]))

    def review(self):
        self._show(self._approver, reverse("change", args=[self._change.pk]))

    def submit(self):
        """With its checks. The router is not fitted on `rules`, so they find its index stored."""
        self.cast.edit(self._edited, rules=f"Answer within {next(self._edits)} hours.")
        self._submitted = self.cast.submit(self._edited)

    def publish(self):
        """What was last submitted, from its approval until the web process has it for agents."""
        self._approver.post(reverse("change-approve", args=[self._submitted.pk]), {"publish": "on"})
        assert Change.objects.get(pk=self._submitted.pk).state == "published"
        self._served = snapshot.load(Generation.current(), self._served)

    def _show(self, browser, path):
        assert self._waiting.name in browser.get(path).text


def _skill(number, has_case):
    chance, name = random.Random(number), f"skill_{number:04}"
    subject = " ".join("".join(chance.choices(_SYLLABLES, k=3)) for _word in range(2))
    return {
        "name": name,
        "title": subject.title(),
        "description": f"Use when a buyer asks about {subject}.",
        "examples": [f"Do you sell {subject}?"],
        "keywords": [subject],
        "tags": [f"aisle {number % 20}"],
        "cases": [{"message": f"How much is {subject}?", "expect": "first"}] if has_case else [],
        "tools": [{"name": name, "parameters": _PARAMETERS, "binding": {"kind": "table", "reply": subject}}],
    }
