"""Reading a long document in overlapping windows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import MedlinkError


class Window(NamedTuple):
    """The words that the network reads at once, and those of them whose tags are taken from it."""

    read: range
    keep: range


def check_overlap(window: int, overlap: int, name: str) -> None:
    if not 0 <= overlap < window:
        raise MedlinkError(f"{name}: overlap ({overlap}) must be from 0 to less than window ({window})")


def windows(pieces: Sequence[int], size: int, overlap: int) -> Iterator[Window]:
    """Cover words of the given lengths with windows of `size` pieces that share about `overlap`.

    Every word is kept from exactly one window, which changes in the middle of the overlap.
    """
    start = kept = 0
    while kept < len(pieces):
        end, total = start, 0
        while end < len(pieces) and (end <= kept or total + pieces[end] <= size):
            total += pieces[end]
            end += 1
        following, shared = end, 0
        while end < len(pieces) and following - 1 > kept and shared + pieces[following - 1] <= overlap:
            following -= 1
            shared += pieces[following]
        middle = (following + end + 1) // 2
        yield Window(range(start, end), range(kept, middle))
        start, kept = following, middle
