"""Works out the new columns of the changes that are already stored."""

from typing import Any

from django.db import migrations


def fill(apps: Any, schema_editor: Any) -> None:
    Change, Deployment, Draft, Environment = (
        apps.get_model("skills_app", name) for name in ("Change", "Deployment", "Draft", "Environment")
    )
    undone = Change.objects.filter(state="reverted")
    undone.filter(deployments__kind="abort").update(last_step="stop_trial")
    undone.filter(canary__ending="expired").update(last_step="end")
    undone.filter(deployments__kind="revert", deployments__is_automatic=True).update(last_step="end")
    # Such a mark lapsed with its change. On an ended one it would now ask for a merge.
    Draft.objects.exclude(overtaken_by__change__state="published").update(overtaken_by=None)

    environments = list(Environment.objects.values_list("pk", flat=True))
    live = Deployment.objects.exclude(kind="canary").order_by("-number")
    # Oldest first, so that a promotion finds its source filled.
    for pk in list(Change.objects.order_by("pk").values_list("pk", flat=True)):
        change = Change.objects.get(pk=pk)
        if source := change.promoted_from:
            change.frozen_over, change.draft_kind = source.frozen_over, source.draft_kind
        else:
            by_then = live.filter(created_at__lte=change.created_at).values_list("number", flat=True)
            change.frozen_over = {
                str(each): by_then.filter(environment=each).first() or 0 for each in environments
            }
        change.save(update_fields=["frozen_over", "draft_kind"])


class Migration(migrations.Migration):
    dependencies = [("skills_app", "0002_revisions_and_lifecycle")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
