import json
from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions import periodic
from skills_app.actions.periodic import sweep
from skills_app.actions.publishing.undo import revert
from skills_app.actions.routing import previews
from skills_app.actions.workers import jobs
from skills_app.models import Embedding, Environment, Fitting, RoutedMessage, RoutingIndex
from skills_app.runtime.embeddings import EncoderSetting
from tests.support.builders import DELIVERY, REFUNDS
from tests.support.upstream import embeddings


@pytest.fixture
def endpoint(settings, upstream):
    upstream.behaviour = embeddings
    settings.ENCODER = EncoderSetting(f"{upstream.url}/v1", "words", "sk-embedding-key")
    return upstream


def production():
    return Environment.objects.get(slug="production")


def texts_sent(upstream):
    return [text for request in upstream.requests for text in json.loads(request.body)["input"]]


def test_a_change_that_touches_no_routing_text_needs_no_refit(cast):
    cast.ship(skill := cast.create("refunds", **REFUNDS))
    keys = set(RoutingIndex.objects.values_list("key", flat=True))
    cast.ship(cast.edit(skill, rules="Be kind.", keywords=["退款"], cases=[]).skill)
    assert set(RoutingIndex.objects.values_list("key", flat=True)) == keys
    assert cast.router().route("我要退款").served[0].evidence == "退款"


def test_only_new_texts_are_sent_to_the_endpoint(cast, endpoint):
    cast.ship(skill := cast.create("refunds", **REFUNDS))
    assert production().live.release.encoder == "remote/words"
    request = endpoint.requests[0]
    assert (request.path, request.headers["Authorization"]) == ("/v1/embeddings", "Bearer sk-embedding-key")
    endpoint.requests.clear()
    cast.ship(cast.edit(skill, examples=[*REFUNDS["examples"], "pay me back"]).skill)
    assert texts_sent(endpoint) == ["pay me back"]


def test_without_its_encoder_a_check_fails_and_names_the_cause(cast, endpoint):
    endpoint.answers(status=503)
    check = cast.submit(cast.create()).latest_check()
    assert (check.status, "HTTP 503" in check.problems[0].text()) == ("failed", True)


def test_an_undo_serves_at_once_on_the_last_index_and_is_refitted_after(cast):
    first = cast.ship(cast.create("refunds", **REFUNDS))
    cast.ship(cast.create("delivery", **DELIVERY))
    stale = production().index_key
    revert(cast.approver, first)
    assert production().index_key == stale
    assert "refunds" not in str(cast.router().route("I want my money back"))
    assert cast.router().route("When will it arrive").first == "delivery"
    cast.run_fittings()
    assert stale != production().index_key == production().live.release.index_key


def test_undoing_the_last_change_reuses_the_earlier_index(cast):
    cast.ship(cast.create("refunds", **REFUNDS))
    earlier = production().index_key
    revert(cast.approver, cast.ship(cast.create("delivery", **DELIVERY)))
    assert (production().index_key, Fitting.objects.count()) == (earlier, 0)


def test_a_new_encoder_refits_what_is_live(cast, request):
    cast.ship(cast.create("refunds", **REFUNDS))
    request.getfixturevalue("endpoint")
    periodic.adopt_encoder()
    cast.run_fittings()
    assert RoutingIndex.objects.get(key=production().index_key).encoder == "remote/words"
    assert cast.router().route("Please refund my order").first == "refunds"


def test_a_lost_index_is_fitted_again(cast):
    cast.ship(cast.create("refunds", **REFUNDS))
    RoutingIndex.objects.all().delete()
    sweep()
    cast.run_fittings()
    assert RoutingIndex.objects.get().key == production().index_key


def test_pruning_keeps_what_is_live_or_under_review(cast, endpoint):
    cast.ship(cast.create("refunds", **REFUNDS))
    waiting = cast.submit(cast.create("delivery", **DELIVERY)).latest_check().release
    cast.route("old message")
    RoutingIndex.objects.bulk_create(RoutingIndex(key=str(number), blob=b"") for number in range(20))
    long_ago = timezone.now() - timedelta(days=40)
    RoutingIndex.objects.exclude(encoder="").update(created_at=long_ago)
    RoutingIndex.objects.filter(encoder="").update(created_at=long_ago + timedelta(days=1))
    RoutedMessage.objects.update(created_at=long_ago)
    Embedding.objects.update(used_on=long_ago.date())
    periodic.purge_routing_rows()
    assert set(RoutingIndex.objects.exclude(encoder="").values_list("key", flat=True)) == {
        production().index_key,
        waiting.index_key,
    }
    assert (RoutingIndex.objects.count(), RoutedMessage.objects.count(), Embedding.objects.count()) == (
        10,
        0,
        0,
    )


def test_a_preview_waits_for_the_worker_and_changes_nothing_for_agents(cast):
    cast.ship(cast.create("refunds", **REFUNDS))
    draft, live_key = cast.create("delivery", patterns=["(unclosed"], **DELIVERY), production().index_key
    assert previews.preview(cast.editor, draft, production(), ["When will it arrive"]).decisions is None
    cast.run_fittings()
    [(live, with_draft)] = previews.preview(
        cast.editor, draft, production(), ["When will it arrive"]
    ).decisions
    assert (live.first, with_draft.first, production().index_key) == (None, "delivery", live_key)


def test_one_worker_holds_a_job_until_its_lease_runs_out(cast):
    previews.preview(cast.editor, cast.create(), production(), [])
    job = Fitting.objects.get()
    with jobs.claimed(job) as first, jobs.claimed(job) as second:
        assert (bool(first), second) == (True, None)
        Fitting.objects.update(due_at=timezone.now())
        sweep()
        first.end(error="too late")
    assert Fitting.objects.get().error == ""
    cast.run_fittings()
    assert not Fitting.objects.exists()
