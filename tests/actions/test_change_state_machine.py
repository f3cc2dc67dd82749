"""Several people do anything at all to a few skills, and the two promises are checked after each step.

Each edit writes a word of its own, so the words in a served skill say whose text it holds. The checks use
only what the steps did and the deployments made, never the product's own record of authors or conflicts.
`TEST_HISTORIES=2000` searches longer, and from a fresh seed.
"""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from skills_app.actions.admin.environments import save_environment
from skills_app.actions.canaries import audience, ending
from skills_app.actions.changes import gate, promote, publish, review, schedule, submit, withdraw
from skills_app.actions.errors import Refusal
from skills_app.actions.releases import revert, roll_back
from skills_app.actions.releases.upkeep import keep_releases
from skills_app.actions.routing import serving
from skills_app.actions.skills import merge, quick_fix, restore, save
from skills_app.models import Change, Environment, release_cache
from skills_app.spec.problems import InputError

HISTORIES = int(os.environ.get("TEST_HISTORIES", 0))

APPROVERS = ["teammate", "approver", "admin"]

people = st.sampled_from(["teammate", *APPROVERS, "editor"])
# Mostly one skill, since faults lie where steps meet.
skills = st.sampled_from([0, 0, 0, 1])
kinds = st.sampled_from(["main", "quick_fix"])
environments = st.sampled_from(["production", "staging"])
# Counted back from the newest.
picks = st.sampled_from([0, 0, 1, 2])
hours = st.sampled_from([None, None, None, 1, 3])


def words_in(document):
    return set(document.tags)


