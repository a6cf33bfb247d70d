"""A sequence that builds its items on first access, so that a level with a million pairs is cheap to create."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload


class LazySequence[T](Sequence[T]):
    """A read-only list whose item i is `make_item(i)`, cached.

    >>> LazySequence(3, lambda index: index * index)
    [0, 1, 4]
    """

    def __init__(self, length: int, make_item: Callable[[int], T]) -> None:
        self._indices, self._make_item = range(length), make_item
        self._cache: dict[int, T] = {}

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[each] for each in self._indices[index]]
        if index in self._cache:
            return self._cache[index]
        index = self._indices[index]
        if index not in self._cache:
            self._cache[index] = self._make_item(index)
        return self._cache[index]

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, self._indices)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy as a list, because the item factory is usually a closure."""
        return list, (), None, iter(self)

    def __repr__(self) -> str:
        suffix = f", ... {len(self) - 50:,} more" if len(self) > 50 else ""
        return f"[{', '.join(map(repr, self[:50]))}{suffix}]"
