"""Sharing an iterator between threads."""

import threading
from collections.abc import Iterable
from typing import Generic, Self, TypeVar

Item = TypeVar("Item")


class SharedIterator(Generic[Item]):
    """Lets one thread at a time take an item. Iterators with one source share a `lock`."""

    def __init__(self, items: Iterable[Item], lock: "threading.Lock | None" = None) -> None:
        self._items, self._lock = iter(items), lock or threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        with self._lock:
            return next(self._items)
