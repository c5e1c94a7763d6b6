"""Any rate and number of channels to 16 kHz mono."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from tracker.errors import TrackerError
from tracker.units import RATE, Doubles, Floats

LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000
LOUDEST = 2.0**32  # some programs write floats on the scale of integers


def _check(samples: NDArray[Any]) -> None:
    if not (np.abs(samples) <= LOUDEST).all():
        raise TrackerError(
            "bad_audio",
            "The audio holds NaN, infinite or huge samples. Check its encoding; full scale is 1.0.",
        )


def mono(samples: Floats) -> Floats:
    """The mean of (samples, channels), added in an order that does not depend on the length."""
    _check(samples)
    first, *others = samples.T
    mean: Floats = sum(others, first) / np.float32(samples.shape[1]) if others else first
    return mean


class Mixer:
    """Mono for the blocks of a recording. A channel wired the wrong way round is turned back."""

    def __init__(self) -> None:
        self._products: Doubles | float = 0.0

    def __call__(self, samples: NDArray[Any]) -> Floats:
        if samples.shape[1] == 1:
            return mono(samples)
        _check(samples)
        self._products = products = self._products + (samples.T @ samples).astype(float)
        loudest = products.diagonal().argmax()
        opposed = products[loudest] < -0.5 * np.sqrt(
            products[loudest, loudest] * products.diagonal()
        )
        return mono(np.where(opposed, -samples, samples))


class Resampler:
    """The output is the same however the input is cut."""

    def __init__(self, rate: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise TrackerError(
                "bad_audio", f"The sample rate is {rate} Hz; use {LOWEST_RATE} to {HIGHEST_RATE}."
            )
        self._stream = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1)

    def push(self, samples: Floats, last: bool = False) -> Floats:
        return self._stream.resample_chunk(samples, last) if self._stream else samples

    def flush(self) -> Floats:
        return self.push(np.zeros(0, np.float32), last=True)


def from_array(samples: NDArray[Any], rate: int) -> Floats:
    """A whole recording, shaped (samples,) or (samples, channels), at any scale."""
    samples = np.asarray(samples, np.float32)
    if samples.ndim not in (1, 2) or len(samples) <= samples.shape[-1] * (samples.ndim - 1):
        raise TrackerError(
            "bad_audio", f"Samples must be (samples,) or (samples, channels), not {samples.shape}."
        )
    return Resampler(rate).push(Mixer()(samples.reshape(len(samples), -1)), last=True)
