"""Faults raw audio that is not what its sender said it was."""

import math
import struct
from typing import NamedTuple

import numpy as np

from tracker.audio.mixing import LOUDEST
from tracker.audio.pcm import Encoding, Format, from_pcm

BLOCK_BYTES = 2000  # a hop at the least
BLOCKS_TO_CHECK = 12  # that are not silent. A mistake is there from the start.
# The mean step between samples, of full scale. Misread audio is loud noise, far rougher than this.
ROUGH, TIMES_SMOOTHER = 0.03, 4
NO_NAMES = " Nobody will be named."
_CONTAINERS = {
    b"OggS": "an Ogg", b"fLaC": "a FLAC", b"ID3": "an MP3", b"\x1aE\xdf\xa3": "a WebM",
    b"FORM": "an AIFF",
}  # fmt: skip
_WAV_ENCODINGS = {(1, 16): "pcm_s16le", (3, 32): "pcm_f32le", (7, 8): "mulaw", (6, 8): "alaw"}
_EXTENSIBLE = 0xFFFE


class Fault(NamedTuple):
    code: str
    detail: str


def _roughness(block: bytes, encoding: Encoding, channels: int) -> float:
    samples = from_pcm(block, encoding)
    if encoding == "pcm_f32le" and not -4 < samples.min() < 0 < samples.max() < 4:
        return math.inf  # other bytes make floats that are huge, or tiny and all of one sign
    return float(np.abs(samples[channels:] - samples[:-channels]).mean())


class FormatCheck:
    def __init__(self, declared: Format) -> None:
        self.wrong = False
        self._declared, self._unchecked = declared, b""
        self._opened, self._blocks_left = False, BLOCKS_TO_CHECK

    def push(self, data: bytes, last: bool) -> tuple[bytes, list[Fault]]:
        """Gives back the audio, less any header, and what is amiss with it."""
        if self.wrong or not self._blocks_left:
            return data, []
        self._unchecked += data
        warnings: list[Fault] = []
        if not self._opened:
            if len(self._unchecked) < BLOCK_BYTES and not last:
                return b"", []
            length, warnings = self._header(self._unchecked[:BLOCK_BYTES])
            self._opened, data = True, self._unchecked[length:]
            self._unchecked = data
        while len(self._unchecked) >= BLOCK_BYTES and self._blocks_left and not self.wrong:
            warnings += self._encoding(self._unchecked[:BLOCK_BYTES])
            self._unchecked = self._unchecked[BLOCK_BYTES:]
        return data, warnings

    def _mistake(self, code: str, detail: str) -> list[Fault]:
        self.wrong = True
        return [Fault(code=code, detail=detail + NO_NAMES)]

    def _header(self, opening: bytes) -> tuple[int, list[Fault]]:
        for magic, kind in _CONTAINERS.items():
            if opening.startswith(magic):
                return 0, self._mistake("wrong_encoding", f"This is {kind} file. Send raw samples.")
        at = opening.find(b"fmt ", 0, len(opening) - 24)
        if not opening.startswith(b"RIFF") or at < 0:
            return 0, []
        tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", opening, at + 8)
        tag = int.from_bytes(opening[at + 32 : at + 34], "little") if tag == _EXTENSIBLE else tag
        encoding = _WAV_ENCODINGS.get((tag, bits), f"{bits}-bit, which streams do not take")
        length = opening.find(b"data", at) + 8 if b"data" in opening[at:] else 0
        declared, detail = self._declared, "A WAV header came before the audio"
        if (encoding, rate, channels) == (
            declared.encoding,
            declared.sample_rate,
            declared.channels,
        ):
            return length, [Fault(code="wav_header", detail=f"{detail}.")]
        says = f"sample_rate={rate}, channels={channels} and encoding={encoding}"
        return length, self._mistake("wav_header", f"{detail}, and it says {says}.")

    def _encoding(self, block: bytes) -> list[Fault]:
        declared, channels = self._declared.encoding, self._declared.channels
        if len(set(block)) <= 4:  # one sample over and over tells nothing
            return []
        self._blocks_left -= 1
        if declared == "pcm_f32le" and (np.abs(from_pcm(block, declared)) <= LOUDEST).all():
            return []  # other bytes would make NaN or huge floats
        if (own := _roughness(block, declared, channels)) < ROUGH:
            return []
        swapped = np.frombuffer(block, "<i2").byteswap().tobytes()
        readings = {
            "pcm_s16le": _roughness(block, "pcm_s16le", channels),
            "pcm_f32le": _roughness(block, "pcm_f32le", channels),
            "mulaw": _roughness(block, "mulaw", channels),
            "alaw": _roughness(block, "alaw", channels),
            "16-bit in the other byte order": _roughness(swapped, "pcm_s16le", channels),
        }
        likely = min(readings, key=readings.__getitem__)
        if TIMES_SMOOTHER * readings[likely] >= min(own, 1):
            return []
        return self._mistake("wrong_encoding", f"The audio looks like {likely}, not {declared}.")
