from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from tests.support.routes.rows import EDITORS, TEAM

VERDICT = {"skill": "limited", "guard": "Never"}
PAGES = [
    ("GET POST", "skills/{skill}/guard-templates/", EDITORS),
    ("POST", "runs/{judged}/guard-test/", {"editor"}, VERDICT),
]
API = [
    ("GET", "skills/{name}/guards", TEAM),
    ("POST", "skills/{name}/guards", EDITORS, {"guard": {"title": "Always", "require": "true"}}),
    ("GET", "skills/{name}/guard-tests", TEAM),
    ("GET", "skills/{name}/result-fields/{name}", TEAM),
    ("POST", "traces/{judged}/guard-test", {"editor"}, VERDICT),
]


def scene(cast):
    skill = cast.create("limited", guards=[{"title": "Never", "require": "false", "message": "No."}])
    execute(run := start.try_out(cast.editor, skill, skill.name, {}, {}).pk)
    return {"judged": run}
