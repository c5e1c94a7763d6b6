"""Several channels to one."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.errors import TrackerError
from tracker.units import Doubles, Floats

LOUDEST = 2.0**32  # some programs write floats on the scale of integers
OPPOSED = -0.5  # the correlation below which a channel is taken to be wired the wrong way round


def as_floats(samples: Any) -> Floats:
    """A caller's array or list of numbers."""
    with suppress(ValueError):
        if (array := np.asarray(samples)).dtype.kind in "fiu":
            return array.astype(np.float32, copy=False)
    raise TrackerError("bad_audio", "Samples must be an array of numbers.")


def checked(samples: NDArray[Any]) -> Floats:
    if not (np.abs(samples) <= LOUDEST).all():
        raise TrackerError(
            "bad_audio",
            "The audio holds NaN, infinite or huge samples. Check its encoding; full scale is 1.0.",
        )
    return samples


class Mixer:
    """Mono for successive (samples, channels) blocks: the one `channel`, or else their mean."""

    def __init__(self, channel: int | None = None) -> None:
        self._channel = channel
        self._products: Doubles | float = 0.0

    def __call__(self, samples: NDArray[Any]) -> Floats:
        count, channel = samples.shape[1], self._channel or 0
        if not isinstance(channel, int | np.integer) or not 0 <= channel < count:
            detail = f"There is no channel {channel!r}: the audio has {count}, counted from 0."
            raise TrackerError("bad_parameter", detail)
        if count == 1 or self._channel is not None:
            return checked(np.ascontiguousarray(samples[:, channel]))
        rows = checked(np.ascontiguousarray(samples.T))
        centred = rows - rows.mean(axis=1, keepdims=True)
        self._products = products = self._products + (centred @ centred.T).astype(float)
        powers = products.diagonal()
        opposed = products[powers.argmax()] < OPPOSED * np.sqrt(powers.max() * powers)
        weights = np.where(opposed == opposed[0], 1, -1).astype(np.float32) / np.float32(count)
        return weights @ rows
