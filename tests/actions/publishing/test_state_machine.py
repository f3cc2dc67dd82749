"""Several people edit and release two skills in any order, and the promises are checked after each step.

Each edit writes a word of its own, so the words in a served skill say whose text it holds. The checks use
only what people did and what was deployed, never the product's own record of authors or conflicts.

Faults lie where features meet, and a search over all of them at once rarely has the same two meet twice. So
each search has a few. `TEST_HISTORIES=300` searches longer, from a fresh seed, and with every pair.
"""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from itertools import combinations

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from skills_app.actions.admin.environments import save_environment
from skills_app.actions.errors import Refusal
from skills_app.actions.periodic import run_due_changes
from skills_app.actions.publishing import publish, review, routing_check, submit, trials, undo
from skills_app.actions.routing import live_index
from skills_app.actions.skills import merge, quick_fix, restore, save
from skills_app.models import Change, Environment, release_cache
from skills_app.spec.problems import InputError

HISTORIES = int(os.environ.get("TEST_HISTORIES", 0))
FEATURES = ("fixes", "staging", "trials", "settings", "times", "undo", "history")
SEARCHES = [("fixes", "staging"), ("trials", "settings"), ("times", "undo", "history"), FEATURES]
if HISTORIES:
    SEARCHES = [*combinations(FEATURES, 2), ("fixes", "staging", "undo"), FEATURES]

APPROVERS = ["teammate", "approver", "admin"]
people = st.sampled_from(["teammate", "teammate", "editor", "admin"])
skills = st.sampled_from([0, 0, 0, 0, 1])
# Counted back from the newest.
picks = st.sampled_from([0, 0, 0, 1])
hours = st.sampled_from([None, 1, 3])


STEPS = {}


def step(feature=None, **arguments):
    """Not a rule each: Hypothesis would leave most rules out of most histories, and few steps would meet."""

    def register(method):
        STEPS[method.__name__] = feature, st.fixed_dictionaries(arguments)
        return method

    return register


def words_in(*documents):
    return {word for document in documents for word in document.tags}


class Clock:
    def __init__(self):
        self.now = timezone.now()