class Team(RuleBasedStateMachine):
    def __init__(self, cast, clock, rows):
        super().__init__()
        self.cast, self.clock, self.rows = cast, clock, rows
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.writers = {}
        # The words that someone took out of a draft on purpose.
        self.deleted = set()
        # By change: who approved it.
        self.approvers = defaultdict(set)
        self.needed = 1
        self.live = self.ever_live = frozenset()
        self.last_number = self.environment().live_number

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    def environment(self, slug="production"):
        return Environment.objects.get(slug=slug)

    def attempt(self, action, person, *arguments, **options):
        with suppress(Refusal, InputError):
            return action(getattr(self.cast, person), *arguments, **options) or True

    def change(self, pick, *states):
        found = list(Change.objects.filter(state__in=states)[: pick + 1])
        return found[-1] if found else None

    def later(self, hours):
        return hours and timezone.now() + timedelta(hours=hours)

    def write(self, person, skill, kind, words):
        draft = self.rows[skill].draft(kind)
        document = draft.document.model_copy(update={"tags": words})
        return self.attempt(save.save_draft, person, draft.skill, document, None, kind=kind)

    @rule(person=people, skill=skills, kind=kinds)
    def save(self, person, skill, kind):
        if kind == "main" or self.attempt(quick_fix.start, person, self.rows[skill]):
            self.writers[word := f"word{len(self.writers)}"] = person
            self.write(person, skill, kind, [*self.rows[skill].draft(kind).document.tags, word])

    @rule(person=people, skill=skills)
    def delete_a_word(self, person, skill):
        if words := self.rows[skill].main_draft().document.tags:
            self.deleted.add(words[-1])
            self.write(person, skill, "main", words[:-1])

    @rule(person=people, skill=skills, pick=picks)
    def restore(self, person, skill, pick):
        row = self.rows[skill]
        version = list(row.versions.all()[: pick + 1])[-1]
        self.deleted |= words_in(row.main_draft().document) - words_in(version.document)
        self.attempt(restore.restore_version, person, version, None)

    @rule(person=people, skill=skills, kind=kinds)
    def merge(self, person, skill, kind):
        draft = self.rows[skill].drafts.filter(kind=kind).first()
        if draft and (item := draft.unmerged()):
            # Takes no field whole, and then adds live's words, as a careful person would.
            live = self.environment().live_version(draft.skill).document
            if self.attempt(merge.merge_live, person, item, [], None, kind):
                self.write(person, skill, kind, list(dict.fromkeys([*draft.document.tags, *live.tags])))

    @rule(person=people, skill=skills, kind=kinds, to=environments, start=hours, end=hours)
    def submit(self, person, skill, kind, to, start, end):
        self.submitted(person, skill, kind, to, start, end)

    def submitted(self, person, skill, kind, to, start=None, end=None):
        to = "production" if kind == "quick_fix" else to
        times = {"publish_at": self.later(start), "ends_at": self.later(end)}
        return self.attempt(
            submit.submit, person, self.environment(to), [self.rows[skill]], kind=kind, **times
        )

    @rule(person=people, pick=picks)
    def approve(self, person, pick):
        if change := self.change(pick, "open", "approved", "canary"):
            self.approve_as(person, change)

    def approve_as(self, person, change):
        if self.attempt(review.approve, person, change):
            self.approvers[change.pk].add(person)

    @rule(person=people, pick=picks, to=environments)
    def promote(self, person, pick, to):
        self.promoted(person, pick, to)

    def promoted(self, person, pick, to):
        sources = list(Change.objects.filter(state="published").exclude(environment__slug=to)[: pick + 1])
        return sources and self.attempt(promote.promote, person, sources[-1], self.environment(to))

    @rule(pick=picks)
    def publish(self, pick):
        if change := self.change(pick, "open", "approved", "canary"):
            self.see_through(change, [])

    @rule(pick=picks, percent=st.sampled_from([10, 100]))
    def start_a_trial(self, pick, percent):
        if change := self.change(pick, "open", "approved", "canary"):
            self.attempt(audience.set_audience, "admin", change, percent)

    @rule()
    def stop_the_trial(self):
        if change := self.change(0, "canary"):
            self.attempt(ending.abort, "editor", change)

    @rule(pick=picks, start=hours)
    def set_a_time(self, pick, start):
        if change := self.change(pick, "open", "approved", "canary"):
            self.attempt(schedule.schedule, "admin", change, self.later(start))

    @rule(pick=picks)
    def withdraw(self, pick):
        if change := self.change(pick, "open", "approved", "publishing"):
            self.attempt(withdraw.withdraw, "admin", change)

    @rule(pick=picks)
    def undo(self, pick):
        if (change := self.change(pick, "published")) and change.base_number:
            self.attempt(revert.revert, "approver", change)

    @rule(pick=picks)
    def roll_back(self, pick):
        self.attempt(roll_back.roll_back, "admin", list(self.environment().deployments.all()[: pick + 2])[-1])

    @rule(number=st.sampled_from([2, 1]), to=environments)
    def change_the_settings(self, number, to):
        number -= to == "staging"
        save_environment(self.cast.admin, self.environment(to), required_approvals=number)
        self.needed = self.environment().required_approvals

    @rule(hours=st.sampled_from([0, 2]))
    def let_the_worker_work(self, hours):
        self.clock.now += timedelta(hours=hours)
        for work in (self.cast.run_checks, keep_releases, self.cast.run_checks):
            work()
            self.promises_hold()

    # Whole errands, without which few histories would get as far as a second release.

    @rule(person=people, skill=skills, kind=kinds, to=environments, end=hours)
    def edit_and_submit(self, person, skill, kind, to, end):
        self.save(person, skill, kind)
        self.submitted("editor", skill, kind, to, end=end)

    @rule(pick=picks, order=st.permutations(APPROVERS), then_publish=st.booleans())
    def get_approvals(self, pick, order, then_publish):
        if change := self.change(pick, "open", "approved"):
            self.see_through(change, order, then_publish)

    @rule(person=people, skill=skills, kind=kinds, to=environments)
    def ship(self, person, skill, kind, to):
        self.save(person, skill, kind)
        if change := self.submitted("editor", skill, kind, to):
            self.see_through(change, APPROVERS)

    @rule(skill=skills)
    def ship_the_draft(self, skill):
        self.merge("editor", skill, "main")
        if change := self.submitted("editor", skill, "main", "production"):
            self.see_through(change, APPROVERS)

    @rule(person=people, skill=skills)
    def edit_and_try(self, person, skill):
        self.save(person, skill, "main")
        if change := self.submitted("editor", skill, "main", "production"):
            self.see_through(change, APPROVERS, then_publish=False)
            self.attempt(audience.set_audience, "admin", change, 10)

    @rule(pick=picks, to=environments)
    def promote_and_ship(self, pick, to):
        if change := self.promoted("editor", pick, to):
            self.see_through(change, APPROVERS, approves_anyway=True)

    def see_through(self, change, order, then_publish=True, approves_anyway=False):
        for person in order:
            change.refresh_from_db()
            if change.state == "open" or (approves_anyway and not self.approvers[change.pk]):
                self.approve_as(person, change)
        if then_publish:
            self.attempt(publish.publish, "admin", change)
            self.promises_hold()
            self.cast.run_checks()
            self.promises_hold()

    @invariant()
    def promises_hold(self):
        """Agents get deployments and nothing else, so each new one is judged."""
        for deployment in self.environment().deployments.filter(number__gt=self.last_number).reverse():
            self.last_number = deployment.number
            served = release_cache.load(deployment.release_id).documents
            words = {word for each in served for word in words_in(each)}
            if deployment.kind in ("publish", "canary"):
                self.was_approved(deployment.change, words - self.live)
                assert self.live - words <= self.deleted, "Live text went away that nobody deleted."
            else:
                assert words <= self.ever_live, "An undo brought text that was never live."
            if deployment.kind != "canary":
                self.live, self.ever_live = words, self.ever_live | words

    def was_approved(self, change, arriving):
        approvers = self.approvers[change.pk]
        assert len(approvers) >= self.needed, "It has too few approvals."
        # Text that production approved, and that only a later edit took away, is vouched for.
        standing = Change.objects.filter(environment__slug="production", state="published").exclude(
            pk=change.pk
        )
        vouched = {w for each in standing for item in each.items.all() for w in words_in(item.documents[1])}
        writers = {self.writers[word] for word in arriving - vouched}
        assert len(approvers - writers) >= self.needed, "Someone approved their own text."


class Clock:
    now = timezone.now()


def test_nothing_unapproved_is_served_and_no_live_text_is_lost(cast, monkeypatch):
    rows = [cast.create(name) for name in ("first", "second")]
    cast.ship(*rows)
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    # Routing has no say here, and would take most of the time.
    monkeypatch.setattr(gate, "run", lambda check, progress: {})
    monkeypatch.setattr(serving, "follow", lambda environment, release: None)

    chosen = settings(
        max_examples=HISTORIES or 40,
        stateful_step_count=30,
        derandomize=not HISTORIES,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=bool(HISTORIES),
    )
    run_state_machine_as_test(lambda: Team(cast, clock, rows), settings=chosen)
