"""The bi-encoder: a phrase, alone or in its context, to a unit vector."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy
import torch
from tqdm import tqdm

from .packing import MARKERS, Packed, fit_context, run_batched
from .runtime import load_pretrained, reduced_precision, save_pretrained


class Phrase(NamedTuple):
    text: str
    left: str = ""
    right: str = ""


class Encoder:
    """With `context`, reads `left <ENT> text </ENT> right` as KRISSBERT does; else the text alone.

    "mean" pooling covers the whole input without context, and the marked mention with it.
    """

    def __init__(self, source: str | Path, *, pooling: str, max_length: int, context: bool) -> None:
        self.tokenizer, self.model = load_pretrained(source)
        self.pooling, self.max_length, self.context = pooling, max_length, context
        if context:
            self._add_markers()

    def _add_markers(self) -> None:
        """A model that was not trained with markers reads them as brackets."""
        brackets = self.tokenizer.convert_tokens_to_ids(["[", "]"])
        if self.tokenizer.add_tokens([m for m in MARKERS if m not in self.tokenizer.get_vocab()], True):
            self.model.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
            table = self.model.get_input_embeddings().weight.data
            table[self.tokenizer.convert_tokens_to_ids(list(MARKERS))] = table[brackets]

    def visible(self, phrase: Phrase) -> Phrase:
        """What the model sees of a phrase; phrases that look the same to it have one vector."""
        text = phrase.text.lower()
        return Phrase(text, phrase.left.lower(), phrase.right.lower()) if self.context else Phrase(text)

    def _pieces(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def pack(self, phrases: Sequence[Phrase]) -> list[Packed]:
        texts, lefts, rights = (list(part) for part in zip(*map(self.visible, phrases), strict=True))
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        if not self.context:
            alone = [[first, *ids[: self.max_length - 2], last] for ids in self._pieces(texts)]
            return [Packed(ids, range(len(ids))) for ids in alone]
        opening, closing = self.tokenizer.convert_tokens_to_ids(list(MARKERS))
        longest = self.model.config.max_position_embeddings - 6
        packed = []
        for ids, left, right in zip(*map(self._pieces, (texts, lefts, rights)), strict=True):
            mention = [opening, *ids[:longest], closing]
            left, right = fit_context(left, right, self.max_length - 2 - len(mention))
            start = 1 + len(left)
            packed.append(Packed([first, *left, *mention, *right, last], range(start, start + len(mention))))
        return packed

    def forward(self, phrases: Sequence[Phrase], max_pieces: int = 2048) -> torch.Tensor:
        pooled = run_batched(self.model, self.pack(phrases), self.pooling, max_pieces)
        return torch.nn.functional.normalize(pooled, dim=1)

    def encode(self, phrases: Sequence[Phrase], indexing: bool = False) -> numpy.ndarray:
        """The phrases' vectors. `indexing` is a long job: it shows progress and uses reduced precision."""
        vectors = numpy.zeros((len(phrases), self.model.config.hidden_size), "f")
        step = 1024
        bar = tqdm(total=len(phrases), desc="Indexing", unit=" names", disable=not indexing, delay=1)
        with bar, torch.no_grad(), reduced_precision(indexing):
            for start in range(0, len(phrases), step):
                chunk = phrases[start : start + step]
                vectors[start : start + step] = self.forward(chunk).cpu().numpy()
                bar.update(len(chunk))
        return vectors

    def fingerprint(self) -> str:
        """Changes with anything that changes the vectors."""
        digest = hashlib.sha256(repr((self.pooling, self.max_length, self.context)).encode())
        for name, weights in self.model.state_dict().items():
            # Unused, and drawn at random where a checkpoint lacks it.
            if not name.startswith("pooler."):
                digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    def to_disk(self, path: Path) -> None:
        save_pretrained(self.tokenizer, self.model, path)
