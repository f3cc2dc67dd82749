import json

import numpy as np
import pytest

from skills_app.routing.encoders import EncoderUnavailable
from skills_app.runtime.embeddings import EncoderSetting
from tests.support.upstream import embeddings

from .helpers import router, shop


@pytest.fixture
def remote(upstream):
    upstream.behaviour = embeddings
    return EncoderSetting(f"{upstream.url}/v1", "words", "sesame").load(pytest.fail)


def data(*vectors):
    return {"data": [{"embedding": vector} for vector in vectors]}


def test_a_router_is_fitted_through_the_endpoint(remote, upstream):
    assert router(shop(), remote).route("I want my money back now").first == "refunds"
    last = upstream.requests[-1]
    assert (last.path, last.headers["Authorization"]) == ("/v1/embeddings", "Bearer sesame")
    assert json.loads(last.body) == {
        "model": "words",
        "input": ["i want my money back now"],
        "encoding_format": "float",
    }


def test_texts_go_in_batches_and_none_is_empty(remote, upstream):
    vectors = remote.encode(["", *(f"text {number}" for number in range(99))])
    batches = [json.loads(request.body)["input"] for request in upstream.requests]
    assert (len(vectors), max(map(len, batches)), batches[0][0]) == (100, 32, ".")


def test_batches_shrink_to_what_the_service_takes_and_only_for_their_size(remote, upstream):
    def dashscope(handler):
        texts = json.loads(handler.received.body)["input"]
        return handler.reply({}, 400) if len(texts) > 10 or "too long" in texts else embeddings(handler)

    upstream.behaviour, texts = dashscope, [f"text {number}" for number in range(50)]
    with pytest.raises(EncoderUnavailable, match="HTTP 400"):
        remote.encode([*texts, "too long"])
    first = remote.encode(texts)
    upstream.requests.clear()
    assert np.array_equal(remote.encode(texts), first) and len(first) == 50
    assert [len(json.loads(each.body)["input"]) for each in upstream.requests] == [10] * 5


def test_rows_follow_their_index_and_have_unit_length(remote, upstream):
    upstream.answers({"data": [{"index": 1, "embedding": [0, 1e300]}, {"index": 0, "embedding": [3, 4]}]})
    assert np.allclose(remote.encode(["a", "b"]), [[0.6, 0.8], [0, 1]])


@pytest.mark.parametrize(
    "reply",
    [
        b"<html>",
        {"error": "busy"},
        {"data": [1, 2]},
        data([1]),
        data([1], [1], [1]),
        data([1], [1, 2]),
        data("AAAA", "AAAA"),
        data([1], [None]),
        data([1], [0]),
        data([], []),
    ],
)
def test_a_malformed_reply_is_refused(remote, upstream, reply):
    upstream.answers(reply)
    with pytest.raises(EncoderUnavailable, match="did not answer with"):
        remote.encode(["a", "b"])


def test_a_refusal_names_the_status_and_not_the_key(remote, upstream):
    upstream.answers({"error": "sesame is wrong"}, status=401)
    with pytest.raises(EncoderUnavailable, match=r"^The embeddings endpoint answered HTTP 401\.$"):
        remote.encode(["a"])


def test_a_model_swapped_behind_the_endpoint_is_noticed(remote, upstream):
    fitted = router(shop(), remote)
    upstream.answers(data([1, 2]))
    with pytest.raises(EncoderUnavailable, match="one length"):
        fitted.route("hello")
