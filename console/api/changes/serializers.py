"""The serializers of a change and its checks."""

from django.utils.translation import gettext_noop
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from console import responses
from console.api import bodies
from console.api.bodies import Shape
from skills_app.actions.publishing import approvals, lifecycle
from skills_app.actions.workers.presence import activity_of
from skills_app.models import Change, Check
from skills_app.queries import routing
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, problem


class Checks(Shape):
    status = serializers.ChoiceField(Check.Status.values)
    percent_done = serializers.IntegerField()
    activity = serializers.SerializerMethodField(
        help_text="While pending: `running`, `queued`, `no_worker` or `no_broker`."
    )
    problems = serializers.SerializerMethodField(help_text="What blocks publishing.")
    warnings = serializers.SerializerMethodField()
    cases = serializers.SerializerMethodField(
        help_text="Pass counts `before` and `after`, and those that `moved`."
    )
    traffic = serializers.SerializerMethodField(
        help_text="How many real messages were `replayed`, and those that `moved`."
    )

    rehearsals = serializers.JSONField(
        help_text="With a model: how many chains `ran`, those that `failed`, and `answers` before and after."
    )
    passages = serializers.JSONField(
        help_text="Of cases that name a passage: how many `ran`, and those that `failed`."
    )

    def get_activity(self, check: Check) -> str | None:
        return activity_of(check)

    def get_problems(self, check: Check) -> list[JsonObject]:
        template = gettext_noop("The test case “%(message)s” would fail. %(why)s")
        broken = [
            problem(template, "cases", message=move.text, why=move.why_it_blocks).about(move.case.skill)
            for move in routing.moved_cases(check)
            if move.case and move.blocks
        ]
        template = gettext_noop("For “%(message)s” the model should call %(expected)s, but calls %(actual)s.")
        broken += [
            Problem(template, each, ("cases",), each["skill"])
            for each in routing.failed_chains(check)
            if each["blocks"]
        ]
        template = gettext_noop("For “%(message)s” the passage %(expected)s does not come back.")
        missed = (each for each in routing.missed_passages(check) if each["blocks"])
        broken += [Problem(template, each, ("cases",), each["skill"]) for each in missed]
        return [responses.problem_entry(each) for each in (*check.problems, *broken)]

    def get_warnings(self, check: Check) -> list[JsonObject]:
        return [responses.problem_entry(each) for each in (*check.guard_warnings, *check.warnings)]

    def get_cases(self, check: Check) -> JsonObject | None:
        if (report := check.report) is None:
            return None
        return {
            "before": {"passed": report.passed_before, "total": report.cases_before},
            "after": {"passed": report.passed_after, "total": report.cases_after},
            "moved": list(map(routing.move_as_json, routing.moved_cases(check))),
        }

    def get_traffic(self, check: Check) -> JsonObject | None:
        if check.replay is None:
            return None
        moved = routing.moved_messages(self.context["viewer"], check)
        traffic = {"replayed": check.replay["replayed"], "moved": list(map(routing.move_as_json, moved))}
        if conversations := check.replay.get("conversations"):
            losses = routing.lost_in_conversations(self.context["viewer"], check)
            traffic["conversations"] = conversations | {"losses": list(map(routing.move_as_json, losses))}
        return traffic


class ReplayedCall(Shape):
    run = serializers.UUIDField()
    tool = serializers.CharField()
    arguments = serializers.JSONField()
    at = serializers.DateTimeField()


class ReplayedGuard(Shape):
    skill = serializers.CharField()
    title = serializers.CharField()
    tools = serializers.ListField(child=serializers.CharField())
    mode = serializers.CharField(allow_null=True, help_text="Null: it is removed.")
    otherwise = serializers.CharField(allow_null=True)
    calls = serializers.IntegerField()
    stopped = serializers.IntegerField()
    unworkable = serializers.IntegerField(help_text="Of those stopped: it cannot be worked out for them.")
    unjudged = serializers.IntegerField(help_text="What it looks up was not recorded.")
    from_earlier_reads = serializers.IntegerField(help_text="Judged on an earlier read of their session.")
    let_through = serializers.IntegerField(help_text="They break it as it is live, and would get past it.")
    stopped_calls = ReplayedCall(many=True, help_text="The latest whose traces the caller may see.")
    let_through_calls = ReplayedCall(many=True)


class GuardReview(Shape):
    weakened = serializers.ListField(child=serializers.DictField(), help_text="What may loosen a guard.")
    others = serializers.ListField(child=serializers.DictField(), help_text="New and tightened guards.")
    replayed = ReplayedGuard(many=True, allow_null=True, help_text="Null until the checks have got that far.")
    is_whole = serializers.BooleanField(help_text="False if only the latest calls were replayed.")


class Item(Shape):
    name = serializers.CharField(source="skill.name")
    version = serializers.IntegerField(source="version.number", allow_null=True, help_text="Null: a removal.")


class Said(Shape):
    person = serializers.CharField(source="user.username")
    decision = serializers.CharField(required=False)
    text = serializers.CharField()
    created_at = serializers.DateTimeField()


class Overridden(Shape):
    person = serializers.CharField(source="user.username")
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class ChangeSummary(Shape):
    id = serializers.IntegerField()
    state = serializers.ChoiceField(Change.State.values)
    status = serializers.SerializerMethodField(help_text="Where it stands, in more detail than `state`.")
    title = serializers.CharField()
    environment = serializers.CharField(source="environment.slug")
    submitter = serializers.CharField(source="submitter.username")
    draft = serializers.CharField(source="draft_kind")
    publish_at = serializers.DateTimeField(allow_null=True)
    ends_at = serializers.DateTimeField(allow_null=True)
    superseded_by = serializers.IntegerField(source="superseded_by_id", allow_null=True)
    created_at = serializers.DateTimeField()

    @extend_schema_field(serializers.ChoiceField(lifecycle.Status.values))
    def get_status(self, change: Change) -> str:
        return lifecycle.status_of(change).value


class ChangeDetail(ChangeSummary):
    note = serializers.CharField()
    checks = Checks(source="latest_check")
    skills = Item(source="listed_items", many=True)
    authors = bodies.people_field()
    reviews = Said(many=True)
    comments = Said(many=True)
    overrides = Overridden(many=True)
    release = serializers.IntegerField(source="publication.number", allow_null=True)
    approvals_needed = serializers.SerializerMethodField(
        help_text="`teams`: how many more; `admin`: from one."
    )
    affected_teams = serializers.SerializerMethodField(
        help_text="The other teams whose messages it takes, or whose tools it guards."
    )
    supersedes = serializers.SerializerMethodField(help_text="The changes that it replaced.")
    allowed_steps = serializers.SerializerMethodField(help_text="What the caller may do with it now.")

    def get_affected_teams(self, change: Change) -> list[str]:
        return [team.slug for team in change.affected_teams.all()]

    def get_supersedes(self, change: Change) -> list[int]:
        return list(change.supersedes.values_list("pk", flat=True))

    def get_allowed_steps(self, change: Change) -> list[str]:
        return [step.value for step in lifecycle.allowed_steps(self.context["viewer"], change)]

    def get_approvals_needed(self, change: Change) -> JsonObject:
        needed = approvals.outstanding(change)
        return {"teams": {team.slug: count for team, count in needed.by_team.items()}, "admin": needed.admin}
