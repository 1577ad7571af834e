"""The gradient loop that the encoder and the cross-encoder share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from tqdm import tqdm

from ..models.runtime import reduced_precision

Batch = TypeVar("Batch")


def optimise(
    model: torch.nn.Module,
    batches: Sequence[Batch],
    loss: Callable[[Batch], torch.Tensor],
    learn_rate: float,
    description: str,
) -> None:
    """AdamW with warm-up and linear decay. Dropout stays off: it is slow on a CPU, and runs are short."""
    if not batches:
        return
    # The table of word pieces is half of a small model, and a short run would move few of its rows.
    weights = [p.requires_grad_("word_embeddings" not in name) for name, p in model.named_parameters()]
    optimiser = torch.optim.AdamW(weights, lr=learn_rate, fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: min((n + 1) / (0.1 * steps + 1), 1 - n / steps)
    )
    mean = None
    for batch in (bar := tqdm(batches, desc=description, unit=" steps", delay=1, mininterval=1)):
        with reduced_precision():
            value = loss(batch)
        value.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        mean = value.item() if mean is None else 0.97 * mean + 0.03 * value.item()
        bar.set_postfix_str(f"loss {mean:.3f}", refresh=False)
