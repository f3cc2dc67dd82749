"""The local model's vectors beside sentence-transformers' own. It needs that package."""

import argparse
import json
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from skills_app.routing import local_encoder
from skills_app.routing.encoders import Floats, unit_rows

from . import catalogs, tables

MESSAGES_A_CATALOG = 100
INNER_LAYER = 9
# Model-written. The last is cut at 128 tokens.
KEPT = [
    "Where is my order?",
    "这款耳机还剩几件",
    "¿Puedo devolver el pedido A1001? 🙂",
    "the parcel came late, " * 30 + "and now tell me about volcanoes and their eruptions. " * 30,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FILE", help="write a few of theirs for the tests")
    keep = parser.parse_args().keep
    ours, theirs = local_encoder.load().unweighted, SentenceTransformer(local_encoder.MODEL, device="cpu")
    tables.header("Cosine, mean / least", "Meaning", "Wording")
    for catalog in catalogs.load_all():
        step = len(catalog.labelled) // MESSAGES_A_CATALOG
        texts = [each.message for each in catalog.labelled[::step][:MESSAGES_A_CATALOG]]
        halves = zip(np.hsplit(ours.encode(texts), 2), _halves(theirs, texts), strict=True)
        cosines = [(unit_rows(own) * reference).sum(axis=1) for own, reference in halves]
        tables.row(catalog.name, *(f"{each.mean():.4f} / {each.min():.4f}" for each in cosines))
    if keep:
        rows = np.rint(np.hstack(_halves(theirs, KEPT)) * 1000).astype(int).tolist()
        lines = ({"text": text, "thousandths": row} for text, row in zip(KEPT, rows, strict=True))
        keep.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def _halves(model: SentenceTransformer, texts: list[str]) -> list[Floats]:
    inner = []
    for text in texts:
        ids = model.tokenizer(text, truncation=True, max_length=model.max_seq_length, return_tensors="pt")
        states = model[0].auto_model(**ids, output_hidden_states=True).hidden_states
        inner.append(states[INNER_LAYER][0].mean(0).detach().numpy())
    return [unit_rows(model.encode(texts)), unit_rows(np.array(inner))]


if __name__ == "__main__":
    main()
