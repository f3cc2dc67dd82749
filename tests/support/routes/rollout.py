from skills_app.actions.publishing import review, trials
from skills_app.actions.skills import quick_fix
from skills_app.models import Skill
from tests.support.builders import skill_data
from tests.support.routes.rows import EDITORS, TEAM

PAGES = [
    ("POST", "skills/{skill}/quick-fix/", EDITORS),
    ("POST", "skills/{skill}/quick-fix/discard/", EDITORS),
    ("GET POST", "changes/{approved}/schedule/", EDITORS),
    ("GET POST", "changes/{canary}/canary/", EDITORS),
    ("GET", "changes/{canary}/canary/figures/", TEAM),
    ("GET", "changes/{canary}/", TEAM),
    ("GET POST", "changes/{canary}/canary/abort/", EDITORS),
]
API = [
    ("GET", "skills/{name}/quick-fix", TEAM),
    ("POST DELETE", "skills/{name}/quick-fix", EDITORS),
    ("PUT", "skills/{name}/quick-fix", EDITORS, skill_data("gift_wrap")),
    ("PUT", "changes/{approved}/schedule", EDITORS, {"publish_at": "2999-01-01T00:00+08:00"}),
    ("GET", "changes/{canary}/canary", TEAM),
    ("PUT", "changes/{canary}/canary", EDITORS, {"percent": 50, "agents": ["assistant"]}),
    ("POST", "changes/{canary}/canary/abort", EDITORS),
]


def scene(cast):
    quick_fix.start(cast.editor, Skill.objects.get(name="gift_wrap"))
    review.approve(cast.teammate, change := cast.submit(cast.create("tried_out")))
    trials.set_audience(cast.editor, change, 10)
    return {"canary": change.pk}