class Releasing(RuleBasedStateMachine):
    def __init__(self, cast, clock, rows, features):
        super().__init__()
        self.cast, self.clock, self.rows, self.features = cast, clock, rows, features
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.writers = {}
        # The words that someone took out of a draft on purpose.
        self.deleted = set()
        self.approvers = defaultdict(set)
        self.needed = 1
        self.live = self.ever_live = frozenset()
        self.last_number = self.environment().live_number

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    @invariant()
    def promises_hold(self):
        """Agents get deployments and nothing else, so each new one is judged."""
        for deployment in self.environment().deployments.filter(number__gt=self.last_number).reverse():
            self.last_number = deployment.number
            words = words_in(*release_cache.load(deployment.release_id).documents)
            if deployment.kind in ("publish", "canary"):
                approvers = self.approvers[deployment.change_id]
                assert len(approvers) >= self.needed, "It has too few approvals."
                writers = {self.writers[word] for word in words - self.live - self.vouched_for(deployment)}
                assert len(approvers - writers) >= self.needed, "Someone approved their own text."
                assert self.live - words <= self.deleted, "Live text went away that nobody deleted."
            else:
                assert words <= self.ever_live, "An undo brought text that was never live."
            if deployment.kind != "canary":
                self.live, self.ever_live = words, self.ever_live | words

    def vouched_for(self, deployment):
        """The words that reached production earlier, and were never undone."""
        earlier = self.environment().deployments.filter(kind="publish", change__state="published")
        changes = [each.change for each in earlier.filter(number__lt=deployment.number)]
        return words_in(*(item.version.document for change in changes for item in change.items.all()))

    @rule(data=st.data())
    def take_a_step(self, data):
        names = [name for name, (feature, _arguments) in STEPS.items() if feature in (None, *self.features)]
        name = data.draw(st.sampled_from(names))
        getattr(self, name)(**data.draw(STEPS[name][1]))

    @initialize(writer=people)
    def begin_in_mid_work(self, writer):
        """Unfinished work is what later steps trample on."""
        self.add_a_word(writer, 0)
        if "fixes" in self.features:
            self.submit_a_quick_fix("editor", 0, goes_on=False)
        elif "trials" in self.features:
            self.start_a_trial("editor", 0, waits=False)

    @step(person=people, skill=skills)
    def save(self, person, skill):
        self.add_a_word(person, skill)

    @step(skill=skills, goes_on=st.booleans())
    def submit(self, skill, goes_on):
        self.merge(skill)
        change = self.submitted(skill)
        if goes_on:
            self.publish_now(self.approved(change))

    @step(pick=picks, order=st.permutations(APPROVERS), goes_on=st.sampled_from([True, True, False]))
    def approve(self, pick, order, goes_on):
        change = self.approved(self.waiting(pick), order)
        if goes_on:
            self.publish_now(change)

    @step("fixes", person=people, skill=skills, goes_on=st.booleans())
    def submit_a_quick_fix(self, person, skill, goes_on):
        self.attempt(quick_fix.start, person, self.rows[skill])
        self.merge(skill, "quick_fix")
        self.add_a_word(person, skill, "quick_fix")
        change = self.submitted(skill, kind="quick_fix")
        if goes_on:
            self.publish_now(self.approved(change))

    @step("staging", person=people, skill=skills, asks_anyway=st.booleans())
    def stage(self, person, skill, asks_anyway):
        self.add_a_word(person, skill)
        self.publish_now(self.approved(self.submitted(skill, to="staging"), asks_anyway=asks_anyway))

    @step("staging", person=people, pick=picks)
    def promote(self, person, pick):
        from_staging = Change.objects.filter(
            state="published", promoted_from=None, environment__slug="staging"
        )
        self.promote_now(person, self.newest(pick, from_staging), "production")

    @step("staging", person=people, pick=picks)
    def promote_back(self, person, pick):
        in_production = Change.objects.filter(state="published", environment__slug="production")
        self.promote_now(person, self.newest(pick, in_production), "staging")

    @step("trials", person=people, skill=skills, waits=st.booleans())
    def start_a_trial(self, person, skill, waits):
        self.add_a_word(person, skill)
        if change := self.approved(self.submitted(skill)):
            self.attempt(trials.set_audience, "admin", change, 10)
        if waits:
            self.cast.run_checks()

    @step("trials", then_publish=st.booleans())
    def stop_the_trial(self, then_publish):
        change = Change.objects.filter(state="canary").first()
        if change and self.attempt(trials.abort, "editor", change) and then_publish:
            self.publish_now(change)

    @step("settings", to=st.sampled_from(["production", "production", "staging"]))
    def change_the_approvals(self, to):
        environment = self.environment(to)
        number = {"production": {1: 2, 2: 1}, "staging": {0: 1, 1: 0}}[to][environment.required_approvals]
        save_environment(self.cast.admin, environment, required_approvals=number)
        self.needed = self.environment().required_approvals

    @step("times", person=people, skill=skills, start=hours, end=hours)
    def submit_a_sale(self, person, skill, start, end):
        self.add_a_word(person, skill)
        change = self.approved(self.submitted(skill, publish_at=self.later(start), ends_at=self.later(end)))
        if not start:
            self.publish_now(change)

    @step("times", pick=picks, start=hours)
    def set_a_time(self, pick, start):
        if change := self.waiting(pick):
            self.attempt(publish.schedule, "admin", change, self.later(start))

    @step("times")
    def let_time_pass(self):
        self.clock.now += timedelta(hours=2)
        for work in (self.cast.run_checks, run_due_changes, self.cast.run_checks):
            work()
            self.promises_hold()

    @step("undo", pick=picks, whole_release=st.booleans())
    def undo(self, pick, whole_release):
        if whole_release:
            self.attempt(undo.roll_back, "admin", self.newest(pick + 1, self.environment().deployments))
        elif change := self.newest(pick, Change.objects.filter(state="published", base_number__gt=0)):
            self.attempt(undo.revert, "approver", change)

    @step("undo", pick=picks)
    def withdraw(self, pick):
        if change := self.waiting(pick):
            self.attempt(review.withdraw, "admin", change)

    @step("history", person=people, skill=skills, pick=picks)
    def restore(self, person, skill, pick):
        version = self.newest(pick + 1, self.rows[skill].versions)
        self.deleted |= words_in(self.rows[skill].main_draft().document) - words_in(version.document)
        self.attempt(restore.restore_version, person, version, None)

    @step("history", person=people, skill=skills)
    def delete_a_word(self, person, skill):
        if words := self.rows[skill].main_draft().document.tags:
            self.deleted.add(words[-1])
            self.write(person, skill, "main", words[:-1])

    def attempt(self, action, person, *arguments, **options):
        """What the action returned, True if that was nothing, and None if it was refused."""
        with suppress(Refusal, InputError):
            return action(getattr(self.cast, person), *arguments, **options) or True

    def environment(self, slug="production"):
        return Environment.objects.get(slug=slug)

    def newest(self, pick, rows):
        return next(reversed(list(rows.all()[: pick + 1])), None)

    def waiting(self, pick=0):
        return self.newest(pick, Change.objects.filter(state__in=["open", "approved", "canary"]))

    def later(self, hours):
        return hours and self.clock.now + timedelta(hours=hours)

    def write(self, person, skill, kind, words):
        draft = self.rows[skill].draft(kind)
        document = draft.document.model_copy(update={"tags": words})
        self.attempt(save.save_draft, person, draft.skill, document, None, kind=kind)

    def add_a_word(self, person, skill, kind="main"):
        self.writers[word := f"word{len(self.writers)}"] = person
        self.write(person, skill, kind, [*self.rows[skill].draft(kind).document.tags, word])

    def merge(self, skill, kind="main"):
        """If the draft asks for it. The words of both sides stay, as a careful person would have it."""
        draft = self.rows[skill].draft(kind)
        if (item := draft.unmerged()) and self.attempt(merge.merge_live, "editor", item, [], None, kind):
            live = self.environment().live_version(draft.skill).document
            self.write("editor", skill, kind, list(dict.fromkeys([*draft.document.tags, *live.tags])))

    def submitted(self, skill, to="production", **options):
        return self.attempt(submit.submit, "editor", self.environment(to), [self.rows[skill]], **options)

    def approved(self, change, order=APPROVERS, asks_anyway=False):
        """Everyone is asked in turn, the authors too, until it has enough."""
        for person in order if change else []:
            change.refresh_from_db()
            is_wanted = change.state != "approved" or (asks_anyway and not self.approvers[change.pk])
            if is_wanted and self.attempt(review.approve, person, change):
                self.approvers[change.pk].add(person)
        return change

    def promote_now(self, person, source, to):
        if source:
            change = self.attempt(submit.promote, person, source, self.environment(to))
            self.publish_now(self.approved(change, asks_anyway=True))

    def publish_now(self, change):
        if change:
            self.attempt(publish.publish, "admin", change)
            self.promises_hold()
            self.cast.run_checks()


@pytest.mark.parametrize("features", SEARCHES, ids="-".join)
def test_nothing_unapproved_is_served_and_no_live_text_is_lost(cast, monkeypatch, features):
    rows, clock = [cast.create(name) for name in ("first", "second")], Clock()
    cast.ship(*rows)
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    # Routing has no say here, and would take most of the time.
    monkeypatch.setattr(routing_check, "check_routing", lambda check, progress: {})
    monkeypatch.setattr(live_index, "follow", lambda environment, release: None)
    chosen = settings(max_examples=HISTORIES or 12, stateful_step_count=20, derandomize=not HISTORIES)
    run_state_machine_as_test(lambda: Releasing(cast, clock, rows, features), settings=chosen)
