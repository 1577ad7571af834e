"""The pair classifier: does this mention mean this concept?"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy
import torch
from safetensors.torch import load_file, save_file

from .packing import Packed, run_batched
from .runtime import load_pretrained, save_pretrained

_HEAD = "pair_head.safetensors"
#: From a cosine to a logit.
SLOPE, EVEN_ODDS = 20, 0.6


class CrossEncoder(torch.nn.Module):
    """Reads `[CLS] mention [SEP] name [SEP]` and gives the logit of a match, from a classifier on CLS.

    With `similarity` the cosine of the two sides is added. A model made for sentence similarity then
    ranks well before any training, and a few hundred examples only have to correct it.
    """

    def __init__(self, source: str | Path, *, max_length: int, similarity: bool) -> None:
        super().__init__()
        self.tokenizer, self.model = load_pretrained(source)
        self.max_length, self.similarity = max_length, similarity
        self.head = torch.nn.Linear(self.model.config.hidden_size, 1, device=self.model.device)
        if (Path(source) / _HEAD).is_file():
            self.head.load_state_dict(load_file(Path(source) / _HEAD))
        elif similarity:
            torch.nn.init.zeros_(self.head.weight)
            torch.nn.init.zeros_(self.head.bias)

    def _pack(self, pairs: Sequence[tuple[str, str]]) -> Iterator[Packed]:
        mentions, names = ([text.lower() for text in side] for side in zip(*pairs, strict=True))
        encoded = self.tokenizer(mentions, names, truncation=True, max_length=self.max_length)
        for n, ids in enumerate(encoded["input_ids"]):
            split = min(ids.index(self.tokenizer.sep_token_id) + 1, len(ids) - 1)
            more = {}
            if self.similarity and self.model.config.model_type == "bert":
                # Each side gets the positions, and the segment, that it would have alone.
                more["position_ids"] = [*range(split), *range(1, len(ids) - split + 1)]
            elif "token_type_ids" in encoded:
                more["token_type_ids"] = encoded["token_type_ids"][n]
            yield Packed(ids, range(split), more)

    def forward(self, pairs: Sequence[tuple[str, str]], max_pieces: int = 2048) -> torch.Tensor:
        first, mention, name = run_batched(self.model, list(self._pack(pairs)), "sides", max_pieces).unbind(1)
        logits = self.head(first)[:, 0].float()
        if self.similarity:
            return logits + SLOPE * (torch.cosine_similarity(mention, name) - EVEN_ODDS)
        return logits

    def score(self, pairs: Sequence[tuple[str, str]]) -> numpy.ndarray:
        distinct = list(dict.fromkeys(pairs))
        scores: dict[tuple[str, str], float] = {}
        with torch.no_grad():
            for start in range(0, len(distinct), 1024):
                chunk = distinct[start : start + 1024]
                scores.update(zip(chunk, self(chunk).tolist(), strict=True))
        return numpy.array([scores[pair] for pair in pairs])

    def to_disk(self, path: Path) -> None:
        save_pretrained(self.tokenizer, self.model, path)
        save_file(self.head.state_dict(), path / _HEAD)
