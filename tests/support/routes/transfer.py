from skills_app.actions.transfer import import_jobs, imports
from skills_app.formats.imports import Options
from tests.support.builders import skill_data

from .rows import ANY_EDITOR, EDITORS, PEOPLE, TEAM

PAGES = [
    ("GET POST", "skills/import/", ANY_EDITOR),
    ("GET POST", "skills/import/text/", ANY_EDITOR),
    ("GET POST", "skills/import/sheet/", ANY_EDITOR),
    ("GET POST", "skills/import/curl/", ANY_EDITOR),
    ("GET POST", "skills/import/mcp/", ANY_EDITOR),
    ("GET", "skills/import/template/?kind=rows&format=csv", PEOPLE),
    ("GET", "skills/import/{import}/", {"editor"}),
    ("GET POST", "skills/export/", PEOPLE),
]
API = [
    ("POST", "imports?team=shop", EDITORS, skill_data("fresh")),
    ("GET", "imports/template?format=csv", PEOPLE),
    ("GET", "imports/{import}", {"editor"}),
    ("GET", "exports?team=shop", TEAM),
]


def scene(cast):
    return {"import": import_jobs.start(cast.editor, cast.shop, imports.Upload(b"[]"), Options()).pk}
