from functools import partial

from skills_app.actions.transfer.imports import import_from
from skills_app.formats import imports


def import_file(actor, team, content, *, filename="", options=None, **choices):
    source = partial(imports.read, content, filename)
    return import_from(actor, team, source, options or imports.Options(), **choices)
