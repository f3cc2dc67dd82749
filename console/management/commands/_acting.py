"""The base of the commands that act as one of the console's people, with that person's roles."""

from argparse import ArgumentParser
from typing import Any, TypeVar

from django.core.management import CommandError
from django.db import DatabaseError
from django.db.models import Model

from skills_app.actions.errors import Refusal
from skills_app.models import User
from skills_app.runtime.handlers import HandlerError

from ._transfer import TransferCommand

Row = TypeVar("Row", bound=Model)


class ActingCommand(TransferCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--as", required=True, dest="username", help="the person who does it")

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (Refusal, HandlerError) as refusal:
            raise CommandError(refusal) from None
        except DatabaseError as error:
            raise CommandError(f"The database cannot be used: {error}. `serve` sets it up.") from None

    def actor(self, options: dict[str, Any]) -> User:
        return self.named(User, username=options["username"])

    def named(self, model: type[Row], **key: str) -> Row:
        if (row := model._default_manager.filter(**key).first()) is None:
            raise CommandError(f"There is no {model.__name__.lower()} {', '.join(key.values())}.")
        return row
