"""Raw audio bytes, cut anywhere, to 16 kHz mono samples."""

from typing import Literal

import numpy as np

from tracker.audio.resample import Resampler, mono
from tracker.units import Floats

Encoding = Literal["pcm_s16le", "pcm_f32le", "mulaw", "alaw"]


def _mulaw_levels() -> Floats:
    code = np.arange(256) ^ 0xFF
    size = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132
    return np.asarray(np.where(code & 128, -size, size) / 32768, np.float32)


def _alaw_levels() -> Floats:
    code = np.arange(256) ^ 0x55
    exponent = (code >> 4) & 7
    size = (((code & 15) << 4) + np.where(exponent, 264, 8)) << np.maximum(exponent - 1, 0)
    return np.asarray(np.where(code & 128, size, -size) / 32768, np.float32)


_G711 = {"mulaw": _mulaw_levels(), "alaw": _alaw_levels()}
_STORED_AS = {"pcm_s16le": "<i2", "pcm_f32le": "<f4", "mulaw": "u1", "alaw": "u1"}


def from_pcm(data: bytes, encoding: Encoding = "pcm_s16le") -> Floats:
    values = np.frombuffer(data, _STORED_AS[encoding])
    if encoding in _G711:
        return _G711[encoding].take(values.astype(np.intp))
    return values * np.float32(1 / 32768) if encoding == "pcm_s16le" else values


def to_pcm(samples: Floats) -> bytes:
    """16-bit, little-endian."""
    return bytes(np.round(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes())


class PcmDecoder:
    def __init__(self, encoding: Encoding, rate: int, channels: int) -> None:
        self._encoding, self._channels, self._resampler = encoding, channels, Resampler(rate)
        self._instant_bytes = channels * np.dtype(_STORED_AS[encoding]).itemsize
        self._rest = b""
        self.bytes_per_second = rate * self._instant_bytes

    def push(self, data: bytes, last: bool = False) -> Floats:
        data = self._rest + data
        whole = len(data) - len(data) % self._instant_bytes
        samples, self._rest = from_pcm(data[:whole], self._encoding), data[whole:]
        return self._resampler.push(mono(samples.reshape(-1, self._channels)), last)
