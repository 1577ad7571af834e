"""The pair classifier: does this mention mean this concept?"""

from collections.abc import Sequence
from pathlib import Path

import numpy
import torch
from safetensors.torch import load_file, save_file

from .packing import Packed, run_batched
from .runtime import load_pretrained, save_pretrained

_HEAD = "pair_head.safetensors"


class CrossEncoder(torch.nn.Module):
    """Reads `[CLS] mention [SEP] name [SEP]` and gives the logit of a match."""

    def __init__(self, source: str | Path, *, max_length: int) -> None:
        super().__init__()
        self.tokenizer, self.model = load_pretrained(source)
        self.max_length = max_length
        self.head = torch.nn.Linear(self.model.config.hidden_size, 1, device=self.model.device)
        if (Path(source) / _HEAD).is_file():
            self.head.load_state_dict(load_file(Path(source) / _HEAD))

    def forward(self, pairs: Sequence[tuple[str, str]], max_pieces: int = 2048) -> torch.Tensor:
        mentions, names = ([text.lower() for text in side] for side in zip(*pairs, strict=True))
        encoded = self.tokenizer(mentions, names, truncation=True, max_length=self.max_length)
        types = encoded.get("token_type_ids") or [None] * len(pairs)
        inputs = [Packed(ids, range(1), t) for ids, t in zip(encoded["input_ids"], types, strict=True)]
        return self.head(run_batched(self.model, inputs, "cls", max_pieces))[:, 0].float()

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
