"""Adapting the encoder to a terminology: a concept's names are drawn together, its look-alikes apart."""

import random
from collections.abc import Iterator
from itertools import islice

import torch

from ..linking.knowledge import KnowledgeBase
from ..models.encoder import Encoder, Phrase
from .loop import optimise
from .settings import AdaptationSettings

TEMPERATURE = 0.05
#: How many look-alike concepts accompany each concept that is drawn.
LOOK_ALIKES = 3
Batch = list[tuple[str, int]]


def _batches(kb: KnowledgeBase, held_out: set[int], size: int, rng: random.Random) -> Iterator[Batch]:
    # Names that differ only in word order or inflection teach nothing, so a pair takes two bags.
    forms: list[list[list[int]]] = []
    for entries in (group.tolist() for group in kb.by_concept):
        by_bag: dict[int, list[int]] = {}
        for n in entries:
            if kb.word_rows[n] not in held_out:
                by_bag.setdefault(kb.word_rows[n], []).append(n)
        forms.append(list(by_bag.values()))
    anchors = [c for c, bags in enumerate(forms) for _ in range(int((len(bags) - 1) ** 0.75 if bags else 0))]
    batch: dict[int, list[int]] = {}
    while anchors:
        rng.shuffle(anchors)
        for anchor in anchors:
            bag = kb.bag(kb.texts[rng.choice(forms[anchor])[0]])
            similar = (
                int(kb.concepts[n]) for row in kb.bm25.search([bag], 30)[0] for n in kb.by_word_row[row]
            )
            near = [c for c in dict.fromkeys(similar) if c != anchor and c >= 0][: 3 * LOOK_ALIKES]
            for concept in [anchor, *rng.sample(near, min(len(near), LOOK_ALIKES))]:
                chosen = rng.sample(forms[concept], min(2, len(forms[concept])))
                batch.setdefault(concept, [rng.choice(entries) for entries in chosen])
            if sum(map(len, batch.values())) >= size or anchor == anchors[-1]:
                yield [(kb.texts[n], concept) for concept, entries in batch.items() for n in entries]
                batch = {}


def adapt_encoder(
    encoder: Encoder, kb: KnowledgeBase, held_out: set[int], settings: AdaptationSettings, seed: int
) -> None:
    """Train on `kb`'s entries, except those in the `held_out` rows of its BM25 index."""

    def loss(batch: Batch) -> torch.Tensor:
        vectors = encoder.forward([Phrase(text) for text, _ in batch], max_pieces=640)
        concepts = torch.tensor([concept for _, concept in batch], device=vectors.device)
        # Not a matrix product, which would be done in bfloat16: too coarse at this temperature.
        similarity = (vectors[:, None] * vectors[None]).sum(-1) / TEMPERATURE
        itself = torch.eye(len(batch), dtype=torch.bool, device=vectors.device)
        synonyms = (concepts[:, None] == concepts[None]) & ~itself
        return -similarity.masked_fill(itself, -1e4).log_softmax(1)[synonyms].mean()

    steps = min(settings.steps, -(-settings.epochs * len(kb.bags) // settings.batch_size))
    batches = list(islice(_batches(kb, held_out, settings.batch_size, random.Random(seed)), steps))
    optimise(encoder.network.model, batches, loss, settings.learn_rate, "Adapting the encoder")
