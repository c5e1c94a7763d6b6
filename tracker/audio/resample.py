"""Any rate to 16 kHz."""

import numpy as np
import soxr

from tracker.errors import TrackerError
from tracker.units import RATE, Floats

LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000


class Resampler:
    """The output is the same however the input is cut."""

    def __init__(self, rate: int, channels: int | None = None) -> None:
        """Takes (samples, `channels`) blocks, or without a number of channels, (samples,)."""
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise TrackerError(
                "bad_audio", f"The sample rate is {rate} Hz; use {LOWEST_RATE} to {HIGHEST_RATE}."
            )
        self._stream = None if rate == RATE else soxr.ResampleStream(rate, RATE, channels or 1)
        self._nothing = np.zeros((0, channels) if channels else 0, np.float32)

    def push(self, samples: Floats, last: bool = False) -> Floats:
        return self._stream.resample_chunk(samples, last) if self._stream else samples

    def flush(self) -> Floats:
        return self.push(self._nothing, last=True)
