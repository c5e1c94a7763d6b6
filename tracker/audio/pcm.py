"""Raw audio bytes, cut anywhere, to 16 kHz mono samples."""

import io
import math
import struct
import wave
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from tracker.audio.mixing import Mixer
from tracker.audio.resample import HIGHEST_RATE, LOWEST_RATE, Resampler
from tracker.units import RATE, Floats

Encoding = Literal["pcm_s16le", "pcm_f32le", "mulaw", "alaw"]
MIXED_BLOCKS_PER_S = 20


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


def to_wav(samples: Floats) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, len(samples), "NONE", ""))
        writer.writeframes(to_pcm(samples))
    return file.getvalue()


def to_float_wav(samples: Floats, rate: int) -> bytes:
    """From (samples, channels), at any scale."""
    data, channels = np.asarray(samples, "<f4").tobytes(), samples.shape[1]
    layout = struct.pack("<IHHIIHH", 16, 3, channels, rate, 4 * channels * rate, 4 * channels, 32)
    sizes = [struct.pack("<I", len(data) + more) for more in (36, 0)]
    return b"".join([b"RIFF", sizes[0], b"WAVEfmt ", layout, b"data", sizes[1], data])


class Format(BaseModel):
    encoding: Encoding = "pcm_s16le"
    sample_rate: int = Field(default=RATE, ge=LOWEST_RATE, le=HIGHEST_RATE)
    channels: int = Field(default=1, ge=1, le=32)
    channel: int | None = Field(default=None, ge=0)

    @property
    def bytes_per_second(self) -> int:
        return self.sample_rate * self.channels * np.dtype(_STORED_AS[self.encoding]).itemsize


class PcmDecoder:
    def __init__(self, declared: Format) -> None:
        self._encoding, self._channels = declared.encoding, declared.channels
        self._mixer, self._resampler = Mixer(declared.channel), Resampler(declared.sample_rate)
        self._byte_rate, self._rest = declared.bytes_per_second, b""
        self._instant_bytes = self._byte_rate // declared.sample_rate
        # The mixer learns as it goes, so it gets the same blocks however the bytes were cut.
        self._block = 1 if declared.channels == 1 else declared.sample_rate // MIXED_BLOCKS_PER_S

    def bytes_for(self, samples: int) -> int:
        """The fewest further bytes that could give this many samples."""
        return max(1, math.ceil(samples * self._byte_rate / RATE) - len(self._rest))

    def push(self, data: bytes, last: bool = False) -> Floats:
        data = self._rest + data
        whole = len(data) - len(data) % (self._instant_bytes * (1 if last else self._block))
        samples = from_pcm(data[:whole], self._encoding).reshape(-1, self._channels)
        self._rest, step = data[whole:], self._block if self._channels > 1 else whole or 1
        mixed = [self._mixer(samples[at : at + step]) for at in range(0, len(samples), step)]
        return self._resampler.push(np.concatenate([[], *mixed], dtype=np.float32), last)
