import json
from pathlib import Path

import numpy as np
import pytest

from skills_app.actions import encoders
from skills_app.routing import local_encoder
from skills_app.routing.encoders import EncoderUnavailable, unit_rows
from skills_app.runtime import embeddings

# Written by `python -m benchmarks.reference_vectors --keep FILE`.
REFERENCE = Path(__file__).with_name("reference_vectors.jsonl")


def test_the_vectors_are_those_of_sentence_transformers(local_model):
    kept = [json.loads(line) for line in REFERENCE.read_bytes().splitlines()]
    ours = local_model.unweighted.encode([each["text"] for each in kept])
    theirs = np.array([each["thousandths"] for each in kept])
    for own, reference in zip(np.hsplit(ours, 2), np.hsplit(theirs, 2), strict=True):
        assert (unit_rows(own) * unit_rows(reference)).sum(axis=1).min() > 0.99


def test_an_index_of_the_first_release_finds_its_encoder_until_it_is_refitted(local_model, monkeypatch):
    monkeypatch.setattr(encoders, "current", lambda: local_model)
    stored_name = f"{local_encoder.MODEL}@int8-2+wording"
    assert (encoders.named(stored_name).name, local_model.name != stored_name) == (stored_name, True)


def test_a_vector_does_not_depend_on_its_batch(local_model):
    batch = local_model.encode(["refund", "", "\ud800", "退" * 8000])
    assert np.array_equal(batch[:1], local_model.encode(["refund"]))
    assert np.allclose(np.linalg.norm(batch, axis=1), 1)
    assert local_model.encode([]).shape == (0, batch.shape[1])


def test_a_named_folder_that_fails_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "cache")
    with pytest.raises(EncoderUnavailable, match=r"lacks config\.json"):
        embeddings.local_or_none(str(tmp_path), pytest.fail)
    for name in local_encoder.FILES:
        (tmp_path / name).write_text("{}")
    with pytest.raises(EncoderUnavailable, match="only BERT models"):
        embeddings.local_or_none(str(tmp_path), pytest.fail)


def test_the_default_falls_back_to_none_and_says_so(monkeypatch):
    def offline():
        raise EncoderUnavailable("No network.")

    monkeypatch.setattr(local_encoder, "load", offline)
    assert embeddings.local_or_none("", (warnings := []).append).name == "none"
    assert warnings[0].startswith("No network. Routing compares spelling only")
