"""Turning word pieces into a model's input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .runtime import length_batches

MARKERS = ("<ENT>", "</ENT>")


class Packed(NamedTuple):
    ids: list[int]
    #: The positions that stand for the mention.
    mention: range
    types: list[int] | None = None


def fit_context(left: list[int], right: list[int], room: int) -> tuple[list[int], list[int]]:
    """The `room` pieces nearest the mention, half on each side; a short side leaves more to the other."""
    room = max(room, 0)
    n_left = min(len(left), max(room // 2, room - len(right)))
    return left[len(left) - n_left :], right[: room - n_left]


def run_batched(model: Any, inputs: Sequence[Packed], pooling: str, max_pieces: int) -> torch.Tensor:
    """One vector for each input, in order, computed in batches of similar length."""
    order, pooled = [], []
    for batch in length_batches([len(packed.ids) for packed in inputs], max_pieces):
        rows = [inputs[i] for i in batch]
        width = len(rows[-1].ids)
        pad = model.config.pad_token_id or 0
        tensors = {
            "input_ids": [row.ids + [pad] * (width - len(row.ids)) for row in rows],
            "attention_mask": [[1] * len(row.ids) + [0] * (width - len(row.ids)) for row in rows],
        }
        if rows[0].types:
            tensors["token_type_ids"] = [(row.types or []) + [0] * (width - len(row.ids)) for row in rows]
        given = {name: torch.tensor(values, device=model.device) for name, values in tensors.items()}
        hidden = model(**given).last_hidden_state.float()
        if pooling == "cls":
            pooled.append(hidden[:, 0])
        else:
            mask = torch.tensor([[i in row.mention for i in range(width)] for row in rows], device=model.device)
            pooled.append((hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        order += batch
    return torch.cat(pooled)[torch.tensor(order).argsort()]
