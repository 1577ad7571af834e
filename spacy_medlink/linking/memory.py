"""A bounded cache for results that are computed in batches."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memory(Generic[Key, Value]):
    """Keeps the `size` results that were used last. Nothing of it is ever saved."""

    def __init__(self, compute: Callable[[list[Key]], Iterable[Value]], size: int, chunk: int) -> None:
        self._compute, self._size, self._chunk = compute, size, chunk
        self._kept: dict[Key, Value] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def __call__(self, keys: Sequence[Key]) -> list[Value]:
        found = {
            key: value for key in dict.fromkeys(keys) if (value := self._kept.pop(key, None)) is not None
        }
        missing = [key for key in dict.fromkeys(keys) if key not in found]
        for start in range(0, len(missing), self._chunk):
            chunk = missing[start : start + self._chunk]
            found.update(zip(chunk, self._compute(chunk), strict=True))
        self._kept.update(found)
        for key in list(self._kept)[: -self._size] if len(self._kept) > 1.1 * self._size else ():
            self._kept.pop(key, None)
        return [found[key] for key in keys]
