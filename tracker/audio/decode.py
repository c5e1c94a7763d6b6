"""Audio files and arrays to 16 kHz samples."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tracker.audio.container import read_tracks
from tracker.audio.mixing import Mixer, as_floats
from tracker.audio.resample import Resampler
from tracker.audio.timeline import BLOCK_SAMPLES
from tracker.errors import TrackerError
from tracker.units import RATE, Floats

File = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO
Audio = File | tuple[NDArray[Any], int]
"""A path, a file's bytes, an open file, or samples with their rate."""


def file_name(audio: Audio) -> str | None:
    """Without its folder. An upload has a `filename`, and an open file a `name`."""
    named = getattr(audio, "filename", None) or getattr(audio, "name", None)
    path = audio if isinstance(audio, str | os.PathLike) else named
    return os.path.basename(path) if isinstance(path, str | os.PathLike) else None


@contextmanager
def opened(file: File) -> Iterator[BinaryIO]:
    """A file that the caller opened is left open."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as own:
            yield own
    elif isinstance(file, bytes | bytearray | memoryview):
        yield io.BytesIO(file)
    elif hasattr(file, "read") and not isinstance(file, io.TextIOBase):
        yield file
    else:
        raise TrackerError(
            "bad_audio",
            "Audio is a path, a file's bytes, a file opened in binary mode, or samples together "
            f"with their rate, (samples, rate). This is of type {type(file).__name__}. "
            "Give several clips as separate arguments.",
        )


def samples_and_rate(audio: tuple[Any, ...]) -> tuple[Floats, int]:
    """Checks a caller's pair, and gives the samples as (samples, channels)."""
    if len(audio) != 2 or not isinstance(audio[1], Real) or audio[1] % 1:
        raise TrackerError("bad_audio", "A tuple must be (samples, rate), with a whole rate in Hz.")
    samples = as_floats(audio[0])
    if samples.ndim not in (1, 2) or len(samples) <= samples.shape[-1] * (samples.ndim - 1):
        raise TrackerError(
            "bad_audio", f"Samples must be (samples,) or (samples, channels), not {samples.shape}."
        )
    return samples.reshape(len(samples), -1), int(float(audio[1]))


def channel_blocks(audio: Audio, limit_s: float = np.inf) -> Iterator[Floats]:
    """(samples, channels) blocks at 16 kHz, so that memory does not grow with the length."""
    length = 0
    for block in _of_array(*samples_and_rate(audio)) if isinstance(audio, tuple) else _of(audio):
        if (length := length + len(block)) > limit_s * RATE:
            raise TrackerError(
                "too_long", f"The audio is longer than {limit_s:g} s. Cut it, or stream it."
            )
        if len(block):
            yield block
    if not length:
        raise TrackerError("bad_audio", "The file holds no audio samples.")


def joined(blocks: Iterable[Floats]) -> Floats:
    whole = bytearray()  # grows in place, where concatenating would hold the audio twice
    for block in blocks:
        whole += block.data
    return np.frombuffer(whole, np.float32)


def decode(audio: Audio, limit_s: float = np.inf, channel: int | None = None) -> Floats:
    """All of it, as mono."""
    return joined(map(Mixer(channel), channel_blocks(audio, limit_s)))


def _of_array(samples: Floats, rate: int) -> Iterator[Floats]:
    resampler = Resampler(rate, samples.shape[1])
    for at in range(0, len(samples), BLOCK_SAMPLES):
        yield resampler.push(samples[at : at + BLOCK_SAMPLES])
    yield resampler.flush()


def _of(file: File) -> Iterator[Floats]:
    with opened(file) as source:
        yield from read_tracks(source)
