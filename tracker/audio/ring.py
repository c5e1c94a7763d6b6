"""A ring buffer whose contents are addressed by their place in the whole stream."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item", bound=np.generic)


class Ring(Generic[Item]):
    """Keeps the newest `capacity` rows. Each is stored twice, so any run of them is contiguous."""

    def __init__(self, capacity: int, dtype: type[Item], row: tuple[int, ...] = ()) -> None:
        self.capacity, self.end = capacity, 0
        self._rows = np.zeros((2 * capacity, *row), dtype)

    def write(self, rows: NDArray[Item]) -> None:
        self.end += len(rows)
        rows = rows[-self.capacity :]
        at = (self.end - len(rows)) % self.capacity
        unwrapped = min(len(rows), self.capacity - at)
        self._rows[at : at + len(rows)] = rows
        self._rows[at + self.capacity :][:unwrapped] = rows[:unwrapped]
        self._rows[: len(rows) - unwrapped] = rows[unwrapped:]

    def since(self, start: int) -> NDArray[Item]:
        """A view that holds until the next write. Rows before the stream's first are zeros."""
        if not 0 <= self.end - start <= self.capacity:
            raise IndexError(f"row {start} is not among the {self.capacity} before {self.end}")
        at = start % self.capacity
        return self._rows[at : at + self.end - start]
