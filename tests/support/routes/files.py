from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.actions.runs.usage import record_usage
from skills_app.models import Run
from skills_app.runtime.files import File
from tests.support.routes.rows import TEAM

PAGES = [("GET", "runs/{downloaded}/files/{file}/", TEAM)]
API = [("GET", "traces/{downloaded}/files/{file}", TEAM)]


def scene(cast):
    execute(run_id := start.enqueue(cast.queued_run("gift_wrap")))
    record_usage()
    run = Run.objects.get(pk=run_id)
    run.steps.update(result=InstalledRunContext(run).keep_file(File(b"%PDF", "application/pdf")))
    return {"downloaded": run_id, "file": run.files.get().pk}
