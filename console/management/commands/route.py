"""The `route` command, which routes a file of messages without a database."""

import io
import json
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError

from console.ops import environment
from skills_app.formats import imports
from skills_app.routing import index
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.routing.router import Router
from skills_app.spec import jsontext, limits
from skills_app.spec.problems import InputError
from skills_app.spec.skill import Skill


class Command(BaseCommand):
    help = "Fits the router on some skills, and prints where each message goes. It needs no database."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("skills", type=Path, metavar="SKILLS")
        parser.add_argument(
            "--messages", required=True, type=Path, metavar="FILE", help='JSON Lines, each with a "message"'
        )

    def handle(self, *args: Any, skills: Path, messages: Path, **options: Any) -> None:
        try:
            # All input is checked first, so that a mistake costs no download and leaves no half answer.
            setting, most_skills = environment.encoder_setting(), environment.most_skills()
            catalog, texts = self._skills(skills), _messages(messages)
        except ImproperlyConfigured as error:
            raise CommandError(error) from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}") from None
        try:
            encoder = setting.load(lambda warning: self.stderr.write(f"Warning: {warning}"))
            router = Router(catalog, index.fit(catalog, encoder), encoder, most_skills)
            for text in texts:
                self.stdout.write(jsontext.dumps(_routed(router, text)))
        except EncoderUnavailable as error:
            raise CommandError(error) from None

    def _skills(self, path: Path) -> list[Skill]:
        try:
            found = imports.read_path(path)
        except InputError as error:
            raise CommandError(f"{path}: {error}") from None
        for label, problems in (("Warning", found.warnings), ("Left out", found.errors)):
            for each in problems:
                self.stderr.write(f"{label}: {each.line()}")
        if not found.skills:
            raise CommandError(f"{path}: no entry could be read.")
        return found.skills


def _messages(path: Path) -> list[str]:
    content, messages = path.read_bytes(), []
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise CommandError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not line.strip():
            continue
        try:
            entry = jsontext.loads(line)
        except InputError:
            raise CommandError(
                f"{path}, line {number}: this is not valid JSON. Write one object a line."
            ) from None
        match entry:
            case {"message": str(message)} if len(message) <= limits.MESSAGE_CHARACTERS:
                messages.append(message)
            case {"message": str()}:
                limit = f"{limits.MESSAGE_CHARACTERS:,}"
                raise CommandError(f"{path}, line {number}: a message can have at most {limit} characters.")
            case _:
                raise CommandError(f'{path}, line {number}: write it as {{"message": "some text"}}.')
    return messages


def _routed(router: Router, message: str) -> jsontext.JsonObject:
    started = time.perf_counter()
    decision = router.route(message)
    elapsed = time.perf_counter() - started
    return {
        "ranked": [pick.name for pick in decision.ranked],
        "skills": [pick.name for pick in decision.offered],
        "ms": round(elapsed * 1000, 3),
    }
